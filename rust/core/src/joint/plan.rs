//! Plans: completions that are put together out of legs. The owed items come in their listed
//! order, then fillers until every least is reached, and then an ending.
//!
//! A plan depends on its place alone, never on what is cached, so masks that rest on it don't.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::debt::Thread;
use super::legs::{FILLER_KINDS, Filler, LegId};
use super::slack::Slack;
use super::tally::Change;
use super::{Counts, Debt, Pair, Place, Solver, Total, Unit};
use crate::automaton::Term;
use crate::error::{Exhausted, Limited, limits};

/// A plan is given up after this many steps back with none further on than before.
const PATIENCE: usize = 24;
/// How many legs in a row may bring the end no nearer, to get round something in the way.
const DETOURS: u8 = 2;
/// How many begun phrases are each tried as the first.
const THREADS_TRIED: usize = 4;

#[derive(Debug, Clone, Default)]
pub(crate) struct Plan {
    /// Each leg, and how often it is taken.
    pub(super) legs: Vec<(LegId, u32)>,
    /// So many tokens are enough.
    pub tokens: u64,
}

/// No plan was found, which doesn't show that there is no completion.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stuck {
    pub met_cap: bool,
}

/// How plans go on after a begun phrase. All the tokens that begin it come to the same place there.
#[derive(Debug, Default)]
pub(super) struct Sequels {
    /// By that place and by whether it needs an edge, with whether a cap was met.
    known: FxHashMap<(Place, bool), (Option<Plan>, bool)>,
    pub bytes: usize,
}

/// A point of a plan.
#[derive(Debug, Clone)]
struct Stop {
    pair: Pair,
    counts: Counts,
    slack: Slack,
    /// The next item to pay.
    item: Option<usize>,
    tokens: u64,
    is_spaced: bool,
    /// A phrase was just spelt, and counts only if no letter comes next.
    needs_edge: bool,
    detours: u8,
    /// Whether a least length is reached by signs after the end, and not by long words.
    is_padded: bool,
    came_by: Option<(LegId, u32)>,
    /// How many ways on have been tried.
    tried: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Purpose {
    End,
    ReachGap,
    Pay { needs_edge: bool },
    Fill,
}

enum Way {
    Take(LegId, u32, Purpose),
    Blocked,
    NoMore,
}

impl Solver<'_> {
    /// The first plan of at most `enough` tokens, or else the cheapest. `is_spaced` says that the
    /// text ends in a space that no token has spelt yet.
    pub fn plan(
        &mut self,
        place: &Place,
        is_spaced: bool,
        enough: u64,
    ) -> Limited<Result<Plan, Stuck>> {
        let start = Stop {
            pair: place.pair,
            counts: place.counts.clone(),
            slack: self.joint.layout.slack(&place.counts),
            item: None,
            tokens: 0,
            is_spaced,
            needs_edge: false,
            detours: 0,
            is_padded: false,
            came_by: None,
            tried: 0,
        };
        let (mut best, mut met_cap) = (None::<Plan>, false);
        let mut threads = place.debt.threads.clone();
        threads.sort_by_key(|thread| (thread.rest != Term::END, thread.phrase));
        for thread in threads.into_iter().take(THREADS_TRIED).map(Some).chain([None]) {
            let found = match thread {
                None => self.plan_or_pad(start.clone(), &place.debt, &mut met_cap)?,
                Some(Thread { rest: Term::END, .. }) => {
                    let spelt = Stop { needs_edge: true, ..start.clone() };
                    self.plan_or_pad(spelt, &self.after_edge(&place.debt), &mut met_cap)?
                }
                Some(thread) => {
                    let Some(leg) = self.phrase_leg(place.pair, thread)? else { continue };
                    let phrase = &self.joint.layout.phrases[thread.phrase as usize].1;
                    let (needs_edge, mut debt) = (phrase.edges.1, place.debt.afresh());
                    debt.pay(phrase.item, &self.joint.layout);
                    let purpose = Purpose::Pay { needs_edge };
                    let Some(paid) = self.take(&start, leg, 1, purpose, &mut met_cap) else {
                        continue;
                    };
                    self.sequel(paid, debt, &mut met_cap)?
                }
            };
            best = best.into_iter().chain(found).min_by_key(|plan| plan.tokens);
            if best.as_ref().is_some_and(|plan| plan.tokens <= enough) {
                break;
            }
        }
        Ok(best.ok_or(Stuck { met_cap }))
    }

    /// The plan that goes on from `paid`, which is the end of its first leg.
    fn sequel(&mut self, paid: Stop, debt: Debt, met_cap: &mut bool) -> Limited<Option<Plan>> {
        let key = (Place { pair: paid.pair, counts: paid.counts.clone(), debt }, paid.needs_edge);
        let (rest, has_met_cap) = match self.joint.sequels.known.get(&key) {
            Some(known) => known,
            None => {
                let (start, mut met_cap) =
                    (Stop { tokens: 0, came_by: None, ..paid.clone() }, false);
                let rest = self.plan_or_pad(start, &key.0.debt, &mut met_cap)?;
                let sequels = &mut self.joint.sequels;
                sequels.bytes += 192 + rest.as_ref().map_or(0, |plan| plan.legs.capacity() * 8);
                sequels.known.entry(key).or_insert((rest, met_cap))
            }
        };
        *met_cap |= has_met_cap;
        Ok(rest.as_ref().map(|rest| Plan {
            legs: [paid.came_by.as_slice(), &rest.legs].concat(),
            tokens: paid.tokens + rest.tokens,
        }))
    }

    fn plan_or_pad(
        &mut self,
        start: Stop,
        debt: &Debt,
        met_cap: &mut bool,
    ) -> Limited<Option<Plan>> {
        match self.plan_from(start.clone(), debt, met_cap)? {
            None if self.joint.layout.is_prose() && start.slack.lacks_length() => {
                self.plan_from(Stop { is_padded: true, ..start }, debt, met_cap)
            }
            found => Ok(found),
        }
    }

    fn plan_from(&mut self, start: Stop, debt: &Debt, met_cap: &mut bool) -> Limited<Option<Plan>> {
        let mut path = SmallVec::<[Stop; 32]>::new();
        path.push(Stop { item: debt.next_item(0), ..start });
        let (mut furthest, mut patience) = (0, PATIENCE);
        while let Some(stop) = path.last_mut() {
            self.driver().spend(1)?;
            stop.tried += 1;
            let (leg, times, purpose) = match self.way(stop, stop.tried - 1)? {
                Way::Take(leg, times, purpose) => (leg, times, purpose),
                Way::Blocked => continue,
                Way::NoMore if patience == 0 => break,
                Way::NoMore => {
                    patience -= 1;
                    path.pop();
                    continue;
                }
            };
            let Some(mut next) = self.take(stop, leg, times, purpose, met_cap) else { continue };
            match purpose {
                Purpose::End => {
                    let padding = self.padding_after(&next, met_cap)?;
                    let last = padding.last().unwrap_or(&next);
                    let at_end = self.crew.riders.facts(last.pair.riders).at_end;
                    if self.may_end_after(at_end, &last.counts) {
                        let stops = path.iter().chain([&next]).chain(&padding);
                        let legs = stops.filter_map(|stop| stop.came_by).collect();
                        return Ok(Some(Plan { legs, tokens: last.tokens }));
                    }
                    continue;
                }
                Purpose::Pay { .. } => next.item = stop.item.and_then(|i| debt.next_item(i + 1)),
                _ => {}
            }
            // A detour makes the path longer, but is no progress.
            if next.detours == 0 && path.len() > furthest {
                (furthest, patience) = (path.len(), PATIENCE);
            }
            path.push(next);
        }
        Ok(None)
    }

    /// The stops that bring an ended text up to its least length, if the plan pads it.
    fn padding_after(&mut self, end: &Stop, met_cap: &mut bool) -> Limited<Vec<Stop>> {
        let mut stops = Vec::new();
        let missing = if end.is_padded { end.slack.missing(Unit::Characters) } else { 0 };
        if missing > 0
            && let Some(Filler { word, round: Some(round) }) = self.padding(end.pair)?
        {
            for (leg, times) in
                [(word, 1), (round, missing - 1)].into_iter().filter(|leg| leg.1 > 0)
            {
                stops.extend(self.take(
                    stops.last().unwrap_or(end),
                    leg,
                    times,
                    Purpose::End,
                    met_cap,
                ));
            }
        }
        Ok(stops)
    }

    /// The way on from `stop` with this place in the order of trying.
    #[inline]
    fn way(&mut self, stop: &Stop, index: usize) -> Limited<Way> {
        let take =
            |leg: Option<LegId>, purpose| leg.map_or(Way::Blocked, |l| Way::Take(l, 1, purpose));
        let Some(index) = index.checked_sub(usize::from(stop.item.is_none())) else {
            return Ok(take(self.exits(stop.pair)?.map(|exits| exits.ending), Purpose::End));
        };
        if !self.crew.riders.facts(stop.pair.riders).at_gap {
            // Missing sentences come first, while there are still words to make them of.
            let index = index ^ usize::from(stop.slack.missing(Unit::Sentences) > 0);
            return Ok(match (index, self.exits(stop.pair)?) {
                (0, Some(exits)) => take(exits.onward, Purpose::ReachGap),
                (1, Some(exits)) => take(self.break_leg(stop.pair, exits)?, Purpose::ReachGap),
                (2 | 3, _) if self.joint.layout.is_prose() => {
                    take(self.unspaced_word(stop.pair, index == 3)?, Purpose::Fill)
                }
                _ => Way::NoMore,
            });
        }
        let phrases = stop.item.map_or(0..0, |item| self.joint.layout.items[item].clone());
        if let Some(phrase) = phrases.clone().nth(index) {
            let thread = Thread { phrase: phrase as u32, rest: self.joint.spellings.roots[phrase] };
            let needs_edge = self.joint.layout.phrases[phrase].1.edges.1;
            return Ok(take(self.phrase_leg(stop.pair, thread)?, Purpose::Pay { needs_edge }));
        }
        // Each filler is tried many times over, and then once. Only a length needs a long one.
        let index = index - phrases.len()
            + if stop.slack.lacks_length() && !stop.is_padded { 0 } else { 2 };
        if index / 2 >= FILLER_KINDS {
            return Ok(Way::NoMore);
        }
        let Some(filler) = self.filler(stop.pair, index / 2)? else { return Ok(Way::Blocked) };
        Ok(match (index % 2, filler.round) {
            (0, _) if stop.slack.missing(Unit::Sentences) > 0 => Way::Blocked,
            (0, Some(round)) => match self.rounds_that_fit(round, &stop.counts) {
                0 | 1 => Way::Blocked,
                times => Way::Take(round, times, Purpose::Fill),
            },
            (0, None) => Way::Blocked,
            _ => Way::Take(filler.word, 1, Purpose::Fill),
        })
    }

    /// How often `round` can be taken and still leave the last few to be chosen singly.
    fn rounds_that_fit(&self, round: LegId, counts: &Counts) -> u32 {
        let (mut wanted, mut possible) = (0, u32::MAX);
        for &Change { counter, added } in
            self.crew.effects.total(self.joint.legs[round].effect).changes()
        {
            let (Some(added), Some(&count)) = (added, counts.0.get(counter as usize)) else {
                return 0;
            };
            let bounds = self.joint.layout.counters[counter as usize];
            wanted = wanted.max(bounds.least.saturating_sub(count) / added);
            possible = possible.min(bounds.most.map_or(u32::MAX, |most| (most - count) / added));
        }
        wanted.min(possible).saturating_sub(1)
    }

    #[inline]
    fn take(
        &self,
        stop: &Stop,
        id: LegId,
        times: u32,
        purpose: Purpose,
        met_cap: &mut bool,
    ) -> Option<Stop> {
        let leg = &self.joint.legs[id];
        if stop.needs_edge && !leg.begins_at_edge() {
            return None;
        }
        let mut counts = stop.counts.clone();
        if let Err(breach) =
            self.apply_total(self.crew.effects.total(leg.effect), times, &mut counts)
        {
            *met_cap |= breach.is_cap;
            return None;
        }
        let slack = self.joint.layout.slack(&counts);
        if self.joint.layout.is_cramped(&slack) {
            *met_cap = true;
            return None;
        }
        let is_nearer = || {
            self.shortfalls(&counts).zip(self.shortfalls(&stop.counts)).any(|(now, was)| now < was)
        };
        let detours = match purpose {
            Purpose::Pay { .. } => 0,
            Purpose::Fill if stop.item.is_none() && is_nearer() => 0,
            Purpose::Fill if stop.detours == DETOURS => return None,
            Purpose::Fill => stop.detours + 1,
            _ => stop.detours,
        };
        let again = u64::from(times - 1) * u64::from(leg.tokens(true));
        Some(Stop {
            pair: leg.to,
            counts,
            slack,
            item: stop.item,
            tokens: stop.tokens + u64::from(leg.tokens(stop.is_spaced)) + again,
            is_spaced: leg.is_spaced,
            needs_edge: purpose == Purpose::Pay { needs_edge: true },
            detours,
            is_padded: stop.is_padded,
            came_by: Some((id, times)),
            tried: 0,
        })
    }

    /// All that `plan` counts, its end included.
    pub fn total_of(&self, plan: &Plan) -> Total {
        let (legs, effects, mut total) = (&self.joint.legs, &self.crew.effects, Total::default());
        for &(leg, times) in &plan.legs {
            total.extend(effects.total(legs[leg].effect), times);
        }
        if let Some(&(last, _)) = plan.legs.last() {
            total.extend(effects.total(self.crew.riders.facts(legs[last].to.riders).at_end), 1);
        }
        total
    }

    pub fn text_of(&mut self, plan: &Plan) -> Limited<Vec<u8>> {
        let mut text = Vec::new();
        for &(leg, times) in &plan.legs {
            let piece = &self.joint.legs[leg].text;
            if text.len() + piece.len() * times as usize > limits::WRITTEN_BYTES {
                return Err(Exhausted);
            }
            text.extend(piece.repeat(times as usize));
        }
        self.driver().spend(text.len())?;
        Ok(text)
    }
}
