//! `facecore._native`: checks shapes, releases the GIL and maps errors. No logic lives here.

mod convert;
mod elastic;
mod features;
mod histograms;
mod photos;
mod sparse;

use facecore_kernels::runtime::{parallel, simd};
use pyo3::prelude::*;

use convert::{Count, raise};

/// Sets how many threads the kernels use, for the whole process.
///
/// The default is `OMP_NUM_THREADS`, else the usable cores. Results do not depend on it.
#[pyfunction]
fn set_num_threads(count: Count) -> PyResult<()> {
    parallel::set_num_threads(count.0).map_err(raise)
}

/// The number of threads the kernels use.
#[pyfunction]
fn get_num_threads() -> usize {
    parallel::num_threads()
}

#[pyfunction]
fn simd_levels() -> Vec<&'static str> {
    simd::available()
}

#[pyfunction]
fn set_simd_level(name: &str) -> PyResult<()> {
    simd::choose(name).map_err(raise)
}

#[pyfunction]
fn get_simd_level() -> &'static str {
    simd::chosen()
}

#[pymodule]
mod _native {
    use super::*;

    #[pymodule_export]
    use super::{
        elastic::{Index, explain, templates, templates_from_codes},
        features::{
            angle_distance, bspline_gradientface, circular_gabor, csgt, distances, filter_spectra,
            gabor, gaussian_gradientface, nearest_angles, olgbp, resize,
        },
        get_num_threads, get_simd_level,
        histograms::{block_histograms, chi_square, gradient_votes, lbp, lpq},
        photos::{SFace, halved, planes, view},
        set_num_threads, set_simd_level, simd_levels,
        sparse::{Dictionary, ksvd_step, omp},
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_ATOMS: usize = facecore_kernels::sparse::MAX_ATOMS;

    #[pymodule_export]
    const TEMPLATE_BYTES: usize = elastic::TEMPLATE_BYTES;

    #[pymodule_init]
    fn init(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        parallel::set_interrupt_hook(convert::signal_raised);
        std::env::var("FACECORE_SIMD").map_or(Ok(()), |name| set_simd_level(&name))
    }
}
