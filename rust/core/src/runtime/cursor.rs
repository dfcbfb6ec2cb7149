//! A sequence's history, its budget and its end, on any machine.

use std::sync::Arc;

use super::combined::Combined;
use super::engine::Engine;
use super::history::{State, Step};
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
    first: Arc<Step<M::Place>>,
    latest: Arc<Step<M::Place>>,
}

impl<M: Machine> Cursor<M> {
    pub fn new(
        engine: Arc<Engine>,
        (machine, first): (M, State<M::Place>),
        max_tokens: Option<usize>,
        end_tokens: Arc<[u32]>,
    ) -> Self {
        let first = Step::first(first);
        Cursor { engine, machine, max_tokens, end_tokens, latest: first.clone(), first }
    }

    pub fn into_start(self) -> (M, State<M::Place>) {
        (self.machine, self.first.state.clone())
    }

    #[inline]
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn cache_id(&self) -> u64 {
        self.machine.cache_id()
    }

    pub fn is_accepting(&self) -> bool {
        self.latest.state.is_accepting
    }

    pub fn is_finished(&self) -> bool {
        self.latest.state.is_finished
    }

    pub fn token_count(&self) -> usize {
        self.latest.count
    }

    pub fn sides(&self) -> Option<(&Combined, &Place)> {
        self.machine.sides(&self.latest.state.place)
    }

    pub fn forced_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.machine.forced_bytes(&self.engine, &self.latest.state.place)?)
    }

    pub fn tokens_needed(&self) -> Result<usize> {
        let left = self.tokens_left().or(Some(usize::MAX));
        let witness = self.machine.explicit_witness(&self.engine, &self.latest.state, left)?;
        Ok(witness.map_or(usize::MAX, |witness| witness.len()))
    }

    fn left_at(&self, step: &Step<M::Place>) -> Option<usize> {
        self.max_tokens.map(|budget| budget.saturating_sub(step.count))
    }

    #[inline]
    pub fn tokens_left(&self) -> Option<usize> {
        self.left_at(&self.latest)
    }

    #[inline]
    fn may_go_on(&self) -> bool {
        !self.latest.state.is_finished && self.tokens_left() != Some(0)
    }

    /// `row` is as long as the vocabulary needs.
    #[inline]
    pub fn fill(&self, row: &mut [u32]) -> Result<()> {
        let state = &self.latest.state;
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
        let state = &self.latest.state;
        let next = if self.end_tokens.contains(&token) {
            state.is_accepting.then(|| State { is_finished: true, ..state.clone() })
        } else if self.may_go_on() {
            self.machine.after(&self.engine, state, self.tokens_left(), token)?
        } else {
            None
        };
        let Some(state) = next else { return Ok(false) };
        let latest = self.latest.then(token, state);
        // Moving only now keeps a state's mask and its next step in one generation, where they
        // agree on every witness. If it takes too much work, the old generation still serves.
        match self.machine.is_retired().then(|| self.in_current_generation(&latest)) {
            Some(Ok(moved)) => (self.machine, self.latest) = moved,
            _ => self.latest = latest,
        }
        Ok(true)
    }

    #[cold]
    fn in_current_generation(&self, step: &Step<M::Place>) -> Limited<(M, Arc<Step<M::Place>>)> {
        let current = self.machine.renewed(&self.engine);
        let state =
            current.adopt_state(&self.engine, &self.machine, &step.state, self.left_at(step))?;
        Ok((current, step.restated(state)))
    }

    /// `count` tokens must have been taken.
    pub fn rollback(&mut self, count: usize) -> Result<()> {
        let Some((_, earlier)) = self.latest.backwards().take(count).last() else { return Ok(()) };
        if earlier.count == 0 {
            self.reset();
        } else if earlier.state.generation == self.machine.generation() {
            self.latest = earlier.clone();
        } else {
            self.latest = self.replayed(earlier)?;
        }
        Ok(())
    }

    pub fn reset(&mut self) {
        if self.machine.is_retired() {
            self.machine = self.machine.renewed(&self.engine);
        }
        let state = State { generation: self.machine.generation(), ..self.first.state.clone() };
        self.latest = self.first.restated(state);
    }

    #[cold]
    fn replayed(&self, earlier: &Step<M::Place>) -> Limited<Arc<Step<M::Place>>> {
        let (engine, latest) = (&self.engine, &self.latest);
        let text_tokens = |mut tokens: Vec<u32>| {
            tokens.retain(|token| !self.end_tokens.contains(token));
            tokens
        };
        // What was undone, and then the latest witness, is a completion that fits.
        let undone = text_tokens(latest.last_tokens(latest.count - earlier.count));
        let witness = self.machine.explicit_witness(engine, &latest.state, self.tokens_left())?;
        let fallback = witness.map(|witness| witness.preceded_by(undone));
        let tokens = text_tokens(earlier.last_tokens(earlier.count));
        let steps = (&self.first.state, &tokens[..], &earlier.state);
        Ok(earlier.restated(self.machine.replay(engine, steps, self.left_at(earlier), fallback)?))
    }
}
