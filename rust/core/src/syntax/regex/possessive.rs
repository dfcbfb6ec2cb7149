//! A possessive repeat never gives back what it took. It matches just what a plain one does if
//! the next character settles each choice in it, and is refused otherwise.

use regex_syntax::hir::{Hir, HirKind, Look};

use super::characters;
use super::spellings::POSSESSIVE;
use crate::expr::CharSet;

/// On failure, the offset of a repeat's `+`.
pub(super) fn check(hir: &Hir) -> Result<(), usize> {
    walk(hir, &CharSet::default(), None)
}

/// The characters that can come first in `hir` and then `follow`.
fn first(hir: &Hir, follow: &CharSet) -> CharSet {
    let none = CharSet::default();
    match hir.kind() {
        HirKind::Empty | HirKind::Look(Look::End) => follow.clone(),
        // Giving a character back may be what makes it hold.
        HirKind::Look(_) => CharSet::any(),
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).chars().take(1).collect(),
        HirKind::Class(class) => characters(class),
        HirKind::Capture(group) => first(&group.sub, follow),
        HirKind::Repetition(repeat) if repeat.min == 0 => first(&repeat.sub, follow).union(follow),
        HirKind::Repetition(repeat) => first(&repeat.sub, follow),
        HirKind::Concat(parts) => {
            parts.iter().rfold(follow.clone(), |follow, part| first(part, &follow))
        }
        HirKind::Alternation(options) => {
            options.iter().fold(none, |all, option| all.union(&first(option, follow)))
        }
    }
}

/// `within` is the offset of the innermost possessive repeat around `hir`.
fn walk(hir: &Hir, follow: &CharSet, within: Option<usize>) -> Result<(), usize> {
    let require = |is_settled: bool| within.filter(|_| !is_settled).map_or(Ok(()), Err);
    let may_be_empty = |hir: &Hir| hir.properties().minimum_len() == Some(0);
    match hir.kind() {
        _ if within.is_none() && hir.properties().explicit_captures_len() == 0 => Ok(()),
        HirKind::Capture(group) => {
            let offset =
                group.name.as_ref().and_then(|name| name.strip_prefix(POSSESSIVE)?.parse().ok());
            walk(&group.sub, follow, offset.or(within))
        }
        HirKind::Repetition(repeat) => {
            let again = first(&repeat.sub, &CharSet::default());
            let is_apart = again.intersection(follow).is_empty() && !may_be_empty(&repeat.sub);
            require(repeat.max == Some(repeat.min) || repeat.greedy && is_apart)?;
            let after_round = if repeat.max == Some(1) { follow } else { &again.union(follow) };
            walk(&repeat.sub, after_round, within)
        }
        HirKind::Concat(parts) => {
            let step =
                |follow: CharSet, part| walk(part, &follow, within).map(|()| first(part, &follow));
            parts.iter().try_rfold(follow.clone(), step).map(drop)
        }
        HirKind::Alternation(options) => {
            let mut earlier = CharSet::default();
            for (index, option) in options.iter().enumerate() {
                let own = first(option, follow);
                require(earlier.intersection(&own).is_empty())?;
                require(!may_be_empty(option) || index + 1 == options.len())?;
                earlier = earlier.union(&own);
                walk(option, follow, within)?;
            }
            Ok(())
        }
        _ => Ok(()),
    }
}
