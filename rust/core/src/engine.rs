//! Owns the caches of one vocabulary, and keeps them within a budget.
//!
//! Each constraint's states and masks live in a *generation*. When the budget is passed, every
//! generation is retired. A matcher notices after its next token and carries its one state over into
//! a new generation, and the old one is freed when the last matcher has left.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rustc_hash::FxHashMap;

use crate::automaton::Lowered;
use crate::mask::{Context, Masker, SharedMasks};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::trie::unique_id;

/// Locks caches, which stay usable even if another thread panicked while it held them.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A vocabulary with the caches of every constraint that is used on it. Threads may share it.
#[derive(Debug)]
pub struct Engine {
    vocabulary: Vocabulary,
    shared: SharedMasks,
    /// The current generation of each compiled constraint.
    generations: Mutex<FxHashMap<u64, Arc<Generation>>>,
    generation_bytes: AtomicUsize,
    budget: AtomicUsize,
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
    pub masker: Mutex<Masker>,
    is_retired: AtomicBool,
    /// This generation's share of `Engine::generation_bytes`.
    charged: AtomicUsize,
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
            budget: AtomicUsize::new(crate::limits::CACHE_BYTES),
        })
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
                masker: Mutex::new(Masker::new(automaton.clone(), *spellable)),
                is_retired: AtomicBool::new(false),
                charged: AtomicUsize::new(0),
            })
        });
        current.clone()
    }

    /// Runs one step's work on a generation, and accounts for what it added.
    #[inline]
    pub(crate) fn with_masker<T>(
        &self,
        generation: &Generation,
        work: impl FnOnce(&mut Masker) -> T,
    ) -> T {
        let mut masker = lock(&generation.masker);
        masker.automaton.begin_step();
        let outcome = work(&mut masker);
        let bytes = masker.bytes();
        drop(masker);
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
            lock(&generation.masker).forget();
        }
    }
}
