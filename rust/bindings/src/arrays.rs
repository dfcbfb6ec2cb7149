//! Borrows the rows of the caller's arrays.

use pyo3::buffer::{Element, PyBuffer};
use pyo3::intern;
use pyo3::prelude::*;
use tokensieve_core::Logit;

use crate::errors::{ArgumentError, ArgumentTypeError, wrong_type};

/// A 1-D or 2-D array of integers whose rows are each contiguous and don't overlap.
pub struct Rows<T> {
    buffer: PyBuffer<T>,
    pub count: usize,
    pub width: usize,
    /// In bytes.
    stride: usize,
}

/// A number, and the unsigned integer of the same size that we read it as.
pub trait Word: Element {
    type Bits;
    const NAME: &str;
}

impl Word for i32 {
    type Bits = u32;
    const NAME: &str = "int32";
}

impl Word for i16 {
    type Bits = u16;
    const NAME: &str = "int16";
}

impl<T: Word> Rows<T> {
    /// `array` is a numpy array or a CPU torch tensor, and `what` names it in errors.
    #[inline]
    pub fn new(array: &Bound<'_, PyAny>, what: &str) -> PyResult<Self> {
        let buffer = PyBuffer::get(array).or_else(|_| Self::buffer_of_tensor(array, what))?;
        let size = size_of::<T>() as isize;
        let (count, stride, width, step) = match (buffer.shape(), buffer.strides()) {
            (&[width], &[step]) => (1, 0, width, step),
            (&[count, width], &[stride, step]) => (count, stride, width, step),
            (shape, _) => {
                return Err(ArgumentError::new_err(format!(
                    "{what} must have 1 or 2 dimensions, not {}",
                    shape.len()
                )));
            }
        };
        let rows_are_apart = count <= 1 || (stride >= width as isize * size && stride % size == 0);
        if (width > 1 && step != size) || !rows_are_apart {
            return Err(ArgumentError::new_err(format!(
                "{what} must have contiguous rows that don't overlap"
            )));
        }
        // PyO3 takes ">i" for a native integer.
        if buffer.format().to_bytes().starts_with(if cfg!(target_endian = "little") {
            b">"
        } else {
            b"<"
        }) {
            return Err(ArgumentTypeError::new_err(format!("{what} must be in native byte order")));
        }
        Ok(Rows { buffer, count, width, stride: stride.max(0) as usize })
    }

    fn buffer_of_tensor(tensor: &Bound<'_, PyAny>, what: &str) -> PyResult<PyBuffer<T>> {
        let py = tensor.py();
        let array = tensor.call_method0(intern!(py, "numpy"));
        array.and_then(|array| PyBuffer::get(&array)).map_err(|_| {
            let expected = format!("an aligned {} array of numpy, or of torch on the CPU", T::NAME);
            let Ok(dtype) = tensor.getattr("dtype") else {
                return wrong_type(what, &expected, tensor);
            };
            let device =
                tensor.getattr("device").map_or(String::new(), |device| format!(" on {device}"));
            ArgumentTypeError::new_err(format!("{what} must be {expected}, not {dtype}{device}"))
        })
    }

    fn addresses(&self) -> std::ops::Range<usize> {
        let start = self.buffer.buf_ptr() as usize;
        start..start + self.count.saturating_sub(1) * self.stride + self.width * size_of::<T>()
    }

    pub fn overlaps<U: Word>(&self, other: &Rows<U>) -> bool {
        let (ours, theirs) = (self.addresses(), other.addresses());
        ours.start < theirs.end && theirs.start < ours.end
    }

    fn row_pointer(&self, row: usize) -> *mut T::Bits {
        assert!(row < self.count);
        if self.width == 0 {
            return std::ptr::dangling_mut();
        }
        self.buffer.buf_ptr().wrapping_byte_add(row * self.stride).cast()
    }

    #[allow(unsafe_code)]
    pub fn row(&self, row: usize) -> &[T::Bits] {
        // SAFETY: as in `rows_mut`, and nothing is written.
        unsafe { std::slice::from_raw_parts(self.row_pointer(row), self.width) }
    }

    #[allow(unsafe_code)]
    #[inline]
    pub fn rows_mut(&mut self, what: &str) -> PyResult<impl Iterator<Item = &mut [T::Bits]>> {
        if self.buffer.readonly() {
            return Err(ArgumentError::new_err(format!("{what} is read-only")));
        }
        Ok((0..self.count).map(|row| {
            // SAFETY: `new` checked that each row is `width` aligned integers of this size and that
            // no two overlap, the buffer keeps them allocated, and each is handed out once. Python
            // code that writes the array from another thread meanwhile races as it would with numpy.
            unsafe { std::slice::from_raw_parts_mut(self.row_pointer(row), self.width) }
        }))
    }
}

/// `logits` holds the floats' bit patterns, and `forbidden` is that of minus infinity.
#[pyfunction]
pub fn apply_bitmask(
    logits: &Bound<'_, PyAny>,
    bitmask: &Bound<'_, PyAny>,
    forbidden: u32,
) -> PyResult<()> {
    let bitmask = Rows::new(bitmask, "the bitmask")?;
    match u16::try_from(forbidden) {
        Ok(forbidden) => apply::<i16>(logits, &bitmask, forbidden),
        Err(_) => apply::<i32>(logits, &bitmask, forbidden),
    }
}

fn apply<T: Word<Bits: Logit + Send + Sync>>(
    logits: &Bound<'_, PyAny>,
    bitmask: &Rows<i32>,
    forbidden: T::Bits,
) -> PyResult<()> {
    let mut rows = Rows::<T>::new(logits, "the logits")?;
    if bitmask.count != 1 && bitmask.count != rows.count {
        let (masks, rows) = (bitmask.count, rows.count);
        return Err(ArgumentError::new_err(format!(
            "the bitmask has {masks} rows, but the logits have {rows}"
        )));
    }
    if rows.overlaps(bitmask) {
        return Err(ArgumentError::new_err("the logits and the bitmask share memory"));
    }
    let masks = (0..bitmask.count).cycle().map(|row| bitmask.row(row));
    let pairs: Vec<_> = rows.rows_mut("the logits")?.zip(masks).collect();
    logits.py().detach(|| {
        pairs
            .into_iter()
            .for_each(|(row, mask)| tokensieve_core::apply_bitmask(row, mask, forbidden));
    });
    Ok(())
}
