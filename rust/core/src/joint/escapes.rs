//! The escapes of a JSON string, for sides that run inside one. Printable ASCII has one spelling.

use std::ops::RangeInclusive;

use regex_syntax::utf8::{Utf8Sequence, Utf8Sequences};
use smallvec::SmallVec;

use crate::expr::CharSet;

const SHORT: [(char, u8); 7] = [
    ('\n', b'n'),
    ('"', b'"'),
    ('\\', b'\\'),
    ('\t', b't'),
    ('\r', b'r'),
    ('\u{8}', b'b'),
    ('\u{C}', b'f'),
];
const HIGH_SURROGATES: RangeInclusive<u32> = 0xD800..=0xDBFF;
const LOW_SURROGATES: RangeInclusive<u32> = 0xDC00..=0xDFFF;
/// That of `\u` and four digits.
const UNIT_LENGTH: usize = 6;
pub(crate) const LONGEST_ESCAPE: usize = 2 * UNIT_LENGTH;

/// The bytes of a character, or the first of them.
pub(crate) type Bytes = SmallVec<[u8; 4]>;

/// Whether `byte` stands for itself.
pub(crate) fn is_bare(byte: u8) -> bool {
    byte >= b' ' && byte != b'"' && byte != b'\\'
}

/// As much of an escape as has been written, which is mostly nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Escape(SmallVec<[u8; LONGEST_ESCAPE]>);

impl Escape {
    pub fn is_begun(&self) -> bool {
        !self.0.is_empty()
    }

    /// Takes `byte` if a string may hold it, and gives the text that it completes.
    pub fn read(&mut self, byte: u8) -> Option<Bytes> {
        let whole = match self.0.len() {
            0 if byte != b'\\' => return is_bare(byte).then(|| Bytes::from_slice(&[byte])),
            1 if byte != b'u' => SHORT.iter().find(|short| short.1 == byte)?.0,
            0 | 1 => {
                self.0.push(byte);
                return Some(Bytes::new());
            }
            _ => {
                self.0.push(byte);
                let (first, last) = *self.numbered()?.ranges().first()?;
                if first != last || self.0.len() != UNIT_LENGTH * first.len_utf16() {
                    return Some(Bytes::new());
                }
                first
            }
        };
        self.0.clear();
        Some(whole.encode_utf8(&mut [0; 4]).bytes().collect())
    }

    /// The characters that it may become by way of `\u`.
    fn numbered(&self) -> Option<CharSet> {
        let (first, second) = self.0.split_at(self.0.len().min(UNIT_LENGTH));
        let (first, lows) = (code_units(first)?, code_units(second)?);
        let within = |(least, most): (u32, u32), range: RangeInclusive<u32>| {
            let (least, most) = (least.max(*range.start()), most.min(*range.end()));
            (least <= most).then(|| (least - range.start(), most - range.start()))
        };
        let paired = within(first, HIGH_SURROGATES).zip(within(lows, LOW_SURROGATES));
        let astral = |high: u32, low: u32| 0x10000 + (high << 10) + low;
        let paired = paired.map(|(highs, lows)| (astral(highs.0, lows.0), astral(highs.1, lows.1)));
        Some(
            CharSet::from_code_points(paired.into_iter().chain([first]))
                .minus(&CharSet::range(' ', '~')),
        )
    }

    /// Each text that it may stand for, cut short where any bytes of a character may follow.
    pub fn openings(&self) -> impl Iterator<Item = Bytes> {
        let short = SHORT.iter().filter(|_| self.0.len() == 1);
        let numbered =
            std::iter::once_with(|| self.numbered().unwrap_or_default().ranges().to_vec());
        let sequences =
            numbered.flatten().flat_map(|(first, last)| Utf8Sequences::new(first, last));
        short.map(|short| Bytes::from_slice(&[short.0 as u8])).chain(sequences.flat_map(beginnings))
    }

    /// What is still to be written of `text`, which begins with any character that is being escaped.
    pub fn write(&self, text: &[u8], can_spell: impl Fn(char) -> bool) -> Vec<u8> {
        let mut written = Vec::with_capacity(text.len());
        for chunk in text.utf8_chunks() {
            for c in chunk.valid().chars() {
                let begun = if written.is_empty() { self.0.len() } else { 0 };
                let is_bare = if c.is_ascii() { is_bare(c as u8) } else { can_spell(c) };
                match SHORT.iter().find(|short| short.0 == c) {
                    _ if is_bare && begun == 0 => {
                        written.extend(c.encode_utf8(&mut [0; 4]).bytes())
                    }
                    Some(short) if begun < 2 => written.extend([b'\\', short.1]),
                    _ => {
                        for unit in c.encode_utf16(&mut [0; 2]) {
                            written.extend(format!("\\u{unit:04x}").bytes());
                        }
                    }
                }
            }
            written.extend(chunk.invalid());
        }
        written.split_off(self.0.len())
    }
}

/// The texts of `sequence`, without the last bytes that may be any that go on with a character.
fn beginnings(sequence: Utf8Sequence) -> Vec<Bytes> {
    let ranges = sequence.as_slice();
    let told = ranges.iter().rposition(|range| (range.start, range.end) != (0x80, 0xBF));
    ranges[..=told.unwrap_or(0)].iter().fold(vec![Bytes::new()], |begun, range| {
        let longer = |bytes: Bytes| {
            (range.start..=range.end).map(move |b| bytes.iter().copied().chain([b]).collect())
        };
        begun.into_iter().flat_map(longer).collect()
    })
}

/// The least and the most that a beginning of `\u` and four digits may stand for.
fn code_units(begun: &[u8]) -> Option<(u32, u32)> {
    let (sign, digits) = begun.split_at(begun.len().min(2));
    let value = digits
        .iter()
        .try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?))?;
    let free_bits = 4 * (4 - digits.len());
    br"\u".starts_with(sign).then(|| (value << free_bits, ((value + 1) << free_bits) - 1))
}
