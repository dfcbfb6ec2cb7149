//! Constraints at work on a vocabulary: their caches, and the matchers that share them.

mod batch;
mod engine;
mod handle;
mod history;
mod matcher;
mod prepare;

pub use batch::fill_bitmasks;
pub use engine::Engine;
pub use handle::Handle;
pub use matcher::Matcher;
