//! The plain way from a state to its tokens: follow the trie for as long as the state lives.

use crate::automaton::{Automaton, Edge, Node, Term};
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
        for_each_child(automaton, trie, node, term, |automaton, _, child, next| {
            if visit(automaton, child, next)? && !trie.is_leaf(child) {
                pending.push((child, next));
            }
            Ok(())
        })?;
    }
    automaton.spend(visited / NODES_PER_UNIT)
}

/// Calls `visit` with each child of `node` that is live from `term`: its label, it, and its state.
#[inline]
pub(super) fn for_each_child(
    automaton: &mut Automaton,
    trie: &Trie,
    node: NodeId,
    term: Term,
    mut visit: impl FnMut(&mut Automaton, u8, NodeId, Term) -> Limited<()>,
) -> Limited<()> {
    let Node::Branch { edges, .. } = automaton.terms.node(term) else {
        for (label, child) in trie.children_among(node, automaton.peek_first_bytes(term)?) {
            match automaton.next(term, label)? {
                Term::DEAD => {}
                next => visit(automaton, label, child, next)?,
            }
        }
        return Ok(());
    };
    let mut children = trie.children_in_order(node);
    for index in 0..edges.range().len() {
        if children.is_empty() {
            break;
        }
        let Edge { first, last, target } = automaton.terms.edges(edges)[index];
        for (label, child) in children.take_between(first, last) {
            visit(automaton, label, child, target)?;
        }
    }
    Ok(())
}
