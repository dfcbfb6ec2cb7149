//! `tokensieve.Matcher` itself. A Python wrapper would cost more than a mask does.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tokensieve_core as core;

use crate::arrays::Rows;
use crate::constraint::Constraint;
use crate::errors::{ArgumentError, natural, raise, wrong_type};
use crate::vocabulary::Vocabulary;

/// One sequence's place in a constraint: it gives the mask, and takes the chosen token.
///
/// With `max_tokens`, every path through the masks ends a complete text within that many tokens,
/// the end token aside. `eos_token_ids` replace the end tokens of the vocabulary. An error leaves a matcher as it was.
#[pyclass(module = "tokensieve")]
pub struct Matcher(pub core::Matcher);

/// The object of ours inside one of the public Python classes.
fn native<'py, T: pyo3::PyClass>(
    public: &Bound<'py, PyAny>,
    what: &str,
    expected: &str,
) -> PyResult<Bound<'py, T>> {
    let native = public.getattr(intern!(public.py(), "_native")).ok();
    native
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
        vocab
            .py()
            .detach(|| core::Matcher::ending_with(constraint, engine, budget, &end_tokens))
            .map(Matcher)
            .map_err(raise)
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
        self.0.fill_bitmask(row).map_err(raise)
    }

    /// The mask as a new torch tensor of one row.
    fn bitmask<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let module = py.import(intern!(py, "tokensieve._masks"))?;
        let bitmask = module
            .call_method1(intern!(py, "allocate_bitmask"), (1, self.0.vocabulary().size()))?;
        self.fill_bitmask(&bitmask, None)?;
        Ok(bitmask)
    }

    /// Take `token` if the mask allows it, and say whether it did.
    fn advance(&mut self, token: &Bound<'_, PyAny>) -> PyResult<bool> {
        self.0.advance(natural(token, "the token")?).map_err(raise)
    }

    /// How many of `tokens` would be taken in turn. The matcher does not move.
    fn validate(&self, tokens: &Bound<'_, PyAny>) -> PyResult<usize> {
        let listed =
            tokens.try_iter().map_err(|_| wrong_type("tokens", "a list of ids", tokens))?;
        let tokens: Vec<u32> =
            listed.map(|token| natural(&token?, "a token")).collect::<PyResult<_>>()?;
        self.0.validate(&tokens).map_err(raise)
    }

    /// Undo the last `count` tokens, end tokens too.
    fn rollback(&mut self, count: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0.rollback(natural(count, "count")? as usize).map_err(raise)
    }

    /// An independent matcher at the same place, made in constant time.
    fn fork(&self) -> Self {
        Matcher(self.0.clone())
    }

    fn __copy__(&self) -> Self {
        self.fork()
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> Self {
        self.fork()
    }

    /// Go back to the empty text.
    fn reset(&mut self) {
        self.0.reset();
    }

    /// The bytes that every completion begins with.
    fn forced_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.0.forced_bytes().map_err(raise)?))
    }

    /// Whether the text so far is complete.
    #[getter]
    fn is_accepting(&self) -> bool {
        self.0.is_accepting()
    }

    /// Whether an end token was taken.
    #[getter]
    fn is_finished(&self) -> bool {
        self.0.is_finished()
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
        Ok(matcher.try_borrow()?.0.clone())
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
    bitmask.py().detach(|| core::fill_bitmasks(&mut jobs)).map_err(raise)
}
