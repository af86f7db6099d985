//! Views of RGB photos, and SFace.

use facecore_kernels::image::colour::{Border, Frame, Photo};
use facecore_kernels::network::{self, LENGTH};
use numpy::{Complex64, Ix1, Ix2, Ix3, Ix4};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::convert::{Array, Input, detached, empty, finish, raise};

fn as_photo<'a>(pixels: &'a Input<'_, u8, Ix3>) -> PyResult<Photo<'a>> {
    let (height, width, channels) = pixels.0.as_array().dim();
    let bytes = pixels.0.as_array().to_slice().filter(|_| channels == 3);
    let bytes = bytes.ok_or_else(|| PyValueError::new_err("a photo must be contiguous RGB"))?;
    Photo::new(bytes.as_chunks().0, (height, width)).map_err(raise)
}

/// A picture of `shape`, whose pixel (x, y) shows the photo at `origin + x across + y down`.
#[pyfunction]
pub fn view<'py>(
    pixels: Input<'py, u8, Ix3>,
    frame: (Complex64, Complex64, Complex64),
    shape: (usize, usize),
    border: &str,
    stretch: bool,
) -> PyResult<Array<'py>> {
    let (py, photo) = (pixels.0.py(), as_photo(&pixels)?);
    let [origin, across, down] = <[_; 3]>::from(frame).map(|point| [point.re, point.im]);
    let border = match border {
        "mirror" => Border::Mirror,
        "nearest" => Border::Nearest,
        _ => Border::Mean,
    };
    let mut out = empty::<u8, Ix3>(py, &[shape.0, shape.1, 3])?;
    let rows = out.as_slice_mut()?.as_chunks_mut().0;
    py.detach(|| photo.view(Frame { origin, across, down }, border, stretch, shape.1, rows));
    Ok(finish(out))
}

#[pyfunction]
pub fn halved<'py>(pixels: Input<'py, u8, Ix3>) -> PyResult<Array<'py>> {
    let (py, photo) = (pixels.0.py(), as_photo(&pixels)?);
    let (height, width, _) = pixels.0.as_array().dim();
    let mut out = empty::<u8, Ix3>(py, &[(height / 2).max(1), (width / 2).max(1), 3])?;
    let rows = out.as_slice_mut()?.as_chunks_mut().0;
    py.detach(|| photo.halve(rows));
    Ok(finish(out))
}

/// Floats `(3, height, width)`: each byte's entry in `table`, with blue first if `bgr`.
#[pyfunction]
pub fn planes<'py>(
    pixels: Input<'py, u8, Ix3>,
    table: Input<'py, f32, Ix1>,
    bgr: bool,
) -> PyResult<Array<'py>> {
    let (py, photo) = (pixels.0.py(), as_photo(&pixels)?);
    let (height, width, _) = pixels.0.as_array().dim();
    let table = table.0.as_slice()?.try_into()?;
    let mut out = empty::<f32, Ix3>(py, &[3, height, width])?;
    let values = out.as_slice_mut()?;
    py.detach(|| photo.planes(table, if bgr { [2, 1, 0] } else { [0, 1, 2] }, values));
    Ok(finish(out))
}

/// The network, from its folded weights. Threads may share one.
#[pyclass(frozen, module = "facecore._native")]
pub struct SFace(network::SFace);

#[pymethods]
impl SFace {
    #[new]
    fn new(floats: Input<'_, f32, Ix1>, bytes: Input<'_, i8, Ix1>) -> PyResult<Self> {
        let (py, floats, bytes) = (floats.0.py(), floats.0.as_slice()?, bytes.0.as_slice()?);
        detached(py, || network::SFace::new(floats, bytes)).map(Self)
    }

    /// The outputs `(n, 128)` for RGB planes `(n, 3, 112, 112)` of 0 to 255.
    fn run<'py>(&self, faces: Input<'py, f32, Ix4>) -> PyResult<Array<'py>> {
        let (py, count) = (faces.0.py(), faces.0.as_array().dim().0);
        let faces = faces.0.as_array().to_slice();
        let faces = faces.ok_or_else(|| PyValueError::new_err("faces must be contiguous"))?;
        let mut out = empty::<f32, Ix2>(py, &[count, LENGTH])?;
        let values = out.as_slice_mut()?;
        detached(py, || self.0.run(faces, values))?;
        Ok(finish(out))
    }
}
