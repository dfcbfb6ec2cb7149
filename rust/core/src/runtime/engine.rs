//! Owns the caches of one vocabulary, and keeps them within a budget.
//!
//! Each constraint's states and masks live in a *generation*. When the budget is passed, every
//! generation is retired. A matcher notices after its next token and carries its one state over into
//! a new generation, and the old one is freed when the last matcher has left.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::generation::{Cache, Generation};
use crate::error::Result;
use crate::mask::{Context, SharedMasks};
use crate::sync::{Delay, lock, report};
use crate::vocabulary::Vocabulary;

/// Each holds a trie of its own.
const SIBLINGS_KEPT: usize = 8;

/// A vocabulary with the caches of every constraint that is used on it. Threads may share it.
#[derive(Debug)]
pub struct Engine {
    vocabulary: Vocabulary,
    shared: SharedMasks,
    /// The current generation of each compiled constraint.
    generations: Mutex<FxHashMap<u64, Arc<Generation<dyn Cache>>>>,
    generation_bytes: AtomicUsize,
    budget: AtomicUsize,
    /// For end tokens that change which ids are text. The newest is last.
    siblings: Mutex<Vec<Arc<Engine>>>,
}

impl Engine {
    pub fn new(vocabulary: Vocabulary) -> Arc<Self> {
        Arc::new(Engine {
            vocabulary,
            shared: SharedMasks::default(),
            generations: Mutex::default(),
            generation_bytes: AtomicUsize::new(0),
            budget: AtomicUsize::new(crate::error::limits::CACHE_BYTES),
            siblings: Mutex::default(),
        })
    }

    /// The engine for texts that these sorted ids end. It is this one, unless some is text.
    pub(super) fn ending_with(self: &Arc<Self>, end_tokens: &[u32]) -> Result<Arc<Self>> {
        let serves = |engine: &&Arc<Self>| engine.vocabulary.spells_alike_with(end_tokens);
        if let Some(engine) = [self].into_iter().chain(&*lock(&self.siblings)).find(serves) {
            return Ok(engine.clone());
        }
        report(Delay::Working);
        let sibling = Engine::new(self.vocabulary.rebuilt_with(end_tokens)?);
        sibling.set_cache_budget(self.cache_budget());
        let mut siblings = lock(&self.siblings);
        if siblings.len() == SIBLINGS_KEPT {
            siblings.remove(0);
        }
        siblings.push(sibling.clone());
        Ok(sibling)
    }

    #[inline]
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// Roughly the memory that the caches hold.
    pub fn cache_bytes(&self) -> usize {
        self.generation_bytes.load(Ordering::Relaxed) + self.shared.bytes()
    }

    pub fn cache_budget(&self) -> usize {
        self.budget.load(Ordering::Relaxed)
    }

    pub fn set_cache_budget(&self, bytes: usize) {
        self.budget.store(bytes, Ordering::Relaxed);
        lock(&self.siblings).iter().for_each(|sibling| sibling.set_cache_budget(bytes));
        self.keep_to_budget();
    }

    #[inline]
    pub(crate) fn context(&self) -> Context<'_> {
        Context { vocabulary: &self.vocabulary, shared: &self.shared }
    }

    /// Retires the generation of a lineage, and keeps its successor.
    pub(super) fn replace_generation(
        &self,
        lineage: u64,
        next: Option<Arc<Generation<dyn Cache>>>,
    ) {
        let mut generations = lock(&self.generations);
        let retired = match next {
            Some(next) => generations.insert(lineage, next),
            None => generations.remove(&lineage),
        };
        if let Some(retired) = &retired {
            retired.is_retired.store(true, Ordering::Relaxed);
            let charged = retired.charged.load(Ordering::Relaxed);
            self.generation_bytes.fetch_sub(charged, Ordering::Relaxed);
        }
        // Freeing a generation takes too long to do under the lock.
        drop(generations);
    }

    /// Accounts for a generation that now holds `bytes`. Call `keep_to_budget` once no lock is held.
    #[inline]
    pub(super) fn account(&self, generation: &Generation<dyn Cache>, bytes: usize) {
        if bytes > generation.charged.load(Ordering::Relaxed) {
            self.charge(generation, bytes);
        }
    }

    #[cold]
    fn charge(&self, generation: &Generation<dyn Cache>, bytes: usize) {
        // Charging ahead spares most steps this lock.
        let bytes = bytes + bytes / 16;
        let _not_while_evicting = lock(&self.generations);
        if !generation.is_retired() {
            let before = generation.charged.fetch_max(bytes, Ordering::Relaxed);
            self.generation_bytes.fetch_add(bytes.saturating_sub(before), Ordering::Relaxed);
        }
    }

    #[inline]
    pub(super) fn keep_to_budget(&self) {
        if self.cache_bytes() > self.cache_budget() {
            self.evict();
        }
    }

    #[cold]
    fn evict(&self) {
        let mut generations = lock(&self.generations);
        let retired = std::mem::take(&mut *generations);
        retired
            .values()
            .for_each(|generation| generation.is_retired.store(true, Ordering::Relaxed));
        self.generation_bytes.store(0, Ordering::Relaxed);
        drop(generations);
        self.shared.clear();
        // An idle matcher keeps its generation alive, but needs only the terms.
        for generation in
            retired.into_values().filter(|generation| Arc::strong_count(generation) > 1)
        {
            lock(&generation.caches).forget();
        }
    }
}
