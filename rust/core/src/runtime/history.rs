//! The steps that a matcher has taken, as a list that forks share.

use std::sync::Arc;

use crate::automaton::Term;
use crate::budget::Witness;

#[derive(Debug, Clone)]
pub(crate) struct State {
    /// Valid only in the generation with the id `generation`.
    pub term: Term,
    pub generation: u64,
    /// The next text token would be the first, and the decoder treats that one apart.
    pub is_opening: bool,
    pub is_finished: bool,
    /// Under a budget, a completion that fits. `None` means that one fits even at a token a byte.
    pub witness: Option<Witness>,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub state: State,
    /// How many tokens led here.
    pub count: usize,
    /// The last of them, and the step before it.
    previous: Option<(u32, Arc<Step>)>,
}

impl Step {
    pub fn first(state: State) -> Arc<Step> {
        Arc::new(Step { state, count: 0, previous: None })
    }

    #[inline]
    pub fn then(self: &Arc<Self>, token: u32, state: State) -> Arc<Step> {
        Arc::new(Step { state, count: self.count + 1, previous: Some((token, self.clone())) })
    }

    /// The same place in the history, with its state written another way.
    pub fn restated(&self, state: State) -> Arc<Step> {
        Arc::new(Step { state, count: self.count, previous: self.previous.clone() })
    }

    /// Each token, latest first, with the step before it.
    pub fn backwards(&self) -> impl Iterator<Item = &(u32, Arc<Step>)> {
        std::iter::successors(self.previous.as_ref(), |(_, step)| step.previous.as_ref())
    }

    /// The last `count` tokens, in order.
    pub fn last_tokens(&self, count: usize) -> Vec<u32> {
        let mut tokens: Vec<u32> = self.backwards().take(count).map(|(token, _)| *token).collect();
        tokens.reverse();
        tokens
    }
}

impl Drop for Step {
    /// The derived drop would recurse once for each token.
    fn drop(&mut self) {
        let mut previous = self.previous.take();
        while let Some(mut step) = previous.and_then(|(_, step)| Arc::into_inner(step)) {
            previous = step.previous.take();
        }
    }
}
