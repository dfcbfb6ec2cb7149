//! The front ends: a source goes in, and a [`Constraint`](crate::constraint::Constraint) comes out.

pub mod after;
pub mod ban;
mod document;
mod free_text;
pub mod gbnf;
pub mod json_schema;
pub mod lark;
pub mod phrases;
pub mod prose;
pub mod quote;
pub mod regex;
mod scanner;
mod stretches;
pub mod structural_tag;
pub mod words;

use crate::error::limits;
use crate::error::{Kind, Result};

/// Refuses a source that is past the size limit. `what` names it.
fn check_size(what: &str, bytes: usize) -> Result<()> {
    if bytes > limits::SOURCE_BYTES {
        let limit = limits::SOURCE_BYTES;
        return Err(
            Kind::Limit.error(format!("the {what} has {bytes} bytes, over the limit of {limit}"))
        );
    }
    Ok(())
}

/// The two ways to write an apostrophe, which word lists and phrases treat as one character.
const APOSTROPHES: [char; 2] = ['\'', '’'];

/// Advice that offers the nearest of `names`, if one is near.
fn suggestion<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Option<String> {
    const LONGEST: usize = 100;
    let wanted: String = wanted.to_lowercase().chars().take(LONGEST).collect();
    let distances = names
        .filter(|name| name.len() <= LONGEST)
        .map(|name| (strsim::osa_distance(&wanted, &name.to_lowercase()), name));
    let (distance, name) = distances.min_by_key(|(distance, _)| *distance)?;
    let is_near = distance <= wanted.chars().count().div_ceil(2);
    is_near.then(|| format!("did you mean `{}`?", name.escape_debug()))
}

/// The byte of `text` at which `error` arose, and its message without that place.
fn json_fault(text: &str, error: &serde_json::Error) -> (usize, String) {
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let offset = (0..=offset).rfind(|&offset| text.is_char_boundary(offset)).unwrap_or(0);
    (offset, error.to_string().split(" at line ").next().unwrap_or_default().into())
}
