//! Whether one token is allowed. The mask and `advance` both follow this rule.
//!
//! A token passes with its whole class if the text can then end at once, or go on to a gap, the
//! *hub*, from which a plan fits. Failing that, its own place is solved, unless the class is
//! excused and the token does nothing for the debt.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::classes::{ClassId, Traits, is_edge};
use super::promising::Promising;
use super::{Position, Sieve};
use crate::automaton::Term;
use crate::error::{Exhausted, Limited};
use crate::joint::{Breach, Counts, Debt, Hop, Pair, Place, Total, Verdict};

/// A token that only begins a phrase earns a second look if that is among the first few owed.
/// Each look is a plan for all the others, so the more are owed, the fewer get one.
fn items_in_view(debt: &Debt) -> usize {
    if cfg!(test) { 2 } else { (2048 / debt.count().max(1) as usize).clamp(2, 32) }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Ending,
    /// Its debt is by its place in the question.
    Hub {
        debt: usize,
        heeded: Heeded,
        is_after_break: bool,
    },
    Own,
}

/// The counts that a hub's plan was made with. The fewer they are, the more steps share the plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Heeded {
    None,
    /// In prose, each length of a token would otherwise need a plan of its own.
    AllButLength,
    All,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Judgement {
    Passes(Way),
    /// The token itself breaks a count.
    Breaks,
    /// It can't end, or only where a mask may be cautious: near a budget, or by packing phrases.
    Excused,
    Open,
}

impl Judgement {
    pub fn passes(self) -> bool {
        matches!(self, Judgement::Passes(_))
    }
}

/// A hub, whether a space is still to be spelt there, and the number of a debt.
type HubKey = (Pair, bool, u32);

#[derive(Debug, Clone, Copy)]
enum Cost {
    Tokens(u64),
    Dead,
    Unsure,
}

/// What is known of one combination's debts, and of its hubs under them.
#[derive(Debug, Default)]
pub(crate) struct Hubs {
    debts: IndexSet<Debt, FxBuildHasher>,
    /// What the plan that ignores the counts would count, and its tokens.
    without_counts: FxHashMap<HubKey, Option<(Total, u64)>>,
    /// The same, for the plan that ignores only the cap on length.
    without_length: FxHashMap<(HubKey, Counts), Option<(Total, u64)>>,
    with_counts: FxHashMap<(HubKey, Counts), Cost>,
    pub(super) promising: Promising,
}

impl Hubs {
    pub fn bytes(&self) -> usize {
        self.debts.len() * 200
            + self.without_counts.len() * 128
            + self.without_length.len() * 320
            + self.with_counts.len() * 80
            + self.promising.bytes
    }
}

/// All that the rule reads of a position.
pub(super) struct Question<'a> {
    pub place: &'a Place,
    /// The tokens that are left after the next.
    pub left: u64,
    /// By number: what is owed, and then, if that is less, what is owed once an edge has come.
    debts: SmallVec<[u32; 2]>,
    own: FxHashMap<Place, bool>,
}

impl Question<'_> {
    /// The number of the least that the classes take to be owed after this first byte.
    pub fn debt_number_after(&self, first: Option<u8>) -> u32 {
        self.debts[self.debts_for(first.is_some_and(is_edge)) - 1]
    }

    /// How many of its debts count for a token.
    fn debts_for(&self, begins_at_edge: bool) -> usize {
        if begins_at_edge { self.debts.len() } else { 1 }
    }
}

impl Sieve<'_> {
    pub(super) fn question<'a>(
        &mut self,
        Position { place, left, .. }: Position<'a>,
    ) -> Question<'a> {
        let owed = [place.debt.afresh(), self.solver.after_edge(&place.debt)];
        let number = |debt| self.hubs.debts.insert_full(debt).0 as u32;
        let mut debts: SmallVec<_> = owed.into_iter().map(number).collect();
        debts.dedup();
        Question { place, left: left - 1, debts, own: FxHashMap::default() }
    }

    fn debt(&self, question: &Question, index: usize) -> &Debt {
        &self.hubs.debts[question.debts[index] as usize]
    }

    pub(super) fn debt_after(&self, question: &Question, first: Option<u8>) -> &Debt {
        &self.hubs.debts[question.debt_number_after(first) as usize]
    }

    #[inline]
    pub(super) fn judge_ending(&self, question: &Question, debt: usize, ending: u32) -> Judgement {
        let ending = self.factors.classes.endings[ending as usize];
        if !self.debt(question, debt).is_paid()
            || !self.solver.may_end_after(ending.effect, &question.place.counts)
        {
            return Judgement::Open;
        }
        within(question, ending.tokens.into(), Way::Ending)
    }

    #[inline]
    pub(super) fn judge_hop(
        &mut self,
        question: &Question,
        debt: usize,
        hop: u32,
        is_after_break: bool,
    ) -> Limited<Judgement> {
        let hop = self.factors.classes.hops[hop as usize];
        let mut counts = question.place.counts.clone();
        let is_packing = |sieve: &Self, breach: Breach| {
            breach.is_cap && sieve.solver.is_packing(sieve.debt(question, debt))
        };
        if let Err(breach) = self.solver.apply(hop.effect, &mut counts) {
            return Ok(if is_packing(self, breach) { Judgement::Excused } else { Judgement::Open });
        }
        let key = (hop.gap, hop.is_spaced, question.debts[debt]);
        let by_hub = |tokens: u64, heeded| {
            within(
                question,
                tokens + u64::from(hop.tokens),
                Way::Hub { debt, heeded, is_after_break },
            )
        };
        if !self.hubs.without_counts.contains_key(&key) {
            let hub = self.hub(hop, self.debt(question, debt), Counts::default());
            let plan = self.solver.plan(&hub, hop.is_spaced, 0)?.ok();
            let sums = plan.map(|plan| (self.solver.total_of(&plan), plan.tokens));
            self.hubs.without_counts.insert(key, sums);
        }
        if let Some((total, tokens)) = &self.hubs.without_counts[&key] {
            let mut at_end = counts.clone();
            match self.solver.apply_total(total, 1, &mut at_end) {
                Ok(()) if self.solver.is_enough(&at_end) => {
                    return Ok(by_hub(*tokens, Heeded::None));
                }
                Err(breach) if is_packing(self, breach) && !self.solver.minds_breaks() => {
                    return Ok(Judgement::Excused);
                }
                _ => {}
            }
        }
        if let Some(tokens) = self.cost_without_length(hop, key, &counts)? {
            return Ok(by_hub(tokens, Heeded::AllButLength));
        }
        let key = (key, counts);
        let cost = match self.hubs.with_counts.get(&key) {
            Some(&known) => known,
            None => {
                let hub = self.hub(hop, self.debt(question, debt), key.1.clone());
                let cost = match self.solver.solve_afresh(&hub, hop.is_spaced, 0)? {
                    Verdict::Live(plan) => Cost::Tokens(plan.tokens),
                    Verdict::Dead => Cost::Dead,
                    Verdict::Unsure => Cost::Unsure,
                };
                *self.hubs.with_counts.entry(key).or_insert(cost)
            }
        };
        Ok(match cost {
            Cost::Tokens(tokens) => by_hub(tokens, Heeded::All),
            Cost::Unsure if !self.debt(question, debt).is_paid() => Judgement::Excused,
            _ => Judgement::Open,
        })
    }

    /// The tokens of the hub's plan that ignores a cap on length, if it keeps to that all the same.
    fn cost_without_length(
        &mut self,
        hop: Hop,
        key: HubKey,
        counts: &Counts,
    ) -> Limited<Option<u64>> {
        let Some(roomy) = self.solver.joint.layout.with_most_room(counts) else { return Ok(None) };
        let key = (key, roomy);
        let sums = match self.hubs.without_length.get(&key) {
            Some(known) => known,
            None => {
                let hub = self.hub(hop, &self.hubs.debts[key.0.2 as usize], key.1.clone());
                let sums = match self.solver.solve_afresh(&hub, hop.is_spaced, 0)? {
                    Verdict::Live(plan) => Some((self.solver.total_of(&plan), plan.tokens)),
                    _ => None,
                };
                self.hubs.without_length.entry(key).or_insert(sums)
            }
        };
        let fits = |total| self.solver.apply_total(total, 1, &mut counts.clone()).is_ok();
        Ok(sums.as_ref().filter(|(total, _)| fits(total)).map(|&(_, tokens)| tokens))
    }

    fn hub(&self, hop: Hop, debt: &Debt, counts: Counts) -> Place {
        let debt =
            if self.solver.is_at_gap(hop.gap.riders) { debt.clone() } else { debt.blindly() };
        Place { pair: hop.gap, counts, debt }
    }

    pub(super) fn judge(&mut self, question: &Question, class: ClassId) -> Limited<Judgement> {
        let (traits, ways) = self.factors.classes.get(class);
        let mut counts = question.place.counts.clone();
        if self.solver.apply(traits.effect, &mut counts).is_err() {
            return Ok(Judgement::Breaks);
        }
        let (debts, mut is_excused) = (question.debts_for(traits.begins_at_edge), false);
        for debt in 0..debts {
            let by_ending = self.judge_ending(question, debt, ways.ending);
            if let Judgement::Passes(_) = by_ending {
                return Ok(by_ending);
            }
            let by_hop = self.judge_hop(question, debt, ways.hop, false)?;
            if by_hop.passes() {
                return Ok(by_hop);
            }
            let by_break = ways.after_break.map(|hop| self.judge_hop(question, debt, hop, true));
            let by_break = by_break.transpose()?.unwrap_or(Judgement::Open);
            if by_break.passes() {
                return Ok(by_break);
            }
            // Only the least of the debts is the true one.
            is_excused = [by_ending, by_hop, by_break].contains(&Judgement::Excused);
        }
        let pair =
            Pair { driver: Term::DEAD, riders: self.factors.classes.relaxed_riders(traits.view) };
        let relaxed = Place { pair, counts, debt: self.debt(question, debts - 1).clone() };
        let is_open = !is_excused && self.solver.has_hope(&relaxed)?;
        Ok(if is_open { Judgement::Open } else { Judgement::Excused })
    }

    /// How the text can end after a token, which is `text` and leads to `next`.
    pub(super) fn way_after(
        &mut self,
        question: &mut Question,
        text: &[u8],
        next: &Place,
    ) -> Limited<Option<Way>> {
        let Some((pair, effect)) = self.solver.run_pair(question.place.pair, text)? else {
            return Ok(None);
        };
        let begins_at_edge = text.first().copied().is_some_and(is_edge);
        let Some(view) = self.view_of(pair)? else { return Ok(None) };
        let class = self.class(Traits { effect, view, begins_at_edge });
        match self.judge(question, class)? {
            Judgement::Passes(way) => Ok(Some(way)),
            Judgement::Breaks => Ok(None),
            Judgement::Excused if !self.is_promising(question, text, &next.debt) => Ok(None),
            _ => Ok(self.ends_by_itself(question, next)?.then_some(Way::Own)),
        }
    }

    /// Whether `text`, which leaves `debt`, has done more for it than its class is credited with.
    pub(super) fn is_promising(&self, question: &Question, text: &[u8], debt: &Debt) -> bool {
        !debt.owes_alike(self.debt_after(question, text.first().copied()))
            || debt.has_begun_among(items_in_view(debt), &self.solver.joint.layout)
    }

    pub(super) fn ends_by_itself(
        &mut self,
        question: &mut Question,
        place: &Place,
    ) -> Limited<bool> {
        if let Some(&known) = question.own.get(place) {
            return Ok(known);
        }
        let can_end = self.solver.plan_within(place, question.left)?.is_some();
        question.own.insert(place.clone(), can_end);
        Ok(can_end)
    }

    /// The completion that `way` stands for, from `next`.
    pub(super) fn text_by(
        &mut self,
        way: Way,
        question: &Question,
        next: &Place,
    ) -> Limited<Vec<u8>> {
        let (mut text, verdict) = match way {
            Way::Ending => return self.solver.exit_text(next.pair, false),
            Way::Own => (Vec::new(), self.solver.solve(next, false, question.left)?),
            Way::Hub { debt, heeded, is_after_break } => {
                let mut text = self.solver.exit_text(next.pair, !is_after_break)?;
                text.extend(is_after_break.then_some(b' '));
                let Place { pair, counts, .. } = self.solver.run(next, &text)?.ok_or(Exhausted)?;
                let hop = Hop::to(pair, !text.is_empty());
                let counts = match heeded {
                    Heeded::None => None,
                    Heeded::AllButLength => self.solver.joint.layout.with_most_room(&counts),
                    Heeded::All => Some(counts),
                };
                let hub = self.hub(hop, self.debt(question, debt), counts.unwrap_or_default());
                (text, self.solver.solve(&hub, hop.is_spaced, 0)?)
            }
        };
        let Verdict::Live(plan) = verdict else { return Err(Exhausted) };
        text.extend(self.solver.text_of(&plan)?);
        Ok(text)
    }
}

fn within(question: &Question, tokens: u64, way: Way) -> Judgement {
    if tokens <= question.left { Judgement::Passes(way) } else { Judgement::Excused }
}
