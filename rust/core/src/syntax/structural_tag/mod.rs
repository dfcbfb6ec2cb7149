//! Structural tags, as xgrammar's users write them. `docs/reference/structural-tags.md` lists the formats.
//!
//! `fields` reads the JSON, and `formats` writes each format as an expression. Free text with tags
//! in it is in `dispatch`, the other languages in `embedded`, and the named styles in `styles`.

mod dispatch;
mod embedded;
mod fields;
mod formats;
mod styles;

use super::document::{At, Document};
use super::json_schema::style::Style;
use crate::constraint::Constraint;
use crate::error::{Kind, Result, limits};
use crate::expr::{ExprId, Exprs};
use fields::Source;

pub fn compile(source: &str) -> Result<Constraint> {
    compile_as(source, None)
}

/// The tag of a turn with tool calls. Its schemas are written in `style`, which is JSON, and its
/// free text takes no special tokens.
pub fn compile_turn(source: &str, style: &str) -> Result<Constraint> {
    let style = serde_json::from_str(style).ok().filter(Style::is_sound);
    let malformed = || Kind::Invalid.error("the syntax of the arguments is malformed");
    compile_as(source, Some(style.ok_or_else(malformed)?))
}

struct Lowering<'a> {
    source: Source<'a>,
    exprs: Exprs,
    turn_style: Option<Style>,
    depth: usize,
    work: usize,
    /// Each `json_schema` format, with the rule that stands for it.
    schemas: Vec<(ExprId, At)>,
}

fn compile_as(text: &str, turn_style: Option<Style>) -> Result<Constraint> {
    super::check_size("structural tag", text.len())?;
    let document = Document::parse(text, "structural tag")?;
    let (source, exprs) = (Source { text, document: &document }, Exprs::default());
    let mut lowering =
        Lowering { source, exprs, turn_style, depth: 0, work: 0, schemas: Vec::new() };
    let root = lowering.whole()?;
    let Lowering { exprs, schemas, .. } = lowering;
    // Among other options, a schema without a value would vanish unnoticed.
    let empty_schema = |dead_rules: &[ExprId]| {
        let (_, at) = schemas.iter().find(|schema| dead_rules.contains(&schema.0))?;
        Some(embedded::why_empty(source, *at))
    };
    let constraint = Constraint::new_or(exprs, root, |dead_rules| {
        empty_schema(dead_rules)
            .unwrap_or_else(|| Kind::Empty.fault("no text satisfies this structural tag"))
    })?;
    match empty_schema(&constraint.whole()?.plain.dead_rules) {
        Some(fault) => Err(fault.into()),
        None => Ok(constraint),
    }
}

impl Lowering<'_> {
    fn whole(&mut self) -> Result<ExprId> {
        let root = self.source.object(At::ROOT)?;
        if let Some(at) =
            root.get("type").filter(|&at| self.source.text(at) != Ok("structural_tag"))
        {
            let hint = r#"a format goes in {"type": "structural_tag", "format": ...}"#;
            let fault = self.source.fault(Kind::Invalid, at, r#"must be "structural_tag""#);
            return Err(fault.advising(Some(hint)).into());
        }
        if root.get("structures").is_some() {
            return self.legacy(root.only(&["structures", "triggers"])?);
        }
        self.format(root.only(&["format"])?.need("format")?, &[])
    }

    fn spend(&mut self, at: At, work: usize) -> Result<()> {
        self.work += work;
        if self.work + self.exprs.len() > limits::TAG_WORK {
            let reason =
                format!("takes the tag over {} steps to write out, the limit", limits::TAG_WORK);
            return Err(self.source.fault(Kind::Limit, at, reason).into());
        }
        Ok(())
    }
}
