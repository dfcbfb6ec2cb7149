//! Computes masks before a matcher asks for them.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Context, Masker, WIDE};
use crate::automaton::{Automaton, Item, Node, Term, Terms};
use crate::error::Limited;

/// How much of the stack tells one place from another.
const SURROUNDINGS: usize = 4;
/// A counted loop is visited with this many counts at each place: a run of spaces is mostly short.
const COUNTS: u32 = 2;
/// A product has as many states as its sides together can make. This many are visited at a place.
const PRODUCT_STATES: u32 = 256;

/// What follows a head at once, with each repeat's body in place of the repeat.
type Surroundings = [Term; SURROUNDINGS];

/// A tour of a constraint's states, nearest first, which can be left and taken up again.
///
/// Recursion and counts make states without end. What a mask costs lies in the top of its stack, so
/// the tour passes over a state in which that is nothing new, and goes on with what lies below.
#[derive(Debug)]
pub(crate) struct Preparation {
    root: Term,
    waiting: VecDeque<Term>,
    seen: FxHashSet<Term>,
    /// How often each head was met in its surroundings. `DEAD` stands for any product.
    places: FxHashMap<(Term, Surroundings), u32>,
    /// The loops that were met, with their counts as far as one token can tell them apart.
    loops: FxHashSet<(Term, u32, u32)>,
}

impl Preparation {
    pub fn new(root: Term) -> Self {
        Preparation {
            root,
            waiting: [root].into(),
            seen: FxHashSet::from_iter([root]),
            places: FxHashMap::default(),
            loops: FxHashSet::default(),
        }
    }

    /// Computes one more mask, and says whether any is left. Every call takes the same `masker`.
    pub fn advance(&mut self, masker: &mut Masker, context: Context) -> Limited<bool> {
        let Some(&state) = self.waiting.front() else { return Ok(false) };
        if state == self.root && context.vocabulary.spells_openings_apart() {
            masker.mask(context, state, true)?;
        }
        masker.mask(context, state, false)?;
        let automaton = &mut masker.automaton;
        let longest_token = context.vocabulary.spelling(false).trie.depth as u32;
        let symbols = automaton.symbols(state)?.into_iter();
        let mut reached: Vec<Term> =
            symbols.map(|symbol| automaton.step(state, symbol)).collect::<Limited<_>>()?;
        while let Some(next) = reached.pop() {
            if !self.seen.insert(next) {
                continue;
            }
            if self.is_new(automaton, next, longest_token)? {
                self.waiting.push_back(next);
            } else {
                reached.extend(automaton.items(next)?.map(|index| automaton.item(index).tail));
            }
        }
        self.waiting.pop_front();
        Ok(!self.waiting.is_empty())
    }

    fn is_new(
        &mut self,
        automaton: &mut Automaton,
        state: Term,
        longest_token: u32,
    ) -> Limited<bool> {
        let state = automaton.lifted(state)?.map_or(state, |lifted| lifted.term);
        let mut is_new = false;
        for index in automaton.items(state)? {
            let Item { head, tail } = automaton.item(index);
            let around = surroundings(&automaton.terms, tail);
            is_new |= match automaton.terms.node(head) {
                Node::Repeat { body, min, max } => {
                    let counts = (body, min.min(longest_token), max.min(longest_token));
                    self.loops.insert(counts) | self.visit(body, around, COUNTS)
                }
                Node::Product { .. } => {
                    self.visit(head, around, 1) && self.visit(Term::DEAD, around, PRODUCT_STATES)
                }
                // Half a character or escape in a string is seldom met, and much alike everywhere.
                _ if is_before_wide_loop(automaton, tail)? => {
                    self.visit(head, [around[0]; SURROUNDINGS], 1)
                }
                _ => self.visit(head, around, 1),
            };
        }
        Ok(is_new)
    }

    /// Counts a visit, and says whether it is among the first `most`.
    fn visit(&mut self, head: Term, around: Surroundings, most: u32) -> bool {
        let visits = self.places.entry((head, around)).or_default();
        *visits = visits.saturating_add(1);
        *visits <= most
    }
}

fn is_before_wide_loop(automaton: &mut Automaton, tail: Term) -> Limited<bool> {
    match automaton.terms.leading_item(tail).map(|item| automaton.terms.node(item.head)) {
        Some(Node::Repeat { body, .. }) => Ok(automaton.first_bytes(body)?.len() >= WIDE),
        _ => Ok(false),
    }
}

fn surroundings(terms: &Terms, mut tail: Term) -> Surroundings {
    std::array::from_fn(|_| {
        let first;
        (first, tail) = match terms.node(tail) {
            Node::Seq(first, rest) => (first, rest),
            _ => (tail, Term::END),
        };
        match terms.node(first) {
            Node::Repeat { body, .. } => body,
            // Ambiguity joins whole stacks into ever new terms.
            _ if !terms.is_lowered(first) => Term::END,
            _ => first,
        }
    })
}
