//! Sides that run beside each other only after a prefix, as a lesson does after a model's thoughts.

use std::sync::Arc;

use super::{Constraint, Form, Source, Suffix};
use crate::automaton::Term;
use crate::error::Result;
use crate::expr::{ExprId, Exprs};

#[derive(Debug)]
pub(crate) struct Prefix {
    /// Its roots are the prefix, none of whose texts is empty or begins another, and any text.
    pub form: Arc<Form>,
    /// It is split.
    pub rest: Constraint,
}

impl Constraint {
    pub(crate) fn prefix(&self) -> Option<&Prefix> {
        match &self.0.source {
            Source::Prefixed(prefix) => Some(prefix),
            _ => None,
        }
    }

    /// A text of `prefix` and then one of `rest`. No text of `prefix` is empty or begins another.
    pub(crate) fn prefixed(mut exprs: Exprs, prefix: ExprId, rest: &Constraint) -> Result<Self> {
        match &rest.0.source {
            Source::AnyOf(branches) => {
                Self::any_changed(branches, |branch| Self::prefixed(exprs.clone(), prefix, branch))
            }
            Source::Suffixed(Suffix { body, tail }) => {
                Self::prefixed(exprs, prefix, body)?.followed_by(tail)
            }
            Source::Prefixed(inner) => {
                let parts = [prefix, inner.form.import_into(&mut exprs)];
                let both = exprs.seq(parts);
                Self::prefixed(exprs, both, &inner.rest)
            }
            _ if rest.split().is_none() => {
                let parts = [prefix, rest.import_into(&mut exprs)];
                let root = exprs.seq(parts);
                Constraint::new(exprs, root)
            }
            _ => {
                let roots = vec![prefix, exprs.any_text()];
                let form = Form::new(exprs.into(), roots)?;
                Ok(Self::of(Source::Prefixed(Prefix { form, rest: rest.clone() }), None))
            }
        }
    }

    /// Whether it is small, and none of its texts is empty or begins another.
    pub(super) fn ends_surely(&self) -> bool {
        let is_written = matches!(self.0.source, Source::Written(..))
            && self.split().is_none()
            && self.host().is_none();
        is_written
            && self.with_reader(|_, automaton, root| {
                automaton.begin_step();
                Ok(root != Term::END && automaton.ends_surely(root)?)
            }) == Ok(true)
    }
}

impl Prefix {
    /// What is left of `text` after the prefix, if it begins with one.
    pub(super) fn strip<'a>(&self, text: &'a str) -> Result<Option<&'a str>> {
        let (mut automaton, mut term) = (self.form.borrow_reader(), self.form.plain.roots[0]);
        let mut chars = text.chars();
        while term.is_live() && !automaton.terms.is_accepting(term) {
            let Some(c) = chars.next() else { break };
            automaton.begin_step();
            term = automaton.run(term, c.encode_utf8(&mut [0; 4]).as_bytes())?;
        }
        let rest = automaton.terms.is_accepting(term).then_some(chars.as_str());
        self.form.return_reader(automaton);
        Ok(rest)
    }
}
