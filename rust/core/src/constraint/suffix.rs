//! Sides that run beside each other before something else, as a lesson does before a signature.

use super::{Constraint, Source};
use crate::automaton::Term;
use crate::error::Result;
use crate::expr::Exprs;
use crate::sync::pace;

#[derive(Debug)]
pub(crate) struct Suffix {
    /// It is split, or is so after a prefix.
    pub body: Constraint,
    /// It runs as its whole form.
    pub tail: Constraint,
}

impl Constraint {
    pub(crate) fn suffix(&self) -> Option<&Suffix> {
        match &self.0.source {
            Source::Suffixed(suffix) => Some(suffix),
            _ => None,
        }
    }

    /// A text of this, and then one of `tail`.
    pub(super) fn followed_by(&self, tail: &Constraint) -> Result<Self> {
        match &self.0.source {
            Source::AnyOf(branches) => {
                Self::any_changed(branches, |branch| branch.followed_by(tail))
            }
            _ if tail.runs_sides() => Self::joined(&[self, tail], Exprs::seq),
            Source::Suffixed(first) => {
                first.body.followed_by(&Self::joined(&[&first.tail, tail], Exprs::seq)?)
            }
            _ if self.sides().is_none() => Self::joined(&[self, tail], Exprs::seq),
            _ => {
                let suffix = Suffix { body: self.clone(), tail: tail.clone() };
                Ok(Self::of(Source::Suffixed(suffix), None))
            }
        }
    }
}

impl Suffix {
    pub(super) fn matches(&self, text: &str) -> Result<bool> {
        self.tail.whole()?.with_reader(|_, automaton, root| {
            let text = self.body.prefix().map_or(Ok(Some(text)), |prefix| prefix.strip(text))?;
            let (Some(text), Some(split)) = (text, self.body.sides()) else { return Ok(false) };
            split.with_solver(|solver| {
                let (mut body, mut tail, mut bytes) =
                    (Some(solver.start()?), Term::DEAD, text.bytes());
                loop {
                    if body.as_ref().is_some_and(|place| solver.is_accepting(place)) {
                        tail = automaton.terms.alt(&[tail, root]);
                    }
                    let Some(byte) = bytes.next() else {
                        return Ok(automaton.terms.is_accepting(tail));
                    };
                    pace(bytes.len());
                    solver.begin_step();
                    automaton.begin_step();
                    body = body.map_or(Ok(None), |place| solver.run(&place, &[byte]))?;
                    tail = automaton.next(tail, byte)?;
                }
            })
        })
    }
}
