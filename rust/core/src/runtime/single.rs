//! The machine that runs any constraint, as one automaton.

use std::sync::Arc;

use super::combined::Combined;
use super::crews::Crews;
use super::crossings::{Crossing, Crossings};
use super::engine::Engine;
use super::generation::{Cache, Generation, Lineage};
use super::history::State;
use super::machine::Machine;
use crate::automaton::{Automaton, Lowered, Symbol, Term};
use crate::budget::{Planner, Plans, Witness};
use crate::error::{Exhausted, Limited, Result, limits};
use crate::factored::Outlines;
use crate::joint::{Finishes, Place};
use crate::mask::{self, Masker};
use crate::sync::{lock, pace};
use crate::vocabulary::trie::Trie;

/// A form lowered for one vocabulary, before any state was visited.
#[derive(Debug)]
pub(super) struct Compiled {
    pub lineage: Lineage<Caches>,
    pub lowered: Arc<Lowered>,
    /// Those that it drives.
    pub crews: Crews,
}

impl Compiled {
    pub fn generation(&self, engine: &Engine) -> Arc<Generation<Caches>> {
        let Lowered { automaton, spellable, .. } = &*self.lowered;
        let fresh = || Caches {
            masker: Masker::new(automaton.with_room(), *spellable),
            plans: Plans::default(),
            finishes: Finishes::default(),
            outlines: Outlines::default(),
            entering: Default::default(),
            crossings: Crossings::default(),
        };
        self.lineage.current(engine, |_| true, fresh)
    }

    /// Copies a state from one of its generations into the same or a later one.
    pub fn adopt(
        &self,
        from: &Generation<Caches>,
        to: &Generation<Caches>,
        term: Term,
    ) -> Limited<Term> {
        if from.id == to.id {
            return Ok(term);
        }
        let (old, mut new) = (lock(&from.caches), lock(&to.caches));
        new.masker.automaton.begin_step();
        let copy =
            new.masker.automaton.adopt(&self.lowered.automaton, &old.masker.automaton, term)?;
        // A cautious search may not find again the way that made the state.
        (copy.is_live() == term.is_live()).then_some(copy).ok_or(Exhausted)
    }
}

#[derive(Debug)]
pub(super) struct Caches {
    pub masker: Masker,
    plans: Plans,
    /// These two are for the combinations that this form drives.
    pub finishes: Finishes,
    pub outlines: Outlines,
    /// Where this form is a tail: the tokens that may pass into it, by whether they open the text.
    entering: [Option<Arc<[u32]>>; 2],
    /// Where it is a host.
    crossings: Crossings,
}

impl Cache for Caches {
    #[inline]
    fn bytes(&self) -> usize {
        let entering: usize = self.entering.iter().flatten().map(|tokens| tokens.len() * 4).sum();
        self.masker.bytes()
            + self.plans.bytes()
            + self.finishes.bytes()
            + self.outlines.bytes
            + entering
            + self.crossings.bytes
    }

    fn forget(&mut self) {
        self.masker.forget();
        (self.plans, self.finishes, self.outlines, self.entering, self.crossings) =
            Default::default();
    }
}

#[derive(Debug, Clone)]
pub(super) struct Single {
    compiled: Arc<Compiled>,
    generation: Arc<Generation<Caches>>,
}

impl Single {
    pub fn new(engine: &Engine, compiled: Arc<Compiled>) -> Self {
        Single { generation: compiled.generation(engine), compiled }
    }

    pub fn roots(&self) -> &[Term] {
        &self.compiled.lowered.roots
    }

    pub fn start(self, engine: &Engine, budget: Option<usize>) -> Result<(Self, State<Term>)> {
        let first =
            self.first_state(engine, engine.vocabulary().spells_openings_apart(), budget)?;
        Ok((self, first))
    }

    pub fn first_state(
        &self,
        engine: &Engine,
        is_opening: bool,
        budget: Option<usize>,
    ) -> Result<State<Term>> {
        let (origin, root) = (&self.compiled.lowered.automaton, self.roots()[0]);
        let plan = |budget| {
            self.with_planner(engine, |mut planner| {
                planner.first_witness(origin, (root, is_opening), budget)
            })
        };
        Ok(State {
            is_opening,
            witness: budget.map(plan).transpose()?,
            ..self.state_at(origin, root)
        })
    }

    fn state_at(&self, automaton: &Automaton, place: Term) -> State<Term> {
        State {
            place,
            generation: self.generation.id,
            is_opening: false,
            is_accepting: automaton.terms.is_accepting(place),
            is_finished: false,
            witness: None,
        }
    }

    /// The state after `text`, which ends a token, if it can end in the tokens that are `left`.
    pub fn enter(
        &self,
        engine: &Engine,
        text: &[u8],
        left: Option<usize>,
    ) -> Limited<Option<State<Term>>> {
        let run = |planner: Planner| planner.masker.automaton.run(self.roots()[0], text);
        self.state_within(engine, self.with_planner(engine, run)?, left)
    }

    /// The state at `place`, after some text, if it can end in the tokens that are `left`.
    pub fn state_within(
        &self,
        engine: &Engine,
        place: Term,
        left: Option<usize>,
    ) -> Limited<Option<State<Term>>> {
        if !place.is_live() {
            return Ok(None);
        }
        self.with_planner(engine, |mut planner| {
            let can_end = left.map_or(Ok(true), |left| planner.has_room((place, false), left))?;
            Ok(can_end.then(|| self.state_at(&planner.masker.automaton, place)))
        })
    }

    /// The tokens of a completion of `place`, after some text, unless that is too long to write.
    pub fn ending(&self, engine: &Engine, place: Term) -> Limited<Option<Witness>> {
        self.with_planner(engine, |mut planner| {
            let bytes = planner.masker.automaton.terms.shortest(place) as usize;
            if bytes > limits::WRITTEN_BYTES {
                Ok(None)
            } else {
                planner.whole_witness((place, false))
            }
        })
    }

    pub fn crossing_tokens(
        &self,
        engine: &Engine,
        crossing: Crossing,
        is_opening: bool,
    ) -> Limited<Arc<Trie>> {
        self.with_caches(engine, |Caches { masker, crossings, .. }| {
            crossings.tokens(masker, engine.context(), crossing, is_opening)
        })
    }

    pub fn not_bare_tokens(&self, engine: &Engine) -> Arc<[u32]> {
        self.with_caches(engine, |caches| caches.crossings.not_bare(engine.context()))
    }

    /// The tokens whose last bytes can begin a text.
    pub fn entering_tokens(&self, engine: &Engine, is_opening: bool) -> Limited<Arc<[u32]>> {
        if let Some(known) = &lock(&self.generation.caches).entering[usize::from(is_opening)] {
            return Ok(known.clone());
        }
        let (vocabulary, root) = (engine.vocabulary(), self.roots()[0]);
        let tokens: Arc<[u32]> = self.with_planner(engine, |planner| {
            let (automaton, mut tokens) = (&mut planner.masker.automaton, Vec::new());
            let first_bytes = automaton.first_bytes(root)?;
            for token in 0..vocabulary.size() as u32 {
                let text = vocabulary.token_bytes(token, is_opening).unwrap_or_default();
                pace(token as usize);
                automaton.begin_step();
                for cut in (0..text.len()).rev().filter(|&cut| first_bytes.contains(text[cut])) {
                    if automaton.run(root, &text[cut..])?.is_live() {
                        tokens.push(token);
                        break;
                    }
                }
            }
            Ok(tokens.into())
        })?;
        lock(&self.generation.caches).entering[usize::from(is_opening)] = Some(tokens.clone());
        Ok(tokens)
    }

    /// One state for the texts of all of `states`, with the witness of the first.
    pub fn union(
        &self,
        engine: &Engine,
        mut states: Vec<State<Term>>,
        left: Option<usize>,
    ) -> Limited<Option<State<Term>>> {
        let [first, _, ..] = &states[..] else { return Ok(states.pop()) };
        let witness = self.explicit_witness(engine, first, left)?;
        let places = Vec::from_iter(states.iter().map(|state| state.place));
        Ok(Some(self.with_planner(engine, |planner| {
            let automaton = &mut planner.masker.automaton;
            let place = automaton.terms.alt(&places);
            State { is_opening: first.is_opening, witness, ..self.state_at(automaton, place) }
        })))
    }

    #[inline]
    pub fn with_planner<T>(&self, engine: &Engine, work: impl FnOnce(Planner) -> T) -> T {
        self.with_caches(engine, |Caches { masker, plans, .. }| {
            work(Planner { masker, plans, context: engine.context() })
        })
    }

    /// Runs one step's work, and accounts for what it added.
    #[inline]
    fn with_caches<T>(&self, engine: &Engine, work: impl FnOnce(&mut Caches) -> T) -> T {
        let mut caches = lock(&self.generation.caches);
        caches.masker.automaton.begin_step();
        let outcome = work(&mut caches);
        let bytes = caches.bytes();
        drop(caches);
        engine.account(&*self.generation, bytes);
        engine.keep_to_budget();
        outcome
    }
}

impl Machine for Single {
    type Place = Term;

    fn generation(&self) -> u64 {
        self.generation.id
    }

    fn cache_id(&self) -> u64 {
        self.generation.id
    }

    #[inline]
    fn is_retired(&self) -> bool {
        self.generation.is_retired()
    }

    fn renewed(&self, engine: &Engine) -> Self {
        Single::new(engine, self.compiled.clone())
    }

    #[inline]
    fn fill(
        &self,
        engine: &Engine,
        state: &State<Term>,
        left: Option<usize>,
        row: &mut [u32],
    ) -> Limited<()> {
        let start = (state.place, state.is_opening);
        let (mask, next_token) = self.with_planner(engine, |mut planner| {
            let Some(left) = left else {
                return Ok((planner.masker.mask(planner.context, start.0, start.1)?, None));
            };
            let (mask, is_whole) = planner.mask_within(start, left - 1)?;
            Ok(match &state.witness {
                _ if is_whole => (mask, None),
                Some(witness) => (mask, witness.next_token()),
                None => (mask, planner.own_next_token(start, left)?),
            })
        })?;
        mask.write(row);
        next_token.into_iter().for_each(|token| mask::set(row, token));
        Ok(())
    }

    #[inline]
    fn after(
        &self,
        engine: &Engine,
        state: &State<Term>,
        left: Option<usize>,
        token: u32,
    ) -> Limited<Option<State<Term>>> {
        let vocabulary = engine.vocabulary();
        let text = vocabulary.token_bytes(token, state.is_opening);
        self.with_planner(engine, |mut planner| {
            let Masker { automaton, spellable, .. } = planner.masker;
            let place = automaton.next_by_token(state.place, token, text)?;
            if !Masker::can_finish(automaton, *spellable, place)? {
                return Ok(None);
            }
            let (is_opening, is_accepting) =
                (state.is_opening && text.is_none(), automaton.terms.is_accepting(place));
            let mut next = State { place, is_opening, is_accepting, witness: None, ..*state };
            let Some(left) = left else { return Ok(Some(next)) };
            if planner.has_room((place, is_opening), left - 1)? {
                return Ok(Some(next));
            }
            let start = (state.place, state.is_opening);
            next.witness = match &state.witness {
                Some(witness) => witness.after(token),
                None if planner.own_next_token(start, left)? != Some(token) => None,
                None => planner.own_witness(start, left)?.and_then(|witness| witness.after(token)),
            };
            if let (None, Some(text)) = (&next.witness, text) {
                next.witness = planner.witness_without_cap(start, text, left - 1)?;
            }
            Ok(next.witness.is_some().then_some(next))
        })
    }

    fn explicit_witness(
        &self,
        engine: &Engine,
        state: &State<Term>,
        left: Option<usize>,
    ) -> Limited<Option<Witness>> {
        let (Some(left), None) = (left, &state.witness) else { return Ok(state.witness.clone()) };
        self.with_planner(engine, |mut planner| {
            planner.own_witness((state.place, state.is_opening), left)
        })
    }

    fn adopt(&self, _: &Engine, older: &Self, &place: &Term) -> Limited<Term> {
        self.compiled.adopt(&older.generation, &self.generation, place)
    }

    fn replay(
        &self,
        engine: &Engine,
        (first, tokens, earlier): (&State<Term>, &[u32], &State<Term>),
        left: Option<usize>,
        fallback: Option<Witness>,
    ) -> Limited<State<Term>> {
        let State { mut place, mut is_opening, .. } = *first;
        self.with_planner(engine, |mut planner| {
            let automaton = &mut planner.masker.automaton;
            for (count, &token) in tokens.iter().enumerate() {
                let text = engine.vocabulary().token_bytes(token, is_opening);
                pace(count);
                automaton.begin_step();
                place = automaton.next_by_token(place, token, text)?;
                is_opening &= text.is_none();
            }
            if !place.is_live() {
                return Err(Exhausted);
            }
            let witness = match (&earlier.witness, left) {
                (None, Some(left)) if !planner.has_room((place, is_opening), left)? => fallback,
                (witness, _) => witness.clone(),
            };
            Ok(State { place, generation: self.generation.id, witness, ..*earlier })
        })
    }

    fn forced_bytes(&self, engine: &Engine, &place: &Term) -> Limited<Vec<u8>> {
        self.with_planner(engine, |planner| forced_bytes(&mut planner.masker.automaton, place))
    }

    fn sides(&self, _: &Term) -> Option<(&Combined, &Place)> {
        None
    }
}

fn forced_bytes(automaton: &mut Automaton, mut term: Term) -> Limited<Vec<u8>> {
    let mut forced = Vec::new();
    while !automaton.terms.is_accepting(term) && forced.len() < limits::FORCED_BYTES {
        let tokens = automaton.named_tokens().into_iter().map(Symbol::Token);
        let mut only = None;
        for symbol in automaton.first_bytes(term)?.iter().map(Symbol::Byte).chain(tokens) {
            match (symbol, automaton.step(term, symbol)?) {
                (_, Term::DEAD) => {}
                (Symbol::Byte(byte), next) if only.is_none() => only = Some((byte, next)),
                _ => return Ok(forced),
            }
        }
        let Some((byte, next)) = only else { break };
        forced.push(byte);
        term = next;
    }
    Ok(forced)
}
