//! Compiles constraints on text into token masks.
//!
//! Data flows one way: `syntax` turns a source into an expression, `automaton` turns that into
//! states over bytes, and `mask` walks a `vocabulary` from a state. A [`Matcher`] is one
//! sequence's place in it all. `docs/explanations/architecture.md` explains the design.

// Each module uses only those above it, which `tests/layers.rs` checks.
mod sync;

mod error;

mod expr;

mod automaton;

mod vocabulary;

mod joint;

mod constraint;

pub mod syntax;

mod mask;

mod budget;

mod factored;

mod runtime;

mod logits;

#[cfg(test)]
mod tests;

pub use constraint::{Constraint, Mismatch};
pub use error::place::Place;
pub use error::{Error, Fault, Kind, Result, limits};
pub use joint::{Counter, Unit};
pub use logits::{Logit, apply_bitmask, copy_masked};
pub use runtime::{Engine, Handle, Matcher, Progress, fill_bitmasks};
pub use sync::{Delay, lock, watch_delays};
pub use vocabulary::{TokenTable, Vocabulary};
