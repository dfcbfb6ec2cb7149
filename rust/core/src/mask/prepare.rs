//! Computes masks before a matcher asks for them.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::{Context, Masker};
use crate::automaton::{Node, Term};
use crate::error::Limited;

/// A tour of a constraint's states, nearest first, which can be left and taken up again.
///
/// Recursion makes states without end. What a mask costs lies in the top of its stack, so the tour
/// passes over a state in which that is nothing new.
#[derive(Debug)]
pub(crate) struct Preparation {
    root: Term,
    waiting: VecDeque<Term>,
    /// The heads that were met, each with what follows it at once.
    places: FxHashSet<(Term, Term)>,
}

impl Preparation {
    pub fn new(root: Term) -> Self {
        Preparation { root, waiting: [root].into(), places: FxHashSet::default() }
    }

    /// Computes one more mask, and says whether any is left. Every call takes the same `masker`.
    pub fn advance(&mut self, masker: &mut Masker, context: Context) -> Limited<bool> {
        let Some(&state) = self.waiting.front() else { return Ok(false) };
        if state == self.root && context.vocabulary.spells_openings_apart() {
            masker.mask(context, state, true)?;
        }
        masker.mask(context, state, false)?;
        for symbol in masker.automaton.symbols(state)? {
            let next = masker.automaton.step(state, symbol)?;
            if self.is_new(masker, next)? {
                self.waiting.push_back(next);
            }
        }
        self.waiting.pop_front();
        Ok(!self.waiting.is_empty())
    }

    fn is_new(&mut self, masker: &mut Masker, state: Term) -> Limited<bool> {
        let (automaton, known) = (&mut masker.automaton, self.places.len());
        for index in automaton.items(state)? {
            let item = automaton.item(index);
            let following = match automaton.terms.node(item.tail) {
                Node::Seq(first, _) => first,
                Node::Alt(_) => Term::END,
                _ => item.tail,
            };
            self.places.insert((item.head, following));
        }
        Ok(self.places.len() > known)
    }
}
