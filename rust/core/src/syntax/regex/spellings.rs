//! Rewrites a pattern before it is translated, and finds the way back to its places.

use std::ops::Range;
use std::sync::LazyLock;

use regex_syntax::ast::{self, Ast, ClassSet, ClassSetItem, RepetitionKind};

use crate::expr::CharSet;

/// The name of a group that stands for a possessive repeat begins so.
pub(super) const POSSESSIVE: &str = "__possessive_";

static CASED: LazyLock<CharSet> =
    LazyLock::new(|| CharSet::of_pattern(r"[\p{Changes_When_Casemapped}\p{Cased}]"));

/// Stretches of a pattern, each with what takes its place.
#[derive(Debug, Default)]
pub(super) struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.0.push((at..at, text.into()));
    }

    pub fn apply(&mut self, pattern: &str) -> String {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut edited, mut copied) = (String::with_capacity(pattern.len()), 0);
        for (range, text) in &self.0 {
            edited.extend([&pattern[copied..range.start], text]);
            copied = range.end;
        }
        edited + &pattern[copied..]
    }

    /// The place before the edits of `offset`, a place after them.
    pub fn origin(&self, mut offset: usize) -> usize {
        for (range, text) in &self.0 {
            if offset < range.start + text.len() {
                return offset.min(range.start);
            }
            offset = offset + range.len() - text.len();
        }
        offset
    }

    /// From Python's `\Z`, `{,}` and bare `{` to Rust's spellings.
    pub fn for_python(pattern: &str) -> Self {
        let (mut edits, mut chars) = (Edits::default(), pattern.char_indices());
        while let Some((at, c)) = chars.next() {
            let rest = &pattern[at + c.len_utf8()..];
            match (c, (c == '\\').then(|| chars.next()).flatten()) {
                (_, Some((_, 'Z'))) => edits.0.push((at..at + 2, r"\z".into())),
                (_, Some((_, 'p' | 'P' | 'x' | 'u' | 'U' | 'b'))) if rest[1..].starts_with('{') => {
                    chars.next();
                }
                ('{', _) if rest.starts_with(",}") => edits.insert(at + 1, "0"),
                ('{', _) if !is_count(rest) => edits.insert(at, r"\"),
                _ => {}
            }
        }
        edits
    }

    /// Puts each possessive repeat in a group that names it. If the pattern ignores case, it also
    /// exempts the classes that this can't change, since folding a large one takes milliseconds.
    pub fn for_translation(ast: &Ast) -> Self {
        let Ok(found) = ast::visit(ast, Finder::default());
        found
    }
}

/// Whether `rest`, which follows a `{`, goes on as a count does.
fn is_count(rest: &str) -> bool {
    let inside =
        rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',' || c.is_whitespace());
    inside.starts_with('}')
        && rest[..rest.len() - inside.len()].contains(|c: char| c.is_ascii_digit())
}

#[derive(Default)]
struct Finder {
    edits: Edits,
    may_ignore_case: bool,
}

impl ast::Visitor for Finder {
    type Output = Edits;
    type Err = std::convert::Infallible;

    fn finish(self) -> Result<Edits, Self::Err> {
        Ok(self.edits)
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), Self::Err> {
        let ignores_case =
            |flags: &ast::Flags| flags.flag_state(ast::Flag::CaseInsensitive) == Some(true);
        match ast {
            Ast::Flags(set) => self.may_ignore_case |= ignores_case(&set.flags),
            Ast::Group(group) => self.may_ignore_case |= group.flags().is_some_and(ignores_case),
            Ast::Repetition(outer)
                if outer.op.kind == RepetitionKind::OneOrMore
                    && matches!(*outer.ast, Ast::Repetition(_)) =>
            {
                let ast::Span { start, end } = outer.op.span;
                self.edits
                    .insert(outer.span.start.offset, format!("(?P<{POSSESSIVE}{}>", start.offset));
                self.edits.0.push((start.offset..end.offset, ")".into()));
            }
            Ast::ClassBracketed(class) if self.may_ignore_case && has_both_cases(&class.kind) => {
                self.edits.insert(class.span.start.offset, "(?-i:");
                self.edits.insert(class.span.end.offset, ")");
            }
            _ => {}
        }
        Ok(())
    }
}

/// Whether each part of a class holds its letters in every case. The parser bounds the depth.
fn has_both_cases(set: &ClassSet) -> bool {
    fn of_item(item: &ClassSetItem) -> bool {
        let of_range = |first, last| {
            let range = CharSet::range(first, last);
            range.intersection(&CASED).in_any_case().minus(&range).is_empty()
        };
        match item {
            ClassSetItem::Empty(_) | ClassSetItem::Perl(_) => true,
            ClassSetItem::Literal(literal) => of_range(literal.c, literal.c),
            ClassSetItem::Range(range) => of_range(range.start.c, range.end.c),
            ClassSetItem::Bracketed(inner) => has_both_cases(&inner.kind),
            ClassSetItem::Union(union) => union.items.iter().all(of_item),
            ClassSetItem::Ascii(_) | ClassSetItem::Unicode(_) => false,
        }
    }
    match set {
        ClassSet::Item(item) => of_item(item),
        ClassSet::BinaryOp(operation) => {
            has_both_cases(&operation.lhs) && has_both_cases(&operation.rhs)
        }
    }
}
