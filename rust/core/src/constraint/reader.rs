//! One way to read bytes, for a whole form and for sides that run beside each other.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Constraint, Form};
use crate::automaton::{Automaton, Term};
use crate::error::{Kind, Limited, Result};
use crate::expr::ByteSet;
use crate::joint::{Place, Solver, Verdict};

pub(super) trait Reader {
    type State: Clone + Eq + Hash;

    fn begin_step(&mut self);
    /// All the bytes that may come next, and perhaps others.
    fn first_bytes(&mut self, state: &Self::State) -> Limited<ByteSet>;
    /// The state after `byte`, if the text can still end.
    fn after(&mut self, state: &Self::State, byte: u8) -> Limited<Option<Self::State>>;
    fn accepts(&self, state: &Self::State) -> bool;
    /// A length that some next byte lessens, where the reader knows one.
    fn distance(&self, state: &Self::State) -> Option<u32>;
    fn ending(&mut self, state: &Self::State) -> Limited<Option<Vec<u8>>>;
}

impl Reader for Automaton {
    type State = Term;

    fn begin_step(&mut self) {
        self.begin_step();
    }

    fn first_bytes(&mut self, &term: &Term) -> Limited<ByteSet> {
        self.first_bytes(term)
    }

    fn after(&mut self, &term: &Term, byte: u8) -> Limited<Option<Term>> {
        Ok(Some(self.next(term, byte)?).filter(|next| next.is_live()))
    }

    fn accepts(&self, &term: &Term) -> bool {
        self.terms.is_accepting(term)
    }

    fn distance(&self, &term: &Term) -> Option<u32> {
        Some(self.terms.shortest(term))
    }

    fn ending(&mut self, &term: &Term) -> Limited<Option<Vec<u8>>> {
        self.completion_text(term).map(Some)
    }
}

/// `is_trusting` says whether a place that is left unsure is taken to have an end.
pub(super) fn can_end(solver: &mut Solver, place: &Place, is_trusting: bool) -> Limited<bool> {
    solver.begin_step();
    Ok(match solver.solve(place, false, u64::MAX)? {
        Verdict::Unsure => is_trusting && solver.may_still_fit(place)?,
        verdict => matches!(verdict, Verdict::Live(_)),
    })
}

pub(super) struct SideBySide<'a, 'b> {
    pub solver: &'a mut Solver<'b>,
    is_trusting: bool,
    can_end: FxHashMap<Place, bool>,
}

impl<'a, 'b> SideBySide<'a, 'b> {
    pub fn new(solver: &'a mut Solver<'b>, is_trusting: bool) -> Self {
        SideBySide { solver, is_trusting, can_end: FxHashMap::default() }
    }

    pub fn can_end(&mut self, place: &Place) -> Limited<bool> {
        if let Some(&known) = self.can_end.get(place) {
            return Ok(known);
        }
        let can_end = can_end(self.solver, place, self.is_trusting)?;
        self.can_end.insert(place.clone(), can_end);
        Ok(can_end)
    }
}

impl Reader for SideBySide<'_, '_> {
    type State = Place;

    fn begin_step(&mut self) {
        self.solver.begin_step();
    }

    fn first_bytes(&mut self, place: &Place) -> Limited<ByteSet> {
        self.solver.driver().first_bytes(place.pair.driver)
    }

    fn after(&mut self, place: &Place, byte: u8) -> Limited<Option<Place>> {
        let Some(next) = self.solver.run(place, &[byte])? else { return Ok(None) };
        Ok(self.can_end(&next)?.then_some(next))
    }

    fn accepts(&self, place: &Place) -> bool {
        self.solver.is_accepting(place)
    }

    fn distance(&self, _: &Place) -> Option<u32> {
        None
    }

    fn ending(&mut self, place: &Place) -> Limited<Option<Vec<u8>>> {
        match self.solver.solve(place, false, 0)? {
            Verdict::Live(plan) => self.solver.text_of(&plan).map(Some),
            _ => Ok(None),
        }
    }
}

impl Constraint {
    /// Runs `read` on the whole form, or only the prefix if there is one, with an automaton for
    /// texts alone and its first state.
    pub(super) fn with_reader<T>(
        &self,
        read: impl FnOnce(&Form, &mut Automaton, Term) -> Result<T>,
    ) -> Result<T> {
        let form = self.prefix().map_or_else(|| self.whole(), |prefix| Ok(&prefix.form))?;
        form.with_reader(read)
    }
}

impl Form {
    pub(super) fn with_reader<T>(
        &self,
        read: impl FnOnce(&Form, &mut Automaton, Term) -> Result<T>,
    ) -> Result<T> {
        let root = self.plain.roots[0];
        if !root.is_live() || self.plain.automaton.has_token_terminals(root) {
            let message = "this grammar has token terminals, which only a Matcher can resolve";
            return Err(Kind::Unsupported.error(message));
        }
        let mut automaton = self.borrow_reader();
        let outcome = read(self, &mut automaton, root);
        self.return_reader(automaton);
        outcome
    }
}
