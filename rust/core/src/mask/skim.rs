//! The way to a state's tokens when it takes letters alike: a walk of the vocabulary's outlines,
//! each of which stands for many tokens.
//!
//! A head that does tell letters apart, such as a keyword, is left behind. Where the path so far
//! is exact, the caller follows it in the tokens' own trie. Elsewhere the outlines below are in
//! *doubt*, and the tokens that the other heads refuse are read one by one.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::recipe::Mask;
use super::walk::NODES_PER_UNIT;
use super::{Context, Masker};
use crate::automaton::{Automaton, Term};
use crate::error::Limited;
use crate::expr::ByteRange;
use crate::vocabulary::Spelling;
use crate::vocabulary::outlines::Twin;
use crate::vocabulary::trie::{NodeId, ROOT};

/// So few tokens are quicker to read than to find in their own trie.
const FEW_TOKENS: usize = if cfg!(test) { 2 } else { 24 };
/// So few are listed, instead of getting a bitmask.
const LOOSE_TOKENS: usize = if cfg!(test) { 4 } else { 128 };

/// Nodes of the tokens' trie, each with a state that is still to be followed below it.
pub(super) type Leads = Vec<(NodeId, Term)>;

/// The answers of [`Automaton::next_in_range`].
#[derive(Debug, Default)]
pub(super) struct RangeSteps(FxHashMap<(Term, ByteRange), (Term, bool)>);

impl RangeSteps {
    pub fn bytes(&self) -> usize {
        self.0.len() * 24
    }

    #[inline]
    fn next(
        &mut self,
        automaton: &mut Automaton,
        state: Term,
        range: ByteRange,
    ) -> Limited<(Term, bool)> {
        if range.first == range.last {
            return Ok((automaton.next(state, range.first)?, true));
        }
        if let Some(&known) = self.0.get(&(state, range)) {
            return Ok(known);
        }
        let step = automaton.next_in_range(state, range)?;
        self.0.insert((state, range), step);
        Ok(step)
    }
}

#[derive(Debug, Default)]
struct Findings {
    /// The live tokens, by their places among the outlines.
    stretches: Vec<Range<u32>>,
    farthest: u32,
    /// Outlines whose tokens only a choosy head may take.
    doubtful: Vec<NodeId>,
    leads: Leads,
}

impl Findings {
    #[inline]
    fn admit(&mut self, places: Range<u32>, distance: u32) {
        match self.stretches.last_mut() {
            _ if places.is_empty() => return,
            Some(last) if last.end == places.start => last.end = places.end,
            _ => self.stretches.push(places),
        }
        self.farthest = self.farthest.max(distance);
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
        let outlines = &spelling.outlines;
        let Findings { stretches, farthest, doubtful, leads } =
            self.walk_outlines(spelling, start.outline, term)?;
        if stretches.iter().map(Range::len).sum::<usize>() > LOOSE_TOKENS {
            let word_count = context.vocabulary.mask_words();
            let bits = context.shared.bits_of_outlines(outlines, &stretches, word_count);
            mask.include(&Mask::of_bits(bits, farthest));
        } else {
            for Range { start, end } in stretches {
                mask.admit(
                    &outlines.trie.tokens_from(ROOT)[start as usize..end as usize],
                    farthest,
                );
            }
        }
        for outline in doubtful {
            let tokens = outlines.trie.tokens_from(outline);
            self.automaton.spend(tokens.len() / 4)?;
            for &token in tokens {
                let text = spelling.text(token).unwrap_or_default();
                let next = self.automaton.run(term, &text[start.depth..])?;
                if next.is_live() {
                    mask.admit(&[token], self.automaton.terms.shortest(next));
                }
            }
        }
        for &(node, state) in &leads {
            mask.admit(spelling.trie.tokens_at(node), self.automaton.terms.shortest(state));
        }
        Ok(leads)
    }

    fn walk_outlines(
        &mut self,
        spelling: &Spelling,
        start: NodeId,
        term: Term,
    ) -> Limited<Findings> {
        let Masker { automaton, havens, range_steps, .. } = self;
        let (outlines, trie) = (&spelling.outlines, &spelling.outlines.trie);
        let (mut found, mut visited) = (Findings::default(), 0);
        let mut pending = vec![(start, term, false)];
        while let Some((outline, state, is_in_doubt)) = pending.pop() {
            visited += 1;
            let haven = havens.of(automaton, state)?;
            if haven.holds(trie, outline) {
                found.admit(trie.places_below(outline), haven.distance);
                continue;
            }
            let first_bytes = automaton.first_bytes(state)?;
            for (label, child) in trie.children(outline) {
                let range = outlines.range(label);
                let (next, mut is_whole) = match first_bytes.meets(range) {
                    true => range_steps.next(automaton, state, range)?,
                    false => (Term::DEAD, true),
                };
                if !is_whole
                    && trie.tokens_from(child).len() > FEW_TOKENS
                    && let Some(Twin { node, .. }) = outlines.twin_of_outline(outline)
                {
                    for below in spelling.trie.children_between(node, range.first, range.last) {
                        let byte = spelling.trie.label(below);
                        let rest = automaton.next_where_choosy(state, range, byte)?;
                        found.leads.extend(rest.is_live().then_some((below, rest)));
                    }
                    is_whole = true;
                }
                let is_in_doubt = is_in_doubt || !is_whole;
                if !next.is_live() {
                    found.doubtful.extend(is_in_doubt.then_some(child));
                    continue;
                }
                found.admit(trie.places_at(child), automaton.terms.shortest(next));
                if !trie.is_leaf(child) {
                    pending.push((child, next, is_in_doubt));
                }
            }
        }
        automaton.spend(visited / NODES_PER_UNIT)?;
        Ok(found)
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
        let leads = match spelling.outlines.twin_of_node(node) {
            Some(twin) => self.skim(context, spelling, twin, term, mask)?,
            None => vec![(node, term)],
        };
        leads.into_iter().try_for_each(|(node, term)| self.sweep(&spelling.trie, node, term, mask))
    }
}
