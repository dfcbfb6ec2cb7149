//! Rewrites an ECMA-262 pattern in the dialect of Rust's `regex`.

use std::fmt::Write;

const DIGIT: &str = "0-9";
const WORD: &str = "0-9A-Za-z_";
const SPACE: &str = r"\t-\r\x20\xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF";
const DOT: &str = r"[^\n\r\u2028\u2029]";

/// A string matches if each of `all` is found in it, and none of `none`.
#[derive(Debug, Default)]
pub(super) struct Searches {
    pub all: Vec<String>,
    pub none: Vec<String>,
}

/// A lookahead straight after an opening `^` is a search of its own, so it can be honoured.
pub(super) fn translate(pattern: &str) -> Result<Searches, String> {
    let mut searches = Searches::default();
    let mut reader = Reader { rest: pattern, has_choice: false };
    let mut main = String::from(if reader.eat("^") { "^" } else { "" });
    while !main.is_empty() && (reader.rest.starts_with("(?=") || reader.rest.starts_with("(?!")) {
        let list =
            if reader.rest.starts_with("(?=") { &mut searches.all } else { &mut searches.none };
        reader.rest = &reader.rest[3..];
        list.push(format!("^(?:{})", reader.until_closing()?));
        if !reader.eat(")") {
            return Err("unclosed group".into());
        }
    }
    let body = reader.until_closing()?;
    let has_lookahead = searches.all.len() + searches.none.len() > 0;
    if has_lookahead && (reader.has_choice || body.starts_with(['*', '+', '?', '{'])) {
        return Err("a lookahead is supported only where it applies to the whole pattern".into());
    }
    if !reader.rest.is_empty() {
        return Err("unopened group".into());
    }
    main.push_str(&body);
    searches.all.push(main);
    Ok(searches)
}

enum Atom {
    /// A code point, which may be half of a surrogate pair.
    Char(u32),
    /// A class in the other dialect, which may stand inside another.
    Class(String),
}

struct Reader<'a> {
    rest: &'a str,
    /// Whether the latest stretch had a `|` outside every group.
    has_choice: bool,
}

impl Reader<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    /// Translates up to the end, or up to a `)` that closes nothing.
    fn until_closing(&mut self) -> Result<String, String> {
        let (mut out, mut depth) = (String::new(), 0);
        // For each open group, whether `.` takes line ends in it.
        let mut dot_all = vec![false];
        self.has_choice = false;
        while !(depth == 0 && self.rest.starts_with(')'))
            && let Some(c) = self.next()
        {
            match c {
                '\\' if self.eat("b") => out.push_str(r"(?-u:\b)"),
                '\\' if self.eat("B") => out.push_str(r"(?-u:\B)"),
                // Not ECMA-262, but schemas made from Python and Ruby have them.
                '\\' if self.eat("A") => out.push_str(r"\A"),
                '\\' if self.eat("z") || self.eat("Z") => out.push_str(r"\z"),
                '\\' => match self.escape()? {
                    Atom::Char(code) => out.push_str(&bracketed(&range(code, code), false)),
                    Atom::Class(class) => out.push_str(&class),
                },
                '[' => out.push_str(&self.class()?),
                '.' if dot_all.last() == Some(&true) => out.push('.'),
                '.' => out.push_str(DOT),
                '(' | ')' => {
                    self.follow_flags(c, &mut dot_all);
                    out.push(c);
                }
                '{' if !self.is_at_count() => out.push_str(r"\{"),
                _ => out.push(c),
            }
            depth += i32::from(c == '(') - i32::from(c == ')');
            self.has_choice |= c == '|' && depth == 0;
        }
        Ok(out)
    }

    /// `bracket` has just been read. Flags that open no group hold for the rest of the outer one.
    fn follow_flags(&self, bracket: char, dot_all: &mut Vec<bool>) {
        let outer = dot_all.pop().unwrap_or_default();
        if bracket == ')' {
            return;
        }
        let rest = self.rest.strip_prefix('?').unwrap_or_default();
        let (flags, rest) = rest.split_at(rest.find(|c| !"imsxuUR-".contains(c)).unwrap_or(0));
        let inner = flags.find('s').map_or(outer, |at| !flags[..at].contains('-'));
        dot_all.extend([if rest.starts_with(')') { inner } else { outer }, inner]);
    }

    /// Python's `{,n}` is a count too, though ECMA-262 would read it as text.
    fn is_at_count(&self) -> bool {
        let is_digit = |c: char| c.is_ascii_digit();
        let rest = self.rest.trim_start_matches(is_digit);
        let rest = rest.strip_prefix(',').unwrap_or(rest).trim_start_matches(is_digit);
        !self.rest.starts_with('}') && rest.starts_with('}')
    }

    fn class(&mut self) -> Result<String, String> {
        let is_negated = self.eat("^");
        let mut members = String::new();
        while !self.eat("]") {
            let first = self.class_atom()?;
            let last = if !self.rest.starts_with("-]") && self.eat("-") {
                Some(self.class_atom()?)
            } else {
                None
            };
            match (first, last) {
                (Atom::Char(first), Some(Atom::Char(last))) if first > last => {
                    return Err("a range in a class is out of order".into());
                }
                (Atom::Char(first), Some(Atom::Char(last))) => {
                    members.push_str(&range(first, last))
                }
                // Beside a class, as in `[\w-.]`, a hyphen is itself.
                (first, last) => {
                    for atom in last
                        .map(|last| [Atom::Char('-'.into()), last])
                        .into_iter()
                        .flatten()
                        .chain([first])
                    {
                        members.push_str(&match atom {
                            Atom::Char(code) => range(code, code),
                            Atom::Class(class) => class,
                        });
                    }
                }
            }
        }
        Ok(bracketed(&members, is_negated))
    }

    fn class_atom(&mut self) -> Result<Atom, String> {
        match self.next().ok_or("unclosed character class")? {
            '\\' if self.eat("b") => Ok(Atom::Char(8)),
            '\\' => self.escape(),
            c => Ok(Atom::Char(c.into())),
        }
    }

    fn escape(&mut self) -> Result<Atom, String> {
        let c = self.next().ok_or("the pattern ends in a backslash")?;
        let class = |members| Ok(Atom::Class(bracketed(members, c.is_uppercase())));
        let code = match c {
            'd' | 'D' => return class(DIGIT),
            'w' | 'W' => return class(WORD),
            's' | 'S' => return class(SPACE),
            'p' | 'P' if self.rest.starts_with('{') => {
                let (name, rest) = self.rest.split_once('}').ok_or("unclosed Unicode property")?;
                self.rest = rest;
                return Ok(Atom::Class(format!(r"\{c}{name}}}")));
            }
            '0' if !self.rest.starts_with(|c: char| c.is_ascii_digit()) => Some(0),
            '0'..='9' | 'k' => {
                return Err("backreferences and octal escapes are not supported".into());
            }
            't' => Some(9),
            'n' => Some(10),
            'v' => Some(11),
            'f' => Some(12),
            'r' => Some(13),
            'c' => {
                self.next().filter(char::is_ascii_alphabetic).map(|letter| u32::from(letter) % 32)
            }
            'x' => self.hex(2),
            'u' => self.code_point(),
            _ if c.is_ascii_alphabetic() => None,
            _ => Some(c.into()),
        };
        code.map(Atom::Char).ok_or_else(|| format!(r"the escape \{c} is unknown or malformed"))
    }

    fn hex(&mut self, length: usize) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    }

    fn code_point(&mut self) -> Option<u32> {
        if self.eat("{") {
            let code = self.hex(self.rest.find('}')?)?;
            return (self.eat("}") && code <= char::MAX.into()).then_some(code);
        }
        let high = self.hex(4)?;
        let mut ahead = Reader { ..*self };
        if (0xD800..0xDC00).contains(&high)
            && ahead.eat(r"\u")
            && let Some(low @ 0xDC00..0xE000) = ahead.hex(4)
        {
            *self = ahead;
            return Some(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00));
        }
        Some(high)
    }
}

/// The members of a class for these code points. No text holds a surrogate.
fn range(first: u32, last: u32) -> String {
    let mut members = String::new();
    for (first, last) in [(first, last.min(0xD7FF)), (first.max(0xE000), last)] {
        if first <= last {
            let _ = write!(members, r"\x{{{first:X}}}-\x{{{last:X}}}");
        }
    }
    members
}

fn bracketed(members: &str, is_negated: bool) -> String {
    match members {
        "" => bracketed(r"\x00-\x{10FFFF}", !is_negated),
        _ => format!("[{}{members}]", if is_negated { "^" } else { "" }),
    }
}
