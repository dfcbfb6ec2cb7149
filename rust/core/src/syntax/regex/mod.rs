//! Regular expressions in the dialect of Rust's `regex`, with Python's spellings too.

mod assertions;
mod possessive;
mod spellings;

use regex_syntax::ast::{self, Ast, ClassSetItem, RepetitionKind, RepetitionRange};
use regex_syntax::hir::translate::Translator;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

use crate::constraint::Constraint;
use crate::error::limits;
use crate::error::{Kind, Result};
use crate::expr::{CharSet, ExprId, Exprs};
use spellings::Edits;

/// The texts that `pattern` matches from their first character to their last.
pub fn compile(pattern: &str) -> Result<Constraint> {
    super::check_size("pattern", pattern.len())?;
    let hir = parse(pattern)
        .map_err(|fault| fault.kind.fault(fault.message).at(pattern, fault.offset))?;
    let mut exprs = Exprs::default();
    let root = texts(&mut exprs, &hir, ExprId::EMPTY).map_err(|why| Kind::Limit.error(why))?;
    Constraint::new_or(exprs, root, |_| Kind::Empty.fault("no text matches this pattern"))
}

/// What is wrong with a pattern, and at which byte.
pub(super) struct Fault {
    pub kind: Kind,
    pub message: String,
    pub offset: usize,
}

impl Fault {
    fn new(kind: Kind, message: impl ToString, span: &ast::Span) -> Self {
        Fault { kind, message: message.to_string(), offset: span.start.offset }
    }

    fn before(self, edits: &Edits) -> Self {
        Fault { offset: edits.origin(self.offset), ..self }
    }
}

/// The parser bounds the nesting, so the result is safe to recurse on.
pub(super) fn parse(pattern: &str) -> Result<Hir, Fault> {
    let mut edits = Edits::for_python(pattern);
    translate(&edits.apply(pattern)).map_err(|fault| fault.before(&edits))
}

fn translate(pattern: &str) -> Result<Hir, Fault> {
    let translated = |pattern: &str, ast: &Ast| {
        let hir = Translator::new().translate(pattern, ast);
        hir.map_err(|e| Fault::new(Kind::Syntax, e.kind(), e.span()))
    };
    let ast = syntax_tree(pattern, limits::PATTERN_DEPTH)?;
    ast::visit(&ast, SizeCheck::default())?;
    let mut edits = Edits::for_translation(&ast);
    if edits.is_empty() {
        return translated(pattern, &ast);
    }
    // The edits put one more group around a class.
    let edited = edits.apply(pattern);
    let hir =
        syntax_tree(&edited, limits::PATTERN_DEPTH + 1).and_then(|ast| translated(&edited, &ast));
    let hir = hir.map_err(|fault| fault.before(&edits))?;
    possessive::check(&hir).map_err(|offset| Fault {
        kind: Kind::Unsupported,
        message: "a possessive quantifier is supported only where it has nothing to give back; \
                  to repeat a repeat, put that in a group"
            .into(),
        offset,
    })?;
    Ok(hir)
}

fn syntax_tree(pattern: &str, depth: u32) -> Result<Ast, Fault> {
    let mut parser =
        ast::parse::ParserBuilder::new().nest_limit(depth).empty_min_range(true).build();
    parser.parse(pattern).map_err(|error| match error.kind() {
        ast::ErrorKind::UnsupportedLookAround => Fault::new(
            Kind::Unsupported,
            "look-around (lookahead and lookbehind) is not supported",
            error.span(),
        ),
        kind @ ast::ErrorKind::UnsupportedBackreference => {
            Fault::new(Kind::Unsupported, kind, error.span())
        }
        kind @ ast::ErrorKind::NestLimitExceeded(_) => Fault::new(Kind::Limit, kind, error.span()),
        kind => Fault::new(Kind::Syntax, kind, error.span()),
    })
}

/// Applies the limits while places are still known, and before any class is spelt out.
#[derive(Default)]
struct SizeCheck {
    named_classes: usize,
}

impl SizeCheck {
    fn count_named_class(&mut self, span: &ast::Span) -> Result<(), Fault> {
        let limit = limits::PATTERN_CLASSES;
        self.named_classes += 1;
        if self.named_classes > limit {
            return Err(Fault::new(
                Kind::Limit,
                format!("there are over {limit} named classes, the limit"),
                span,
            ));
        }
        Ok(())
    }
}

impl ast::Visitor for SizeCheck {
    type Output = ();
    type Err = Fault;

    fn finish(self) -> Result<(), Fault> {
        Ok(())
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), Fault> {
        use RepetitionRange::{AtLeast, Bounded, Exactly};
        let limit = limits::REPEAT_COUNT;
        match ast {
            Ast::ClassPerl(_) | Ast::ClassUnicode(_) => self.count_named_class(ast.span()),
            Ast::Repetition(repeat) => match repeat.op.kind {
                RepetitionKind::Range(Exactly(n) | AtLeast(n) | Bounded(_, n)) if n > limit => {
                    Err(Fault::new(
                        Kind::Limit,
                        format!("this count is over the limit of {limit}"),
                        &repeat.op.span,
                    ))
                }
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Fault> {
        match item {
            ClassSetItem::Perl(_) | ClassSetItem::Unicode(_) => self.count_named_class(item.span()),
            _ => Ok(()),
        }
    }
}

/// Roughly the steps that writing `hir` takes, beyond one for each expression.
pub(super) fn work(hir: &Hir) -> usize {
    const FOR_ASSERTIONS: usize = 1000;
    range_count(hir) + if hir.properties().look_set().is_empty() { 0 } else { FOR_ASSERTIONS }
}

fn range_count(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => class.ranges().len(),
        kind => kind.subs().iter().map(range_count).sum(),
    }
}

/// The texts that are a match of `hir` with a text of `margin` on each side.
pub(super) fn texts(exprs: &mut Exprs, hir: &Hir, margin: ExprId) -> Result<ExprId, String> {
    match with_outer_anchors(exprs, hir, Some(margin), Some(margin)) {
        Some(root) => Ok(root),
        None => assertions::texts(exprs, hir, margin),
    }
}

/// The usual case: the only assertions are anchors at the ends, which just remove a margin.
/// A margin is `None` on a side where more of the pattern follows.
fn with_outer_anchors(
    exprs: &mut Exprs,
    hir: &Hir,
    before: Option<ExprId>,
    after: Option<ExprId>,
) -> Option<ExprId> {
    let [left, right] = [before, after].map(|margin| margin.unwrap_or(ExprId::EMPTY));
    match hir.kind() {
        _ if hir.properties().look_set().is_empty() => {
            let body = plain(exprs, hir, false);
            Some(exprs.seq([left, body, right]))
        }
        HirKind::Look(Look::Start) => before.and(Some(right)),
        HirKind::Look(Look::End) => after.and(Some(left)),
        HirKind::Capture(group) => with_outer_anchors(exprs, &group.sub, before, after),
        HirKind::Alternation(options) => {
            let options = options.iter().map(|hir| with_outer_anchors(exprs, hir, before, after));
            let options: Vec<_> = options.collect::<Option<_>>()?;
            Some(exprs.alt(options))
        }
        HirKind::Concat(parts) => {
            let mut lowered = Vec::with_capacity(parts.len());
            for (index, part) in parts.iter().enumerate() {
                let before = before.filter(|_| index == 0);
                let after = after.filter(|_| index + 1 == parts.len());
                lowered.push(with_outer_anchors(exprs, part, before, after)?);
            }
            Some(exprs.seq(lowered))
        }
        _ => None,
    }
}

/// Lowers a pattern that holds no assertion.
///
/// Where `hir` alone can make up a round of an endless repeat, it `is_looped` and need not repeat
/// itself. So `(\w+ ?)+` becomes `(\w ?)+`, one loop whose masks are quick.
fn plain(exprs: &mut Exprs, hir: &Hir, is_looped: bool) -> ExprId {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => ExprId::EMPTY,
        HirKind::Literal(literal) => exprs.literal(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(class) => exprs.class(characters(class)),
        HirKind::Capture(group) => plain(exprs, &group.sub, is_looped),
        HirKind::Repetition(repeat) => {
            let is_needless = is_looped && repeat.min <= 1 && repeat.max != Some(0);
            let body = plain(exprs, &repeat.sub, is_needless || repeat.max.is_none());
            exprs.repeat(body, repeat.min, if is_needless { Some(1) } else { repeat.max })
        }
        HirKind::Concat(parts) => {
            let solid = |part: &Hir| usize::from(part.properties().minimum_len() != Some(0));
            let total: usize = parts.iter().map(solid).sum();
            let lower = |part| plain(exprs, part, is_looped && solid(part) == total);
            let parts = Vec::from_iter(parts.iter().map(lower));
            exprs.seq(parts)
        }
        HirKind::Alternation(options) => {
            let options = Vec::from_iter(options.iter().map(|hir| plain(exprs, hir, is_looped)));
            exprs.alt(options)
        }
    }
}

/// The translator refuses a class of bytes that goes past ASCII.
fn characters(class: &Class) -> CharSet {
    match class {
        Class::Unicode(class) => class.into(),
        Class::Bytes(class) => CharSet::from_ranges(
            class.iter().map(|range| (range.start().into(), range.end().into())),
        ),
    }
}
