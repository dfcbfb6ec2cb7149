//! The token budget. A token is allowed only if a *witness* follows it: a completion, in tokens,
//! that fits in what is left.
//!
//! Every state knows the bytes of one completion, and a byte never takes more than one token. So
//! far from the limit, one comparison clears a whole mask. Only near it are tokens counted.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::automaton::{Automaton, Lifted, Symbol, Term};
use crate::error::{Error, Exhausted, Limited, Result};
use crate::mask::{Context, Mask, Masker, walk};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::trie::{ROOT, Trie};

/// The searches for the fewest tokens: whether each keeps to the texts of the fewest bytes, and
/// how many states it keeps for each token. The narrow one gets furthest into a long text.
const SEARCHES: [(bool, usize); 3] = [(true, 48), (false, 1), (false, 48)];

#[derive(Debug, Clone)]
pub(crate) struct Witness {
    tokens: Arc<[u32]>,
    taken: usize,
}

impl Witness {
    fn new(tokens: impl Into<Arc<[u32]>>) -> Self {
        Witness { tokens: tokens.into(), taken: 0 }
    }

    #[inline]
    pub fn next_token(&self) -> Option<u32> {
        self.tokens.get(self.taken).copied()
    }

    /// What is left of the witness, if `token` is its next.
    pub fn after(&self, token: u32) -> Option<Witness> {
        let rest = || Witness { tokens: self.tokens.clone(), taken: self.taken + 1 };
        (self.next_token() == Some(token)).then(rest)
    }

    pub fn preceded_by(&self, mut tokens: Vec<u32>) -> Witness {
        tokens.extend_from_slice(&self.tokens[self.taken..]);
        Witness::new(tokens)
    }
}

/// A state, and whether its next token would open the text.
type Start = (Term, bool);

#[derive(Debug, Default)]
pub(crate) struct Plans {
    pub bytes: usize,
    /// The tokens of each state's own completion, where it can be spelt.
    completions: FxHashMap<Start, Option<Arc<[u32]>>>,
    /// The most tokens that are needed after any one token of a state's mask.
    farthest: FxHashMap<Start, usize>,
    /// Masks that lost tokens, by the tokens that are left after the next.
    masks: FxHashMap<(Start, usize), Arc<Mask>>,
}

impl Plans {
    fn completion(
        &mut self,
        automaton: &mut Automaton,
        spellable: Option<Term>,
        vocabulary: &Vocabulary,
        (term, is_opening): Start,
    ) -> Limited<Option<&Arc<[u32]>>> {
        let known = match self.completions.entry((term, is_opening)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(entry) => {
                let term = spellable
                    .map_or(Ok(term), |all| automaton.product(&[term, all], Term::DEAD))?;
                let symbols = term.is_live().then(|| automaton.completion(term)).transpose()?;
                let tokens = symbols.and_then(|symbols| tokenize(vocabulary, &symbols, is_opening));
                self.bytes += 48 + tokens.as_ref().map_or(0, |tokens| tokens.len() * 4);
                entry.insert(tokens.map(Arc::from))
            }
        };
        Ok(known.as_ref())
    }
}

impl Masker {
    /// Whether `term` can end within `left` tokens even at one token a byte.
    #[inline]
    pub fn has_room(&self, term: Term, is_opening: bool, left: usize) -> bool {
        self.spellable.is_none()
            && !is_opening
            && self.automaton.terms.shortest(term) as usize <= left
    }

    /// The state's own completion, if that takes at most `left` tokens.
    pub fn witness_within(
        &mut self,
        vocabulary: &Vocabulary,
        term: Term,
        is_opening: bool,
        left: usize,
    ) -> Limited<Option<Witness>> {
        if is_out_of_reach(&self.automaton, vocabulary, term, left) {
            return Ok(None);
        }
        let tokens = self.plans.completion(
            &mut self.automaton,
            self.spellable,
            vocabulary,
            (term, is_opening),
        )?;
        Ok(tokens.filter(|tokens| tokens.len() <= left).map(|tokens| Witness::new(tokens.clone())))
    }

    /// A capped state's mask may be cleared by the completions that it has without its cap. Its
    /// own can be longer, so those count as witnesses too.
    fn lifted(&mut self, (term, is_opening): Start) -> Limited<Option<Lifted>> {
        if is_opening || self.spellable.is_some() || self.automaton.has_token_terminals(term) {
            return Ok(None);
        }
        self.automaton.lifted(term)
    }

    /// Such a witness, for after `text`.
    #[cold]
    pub fn witness_without_cap(
        &mut self,
        vocabulary: &Vocabulary,
        start: Start,
        text: &[u8],
        left: usize,
    ) -> Limited<Option<Witness>> {
        let Some(lifted) = self.lifted(start)? else { return Ok(None) };
        let next = self.automaton.run(lifted.term, text)?;
        if !ends_in_time(&self.automaton, lifted, text, next, left) {
            return Ok(None);
        }
        self.witness_within(vocabulary, next, false, left)
    }

    /// A witness for the whole text. This one is worth a search, since a refusal hangs on it.
    pub fn first_witness(
        &mut self,
        vocabulary: &Vocabulary,
        term: Term,
        is_opening: bool,
        budget: usize,
    ) -> Result<Witness> {
        let start = (term, is_opening);
        let mut best =
            self.plans.completion(&mut self.automaton, self.spellable, vocabulary, start)?.cloned();
        for (only_shortest, beam) in SEARCHES {
            let length = best.as_ref().map_or(usize::MAX, |tokens| tokens.len());
            if length <= budget {
                break;
            }
            let Masker { automaton, spellable, plans, .. } = self;
            automaton.begin_step();
            let (opening, reached) =
                fewest_tokens(automaton, vocabulary, start, length - 1, only_shortest, beam);
            automaton.begin_step();
            if let Ok(Some(rest)) = plans.completion(automaton, *spellable, vocabulary, reached)
                && opening.len() + rest.len() < length
            {
                best = Some([&opening[..], rest].concat().into());
            }
        }
        match best.ok_or(Exhausted)? {
            tokens if tokens.len() <= budget => Ok(Witness::new(tokens)),
            tokens => Err(Error::Budget { budget, enough: tokens.len() }),
        }
    }

    /// The tokens of the state's mask after which `left` more are enough.
    #[inline]
    pub fn mask_within(
        &mut self,
        context: Context,
        term: Term,
        is_opening: bool,
        left: usize,
    ) -> Limited<Arc<Mask>> {
        let (whole, start) = (self.mask(context, term, is_opening)?, (term, is_opening));
        // After a special token the text is still to be opened, which may take one token more.
        let has_room = (whole.farthest as usize).saturating_add(usize::from(is_opening)) <= left;
        if (has_room && self.spellable.is_none())
            || self.plans.farthest.get(&start).is_some_and(|&most| most <= left)
        {
            return Ok(whole);
        }
        if let Some(known) = self.plans.masks.get(&(start, left)) {
            return Ok(known.clone());
        }
        self.count_tokens(context, start, left)
    }

    #[inline(never)]
    fn count_tokens(&mut self, context: Context, start: Start, left: usize) -> Limited<Arc<Mask>> {
        let lifted = self.lifted(start)?;
        let (Masker { automaton, spellable, plans, .. }, vocabulary) = (self, context.vocabulary);
        let (mut mask, mut farthest) = (Mask::default(), 0);
        let mut latest = None;
        for_each_successor(
            automaton,
            vocabulary,
            start,
            |_, _| true,
            |automaton, token, next| {
                let needed = match latest {
                    Some((same, needed)) if same == next => needed,
                    _ if is_out_of_reach(automaton, vocabulary, next.0, left) => usize::MAX,
                    _ => plans
                        .completion(automaton, *spellable, vocabulary, next)?
                        .map_or(usize::MAX, |c| c.len()),
                };
                latest = Some((next, needed));
                farthest = farthest.max(needed);
                if needed <= left {
                    mask.tokens.push(token);
                }
                Ok(())
            },
        )?;
        if let Some(lifted) = lifted.filter(|_| farthest > left) {
            let admit = |automaton: &mut Automaton, token, (next, _)| {
                let text = vocabulary.token_bytes(token, false).unwrap_or_default();
                mask.tokens
                    .extend(ends_in_time(automaton, lifted, text, next, left).then_some(token));
                Ok(())
            };
            for_each_successor(automaton, vocabulary, (lifted.term, false), |_, _| true, admit)?;
        }
        let mask = Arc::new(context.shared.compact(mask, vocabulary.mask_words()));
        plans.bytes += mask.bytes() + 32;
        plans.farthest.insert(start, farthest);
        plans.masks.insert((start, left), mask.clone());
        Ok(mask)
    }
}

/// Whether the completion of `next`, an uncapped state after `text`, fits the cap and the budget.
fn ends_in_time(
    automaton: &Automaton,
    lifted: Lifted,
    text: &[u8],
    next: Term,
    left: usize,
) -> bool {
    let distance = automaton.terms.shortest(next);
    distance as usize <= left
        && lifted.longest_token(distance).is_some_and(|most| text.len() <= most)
}

/// Whether the completion of `term` is too long for `left` of even the longest tokens.
fn is_out_of_reach(
    automaton: &Automaton,
    vocabulary: &Vocabulary,
    term: Term,
    left: usize,
) -> bool {
    let longest_token = vocabulary.spelling(false).trie.depth.max(1);
    automaton.terms.shortest(term) as usize > left.saturating_mul(longest_token)
}

/// Calls `visit` with each token that may follow `start`, and the state that it leads to.
/// `keep` sees a token's length and what remains after it, and may cut it off with all longer ones.
fn for_each_successor(
    automaton: &mut Automaton,
    vocabulary: &Vocabulary,
    (term, is_opening): Start,
    keep: impl Fn(usize, u32) -> bool,
    mut visit: impl FnMut(&mut Automaton, u32, Start) -> Limited<()>,
) -> Limited<()> {
    let spelling = vocabulary.spelling(is_opening);
    let by_terminal = automaton.terminal_tokens(term)?;
    for &token in &by_terminal {
        let text = spelling.text(token);
        let next = automaton.next_by_token(term, token, text)?;
        visit(automaton, token, (next, is_opening && text.is_none()))?;
    }
    let mut visit_node = |automaton: &mut Automaton, node, next| {
        let tokens = spelling.trie.tokens_at(node);
        for token in tokens.iter().filter(|token| by_terminal.binary_search(token).is_err()) {
            let length = spelling.text(*token).map_or(0, <[u8]>::len);
            if !keep(length, automaton.terms.shortest(next)) {
                return Ok(false);
            }
            visit(automaton, *token, (next, false))?;
        }
        Ok(true)
    };
    visit_node(automaton, ROOT, term)?;
    walk(automaton, &spelling.trie, ROOT, term, visit_node)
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

/// The fewest tokens that spell `symbols`.
fn tokenize(vocabulary: &Vocabulary, symbols: &[Symbol], is_opening: bool) -> Option<Vec<u32>> {
    // For each position: the tokens needed from there, the first of them, and where it ends.
    type Best = Option<(usize, u32, usize)>;
    let mut best: Vec<Best> = vec![None; symbols.len()];
    let count_from =
        |best: &[Best], at: usize| best.get(at).map_or(Some(0), |b| Some(b.as_ref()?.0));
    let best_from = |best: &[Best], trie: &Trie, start: usize, may_be_empty: bool| -> Best {
        let option = |token, end| Some((count_from(best, end)? + 1, token, end));
        if let Symbol::Token(token) = symbols[start] {
            return option(token, start + 1);
        }
        let nodes = symbols[start..].iter().scan(ROOT, |node, symbol| {
            let Symbol::Byte(byte) = *symbol else { return None };
            *node = trie.child(*node, byte)?;
            Some(*node)
        });
        let ends = may_be_empty.then_some((ROOT, start)).into_iter().chain(nodes.zip(start + 1..));
        ends.filter_map(|(node, end)| option(*trie.tokens_at(node).first()?, end)).min()
    };
    for start in (0..symbols.len()).rev() {
        best[start] = best_from(&best, &vocabulary.spelling(false).trie, start, false);
    }
    let (mut tokens, mut at, mut is_opening) = (Vec::new(), 0, is_opening);
    while at < symbols.len() {
        let (_, token, end) = if is_opening {
            best_from(&best, &vocabulary.spelling(true).trie, at, true)?
        } else {
            best[at]?
        };
        is_opening &= vocabulary.token_bytes(token, true).is_none();
        tokens.push(token);
        at = end;
    }
    Some(tokens)
}
