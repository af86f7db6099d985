//! Sparse coding, in the precision of the atoms.

use facecore_kernels::sparse::{self, AtomUpdate, Real, Stop};
use numpy::{Element, IntoPyArray, Ix2};
use pyo3::prelude::*;

use crate::convert::{Array, Count, Input, detached, empty, finish};

#[derive(FromPyObject)]
pub enum Matrix<'py> {
    Single(Input<'py, f32, Ix2>),
    Double(Input<'py, f64, Ix2>),
}

enum Prepared {
    Single(sparse::Dictionary<f32>),
    Double(sparse::Dictionary<f64>),
}

/// Atoms prepared for coding. `picks` is about how many atoms will be picked in all; without it
/// the Gram matrix is always kept. Pickling stores the atoms and prepares them again.
#[pyclass(frozen, module = "facecore._native")]
pub struct Dictionary {
    #[pyo3(get)]
    atoms: Py<PyAny>,
    prepared: Prepared,
}

fn prepare<T: Real + Element>(
    atoms: Input<'_, T, Ix2>,
    picks: usize,
) -> PyResult<sparse::Dictionary<T>> {
    let view = atoms.0.as_array();
    detached(atoms.0.py(), || sparse::Dictionary::new(view, picks))
}

fn omp<'py, T: Real + Element>(
    dictionary: &sparse::Dictionary<T>,
    signals: Input<'py, T, Ix2>,
    stop: Stop,
) -> PyResult<Array<'py>> {
    let (py, signals) = (signals.0.py(), signals.0.as_array());
    let mut out = empty(py, &[signals.nrows(), dictionary.count()])?;
    let view = out.as_array_mut();
    detached(py, || dictionary.omp(signals, stop, view))?;
    Ok(finish(out))
}

#[pymethods]
impl Dictionary {
    #[new]
    #[pyo3(signature = (atoms, picks=None))]
    fn new(atoms: Array<'_>, picks: Option<Count>) -> PyResult<Self> {
        let picks = picks.map_or(usize::MAX, |picks| picks.0);
        let prepared = match atoms.extract()? {
            Matrix::Single(atoms) => Prepared::Single(prepare(atoms, picks)?),
            Matrix::Double(atoms) => Prepared::Double(prepare(atoms, picks)?),
        };
        Ok(Self { atoms: atoms.unbind(), prepared })
    }

    fn __getnewargs__(&self) -> (&Py<PyAny>,) {
        (&self.atoms,)
    }

    #[pyo3(signature = (signals, n_nonzero, tol=0.0, max_error=0.0))]
    fn omp<'py>(
        &self,
        signals: Array<'py>,
        n_nonzero: Count,
        tol: f64,
        max_error: f64,
    ) -> PyResult<Array<'py>> {
        let stop = Stop { n_nonzero: n_nonzero.0, tolerance: tol, max_error };
        match &self.prepared {
            Prepared::Single(dictionary) => omp(dictionary, signals.extract()?, stop),
            Prepared::Double(dictionary) => omp(dictionary, signals.extract()?, stop),
        }
    }
}

fn step<'py, T: Real + Element>(
    signals: Input<'py, T, Ix2>,
    atoms: Input<'py, T, Ix2>,
    n_nonzero: usize,
    update: AtomUpdate,
    prune: bool,
) -> PyResult<Array<'py>> {
    let (py, signals, atoms) = (signals.0.py(), signals.0.as_array(), atoms.0.as_array());
    let atoms = detached(py, || sparse::ksvd_step(signals, atoms, n_nonzero, update, prune))?;
    Ok(atoms.into_pyarray(py).into_any())
}

#[pyfunction]
pub fn ksvd_step<'py>(
    signals: Array<'py>,
    atoms: Matrix<'py>,
    n_nonzero: Count,
    exact: bool,
    prune: bool,
) -> PyResult<Array<'py>> {
    let update = if exact { AtomUpdate::Exact } else { AtomUpdate::Approximate };
    match atoms {
        Matrix::Single(atoms) => step(signals.extract()?, atoms, n_nonzero.0, update, prune),
        Matrix::Double(atoms) => step(signals.extract()?, atoms, n_nonzero.0, update, prune),
    }
}
