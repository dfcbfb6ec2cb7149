//! The tokens that may follow a state, by the states that they lead to.
//!
//! In a string's body, all plain tokens leave just the same way to an end. So a walk stops at such a
//! *steady* state, and only the vocabulary's few odd tokens are followed further.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Start;
use crate::automaton::{Automaton, Node, Term};
use crate::error::Limited;
use crate::mask::walk;
use crate::vocabulary::odd::is_plain_byte;
use crate::vocabulary::trie::{NodeId, ROOT};
use crate::vocabulary::{Spelling, Vocabulary};

/// A smaller subtree is quicker to walk than to ask about.
const WORTH_SKIPPING: usize = if cfg!(test) { 2 } else { 12 };

/// Tokens that lead to one state.
pub(super) enum Group<'a> {
    All(&'a [u32]),
    /// Of these, only the plain ones that are live. The state stands for theirs.
    Plain(&'a [u32]),
}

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

#[derive(Debug, Default)]
pub(super) struct Steadiness {
    by_state: FxHashMap<Term, bool>,
    by_body: FxHashMap<Term, bool>,
}

impl Steadiness {
    pub fn bytes(&self) -> usize {
        (self.by_state.len() + self.by_body.len()) * 16
    }

    /// As `for_each_successor`, in groups. A token may come twice.
    pub fn for_each_group(
        &mut self,
        automaton: &mut Automaton,
        vocabulary: &Vocabulary,
        (term, is_opening): Start,
        may_skip: bool,
        mut visit: impl FnMut(Group, Start),
    ) -> Limited<()> {
        if !may_skip || automaton.has_token_terminals(term) {
            let visit = |_: &mut _, token, next| {
                visit(Group::All(&[token]), next);
                Ok(())
            };
            return for_each_successor(
                automaton,
                vocabulary,
                (term, is_opening),
                |_, _| true,
                visit,
            );
        }
        let (spelling, mut has_skipped) = (vocabulary.spelling(is_opening), false);
        if !self.is_steady(automaton, term)?
            && by_silhouettes(automaton, spelling, term, &mut |tokens, state| {
                visit(Group::All(tokens), (state, false))
            })?
        {
            return Ok(());
        }
        let (trie, odd) = (&spelling.trie, &spelling.odd.trie);
        let mut visit_node = |automaton: &mut Automaton, node: NodeId, state| {
            let (own, all) = (trie.tokens_at(node), trie.tokens_from(node));
            let is_skipped = all.len() >= WORTH_SKIPPING && self.is_steady(automaton, state)?;
            if is_skipped {
                visit(Group::Plain(all), (state, false));
            } else if !own.is_empty() {
                visit(Group::All(own), (state, false));
            }
            has_skipped |= is_skipped;
            Ok(!is_skipped)
        };
        if visit_node(automaton, ROOT, term)? {
            walk(automaton, trie, ROOT, term, visit_node)?;
        }
        if !has_skipped {
            return Ok(());
        }
        walk(automaton, odd, ROOT, term, |_, node, state| {
            if let own @ [_, ..] = odd.tokens_at(node) {
                visit(Group::All(own), (state, false));
            }
            Ok(true)
        })
    }

    /// Whether `state` is a loop that may end, and plain characters can only be rounds of it.
    fn is_steady(&mut self, automaton: &mut Automaton, state: Term) -> Limited<bool> {
        let (head, tail) = automaton.terms.head_and_tail(state);
        let Node::Repeat { body, min: 0, .. } = automaton.terms.node(head) else {
            return Ok(false);
        };
        if let Some(&known) = self.by_state.get(&state) {
            return Ok(known);
        }
        let is_steady = !automaton.first_bytes(tail)?.iter().any(is_plain_byte)
            && match self.by_body.get(&body) {
                Some(&known) => known,
                None => *self.by_body.entry(body).or_insert(is_one_character(automaton, body)?),
            };
        self.by_state.insert(state, is_steady);
        Ok(is_steady)
    }
}

/// Visits the tokens by their silhouettes, if `term` takes letters alike. It gives up, and says so,
/// where that would mean reading too many tokens singly.
fn by_silhouettes(
    automaton: &mut Automaton,
    spelling: &Spelling,
    term: Term,
    visit: &mut impl FnMut(&[u32], Term),
) -> Limited<bool> {
    let (silhouettes, trie) = (&spelling.silhouettes, &spelling.silhouettes.trie);
    if !automaton.takes_whole(term, silhouettes.letters()[0])? {
        return Ok(false);
    }
    let (mut pending, mut doubtful, mut doubtful_count) = (vec![(ROOT, term)], Vec::new(), 0);
    let mut steps = FxHashMap::default();
    while let Some((silhouette, state)) = pending.pop() {
        automaton.spend(1)?;
        if let own @ [_, ..] = trie.tokens_at(silhouette) {
            visit(own, state);
        }
        let first_bytes = automaton.first_bytes(state)?;
        for (label, child) in trie.children(silhouette) {
            let range = silhouettes.range(label);
            let (next, is_whole) = match steps.get(&(state, label)) {
                _ if !first_bytes.meets(range) => continue,
                Some(&known) => known,
                None => {
                    *steps.entry((state, label)).or_insert(automaton.next_in_range(state, range)?)
                }
            };
            if !is_whole {
                doubtful.push(child);
                doubtful_count += trie.tokens_from(child).len();
            } else if next.is_live() {
                pending.push((child, next));
            }
        }
        if doubtful_count > trie.tokens_from(ROOT).len() / 4 {
            return Ok(false);
        }
    }
    automaton.spend(doubtful_count / 4)?;
    for &token in doubtful.into_iter().flat_map(|silhouette| trie.tokens_from(silhouette)) {
        match automaton.run(term, spelling.text(token).unwrap_or_default())? {
            Term::DEAD => {}
            next => visit(&[token], next),
        }
    }
    Ok(true)
}

/// Whether each plain character is a whole text of `body`, or begins none.
fn is_one_character(automaton: &mut Automaton, body: Term) -> Limited<bool> {
    // Each state, with the bytes that are to come of its character.
    let (mut pending, mut seen) = (Vec::new(), FxHashSet::default());
    for byte in automaton.first_bytes(body)?.iter().filter(|&byte| is_plain_byte(byte)) {
        pending.push((automaton.next(body, byte)?, byte.leading_ones().saturating_sub(1)));
    }
    while let Some((state, to_come)) = pending.pop() {
        if to_come == 0 && state > Term::END {
            return Ok(false);
        }
        if to_come > 0 && seen.insert((state, to_come)) {
            for symbol in automaton.symbols(state)? {
                pending.push((automaton.step(state, symbol)?, to_come - 1));
            }
        }
    }
    Ok(true)
}
