//! Runs the engine for Python: other threads go on during a long call, Ctrl-C stops it, and a fork
//! waits for it.
//!
//! Letting go of the GIL costs more than most masks do, and no call knows beforehand whether it is
//! a first visit. So a call keeps the GIL until the engine reports a delay.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use pyo3::{ffi, wrap_pyfunction};
use tokensieve_core::{self as core, Delay};

use crate::errors::{TokensieveError, raise};

/// A look at the signals needs the GIL, and so may wait for another thread's turn to end.
const BETWEEN_SIGNALS: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_micros(200);

/// The calls that run without the GIL. Any other has the GIL, so no fork can begin beside it.
static UNATTENDED: AtomicUsize = AtomicUsize::new(0);
/// The forks that are waiting for those calls. New calls wait for the forks.
static FORKS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
enum Call {
    None,
    Attached,
    Detached {
        thread: *mut ffi::PyThreadState,
        next_look: Instant,
    },
    /// A signal's handler is running inside the call, which may hold the engine's locks.
    Interrupted,
}

thread_local! {
    static CALL: Cell<Call> = const { Cell::new(Call::None) };
}

/// Runs `work`, which is likely to be quick. Being `Send`, it can't hold the GIL's token.
#[inline]
pub fn call<T>(py: Python<'_>, work: impl FnOnce() -> core::Result<T> + Send) -> PyResult<T> {
    if matches!(CALL.get(), Call::Interrupted) {
        let message = "a signal's handler can't use tokensieve while it interrupts another call";
        return Err(TokensieveError::new_err(message));
    }
    while FORKS.load(Ordering::Relaxed) > 0 && !IS_FORKING.get() {
        py.detach(|| std::thread::sleep(POLL));
    }
    CALL.set(Call::Attached);
    // The engine stays sound wherever a report of work unwinds, as it does at its work limit.
    let outcome = catch_unwind(AssertUnwindSafe(work));
    if let Call::Detached { thread, .. } = CALL.replace(Call::None) {
        UNATTENDED.fetch_sub(1, Ordering::Release);
        attach(thread);
    }
    match outcome {
        Ok(result) => result.map_err(raise),
        Err(cause) => Err(*cause.downcast::<PyErr>().unwrap_or_else(|panic| resume_unwind(panic))),
    }
}

/// Runs `work`, which is likely to be slow, without the GIL from the start.
pub fn long_call<T>(py: Python<'_>, work: impl FnOnce() -> core::Result<T> + Send) -> PyResult<T> {
    call(py, || {
        on_delay(Delay::Waiting);
        work()
    })
}

fn on_delay(delay: Delay) {
    let thread = match CALL.get() {
        Call::Attached => {
            UNATTENDED.fetch_add(1, Ordering::Relaxed);
            detach()
        }
        Call::Detached { thread, next_look }
            if delay == Delay::Working && Instant::now() > next_look =>
        {
            CALL.set(Call::Interrupted);
            attach(thread);
            let raised = Python::attach(|py| py.check_signals());
            let thread = detach();
            if let Err(error) = raised {
                CALL.set(Call::Detached { thread, next_look });
                resume_unwind(Box::new(error));
            }
            thread
        }
        _ => return,
    };
    CALL.set(Call::Detached { thread, next_look: Instant::now() + BETWEEN_SIGNALS });
}

#[allow(unsafe_code)]
fn detach() -> *mut ffi::PyThreadState {
    // SAFETY: both callers have the GIL, by `call`'s token or by `attach`. Until `attach`, only the
    // engine runs on this thread, and it neither touches nor drops a Python object.
    unsafe { ffi::PyEval_SaveThread() }
}

#[allow(unsafe_code)]
fn attach(thread: *mut ffi::PyThreadState) {
    // SAFETY: `thread` is from this thread's latest `detach`, and is given back once.
    unsafe { ffi::PyEval_RestoreThread(thread) }
}

thread_local! {
    /// Other handlers of the same fork may call us, and must not wait for it.
    static IS_FORKING: Cell<bool> = const { Cell::new(false) };
}

/// A child would wait for ever for a lock that one of its parent's threads held.
#[pyfunction]
fn before_fork(py: Python<'_>) {
    FORKS.fetch_add(1, Ordering::Relaxed);
    IS_FORKING.set(true);
    let own = usize::from(matches!(CALL.get(), Call::Interrupted));
    while UNATTENDED.load(Ordering::Acquire) > own {
        py.detach(|| std::thread::sleep(POLL));
    }
}

#[pyfunction]
fn after_fork_in_parent() {
    IS_FORKING.set(false);
    FORKS.fetch_sub(1, Ordering::Relaxed);
}

#[pyfunction]
fn after_fork_in_child() {
    IS_FORKING.set(false);
    FORKS.store(0, Ordering::Relaxed);
}

pub fn install(module: &Bound<'_, PyModule>) -> PyResult<()> {
    core::watch_delays(on_delay);
    // Windows has no fork.
    if let Some(register) = module.py().import("os")?.getattr_opt("register_at_fork")? {
        let handlers = [
            ("before", wrap_pyfunction!(before_fork, module)?),
            ("after_in_parent", wrap_pyfunction!(after_fork_in_parent, module)?),
            ("after_in_child", wrap_pyfunction!(after_fork_in_child, module)?),
        ];
        register.call((), Some(&handlers.into_py_dict(module.py())?))?;
    }
    Ok(())
}
