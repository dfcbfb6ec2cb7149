//! The plain way from a state to its tokens: follow the trie for as long as the state lives.

use crate::automaton::{Automaton, Term};
use crate::error::Limited;
use crate::vocabulary::trie::{NodeId, Trie};

/// Following known transitions is cheap, but it too counts against the work limit.
pub(super) const NODES_PER_UNIT: usize = 16;

/// Calls `visit` with each node strictly below `start` that is live from `term`, and the state
/// there. It goes below a node only where `visit` returns true.
#[inline]
pub(crate) fn walk(
    automaton: &mut Automaton,
    trie: &Trie,
    start: NodeId,
    term: Term,
    mut visit: impl FnMut(&mut Automaton, NodeId, Term) -> Limited<bool>,
) -> Limited<()> {
    let mut pending = smallvec::SmallVec::<[_; 32]>::from_slice(&[(start, term)]);
    let mut visited = 0;
    while let Some((node, term)) = pending.pop() {
        visited += 1;
        for (label, child) in trie.children_among(node, automaton.peek_first_bytes(term)?) {
            let next = automaton.next(term, label)?;
            if next.is_live() && visit(automaton, child, next)? && !trie.is_leaf(child) {
                pending.push((child, next));
            }
        }
    }
    automaton.spend(visited / NODES_PER_UNIT)
}
