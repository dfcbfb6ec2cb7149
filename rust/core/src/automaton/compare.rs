//! Compares two states by their structure, without making a transition.

use std::cmp::Ordering;

use super::{Automaton, Item, Term};
use crate::error::Limited;
use crate::expr::ByteSet;

impl Automaton {
    /// The first bytes after which `ours` and `theirs` may differ. After any other they match the
    /// same texts.
    pub fn differing_bytes(&mut self, ours: Term, theirs: Term) -> Limited<ByteSet> {
        let mut bytes = ByteSet::default();
        if ours == theirs {
            return Ok(bytes);
        }
        // Items are sorted by head, so one pass pairs those that both states have.
        let (mut left, mut right) = (self.items(ours)?.peekable(), self.items(theirs)?.peekable());
        let mut unpaired = [smallvec::SmallVec::<[Item; 4]>::new(), Default::default()];
        loop {
            let pair =
                [left.peek(), right.peek()].map(|index| index.map(|&index| self.item(index)));
            match pair[0].cmp(&pair[1]) {
                Ordering::Equal if pair[0].is_none() => break,
                Ordering::Equal => _ = (left.next(), right.next()),
                Ordering::Greater => unpaired[0].extend(left.next().and(pair[0])),
                Ordering::Less => unpaired[1].extend(right.next().and(pair[1])),
            }
        }
        let [mut ours, mut theirs] = unpaired;
        while let Some(item) = ours.pop() {
            bytes |= match self.take_counterpart(item, &mut theirs) {
                Some(differing) => self.differing_in_operands(item.head, differing)?,
                None => self.first_bytes(item.head)?,
            };
        }
        for item in theirs {
            bytes |= self.first_bytes(item.head)?;
        }
        Ok(bytes)
    }

    /// If `item` is a product, removes from `others` a product with the same tail.
    fn take_counterpart(
        &self,
        item: Item,
        others: &mut smallvec::SmallVec<[Item; 4]>,
    ) -> Option<Term> {
        let is_product = |term| self.terms.is_product(term);
        let is_counterpart = |other: &Item| other.tail == item.tail && is_product(other.head);
        let index = is_product(item.head).then(|| others.iter().position(is_counterpart))??;
        Some(others.swap_remove(index).head)
    }

    fn differing_in_operands(&mut self, ours: Term, theirs: Term) -> Limited<ByteSet> {
        let mut possible = self.first_bytes(ours)?;
        possible |= self.first_bytes(theirs)?;
        let ((mut ours, our_none), (mut theirs, their_none)) =
            (self.operands(ours), self.operands(theirs));
        let both = ours.clone();
        ours.retain(|operand| !theirs.contains(operand));
        theirs.retain(|operand| !both.contains(operand));
        if ours.len() != theirs.len() {
            return Ok(possible);
        }
        let mut bytes = self.differing_bytes(our_none, their_none)?;
        for our_operand in ours {
            // Any pairing is sound, and the closest is likely the same constraint in another state.
            let mut closest = (ByteSet::ALL, 0);
            for (index, &their_operand) in theirs.iter().enumerate() {
                let differing = self.differing_bytes(our_operand, their_operand)?;
                if differing.len() < closest.0.len() {
                    closest = (differing, index);
                }
            }
            self.spend(theirs.len())?;
            theirs.swap_remove(closest.1);
            bytes |= closest.0;
        }
        Ok(bytes & possible)
    }

    /// How many first bytes the items of `term` have in all, those inside its products included.
    pub fn width(&mut self, term: Term) -> Limited<u32> {
        let mut width = 0;
        for index in self.items(term)? {
            let head = self.item(index).head;
            if self.terms.is_product(head) {
                let (all, none) = self.operands(head);
                for operand in all.into_iter().chain([none]) {
                    width += self.width(operand)?;
                }
            } else {
                width += self.first_bytes(head)?.len();
            }
        }
        Ok(width)
    }
}
