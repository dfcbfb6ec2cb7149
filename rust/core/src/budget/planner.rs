//! Finds witnesses, and the masks that leave room for one.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::proofs::{Counts, Prover, with_margin};
use super::routes::is_searched;
use super::search::shortened;
use super::spelling::spell;
use super::successors::{Group, Steadiness};
use super::{Start, Witness};
use crate::automaton::{Automaton, Lifted, Term};
use crate::error::{Error, Exhausted, Limited, Result};
use crate::mask::{Context, Mask, Masker};

/// The states that the tokens of one mask lead to.
#[derive(Debug)]
struct Successors {
    states: Vec<Start>,
    /// So many tokens are known to be enough after any of them.
    enough: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Plans {
    counts: Counts,
    steadiness: Steadiness,
    successors: FxHashMap<Start, Successors>,
    /// Masks that lost tokens, by the tokens that are left after the next.
    masks: FxHashMap<(Start, usize), Arc<Mask>>,
    bytes: usize,
}

impl Plans {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes + self.counts.bytes() + self.steadiness.bytes()
    }
}

/// A generation's masks, with what is known of its budgets.
pub(crate) struct Planner<'a> {
    pub masker: &'a mut Masker,
    pub plans: &'a mut Plans,
    pub context: Context<'a>,
}

impl Planner<'_> {
    #[inline]
    fn prover(&mut self) -> Prover<'_> {
        let Masker { automaton, spellable, .. } = self.masker;
        let (vocabulary, counts) = (self.context.vocabulary, &mut self.plans.counts);
        Prover { automaton, spellable: *spellable, vocabulary, counts }
    }

    /// Whether the state's own completion takes at most `left` tokens.
    #[inline]
    pub fn has_room(&mut self, start: Start, left: usize) -> Limited<bool> {
        Ok(self.prover().proof(start, left, false)?.is_some())
    }

    /// That completion, or at least its first `count` tokens.
    fn own_tokens(&mut self, start: Start, left: usize, count: usize) -> Limited<Option<Vec<u32>>> {
        let mut prover = self.prover();
        let Some(proof) = prover.proof(start, left, false)? else { return Ok(None) };
        prover.tokens_of(start, proof, count)
    }

    pub fn own_witness(&mut self, start: Start, left: usize) -> Limited<Option<Witness>> {
        Ok(self.own_tokens(start, left, usize::MAX)?.map(Witness::new))
    }

    /// The fewest tokens that spell one completion, the same whatever is cached.
    pub fn whole_witness(&mut self, start: Start) -> Limited<Option<Witness>> {
        Ok(self.prover().whole(start)?.map(Witness::new))
    }

    /// The first token of the state's own witness.
    pub fn own_next_token(&mut self, start: Start, left: usize) -> Limited<Option<u32>> {
        Ok(self.own_tokens(start, left, 1)?.and_then(|tokens| tokens.first().copied()))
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
        start: Start,
        text: &[u8],
        left: usize,
    ) -> Limited<Option<Witness>> {
        let Some(lifted) = self.lifted(start)? else { return Ok(None) };
        let automaton = &mut self.masker.automaton;
        let Some(next) = ending_in_time(automaton, lifted, text, left)? else { return Ok(None) };
        Ok(spell(self.context.vocabulary, &automaton.completion(next)?, false).map(Witness::new))
    }

    /// A witness for the whole text. This one is worth a search, since a refusal hangs on it.
    /// `origin` is the automaton as it was lowered.
    pub fn first_witness(
        &mut self,
        origin: &Automaton,
        start: Start,
        budget: usize,
    ) -> Result<Witness> {
        let mut best = self.prover().whole(start)?;
        if best.as_ref().is_none_or(|tokens| tokens.len() > budget) {
            // That completion takes no route through the products that come later.
            if let Ok(Some(witness)) = self.own_witness(start, budget) {
                return Ok(witness);
            }
            let mut prover = self.prover();
            // The search goes by lengths, which under a product depend on what was searched before.
            let (mut fresh, mut counts);
            if prover.automaton.has_products(start.0) {
                (fresh, counts) = (origin.with_room(), Counts::default());
                fresh.may_be_cautious = true;
                prover = Prover { automaton: &mut fresh, counts: &mut counts, ..prover };
            }
            best = shortened(&mut prover, start, best, budget);
        }
        match best.ok_or(Exhausted)? {
            tokens if tokens.len() <= budget => Ok(Witness::new(tokens)),
            tokens => Err(Error::Budget { budget, enough: tokens.len() }),
        }
    }

    /// The tokens of the state's mask after which `left` more are enough, and whether that is all.
    #[inline]
    pub fn mask_within(&mut self, start: Start, left: usize) -> Limited<(Arc<Mask>, bool)> {
        let whole = self.masker.mask(self.context, start.0, start.1)?;
        // After a special token the text is still to be opened, which may take one token more.
        let mut enough = (whole.farthest as usize).saturating_add(usize::from(start.1));
        if self.masker.automaton.has_products(start.0) {
            enough = with_margin(enough);
        }
        if (enough <= left && self.masker.spellable.is_none())
            || self.plans.successors.get(&start).is_some_and(|known| known.enough <= left)
        {
            return Ok((whole, true));
        }
        if let Some(known) = self.plans.masks.get(&(start, left)) {
            return Ok((known.clone(), false));
        }
        self.count_tokens(whole, start, left)
    }

    #[inline(never)]
    fn count_tokens(
        &mut self,
        whole: Arc<Mask>,
        start: Start,
        left: usize,
    ) -> Limited<(Arc<Mask>, bool)> {
        let mut cleared = self.late_tokens(start, left)?;
        if cleared.is_empty() {
            return Ok((whole, true));
        }
        let Context { vocabulary, shared } = self.context;
        let mut mask = Mask::clone(&whole);
        mask.cleared.append(&mut cleared);
        let mask = Arc::new(shared.compact(mask, vocabulary.mask_words()));
        self.plans.bytes += mask.bytes() + 32;
        self.plans.masks.insert((start, left), mask.clone());
        Ok((mask, false))
    }

    /// The tokens after which the text can't end within `left` more, and perhaps some dead ones.
    fn late_tokens(&mut self, start: Start, left: usize) -> Limited<Vec<u32>> {
        let is_plain = !start.1
            && self.masker.spellable.is_none()
            && !self.masker.automaton.has_token_terminals(start.0);
        let closed = if is_plain { self.masker.as_closed(self.context, start.0)? } else { None };
        let (term, doubtful) =
            closed.map_or((start.0, None), |closed| (closed.relaxed, Some(closed.doubtful)));
        // Every count is a new state, but all lead on to the same completions.
        let uncounted = if is_plain { self.masker.automaton.uncounted(term)? } else { None };
        let like = (uncounted.unwrap_or(term), start.1);
        let states = self.late_states(like, left)?;
        let mut late =
            if states.is_empty() { Vec::new() } else { self.tokens_leading_to(like, &states)? };
        let lifted = if is_plain { self.masker.automaton.lifted(start.0)? } else { None };
        let to_check = match (doubtful, lifted) {
            (Some(doubtful), _) => {
                late.retain(|token| doubtful.binary_search(token).is_err());
                doubtful
            }
            (None, Some(_)) => std::mem::take(&mut late),
            (None, None) => return Ok(late),
        };
        for token in to_check {
            let text = self.context.vocabulary.token_bytes(token, false).unwrap_or_default();
            let ending =
                lifted.map(|lifted| ending_in_time(&mut self.masker.automaton, lifted, text, left));
            if ending.transpose()?.flatten().is_none() {
                let next = self.masker.automaton.run(start.0, text)?;
                late.extend(
                    (next.is_live() && !self.has_room((next, false), left)?).then_some(token),
                );
            }
        }
        Ok(late)
    }

    /// The successors of a state that can't end within `left` tokens.
    fn late_states(&mut self, start: Start, left: usize) -> Limited<FxHashSet<Start>> {
        let states = match self.plans.successors.remove(&start) {
            Some(known) => known.states,
            None => {
                let (mut seen, mut latest) = (FxHashSet::default(), None);
                self.for_each_group(start, |_, next| {
                    if latest.replace(next) != Some(next) {
                        seen.insert(next);
                    }
                })?;
                self.plans.bytes += 64 + seen.len() * size_of::<Start>();
                Vec::from_iter(seen)
            }
        };
        let (mut prover, mut late, mut enough) = (self.prover(), FxHashSet::default(), 0);
        for &state in &states {
            match prover.proof(state, left, true)? {
                Some(proof) => enough = enough.max(proof.tokens as usize),
                None => _ = late.insert(state),
            }
        }
        let enough = if late.is_empty() { enough } else { usize::MAX };
        self.plans.successors.insert(start, Successors { states, enough });
        Ok(late)
    }

    fn tokens_leading_to(&mut self, start: Start, states: &FxHashSet<Start>) -> Limited<Vec<u32>> {
        let (odd, mut tokens) = (&self.context.vocabulary.spelling(start.1).odd, Vec::new());
        self.for_each_group(start, |group, next| match group {
            _ if !states.contains(&next) => {}
            Group::All(all) => tokens.extend(all),
            Group::Plain(all) => tokens.extend(all.iter().filter(|&&token| !odd.contains(token))),
        })?;
        Ok(tokens)
    }

    fn for_each_group(&mut self, start: Start, visit: impl FnMut(Group, Start)) -> Limited<()> {
        let Masker { automaton, spellable, .. } = self.masker;
        let (vocabulary, may_skip) = (self.context.vocabulary, spellable.is_none());
        self.plans.steadiness.for_each_group(automaton, vocabulary, start, may_skip, visit)
    }
}

/// The uncapped state after `text`, if its completion fits both the cap and the budget.
fn ending_in_time(
    automaton: &mut Automaton,
    lifted: Lifted,
    text: &[u8],
    left: usize,
) -> Limited<Option<Term>> {
    let next = automaton.run(lifted.term, text)?;
    let distance = automaton.terms.shortest(next);
    let enough = if is_searched(automaton, next)? {
        with_margin(distance as usize)
    } else {
        distance as usize
    };
    let fits =
        enough <= left && lifted.longest_token(distance).is_some_and(|most| text.len() <= most);
    Ok(fits.then_some(next))
}
