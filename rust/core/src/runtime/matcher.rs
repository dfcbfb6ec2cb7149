//! One sequence's place in a constraint.

use std::sync::Arc;

use super::alternatives::Alternatives;
use super::combined::{Combined, Progress};
use super::cursor::Cursor;
use super::engine::Engine;
use super::handle::Handle;
use super::hosted::Hosted;
use super::prefixed::Prefixed;
use super::single::Single;
use super::start::Starter;
use super::suffixed::Suffixed;
use crate::error::{Error, Result};
use crate::joint::Place;
use crate::sync::pace;
use crate::vocabulary::{Vocabulary, checked_end_tokens};

/// Cloning forks it, in a time that doesn't grow with the text. An error always leaves it as it was.
#[derive(Debug, Clone)]
pub struct Matcher(pub(super) Runner);

#[derive(Debug, Clone)]
pub(super) enum Runner {
    Single(Cursor<Single>),
    Combined(Cursor<Combined>),
    Prefixed(Cursor<Prefixed>),
    Suffixed(Cursor<Suffixed<Combined>>),
    Enclosed(Cursor<Suffixed<Prefixed>>),
    Hosted(Cursor<Hosted>),
    Alternatives(Alternatives),
}

/// Evaluates the expression with whichever cursor the matcher has.
macro_rules! on_cursor {
    ($runner:expr, $cursor:ident => $expression:expr) => {
        match $runner {
            Runner::Single($cursor) => $expression,
            Runner::Combined($cursor) => $expression,
            Runner::Prefixed($cursor) => $expression,
            Runner::Suffixed($cursor) => $expression,
            Runner::Enclosed($cursor) => $expression,
            Runner::Hosted($cursor) => $expression,
            Runner::Alternatives($cursor) => $expression,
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
        let starter = Starter { engine: &engine, end_tokens: &end_tokens, budget: max_tokens };
        starter.start(constraint).map(Matcher)
    }

    #[inline]
    pub(super) fn engine(&self) -> &Engine {
        on_cursor!(&self.0, cursor => cursor.engine())
    }

    #[inline]
    pub fn vocabulary(&self) -> &Vocabulary {
        self.engine().vocabulary()
    }

    /// Whether the text so far is complete.
    pub fn is_accepting(&self) -> bool {
        on_cursor!(&self.0, cursor => cursor.is_accepting())
    }

    /// Whether an end token was taken.
    pub fn is_finished(&self) -> bool {
        on_cursor!(&self.0, cursor => cursor.is_finished())
    }

    /// How many tokens were taken.
    pub fn token_count(&self) -> usize {
        on_cursor!(&self.0, cursor => cursor.token_count())
    }

    /// Equal for matchers that share their states and masks.
    pub(crate) fn cache_id(&self) -> u64 {
        on_cursor!(&self.0, cursor => cursor.cache_id())
    }

    /// The sides that run beside each other, and where they stand or will start.
    pub(super) fn sides(&self) -> Option<(&Combined, &Place)> {
        on_cursor!(&self.0, cursor => cursor.sides())
    }

    #[cfg(test)]
    pub(crate) fn is_combined(&self) -> bool {
        self.sides().is_some()
    }

    #[cfg(test)]
    pub(crate) fn is_hosted(&self) -> bool {
        matches!(self.0, Runner::Hosted(_))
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
        on_cursor!(&mut self.0, cursor => cursor.advance(token))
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
        let taken = self.token_count();
        if count > taken {
            return Err(Error::Argument(format!(
                "can't roll back {count} tokens: {taken} were taken"
            )));
        }
        on_cursor!(&mut self.0, cursor => cursor.rollback(count))
    }

    pub fn reset(&mut self) {
        on_cursor!(&mut self.0, cursor => cursor.reset());
    }

    /// The bytes that every completion begins with.
    pub fn forced_bytes(&self) -> Result<Vec<u8>> {
        on_cursor!(&self.0, cursor => cursor.forced_bytes())
    }

    pub(super) fn tokens_left(&self) -> Option<usize> {
        on_cursor!(&self.0, cursor => cursor.tokens_left())
    }

    pub(super) fn tokens_needed(&self) -> Result<usize> {
        on_cursor!(&self.0, cursor => cursor.tokens_needed())
    }

    /// Items and counts are known only where they are kept beside the state.
    pub fn progress(&self) -> Result<Progress> {
        let tallies = self.sides().map(|(sides, place)| sides.progress(place)).unwrap_or_default();
        Ok(Progress {
            tokens_needed: self.tokens_needed()?,
            tokens_left: self.tokens_left(),
            ..tallies
        })
    }
}
