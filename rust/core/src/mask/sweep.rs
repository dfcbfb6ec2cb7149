//! The way to a state's tokens when most of them are allowed: one pass over the trie in the order
//! of its keys. A live node costs little, as tokens are taken in runs between dead subtrees.

use super::WIDE;
use super::recipe::Mask;
use super::walk::NODES_PER_UNIT;
use crate::automaton::{Automaton, Term};
use crate::error::Limited;
use crate::vocabulary::trie::{NodeId, Stop, Trie};

/// Below a node with fewer tokens, finding its place costs more than a sweep saves.
const WORTH_SWEEPING: usize = if cfg!(test) { 5 } else { 512 };

pub(super) struct Sweep<'a> {
    stops: &'a [Stop],
    tokens: &'a [u32],
    term: Term,
}

impl<'a> Sweep<'a> {
    /// A sweep of the nodes strictly below `start`, unless a walk is likely to be quicker.
    #[inline]
    pub fn if_worthwhile(
        automaton: &mut Automaton,
        trie: &'a Trie,
        start: NodeId,
        term: Term,
    ) -> Limited<Option<Self>> {
        let tokens = trie.tokens_from(start);
        if tokens.len() < WORTH_SWEEPING || automaton.first_bytes(term)?.len() < WIDE {
            return Ok(None);
        }
        Ok(trie.stops_from(start).map(|stops| Sweep { stops, tokens, term }))
    }

    pub fn start_depth(&self) -> usize {
        self.stops[0].depth()
    }

    /// Adds the live tokens to `mask`. `is_all_live` sees each node that is reached, with the
    /// states before and after it. Where it says yes, the tokens below are added unseen.
    #[inline]
    pub fn admit(
        self,
        automaton: &mut Automaton,
        mask: &mut Mask,
        mut is_all_live: impl FnMut(&Automaton, &Stop, Term, Term) -> bool,
    ) -> Limited<()> {
        let Sweep { stops, tokens, term } = self;
        let token_at = |index: usize| {
            stops
                .get(index)
                .map_or(tokens.len(), |s| (s.first_token - stops[0].first_token) as usize)
        };
        // By depth. Only the states on the path to the current node are read.
        let mut states = vec![term; stops[0].depth() + 1];
        let (mut index, mut run, mut farthest, mut visited) = (1, token_at(1), 0, 0);
        while let Some(stop) = stops.get(index) {
            visited += 1;
            let before = states[stop.depth() - 1];
            let after = automaton.next(before, stop.label())?;
            let is_skipped = is_all_live(automaton, stop, before, after);
            if !after.is_live() {
                mask.admit(&tokens[run..token_at(index)], 0);
                index += stop.size as usize;
                run = token_at(index);
                continue;
            }
            match states.get_mut(stop.depth()) {
                Some(state) => *state = after,
                None => states.push(after),
            }
            farthest = farthest.max(automaton.terms.shortest(after));
            index += if is_skipped { stop.size as usize } else { 1 };
        }
        mask.admit(&tokens[run..], farthest);
        automaton.spend(visited / (2 * NODES_PER_UNIT))
    }
}
