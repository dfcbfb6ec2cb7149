//! The expressions that only a vocabulary can resolve.

use super::ExprId;
use crate::error::Result;

/// One whole token.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct TokenPattern {
    pub name: TokenName,
    /// Any one token but the named ones.
    pub negated: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum TokenName {
    /// Inclusive ranges of ids.
    Ids(Vec<(u32, u32)>),
    /// The token with this text, which must exist.
    Text(String),
    AnyOf(Vec<TokenName>),
}

/// One of some texts, each with what follows it. Wherever one holds the name of a special token,
/// that token may stand for the name. What follows may not contain this expression.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Markers {
    pub texts: Vec<String>,
    /// The sorted characters of the texts.
    pub chars: Vec<char>,
    /// What follows each text, and then the class of each character.
    pub parts: Box<[ExprId]>,
}

/// The empty text. It lets special tokens stand in the free text just before it.
///
/// Most of them leave that text as it is. One whose name could be a part of a `watched` string is
/// read as its name, so that it can't slip that string past an exclusion.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Passage {
    pub watched: Vec<String>,
    pub barred: Vec<u32>,
}

/// Gives token terminals their meaning.
pub(crate) trait TokenSource {
    /// The sorted ids that `pattern` matches.
    fn resolve(&self, pattern: &TokenPattern) -> Result<Vec<u32>>;
    fn text(&self, token: u32) -> Option<&[u8]>;

    /// The special tokens that don't end a text, sorted by name.
    fn special_tokens(&self) -> Vec<(&str, u32)> {
        Vec::new()
    }
}
