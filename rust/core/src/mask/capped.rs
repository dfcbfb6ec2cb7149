//! Masks of products under a cap on length. Every count is a new state, but a round takes at least
//! a byte. So a token that fits under the cap with its completion, in bytes, needs no counting.

use std::sync::Arc;

use super::recipe::Mask;
use super::{Context, Masker, WIDE};
use crate::automaton::{Lifted, Term};
use crate::error::Limited;
use crate::vocabulary::trie::ROOT;

/// With more tokens than this to check one by one, a walk is quicker.
const MOST_CHECKED: usize = if cfg!(test) { 40 } else { 12_000 };

impl Masker {
    /// The mask of `term`, if it is a string under a ban, or counts most characters up to a cap.
    pub(super) fn capped_mask(&mut self, context: Context, term: Term) -> Limited<Option<Mask>> {
        if let Some(mask) = self.closed_mask(context, term)? {
            return Ok(Some(mask));
        }
        let lifted = match self.automaton.lifted(term)? {
            Some(lifted) if self.automaton.first_bytes(lifted.body)?.len() >= WIDE => lifted,
            _ => return Ok(None),
        };
        match self.borrowed_mask(context, term, lifted)? {
            // States with different counts never meet, so no reference could spare any work.
            None => self.plain_mask(context, term).map(Some),
            borrowed => Ok(borrowed),
        }
    }

    /// The mask without the cap, less the long tokens that don't fit. Its `farthest` counts the
    /// completions of the uncapped states: see [`Self::witness_without_cap`].
    fn borrowed_mask(
        &mut self,
        context: Context,
        term: Term,
        lifted: Lifted,
    ) -> Limited<Option<Mask>> {
        let spelling = context.vocabulary.spelling(false);
        // Below its minimum, even the uncapped state is new at every count.
        if lifted.least > 1
            || spelling.tokens_longer_than(lifted.room as usize).len() > MOST_CHECKED
        {
            return Ok(None);
        }
        let whole = self.uncapped_mask(context, lifted.term)?;
        let doubtful =
            lifted.longest_token(whole.farthest).map(|most| spelling.tokens_longer_than(most));
        let Some(doubtful) = doubtful.filter(|tokens| tokens.len() <= MOST_CHECKED) else {
            return Ok(None);
        };
        let mut mask = Mask::clone(&whole);
        for &token in doubtful.iter().filter(|&&token| whole.layers[0].contains(token)) {
            match self.automaton.run(term, spelling.text(token).unwrap_or_default())? {
                Term::DEAD => mask.cleared.push(token),
                next => mask.admit(&[], self.automaton.terms.shortest(next)),
            }
        }
        Ok(Some(mask))
    }

    /// As one layer, and never itself from a lifted cap.
    fn uncapped_mask(&mut self, context: Context, term: Term) -> Limited<Arc<Mask>> {
        if let Some(known) = self.uncapped_masks.get(&term) {
            return Ok(known.clone());
        }
        let mask = match self
            .needs_reference(term, context.vocabulary.spelling(false).trie.height(ROOT))?
        {
            true => self.product_mask(context, term)?,
            false => self.union_of_items(context, term, false)?,
        };
        let bits = match &mask.layers[..] {
            [only] if mask.tokens.is_empty() && mask.cleared.is_empty() => only.clone(),
            _ => context.shared.bits_of(&mask, context.vocabulary.mask_words()),
        };
        let mask = Arc::new(Mask::of_bits(bits, mask.farthest));
        self.mask_bytes += mask.bytes();
        self.uncapped_masks.insert(term, mask.clone());
        Ok(mask)
    }
}
