//! Counters, and what a stretch of text does to them.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::Solver;

/// What a counter counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// Every character of the text.
    Characters,
    /// The rounds of a repeat in a pattern.
    Rounds,
    Words,
    Sentences,
    /// The words of the latest sentence.
    SentenceWords,
    /// The times that a phrase occurs. Unlike the others, this is no cap on length.
    Occurrences,
}

impl Unit {
    pub(super) const COUNT: usize = Unit::Occurrences as usize + 1;
}

/// The count may never pass `most`. It must reach `least` before the end, and before a restart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Counter {
    pub unit: Unit,
    pub least: u32,
    pub most: Option<u32>,
}

/// A count for each counter. With none at all, the counters are left out of account.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Counts(pub SmallVec<[u32; 4]>);

impl Clone for Counts {
    #[inline]
    fn clone(&self) -> Self {
        Counts(SmallVec::from_slice(&self.0))
    }
}

impl Counts {
    pub(super) fn zero(counters: usize) -> Self {
        Counts(smallvec::smallvec![0; counters])
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Change {
    pub counter: u32,
    /// `None` restarts the count.
    pub added: Option<u32>,
}

/// Changes in order of their counters, with neighbouring additions joined.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Total(SmallVec<[Change; 4]>);

impl Total {
    pub(super) fn push(&mut self, change: Change) {
        let at = self.0.partition_point(|known| known.counter <= change.counter);
        match (self.0[..at].last_mut(), change.added) {
            (Some(Change { counter, added: Some(known) }), Some(more))
                if *counter == change.counter =>
            {
                *known = known.saturating_add(more);
            }
            _ => self.0.insert(at, change),
        }
    }

    /// Adds `other` so many times. Only one without a restart may come more than once.
    pub(super) fn extend(&mut self, other: &Total, times: u32) {
        for &Change { counter, added } in &other.0 {
            self.push(Change { counter, added: added.map(|added| added.saturating_mul(times)) });
        }
    }

    pub(super) fn changes(&self) -> &[Change] {
        &self.0
    }
}

/// A [`Total`] by its number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Effect(u32);

impl Effect {
    pub const NONE: Effect = Effect(0);
}

#[derive(Debug)]
pub(super) struct Effects {
    totals: IndexSet<Total, FxBuildHasher>,
    /// For each effect, those that have followed it, and the sum.
    sums: Vec<SmallVec<[(Effect, Effect); 3]>>,
}

impl Default for Effects {
    fn default() -> Self {
        Effects { totals: [Total::default()].into_iter().collect(), sums: vec![SmallVec::new()] }
    }
}

impl Effects {
    pub fn bytes(&self) -> usize {
        self.totals.len() * 160
    }

    pub fn number(&mut self, total: Total) -> Effect {
        let (index, _) = self.totals.insert_full(total);
        self.sums.resize(self.totals.len(), SmallVec::new());
        Effect(index as u32)
    }

    #[inline]
    pub fn total(&self, effect: Effect) -> &Total {
        &self.totals[effect.0 as usize]
    }

    #[cold]
    fn learn_sum(&mut self, first: Effect, second: Effect) -> Effect {
        let mut total = self.total(first).clone();
        total.extend(self.total(second), 1);
        let sum = self.number(total);
        self.sums[first.0 as usize].push((second, sum));
        sum
    }
}

/// A counter's bounds were broken.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Breach {
    pub is_cap: bool,
}

impl Solver<'_> {
    /// `first` and then `second`.
    #[inline]
    pub fn sum(&mut self, first: Effect, second: Effect) -> Effect {
        match (first, second) {
            (Effect::NONE, only) | (only, Effect::NONE) => only,
            _ => {
                let effects = &mut self.crew.effects;
                match effects.sums[first.0 as usize].iter().find(|known| known.0 == second) {
                    Some(known) => known.1,
                    None => effects.learn_sum(first, second),
                }
            }
        }
    }

    #[inline]
    pub fn apply(&self, effect: Effect, counts: &mut Counts) -> Result<(), Breach> {
        match effect {
            Effect::NONE => Ok(()),
            _ => self.apply_total(self.crew.effects.total(effect), 1, counts),
        }
    }

    #[inline]
    pub fn apply_total(
        &self,
        total: &Total,
        times: u32,
        counts: &mut Counts,
    ) -> Result<(), Breach> {
        for &Change { counter, added } in total.changes() {
            let Some(count) = counts.0.get_mut(counter as usize) else { break };
            let Counter { unit, least, most } = self.joint.layout.counters[counter as usize];
            let sum = |added: u32| count.saturating_add(added.saturating_mul(times));
            *count = match (added.map(sum), most) {
                (None, _) if *count >= least => 0,
                // Past its least, a count with no most can't matter, and would keep a search going.
                (Some(sum), None) => sum.min(least),
                (Some(sum), Some(most)) if sum <= most => sum,
                _ => return Err(Breach { is_cap: unit != Unit::Occurrences }),
            };
        }
        Ok(())
    }

    /// How far each count is below its least.
    pub(super) fn shortfalls(&self, counts: &Counts) -> impl Iterator<Item = u32> {
        let counters = self.joint.layout.counters.iter();
        counters.zip(&counts.0).map(|(counter, &count)| counter.least.saturating_sub(count))
    }

    #[inline]
    pub fn is_enough(&self, counts: &Counts) -> bool {
        self.shortfalls(counts).all(|shortfall| shortfall == 0)
    }

    /// Whether the counters let a text end once `effect` has moved them.
    #[inline]
    pub fn may_end_after(&self, effect: Effect, counts: &Counts) -> bool {
        let mut counts = counts.clone();
        self.apply(effect, &mut counts).is_ok() && self.is_enough(&counts)
    }

    /// How many more characters the text may have, if that is counted.
    pub(super) fn room(&self, counts: &Counts) -> Option<u32> {
        let counted = self.joint.layout.counters.iter().zip(&counts.0);
        let lengths = counted.filter(|(counter, _)| counter.unit == Unit::Characters);
        lengths.filter_map(|(counter, count)| Some(counter.most? - count)).min()
    }
}
