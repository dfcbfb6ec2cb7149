//! The tokens of a pair of states, by class. No count or debt is part of a table's key.
//!
//! After a space or a letter most pairs are alike, so tables share the large subtrees of the trie.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::Sieve;
use super::classes::{ClassId, Reached, Ways, is_edge};
use crate::error::Limited;
use crate::joint::{Effect, Pair};
use crate::mask::Mask;
use crate::vocabulary::trie::{NodeId, ROOT, Trie};

/// A subtree is shared if it lies no deeper than this, and has so many tokens.
const SHARED_DEPTH: usize = 2;
const WORTH_SHARING: usize = if cfg!(test) { 3 } else { 64 };

/// The tokens of one subtree that the driver allows.
#[derive(Debug, Default)]
pub(super) struct Chunk {
    pub entries: Vec<(u32, ClassId)>,
    pub below: Vec<Arc<Chunk>>,
    /// The tokens after which the sides can't end together, singly and as whole subtrees.
    lost: Vec<u32>,
    lost_from: Vec<NodeId>,
    /// These four include what is below.
    pub endings: Vec<u32>,
    pub hops: Vec<u32>,
    kept_count: usize,
    lost_count: usize,
    /// The entries whose token may begin or pay a phrase, once they were needed.
    pub touching: OnceLock<Vec<(u32, ClassId)>>,
}

impl Chunk {
    fn add_kept(&self, tokens: &mut Vec<u32>) {
        tokens.extend(self.entries.iter().map(|entry| entry.0));
        self.below.iter().for_each(|chunk| chunk.add_kept(tokens));
    }

    fn add_lost(&self, trie: &Trie, tokens: &mut Vec<u32>) {
        if self.lost_count > 0 {
            tokens.extend(&self.lost);
            self.lost_from.iter().for_each(|&node| tokens.extend(trie.tokens_from(node)));
            self.below.iter().for_each(|chunk| chunk.add_lost(trie, tokens));
        }
    }

    fn bytes(&self) -> usize {
        let numbers = self.lost.len() + self.lost_from.len() + self.endings.len() + self.hops.len();
        size_of::<Self>() + 64 + (self.entries.capacity() + self.below.len()) * 8 + numbers * 4
    }
}

#[derive(Debug, Clone)]
pub(super) struct Table {
    /// The tokens of all its classes.
    pub mask: Arc<Mask>,
    pub chunk: Arc<Chunk>,
}

#[derive(Debug, Default)]
pub(super) struct Tables {
    pub bytes: usize,
    /// By a pair, and by whether the token would open the text.
    whole: FxHashMap<(Pair, bool), Table>,
    /// By a trie, a node, and what the bytes up to that node have done.
    chunks: FxHashMap<(u64, NodeId, Pair, Effect), Arc<Chunk>>,
}

/// Gathers small numbers, each once.
#[derive(Default)]
struct Distinct {
    seen: Vec<bool>,
    numbers: Vec<u32>,
}

impl Extend<u32> for Distinct {
    #[inline]
    fn extend<I: IntoIterator<Item = u32>>(&mut self, numbers: I) {
        for number in numbers {
            if self.seen.len() <= number as usize {
                self.seen.resize(2 * number as usize + 64, false);
            }
            if !std::mem::replace(&mut self.seen[number as usize], true) {
                self.numbers.push(number);
            }
        }
    }
}

impl Sieve<'_> {
    /// `driver` is the mask of the driver alone.
    #[inline]
    pub(super) fn table(
        &mut self,
        pair: Pair,
        is_opening: bool,
        driver: Arc<Mask>,
    ) -> Limited<Table> {
        match self.factors.tables.whole.get(&(pair, is_opening)) {
            Some(known) => Ok(known.clone()),
            None => self.make_table(pair, is_opening, driver),
        }
    }

    #[inline(never)]
    fn make_table(&mut self, pair: Pair, is_opening: bool, mut mask: Arc<Mask>) -> Limited<Table> {
        let trie = &self.vocabulary.spelling(is_opening).trie;
        let reached = Reached { pair, effect: Effect::NONE, begins_at_edge: false };
        let chunk = self.make_chunk(trie, ROOT, 0, reached)?;
        let tables = &mut self.factors.tables;
        if chunk.lost_count > 0 {
            let mut own = Mask::default();
            if chunk.kept_count < chunk.lost_count {
                chunk.add_kept(&mut own.tokens);
            } else {
                own.clone_from(&mask);
                chunk.add_lost(trie, &mut own.cleared);
            }
            if !own.is_quick_to_write() {
                own = Mask::of_bits(own.to_bits(self.vocabulary.mask_words()), 0);
                tables.bytes += self.vocabulary.mask_words() * 4;
            }
            tables.bytes += own.bytes();
            mask = own.into();
        }
        let table = Table { mask, chunk };
        tables.whole.insert((pair, is_opening), table.clone());
        Ok(table)
    }

    fn shared_chunk(
        &mut self,
        trie: &Trie,
        node: NodeId,
        depth: usize,
        reached: Reached,
    ) -> Limited<Arc<Chunk>> {
        let key = (trie.id, node, reached.pair, reached.effect);
        if let Some(known) = self.factors.tables.chunks.get(&key) {
            return Ok(known.clone());
        }
        let chunk = self.make_chunk(trie, node, depth, reached)?;
        self.factors.tables.chunks.insert(key, chunk.clone());
        Ok(chunk)
    }

    fn make_chunk(
        &mut self,
        trie: &Trie,
        start: NodeId,
        depth: usize,
        reached: Reached,
    ) -> Limited<Arc<Chunk>> {
        let (mut chunk, mut latest, mut visited) = (Chunk::default(), None, 0);
        let mut pending = vec![(start, depth, reached)];
        while let Some((node, depth, reached)) = pending.pop() {
            visited += 1;
            let tokens = trie.tokens_at(node);
            if !tokens.is_empty() {
                let class = match latest {
                    Some((same, class)) if same == reached => class,
                    _ => latest.insert((reached, self.class_of(reached)?)).1,
                };
                match class {
                    Some(class) => chunk.entries.extend(tokens.iter().map(|&token| (token, class))),
                    None => chunk.lost.extend(tokens),
                }
            }
            if trie.is_leaf(node) {
                continue;
            }
            let first_bytes = self.solver.driver().first_bytes(reached.pair.driver)?;
            for (label, child) in trie.children(node).filter(|child| first_bytes.contains(child.0))
            {
                let driver = self.solver.driver().next(reached.pair.driver, label)?;
                if !driver.is_live() {
                    continue;
                }
                let Some((riders, more)) = self.solver.step_riders(reached.pair.riders, label)?
                else {
                    chunk.lost_from.push(child);
                    continue;
                };
                let next = Reached {
                    pair: Pair { driver, riders },
                    effect: self.solver.sum(reached.effect, more),
                    begins_at_edge: if depth == 0 {
                        is_edge(label)
                    } else {
                        reached.begins_at_edge
                    },
                };
                if depth < SHARED_DEPTH && trie.tokens_from(child).len() >= WORTH_SHARING {
                    chunk.below.push(self.shared_chunk(trie, child, depth + 1, next)?);
                } else {
                    pending.push((child, depth + 1, next));
                }
            }
        }
        self.solver.driver().spend(1 + visited / 4)?;
        Ok(self.summed_up(trie, chunk))
    }

    fn summed_up(&mut self, trie: &Trie, mut chunk: Chunk) -> Arc<Chunk> {
        let (mut classes, mut endings, mut hops) = <(Distinct, Distinct, Distinct)>::default();
        classes.extend(chunk.entries.iter().map(|entry| entry.1));
        for class in classes.numbers {
            let Ways { ending, hop } = self.factors.classes.get(class).1;
            endings.extend([ending]);
            hops.extend([hop]);
        }
        let lost_below = chunk.lost_from.iter().map(|&node| trie.tokens_from(node).len());
        chunk.lost_count = chunk.lost.len() + lost_below.sum::<usize>();
        chunk.kept_count = chunk.entries.len();
        for below in &chunk.below {
            endings.extend(below.endings.iter().copied());
            hops.extend(below.hops.iter().copied());
            chunk.lost_count += below.lost_count;
            chunk.kept_count += below.kept_count;
        }
        (chunk.endings, chunk.hops) = (endings.numbers, hops.numbers);
        self.factors.tables.bytes += chunk.bytes();
        Arc::new(chunk)
    }
}
