//! The other languages inside Lark: regexes, and the JSON of `%json`, `%regex` and `%llguidance`.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::output::Output;
use crate::error::{Error, Fault, Kind, Result};
use crate::expr::ExprId;
use crate::syntax::stretches::stretches;
use crate::syntax::{json_schema, regex};

/// The steps that any schema takes before it writes a thing.
const SETTING_UP: usize = 1000;
/// The steps for each byte under `%regex`.
const SUBSTRING_BYTE: usize = 4;

/// An outcome whose fault has no place in the grammar yet.
type Unplaced<T> = Result<T, Box<Fault>>;

fn members(object: &str) -> Unplaced<BTreeMap<String, &RawValue>> {
    serde_json::from_str(object).map_err(|error| not_as_expected("this object", object, &error))
}

fn not_as_expected(what: &str, json: &str, error: &serde_json::Error) -> Box<Fault> {
    let (_, cause) = crate::syntax::json_fault(json, error);
    let cause: String = cause.chars().take(200).collect();
    Kind::Invalid.fault(format_args!("{what} can't be read: {cause}")).into()
}

/// Accepts the options of `%llguidance` that change no text.
pub(super) fn check_options(object: &str) -> Unplaced<()> {
    for (option, value) in members(object)? {
        match (option.as_str(), value.get()) {
            ("no_forcing" | "allow_initial_skip", "true" | "false") => {}
            ("allow_invalid_utf8" | "ignore_once", "false") => {}
            _ => {
                let message = format!("the option {option:?} of %llguidance is not supported");
                return Err(Kind::Unsupported.fault(message).into());
            }
        }
    }
    Ok(())
}

pub(super) fn pattern(
    output: &mut Output,
    at: usize,
    pattern: &str,
    flags: &str,
) -> Result<ExprId> {
    let flags: String = "imsx".chars().filter(|&flag| flags.contains(flag)).collect();
    let prefix = if flags.is_empty() { flags } else { format!("(?{flags})") };
    let hir = regex::parse(&format!("{prefix}{pattern}")).map_err(|fault| {
        let offset = fault.offset.saturating_sub(prefix.len());
        output.placed(at + "/".len() + offset, fault.kind.fault(fault.message))
    })?;
    output.spend(at, regex::work(&hir))?;
    regex::texts(&mut output.exprs, &hir, ExprId::EMPTY)
        .map_err(|why| output.placed(at, Kind::Limit.fault(why)))
}

pub(super) fn schema(output: &mut Output, at: usize, schema: &str) -> Result<ExprId> {
    output.spend(at, SETTING_UP)?;
    if members(schema).map_err(|fault| output.placed(at, *fault))?.contains_key("x-guidance") {
        let fault = Kind::Unsupported.fault("\"x-guidance\" in %json is not supported");
        return Err(output.placed(at, fault.advising(Some("pass a JsonSchema in rules="))));
    }
    let options = json_schema::Options {
        max_whitespace: Some(json_schema::USUAL_WHITESPACE),
        ..Default::default()
    };
    match json_schema::compile(schema, &options) {
        Ok((constraint, _)) => Ok(constraint.import_into(&mut output.exprs)),
        Err(Error::Constraint(fault)) => {
            let hint = fault.hint.as_ref().map(|_| "a JsonSchema in rules= takes that option");
            let message = format!("in %json, {}", fault.message);
            Err(output.placed(at, Fault { message, ..*fault }.advising(hint)))
        }
        Err(error) => Err(output.placed(at, Kind::Limit.fault(format_args!("in %json, {error}")))),
    }
}

/// Any run of neighbouring chunks, or none.
pub(super) fn substrings(output: &mut Output, at: usize, object: &str) -> Result<ExprId> {
    output.spend(at, SUBSTRING_BYTE * object.len())?;
    let chunks = chunks(object).map_err(|fault| output.placed(at, *fault))?;
    let exprs = &mut output.exprs;
    let pieces: Vec<_> = chunks.iter().map(|chunk| exprs.literal(chunk)).collect();
    let runs = stretches(exprs, &pieces, |_| true);
    Ok(exprs.optional(runs))
}

fn chunks(object: &str) -> Unplaced<Vec<String>> {
    const KEYS: &str = "%regex takes one of substring_chunks, substring_words and substring_chars";
    let members = Vec::from_iter(members(object)?);
    let is_known =
        |key: &str| matches!(key, "substring_chunks" | "substring_words" | "substring_chars");
    if let Some((key, _)) = members.iter().find(|(key, _)| !is_known(key)) {
        let fault = Kind::Unsupported.fault(format_args!("{key:?} in %regex is not supported"));
        return Err(fault.advising(Some(KEYS)).into());
    }
    let [(key, value)] = &members[..] else { return Err(Kind::Invalid.fault(KEYS).into()) };
    let unreadable = |error| not_as_expected(key, value.get(), &error);
    if key == "substring_chunks" {
        let mut chunks: Vec<String> = serde_json::from_str(value.get()).map_err(unreadable)?;
        chunks.retain(|chunk| !chunk.is_empty());
        return Ok(chunks);
    }
    let text: String = serde_json::from_str(value.get()).map_err(unreadable)?;
    let kind = |c: &char| (c.is_whitespace(), c.is_alphanumeric() || *c == '_');
    let (chars, in_words) = (Vec::from_iter(text.chars()), key == "substring_words");
    Ok(chars.chunk_by(|a, b| in_words && kind(a) == kind(b)).map(String::from_iter).collect())
}
