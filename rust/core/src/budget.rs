//! The token budget. A token is allowed only if a *witness* follows it: a completion, in tokens,
//! that fits in what is left.
//!
//! Every state knows the bytes of one completion, and a byte never takes more than one token. So
//! far from the limit, one comparison clears a whole mask. Only near it are tokens counted.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::automaton::{Automaton, Symbol, Term};
use crate::error::{Error, Exhausted, Limited, Result};
use crate::mask::{Context, Mask, Masker, walk};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::trie::{ROOT, Trie};

/// The states kept for each token by the search for the fewest tokens.
const BEAM: usize = 48;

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
        for only_shortest in [true, false] {
            let length = best.as_ref().map_or(usize::MAX, |tokens| tokens.len());
            if length <= budget {
                break;
            }
            // A search that runs out of work has found nothing, and the best so far still holds.
            self.automaton.begin_step();
            let fewer =
                fewest_tokens(&mut self.automaton, vocabulary, start, length - 1, only_shortest);
            best = fewer.ok().flatten().map(Arc::from).or(best);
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
        let mask = Arc::new(context.shared.compact(mask, vocabulary.mask_words()));
        plans.bytes += mask.bytes() + 32;
        plans.farthest.insert(start, farthest);
        plans.masks.insert((start, left), mask.clone());
        Ok(mask)
    }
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

/// Searches breadth first for a complete text of at most `most` tokens. With `only_shortest`, it
/// keeps to the texts of the fewest bytes.
fn fewest_tokens(
    automaton: &mut Automaton,
    vocabulary: &Vocabulary,
    start: Start,
    most: usize,
    only_shortest: bool,
) -> Limited<Option<Vec<u32>>> {
    let mut came_from = FxHashMap::from_iter([(start, None)]);
    let mut level = vec![start];
    for _ in 0..most {
        let mut reached = Vec::new();
        for &from in &level {
            let before = automaton.terms.shortest(from.0) as usize;
            let keep = |length, after| !only_shortest || length + after as usize <= before;
            for_each_successor(automaton, vocabulary, from, keep, |automaton, token, next| {
                if let Entry::Vacant(entry) = came_from.entry(next) {
                    entry.insert(Some((from, token)));
                    reached.push(next);
                }
                automaton.spend(if only_shortest { 1 } else { 4 })
            })?;
        }
        reached.sort_by_key(|next| automaton.terms.shortest(next.0));
        let Some(&nearest) = reached.first() else { break };
        if automaton.terms.is_accepting(nearest.0) {
            let path = std::iter::successors(came_from[&nearest], |(from, _)| came_from[from]);
            let mut tokens: Vec<u32> = path.map(|(_, token)| token).collect();
            tokens.reverse();
            return Ok(Some(tokens));
        }
        reached.truncate(BEAM);
        level = reached;
    }
    Ok(None)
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
