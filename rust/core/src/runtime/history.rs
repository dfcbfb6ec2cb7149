//! The steps that a matcher has taken, as a list that forks share.

use std::sync::Arc;

use crate::budget::Witness;

#[derive(Debug, Clone)]
pub(super) struct State<P> {
    /// Valid only in the generation with the id `generation`.
    pub place: P,
    pub generation: u64,
    /// The next text token would be the first, and the decoder treats that one apart.
    pub is_opening: bool,
    pub is_accepting: bool,
    pub is_finished: bool,
    /// A completion that fits. `None` means that the machine can find one from the place alone.
    pub witness: Option<Witness>,
}

impl<P> State<P> {
    /// The same state, with its place written for another machine.
    pub fn at<Q>(&self, place: Q) -> State<Q> {
        let State { generation, is_opening, is_accepting, is_finished, .. } = *self;
        State {
            place,
            generation,
            is_opening,
            is_accepting,
            is_finished,
            witness: self.witness.clone(),
        }
    }
}

#[derive(Debug)]
pub(super) struct Step<P> {
    pub state: State<P>,
    /// How many tokens led here.
    pub count: usize,
    /// The last of them, and the step before it.
    previous: Option<(u32, Arc<Step<P>>)>,
}

impl<P> Step<P> {
    pub fn first(state: State<P>) -> Arc<Step<P>> {
        Arc::new(Step { state, count: 0, previous: None })
    }

    #[inline]
    pub fn then(self: &Arc<Self>, token: u32, state: State<P>) -> Arc<Step<P>> {
        Arc::new(Step { state, count: self.count + 1, previous: Some((token, self.clone())) })
    }

    /// The same place in the history, with its state written another way.
    pub fn restated(&self, state: State<P>) -> Arc<Step<P>> {
        Arc::new(Step { state, count: self.count, previous: self.previous.clone() })
    }

    /// Each token, latest first, with the step before it.
    pub fn backwards(&self) -> impl Iterator<Item = &(u32, Arc<Step<P>>)> {
        std::iter::successors(self.previous.as_ref(), |(_, step)| step.previous.as_ref())
    }

    /// The last `count` tokens, in order.
    pub fn last_tokens(&self, count: usize) -> Vec<u32> {
        let mut tokens: Vec<u32> = self.backwards().take(count).map(|(token, _)| *token).collect();
        tokens.reverse();
        tokens
    }
}

impl<P> Drop for Step<P> {
    /// The derived drop would recurse once for each token.
    fn drop(&mut self) {
        let mut previous = self.previous.take();
        while let Some(mut step) = previous.and_then(|(_, step)| Arc::into_inner(step)) {
            previous = step.previous.take();
        }
    }
}
