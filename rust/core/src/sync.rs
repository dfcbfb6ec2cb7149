//! What threads need to share caches, and to stay responsive while one of them works.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, TryLockError};
use std::time::Duration;

/// Why a call is taking a while.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delay {
    /// It is about to wait for another thread.
    Waiting,
    /// It has worked for a fraction of a millisecond more. The watcher may unwind to stop it.
    Working,
}

static WATCHER: OnceLock<fn(Delay)> = OnceLock::new();

/// Has `watcher` called on any thread whose call is taking a while. Only the first is kept.
pub fn watch_delays(watcher: fn(Delay)) {
    WATCHER.get_or_init(|| watcher);
}

#[cold]
pub(crate) fn report(delay: Delay) {
    if let Some(watcher) = WATCHER.get() {
        watcher(delay);
    }
}

/// Reports work now and then in a long loop, whose `round` it is given.
#[inline]
pub(crate) fn pace(round: usize) {
    if round % 2048 == 2047 {
        report(Delay::Working);
    }
}

/// Locks caches, which stay usable even if another thread unwound while it held them.
#[inline]
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    match mutex.try_lock() {
        Ok(guard) => guard,
        Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        Err(TryLockError::WouldBlock) => {
            report(Delay::Waiting);
            WAITING.fetch_add(1, Ordering::Relaxed);
            let guard = mutex.lock().unwrap_or_else(PoisonError::into_inner);
            WAITING.fetch_sub(1, Ordering::Relaxed);
            guard
        }
    }
}

static WAITING: AtomicUsize = AtomicUsize::new(0);

/// A thread that takes a lock again at once beats one that must wake first. Work that can wait
/// calls this between its turns.
pub(crate) fn give_way() {
    if WAITING.load(Ordering::Relaxed) > 0 {
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// A number that no other call returns, to name a thing in a cache's keys.
pub(crate) fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
