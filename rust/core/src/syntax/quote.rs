//! Verbatim stretches of a source. It is cut into pieces, which no stretch divides.

use rustc_hash::FxHashSet;

use super::stretches::stretches;
use crate::constraint::Constraint;
use crate::error::place::line_breaks;
use crate::error::{Kind, Result, limits};
use crate::expr::{ExprId, Exprs};
use crate::joint::WORD_CHARS;
use crate::sync::pace;

/// What a quotation never cuts in two.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Character,
    Word,
    Sentence,
}

/// The stretches of `source` that have no whitespace at their ends.
pub fn compile(source: &str, unit: Unit) -> Result<Constraint> {
    let (bytes, limit) = (source.len(), limits::QUOTE_BYTES);
    if bytes > limit {
        let message = format!("the source to quote has {bytes} bytes, over the limit of {limit}");
        return Err(Kind::Limit.error(message));
    }
    let texts = match unit {
        Unit::Character => Vec::from_iter(pieces(source, first_character)),
        Unit::Word => Vec::from_iter(pieces(source, first_word)),
        Unit::Sentence => Vec::from_iter(pieces(source, first_sentence)),
    };
    let (mut exprs, mut blanks) = (Exprs::default(), FxHashSet::default());
    let mut spelt = Vec::new();
    for (index, text) in texts.into_iter().enumerate() {
        pace(index);
        let piece = spelling(&mut exprs, text);
        blanks.extend(is_blank(text).then_some(piece));
        spelt.push(piece);
    }
    let root = stretches(&mut exprs, &spelt, |piece| !blanks.contains(&piece));
    Constraint::new_or(exprs, root, |_| Kind::Empty.fault("the source has nothing to quote"))
}

/// `text`, where each run of whitespace may also be one space.
fn spelling(exprs: &mut Exprs, text: &str) -> ExprId {
    let part = |piece| {
        let verbatim = exprs.literal(piece);
        let space = if is_blank(piece) { exprs.char(' ') } else { ExprId::NOTHING };
        exprs.alt([verbatim, space])
    };
    let parts = Vec::from_iter(pieces(text, first_character).map(part));
    exprs.seq(parts)
}

fn is_blank(piece: &str) -> bool {
    piece.starts_with(char::is_whitespace)
}

/// Cuts `text` into runs of whitespace, and units whose length in bytes `first_unit` gives.
fn pieces(mut text: &str, first_unit: fn(&str) -> usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = match text.len() - text.trim_start().len() {
            0 if text.is_empty() => return None,
            0 => first_unit(text),
            blanks => blanks,
        };
        let piece;
        (piece, text) = text.split_at(length);
        Some(piece)
    })
}

fn first_character(text: &str) -> usize {
    text.chars().next().map_or(0, char::len_utf8)
}

/// A word as prose counts them, or else one sign or ideograph.
fn first_word(text: &str) -> usize {
    let run = |text: &str| text.find(|c| !WORD_CHARS.contains(c)).unwrap_or(text.len());
    let mut end = run(text);
    if end == 0 {
        return first_character(text);
    }
    while let Some(sign) = text[end..].chars().next() {
        let rest = &text[end + sign.len_utf8()..];
        let is_in_number =
            text[..end].ends_with(char::is_numeric) && rest.starts_with(char::is_numeric);
        let joins = "'’-‐‑".contains(sign) || ".,:".contains(sign) && is_in_number;
        match if joins { run(rest) } else { 0 } {
            0 => break,
            more => end += sign.len_utf8() + more,
        }
    }
    end
}

/// Up to a blank line, or through the stops and closing signs after which a new sentence begins.
fn first_sentence(text: &str) -> usize {
    const TITLES: [&str; 5] = ["Mr", "Mrs", "Ms", "Dr", "St"];
    const WIDE_STOPS: [char; 3] = ['。', '！', '？'];
    let is_stop =
        |piece: &str| piece.starts_with(['.', '!', '?', '…']) || piece.starts_with(WIDE_STOPS);
    let (mut end, mut previous, mut gap, mut last_stop) = (0, "", "", None::<&str>);
    for piece in pieces(text, first_word) {
        if is_blank(piece) {
            if line_breaks(piece) > 1 {
                break;
            }
            gap = piece;
            continue;
        }
        let closes = gap.is_empty() && piece.starts_with(|c| "\"'”’»)]）」』》".contains(c));
        if is_stop(piece) {
            last_stop = (piece != "." || !TITLES.contains(&previous)).then_some(piece);
        } else if !closes && let Some(stop) = last_stop.take() {
            let may_begin = !gap.is_empty() && !piece.starts_with(char::is_lowercase);
            if may_begin || stop.starts_with(WIDE_STOPS) {
                break;
            }
        }
        (end, previous, gap) = (end + gap.len() + piece.len(), piece, "");
    }
    end
}
