//! A place in a grammar's source, and the pieces that GBNF and Lark spell alike.

use crate::error::limits;
use crate::error::{Error, Fault, Kind, Result};
use crate::expr::TokenName;

#[derive(Debug, Clone, Copy)]
pub(super) struct Scanner<'a> {
    pub source: &'a str,
    /// In bytes.
    pub at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a str) -> Self {
        Scanner { source, at: 0 }
    }

    pub fn error(&self, at: usize, message: impl std::fmt::Display) -> Error {
        self.placed(at, Kind::Syntax.fault(message))
    }

    pub fn placed(&self, at: usize, fault: Fault) -> Error {
        fault.at(self.source, at).into()
    }

    pub fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn take(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    pub fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !keep(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    /// Skips blanks, line ends and comments. No-break spaces come with text copied from a page.
    pub fn skip_blanks(&mut self) {
        loop {
            self.take_while(|c| matches!(c, ' ' | '\t' | '\n' | '\r' | '\u{A0}'));
            if !self.eat("#") {
                return;
            }
            self.take_while(|c| !matches!(c, '\n' | '\r'));
        }
    }

    /// The digits of an escape such as `\x41`, which began at `start`.
    pub fn hex_escape(&mut self, start: usize, digits: usize) -> Result<u32> {
        let hex =
            self.rest().get(..digits).filter(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()));
        let code = hex.and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let escape = &self.source[start..self.at];
        let code = code
            .ok_or_else(|| self.error(start, format_args!("{escape} needs {digits} hex digits")))?;
        self.at += digits;
        Ok(code)
    }

    /// As `digits`, with any blanks around them.
    fn number(&mut self, what: &str, limit: u32) -> Result<Option<u32>> {
        self.skip_blanks();
        let number = self.digits(what, limit);
        self.skip_blanks();
        number
    }

    /// The next number, if there is one. `what` names it in an error.
    pub fn digits(&mut self, what: &str, limit: u32) -> Result<Option<u32>> {
        let start = self.at;
        let digits = self.take_while(|c| c.is_ascii_digit());
        match digits.parse() {
            _ if digits.is_empty() => Ok(None),
            Ok(number) if number <= limit => Ok(Some(number)),
            _ => {
                let message = format!("this {what} is too large: the limit is {limit}");
                Err(self.placed(start, Kind::Limit.fault(message)))
            }
        }
    }

    /// The bounds of a repeat in braces.
    pub fn counts(&mut self) -> Result<(u32, Option<u32>)> {
        let start = self.at;
        self.eat("{");
        let min = self.number("repeat count", limits::REPEAT_COUNT)?;
        let max =
            if self.eat(",") { self.number("repeat count", limits::REPEAT_COUNT)? } else { min };
        match (min, max) {
            (None, None) => {
                Err(self.error(start, "expected a repeat count, as in {2}, {2,} or {2,5}"))
            }
            _ if !self.eat("}") => Err(self.error(start, "this repeat has no closing }")),
            (Some(min), Some(max)) if min > max => {
                Err(self.error(start, format_args!("the minimum {min} exceeds the maximum {max}")))
            }
            _ => Ok((min.unwrap_or(0), max)),
        }
    }

    /// `<text>`, `<[1]>` or `<[1,5-7]>`.
    pub fn token_name(&mut self) -> Result<TokenName> {
        let start = self.at;
        if !self.eat("<[") {
            self.take_while(|c| c != '>');
            let is_closed = self.eat(">");
            return if is_closed {
                Ok(TokenName::Text(self.source[start..self.at].into()))
            } else {
                Err(self.unclosed_token(start))
            };
        }
        self.token_ids(start)
    }

    /// The ids and the closing `]>` of the terminal that began at `start`.
    pub fn token_ids(&mut self, start: usize) -> Result<TokenName> {
        let id = |scanner: &mut Self| {
            scanner
                .number("token id", u32::MAX - 1)?
                .ok_or_else(|| scanner.error(scanner.at, "a token id must be a number"))
        };
        let mut ranges = Vec::new();
        while ranges.is_empty() || self.eat(",") {
            let first = id(self)?;
            let last = if self.eat("-") { id(self)? } else { first };
            if last < first {
                return Err(self.error(
                    start,
                    format_args!("the range of token ids {first}-{last} runs backwards"),
                ));
            }
            ranges.push((first, last));
        }
        if self.eat("]>") { Ok(TokenName::Ids(ranges)) } else { Err(self.unclosed_token(start)) }
    }

    fn unclosed_token(&self, start: usize) -> Error {
        self.error(start, "this token terminal is never closed")
    }
}
