//! The way to a state's tokens when many of them are allowed: one pass over a trie in the order of
//! its keys. A live node costs little, as tokens are taken in stretches between dead subtrees.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::havens::{Haven, Havens};
use super::recipe::Mask;
use super::walk::{NODES_PER_UNIT, walk};
use super::{Masker, WIDE};
use crate::automaton::{Automaton, Term};
use crate::error::Limited;
use crate::expr::ByteRange;
use crate::vocabulary::trie::{NodeId, ROOT, Stop, Trie};

/// Below a node with fewer tokens, setting up costs more than a sweep saves.
const WORTH_SWEEPING: usize = if cfg!(test) { 3 } else { 128 };

#[derive(Debug, Default)]
pub(super) struct Swept {
    /// The live tokens, by their places in the trie.
    pub stretches: Vec<Range<u32>>,
    pub farthest: u32,
    /// Subtrees whose tokens only a head that was left behind may take.
    pub doubtful: Vec<NodeId>,
}

/// What the labels of a trie stand for.
pub(super) trait Labels {
    fn range(&self, label: u8) -> ByteRange;

    /// Some heads of `state`, at `parent`, tell the bytes of `stop` apart, and so are left behind.
    /// Says whether they are taken care of.
    fn hand_over(
        &mut self,
        automaton: &mut Automaton,
        parent: NodeId,
        state: Term,
        stop: &Stop,
    ) -> Limited<bool>;
}

struct Bytes;

impl Labels for Bytes {
    fn range(&self, label: u8) -> ByteRange {
        ByteRange { first: label, last: label }
    }

    fn hand_over(&mut self, _: &mut Automaton, _: NodeId, _: Term, _: &Stop) -> Limited<bool> {
        unreachable!("no head tells one byte apart from itself")
    }
}

/// A state, with all that a sweep asks of it.
#[derive(Debug)]
struct Footing {
    term: Term,
    shortest: u32,
    haven: Haven,
    /// By label.
    steps: [Step; 256],
}

/// A footing's number, and in the lowest bit whether no head was left behind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Step(u32);

impl Step {
    const UNKNOWN: Step = Step(u32::MAX);

    fn new(footing: u32, is_whole: bool) -> Self {
        Step(footing << 1 | u32::from(is_whole))
    }

    fn footing(self) -> u32 {
        self.0 >> 1
    }

    fn is_whole(self) -> bool {
        self.0 & 1 != 0
    }
}

/// The states of one sweep.
#[derive(Debug)]
struct Footings {
    all: Vec<Footing>,
    by_term: FxHashMap<Term, u32>,
}

impl Footings {
    fn new() -> Self {
        let by_term = FxHashMap::with_capacity_and_hasher(24, Default::default());
        Footings { all: Vec::with_capacity(24), by_term }
    }

    fn of(&mut self, automaton: &mut Automaton, havens: &mut Havens, term: Term) -> Limited<u32> {
        if let Some(&known) = self.by_term.get(&term) {
            return Ok(known);
        }
        let (shortest, haven) = (automaton.terms.shortest(term), havens.of(automaton, term)?);
        self.by_term.insert(term, self.all.len() as u32);
        self.all.push(Footing { term, shortest, haven, steps: [Step::UNKNOWN; 256] });
        Ok(self.all.len() as u32 - 1)
    }
}

impl Masker {
    /// Adds to `mask` the tokens strictly below `node` that are live from `term`. Where few are
    /// likely to be, it walks instead.
    #[inline]
    pub(super) fn sweep(
        &mut self,
        trie: &Trie,
        node: NodeId,
        term: Term,
        mask: &mut Mask,
    ) -> Limited<()> {
        if trie.tokens_from(node).len() >= WORTH_SWEEPING
            && trie.has_stops()
            && self.automaton.first_bytes(term)?.len() >= WIDE
        {
            let swept = self.pass_over(trie, node, term, &mut Bytes)?;
            swept.add_to(mask, trie);
            return Ok(());
        }
        walk(&mut self.automaton, trie, node, term, |automaton, node, term| {
            mask.admit(trie.tokens_at(node), automaton.terms.shortest(term));
            Ok(true)
        })
    }

    /// The tokens strictly below `start`, where the state is `term`.
    #[inline(never)]
    pub(super) fn pass_over(
        &mut self,
        trie: &Trie,
        start: NodeId,
        term: Term,
        labels: &mut impl Labels,
    ) -> Limited<Swept> {
        let Masker { automaton, havens, .. } = self;
        let first_bytes = automaton.peek_first_bytes(term)?;
        let mut possible =
            trie.children(start).filter(|child| first_bytes.meets(labels.range(child.0)));
        let Some((_, first)) = possible.next() else { return Ok(Swept::default()) };
        let (stops, end) = trie.stops_between(first, possible.last().map_or(first, |last| last.1));

        let mut footings = Footings::new();
        let dead = footings.of(automaton, havens, Term::DEAD)?;
        // By depth: the nodes above the current one, their footings, and whether they are in doubt.
        let mut path = vec![(start, footings.of(automaton, havens, term)?, false); trie.depth + 1];
        let (mut swept, mut from) = (Swept::default(), stops[0].first_token);
        let (mut index, mut visited) = (0, 0);
        while let Some(stop) = stops.get(index) {
            visited += 1;
            let (parent, above, mut is_in_doubt) = path[stop.depth() - 1];
            let Footing { term, steps, .. } = &footings.all[above as usize];
            let (term, label) = (*term, usize::from(stop.label()));
            let mut step = steps[label];
            if step == Step::UNKNOWN {
                automaton.spend(std::mem::take(&mut visited) / (2 * NODES_PER_UNIT))?;
                let (next, is_whole) = automaton.next_in_range(term, labels.range(stop.label()))?;
                step = Step::new(footings.of(automaton, havens, next)?, is_whole);
                footings.all[above as usize].steps[label] = step;
            }
            if !step.is_whole() {
                // A haven for nearly all text leaves few tokens to be read.
                is_in_doubt |= footings.all[step.footing() as usize].haven.is_vast()
                    || !labels.hand_over(automaton, parent, term, stop)?;
            }
            if step.footing() == dead {
                swept.doubtful.extend(is_in_doubt.then_some(stop.node));
                swept.stretches.extend((from < stop.first_token).then_some(from..stop.first_token));
                index += stop.size as usize;
                from = stops.get(index).map_or(end, |next| next.first_token);
                continue;
            }
            path[stop.depth()] = (stop.node, step.footing(), is_in_doubt);
            let Footing { shortest, haven, .. } = &footings.all[step.footing() as usize];
            let (distance, passed) = match haven.distance_below(stop) {
                Some(distance) => (distance.max(*shortest), stop.size),
                None => (*shortest, 1),
            };
            swept.farthest = swept.farthest.max(distance);
            index += passed as usize;
        }
        swept.stretches.extend((from < end).then_some(from..end));
        automaton.spend(visited / (2 * NODES_PER_UNIT))?;
        Ok(swept)
    }
}

impl Swept {
    pub fn add_to(&self, mask: &mut Mask, trie: &Trie) {
        for Range { start, end } in &self.stretches {
            mask.admit(&trie.tokens_from(ROOT)[*start as usize..*end as usize], self.farthest);
        }
    }
}
