//! The machine that runs some sides beside each other, the *body*, and then a *tail* as one automaton.
//!
//! The body may end in many places, so both run at once, and the tail begins anew at each of those.
//! The body's budget keeps back the tokens of the tail's first witness.

use std::sync::Arc;

use super::alternatives::common_start;
use super::combined::Combined;
use super::engine::Engine;
use super::history::State;
use super::machine::Machine;
use super::single::Single;
use crate::automaton::Term;
use crate::budget::Witness;
use crate::error::{Exhausted, Limited, Result};
use crate::joint::Place;
use crate::mask;
use crate::sync::pace;

/// A token, and what is left of its text at a point where the body can end.
pub(super) type Overhang<'a> = (u32, &'a [u8]);

/// A machine that a tail may follow.
pub(super) trait Body: Machine {
    /// Each way in which one of `tokens` goes on past an end.
    fn overhangs<'a>(
        &self,
        engine: &'a Engine,
        state: &State<Self::Place>,
        tokens: &[u32],
    ) -> Limited<Vec<Overhang<'a>>>;
}

/// One of the two is always there.
#[derive(Debug, Clone)]
pub(super) struct Halves<P> {
    body: Option<State<P>>,
    tail: Option<State<Term>>,
    /// The tokens that are left, in which each half has a witness of its own.
    left: Option<usize>,
}

#[derive(Debug, Clone)]
pub(super) struct Tail {
    machine: Single,
    /// Its first state: after some text, and after none.
    starts: Arc<[State<Term>; 2]>,
}

impl Tail {
    pub fn new(engine: &Engine, machine: Single, has_budget: bool) -> Result<Self> {
        let [later, first] =
            [false, engine.vocabulary().spells_openings_apart()].map(|is_opening| {
                machine.first_state(engine, is_opening, has_budget.then_some(usize::MAX))
            });
        Ok(Tail { starts: Arc::new([later?, first?]), machine })
    }

    pub fn kept_back(&self) -> usize {
        self.starts
            .iter()
            .filter_map(|start| start.witness.as_ref())
            .map(Witness::len)
            .max()
            .unwrap_or(0)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Suffixed<B> {
    body: B,
    tail: Tail,
}

impl<B: Body> Suffixed<B> {
    /// The witness of `first` must leave room for the tail's.
    pub fn start(
        (body, first): (B, State<B::Place>),
        tail: Tail,
        budget: Option<usize>,
    ) -> (Self, State<Halves<B::Place>>) {
        let machine = Suffixed { body, tail };
        let tail = machine.tail_after(&first);
        let first = machine.state_of(Halves { body: Some(first), tail, left: budget });
        (machine, first)
    }

    fn state_of(&self, place: Halves<B::Place>) -> State<Halves<B::Place>> {
        State {
            generation: self.generation(),
            is_opening: false,
            is_accepting: place.tail.as_ref().is_some_and(|tail| tail.is_accepting),
            is_finished: false,
            witness: None,
            place,
        }
    }

    /// The tail's first state, if the body can end in `state`.
    fn tail_after(&self, state: &State<B::Place>) -> Option<State<Term>> {
        state.is_accepting.then(|| self.tail.starts[usize::from(state.is_opening)].clone())
    }

    fn left_for_body(&self, left: Option<usize>) -> Option<usize> {
        left.map(|left| left.saturating_sub(self.tail.kept_back()))
    }

    /// The body's state, if it may take another token.
    fn going_body<'a>(&self, halves: &'a Halves<B::Place>) -> Option<&'a State<B::Place>> {
        halves.body.as_ref().filter(|_| self.left_for_body(halves.left) != Some(0))
    }

    /// The state of the tail after each way in which one of `tokens` passes into it.
    fn crossings(
        &self,
        engine: &Engine,
        halves: &Halves<B::Place>,
        tokens: &[u32],
    ) -> Limited<Vec<(u32, State<Term>)>> {
        let Some(body) = &halves.body else { return Ok(Vec::new()) };
        let (left, mut crossings) = (halves.left.map(|left| left - 1), Vec::new());
        for (count, (token, text)) in
            self.body.overhangs(engine, body, tokens)?.into_iter().enumerate()
        {
            pace(count);
            crossings
                .extend(self.tail.machine.enter(engine, text, left)?.map(|next| (token, next)));
        }
        Ok(crossings)
    }
}

/// `state`, which is one of `older`, in the generation of `current`.
fn adopted<M: Machine>(
    engine: &Engine,
    [older, current]: [&M; 2],
    state: &Option<State<M::Place>>,
    left: Option<usize>,
) -> Limited<Option<State<M::Place>>> {
    state.as_ref().map(|state| current.adopt_state(engine, older, state, left)).transpose()
}

impl<B: Body> Machine for Suffixed<B> {
    type Place = Halves<B::Place>;

    fn generation(&self) -> u64 {
        self.body.generation().max(self.tail.machine.generation())
    }

    fn cache_id(&self) -> u64 {
        self.body.cache_id()
    }

    fn is_retired(&self) -> bool {
        self.body.is_retired() || self.tail.machine.is_retired()
    }

    fn renewed(&self, engine: &Engine) -> Self {
        let tail =
            Tail { machine: self.tail.machine.renewed(engine), starts: self.tail.starts.clone() };
        Suffixed { body: self.body.renewed(engine), tail }
    }

    fn fill(
        &self,
        engine: &Engine,
        State { place: halves, .. }: &State<Self::Place>,
        left: Option<usize>,
        row: &mut [u32],
    ) -> Limited<()> {
        match self.going_body(halves) {
            Some(body) => self.body.fill(engine, body, self.left_for_body(left), row)?,
            None => row.fill(0),
        }
        if let Some(tail) = &halves.tail {
            let mut more = vec![0; row.len()];
            self.tail.machine.fill(engine, tail, left, &mut more)?;
            row.iter_mut().zip(more).for_each(|(word, more)| *word |= more);
        }
        if let Some(body) = &halves.body {
            let mut doubtful = self.tail.machine.entering_tokens(engine, body.is_opening)?.to_vec();
            doubtful.retain(|&token| !mask::has(row, token));
            for (token, _) in self.crossings(engine, halves, &doubtful)? {
                mask::set(row, token);
            }
        }
        Ok(())
    }

    fn after(
        &self,
        engine: &Engine,
        State { place: halves, .. }: &State<Self::Place>,
        left: Option<usize>,
        token: u32,
    ) -> Limited<Option<State<Self::Place>>> {
        let body = match self.going_body(halves) {
            Some(body) => self.body.after(engine, body, self.left_for_body(left), token)?,
            None => None,
        };
        let mut tails = Vec::new();
        if let Some(tail) = &halves.tail {
            tails.extend(self.tail.machine.after(engine, tail, left, token)?);
        }
        tails.extend(self.crossings(engine, halves, &[token])?.into_iter().map(|(_, tail)| tail));
        tails.extend(body.as_ref().and_then(|body| self.tail_after(body)));
        let left = left.map(|left| left - 1);
        let tail = self.tail.machine.union(engine, tails, left)?;
        Ok((body.is_some() || tail.is_some()).then(|| self.state_of(Halves { body, tail, left })))
    }

    fn explicit_witness(
        &self,
        engine: &Engine,
        State { place: halves, .. }: &State<Self::Place>,
        left: Option<usize>,
    ) -> Limited<Option<Witness>> {
        let tail = &self.tail.machine;
        let (state, opening) = match (&halves.tail, &halves.body) {
            (None, Some(body)) => (
                &self.tail.starts[0],
                self.body.explicit_witness(engine, body, self.left_for_body(left))?,
            ),
            (Some(state), _) => (state, Some(Witness::new([]))),
            (None, None) => return Ok(None),
        };
        let witnesses = opening.zip(tail.explicit_witness(engine, state, left)?);
        Ok(witnesses.map(|(opening, rest)| rest.preceded_by(opening.tokens().to_vec())))
    }

    fn adopt(&self, engine: &Engine, older: &Self, halves: &Self::Place) -> Limited<Self::Place> {
        let Halves { body, tail, left } = halves;
        Ok(Halves {
            body: adopted(engine, [&older.body, &self.body], body, self.left_for_body(*left))?,
            tail: adopted(engine, [&older.tail.machine, &self.tail.machine], tail, *left)?,
            left: *left,
        })
    }

    fn replay(
        &self,
        engine: &Engine,
        (first, tokens, earlier): (&State<Self::Place>, &[u32], &State<Self::Place>),
        _: Option<usize>,
        _: Option<Witness>,
    ) -> Limited<State<Self::Place>> {
        let mut state = first.clone();
        for (count, &token) in tokens.iter().enumerate() {
            pace(8 * count + 7);
            state = self.after(engine, &state, state.place.left, token)?.ok_or(Exhausted)?;
        }
        Ok(State { generation: self.generation(), ..earlier.at(state.place) })
    }

    fn forced_bytes(&self, engine: &Engine, halves: &Self::Place) -> Limited<Vec<u8>> {
        let body = halves.body.as_ref().map(|body| self.body.forced_bytes(engine, &body.place));
        let tail =
            halves.tail.as_ref().map(|tail| self.tail.machine.forced_bytes(engine, &tail.place));
        Ok(common_start(body.transpose()?.into_iter().chain(tail.transpose()?)))
    }

    fn sides<'a>(&'a self, halves: &'a Self::Place) -> Option<(&'a Combined, &'a Place)> {
        self.body.sides(&halves.body.as_ref()?.place)
    }
}
