//! What is known of a driver and its riders. No bound of a count and no required phrase is part of
//! it, so the combinations that differ only in those share it.

use rustc_hash::FxHashMap;

use super::exits::Ending;
use super::prospects::Prospects;
use super::riders::Riders;
use super::tally::Effects;
use super::{Pair, RiderState, Text};

#[derive(Debug, Default)]
pub(crate) struct Crew {
    pub(super) riders: Riders,
    pub(super) effects: Effects,
    pub(super) endings: FxHashMap<RiderState, Option<Ending>>,
    /// The endings that took a search.
    pub(super) unusual_endings: FxHashMap<Pair, Option<Text>>,
    pub(super) prospects: FxHashMap<RiderState, Option<Prospects>>,
}

impl Crew {
    /// Roughly the memory held.
    pub fn bytes(&self) -> usize {
        let entries = self.endings.len() + self.unusual_endings.len() + self.prospects.len();
        self.riders.bytes() + self.effects.bytes() + entries * 64
    }

    /// Drops most of what can be computed again. States and effects stay valid.
    pub fn forget(&mut self) {
        self.riders.forget();
        (self.endings, self.unusual_endings, self.prospects) = Default::default();
    }
}
