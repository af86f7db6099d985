//! Local codes, their histograms, and the distance between those.

use facecore_kernels::features::histograms;
use facecore_kernels::features::local::{self, GradientVotes, Lpq};
use numpy::{Ix2, Ix3, Ix4};
use pyo3::prelude::*;

use crate::convert::{Array, Count, Images, Input, detached, empty, finish};

#[pyfunction]
pub fn lbp<'py>(py: Python<'py>, images: Images<'py>, radius: f64) -> PyResult<Array<'py>> {
    let stack = images.stack();
    let (count, (height, width)) = stack.dim();
    let mut out = empty::<u8, Ix3>(py, &[count, height, width])?;
    let codes = out.as_slice_mut()?;
    detached(py, || local::lbp(stack, radius, codes))?;
    Ok(finish(out))
}

#[pyfunction]
pub fn lpq<'py>(py: Python<'py>, images: Images<'py>, window: Count) -> PyResult<Array<'py>> {
    images.extract(py, |shape| Lpq::new(shape, window.0))
}

#[pyfunction]
pub fn gradient_votes<'py>(
    py: Python<'py>,
    images: Images<'py>,
    orientations: Count,
) -> PyResult<Array<'py>> {
    images.extract(py, |shape| GradientVotes::new(shape, orientations.0))
}

#[pyfunction]
pub fn block_histograms<'py>(
    codes: Input<'py, u8, Ix3>,
    weights: Option<Input<'py, f32, Ix3>>,
    table: [u8; 256],
    rows: Count,
    columns: Count,
) -> PyResult<Array<'py>> {
    let (py, codes, weights) =
        (codes.0.py(), codes.0.as_array(), weights.as_ref().map(|it| it.0.as_array()));
    let bins = usize::from(table.into_iter().fold(0, u8::max)) + 1;
    // A grid that is too fine is for the kernel to refuse, not for the allocation.
    let (count, height, width) = codes.dim();
    let mut out = empty::<f32, Ix4>(py, &[count, rows.0.min(height), columns.0.min(width), bins])?;
    let sums = out.as_slice_mut()?;
    detached(py, || {
        histograms::block_histograms(codes, weights, &table, (rows.0, columns.0), sums)
    })?;
    Ok(finish(out))
}

/// Distances `(rows of b, rows of a)`.
#[pyfunction]
pub fn chi_square<'py>(a: Input<'py, f32, Ix2>, b: Input<'py, f32, Ix2>) -> PyResult<Array<'py>> {
    let (py, a, b) = (a.0.py(), a.0.as_array(), b.0.as_array());
    let mut out = empty::<f32, Ix2>(py, &[b.nrows(), a.nrows()])?;
    let distances = out.as_slice_mut()?;
    detached(py, || histograms::chi_square(a, b, distances))?;
    Ok(finish(out))
}
