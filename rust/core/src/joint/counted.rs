//! Marks, which tell a counter when to move, and the patterns that can be rewritten with them.
//!
//! A mark is a token terminal that no vocabulary has. When a state offers one, it is taken at once
//! and all other ways on are dropped.

use rustc_hash::FxHashSet;

use super::tally::{Counter, Unit};
use crate::automaton::{Automaton, Lowered, Node, Symbol, Term, lower};
use crate::error::{Limited, Result};
use crate::expr::{Alphabet, ByteSet, Expr, ExprId, Exprs, TokenName, TokenPattern, TokenSource};

/// A smaller count makes too few states to matter.
const WORTH_COUNTING: u32 = if cfg!(test) { 2 } else { 4 };
const WIDE: u32 = if cfg!(test) { 2 } else { 26 };
const MOST_EXPRS: usize = 400;
const MOST_STATES: usize = 2000;

/// Each names a counter of its own side.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Count(u32),
    Restart(u32),
    /// Counts only if the text ends here. It is never taken.
    CountAtEnd(u32),
}

impl Mark {
    const KINDS: [fn(u32) -> Mark; 3] = [Mark::Count, Mark::Restart, Mark::CountAtEnd];

    pub(super) fn token(self) -> u32 {
        match self {
            Mark::Count(counter) => 3 * counter,
            Mark::Restart(counter) => 3 * counter + 1,
            Mark::CountAtEnd(counter) => 3 * counter + 2,
        }
    }

    pub fn expr(self, exprs: &mut Exprs) -> ExprId {
        let name = TokenName::Ids(vec![(self.token(), self.token())]);
        exprs.token(TokenPattern { name, negated: false })
    }

    /// The mark that `term` offers, of those that are `wanted`.
    pub(super) fn offered(
        automaton: &mut Automaton,
        term: Term,
        wanted: impl Fn(&Mark) -> bool,
    ) -> Limited<Option<Mark>> {
        let heads = automaton.items(term)?.map(|index| automaton.item(index).head);
        let mark = |head| {
            let Node::Token(set) = automaton.terms.node(head) else { return None };
            let token = automaton.token_set(set)[0];
            Some(Mark::KINDS[token as usize % 3](token / 3))
        };
        Ok(heads.filter_map(mark).find(wanted))
    }
}

/// Lowers marks.
pub(crate) struct Marks;

impl Marks {
    pub fn lower(exprs: &Exprs, roots: &[ExprId]) -> Result<Lowered> {
        lower(exprs, roots, &Alphabet::Bytes(ByteSet::ALL), &Marks)
    }
}

impl TokenSource for Marks {
    fn resolve(&self, pattern: &TokenPattern) -> Result<Vec<u32>> {
        let TokenName::Ids(ids) = &pattern.name else { unreachable!("a mark is an id") };
        Ok(vec![ids[0].0])
    }

    fn text(&self, _: u32) -> Option<&[u8]> {
        None
    }
}

/// Rewrites `before body{m,n} after` as a plain loop with a mark in each round, if every text
/// leaves no doubt of its count.
pub(crate) fn with_count_beside(source: &Exprs, root: ExprId) -> Option<(Exprs, ExprId, Counter)> {
    let is_plain = |expr: &Expr| {
        !matches!(expr, Expr::And(_) | Expr::Minus(_) | Expr::Shuffle(_)) && !expr.may_take_tokens()
    };
    if source.len() > MOST_EXPRS || !source.iter().all(is_plain) {
        return None;
    }
    let mut exprs = Exprs::default();
    let root = exprs.import(source, root);
    let parts = exprs.in_sequence(root, MOST_EXPRS);
    let repeat = |(at, &part): (usize, &ExprId)| match exprs[part] {
        Expr::Repeat { body, min, max } if holds_wide_class(&exprs, body) => {
            Some((max.unwrap_or(min), at, body, min, max))
        }
        _ => None,
    };
    let (size, at, body, min, max) = parts.iter().enumerate().filter_map(repeat).max()?;
    if size < WORTH_COUNTING {
        return None;
    }
    // In `.{1,80}\.` a full stop may be a round or not, but counts as one either way if the last
    // part is counted too.
    let following = parts.len() - at - 1;
    let mut tries = vec![0, following.min(1), following];
    tries.dedup();
    let (root, counter) = tries.into_iter().find_map(|also| {
        let mut marked = parts.clone();
        marked[at] = body;
        let is_class = |part: &ExprId| matches!(exprs[*part], Expr::Class(_));
        let counts_all = also + 1 == parts.len() && marked.iter().all(is_class);
        for part in &mut marked[at..=at + also] {
            let (with_mark, false) = mark_first(&mut exprs, *part, &mut { MOST_EXPRS })? else {
                return None;
            };
            *part = with_mark;
        }
        marked[at] = exprs.star(marked[at]);
        let root = exprs.seq(marked);
        let mut lowered = Marks::lower(&exprs, &[root]).ok()?;
        let counter = Counter {
            unit: if counts_all { Unit::Characters } else { Unit::Rounds },
            least: min + also as u32,
            most: max.map(|max| max + also as u32),
        };
        count_is_sure(&mut lowered.automaton, lowered.roots[0]).ok()?.then_some((root, counter))
    })?;
    Some((exprs, root, counter))
}

/// A repeat of digits or spaces lets few tokens through, so its counts are cheap as states.
fn holds_wide_class(exprs: &Exprs, body: ExprId) -> bool {
    let size = |&(first, last): &(char, char)| u32::from(last) - u32::from(first) + 1;
    exprs.reachable(body).into_iter().any(|id| {
        matches!(&exprs[id], Expr::Class(set) if set.ranges().iter().map(size).sum::<u32>() >= WIDE)
    })
}

/// The non-empty texts of `expr` with a mark after their first character, and whether it has the
/// empty text too.
fn mark_first(exprs: &mut Exprs, expr: ExprId, fuel: &mut usize) -> Option<(ExprId, bool)> {
    *fuel = fuel.checked_sub(1)?;
    let parts = exprs.parts(expr).to_vec();
    let mut options = Vec::new();
    let has_empty = match exprs[expr] {
        Expr::Class(_) => {
            let mark = Mark::Count(0).expr(exprs);
            options.push(exprs.seq([expr, mark]));
            false
        }
        Expr::Repeat { body, min, max } => {
            let (first, false) = mark_first(exprs, body, fuel)? else { return None };
            let others = exprs.repeat(body, min.saturating_sub(1), max.map(|max| max - 1));
            options.push(exprs.seq([first, others]));
            min == 0
        }
        Expr::Seq(_) => {
            for (index, &part) in parts.iter().enumerate() {
                let (first, has_empty) = mark_first(exprs, part, fuel)?;
                options.push(exprs.seq([&[first], &parts[index + 1..]].concat()));
                if !has_empty {
                    return Some((exprs.alt(options), false));
                }
            }
            true
        }
        _ => parts.into_iter().try_fold(false, |any_empty, part| {
            let (first, has_empty) = mark_first(exprs, part, fuel)?;
            options.push(first);
            Some(any_empty || has_empty)
        })?,
    };
    Some((exprs.alt(options), has_empty))
}

/// Whether each state that offers the mark offers nothing else.
fn count_is_sure(automaton: &mut Automaton, root: Term) -> Limited<bool> {
    let (mut seen, mut pending) = (FxHashSet::from_iter([Term::DEAD, root]), vec![root]);
    while let Some(term) = pending.pop() {
        let is_marked = automaton.step(term, Symbol::Token(Mark::Count(0).token()))?.is_live();
        let has_other =
            automaton.terms.is_accepting(term) || !automaton.first_bytes(term)?.is_empty();
        if is_marked && has_other || seen.len() > MOST_STATES || automaton.is_recursive(term) {
            return Ok(false);
        }
        for symbol in automaton.symbols(term)? {
            let next = automaton.step(term, symbol)?;
            pending.extend(seen.insert(next).then_some(next));
        }
    }
    Ok(true)
}
