//! The sets of strings that `pattern` and `format` stand for, before JSON's escapes.

use std::sync::Arc;

use super::shape::Count;
use super::{Outcome, Refusal, ecma};
use crate::constraint::Constraint;
use crate::error::Error;
use crate::expr::{CharSet, Expr, ExprId, Exprs, Guest};
use crate::syntax::free_text::holding;
use crate::syntax::regex;

#[derive(Debug)]
pub(super) struct Pattern {
    pub exprs: Exprs,
    pub root: ExprId,
    /// It stands for a larger set, so a string that it lacks may still be in that set.
    pub is_partial: bool,
    /// The one that it was made of.
    constraint: Option<Constraint>,
    /// For each expression, bounds on its length in characters.
    lengths: Vec<Count>,
}

impl Pattern {
    pub fn new(exprs: Exprs, root: ExprId) -> Self {
        let mut lengths: Vec<Count> = Vec::with_capacity(exprs.len());
        for expr in exprs.iter() {
            let of = |id: &ExprId| lengths[id.index()];
            lengths.push(match expr {
                Expr::Class(_) => Count::exactly(1),
                Expr::Seq(parts) => parts.iter().map(of).fold(Count::exactly(0), Count::plus),
                Expr::Alt(options) => {
                    options.iter().map(of).reduce(Count::hull).unwrap_or_default()
                }
                Expr::And(parts) => parts.iter().map(of).fold(Count::default(), Count::meet),
                Expr::Minus([kept, _]) | Expr::Guest(Guest { body: kept, .. }) => of(kept),
                &Expr::Repeat { body, min, max } => of(&body).times(Count { min, max }),
                _ => Count::default(),
            });
        }
        Pattern { exprs, root, is_partial: false, constraint: None, lengths }
    }

    /// The strings in which the ECMA-262 pattern `source` is found.
    pub fn search(source: &str) -> Result<Self, String> {
        let searches = ecma::translate(source)?;
        let mut exprs = Exprs::default();
        let margin = exprs.any_text();
        let mut texts = |pattern: &String| {
            regex::texts(&mut exprs, &regex::parse(pattern).map_err(|fault| fault.message)?, margin)
        };
        let all: Vec<_> = searches.all.iter().map(&mut texts).collect::<Result<_, _>>()?;
        let none: Vec<_> = searches.none.iter().map(&mut texts).collect::<Result<_, _>>()?;
        let (all, none) = (exprs.and(all), exprs.alt(none));
        let root = exprs.minus(all, none);
        Ok(Self::new(exprs, root))
    }

    pub fn of_constraint(constraint: &Constraint) -> Outcome<Arc<Self>> {
        let mut exprs = Exprs::default();
        let root = constraint.import_into(&mut exprs);
        if exprs.iter().any(Expr::may_take_tokens) {
            return Err(Refusal::new(
                "is given a constraint that names tokens, which a JSON string can't hold",
            ));
        }
        Ok(Pattern { constraint: Some(constraint.clone()), ..Self::new(exprs, root) }.into())
    }

    pub fn is_guest(&self) -> bool {
        self.constraint.as_ref().is_some_and(Constraint::is_guest)
    }

    /// One constraint for the strings of this `length` that are in all of `patterns`.
    pub fn joined(patterns: &[&Pattern], length: Count) -> Result<Constraint, Error> {
        let of_pattern = |pattern: &&Pattern| {
            let written = || Constraint::new(pattern.exprs.clone(), pattern.root);
            pattern.constraint.clone().map_or_else(written, Ok)
        };
        let mut parts: Vec<_> = patterns.iter().map(of_pattern).collect::<Result<_, _>>()?;
        if length != Count::default() {
            let mut exprs = Exprs::default();
            let character = exprs.class(CharSet::any());
            let root = exprs.repeat(character, length.min, length.max);
            parts.push(Constraint::new(exprs, root)?);
        }
        Constraint::all_of(&Vec::from_iter(&parts))
    }

    /// The strings in which none of `excluded` occurs.
    pub fn lacking(excluded: &[&str]) -> Arc<Self> {
        let mut exprs = Exprs::default();
        let (any_text, removed) = (exprs.any_text(), holding(&mut exprs, excluded));
        let root = exprs.minus(any_text, removed);
        Self::new(exprs, root).into()
    }

    /// Its expressions, and the ranges of its classes.
    pub fn size(&self) -> usize {
        let size = |expr: &Expr| if let Expr::Class(set) = expr { set.ranges().len() } else { 1 };
        self.exprs.iter().map(size).sum()
    }

    pub fn length(&self) -> Count {
        self.lengths[self.root.index()]
    }

    /// The strings of this length, if only one run of single characters can vary in length.
    /// Changing its counts spares an intersection, whose masks cost more.
    pub fn with_length(&self, length: Count) -> Option<Pattern> {
        let (mut parts, mut pending) = (Vec::new(), vec![self.root]);
        let is_fixed = |id: ExprId| self.lengths[id.index()].is_exact();
        while let Some(id) = pending.pop() {
            match &self.exprs[id] {
                Expr::Seq(inner) if !is_fixed(id) => pending.extend(inner.iter().rev()),
                _ => parts.push(id),
            }
            if parts.len() > self.exprs.len() {
                return None;
            }
        }
        let run = parts.iter().position(|&part| !is_fixed(part))?;
        let Expr::Repeat { body, min, max } = self.exprs[parts[run]] else { return None };
        if self.lengths[body.index()] != Count::exactly(1)
            || !parts[run + 1..].iter().all(|&part| is_fixed(part))
        {
            return None;
        }
        let rounds = length.less(self.length().min - min)?.meet(Count { min, max });
        let mut exprs = self.exprs.clone();
        parts[run] = exprs.repeat(body, rounds.min, rounds.max);
        let root = exprs.seq(parts);
        Some(Pattern::new(exprs, root))
    }
}
