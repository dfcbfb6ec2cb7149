//! The fewest tokens that spell a text.

use smallvec::{SmallVec, smallvec};

use crate::automaton::Symbol;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::trie::{NodeId, ROOT, Trie};

/// From one position: the tokens that are needed, the first of them, and where that one ends.
type Best = Option<(u32, u32, u32)>;

fn best_from<S: Copy + Into<Symbol>>(
    symbols: &[S],
    best: &[Best],
    trie: &Trie,
    start: usize,
    may_be_empty: bool,
) -> Best {
    let option = |token, end: usize| {
        let after = best.get(end).map_or(Some(0), |best| Some(best.as_ref()?.0))?;
        Some((after + 1, token, end as u32))
    };
    if let Symbol::Token(token) = symbols[start].into() {
        return option(token, start + 1);
    }
    let nodes = nodes_along(trie, symbols[start..].iter().map(|&symbol| symbol.into()));
    let ends = may_be_empty.then_some((ROOT, start)).into_iter().chain(nodes.zip(start + 1..));
    ends.filter_map(|(node, end)| option(*trie.tokens_at(node).first()?, end)).min()
}

fn best_everywhere<S: Copy + Into<Symbol>>(
    vocabulary: &Vocabulary,
    symbols: &[S],
) -> SmallVec<[Best; 32]> {
    let mut best = smallvec![None; symbols.len()];
    for start in (0..symbols.len()).rev() {
        best[start] = best_from(symbols, &best, &vocabulary.spelling(false).trie, start, false);
    }
    best
}

/// How many tokens `spell` gives inside a text.
pub(crate) fn token_count<S: Copy + Into<Symbol>>(
    vocabulary: &Vocabulary,
    symbols: &[S],
) -> Option<u32> {
    best_everywhere(vocabulary, symbols).first().map_or(Some(0), |best| Some(best.as_ref()?.0))
}

pub(crate) fn spell<S: Copy + Into<Symbol>>(
    vocabulary: &Vocabulary,
    symbols: &[S],
    mut is_opening: bool,
) -> Option<Vec<u32>> {
    let best = best_everywhere(vocabulary, symbols);
    let (mut tokens, mut at) = (Vec::new(), 0);
    while at < symbols.len() {
        let (_, token, end) = if is_opening {
            best_from(symbols, &best, &vocabulary.spelling(true).trie, at, true)?
        } else {
            best[at]?
        };
        is_opening &= vocabulary.token_bytes(token, true).is_none();
        tokens.push(token);
        at = end as usize;
    }
    Some(tokens)
}

/// How many tokens spell `symbols` if each is the longest that fits. That is seldom more than the
/// fewest, and much quicker to find.
pub(super) fn greedy_count(vocabulary: &Vocabulary, mut symbols: &[Symbol]) -> Option<u32> {
    let (trie, mut count) = (&vocabulary.spelling(false).trie, 0);
    while let Some(first) = symbols.first() {
        let ends = nodes_along(trie, symbols.iter().copied()).zip(1..);
        let longest = ends.filter(|&(node, _)| !trie.tokens_at(node).is_empty()).last();
        let length = if matches!(first, Symbol::Token(_)) { 1 } else { longest?.1 };
        (symbols, count) = (&symbols[length..], count + 1);
    }
    Some(count)
}

pub(super) fn nodes_along(
    trie: &Trie,
    symbols: impl Iterator<Item = Symbol>,
) -> impl Iterator<Item = NodeId> {
    symbols.scan(ROOT, |node, symbol| {
        let Symbol::Byte(byte) = symbol else { return None };
        *node = trie.child(*node, byte)?;
        Some(*node)
    })
}
