//! A JSON text as a flat tree, which keeps the order of members and every digit of a number.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::IgnoredAny;

use crate::error::limits;
use crate::error::place::is_hidden;
use crate::error::{Kind, Result};

/// A value in a [`Document`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct At(u32);

impl At {
    pub const ROOT: At = At(0);
}

#[derive(Debug)]
pub(super) enum Json<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(Cow<'a, str>),
    Array(Vec<At>),
    Object(Vec<At>),
}

#[derive(Debug)]
struct Entry<'a> {
    parent: Option<At>,
    /// Its name, where the parent is an object.
    key: Cow<'a, str>,
    value: Json<'a>,
    /// Its bytes in the text.
    span: Range<usize>,
}

#[derive(Debug)]
pub(super) struct Document<'a>(Vec<Entry<'a>>);

impl<'a> std::ops::Index<At> for Document<'a> {
    type Output = Json<'a>;

    fn index(&self, at: At) -> &Json<'a> {
        &self.entry(at).value
    }
}

impl<'a> Document<'a> {
    /// `serde_json` checks the syntax, so the scan here need only find where each value ends.
    pub fn parse(text: &'a str, what: &str) -> Result<Self> {
        let fault = |kind: Kind, byte, message: &str| kind.fault(message).at(text, byte);
        if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
            let (offset, cause) = crate::syntax::json_fault(text, &error);
            return Err(
                fault(Kind::Syntax, offset, &format!("the {what} is not JSON: {cause}")).into()
            );
        }
        let bytes = text.as_bytes();
        let (mut entries, mut open) =
            (Vec::<Entry>::with_capacity(text.len() / 16), Vec::<At>::new());
        let (mut key, mut end) = (None, 0);
        while let Some(&byte) = bytes.get(end) {
            let start = end;
            end += 1;
            let value = match byte {
                b'{' => Json::Object(Vec::new()),
                b'[' => Json::Array(Vec::new()),
                b'}' | b']' => {
                    open.pop().inspect(|at| entries[at.0 as usize].span.end = end);
                    continue;
                }
                b'"' => Json::String(read_string(text, &mut end).ok_or_else(|| {
                    fault(Kind::Syntax, start, "this string has a lone surrogate")
                })?),
                b'-' | b'0'..=b'9' | b'a'..=b'z' => {
                    end += bytes[end..].iter().take_while(|b| !b",]} \t\r\n".contains(b)).count();
                    match byte {
                        b'n' => Json::Null,
                        b't' | b'f' => Json::Bool(byte == b't'),
                        _ => Json::Number(&text[start..end]),
                    }
                }
                _ => continue,
            };
            let (at, parent) = (At(entries.len() as u32), open.last().copied());
            match (parent.map(|parent| &mut entries[parent.0 as usize].value), value) {
                (Some(Json::Object(_)), Json::String(name)) if key.is_none() => key = Some(name),
                (container, value) => {
                    if let Some(Json::Object(children) | Json::Array(children)) = container {
                        children.push(at);
                    }
                    if matches!(value, Json::Object(_) | Json::Array(_)) {
                        open.push(at);
                    }
                    entries.push(Entry {
                        parent,
                        key: key.take().unwrap_or_default(),
                        value,
                        span: start..end,
                    });
                }
            }
            if open.len() > limits::SCHEMA_DEPTH {
                let limit = limits::SCHEMA_DEPTH;
                return Err(fault(
                    Kind::Limit,
                    start,
                    &format!("the {what} nests deeper than the limit of {limit}"),
                )
                .into());
            }
        }
        Ok(Document(entries))
    }

    fn entry(&self, at: At) -> &Entry<'a> {
        &self.0[at.0 as usize]
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn span(&self, at: At) -> Range<usize> {
        self.entry(at).span.clone()
    }

    pub fn key(&self, at: At) -> &str {
        &self.entry(at).key
    }

    pub fn parent(&self, at: At) -> Option<At> {
        self.entry(at).parent
    }

    /// `at`, its parent, and so on to the root.
    pub fn ancestry(&self, at: At) -> impl Iterator<Item = At> {
        std::iter::successors(Some(at), |&at| self.parent(at))
    }

    pub fn children(&self, at: At) -> &[At] {
        match &self[at] {
            Json::Array(children) | Json::Object(children) => children,
            _ => &[],
        }
    }

    pub fn member(&self, object: At, key: &str) -> Option<At> {
        self.children(object).iter().copied().rfind(|&member| self.key(member) == key)
    }

    pub fn text(&self, at: At) -> Option<&str> {
        if let Json::String(text) = &self[at] { Some(text) } else { None }
    }

    /// The JSON Pointer of `at`, as a fragment that is safe to print.
    pub fn pointer(&self, at: At) -> String {
        format!("#{}", printable(&self.exact_pointer(at)))
    }

    /// The JSON Pointer itself, for programs.
    pub fn exact_pointer(&self, at: At) -> String {
        let step = |at: At| {
            Some(match &self[self.parent(at)?] {
                Json::Array(items) => items.partition_point(|item| item.0 < at.0).to_string(),
                _ => self.key(at).replace('~', "~0").replace('/', "~1"),
            })
        };
        let mut steps: Vec<String> =
            self.ancestry(at).filter_map(step).chain([String::new()]).collect();
        steps.reverse();
        steps.join("/")
    }
}

pub(super) fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// Reads the string whose opening quote is just before `end`, and moves `end` past it.
fn read_string<'a>(text: &'a str, end: &mut usize) -> Option<Cow<'a, str>> {
    let (bytes, start, mut has_escapes) = (text.as_bytes(), *end, false);
    loop {
        *end += bytes[*end..].iter().position(|byte| matches!(byte, b'"' | b'\\'))? + 1;
        if bytes[*end - 1] == b'"' {
            break;
        }
        (*end, has_escapes) = (*end + 1, true);
    }
    if has_escapes {
        return serde_json::from_str(&text[start - 1..*end]).ok().map(Cow::Owned);
    }
    Some(Cow::Borrowed(&text[start..*end - 1]))
}
