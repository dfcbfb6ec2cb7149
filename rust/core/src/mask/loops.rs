//! The tokens of a loop, such as a string's body, a run of spaces or a name.
//!
//! They don't depend on what follows the loop, except for the few that leave it. So one walk of
//! the vocabulary serves every place, in every constraint, where the same loop stands.

use std::sync::Arc;

use regex_syntax::utf8::Utf8Sequences;

use super::recipe::Mask;
use super::sweep::Sweep;
use super::walk::walk;
use super::{Context, Masker, WIDE};
use crate::automaton::{Item, Node, Term, UNBOUNDED};
use crate::error::Limited;
use crate::expr::ByteSet;
use crate::vocabulary::kinds::Kinds;
use crate::vocabulary::trie::{NodeId, Trie};

/// An exit with more tokens than this stays where it is, instead of being copied.
const LARGE_EXIT: usize = if cfg!(test) { 4 } else { 512 };
/// Passing over so few nodes is quicker than asking whether they can be skipped.
const SLIGHT_SUBTREE: u32 = if cfg!(test) { 1 } else { 6 };

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct LoopKey {
    trie: u64,
    node: NodeId,
    lead: Option<u64>,
    body: u64,
    /// The counts, as far as one token can tell them apart.
    min: u32,
    max: u32,
    /// The bytes by which a token may leave.
    leaving: ByteSet,
}

#[derive(Debug)]
pub(super) struct LoopTokens {
    /// The tokens that end inside the loop. `farthest` is counted from the loop's own length.
    pub inside: Mask,
    /// The other tokens, each by what is left of it at a point where the loop can end.
    pub exits: Trie,
    /// More such points, as nodes of the trie that was walked. Their labels are past the loop.
    pub large_exits: Vec<NodeId>,
}

impl LoopTokens {
    pub fn bytes(&self) -> usize {
        self.inside.bytes() + self.exits.bytes() + self.large_exits.len() * 4
    }
}

impl Masker {
    /// The tokens below `node` for `lead` and then the loop that is `item`'s head. The lead is
    /// `END`, or a branch such as the first letter of a name.
    pub(super) fn loop_tokens(
        &mut self,
        context: Context,
        trie: &Trie,
        node: NodeId,
        lead: Term,
        item: Item,
    ) -> Limited<Arc<LoopTokens>> {
        let automaton = &mut self.automaton;
        let Node::Repeat { body, min, max } = automaton.terms.node(item.head) else {
            unreachable!("the head is a loop");
        };
        // A head's text is never empty, so its first round needs no minimum.
        let min = if lead == Term::END && min == 1 { 0 } else { min };
        let (own_bytes, following) =
            (automaton.first_bytes(body)?, automaton.first_bytes(item.tail)?);
        // To be shared among places, a loop is left by any byte but its own. One with a closing
        // quote or the like has few such places and very many such exits, so it keeps only its own.
        let mut leaving = following;
        if own_bytes.len() < WIDE || following.len() > 2 {
            leaving |= !own_bytes;
        }
        let mut shape_id = |term| {
            *self
                .shapes
                .entry(term)
                .or_insert_with(|| context.shared.shape_id(automaton.shape(term)))
        };
        let key = LoopKey {
            trie: trie.id,
            node,
            lead: (lead != Term::END).then(|| shape_id(lead)),
            body: shape_id(body),
            min: min.min(trie.depth as u32),
            max: if max as usize >= trie.depth { UNBOUNDED } else { max },
            leaving,
        };
        if let Some(known) = context.shared.known_loop(&key) {
            return Ok(known);
        }
        let rounds = automaton.terms.repeat(body, min, max);
        let head = automaton.terms.seq(lead, rounds);
        let tokens = Arc::new(self.walk_loop(context, trie, node, head, body, leaving)?);
        context.shared.keep_loop(key, tokens.clone());
        Ok(tokens)
    }

    /// The kinds of characters of which each is a whole round of a loop.
    fn whole_rounds(&mut self, body: Term) -> Limited<Kinds> {
        let automaton = &mut self.automaton;
        let mut ascii = ByteSet::default();
        for byte in automaton.first_bytes(body)?.iter().take_while(u8::is_ascii) {
            let next = automaton.next(body, byte)?;
            if automaton.terms.is_accepting(next) {
                ascii.insert(byte);
            }
        }
        let kinds = Kinds::covered_by(ascii);
        for sequence in Utf8Sequences::new('\u{80}', char::MAX) {
            let mut states = vec![body];
            for range in sequence.as_slice() {
                let steps = states
                    .iter()
                    .flat_map(|&state| (range.start..=range.end).map(move |byte| (state, byte)));
                states = steps
                    .map(|(state, byte)| automaton.next(state, byte))
                    .collect::<Limited<_>>()?;
                states.sort_unstable();
                states.dedup();
            }
            if !states.iter().all(|&state| automaton.terms.is_accepting(state)) {
                return Ok(kinds);
            }
        }
        Ok(kinds.with(Kinds::NON_ASCII))
    }

    /// The tokens that stay in the loop, and the nodes at which one may leave it.
    fn inside_and_exits(
        &mut self,
        trie: &Trie,
        start: NodeId,
        head: Term,
        body: Term,
        leaving: ByteSet,
    ) -> Limited<(Mask, Vec<NodeId>)> {
        let (mut inside, mut exits) = (Mask::default(), Vec::new());
        let Some(sweep) = Sweep::if_worthwhile(&mut self.automaton, trie, start, head)? else {
            walk(&mut self.automaton, trie, start, head, |automaton, node, term| {
                inside.admit(trie.tokens_at(node), automaton.terms.shortest(term));
                if automaton.terms.is_accepting(term) {
                    exits
                        .extend(trie.children(node).filter(|c| leaving.contains(c.0)).map(|c| c.1));
                }
                Ok(true)
            })?;
            return Ok((inside, exits));
        };
        let rounds = self.whole_rounds(body)?;
        let depth = sweep.start_depth() + 1;
        sweep.admit(&mut self.automaton, &mut inside, |automaton, stop, before, after| {
            let terms = &automaton.terms;
            // Before its first byte, the loop is the caller's to skip.
            if leaving.contains(stop.label()) && terms.is_accepting(before) && stop.depth() > depth
            {
                exits.push(stop.node);
            }
            stop.size > SLIGHT_SUBTREE
                && matches!(terms.node(after), Node::Repeat { body: same, max, .. }
                    if same == body && trie.stays_within(stop.node, rounds, max))
        })?;
        // A token that was added unseen may end three bytes short of a whole character.
        inside.farthest = inside.farthest.saturating_add(3);
        Ok((inside, exits))
    }

    fn walk_loop(
        &mut self,
        context: Context,
        trie: &Trie,
        start: NodeId,
        head: Term,
        body: Term,
        leaving: ByteSet,
    ) -> Limited<LoopTokens> {
        let (mut inside, exits) = self.inside_and_exits(trie, start, head, body, leaving)?;
        inside.farthest = inside.farthest.saturating_sub(self.automaton.terms.shortest(head));

        self.automaton.spend(exits.len() / 4)?;
        let word_count = context.vocabulary.mask_words();
        let inside = context.shared.compact(inside, word_count);
        let is_inside = match &inside.layers[..] {
            [only] => only.clone(),
            _ => inside.to_bits(word_count),
        };
        let (mut large_exits, mut bytes, mut endings) = (Vec::new(), Vec::new(), Vec::new());
        for exit in exits {
            match trie.tokens_from(exit).iter().filter(|&&t| !is_inside.contains(t)).count() {
                0 => {}
                1..=LARGE_EXIT => trie.for_each_ending(exit, |ending, token| {
                    if !is_inside.contains(token) {
                        endings.push((bytes.len()..bytes.len() + ending.len(), token));
                        bytes.extend_from_slice(ending);
                    }
                }),
                _ => large_exits.push(exit),
            }
        }
        Ok(LoopTokens {
            inside,
            exits: Trie::new(endings.into_iter().map(|(span, token)| (&bytes[span], token))),
            large_exits,
        })
    }
}
