//! Masks of states that hold a product. A product can't be split into items, but its mask is
//! usually close to one that we have.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::recipe::{Bits, Mask};
use super::walk::NODES_PER_UNIT;
use super::{Context, Masker};
use crate::automaton::Term;
use crate::error::Limited;
use crate::expr::ByteSet;
use crate::vocabulary::trie::{ROOT, Trie};

/// A walk that visits this many nodes is worth sparing later states.
const COSTLY_WALK: usize = if cfg!(test) { 4 } else { 1000 };
/// Past this many nodes the two states are too unlike, and a sweep of all nodes is quicker.
const LONGEST_WALK: usize = if cfg!(test) { 24 } else { 12_000 };
const REFERENCES: usize = 24;

/// A state whose mask others start from.
#[derive(Debug, Clone)]
pub(super) struct Reference {
    term: Term,
    bits: Arc<Bits>,
    farthest: u32,
}

impl Masker {
    /// Whether `term` begins with a product that is neither a narrow exclusion nor roomy open text.
    pub(super) fn needs_reference(&mut self, term: Term, longest_token: u32) -> Limited<bool> {
        for item in self.automaton.peek_items(term)? {
            if self.automaton.terms.is_product(item.head)
                && self.narrow_exclusion(item.head)?.is_none()
                && self.as_open_text(item)?.is_none_or(|(_, room)| room <= longest_token)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn product_mask(&mut self, context: Context, term: Term) -> Limited<Mask> {
        if let Some(mask) = self.threatened_mask(context, term)? {
            return Ok(mask);
        }
        let trie = &context.vocabulary.spelling(false).trie;
        let mut mask;
        let is_worth_keeping = match self.nearest_reference(trie, term)? {
            Some(Reference { term: known, bits, farthest }) => {
                mask = Mask::of_bits(bits, farthest);
                let cost = self.walk_differences(trie, term, known, &mut mask)?;
                if cost > LONGEST_WALK {
                    mask = self.plain_mask(context, term)?;
                }
                // A plainer state differs less from those to come.
                cost >= COSTLY_WALK || self.automaton.width(term)? < self.automaton.width(known)?
            }
            None => {
                mask = self.plain_mask(context, term)?;
                mask.tokens.len() >= COSTLY_WALK
            }
        };
        if !is_worth_keeping {
            return Ok(mask);
        }
        let bits = context.shared.bits_of(&mask, context.vocabulary.mask_words());
        if self.references.len() == REFERENCES {
            self.references.remove(0);
        }
        self.references.push(Reference { term, bits: bits.clone(), farthest: mask.farthest });
        Ok(Mask::of_bits(bits, mask.farthest))
    }

    pub(super) fn plain_mask(&mut self, context: Context, term: Term) -> Limited<Mask> {
        let (spelling, mut mask) = (context.vocabulary.spelling(false), Mask::default());
        if self.automaton.as_exclusion(term).is_some() {
            return self.calm_mask(&spelling.trie, term);
        }
        mask.admit(spelling.trie.tokens_at(ROOT), self.automaton.terms.shortest(term));
        self.add_plainly(context, spelling, ROOT, term, &mut mask)?;
        Ok(mask)
    }

    /// The reference that spares the most work, judged by the first byte, if any spares some.
    fn nearest_reference(&mut self, trie: &Trie, term: Term) -> Limited<Option<Reference>> {
        let automaton = &mut self.automaton;
        let mut weights = [0; 256];
        for (label, child) in trie.children(ROOT) {
            weights[usize::from(label)] = trie.tokens_from(child).len();
        }
        let weight = |bytes: ByteSet| bytes.iter().map(|b| weights[usize::from(b)]).sum::<usize>();
        let first_bytes = automaton.first_bytes(term)?;
        let mut best = (weight(first_bytes), None);
        for (index, reference) in self.references.iter().enumerate().rev() {
            let differing = automaton.differing_bytes(term, reference.term)?;
            // Where both go on, they may well meet a byte or two later.
            let shared = differing & first_bytes & automaton.first_bytes(reference.term)?;
            let cost = weight(differing) - weight(shared) / 2;
            if cost < best.0 {
                best = (cost, Some(index));
            }
        }
        // The useful ones stay at the back, and the front is dropped.
        let Some(index) = best.1 else { return Ok(None) };
        self.references[index..].rotate_left(1);
        Ok(self.references.last().cloned())
    }

    /// Turns the mask of `known` into that of `term`, skipping each subtree where the two states
    /// meet. Returns the number of nodes visited. If that is over `LONGEST_WALK`, it gave up and
    /// the mask is of no use.
    fn walk_differences(
        &mut self,
        trie: &Trie,
        term: Term,
        known: Term,
        mask: &mut Mask,
    ) -> Limited<usize> {
        let automaton = &mut self.automaton;
        let (mut visited, mut compared) = (0, FxHashMap::default());
        let mut pending = vec![(ROOT, term, known)];
        while let Some((node, ours, theirs)) = pending.pop() {
            visited += 1;
            if visited > LONGEST_WALK {
                break;
            }
            if ours.is_live() {
                let gained = if theirs.is_live() { &[] } else { trie.tokens_at(node) };
                mask.admit(gained, automaton.terms.shortest(ours));
            } else {
                mask.cleared.extend_from_slice(trie.tokens_at(node));
            }
            if trie.is_leaf(node) {
                continue;
            }
            let differing = match compared.entry((ours, theirs)) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(entry) => *entry.insert(automaton.differing_bytes(ours, theirs)?),
            };
            for (label, child) in trie.children(node).filter(|child| differing.contains(child.0)) {
                let (ours, theirs) = (automaton.next(ours, label)?, automaton.next(theirs, label)?);
                if ours != theirs {
                    pending.push((child, ours, theirs));
                }
            }
        }
        automaton.spend(visited / NODES_PER_UNIT)?;
        Ok(visited)
    }
}
