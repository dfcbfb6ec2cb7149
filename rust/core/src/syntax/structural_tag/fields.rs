//! Reads the values of a tag's JSON, and names the place of each fault.

use std::fmt::Display;

use crate::error::{Fault, Kind, Result, limits};
use crate::syntax::document::{At, Document, Json};
use crate::syntax::suggestion;

#[derive(Debug, Clone, Copy)]
pub(super) struct Source<'a> {
    pub text: &'a str,
    pub document: &'a Document<'a>,
}

/// An object. Servers send the defaults too, so a member that is null counts as absent.
#[derive(Debug, Clone, Copy)]
pub(super) struct Fields<'a> {
    source: Source<'a>,
    pub at: At,
}

impl<'a> Source<'a> {
    /// `reason` completes a sentence about the value at `at`.
    pub fn fault(self, kind: Kind, at: At, reason: impl Display) -> Fault {
        let fault = match at {
            At::ROOT => kind.fault(format_args!("the structural tag {reason}")),
            _ => kind.fault(format_args!("{} {reason}", self.document.pointer(at))),
        };
        Fault { pointer: Some(self.document.exact_pointer(at)), ..fault }
    }

    pub fn invalid<T>(self, at: At, reason: impl Display) -> Result<T> {
        Err(self.fault(Kind::Invalid, at, reason).into())
    }

    /// The error for a name at `at` that is not among `known`.
    pub fn unknown<T>(self, at: At, what: &str, name: &str, known: &[&str]) -> Result<T> {
        let shown = String::from_iter(name.chars().take(60));
        let fault = self.fault(Kind::Invalid, at, format_args!("is the unknown {what} {shown:?}"));
        Err(fault.advising(suggestion(name, known.iter().copied())).into())
    }

    pub fn json(self, at: At) -> &'a str {
        &self.text[self.document.span(at)]
    }

    pub fn object(self, at: At) -> Result<Fields<'a>> {
        match self.document[at] {
            Json::Object(_) => Ok(Fields { source: self, at }),
            _ => self.invalid(at, "must be an object"),
        }
    }

    pub fn list(self, at: At) -> Result<&'a [At]> {
        match &self.document[at] {
            Json::Array(items) => Ok(items),
            _ => self.invalid(at, "must be a list"),
        }
    }

    /// A list that is not empty.
    pub fn several(self, at: At) -> Result<&'a [At]> {
        match self.list(at)? {
            [] => self.invalid(at, "must not be empty"),
            items => Ok(items),
        }
    }

    pub fn text(self, at: At) -> Result<&'a str> {
        self.document.text(at).map_or_else(|| self.invalid(at, "must be a string"), Ok)
    }

    /// A string that is not empty.
    pub fn marker(self, at: At) -> Result<&'a str> {
        match self.text(at)? {
            "" => self.invalid(at, "must not be empty"),
            text => Ok(text),
        }
    }

    pub fn count(self, at: At) -> Result<u32> {
        let Ok(count) = self.json(at).parse::<u128>() else {
            return self.invalid(at, "must be a whole number, 0 or more");
        };
        let limit = limits::REPEAT_COUNT;
        let too_large =
            || self.fault(Kind::Limit, at, format_args!("is over the limit of {limit}")).into();
        u32::try_from(count).ok().filter(|&count| count <= limit).ok_or_else(too_large)
    }
}

impl<'a> Fields<'a> {
    /// Refuses any field but `type` and these.
    pub fn only(self, known: &[&str]) -> Result<Self> {
        let document = self.source.document;
        for &member in document.children(self.at) {
            let name = document.key(member);
            if name != "type" && !known.contains(&name) && !matches!(document[member], Json::Null) {
                return self.source.unknown(member, "field", name, known);
            }
        }
        Ok(self)
    }

    pub fn get(self, name: &str) -> Option<At> {
        let document = self.source.document;
        document.member(self.at, name).filter(|&at| !matches!(document[at], Json::Null))
    }

    pub fn need(self, name: &str) -> Result<At> {
        self.get(name).map_or_else(
            || self.source.invalid(self.at, format_args!("needs the field {name:?}")),
            Ok,
        )
    }

    pub fn text(self, name: &str) -> Result<&'a str> {
        self.source.text(self.need(name)?)
    }

    pub fn flag(self, name: &str, default: bool) -> Result<bool> {
        match self.get(name).map(|at| (at, &self.source.document[at])) {
            None => Ok(default),
            Some((_, &Json::Bool(value))) => Ok(value),
            Some((at, _)) => self.source.invalid(at, "must be true or false"),
        }
    }

    pub fn count(self, name: &str) -> Result<Option<u32>> {
        self.get(name).map(|at| self.source.count(at)).transpose()
    }

    /// The items of a list that may be left out.
    pub fn items(self, name: &str) -> Result<&'a [At]> {
        self.get(name).map_or(Ok(&[]), |at| self.source.list(at))
    }

    pub fn markers(self, name: &str) -> Result<Vec<&'a str>> {
        self.items(name)?.iter().map(|&at| self.source.marker(at)).collect()
    }
}
