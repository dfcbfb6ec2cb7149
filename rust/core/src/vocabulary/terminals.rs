//! The ids that a grammar's token terminals stand for.

use super::Vocabulary;
use crate::error::{Kind, Result};
use crate::expr::{TokenName, TokenPattern, TokenSource};

pub(super) struct Terminals<'a> {
    pub vocabulary: &'a Vocabulary,
    /// No terminal matches these.
    pub end_tokens: &'a [u32],
}

impl TokenSource for Terminals<'_> {
    fn resolve(&self, pattern: &TokenPattern) -> Result<Vec<u32>> {
        let vocabulary = self.vocabulary;
        let named: Vec<(u32, u32)> = match &pattern.name {
            TokenName::Ids(ranges) => ranges.clone(),
            TokenName::IfSpecial(name) => {
                vocabulary.special.get(name).map(|&t| (t, t)).into_iter().collect()
            }
            TokenName::Text(text) => {
                let tokens = vocabulary
                    .special
                    .get(text)
                    .into_iter()
                    .chain(vocabulary.inner.tokens_of(text.as_bytes()));
                let ranges: Vec<_> = tokens.map(|&token| (token, token)).collect();
                if ranges.is_empty() {
                    let fault = Kind::Invalid.fault(format_args!(
                        "the terminal {} is not one token in this vocabulary",
                        text.escape_debug()
                    ));
                    return Err(fault.advising(Some("put it in quotes to match its text")).into());
                }
                ranges
            }
        };
        let mut is_named = vec![false; vocabulary.size];
        for (first, last) in named {
            is_named
                .iter_mut()
                .take(last as usize + 1)
                .skip(first as usize)
                .for_each(|is| *is = true);
        }
        let mut exists: Vec<bool> = vocabulary.inner.spans.iter().map(Option::is_some).collect();
        vocabulary.special.values().for_each(|&token| exists[token as usize] = true);
        let matches = |&token: &u32| {
            let index = token as usize;
            let is_wanted =
                if pattern.negated { exists[index] && !is_named[index] } else { is_named[index] };
            is_wanted && !self.end_tokens.contains(&token)
        };
        Ok((0..vocabulary.size as u32).filter(matches).collect())
    }

    fn text(&self, token: u32) -> Option<&[u8]> {
        self.vocabulary.inner.text(token)
    }
}
