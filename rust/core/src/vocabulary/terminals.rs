//! The ids that a grammar's token terminals stand for.

use super::Vocabulary;
use crate::error::{Kind, Result};
use crate::expr::{TokenName, TokenPattern, TokenSource};

pub(super) struct Terminals<'a> {
    pub vocabulary: &'a Vocabulary,
    /// No terminal matches these.
    pub end_tokens: &'a [u32],
}

impl Terminals<'_> {
    /// Inclusive ranges of ids.
    fn named(&self, name: &TokenName) -> Result<Vec<(u32, u32)>> {
        let text = match name {
            TokenName::Ids(ranges) => return Ok(ranges.clone()),
            TokenName::Text(text) => text,
            TokenName::AnyOf(names) => {
                let named: Result<Vec<_>> = names.iter().map(|name| self.named(name)).collect();
                return Ok(named?.concat());
            }
        };
        let Vocabulary { special, inner, .. } = self.vocabulary;
        let tokens = special.get(text).into_iter().chain(inner.tokens_of(text.as_bytes()));
        let ranges: Vec<_> = tokens.map(|&token| (token, token)).collect();
        if ranges.is_empty() {
            let fault = Kind::Invalid.fault(format_args!(
                "the terminal {} is not one token in this vocabulary",
                text.escape_debug()
            ));
            return Err(fault.advising(Some("put it in quotes to match its text")).into());
        }
        Ok(ranges)
    }
}

impl TokenSource for Terminals<'_> {
    fn resolve(&self, pattern: &TokenPattern) -> Result<Vec<u32>> {
        let (vocabulary, named) = (self.vocabulary, self.named(&pattern.name)?);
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

    fn special_tokens(&self) -> Vec<(&str, u32)> {
        let special = self.vocabulary.special.iter().map(|(name, &token)| (&**name, token));
        special.filter(|(_, token)| !self.end_tokens.contains(token)).collect()
    }
}
