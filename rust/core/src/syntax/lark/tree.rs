//! A Lark grammar as it was written. Places are in bytes.

use std::fmt;

use crate::expr::{CharSet, TokenPattern};

#[derive(Debug, Default)]
pub(super) struct Grammar<'a> {
    pub at: usize,
    pub definitions: Vec<Definition<'a>>,
    pub ignored: Vec<Node<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Name<'a> {
    pub text: &'a str,
    pub at: usize,
}

impl Name<'_> {
    pub fn is_terminal(self) -> bool {
        self.text.contains(|c: char| c.is_ascii_uppercase())
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.is_terminal() { "terminal" } else { "rule" };
        write!(f, "the {kind} `{}`", self.text.escape_debug())
    }
}

#[derive(Debug)]
pub(super) struct Definition<'a> {
    pub name: Name<'a>,
    pub mode: Mode<'a>,
    /// A definition that has some is a template.
    pub parameters: Vec<Name<'a>>,
    pub ending: Option<Ending<'a>>,
    pub body: Node<'a>,
}

impl<'a> Definition<'a> {
    pub fn marker(&self) -> Option<&Node<'a>> {
        match self.ending.as_ref()? {
            Ending::Lazy => None,
            Ending::Suffix(marker) | Ending::Stop(marker) => Some(marker),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode<'a> {
    Define,
    /// With its name in `common`.
    Import(&'a str),
    Extend,
    Override,
}

/// The attribute that makes a rule end at its first complete match.
#[derive(Debug)]
pub(super) enum Ending<'a> {
    Lazy,
    Suffix(Node<'a>),
    Stop(Node<'a>),
}

#[derive(Debug)]
pub(super) struct Node<'a> {
    pub at: usize,
    pub shape: Shape<'a>,
}

#[derive(Debug)]
pub(super) enum Shape<'a> {
    Choice(Vec<Node<'a>>),
    Sequence(Vec<Node<'a>>),
    Repeat {
        body: Box<Node<'a>>,
        min: u32,
        max: Option<u32>,
    },
    And(Vec<Node<'a>>),
    Not(Box<Node<'a>>),
    /// A name, with arguments if it is a template's.
    Use(Name<'a>, Vec<Node<'a>>),
    Text {
        text: String,
        in_any_case: bool,
    },
    Range(CharSet),
    Pattern {
        pattern: &'a str,
        flags: &'a str,
    },
    Token(TokenPattern),
    /// The JSON after `%json`.
    Schema(&'a str),
    /// The JSON after `%regex`.
    Substrings(&'a str),
    Nested(Box<Grammar<'a>>),
}

impl Node<'_> {
    /// The most operators that stand around any one part of it.
    pub fn height(&self) -> usize {
        match &self.shape {
            Shape::Choice(parts)
            | Shape::Sequence(parts)
            | Shape::And(parts)
            | Shape::Use(_, parts) => parts.iter().map(Node::height).max().unwrap_or(0),
            Shape::Repeat { body, .. } | Shape::Not(body) => body.height() + 1,
            Shape::Nested(grammar) => {
                let bodies = grammar.definitions.iter().map(|definition| &definition.body);
                let markers = grammar.definitions.iter().filter_map(Definition::marker);
                bodies.chain(markers).chain(&grammar.ignored).map(Node::height).max().unwrap_or(0)
            }
            _ => 0,
        }
    }
}
