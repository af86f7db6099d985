//! Sparse coding: Batch-OMP and the K-SVD dictionary update.

mod algebra;
mod dictionary;
mod ksvd;
mod omp;
mod picks;
mod screened;

pub use algebra::Real;
pub use dictionary::{Dictionary, MAX_ATOMS, check_atoms};
pub use ksvd::{AtomUpdate, ksvd_step};
pub use picks::Stop;
pub use screened::omp;
