//! A mask as a recipe: shared bitmasks, plus a few tokens to set or clear.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::sync::unique_id;

/// A whole bitmask row.
#[derive(Debug)]
pub(crate) struct Bits {
    pub id: u64,
    pub words: Box<[u32]>,
}

impl Bits {
    pub fn new(words: Box<[u32]>) -> Arc<Self> {
        Arc::new(Bits { id: unique_id(), words })
    }

    #[inline]
    pub fn contains(&self, token: u32) -> bool {
        has(&self.words, token)
    }
}

/// The union of `layers` and `tokens`, less `cleared`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Mask {
    pub layers: SmallVec<[Arc<Bits>; 2]>,
    pub tokens: Vec<u32>,
    pub cleared: Vec<u32>,
    /// After any of these tokens, a completion of at most this many bytes exists.
    pub farthest: u32,
}

impl Mask {
    /// Past this many single tokens or layers, a bitmask of its own is quicker to write.
    const LOOSE_TOKENS: usize = 192;
    const LAYERS: usize = 2;

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + 48 + (self.tokens.capacity() + self.cleared.capacity()) * 4
    }

    pub fn is_quick_to_write(&self) -> bool {
        self.layers.len() <= Self::LAYERS
            && self.tokens.len() + self.cleared.len() <= Self::LOOSE_TOKENS
    }

    pub fn empty(&mut self) {
        self.layers.clear();
        self.tokens.clear();
        self.cleared.clear();
        self.farthest = 0;
    }

    /// Drops the single tokens that a layer has, if that may spare it a bitmask of its own.
    pub fn drop_repeats(&mut self) {
        let Mask { layers, tokens, .. } = self;
        if (1..=Self::LAYERS).contains(&layers.len())
            && (Self::LOOSE_TOKENS..8 * Self::LOOSE_TOKENS).contains(&tokens.len())
        {
            tokens.retain(|&token| !layers.iter().any(|layer| layer.contains(token)));
        }
    }

    /// Adds `tokens`, after which a completion of `distance` bytes exists.
    #[inline]
    pub fn admit(&mut self, tokens: &[u32], distance: u32) {
        match tokens {
            [] => {}
            [only] => self.tokens.push(*only),
            _ => self.tokens.extend_from_slice(tokens),
        }
        self.farthest = self.farthest.max(distance);
    }

    /// Adds the tokens of `other`, which clears none.
    pub fn include(&mut self, other: &Mask) {
        debug_assert!(other.cleared.is_empty());
        for layer in &other.layers {
            if !self.layers.iter().any(|known| known.id == layer.id) {
                self.layers.push(layer.clone());
            }
        }
        self.admit(&other.tokens, other.farthest);
    }

    /// Overwrites `row`, which is as long as the vocabulary needs.
    pub fn write(&self, row: &mut [u32]) {
        match &self.layers[..] {
            [] => row.fill(0),
            [only] => row.copy_from_slice(&only.words),
            [first, second, others @ ..] => {
                unite(row, &first.words, &second.words);
                for layer in others {
                    row.iter_mut().zip(&layer.words).for_each(|(word, bits)| *word |= bits);
                }
            }
        }
        self.tokens.iter().for_each(|&token| set(row, token));
        self.cleared.iter().for_each(|&token| row[token as usize / 32] &= !(1 << (token % 32)));
    }

    pub fn to_bits(&self, word_count: usize) -> Arc<Bits> {
        let mut words = vec![0; word_count].into_boxed_slice();
        self.write(&mut words);
        Bits::new(words)
    }

    pub fn of_bits(bits: Arc<Bits>, farthest: u32) -> Self {
        Mask { layers: [bits].into_iter().collect(), farthest, ..Mask::default() }
    }
}

fn unite(row: &mut [u32], first: &[u32], second: &[u32]) {
    #[inline(always)]
    fn word_by_word(row: &mut [u32], first: &[u32], second: &[u32]) {
        row.iter_mut().zip(first.iter().zip(second)).for_each(|(word, (a, b))| *word = a | b);
    }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(row: &mut [u32], first: &[u32], second: &[u32]) {
            word_by_word(row, first, second);
        }
        #[allow(unsafe_code)]
        // SAFETY: the processor has the feature.
        return unsafe { with_avx2(row, first, second) };
    }
    word_by_word(row, first, second);
}

#[inline]
pub(crate) fn has(row: &[u32], token: u32) -> bool {
    row[token as usize / 32] >> (token % 32) & 1 != 0
}

#[inline]
pub(crate) fn set(row: &mut [u32], token: u32) {
    row[token as usize / 32] |= 1 << (token % 32);
}
