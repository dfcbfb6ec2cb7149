//! Runs of a loop inside an excluded text, such as the spaces between the words of a banned phrase.
//! A vocabulary has hundreds of them, so where they end is found once, and not for each phrase.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::walk::NODES_PER_UNIT;
use crate::automaton::{Automaton, Node, Term, UNBOUNDED};
use crate::error::Limited;
use crate::expr::ByteSet;
use crate::vocabulary::trie::{NodeId, Trie};

/// A lower subtree is quicker to walk.
const WORTH_LOOKING_UP: u32 = if cfg!(test) { 1 } else { 4 };
/// A loop that passes more nodes is not worth its memory.
const MOST_NODES: usize = if cfg!(test) { 40 } else { 8_000 };

/// A loop in an excluded text, below a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Start {
    trie: u64,
    node: NodeId,
    kept: Term,
    head: Term,
    /// The bytes that begin a round, and not what follows the loop.
    rounds: ByteSet,
}

/// The first node past some whole rounds, which may be none.
#[derive(Debug, Clone, Copy)]
pub(super) struct RunEnd {
    pub label: u8,
    pub node: NodeId,
    /// The bytes of those rounds, and what is kept after them.
    pub length: u32,
    pub kept: Term,
}

#[derive(Debug, Default)]
pub(super) struct Runs {
    /// Sorted by label.
    ends: Vec<RunEnd>,
    /// With a tail of this length, what is kept can end before what is excluded all along a run.
    shortest_tail: u32,
    /// Whether what is kept may end within a run.
    pub may_end: bool,
}

impl Runs {
    fn find(automaton: &mut Automaton, trie: &Trie, start: Start) -> Limited<Option<Self>> {
        let (mut runs, mut visited) = (Runs::default(), 0);
        let mut pending = vec![(start.node, 0, start.kept, start.head)];
        while let Some((above, length, kept, rest)) = pending.pop() {
            for (label, node) in trie.children(above) {
                visited += 1;
                if rest == start.head && !start.rounds.contains(label) {
                    runs.ends.push(RunEnd { label, node, length, kept });
                    continue;
                }
                let (kept, rest) = (automaton.next(kept, label)?, automaton.next(rest, label)?);
                if !kept.is_live() || !rest.is_live() {
                    continue;
                }
                let [ours, theirs] = [kept, rest].map(|term| automaton.terms.shortest(term));
                let may_leave_in_a_round = theirs == 0 && rest != start.head;
                if may_leave_in_a_round
                    || visited > MOST_NODES
                    || !automaton.ends_before(kept, Term::DEAD)
                {
                    return automaton.spend(visited / NODES_PER_UNIT).map(|()| None);
                }
                runs.shortest_tail = runs.shortest_tail.max((ours + 1).saturating_sub(theirs));
                runs.may_end |= ours == 0;
                pending.push((node, length + 1, kept, rest));
            }
        }
        automaton.spend(visited / NODES_PER_UNIT)?;
        runs.ends.sort_unstable_by_key(|end| end.label);
        Ok(Some(runs))
    }

    pub fn ends_among(&self, labels: ByteSet) -> impl Iterator<Item = RunEnd> {
        let mut rest = &self.ends[..];
        labels.iter().flat_map(move |label| {
            rest = &rest[rest.partition_point(|end| end.label < label)..];
            rest.iter().copied().take_while(move |end| end.label == label)
        })
    }
}

#[derive(Debug, Default)]
pub(super) struct KnownRuns {
    runs: FxHashMap<Start, Option<Runs>>,
    pub bytes: usize,
}

impl KnownRuns {
    /// The runs below `node` of the loop that `none` begins with, and the bytes that may follow one.
    /// Within a run, `none` takes no token from `kept`, and forces no longer completion on it.
    #[inline]
    pub fn below(
        &mut self,
        automaton: &mut Automaton,
        (trie, node): (&Trie, NodeId),
        (kept, none): (Term, Term),
    ) -> Limited<Option<(&Runs, ByteSet)>> {
        let (head, tail) = automaton.terms.head_and_tail(none);
        if !matches!(automaton.terms.node(head), Node::Repeat { min: 0, max: UNBOUNDED, .. })
            || trie.height(node) < WORTH_LOOKING_UP
        {
            return Ok(None);
        }
        let leaving = automaton.peek_first_bytes(tail)?;
        let rounds = automaton.first_bytes(head)? & !leaving;
        let start = Start { trie: trie.id, node, kept, head, rounds };
        let runs = match self.runs.entry(start) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(entry) => {
                let found = Runs::find(automaton, trie, start)?;
                let ends = found.as_ref().map_or(0, |runs| runs.ends.capacity());
                self.bytes += 128 + ends * size_of::<RunEnd>();
                entry.insert(found)
            }
        };
        let is_harmless = |runs: &&Runs| automaton.terms.shortest(tail) >= runs.shortest_tail;
        Ok(runs.as_ref().filter(is_harmless).map(|runs| (runs, leaving)))
    }
}
