//! Owns the caches of one vocabulary, and keeps them within a budget.
//!
//! Each constraint's states and masks live in a *generation*. When the budget is passed, every
//! generation is retired. A matcher notices after its next token and carries its one state over into
//! a new generation, and the old one is freed when the last matcher has left.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashMap;

use crate::automaton::Lowered;
use crate::budget::{Planner, Plans};
use crate::error::Result;
use crate::mask::{Context, Masker, SharedMasks};
use crate::sync::{lock, unique_id};
use crate::vocabulary::Vocabulary;

/// Each holds a trie of its own.
const SIBLINGS_KEPT: usize = 8;

/// A vocabulary with the caches of every constraint that is used on it. Threads may share it.
#[derive(Debug)]
pub struct Engine {
    vocabulary: Vocabulary,
    shared: SharedMasks,
    /// The current generation of each compiled constraint.
    generations: Mutex<FxHashMap<u64, Arc<Generation>>>,
    generation_bytes: AtomicUsize,
    budget: AtomicUsize,
    /// For end tokens that change which ids are text. The newest is last.
    siblings: Mutex<Vec<Arc<Engine>>>,
}

/// A constraint lowered for one vocabulary, before any state was visited.
#[derive(Debug)]
pub(crate) struct Compiled {
    id: u64,
    pub engine: Weak<Engine>,
    pub lowered: Arc<Lowered>,
}

#[derive(Debug)]
pub(crate) struct Generation {
    pub id: u64,
    pub caches: Mutex<Caches>,
    is_retired: AtomicBool,
    /// This generation's share of `Engine::generation_bytes`.
    charged: AtomicUsize,
}

#[derive(Debug)]
pub(crate) struct Caches {
    pub masker: Masker,
    plans: Plans,
}

impl Caches {
    #[inline]
    pub fn planner(&mut self) -> Planner<'_> {
        Planner { masker: &mut self.masker, plans: &mut self.plans }
    }
}

impl Generation {
    #[inline]
    pub fn is_retired(&self) -> bool {
        self.is_retired.load(Ordering::Relaxed)
    }
}

impl Compiled {
    pub fn new(engine: &Arc<Engine>, lowered: Arc<Lowered>) -> Self {
        Compiled { id: unique_id(), engine: Arc::downgrade(engine), lowered }
    }
}

impl Drop for Compiled {
    fn drop(&mut self) {
        let Some(engine) = self.engine.upgrade() else { return };
        let mut generations = lock(&engine.generations);
        if let Some(generation) = generations.remove(&self.id) {
            engine
                .generation_bytes
                .fetch_sub(generation.charged.load(Ordering::Relaxed), Ordering::Relaxed);
        }
    }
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

    pub(crate) fn generation(&self, compiled: &Compiled) -> Arc<Generation> {
        let mut generations = lock(&self.generations);
        let current = generations.entry(compiled.id).or_insert_with(|| {
            let Lowered { automaton, spellable, .. } = &*compiled.lowered;
            Arc::new(Generation {
                id: unique_id(),
                caches: Mutex::new(Caches {
                    masker: Masker::new(automaton.clone(), *spellable),
                    plans: Plans::default(),
                }),
                is_retired: AtomicBool::new(false),
                charged: AtomicUsize::new(0),
            })
        });
        current.clone()
    }

    /// Runs one step's work on a generation, and accounts for what it added.
    #[inline]
    pub(crate) fn with_caches<T>(
        &self,
        generation: &Generation,
        work: impl FnOnce(&mut Caches) -> T,
    ) -> T {
        let mut caches = lock(&generation.caches);
        caches.masker.automaton.begin_step();
        let outcome = work(&mut caches);
        let bytes = caches.masker.bytes() + caches.plans.bytes;
        drop(caches);
        if bytes > generation.charged.load(Ordering::Relaxed) {
            self.charge(generation, bytes);
        }
        self.keep_to_budget();
        outcome
    }

    #[cold]
    fn charge(&self, generation: &Generation, bytes: usize) {
        // Charging ahead spares most steps this lock.
        let bytes = bytes + bytes / 16;
        let _not_while_evicting = lock(&self.generations);
        if !generation.is_retired() {
            let before = generation.charged.fetch_max(bytes, Ordering::Relaxed);
            self.generation_bytes.fetch_add(bytes.saturating_sub(before), Ordering::Relaxed);
        }
    }

    #[inline]
    fn keep_to_budget(&self) {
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
            let mut caches = lock(&generation.caches);
            caches.masker.forget();
            caches.plans = Plans::default();
        }
    }
}
