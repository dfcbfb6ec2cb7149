//! Members in any order, and the chart that says which sets of them are complete.

use std::sync::Arc;

use super::ExprId;

/// One member or more, in any order and with a gap between them. Only the extra one may repeat.
/// No member is empty, or begins with this expression.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Shuffle {
    /// The gap, the extra member, and then those of the chart.
    pub parts: Box<[ExprId]>,
    pub chart: Arc<Chart>,
}

impl Shuffle {
    pub const GAP: usize = 0;
    pub const EXTRA: usize = 1;
}

/// A set of members is complete if some path from node 0 to an end takes just those. Every path
/// passes the keys in one order, so its size is that of an object whose order is fixed.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Default)]
pub(crate) struct Chart {
    pub node_count: usize,
    /// Sorted by key, so that each comes after those that lead to it.
    pub steps: Vec<Step>,
    pub ends: Vec<End>,
    /// The key of each part. A key has several members where its value decides the path.
    pub keys: Vec<Option<u32>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub from: u32,
    pub to: u32,
    pub key: u32,
    /// The part that it takes, or `None` if it leaves the key out.
    pub part: Option<u32>,
}

/// A node at which a path may end, with so many extra members.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct End {
    pub node: u32,
    pub least_extras: u32,
    pub most_extras: Option<u32>,
}

/// The length of what can't be written.
const NEVER: u32 = u32::MAX;
/// The same, with room to add to it.
const FAR: u64 = 1 << 62;

impl Chart {
    /// Past so many extra members, one more changes nothing.
    pub fn extras_that_count(&self) -> u32 {
        let bound = |end: &End| end.most_extras.unwrap_or(end.least_extras);
        self.ends.iter().map(bound).max().unwrap_or(0)
    }

    /// For each part, the least length of a complete rest that begins with it, after the parts
    /// `taken` and so many `extras`. The parts have `lengths`, and `u32::MAX` stands for none.
    pub fn rests(&self, lengths: &[u32], taken: &[u32], extras: u32) -> Vec<u64> {
        let gap =
            if lengths[Shuffle::GAP] == NEVER { FAR / 2 } else { lengths[Shuffle::GAP].into() };
        let price = |part: usize| match lengths[part] {
            NEVER => FAR,
            length => u64::from(length) + gap,
        };
        let mut chosen = vec![None; self.steps.last().map_or(0, |step| step.key as usize + 1)];
        for &part in taken {
            self.keys[part as usize].inspect(|&key| chosen[key as usize] = Some(part));
        }
        let toll = |step: &Step| match (chosen[step.key as usize], step.part) {
            (None, Some(part)) => price(part as usize),
            (chosen, part) if chosen == part => 0,
            _ => FAR,
        };
        let closing = |end: &End, extras: u32| match end.most_extras {
            Some(most) if extras > most => FAR,
            _ => price(Shuffle::EXTRA)
                .saturating_mul(end.least_extras.saturating_sub(extras).into())
                .min(FAR),
        };
        let lower = |known: &mut u64, found: u64| *known = found.min(*known);

        let (mut before, mut after) = (vec![FAR; self.node_count], vec![FAR; self.node_count]);
        let mut rests = vec![FAR; lengths.len()];
        before[0] = 0;
        for step in &self.steps {
            let reached = before[step.from as usize] + toll(step);
            lower(&mut before[step.to as usize], reached);
        }
        for end in &self.ends {
            lower(&mut after[end.node as usize], closing(end, extras));
            let with_extra = price(Shuffle::EXTRA) + closing(end, extras + 1);
            lower(&mut rests[Shuffle::EXTRA], before[end.node as usize] + with_extra);
        }
        for step in self.steps.iter().rev() {
            let onward = toll(step) + after[step.to as usize];
            lower(&mut after[step.from as usize], onward);
            if let (None, Some(part)) = (chosen[step.key as usize], step.part) {
                lower(&mut rests[part as usize], before[step.from as usize] + onward);
            }
        }
        // The first member has no gap before it.
        let settled =
            |rest: u64| if rest >= FAR || rest - gap >= FAR / 2 { u64::MAX } else { rest - gap };
        rests.into_iter().map(settled).collect()
    }
}
