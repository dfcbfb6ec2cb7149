//! Fills a constraint's caches ahead of its matchers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::engine::Engine;
use super::handle::Handle;
use super::machine::Machine;
use super::single::Single;
use super::start::Starter;
use crate::error::Result;
use crate::mask::Preparation;
use crate::sync::{Delay, give_way, report};

/// The share of the cache budget that is left to the matchers, lest their first steps evict it all.
const SPARED_SHARE: usize = 4;

impl Engine {
    /// Computes the masks of `constraint` that would be slow, for about `time` at most. It stops
    /// short of the cache budget, and matchers may run meanwhile.
    pub fn prepare(self: &Arc<Self>, constraint: &Handle, time: Duration) -> Result<()> {
        self.prepare_since(Instant::now(), constraint, time)
    }

    fn prepare_since(
        self: &Arc<Self>,
        began: Instant,
        constraint: &Handle,
        time: Duration,
    ) -> Result<()> {
        if let parts @ [_, ..] = constraint.parts() {
            // A matcher does without a branch that the vocabulary can't spell.
            let outcomes = parts.iter().map(|part| self.prepare_since(began, part, time));
            let merge = if constraint.branches().is_some() { Result::or } else { Result::and };
            return outcomes.reduce(merge).unwrap_or(Ok(()));
        }
        let end_tokens = self.vocabulary().end_tokens();
        let hosted = Starter { engine: self, end_tokens, budget: None }.hosted(constraint)?;
        // Of a combination, only the driver has masks.
        let machine = match (hosted, constraint.combination_for(self, false)?) {
            (Some(hosted), _) => hosted.host,
            (_, Some(combination)) => Single::new(self, combination.sides[0].clone()),
            _ => Single::new(self, constraint.compiled_for(self, end_tokens)?),
        };
        let (mut preparation, mut has_begun) = (Preparation::new(machine.roots()[0]), false);
        while began.elapsed() < time && self.has_room_to_prepare() && !machine.is_retired() {
            report(Delay::Working);
            give_way();
            has_begun = true;
            let is_unfinished = machine
                .with_planner(self, |planner| preparation.advance(planner.masker, self.context()));
            // A mask that is too much work is for the matcher that meets it to report.
            if is_unfinished != Ok(true) {
                break;
            }
        }
        if has_begun && self.has_room_to_prepare() {
            machine.with_planner(self, |planner| planner.masker.make_room());
        }
        Ok(())
    }

    /// One mask can add several bitmasks, and tries that are as large.
    fn has_room_to_prepare(&self) -> bool {
        let one_mask = (64 << 10) + 8 * self.vocabulary().size();
        let budget = self.cache_budget();
        self.cache_bytes() + one_mask <= budget - budget / SPARED_SHARE
    }
}
