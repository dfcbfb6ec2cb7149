//! Lowers the expressions that name tokens: terminals, markers and passages.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::lower::Lowering;
use super::term::{TermList, Traits};
use super::terminals::TokenSet;
use super::{Node, Term};
use crate::error::{Result, limits};
use crate::expr::{Alphabet, Markers, Passage, TokenPattern};
use crate::sync::pace;

/// A place in the trie of some markers.
#[derive(Default)]
struct Fork {
    by_char: BTreeMap<char, usize>,
    by_token: BTreeMap<u32, usize>,
    follows: TermList,
}

impl<'a> Lowering<'a> {
    pub fn token(&mut self, pattern: &TokenPattern) -> Result<Term> {
        let ids = self.tokens.resolve(pattern)?;
        Ok(self.one_of_tokens(ids))
    }

    fn one_of_tokens(&mut self, ids: Vec<u32>) -> Term {
        if ids.is_empty() {
            return Term::DEAD;
        }
        let many_tokens = ids.len() > limits::TOKENS_IN_PRODUCT;
        let named = if many_tokens { &ids[..1] } else { &ids[..] };
        let terminals = &mut self.automaton.terminals;
        terminals.named.extend(named.iter().map(|&t| (t, self.tokens.text(t).map(Arc::from))));
        let set = terminals.add(TokenSet { ids: ids.into(), read_as: BTreeMap::new() });
        let traits = Traits { tokens: true, many_tokens, ..Traits::default() };
        self.automaton.terms.plain(Node::Token(set), 1, traits)
    }

    fn special_tokens(&mut self) -> Arc<[(&'a str, u32)]> {
        let tokens = self.tokens;
        self.special_tokens.get_or_insert_with(|| tokens.special_tokens().into()).clone()
    }

    pub fn markers(&mut self, markers: &Markers, parts: &[Term]) -> Term {
        let (follows, classes) = parts.split_at(markers.texts.len());
        let (special, mut forks) = (self.special_tokens(), vec![Fork::default()]);
        for (text, &follow) in markers.texts.iter().zip(follows) {
            // By byte, the fork that is reached there.
            let mut path = vec![0; text.len() + 1];
            for (at, c) in text.char_indices() {
                let count = forks.len();
                let next = *forks[path[at]].by_char.entry(c).or_insert(count);
                forks.resize_with(count.max(next + 1), Fork::default);
                path[at + c.len_utf8()] = next;
            }
            for (at, _) in text.char_indices() {
                pace(at);
                for (length, token) in names_opening(&special, &text[at..]) {
                    forks[path[at]].by_token.insert(token, path[at + length]);
                }
            }
            forks[path[text.len()]].follows.push(follow);
        }
        let mut terms = vec![Term::DEAD; forks.len()];
        for (index, Fork { by_char, by_token, follows }) in forks.into_iter().enumerate().rev() {
            pace(index);
            let mut options = follows;
            for (c, next) in by_char {
                let class = classes[markers.chars.partition_point(|&other| other < c)];
                options.push(self.sequence(&[class, terms[next]]));
            }
            for (token, next) in by_token {
                let token = self.one_of_tokens(vec![token]);
                options.push(self.automaton.terms.seq(token, terms[next]));
            }
            terms[index] = if let [only] = options[..] { only } else { self.choice(&options) };
        }
        terms[0]
    }

    pub fn passage(&mut self, passage: &Passage) -> Term {
        let mut special = self.special_tokens().to_vec();
        special.retain(|(_, token)| !passage.barred.contains(token));
        // Such a vocabulary can't have terminals.
        if special.is_empty() || matches!(self.alphabet, Alphabet::Pieces(_)) {
            return Term::END;
        }
        let mut ids = Vec::from_iter(special.iter().map(|&(_, token)| token));
        ids.sort_unstable();
        let is_watched = |name: &str| passage.watched.iter().any(|text| can_overlap(name, text));
        let watched = special.iter().filter(|(name, _)| is_watched(name));
        let read_as = watched.map(|&(name, token)| (token, name.as_bytes().into())).collect();
        let set = self.automaton.terminals.add(TokenSet { ids: ids.into(), read_as });
        let traits = Traits { tokens: true, ..Traits::default() };
        self.automaton.terms.plain(Node::Passage(set), 0, traits)
    }
}

/// The length and the id of each of the sorted `names` that `text` begins with.
fn names_opening(mut names: &[(&str, u32)], text: &str) -> Vec<(usize, u32)> {
    let mut found = Vec::new();
    for (depth, byte) in text.bytes().enumerate() {
        let byte_of = |name: &str| name.as_bytes().get(depth).copied();
        names = &names[names.partition_point(|(name, _)| byte_of(name) < Some(byte))..];
        names = &names[..names.partition_point(|(name, _)| byte_of(name) == Some(byte))];
        let Some(&(name, token)) = names.first() else { break };
        found.extend((name.len() == depth + 1).then_some((name.len(), token)));
    }
    found
}

/// Whether some text holds both in places that share a character.
fn can_overlap(a: &str, b: &str) -> bool {
    let begins_in = |outer: &[u8], inner: &[u8]| {
        (0..outer.len()).any(|at| outer[at..].iter().zip(inner).all(|(x, y)| x == y))
    };
    begins_in(a.as_bytes(), b.as_bytes()) || begins_in(b.as_bytes(), a.as_bytes())
}
