//! The sides beside the driver, as one lazy DFA whose moves also say what they count.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::layout::Rider;
use super::tally::{Change, Effect, Total};
use super::{Mark, Solver};
use crate::automaton::Term;
use crate::error::Limited;

/// Most states are left by few kinds of bytes, so a row of moves is made a page at a time.
const PAGE: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RiderState(u32);

const UNKNOWN: RiderState = RiderState(u32::MAX);
const DEAD: RiderState = RiderState(u32::MAX - 1);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    /// `DEAD` stands for a rider that is left out.
    terms: SmallVec<[Term; 4]>,
    at_gap: bool,
}

impl Key {
    /// Each with its side.
    pub fn live_terms(&self) -> impl Iterator<Item = (usize, Term)> {
        (1..).zip(self.terms.iter().copied()).filter(|(_, term)| term.is_live())
    }

    /// `copy` is given each term with its side.
    pub fn with_terms(&self, mut copy: impl FnMut(usize, Term) -> Limited<Term>) -> Limited<Key> {
        let terms = (1..).zip(&self.terms).map(|(side, &term)| copy(side, term));
        Ok(Key { terms: terms.collect::<Limited<_>>()?, at_gap: self.at_gap })
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Facts {
    pub is_accepting: bool,
    /// Whether the text is empty or ends in a space or a line feed, so that a word may begin.
    pub at_gap: bool,
    /// What ending here would count.
    pub at_end: Effect,
    /// The bytes that the riders each still need, in all.
    pub distance: u32,
    /// The same state without the riders that have many.
    pub relaxed: RiderState,
}

#[derive(Debug)]
pub(super) struct Riders {
    keys: IndexSet<Key, FxBuildHasher>,
    facts: Vec<Facts>,
    /// For each state, where each page starts in `moves`. The first page is shared, and unknown.
    pages: Vec<[u32; 256 / PAGE]>,
    moves: Vec<(RiderState, Effect)>,
}

impl Default for Riders {
    fn default() -> Self {
        let moves = vec![(UNKNOWN, Effect::NONE); PAGE];
        Riders { keys: IndexSet::default(), facts: Vec::new(), pages: Vec::new(), moves }
    }
}

impl Riders {
    pub fn bytes(&self) -> usize {
        self.keys.len() * 110 + self.moves.len() * 8
    }

    pub fn forget(&mut self) {
        self.pages.fill(Default::default());
        self.moves = Riders::default().moves;
    }

    pub fn key(&self, state: RiderState) -> &Key {
        &self.keys[state.0 as usize]
    }

    #[inline]
    pub fn facts(&self, state: RiderState) -> Facts {
        self.facts[state.0 as usize]
    }

    #[inline]
    fn slot(&self, state: RiderState, byte: u8) -> usize {
        self.pages[state.0 as usize][usize::from(byte) / PAGE] as usize + usize::from(byte) % PAGE
    }
}

impl Solver<'_> {
    pub(super) fn first_riders(&mut self) -> Limited<RiderState> {
        let terms = self.joint.roots[1..=self.joint.layout.riders.len()].into();
        self.rider_state(Key { terms, at_gap: true })
    }

    #[inline]
    pub fn relaxed_riders(&self, state: RiderState) -> RiderState {
        self.crew.riders.facts(state).relaxed
    }

    /// `state` with only the riders that count the times that a phrase occurs.
    pub(super) fn tallying_riders(&mut self, state: RiderState) -> Limited<RiderState> {
        self.only_riders(state, |rider| {
            rider.first_counter.is_some() && !rider.is_kept_when_relaxed
        })
    }

    pub(super) fn prose_riders(&mut self, state: RiderState) -> Limited<RiderState> {
        self.only_riders(state, |rider| rider.is_prose)
    }

    fn only_riders(
        &mut self,
        state: RiderState,
        is_kept: fn(&Rider) -> bool,
    ) -> Limited<RiderState> {
        let mut key = self.crew.riders.key(state).clone();
        for (term, rider) in key.terms.iter_mut().zip(&self.joint.layout.riders) {
            if !is_kept(rider) {
                *term = Term::DEAD;
            }
        }
        self.rider_state(key)
    }

    #[inline]
    pub fn step_riders(
        &mut self,
        state: RiderState,
        byte: u8,
    ) -> Limited<Option<(RiderState, Effect)>> {
        let mut moved = self.crew.riders.moves[self.crew.riders.slot(state, byte)];
        if moved.0 == UNKNOWN {
            moved = self.learn_move(state, byte)?;
        }
        Ok((moved.0 != DEAD).then_some(moved))
    }

    /// Adds what `text` counts to `effect`.
    #[inline]
    pub(super) fn run_riders(
        &mut self,
        (mut state, mut effect): (RiderState, Effect),
        text: &[u8],
    ) -> Limited<Option<(RiderState, Effect)>> {
        for &byte in text {
            let Some((next, more)) = self.step_riders(state, byte)? else { return Ok(None) };
            (state, effect) = (next, self.sum(effect, more));
        }
        Ok(Some((state, effect)))
    }

    #[inline(never)]
    fn learn_move(&mut self, state: RiderState, byte: u8) -> Limited<(RiderState, Effect)> {
        self.driver().spend(2)?;
        let moved = self.moved(state, byte)?.unwrap_or((DEAD, Effect::NONE));
        let riders = &mut self.crew.riders;
        let page = &mut riders.pages[state.0 as usize][usize::from(byte) / PAGE];
        if *page == 0 {
            *page = riders.moves.len() as u32;
            riders.moves.extend_from_within(..PAGE);
        }
        let slot = riders.slot(state, byte);
        riders.moves[slot] = moved;
        Ok(moved)
    }

    fn moved(&mut self, state: RiderState, byte: u8) -> Limited<Option<(RiderState, Effect)>> {
        let mut terms = self.crew.riders.key(state).terms.clone();
        let mut total = Total::default();
        let sides = self.sides[1..].iter_mut().zip(&self.joint.layout.riders);
        for (term, (side, rider)) in terms.iter_mut().zip(sides).filter(|(term, _)| term.is_live())
        {
            *term = side.next(*term, byte)?;
            if !term.is_live() {
                return Ok(None);
            }
            while let Some(first) = rider.first_counter
                && let Some(mark @ (Mark::Count(counter) | Mark::Restart(counter))) =
                    Mark::offered(side, *term, |mark| !matches!(mark, Mark::CountAtEnd(_)))?
            {
                let added = matches!(mark, Mark::Count(_)).then_some(1);
                total.push(Change { counter: first + counter, added });
                *term = side.next_by_terminal(*term, mark.token())?;
            }
        }
        let next = self.rider_state(Key { terms, at_gap: matches!(byte, b' ' | b'\n') })?;
        Ok(Some((next, self.crew.effects.number(total))))
    }

    pub(super) fn rider_state(&mut self, key: Key) -> Limited<RiderState> {
        if let Some(index) = self.crew.riders.keys.get_index_of(&key) {
            return Ok(RiderState(index as u32));
        }
        let (mut at_end, mut distance, mut relaxed) = (Total::default(), 0u32, key.clone());
        let sides = self.sides[1..].iter_mut().zip(&self.joint.layout.riders);
        for (term, (side, rider)) in relaxed.terms.iter_mut().zip(sides).filter(|t| t.0.is_live()) {
            distance = distance.saturating_add(side.terms.shortest(*term));
            if let Some(first) = rider.first_counter
                && let Some(Mark::CountAtEnd(counter)) = Mark::offered(side, *term, |_| true)?
            {
                at_end.push(Change { counter: first + counter, added: Some(1) });
            }
            if !rider.is_kept_when_relaxed {
                *term = Term::DEAD;
            }
        }
        let relaxed = (relaxed != key).then(|| self.rider_state(relaxed)).transpose()?;
        let (at_gap, at_end) = (key.at_gap, self.crew.effects.number(at_end));
        let riders = &mut self.crew.riders;
        let state = RiderState(riders.keys.insert_full(key).0 as u32);
        let relaxed = relaxed.unwrap_or(state);
        riders.facts.push(Facts { is_accepting: distance == 0, at_gap, at_end, distance, relaxed });
        riders.pages.push(Default::default());
        Ok(state)
    }
}
