//! Reads the pieces of GBNF that hold no other piece.

use crate::error::limits;
use crate::error::{Error, Fault, Kind, Result};
use crate::expr::{CharSet, TokenName};

#[derive(Debug, Clone, Copy)]
pub(super) struct Scanner<'a> {
    source: &'a str,
    /// In bytes.
    pub at: usize,
}

fn is_name_char(c: char) -> bool {
    // The marks let a name be written with its accents apart from their letters.
    c.is_alphanumeric() || matches!(c, '-' | '_' | '\u{300}'..='\u{36F}')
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

    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn take(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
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

    /// The next name, which is empty if there is none.
    pub fn name(&mut self) -> &'a str {
        self.take_while(is_name_char)
    }

    /// Whether the source ends here, or `name ::=` begins.
    pub fn is_at_rule_end(mut self) -> bool {
        if self.name().is_empty() {
            return self.peek().is_none();
        }
        self.skip_blanks();
        self.eat("::=")
    }

    /// One character of a string or class, as a code point that may be no character at all.
    fn code_point(&mut self) -> Result<Option<u32>> {
        let start = self.at;
        if !self.eat("\\") {
            return Ok(self.take().map(u32::from));
        }
        let Some(letter) = self.take() else { return Ok(None) };
        let digits = match letter {
            'x' => 2,
            'u' => 4,
            'U' => 8,
            _ => {
                const CONTROLS: [(char, u32); 9] = [
                    ('t', 9),
                    ('r', 13),
                    ('n', 10),
                    ('a', 7),
                    ('b', 8),
                    ('f', 12),
                    ('v', 11),
                    ('e', 27),
                    ('0', 0),
                ];
                return match CONTROLS.iter().find(|control| control.0 == letter) {
                    Some(control) => Ok(Some(control.1)),
                    None if letter.is_ascii_punctuation() => Ok(Some(letter.into())),
                    None => Err(self
                        .error(start, format_args!("unknown escape \\{}", letter.escape_debug()))),
                };
            }
        };
        let hex =
            self.rest().get(..digits).filter(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()));
        let code = hex.and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let code = code.ok_or_else(|| {
            self.error(start, format_args!("\\{letter} needs {digits} hex digits"))
        })?;
        self.at += digits;
        Ok(Some(code))
    }

    /// A string, as the set of each of its characters.
    pub fn string(&mut self) -> Result<Vec<CharSet>> {
        let start = self.at;
        self.eat("\"");
        let mut chars = Vec::new();
        while !self.eat("\"") {
            let code = self
                .code_point()?
                .ok_or_else(|| self.error(start, "this string is never closed"))?;
            chars.push(char::from_u32(code).map(CharSet::single).unwrap_or_default());
        }
        Ok(chars)
    }

    /// A class, or `None` for `[]` and `[^]`, which match the empty text.
    pub fn class(&mut self) -> Result<Option<CharSet>> {
        let start = self.at;
        let member = |scanner: &mut Self| {
            scanner
                .code_point()?
                .ok_or_else(|| scanner.error(start, "this character class is never closed"))
        };
        self.eat("[");
        let is_negated = self.eat("^");
        let mut ranges = Vec::new();
        while !self.eat("]") {
            let first = member(self)?;
            let is_range = !self.rest().starts_with("-]") && self.eat("-");
            ranges.push((first, if is_range { member(self)? } else { first }));
        }
        let listed = (!ranges.is_empty()).then(|| CharSet::from_code_points(ranges));
        Ok(listed.map(|set| if is_negated { set.negated() } else { set }))
    }

    /// The next number, if there is one. `what` names it in an error.
    fn number(&mut self, what: &str, limit: u32) -> Result<Option<u32>> {
        self.skip_blanks();
        let start = self.at;
        let digits = self.take_while(|c| c.is_ascii_digit());
        self.skip_blanks();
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
        let unclosed = |scanner: &Self| scanner.error(start, "this token terminal is never closed");
        if !self.eat("<[") {
            self.take_while(|c| c != '>');
            let is_closed = self.eat(">");
            return if is_closed {
                Ok(TokenName::Text(self.source[start..self.at].into()))
            } else {
                Err(unclosed(self))
            };
        }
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
        if self.eat("]>") { Ok(TokenName::Ids(ranges)) } else { Err(unclosed(self)) }
    }
}
