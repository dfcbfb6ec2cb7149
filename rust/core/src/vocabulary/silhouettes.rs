//! Tokens by their *silhouettes*, in which all the letters of one case look alike, as do digits
//! and the bytes of one script. A vocabulary has far fewer of them than it has tokens.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::trie::{NodeId, ROOT, Trie};
use crate::expr::ByteRange;

/// A node with fewer tokens is not worth finding in the other trie.
const LARGE_SUBTREE: usize = if cfg!(test) { 4 } else { 256 };
/// How many bitmasks are kept, to put long stretches of tokens together from.
const BLOCKS: usize = if cfg!(test) { 4 } else { 64 };
/// The tokens of a block are marked in words of this many bits.
const GROUP: usize = if cfg!(test) { 4 } else { 64 };

/// A node of the tokens' trie, and the silhouette that has just the same tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Twin {
    pub node: NodeId,
    pub silhouette: NodeId,
    pub depth: usize,
}

#[derive(Debug)]
pub(crate) struct Silhouettes {
    pub trie: Trie,
    /// The bytes that each label stands for in this vocabulary.
    ranges: [ByteRange; 256],
    /// The large twins, by their nodes and by their silhouettes.
    twins: [FxHashMap<NodeId, Twin>; 2],
    /// The tokens of `trie` are cut into blocks of this many, a multiple of `GROUP`.
    block_size: usize,
    /// For each block, the bitmask of its tokens and of all earlier ones.
    through_block: Vec<Box<[u32]>>,
}

/// What `byte` is in a silhouette. A silhouette is UTF-8 just as far as its token is.
fn label_of(previous: u8, byte: u8) -> u8 {
    match (previous, byte) {
        (_, b'a'..=b'z') => b'a',
        (_, b'A'..=b'Z') => b'A',
        // A number can't begin with a zero.
        (_, b'1'..=b'9') => b'1',
        (0xE0 | 0xED | 0xF0 | 0xF4, 0x80..=0x8F) => 0x81,
        (0xE0 | 0xED | 0xF0 | 0xF4, 0x90..=0x9F) => 0x90,
        (0xE0 | 0xED | 0xF0 | 0xF4, 0xA0..=0xBF) => 0xA0,
        (_, 0x80..=0xBF) => 0x80,
        // Latin, Greek, Cyrillic, Hebrew and Arabic, Han, Hangul.
        (_, 0xC4..=0xCB) => 0xC4,
        (_, 0xCE..=0xCF) => 0xCE,
        (_, 0xD0..=0xD3) => 0xD0,
        (_, 0xD4..=0xDF) => 0xD4,
        (_, 0xE4..=0xE9) => 0xE4,
        (_, 0xEA..=0xEC) => 0xEA,
        _ => byte,
    }
}

impl Silhouettes {
    /// `entries` are those of `tokens`.
    pub fn new<'a>(
        entries: impl Iterator<Item = (&'a [u8], u32)>,
        tokens: &Trie,
        word_count: usize,
    ) -> Self {
        let mut ranges = [ByteRange::EMPTY; 256];
        let (mut labels, mut spans) = (Vec::new(), Vec::new());
        for (text, token) in entries {
            spans.push((labels.len()..labels.len() + text.len(), token));
            for (&previous, &byte) in [0].iter().chain(text).zip(text) {
                let label = label_of(previous, byte);
                ranges[usize::from(label)].widen_to(byte);
                labels.push(label);
            }
        }
        let trie =
            Trie::new(spans.into_iter().map(|(span, token)| (&labels[span], token))).with_stops();
        let ordered = trie.tokens_from(ROOT);
        let block_size = (ordered.len() / BLOCKS + 1).next_multiple_of(GROUP);
        let mut words = vec![0; word_count].into_boxed_slice();
        let add_block = |block: &[u32]| {
            block.iter().for_each(|&token| flip(&mut words, token));
            words.clone()
        };
        let through_block = ordered.chunks(block_size).map(add_block).collect();
        let mut silhouettes =
            Silhouettes { trie, ranges, twins: Default::default(), block_size, through_block };
        silhouettes.pair_with(tokens);
        silhouettes
    }

    fn pair_with(&mut self, tokens: &Trie) {
        let mut pending = vec![Twin { node: ROOT, silhouette: ROOT, depth: 0 }];
        while let Some(twin) = pending.pop() {
            self.twins[0].insert(twin.node, twin);
            self.twins[1].insert(twin.silhouette, twin);
            for (label, silhouette) in self.trie.children(twin.silhouette) {
                let ByteRange { first, last } = self.range(label);
                if first == last && self.trie.tokens_from(silhouette).len() >= LARGE_SUBTREE {
                    let below = |node| Twin { node, silhouette, depth: twin.depth + 1 };
                    pending.extend(tokens.child(twin.node, first).map(below));
                }
            }
        }
    }

    #[inline]
    pub fn range(&self, label: u8) -> ByteRange {
        self.ranges[usize::from(label)]
    }

    /// The letters of each case.
    pub fn letters(&self) -> [ByteRange; 2] {
        [b'a', b'A'].map(|label| self.range(label))
    }

    pub fn digits(&self) -> ByteRange {
        self.range(b'1')
    }

    /// Only large nodes have one, and only where no byte of their path looks like another.
    #[inline]
    pub fn twin_of_node(&self, node: NodeId) -> Option<Twin> {
        self.twins[0].get(&node).copied()
    }

    pub fn twin_of_silhouette(&self, silhouette: NodeId) -> Option<Twin> {
        self.twins[1].get(&silhouette).copied()
    }

    /// The bitmask of some stretches of `trie.tokens_from(ROOT)`. It starts from the blocks that
    /// they fill for the most part, so the time goes with the tokens that are the exception.
    pub fn bitmask(&self, stretches: &[Range<u32>], word_count: usize) -> Box<[u32]> {
        let ordered = self.trie.tokens_from(ROOT);
        let mut is_taken = vec![0u64; ordered.len().div_ceil(GROUP)];
        stretches.iter().for_each(|stretch| fill(&mut is_taken, stretch));
        let mut words = vec![0; word_count].into_boxed_slice();
        let mut is_next_full = false;
        let blocks = ordered.chunks(self.block_size).zip(is_taken.chunks(self.block_size / GROUP));
        for ((tokens, is_taken), through) in blocks.zip(&self.through_block).rev() {
            let count: u32 = is_taken.iter().map(|bits| bits.count_ones()).sum();
            let is_full = 2 * count as usize > tokens.len();
            if std::mem::replace(&mut is_next_full, is_full) != is_full {
                words.iter_mut().zip(through).for_each(|(word, bits)| *word ^= bits);
            }
            for (tokens, &bits) in tokens.chunks(GROUP).zip(is_taken) {
                let mut exceptions = if is_full { !bits } else { bits };
                while let Some(&token) = tokens.get(exceptions.trailing_zeros() as usize) {
                    flip(&mut words, token);
                    exceptions &= exceptions - 1;
                }
            }
        }
        words
    }
}

#[inline]
fn flip(words: &mut [u32], token: u32) {
    words[token as usize / 32] ^= 1 << (token % 32);
}

fn fill(bits: &mut [u64], stretch: &Range<u32>) {
    let (start, end) = (stretch.start as usize, stretch.end as usize);
    for (index, word) in (start / GROUP..).zip(&mut bits[start / GROUP..end.div_ceil(GROUP)]) {
        let (low, high) = (start.saturating_sub(index * GROUP), (end - index * GROUP).min(GROUP));
        *word |= (u64::MAX << low) & (u64::MAX >> (64 - high));
    }
}
