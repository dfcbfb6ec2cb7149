//! One sequence's place in a constraint.

use std::sync::Arc;

use super::combined::{Combined, Progress};
use super::cursor::Cursor;
use super::engine::Engine;
use super::handle::Handle;
use super::history::State;
use super::machine::Machine;
use super::prefixed::{Prefixed, Stage};
use super::single::Single;
use crate::budget::Witness;
use crate::error::{Error, Result};
use crate::joint::Place;
use crate::sync::pace;
use crate::vocabulary::{Vocabulary, checked_end_tokens};

/// With so few required items, the whole form can search for a text in fewer tokens than a plan.
const ITEMS_WORTH_A_SEARCH: usize = 8;

/// Cloning forks it, in constant time. An error always leaves it as it was.
#[derive(Debug, Clone)]
pub struct Matcher(Either);

#[derive(Debug, Clone)]
enum Either {
    Single(Cursor<Single>),
    Combined(Cursor<Combined>),
    Prefixed(Cursor<Prefixed>),
}

/// Evaluates the expression with whichever cursor the matcher has.
macro_rules! on_cursor {
    ($either:expr, $cursor:ident => $expression:expr) => {
        match $either {
            Either::Single($cursor) => $expression,
            Either::Combined($cursor) => $expression,
            Either::Prefixed($cursor) => $expression,
        }
    };
}

impl Matcher {
    /// With `max_tokens`, every path through the masks ends a text within that many tokens.
    pub fn new(
        constraint: &Handle,
        engine: &Arc<Engine>,
        max_tokens: Option<usize>,
    ) -> Result<Self> {
        Self::ending_with(constraint, engine, max_tokens, engine.vocabulary().end_tokens())
    }

    /// As `new`, with `end_tokens` in place of the vocabulary's.
    pub fn ending_with(
        constraint: &Handle,
        engine: &Arc<Engine>,
        max_tokens: Option<usize>,
        end_tokens: &[u32],
    ) -> Result<Self> {
        let end_tokens = checked_end_tokens(end_tokens, engine.vocabulary().size())?;
        let engine = engine.ending_with(&end_tokens)?;
        let start_whole = || {
            let compiled = constraint.compiled_for(&engine, &end_tokens)?;
            Single::new(&engine, compiled).start(&engine, max_tokens)
        };
        let sides = constraint.combination_for(&engine)?.map(|sides| Combined::new(&engine, sides));
        let may_search =
            sides.as_ref().is_some_and(|sides| sides.item_count() <= ITEMS_WORTH_A_SEARCH);
        let mut too_few = None;
        match sides {
            Some(sides) if constraint.prefix().is_none() => {
                if let Ok(Some(first)) =
                    sides.start(&engine, engine.vocabulary().spells_openings_apart())
                {
                    let search = || start_whole().map(|(_, first)| first.witness);
                    let first = within_budget(first, max_tokens, may_search.then_some(search))?;
                    let cursor = Cursor::new(engine, (sides, first), max_tokens, end_tokens);
                    return Ok(Matcher(Either::Combined(cursor)));
                }
            }
            Some(sides) => {
                let prefix = constraint.prefix_for(&engine, &end_tokens)?;
                let start = |prefix| {
                    Prefixed::start(&engine, Single::new(&engine, prefix), sides, max_tokens)
                };
                match prefix.map_or(Ok(None), start) {
                    Ok(Some(start)) => {
                        let cursor = Cursor::new(engine, start, max_tokens, end_tokens);
                        return Ok(Matcher(Either::Prefixed(cursor)));
                    }
                    Err(error) if !may_search => return Err(error),
                    outcome => too_few = outcome.err(),
                }
            }
            None => {}
        }
        let start = start_whole().map_err(|error| fewer_needed(error, too_few))?;
        Ok(Matcher(Either::Single(Cursor::new(engine, start, max_tokens, end_tokens))))
    }

    #[inline]
    pub fn vocabulary(&self) -> &Vocabulary {
        on_cursor!(&self.0, cursor => cursor.engine.vocabulary())
    }

    /// Whether the text so far is complete.
    pub fn is_accepting(&self) -> bool {
        on_cursor!(&self.0, cursor => cursor.latest.state.is_accepting)
    }

    /// Whether an end token was taken.
    pub fn is_finished(&self) -> bool {
        on_cursor!(&self.0, cursor => cursor.latest.state.is_finished)
    }

    /// How many tokens were taken.
    pub fn token_count(&self) -> usize {
        on_cursor!(&self.0, cursor => cursor.latest.count)
    }

    /// Equal for matchers that share their states and masks.
    pub(crate) fn cache_id(&self) -> u64 {
        on_cursor!(&self.0, cursor => cursor.machine.cache_id())
    }

    /// The sides that run beside each other, and where they stand or will start.
    fn sides(&self) -> Option<(&Combined, &Place)> {
        match &self.0 {
            Either::Single(_) => None,
            Either::Combined(cursor) => Some((&cursor.machine, &cursor.latest.state.place)),
            Either::Prefixed(Cursor { machine, latest, .. }) => match &latest.state.place {
                Stage::Before(_) => Some((&machine.rest, &machine.starts[0].place)),
                Stage::Within(place) => Some((&machine.rest, place)),
            },
        }
    }

    #[cfg(test)]
    pub(crate) fn is_combined(&self) -> bool {
        self.sides().is_some()
    }

    #[cfg(test)]
    pub(crate) fn owes_several(&self) -> bool {
        self.sides().is_some_and(|(_, place)| place.debt.count() > 1)
    }

    #[inline]
    pub(crate) fn check_row(&self, row: &[u32]) -> Result<()> {
        let (given, needed) = (row.len(), self.vocabulary().mask_words());
        if given < needed {
            let size = self.vocabulary().size();
            return Err(Error::Argument(format!(
                "the bitmask has {given} words in a row, but {size} tokens need {needed}"
            )));
        }
        Ok(())
    }

    /// Overwrites `row` with the tokens that may come next. Words past the vocabulary become 0.
    pub fn fill_bitmask(&self, row: &mut [u32]) -> Result<()> {
        self.check_row(row)?;
        let (row, beyond) = row.split_at_mut(self.vocabulary().mask_words());
        on_cursor!(&self.0, cursor => cursor.fill(row))?;
        beyond.fill(0);
        Ok(())
    }

    /// Takes `token` if the mask allows it, and says whether it did.
    pub fn advance(&mut self, token: u32) -> Result<bool> {
        self.vocabulary().check_token(token)?;
        Ok(on_cursor!(&mut self.0, cursor => cursor.advance(token))?)
    }

    /// How many of `tokens` would be taken in turn.
    pub fn validate(&self, tokens: &[u32]) -> Result<usize> {
        let mut fork = self.clone();
        for (count, &token) in tokens.iter().enumerate() {
            pace(8 * count + 7);
            if !fork.advance(token)? {
                return Ok(count);
            }
        }
        Ok(tokens.len())
    }

    /// Undoes the last `count` tokens.
    pub fn rollback(&mut self, count: usize) -> Result<()> {
        on_cursor!(&mut self.0, cursor => cursor.rollback(count))
    }

    pub fn reset(&mut self) {
        on_cursor!(&mut self.0, cursor => cursor.reset());
    }

    /// The bytes that every completion begins with.
    pub fn forced_bytes(&self) -> Result<Vec<u8>> {
        Ok(on_cursor!(&self.0, cursor => {
            cursor.machine.forced_bytes(&cursor.engine, &cursor.latest.state.place)
        })?)
    }

    /// Items and counts are known only where they are kept beside the state.
    pub fn progress(&self) -> Result<Progress> {
        let tokens_left = on_cursor!(&self.0, cursor => cursor.tokens_left());
        let left = tokens_left.or(Some(usize::MAX));
        let witness = on_cursor!(&self.0, cursor => {
            cursor.machine.explicit_witness(&cursor.engine, &cursor.latest.state, left)
        })?;
        let tallies = self.sides().map(|(sides, place)| sides.progress(place)).unwrap_or_default();
        let tokens_needed = witness.map_or(usize::MAX, |witness| witness.len());
        Ok(Progress { tokens_needed, tokens_left, ..tallies })
    }
}

/// `first`, with a witness from `search` if its own is too long.
fn within_budget(
    first: State<Place>,
    budget: Option<usize>,
    search: Option<impl FnOnce() -> Result<Option<Witness>>>,
) -> Result<State<Place>> {
    let enough = first.witness.as_ref().map_or(0, Witness::len);
    let Some(budget) = budget.filter(|&budget| budget < enough) else { return Ok(first) };
    let too_few = Error::Budget { budget, enough };
    match search.map(|search| search()) {
        Some(Ok(witness)) => Ok(State { witness, ..first }),
        Some(Err(error)) => Err(fewer_needed(error, Some(too_few))),
        None => Err(too_few),
    }
}

/// Of the errors of a search and of a plan, the one that names the smaller budget.
fn fewer_needed(searched: Error, planned: Option<Error>) -> Error {
    let enough = |error: &Error| match error {
        Error::Budget { enough, .. } => *enough,
        _ => usize::MAX,
    };
    planned.filter(|planned| enough(planned) <= enough(&searched)).unwrap_or(searched)
}
