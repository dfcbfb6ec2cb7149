//! Reads whole ranges of bytes at once, where a state's structure can't tell them apart.

use super::term::TermList;
use super::{Automaton, Node, Term};
use crate::error::Limited;
use crate::expr::ByteRange;

impl Automaton {
    /// A range around `byte`, all of whose bytes take `term` to the same state.
    pub fn alike_around(&mut self, term: Term, byte: u8) -> Limited<ByteRange> {
        let mut range = ByteRange::ALL;
        for index in self.items(term)? {
            range = range & self.head_alike_around(self.item(index).head, byte)?;
        }
        Ok(range)
    }

    fn head_alike_around(&mut self, head: Term, byte: u8) -> Limited<ByteRange> {
        match self.terms.node(head) {
            Node::Branch { edges, .. } => {
                let edges = self.terms.edges(edges);
                let (before, after) = edges.split_at(edges.partition_point(|e| e.last < byte));
                Ok(match after.first() {
                    Some(edge) if edge.first <= byte => {
                        ByteRange { first: edge.first, last: edge.last }
                    }
                    next => ByteRange {
                        first: before.last().map_or(0, |edge| edge.last + 1),
                        last: next.map_or(255, |edge| edge.first - 1),
                    },
                })
            }
            Node::Repeat { body, .. } => self.alike_around(body, byte),
            Node::Product { .. } => {
                let parts: TermList = self.terms.parts(head);
                parts.into_iter().try_fold(ByteRange::ALL, |range, part| {
                    Ok(range & self.alike_around(part, byte)?)
                })
            }
            _ => Ok(ByteRange::ALL),
        }
    }

    /// Whether `head` may tell the bytes of `range` apart.
    fn is_choosy(&mut self, head: Term, range: ByteRange) -> Limited<bool> {
        Ok(self.head_alike_around(head, range.first)?.last < range.last)
    }

    /// Whether some head of `term` takes all of `range` alike.
    pub fn takes_whole(&mut self, term: Term, range: ByteRange) -> Limited<bool> {
        if self.plainly_refuses(term, range.first) {
            return Ok(false);
        }
        for index in self.items(term)? {
            if self.head_takes_whole(self.item(index).head, range)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn head_takes_whole(&mut self, head: Term, range: ByteRange) -> Limited<bool> {
        Ok(range.first <= range.last
            && !self.is_choosy(head, range)?
            && self.next_of_head(head, range.first)?.is_live())
    }

    /// What is sure to follow any byte of `range`, and whether that is the whole state. If not,
    /// [`Self::next_where_choosy`] has the rest.
    pub fn next_in_range(&mut self, term: Term, range: ByteRange) -> Limited<(Term, bool)> {
        if !self.first_bytes(term)?.meets(range) {
            return Ok((Term::DEAD, true));
        }
        if range.first == range.last || self.alike_around(term, range.first)?.last >= range.last {
            return Ok((self.next(term, range.first)?, true));
        }
        Ok((self.next_of_heads(term, range, range.first, false)?, false))
    }

    /// The state after `byte`, from only the heads that tell the bytes of `range` apart.
    pub fn next_where_choosy(&mut self, term: Term, range: ByteRange, byte: u8) -> Limited<Term> {
        self.next_of_heads(term, range, byte, true)
    }

    fn next_of_heads(
        &mut self,
        term: Term,
        range: ByteRange,
        byte: u8,
        are_choosy: bool,
    ) -> Limited<Term> {
        self.step_items(term, |automaton, head| match automaton.is_choosy(head, range)? {
            is_choosy if is_choosy == are_choosy => automaton.next_of_head(head, byte),
            _ => Ok(Term::DEAD),
        })
    }
}
