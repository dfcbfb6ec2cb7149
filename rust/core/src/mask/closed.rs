//! Masks of a string that is under a ban: a loop and its closing quote, less some texts.
//!
//! Such a state allows what the string alone would, less the tokens that the ban bars. Those depend
//! on neither the string's length nor its place, so all the schemas with one ban share them.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::recipe::{Bits, Mask};
use super::{Context, Masker, walk};
use crate::automaton::{Automaton, Item, Node, Term};
use crate::error::Limited;
use crate::expr::ByteSet;
use crate::vocabulary::kinds::Kinds;
use crate::vocabulary::trie::{NodeId, ROOT, Trie};

/// An item with so many first bytes takes longer to walk than to look up by its structure.
const WORTH_SHARING: u32 = if cfg!(test) { 3 } else { 40 };

/// What one item of the excluded texts does to the tokens of a string.
#[derive(Debug)]
pub(super) struct Exceptions {
    barred: Mask,
    /// After these the string can't simply be closed, but may have another way to its end.
    doubtful: Vec<u32>,
}

impl Exceptions {
    pub fn bytes(&self) -> usize {
        self.barred.bytes() + self.doubtful.capacity() * 4
    }
}

#[derive(Debug, Default)]
pub(super) struct KnownExceptions {
    /// By a string with no cap, and an item. `None` means that it is no string after all.
    by_item: FxHashMap<(Term, Item), Option<Arc<Exceptions>>>,
    /// By the ids of some layers, and of those that are taken out of them.
    differences: FxHashMap<[SmallVec<[u64; 4]>; 2], Arc<Bits>>,
}

/// A state that is a string under a ban.
pub(crate) struct Closed {
    /// The state without the ban. A token that is neither barred nor doubtful leaves both alike.
    pub relaxed: Term,
    /// In order.
    pub doubtful: Vec<u32>,
    barred: Mask,
}

impl Masker {
    pub fn as_closed(&mut self, context: Context, term: Term) -> Limited<Option<Closed>> {
        let (head, tail) = self.automaton.terms.head_and_tail(term);
        let Some((kept, none)) = self.automaton.as_exclusion(head) else { return Ok(None) };
        if self.narrow_exclusion(head)?.is_some() || self.automaton.has_rules(head) {
            return Ok(None);
        }
        let Some(string) = self.automaton.uncounted(kept)? else { return Ok(None) };
        if self.automaton.terms.is_accepting(string) {
            return Ok(None);
        }
        let (mut barred, mut doubtful) = (Mask::default(), Vec::new());
        doubtful.extend(context.vocabulary.spelling(false).trie.tokens_at(ROOT));
        for index in self.automaton.items(none)? {
            let Some(found) = self.exceptions(context, string, self.automaton.item(index))? else {
                return Ok(None);
            };
            barred.include(&found.barred);
            doubtful.extend(&found.doubtful);
        }
        doubtful.sort();
        doubtful.dedup();
        Ok(Some(Closed { relaxed: self.automaton.terms.seq(kept, tail), doubtful, barred }))
    }

    pub(super) fn closed_mask(&mut self, context: Context, term: Term) -> Limited<Option<Mask>> {
        let Some(Closed { relaxed, doubtful, barred }) = self.as_closed(context, term)? else {
            return Ok(None);
        };
        let mut mask = Mask::clone(&*self.mask(context, relaxed, false)?);
        self.take_out(context, &mut mask, &barred);
        let (automaton, spelling) = (&mut self.automaton, context.vocabulary.spelling(false));
        let lifted = if doubtful.is_empty() { None } else { automaton.lifted(term)? };
        for token in doubtful {
            // States with no count are the same at every step, and so are known.
            let text = spelling.text(token).unwrap_or_default();
            let mut next = automaton.run(lifted.map_or(term, |lifted| lifted.term), text)?;
            let longest = lifted.map(|lifted| lifted.longest_token(automaton.terms.shortest(next)));
            if next.is_live()
                && longest.is_some_and(|most| most.is_none_or(|most| text.len() > most))
            {
                next = automaton.run(term, text)?;
            }
            match next {
                Term::DEAD => mask.cleared.push(token),
                _ => mask.admit(&[], automaton.terms.shortest(next)),
            }
        }
        Ok(Some(mask))
    }

    fn take_out(&mut self, context: Context, mask: &mut Mask, barred: &Mask) {
        mask.cleared.extend(&barred.tokens);
        mask.tokens.retain(|&token| !barred.layers.iter().any(|layer| layer.contains(token)));
        if barred.layers.is_empty() || mask.layers.is_empty() {
            return;
        }
        let ids = [&*mask, barred].map(|mask| mask.layers.iter().map(|layer| layer.id).collect());
        let bits = self.exceptions.differences.entry(ids).or_insert_with(|| {
            let mut words = vec![0; context.vocabulary.mask_words()].into_boxed_slice();
            Mask { layers: mask.layers.clone(), ..Mask::default() }.write(&mut words);
            for layer in &barred.layers {
                words.iter_mut().zip(&layer.words).for_each(|(word, bits)| *word &= !bits);
            }
            self.mask_bytes += 128 + words.len() * 4;
            Bits::new(words)
        });
        mask.layers = [bits.clone()].into_iter().collect();
    }

    fn exceptions(
        &mut self,
        context: Context,
        string: Term,
        item: Item,
    ) -> Limited<Option<Arc<Exceptions>>> {
        if let Some(known) = self.exceptions.by_item.get(&(string, item)) {
            return Ok(known.clone());
        }
        let trie = &context.vocabulary.spelling(false).trie;
        let excluded = self.automaton.terms.item_state(item.head, item.tail);
        let is_shared = self.automaton.first_bytes(item.head)?.len() >= WORTH_SHARING;
        let key =
            is_shared.then(|| [string, excluded].map(|term| self.shapes_in_turn(context, term)));
        let mut found = key.as_ref().and_then(|key| context.shared.known_exceptions(key));
        if found.is_none() {
            found = self.walk_exceptions(context, trie, string, excluded)?.map(Arc::new);
            match (key, &found) {
                (Some(key), Some(found)) => context.shared.keep_exceptions(key, found.clone()),
                _ => self.mask_bytes += found.as_ref().map_or(0, |found| found.bytes()),
            }
        }
        self.mask_bytes += 32;
        self.exceptions.by_item.insert((string, item), found.clone());
        Ok(found)
    }

    /// The shapes of the parts of a sequence. The items of a ban have their largest part in common.
    fn shapes_in_turn(&mut self, context: Context, term: Term) -> Vec<u64> {
        const MOST_PARTS: usize = 16;
        let (automaton, mut shapes, mut pending) = (&self.automaton, Vec::new(), vec![term]);
        while let Some(part) = pending.pop() {
            match automaton.terms.node(part) {
                Node::Seq(head, tail) if shapes.len() + pending.len() < MOST_PARTS => {
                    pending.extend([tail, head])
                }
                _ => {
                    let shape_id = || context.shared.shape_id(automaton.shape(part));
                    shapes.push(*self.shapes.entry(part).or_insert_with(shape_id));
                }
            }
        }
        shapes
    }

    fn walk_exceptions(
        &mut self,
        context: Context,
        trie: &Trie,
        string: Term,
        excluded: Term,
    ) -> Limited<Option<Exceptions>> {
        let (automaton, mut barred, mut doubtful) =
            (&mut self.automaton, Mask::default(), Vec::new());
        let wide_text = &mut self.havens.wide_text;
        // Level by level, so that the nodes that wait are fetched from memory together.
        let mut pending = VecDeque::<(NodeId, Term, Term)>::from([(ROOT, string, excluded)]);
        let (mut visited, mut idle) = (0, SmallVec::<[((Term, Term), Kinds); 4]>::new());
        while let Some((node, kept, none)) = pending.pop_front() {
            // Most of a vocabulary is the rest of a word that begins no phrase.
            let stays_idle = |&(states, kinds): &(_, Kinds)| {
                states == (kept, none) && trie.kinds_below(node).are_among(kinds)
            };
            if trie.is_leaf(node) || idle.iter().any(stays_idle) {
                continue;
            }
            visited += 1;
            automaton.spend(usize::from(visited % walk::NODES_PER_UNIT == 0))?;
            // What follows the string may take tokens that the ban goes on to bar.
            if automaton.terms.is_accepting(kept) {
                return Ok(None);
            }
            for (label, child) in trie.children_among(node, automaton.peek_first_bytes(none)?) {
                let before = (kept, none);
                let (kept, none) = (automaton.next(kept, label)?, automaton.next(none, label)?);
                if !kept.is_live() || !none.is_live() {
                    continue;
                }
                if !automaton.ends_before(kept, none) {
                    if !automaton.product(&[kept], none)?.is_live() {
                        barred.admit(trie.tokens_from(child), 0);
                        continue;
                    }
                    doubtful.extend(trie.tokens_at(child));
                } else if before == (kept, none)
                    && idle.iter().all(|known| known.0 != before)
                    && idle.len() < idle.inline_size()
                {
                    idle.push((before, idle_kinds(automaton, before)?));
                }
                let is_harmless = !label.is_ascii()
                    && trie.kinds_below(child).are_among(Kinds::NON_ASCII)
                    && wide_text.is_harmless(automaton, string, (kept, none))?;
                if kept != Term::END && !is_harmless {
                    trie.prefetch(child);
                    pending.push_back((child, kept, none));
                }
            }
        }
        let barred = context.shared.compact(barred, context.vocabulary.mask_words());
        Ok(Some(Exceptions { barred, doubtful }))
    }
}

/// The kinds of ASCII bytes that leave both states as they are.
fn idle_kinds(automaton: &mut Automaton, (kept, none): (Term, Term)) -> Limited<Kinds> {
    let mut idle = ByteSet::default();
    for byte in 0..0x80 {
        if (automaton.next(kept, byte)?, automaton.next(none, byte)?) == (kept, none) {
            idle.insert(byte);
        }
    }
    Ok(Kinds::covered_by(idle))
}
