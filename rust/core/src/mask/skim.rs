//! The way to a state's tokens when it takes letters alike: a sweep of the vocabulary's
//! silhouettes, each of which stands for many tokens.
//!
//! A head that does tell letters apart, such as a keyword, is left behind. Where the path so far
//! is exact, the caller follows it in the tokens' own trie. Elsewhere the silhouettes below are in
//! *doubt*, and the tokens that the other heads refuse are read one by one.

use std::ops::Range;

use super::recipe::Mask;
use super::sweep::Labels;
use super::{Context, Masker};
use crate::automaton::{Automaton, Term};
use crate::error::Limited;
use crate::expr::ByteRange;
use crate::vocabulary::Spelling;
use crate::vocabulary::silhouettes::Twin;
use crate::vocabulary::trie::{NodeId, Stop};

/// So few tokens are quicker to read than to find in their own trie.
const FEW_TOKENS: usize = if cfg!(test) { 2 } else { 24 };
/// So few are listed, instead of getting a bitmask.
const LOOSE_TOKENS: usize = if cfg!(test) { 4 } else { 128 };

/// Nodes of the tokens' trie, each with a state that is still to be followed below it.
pub(super) type Leads = Vec<(NodeId, Term)>;

struct Skim<'a> {
    spelling: &'a Spelling,
    leads: Leads,
}

impl Labels for Skim<'_> {
    fn range(&self, label: u8) -> ByteRange {
        self.spelling.silhouettes.range(label)
    }

    fn hand_over(
        &mut self,
        automaton: &mut Automaton,
        parent: NodeId,
        state: Term,
        stop: &Stop,
    ) -> Limited<bool> {
        let Spelling { trie, silhouettes, .. } = self.spelling;
        let is_large = |_: &Twin| silhouettes.trie.tokens_from(stop.node).len() > FEW_TOKENS;
        let Some(twin) = silhouettes.twin_of_silhouette(parent).filter(is_large) else {
            return Ok(false);
        };
        let range = silhouettes.range(stop.label());
        for node in trie.children_between(twin.node, range.first, range.last) {
            let rest = automaton.next_where_choosy(state, range, trie.label(node))?;
            self.leads.extend(rest.is_live().then_some((node, rest)));
        }
        Ok(true)
    }
}

impl Masker {
    /// Adds to `mask` the tokens strictly below `start` that are live from `term`,
    /// except those below the leads that it returns.
    pub(super) fn skim(
        &mut self,
        context: Context,
        spelling: &Spelling,
        start: Twin,
        term: Term,
        mask: &mut Mask,
    ) -> Limited<Leads> {
        let (silhouettes, mut skim) = (&spelling.silhouettes, Skim { spelling, leads: Vec::new() });
        let swept = self.pass_over(&silhouettes.trie, start.silhouette, term, &mut skim)?;
        if swept.stretches.iter().map(Range::len).sum::<usize>() > LOOSE_TOKENS {
            let word_count = context.vocabulary.mask_words();
            let bits =
                context.shared.bits_of_silhouettes(silhouettes, &swept.stretches, word_count);
            mask.include(&Mask::of_bits(bits, swept.farthest));
        } else {
            swept.add_to(mask, &silhouettes.trie);
        }
        for silhouette in swept.doubtful {
            let tokens = silhouettes.trie.tokens_from(silhouette);
            self.automaton.spend(tokens.len() / 4)?;
            for &token in tokens {
                let text = spelling.text(token).unwrap_or_default();
                let next = self.automaton.run(term, &text[start.depth..])?;
                if next.is_live() {
                    mask.admit(&[token], self.automaton.terms.shortest(next));
                }
            }
        }
        for &(node, state) in &skim.leads {
            mask.admit(spelling.trie.tokens_at(node), self.automaton.terms.shortest(state));
        }
        Ok(skim.leads)
    }

    /// Adds to `mask` the tokens that are live from `term`, without splitting it into items.
    pub(super) fn add_plainly(
        &mut self,
        context: Context,
        spelling: &Spelling,
        node: NodeId,
        term: Term,
        mask: &mut Mask,
    ) -> Limited<()> {
        let leads = match spelling.silhouettes.twin_of_node(node) {
            Some(twin) => self.skim(context, spelling, twin, term, mask)?,
            None => vec![(node, term)],
        };
        leads.into_iter().try_for_each(|(node, term)| self.sweep(&spelling.trie, node, term, mask))
    }
}
