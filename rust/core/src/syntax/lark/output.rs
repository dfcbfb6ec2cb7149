//! The expressions that have been written so far, and the work that they took.

use rustc_hash::FxHashMap;

use super::tree::Name;
use crate::error::{Error, Fault, Kind, Result, limits};
use crate::expr::{ExprId, Exprs};
use crate::sync::pace;

/// A rule with `stop=`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stop<'a> {
    pub name: Name<'a>,
    pub rule: ExprId,
    pub marker: ExprId,
}

/// What a grammar and its `%lark` blocks write together.
pub(super) struct Output<'a> {
    pub source: &'a str,
    pub exprs: Exprs,
    /// The name of each definition's rule.
    pub defined: FxHashMap<ExprId, Name<'a>>,
    /// Each terminal with the ignored text around it, and without.
    pub terminals: FxHashMap<ExprId, ExprId>,
    pub stops: Vec<Stop<'a>>,
    /// What is costly to write, by its place, since a template may hold it.
    pub written: FxHashMap<usize, ExprId>,
    pub patterns: FxHashMap<(&'a str, &'a str), ExprId>,
    steps: usize,
}

impl<'a> Output<'a> {
    pub fn new(source: &'a str) -> Self {
        let (exprs, defined, terminals, stops, written, patterns, steps) = Default::default();
        Output { source, exprs, defined, terminals, stops, written, patterns, steps }
    }

    pub fn placed(&self, at: usize, fault: Fault) -> Error {
        fault.at(self.source, at).into()
    }

    /// Counts `steps` against the limit, as every expression counts too.
    pub fn spend(&mut self, at: usize, steps: usize) -> Result<()> {
        (self.steps..self.steps + steps).for_each(pace);
        self.steps += steps;
        let limit = limits::LARK_WORK;
        if self.steps + self.exprs.len() > limit {
            let message = format!(
                "the grammar, with its templates, regexes and schemas, takes over {limit} steps to \
                 write out, the limit"
            );
            return Err(self.placed(at, Kind::Limit.fault(message)));
        }
        Ok(())
    }
}
