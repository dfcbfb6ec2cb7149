//! The logits processors' one pass over a batch of scores.

use pyo3::prelude::*;

use crate::arrays::{Rows, Word};
use crate::errors::ArgumentError;

impl Word for f32 {
    type Bits = u32;
    const NAME: &str = "float32";
}

/// Overwrite `masked` with `scores` under `bitmask`, and list the rows that have nothing left.
#[pyfunction]
pub fn copy_masked(
    masked: &Bound<'_, PyAny>,
    scores: &Bound<'_, PyAny>,
    bitmask: &Bound<'_, PyAny>,
) -> PyResult<Vec<usize>> {
    let py = masked.py();
    let mut masked = Rows::<f32>::new(masked, "the copy")?;
    let scores = Rows::<f32>::new(scores, "the scores")?;
    let bitmask = Rows::<i32>::new(bitmask, "the bitmask")?;
    if (masked.count, masked.width) != (scores.count, scores.width) || bitmask.count != scores.count
    {
        return Err(ArgumentError::new_err("the copy, the scores and the bitmask differ in shape"));
    }
    if masked.overlaps(&scores) || masked.overlaps(&bitmask) {
        return Err(ArgumentError::new_err("the copy shares memory with its sources"));
    }
    let sources = (0..scores.count).map(|row| (scores.row(row), bitmask.row(row)));
    let rows: Vec<_> = masked.rows_mut("the copy")?.zip(sources).collect();
    Ok(py.detach(|| {
        let numbered = rows.into_iter().enumerate();
        numbered
            .filter_map(|(row, (masked, (scores, bitmask)))| {
                (!tokensieve_core::copy_masked(masked, scores, bitmask)).then_some(row)
            })
            .collect()
    }))
}
