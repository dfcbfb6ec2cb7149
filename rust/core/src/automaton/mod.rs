//! A lazy DFA over bytes, built from expressions by derivatives. It knows no vocabulary.
//!
//! `lower` turns expressions into `term`s. `items` splits a term into heads and
//! tails, and `step` makes transitions out of those. `product` and `search` keep intersections out
//! of dead ends.

mod caps;
mod compare;
mod completion;
mod copy;
mod doors;
mod items;
mod lower;
mod lower_tokens;
mod product;
mod pushdown;
mod ranges;
mod recursion;
mod search;
mod shuffle;
mod step;
mod term;
mod terminals;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use caps::Lifted;
pub(crate) use items::Item;
pub(crate) use lower::{Lowered, lower};
pub(crate) use step::Symbol;
pub(crate) use term::{Edge, Node, Term, Terms, UNBOUNDED};

use crate::error::limits;
use crate::error::{Exhausted, Limited};
use crate::expr::{ByteClasses, ByteSet};
use crate::sync::{Delay, report};

/// About half a millisecond.
const WORK_PER_REPORT: usize = 1 << 13;
/// Copying more takes about as long.
const TERMS_PER_REPORT: usize = 1 << 14;

#[derive(Debug, Clone)]
pub(crate) struct Automaton {
    pub terms: Terms,
    classes: ByteClasses,
    /// Where classes are intricate: one character beyond ASCII for each that they tell apart.
    char_examples: Option<Arc<[char]>>,
    terminals: terminals::Terminals,
    expansions: items::Expansions,
    transitions: step::Transitions,
    toward_end: FxHashMap<Term, (Symbol, Term)>,
    /// The first step of the path that settled each product. It is never forgotten, or a state's
    /// completion could change between its mask and its next token.
    ways_out: FxHashMap<Term, Symbol>,
    /// For each uncapped product, the most room that is known not to be enough.
    too_tight: FxHashMap<Term, u32>,
    /// The answers of `ends_surely`.
    sure_bodies: FxHashMap<Term, bool>,
    doors: FxHashMap<Term, doors::Doors>,
    /// Whether a search may give up on packing phrases. A mask may, but a verdict on a text may not.
    pub may_be_cautious: bool,
    /// Whether sides that could run beside each other are one product here.
    holds_guests: bool,
    work_left: usize,
}

impl Default for Automaton {
    fn default() -> Self {
        Automaton {
            terms: Terms::new(),
            classes: ByteClasses::new(ByteSet::default()),
            char_examples: None,
            terminals: Default::default(),
            expansions: Default::default(),
            transitions: Default::default(),
            toward_end: FxHashMap::default(),
            ways_out: FxHashMap::default(),
            too_tight: FxHashMap::default(),
            sure_bodies: FxHashMap::default(),
            doors: FxHashMap::default(),
            may_be_cautious: false,
            holds_guests: false,
            work_left: limits::WORK_PER_STEP,
        }
    }
}

impl Automaton {
    /// A copy with room for the states of a first text, so that no step waits for a table to grow.
    pub fn with_room(&self) -> Self {
        if self.terms.len() > TERMS_PER_REPORT {
            report(Delay::Working);
        }
        let mut copy = self.clone();
        copy.make_room();
        copy
    }

    pub fn make_room(&mut self) {
        let room = self.terms.len().min(2000);
        self.terms.reserve(room);
        self.expansions.reserve(self.terms.len(), room);
        self.transitions.reserve(self.terms.len(), room);
    }

    /// Starts the count of work afresh.
    #[inline]
    pub fn begin_step(&mut self) {
        self.work_left = limits::WORK_PER_STEP;
    }

    #[inline]
    pub fn spend(&mut self, work: usize) -> Limited<()> {
        let left = self.work_left.checked_sub(work).ok_or(Exhausted)?;
        if std::mem::replace(&mut self.work_left, left) / WORK_PER_REPORT != left / WORK_PER_REPORT
        {
            report(Delay::Working);
        }
        Ok(())
    }

    /// Roughly the memory held.
    pub fn bytes(&self) -> usize {
        self.terms.bytes()
            + self.expansions.bytes()
            + self.transitions.bytes()
            + self.toward_end.len() * 24
            + self.doors.len() * 40
            + (self.ways_out.len() + self.too_tight.len()) * 16
    }

    /// Drops all that can be computed again. Terms stay valid.
    pub fn forget(&mut self) {
        self.expansions = Default::default();
        self.transitions = Default::default();
        self.toward_end = FxHashMap::default();
        self.too_tight = FxHashMap::default();
        self.doors = FxHashMap::default();
    }

    #[inline]
    pub fn has_token_terminals(&self, term: Term) -> bool {
        self.terms.traits(term).tokens
    }

    pub fn is_recursive(&self, term: Term) -> bool {
        self.terms.traits(term).recursive
    }

    pub fn has_rules(&self, term: Term) -> bool {
        self.terms.traits(term).rules
    }

    pub fn has_products(&self, term: Term) -> bool {
        self.terms.traits(term).product_depth > 0
    }

    /// Any well-formed text, where the constraint holds that; else `DEAD`.
    pub fn any_text(&self) -> Term {
        self.terms.any_text
    }

    pub fn term_count(&self) -> usize {
        self.terms.len()
    }
}
