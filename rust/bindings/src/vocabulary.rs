//! Token tables, and the vocabularies that are made of them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use tokensieve_core as core;

use crate::calls::long_call;
use crate::constraint::Constraint;
use crate::errors::{natural, raise, wrong_type};

#[pyclass(frozen, module = "tokensieve._core")]
pub struct TokenTable(Arc<core::TokenTable>);

#[pymethods]
impl TokenTable {
    #[new]
    fn new(tokens: Vec<Bound<'_, PyAny>>, special: BTreeMap<String, u32>) -> PyResult<Self> {
        let text = |(id, token): (usize, &Bound<'_, PyAny>)| match token
            .extract::<Option<PyBackedBytes>>()
        {
            Ok(bytes) => Ok(bytes.map(|bytes| bytes.to_vec())),
            Err(_) => Err(wrong_type(&format!("token {id}"), "bytes or None", token)),
        };
        let texts = tokens.iter().enumerate().map(text).collect::<PyResult<_>>()?;
        Ok(TokenTable(core::TokenTable { texts, openings: None, special }.into()))
    }

    #[staticmethod]
    fn from_huggingface(
        py: Python<'_>,
        json: &str,
        added_pieces: BTreeMap<u32, String>,
    ) -> PyResult<Self> {
        long_call(py, || core::TokenTable::from_huggingface(json, &added_pieces))
            .map(|table| TokenTable(table.into()))
    }

    fn __len__(&self) -> usize {
        self.0.texts.len()
    }
}

#[pyclass(frozen, module = "tokensieve._core")]
pub struct Vocabulary(pub Arc<core::Engine>);

#[pymethods]
impl Vocabulary {
    #[new]
    fn new(
        py: Python<'_>,
        table: &TokenTable,
        size: usize,
        end_tokens: Vec<u32>,
    ) -> PyResult<Self> {
        let vocabulary = long_call(py, || core::Vocabulary::new(&table.0, size, &end_tokens))?;
        Ok(Vocabulary(core::Engine::new(vocabulary)))
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.vocabulary().size()
    }

    #[getter]
    fn end_tokens(&self) -> Vec<u32> {
        self.0.vocabulary().end_tokens().to_vec()
    }

    fn token_bytes(&self, token: &Bound<'_, PyAny>, first: bool) -> PyResult<Option<&[u8]>> {
        let (token, vocabulary) = (natural(token, "the token")?, self.0.vocabulary());
        vocabulary.check_token(token).map_err(raise)?;
        Ok(vocabulary.token_bytes(token, first))
    }

    fn prepare(&self, py: Python<'_>, constraint: &Constraint, seconds: f64) -> PyResult<()> {
        let time = Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX);
        long_call(py, || self.0.prepare(&constraint.0, time))
    }

    #[getter]
    fn cache_bytes(&self) -> usize {
        self.0.cache_bytes()
    }

    #[getter]
    fn cache_budget(&self) -> usize {
        self.0.cache_budget()
    }

    fn set_cache_budget(&self, py: Python<'_>, bytes: usize) -> PyResult<()> {
        long_call(py, || {
            self.0.set_cache_budget(bytes);
            Ok(())
        })
    }
}
