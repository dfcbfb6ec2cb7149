//! Compiles constraints on text into token masks.
//!
//! Data flows one way: `syntax` turns a source into an expression, `automaton` turns that into
//! states over bytes, and `mask` walks a `vocabulary` from a state. A [`Matcher`] is one
//! sequence's place in it all. `docs/architecture.md` explains the design.

mod automaton;
mod batch;
mod budget;
mod constraint;
mod engine;
mod error;
mod history;
pub mod limits;
mod mask;
mod matcher;
mod place;
mod sample;
pub mod syntax;
#[cfg(test)]
mod tests;
mod verdict;
mod vocabulary;

pub use batch::fill_bitmasks;
pub use constraint::Constraint;
pub use engine::Engine;
pub use error::{Error, Result};
pub use mask::apply::{Logit, apply_bitmask};
pub use mask::scores::copy_masked;
pub use matcher::Matcher;
pub use place::Place;
pub use verdict::Mismatch;
pub use vocabulary::{TokenTable, Vocabulary};
