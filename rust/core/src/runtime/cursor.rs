//! A sequence's history, its budget and its end, on any machine.

use std::sync::Arc;

use super::combined::Combined;
use super::engine::Engine;
use super::history::{History, State};
use super::machine::Machine;
use crate::error::{Limited, Result};
use crate::joint::Place;
use crate::mask;

#[derive(Debug, Clone)]
pub(super) struct Cursor<M: Machine> {
    engine: Arc<Engine>,
    machine: M,
    max_tokens: Option<usize>,
    end_tokens: Arc<[u32]>,
    first: Arc<State<M::Place>>,
    history: History<M::Place>,
}

impl<M: Machine> Cursor<M> {
    pub fn new(
        engine: Arc<Engine>,
        (machine, first): (M, State<M::Place>),
        max_tokens: Option<usize>,
        end_tokens: Arc<[u32]>,
    ) -> Self {
        let history = History::new(first.clone());
        Cursor { engine, machine, max_tokens, end_tokens, first: first.into(), history }
    }

    pub fn into_start(self) -> (M, State<M::Place>) {
        (self.machine, Arc::unwrap_or_clone(self.first))
    }

    #[inline]
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn cache_id(&self) -> u64 {
        self.machine.cache_id()
    }

    pub fn is_accepting(&self) -> bool {
        self.history.state().is_accepting
    }

    pub fn is_finished(&self) -> bool {
        self.history.state().is_finished
    }

    pub fn token_count(&self) -> usize {
        self.history.count()
    }

    pub fn sides(&self) -> Option<(&Combined, &Place)> {
        self.machine.sides(&self.history.state().place)
    }

    pub fn forced_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.machine.forced_bytes(&self.engine, &self.history.state().place)?)
    }

    pub fn tokens_needed(&self) -> Result<usize> {
        let left = self.tokens_left().or(Some(usize::MAX));
        let witness = self.machine.explicit_witness(&self.engine, self.history.state(), left)?;
        Ok(witness.map_or(usize::MAX, |witness| witness.len()))
    }

    fn left_at(&self, count: usize) -> Option<usize> {
        self.max_tokens.map(|budget| budget.saturating_sub(count))
    }

    #[inline]
    pub fn tokens_left(&self) -> Option<usize> {
        self.left_at(self.history.count())
    }

    #[inline]
    fn may_go_on(&self) -> bool {
        !self.history.state().is_finished && self.tokens_left() != Some(0)
    }

    /// `row` is as long as the vocabulary needs.
    #[inline]
    pub fn fill(&self, row: &mut [u32]) -> Result<()> {
        let state = self.history.state();
        if self.may_go_on() {
            self.machine.fill(&self.engine, state, self.tokens_left(), row)?;
        } else {
            row.fill(0);
        }
        if state.is_accepting {
            self.end_tokens.iter().for_each(|&token| mask::set(row, token));
        }
        Ok(())
    }

    #[inline]
    pub fn advance(&mut self, token: u32) -> Result<bool> {
        let state = self.history.state();
        let next = if self.end_tokens.contains(&token) {
            state.is_accepting.then(|| State { is_finished: true, ..state.clone() })
        } else if self.may_go_on() {
            self.machine.after(&self.engine, state, self.tokens_left(), token)?
        } else {
            None
        };
        let Some(mut state) = next else { return Ok(false) };
        // Moving only now keeps a state's mask and its next step in one generation, where they
        // agree on every witness.
        if self.machine.is_retired() {
            self.move_to_current_generation(&mut state);
        }
        self.history.push(token, state);
        Ok(true)
    }

    /// `next` is the state after one more token. If that takes too much work, the old generation
    /// still serves.
    #[cold]
    fn move_to_current_generation(&mut self, next: &mut State<M::Place>) {
        let (current, left) =
            (self.machine.renewed(&self.engine), self.left_at(self.history.count() + 1));
        if let Ok(moved) = current.adopt_state(&self.engine, &self.machine, next, left) {
            (self.machine, *next) = (current, moved);
        }
    }

    /// `count` tokens must have been taken.
    pub fn rollback(&mut self, count: usize) -> Result<()> {
        let earlier = self.history.until(self.history.count() - count);
        if earlier.count() == 0 {
            self.reset();
        } else if earlier.state().generation == self.machine.generation() {
            self.history = earlier;
        } else {
            self.history = self.replayed(&earlier)?;
        }
        Ok(())
    }

    pub fn reset(&mut self) {
        if self.machine.is_retired() {
            self.machine = self.machine.renewed(&self.engine);
        }
        self.history = History::new(State {
            generation: self.machine.generation(),
            ..State::clone(&self.first)
        });
    }

    /// `earlier`, which is not empty, with its state in the current generation.
    #[cold]
    fn replayed(&self, earlier: &History<M::Place>) -> Limited<History<M::Place>> {
        let (engine, count, tokens) = (&self.engine, earlier.count(), self.history.tokens());
        let [kept, undone] = [&tokens[..count], &tokens[count..]].map(|tokens| {
            Vec::from_iter(tokens.iter().copied().filter(|token| !self.end_tokens.contains(token)))
        });
        // What was undone, and then the latest witness, is a completion that fits.
        let witness =
            self.machine.explicit_witness(engine, self.history.state(), self.tokens_left())?;
        let fallback = witness.map(|witness| witness.preceded_by(undone));
        let steps = (&*self.first, &kept[..], earlier.state());
        let state = self.machine.replay(engine, steps, self.left_at(count), fallback)?;
        let mut history = earlier.until(count - 1);
        history.push(tokens[count - 1], state);
        Ok(history)
    }
}
