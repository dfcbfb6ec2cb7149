//! Constraints at work on a vocabulary: their caches, and the matchers that share them.
//!
//! A `cursor` keeps a sequence's history, and a `machine` gives its masks. `single` runs one
//! automaton, `combined` runs the sides of an intersection, and `prefixed` and `suffixed` run one
//! after the other. `hosted` runs sides inside one automaton, and `alternatives` several matchers
//! at once. `start` chooses among them all.

mod alternatives;
mod batch;
mod combined;
mod crews;
mod crossings;
mod cursor;
mod engine;
mod generation;
mod handle;
mod history;
mod hosted;
mod machine;
mod matcher;
mod passing;
mod prefixed;
mod prepare;
mod single;
mod start;
mod stays;
mod suffixed;

pub use batch::fill_bitmasks;
pub use combined::Progress;
pub use engine::Engine;
pub use handle::Handle;
pub use matcher::Matcher;
