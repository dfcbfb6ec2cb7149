//! Finds witnesses, and the masks that leave room for one.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::search::{fewest_tokens, for_each_successor};
use super::{Start, Witness, spell};
use crate::automaton::{Automaton, Lifted, Term};
use crate::error::{Error, Exhausted, Limited, Result};
use crate::mask::{Context, Mask, Masker};
use crate::vocabulary::Vocabulary;

/// The searches for the fewest tokens: whether each keeps to the texts of the fewest bytes, and
/// how many states it keeps for each token. The narrow one gets furthest into a long text.
const SEARCHES: [(bool, usize); 3] = [(true, 48), (false, 1), (false, 48)];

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
                let tokens = symbols.and_then(|symbols| spell(vocabulary, &symbols, is_opening));
                self.bytes += 48 + tokens.as_ref().map_or(0, |tokens| tokens.len() * 4);
                entry.insert(tokens.map(Arc::from))
            }
        };
        Ok(known.as_ref())
    }
}

/// A generation's masks, with what is known of its budgets.
pub(crate) struct Planner<'a> {
    pub masker: &'a mut Masker,
    pub plans: &'a mut Plans,
}

impl Planner<'_> {
    /// Whether `term` can end within `left` tokens even at one token a byte.
    #[inline]
    pub fn has_room(&self, term: Term, is_opening: bool, left: usize) -> bool {
        self.masker.spellable.is_none()
            && !is_opening
            && self.masker.automaton.terms.shortest(term) as usize <= left
    }

    /// The state's own completion, if that takes at most `left` tokens.
    pub fn witness_within(
        &mut self,
        vocabulary: &Vocabulary,
        term: Term,
        is_opening: bool,
        left: usize,
    ) -> Limited<Option<Witness>> {
        if is_out_of_reach(&self.masker.automaton, vocabulary, term, left) {
            return Ok(None);
        }
        let tokens = self.plans.completion(
            &mut self.masker.automaton,
            self.masker.spellable,
            vocabulary,
            (term, is_opening),
        )?;
        Ok(tokens.filter(|tokens| tokens.len() <= left).map(|tokens| Witness::new(tokens.clone())))
    }

    /// A capped state's mask may be cleared by the completions that it has without its cap. Its
    /// own can be longer, so those count as witnesses too.
    fn lifted(&mut self, (term, is_opening): Start) -> Limited<Option<Lifted>> {
        if is_opening
            || self.masker.spellable.is_some()
            || self.masker.automaton.has_token_terminals(term)
        {
            return Ok(None);
        }
        self.masker.automaton.lifted(term)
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
        let next = self.masker.automaton.run(lifted.term, text)?;
        if !ends_in_time(&self.masker.automaton, lifted, text, next, left) {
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
        let mut best = self
            .plans
            .completion(&mut self.masker.automaton, self.masker.spellable, vocabulary, start)?
            .cloned();
        for (only_shortest, beam) in SEARCHES {
            let length = best.as_ref().map_or(usize::MAX, |tokens| tokens.len());
            if length <= budget {
                break;
            }
            let Planner { masker: Masker { automaton, spellable, .. }, plans } = self;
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
        let (whole, start) = (self.masker.mask(context, term, is_opening)?, (term, is_opening));
        // After a special token the text is still to be opened, which may take one token more.
        let has_room = (whole.farthest as usize).saturating_add(usize::from(is_opening)) <= left;
        if (has_room && self.masker.spellable.is_none())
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
        let Planner { masker: Masker { automaton, spellable, .. }, plans } = self;
        let vocabulary = context.vocabulary;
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
