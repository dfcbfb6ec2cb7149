//! Intersections and exclusions. Each side of a product may be able to end while the two can't
//! end together, so a product becomes a state only once a search has found a way to its end.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::term::{NEVER, TermList, UNDECIDED, capped};
use super::{Automaton, Node, Symbol, Term};
use crate::error::Limited;

/// A recursive operand gives the search no end, so after this many wide steps it asks whether
/// there is anything to find.
const STEPS_BEFORE_PROOF: usize = 64;
/// How many operands may each suggest their own way to an end.
const SUGGESTIONS: usize = 3;

/// How to go on from a product. The cheap way is tried first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Breadth {
    Suggested,
    Every,
}

impl Automaton {
    /// The texts in `all` of these and not in `none`.
    pub fn product(&mut self, all: &[Term], none: Term) -> Limited<Term> {
        let product = self.terms.undecided_product(all, none);
        self.decide(product)
    }

    /// `product` if it matches some text, else `DEAD`.
    pub(super) fn decide(&mut self, product: Term) -> Limited<Term> {
        if self.terms.shortest(product) == UNDECIDED {
            self.search(product)?;
        }
        Ok(if self.terms.shortest(product) == NEVER { Term::DEAD } else { product })
    }

    pub(super) fn operands(&self, term: Term) -> (TermList, Term) {
        match self.terms.node(term) {
            Node::Product { all, none } => (self.terms.list(all).into(), none),
            _ => (TermList::from_slice(&[term]), Term::DEAD),
        }
    }

    pub(super) fn undecided_step(&mut self, product: Term, symbol: Symbol) -> Limited<Term> {
        let (mut all, none) = self.operands(product);
        self.spend(2 + all.len())?;
        if let Symbol::Token(token) = symbol
            && !self.any_terminal_takes(&all, token)?
        {
            return Ok(Term::DEAD);
        }
        for operand in &mut all {
            *operand = self.step_operand(*operand, symbol)?;
            if !operand.is_live() {
                return Ok(Term::DEAD);
            }
        }
        let none = self.step_operand(none, symbol)?;
        Ok(self.terms.undecided_product(&all, none))
    }

    fn any_terminal_takes(&mut self, operands: &[Term], token: u32) -> Limited<bool> {
        for &operand in operands {
            if self.next_by_terminal(operand, token)?.is_live() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A token that one operand names is its text to the others. A special token has no text, so
    /// it passes unseen by operands that know only characters.
    pub(super) fn step_operand(&mut self, operand: Term, symbol: Symbol) -> Limited<Term> {
        let Symbol::Token(token) = symbol else { return self.step(operand, symbol) };
        match self.named_tokens.get(&token).cloned().flatten() {
            None if !self.has_token_terminals(operand) => Ok(operand),
            text => self.next_by_token(operand, token, text.as_deref()),
        }
    }

    /// What the operands each still need, which guides the search.
    pub(super) fn estimate(&self, term: Term) -> u64 {
        self.operands(term).0.iter().map(|&operand| u64::from(self.terms.shortest(operand))).sum()
    }

    fn suggestions(&mut self, product: Term) -> Limited<SmallVec<[Symbol; 16]>> {
        let mut needy = self.operands(product).0;
        needy.retain(|operand| !self.terms.is_accepting(*operand));
        needy.sort_by_key(|&operand| self.terms.shortest(operand));
        needy
            .iter()
            .take(SUGGESTIONS)
            .map(|&operand| Ok(self.step_toward_end(operand)?.0))
            .collect()
    }

    /// Settles `start`, best first. Finding an end settles the path to it; finding none settles
    /// all that was seen.
    fn search(&mut self, start: Term) -> Limited<()> {
        let mut came_from = FxHashMap::from_iter([(start, Term::DEAD)]);
        // Among equals the newest goes first, which follows one path instead of widening many.
        let mut queue = BinaryHeap::from([(Reverse((0, Breadth::Suggested)), start)]);
        let mut wide_steps = 0;
        while let Some((Reverse((_, breadth)), product)) = queue.pop() {
            let symbols = if breadth == Breadth::Suggested {
                queue.push((Reverse((self.estimate(product), Breadth::Every)), product));
                self.suggestions(product)?
            } else {
                wide_steps += 1;
                if wide_steps == STEPS_BEFORE_PROOF && self.is_provably_empty(start)? {
                    break;
                }
                self.symbols(product)?
            };
            let mut nearest = NEVER;
            for symbol in symbols {
                let next = self.undecided_step(product, symbol)?;
                match self.terms.shortest(next) {
                    UNDECIDED => {
                        if let Entry::Vacant(entry) = came_from.entry(next) {
                            entry.insert(product);
                            queue.push((Reverse((self.estimate(next), Breadth::Suggested)), next));
                        }
                    }
                    distance => nearest = nearest.min(distance),
                }
                if nearest == 0 {
                    break;
                }
            }
            if nearest != NEVER {
                self.settle_path(product, nearest, &came_from);
                return Ok(());
            }
        }
        came_from.into_keys().for_each(|product| self.terms.settle(product, NEVER));
        Ok(())
    }

    fn settle_path(&mut self, last: Term, mut distance: u32, came_from: &FxHashMap<Term, Term>) {
        let mut product = last;
        while product.is_live() {
            // A search nested in this one may have settled it, and a length once used must stay.
            if self.terms.shortest(product) == UNDECIDED {
                self.terms.settle(product, capped(u64::from(distance) + 1));
            }
            distance = self.terms.shortest(product);
            product = came_from[&product];
        }
    }
}
