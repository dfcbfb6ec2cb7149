//! Products under a cap on length, such as a tweet that must name three things.
//!
//! Each count makes new states, but one with less room matches only part of what the same state
//! matches with more. So a search need try each state only with the most room that it can have.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::term::TermList;
use super::{Automaton, Item, Node, Term, UNBOUNDED};
use crate::error::Limited;

/// Stands for the count that was taken out. No real one is this large.
const HOLE: u32 = UNBOUNDED - 1;
/// How far into an operand a cap is looked for.
const DEPTH: usize = 4;
/// So many unfinished operands under a cap are a packing problem. The property tests
/// take this path for their oracle, so there it must stay exact for longer.
const MANY_PHRASES: usize = if cfg!(test) { 9 } else { 6 };

#[derive(Debug, Clone, Copy)]
pub(super) struct Cap {
    /// The product with another count in the cap's place.
    pub uncapped: Term,
    pub room: u32,
    operand: Term,
}

/// Many phrases under a cap.
pub(super) struct Packing {
    /// The product without its cap, if its completion fits under that; else `DEAD`.
    pub uncapped: Term,
    /// Roughly the bytes that the phrases leave over.
    pub spare: i64,
}

/// A state without its cap, which is the same for every count.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lifted {
    pub term: Term,
    /// What is counted.
    pub body: Term,
    /// The rounds that are still needed, and those that the cap allowed.
    pub least: u32,
    pub room: u32,
    /// The bytes of a completion that come after the capped product.
    after: u32,
}

impl Lifted {
    /// The longest token that surely fits the cap, if a completion of `distance` bytes follows it.
    pub fn longest_token(&self, distance: u32) -> Option<usize> {
        // Lengths saturate, and the difference of two such would say nothing.
        let is_exact = distance < u32::MAX / 2;
        let spare = self.room.checked_sub(distance.saturating_sub(self.after))?;
        is_exact.then_some(spare as usize)
    }
}

impl Automaton {
    /// The cap of `product`, with a hole in its place. That serves as a key, never as a state.
    pub(super) fn cap_of(&mut self, product: Term) -> Option<Cap> {
        self.recounted(product, HOLE)
    }

    /// If just one item of `term` is a product, and it is counting up to a cap: `term` without it.
    pub fn lifted(&mut self, term: Term) -> Limited<Option<Lifted>> {
        let items: SmallVec<[Item; 4]> = self.items(term)?.map(|index| self.item(index)).collect();
        let mut products = items.iter().filter(|item| self.terms.is_product(item.head));
        let (Some(&item), None) = (products.next(), products.next()) else { return Ok(None) };
        let Some(cap) = self.recounted(item.head, UNBOUNDED) else { return Ok(None) };
        let mut heads =
            self.items(cap.operand)?.map(|index| self.terms.node(self.item(index).head));
        let Some(Node::Repeat { body, min: least, .. }) =
            heads.find(|head| matches!(head, Node::Repeat { max, .. } if *max == cap.room))
        else {
            return Ok(None);
        };
        let uncapped = self.decide(cap.uncapped)?;
        let options: TermList = items
            .iter()
            .map(|&other| {
                self.terms.seq(if other == item { uncapped } else { other.head }, other.tail)
            })
            .collect();
        let after = self.terms.shortest(item.tail);
        Ok(Some(Lifted { term: self.terms.alt(&options), body, least, room: cap.room, after }))
    }

    /// If `term` is a loop that needs a round at most, and then a tail: the same with any count.
    /// Each text must have one reading only, so that a count can end it but never change its way.
    pub fn uncounted(&mut self, term: Term) -> Limited<Option<Term>> {
        let (head, tail) = self.terms.head_and_tail(term);
        let Node::Repeat { body, min: 0..=1, .. } = self.terms.node(head) else { return Ok(None) };
        if !self.terms.is_loop_body(body)
            || !(self.first_bytes(body)? & self.first_bytes(tail)?).is_empty()
            || !self.ends_surely(body)?
        {
            return Ok(None);
        }
        let rounds = self.terms.repeat(body, 0, UNBOUNDED);
        Ok(Some(self.terms.seq(rounds, tail)))
    }

    /// Whether `body` is small, and none of its texts begins another.
    pub fn ends_surely(&mut self, body: Term) -> Limited<bool> {
        const MOST_STATES: usize = 200;
        if let Some(&known) = self.sure_bodies.get(&body) {
            return Ok(known);
        }
        let (mut seen, mut pending) =
            (FxHashSet::from_iter([Term::DEAD, Term::END, body]), vec![body]);
        while let Some(state) =
            pending.pop_if(|state| !self.terms.is_accepting(*state) && seen.len() < MOST_STATES)
        {
            for symbol in self.symbols(state)? {
                let next = self.step(state, symbol)?;
                pending.extend(seen.insert(next).then_some(next));
            }
        }
        self.sure_bodies.insert(body, pending.is_empty());
        Ok(pending.is_empty())
    }

    /// Puts `count` in place of the roomiest of the operands' first caps.
    fn recounted(&mut self, product: Term, count: u32) -> Option<Cap> {
        let (mut all, none) = self.operands(product);
        let caps = all.iter().enumerate().filter_map(|(index, &operand)| {
            self.with_first_cap(operand, count, DEPTH)
                .map(|(room, uncapped)| (room, index, uncapped))
        });
        let (room, index, uncapped) = caps.max()?;
        let operand = std::mem::replace(&mut all[index], uncapped);
        Some(Cap { uncapped: self.terms.undecided_product(&all, none), room, operand })
    }

    fn with_first_cap(&mut self, term: Term, count: u32, depth: usize) -> Option<(u32, Term)> {
        let depth = depth.checked_sub(1)?;
        match self.terms.node(term) {
            Node::Repeat { body, min, max } if min < max && max != UNBOUNDED => {
                Some((max, self.terms.repeat(body, min, count)))
            }
            Node::Seq(..) | Node::Alt(_) => {
                let mut parts = self.terms.parts(term);
                let room = parts.iter_mut().take(DEPTH).find_map(|part| {
                    let room;
                    (room, *part) = self.with_first_cap(*part, count, depth)?;
                    Some(room)
                })?;
                Some(match self.terms.node(term) {
                    Node::Seq(..) => (room, self.terms.seq(parts[0], parts[1])),
                    _ => (room, self.terms.alt(&parts)),
                })
            }
            _ => None,
        }
    }

    /// Whether a search may be cautious with `product`, since trying every order of its phrases would
    /// take too long.
    pub(super) fn packing(&mut self, product: Term) -> Limited<Option<Packing>> {
        let (operands, _) = self.operands(product);
        let needy = operands.iter().filter(|&&operand| !self.terms.is_accepting(operand)).count();
        let is_packing = self.may_be_cautious && needy >= MANY_PHRASES;
        let Some(cap) = is_packing.then(|| self.recounted(product, UNBOUNDED)).flatten() else {
            return Ok(None);
        };
        let uncapped = self.decide(cap.uncapped)?;
        let fits = self.terms.shortest(uncapped) <= cap.room;
        let spare = i64::from(cap.room) - self.estimate(product) as i64;
        Ok(Some(Packing { uncapped: if fits { uncapped } else { Term::DEAD }, spare }))
    }

    /// A capped product without its exclusion and its choosy operands, such as a word list. What
    /// is left has far fewer states, and still shows when the required phrases no longer fit.
    pub(super) fn relaxed_within_cap(&mut self, product: Term) -> Limited<Option<Term>> {
        let Some(cap) = self.cap_of(product) else { return Ok(None) };
        let possible = self.first_bytes(cap.operand)?.len();
        let mut kept = TermList::new();
        for operand in self.operands(product).0 {
            if 2 * self.first_bytes(operand)?.len() >= possible {
                kept.push(operand);
            }
        }
        let relaxed = self.terms.undecided_product(&kept, Term::DEAD);
        Ok((relaxed != product && kept.len() > 1).then_some(relaxed))
    }
}
