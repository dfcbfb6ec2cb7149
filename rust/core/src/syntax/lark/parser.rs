//! Reads the right side of a definition. Nesting is bounded, so the tree is safe to recurse on.

use super::literals::{self, LINE_ENDS};
use super::tree::{Grammar, Name, Node, Shape};
use crate::error::{Error, Kind, Result, limits};
use crate::sync::pace;
use crate::syntax::scanner::Scanner;

pub(super) struct Parser<'a> {
    pub scanner: Scanner<'a>,
    /// Inside brackets, the end of a line is a blank.
    in_brackets: bool,
    depth: usize,
    items_read: usize,
}

impl<'a> Parser<'a> {
    pub fn parse(source: &'a str) -> Result<Grammar<'a>> {
        let scanner = Scanner::new(source);
        let mut parser = Parser { scanner, in_brackets: false, depth: 0, items_read: 0 };
        let grammar = parser.statements()?;
        match parser.scanner.peek() {
            None => Ok(grammar),
            Some(_) => Err(parser.unexpected("a definition")),
        }
    }

    /// Skips blanks, and returns the place after them.
    pub fn next_place(&mut self) -> usize {
        match self.in_brackets {
            true => literals::skip_lines(&mut self.scanner),
            false => literals::skip_in_line(&mut self.scanner),
        }
        self.scanner.at
    }

    pub fn eat(&mut self, sign: &str) -> bool {
        self.next_place();
        self.scanner.eat(sign)
    }

    pub fn expect(&mut self, sign: &str) -> Result<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.unexpected(sign)) }
    }

    pub fn unexpected(&self, expected: &str) -> Error {
        let at = self.scanner.at;
        let (found, hint) = match self.scanner.peek() {
            _ if self.scanner.rest().starts_with("::=") => {
                ("::=".into(), Some("this looks like GBNF, not Lark: use Grammar, or --grammar"))
            }
            _ if self.scanner.rest().starts_with("::") => {
                return self.unsupported(at, "parametric rules (`::`) are not supported", None);
            }
            None => ("the end of the grammar".into(), None),
            Some('\n' | '\r') => ("the end of the line".into(), None),
            Some(c @ ('\'' | '“' | '”' | '‘' | '’')) => {
                (c.to_string(), Some("strings take straight double quotes"))
            }
            Some('"') => ("a string".into(), Some("a line that goes on with a rule begins with |")),
            Some(c) => (c.escape_debug().to_string(), None),
        };
        let fault = Kind::Syntax.fault(format_args!("expected {expected}, found {found}"));
        self.scanner.placed(at, fault.advising(hint))
    }

    pub fn unsupported(&self, at: usize, message: impl ToString, hint: Option<&str>) -> Error {
        self.scanner.placed(at, Kind::Unsupported.fault(message).advising(hint))
    }

    pub fn name(&mut self) -> Result<Name<'a>> {
        let name = Name { at: self.next_place(), text: literals::word(&mut self.scanner) };
        if name.text.is_empty() {
            return Err(self.unexpected("a name"));
        }
        let is_gbnf = self.scanner.rest().trim_start().starts_with("::=");
        if name.is_terminal() && name.text.contains(char::is_lowercase) && !is_gbnf {
            let fault = Kind::Syntax.fault(format_args!("the name `{}` mixes cases", name.text));
            let hint = "rules are in lower case, and terminals in upper case";
            return Err(self.scanner.placed(name.at, fault.advising(Some(hint))));
        }
        Ok(name)
    }

    /// What stands between the bracket that was just read and `closer`.
    pub fn enclosed<T>(
        &mut self,
        closer: &str,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let opened_at = self.scanner.at - 1;
        self.check_depth(1, opened_at)?;
        let outer = (self.depth, self.in_brackets);
        (self.depth, self.in_brackets) = (self.depth + 1, true);
        let inner = read(self)?;
        if !self.eat(closer) {
            let read = &self.scanner.source[opened_at..self.scanner.at];
            if self.scanner.peek().is_some() && !read.contains(LINE_ENDS) {
                return Err(self.unexpected(closer));
            }
            let message = format!("this {} is never closed", &read[..1]);
            return Err(self.scanner.error(opened_at, message));
        }
        (self.depth, self.in_brackets) = outer;
        Ok(inner)
    }

    /// As `enclosed`, for one or more things with commas between them.
    pub fn listed<T>(
        &mut self,
        closer: &str,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.enclosed(closer, |parser| {
            let mut list = vec![read(parser)?];
            while parser.eat(",") {
                list.push(read(parser)?);
            }
            Ok(list)
        })
    }

    fn check_depth(&self, deeper: usize, at: usize) -> Result<()> {
        let limit = limits::LARK_DEPTH;
        if self.depth + deeper > limit {
            let message = format!("this is nested deeper than the limit of {limit}");
            return Err(self.scanner.placed(at, Kind::Limit.fault(message)));
        }
        Ok(())
    }

    pub fn choice(&mut self) -> Result<Node<'a>> {
        let (at, mut options) = (self.next_place(), Vec::new());
        loop {
            options.push(self.conjunction()?);
            if self.eat("->") {
                self.name()?;
            }
            let mut ahead = self.scanner;
            literals::skip_lines(&mut ahead);
            if !ahead.eat("|") {
                return Ok(joined(at, options, Shape::Choice));
            }
            self.scanner = ahead;
        }
    }

    fn conjunction(&mut self) -> Result<Node<'a>> {
        let mut parts = vec![self.sequence()?];
        let at = self.next_place();
        while self.eat("&") {
            parts.push(self.sequence()?);
        }
        let is_missing = |part: &Node| matches!(&part.shape, Shape::Sequence(s) if s.is_empty());
        if parts.len() > 1 && parts.iter().any(is_missing) {
            return Err(self.scanner.error(at, "& needs something on each side"));
        }
        Ok(joined(at, parts, Shape::And))
    }

    fn sequence(&mut self) -> Result<Node<'a>> {
        let (at, mut items) = (self.next_place(), Vec::new());
        while let Some(item) = self.item()? {
            items.push(item);
        }
        Ok(joined(at, items, Shape::Sequence))
    }

    /// An atom, with any `~` before it and any repeats after it.
    fn item(&mut self) -> Result<Option<Node<'a>>> {
        self.items_read += 1;
        pace(self.items_read);
        let (at, mut negations) = (self.next_place(), 0);
        while self.eat("~") {
            negations += 1;
        }
        let Some(mut node) = self.atom()? else {
            return if negations == 0 { Ok(None) } else { Err(self.unexpected("an item after ~")) };
        };
        let mut height = node.height() + negations;
        self.check_depth(height, at)?;
        for _ in 0..negations {
            node = Node { at, shape: Shape::Not(node.into()) };
        }
        while let Some((min, max)) = self.repeat()? {
            height += 1;
            self.check_depth(height, at)?;
            node = Node { at, shape: Shape::Repeat { body: node.into(), min, max } };
        }
        Ok(Some(node))
    }

    fn repeat(&mut self) -> Result<Option<(u32, Option<u32>)>> {
        let at = self.next_place();
        if self.scanner.peek() == Some('{') {
            return self.scanner.counts().map(Some);
        }
        if self.is_count_after("~") {
            self.eat("~");
            let min = self.count()?;
            let max = if self.eat("..") { self.count()? } else { min };
            if min > max {
                let message = format!("the minimum {min} exceeds the maximum {max}");
                return Err(self.scanner.error(at, message));
            }
            return Ok(Some((min, Some(max))));
        }
        let signs = [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))];
        Ok(signs.into_iter().find(|(sign, _)| self.scanner.eat(sign)).map(|(_, counts)| counts))
    }

    /// Tells `x~2` from `x ~y`, and `x{2}` from a template's `x{y}`.
    fn is_count_after(&self, sign: &str) -> bool {
        let mut ahead = self.scanner;
        let has_sign = ahead.eat(sign);
        literals::skip_in_line(&mut ahead);
        has_sign && ahead.peek().is_some_and(|c| c.is_ascii_digit() || c == ',')
    }

    fn count(&mut self) -> Result<u32> {
        self.next_place();
        let count = self.scanner.digits("repeat count", limits::REPEAT_COUNT)?;
        count.ok_or_else(|| self.unexpected("a repeat count"))
    }

    fn atom(&mut self) -> Result<Option<Node<'a>>> {
        let at = self.next_place();
        if self.scanner.eat("(") {
            return self.enclosed(")", Self::choice).map(Some);
        }
        let shape = match self.scanner.peek() {
            _ if self.scanner.eat("[") => Shape::Repeat {
                body: self.enclosed("]", Self::choice)?.into(),
                min: 0,
                max: Some(1),
            },
            Some('"') => literals::text_or_range(&mut self.scanner)?,
            Some('/') => literals::pattern(&mut self.scanner)?,
            Some('<') => Shape::Token(literals::token(&mut self.scanner)?),
            Some('%') => return Ok(self.embedded()?.map(|shape| Node { at, shape })),
            Some('@') => {
                let message = "references to other grammars (`@name`) are not supported";
                return Err(self.unsupported(at, message, Some("pass the grammar in rules=")));
            }
            Some(c) if c.is_ascii_alphabetic() || c == '_' => {
                let name = self.name()?;
                self.next_place();
                let has_arguments = !self.is_count_after("{") && self.eat("{");
                Shape::Use(
                    name,
                    if has_arguments { self.listed("}", Self::value)? } else { vec![] },
                )
            }
            _ => return Ok(None),
        };
        Ok(Some(Node { at, shape }))
    }

    /// A template's argument, or an attribute's marker.
    pub fn value(&mut self) -> Result<Node<'a>> {
        self.item()?.ok_or_else(|| self.unexpected("a string, a regex or a name"))
    }

    /// What a `%` begins, unless that is the next statement.
    fn embedded(&mut self) -> Result<Option<Shape<'a>>> {
        let before = self.scanner;
        self.scanner.eat("%");
        Ok(Some(match literals::word(&mut self.scanner) {
            "json" => Shape::Schema(literals::json(&mut self.scanner, "json")?),
            "regex" => Shape::Substrings(literals::json(&mut self.scanner, "regex")?),
            "lark" => {
                self.expect("{")?;
                let grammar = self.enclosed("}", |parser| {
                    parser.in_brackets = false;
                    parser.statements()
                })?;
                Shape::Nested(grammar.into())
            }
            "import" | "ignore" | "extend" | "override" | "declare" | "llguidance" => {
                self.scanner = before;
                return Ok(None);
            }
            other => return Err(self.unsupported_directive(before.at, other)),
        }))
    }

    pub fn unsupported_directive(&self, at: usize, directive: &str) -> Error {
        self.unsupported(at, format_args!("%{directive} is not supported here"), None)
    }
}

fn joined<'a>(at: usize, parts: Vec<Node<'a>>, join: fn(Vec<Node<'a>>) -> Shape<'a>) -> Node<'a> {
    match <[Node; 1]>::try_from(parts) {
        Ok([only]) => only,
        Err(parts) => Node { at, shape: join(parts) },
    }
}
