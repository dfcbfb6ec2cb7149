//! What each side of a combination does, and how its counters and phrases are numbered.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::WORD_CHARS;
use super::tally::{Counter, Unit};
use crate::expr::CharSet;

/// One way to pay for a required item.
#[derive(Debug, Clone)]
pub(crate) struct Phrase {
    /// As it was listed, with single spaces.
    pub text: Arc<str>,
    /// Counted from 0, and never falling along a list.
    pub item: usize,
    /// Whether each end must stand at a word's edge.
    pub edges: (bool, bool),
}

#[derive(Debug, Clone)]
pub(crate) enum Role {
    /// Its root matches the texts.
    Plain,
    /// Its root holds marks, which move these counters.
    Counted(Vec<Counter>),
    /// It has a root for each of these, which matches that phrase alone.
    Required(Vec<Phrase>),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Rider {
    /// The number of its first counter, if it has any.
    pub first_counter: Option<u32>,
    /// Whether a relaxed search keeps it.
    pub is_kept_when_relaxed: bool,
    pub is_prose: bool,
}

/// The driver is side 0. The riders follow it, and then the sides with phrases.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub(super) riders: Vec<Rider>,
    pub counters: Vec<Counter>,
    /// Each with its side.
    pub phrases: Vec<(usize, Phrase)>,
    /// The phrases of each required item.
    pub items: Vec<Range<usize>>,
    /// Whether some phrase begins with a character that is no part of a word.
    pub begins_at_sign: bool,
    /// Whether something must stand between any two words, as some side has no ideographs.
    pub keeps_words_apart: bool,
    /// The fewest and the most words of a sentence, if some side is prose.
    pub(super) sentence_lengths: Option<(u32, u32)>,
}

impl Layout {
    /// `sides` has the role of each side after the driver, and whether it has few states.
    pub fn new<'a>(sides: impl IntoIterator<Item = (&'a Role, bool)>) -> Self {
        let mut layout = Layout::default();
        for (side, (role, is_small)) in (1..).zip(sides) {
            match role {
                Role::Plain => layout.riders.push(Rider {
                    first_counter: None,
                    is_kept_when_relaxed: is_small,
                    is_prose: false,
                }),
                Role::Counted(counters) => {
                    let first_counter = Some(layout.counters.len() as u32);
                    let is_cap = counters.iter().any(|counter| counter.unit != Unit::Occurrences);
                    let is_prose = counters.iter().any(|counter| counter.unit == Unit::Sentences);
                    layout.riders.push(Rider {
                        first_counter,
                        is_kept_when_relaxed: is_cap,
                        is_prose,
                    });
                    layout.counters.extend(counters);
                }
                Role::Required(phrases) => {
                    for forms in phrases.chunk_by(|a, b| a.item == b.item) {
                        let (item, first) = (layout.items.len(), layout.phrases.len());
                        layout.items.push(first..first + forms.len());
                        let renumbered = |form: &Phrase| (side, Phrase { item, ..form.clone() });
                        layout.phrases.extend(forms.iter().map(renumbered));
                    }
                }
            }
        }
        layout.begins_at_sign = layout.phrases.iter().any(|(_, phrase)| !phrase.edges.0);
        layout.sentence_lengths = layout.riders.iter().any(|rider| rider.is_prose).then(|| {
            let lengths = || layout.counters.iter().filter(|c| c.unit == Unit::SentenceWords);
            let longest = lengths().filter_map(|counter| counter.most).min().unwrap_or(u32::MAX);
            (lengths().map(|counter| counter.least).fold(1, u32::max), longest.max(1))
        });
        layout
    }

    pub fn rider_count(&self) -> usize {
        self.riders.len()
    }

    #[inline]
    pub fn is_prose(&self) -> bool {
        self.sentence_lengths.is_some()
    }

    /// Whether a gap may be a dead end that the end of a sentence would have saved.
    pub(super) fn needs_breaks(&self) -> bool {
        self.counters.iter().any(|counter| counter.unit == Unit::SentenceWords)
    }

    /// Whether the bounds on length and the required phrases clash, which needs no search.
    pub fn plainly_cannot_fit(&self) -> bool {
        let lengths = || self.counters.iter().filter(|counter| counter.unit == Unit::Characters);
        let Some(most) = lengths().filter_map(|counter| counter.most).min() else { return false };
        lengths().any(|counter| counter.least > most)
            || self.least_characters(0..self.items.len()) > most as usize
    }

    /// Phrases may overlap, but their different words can't, and something stands between those.
    pub(super) fn least_characters(&self, items: impl Iterator<Item = usize>) -> usize {
        let fold = |c: char| CharSet::single(c).in_any_case().ranges()[0].0;
        let (mut words, mut longest) = (FxHashSet::<Vec<char>>::default(), 0);
        for forms in items.map(|item| &self.phrases[self.items[item].clone()]) {
            let lengths = forms.iter().map(|(_, form)| form.text.chars().count());
            longest = longest.max(lengths.min().unwrap_or(0));
            if let [(_, only)] = forms {
                let runs = only.text.split(|c| !WORD_CHARS.contains(c));
                words.extend(
                    runs.filter(|run| !run.is_empty()).map(|run| run.chars().map(fold).collect()),
                );
            }
        }
        longest.max(words.iter().map(|word| word.len() + 1).sum::<usize>().saturating_sub(1))
    }
}
