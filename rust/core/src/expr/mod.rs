//! Expressions over characters, and what they need to know of a vocabulary.

mod arena;
mod byteset;
mod charset;
mod components;
mod guests;
mod import;
mod initials;
mod shuffle;
mod tokens;

pub(crate) use arena::{Expr, ExprId, Exprs};
pub(crate) use byteset::{ByteClasses, ByteRange, ByteSet, most_ordinary};
pub(crate) use charset::CharSet;
pub(crate) use components::for_each_component;
pub(crate) use guests::{Guest, Luggage};
pub(crate) use initials::Initials;
pub(crate) use shuffle::{Chart, End, Shuffle, Step};
pub(crate) use tokens::{Markers, Passage, TokenName, TokenPattern, TokenSource};

/// What a vocabulary can spell.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Alphabet {
    /// Any string of these bytes.
    Bytes(ByteSet),
    /// Any string of these characters, and never a part of one.
    Chars(CharSet),
    /// Only strings of these pieces, some of which hold a byte that no piece is alone.
    Pieces(Vec<Vec<u8>>),
}
