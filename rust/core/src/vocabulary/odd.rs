//! The few tokens that are more than plain text, which nearly any string's body takes in its stride.

use super::trie::Trie;

/// Whether `byte` is, or is part of, a character that seldom opens or closes anything.
pub(crate) fn is_plain_byte(byte: u8) -> bool {
    // The property tests have few characters, and need an odd one among them.
    let quote = if cfg!(test) { b'(' } else { b'"' };
    byte >= b' ' && byte != quote && byte != b'\\'
}

/// The tokens that hold some other byte, or a part of a character.
#[derive(Debug)]
pub(crate) struct OddTokens {
    pub trie: Trie,
    is_odd: Vec<bool>,
}

impl OddTokens {
    pub fn new<'a>(entries: impl Iterator<Item = (&'a [u8], u32)>, size: usize) -> Self {
        let is_plain = |text: &[u8]| {
            text.iter().all(|&byte| is_plain_byte(byte)) && str::from_utf8(text).is_ok()
        };
        let mut is_odd = vec![false; size];
        let odd = entries.filter(|entry| !is_plain(entry.0));
        let trie = Trie::new(odd.inspect(|entry| is_odd[entry.1 as usize] = true));
        OddTokens { trie, is_odd }
    }

    #[inline]
    pub fn contains(&self, token: u32) -> bool {
        self.is_odd[token as usize]
    }
}
