//! Searches for the fewest tokens that end a state.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Start;
use super::proofs::Prover;
use super::successors::for_each_successor;
use crate::automaton::Automaton;
use crate::vocabulary::Vocabulary;

/// Whether each search keeps to the texts of the fewest bytes, and how many states it keeps for
/// each token. The narrow one gets furthest into a long text.
const SEARCHES: [(bool, usize); 3] = [(true, 48), (false, 1), (false, 48)];

/// `best`, or a text of fewer tokens. It looks no further once one fits in `budget`.
pub(super) fn shortened(
    prover: &mut Prover,
    start: Start,
    mut best: Option<Arc<[u32]>>,
    budget: usize,
) -> Option<Arc<[u32]>> {
    for (only_shortest, beam) in SEARCHES {
        let length = best.as_ref().map_or(usize::MAX, |tokens| tokens.len());
        if length <= budget {
            break;
        }
        prover.automaton.begin_step();
        let (opening, reached) = fewest_tokens(
            prover.automaton,
            prover.vocabulary,
            start,
            length - 1,
            only_shortest,
            beam,
        );
        prover.automaton.begin_step();
        if let Ok(Some(rest)) = prover.whole(reached)
            && opening.len() + rest.len() < length
        {
            best = Some([&opening[..], &rest].concat().into());
        }
    }
    best
}

/// Searches breadth first for a complete text of at most `most` tokens. Returns the tokens that
/// got nearest to an end before the work ran out, and the state after them.
fn fewest_tokens(
    automaton: &mut Automaton,
    vocabulary: &Vocabulary,
    start: Start,
    most: usize,
    only_shortest: bool,
    beam: usize,
) -> (Vec<u32>, Start) {
    let mut came_from = FxHashMap::from_iter([(start, None)]);
    let (mut level, mut nearest) = (vec![start], start);
    for _ in 0..most {
        let mut reached = Vec::new();
        let widened = level.iter().try_for_each(|&from| {
            let before = automaton.terms.shortest(from.0) as usize;
            let keep = |length, after| !only_shortest || length + after as usize <= before;
            for_each_successor(automaton, vocabulary, from, keep, |automaton, token, next| {
                if let Entry::Vacant(entry) = came_from.entry(next) {
                    entry.insert(Some((from, token)));
                    reached.push(next);
                }
                automaton.spend(if only_shortest { 1 } else { 4 })
            })
        });
        let distance = |state: &Start| automaton.terms.shortest(state.0);
        reached.sort_by_key(distance);
        reached.truncate(beam);
        let Some(&first) = reached.first() else { break };
        nearest = std::cmp::min_by_key(nearest, first, distance);
        if distance(&nearest) == 0 || widened.is_err() {
            break;
        }
        level = reached;
    }
    let path = std::iter::successors(came_from[&nearest], |(from, _)| came_from[from]);
    let mut tokens: Vec<u32> = path.map(|(_, token)| token).collect();
    tokens.reverse();
    (tokens, nearest)
}
