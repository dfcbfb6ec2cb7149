//! Expressions over characters, and what they need to know of a vocabulary.

mod arena;
mod byteset;
mod charset;
mod components;

pub(crate) use arena::{Expr, ExprId, Exprs, TokenName, TokenPattern};
pub(crate) use byteset::{ByteClasses, ByteRange, ByteSet, most_ordinary};
pub(crate) use charset::CharSet;
pub(crate) use components::for_each_component;

use crate::error::Result;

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

/// Gives token terminals their meaning.
pub(crate) trait TokenSource {
    /// The sorted ids that `pattern` matches.
    fn resolve(&self, pattern: &TokenPattern) -> Result<Vec<u32>>;
    fn text(&self, token: u32) -> Option<&[u8]>;
}
