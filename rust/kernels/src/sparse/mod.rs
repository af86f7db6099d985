//! Sparse coding: Batch-OMP and the K-SVD dictionary update.

mod algebra;
mod dictionary;
mod ksvd;
mod omp;

pub use algebra::Real;
pub use dictionary::{Dictionary, MAX_ATOMS};
pub use ksvd::{AtomUpdate, ksvd_step};
pub use omp::Stop;
