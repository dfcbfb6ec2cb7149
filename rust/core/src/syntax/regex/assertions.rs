//! Word boundaries, and anchors that stand anywhere.
//!
//! An assertion sees only the *kinds* of the two characters around it. So a pattern becomes a
//! matrix: for the gap where it starts and the gap where it ends, the texts that lead from one to
//! the other. A sequence is then a product of matrices, a choice a sum, and a star a closure.

use std::collections::{BTreeMap, BTreeSet};

use regex_syntax::hir::{Hir, HirKind, Look, LookSet};
use regex_syntax::{is_word_byte, is_word_character};

use super::characters;
use crate::error::limits;
use crate::expr::{CharSet, ExprId, Exprs};

/// A kind of character, as one of its members. `None` is the edge of the text.
type Kind = Option<char>;
/// A place between characters: the kinds before and after it.
type Gap = (Kind, Kind);
type Matrix = BTreeMap<(Gap, Gap), ExprId>;
type Built = Result<Matrix, String>;

/// The texts that are a match of `hir` with a text of `margin`, empty or any, on each side.
pub(super) fn texts(exprs: &mut Exprs, hir: &Hir, margin: ExprId) -> Result<ExprId, String> {
    let classes = kinds_of_character(hir.properties().look_set());
    let mut builder = Builder { exprs, classes, work_left: limits::ASSERTION_WORK };
    let mut whole = builder.matrix(hir)?;
    if margin != ExprId::EMPTY {
        let any = builder.run(&CharSet::any(), 0, None);
        whole = builder.product(&any, &whole)?;
        whole = builder.product(&whole, &any)?;
    }
    whole.retain(|(start, end), _| start.0.is_none() && end.1.is_none());
    Ok(exprs.alt(Vec::from_iter(whole.into_values())))
}

/// Divides the characters as finely as `looks` can tell them apart.
fn kinds_of_character(looks: LookSet) -> Vec<CharSet> {
    let class = |pattern| match regex_syntax::parse(pattern).map(Hir::into_kind) {
        Ok(HirKind::Class(class)) => characters(&class),
        _ => unreachable!("these patterns are classes"),
    };
    let cuts = [
        looks.contains_anchor_line().then(|| CharSet::single('\n')),
        looks.contains_anchor_crlf().then(|| CharSet::single('\r')),
        looks.contains_word_ascii().then(|| class("[[:word:]]")),
        looks.contains_word_unicode().then(|| class(r"\w")),
    ];
    let mut kinds = vec![CharSet::any()];
    for cut in cuts.iter().flatten() {
        kinds = kinds.iter().flat_map(|kind| [kind.intersection(cut), kind.minus(cut)]).collect();
        kinds.retain(|kind| !kind.is_empty());
    }
    kinds
}

fn kind_of(class: &CharSet) -> Kind {
    Some(class.ranges()[0].0)
}

fn holds(look: Look, (before, after): Gap) -> bool {
    let is_word = |kind: Kind| match LookSet::singleton(look).contains_word_ascii() {
        true => kind.is_some_and(|c| u8::try_from(c).is_ok_and(is_word_byte)),
        false => kind.is_some_and(is_word_character),
    };
    let ends_line = |kind| matches!(kind, None | Some('\n' | '\r'));
    let splits_crlf = (before, after) == (Some('\r'), Some('\n'));
    match look {
        Look::Start => before.is_none(),
        Look::End => after.is_none(),
        Look::StartLF => matches!(before, None | Some('\n')),
        Look::EndLF => matches!(after, None | Some('\n')),
        Look::StartCRLF => ends_line(before) && !splits_crlf,
        Look::EndCRLF => ends_line(after) && !splits_crlf,
        Look::WordAscii | Look::WordUnicode => is_word(before) != is_word(after),
        Look::WordAsciiNegate | Look::WordUnicodeNegate => is_word(before) == is_word(after),
        Look::WordStartAscii | Look::WordStartUnicode => !is_word(before) && is_word(after),
        Look::WordEndAscii | Look::WordEndUnicode => is_word(before) && !is_word(after),
        Look::WordStartHalfAscii | Look::WordStartHalfUnicode => !is_word(before),
        Look::WordEndHalfAscii | Look::WordEndHalfUnicode => !is_word(after),
    }
}

struct Builder<'a> {
    exprs: &'a mut Exprs,
    /// The characters of each kind.
    classes: Vec<CharSet>,
    work_left: usize,
}

impl Builder<'_> {
    fn matrix(&mut self, hir: &Hir) -> Built {
        match hir.kind() {
            HirKind::Empty => Ok(self.empty_where(|_| true)),
            HirKind::Look(look) => Ok(self.empty_where(|gap| holds(*look, gap))),
            HirKind::Literal(literal) => Ok(self.literal(&String::from_utf8_lossy(&literal.0))),
            HirKind::Class(class) => Ok(self.run(&characters(class), 1, Some(1))),
            HirKind::Capture(group) => self.matrix(&group.sub),
            HirKind::Repetition(repeat) => match repeat.sub.kind() {
                HirKind::Class(class) => Ok(self.run(&characters(class), repeat.min, repeat.max)),
                _ => {
                    let body = self.matrix(&repeat.sub)?;
                    self.repeat(body, repeat.min, repeat.max)
                }
            },
            HirKind::Concat(parts) => {
                parts.iter().try_rfold(self.empty_where(|_| true), |tail, part| {
                    let head = self.matrix(part)?;
                    self.product(&head, &tail)
                })
            }
            HirKind::Alternation(options) => {
                let mut entries = Vec::new();
                for option in options {
                    entries.extend(self.matrix(option)?);
                }
                Ok(self.sum(entries))
            }
        }
    }

    /// Every pair of kinds.
    fn gaps(&self) -> impl Iterator<Item = Gap> {
        let kinds = || self.classes.iter().map(kind_of).chain([None]);
        kinds().flat_map(move |before| kinds().map(move |after| (before, after)))
    }

    fn empty_where(&self, test: impl Fn(Gap) -> bool) -> Matrix {
        self.gaps().filter(|&gap| test(gap)).map(|gap| ((gap, gap), ExprId::EMPTY)).collect()
    }

    /// The entries for texts that begin and end with these kinds, wherever they stand.
    fn anywhere(&self, first: Kind, last: Kind, texts: ExprId) -> Matrix {
        self.gaps().map(|(before, after)| (((before, first), (last, after)), texts)).collect()
    }

    fn literal(&mut self, text: &str) -> Matrix {
        let texts = self.exprs.literal(text);
        let kind = |c: Option<char>| {
            kind_of(self.classes.iter().find(|k| c.is_some_and(|c| k.contains(c)))?)
        };
        self.anywhere(kind(text.chars().next()), kind(text.chars().next_back()), texts)
    }

    /// A repeated class. Only its first and last characters are split by kind, so it stays a loop.
    fn run(&mut self, set: &CharSet, min: u32, max: Option<u32>) -> Matrix {
        let split = |kind| (kind_of(kind), self.exprs.class(set.intersection(kind)));
        let ends: Vec<_> = self.classes.iter().map(split).collect();
        let class = self.exprs.class(set.clone());
        let middle = match max {
            Some(..2) => ExprId::NOTHING,
            _ => self.exprs.repeat(class, min.saturating_sub(2), max.map(|max| max - 2)),
        };
        let mut entries = Vec::from_iter(self.empty_where(|_| min == 0));
        for &(first, head) in &ends {
            if min <= 1 && max != Some(0) {
                entries.extend(self.anywhere(first, first, head));
            }
            for &(last, tail) in &ends {
                let texts = self.exprs.seq([head, middle, tail]);
                entries.extend(self.anywhere(first, last, texts));
            }
        }
        self.sum(entries)
    }

    fn sum(&mut self, mut entries: Vec<((Gap, Gap), ExprId)>) -> Matrix {
        entries.retain(|entry| entry.1 != ExprId::NOTHING);
        entries.sort_unstable();
        let cells = entries.chunk_by(|a, b| a.0 == b.0);
        cells
            .map(|cell| (cell[0].0, self.exprs.alt(Vec::from_iter(cell.iter().map(|e| e.1)))))
            .collect()
    }

    fn product(&mut self, heads: &Matrix, tails: &Matrix) -> Built {
        let mut entries = Vec::new();
        for (&(start, middle), &head) in heads {
            let row =
                tails.range((middle, (None, None))..).take_while(|(gaps, _)| gaps.0 == middle);
            entries
                .extend(row.map(|(gaps, &tail)| ((start, gaps.1), self.exprs.seq([head, tail]))));
        }
        self.work_left = self.work_left.checked_sub(entries.len()).ok_or_else(|| {
            let limit = limits::ASSERTION_WORK;
            format!("the word boundaries and inner anchors take over {limit} steps to resolve, the limit")
        })?;
        Ok(self.sum(entries))
    }

    fn repeat(&mut self, body: Matrix, min: u32, max: Option<u32>) -> Built {
        let rest = match max {
            Some(max) => self.at_most(&body, max - min)?,
            None => self.closure(body.clone())?,
        };
        let required = self.power(&body, min)?;
        self.product(&required, &rest)
    }

    fn power(&mut self, body: &Matrix, count: u32) -> Built {
        if count == 0 {
            return Ok(self.empty_where(|_| true));
        }
        let half = self.power(body, count / 2)?;
        let even = self.product(&half, &half)?;
        if count % 2 == 1 { self.product(body, &even) } else { Ok(even) }
    }

    /// Each number of rounds is spelt in one way only: fewer than `half`, or `half` and the rest.
    fn at_most(&mut self, body: &Matrix, count: u32) -> Built {
        if count == 0 {
            return self.power(body, 0);
        }
        let half = count.div_ceil(2);
        let fewer = self.at_most(body, half - 1)?;
        let mut more = self.power(body, half)?;
        more = self.product(&more, &fewer)?;
        let last = if count.is_multiple_of(2) { self.power(body, count)? } else { Matrix::new() };
        Ok(self.sum(fewer.into_iter().chain(more).chain(last).collect()))
    }

    /// Any number of rounds, by Kleene's algorithm.
    fn closure(&mut self, mut paths: Matrix) -> Built {
        for via in paths.keys().map(|gaps| gaps.0).collect::<BTreeSet<_>>() {
            let cycles =
                paths.get(&(via, via)).map_or(ExprId::EMPTY, |&cycle| self.exprs.star(cycle));
            let mut into = paths.clone();
            into.retain(|gaps, _| gaps.1 == via);
            let into = self.product(&into, &Matrix::from([((via, via), cycles)]))?;
            let through = self.product(&into, &paths)?;
            paths = self.sum(paths.into_iter().chain(through).collect());
        }
        let none = self.empty_where(|_| true);
        Ok(self.sum(paths.into_iter().chain(none).collect()))
    }
}
