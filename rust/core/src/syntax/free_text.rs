//! Free text that lacks some strings, such as the markers that would end it.

use crate::error::{Kind, Result, limits};
use crate::expr::{CharSet, ExprId, Exprs};

/// The texts in which one of `strings` occurs.
pub(super) fn holding(exprs: &mut Exprs, strings: &[impl AsRef<str>]) -> ExprId {
    let any_text = exprs.any_text();
    let spelt = |string: &str| [exprs.chars(string), vec![any_text]].concat();
    let sequences = strings.iter().map(AsRef::as_ref).map(spelt).collect();
    let one = exprs.prefix_tree(sequences);
    exprs.seq([any_text, one])
}

/// The beginnings of `strings` that `marker` would finish before its own end. After free text that
/// ends in one, `marker` would not be the first to occur, as `@@` is not in `@@@`.
pub(super) fn false_starts<'a>(
    strings: &'a [impl AsRef<str>],
    marker: &str,
) -> Result<Vec<&'a str>> {
    let check = |bytes: usize| {
        let limit = limits::MARKER_BYTES;
        let message =
            || format!("the strings that end free text take over {limit} bytes, the limit");
        if bytes > limit { Err(Kind::Limit.error(message())) } else { Ok(()) }
    };
    check(strings.iter().map(|string| string.as_ref().len()).sum())?;
    let mut starts: Vec<&str> = Vec::new();
    for string in strings.iter().map(AsRef::as_ref) {
        let cuts = string.char_indices().skip(1).map(|(at, _)| string.split_at(at));
        let finished =
            cuts.filter(|(_, rest)| rest.len() < marker.len() && marker.starts_with(rest));
        starts.extend(finished.map(|(start, _)| start));
    }
    check(starts.iter().map(|start| start.len()).sum())?;
    Ok(starts)
}

/// The texts that hold one of `strings`, or end in one of `endings`.
pub(super) fn spoilt(exprs: &mut Exprs, strings: &[impl AsRef<str>], endings: &[&str]) -> ExprId {
    let sequences = endings.iter().map(|ending| exprs.chars(ending)).collect();
    let parts = [exprs.any_text(), exprs.prefix_tree(sequences)];
    let options = [holding(exprs, strings), exprs.seq(parts)];
    exprs.alt(options)
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct FreeText<'a> {
    pub excluded: &'a [&'a str],
    /// What it may not end in.
    pub endings: &'a [&'a str],
    pub max_characters: Option<u32>,
    /// Where special tokens may stand in it: the ids of those that may not.
    pub barred_tokens: Option<&'a [u32]>,
}

impl FreeText<'_> {
    pub fn write(self, exprs: &mut Exprs) -> ExprId {
        let any = exprs.class(CharSet::any());
        // A passage reaches back to whatever is before it, so even no text must be a term of its own.
        let (kept, removed) = match self.max_characters {
            Some(0) => (exprs.optional(any), any),
            most => (exprs.repeat(any, 0, most), spoilt(exprs, self.excluded, self.endings)),
        };
        let text = exprs.minus(kept, removed);
        let Some(barred) = self.barred_tokens else { return text };
        let passage = exprs.passage(self.excluded, barred);
        exprs.seq([text, passage])
    }
}
