//! Reads GBNF rules into expressions. Open groups are kept on the heap, so they nest to any depth.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::error::{Error, Kind, Result};
use crate::expr::{CharSet, ExprId, Exprs, TokenPattern};
use crate::syntax::lark;
use crate::syntax::scanner::Scanner;

#[derive(Debug)]
pub(super) struct Rule {
    pub id: ExprId,
    /// Where each of its definitions begins. The last one holds.
    pub definitions: Vec<usize>,
    pub first_use: Option<usize>,
}

/// Rules by name, in the order in which the source first mentions them.
pub(super) type Rules<'a> = IndexMap<&'a str, Rule, FxBuildHasher>;

#[derive(Debug, Default)]
struct Group {
    opened_at: usize,
    is_lookahead: bool,
    options: Vec<ExprId>,
    items: Vec<ExprId>,
}

pub(super) struct Parser<'a> {
    pub scanner: Scanner<'a>,
    pub exprs: Exprs,
    pub rules: Rules<'a>,
}

impl<'a> Parser<'a> {
    pub fn parse(source: &'a str) -> Result<Self> {
        let mut parser = Parser {
            scanner: Scanner::new(source),
            exprs: Exprs::default(),
            rules: Rules::default(),
        };
        parser.scanner.skip_blanks();
        while parser.scanner.peek().is_some() {
            parser.definition()?;
        }
        Ok(parser)
    }

    pub fn rule(&mut self, name: &'a str) -> &mut Rule {
        let new = || Rule { id: self.exprs.rule(), definitions: Vec::new(), first_use: None };
        self.rules.entry(name).or_insert_with(new)
    }

    fn definition(&mut self) -> Result<()> {
        let start = self.scanner.at;
        let name = self.scanner.name();
        if name.is_empty() {
            return Err(self.unexpected("a rule's name"));
        }
        self.scanner.skip_blanks();
        if !self.scanner.eat("::=") {
            return Err(self.unexpected("::= after the rule's name"));
        }
        let rule = self.rule(name);
        rule.definitions.push(start);
        let (id, body) = (rule.id, self.body()?);
        self.exprs.define(id, body);
        Ok(())
    }

    fn unexpected(&self, expected: &str) -> Error {
        let (found, hint) = match self.scanner.peek() {
            None => ("the end of the grammar".into(), None),
            Some(c @ ('\'' | '“' | '”' | '‘' | '’')) => {
                (c.to_string(), Some("strings take straight double quotes"))
            }
            Some('/') => ("/".into(), Some("comments begin with #")),
            Some(c) => (c.escape_debug().to_string(), None),
        };
        let is_lark = self.rules.is_empty() && lark::opens(self.scanner.source);
        let hint = if is_lark {
            Some("this looks like Lark, not GBNF: use Lark, or --lark")
        } else {
            hint
        };
        let fault = Kind::Syntax.fault(format_args!("expected {expected}, found {found}"));
        self.scanner.placed(self.scanner.at, fault.advising(hint))
    }

    fn body(&mut self) -> Result<ExprId> {
        let (mut outer, mut group) = (Vec::new(), Group::default());
        loop {
            self.scanner.skip_blanks();
            let at = self.scanner.at;
            if self.scanner.is_at_rule_end() {
                if !outer.is_empty() {
                    return Err(self
                        .scanner
                        .error(group.opened_at, "this parenthesis is never closed"));
                }
                return Ok(self.close(group));
            }
            if self.scanner.eat("|") {
                group.options.push(self.exprs.seq(std::mem::take(&mut group.items)));
            } else if self.scanner.eat("(") {
                let inner = Group {
                    opened_at: at,
                    is_lookahead: self.scanner.eat("="),
                    ..Group::default()
                };
                outer.push(std::mem::replace(&mut group, inner));
            } else if self.scanner.eat(")") {
                let parent =
                    outer.pop().ok_or_else(|| self.scanner.error(at, "this ) closes nothing"))?;
                let inner = std::mem::replace(&mut group, parent);
                self.scanner.skip_blanks();
                if !inner.is_lookahead {
                    group.items.push(self.close(inner));
                } else if !self.scanner.is_at_rule_end() {
                    // At a rule's end it is XGrammar's hint, which changes no text.
                    let fault = Kind::Unsupported.fault("a lookahead may only end a rule");
                    return Err(self.scanner.placed(inner.opened_at, fault));
                }
            } else if let Some((min, max)) = self.repeat()? {
                let item = group
                    .items
                    .pop()
                    .ok_or_else(|| self.scanner.error(at, "there is nothing to repeat here"))?;
                group.items.push(self.exprs.repeat(item, min, max));
            } else {
                group.items.push(self.atom()?);
            }
        }
    }

    fn close(&mut self, mut group: Group) -> ExprId {
        group.options.push(self.exprs.seq(group.items));
        self.exprs.alt(group.options)
    }

    fn repeat(&mut self) -> Result<Option<(u32, Option<u32>)>> {
        if self.scanner.peek() == Some('{') {
            return self.scanner.counts().map(Some);
        }
        let signs = [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))];
        Ok(signs.into_iter().find(|(sign, _)| self.scanner.eat(sign)).map(|(_, counts)| counts))
    }

    fn atom(&mut self) -> Result<ExprId> {
        let at = self.scanner.at;
        if self.scanner.eat(".") {
            return Ok(self.exprs.class(CharSet::any()));
        }
        let negated = self.scanner.eat("!");
        match self.scanner.peek() {
            Some('<') => {
                Ok(self.exprs.token(TokenPattern { name: self.scanner.token_name()?, negated }))
            }
            _ if negated => Err(self
                .scanner
                .error(at, "! must be followed by a token terminal, as in !<think>")),
            Some('"') => {
                let chars: Vec<_> =
                    self.scanner.string()?.into_iter().map(|set| self.exprs.class(set)).collect();
                Ok(self.exprs.seq(chars))
            }
            Some('[') => {
                Ok(self.scanner.class()?.map_or(ExprId::EMPTY, |set| self.exprs.class(set)))
            }
            _ => match self.scanner.name() {
                "" => Err(self.unexpected("a string, a class, a group or a rule's name")),
                name => {
                    let rule = self.rule(name);
                    rule.first_use.get_or_insert(at);
                    Ok(rule.id)
                }
            },
        }
    }
}
