//! The kinds of characters that the rules of prose tell apart.

use std::sync::LazyLock;

use crate::expr::CharSet;
use crate::joint::{IDEOGRAPHS, WORD_CHARS};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    /// One of the letters of the titles, such as `Mr`.
    TitleLetter(char),
    /// A capital, or a letter of a script that has no case.
    Capital,
    /// A lower-case letter, or a mark.
    Small,
    Digit,
    /// Han or kana: a word by itself.
    Ideograph,
    Apostrophe,
    Hyphen,
    FullStop,
    /// `!` or `?`.
    Bang,
    Ellipsis,
    WideStop,
    /// `,` or `:`, which may also stand between digits.
    Comma,
    Semicolon,
    WidePause,
    /// A double quote that opens or closes, whichever is due.
    Quote,
    OpeningQuote,
    ClosingQuote,
    OpeningBracket,
    ClosingBracket,
    /// Signs that are not checked for a partner.
    OtherOpening,
    OtherClosing,
    /// A symbol, an emoji or a dash.
    Symbol,
    Space,
    LineFeed,
}

/// No character has two kinds, and one that has none is no part of prose.
pub(super) static SIGNS: LazyLock<Vec<(Sign, CharSet)>> = LazyLock::new(|| {
    let listed = |chars: &str| CharSet::from_iter(chars.chars());
    let of_words = |pattern| CharSet::of_pattern(pattern).intersection(&WORD_CHARS);
    let title_letters = "MDSrst";
    let mut signs =
        Vec::from_iter(title_letters.chars().map(|c| (Sign::TitleLetter(c), CharSet::single(c))));
    let letters = |pattern| of_words(pattern).minus(&listed(title_letters));
    let symbols = r"[\p{S}%&/@§‰—–―\u200D\uFE0E\uFE0F\u20E3\x{E0020}-\x{E007F}--`|\uFFFD]";
    signs.extend([
        (Sign::Capital, letters(r"[\p{Lu}\p{Lt}\p{Lo}\p{Lm}]")),
        (Sign::Small, letters(r"[\p{Ll}\p{M}]")),
        (Sign::Digit, of_words(r"\p{Nd}")),
        (Sign::Symbol, CharSet::of_pattern(symbols).minus(&IDEOGRAPHS)),
        (Sign::Ideograph, IDEOGRAPHS.clone()),
        (Sign::Apostrophe, listed("'’")),
        (Sign::Hyphen, listed("-‐‑")),
        (Sign::FullStop, listed(".")),
        (Sign::Bang, listed("!?")),
        (Sign::Ellipsis, listed("…")),
        (Sign::WideStop, listed("。！？")),
        (Sign::Comma, listed(",:")),
        (Sign::Semicolon, listed(";،؛")),
        (Sign::WidePause, listed("，、；：・")),
        (Sign::Quote, listed("\"“")),
        (Sign::OpeningQuote, listed("„«「")),
        (Sign::ClosingQuote, listed("”»」")),
        (Sign::OpeningBracket, listed("(（")),
        (Sign::ClosingBracket, listed(")）")),
        (Sign::OtherOpening, listed("‘[¿¡『《")),
        (Sign::OtherClosing, listed("]』》")),
        (Sign::Space, listed(" ")),
        (Sign::LineFeed, listed("\n")),
    ]);
    signs
});
