//! Free text, a marker, and then another constraint.

use super::free_text::{FreeText, false_starts};
use crate::constraint::Constraint;
use crate::error::{Kind, Result, limits};
use crate::expr::Exprs;

/// Anything up to the first `marker`, and then `constraint`.
pub fn compile(
    marker: &str,
    constraint: &Constraint,
    max_characters: Option<u32>,
) -> Result<Constraint> {
    if marker.is_empty() {
        return Err(Kind::Invalid.error("the marker is empty"));
    }
    if max_characters > Some(limits::REPEAT_COUNT) {
        let limit = limits::REPEAT_COUNT;
        return Err(Kind::Limit.error(format!("max_characters is over the limit of {limit}")));
    }
    let (mut exprs, excluded) = (Exprs::default(), &[marker]);
    let endings = &false_starts(excluded, marker)?;
    let free = FreeText { excluded, endings, max_characters, barred_tokens: Some(&[]) };
    let parts = [free.write(&mut exprs), exprs.marker(marker)];
    let prefix = exprs.seq(parts);
    Constraint::prefixed(exprs, prefix, constraint)
}
