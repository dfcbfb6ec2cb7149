//! The errors of the whole crate.

pub mod limits;
pub(crate) mod place;

use place::Place;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A constraint is malformed, or no text satisfies it.
    #[error("{}", .0.message)]
    Constraint(Box<Fault>),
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

impl Error {
    /// The budget that it names as enough. No budget is enough for any other error.
    pub(crate) fn enough_tokens(&self) -> usize {
        if let Error::Budget { enough, .. } = self { *enough } else { usize::MAX }
    }
}

/// What sort of thing is wrong with a constraint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The source can't be parsed.
    Syntax,
    /// It parses, but holds a value that makes no sense.
    Invalid,
    /// It makes sense, but can't be enforced exactly.
    Unsupported,
    /// No text satisfies it.
    Empty,
    /// It is past a limit on size or depth.
    Limit,
}

impl Kind {
    pub(crate) fn fault(self, message: impl ToString) -> Fault {
        Fault { kind: self, message: message.to_string(), place: None, pointer: None, hint: None }
    }

    pub fn error(self, message: impl ToString) -> Error {
        self.fault(message).into()
    }
}

/// What is wrong with a constraint. The message says all that the other fields do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub kind: Kind,
    pub message: String,
    pub place: Option<Place>,
    /// A JSON Pointer into a schema.
    pub pointer: Option<String>,
    /// The advice in the message.
    pub hint: Option<String>,
}

impl Fault {
    /// Ends the message with `hint`, if there is one.
    pub(crate) fn advising(mut self, hint: Option<impl Into<String>>) -> Self {
        self.hint = hint.map(Into::into);
        self.message.extend(self.hint.iter().flat_map(|hint| ["; ", hint]));
        self
    }

    /// Shows the line of `text[byte..]` under the message.
    pub(crate) fn at(self, text: &str, byte: usize) -> Self {
        let place = Place::new(text, byte);
        Fault { message: place.annotate(self.message), place: Some(place), ..self }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Error::Constraint(Box::new(fault))
    }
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
