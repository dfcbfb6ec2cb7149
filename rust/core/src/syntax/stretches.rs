//! The stretches of a sequence, in linear size: its suffix automaton, written as expressions.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::expr::{ExprId, Exprs};
use crate::sync::pace;

/// Each run of one or more neighbouring `pieces` whose first and last are fit to `be_an_end`.
pub(super) fn stretches(
    exprs: &mut Exprs,
    pieces: &[ExprId],
    be_an_end: impl Fn(ExprId) -> bool,
) -> ExprId {
    let SuffixAutomaton { states, targets } = SuffixAutomaton::of(pieces);
    // Every edge leads to a longer state, so the longest are written first.
    let mut order: Vec<u32> = (0..states.len() as u32).collect();
    order.sort_by_key(|&state| std::cmp::Reverse(states[state as usize].longest));
    let mut onward = vec![ExprId::NOTHING; states.len()];
    for id in order {
        let state = &states[id as usize];
        let pieces = state.next_pieces.iter().filter(|&&piece| id != ROOT || be_an_end(piece));
        let mut options: Vec<_> = pieces
            .map(|&piece| exprs.seq([piece, onward[targets[&(id, piece)] as usize]]))
            .collect();
        options.extend(state.last_piece.is_some_and(&be_an_end).then_some(ExprId::EMPTY));
        onward[id as usize] = exprs.alt(options);
    }
    onward[ROOT as usize]
}

const ROOT: u32 = 0;

/// The stretches that end at the same places of the sequence.
#[derive(Debug, Clone, Default)]
struct State {
    /// The length of the longest of them.
    longest: u32,
    /// The state of their longest suffix that also ends elsewhere.
    suffix: Option<u32>,
    last_piece: Option<ExprId>,
    next_pieces: SmallVec<[ExprId; 4]>,
}

struct SuffixAutomaton {
    states: Vec<State>,
    targets: FxHashMap<(u32, ExprId), u32>,
}

impl SuffixAutomaton {
    fn of(pieces: &[ExprId]) -> Self {
        let mut automaton = Self { states: vec![State::default()], targets: FxHashMap::default() };
        let mut whole = ROOT;
        for (index, &piece) in pieces.iter().enumerate() {
            pace(index);
            whole = automaton.extend(whole, piece);
        }
        automaton
    }

    fn add(&mut self, state: State) -> u32 {
        self.states.push(state);
        self.states.len() as u32 - 1
    }

    /// Appends `piece` to the sequence, whose state is `whole`, and returns its new state.
    fn extend(&mut self, whole: u32, piece: ExprId) -> u32 {
        let longest = self.states[whole as usize].longest + 1;
        let new = self.add(State { longest, last_piece: Some(piece), ..State::default() });
        let mut suffix = Some(whole);
        while let Some(id) = suffix.filter(|&id| !self.targets.contains_key(&(id, piece))) {
            self.targets.insert((id, piece), new);
            self.states[id as usize].next_pieces.push(piece);
            suffix = self.states[id as usize].suffix;
        }
        self.states[new as usize].suffix =
            Some(suffix.map_or(ROOT, |id| self.just_after(id, piece)));
        new
    }

    /// The state whose longest stretch is that of `from` and then `piece`. It may have to be split
    /// off from one that holds longer stretches too.
    fn just_after(&mut self, from: u32, piece: ExprId) -> u32 {
        let (old, longest) = (self.targets[&(from, piece)], self.states[from as usize].longest + 1);
        if self.states[old as usize].longest == longest {
            return old;
        }
        let split = self.add(State { longest, ..self.states[old as usize].clone() });
        for &next in &self.states[split as usize].next_pieces {
            self.targets.insert((split, next), self.targets[&(old, next)]);
        }
        self.states[old as usize].suffix = Some(split);
        let mut suffix = Some(from);
        while let Some(id) = suffix.filter(|&id| self.targets[&(id, piece)] == old) {
            self.targets.insert((id, piece), split);
            suffix = self.states[id as usize].suffix;
        }
        split
    }
}
