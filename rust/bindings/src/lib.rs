//! `tokensieve._core`: converts arguments and errors, and minds the GIL.

mod arrays;
mod calls;
mod constraint;
mod errors;
mod matcher;
mod scores;
mod vocabulary;

use pyo3::prelude::*;

/// A first visit makes many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::arrays::apply_bitmask;
    #[pymodule_export]
    use super::constraint::{Constraint, PhraseFinder};
    #[pymodule_export]
    use super::matcher::{Matcher, fill_bitmasks};
    #[pymodule_export]
    use super::scores::copy_masked;
    #[pymodule_export]
    use super::vocabulary::{TokenTable, Vocabulary};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        super::calls::install(module)
    }
}
