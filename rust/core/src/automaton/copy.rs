//! Takes terms out of an automaton: into a sibling, or into a form that any other can compare.

use rustc_hash::FxHashMap;

use super::term::TermList;
use super::{Automaton, Edge, Node, Term};
use crate::error::Limited;

impl Automaton {
    /// `root` and its parts, parts first, leaving out those below the id `floor`.
    fn parts_first(&self, root: Term, floor: usize) -> Vec<Term> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut order = Vec::new();
        let mut pending = vec![(root, false)];
        while let Some((term, is_finished)) = pending.pop() {
            if is_finished {
                order.push(term);
            } else if term.index() >= floor && seen.insert(term) {
                pending.push((term, true));
                pending.extend(self.terms.parts(term).into_iter().map(|part| (part, false)));
            }
        }
        order
    }

    /// Copies a state out of `source`. Both automata must have begun as clones of `origin`.
    pub fn adopt(&mut self, origin: &Automaton, source: &Automaton, state: Term) -> Limited<Term> {
        let mut copies = FxHashMap::default();
        for term in source.parts_first(state, origin.terms.len()) {
            // The origin may hold a product that only `source` has searched.
            let copy = |part| self.decide(copies.get(&part).copied().unwrap_or(part));
            let parts =
                source.terms.parts(term).into_iter().map(copy).collect::<Limited<TermList>>()?;
            let copy = match (source.terms.node(term), &parts[..]) {
                (Node::Seq(..), &[head, tail]) => self.terms.seq(head, tail),
                (Node::Alt(_), options) => self.terms.alt(options),
                (Node::Repeat { min, max, .. }, &[body]) => self.terms.repeat(body, min, max),
                (Node::Product { .. }, [all @ .., none]) => self.product(all, *none)?,
                (Node::Branch { edges, accepting }, targets) => {
                    let edges = source.terms.edges(edges).iter().zip(targets);
                    let edges =
                        Vec::from_iter(edges.map(|(&edge, &target)| Edge { target, ..edge }));
                    self.terms.branch(&edges, accepting)
                }
                (node @ (Node::Choosing { .. } | Node::Chosen { .. }), _) => {
                    self.terms.adopt_shuffle(&source.terms, node)
                }
                _ => unreachable!("other nodes are only made by lowering"),
            };
            copies.insert(term, copy);
        }
        self.decide(copies.get(&state).copied().unwrap_or(state))
    }

    /// The structure of a loop's body, free of this automaton's ids. Equal shapes match the same
    /// texts.
    pub fn shape(&self, body: Term) -> Vec<u32> {
        // By term: its place in `order`, from 1. Parts have smaller ids than the whole.
        let mut numbers = vec![0; body.index()];
        let (mut order, mut shape) = (Vec::with_capacity(100), Vec::with_capacity(400));
        order.push(body);
        let mut unwritten = 0;
        while let Some(&term) = order.get(unwritten) {
            unwritten += 1;
            let mut number = |part: Term| {
                if numbers[part.index()] == 0 {
                    order.push(part);
                    numbers[part.index()] = order.len() as u32;
                }
                numbers[part.index()]
            };
            match self.terms.node(term) {
                Node::End => shape.push(0),
                Node::Seq(head, tail) => shape.extend([1, number(head), number(tail)]),
                Node::Alt(options) => {
                    shape.extend([2, options.range().len() as u32]);
                    shape.extend(self.terms.list(options).iter().map(|&option| number(option)));
                }
                Node::NonEmpty(whole) => shape.extend([3, number(whole)]),
                Node::Repeat { body, min, max } => shape.extend([4, number(body), min, max]),
                Node::Branch { edges, accepting } => {
                    shape.push((edges.range().len() as u32) << 8 | (5 + u32::from(accepting)));
                    for edge in self.terms.edges(edges) {
                        let bytes = u32::from(edge.first) << 8 | u32::from(edge.last);
                        shape.extend([bytes, number(edge.target)]);
                    }
                }
                _ => unreachable!("a loop holds plain bytes only"),
            }
        }
        shape
    }
}
