//! Masks of states that hold a product. A product can't be split into items, but its mask is
//! usually close to one that we have.

use std::sync::Arc;

use super::recipe::{Bits, Mask};
use super::{Context, Masker};
use crate::automaton::{ByteSet, Item, Node, Term};
use crate::error::Limited;
use crate::vocabulary::trie::{ROOT, Trie};

/// An exclusion that begins with at most this many bytes is followed on its own.
const NARROW_EXCLUSION: u32 = 96;
/// A walk that visits this many nodes is worth sparing later states.
const COSTLY_WALK: usize = if cfg!(test) { 4 } else { 2000 };
const REFERENCES: usize = 12;

/// A state whose mask was costly, for others to be compared with.
#[derive(Debug)]
pub(super) struct Reference {
    term: Term,
    bits: Arc<Bits>,
    farthest: u32,
}

impl Masker {
    pub(super) fn product_mask(&mut self, context: Context, term: Term) -> Limited<Mask> {
        let trie = &context.vocabulary.spelling(false).trie;
        if let Some(relaxed) = self.without_exclusions(term)? {
            let mut mask = Mask::clone(&*self.mask(context, relaxed, false)?);
            self.clear_excluded(trie, term, &mut mask)?;
            return Ok(mask);
        }
        let mut mask = Mask::default();
        let cost = match self.nearest_reference(trie, term)? {
            Some(index) => {
                // The useful ones stay at the back, and the front is dropped.
                let reference = self.references.remove(index);
                mask = Mask::of_bits(reference.bits.clone(), reference.farthest);
                let known = reference.term;
                self.references.push(reference);
                self.walk_differences(trie, term, known, &mut mask)?
            }
            None => {
                mask.admit(trie.tokens_at(ROOT), self.automaton.terms.shortest(term));
                self.walk_plainly(trie, ROOT, term, &mut mask)?;
                mask.tokens.len()
            }
        };
        if cost < COSTLY_WALK {
            return Ok(mask);
        }
        let bits = context.shared.bits_of(&mask, context.vocabulary.mask_words());
        if self.references.len() == REFERENCES {
            self.references.remove(0);
        }
        self.references.push(Reference { term, bits: bits.clone(), farthest: mask.farthest });
        Ok(Mask::of_bits(bits, mask.farthest))
    }

    /// `term` with nothing excluded, if its products are all like "any key but these".
    fn without_exclusions(&mut self, term: Term) -> Limited<Option<Term>> {
        if self.excluded_bytes(term)?.len() > NARROW_EXCLUSION {
            return Ok(None);
        }
        let automaton = &mut self.automaton;
        let mut options = Vec::new();
        for index in automaton.items(term)? {
            let Item { mut head, tail } = automaton.item(index);
            if let Node::Product { all, .. } = automaton.terms.node(head) {
                head = automaton.terms.list(all)[0];
            }
            // Where a head may be empty, the relaxed state would gain its tail's tokens.
            if automaton.terms.is_accepting(head) {
                return Ok(None);
            }
            options.push(automaton.terms.seq(head, tail));
        }
        Ok(Some(automaton.terms.alt(&options)))
    }

    /// The bytes after which `term`'s products may still matter.
    fn excluded_bytes(&mut self, term: Term) -> Limited<ByteSet> {
        let automaton = &mut self.automaton;
        let mut bytes = ByteSet::default();
        for index in automaton.items(term)? {
            if let Node::Product { all, none } = automaton.terms.node(automaton.item(index).head) {
                bytes |= if all.range().len() == 1 {
                    automaton.first_bytes(none)?
                } else {
                    ByteSet::ALL
                };
            }
        }
        Ok(bytes)
    }

    /// Clears the tokens that `term` refuses along the paths of its exclusions. Off those paths
    /// it is the same as the relaxed state.
    fn clear_excluded(&mut self, trie: &Trie, term: Term, mask: &mut Mask) -> Limited<()> {
        let mut pending = vec![(ROOT, term)];
        while let Some((node, term)) = pending.pop() {
            mask.admit(&[], self.automaton.terms.shortest(term));
            for byte in self.excluded_bytes(term)?.iter() {
                let Some(child) = trie.child(node, byte) else { continue };
                match self.automaton.next(term, byte)? {
                    Term::DEAD => mask.cleared.extend_from_slice(trie.tokens_from(child)),
                    next => pending.push((child, next)),
                }
            }
        }
        Ok(())
    }

    /// The reference that spares the most work, judged by the first byte, if any spares some.
    fn nearest_reference(&mut self, trie: &Trie, term: Term) -> Limited<Option<usize>> {
        let automaton = &mut self.automaton;
        let mut steps = Vec::with_capacity(256);
        for (label, child) in trie.children(ROOT) {
            steps.push((label, automaton.next(term, label)?, trie.tokens_from(child).len() as i64));
        }
        let mut best = (0, None);
        for (index, reference) in self.references.iter().enumerate().rev() {
            let mut spared = 0;
            for &(label, ours, weight) in &steps {
                spared += match (ours, automaton.next(reference.term, label)?) {
                    (_, Term::DEAD) => 0,
                    (Term::DEAD, _) => -weight / 8,
                    (ours, theirs) if ours == theirs => weight,
                    // They may well meet a byte or two further on.
                    _ => weight / 4,
                };
            }
            if spared > best.0 {
                best = (spared, Some(index));
            }
        }
        Ok(best.1)
    }

    /// Turns the mask of `known` into that of `term`, skipping each subtree where the two states
    /// meet. Returns the number of nodes visited.
    fn walk_differences(
        &mut self,
        trie: &Trie,
        term: Term,
        known: Term,
        mask: &mut Mask,
    ) -> Limited<usize> {
        let automaton = &mut self.automaton;
        let mut visited = 0;
        let mut pending = vec![(ROOT, term, known)];
        while let Some((node, ours, theirs)) = pending.pop() {
            visited += 1;
            if ours.is_live() {
                let gained = if theirs.is_live() { &[] } else { trie.tokens_at(node) };
                mask.admit(gained, automaton.terms.shortest(ours));
            } else {
                mask.cleared.extend_from_slice(trie.tokens_at(node));
            }
            for (label, child) in trie.children(node) {
                let (ours, theirs) = (automaton.next(ours, label)?, automaton.next(theirs, label)?);
                if ours != theirs {
                    pending.push((child, ours, theirs));
                }
            }
        }
        Ok(visited)
    }
}
