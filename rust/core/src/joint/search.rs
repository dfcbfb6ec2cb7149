//! Settles the places that no plan fits, by trying every way on.
//!
//! Only dead ends are remembered from one search to the next. Skipping those changes how long a
//! search takes, but never which text it finds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::plan::Stuck;
use super::{Counter, Counts, Debt, Pair, Place, Plan, Solver, Unit};
use crate::automaton::Term;
use crate::error::{Exhausted, Limited};
use crate::expr::ByteSet;

/// Every order of so many owed items is tried, where no cap multiplies the places.
const FEW_ITEMS: u32 = 4;
/// The places that a search for a mere candidate may open.
const NEARBY: usize = 200;

#[derive(Debug, Clone)]
pub(crate) enum Verdict {
    Live(Plan),
    Dead,
    /// Fitting the owed items or the counts of prose in is a packing problem, and what was tried fails.
    Unsure,
}

#[derive(Debug, Default)]
pub(super) struct Findings {
    dead: FxHashSet<Place>,
    /// Relaxed places that can end. Nothing reads their texts.
    hopeful: FxHashSet<Place>,
    settled: FxHashMap<(Place, bool), Verdict>,
}

impl Findings {
    pub fn bytes(&self) -> usize {
        (self.dead.len() + self.hopeful.len() + 2 * self.settled.len()) * (size_of::<Place>() + 16)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd)]
enum Goal {
    /// A text, from plans as well where the place has counts or a debt.
    Text,
    /// A text, if one is found soon.
    NearbyText,
    /// The same, from plans as well.
    NearbyPlan,
    /// Only whether there is a text.
    Hope,
    /// The same, where no rider counts the length.
    HopeAtAnyLength,
}

/// `bytes`, with those of ordinary text first.
pub(super) fn by_preference(mut bytes: ByteSet) -> Vec<u8> {
    let mut ordered = Vec::with_capacity(bytes.len() as usize);
    for (first, last) in [(b' ', b' '), (b'a', b'z'), (b'.', b'.'), (b'!', b'~'), (0, 255)] {
        let mut range = ByteSet::default();
        range.insert_range(first, last);
        ordered.extend((bytes & range).iter());
        bytes = bytes & !range;
    }
    ordered
}

impl Solver<'_> {
    /// Whether `place` can end. The other arguments are those of a plan.
    pub fn solve(&mut self, place: &Place, is_spaced: bool, enough: u64) -> Limited<Verdict> {
        if self.overruns(place)? {
            return Ok(Verdict::Dead);
        }
        let Stuck { met_cap } = match self.plan(place, is_spaced, enough)? {
            Ok(plan) => return Ok(Verdict::Live(plan)),
            Err(stuck) => stuck,
        };
        if met_cap && self.is_packing(&place.debt) {
            return Ok(Verdict::Unsure);
        }
        let key = (place.clone(), is_spaced);
        if let Some(known) = self.joint.findings.settled.get(&key) {
            return Ok(known.clone());
        }
        if self.is_cramped(&place.counts)
            || self.has_prospects(place)? == Some(false)
            || self.is_overdrawn(place)?
            || !met_cap && self.is_dead_at_any_count(place)?
        {
            return Ok(Verdict::Dead);
        }
        // The counts of prose multiply the places past any hope of trying them all.
        if self.joint.layout.is_prose() && !place.counts.0.is_empty() {
            let verdict = match self.best_first(place, Goal::NearbyPlan)? {
                None => Verdict::Unsure,
                text => self.verdict_on(place, text, is_spaced)?,
            };
            return Ok(self.joint.findings.settled.entry(key).or_insert(verdict).clone());
        }
        let verdict = match self.item_by_item(place, is_spaced)? {
            Verdict::Unsure
                if place.debt.count() <= FEW_ITEMS && self.room(&place.counts).is_none() =>
            {
                let text = self.search(place)?;
                self.verdict_on(place, text, is_spaced)?
            }
            verdict => verdict,
        };
        self.joint.findings.settled.insert(key, verdict.clone());
        Ok(verdict)
    }

    /// As `solve`, with the whole work limit. Packing phrases may pass that, and is then left unsure.
    pub fn solve_afresh(
        &mut self,
        place: &Place,
        is_spaced: bool,
        enough: u64,
    ) -> Limited<Verdict> {
        self.begin_step();
        let verdict = self.solve(place, is_spaced, enough);
        self.begin_step();
        match verdict {
            Err(Exhausted) if !place.debt.is_paid() => Ok(Verdict::Unsure),
            verdict => verdict,
        }
    }

    pub fn plan_within(&mut self, place: &Place, tokens: u64) -> Limited<Option<Plan>> {
        Ok(match self.solve_afresh(place, false, tokens)? {
            Verdict::Live(plan) if plan.tokens <= tokens => Some(plan),
            _ => None,
        })
    }

    /// Whether fitting `debt` under a cap may be left unsure. In prose, even one phrase could be
    /// hyphened to a last word, but nobody wants that, and it would take a search for each token.
    pub fn is_packing(&self, debt: &Debt) -> bool {
        debt.count() > u32::from(!self.joint.layout.is_prose())
    }

    pub(super) fn is_cramped(&self, counts: &Counts) -> bool {
        let layout = &self.joint.layout;
        layout.is_prose() && layout.is_cramped(&layout.slack(counts))
    }

    /// The plan of `place`, if it has one within `enough` tokens. This never searches for long.
    pub fn quick_plan(&mut self, place: &Place, enough: u64) -> Limited<Option<Plan>> {
        Ok(self.plan(place, false, enough)?.ok().filter(|plan| plan.tokens <= enough))
    }

    fn verdict_on(
        &mut self,
        place: &Place,
        text: Option<Vec<u8>>,
        is_spaced: bool,
    ) -> Limited<Verdict> {
        let leg = text.map(|text| self.leg(place.pair, &text, false)).transpose()?.flatten();
        Ok(leg.map_or(Verdict::Dead, |leg| {
            let tokens = self.joint.legs[leg].tokens(is_spaced).into();
            Verdict::Live(Plan { legs: vec![(leg, 1)], tokens })
        }))
    }

    /// Searches for each owed item as if it were the only one, until a plan fits the rest.
    fn item_by_item(&mut self, start: &Place, is_spaced: bool) -> Limited<Verdict> {
        let layout = self.joint.layout.clone();
        let alone =
            |place: &Place, item| Place { debt: place.debt.only(item, &layout), ..place.clone() };
        let (mut place, mut text) = (start.clone(), Vec::new());
        while let Some(item) = place.debt.next_item(0).filter(|_| place.debt.count() > 1) {
            let Some(found) = self.search(&alone(&place, item))? else {
                let is_possible = self.search(&alone(start, item))?.is_some();
                return Ok(if is_possible { Verdict::Unsure } else { Verdict::Dead });
            };
            for byte in found {
                if place.debt.next_item(0) == Some(item) {
                    place = self.run(&place, &[byte])?.unwrap_or(place);
                    text.push(byte);
                }
            }
            if let Ok(plan) = self.plan(&place, false, u64::MAX)? {
                text.extend(self.text_of(&plan)?);
                return self.verdict_on(start, Some(text), is_spaced);
            }
            if place.debt.next_item(0) == Some(item) {
                return Ok(Verdict::Unsure);
            }
        }
        match self.search(&place)? {
            None if !text.is_empty() => Ok(Verdict::Unsure),
            rest => self.verdict_on(start, rest.map(|rest| [text, rest].concat()), is_spaced),
        }
    }

    /// Whether the counts leave room for an end, if the sides with many states are left out and
    /// only the first item is owed. So few places are left that the answer is nearly always known.
    pub fn has_hope(&mut self, place: &Place) -> Limited<bool> {
        if self.is_cramped(&place.counts) {
            return Ok(false);
        }
        match self.has_prospects(place)? {
            Some(known) if !known || place.debt.is_paid() => return Ok(known),
            _ => {}
        }
        let layout = &self.joint.layout;
        if layout.counters.iter().all(|counter| counter.most.is_none()) || place.counts.0.is_empty()
        {
            return Ok(true);
        }
        let mut counts = place.counts.clone();
        for (count, counter) in counts.0.iter_mut().zip(&layout.counters) {
            *count = match (counter.unit, counter.most) {
                (Unit::Occurrences, _) | (_, None) => counter.least,
                _ => *count,
            };
        }
        let first = place.debt.next_item(0).map(|item| place.debt.only(item, layout).lenient());
        let pair = Pair { driver: Term::DEAD, riders: self.relaxed_riders(place.pair.riders) };
        let relaxed = Place { pair, counts, debt: first.unwrap_or_default() };
        Ok(self.joint.findings.hopeful.contains(&relaxed)
            || self.best_first(&relaxed, Goal::Hope)?.is_some())
    }

    /// Whether the sides rule out the only owed item. Every count would be searched apart.
    fn is_dead_at_any_count(&mut self, place: &Place) -> Limited<bool> {
        let is_worth_asking =
            !place.counts.0.is_empty() && place.debt.count() == 1 && !self.joint.layout.is_prose();
        let uncounted = Place { counts: Counts::default(), ..place.clone() };
        Ok(is_worth_asking && self.search(&uncounted)?.is_none())
    }

    /// Whether some owed item can't come without a phrase occurring too often. Leaving out all the
    /// other sides shows that in few places.
    fn is_overdrawn(&mut self, place: &Place) -> Limited<bool> {
        let (layout, mut counts) = (self.joint.layout.clone(), place.counts.clone());
        let is_tally = |counter: &Counter| counter.unit == Unit::Occurrences;
        if counts.0.is_empty() || !layout.counters.iter().any(is_tally) {
            return Ok(false);
        }
        for (count, counter) in counts.0.iter_mut().zip(&layout.counters) {
            *count = if is_tally(counter) { *count } else { counter.least };
        }
        let pair = Pair { driver: Term::DEAD, riders: self.tallying_riders(place.pair.riders)? };
        for item in place.debt.items() {
            let alone =
                Place { pair, counts: counts.clone(), debt: place.debt.only(item, &layout) };
            if self.best_first(&alone, Goal::HopeAtAnyLength)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether nothing plainly rules out a place that was left unsure.
    pub fn may_still_fit(&mut self, place: &Place) -> Limited<bool> {
        let layout = &self.joint.layout;
        let needed = layout.least_characters(place.debt.items_not_begun(layout));
        let has_room = self.room(&place.counts).is_none_or(|room| needed <= room as usize);
        // With nothing owed, what no search near by can end is nearly always dead.
        Ok(!place.debt.is_paid() && has_room && self.has_hope(place)?)
    }

    /// A text that ends `start`, if there is any.
    pub(super) fn search(&mut self, start: &Place) -> Limited<Option<Vec<u8>>> {
        self.best_first(start, Goal::Text)
    }

    pub(super) fn nearby_end(&mut self, pair: Pair) -> Limited<Option<Vec<u8>>> {
        let start = Place { pair, counts: Counts::default(), debt: Debt::default() };
        self.best_first(&start, Goal::NearbyText)
    }

    fn best_first(&mut self, start: &Place, goal: Goal) -> Limited<Option<Vec<u8>>> {
        let is_known_dead = |solver: &Self, place: &Place| {
            let lacks_room = |room| solver.characters_owed(&place.debt) > room;
            goal != Goal::HopeAtAnyLength && solver.room(&place.counts).is_some_and(lacks_room)
                || matches!(goal, Goal::Text | Goal::NearbyPlan) && solver.is_cramped(&place.counts)
                || !matches!(goal, Goal::NearbyText | Goal::NearbyPlan)
                    && solver.joint.findings.dead.contains(place)
        };
        if is_known_dead(self, start) {
            return Ok(None);
        }
        // Plans are made of what searches without counts or a debt have found.
        let may_plan = goal == Goal::NearbyPlan
            || goal == Goal::Text && !(start.counts.0.is_empty() && start.debt.is_paid());
        // Each place, with the one before it, the byte between, and its depth.
        let mut visits = IndexMap::<Place, (usize, u8, u64), FxBuildHasher>::default();
        visits.insert(start.clone(), (0, 0, 0));
        // Among equals, the first child of the newest place goes first.
        let mut queue = BinaryHeap::from([(Reverse(0), 0, Reverse(0))]);
        let mut opened = 0;
        while let Some((_, _, Reverse(visit))) = queue.pop() {
            let Some((place, &(_, _, depth))) = visits.get_index(visit) else { break };
            let place = place.clone();
            if goal == Goal::Text && !self.has_hope(&place)? {
                continue;
            }
            if let Some(rest) = self.known_way(&place, goal, may_plan)? {
                let path: Vec<_> =
                    std::iter::successors(Some(visit), |&at| (at > 0).then(|| visits[at].0))
                        .collect();
                if goal >= Goal::Hope {
                    let places = path.iter().filter_map(|&at| visits.get_index(at));
                    self.joint.findings.hopeful.extend(places.map(|(place, _)| place.clone()));
                }
                return Ok(Some(
                    path.iter().rev().skip(1).map(|&at| visits[at].1).chain(rest).collect(),
                ));
            }
            opened += 1;
            match goal {
                Goal::NearbyText if opened > NEARBY => return Ok(None),
                Goal::NearbyPlan if opened > NEARBY / 4 => return Ok(None),
                // Hope only spares work, so it may be taken on trust.
                Goal::Hope if opened > NEARBY => {
                    self.joint.findings.hopeful.insert(start.clone());
                    return Ok(Some(Vec::new()));
                }
                _ => {}
            }
            for (byte, next) in self.ways_on(&place)? {
                if !visits.contains_key(&next)
                    && !is_known_dead(self, &next)
                    && (goal != Goal::NearbyPlan || self.is_worth_opening(&next)?)
                {
                    let cost = depth + 4 * self.estimate(&next);
                    queue.push((Reverse(cost), visit, Reverse(visits.len())));
                    visits.insert(next, (visit, byte, depth + 1));
                }
            }
        }
        self.joint.findings.dead.extend(visits.into_keys());
        Ok(None)
    }

    fn is_worth_opening(&mut self, place: &Place) -> Limited<bool> {
        Ok(!self.overruns(place)? && self.has_prospects(place)? != Some(false))
    }

    fn known_way(&mut self, place: &Place, goal: Goal, may_plan: bool) -> Limited<Option<Vec<u8>>> {
        if self.is_accepting(place)
            || goal >= Goal::Hope && self.joint.findings.hopeful.contains(place)
        {
            return Ok(Some(Vec::new()));
        }
        if !may_plan || goal == Goal::Text && !self.is_at_gap(place.pair.riders) {
            return Ok(None);
        }
        self.quick_plan(place, u64::MAX)?.map(|plan| self.text_of(&plan)).transpose()
    }

    /// The places after one byte. Of neighbouring bytes that lead to the same one, only the first.
    fn ways_on(&mut self, place: &Place) -> Limited<Vec<(u8, Place)>> {
        let bytes = match place.pair.driver {
            Term::DEAD => ByteSet::ALL,
            driver => self.driver().first_bytes(driver)?,
        };
        self.driver().spend(4 + bytes.len() as usize / 4)?;
        let (mut ways, mut latest) = (Vec::<(u8, Place)>::new(), None);
        for byte in by_preference(bytes) {
            let moved = self.step_pair(place.pair, byte)?;
            if moved.is_none() || moved == latest && place.debt.is_paid() {
                continue;
            }
            latest = moved;
            let next = self.run(place, &[byte])?;
            let is_new = |next: &Place| ways.last().is_none_or(|way| way.1 != *next);
            ways.extend(next.filter(is_new).map(|next| (byte, next)));
        }
        self.driver().spend(2 * ways.len())?;
        Ok(ways)
    }

    /// What the sides, the counts and the debt each still need, which guides the search.
    fn estimate(&self, place: &Place) -> u64 {
        let driver = match place.pair.driver {
            Term::DEAD => 0,
            driver => self.sides[0].terms.shortest(driver),
        };
        let parts = [driver, self.crew.riders.facts(place.pair.riders).distance];
        let sum: u64 = parts.into_iter().chain(self.shortfalls(&place.counts)).map(u64::from).sum();
        sum + self.bytes_owed(&place.debt)
    }
}
