//! GBNF, as llama.cpp reads it and with the additions that `docs/reference/grammars.md` lists.

mod literals;
mod parser;

use rustc_hash::FxHashSet;

use super::suggestion;
use crate::constraint::{Constraint, lower_plainly};
use crate::error::place::line_breaks;
use crate::error::{Kind, Result};
use crate::expr::ExprId;
use parser::{Parser, Rule};

/// A grammar, with the rules that other constraints define. Those win over the source's own.
#[derive(Debug, Clone, Copy)]
pub struct Grammar<'a> {
    pub source: &'a str,
    pub root: &'a str,
    pub given_rules: &'a [(&'a str, &'a Constraint)],
}

impl<'a> Grammar<'a> {
    pub fn compile(self) -> Result<Constraint> {
        let (Parser { exprs, rules, .. }, root) = self.resolved()?;
        Constraint::new_or(exprs, root, |dead_rules| {
            let named = |id: &ExprId| rules.iter().find(|(_, rule)| rule.id == *id);
            let Some((name, rule)) = dead_rules.iter().find_map(named) else {
                unreachable!("the root is dead")
            };
            let cause = if *name == self.root { "it".into() } else { format!("the rule `{name}`") };
            let message = format!("`{}` matches no text, because {cause} can never end", self.root);
            Kind::Empty
                .fault(message)
                .at(self.text(), rule.definitions.last().copied().unwrap_or(0))
        })
    }

    /// Remarks on unused, redefined and endless rules, in the order of the source.
    pub fn warnings(self) -> Result<Vec<String>> {
        let (Parser { mut exprs, rules, .. }, root) = self.resolved()?;
        // A given rule is known to have a text, and may take long to lower.
        for given in self.given_rules.iter().filter_map(|(name, _)| rules.get(name)) {
            exprs.define(given.id, ExprId::EMPTY);
        }
        let used: FxHashSet<ExprId> = exprs.reachable(root).into_iter().collect();
        let ids: Vec<ExprId> = rules.values().map(|rule| rule.id).collect();
        let mut remarks = Vec::new();
        for ((name, rule), term) in rules.iter().zip(lower_plainly(&exprs, &ids)?.roots) {
            let Some((&last, earlier)) = rule.definitions.split_last() else { continue };
            let mut remark =
                |at, what: &str| remarks.push((at, format!("the rule `{name}` {what}")));
            earlier
                .iter()
                .for_each(|&at| remark(at, "is redefined later, so this definition is ignored"));
            if self.is_given(name) {
                remark(last, "is redefined by rules=, so this definition is ignored");
            } else if !used.contains(&rule.id) {
                remark(last, "is unused");
            }
            if !term.is_live() {
                remark(last, "is endless: it matches no text");
            }
        }
        remarks.sort();
        let (mut line, mut counted) = (1, 0);
        let placed = remarks.into_iter().map(|(at, remark)| {
            line += line_breaks(&self.text()[std::mem::replace(&mut counted, at)..at]);
            format!("line {line}: {remark}")
        });
        let unused = self.given_rules.iter().filter(|(name, _)| !rules.contains_key(name));
        Ok(placed
            .chain(unused.map(|(name, _)| format!("the rule {name:?} in rules= is unused")))
            .collect())
    }

    fn text(self) -> &'a str {
        self.source.strip_prefix('\u{FEFF}').unwrap_or(self.source)
    }

    fn is_given(self, name: &str) -> bool {
        self.given_rules.iter().any(|given| given.0 == name)
    }

    /// The parsed grammar with every name defined, and its root.
    fn resolved(self) -> Result<(Parser<'a>, ExprId)> {
        super::check_size("grammar", self.source.len())?;
        let mut parser = Parser::parse(self.text())?;
        for (name, constraint) in self.given_rules {
            if *name == self.root {
                parser.rule(name);
            }
            if let Some(rule) = parser.rules.get(name) {
                let body = constraint.import_into(&mut parser.exprs);
                parser.exprs.define(rule.id, body);
            }
        }
        let is_defined =
            |name: &str, rule: &Rule| !rule.definitions.is_empty() || self.is_given(name);
        let defined = parser
            .rules
            .iter()
            .filter(|(name, rule)| is_defined(name, rule))
            .map(|(name, _)| *name);
        let names = defined.chain(self.given_rules.iter().map(|given| given.0));
        if let Some((name, rule)) = parser.rules.iter().find(|(name, rule)| !is_defined(name, rule))
        {
            let fault = Kind::Syntax.fault(format_args!("the rule `{name}` is not defined"));
            let fault = fault.advising(suggestion(name, names));
            return Err(parser.scanner.placed(rule.first_use.unwrap_or(0), fault));
        }
        let Some(root) = parser.rules.get(self.root).map(|rule| rule.id) else {
            let (root, hint) = (self.root.escape_debug(), suggestion(self.root, names));
            let fault = Kind::Syntax.fault(format_args!("the grammar has no rule named `{root}`"));
            return Err(fault.advising(hint).into());
        };
        Ok((parser, root))
    }
}
