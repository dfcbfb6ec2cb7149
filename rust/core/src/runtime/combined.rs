//! The machine that runs the sides of an intersection beside each other. Each side's states and
//! masks stay in that side's own generation, which every combination that holds it shares.

use std::sync::{Arc, MutexGuard};

use smallvec::SmallVec;

use super::crews::CrewCaches;
use super::engine::Engine;
use super::generation::{Cache, Generation, Lineage};
use super::history::State;
use super::machine::Machine;
use super::single::{Caches, Compiled};
use super::suffixed::{Body, Overhang};
use crate::budget::Witness;
use crate::error::{Exhausted, Limited, limits};
use crate::factored::{Hubs, Position, Pricing, Sieve};
use crate::joint::{Counter, Joint, Layout, Place, Solver, Verdict};
use crate::sync::{lock, pace};

/// What a text still owes, and how much room it has.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Progress {
    /// For each required item that has not come yet, the phrases that would do.
    pub owed: Vec<Vec<Arc<str>>>,
    /// Each counter, and its count so far.
    pub counts: Vec<(Counter, u32)>,
    /// So many more tokens are enough to end the text.
    pub tokens_needed: usize,
    pub tokens_left: Option<usize>,
}

#[derive(Debug)]
pub(super) struct Combination {
    pub lineage: Lineage<JointCaches>,
    pub crew: Arc<Lineage<CrewCaches>>,
    pub layout: Arc<Layout>,
    pub sides: Vec<Arc<Compiled>>,
    /// It runs in a JSON string.
    pub is_quoted: bool,
}

impl Combination {
    fn fresh_caches(&self, engine: &Engine) -> JointCaches {
        let sides: Arc<[_]> = self.sides.iter().map(|side| side.generation(engine)).collect();
        let ids = Vec::from_iter(sides[..=self.layout.rider_count()].iter().map(|side| side.id));
        let is_sound = |known: &Generation<CrewCaches>| lock(&known.caches).sides == ids;
        let fresh = || CrewCaches { sides: ids.clone(), ..CrewCaches::default() };
        let roots = Vec::from_iter(self.sides.iter().map(|side| &side.lowered.roots[..]));
        JointCaches {
            sides,
            crew: self.crew.current(engine, is_sound, fresh),
            joint: Joint::new(self.layout.clone(), &roots),
            start: None,
            hubs: Hubs::default(),
        }
    }
}

#[derive(Debug)]
pub(super) struct JointCaches {
    /// The generations whose terms all of this holds.
    sides: Arc<[Arc<Generation<Caches>>]>,
    crew: Arc<Generation<CrewCaches>>,
    joint: Joint,
    /// It is made before any other place, so that it is the same in every generation.
    start: Option<Place>,
    hubs: Hubs,
}

impl Cache for JointCaches {
    fn bytes(&self) -> usize {
        self.joint.bytes() + self.hubs.bytes()
    }

    fn forget(&mut self) {
        self.joint.forget();
        self.hubs = Hubs::default();
    }
}

#[derive(Debug, Clone)]
pub(super) struct Combined {
    combination: Arc<Combination>,
    generation: Arc<Generation<JointCaches>>,
    crew: Arc<Generation<CrewCaches>>,
    sides: Arc<[Arc<Generation<Caches>>]>,
}

/// The locks of a combination, of its crew and of its sides.
struct Locked<'a> {
    sides: SmallVec<[MutexGuard<'a, Caches>; 6]>,
    crew: MutexGuard<'a, CrewCaches>,
    own: MutexGuard<'a, JointCaches>,
}

impl Locked<'_> {
    fn sieve<'a>(&'a mut self, pricing: &'a Pricing) -> Limited<Sieve<'a>> {
        let JointCaches { joint, start, hubs, .. } = &mut *self.own;
        let CrewCaches { crew, factors, .. } = &mut *self.crew;
        let (driver, others) = self.sides.split_first_mut().expect("there is a driver");
        let Caches { masker, finishes, outlines, .. } = &mut **driver;
        let others = others.iter_mut().map(|side| &mut side.masker.automaton);
        let sides = [&mut masker.automaton].into_iter().chain(others).collect();
        let mut solver = Solver { joint, crew, sides, finishes, prices: pricing };
        solver.begin_step();
        if start.is_none() {
            *start = Some(solver.start()?);
        }
        Ok(Sieve::new(solver, hubs, factors, outlines, *pricing))
    }
}

fn position(state: &State<Place>, left: Option<usize>) -> Position<'_> {
    let left = left.map_or(u64::MAX, |left| left as u64);
    Position {
        place: &state.place,
        is_opening: state.is_opening,
        witness: state.witness.as_ref(),
        left,
    }
}

impl Combined {
    pub fn new(engine: &Engine, combination: Arc<Combination>) -> Self {
        let parts_of = |generation: &Generation<JointCaches>| {
            let caches = lock(&generation.caches);
            (caches.sides.clone(), caches.crew.clone())
        };
        // An eviction may have come between the generations of its parts and this one.
        let is_sound = |known: &_| {
            let (sides, crew) = parts_of(known);
            !crew.is_retired() && sides.iter().all(|side| !side.is_retired())
        };
        let fresh = || combination.fresh_caches(engine);
        let generation = combination.lineage.current(engine, is_sound, fresh);
        let (sides, crew) = parts_of(&generation);
        Combined { combination, generation, crew, sides }
    }

    /// The first state, if the vocabulary can spell a plan for it.
    pub fn start(&self, engine: &Engine, is_opening: bool) -> Limited<Option<State<Place>>> {
        self.with_sieve(engine, |sieve| {
            let place = sieve.solver.start()?;
            Ok(sieve.first_witness(&place, is_opening)?.map(|witness| State {
                generation: self.generation.id,
                is_opening,
                is_accepting: sieve.solver.is_accepting(&place),
                is_finished: false,
                witness: Some(witness),
                place,
            }))
        })
    }

    /// The state after `text`, which ends a token. Given the tokens that are `left` after it, the
    /// state must have a witness.
    pub fn enter(
        &self,
        engine: &Engine,
        text: &[u8],
        left: Option<u64>,
    ) -> Limited<Option<State<Place>>> {
        self.with_sieve(engine, |sieve| {
            let start = sieve.solver.start()?;
            let Some(place) = sieve.solver.run(&start, text)? else { return Ok(None) };
            let witness =
                left.map(|left| sieve.witness_within(&place, left)).transpose()?.flatten();
            Ok((left.is_some() == witness.is_some()).then(|| State {
                generation: self.generation.id,
                is_opening: false,
                is_accepting: sieve.solver.is_accepting(&place),
                is_finished: false,
                witness,
                place,
            }))
        })
    }

    /// Each way in which one of `texts`, each with its token, goes on from `place` past an end.
    pub fn overhangs_from<'a>(
        &self,
        engine: &Engine,
        place: &Place,
        texts: impl Iterator<Item = (u32, &'a [u8])>,
    ) -> Limited<Vec<Overhang<'a>>> {
        self.with_sieve(engine, |Sieve { solver, .. }| {
            let mut overhangs = Vec::new();
            for (count, (token, text)) in texts.enumerate() {
                pace(count);
                solver.begin_step();
                solver.for_each_end(place, text, |cut| overhangs.push((token, &text[cut..])))?;
            }
            Ok(overhangs)
        })
    }

    pub fn is_quoted(&self) -> bool {
        self.combination.is_quoted
    }

    fn pricing<'a>(&self, engine: &'a Engine) -> Pricing<'a> {
        Pricing { vocabulary: engine.vocabulary(), is_quoted: self.is_quoted() }
    }

    /// Its first state after some text and after none, if the vocabulary can spell a plan for both.
    pub fn starts(&self, engine: &Engine) -> Option<[State<Place>; 2]> {
        let later = self.start(engine, false).ok()??;
        let is_apart = engine.vocabulary().spells_openings_apart();
        let first = if is_apart { self.start(engine, true).ok()?? } else { later.clone() };
        Some([later, first])
    }

    pub fn progress(&self, place: &Place) -> Progress {
        let layout = &self.combination.layout;
        let phrases = |item: usize| &layout.phrases[layout.items[item].clone()];
        let texts = |item| phrases(item).iter().map(|(_, phrase)| phrase.text.clone()).collect();
        Progress {
            owed: place.debt.items_not_spelt(layout).map(texts).collect(),
            counts: layout.counters.iter().copied().zip(place.counts.0.iter().copied()).collect(),
            ..Progress::default()
        }
    }

    #[inline]
    fn locked(&self) -> Locked<'_> {
        let mut order: SmallVec<[usize; 6]> = (0..self.sides.len()).collect();
        order.sort_unstable_by_key(|&side| self.sides[side].id);
        let mut guards: SmallVec<[_; 6]> =
            order.into_iter().map(|side| (side, lock(&self.sides[side].caches))).collect();
        guards.sort_unstable_by_key(|guard| guard.0);
        let sides = guards.into_iter().map(|guard| guard.1).collect();
        // No thread that holds one of these two waits for a side's.
        Locked { sides, crew: lock(&self.crew.caches), own: lock(&self.generation.caches) }
    }

    /// Runs one step's work, and accounts for what it added.
    #[inline]
    fn with_locks<T>(&self, engine: &Engine, work: impl FnOnce(&mut Locked) -> T) -> T {
        let mut locked = self.locked();
        let outcome = work(&mut locked);
        for (generation, caches) in self.sides.iter().zip(&locked.sides) {
            engine.account(&**generation, caches.bytes());
        }
        engine.account(&*self.crew, locked.crew.bytes());
        engine.account(&*self.generation, locked.own.bytes());
        drop(locked);
        engine.keep_to_budget();
        outcome
    }

    #[inline]
    pub fn with_sieve<T>(
        &self,
        engine: &Engine,
        work: impl FnOnce(&mut Sieve) -> Limited<T>,
    ) -> Limited<T> {
        self.with_locks(engine, |locked| work(&mut locked.sieve(&self.pricing(engine))?))
    }
}

impl Machine for Combined {
    type Place = Place;

    fn generation(&self) -> u64 {
        self.generation.id
    }

    fn cache_id(&self) -> u64 {
        self.sides[0].id
    }

    fn is_retired(&self) -> bool {
        self.generation.is_retired()
            || self.crew.is_retired()
            || self.sides.iter().any(|side| side.is_retired())
    }

    fn renewed(&self, engine: &Engine) -> Self {
        Combined::new(engine, self.combination.clone())
    }

    fn fill(
        &self,
        engine: &Engine,
        state: &State<Place>,
        left: Option<usize>,
        row: &mut [u32],
    ) -> Limited<()> {
        let sifted = self.with_locks(engine, |locked| {
            let masker = &mut locked.sides[0].masker;
            masker.automaton.begin_step();
            let driver =
                masker.mask(engine.context(), state.place.pair.driver, state.is_opening)?;
            locked.sieve(&self.pricing(engine))?.mask(position(state, left), driver)
        })?;
        sifted.write(row);
        Ok(())
    }

    fn after(
        &self,
        engine: &Engine,
        state: &State<Place>,
        left: Option<usize>,
        token: u32,
    ) -> Limited<Option<State<Place>>> {
        self.with_sieve(engine, |sieve| {
            Ok(sieve.after(position(state, left), token)?.map(|(place, witness)| {
                let is_accepting = sieve.solver.is_accepting(&place);
                State { place, witness, is_accepting, is_opening: false, ..*state }
            }))
        })
    }

    fn explicit_witness(
        &self,
        engine: &Engine,
        state: &State<Place>,
        left: Option<usize>,
    ) -> Limited<Option<Witness>> {
        self.with_sieve(engine, |sieve| sieve.explicit_witness(position(state, left)))
    }

    fn adopt(&self, engine: &Engine, older: &Self, place: &Place) -> Limited<Place> {
        let Combination { layout, sides, .. } = &*self.combination;
        let parcel = older.with_sieve(engine, |sieve| Ok(sieve.solver.pack(place)))?;
        let parcel = parcel.with_terms(layout, |side, term| {
            sides[side].adopt(&older.sides[side], &self.sides[side], term)
        })?;
        self.with_sieve(engine, |sieve| sieve.solver.unpack(parcel))
    }

    fn replay(
        &self,
        engine: &Engine,
        (first, tokens, earlier): (&State<Place>, &[u32], &State<Place>),
        left: Option<usize>,
        fallback: Option<Witness>,
    ) -> Limited<State<Place>> {
        self.with_sieve(engine, |sieve| {
            let mut place = first.place.clone();
            for (count, &token) in tokens.iter().enumerate() {
                let text = engine.vocabulary().token_bytes(token, first.is_opening && count == 0);
                pace(count);
                sieve.solver.begin_step();
                place = sieve.solver.run(&place, text.unwrap_or_default())?.ok_or(Exhausted)?;
            }
            let state = State { place, generation: self.generation.id, ..earlier.clone() };
            let witness = sieve.explicit_witness(position(&state, left))?.or(fallback);
            Ok(State { witness, ..state })
        })
    }

    fn forced_bytes(&self, engine: &Engine, place: &Place) -> Limited<Vec<u8>> {
        self.with_sieve(engine, |Sieve { solver, .. }| {
            let (mut place, mut forced) = (place.clone(), Vec::new());
            while !solver.is_accepting(&place) && forced.len() < limits::FORCED_BYTES {
                let mut only = None;
                for byte in solver.driver().first_bytes(place.pair.driver)?.iter() {
                    if let Some(next) = solver.run(&place, &[byte])?
                        && !matches!(solver.solve(&next, false, u64::MAX)?, Verdict::Dead)
                        && only.replace((byte, next)).is_some()
                    {
                        return Ok(forced);
                    }
                }
                let Some((byte, next)) = only else { break };
                forced.push(byte);
                place = next;
            }
            Ok(forced)
        })
    }

    fn sides<'a>(&'a self, place: &'a Place) -> Option<(&'a Combined, &'a Place)> {
        Some((self, place))
    }
}

impl Body for Combined {
    fn overhangs<'a>(
        &self,
        engine: &'a Engine,
        state: &State<Place>,
        tokens: &[u32],
    ) -> Limited<Vec<Overhang<'a>>> {
        let text =
            |&token| Some((token, engine.vocabulary().token_bytes(token, state.is_opening)?));
        self.overhangs_from(engine, &state.place, tokens.iter().filter_map(text))
    }
}
