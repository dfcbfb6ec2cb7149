//! Characters as they are spelt inside a string.

use rustc_hash::FxHashMap;

use super::super::schemas::PatternId;
use super::super::shape::Count;
use crate::expr::{CharSet, ExprId, Exprs};

const SHORT_ESCAPES: [(char, char); 6] =
    [('\\', '\\'), ('\u{8}', 'b'), ('\u{C}', 'f'), ('\n', 'n'), ('\r', 'r'), ('\t', 't')];

/// What a string stands between. Without quotes it has no escapes either.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Quote {
    Double,
    Single,
    None,
}

impl Quote {
    fn char(self) -> Option<char> {
        match self {
            Quote::Double => Some('"'),
            Quote::Single => Some('\''),
            Quote::None => None,
        }
    }

    pub fn write(self, exprs: &mut Exprs) -> ExprId {
        self.char().map_or(ExprId::EMPTY, |quote| exprs.char(quote))
    }
}

#[derive(Debug, Default)]
pub(super) struct Speller {
    known: FxHashMap<(CharSet, char), ExprId>,
    any_spelling: Option<ExprId>,
    /// The patterns that have been spelt, each with its closing quote.
    pub patterns: FxHashMap<(PatternId, Quote), ExprId>,
    /// The same in double quotes, without the closing one.
    pub unclosed: FxHashMap<PatternId, ExprId>,
    /// By the patterns and the length that each stands for.
    pub guests: FxHashMap<(Vec<PatternId>, Count), ExprId>,
}

impl Speller {
    /// Any character, in any spelling that JSON has.
    pub fn any(&mut self, exprs: &mut Exprs) -> ExprId {
        let any = &CharSet::any();
        *self.any_spelling.get_or_insert_with(|| spell(exprs, any, &bare(any, '"'), any, "\"/"))
    }

    /// A character of `set`. Printable ASCII has one spelling here, so that a name or a date has.
    pub fn one_of(&mut self, exprs: &mut Exprs, set: &CharSet, quote: Quote) -> ExprId {
        let is_plain = |quote: char, &(first, last): &(char, char)| {
            first >= ' '
                && last <= '~'
                && !(first..=last).contains(&quote)
                && !(first..=last).contains(&'\\')
        };
        let needs_escapes =
            |quote: &char| !set.ranges().iter().all(|range| is_plain(*quote, range));
        let Some(quote) = quote.char().filter(needs_escapes) else {
            return exprs.class(set.clone());
        };
        *self.known.entry((set.clone(), quote)).or_insert_with(|| {
            let numbered = set.minus(&CharSet::range(' ', '~'));
            spell(exprs, set, &bare(set, quote), &numbered, quote.encode_utf8(&mut [0; 4]))
        })
    }

    /// The characters of `text`, and a closing quote.
    pub fn closed(&mut self, exprs: &mut Exprs, text: &str, quote: Quote) -> Vec<ExprId> {
        let mut spelt = Vec::with_capacity(text.len() + 8);
        spelt.extend(text.chars().map(|c| match c {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => exprs.char(c),
            _ => self.one_of(exprs, &CharSet::single(c), quote),
        }));
        spelt.extend(quote.char().map(|quote| exprs.char(quote)));
        spelt
    }
}

/// A character of `set` in a text that holds JSON: as itself, or by any escape.
pub(crate) fn however_escaped(exprs: &mut Exprs, set: &CharSet) -> ExprId {
    spell(exprs, set, &set.minus(&CharSet::single('\\')), set, "\"'/")
}

/// The characters of `set` that need no escape between such quotes.
fn bare(set: &CharSet, quote: char) -> CharSet {
    set.minus(&CharSet::from_ranges([('\0', '\u{1F}'), (quote, quote), ('\\', '\\')]))
}

/// The characters of `set`. Those in `bare` may stand for themselves, those in `numbered` may be
/// written with `\u`, and those in `marks` with a backslash before them.
fn spell(
    exprs: &mut Exprs,
    set: &CharSet,
    bare: &CharSet,
    numbered: &CharSet,
    marks: &str,
) -> ExprId {
    let raw = exprs.class(bare.clone());
    let escapes = SHORT_ESCAPES.into_iter().chain(marks.chars().map(|mark| (mark, mark)));
    let short = exprs
        .class(escapes.filter(|escape| set.contains(escape.0)).map(|escape| escape.1).collect());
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
