//! Searches in tokens: those that follow a state, and the fewest that end it.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Start;
use crate::automaton::Automaton;
use crate::error::Limited;
use crate::mask::walk;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::trie::ROOT;

/// Calls `visit` with each token that may follow `start`, and the state that it leads to.
/// `keep` sees a token's length and what remains after it, and may cut it off with all longer ones.
pub(super) fn for_each_successor(
    automaton: &mut Automaton,
    vocabulary: &Vocabulary,
    (term, is_opening): Start,
    keep: impl Fn(usize, u32) -> bool,
    mut visit: impl FnMut(&mut Automaton, u32, Start) -> Limited<()>,
) -> Limited<()> {
    let spelling = vocabulary.spelling(is_opening);
    let by_terminal = automaton.terminal_tokens(term)?;
    for &token in &by_terminal {
        let text = spelling.text(token);
        let next = automaton.next_by_token(term, token, text)?;
        visit(automaton, token, (next, is_opening && text.is_none()))?;
    }
    let mut visit_node = |automaton: &mut Automaton, node, next| {
        let tokens = spelling.trie.tokens_at(node);
        for token in tokens.iter().filter(|token| by_terminal.binary_search(token).is_err()) {
            let length = spelling.text(*token).map_or(0, <[u8]>::len);
            if !keep(length, automaton.terms.shortest(next)) {
                return Ok(false);
            }
            visit(automaton, *token, (next, false))?;
        }
        Ok(true)
    };
    visit_node(automaton, ROOT, term)?;
    walk(automaton, &spelling.trie, ROOT, term, visit_node)
}

/// Searches breadth first for a complete text of at most `most` tokens. Returns the tokens that
/// got nearest to an end before the work ran out, and the state after them.
pub(super) fn fewest_tokens(
    automaton: &mut Automaton,
    vocabulary: &Vocabulary,
    start: Start,
    most: usize,
    only_shortest: bool,
    beam: usize,
) -> (Vec<u32>, Start) {
    let mut came_from = FxHashMap::from_iter([(start, None)]);
    let (mut level, mut nearest) = (vec![start], start);
    for _ in 0..most {
        let mut reached = Vec::new();
        let widened = level.iter().try_for_each(|&from| {
            let before = automaton.terms.shortest(from.0) as usize;
            let keep = |length, after| !only_shortest || length + after as usize <= before;
            for_each_successor(automaton, vocabulary, from, keep, |automaton, token, next| {
                if let Entry::Vacant(entry) = came_from.entry(next) {
                    entry.insert(Some((from, token)));
                    reached.push(next);
                }
                automaton.spend(if only_shortest { 1 } else { 4 })
            })
        });
        let distance = |state: &Start| automaton.terms.shortest(state.0);
        reached.sort_by_key(distance);
        reached.truncate(beam);
        let Some(&first) = reached.first() else { break };
        nearest = std::cmp::min_by_key(nearest, first, distance);
        if distance(&nearest) == 0 || widened.is_err() {
            break;
        }
        level = reached;
    }
    let path = std::iter::successors(came_from[&nearest], |(from, _)| came_from[from]);
    let mut tokens: Vec<u32> = path.map(|(_, token)| token).collect();
    tokens.reverse();
    (tokens, nearest)
}
