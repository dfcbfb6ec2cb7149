//! The tokens of a loop, such as a string's body, a run of spaces or a name.
//!
//! They don't depend on what follows the loop, except for the few that leave it. So one pass over
//! the vocabulary serves every place, in every constraint, where the same loop stands.

use std::sync::Arc;

use super::recipe::{Mask, set};
use super::walk::walk;
use super::{Context, Masker};
use crate::automaton::{Automaton, Item, Node, Term, UNBOUNDED};
use crate::error::Limited;
use crate::expr::ByteSet;
use crate::vocabulary::Spelling;
use crate::vocabulary::silhouettes::Twin;
use crate::vocabulary::trie::{NodeId, Trie};

/// An exit with more tokens than this stays where it is, instead of being copied.
const LARGE_EXIT: usize = if cfg!(test) { 2 } else { 24 };
/// So many are quicker to read than a whole vocabulary is to skim.
const FEW_LONG_TOKENS: usize = if cfg!(test) { 100 } else { 1500 };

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
    exits: Exits,
}

#[derive(Debug)]
enum Exits {
    /// Where the loop may be left: nodes whose labels are past it.
    Nodes(Vec<NodeId>),
    /// The loop was skimmed, below a node of this depth.
    Unread { depth: usize },
}

impl Reach {
    pub fn bytes(&self) -> usize {
        let exits = if let Exits::Nodes(nodes) = &self.exits { nodes.capacity() } else { 0 };
        self.inside.bytes() + exits * 4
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

/// Where a loop's tokens are looked for: strictly below a node.
#[derive(Debug, Clone, Copy)]
pub(super) struct Site<'a> {
    pub context: Context<'a>,
    pub spelling: &'a Spelling,
    pub trie: &'a Trie,
    pub node: NodeId,
}

impl Site<'_> {
    fn twin(&self) -> Option<Twin> {
        let is_of_tokens = self.trie.id == self.spelling.trie.id;
        is_of_tokens.then(|| self.spelling.silhouettes.twin_of_node(self.node))?
    }
}

/// A repeat's parts.
#[derive(Debug, Clone, Copy)]
struct Loop {
    body: Term,
    min: u32,
    max: u32,
}

impl Loop {
    fn uncapped(self) -> Loop {
        Loop { max: UNBOUNDED, ..self }
    }

    fn term(self, automaton: &mut Automaton) -> Term {
        automaton.terms.repeat(self.body, self.min, self.max)
    }
}

impl Masker {
    /// The tokens of the loop that is `item`'s head. No byte may both begin a round and begin the
    /// tail.
    pub(super) fn loop_tokens(&mut self, site: Site, item: Item) -> Limited<Arc<LoopTokens>> {
        let Node::Repeat { body, min, max } = self.automaton.terms.node(item.head) else {
            unreachable!("the head is a loop");
        };
        // A head's text is never empty, so its first round needs no minimum.
        let min = if min == 1 { 0 } else { min };
        let max = if max >= site.trie.height(site.node) { UNBOUNDED } else { max };
        let leaving = self.automaton.peek_first_bytes(item.tail)?;
        self.tokens_leaving_by(site, Loop { body, min, max }, leaving)
    }

    #[inline]
    fn loop_key(&mut self, site: Site, Loop { body, min, max }: Loop) -> LoopKey {
        let shape_id = || site.context.shared.shape_id(self.automaton.shape(body));
        let body = *self.shapes.entry(body).or_insert_with(shape_id);
        let min = min.min(site.trie.height(site.node));
        LoopKey { trie: site.trie.id, node: site.node, body, min, max }
    }

    fn tokens_leaving_by(
        &mut self,
        site: Site,
        rounds: Loop,
        leaving: ByteSet,
    ) -> Limited<Arc<LoopTokens>> {
        let (key, shared, trie) = (self.loop_key(site, rounds), site.context.shared, site.trie);
        if let Some(known) = shared.known_loop(key, leaving) {
            return Ok(known);
        }
        let reach = self.reach(site, rounds)?;
        let inside = reach.inside.clone();
        let tokens = match &reach.exits {
            Exits::Nodes(exits) => {
                self.automaton.spend(exits.len() / 4)?;
                let taken = exits.iter().filter(|&&exit| leaving.contains(trie.label(exit)));
                let (large_exits, small): (Vec<_>, Vec<_>) =
                    taken.partition(|&&exit| trie.tokens_from(exit).len() > LARGE_EXIT);
                let exits = shared.keep_trie(trie.of_endings(&small));
                LoopTokens { inside, exits, large_exits, latest_exit: u32::MAX }
            }
            &Exits::Unread { depth } => {
                let (exits, latest_exit) = self.read_exits(site, depth, rounds, leaving)?;
                LoopTokens { inside, exits, large_exits: Vec::new(), latest_exit }
            }
        };
        Ok(shared.keep_loop(key, leaving, tokens))
    }

    fn reach(&mut self, site: Site, rounds: Loop) -> Limited<Arc<Reach>> {
        let (key, Site { context, spelling, trie, node }) = (self.loop_key(site, rounds), site);
        if let Some(known) = context.shared.known_reach(key) {
            return Ok(known);
        }
        let (head, mut inside) = (rounds.term(&mut self.automaton), Mask::default());
        let exits = match site.twin() {
            Some(Twin { depth, .. }) if self.takes_letters(spelling, head)? => {
                // A minimum keeps tokens from leaving, and none from ending inside.
                if rounds.min > 0 {
                    return self.reach(site, Loop { min: 0, ..rounds });
                }
                if let Some(inside) = self.inside_under_cap(site, depth, rounds)? {
                    let reach = Reach { inside, exits: Exits::Unread { depth } };
                    return Ok(context.shared.keep_reach(key, reach));
                }
                self.add_plainly(context, spelling, node, head, &mut inside)?;
                Exits::Unread { depth }
            }
            _ => {
                let (mut exits, others) = (Vec::new(), !self.automaton.first_bytes(head)?);
                walk(&mut self.automaton, trie, node, head, |automaton, node, term| {
                    inside.admit(trie.tokens_at(node), automaton.terms.shortest(term));
                    if automaton.terms.is_accepting(term) {
                        exits.extend(trie.children_among(node, others).map(|(_, child)| child));
                    }
                    Ok(true)
                })?;
                Exits::Nodes(exits)
            }
        };
        inside.farthest = inside.farthest.saturating_sub(self.automaton.terms.shortest(head));
        let inside = context.shared.compact(inside, context.vocabulary.mask_words());
        Ok(context.shared.keep_reach(key, Reach { inside, exits }))
    }

    /// A round takes at least a byte, so a cap concerns only longer tokens. If those are few: the
    /// tokens inside the loop without its cap, less the ones that don't fit.
    fn inside_under_cap(
        &mut self,
        site: Site,
        depth: usize,
        rounds: Loop,
    ) -> Limited<Option<Mask>> {
        let Site { context, spelling, .. } = site;
        if rounds.max == UNBOUNDED {
            return Ok(None);
        }
        let long = spelling.tokens_longer_than(depth + rounds.max as usize);
        if long.len() > FEW_LONG_TOKENS {
            return Ok(None);
        }
        let word_count = context.vocabulary.mask_words();
        let mut inside = self.reach(site, rounds.uncapped())?.inside.clone();
        let (bits, head) = (inside.to_bits(word_count), rounds.term(&mut self.automaton));
        self.automaton.spend(long.len())?;
        for &token in long.iter().filter(|&&token| bits.contains(token)) {
            let text = &spelling.text(token).unwrap_or_default()[depth..];
            inside.cleared.extend((!self.automaton.run(head, text)?.is_live()).then_some(token));
        }
        Ok(Some(context.shared.without_cleared(inside, word_count)))
    }

    /// The exits of a loop that many tokens enter, and how late the latest is. Only the tokens
    /// that hold a byte to leave by are read.
    fn read_exits(
        &mut self,
        site: Site,
        depth: usize,
        rounds: Loop,
        leaving: ByteSet,
    ) -> Limited<(Arc<Trie>, u32)> {
        // Tokens leave early, so that nearly every cap has the exits of none at all.
        if rounds.max != UNBOUNDED {
            let uncapped = self.tokens_leaving_by(site, rounds.uncapped(), leaving)?;
            if uncapped.latest_exit <= rounds.max {
                return Ok((uncapped.exits.clone(), uncapped.latest_exit));
            }
        }
        let Site { context, spelling, trie, node } = site;
        let text_of = |token| spelling.text(token).unwrap_or_default();
        let path =
            trie.tokens_from(node).first().map_or(&[][..], |&token| &text_of(token)[..depth]);
        let mut is_read = vec![0; context.vocabulary.mask_words()];
        let (automaton, mut endings, mut latest) = (&mut self.automaton, Vec::new(), 0);
        let head = rounds.term(automaton);
        for holders in leaving.iter().map(|byte| spelling.tokens_going_on_with(byte)) {
            automaton.spend(holders.len() / 8)?;
            for &token in holders {
                let is_repeated = is_read[token as usize / 32] >> (token % 32) & 1 != 0;
                if is_repeated || !text_of(token).iter().take(depth).eq(path) {
                    continue;
                }
                set(&mut is_read, token);
                let mut state = head;
                for (place, &byte) in (0..).zip(&text_of(token)[depth..]) {
                    if place > 0 && leaving.contains(byte) && automaton.terms.is_accepting(state) {
                        endings.push((token, depth as u32 + place));
                        latest = latest.max(place);
                    }
                    state = automaton.next(state, byte)?;
                    if !state.is_live() {
                        break;
                    }
                }
            }
        }
        Ok((context.shared.trie_of_endings(spelling, endings), latest))
    }
}
