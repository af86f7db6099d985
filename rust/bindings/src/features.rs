//! Feature extractors, and the distance between gradientfaces.

use facecore_kernels::features::gradient::Gradientface;
use facecore_kernels::features::magnitudes::{BlockStatistics, Magnitudes};
use facecore_kernels::features::patterns::{LogGaborBank, Olgbp};
use facecore_kernels::features::{angles, euclidean};
use facecore_kernels::image::resize::Resize;
use numpy::{IntoPyArray, Ix1, Ix2};
use pyo3::prelude::*;

use crate::convert::{Array, Count, Images, Input, detached, empty, finish, raise};

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "mirrors extract_olgbp")]
pub fn olgbp<'py>(
    py: Python<'py>,
    images: Images<'py>,
    scales: Count,
    orientations: Count,
    min_wavelength: f64,
    multiplier: f64,
    spread: f64,
    full: bool,
) -> PyResult<Array<'py>> {
    let (scales, orientations) = (scales.0, orientations.0);
    let design = LogGaborBank { scales, orientations, min_wavelength, multiplier, spread, full };
    images.extract(py, |shape| Olgbp::new(shape, design))
}

#[pyfunction]
pub fn gabor<'py>(
    py: Python<'py>,
    images: Images<'py>,
    scales: Count,
    orientations: Count,
    step: Count,
) -> PyResult<Array<'py>> {
    images.extract(py, |shape| Magnitudes::gabor(shape, scales.0, orientations.0, step.0))
}

#[pyfunction]
pub fn circular_gabor<'py>(
    py: Python<'py>,
    images: Images<'py>,
    scales: Count,
    step: Count,
) -> PyResult<Array<'py>> {
    images.extract(py, |shape| Magnitudes::circular(shape, scales.0, step.0))
}

#[pyfunction]
pub fn csgt<'py>(
    py: Python<'py>,
    images: Images<'py>,
    scales: Count,
    block: Count,
) -> PyResult<Array<'py>> {
    images.extract(py, |shape| BlockStatistics::new(shape, scales.0, block.0))
}

#[pyfunction]
pub fn bspline_gradientface<'py>(
    py: Python<'py>,
    images: Images<'py>,
    order: Count,
    scale: Count,
) -> PyResult<Array<'py>> {
    images.extract(py, |shape| Gradientface::bspline(shape, order.0, scale.0))
}

#[pyfunction]
pub fn gaussian_gradientface<'py>(
    py: Python<'py>,
    images: Images<'py>,
    sigma: f64,
) -> PyResult<Array<'py>> {
    images.extract(py, |shape| Gradientface::gaussian(shape, sigma))
}

#[pyfunction]
pub fn resize<'py>(
    py: Python<'py>,
    images: Images<'py>,
    height: Count,
    width: Count,
) -> PyResult<Array<'py>> {
    images.extract(py, |shape| Resize::new(shape, (height.0, width.0)))
}

/// The spectra of the bank that a method uses by default.
#[pyfunction]
pub fn filter_spectra<'py>(py: Python<'py>, name: &str) -> PyResult<Array<'py>> {
    let shape = (32, 32);
    let bank = match name {
        "gabor" => Magnitudes::gabor(shape, 5, 8, 1).map(|plan| plan.bank),
        "csgt" => Magnitudes::circular(shape, 5, 1).map(|plan| plan.bank),
        _ => LogGaborBank::PAPER.plan(shape),
    };
    Ok(bank.map_err(raise)?.spectra().into_pyarray(py).into_any())
}

#[pyfunction]
pub fn angle_distance<'py>(
    py: Python<'py>,
    a: Input<'py, u8, Ix2>,
    b: Input<'py, u8, Ix2>,
) -> PyResult<Array<'py>> {
    let (a, b) = (a.0.as_array(), b.0.as_array());
    let mut out = empty(py, &[a.nrows(), b.nrows()])?;
    let view = out.as_array_mut();
    detached(py, || angles::distances(a, b, view))?;
    Ok(finish(out))
}

#[pyfunction]
pub fn nearest_angles<'py>(
    py: Python<'py>,
    a: Input<'py, u8, Ix2>,
    b: Input<'py, u8, Ix2>,
    k: Count,
) -> PyResult<(Array<'py>, Array<'py>)> {
    let (a, b) = (a.0.as_array(), b.0.as_array());
    let shape = [a.nrows(), k.0.min(b.nrows() + 1)];
    let (mut indices, mut distances) = (empty(py, &shape)?, empty(py, &shape)?);
    let views = (indices.as_array_mut(), distances.as_array_mut());
    detached(py, || angles::nearest(a, b, views.0, views.1))?;
    Ok((finish(indices), finish(distances)))
}

#[pyfunction]
pub fn distances<'py>(
    rows: Input<'py, f32, Ix2>,
    probe: Input<'py, f32, Ix1>,
) -> PyResult<Array<'py>> {
    let (py, rows, probe) = (rows.0.py(), rows.0.as_array(), probe.0.as_slice()?);
    Ok(detached(py, || euclidean::distances(rows, probe))?.into_pyarray(py).into_any())
}
