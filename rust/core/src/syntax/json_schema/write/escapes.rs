//! Characters as they are spelt inside a JSON string.

use rustc_hash::FxHashMap;

use crate::expr::{CharSet, ExprId, Exprs};

const SHORT_ESCAPES: [(char, char); 7] = [
    ('"', '"'),
    ('\\', '\\'),
    ('\u{8}', 'b'),
    ('\u{C}', 'f'),
    ('\n', 'n'),
    ('\r', 'r'),
    ('\t', 't'),
];

#[derive(Debug, Default)]
pub(super) struct Speller {
    known: FxHashMap<CharSet, ExprId>,
    any_spelling: Option<ExprId>,
}

impl Speller {
    /// Any character, in any spelling that JSON has.
    pub fn any(&mut self, exprs: &mut Exprs) -> ExprId {
        *self
            .any_spelling
            .get_or_insert_with(|| spell(exprs, &CharSet::any(), &CharSet::any(), Some('/')))
    }

    /// A character of `set`. Printable ASCII has one spelling here, so that a name or a date has.
    pub fn one_of(&mut self, exprs: &mut Exprs, set: &CharSet) -> ExprId {
        let is_plain = |&(first, last): &(char, char)| {
            first >= ' '
                && last <= '~'
                && !(first..=last).contains(&'"')
                && !(first..=last).contains(&'\\')
        };
        if set.ranges().iter().all(is_plain) {
            return exprs.class(set.clone());
        }
        let spelt = || spell(exprs, set, &set.minus(&CharSet::range(' ', '~')), None);
        *self.known.entry(set.clone()).or_insert_with(spelt)
    }

    /// The characters of `text`, and a closing quote.
    pub fn closed(&mut self, exprs: &mut Exprs, text: &str) -> Vec<ExprId> {
        let mut spelt = Vec::with_capacity(text.len() + 8);
        spelt.extend(text.chars().map(|c| self.one_of(exprs, &CharSet::single(c))));
        spelt.push(exprs.char('"'));
        spelt
    }
}

/// The characters of `set`, of which those in `numbered` may also be written with `\u`.
fn spell(
    exprs: &mut Exprs,
    set: &CharSet,
    numbered: &CharSet,
    more_escapes: Option<char>,
) -> ExprId {
    let raw =
        exprs.class(set.minus(&CharSet::from_ranges([('\0', '\u{1F}'), ('"', '"'), ('\\', '\\')])));
    let letters =
        SHORT_ESCAPES.iter().filter(|escape| set.contains(escape.0)).map(|escape| escape.1);
    let short = exprs.class(letters.chain(more_escapes).collect());
    let mut codes = Vec::new();
    for &(first, last) in numbered.ranges() {
        let (first, last) = (u32::from(first), u32::from(last));
        codes.push(hex(exprs, first, last.min(0xD7FF), 4));
        codes.push(hex(exprs, first.max(0xE000), last.min(0xFFFF), 4));
        if last > 0xFFFF {
            for [highs, lows] in blocks(first.max(0x10000) - 0x10000, last - 0x10000, 0x400) {
                let high = hex(exprs, 0xD800 + highs.0, 0xD800 + highs.1, 4);
                let parts =
                    [high, exprs.literal(r"\u"), hex(exprs, 0xDC00 + lows.0, 0xDC00 + lows.1, 4)];
                codes.push(exprs.seq(parts));
            }
        }
    }
    let parts = [exprs.char('u'), exprs.alt(codes)];
    let long = exprs.seq(parts);
    let parts = [exprs.char('\\'), exprs.alt([short, long])];
    let escaped = exprs.seq(parts);
    exprs.alt([raw, escaped])
}

/// Cuts a range into pieces, each a range of quotients by `size` with a range of remainders.
fn blocks(first: u32, last: u32, size: u32) -> impl Iterator<Item = [(u32, u32); 2]> {
    let mut next = first;
    std::iter::from_fn(move || {
        let start = next;
        let left = (last + 1).checked_sub(start).filter(|&left| left > 0)?;
        next += if start.is_multiple_of(size) && left >= size {
            left - left % size
        } else {
            left.min(size - start % size)
        };
        Some([(start / size, (next - 1) / size), (start % size, (next - 1) % size)])
    })
}

/// The numbers from `first` to `last`, with `length` hexadecimal digits in either case.
fn hex(exprs: &mut Exprs, first: u32, last: u32, length: u32) -> ExprId {
    if length == 0 {
        return ExprId::EMPTY;
    }
    let option = |[(low, high), rest]: [(u32, u32); 2]| {
        let from = |zero: char, first: u32, last: u32| (zero as u32 + first, zero as u32 + last);
        let decimal = (low <= 9).then(|| from('0', low, high.min(9)));
        let letters =
            ['A', 'a'].map(|ten| (high > 9).then(|| from(ten, low.max(10) - 10, high - 10)));
        let digit =
            exprs.class(CharSet::from_code_points(letters.into_iter().chain([decimal]).flatten()));
        let rest = hex(exprs, rest.0, rest.1, length - 1);
        exprs.seq([digit, rest])
    };
    let options = Vec::from_iter(blocks(first, last, 16u32.pow(length - 1)).map(option));
    exprs.alt(options)
}
