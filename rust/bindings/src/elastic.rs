//! The elastic matcher.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use facecore_kernels::elastic::{self, CELL_GRID, Encoder, Search, Strategy, TEMPLATE};
use ndarray::{Array2, Array3, ArrayView3};
use numpy::{IntoPyArray, Ix1, Ix3, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::RwLockExt;

use crate::convert::{Array, Count, Images, Input, detached, raise};

#[pyfunction]
pub fn templates<'py>(py: Python<'py>, images: Images<'py>) -> PyResult<Array<'py>> {
    images.extract(py, Encoder::new)
}

/// The score, whether the mirror image fitted better, and each cell's similarity and shift.
#[pyfunction]
pub fn explain<'py>(
    py: Python<'py>,
    probe: Images<'py>,
    enrolled: Images<'py>,
) -> PyResult<(f32, bool, Array<'py>, Array<'py>)> {
    let (probe, enrolled) = (probe.stack(), enrolled.stack());
    let found = detached(py, || elastic::explain(probe, enrolled))?;
    let cell = |y, x| found.cells[y * CELL_GRID.1 + x];
    let similarity = Array2::from_shape_fn(CELL_GRID, |(y, x)| cell(y, x).similarity);
    let shift = |(y, x, axis): (_, _, usize)| <[i32; 2]>::from(cell(y, x).shift)[axis];
    let shifts = Array3::from_shape_fn((CELL_GRID.0, CELL_GRID.1, 2), shift);
    let (similarity, shifts) = (similarity.into_pyarray(py), shifts.into_pyarray(py));
    Ok((found.score, found.mirrored, similarity.into_any(), shifts.into_any()))
}

/// Enrolled templates, each with its owner's number. Threads may share one.
/// Pickling stores the templates and indexes them again.
#[pyclass(frozen, module = "facecore._native")]
pub struct Index(RwLock<elastic::Index>);

impl Index {
    fn read(&self, py: Python<'_>) -> RwLockReadGuard<'_, elastic::Index> {
        self.0.read_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self, py: Python<'_>) -> RwLockWriteGuard<'_, elastic::Index> {
        self.0.write_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Index {
    #[new]
    #[pyo3(signature = (templates=None, owners=None))]
    fn new(
        templates: Option<Input<'_, u16, Ix3>>,
        owners: Option<Input<'_, u32, Ix1>>,
    ) -> PyResult<Self> {
        let index = Self(RwLock::default());
        if let Some((templates, owners)) = templates.zip(owners) {
            index.add(templates, owners)?;
        }
        Ok(index)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Array<'py>, Array<'py>) {
        let index = self.read(py);
        let shape = (index.owners().len(), TEMPLATE.0, TEMPLATE.1);
        let samples = index.templates().as_flattened().as_flattened();
        let templates = ArrayView3::from_shape(shape, samples).expect("templates have this shape");
        (templates.to_pyarray(py).into_any(), index.owners().to_pyarray(py).into_any())
    }

    fn __len__(&self, py: Python<'_>) -> usize {
        self.read(py).owners().len()
    }

    fn add(&self, templates: Input<'_, u16, Ix3>, owners: Input<'_, u32, Ix1>) -> PyResult<()> {
        let (py, templates) = (templates.0.py(), templates.0.as_array());
        if templates.shape()[1..] != [TEMPLATE.0, TEMPLATE.1] {
            return Err(PyValueError::new_err(format!("each template must be {TEMPLATE:?}")));
        }
        let templates = templates.as_standard_layout();
        let templates = bytemuck::cast_slice(templates.as_slice().expect("contiguous"));
        self.write(py).add(templates, &owners.0.as_array().to_vec()).map_err(raise)
    }

    fn remove(&self, py: Python<'_>, owner: u32) {
        self.write(py).remove(owner);
    }

    /// Scores `(images, owner numbers)`.
    fn scores<'py>(
        &self,
        py: Python<'py>,
        images: Images<'py>,
        search: &str,
        top: Count,
    ) -> PyResult<Array<'py>> {
        let strategy = match search {
            "quick" => Strategy::Quick { top: top.0 },
            "cascade" => Strategy::Cascade { top: top.0 },
            _ => Strategy::Exhaustive,
        };
        let index = &*self.read(py);
        images.extract(py, |shape| Search::new(index, shape, strategy))
    }
}
