//! What prose must still count, whatever the other sides are. That shows most of the places that
//! no plan fits to be dead, with no search: an opening quote after the last sentence, say.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::tally::Total;
use super::{Counts, Effect, Place, RiderState, Solver, Unit};
use crate::error::Limited;

/// What lies ahead of one state of prose.
#[derive(Debug, Clone, Default)]
pub(super) struct Prospects {
    /// Each first thing but a character that may be counted next: a word, or a sentence.
    turns: SmallVec<[Effect; 2]>,
    /// Whether the text may end before any of those.
    may_end: bool,
    fewest_characters: u32,
}

impl Solver<'_> {
    /// Whether the counts leave prose room for an end. `None` means that only a search can tell.
    pub(super) fn has_prospects(&mut self, place: &Place) -> Limited<Option<bool>> {
        if !self.joint.layout.is_prose() || place.counts.0.is_empty() {
            return Ok(None);
        }
        let Some(prospects) = self.prospects(place.pair.riders)? else { return Ok(None) };
        let slack = self.joint.layout.slack(&place.counts);
        let is_long_enough = [Unit::Sentences, Unit::Words, Unit::SentenceWords]
            .into_iter()
            .all(|unit| slack.missing(unit) == 0);
        let leaves_room = |&turn: &Effect| {
            let mut counts: Counts = place.counts.clone();
            self.apply(turn, &mut counts).is_ok() && !self.is_cramped(&counts)
        };
        Ok(Some(
            prospects.fewest_characters <= slack.room(Unit::Characters)
                && (prospects.may_end && is_long_enough || prospects.turns.iter().any(leaves_room)),
        ))
    }

    /// Whether the letters that the driver needs leave no room for a full stop after them.
    pub(super) fn overruns(&mut self, place: &Place) -> Limited<bool> {
        let driver = place.pair.driver;
        let room = self.room(&place.counts).filter(|_| self.joint.layout.is_prose());
        let Some(room) = room.filter(|_| driver.is_live()).map(|room| room.max(1)) else {
            return Ok(false);
        };
        Ok(self.driver().terms.shortest(driver) >= room
            && self.finishes.fewest_letters(self.sides[0], driver)? >= room)
    }

    fn prospects(&mut self, riders: RiderState) -> Limited<Option<Prospects>> {
        if let Some(known) = self.crew.prospects.get(&riders) {
            return Ok(known.clone());
        }
        let prospects = match self.prose_riders(riders)? {
            prose if prose == riders => self.find_prospects(prose)?,
            prose => self.prospects(prose)?,
        };
        self.crew.prospects.insert(riders, prospects.clone());
        Ok(prospects)
    }

    /// There are none inside a character, or where the vocabulary can't spell every kind.
    #[cold]
    fn find_prospects(&mut self, start: RiderState) -> Limited<Option<Prospects>> {
        let Some((side, term)) = self.crew.riders.key(start).live_terms().next() else {
            return Ok(None);
        };
        let Some(characters) = self.sides[side].example_characters(term)? else { return Ok(None) };
        let mut prospects = Prospects::default();
        let mut reached = IndexSet::<_, FxBuildHasher>::from_iter([start]);
        let mut opened = 0;
        while let Some(&state) = reached.get_index(opened) {
            opened += 1;
            prospects.may_end |= self.crew.riders.facts(state).is_accepting;
            for (next, effect) in self.after_each(state, &characters)? {
                match self.without_characters(effect) {
                    Effect::NONE => _ = reached.insert(next),
                    turn if prospects.turns.contains(&turn) => {}
                    turn => prospects.turns.push(turn),
                }
            }
        }
        prospects.fewest_characters = self.fewest_characters(start, &characters)?;
        Ok(Some(prospects))
    }

    fn fewest_characters(&mut self, start: RiderState, characters: &[char]) -> Limited<u32> {
        let mut reached = IndexSet::<_, FxBuildHasher>::from_iter([start]);
        let (mut level, mut count) = (0..1, 0);
        let is_end = |solver: &Self, state| solver.crew.riders.facts(state).is_accepting;
        while !level.is_empty() && !level.clone().any(|index| is_end(self, reached[index])) {
            for index in level.clone() {
                let moves = self.after_each(reached[index], characters)?;
                reached.extend(moves.into_iter().map(|(next, _)| next));
            }
            (level, count) = (level.end..reached.len(), count + 1);
        }
        Ok(count)
    }

    fn after_each(
        &mut self,
        state: RiderState,
        characters: &[char],
    ) -> Limited<Vec<(RiderState, Effect)>> {
        let mut moves = Vec::with_capacity(characters.len());
        for character in characters {
            let bytes = &mut [0; 4];
            let text = character.encode_utf8(bytes).as_bytes();
            moves.extend(self.run_riders((state, Effect::NONE), text)?);
        }
        Ok(moves)
    }

    fn without_characters(&mut self, effect: Effect) -> Effect {
        let (counters, mut rest) = (&self.joint.layout.counters, Total::default());
        for &change in self.crew.effects.total(effect).changes() {
            if counters[change.counter as usize].unit != Unit::Characters {
                rest.push(change);
            }
        }
        if rest.changes().is_empty() { Effect::NONE } else { self.crew.effects.number(rest) }
    }
}
