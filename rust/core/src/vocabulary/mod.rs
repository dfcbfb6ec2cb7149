//! The bytes of each token, and their trie. It knows no grammar.

mod huggingface;
pub(crate) mod kinds;
pub(crate) mod odd;
pub(crate) mod silhouettes;
mod terminals;
pub(crate) mod trie;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::limits;
use crate::error::{Error, Result};
use crate::expr::{Alphabet, ByteSet, CharSet, TokenSource};
use odd::OddTokens;
use silhouettes::Silhouettes;
use terminals::Terminals;
use trie::{ROOT, Trie};

/// What a tokenizer says of its tokens.
#[derive(Debug, Clone, Default)]
pub struct TokenTable {
    /// The bytes of each id, or `None` where it is not text.
    pub texts: Vec<Option<Vec<u8>>>,
    /// The bytes of each id as the first token of a text, where the decoder treats that one apart.
    pub openings: Option<Vec<Option<Vec<u8>>>>,
    /// Tokens that have a name and are never text.
    pub special: BTreeMap<String, u32>,
}

/// The bytes of every text token, by id and as a trie.
#[derive(Debug)]
pub(crate) struct Spelling {
    bytes: Vec<u8>,
    spans: Vec<Option<(u32, u32)>>,
    pub trie: Trie,
    pub silhouettes: Silhouettes,
    pub odd: OddTokens,
    /// For each byte, the tokens that hold it after their first.
    holders: Vec<Vec<u32>>,
    longest_first: Vec<u32>,
}

impl Spelling {
    fn new(texts: &[Option<Vec<u8>>], is_text: &[bool]) -> Self {
        let entries =
            (0..).zip(texts.iter().zip(is_text)).filter_map(|(token, (text, is_text))| {
                Some((text.as_deref().filter(|_| *is_text)?, token))
            });
        let (mut bytes, mut spans) = (Vec::new(), vec![None; is_text.len()]);
        for (text, token) in entries {
            spans[token as usize] = Some((bytes.len() as u32, (bytes.len() + text.len()) as u32));
            bytes.extend_from_slice(text);
        }
        // Read from here and not from `texts`, the keys all fit in the processor's cache.
        let entry = |token: u32| {
            spans[token as usize].map(|(start, end)| (&bytes[start as usize..end as usize], token))
        };
        let trie = Trie::new((0..spans.len() as u32).filter_map(entry)).with_stops();
        let sorted = || trie.tokens_from(ROOT).iter().copied().filter_map(entry);
        let by_id = || (0..spans.len() as u32).filter_map(entry);
        let silhouettes = Silhouettes::new(by_id(), &trie, spans.len().div_ceil(32));
        let mut holders = vec![Vec::new(); 256];
        for (text, token) in by_id() {
            for &byte in text.iter().skip(1) {
                let holders = &mut holders[usize::from(byte)];
                if holders.last() != Some(&token) {
                    holders.push(token);
                }
            }
        }
        let mut longest_first: Vec<_> = sorted().map(|(text, t)| (text.len() as u32, t)).collect();
        longest_first.sort_unstable_by_key(|&(length, _)| std::cmp::Reverse(length));
        let longest_first = longest_first.into_iter().map(|(_, token)| token).collect();
        let odd = OddTokens::new(by_id(), spans.len());
        Spelling { bytes, spans, trie, silhouettes, odd, holders, longest_first }
    }

    /// The tokens that hold `byte` after their first.
    pub fn tokens_going_on_with(&self, byte: u8) -> &[u32] {
        &self.holders[usize::from(byte)]
    }

    pub fn tokens_longer_than(&self, length: usize) -> &[u32] {
        let is_longer = |&token: &u32| self.text(token).is_some_and(|text| text.len() > length);
        &self.longest_first[..self.longest_first.partition_point(is_longer)]
    }

    #[inline]
    pub fn text(&self, token: u32) -> Option<&[u8]> {
        let (start, end) = (*self.spans.get(token as usize)?)?;
        Some(&self.bytes[start as usize..end as usize])
    }

    fn tokens_of(&self, text: &[u8]) -> &[u32] {
        let node = text.iter().try_fold(ROOT, |node, &byte| self.trie.child(node, byte));
        node.map_or(&[], |node| self.trie.tokens_at(node))
    }

    fn alphabet(&self) -> Alphabet {
        let texts = || (0..self.spans.len() as u32).filter_map(|token| self.text(token));
        let singles: ByteSet = (0..=255).filter(|&b| !self.tokens_of(&[b]).is_empty()).collect();
        if self.bytes.iter().all(|&byte| singles.contains(byte)) {
            return Alphabet::Bytes(singles);
        }
        let only_char = |text| {
            let mut chars = std::str::from_utf8(text).ok()?.chars();
            chars.next().filter(|_| chars.next().is_none())
        };
        let chars: CharSet = texts().filter_map(only_char).collect();
        let is_made_of_chars = |text| {
            std::str::from_utf8(text).is_ok_and(|text| text.chars().all(|c| chars.contains(c)))
        };
        if texts().all(is_made_of_chars) {
            return Alphabet::Chars(chars);
        }
        let is_needed =
            |text: &&[u8]| text.len() == 1 || !text.iter().all(|&b| singles.contains(b));
        Alphabet::Pieces(texts().filter(is_needed).map(<[u8]>::to_vec).collect())
    }
}

#[derive(Debug)]
pub struct Vocabulary {
    size: usize,
    table: Arc<TokenTable>,
    end_tokens: Arc<[u32]>,
    special: BTreeMap<String, u32>,
    inner: Spelling,
    opening: Option<Spelling>,
    pub(crate) alphabet: Alphabet,
}

impl Vocabulary {
    /// `size` is the width of the logits: ids past the table are never allowed, and tokens past
    /// `size` are left out.
    pub fn new(table: &Arc<TokenTable>, size: usize, end_tokens: &[u32]) -> Result<Self> {
        let refuse = |message| Err(Error::Vocabulary(message));
        if !(1..=limits::VOCABULARY_SIZE).contains(&size) {
            return refuse(format!(
                "a vocabulary has 1 to {} ids, not {size}",
                limits::VOCABULARY_SIZE
            ));
        }
        let end_tokens = checked_end_tokens(end_tokens, size)?;
        let lengths = || table.texts.iter().map(|text| text.as_ref().map_or(0, Vec::len));
        if let Some(token) = lengths().position(|length| length > limits::TOKEN_BYTES) {
            return refuse(format!("token {token} is longer than {} bytes", limits::TOKEN_BYTES));
        }
        if lengths().sum::<usize>() > 1 << 30 {
            return refuse("the tokens together are longer than the limit of 1 GiB".into());
        }
        let mut special = table.special.clone();
        special.retain(|_, token| (*token as usize) < size);
        let mut is_text = vec![true; size];
        end_tokens
            .iter()
            .chain(special.values())
            .for_each(|&token| is_text[token as usize] = false);
        let inner = Spelling::new(&table.texts, &is_text);
        Ok(Vocabulary {
            size,
            table: table.clone(),
            end_tokens,
            special,
            alphabet: inner.alphabet(),
            opening: table.openings.as_ref().map(|texts| Spelling::new(texts, &is_text)),
            inner,
        })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The length of a bitmask row, in 32-bit words.
    pub fn mask_words(&self) -> usize {
        self.size.div_ceil(32)
    }

    #[inline]
    pub fn check_token(&self, token: u32) -> Result<()> {
        if token as usize >= self.size {
            let size = self.size;
            return Err(Error::Argument(format!(
                "the token {token} is outside the vocabulary of {size} ids"
            )));
        }
        Ok(())
    }

    pub fn end_tokens(&self) -> &Arc<[u32]> {
        &self.end_tokens
    }

    /// Whether just the same ids would be text if these sorted ones ended a text instead.
    pub(crate) fn spells_alike_with(&self, end_tokens: &[u32]) -> bool {
        let has_text = |token: &&u32| {
            let mut tables = [&self.table.texts].into_iter().chain(&self.table.openings);
            tables.any(|texts| texts.get(**token as usize).is_some_and(Option::is_some))
                && !self.special.values().any(|special| special == *token)
        };
        self.end_tokens.iter().filter(has_text).eq(end_tokens.iter().filter(has_text))
    }

    pub(crate) fn rebuilt_with(&self, end_tokens: &[u32]) -> Result<Self> {
        Self::new(&self.table, self.size, end_tokens)
    }

    /// What token terminals mean where `end_tokens` end a text.
    pub(crate) fn terminals<'a>(&'a self, end_tokens: &'a [u32]) -> impl TokenSource {
        Terminals { vocabulary: self, end_tokens }
    }

    /// The bytes that `token` adds to a text, or that it begins one with if `is_opening`.
    #[inline]
    pub fn token_bytes(&self, token: u32, is_opening: bool) -> Option<&[u8]> {
        self.spelling(is_opening).text(token)
    }

    pub(crate) fn spells_openings_apart(&self) -> bool {
        self.opening.is_some()
    }

    #[inline]
    pub(crate) fn spelling(&self, is_opening: bool) -> &Spelling {
        self.opening.as_ref().filter(|_| is_opening).unwrap_or(&self.inner)
    }

    pub(crate) fn can_spell(&self, c: char) -> bool {
        let encoded = c.to_string().into_bytes();
        match &self.alphabet {
            Alphabet::Chars(chars) => chars.contains(c),
            _ if !self.inner.tokens_of(&encoded).is_empty() => true,
            _ => encoded.iter().all(|&byte| !self.inner.tokens_of(&[byte]).is_empty()),
        }
    }
}

/// `tokens` in order and without repeats, if they can end the texts of `size` ids.
pub(crate) fn checked_end_tokens(tokens: &[u32], size: usize) -> Result<Arc<[u32]>> {
    let mut tokens = tokens.to_vec();
    tokens.sort_unstable();
    tokens.dedup();
    let fault = match tokens.iter().find(|&&token| token as usize >= size) {
        Some(token) => format!("the end token {token} is outside the vocabulary of {size} ids"),
        None if tokens.is_empty() => "a vocabulary needs an end token: pass eos_token_ids".into(),
        None => return Ok(tokens.into()),
    };
    Err(Error::Vocabulary(fault))
}
