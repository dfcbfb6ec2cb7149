//! Splits a term into items: a head that reads input, and the tail that follows it.

use std::collections::BinaryHeap;

use smallvec::{SmallVec, smallvec};

use super::term::{Span, TermList};
use super::{Automaton, Node, Term, Terms};
use crate::error::Limited;
use crate::expr::{ByteSet, Initials};

/// A non-empty text of `head`, then a text of `tail`. A head is a branch, a loop, a token
/// terminal, a passage or a product.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Item {
    pub head: Term,
    pub tail: Term,
}

#[derive(Debug, Clone, Copy)]
struct Expansion {
    items: Span,
    /// Found on first use.
    first_bytes: Option<ByteSet>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Expansions {
    /// For each term, 1 more than its index in `found`, or 0.
    slots: Vec<u32>,
    found: Vec<Expansion>,
    items: Vec<Item>,
    spare_queue: BinaryHeap<Item>,
    spare_items: Vec<Item>,
}

impl Expansions {
    pub fn bytes(&self) -> usize {
        self.slots.len() * 4
            + self.found.capacity() * size_of::<Expansion>()
            + self.items.capacity() * 8
    }

    pub fn reserve(&mut self, term_count: usize, room: usize) {
        self.slots.resize(term_count + room, 0);
        self.found.reserve(room / 2);
        self.items.reserve(room);
    }

    #[inline]
    fn index_of(&self, term: Term) -> Option<usize> {
        self.slots.get(term.index())?.checked_sub(1).map(|index| index as usize)
    }
}

impl Terms {
    /// If `term` plainly begins with a branch or a loop: that, and the rest.
    #[inline]
    pub fn leading_item(&self, term: Term) -> Option<Item> {
        let (head, tail) = self.head_and_tail(term);
        match self.node(head) {
            Node::Branch { .. } => Some(Item { head, tail }),
            Node::Repeat { body, .. } if self.is_loop_body(body) => Some(Item { head, tail }),
            _ => None,
        }
    }
}

impl Automaton {
    /// The indices of the items of `term`, for [`Self::item`]. Their heads are distinct and descending.
    #[inline]
    pub fn items(&mut self, term: Term) -> Limited<std::ops::Range<usize>> {
        let index = self.expansion(term)?;
        Ok(self.expansions.found[index].items.range())
    }

    #[inline]
    pub fn item(&self, index: usize) -> Item {
        self.expansions.items[index]
    }

    /// The items of a term that is met in passing: a branch is not split.
    #[inline]
    pub fn peek_items(&mut self, term: Term) -> Limited<SmallVec<[Item; 8]>> {
        let (head, tail) = self.terms.head_and_tail(term);
        if let Node::Branch { accepting: false, .. } = self.terms.node(head) {
            return Ok(smallvec![Item { head, tail }]);
        }
        let indices = self.items(term)?;
        Ok(SmallVec::from_slice(&self.expansions.items[indices]))
    }

    /// The bytes that may come next. Only under a product does this hold some that can't.
    #[inline]
    pub fn first_bytes(&mut self, term: Term) -> Limited<ByteSet> {
        let index = self.expansion(term)?;
        self.expansions.found[index].first_bytes.map_or_else(|| self.find_first_bytes(index), Ok)
    }

    #[inline(never)]
    fn find_first_bytes(&mut self, expansion: usize) -> Limited<ByteSet> {
        let mut bytes = ByteSet::default();
        for index in self.expansions.found[expansion].items.range() {
            bytes |= self.first_bytes_of_head(self.item(index).head)?;
        }
        Ok(*self.expansions.found[expansion].first_bytes.insert(bytes))
    }

    /// Whether what is known already shows that `byte` can't come next.
    #[inline]
    pub(super) fn plainly_refuses(&self, term: Term, byte: u8) -> bool {
        let known =
            self.expansions.index_of(term).and_then(|at| self.expansions.found[at].first_bytes);
        known.map_or_else(
            || !self.terms.initials(term).meet(Initials::of_byte(byte)),
            |bytes| !bytes.contains(byte),
        )
    }

    /// As [`Self::first_bytes`], for a term that is met in passing: a branch is not split.
    #[inline]
    pub fn peek_first_bytes(&mut self, term: Term) -> Limited<ByteSet> {
        let (head, tail) = self.terms.head_and_tail(term);
        match self.terms.node(head) {
            Node::Branch { accepting, .. } if !accepting || tail == Term::END => {
                self.first_bytes_of_head(head)
            }
            _ => self.first_bytes(term),
        }
    }

    #[inline]
    fn expansion(&mut self, term: Term) -> Limited<usize> {
        self.expansions.index_of(term).map_or_else(|| self.expand(term), Ok)
    }

    #[inline(never)]
    fn expand(&mut self, term: Term) -> Limited<usize> {
        let mut found = std::mem::take(&mut self.expansions.spare_items);
        self.split(term, |_, _| false, &mut found)?;
        let items = Span::append(&mut self.expansions.items, &found);
        self.expansions.spare_items = found;
        let Expansions { slots, found, .. } = &mut self.expansions;
        if slots.len() <= term.index() {
            slots.resize(self.terms.len() + 64, 0);
        }
        found.push(Expansion { items, first_bytes: None });
        slots[term.index()] = found.len() as u32;
        Ok(found.len() - 1)
    }

    fn first_bytes_of_head(&mut self, head: Term) -> Limited<ByteSet> {
        let mut bytes = ByteSet::default();
        match self.terms.node(head) {
            Node::Branch { edges, .. } => {
                self.terms.edges(edges).iter().for_each(|e| bytes.insert_range(e.first, e.last));
            }
            Node::Repeat { body, .. } => bytes = self.first_bytes(body)?,
            Node::Product { all, .. } => {
                bytes = ByteSet::ALL;
                for operand in TermList::from(self.terms.list(all)) {
                    bytes = bytes & self.first_bytes(operand)?;
                }
            }
            _ => {}
        }
        Ok(bytes)
    }

    /// Fills `found` with the items of `term`, taking as heads also the terms to `keep_whole`.
    ///
    /// The newest term is opened first, so a term is opened only after all that contain it, and
    /// once, with their tails merged. That is what keeps ambiguous grammars polynomial.
    pub(super) fn split(
        &mut self,
        term: Term,
        keep_whole: impl Fn(&Terms, Term) -> bool,
        found: &mut Vec<Item>,
    ) -> Limited<()> {
        found.clear();
        let mut queue = std::mem::take(&mut self.expansions.spare_queue);
        queue.push(Item { head: term, tail: Term::END });
        while let Some(Item { head, mut tail }) = queue.pop() {
            if queue.peek().is_some_and(|next| next.head == head) {
                let mut tails = TermList::from_slice(&[tail]);
                while queue.peek().is_some_and(|next| next.head == head) {
                    tails.extend(queue.pop().map(|next| next.tail));
                }
                tail = self.union(&tails)?;
            }
            self.spend(1)?;
            let terms = &mut self.terms;
            match terms.node(head) {
                Node::Dead | Node::End => {}
                _ if keep_whole(terms, head) => found.push(Item { head, tail }),
                Node::Seq(first, second) => {
                    queue.push(Item { head: first, tail: terms.seq(second, tail) });
                    if terms.is_accepting(first) {
                        queue.push(Item { head: second, tail });
                    }
                }
                Node::Alt(options) => {
                    queue.extend(terms.list(options).iter().map(|&head| Item { head, tail }));
                }
                Node::Repeat { body, min, max } if !terms.is_loop_body(body) => {
                    let again = terms.next_round(body, min, max);
                    queue.push(Item { head: body, tail: terms.seq(again, tail) });
                }
                Node::Rule(rule) => {
                    queue.push(Item { head: terms.rule_bodies[rule as usize], tail })
                }
                Node::NonEmpty(head) | Node::Door { stand_in: head, .. } => {
                    queue.push(Item { head, tail })
                }
                Node::Ajar { term, opens_at_once } => {
                    for item in self.open_ajar(term, opens_at_once)? {
                        queue.push(Item { tail: self.terms.seq(item.tail, tail), ..item });
                    }
                }
                node @ (Node::Choosing { .. } | Node::Chosen { .. }) => {
                    let (ways, work) = terms.open_shuffle(node);
                    queue.extend(ways.into_iter().map(|head| Item { head, tail }));
                    self.spend(work)?;
                }
                _ => found.push(Item { head, tail }),
            }
        }
        self.expansions.spare_queue = queue;
        self.merge_equal_heads(found)
    }

    /// Rules that share a part each open it, so a head can still turn up twice.
    fn merge_equal_heads(&mut self, items: &mut Vec<Item>) -> Limited<()> {
        if items.is_sorted_by(|a, b| a.head > b.head) {
            return Ok(());
        }
        items.sort_unstable_by(|a, b| b.cmp(a));
        for group in std::mem::take(items).chunk_by(|a, b| a.head == b.head) {
            let tails: TermList = group.iter().map(|item| item.tail).collect();
            items.push(Item { head: group[0].head, tail: self.union(&tails)? });
        }
        Ok(())
    }

    /// `alt`, paid for by its size.
    pub(super) fn union(&mut self, options: &[Term]) -> Limited<Term> {
        let width = |&option: &Term| match self.terms.node(option) {
            Node::Alt(inner) => inner.range().len(),
            _ => 1,
        };
        self.spend(options.iter().map(width).sum::<usize>().div_ceil(4))?;
        Ok(self.terms.alt(options))
    }
}
