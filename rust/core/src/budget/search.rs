//! Searches in tokens: those that follow a state, and the fewest that spell a text.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Start;
use crate::automaton::{Automaton, Symbol};
use crate::error::Limited;
use crate::mask::walk;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::trie::{ROOT, Trie};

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

/// The fewest tokens that spell `symbols`.
pub(super) fn tokenize(
    vocabulary: &Vocabulary,
    symbols: &[Symbol],
    is_opening: bool,
) -> Option<Vec<u32>> {
    // For each position: the tokens needed from there, the first of them, and where it ends.
    type Best = Option<(usize, u32, usize)>;
    let mut best: Vec<Best> = vec![None; symbols.len()];
    let count_from =
        |best: &[Best], at: usize| best.get(at).map_or(Some(0), |b| Some(b.as_ref()?.0));
    let best_from = |best: &[Best], trie: &Trie, start: usize, may_be_empty: bool| -> Best {
        let option = |token, end| Some((count_from(best, end)? + 1, token, end));
        if let Symbol::Token(token) = symbols[start] {
            return option(token, start + 1);
        }
        let nodes = symbols[start..].iter().scan(ROOT, |node, symbol| {
            let Symbol::Byte(byte) = *symbol else { return None };
            *node = trie.child(*node, byte)?;
            Some(*node)
        });
        let ends = may_be_empty.then_some((ROOT, start)).into_iter().chain(nodes.zip(start + 1..));
        ends.filter_map(|(node, end)| option(*trie.tokens_at(node).first()?, end)).min()
    };
    for start in (0..symbols.len()).rev() {
        best[start] = best_from(&best, &vocabulary.spelling(false).trie, start, false);
    }
    let (mut tokens, mut at, mut is_opening) = (Vec::new(), 0, is_opening);
    while at < symbols.len() {
        let (_, token, end) = if is_opening {
            best_from(&best, &vocabulary.spelling(true).trie, at, true)?
        } else {
            best[at]?
        };
        is_opening &= vocabulary.token_bytes(token, true).is_none();
        tokens.push(token);
        at = end;
    }
    Some(tokens)
}
