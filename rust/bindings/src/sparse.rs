//! Sparse coding, in the precision of the atoms.

use facecore_kernels::Error;
use facecore_kernels::sparse::{self, AtomUpdate, Real, Stop};
use ndarray::{ArrayView2, ArrayViewMut2};
use numpy::{Element, IntoPyArray, Ix2};
use pyo3::prelude::*;

use crate::convert::{Array, Count, Input, detached, empty, finish, raise};

#[derive(FromPyObject)]
pub enum Matrix<'py> {
    Single(Input<'py, f32, Ix2>),
    Double(Input<'py, f64, Ix2>),
}

enum Prepared {
    Single(sparse::Dictionary<f32>),
    Double(sparse::Dictionary<f64>),
}

/// Atoms prepared for coding. Pickling stores the atoms and prepares them again.
#[pyclass(frozen, module = "facecore._native")]
pub struct Dictionary {
    #[pyo3(get)]
    atoms: Py<PyAny>,
    prepared: Prepared,
}

fn prepare<T: Real + Element>(atoms: Input<'_, T, Ix2>) -> PyResult<sparse::Dictionary<T>> {
    let view = atoms.0.as_array();
    detached(atoms.0.py(), || sparse::Dictionary::new(view))
}

/// The codes that `pursue` gives the signals, on `count` atoms.
fn codes<'py, T: Real + Element>(
    signals: &Array<'py>,
    count: usize,
    pursue: impl Send + FnOnce(ArrayView2<T>, ArrayViewMut2<T>) -> Result<(), Error>,
) -> PyResult<Array<'py>> {
    let (py, signals): (_, Input<T, Ix2>) = (signals.py(), signals.extract()?);
    let signals = signals.0.as_array();
    let mut out = empty(py, &[signals.nrows(), count])?;
    let view = out.as_array_mut();
    detached(py, || pursue(signals, view))?;
    Ok(finish(out))
}

#[pyfunction]
pub fn omp<'py>(
    signals: Array<'py>,
    atoms: Matrix<'py>,
    n_nonzero: Count,
    tol: f64,
    max_error: f64,
) -> PyResult<Array<'py>> {
    fn run<'py, T: Real + Element>(
        signals: &Array<'py>,
        atoms: ArrayView2<T>,
        stop: Stop,
    ) -> PyResult<Array<'py>> {
        sparse::check_atoms(atoms).map_err(raise)?; // Before their codes are given memory.
        codes(signals, atoms.nrows(), |signals, out| sparse::omp(signals, atoms, stop, out))
    }
    let stop = Stop { n_nonzero: n_nonzero.0, tolerance: tol, max_error };
    match atoms {
        Matrix::Single(atoms) => run(&signals, atoms.0.as_array(), stop),
        Matrix::Double(atoms) => run(&signals, atoms.0.as_array(), stop),
    }
}

#[pymethods]
impl Dictionary {
    #[new]
    fn new(atoms: Array<'_>) -> PyResult<Self> {
        let prepared = match atoms.extract()? {
            Matrix::Single(atoms) => Prepared::Single(prepare(atoms)?),
            Matrix::Double(atoms) => Prepared::Double(prepare(atoms)?),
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
            Prepared::Single(it) => {
                codes(&signals, it.count(), |signals, out| it.omp(signals, stop, out))
            }
            Prepared::Double(it) => {
                codes(&signals, it.count(), |signals, out| it.omp(signals, stop, out))
            }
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
