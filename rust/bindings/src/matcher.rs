//! `tokensieve.Matcher` itself. A Python wrapper would cost more than a mask does.

use std::sync::Mutex;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tokensieve_core as core;

use crate::arrays::Rows;
use crate::calls::{call, long_call};
use crate::constraint::Constraint;
use crate::errors::{ArgumentError, natural, wrong_type};
use crate::vocabulary::Vocabulary;

/// One sequence's place in a constraint: it gives the mask, and takes the chosen token.
///
/// With `max_tokens`, every path through the masks ends a complete text within that many tokens,
/// the end token aside. `eos_token_ids` replace the end tokens of the vocabulary. An error leaves a matcher as it was.
#[pyclass(frozen, module = "tokensieve")]
pub struct Matcher(Mutex<core::Matcher>);

impl Matcher {
    /// A slow call lets go of the GIL, so threads that share a matcher take turns by its lock.
    #[inline]
    fn with<T>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut core::Matcher) -> core::Result<T> + Send,
    ) -> PyResult<T> {
        call(py, || work(&mut core::lock(&self.0)))
    }

    fn forked(&self, py: Python<'_>) -> PyResult<core::Matcher> {
        self.with(py, |matcher| Ok(matcher.clone()))
    }
}

type Count = (&'static str, u32, u32, Option<u32>);
type Progress = (Vec<Vec<String>>, Vec<Count>, usize, Option<usize>);

/// The object of ours inside one of the public Python classes.
fn native<'py, T: pyo3::PyClass>(
    public: &Bound<'py, PyAny>,
    what: &str,
    expected: &str,
) -> PyResult<Bound<'py, T>> {
    public
        .getattr_opt(intern!(public.py(), "_native"))?
        .and_then(|native| native.cast_into().ok())
        .ok_or_else(|| wrong_type(what, expected, public))
}

#[pymethods]
impl Matcher {
    #[new]
    #[pyo3(signature = (constraint, vocab, max_tokens=None, *, eos_token_ids=None))]
    fn new(
        constraint: &Bound<'_, PyAny>,
        vocab: &Bound<'_, PyAny>,
        max_tokens: Option<&Bound<'_, PyAny>>,
        eos_token_ids: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let constraint = native::<Constraint>(constraint, "constraint", "a Constraint")?;
        let vocabulary = native::<Vocabulary>(vocab, "vocab", "a Vocabulary")?;
        let budget = max_tokens
            .map(|count| natural(count, "max_tokens"))
            .transpose()?
            .map(|count| count as usize);
        let (constraint, engine) = (&constraint.get().0, &vocabulary.get().0);
        let end_tokens: Vec<u32> = match eos_token_ids {
            None => engine.vocabulary().end_tokens().to_vec(),
            Some(given) => {
                let arguments = vocab.py().import(intern!(vocab.py(), "tokensieve._arguments"))?;
                arguments.call_method1("token_ids", (given, "eos_token_ids"))?.extract()?
            }
        };
        let start = || core::Matcher::ending_with(constraint, engine, budget, &end_tokens);
        call(vocab.py(), start).map(|matcher| Matcher(matcher.into()))
    }

    /// Overwrite one row of an int32 array with the tokens that may come next.
    #[pyo3(signature = (bitmask, row=None), text_signature = "($self, bitmask, row=0)")]
    fn fill_bitmask(
        &self,
        bitmask: &Bound<'_, PyAny>,
        row: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let index = row.map_or(Ok(0), |row| natural(row, "row"))? as usize;
        let mut rows = Rows::<i32>::new(bitmask, "the bitmask")?;
        let count = rows.count;
        let missing =
            || ArgumentError::new_err(format!("there is no row {index} in a bitmask of {count}"));
        let row = rows.rows_mut("the bitmask")?.nth(index).ok_or_else(missing)?;
        self.with(bitmask.py(), |matcher| matcher.fill_bitmask(row))
    }

    /// The mask as a new torch tensor of one row.
    fn bitmask<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let module = py.import(intern!(py, "tokensieve._masks"))?;
        let size = self.with(py, |matcher| Ok(matcher.vocabulary().size()))?;
        let bitmask = module.call_method1(intern!(py, "allocate_bitmask"), (1, size))?;
        self.fill_bitmask(&bitmask, None)?;
        Ok(bitmask)
    }

    /// Take `token` if the mask allows it, and say whether it did.
    fn advance(&self, token: &Bound<'_, PyAny>) -> PyResult<bool> {
        let id = natural(token, "the token")?;
        self.with(token.py(), |matcher| matcher.advance(id))
    }

    /// How many of `tokens` would be taken in turn. The matcher does not move.
    fn validate(&self, tokens: &Bound<'_, PyAny>) -> PyResult<usize> {
        let listed =
            tokens.try_iter().map_err(|_| wrong_type("tokens", "a list of ids", tokens))?;
        let ids: Vec<u32> =
            listed.map(|token| natural(&token?, "a token")).collect::<PyResult<_>>()?;
        self.with(tokens.py(), |matcher| matcher.validate(&ids))
    }

    /// Undo the last `count` tokens, end tokens too.
    fn rollback(&self, count: &Bound<'_, PyAny>) -> PyResult<()> {
        let undone = natural(count, "count")? as usize;
        self.with(count.py(), |matcher| matcher.rollback(undone))
    }

    /// An independent matcher at the same place, made in constant time.
    fn fork(&self, py: Python<'_>) -> PyResult<Self> {
        Ok(Matcher(self.forked(py)?.into()))
    }

    fn __copy__(&self, py: Python<'_>) -> PyResult<Self> {
        self.fork(py)
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.fork(_memo.py())
    }

    /// Go back to the empty text.
    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |matcher| {
            matcher.reset();
            Ok(())
        })
    }

    /// The bytes that every completion begins with.
    fn forced_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.with(py, |matcher| matcher.forced_bytes())?))
    }

    /// The phrases of each item that is still required; each count with its unit, least and most;
    /// the tokens that are enough to end; and those that are left.
    fn _progress(&self, py: Python<'_>) -> PyResult<Progress> {
        let progress = self.with(py, |matcher| matcher.progress())?;
        let count = |(core::Counter { unit, least, most }, count)| {
            let unit = match unit {
                core::Unit::Characters => "characters",
                core::Unit::Rounds => "rounds",
                core::Unit::Words => "words",
                core::Unit::Sentences => "sentences",
                core::Unit::SentenceWords => "sentence_words",
                core::Unit::Occurrences => "occurrences",
            };
            (unit, count, least, most)
        };
        let phrases = |item: &Vec<_>| item.iter().map(ToString::to_string).collect();
        let owed = progress.owed.iter().map(phrases).collect();
        let counts = progress.counts.into_iter().map(count).collect();
        Ok((owed, counts, progress.tokens_needed, progress.tokens_left))
    }

    /// Whether the text so far is complete.
    #[getter]
    fn is_accepting(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, |matcher| Ok(matcher.is_accepting()))
    }

    /// Whether an end token was taken.
    #[getter]
    fn is_finished(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, |matcher| Ok(matcher.is_finished()))
    }
}

/// Overwrite the first rows of `bitmask`, one for each matcher. Other threads run meanwhile.
#[pyfunction]
pub fn fill_bitmasks(matchers: &Bound<'_, PyAny>, bitmask: &Bound<'_, PyAny>) -> PyResult<()> {
    let fork = |matcher: PyResult<Bound<'_, PyAny>>| {
        let matcher = matcher?;
        let matcher = matcher
            .cast::<Matcher>()
            .map_err(|_| wrong_type("each of matchers", "a Matcher", &matcher))?;
        matcher.get().forked(matcher.py())
    };
    let listed =
        matchers.try_iter().map_err(|_| wrong_type("matchers", "a list of Matchers", matchers))?;
    // Forks, so that other threads may move the matchers meanwhile.
    let forks: Vec<core::Matcher> = listed.map(fork).collect::<PyResult<_>>()?;
    let mut rows = Rows::<i32>::new(bitmask, "the bitmask")?;
    if rows.count < forks.len() {
        let (rows, count) = (rows.count, forks.len());
        return Err(ArgumentError::new_err(format!(
            "the bitmask has {rows} rows, too few for {count} matchers"
        )));
    }
    let mut jobs: Vec<_> = forks.iter().zip(rows.rows_mut("the bitmask")?).collect();
    long_call(bitmask.py(), || core::fill_bitmasks(&mut jobs))
}
