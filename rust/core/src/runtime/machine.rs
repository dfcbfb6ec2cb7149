//! What a cursor needs of the ways to run a constraint.

use std::fmt::Debug;

use super::combined::Combined;
use super::engine::Engine;
use super::history::State;
use crate::budget::Witness;
use crate::error::Limited;
use crate::joint::Place;

/// A compiled constraint, with one of its generations. `left` is the tokens that may still be
/// taken, under a budget. End tokens are the cursor's to handle.
pub(super) trait Machine: Clone + Debug {
    type Place: Clone + Debug;

    fn generation(&self) -> u64;

    /// Equal for machines that would wait for each other's lock.
    fn cache_id(&self) -> u64;

    fn is_retired(&self) -> bool;

    /// The same constraint, with its current generation. The first place is part of every one.
    fn renewed(&self, engine: &Engine) -> Self;

    /// Overwrites `row`, unless it fails. Some token must be left.
    fn fill(
        &self,
        engine: &Engine,
        state: &State<Self::Place>,
        left: Option<usize>,
        row: &mut [u32],
    ) -> Limited<()>;

    /// The state after `token`, if the mask allows it. Some token must be left.
    fn after(
        &self,
        engine: &Engine,
        state: &State<Self::Place>,
        left: Option<usize>,
        token: u32,
    ) -> Limited<Option<State<Self::Place>>>;

    /// The witness of `state`, written out, if it needs one. Lengths under a product depend on the
    /// order of the searches, so another generation is not sure to find it again.
    fn explicit_witness(
        &self,
        engine: &Engine,
        state: &State<Self::Place>,
        left: Option<usize>,
    ) -> Limited<Option<Witness>>;

    /// Copies a place out of an older generation.
    fn adopt(&self, engine: &Engine, older: &Self, place: &Self::Place) -> Limited<Self::Place>;

    /// Copies a state out of an older generation, with its witness written out.
    fn adopt_state(
        &self,
        engine: &Engine,
        older: &Self,
        state: &State<Self::Place>,
        left: Option<usize>,
    ) -> Limited<State<Self::Place>> {
        Ok(State {
            witness: older.explicit_witness(engine, state, left)?,
            place: self.adopt(engine, older, &state.place)?,
            generation: self.generation(),
            ..*state
        })
    }

    /// `earlier`, whose generation is gone, found again by reading `tokens` from `first`.
    /// `fallback` is a witness that it may take.
    fn replay(
        &self,
        engine: &Engine,
        steps: (&State<Self::Place>, &[u32], &State<Self::Place>),
        left: Option<usize>,
        fallback: Option<Witness>,
    ) -> Limited<State<Self::Place>>;

    /// The bytes that every completion begins with.
    fn forced_bytes(&self, engine: &Engine, place: &Self::Place) -> Limited<Vec<u8>>;

    /// The sides that run beside each other, and where they stand or will start.
    fn sides<'a>(&'a self, place: &'a Self::Place) -> Option<(&'a Combined, &'a Place)>;
}
