//! Constraints on the phrases in a text: bans, requirements and choices.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::APOSTROPHES;
use super::ban::Ban;
use crate::constraint::{Constraint, Form};
use crate::error::limits;
use crate::error::{Kind, Result};
use crate::expr::{CharSet, ExprId, Exprs};
use crate::joint::{self, Counter, Mark, Role, Unit, WORD_CHARS};

/// Which edges of a word a phrase must stand at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Match {
    Start,
    Word,
    Anywhere,
}

pub(super) static WHITESPACE: LazyLock<CharSet> = LazyLock::new(|| CharSet::of_pattern(r"\s"));

/// Whether a phrase must be written in the case in which it was given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Any,
    Exact,
}

/// A phrase in any spacing, and whether each of its ends needs a word's edge.
pub(super) struct Phrase {
    pub parts: Vec<ExprId>,
    pub edges: (bool, bool),
}

/// Writes one character out of a set.
pub(super) type Spell = fn(&mut Exprs, &CharSet) -> ExprId;

pub(super) fn as_itself(exprs: &mut Exprs, set: &CharSet) -> ExprId {
    exprs.class(set.clone())
}

pub(super) struct Builder {
    pub exprs: Exprs,
    pub any_text: ExprId,
    /// The same, as it stands before a phrase.
    pub leading_text: ExprId,
    pub spell: Spell,
    /// A character that is no part of a word.
    edge: ExprId,
    spaces: ExprId,
    pub case: Case,
    /// Groups of characters that count as one.
    pub alike: Vec<&'static [char]>,
    folded: FxHashMap<char, ExprId>,
}

impl Builder {
    fn new(mode: Match, case: Case) -> Self {
        Self::spelling(mode, case, as_itself)
    }

    pub fn spelling(mode: Match, case: Case, spell: Spell) -> Self {
        let mut exprs = Exprs::default();
        let space = spell(&mut exprs, &WHITESPACE);
        let edge = if mode == Match::Anywhere {
            ExprId::NOTHING
        } else {
            spell(&mut exprs, &WORD_CHARS.negated())
        };
        let any_text = exprs.any_text();
        Builder {
            any_text,
            leading_text: any_text,
            spell,
            edge,
            spaces: exprs.plus(space),
            exprs,
            case,
            alike: vec![&APOSTROPHES],
            folded: FxHashMap::default(),
        }
    }

    pub fn phrases(&mut self, phrases: &[impl AsRef<str>], mode: Match) -> Result<Vec<Phrase>> {
        super::check_size(
            "list of phrases",
            phrases.iter().map(|phrase| phrase.as_ref().len() + 1).sum(),
        )?;
        let blank =
            |index| Kind::Invalid.error(format!("phrase {} of the list is blank", index + 1));
        let read =
            |(index, text): (usize, &str)| self.phrase(text, mode).ok_or_else(|| blank(index));
        phrases.iter().map(AsRef::as_ref).enumerate().map(read).collect()
    }

    fn phrase(&mut self, text: &str, mode: Match) -> Option<Phrase> {
        let (first, last) = (text.trim().chars().next()?, text.trim().chars().next_back()?);
        let mut parts = Vec::with_capacity(text.len() + 1);
        for word in text.split_whitespace() {
            if !parts.is_empty() {
                parts.push(self.spaces);
            }
            parts.extend(word.chars().map(|c| self.character(c)));
        }
        let left = mode != Match::Anywhere && WORD_CHARS.contains(first);
        Some(Phrase { parts, edges: (left, mode == Match::Word && WORD_CHARS.contains(last)) })
    }

    /// The characters that count as `c`.
    pub fn spellings(&self, c: char) -> CharSet {
        match self.alike.iter().find(|group| group.contains(&c)) {
            Some(group) => group.iter().copied().collect(),
            None if self.case == Case::Exact => CharSet::single(c),
            None => CharSet::single(c).in_any_case(),
        }
    }

    fn character(&mut self, c: char) -> ExprId {
        self.folded.get(&c).copied().unwrap_or_else(|| {
            let spellings = self.spellings(c);
            let spelt = (self.spell)(&mut self.exprs, &spellings);
            *self.folded.entry(c).or_insert(spelt)
        })
    }

    /// Any text that may stand before a phrase.
    fn before(&mut self, needs_edge: bool) -> ExprId {
        let ending_at_edge = self.exprs.seq([self.any_text, self.edge]);
        if needs_edge { self.exprs.optional(ending_at_edge) } else { self.any_text }
    }

    /// Any text that may stand after a phrase.
    fn after(&mut self, needs_edge: bool) -> ExprId {
        let starting_at_edge = self.exprs.seq([self.edge, self.any_text]);
        if needs_edge { self.exprs.optional(starting_at_edge) } else { self.any_text }
    }

    /// The texts in which one of `phrases` occurs.
    pub fn containing(&mut self, phrases: Vec<Phrase>) -> ExprId {
        let mut by_left_edge = [Vec::new(), Vec::new()];
        for Phrase { mut parts, edges: (left, right) } in phrases {
            parts.push(self.after(right));
            by_left_edge[usize::from(left)].push(parts);
        }
        let [anywhere, at_edge] = by_left_edge.map(|sequences| self.exprs.prefix_tree(sequences));
        // Written so, the start of a text is the same state as any other edge of a word.
        let options = [
            at_edge,
            self.exprs.seq([self.leading_text, self.edge, at_edge]),
            self.exprs.seq([self.leading_text, anywhere]),
        ];
        self.exprs.alt(options)
    }

    /// Any text, with a mark as soon as each occurrence of a phrase is sure. Taking the mark drops
    /// the occurrences that overlap this one.
    fn with_marks(&mut self, parts: &[ExprId], (left, right): (bool, bool)) -> (Exprs, ExprId) {
        let before = self.before(left);
        let mut exprs = self.exprs.clone();
        let (text, after_phrase, count) =
            (exprs.rule(), exprs.rule(), Mark::Count(0).expr(&mut exprs));
        let occurring = exprs.seq([&[before], parts, &[after_phrase]].concat());
        let body = exprs.alt([self.any_text, occurring]);
        exprs.define(text, body);
        let mut ways =
            vec![exprs.seq([if right { self.edge } else { ExprId::EMPTY }, count, text])];
        if right {
            ways.push(Mark::CountAtEnd(0).expr(&mut exprs));
        }
        // The edge that ends one occurrence may begin the next.
        if right && !left {
            ways.push(exprs.seq([&[parts[0], count], &parts[1..], &[after_phrase]].concat()));
        }
        let ways = exprs.alt(ways);
        exprs.define(after_phrase, ways);
        (exprs, text)
    }
}

/// Any text without these phrases, in any case.
pub fn ban(phrases: &[impl AsRef<str>], mode: Match) -> Result<Constraint> {
    let phrases = phrases.iter().map(AsRef::as_ref).collect();
    Ban { phrases, mode, case: Case::Any, is_loose: false, patterns: Vec::new() }.compile()
}

/// Any text in which some phrase of each item occurs, as whole words.
pub fn require<S: AsRef<str>>(items: &[impl AsRef<[S]>], case: Case) -> Result<Constraint> {
    let texts: Vec<&str> = items.iter().flat_map(AsRef::as_ref).map(AsRef::as_ref).collect();
    super::check_size("list of phrases", texts.iter().map(|text| text.len() + 1).sum())?;
    // Beside a state, edges are judged apart, so the spellings need none of their large class.
    let [mut builder, mut speller] =
        [Match::Word, Match::Anywhere].map(|mode| Builder::new(mode, case));
    let (mut parts, mut roots, mut owed) = (Vec::new(), Vec::new(), Vec::new());
    for (item, texts) in items.iter().enumerate() {
        let blank = || Kind::Invalid.error(format!("phrase {} of the list is blank", item + 1));
        let mut phrases = Vec::new();
        for text in texts.as_ref().iter().map(AsRef::as_ref) {
            phrases.push(builder.phrase(text, Match::Word).ok_or_else(blank)?);
            let Phrase { parts, edges } = speller.phrase(text, Match::Word).ok_or_else(blank)?;
            roots.push(speller.exprs.seq(parts));
            let text = Vec::from_iter(text.split_whitespace()).join(" ").into();
            owed.push(joint::Phrase { text, item, edges });
        }
        if phrases.is_empty() {
            return Err(Kind::Empty.error(format!("item {} of the list has no phrase", item + 1)));
        }
        parts.push(builder.containing(phrases));
    }
    let root = builder.exprs.and(parts);
    if items.is_empty() {
        return Constraint::new(builder.exprs, root);
    }
    let spellings = Form::new(speller.exprs.into(), roots)?;
    Ok(Constraint::tallied(builder.exprs, root, spellings, Role::Required(owed)))
}

/// Any text in which `phrase` occurs at most `times` times, as whole words and without overlap.
pub fn at_most(phrase: &str, times: u64, case: Case) -> Result<Constraint> {
    let too_many =
        || Kind::Limit.error(format!("times is over the limit of {}", limits::REPEAT_COUNT));
    let times = u32::try_from(times)
        .ok()
        .filter(|&times| times <= limits::REPEAT_COUNT)
        .ok_or_else(too_many)?;
    super::check_size("phrase", phrase.len())?;
    let mut builder = Builder::new(Match::Word, case);
    let blank = || Kind::Invalid.error("the phrase is blank");
    let Phrase { parts, edges: (left, right) } =
        builder.phrase(phrase, Match::Word).ok_or_else(blank)?;
    let (before, after) = (builder.before(left), builder.after(right));
    // An end of the phrase that needs no edge is itself an edge for its neighbour.
    let between = match (left, right) {
        (true, true) => builder.exprs.seq([builder.edge, before]),
        (true, false) => before,
        (false, _) => after,
    };
    let (marked, marked_root) = builder.with_marks(&parts, (left, right));
    let phrase = builder.exprs.seq(parts);
    let again = builder.exprs.seq([between, phrase]);
    let repeats = builder.exprs.repeat(again, times, Some(times));
    let offending = builder.exprs.seq([before, phrase, repeats, after]);
    let root = builder.exprs.minus(builder.any_text, offending);
    let role =
        Role::Counted(vec![Counter { unit: Unit::Occurrences, least: 0, most: Some(times) }]);
    Ok(Constraint::tallied(builder.exprs, root, Form::marked(marked, marked_root)?, role))
}

/// Exactly one of `strings`.
pub fn choice(strings: &[impl AsRef<str>]) -> Result<Constraint> {
    super::check_size(
        "list of choices",
        strings.iter().map(|string| string.as_ref().len() + 1).sum(),
    )?;
    let mut exprs = Exprs::default();
    let sequences = strings.iter().map(|string| exprs.chars(string.as_ref())).collect();
    let root = exprs.prefix_tree(sequences);
    Constraint::new_or(exprs, root, |_| Kind::Empty.fault("there is no string to choose from"))
}
