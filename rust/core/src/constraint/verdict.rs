//! Judges a whole text, and says where it goes wrong.

use std::fmt;

use rustc_hash::FxHashMap;

use super::form::READER_BYTES;
use super::reader::{Reader, SideBySide};
use super::{Constraint, Form, Source};
use crate::automaton::{Automaton, Term};
use crate::error::place::Place;
use crate::error::{Limited, Result};
use crate::expr::{CharSet, Exprs};
use crate::joint::{self, Solver};
use crate::sync::pace;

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
        if let Some(host) = self.host() {
            return host.matches(text);
        }
        match (self.split(), &self.0.source) {
            (_, Source::Prefixed(prefix)) => {
                prefix.strip(text)?.map_or(Ok(false), |rest| prefix.rest.matches(rest))
            }
            (_, Source::Suffixed(suffix)) => suffix.matches(text),
            // Every branch is asked, so that one that can't judge a text says so for all texts.
            (_, Source::AnyOf(branches)) => branches
                .iter()
                .try_fold(false, |so_far, branch| Ok(branch.matches(text)? || so_far)),
            (None, _) => self.with_reader(|form, automaton, root| {
                Ok(first_fault(form, automaton, root, text)?.is_none())
            }),
            (Some(_), Source::AllOf(parts)) => {
                parts.iter().try_fold(true, |so_far, part| Ok(so_far && part.matches(text)?))
            }
            (Some(split), _) => split.with_solver(|solver| {
                let end = place_after(solver, text)?;
                Ok(end.is_some_and(|end| solver.is_accepting(&end)))
            }),
        }
    }

    pub fn explain(&self, text: &str) -> Result<Option<Mismatch>> {
        if let Some(prefix) = self.prefix()
            && let Some(rest) = prefix.strip(text)?
        {
            let start = text.len() - rest.len();
            let moved = |mismatch: Mismatch| {
                let at = rest.char_indices().nth(mismatch.place.offset).map_or(rest.len(), |c| c.0);
                Mismatch { place: Place::new(text, start + at), ..mismatch }
            };
            return Ok(prefix.rest.explain(rest)?.map(moved));
        }
        if self.prefix().is_none() && self.runs_sides() && self.matches(text)? {
            return Ok(None);
        }
        if let Some(host) = self.host() {
            return host.with_reader(true, |hosting, start| {
                let (at, spot) = hosting.last_with_an_end(start, text)?;
                mismatch(hosting, text, at, &spot).map(Some)
            });
        }
        if let Some(branches) = self.branches()
            && let Some(mismatch) = only_furthest(branches, text)?
        {
            return Ok(Some(mismatch));
        }
        if self.suffix().is_some() || self.branches().is_some() {
            return Self::joined(&[self], Exprs::seq)?.explain(text);
        }
        let Some(split) = self.split() else {
            return self.with_reader(|form, automaton, root| {
                let fault = first_fault(form, automaton, root, text)?;
                fault.map(|(at, term)| mismatch(automaton, text, at, &term)).transpose()
            });
        };
        split.with_solver(|solver| {
            let reader = &mut SideBySide::new(solver, true);
            let (at, place) = last_with_an_end(reader, text)?;
            mismatch(reader, text, at, &place).map(Some)
        })
    }
}

/// The mismatch of the branch that gets further than all others, if one does.
fn only_furthest(branches: &[Constraint], text: &str) -> Result<Option<Mismatch>> {
    let explained = branches.iter().filter_map(|branch| branch.explain(text).transpose());
    let mut mismatches: Vec<_> = explained.collect::<Result<_>>()?;
    let offset = |mismatch: &Mismatch| mismatch.place.offset;
    mismatches.sort_by_key(offset);
    Ok(mismatches.pop().filter(|furthest| mismatches.last().map(offset) < Some(offset(furthest))))
}

/// The byte offset of the fault, and the state just before it.
fn first_fault(
    form: &Form,
    automaton: &mut Automaton,
    mut term: Term,
    text: &str,
) -> Limited<Option<(usize, Term)>> {
    let origin = &form.plain.automaton;
    let mut allowed_bytes = origin.bytes() + READER_BYTES;
    for (count, (at, c)) in text.char_indices().enumerate() {
        pace(count);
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

fn place_after(solver: &mut Solver, text: &str) -> Limited<Option<joint::Place>> {
    let mut place = solver.start()?;
    for (count, piece) in text.as_bytes().chunks(8).enumerate() {
        pace(count);
        solver.begin_step();
        let Some(next) = solver.run(&place, piece)? else { return Ok(None) };
        place = next;
    }
    Ok(Some(place))
}

/// The longest beginning of `text` that can end, by halving, and the place after it.
fn last_with_an_end(reader: &mut SideBySide, text: &str) -> Limited<(usize, joint::Place)> {
    let cuts: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let (mut good, mut bad, mut place) = (0, cuts.len(), reader.solver.start()?);
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        match place_after(reader.solver, &text[..cuts[middle]])? {
            Some(reached) if reader.can_end(&reached)? => (good, place) = (middle, reached),
            _ => bad = middle,
        }
    }
    Ok((cuts[good], place))
}

fn mismatch<R: Reader>(
    reader: &mut R,
    text: &str,
    at: usize,
    state: &R::State,
) -> Result<Mismatch> {
    reader.begin_step();
    let expected = expectation(reader, state)?;
    let found = match text[at..].chars().next() {
        Some(c) => character_in_word(text, at, c),
        None => early_end(reader, state, &expected),
    };
    Ok(Mismatch { place: Place::new(text, at), expected, found })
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
fn early_end<R: Reader>(reader: &mut R, state: &R::State, expected: &str) -> String {
    let is_near = reader.distance(state).is_none_or(|distance| distance as usize <= 2 * QUOTED);
    let bytes = is_near.then(|| reader.ending(state).ok()?).flatten();
    let ending = bytes.filter(|bytes| bytes.len() <= 2 * QUOTED).map(String::from_utf8);
    match ending.and_then(|text| text.ok()).map(|text| format!("{text:?}")) {
        Some(ending) if ending != expected => {
            format!("the end of the text; adding {ending} would complete it")
        }
        _ => "the end of the text".into(),
    }
}

fn expectation<R: Reader>(reader: &mut R, state: &R::State) -> Limited<String> {
    let only = |set: &CharSet| match *set.ranges() {
        [(first, last)] if first == last => Some(first),
        _ => None,
    };
    let chars = next_chars(reader, state)?;
    let described = match only(&chars) {
        None if chars.is_empty() => return Ok("the end of the text".into()),
        None => chars.to_string(),
        Some(first) => {
            let (mut literal, mut next, mut after) = (String::new(), Some(first), state.clone());
            while let Some(c) = next.filter(|_| literal.chars().count() < QUOTED) {
                literal.push(c);
                for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                    after = reader.after(&after, byte)?.unwrap_or(after);
                }
                next = only(&next_chars(reader, &after)?).filter(|_| !reader.accepts(&after));
            }
            format!("{literal:?}")
        }
    };
    Ok(if reader.accepts(state) { described + " or the end of the text" } else { described })
}

type Ranges = Vec<(u32, u32)>;

/// The characters that may follow `state`.
fn next_chars<R: Reader>(reader: &mut R, state: &R::State) -> Limited<CharSet> {
    Ok(CharSet::from_code_points(low_bits(reader, state, None, &mut FxHashMap::default())?))
}

/// The values that the rest of a character may have, if `state` is inside one with so many bytes
/// `to_come`. Most characters share their states, whose answers are `known`.
fn low_bits<R: Reader>(
    reader: &mut R,
    state: &R::State,
    to_come: Option<u32>,
    known: &mut FxHashMap<(R::State, u32), Ranges>,
) -> Limited<Ranges> {
    let mut ranges = Ranges::new();
    for byte in reader.first_bytes(state)?.iter() {
        let Some(next) = reader.after(state, byte)? else { continue };
        let (bits, left) = match (to_come, byte.leading_ones()) {
            (Some(to_come), _) => (byte & 0x3F, to_come - 1),
            (None, 0) => (byte, 0),
            (None, length) => (byte & 0x7F >> length, length - 1),
        };
        let key = (next, left);
        if !known.contains_key(&key) {
            let rest =
                if left == 0 { vec![(0, 0)] } else { low_bits(reader, &key.0, Some(left), known)? };
            known.insert(key.clone(), rest);
        }
        let base = u32::from(bits) << (6 * left);
        for &(first, last) in &known[&key] {
            match ranges.last_mut() {
                Some((_, end)) if *end + 1 == base + first => *end = base + last,
                _ => ranges.push((base + first, base + last)),
            }
        }
    }
    Ok(ranges)
}
