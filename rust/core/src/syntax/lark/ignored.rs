//! The text of `%ignore`. A *gap* of it opens the grammar and follows each terminal, so no two meet.
//!
//! A comment that takes all but line ends must run to one. If it could end anywhere, the rest of
//! its line could be read as terminals, and a text would match that no parser accepts.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::literals::LINE_ENDS;
use crate::automaton::Lowered;
use crate::constraint::lower_plainly;
use crate::error::Result;
use crate::expr::{CharSet, Expr, ExprId, Exprs};

pub(super) struct Spacing {
    has_gaps: bool,
    /// For each terminal, the rule that will add its gap.
    spaced: IndexMap<ExprId, ExprId, FxBuildHasher>,
}

impl Spacing {
    pub fn new(has_gaps: bool) -> Self {
        Spacing { has_gaps, spaced: IndexMap::default() }
    }

    /// `terminal` as it stands in a rule.
    pub fn spaced(&mut self, exprs: &mut Exprs, terminal: ExprId) -> ExprId {
        if self.has_gaps {
            *self.spaced.entry(terminal).or_insert_with(|| exprs.rule())
        } else {
            terminal
        }
    }

    /// The whole text of `start`. Every terminal must have been defined.
    pub fn finish(self, exprs: &mut Exprs, ignored: Vec<ExprId>, start: ExprId) -> Result<ExprId> {
        if !self.has_gaps {
            return Ok(start);
        }
        let Pieces { blanks, comments, others } = Pieces::of(exprs, ignored);
        let (comment, other) = (exprs.alt(comments), exprs.alt(others));
        let followers = Vec::from_iter(self.spaced.keys().copied().chain([comment, other]));
        let on_new_line = match comment {
            ExprId::NOTHING => FxHashMap::default(),
            _ => starting_with_line_end(exprs, &followers)?,
        };
        let on_new_line = |id| on_new_line.get(&id).copied().unwrap_or(ExprId::NOTHING);
        let more_comments = repeated(exprs, on_new_line(comment));
        let comments = exprs.seq([comment, more_comments]);

        let blank_line_end = exprs.class(blanks.intersection(&CharSet::from_iter(LINE_ENDS)));
        let line_end = exprs.alt([blank_line_end, on_new_line(other)]);
        let whole_comments = exprs.seq([comments, line_end]);
        let (blank, piece) = (exprs.class(blanks), exprs.alt([other, whole_comments]));
        // With the blanks as a loop of their own, their masks are shared.
        let blanks = repeated(exprs, blank);
        let round = exprs.seq([piece, blanks]);
        let rounds = repeated(exprs, round);
        let gap = exprs.seq([blanks, rounds]);

        for (terminal, rule) in self.spaced {
            let after_comments = exprs.seq([comments, on_new_line(terminal)]);
            let either = exprs.alt([terminal, after_comments]);
            let body = exprs.seq([either, gap]);
            exprs.define(rule, body);
        }
        let last_comments = exprs.optional(comments);
        Ok(exprs.seq([gap, start, last_comments]))
    }
}

fn repeated(exprs: &mut Exprs, body: ExprId) -> ExprId {
    if body == ExprId::NOTHING { ExprId::EMPTY } else { exprs.star(body) }
}

/// What a gap is made of, without the repeats that the gap's own makes needless.
struct Pieces {
    blanks: CharSet,
    /// Those that run to the end of their line.
    comments: Vec<ExprId>,
    others: Vec<ExprId>,
}

impl Pieces {
    fn of(exprs: &Exprs, mut pending: Vec<ExprId>) -> Self {
        let (mut ranges, mut comments, mut others) = (Vec::new(), Vec::new(), Vec::new());
        let mut seen = FxHashSet::from_iter([ExprId::EMPTY]);
        while let Some(id) = pending.pop() {
            match &exprs[id] {
                _ if !seen.insert(id) => {}
                Expr::Rule(_) | Expr::Guest(_) | Expr::Alt(_) | Expr::Repeat { min: 0 | 1, .. } => {
                    pending.extend(exprs.parts(id));
                }
                Expr::Class(set) => ranges.extend(set.ranges()),
                _ if takes_rest_of_line(exprs, id) => comments.push(id),
                _ => others.push(id),
            }
        }
        Pieces { blanks: CharSet::from_ranges(ranges), comments, others }
    }
}

/// Whether `id` ends in `.*`, `[^\r\n]+` or the like.
fn takes_rest_of_line(exprs: &Exprs, id: ExprId) -> bool {
    // A given rule may be recursive, so the descent is bounded.
    let last_part = |id| {
        let inner = |&id: &ExprId| match exprs[id] {
            Expr::Seq(_) | Expr::Rule(_) => exprs.parts(id).last().copied(),
            _ => None,
        };
        std::iter::successors(Some(id), inner).take(100).last().unwrap_or(id)
    };
    let Expr::Repeat { mut body, max: None, .. } = exprs[last_part(id)] else { return false };
    if let Expr::Rule(_) = exprs[body] {
        body = exprs.parts(body)[0];
    }
    let in_line = CharSet::from_iter(LINE_ENDS).negated();
    matches!(&exprs[body], Expr::Class(set) if !set.contains('\n') && in_line.minus(set).is_empty())
}

/// The texts that begin with a line end, for those of `ids` that have any. Few do, and only they
/// cost an intersection.
fn starting_with_line_end(exprs: &mut Exprs, ids: &[ExprId]) -> Result<FxHashMap<ExprId, ExprId>> {
    let Lowered { mut automaton, roots, .. } = lower_plainly(exprs, ids)?;
    let line_end = exprs.class(CharSet::from_iter(LINE_ENDS));
    let mut found = FxHashMap::default();
    for (&id, root) in ids.iter().zip(roots) {
        automaton.begin_step();
        let first = automaton.first_bytes(root)?;
        if first.contains(b'\n') || first.contains(b'\r') {
            let any_text = exprs.any_text();
            let on_new_line = exprs.seq([line_end, any_text]);
            found.insert(id, exprs.and([id, on_new_line]));
        }
    }
    Ok(found)
}
