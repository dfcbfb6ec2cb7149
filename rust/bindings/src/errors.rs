//! The one place where the core's errors become Python's.

use pyo3::exceptions::PyOverflowError;
use pyo3::import_exception;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tokensieve_core::{Error, Fault, Kind};

import_exception!(tokensieve._errors, ArgumentError);
import_exception!(tokensieve._errors, ArgumentTypeError);
import_exception!(tokensieve._errors, BudgetError);
import_exception!(tokensieve._errors, ConstraintError);
import_exception!(tokensieve._errors, LimitError);
import_exception!(tokensieve._errors, TokensieveError);
import_exception!(tokensieve._errors, VocabularyError);

pub fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Constraint(fault) => {
            Python::attach(|py| constraint_error(py, *fault).unwrap_or_else(|error| error))
        }
        Error::Vocabulary(_) => VocabularyError::new_err(message),
        Error::Argument(_) => ArgumentError::new_err(message),
        Error::Budget { enough, .. } => BudgetError::new_err((message, enough)),
        Error::Limit(_) => LimitError::new_err(message),
    }
}

fn constraint_error(py: Python<'_>, fault: Fault) -> PyResult<PyErr> {
    let kind = match fault.kind {
        Kind::Syntax => "syntax",
        Kind::Invalid => "invalid",
        Kind::Unsupported => "unsupported",
        Kind::Empty => "empty",
        Kind::Limit => "limit",
    };
    let fields = PyDict::new(py);
    fields.set_item("kind", kind)?;
    fields.set_item("line", fault.place.as_ref().map(|place| place.line))?;
    fields.set_item("column", fault.place.as_ref().map(|place| place.column))?;
    fields.set_item("pointer", fault.pointer)?;
    fields.set_item("hint", fault.hint)?;
    py.get_type::<ConstraintError>().call((fault.message,), Some(&fields)).map(PyErr::from_value)
}

pub fn wrong_type(what: &str, expected: &str, given: &Bound<'_, PyAny>) -> PyErr {
    let name = given.get_type().name().map_or_else(|_| "that".into(), |name| name.to_string());
    ArgumentTypeError::new_err(format!("{what} must be {expected}, not {name}"))
}

/// Reads an id or a count from anything that has `__index__`.
#[inline]
pub fn natural(value: &Bound<'_, PyAny>, what: &str) -> PyResult<u32> {
    value.extract().map_err(|error: PyErr| {
        if error.is_instance_of::<PyOverflowError>(value.py()) {
            ArgumentError::new_err(format!("{what} is out of range: {value}"))
        } else {
            wrong_type(what, "an integer", value)
        }
    })
}
