//! Lark, as the `lark` package and llguidance write it. `docs/reference/grammars.md` lists the syntax.
//!
//! The `parser` reads a source into a `tree`, whose `names` are then gathered. `lower` writes each
//! definition as an expression, and `ignored` puts the text of `%ignore` between the terminals.

mod common;
mod embedded;
mod ignored;
mod literals;
mod lower;
mod names;
mod output;
mod parser;
mod statements;
mod stops;
mod tree;

use super::scanner::Scanner;
use crate::constraint::Constraint;
use crate::error::{Kind, Result};
use output::Output;
use parser::Parser;

/// A grammar, with the names that other constraints define. Those win over the source's own.
#[derive(Debug, Clone, Copy)]
pub struct Lark<'a> {
    pub source: &'a str,
    pub start: &'a str,
    pub given_rules: &'a [(&'a str, &'a Constraint)],
}

impl Lark<'_> {
    pub fn compile(self) -> Result<Constraint> {
        super::check_size("grammar", self.source.len())?;
        let text = self.source.strip_prefix('\u{FEFF}').unwrap_or(self.source);
        let grammar = Parser::parse(text)?;
        let mut output = Output::new(text);
        let root = lower::grammar(&mut output, &grammar, self.start, self.given_rules)?;
        stops::check(&mut output, root)?;
        let Output { exprs, defined, .. } = output;
        Constraint::new_or(exprs, root, |dead_rules| {
            let start = self.start;
            let Some(name) = dead_rules.iter().find_map(|id| defined.get(id)) else {
                return Kind::Empty.fault(format_args!("`{start}` matches no text")).at(text, 0);
            };
            let cause = match name.is_terminal() {
                true => format!("{name} matches none"),
                false if name.text == start => "it can never end".into(),
                false => format!("{name} can never end"),
            };
            let message = format!("`{start}` matches no text, because {cause}");
            Kind::Empty.fault(message).at(text, name.at)
        })
    }
}

/// Whether `source` begins as only a Lark grammar would.
pub(super) fn opens(source: &str) -> bool {
    let mut scanner = Scanner::new(source);
    literals::skip_lines(&mut scanner);
    if scanner.eat("%") {
        return !literals::word(&mut scanner).is_empty();
    }
    let head = scanner.take_while(|c| c.is_ascii_alphanumeric() || "?!_-. \t".contains(c));
    let rest = scanner.rest();
    let has_colon = rest.starts_with(':') && !rest[1..].starts_with([':', '=']);
    let line = rest.lines().next().unwrap_or_default();
    !head.is_empty() && (has_colon || line.contains("]:") || line.contains("}:"))
}
