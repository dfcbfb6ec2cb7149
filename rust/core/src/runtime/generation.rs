//! Generations: the states and masks of one constraint on one vocabulary, behind one lock.

use std::fmt::Debug;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::engine::Engine;
use crate::sync::{lock, unique_id};

pub(super) trait Cache: Debug + Send + 'static {
    /// Roughly the memory held.
    fn bytes(&self) -> usize;
    /// Drops all that can be computed again. States stay valid.
    fn forget(&mut self);
}

#[derive(Debug)]
pub(super) struct Generation<C: ?Sized> {
    /// A thread that locks several generations takes them in this order.
    pub id: u64,
    pub is_retired: AtomicBool,
    /// This generation's share of the engine's bytes.
    pub charged: AtomicUsize,
    pub caches: Mutex<C>,
}

impl<C: ?Sized> Generation<C> {
    #[inline]
    pub fn is_retired(&self) -> bool {
        self.is_retired.load(Ordering::Relaxed)
    }
}

/// The succession of generations for one compiled constraint. The current one goes when this does.
#[derive(Debug)]
pub(super) struct Lineage<C> {
    id: u64,
    pub engine: Weak<Engine>,
    current: Mutex<Weak<Generation<C>>>,
}

impl<C: Cache> Lineage<C> {
    pub fn new(engine: &Arc<Engine>) -> Self {
        Lineage { id: unique_id(), engine: Arc::downgrade(engine), current: Mutex::default() }
    }

    /// The current generation, which starts from `fresh` if the last is retired or not `is_sound`.
    pub fn current(
        &self,
        engine: &Engine,
        is_sound: impl FnOnce(&Generation<C>) -> bool,
        fresh: impl FnOnce() -> C,
    ) -> Arc<Generation<C>> {
        let mut current = lock(&self.current);
        if let Some(known) =
            current.upgrade().filter(|known| !known.is_retired() && is_sound(known))
        {
            return known;
        }
        let generation = Arc::new(Generation {
            id: unique_id(),
            is_retired: AtomicBool::new(false),
            charged: AtomicUsize::new(0),
            caches: Mutex::new(fresh()),
        });
        engine.replace_generation(self.id, Some(generation.clone()));
        *current = Arc::downgrade(&generation);
        generation
    }
}

impl<C> Drop for Lineage<C> {
    fn drop(&mut self) {
        if let Some(engine) = self.engine.upgrade() {
            engine.replace_generation(self.id, None);
        }
    }
}
