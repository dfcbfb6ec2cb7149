//! Reads the pieces of Lark that hold no other piece.

use serde::de::IgnoredAny;

use super::tree::Shape;
use crate::error::Result;
use crate::expr::{CharSet, TokenName, TokenPattern};
use crate::syntax::scanner::Scanner;

pub(super) const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// No-break spaces come with text copied from a page.
fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\u{A0}')
}

/// Skips blanks and a comment, up to a line's end that no backslash precedes.
pub(super) fn skip_in_line(scanner: &mut Scanner) {
    loop {
        scanner.take_while(is_blank);
        if scanner.eat("//") || scanner.eat("#") {
            scanner.take_while(|c| !LINE_ENDS.contains(&c));
        }
        let mut ahead = *scanner;
        if !ahead.eat("\\") {
            return;
        }
        ahead.take_while(is_blank);
        if !(ahead.eat("\r\n") || ahead.eat("\n") || ahead.eat("\r")) {
            return;
        }
        *scanner = ahead;
    }
}

pub(super) fn skip_lines(scanner: &mut Scanner) {
    skip_in_line(scanner);
    while !scanner.take_while(|c| LINE_ENDS.contains(&c)).is_empty() {
        skip_in_line(scanner);
    }
}

/// The next name or keyword, which is empty if there is none.
pub(super) fn word<'a>(scanner: &mut Scanner<'a>) -> &'a str {
    if !scanner.rest().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return "";
    }
    let word = scanner.take_while(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    match word.strip_suffix('-') {
        Some(before_arrow) if scanner.peek() == Some('>') => {
            scanner.at -= 1;
            before_arrow
        }
        _ => word,
    }
}

/// `"text"`, `"text"i` or `"a".."z"`.
pub(super) fn text_or_range<'a>(scanner: &mut Scanner<'a>) -> Result<Shape<'a>> {
    let (start, text) = (scanner.at, string(scanner)?);
    let mut ahead = *scanner;
    if word(&mut ahead) == "i" {
        *scanner = ahead;
        return Ok(Shape::Text { text, in_any_case: true });
    }
    skip_in_line(scanner);
    if !scanner.eat("..") {
        return Ok(Shape::Text { text, in_any_case: false });
    }
    skip_in_line(scanner);
    match (text.parse(), string(scanner)?.parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(Shape::Range(CharSet::range(first, last))),
        (Ok(_), Ok(_)) => Err(scanner.error(start, "this range runs backwards")),
        _ => Err(scanner.error(start, "each end of a range must be one character")),
    }
}

pub(super) fn string(scanner: &mut Scanner) -> Result<String> {
    let (start, mut text) = (scanner.at, String::new());
    if !scanner.eat("\"") {
        return Err(scanner.error(start, "expected a string in double quotes"));
    }
    loop {
        match scanner.take() {
            Some('"') => return Ok(text),
            Some('\\') => text.push(escaped(scanner)?),
            Some(c) if !LINE_ENDS.contains(&c) => text.push(c),
            _ => return Err(scanner.error(start, "this string is never closed")),
        }
    }
}

/// What the backslash that was just read stands for. Where it begins no escape, that is itself.
fn escaped(scanner: &mut Scanner) -> Result<char> {
    const PLAIN: [(&str, char); 8] = [
        ("\"", '"'),
        ("\\", '\\'),
        ("/", '/'),
        ("b", '\u{8}'),
        ("f", '\u{C}'),
        ("n", '\n'),
        ("r", '\r'),
        ("t", '\t'),
    ];
    let start = scanner.at - 1;
    if let Some((_, c)) = PLAIN.into_iter().find(|(letter, _)| scanner.eat(letter)) {
        return Ok(c);
    }
    let numeric =
        [("x", 2), ("u", 4), ("U", 8)].into_iter().find(|(letter, _)| scanner.eat(letter));
    let Some((_, digits)) = numeric else { return Ok('\\') };
    let code = scanner.hex_escape(start, digits)?;
    let c = if (0xD800..0xDC00).contains(&code) && scanner.eat("\\u") {
        let low = scanner.hex_escape(scanner.at - 2, 4)?;
        char::decode_utf16([code as u16, low as u16]).next().and_then(Result::ok)
    } else {
        char::from_u32(code)
    };
    c.ok_or_else(|| scanner.error(start, "this escape stands for no character"))
}

/// `/pattern/flags`.
pub(super) fn pattern<'a>(scanner: &mut Scanner<'a>) -> Result<Shape<'a>> {
    let start = scanner.at;
    let unclosed = |scanner: &Scanner| scanner.error(start, "this regex is never closed");
    scanner.eat("/");
    while !scanner.eat("/") {
        scanner.eat("\\");
        scanner.take().ok_or_else(|| unclosed(scanner))?;
    }
    let pattern = &scanner.source[start + 1..scanner.at - 1];
    let flags = scanner.take_while(|c| c.is_ascii_lowercase());
    if pattern.contains(LINE_ENDS) && !flags.contains('x') {
        return Err(unclosed(scanner));
    }
    match flags.chars().find(|&flag| !"imsxu".contains(flag)) {
        Some(flag) => {
            let message = format!("unknown flag `{flag}`: a regex takes i, m, s, x and u");
            Err(scanner.error(scanner.at - flags.len(), message))
        }
        None => Ok(Shape::Pattern { pattern, flags }),
    }
}

/// `<text>`, `<[1,5-7]>`, `<[^1]>` or `<[*]>`.
pub(super) fn token(scanner: &mut Scanner) -> Result<TokenPattern> {
    let start = scanner.at;
    if scanner.eat("<[*]>") {
        return Ok(TokenPattern { name: TokenName::Ids(Vec::new()), negated: true });
    }
    let negated = scanner.eat("<[^");
    let name = if negated { scanner.token_ids(start)? } else { scanner.token_name()? };
    if matches!(&name, TokenName::Text(text) if text.contains(LINE_ENDS)) {
        return Err(scanner.error(start, "this token terminal is never closed"));
    }
    Ok(TokenPattern { name, negated })
}

/// The JSON object that follows `directive`.
pub(super) fn json<'a>(scanner: &mut Scanner<'a>, directive: &str) -> Result<&'a str> {
    skip_lines(scanner);
    let rest = scanner.rest();
    if !rest.starts_with('{') {
        return Err(scanner.error(scanner.at, format_args!("%{directive} takes a JSON object")));
    }
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
    if let Some(Err(error)) = values.next() {
        let (offset, cause) = crate::syntax::json_fault(rest, &error);
        let message = format!("what follows %{directive} is not JSON: {cause}");
        return Err(scanner.error(scanner.at + offset, message));
    }
    scanner.at += values.byte_offset();
    Ok(&rest[..values.byte_offset()])
}
