//! Decides whether a recursive grammar shares any text with a regular language.
//!
//! Their product has endlessly many states, one for each stack. Here a rule is entered once for
//! each state of the regular side, and the states in which it can end are handed to every caller.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::term::NEVER;
use super::{Automaton, Item, Node, Symbol, Term, Terms};
use crate::error::Limited;

/// Inside `call`, `grammar` remains to be matched and the regular side is in the state `regular`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Position {
    call: usize,
    grammar: Term,
    regular: Term,
}

#[derive(Debug, Default)]
struct Call {
    /// The calls that wait for this one, and what each does next.
    callers: Vec<(usize, Term)>,
    /// The states of the regular side in which the rule can end.
    returns: FxHashSet<Term>,
}

const OUTERMOST: usize = 0;

impl Automaton {
    /// Whether `product` has a recursive operand and matches nothing.
    pub(super) fn is_provably_empty(&mut self, product: Term) -> Limited<bool> {
        let (mut others, none) = self.operands(product);
        let Some(index) = others.iter().position(|&t| self.terms.traits(t).recursive) else {
            return Ok(false);
        };
        let grammar = others.remove(index);
        let regular = self.terms.undecided_product(&others, none);

        let mut calls = vec![Call::default()];
        let mut call_of = FxHashMap::default();
        let mut seen = FxHashSet::default();
        let mut queue = BinaryHeap::new();
        let mut reached = vec![Position { call: OUTERMOST, grammar, regular }];
        let mut items = Vec::new();
        loop {
            self.spend(reached.len())?;
            for position in reached.drain(..).filter(|&position| seen.insert(position)) {
                let estimate = self.estimate(position.grammar) + self.estimate(position.regular);
                queue.push(Reverse((estimate, position)));
            }
            let Some(Reverse((_, Position { call, grammar, regular }))) = queue.pop() else {
                return Ok(true);
            };
            if self.terms.is_accepting(grammar) {
                if call == OUTERMOST && self.terms.is_accepting(regular) {
                    return Ok(false);
                }
                if calls[call].returns.insert(regular) {
                    let resume = |&(call, grammar)| Position { call, grammar, regular };
                    reached.extend(calls[call].callers.iter().map(resume));
                }
            }
            let is_rule = |terms: &Terms, term| matches!(terms.node(term), Node::Rule(_));
            self.split(grammar, is_rule, &mut items)?;
            for &Item { head, tail } in &items {
                let Node::Rule(rule) = self.terms.node(head) else {
                    self.read_both(Item { head, tail }, call, regular, &mut reached)?;
                    continue;
                };
                let callee = *call_of.entry((rule, regular)).or_insert_with(|| {
                    let grammar = self.terms.rule_bodies[rule as usize];
                    reached.push(Position { call: calls.len(), grammar, regular });
                    calls.push(Call::default());
                    calls.len() - 1
                });
                calls[callee].callers.push((call, tail));
                let resume = |&regular| Position { call, grammar: tail, regular };
                reached.extend(calls[callee].returns.iter().map(resume));
            }
        }
    }

    /// Adds the positions after each symbol that both `item` and `regular` can read.
    fn read_both(
        &mut self,
        item: Item,
        call: usize,
        regular: Term,
        reached: &mut Vec<Position>,
    ) -> Limited<()> {
        for symbol in self.symbols(item.head)? {
            let rest = self.step(item.head, symbol)?;
            if !rest.is_live() {
                continue;
            }
            let regular = self.step_regular(regular, symbol)?;
            if self.terms.shortest(regular) != NEVER {
                reached.push(Position { call, grammar: self.terms.seq(rest, item.tail), regular });
            }
        }
        Ok(())
    }

    fn step_regular(&mut self, regular: Term, symbol: Symbol) -> Limited<Term> {
        let (mut all, none) = self.operands(regular);
        for operand in &mut all {
            *operand = self.step_operand(*operand, symbol)?;
        }
        let none = self.step_operand(none, symbol)?;
        Ok(self.terms.undecided_product(&all, none))
    }
}
