//! Arguments in, arrays and errors out.

use std::cell::Cell;

use facecore_kernels::Error;
use facecore_kernels::image::extract::Extractor;
use facecore_kernels::image::{Shape, Stack};
use ndarray::Dimension;
use numpy::prelude::*;
use numpy::{Element, Ix3, IxDyn, PyArray, PyReadonlyArray, PyReadwriteArray, dtype};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

pub type Array<'py> = Bound<'py, PyAny>;

thread_local!(static SIGNAL_ERROR: Cell<Option<PyErr>> = const { Cell::new(None) });

/// Runs Python's signal handlers, and keeps what they raise for [`raise`].
pub fn signal_raised() -> bool {
    let error = Python::try_attach(|py| py.check_signals().err()).flatten();
    let raised = error.is_some();
    SIGNAL_ERROR.set(error);
    raised
}

pub fn raise(error: Error) -> PyErr {
    match error {
        Error::Interrupted => SIGNAL_ERROR.take().unwrap_or(PyKeyboardInterrupt::new_err(())),
        Error::OutOfMemory(_) => PyMemoryError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// Runs a kernel without the GIL.
pub fn detached<T: Send>(
    py: Python<'_>,
    kernel: impl Send + FnOnce() -> Result<T, Error>,
) -> PyResult<T> {
    py.detach(kernel).map_err(raise)
}

/// A whole number. One that `usize` cannot hold becomes its maximum, so that the kernel's own
/// range check names the argument.
#[derive(Clone, Copy)]
pub struct Count(pub usize);

impl FromPyObject<'_, '_> for Count {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match value.extract() {
            Err::<_, PyErr>(error) if error.is_instance_of::<PyTypeError>(value.py()) => Err(error),
            other => Ok(Self(other.unwrap_or(usize::MAX))),
        }
    }
}

/// An array that Rust may read: NumPy allows items at any address, and Rust does not.
pub struct Input<'py, T: Element, D: Dimension>(pub PyReadonlyArray<'py, T, D>);

impl<'py, T: Element, D: Dimension + 'static> FromPyObject<'_, 'py> for Input<'py, T, D> {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let mut array = value.cast::<PyArray<T, D>>()?.to_owned();
        if !array.is_aligned() {
            array = array.call_method0("copy")?.cast_into()?;
        }
        Ok(Self(array.try_readonly()?))
    }
}

/// A new array. NumPy allocates it, so that running out of memory is an exception, not an abort.
pub fn empty<'py, T: Element, D: Dimension + 'static>(
    py: Python<'py>,
    shape: &[usize],
) -> PyResult<PyReadwriteArray<'py, T, D>> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = EMPTY.import(py, "numpy", "empty")?.call1((shape, dtype::<T>(py)))?;
    Ok(array.cast_into::<PyArray<T, D>>()?.try_readwrite()?)
}

/// Hands a filled array back to Python.
pub fn finish<'py, T: Element, D: Dimension>(array: PyReadwriteArray<'py, T, D>) -> Array<'py> {
    array.as_any().clone()
}

/// A stack `(n, height, width)` of any pixel type that the kernels read.
pub enum Images<'py> {
    U8(Input<'py, u8, Ix3>),
    U16(Input<'py, u16, Ix3>),
    F32(Input<'py, f32, Ix3>),
    F64(Input<'py, f64, Ix3>),
}

impl<'py> FromPyObject<'_, 'py> for Images<'py> {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(match value.cast::<numpy::PyUntypedArray>()?.dtype().itemsize() {
            1 => Self::U8(value.extract()?),
            2 => Self::U16(value.extract()?),
            4 => Self::F32(value.extract()?),
            _ => Self::F64(value.extract()?),
        })
    }
}

impl Images<'_> {
    pub fn stack(&self) -> Stack<'_> {
        match self {
            Self::U8(images) => Stack::U8(images.0.as_array()),
            Self::U16(images) => Stack::U16(images.0.as_array()),
            Self::F32(images) => Stack::F32(images.0.as_array()),
            Self::F64(images) => Stack::F64(images.0.as_array()),
        }
    }

    /// Plans an extractor for these images and runs it over them.
    pub fn extract<'py, E: Extractor<Item: Element> + Send>(
        &self,
        py: Python<'py>,
        plan: impl Send + FnOnce(Shape) -> Result<E, Error>,
    ) -> PyResult<Array<'py>> {
        let stack = self.stack();
        let (count, shape) = stack.dim();
        let extractor = detached(py, || plan(shape))?;
        let mut out = empty::<_, IxDyn>(py, &[vec![count], extractor.output_shape()].concat())?;
        let items = out.as_slice_mut()?;
        detached(py, || extractor.extract_all(stack, items))?;
        Ok(finish(out))
    }
}
