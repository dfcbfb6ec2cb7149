//! The way to a state's tokens when it allows most of them and yet tells letters apart: one pass
//! over the trie in the order of its keys. A live node costs little, as tokens are taken in runs
//! between dead subtrees.

use super::recipe::Mask;
use super::walk::{NODES_PER_UNIT, walk};
use super::{Masker, WIDE};
use crate::automaton::Term;
use crate::error::Limited;
use crate::vocabulary::trie::{NodeId, Stop, Trie};

/// Below a node with fewer tokens, finding its place costs more than a sweep saves.
const WORTH_SWEEPING: usize = if cfg!(test) { 3 } else { 512 };
/// Passing over so few nodes is quicker than asking whether they can be skipped.
const SLIGHT_SUBTREE: u32 = if cfg!(test) { 1 } else { 12 };

impl Masker {
    /// Adds to `mask` the tokens strictly below `node` that are live from `term`. Where few are
    /// likely to be, it walks instead.
    pub(super) fn sweep(
        &mut self,
        trie: &Trie,
        node: NodeId,
        term: Term,
        mask: &mut Mask,
    ) -> Limited<()> {
        let tokens = trie.tokens_from(node);
        if tokens.len() >= WORTH_SWEEPING
            && self.automaton.first_bytes(term)?.len() >= WIDE
            && let Some(stops) = trie.stops_from(node)
        {
            self.automaton.spend(stops.len() / (2 * NODES_PER_UNIT))?;
            return self.pass_over(trie, stops, term, mask);
        }
        walk(&mut self.automaton, trie, node, term, |automaton, node, term| {
            mask.admit(trie.tokens_at(node), automaton.terms.shortest(term));
            Ok(true)
        })
    }

    fn pass_over(
        &mut self,
        trie: &Trie,
        stops: &[Stop],
        term: Term,
        mask: &mut Mask,
    ) -> Limited<()> {
        let Masker { automaton, havens, .. } = self;
        let tokens = trie.tokens_from(stops[0].node);
        let token_at = |index: usize| {
            stops
                .get(index)
                .map_or(tokens.len(), |s| (s.first_token - stops[0].first_token) as usize)
        };
        // By depth. Only the states on the path to the current node are read.
        let mut states = vec![term; trie.depth + 1];
        let (mut index, mut run, mut farthest) = (1, token_at(1), 0);
        while let Some(stop) = stops.get(index) {
            let state = automaton.next(states[stop.depth() - 1], stop.label())?;
            if !state.is_live() {
                mask.admit(&tokens[run..token_at(index)], 0);
                index += stop.size as usize;
                run = token_at(index);
                continue;
            }
            states[stop.depth()] = state;
            farthest = farthest.max(automaton.terms.shortest(state));
            index += 1;
            if stop.size > SLIGHT_SUBTREE {
                let haven = havens.of(automaton, state)?;
                if haven.holds(trie, stop.node) {
                    farthest = farthest.max(haven.distance);
                    index += stop.size as usize - 1;
                }
            }
        }
        mask.admit(&tokens[run..], farthest);
        Ok(())
    }
}
