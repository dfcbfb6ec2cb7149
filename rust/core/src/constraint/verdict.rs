//! Judges a whole text, and says where it goes wrong.

use std::fmt;

use crate::automaton::{Automaton, Symbol, Term};
use crate::constraint::{Constraint, READER_BYTES};
use crate::error::place::Place;
use crate::error::{Limited, Result};
use crate::expr::CharSet;

/// The most characters of a forced literal that are quoted.
const QUOTED: usize = 30;

/// The first place from which a text can't be completed, or its end if it is merely unfinished.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mismatch {
    pub place: Place,
    /// What could have come there, in words.
    pub expected: String,
    /// What came there instead, in words.
    found: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Mismatch { place, expected, found } = self;
        f.write_str(&place.annotate(format_args!("expected {expected}, found {found}")))
    }
}

impl Constraint {
    pub fn matches(&self, text: &str) -> Result<bool> {
        self.with_reader(|automaton, root| Ok(self.first_fault(automaton, root, text)?.is_none()))
    }

    pub fn explain(&self, text: &str) -> Result<Option<Mismatch>> {
        self.with_reader(|automaton, root| {
            let Some((at, term)) = self.first_fault(automaton, root, text)? else {
                return Ok(None);
            };
            automaton.begin_step();
            let expected = expectation(automaton, term)?;
            let found = match text[at..].chars().next() {
                Some(c) => character_in_word(text, at, c),
                None => early_end(automaton, term, &expected),
            };
            Ok(Some(Mismatch { place: Place::new(text, at), expected, found }))
        })
    }

    /// The byte offset of the fault, and the state just before it.
    fn first_fault(
        &self,
        automaton: &mut Automaton,
        mut term: Term,
        text: &str,
    ) -> Limited<Option<(usize, Term)>> {
        let origin = &self.plain.automaton;
        let mut allowed_bytes = origin.bytes() + READER_BYTES;
        for (at, c) in text.char_indices() {
            automaton.begin_step();
            if automaton.bytes() > allowed_bytes {
                let full = std::mem::replace(automaton, origin.clone());
                automaton.begin_step();
                term = automaton.adopt(origin, &full, term)?;
                allowed_bytes = allowed_bytes.max(2 * automaton.bytes());
            }
            match automaton.run(term, &text.as_bytes()[at..at + c.len_utf8()])? {
                Term::DEAD => return Ok(Some((at, term))),
                next => term = next,
            }
        }
        Ok((!automaton.terms.is_accepting(term)).then_some((text.len(), term)))
    }
}

/// `c`, which stands at `at`, and its word: a list or a ban objects to the word as a whole.
fn character_in_word(text: &str, at: usize, c: char) -> String {
    let start = text[..at].trim_end_matches(char::is_alphanumeric).len();
    let end = text.len() - text[at..].trim_start_matches(char::is_alphanumeric).len();
    let (word, place) = (&text[start..end], if end == at { "after" } else { "in" });
    match word.chars().count() {
        2..=QUOTED if word.contains(char::is_alphabetic) => {
            format!("{:?} {place} {word:?}", c.to_string())
        }
        _ => format!("{:?}", c.to_string()),
    }
}

/// Names an ending where `expected` doesn't, such as the phrase that is still required.
fn early_end(automaton: &mut Automaton, term: Term, expected: &str) -> String {
    let is_short = automaton.terms.shortest(term) as usize <= 2 * QUOTED;
    let symbols = is_short.then(|| automaton.completion(term).ok()).flatten();
    let byte = |symbol| if let Symbol::Byte(byte) = symbol { Some(byte) } else { None };
    let bytes = symbols.and_then(|symbols| symbols.into_iter().map(byte).collect());
    match bytes.and_then(|bytes| String::from_utf8(bytes).ok()).map(|text| format!("{text:?}")) {
        Some(ending) if ending != expected => {
            format!("the end of the text; adding {ending} would complete it")
        }
        _ => "the end of the text".into(),
    }
}

fn expectation(automaton: &mut Automaton, term: Term) -> Limited<String> {
    let only = |set: &CharSet| match *set.ranges() {
        [(first, last)] if first == last => Some(first),
        _ => None,
    };
    let chars = next_chars(automaton, term)?;
    let described = match only(&chars) {
        None if chars.is_empty() => return Ok("the end of the text".into()),
        None => chars.to_string(),
        Some(first) => {
            let (mut literal, mut next, mut after) = (String::new(), Some(first), term);
            while let Some(c) = next.filter(|_| literal.chars().count() < QUOTED) {
                literal.push(c);
                after = automaton.run(after, c.encode_utf8(&mut [0; 4]).as_bytes())?;
                next = only(&next_chars(automaton, after)?)
                    .filter(|_| !automaton.terms.is_accepting(after));
            }
            format!("{literal:?}")
        }
    };
    Ok(if automaton.terms.is_accepting(term) {
        described + " or the end of the text"
    } else {
        described
    })
}

/// The characters that may follow `term`.
fn next_chars(automaton: &mut Automaton, term: Term) -> Limited<CharSet> {
    let mut ranges: Vec<(u32, u32)> = Vec::new();
    // A state inside a character, the bits read so far, and how many bytes are to come.
    let mut pending = vec![(term, 0, 0)];
    while let Some((term, bits, to_come)) = pending.pop() {
        for byte in automaton.first_bytes(term)?.iter() {
            let next = automaton.next(term, byte)?;
            let (bits, to_come) = match byte.leading_ones() {
                _ if !next.is_live() => continue,
                0 => (u32::from(byte), 0),
                1 => (bits << 6 | u32::from(byte & 0x3F), to_come - 1),
                length => (u32::from(byte & 0x7F >> length), length - 1),
            };
            match ranges.last_mut() {
                _ if to_come > 0 => pending.push((next, bits, to_come)),
                Some((_, last)) if *last + 1 == bits => *last = bits,
                _ => ranges.push((bits, bits)),
            }
        }
    }
    Ok(CharSet::from_code_points(ranges))
}
