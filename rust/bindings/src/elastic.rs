//! The elastic matcher. Templates cross to Python as rows of bytes.

use facecore_kernels::elastic::{self, CELL_GRID, Encoder, Search, Strategy, TEMPLATE, Template};
use ndarray::{Array2, Array4, Array5};
use numpy::{IntoPyArray, Ix1, Ix2, Ix3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::convert::{Array, Count, Images, Input, detached, empty, finish, raise};

pub const TEMPLATE_BYTES: usize = size_of::<Template>();

fn as_templates<'a>(rows: &'a Input<'_, u8, Ix2>) -> PyResult<&'a [Template]> {
    let bytes =
        rows.0.as_array().to_slice().filter(|_| rows.0.as_array().ncols() == TEMPLATE_BYTES);
    let message = || format!("templates must be contiguous rows of {TEMPLATE_BYTES} bytes");
    bytes.map(bytemuck::cast_slice).ok_or_else(|| PyValueError::new_err(message()))
}

fn as_rows(
    py: Python<'_>,
    count: usize,
    template: impl Fn(usize) -> Template,
) -> PyResult<Array<'_>> {
    let mut out = empty::<u8, Ix2>(py, &[count, TEMPLATE_BYTES])?;
    let rows: &mut [Template] = bytemuck::cast_slice_mut(out.as_slice_mut()?);
    rows.iter_mut().enumerate().for_each(|(position, row)| *row = template(position));
    Ok(finish(out))
}

#[pyfunction]
pub fn templates<'py>(py: Python<'py>, images: Images<'py>) -> PyResult<Array<'py>> {
    images.extract(py, Encoder::new)
}

/// Templates from the bare codes `(n, 48, 40)` that a model of format 1 holds.
#[pyfunction]
pub fn templates_from_codes<'py>(codes: Input<'py, u16, Ix3>) -> PyResult<Array<'py>> {
    let (py, codes) = (codes.0.py(), codes.0.as_array());
    if codes.shape()[1..] != [TEMPLATE.0, TEMPLATE.1] {
        return Err(PyValueError::new_err(format!("each template must be {TEMPLATE:?}")));
    }
    let samples = |n| std::array::from_fn(|y| std::array::from_fn(|x| codes[(n, y, x)]));
    as_rows(py, codes.shape()[0], |n| Template::from_samples(&samples(n)))
}

/// Scores `(templates, 2)`, as they are and mirrored; each cell's evidence; and each cell's shift
/// down, shift across and differing bits.
#[pyfunction]
pub fn explain<'py>(
    py: Python<'py>,
    probe: Images<'py>,
    templates: Input<'py, u8, Ix2>,
) -> PyResult<(Array<'py>, Array<'py>, Array<'py>)> {
    let (probe, templates) = (probe.stack(), as_templates(&templates)?);
    let found = detached(py, || elastic::explain(probe, templates))?;
    let (count, (rows, columns)) = (found.len(), CELL_GRID);
    let cell = |n: usize, side: usize, y: usize, x: usize| found[n][side].cells[y * columns + x];
    let scores = Array2::from_shape_fn((count, 2), |(n, side)| found[n][side].score);
    let evidence =
        Array4::from_shape_fn((count, 2, rows, columns), |(n, s, y, x)| cell(n, s, y, x).evidence);
    let fits = Array5::from_shape_fn((count, 2, rows, columns, 3), |(n, side, y, x, part)| {
        let cell = cell(n, side, y, x);
        [cell.shift.0, cell.shift.1, cell.bits.into()][part]
    });
    let (scores, evidence) = (scores.into_pyarray(py), evidence.into_pyarray(py));
    Ok((scores.into_any(), evidence.into_any(), fits.into_pyarray(py).into_any()))
}

/// Templates in order. It never changes, so threads may share one. Pickling stores the templates.
#[pyclass(frozen, module = "facecore._native")]
pub struct Index(elastic::Index);

#[pymethods]
impl Index {
    #[new]
    #[pyo3(signature = (templates=None))]
    fn new(templates: Option<Input<'_, u8, Ix2>>) -> PyResult<Self> {
        let empty = Self(elastic::Index::default());
        templates.map_or(Ok(Self(empty.0.clone())), |templates| empty.added(templates))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Array<'py>,)> {
        Ok((as_rows(py, self.0.len(), |position| *self.0.template(position))?,))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn added(&self, templates: Input<'_, u8, Ix2>) -> PyResult<Self> {
        Ok(Self(self.0.with(as_templates(&templates)?)))
    }

    fn take(&self, positions: Input<'_, u32, Ix1>) -> PyResult<Self> {
        self.0.take(positions.0.as_slice()?).map(Self).map_err(raise)
    }

    /// Scores `(images, columns)`, where `owners` gives each template's column.
    fn scores<'py>(
        &self,
        images: Images<'py>,
        owners: Input<'py, u32, Ix1>,
        columns: Count,
        search: &str,
        top: Count,
        wanted: Vec<u32>,
    ) -> PyResult<Array<'py>> {
        let strategy = match search {
            "quick" => Strategy::Quick { top: top.0 },
            "cascade" => Strategy::Cascade { top: top.0 },
            _ => Strategy::Exhaustive,
        };
        let (py, owners) = (owners.0.py(), owners.0.as_slice()?);
        images.extract(py, |shape| {
            Ok(Search::new(&self.0, owners, columns.0, shape, strategy)?.wanting(&wanted))
        })
    }
}
