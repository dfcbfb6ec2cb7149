//! Lowers a *knot*: expressions that contain each other through rules.
//!
//! Tail recursion becomes a loop. Other rules become `Node::Rule` terms, without their dead
//! branches and without left recursion, so that opening one always comes to an end.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::lower::Lowering;
use super::shuffle::least_length;
use super::term::{NEVER, TermList, Traits, capped};
use super::{Item, Node, Term, UNBOUNDED};
use crate::error::{Kind, Result};
use crate::expr::{Expr, ExprId};

impl Lowering<'_> {
    pub fn lower_recursion(&mut self, knot: &mut [ExprId]) -> Result<()> {
        knot.sort_unstable();
        let exprs = self.exprs;
        if knot.iter().any(|&id| matches!(exprs[id], Expr::And(_) | Expr::Minus(_))) {
            let message = "a rule can't contain itself through an intersection or an exclusion";
            return Err(Kind::Unsupported.error(message));
        }
        let (rules, others): (Vec<ExprId>, Vec<ExprId>) =
            knot.iter().partition(|&&id| matches!(exprs[id], Expr::Rule(_)));
        if let [rule] = rules[..]
            && let Some(term) = self.tail_recursion_as_loop(knot, rule)
        {
            self.lowered[rule.index()] = term;
            return others.into_iter().try_for_each(|id| self.lower(id));
        }

        let shortest = self.shortest_lengths(knot);
        // Rules that call each other only as their last items need no stack.
        let is_outside = |id: &ExprId| knot.binary_search(id).is_err();
        let recursive = knot.iter().any(|&id| match &exprs[id] {
            Expr::Seq(parts) => !parts[..parts.len() - 1].iter().all(is_outside),
            expr => matches!(expr, Expr::Repeat { .. } | Expr::Shuffle(_)),
        });
        let traits = knot
            .iter()
            .flat_map(|&id| exprs.parts(id))
            .fold(Traits { recursive, rules: true, ..Traits::default() }, |traits, &part| {
                traits | self.automaton.terms.traits(self.term(part))
            });
        let mut declared = Vec::new();
        for index in self.callees_first(knot, &shortest) {
            if matches!(exprs[knot[index]], Expr::Rule(_)) && shortest[index] != NEVER {
                let terms = &mut self.automaton.terms;
                let slot = terms.rule_bodies.len();
                terms.rule_bodies.push(Term::DEAD);
                let term = terms.plain(Node::Rule(slot as u32), shortest[index].max(1), traits);
                declared.push((index, slot, term));
            }
        }
        for &(index, _, term) in &declared {
            let if_empty = if shortest[index] == 0 { Term::END } else { Term::DEAD };
            self.lowered[knot[index].index()] = self.automaton.terms.alt(&[term, if_empty]);
        }
        others.into_iter().try_for_each(|id| self.lower(id))?;
        for &(index, slot, term) in declared.iter().rev() {
            let body = self.term(exprs.parts(knot[index])[0]);
            self.automaton.terms.rule_bodies[slot] = self.without_left_recursion(term, body)?;
        }
        Ok(())
    }

    /// Reads `rule ::= step rule | exit` as `step* exit`, if it has that shape.
    fn tail_recursion_as_loop(&mut self, knot: &[ExprId], rule: ExprId) -> Option<Term> {
        let is_inside = |id: &ExprId| knot.binary_search(id).is_ok();
        // For each member, its `step` and its `exit`.
        let mut shapes: Vec<(Term, Term)> = Vec::new();
        let shape = |lowering: &Self, shapes: &[(Term, Term)], id: ExprId| {
            knot.binary_search(&id).map_or((Term::DEAD, lowering.term(id)), |index| shapes[index])
        };
        for &id in knot {
            shapes.push(match &self.exprs[id] {
                Expr::Rule(_) => (Term::END, Term::DEAD),
                Expr::Alt(options) => {
                    let (steps, exits): (TermList, TermList) =
                        options.iter().map(|&option| shape(self, &shapes, option)).unzip();
                    (self.choice(&steps), self.choice(&exits))
                }
                Expr::Seq(parts) if !parts[..parts.len() - 1].iter().any(is_inside) => {
                    let (&last, leading) = parts.split_last()?;
                    let leading: TermList = leading.iter().map(|&part| self.term(part)).collect();
                    let leading = self.sequence(&leading);
                    let (step, exit) = shape(self, &shapes, last);
                    (self.sequence(&[leading, step]), self.sequence(&[leading, exit]))
                }
                _ => return None,
            });
        }
        let (step, exit) = shape(self, &shapes, self.exprs.parts(rule)[0]);
        let steps = self.repeat(step, 0, UNBOUNDED);
        Some(self.sequence(&[steps, exit]))
    }

    /// The least length of each member, by Knuth's extension of Dijkstra's algorithm to grammars.
    fn shortest_lengths(&self, knot: &[ExprId]) -> Vec<u32> {
        let mut lengths = vec![NEVER; knot.len()];
        let mut wholes = vec![Vec::new(); knot.len()];
        // For a sequence: how many of its parts are still unknown, and the sum of the others.
        let mut sums = vec![(0, 0); knot.len()];
        let mut queue = BinaryHeap::new();
        let mut report = |whole: usize, length: u32, queue: &mut BinaryHeap<_>| {
            let length = match &self.exprs[knot[whole]] {
                _ if length == NEVER => return,
                Expr::Shuffle(_) => return,
                Expr::Seq(parts) => {
                    let (known, sum) = &mut sums[whole];
                    (*known, *sum) = (*known + 1, *sum + u64::from(length));
                    if *known < parts.len() {
                        return;
                    }
                    capped(*sum)
                }
                Expr::Repeat { min, .. } => capped(u64::from(length) * u64::from(*min)),
                _ => length,
            };
            queue.push(Reverse((length, whole)));
        };
        // A shuffle's length is found afresh, from those of its parts that are known so far.
        let of_shuffle = |whole: usize, lengths: &[u32]| {
            let Expr::Shuffle(shuffle) = &self.exprs[knot[whole]] else { return None };
            let length = |part: &ExprId| match knot.binary_search(part) {
                Ok(index) => lengths[index],
                Err(_) => self.automaton.terms.shortest(self.term(*part)),
            };
            let parts = shuffle.parts.iter().map(length);
            let least = (lengths[whole] == NEVER)
                .then(|| least_length(&shuffle.chart, &Vec::from_iter(parts)));
            least.filter(|&least| least != NEVER).map(|least| Reverse((least, whole)))
        };
        for (whole, &id) in knot.iter().enumerate() {
            queue.extend(of_shuffle(whole, &lengths));
            if matches!(self.exprs[id], Expr::Repeat { min: 0, .. }) {
                queue.push(Reverse((0, whole)));
            }
            for part in self.exprs.parts(id) {
                match knot.binary_search(part) {
                    Ok(index) => wholes[index].push(whole),
                    Err(_) => {
                        report(whole, self.automaton.terms.shortest(self.term(*part)), &mut queue);
                    }
                }
            }
        }
        while let Some(Reverse((length, index))) = queue.pop() {
            if lengths[index] == NEVER {
                lengths[index] = length;
                for &whole in &wholes[index] {
                    report(whole, length, &mut queue);
                    queue.extend(of_shuffle(whole, &lengths));
                }
            }
        }
        lengths
    }

    /// The members' indices, each after those that it can begin with, left recursion aside.
    fn callees_first(&self, knot: &[ExprId], shortest: &[u32]) -> Vec<usize> {
        let may_be_empty = |id: &ExprId| match knot.binary_search(id) {
            Ok(index) => shortest[index] == 0,
            Err(_) => self.automaton.terms.is_accepting(self.term(*id)),
        };
        let mut order = Vec::new();
        let mut seen = vec![false; knot.len()];
        let mut pending: Vec<(usize, bool)> = (0..knot.len()).rev().map(|i| (i, false)).collect();
        while let Some((index, is_finished)) = pending.pop() {
            if is_finished {
                order.push(index);
            } else if !std::mem::replace(&mut seen[index], true) {
                pending.push((index, true));
                let mut parts = self.exprs.parts(knot[index]);
                if matches!(self.exprs[knot[index]], Expr::Seq(_))
                    && let Some(last) = parts.iter().position(|part| !may_be_empty(part))
                {
                    parts = &parts[..=last];
                }
                let inside = parts.iter().filter_map(|part| knot.binary_search(part).ok());
                pending.extend(inside.map(|index| (index, false)));
            }
        }
        order
    }

    /// Rewrites `body` to begin only with rules older than `rule`, as the newer ones already do.
    /// Those are opened in place, and `rule ::= rule more | start` becomes `start more*`.
    fn without_left_recursion(&mut self, rule: Term, body: Term) -> Result<Term> {
        let mut items = Vec::new();
        let is_rule = |terms: &super::Terms, term| matches!(terms.node(term), Node::Rule(_));
        self.automaton.split(
            body,
            |terms, term| term <= rule || is_rule(terms, term),
            &mut items,
        )?;
        if !items.iter().any(|item| item.head >= rule && is_rule(&self.automaton.terms, item.head))
        {
            return Ok(body);
        }
        self.automaton.split(body, |_, term| term <= rule, &mut items)?;
        let (mut starts, mut more) = (TermList::new(), Term::END);
        for Item { head, tail } in items {
            if head == rule {
                more = self.repeat(tail, 0, UNBOUNDED);
            } else {
                let head = self.automaton.terms.non_empty(head);
                starts.push(self.automaton.terms.seq(head, tail));
            }
        }
        let start = self.automaton.terms.alt(&starts);
        Ok(self.automaton.terms.seq(start, more))
    }
}
