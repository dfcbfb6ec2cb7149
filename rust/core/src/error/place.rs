//! Places in a text, shown the way a compiler shows them.

use std::fmt;

use unicode_width::UnicodeWidthStr;

/// Characters shown on each side of the caret.
const CONTEXT: usize = 60;

/// A position counted in characters. Lines and columns start at 1.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub offset: usize,
    pub line: usize,
    pub column: usize,
    before: String,
    after: String,
}

impl Place {
    /// The place of `text[byte..]`. LF, CRLF and a lone CR each end a line.
    pub(crate) fn new(text: &str, byte: usize) -> Self {
        let (head, tail) = text.split_at(byte);
        let on_line = head.rsplit(['\n', '\r']).next().unwrap_or("");
        let column = on_line.chars().count() + 1;
        let hidden = column.saturating_sub(CONTEXT + 1);
        let mut before = String::from(if hidden > 0 { "..." } else { "" });
        before.extend(on_line.chars().skip(hidden).map(visible));
        let mut rest = tail.chars().take_while(|c| !matches!(c, '\n' | '\r'));
        let mut after: String = rest.by_ref().take(CONTEXT).map(visible).collect();
        if after.chars().count() >= CONTEXT && rest.next().is_some() {
            after.push_str("...");
        }
        Place { offset: head.chars().count(), line: line_breaks(head) + 1, column, before, after }
    }

    /// `message` with this place before it, and the line and a caret below.
    pub(crate) fn annotate(&self, message: impl fmt::Display) -> String {
        let Place { line, column, before, after, .. } = self;
        let indent = " ".repeat(before.width());
        format!("line {line}, column {column}: {message}\n  {before}{after}\n  {indent}^")
    }
}

pub(crate) fn line_breaks(text: &str) -> usize {
    text.matches(['\n', '\r']).count() - text.matches("\r\n").count()
}

/// Whether a terminal would act on `c`, or reorder the text around it, instead of showing it.
pub(crate) fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}')
}

fn visible(c: char) -> String {
    match c {
        '\t' => " ".into(),
        c if is_hidden(c) => c.escape_default().collect(),
        c => c.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_characters_and_every_kind_of_line_end() {
        let text = "a\r\nb\rc\n語é!";
        let place = Place::new(text, text.len() - 1);
        assert_eq!((place.offset, place.line, place.column), (9, 4, 3));
        assert_eq!(place.annotate("no"), "line 4, column 3: no\n  語é!\n     ^");
    }

    #[test]
    fn shortens_long_lines_and_escapes_control_codes() {
        let text = format!("{}\x1b{}", "a".repeat(500), "b".repeat(500));
        let shown = Place::new(&text, 500).annotate("no");
        assert!(shown.len() < 250 && shown.contains("a\\u{1b}b"));
    }
}
