//! Runs the sides of `a & b & c` beside each other, each in its own automaton. It knows no
//! vocabulary.
//!
//! One side is the *driver*, such as a word list. The others are *riders*, which move as one small
//! DFA. Counts and owed phrases stay beside that pair of states, so they make no new ones. Whether
//! a [`Place`] can still end is shown by a `plan` out of cached `legs`, and `search` settles the
//! few that no plan fits.

mod counted;
mod crew;
mod debt;
mod escapes;
mod exits;
mod finishes;
mod layout;
mod legs;
mod plan;
mod prospects;
mod riders;
mod search;
mod slack;
mod tally;
mod visits;

use std::sync::Arc;

use smallvec::SmallVec;

pub(crate) use counted::{Mark, Marks, with_count_beside};
pub(crate) use crew::Crew;
pub(crate) use debt::{Debt, IDEOGRAPHS, WORD_CHARS};
pub(crate) use escapes::{Escape, LONGEST_ESCAPE, is_bare};
pub(crate) use exits::{Hop, Outlook};
pub(crate) use finishes::{Finishes, Text};
pub(crate) use layout::{Layout, Phrase, Role};
pub(crate) use plan::Plan;
pub(crate) use riders::RiderState;
pub(crate) use search::Verdict;
pub(crate) use tally::{Breach, Counts, Effect, Total};
pub use tally::{Counter, Unit};
pub(crate) use visits::{House, Spot, Visit};

use crate::automaton::{Automaton, Term};
use crate::error::Limited;

/// The states of the sides. A relaxed pair leaves the driver out, and has `DEAD` there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Pair {
    pub driver: Term,
    pub riders: RiderState,
}

/// All that matters of a text so far. Unlike a term, it may have no way to an end.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub pair: Pair,
    pub counts: Counts,
    pub debt: Debt,
}

/// What a vocabulary tells a plan.
pub(crate) trait Prices {
    /// The fewest tokens that spell `text`, which the driver allows.
    fn tokens(&self, text: &[u8]) -> u32;
    fn can_spell(&self, c: char) -> bool;
    /// The words that are one token with a space before them, longest first.
    fn long_words(&self) -> Box<dyn Iterator<Item = &[u8]> + '_>;
}

/// Stands in where there is no vocabulary.
pub(crate) struct ByteByByte;

impl Prices for ByteByByte {
    fn tokens(&self, text: &[u8]) -> u32 {
        text.len() as u32
    }

    fn can_spell(&self, _: char) -> bool {
        true
    }

    fn long_words(&self) -> Box<dyn Iterator<Item = &[u8]> + '_> {
        Box::new(std::iter::empty())
    }
}

/// What is known of one combination, beyond its [`Crew`]. It holds terms of the sides' automata.
#[derive(Debug)]
pub(crate) struct Joint {
    pub layout: Arc<Layout>,
    /// The first state of each side.
    roots: Vec<Term>,
    spellings: debt::Spellings,
    legs: legs::Legs,
    sequels: plan::Sequels,
    findings: search::Findings,
}

impl Joint {
    /// `roots` has the lowered roots of each side of `layout`.
    pub fn new(layout: Arc<Layout>, roots: &[&[Term]]) -> Self {
        Joint {
            roots: roots.iter().map(|roots| roots[0]).collect(),
            spellings: debt::Spellings::new(&layout, roots),
            legs: Default::default(),
            sequels: Default::default(),
            findings: Default::default(),
            layout,
        }
    }

    /// Roughly the memory held.
    pub fn bytes(&self) -> usize {
        self.legs.bytes + self.sequels.bytes + self.findings.bytes()
    }

    /// Drops most of what can be computed again. Places stay valid.
    pub fn forget(&mut self) {
        (self.legs, self.sequels, self.findings) = Default::default();
    }
}

/// A joint with its sides at hand. The driver is the first, and keeps the count of work.
pub(crate) struct Solver<'a> {
    pub joint: &'a mut Joint,
    pub crew: &'a mut Crew,
    pub sides: SmallVec<[&'a mut Automaton; 6]>,
    /// These belong to the driver, so all of its combinations share them.
    pub finishes: &'a mut Finishes,
    pub prices: &'a dyn Prices,
}

impl Solver<'_> {
    #[inline]
    pub fn driver(&mut self) -> &mut Automaton {
        self.sides[0]
    }

    pub fn begin_step(&mut self) {
        self.sides.iter_mut().for_each(|side| side.begin_step());
    }

    pub fn start(&mut self) -> Limited<Place> {
        let layout = &self.joint.layout;
        let (counts, debt) = (Counts::zero(layout.counters.len()), Debt::of(layout.items.len()));
        let pair = Pair { driver: self.joint.roots[0], riders: self.first_riders()? };
        Ok(Place { pair, counts, debt })
    }

    #[inline]
    pub fn step_pair(&mut self, pair: Pair, byte: u8) -> Limited<Option<(Pair, Effect)>> {
        let driver = self.driver().next(pair.driver, byte)?;
        if pair.driver.is_live() && !driver.is_live() {
            return Ok(None);
        }
        let moved = self.step_riders(pair.riders, byte)?;
        Ok(moved.map(|(riders, effect)| (Pair { driver, riders }, effect)))
    }

    pub fn run_pair(&mut self, mut pair: Pair, text: &[u8]) -> Limited<Option<(Pair, Effect)>> {
        let mut effect = Effect::NONE;
        for &byte in text {
            let Some((next, more)) = self.step_pair(pair, byte)? else { return Ok(None) };
            (pair, effect) = (next, self.sum(effect, more));
        }
        Ok(Some((pair, effect)))
    }

    /// The place after `text`, unless a side or a count rules it out by itself.
    pub fn run(&mut self, place: &Place, text: &[u8]) -> Limited<Option<Place>> {
        let mut place = place.clone();
        for &byte in text {
            let Some((pair, effect)) = self.step_pair(place.pair, byte)? else { return Ok(None) };
            if self.apply(effect, &mut place.counts).is_err() {
                return Ok(None);
            }
            place.pair = pair;
        }
        self.pay_with(&mut place.debt, text)?;
        Ok(Some(place))
    }

    /// Calls `visit` with the length of each proper beginning of `text` after which all may end.
    pub fn for_each_end(
        &mut self,
        place: &Place,
        text: &[u8],
        mut visit: impl FnMut(usize),
    ) -> Limited<()> {
        // The pair alone rules out most, and is much quicker to move.
        let mut pair = place.pair;
        for (cut, &byte) in text.iter().enumerate() {
            if self.pair_accepts(pair)
                && self.run(place, &text[..cut])?.is_some_and(|end| self.is_accepting(&end))
            {
                visit(cut);
            }
            let Some((next, _)) = self.step_pair(pair, byte)? else { break };
            pair = next;
        }
        Ok(())
    }

    /// Whether a word may begin.
    pub fn is_at_gap(&self, riders: RiderState) -> bool {
        self.crew.riders.facts(riders).at_gap
    }

    fn pair_accepts(&self, pair: Pair) -> bool {
        (!pair.driver.is_live() || self.sides[0].terms.is_accepting(pair.driver))
            && self.crew.riders.facts(pair.riders).is_accepting
    }

    pub fn is_accepting(&self, place: &Place) -> bool {
        let at_end = self.crew.riders.facts(place.pair.riders).at_end;
        self.pair_accepts(place.pair)
            && self.is_paid_at_end(&place.debt)
            && self.may_end_after(at_end, &place.counts)
    }

    pub fn pack(&self, place: &Place) -> Parcel {
        Parcel { place: place.clone(), riders: self.crew.riders.key(place.pair.riders).clone() }
    }

    pub fn unpack(&mut self, Parcel { place, riders }: Parcel) -> Limited<Place> {
        let pair = Pair { riders: self.rider_state(riders)?, ..place.pair };
        Ok(Place { pair, ..place })
    }
}

/// A place on its way from one joint to another of the same layout.
pub(crate) struct Parcel {
    place: Place,
    riders: riders::Key,
}

impl Parcel {
    /// `copy` is given each term with its side.
    pub fn with_terms(
        mut self,
        layout: &Layout,
        mut copy: impl FnMut(usize, Term) -> Limited<Term>,
    ) -> Limited<Self> {
        self.place.pair.driver = copy(0, self.place.pair.driver)?;
        self.place.debt = self.place.debt.with_terms(layout, &mut copy)?;
        self.riders = self.riders.with_terms(copy)?;
        Ok(self)
    }
}
