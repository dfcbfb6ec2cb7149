//! JSON Schema, drafts 4 to 2020-12.
//!
//! A document is read into `schemas`, each a union of `shape`s. Shapes are closed under
//! `intersection` and `difference`, so the logical keywords are gone before `write` spells any
//! text. What can't be made exact is refused.

mod applicators;
mod assertions;
mod decimal;
mod difference;
mod drafts;
mod ecma;
mod formats;
mod intersection;
mod pattern;
mod references;
mod schemas;
mod shape;
pub(super) mod style;
mod unevaluated;
mod unsatisfiable;
mod write;

use super::document::{At, Document};
use crate::constraint::Constraint;
use crate::error::limits;
use crate::error::{Error, Fault, Kind, Result};
use crate::expr::{ExprId, Exprs};
use drafts::Draft;
use schemas::Schemas;
use style::Style;
use write::Writer;
pub(super) use write::however_escaped;

/// The `max_whitespace` of a schema inside another notation.
pub(super) const USUAL_WHITESPACE: u32 = 64;

#[derive(Debug, Clone, Copy, Default)]
pub struct Options<'a> {
    /// Meanings for values of `format`. They replace the standard ones.
    pub formats: &'a [(&'a str, &'a Constraint)],
    /// Drop each keyword that can't be enforced, instead of refusing the schema.
    pub lenient: bool,
    /// Characters in a run of whitespace.
    pub max_whitespace: Option<u32>,
    /// Digits on each side of a number's point.
    pub max_digits: Option<u32>,
    /// The declared keys of an object may come in any order.
    pub any_order: bool,
    /// An object that declares properties, and says nothing of others, has no others.
    pub closes_objects: bool,
    /// It holds in each string value that has no constant, pattern or format.
    pub strings: Option<&'a Constraint>,
    /// It holds in those that have a pattern or a format.
    pub ban: Option<&'a Constraint>,
    /// None of these occurs in a string value or an undeclared key.
    pub excluded: &'a [&'a str],
}

/// The JSON texts that are valid under `source`, and a warning for each keyword that was dropped.
pub fn compile(source: &str, options: &Options) -> Result<(Constraint, Vec<String>)> {
    const USUAL_EXPRS: usize = 400;
    let mut exprs = Exprs::default();
    exprs.reserve(USUAL_EXPRS);
    let Written { root, warnings, .. } = write(&mut exprs, source, options, &Style::default())?;
    Ok((Constraint::new_or(exprs, root, |_| why_empty(source, options))?, warnings))
}

pub(super) struct Written {
    /// It may match no text.
    pub root: ExprId,
    pub warnings: Vec<String>,
    pub work: usize,
}

/// Adds the texts of `source` to `exprs`.
pub(super) fn write(
    exprs: &mut Exprs,
    source: &str,
    options: &Options,
    style: &Style,
) -> Result<Written> {
    super::check_size("schema", source.len())?;
    for (name, bound, least) in
        [("max_whitespace", options.max_whitespace, 0), ("max_digits", options.max_digits, 1)]
    {
        if bound.is_some_and(|bound| !(least..=limits::REPEAT_COUNT).contains(&bound)) {
            return Err(Error::Argument(format!(
                "{name} must be from {least} to {}",
                limits::REPEAT_COUNT
            )));
        }
    }
    let document = Document::parse(source, "schema")?;
    let schemas = Schemas::new(&document, Draft::of(&document), options);
    let mut writer = Writer::new(schemas, style, std::mem::take(exprs));
    let root = writer.schemas.source(At::ROOT).and_then(|schema| writer.whole(schema));
    let root = root.map_err(|refusal| {
        let can_be_dropped =
            !options.lenient && refusal.keyword.is_some() && writer.schemas.spend(0).is_ok();
        let hint = can_be_dropped.then(|| "the `lenient` option would drop it".to_string());
        let advice = hint.as_ref().map_or(String::new(), |hint| format!(" ({hint})"));
        let pointer = refusal.keyword.or(refusal.schema).map(|at| document.exact_pointer(at));
        Fault { pointer, hint, ..refusal.kind.fault(refusal.describe(&document) + &advice) }
    })?;
    *exprs = writer.exprs;
    let warn = |(keyword, reason)| {
        format!(
            "{}, so it is not enforced",
            Refusal::new(reason).or_of(keyword).describe(&document)
        )
    };
    let work = writer.schemas.work_done();
    Ok(Written { root, warnings: writer.schemas.dropped.into_iter().map(warn).collect(), work })
}

/// The part to blame in a `source` that was written, and has no text.
pub(super) fn why_empty(source: &str, options: &Options) -> Fault {
    let document = Document::parse(source, "schema").expect("it was parsed before");
    let schemas = Schemas::new(&document, Draft::of(&document), options);
    unsatisfiable::explain(Writer::new(schemas, &Style::default(), Exprs::default()))
}

type Outcome<T> = Result<T, Refusal>;

/// Why a part of the schema can't be enforced. The innermost place that is known is the one named.
#[derive(Debug)]
struct Refusal {
    /// It completes a sentence that begins with the keyword.
    reason: String,
    kind: Kind,
    keyword: Option<At>,
    schema: Option<At>,
}

impl Refusal {
    fn new(reason: impl Into<String>) -> Self {
        Refusal { reason: reason.into(), kind: Kind::Unsupported, keyword: None, schema: None }
    }

    /// The schema itself is wrong.
    fn invalid(reason: impl Into<String>) -> Self {
        Refusal { kind: Kind::Invalid, ..Self::new(reason) }
    }

    fn over_limit(reason: impl Into<String>) -> Self {
        Refusal { kind: Kind::Limit, ..Self::new(reason) }
    }

    fn or_of(self, keyword: At) -> Self {
        Refusal { keyword: self.keyword.or(Some(keyword)), ..self }
    }

    fn or_within(self, schema: Option<At>) -> Self {
        Refusal { schema: self.schema.or(schema), ..self }
    }

    fn describe(&self, document: &Document) -> String {
        let reason = &self.reason;
        match (self.keyword, self.schema) {
            (Some(at), _) => format!("{:?} at {} {reason}", document.key(at), document.pointer(at)),
            (None, Some(at)) => format!("the schema at {} {reason}", document.pointer(at)),
            (None, None) => format!("JsonSchema {reason}"),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let kind = if let Error::Constraint(fault) = &error { fault.kind } else { Kind::Limit };
        Refusal { kind, ..Refusal::new(format!("can't be enforced: {error}")) }
    }
}
