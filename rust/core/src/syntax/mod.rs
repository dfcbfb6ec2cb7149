//! The front ends: a source goes in, and a [`Constraint`](crate::constraint::Constraint) comes out.

pub mod gbnf;
pub mod json_schema;
pub mod phrases;
pub mod prose;
pub mod regex;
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
