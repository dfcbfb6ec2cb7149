//! The tokens of a loop, such as a string's body, a run of spaces or a name.
//!
//! They don't depend on what follows the loop, except for the few that leave it. So one pass over
//! the vocabulary serves every place, in every constraint, where the same loop stands.

use std::sync::Arc;

use super::recipe::{Mask, set};
use super::shared::Ending;
use super::walk::walk;
use super::{Context, Masker};
use crate::automaton::{Item, Node, Term, UNBOUNDED};
use crate::error::Limited;
use crate::vocabulary::Spelling;
use crate::vocabulary::trie::{NodeId, ROOT, Trie};

/// An exit with more tokens than this stays where it is, instead of being copied.
const LARGE_EXIT: usize = if cfg!(test) { 2 } else { 24 };

/// A loop at a node, whatever follows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LoopKey {
    trie: u64,
    node: NodeId,
    body: u64,
    /// The counts, as far as one token can tell them apart.
    min: u32,
    max: u32,
}

#[derive(Debug)]
pub(super) struct Reach {
    /// The tokens that end inside the loop. `farthest` is counted from the loop's own length.
    inside: Mask,
    /// Where the loop may be left: nodes whose labels are past it. `None` if it was skimmed.
    exits: Option<Vec<NodeId>>,
}

impl Reach {
    pub fn bytes(&self) -> usize {
        self.inside.bytes() + self.exits.as_ref().map_or(0, Vec::capacity) * 4
    }
}

/// A loop's tokens, for one set of bytes by which they may leave it.
#[derive(Debug)]
pub(super) struct LoopTokens {
    /// As in [`Reach`].
    pub inside: Mask,
    /// The other tokens, each by what is left of it at a point where the loop can end.
    pub exits: Arc<Trie>,
    /// More such points, as nodes of the trie that was walked. Their labels are past the loop.
    pub large_exits: Vec<NodeId>,
    /// No token leaves after more bytes than this.
    latest_exit: u32,
}

impl LoopTokens {
    pub fn bytes(&self) -> usize {
        self.inside.bytes() + self.large_exits.len() * 4
    }
}

impl Masker {
    /// The tokens below `node` for the loop that is `item`'s head. No byte may both begin a round
    /// and begin the tail.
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
        let leaving = automaton.peek_first_bytes(item.tail)?;
        let shape_id = || context.shared.shape_id(automaton.shape(body));
        let key = LoopKey {
            trie: trie.id,
            node,
            body: *self.shapes.entry(body).or_insert_with(shape_id),
            min: min.min(trie.height(node)),
            max: if max >= trie.height(node) { UNBOUNDED } else { max },
        };
        if let Some(known) = context.shared.known_loop(key, leaving) {
            return Ok(known);
        }
        let head = automaton.terms.repeat(body, min, max);
        let reach = match context.shared.known_reach(key) {
            Some(known) => known,
            None => {
                context.shared.keep_reach(key, self.reach(context, spelling, trie, node, head)?)
            }
        };
        let inside = reach.inside.clone();
        let tokens = match &reach.exits {
            Some(exits) => {
                self.automaton.spend(exits.len() / 4)?;
                let taken = exits.iter().filter(|&&exit| leaving.contains(trie.label(exit)));
                let (large_exits, small): (Vec<_>, Vec<_>) =
                    taken.partition(|&&exit| trie.tokens_from(exit).len() > LARGE_EXIT);
                let exits = context.shared.keep_trie(trie.of_endings(&small));
                LoopTokens { inside, exits, large_exits, latest_exit: u32::MAX }
            }
            None => {
                let (exits, latest_exit) =
                    self.skimmed_exits(context, spelling, Item { head, ..item })?;
                LoopTokens { inside, exits, large_exits: Vec::new(), latest_exit }
            }
        };
        Ok(context.shared.keep_loop(key, leaving, tokens))
    }

    fn reach(
        &mut self,
        context: Context,
        spelling: &Spelling,
        trie: &Trie,
        start: NodeId,
        head: Term,
    ) -> Limited<Reach> {
        let (mut inside, mut exits) = (Mask::default(), None);
        if (trie.id, start) == (spelling.trie.id, ROOT) && self.takes_letters(spelling, head)? {
            self.add_plainly(context, spelling, ROOT, head, &mut inside)?;
        } else {
            let (exits, others) = (exits.insert(Vec::new()), !self.automaton.first_bytes(head)?);
            walk(&mut self.automaton, trie, start, head, |automaton, node, term| {
                inside.admit(trie.tokens_at(node), automaton.terms.shortest(term));
                if automaton.terms.is_accepting(term) {
                    exits.extend(trie.children_among(node, others).map(|(_, child)| child));
                }
                Ok(true)
            })?;
        }
        inside.farthest = inside.farthest.saturating_sub(self.automaton.terms.shortest(head));
        Ok(Reach { inside: context.shared.compact(inside, context.vocabulary.mask_words()), exits })
    }

    /// The exits of a loop that much of the vocabulary enters, and how late the latest is.
    fn skimmed_exits(
        &mut self,
        context: Context,
        spelling: &Spelling,
        item: Item,
    ) -> Limited<(Arc<Trie>, u32)> {
        // Tokens leave early, so that nearly every count has the exits of no count at all.
        if let Node::Repeat { body, min, max } = self.automaton.terms.node(item.head)
            && max < spelling.trie.height(ROOT)
        {
            let head = self.automaton.terms.repeat(body, min, UNBOUNDED);
            let free =
                self.loop_tokens(context, spelling, &spelling.trie, ROOT, Item { head, ..item })?;
            if free.latest_exit <= max {
                return Ok((free.exits.clone(), free.latest_exit));
            }
        }
        let endings = self.endings(context, spelling, item)?;
        let latest = endings.iter().map(|ending| ending.1).max().unwrap_or(0);
        Ok((context.shared.trie_of_endings(spelling, endings), latest))
    }

    /// Only the tokens that hold a byte to leave by are read.
    fn endings(
        &mut self,
        context: Context,
        spelling: &Spelling,
        item: Item,
    ) -> Limited<Vec<Ending>> {
        let leaving = self.automaton.peek_first_bytes(item.tail)?;
        let mut is_read = vec![0; context.vocabulary.mask_words()];
        let (automaton, mut endings) = (&mut self.automaton, Vec::new());
        for holders in leaving.iter().map(|byte| spelling.tokens_going_on_with(byte)) {
            automaton.spend(holders.len() / 8)?;
            for &token in holders {
                if is_read[token as usize / 32] >> (token % 32) & 1 != 0 {
                    continue;
                }
                set(&mut is_read, token);
                let mut state = item.head;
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
        Ok(endings)
    }
}
