//! The steps that a matcher has taken, as a list of stretches that forks share.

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

/// The most steps in a stretch. An allocation for each step would cost as much as a cached mask.
const LONGEST_STRETCH: usize = 32;

/// Steps in a row, each a token and the state after it. The first of all has no token.
#[derive(Debug)]
struct Stretch<P> {
    /// How many tokens lead to its first step.
    count: usize,
    steps: Vec<(u32, State<P>)>,
    /// Its steps from `count` on are those of some other fork.
    earlier: Option<Arc<Stretch<P>>>,
}

#[derive(Debug, Clone)]
pub(super) struct History<P> {
    last: Arc<Stretch<P>>,
    count: usize,
}

impl<P> History<P> {
    pub fn new(first: State<P>) -> Self {
        History { last: Stretch::new(0, (0, first), LONGEST_STRETCH, None), count: 0 }
    }

    /// How many tokens were taken.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn state(&self) -> &State<P> {
        &self.last.steps[self.count - self.last.count].1
    }

    #[inline]
    pub fn push(&mut self, token: u32, state: State<P>) {
        self.count += 1;
        let room = match Arc::get_mut(&mut self.last) {
            Some(Stretch { count, steps, .. }) if self.count - *count < steps.capacity() => {
                steps.truncate(self.count - *count);
                return steps.push((token, state));
            }
            Some(full) => LONGEST_STRETCH.min(2 * full.steps.len()),
            // Beams fork at every step.
            None => 1,
        };
        self.last = Stretch::new(self.count, (token, state), room, Some(self.last.clone()));
    }

    fn stretches(&self) -> impl Iterator<Item = &Arc<Stretch<P>>> {
        std::iter::successors(Some(&self.last), |stretch| stretch.earlier.as_ref())
    }

    /// As it was after `count` of its tokens.
    pub fn until(&self, count: usize) -> Self {
        let last = self.stretches().find(|stretch| stretch.count <= count).unwrap_or(&self.last);
        History { last: last.clone(), count }
    }

    pub fn tokens(&self) -> Vec<u32> {
        let (mut tokens, mut end) = (Vec::with_capacity(self.count + 1), self.count + 1);
        for stretch in self.stretches() {
            tokens.extend(stretch.steps[..end - stretch.count].iter().rev().map(|step| step.0));
            end = stretch.count;
        }
        tokens.pop();
        tokens.reverse();
        tokens
    }
}

impl<P> Stretch<P> {
    fn new(
        count: usize,
        first: (u32, State<P>),
        room: usize,
        earlier: Option<Arc<Self>>,
    ) -> Arc<Self> {
        let mut steps = Vec::with_capacity(room);
        steps.push(first);
        Arc::new(Stretch { count, steps, earlier })
    }
}

impl<P> Drop for Stretch<P> {
    /// The derived drop would recurse once for each stretch.
    fn drop(&mut self) {
        let mut earlier = self.earlier.take();
        while let Some(mut stretch) = earlier.and_then(Arc::into_inner) {
            earlier = stretch.earlier.take();
        }
    }
}
