//! Constraints at work on a vocabulary: their caches, and the matchers that share them.
//!
//! A `cursor` keeps a sequence's history, and a `machine` gives its masks. There are two machines:
//! `single` runs one automaton, and `combined` runs the sides of an intersection.

mod batch;
mod combined;
mod cursor;
mod engine;
mod generation;
mod handle;
mod history;
mod machine;
mod matcher;
mod prepare;
mod single;

pub use batch::fill_bitmasks;
pub use combined::Progress;
pub use engine::Engine;
pub use handle::Handle;
pub use matcher::Matcher;
