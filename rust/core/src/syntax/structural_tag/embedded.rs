//! The other languages inside a tag: schemas, regexes and grammars.

use super::fields::{Fields, Source};
use super::{Lowering, styles};
use crate::error::{Error, Fault, Kind, Result};
use crate::expr::ExprId;
use crate::syntax::document::At;
use crate::syntax::json_schema::{self, Options, USUAL_WHITESPACE};
use crate::syntax::{gbnf, lark, regex};

/// The steps that any schema or grammar takes before it writes a thing.
const SETTING_UP: usize = 1000;

impl<'a> Lowering<'a> {
    /// `error`, which arose in the value at `at`.
    pub fn within(&self, at: At, error: Error) -> Error {
        match error {
            Error::Constraint(fault) => placed(self.source, at, *fault),
            error => placed(self.source, at, Kind::Limit.fault(error)),
        }
        .into()
    }

    pub fn schema_format(&mut self, fields: Fields<'a>) -> Result<ExprId> {
        // In a turn, `tool` names the schema in errors.
        let known = ["tool", "json_schema", "style", "any_order", "max_whitespace_cnt", "excludes"];
        fields.only(&known[usize::from(self.turn_style.is_none())..])?;
        self.schema(fields, "json_schema")
    }

    /// The schema in the field `name`, under the options beside it.
    pub fn schema(&mut self, fields: Fields<'a>, name: &str) -> Result<ExprId> {
        let (source, at, excluded) =
            (self.source, fields.need(name)?, &fields.markers("excludes")?);
        let options = Options {
            max_whitespace: fields.count("max_whitespace_cnt")?.or(Some(USUAL_WHITESPACE)),
            any_order: fields.flag("any_order", false)?,
            closes_objects: true,
            excluded,
            ..Options::default()
        };
        let named;
        let style = match (&self.turn_style, fields.get("style")) {
            (Some(style), _) => style,
            (None, style) => {
                let is_older = fields.text("type") == Ok("qwen_xml_parameter");
                let usual = if is_older { "qwen_xml" } else { "json" };
                let name = style.map_or(Ok(usual), |at| source.text(at))?;
                let unknown = || source.unknown(style.unwrap_or(at), "style", name, &styles::NAMES);
                named = styles::named(name).map_or_else(unknown, Ok)?;
                &named
            }
        };
        let written = json_schema::write(&mut self.exprs, schema_text(source, at), &options, style);
        let written = written.map_err(|error| self.within(at, without_hint(error)))?;
        self.spend(at, SETTING_UP + written.work)?;
        let rule = self.exprs.rule();
        self.exprs.define(rule, written.root);
        self.schemas.push((rule, at));
        Ok(rule)
    }

    pub fn regex(&mut self, fields: Fields<'a>) -> Result<ExprId> {
        let at = fields.only(&["pattern"])?.need("pattern")?;
        let hir = regex::parse(&in_our_dialect(self.source.text(at)?));
        let hir = hir.map_err(|fault| self.within(at, fault.kind.error(fault.message)))?;
        self.spend(at, regex::work(&hir))?;
        let texts = regex::texts(&mut self.exprs, &hir, ExprId::EMPTY);
        texts.map_err(|why| self.within(at, Kind::Limit.error(why)))
    }

    pub fn grammar(&mut self, fields: Fields<'a>) -> Result<ExprId> {
        let at = fields.only(&["grammar", "syntax"])?.need("grammar")?;
        let (source, given_rules) = (self.source.text(at)?, &[]);
        let syntax = fields.get("syntax").map(|at| Ok::<_, Error>((at, self.source.text(at)?)));
        let compiled = match syntax.transpose()? {
            None | Some((_, "ebnf")) => {
                gbnf::Grammar { source, root: "root", given_rules }.compile()
            }
            Some((_, "lark")) => lark::Lark { source, start: "start", given_rules }.compile(),
            Some((at, other)) => {
                return self.source.unknown(at, "syntax", other, &["ebnf", "lark"]);
            }
        };
        let compiled = compiled.map_err(|error| self.within(at, error))?;
        self.spend(at, SETTING_UP + compiled.whole()?.plain.automaton.term_count())?;
        Ok(compiled.import_into(&mut self.exprs))
    }
}

/// A schema may also be given as a string that holds its JSON.
fn schema_text<'a>(source: Source<'a>, at: At) -> &'a str {
    source.document.text(at).unwrap_or(source.json(at))
}

pub(super) fn why_empty(source: Source, at: At) -> Fault {
    let options = Options { closes_objects: true, ..Options::default() };
    placed(source, at, json_schema::why_empty(schema_text(source, at), &options))
}

fn placed(source: Source, at: At, fault: Fault) -> Fault {
    if let Some(tool) =
        source.document.parent(at).and_then(|format| source.document.member(format, "tool"))
    {
        let message = format!("in the parameters of {}, {}", source.json(tool), fault.message);
        return Fault { message, ..fault };
    }
    let pointer = source.document.exact_pointer(at) + fault.pointer.as_deref().unwrap_or_default();
    let message = format!("in {}, {}", source.document.pointer(at), fault.message);
    Fault { message, pointer: Some(pointer), ..fault }
}

/// A schema's advice names options that a tag doesn't have.
fn without_hint(mut error: Error) -> Error {
    if let Error::Constraint(fault) = &mut error
        && let Some(hint) = fault.hint.take()
    {
        fault.message = fault.message.replace(&format!(" ({hint})"), "");
    }
    error
}

/// In a tag, `\d` and `\w` are ASCII, and `.` takes a line feed.
fn in_our_dialect(pattern: &str) -> String {
    let (mut translated, mut chars) = (String::from("(?s)"), pattern.chars());
    while let Some(c) = chars.next() {
        match (c, (c == '\\').then(|| chars.next()).flatten()) {
            (_, Some('d')) => translated += "[[:digit:]]",
            (_, Some('D')) => translated += "[[:^digit:]]",
            (_, Some('w')) => translated += "[[:word:]]",
            (_, Some('W')) => translated += "[[:^word:]]",
            (c, escaped) => translated.extend([c].into_iter().chain(escaped)),
        }
    }
    translated
}
