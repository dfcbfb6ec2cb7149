//! A regex that may match nowhere in a text.

use regex_syntax::hir::{Dot, Hir};

use crate::error::{Kind, Result};
use crate::expr::{ExprId, Exprs};
use crate::syntax::phrases::Builder;
use crate::syntax::regex;

/// Its matches, each with the character before it or after it where the flag is set. With no such
/// character, a match that has assertions stands at that end of the text.
#[derive(Debug, Clone, Copy)]
pub(super) struct Matches {
    pub root: ExprId,
    pub before: Option<bool>,
    pub after: Option<bool>,
}

pub(super) struct Pattern {
    pub exprs: Exprs,
    pub matches: Vec<Matches>,
}

impl Pattern {
    pub fn new(source: &str, index: usize) -> Result<Self> {
        let fault = |kind: Kind, message: &str| {
            kind.fault(format_args!("in pattern {}: {message}", index + 1))
        };
        let hir = regex::parse(source)
            .map_err(|error| fault(error.kind, &error.message).at(source, error.offset))?;
        let looks = hir.properties().look_set();
        if looks.is_empty() && hir.properties().minimum_len() == Some(0) {
            return Err(
                fault(Kind::Empty, "it matches the empty text, and so in every text").into()
            );
        }
        let sides: &[_] = if looks.is_empty() { &[None] } else { &[Some(false), Some(true)] };
        let neighbour =
            |side| if side == Some(true) { Hir::dot(Dot::AnyChar) } else { Hir::empty() };
        let (mut exprs, mut matches) = (Exprs::default(), Vec::new());
        for (&before, &after) in sides.iter().flat_map(|a| sides.iter().map(move |b| (a, b))) {
            let hir = Hir::concat(vec![neighbour(before), hir.clone(), neighbour(after)]);
            let root = regex::texts(&mut exprs, &hir, ExprId::EMPTY)
                .map_err(|why| fault(Kind::Limit, &why))?;
            matches.push(Matches { root, before, after });
        }
        Ok(Pattern { exprs, matches })
    }

    /// The texts in which it matches.
    pub fn anywhere(&self, builder: &mut Builder) -> ExprId {
        let Builder { exprs, leading_text, any_text, spell, .. } = builder;
        let margin = |side, text: ExprId| if side == Some(false) { ExprId::EMPTY } else { text };
        let text = |&Matches { root, before, after }: &Matches| {
            let found = exprs.import_with(&self.exprs, root, false, *spell);
            exprs.seq([margin(before, *leading_text), found, margin(after, *any_text)])
        };
        let options = Vec::from_iter(self.matches.iter().map(text));
        exprs.alt(options)
    }
}
