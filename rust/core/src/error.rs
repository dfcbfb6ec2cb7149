//! The errors of the whole crate.

use crate::limits;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A constraint is malformed, or no text satisfies it.
    #[error("{0}")]
    Constraint(String),
    /// A tokenizer can't be read exactly.
    #[error("{0}")]
    Vocabulary(String),
    #[error("{0}")]
    Argument(String),
    #[error("no complete text was found that fits in {budget} tokens; {enough} would be enough")]
    Budget { budget: usize, enough: usize },
    #[error("{0}")]
    Limit(String),
}

/// The work limit was reached. It has no fields, so that hot paths return it for free.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Exhausted;

/// The outcome of anything that counts against the work limit.
pub(crate) type Limited<T> = Result<T, Exhausted>;

impl From<Exhausted> for Error {
    fn from(_: Exhausted) -> Self {
        Error::Limit(format!(
            "an exact answer would pass the work limit of {} operations for one step: \
             the constraint is too ambiguous here, or combines too many conditions",
            limits::WORK_PER_STEP
        ))
    }
}
