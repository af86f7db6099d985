//! The hot paths of facecore, with no Python in them.
//!
//! Every kernel is written once over [`fearless_simd`] vectors and picks its instruction set
//! at run time. Results never depend on the number of threads.

pub mod angles;
pub mod bank;
pub mod elastic;
mod error;
pub mod extract;
pub mod gradient;
pub mod image;
pub mod magnitudes;
pub mod parallel;
pub mod patterns;
pub mod resize;
pub mod simd;
pub mod sparse;

pub use error::{Error, Result};
