//! Alternatives that stay apart, so that the sides within each can still run beside each other.

use super::{Constraint, Source};
use crate::error::Result;
use crate::expr::Exprs;

impl Constraint {
    /// The alternatives, if they stay apart.
    pub(crate) fn branches(&self) -> Option<&[Constraint]> {
        match &self.0.source {
            Source::AnyOf(branches) => Some(branches),
            _ => None,
        }
    }

    /// The texts that satisfy some part.
    pub fn any_of(parts: &[&Constraint]) -> Result<Self> {
        if parts.len() < 2 || !parts.iter().any(|part| part.has_sides()) {
            return Self::joined(parts, Exprs::factored_alt);
        }
        let flat =
            parts.iter().flat_map(|&part| part.branches().unwrap_or(std::slice::from_ref(part)));
        let (apart, plain): (Vec<_>, Vec<_>) = flat.partition(|part| part.has_sides());
        let mut branches = Vec::from_iter(apart.into_iter().cloned());
        match plain[..] {
            [] => {}
            [only] => branches.push(only.clone()),
            _ => branches.push(Self::any_of(&plain)?),
        }
        Ok(Self::of(Source::AnyOf(branches), None))
    }

    /// The alternatives that `change` makes of these.
    pub(super) fn any_changed(
        branches: &[Constraint],
        change: impl FnMut(&Constraint) -> Result<Self>,
    ) -> Result<Self> {
        let changed: Vec<_> = branches.iter().map(change).collect::<Result<_>>()?;
        Self::any_of(&Vec::from_iter(&changed))
    }
}
