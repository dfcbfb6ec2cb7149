//! Applies finished bitmasks to logits. It knows nothing of constraints.

mod apply;
mod scores;

pub use apply::{Logit, apply_bitmask};
pub use scores::copy_masked;
