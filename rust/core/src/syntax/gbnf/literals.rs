//! Reads the names, strings and classes of GBNF.

use crate::error::Result;
use crate::expr::CharSet;
use crate::syntax::scanner::Scanner;

fn is_name_char(c: char) -> bool {
    // The marks let a name be written with its accents apart from their letters.
    c.is_alphanumeric() || matches!(c, '-' | '_' | '\u{300}'..='\u{36F}')
}

impl<'a> Scanner<'a> {
    /// The next name, which is empty if there is none.
    pub(super) fn name(&mut self) -> &'a str {
        self.take_while(is_name_char)
    }

    /// Whether the source ends here, or `name ::=` begins.
    pub(super) fn is_at_rule_end(mut self) -> bool {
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
        self.hex_escape(start, digits).map(Some)
    }

    /// A string, as the set of each of its characters.
    pub(super) fn string(&mut self) -> Result<Vec<CharSet>> {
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
    pub(super) fn class(&mut self) -> Result<Option<CharSet>> {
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
}
