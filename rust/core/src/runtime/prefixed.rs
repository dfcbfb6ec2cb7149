//! The machine that runs a prefix as one automaton, and then some sides beside each other.
//!
//! Before the sides begin, the budget keeps back the tokens of their first witness. A witness here
//! always runs to the end of the whole text.

use std::sync::Arc;

use super::combined::Combined;
use super::engine::Engine;
use super::history::State;
use super::machine::Machine;
use super::single::Single;
use super::suffixed::{Body, Overhang};
use crate::automaton::Term;
use crate::budget::Witness;
use crate::error::{Error, Exhausted, Limited, Result};
use crate::joint::Place;
use crate::mask;
use crate::sync::pace;

#[derive(Debug, Clone)]
pub(super) enum Stage {
    Before(Term),
    Within(Place),
}

#[derive(Debug, Clone)]
pub(super) struct Prefixed {
    prefix: Single,
    rest: Combined,
    /// The first state of the sides: after some text, and after none.
    starts: Arc<[State<Place>; 2]>,
}

/// Where a token leaves the prefix.
enum Passage<'a> {
    Inside(Term),
    /// The prefix is whole, with these bytes to spare.
    Past(&'a [u8]),
}

impl Prefixed {
    /// `None` means that the vocabulary can spell no plan for the sides.
    pub fn start(
        engine: &Engine,
        prefix: Single,
        rest: Combined,
        budget: Option<usize>,
    ) -> Result<Option<(Self, State<Stage>)>> {
        let Some(starts) = rest.starts(engine) else { return Ok(None) };
        let machine = Prefixed { prefix, rest, starts: starts.into() };
        let kept_back = machine.kept_back();
        let started = machine
            .prefix
            .clone()
            .start(engine, budget.map(|budget| budget.saturating_sub(kept_back)));
        let first = match (started, budget) {
            (Err(Error::Budget { enough, .. }), Some(budget)) => {
                Err(Error::Budget { budget, enough: enough + kept_back })
            }
            (started, _) => started,
        }?
        .1;
        let witness = first
            .witness
            .as_ref()
            .and_then(|witness| machine.through_the_end(engine, &first, witness));
        let first = State {
            witness,
            generation: machine.generation(),
            ..first.at(Stage::Before(first.place))
        };
        Ok(Some((machine, first)))
    }

    fn kept_back(&self) -> usize {
        self.starts
            .iter()
            .filter_map(|start| start.witness.as_ref())
            .map(Witness::len)
            .max()
            .unwrap_or(0)
    }

    /// The prefix's own state and tokens, if it has any left.
    fn before(
        &self,
        state: &State<Stage>,
        term: Term,
        left: Option<usize>,
    ) -> Option<(State<Term>, Option<usize>)> {
        let left = left.map(|left| left.saturating_sub(self.kept_back()));
        (left != Some(0)).then(|| (State { witness: None, ..state.at(term) }, left))
    }

    /// `witness`, which ends the prefix, and then the first of the sides.
    fn through_the_end(
        &self,
        engine: &Engine,
        state: &State<Term>,
        witness: &Witness,
    ) -> Option<Witness> {
        let has_no_text = |&token: &u32| engine.vocabulary().token_bytes(token, true).is_none();
        let start =
            &self.starts[usize::from(state.is_opening && witness.tokens().iter().all(has_no_text))];
        Some(start.witness.as_ref()?.preceded_by(witness.tokens().to_vec()))
    }

    fn passage<'a>(
        &self,
        engine: &'a Engine,
        mut term: Term,
        token: u32,
        is_opening: bool,
    ) -> Limited<Passage<'a>> {
        self.prefix.with_planner(engine, |planner| {
            let automaton = &mut planner.masker.automaton;
            let mut text = engine.vocabulary().token_bytes(token, is_opening).unwrap_or_default();
            if engine.vocabulary().token_bytes(token, is_opening).is_none() {
                term = automaton.next_by_terminal(term, token)?;
            }
            while !automaton.terms.is_accepting(term) {
                let Some((&byte, rest)) = text.split_first() else {
                    return Ok(Passage::Inside(term));
                };
                (term, text) = (automaton.next(term, byte)?, rest);
            }
            Ok(Passage::Past(text))
        })
    }

    /// The state after `token`, whatever the budget and the plans say.
    fn stepped(
        &self,
        engine: &Engine,
        state: &State<Stage>,
        term: Term,
        token: u32,
    ) -> Limited<State<Stage>> {
        let is_opening = state.is_opening && engine.vocabulary().token_bytes(token, true).is_none();
        let next = match self.passage(engine, term, token, state.is_opening)? {
            Passage::Inside(Term::DEAD) => return Err(Exhausted),
            Passage::Inside(term) => state.at(Stage::Before(term)),
            Passage::Past(text) => {
                self.within(&self.rest.enter(engine, text, None)?.ok_or(Exhausted)?)
            }
        };
        Ok(State { is_opening, ..next })
    }

    fn within(&self, state: &State<Place>) -> State<Stage> {
        State { generation: self.generation(), ..state.at(Stage::Within(state.place.clone())) }
    }

    /// The tokens that finish the prefix and go on.
    fn crossing_tokens(&self, engine: &Engine, term: Term, is_opening: bool) -> Limited<Vec<u32>> {
        self.prefix.with_planner(engine, |planner| {
            let going_on = planner.masker.automaton.terms.seq(term, self.prefix.roots()[1]);
            planner.masker.beyond(planner.context, [term, going_on], is_opening)
        })
    }

    /// The state after `token` by the rule that the mask follows, the witness aside.
    fn by_rule(
        &self,
        engine: &Engine,
        state: &State<Stage>,
        term: Term,
        left: Option<usize>,
        token: u32,
    ) -> Limited<Option<State<Stage>>> {
        if let Passage::Past(text @ [_, ..]) =
            self.passage(engine, term, token, state.is_opening)?
        {
            let left = left.map_or(u64::MAX, |left| left as u64 - 1);
            return Ok(self.rest.enter(engine, text, Some(left))?.map(|next| self.within(&next)));
        }
        let Some((own, left)) = self.before(state, term, left) else { return Ok(None) };
        Ok(self.prefix.after(engine, &own, left, token)?.map(|next| match next.is_accepting {
            true => self.within(&self.starts[usize::from(next.is_opening)]),
            false => State {
                witness: next
                    .witness
                    .as_ref()
                    .and_then(|witness| self.through_the_end(engine, &next, witness)),
                ..next.at(Stage::Before(next.place))
            },
        }))
    }
}

impl Machine for Prefixed {
    type Place = Stage;

    fn generation(&self) -> u64 {
        self.prefix.generation().max(self.rest.generation())
    }

    fn cache_id(&self) -> u64 {
        self.rest.cache_id()
    }

    fn is_retired(&self) -> bool {
        self.prefix.is_retired() || self.rest.is_retired()
    }

    fn renewed(&self, engine: &Engine) -> Self {
        let (prefix, rest) = (self.prefix.renewed(engine), self.rest.renewed(engine));
        Prefixed { prefix, rest, starts: self.starts.clone() }
    }

    fn fill(
        &self,
        engine: &Engine,
        state: &State<Stage>,
        left: Option<usize>,
        row: &mut [u32],
    ) -> Limited<()> {
        let term = match &state.place {
            Stage::Before(term) => *term,
            Stage::Within(place) => {
                return self.rest.fill(engine, &state.at(place.clone()), left, row);
            }
        };
        let mut others = Vec::from_iter(state.witness.as_ref().and_then(Witness::next_token));
        for token in self.crossing_tokens(engine, term, state.is_opening)? {
            others.extend(self.by_rule(engine, state, term, left, token)?.map(|_| token));
        }
        match self.before(state, term, left) {
            Some((own, left)) => self.prefix.fill(engine, &own, left, row)?,
            None => row.fill(0),
        }
        others.into_iter().for_each(|token| mask::set(row, token));
        Ok(())
    }

    fn after(
        &self,
        engine: &Engine,
        state: &State<Stage>,
        left: Option<usize>,
        token: u32,
    ) -> Limited<Option<State<Stage>>> {
        let term = match &state.place {
            Stage::Before(term) => *term,
            Stage::Within(place) => {
                let next = self.rest.after(engine, &state.at(place.clone()), left, token)?;
                return Ok(next.map(|next| self.within(&next)));
            }
        };
        let next = self.by_rule(engine, state, term, left, token)?;
        match state.witness.as_ref().and_then(|witness| witness.after(token)) {
            witness @ Some(_) if next.is_none() => {
                Ok(Some(State { witness, ..self.stepped(engine, state, term, token)? }))
            }
            _ => Ok(next),
        }
    }

    fn explicit_witness(
        &self,
        engine: &Engine,
        state: &State<Stage>,
        left: Option<usize>,
    ) -> Limited<Option<Witness>> {
        match (&state.place, &state.witness) {
            (Stage::Within(place), _) => {
                self.rest.explicit_witness(engine, &state.at(place.clone()), left)
            }
            (&Stage::Before(term), None) => {
                let Some((own, left)) = self.before(state, term, left) else { return Ok(None) };
                let witness = self.prefix.explicit_witness(engine, &own, left)?;
                Ok(witness.and_then(|witness| self.through_the_end(engine, &own, &witness)))
            }
            (_, witness) => Ok(witness.clone()),
        }
    }

    fn adopt(&self, engine: &Engine, older: &Self, stage: &Stage) -> Limited<Stage> {
        match stage {
            Stage::Before(term) => {
                self.prefix.adopt(engine, &older.prefix, term).map(Stage::Before)
            }
            Stage::Within(place) => self.rest.adopt(engine, &older.rest, place).map(Stage::Within),
        }
    }

    fn replay(
        &self,
        engine: &Engine,
        (first, mut tokens, earlier): (&State<Stage>, &[u32], &State<Stage>),
        left: Option<usize>,
        fallback: Option<Witness>,
    ) -> Limited<State<Stage>> {
        let mut state = first.clone();
        while let (&Stage::Before(term), [token, later @ ..]) = (&state.place, tokens) {
            (state, tokens) = (self.stepped(engine, &state, term, *token)?, later);
        }
        let Stage::Within(place) = &state.place else {
            let witness = fallback.filter(|_| left.is_some());
            return Ok(State { generation: self.generation(), witness, ..earlier.at(state.place) });
        };
        let steps = (&state.at(place.clone()), tokens, &earlier.at(place.clone()));
        Ok(self.within(&self.rest.replay(engine, steps, left, fallback)?))
    }

    fn forced_bytes(&self, engine: &Engine, stage: &Stage) -> Limited<Vec<u8>> {
        let term = match stage {
            Stage::Before(term) => term,
            Stage::Within(place) => return self.rest.forced_bytes(engine, place),
        };
        let mut forced = self.prefix.forced_bytes(engine, term)?;
        let is_whole = self.prefix.with_planner(engine, |planner| {
            let automaton = &mut planner.masker.automaton;
            automaton.run(*term, &forced).map(|end| automaton.terms.is_accepting(end))
        })?;
        if is_whole {
            forced.extend(self.rest.forced_bytes(engine, &self.starts[0].place)?);
        }
        Ok(forced)
    }

    fn sides<'a>(&'a self, stage: &'a Stage) -> Option<(&'a Combined, &'a Place)> {
        match stage {
            Stage::Before(_) => Some((&self.rest, &self.starts[0].place)),
            Stage::Within(place) => Some((&self.rest, place)),
        }
    }
}

impl Body for Prefixed {
    fn overhangs<'a>(
        &self,
        engine: &'a Engine,
        state: &State<Stage>,
        tokens: &[u32],
    ) -> Limited<Vec<Overhang<'a>>> {
        let term = match &state.place {
            Stage::Before(term) => *term,
            Stage::Within(place) => {
                return self.rest.overhangs(engine, &state.at(place.clone()), tokens);
            }
        };
        let mut texts = Vec::new();
        for (count, &token) in tokens.iter().enumerate() {
            pace(count);
            if let Passage::Past(text) = self.passage(engine, term, token, state.is_opening)? {
                texts.push((token, text));
            }
        }
        self.rest.overhangs_from(engine, &self.starts[0].place, texts.into_iter())
    }
}
