//! Finds what a ban forbids, in any number of texts.

use std::ops::Range;
use std::sync::Arc;

use super::Ban;
use super::patterns::Matches;
use crate::automaton::{Automaton, Term};
use crate::constraint::Form;
use crate::error::Result;
use crate::joint::WORD_CHARS;
use crate::sync::pace;
use crate::syntax::phrases::{Match, Phrase, as_itself};

/// The roots for phrases, by which of their ends need a word's edge.
const PHRASE_ROOTS: usize = 4;

#[derive(Debug)]
pub struct Finder {
    form: Arc<Form>,
    /// Those of the patterns, whose roots follow the phrases'.
    matches: Vec<Matches>,
}

impl Finder {
    pub fn new(ban: &Ban) -> Result<Self> {
        let mut builder = ban.builder(Match::Anywhere, as_itself);
        let mut by_edges = [(); PHRASE_ROOTS].map(|()| Vec::new());
        for Phrase { parts, edges: (left, right) } in ban.read_phrases(&mut builder)? {
            by_edges[usize::from(left) + 2 * usize::from(right)].push(parts);
        }
        let mut roots = Vec::from(by_edges.map(|sequences| builder.exprs.prefix_tree(sequences)));
        let mut matches = Vec::new();
        for pattern in ban.read_patterns()? {
            roots.extend(
                pattern.matches.iter().map(|each| builder.exprs.import(&pattern.exprs, each.root)),
            );
            matches.extend(pattern.matches);
        }
        Ok(Finder { form: Form::new(builder.exprs.into(), roots)?, matches })
    }

    /// The places in `text`, in bytes: from the left, the longest first, and no two of which
    /// overlap.
    pub fn find(&self, text: &str) -> Result<Vec<Range<usize>>> {
        let mut automaton = self.form.borrow_reader();
        let (of_phrases, of_patterns) = self.form.plain.roots.split_at(PHRASE_ROOTS);
        let mut found: Vec<Range<usize>> = Vec::new();
        for (count, (start, _)) in text.char_indices().enumerate() {
            pace(count);
            if found.last().is_some_and(|last| start < last.end) {
                continue;
            }
            automaton.begin_step();
            let mut longest = end_of_phrase(&mut automaton, of_phrases, text, start)?;
            for (&root, &matches) in of_patterns.iter().zip(&self.matches) {
                longest = longest.max(end_of_match(&mut automaton, root, matches, text, start)?);
            }
            found.extend(longest.map(|end| start..end));
        }
        self.form.return_reader(automaton);
        Ok(found)
    }
}

fn end_of_phrase(
    automaton: &mut Automaton,
    roots: &[Term],
    text: &str,
    start: usize,
) -> Result<Option<usize>> {
    let is_word = |c: Option<char>| c.is_some_and(|c| WORD_CHARS.contains(c));
    let (is_in_word, mut longest) = (is_word(text[..start].chars().next_back()), None);
    for (edges, &root) in
        roots.iter().enumerate().filter(|(edges, _)| edges & 1 == 0 || !is_in_word)
    {
        let ends = automaton.accepted_lengths(root, &text.as_bytes()[start..])?;
        let mut ends = ends.into_iter().map(|length| start + length);
        longest =
            longest.max(ends.rfind(|&end| edges & 2 == 0 || !is_word(text[end..].chars().next())));
    }
    Ok(longest)
}

fn end_of_match(
    automaton: &mut Automaton,
    root: Term,
    Matches { before, after, .. }: Matches,
    text: &str,
    start: usize,
) -> Result<Option<usize>> {
    let back_from = |at: usize| text[..at].char_indices().next_back().map(|last| last.0);
    let from = match before {
        Some(true) => back_from(start),
        Some(false) => (start == 0).then_some(0),
        None => Some(start),
    };
    let Some(from) = from else { return Ok(None) };
    let longest = automaton.accepted_lengths(root, &text.as_bytes()[from..])?.pop();
    Ok(longest.map(|length| from + length).and_then(|end| match after {
        Some(true) => back_from(end),
        Some(false) => (end == text.len()).then_some(end),
        None => Some(end),
    }))
}
