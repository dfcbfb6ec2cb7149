//! The tokens of a loop, such as a string's body, a run of spaces or a name.
//!
//! They don't depend on what follows the loop, except for the few that leave it. So one pass over
//! the vocabulary serves every place, in every constraint, where the same loop stands.

use std::sync::Arc;

use super::recipe::{Mask, set};
use super::walk::walk;
use super::{Context, Masker};
use crate::automaton::{Item, Node, Term, UNBOUNDED};
use crate::error::Limited;
use crate::expr::ByteSet;
use crate::vocabulary::Spelling;
use crate::vocabulary::trie::{NodeId, ROOT, Trie};

/// An exit with more tokens than this stays where it is, instead of being copied.
const LARGE_EXIT: usize = if cfg!(test) { 2 } else { 24 };

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct LoopKey {
    trie: u64,
    node: NodeId,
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
    pub exits: Arc<Trie>,
    /// More such points, as nodes of the trie that was walked. Their labels are past the loop.
    pub large_exits: Vec<NodeId>,
}

impl LoopTokens {
    pub fn bytes(&self) -> usize {
        self.inside.bytes() + self.large_exits.len() * 4
    }
}

impl Masker {
    /// The tokens below `node` for the loop that is `item`'s head.
    pub(super) fn loop_tokens(
        &mut self,
        context: Context,
        spelling: &Spelling,
        trie: &Trie,
        node: NodeId,
        item: Item,
    ) -> Limited<Arc<LoopTokens>> {
        let automaton = &mut self.automaton;
        let Node::Repeat { body, min, max } = automaton.terms.node(item.head) else {
            unreachable!("the head is a loop");
        };
        // A head's text is never empty, so its first round needs no minimum.
        let min = if min == 1 { 0 } else { min };
        let leaving = automaton.first_bytes(item.tail)?;
        let shape_id = || context.shared.shape_id(automaton.shape(body));
        let key = LoopKey {
            trie: trie.id,
            node,
            body: *self.shapes.entry(body).or_insert_with(shape_id),
            min: min.min(trie.height(node)),
            max: if max >= trie.height(node) { UNBOUNDED } else { max },
            leaving,
        };
        if let Some(known) = context.shared.known_loop(&key) {
            return Ok(known);
        }
        let head = automaton.terms.repeat(body, min, max);
        let is_whole_vocabulary = (trie.id, node) == (spelling.trie.id, ROOT);
        let mut tokens = if is_whole_vocabulary && self.takes_letters(spelling, body)? {
            self.skim_loop(context, spelling, head, leaving)?
        } else {
            self.walk_loop(context, trie, node, head, leaving)?
        };
        let inside = &mut tokens.inside;
        inside.farthest = inside.farthest.saturating_sub(self.automaton.terms.shortest(head));
        let tokens = Arc::new(tokens);
        context.shared.keep_loop(key, tokens.clone());
        Ok(tokens)
    }

    fn walk_loop(
        &mut self,
        context: Context,
        trie: &Trie,
        start: NodeId,
        head: Term,
        leaving: ByteSet,
    ) -> Limited<LoopTokens> {
        let (mut inside, mut exits) = (Mask::default(), Vec::new());
        walk(&mut self.automaton, trie, start, head, |automaton, node, term| {
            inside.admit(trie.tokens_at(node), automaton.terms.shortest(term));
            if automaton.terms.is_accepting(term) {
                exits.extend(trie.children_among(node, leaving).map(|(_, child)| child));
            }
            Ok(true)
        })?;
        self.automaton.spend(exits.len() / 4)?;
        let (large_exits, small): (Vec<_>, Vec<_>) =
            exits.into_iter().partition(|&exit| trie.tokens_from(exit).len() > LARGE_EXIT);
        let (mut bytes, mut endings) = (Vec::new(), Vec::new());
        for exit in small {
            trie.for_each_ending(exit, |ending, token| {
                endings.push((bytes.len()..bytes.len() + ending.len(), token));
                bytes.extend_from_slice(ending);
            });
        }
        let exits = Trie::new(endings.into_iter().map(|(span, token)| (&bytes[span], token)));
        Ok(LoopTokens {
            inside: context.shared.compact(inside, context.vocabulary.mask_words()),
            exits: context.shared.keep_trie(exits),
            large_exits,
        })
    }

    /// For a loop that much of the vocabulary enters. Only the tokens that hold a byte to leave by
    /// are read.
    fn skim_loop(
        &mut self,
        context: Context,
        spelling: &Spelling,
        head: Term,
        leaving: ByteSet,
    ) -> Limited<LoopTokens> {
        let (mut inside, word_count) = (Mask::default(), context.vocabulary.mask_words());
        self.add_plainly(context, spelling, ROOT, head, &mut inside)?;
        let inside = context.shared.compact(inside, word_count);
        let mut is_settled = vec![0; word_count];
        inside.write(&mut is_settled);

        let (automaton, mut endings) = (&mut self.automaton, Vec::new());
        for holders in leaving.iter().map(|byte| spelling.tokens_going_on_with(byte)) {
            automaton.spend(holders.len() / 8)?;
            for &token in holders {
                if is_settled[token as usize / 32] >> (token % 32) & 1 != 0 {
                    continue;
                }
                set(&mut is_settled, token);
                let mut state = head;
                for (place, &byte) in (0..).zip(spelling.text(token).unwrap_or_default()) {
                    if place > 0 && leaving.contains(byte) && automaton.terms.is_accepting(state) {
                        endings.push((token, place));
                    }
                    state = automaton.next(state, byte)?;
                    if !state.is_live() {
                        break;
                    }
                }
            }
        }
        let exits = context.shared.trie_of_endings(spelling, endings);
        Ok(LoopTokens { inside, exits, large_exits: Vec::new() })
    }
}
