//! Sets of bytes, and the classes of bytes that an automaton can't tell apart.

use std::ops::{BitAnd, BitOrAssign, Not};

/// The bytes from `first` to `last`, both included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ByteRange {
    pub first: u8,
    pub last: u8,
}

impl ByteRange {
    pub const ALL: ByteRange = ByteRange { first: 0, last: 255 };
    pub const EMPTY: ByteRange = ByteRange { first: 255, last: 0 };

    pub fn widen_to(&mut self, byte: u8) {
        *self = ByteRange { first: self.first.min(byte), last: self.last.max(byte) };
    }
}

impl BitAnd for ByteRange {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        ByteRange { first: self.first.max(other.first), last: self.last.min(other.last) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(crate) struct ByteSet([u64; 4]);

impl ByteSet {
    pub const ALL: ByteSet = ByteSet([u64::MAX; 4]);

    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 != 0
    }

    /// Whether it holds some byte of `range`.
    #[inline]
    pub fn meets(&self, range: ByteRange) -> bool {
        let ByteRange { first, last } = range;
        if first <= last && first >> 6 == last >> 6 {
            return self.0[usize::from(first >> 6)] >> (first & 63) << (63 - (last - first)) != 0;
        }
        let mut bytes = ByteSet::default();
        bytes.insert_range(first, last);
        !(bytes & *self).is_empty()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0 == [0; 4]
    }

    /// The least range that holds it.
    #[inline]
    pub fn bounds(&self) -> ByteRange {
        let [low, high] =
            [0, 2].map(|at| u128::from(self.0[at]) | u128::from(self.0[at + 1]) << 64);
        let below = if low == 0 { 128 + high.trailing_zeros() } else { low.trailing_zeros() };
        let above = if high == 0 { 128 + low.leading_zeros() } else { high.leading_zeros() };
        ByteRange { first: below.min(255) as u8, last: 255 - above.min(255) as u8 }
    }

    pub fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
    }

    #[inline]
    pub fn insert_range(&mut self, first: u8, last: u8) {
        if first == last {
            return self.insert(first);
        }
        for word in first >> 6..=last >> 6 {
            let low = first.saturating_sub(word << 6);
            let high = (last - (word << 6)).min(63);
            self.0[usize::from(word)] |= (u64::MAX << low) & (u64::MAX >> (63 - high));
        }
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn iter(mut self) -> impl Iterator<Item = u8> {
        std::iter::from_fn(move || {
            let (index, word) = self.0.iter_mut().enumerate().find(|(_, word)| **word != 0)?;
            let bit = word.trailing_zeros();
            *word &= *word - 1;
            Some((index as u32 * 64 + bit) as u8)
        })
    }
}

impl BitAnd for ByteSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        ByteSet(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Not for ByteSet {
    type Output = Self;

    fn not(self) -> Self {
        ByteSet(self.0.map(|word| !word))
    }
}

impl BitOrAssign for ByteSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 = std::array::from_fn(|word| self.0[word] | other.0[word]);
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        let mut set = ByteSet::default();
        bytes.into_iter().for_each(|byte| set.insert(byte));
        set
    }
}

/// Ranges of bytes, with those of ordinary text first.
const BY_PREFERENCE: [(u8, u8); 5] =
    [(b' ', b' '), (b'a', b'z'), (b'0', b'9'), (b'!', b'~'), (0, 255)];

/// The byte from `first` to `last` that a completion would choose, after its rank.
#[inline]
pub(crate) fn most_ordinary(first: u8, last: u8) -> (usize, u8) {
    let rank =
        BY_PREFERENCE.iter().position(|range| first <= range.1 && range.0 <= last).unwrap_or(0);
    (rank, first.max(BY_PREFERENCE[rank].0))
}

/// A partition of the bytes into ranges, each of which every state treats alike.
#[derive(Debug, Clone)]
pub(crate) struct ByteClasses {
    class_of: [u8; 256],
    /// One byte of each class. Ordinary text comes first, so that completions use it.
    examples: Vec<u8>,
}

impl ByteClasses {
    /// The classes that begin at byte 0 and at each of `starts`.
    pub fn new(starts: ByteSet) -> Self {
        let mut class_of = [0; 256];
        for byte in 1..256 {
            class_of[byte] = class_of[byte - 1] + u8::from(starts.contains(byte as u8));
        }
        let mut seen = ByteSet::default();
        let examples =
            BY_PREFERENCE.into_iter().flat_map(|(first, last)| first..=last).filter(|&byte| {
                let class = class_of[usize::from(byte)];
                let is_new = !seen.contains(class);
                seen.insert(class);
                is_new
            });
        ByteClasses { examples: examples.collect(), class_of }
    }

    #[inline]
    pub fn of(&self, byte: u8) -> u8 {
        self.class_of[usize::from(byte)]
    }

    pub fn len(&self) -> usize {
        self.examples.len()
    }

    pub fn examples(&self) -> &[u8] {
        &self.examples
    }
}
