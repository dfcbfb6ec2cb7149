//! Finds the tokens that an exclusion takes away. It follows the excluded texts down the trie, and
//! makes a product only where one of them is about to end.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Masker;
use super::runs::{KnownRuns, RunEnd};
use super::walk::{NODES_PER_UNIT, for_each_child};
use crate::automaton::{Automaton, Term};
use crate::error::Limited;
use crate::expr::ByteRange;
use crate::vocabulary::trie::{NodeId, Trie};

/// Past this many nodes, the exclusion changes too much for this to pay.
const LONGEST_WALK: usize = if cfg!(test) { 12 } else { 50_000 };
/// Excluded texts that take any letter would go on for that long below a node with these tokens.
const HUGE_SUBTREE: usize = if cfg!(test) { 20 } else { 20_000 };
/// The outcome of a longer walk is kept.
const COSTLY_WALK: usize = if cfg!(test) { 3 } else { 256 };

/// A node at which nothing is left.
#[derive(Debug, Clone, Copy)]
pub(super) struct Refusal {
    pub node: NodeId,
    /// Of the path to it from the start of the walk.
    pub first_byte: u8,
    pub depth: u32,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Refusals {
    pub subtrees: SmallVec<[Refusal; 2]>,
    /// The longest completion that the exclusion forces elsewhere.
    pub farthest: u32,
}

/// The texts of `kept` that `none` lacks. `none` holds no product.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Exclusion {
    pub kept: Term,
    pub none: Term,
    /// Whether more may come after it.
    pub is_followed: bool,
}

#[derive(Debug, Default)]
pub(super) struct KnownRefusals(FxHashMap<(u64, NodeId, Exclusion), Option<Refusals>>);

impl Masker {
    /// What `exclusion` takes from the tokens strictly below `start`, unless that is hard to tell.
    pub(super) fn refusals(
        &mut self,
        trie: &Trie,
        start: NodeId,
        exclusion: Exclusion,
    ) -> Limited<Option<Refusals>> {
        let key = (trie.id, start, exclusion);
        if let Some(known) = self.refusals.0.get(&key) {
            return Ok(known.clone());
        }
        let mut walk = Walk { trie, exclusion, visited: 0 };
        let (found, visited) =
            (walk.from(&mut self.automaton, &mut self.runs, start)?, walk.visited);
        self.automaton.spend(visited / NODES_PER_UNIT)?;
        if visited > COSTLY_WALK {
            let subtrees = found.as_ref().map_or(0, |found| found.subtrees.len());
            self.mask_bytes += 128 + subtrees * size_of::<Refusal>();
            self.refusals.0.insert(key, found.clone());
        }
        Ok(found)
    }
}

struct Walk<'a> {
    trie: &'a Trie,
    exclusion: Exclusion,
    visited: usize,
}

impl Walk<'_> {
    fn from(
        &mut self,
        automaton: &mut Automaton,
        known_runs: &mut KnownRuns,
        start: NodeId,
    ) -> Limited<Option<Refusals>> {
        let (trie, mut found) = (self.trie, Refusals::default());
        let start = Refusal { node: start, first_byte: 0, depth: 0 };
        let Exclusion { kept, none, is_followed } = self.exclusion;
        // Level by level, so that the nodes that wait are fetched from memory together.
        let mut pending = VecDeque::with_capacity(32);
        pending.push_back((start, kept, none));
        while let Some((above, kept, none)) = pending.pop_front() {
            if trie.is_leaf(above.node) {
                continue;
            }
            self.visited += 1;
            if self.must_give_up(automaton, above, kept, none)? {
                return Ok(None);
            }
            let mut visit = |automaton: &mut Automaton, label, node, (kept, none), depth| {
                let kept = automaton.next(kept, label)?;
                if !kept.is_live() {
                    return Ok(());
                }
                let first_byte = if above.depth == 0 { label } else { above.first_byte };
                let place = Refusal { node, first_byte, depth };
                if !automaton.ends_before(kept, none) {
                    let rest = automaton.product(&[kept], none)?;
                    if !rest.is_live() {
                        found.subtrees.push(place);
                        return Ok(());
                    }
                    found.farthest = found.farthest.max(automaton.terms.shortest(rest));
                }
                trie.prefetch(node);
                pending.push_back((place, kept, none));
                Ok(())
            };
            // A refusal names its first byte, which a run from the start would hide.
            match known_runs.below(automaton, (trie, above.node), (kept, none))? {
                Some((runs, leaving)) if above.depth > 0 && !(is_followed && runs.may_end) => {
                    for RunEnd { label, node, length, kept } in runs.ends_among(leaving) {
                        let none = automaton.next(none, label)?;
                        visit(automaton, label, node, (kept, none), above.depth + length + 1)?;
                    }
                }
                _ => for_each_child(
                    automaton,
                    trie,
                    above.node,
                    none,
                    |automaton, label, node, none| {
                        visit(automaton, label, node, (kept, none), above.depth + 1)
                    },
                )?,
            }
        }
        Ok(Some(found))
    }

    #[inline]
    fn must_give_up(
        &self,
        automaton: &mut Automaton,
        place: Refusal,
        kept: Term,
        none: Term,
    ) -> Limited<bool> {
        // What follows may take tokens that the exclusion goes on to refuse.
        let may_leave =
            self.exclusion.is_followed && place.depth > 0 && automaton.terms.is_accepting(kept);
        Ok(may_leave
            || self.visited > LONGEST_WALK
            || self.trie.tokens_from(place.node).len() > HUGE_SUBTREE
                && automaton.takes_whole(none, ByteRange { first: b'a', last: b'z' })?)
    }
}
