//! Finds every word of a text that a word list lacks.

use std::ops::Range;
use std::sync::LazyLock;

use super::Constraint;
use crate::error::Result;
use crate::expr::CharSet;
use crate::joint::WORD_CHARS;
use crate::sync::pace;

static LETTERS: LazyLock<CharSet> = LazyLock::new(|| CharSet::of_pattern(r"[\p{L}\p{Nd}]"));

impl Constraint {
    /// The places of the words of `text`, in bytes, each with whether this list allows it there.
    pub fn judge_words(&self, text: &str) -> Result<Vec<(Range<usize>, bool)>> {
        self.with_reader(|_, automaton, root| {
            let (mut judged, mut covered) = (Vec::new(), 0);
            for word in words_of(text) {
                pace(judged.len());
                // An entry may be several words, so the list reads on for as long as it can.
                if word.end > covered {
                    let start = word.start;
                    automaton.begin_step();
                    let lengths = automaton.accepted_lengths(root, &text.as_bytes()[start..])?;
                    covered = start + lengths.last().unwrap_or(&0);
                }
                judged.push((word.clone(), word.end <= covered));
            }
            Ok(judged)
        })
    }
}

/// Words as prose counts them.
fn words_of(text: &str) -> Vec<Range<usize>> {
    let chars: Vec<(usize, char)> = text.char_indices().collect();
    let holds = |at: usize, test: fn(char) -> bool| chars.get(at).is_some_and(|&(_, c)| test(c));
    let is_word: fn(char) -> bool = |c| WORD_CHARS.contains(c);
    let (mut words, mut is_open) = (Vec::<Range<usize>>::new(), false);
    for (index, &(start, c)) in chars.iter().enumerate() {
        let goes_on = match c {
            '\'' | '’' | '-' | '‐' | '‑' => is_open && holds(index + 1, is_word),
            '.' | ',' | ':' => {
                is_open && [index - 1, index + 1].iter().all(|&at| holds(at, char::is_numeric))
            }
            _ => is_word(c),
        };
        match words.last_mut() {
            Some(word) if is_open && goes_on => word.end = start + c.len_utf8(),
            _ if goes_on || LETTERS.contains(c) => words.push(start..start + c.len_utf8()),
            _ => {}
        }
        is_open = goes_on;
    }
    words
}
