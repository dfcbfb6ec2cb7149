//! One sequence's place in a constraint.

use std::sync::Arc;

use super::engine::{Caches, Compiled, Engine, Generation};
use super::handle::Handle;
use super::history::{State, Step};
use crate::automaton::{Symbol, Term};
use crate::budget::{Planner, Witness};
use crate::error::limits;
use crate::error::{Error, Limited, Result};
use crate::mask::{self, Masker};
use crate::sync::lock;
use crate::vocabulary::{Vocabulary, checked_end_tokens};

/// Cloning forks it, in constant time. An error always leaves it as it was.
#[derive(Debug, Clone)]
pub struct Matcher {
    engine: Arc<Engine>,
    compiled: Arc<Compiled>,
    generation: Arc<Generation>,
    max_tokens: Option<usize>,
    end_tokens: Arc<[u32]>,
    first: Arc<Step>,
    latest: Arc<Step>,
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
        let engine = &engine.ending_with(&end_tokens)?;
        let compiled = constraint.compiled_for(engine, &end_tokens)?;
        let generation = engine.generation(&compiled);
        let vocabulary = engine.vocabulary();
        let (term, is_opening) = (compiled.lowered.roots[0], vocabulary.spells_openings_apart());
        let plan = |budget| {
            engine.with_caches(&generation, |caches| {
                caches.planner().first_witness(vocabulary, term, is_opening, budget)
            })
        };
        let witness = max_tokens.map(plan).transpose()?;
        let first = Step::first(State {
            term,
            generation: generation.id,
            is_opening,
            is_finished: false,
            witness,
        });
        Ok(Matcher {
            engine: engine.clone(),
            compiled,
            generation,
            max_tokens,
            end_tokens,
            latest: first.clone(),
            first,
        })
    }

    #[inline]
    pub fn vocabulary(&self) -> &Vocabulary {
        self.engine.vocabulary()
    }

    /// Whether the text so far is complete.
    pub fn is_accepting(&self) -> bool {
        lock(&self.generation.caches).masker.automaton.terms.is_accepting(self.latest.state.term)
    }

    /// Whether an end token was taken.
    pub fn is_finished(&self) -> bool {
        self.latest.state.is_finished
    }

    /// How many tokens were taken.
    pub fn token_count(&self) -> usize {
        self.latest.count
    }

    fn tokens_left(&self) -> Option<usize> {
        self.max_tokens.map(|budget| budget.saturating_sub(self.latest.count))
    }

    /// Equal for matchers that share their states and masks.
    pub(crate) fn cache_id(&self) -> u64 {
        self.generation.id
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
        let (state, context, left) =
            (&self.latest.state, self.engine.context(), self.tokens_left());
        let (mask, is_accepting) = self.engine.with_caches(&self.generation, |caches| {
            let mask = match left {
                _ if state.is_finished => None,
                Some(0) => None,
                Some(left) => Some(caches.planner().mask_within(
                    context,
                    state.term,
                    state.is_opening,
                    left - 1,
                )?),
                None => Some(caches.masker.mask(context, state.term, state.is_opening)?),
            };
            Limited::Ok((mask, caches.masker.automaton.terms.is_accepting(state.term)))
        })?;
        beyond.fill(0);
        match mask {
            Some(mask) => mask.write(row),
            None => row.fill(0),
        }
        if let Some(token) = state.witness.as_ref().and_then(Witness::next_token) {
            mask::set(row, token);
        }
        if is_accepting {
            self.end_tokens.iter().for_each(|&token| mask::set(row, token));
        }
        Ok(())
    }

    /// Takes `token` if the mask allows it, and says whether it did.
    pub fn advance(&mut self, token: u32) -> Result<bool> {
        self.vocabulary().check_token(token)?;
        let next = self
            .engine
            .with_caches(&self.generation, |caches| self.state_after(caches.planner(), token))?;
        let Some(state) = next else { return Ok(false) };
        self.latest = self.latest.then(token, state);
        // Moving only now keeps a state's mask and its next step in one generation, where they
        // agree on every witness. If it takes too much work, the old generation still serves.
        if self.generation.is_retired() {
            let _ = self.move_to_current_generation();
        }
        Ok(true)
    }

    #[inline]
    fn state_after(&self, mut planner: Planner, token: u32) -> Limited<Option<State>> {
        let masker = &mut *planner.masker;
        let (state, vocabulary) = (&self.latest.state, self.vocabulary());
        if self.end_tokens.contains(&token) {
            let is_accepting = masker.automaton.terms.is_accepting(state.term);
            return Ok(is_accepting.then_some(State {
                is_finished: true,
                witness: None,
                ..*state
            }));
        }
        if state.is_finished || self.tokens_left() == Some(0) {
            return Ok(None);
        }
        let text = vocabulary.token_bytes(token, state.is_opening);
        let term = masker.automaton.next_by_token(state.term, token, text)?;
        if !Masker::can_finish(&mut masker.automaton, masker.spellable, term)? {
            return Ok(None);
        }
        let mut next =
            State { term, is_opening: state.is_opening && text.is_none(), witness: None, ..*state };
        if let Some(left) = self.tokens_left()
            && !planner.has_room(term, next.is_opening, left - 1)
        {
            next.witness = match state.witness.as_ref().and_then(|witness| witness.after(token)) {
                None => planner.witness_within(vocabulary, term, next.is_opening, left - 1)?,
                kept => kept,
            };
            if let (None, Some(text)) = (&next.witness, text) {
                let start = (state.term, state.is_opening);
                next.witness = planner.witness_without_cap(vocabulary, start, text, left - 1)?;
            }
            return Ok(next.witness.is_some().then_some(next));
        }
        Ok(Some(next))
    }

    /// How many of `tokens` would be taken in turn.
    pub fn validate(&self, tokens: &[u32]) -> Result<usize> {
        let mut fork = self.clone();
        for (count, &token) in tokens.iter().enumerate() {
            if !fork.advance(token)? {
                return Ok(count);
            }
        }
        Ok(tokens.len())
    }

    /// Undoes the last `count` tokens.
    pub fn rollback(&mut self, count: usize) -> Result<()> {
        let Some(skipped) = count.checked_sub(1) else { return Ok(()) };
        let Some((_, earlier)) = self.latest.backwards().nth(skipped) else {
            let taken = self.latest.count;
            return Err(Error::Argument(format!(
                "can't roll back {count} tokens: {taken} were taken"
            )));
        };
        if earlier.count == 0 {
            self.reset();
        } else if earlier.state.generation == self.generation.id {
            self.latest = earlier.clone();
        } else {
            self.latest = self.replayed(earlier)?;
        }
        Ok(())
    }

    pub fn reset(&mut self) {
        if self.generation.is_retired() {
            self.generation = self.engine.generation(&self.compiled);
        }
        // The first state is part of every generation.
        let state = State { generation: self.generation.id, ..self.first.state.clone() };
        self.latest = self.first.restated(state);
    }

    /// The bytes that every completion begins with.
    pub fn forced_bytes(&self) -> Result<Vec<u8>> {
        let mut term = self.latest.state.term;
        self.engine.with_caches(
            &self.generation,
            |Caches { masker: Masker { automaton, .. }, .. }| {
                let mut forced = Vec::new();
                while !automaton.terms.is_accepting(term) && forced.len() < limits::FORCED_BYTES {
                    let tokens = automaton.named_tokens().into_iter().map(Symbol::Token);
                    let mut only = None;
                    for symbol in
                        automaton.first_bytes(term)?.iter().map(Symbol::Byte).chain(tokens)
                    {
                        match (symbol, automaton.step(term, symbol)?) {
                            (_, Term::DEAD) => {}
                            (Symbol::Byte(byte), next) if only.is_none() => {
                                only = Some((byte, next))
                            }
                            _ => return Ok(forced),
                        }
                    }
                    let Some((byte, next)) = only else { break };
                    forced.push(byte);
                    term = next;
                }
                Ok(forced)
            },
        )
    }

    /// The latest state's witness, written out. Lengths under a product depend on the order of
    /// the searches, so another generation could not be trusted to find one again.
    fn explicit_witness(&self, mut planner: Planner) -> Limited<Option<Witness>> {
        let state = &self.latest.state;
        match (self.tokens_left(), &state.witness) {
            (Some(left), None) => {
                planner.witness_within(self.vocabulary(), state.term, state.is_opening, left)
            }
            (_, witness) => Ok(witness.clone()),
        }
    }

    #[cold]
    fn move_to_current_generation(&mut self) -> Limited<()> {
        let current = self.engine.generation(&self.compiled);
        let state = {
            // Always the older lock first, so that two matchers can't wait for each other.
            let (mut old, mut new) = (lock(&self.generation.caches), lock(&current.caches));
            old.masker.automaton.begin_step();
            new.masker.automaton.begin_step();
            let origin = &self.compiled.lowered.automaton;
            State {
                term: new.masker.automaton.adopt(
                    origin,
                    &old.masker.automaton,
                    self.latest.state.term,
                )?,
                generation: current.id,
                witness: self.explicit_witness(old.planner())?,
                ..self.latest.state
            }
        };
        self.latest = self.latest.restated(state);
        self.generation = current;
        Ok(())
    }

    /// `earlier`, whose generation is gone, found again by reading its tokens from the start.
    #[cold]
    fn replayed(&self, earlier: &Step) -> Limited<Arc<Step>> {
        let vocabulary = self.vocabulary();
        let text_tokens = |mut tokens: Vec<u32>| {
            tokens.retain(|token| !self.end_tokens.contains(token));
            tokens
        };
        self.engine.with_caches(&self.generation, |caches| {
            // What was undone, and then the latest witness, is a completion that fits.
            let undone = text_tokens(self.latest.last_tokens(self.latest.count - earlier.count));
            let witness =
                self.explicit_witness(caches.planner())?.map(|witness| witness.preceded_by(undone));
            let State { mut term, mut is_opening, .. } = self.first.state;
            for token in text_tokens(earlier.last_tokens(earlier.count)) {
                let text = vocabulary.token_bytes(token, is_opening);
                caches.masker.automaton.begin_step();
                term = caches.masker.automaton.next_by_token(term, token, text)?;
                is_opening &= text.is_none();
            }
            Ok(earlier.restated(State {
                term,
                generation: self.generation.id,
                witness,
                ..earlier.state
            }))
        })
    }
}
