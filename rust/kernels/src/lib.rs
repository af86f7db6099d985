//! The hot paths of facecore, with no Python in them.
//!
//! Every kernel is written once over [`fearless_simd`] vectors and picks its instruction set
//! at run time. Results never depend on the number of threads.

pub mod bank;
pub mod elastic;
pub mod features;
pub mod image;
pub mod network;
pub mod runtime;
pub mod sparse;

pub use runtime::error::{Error, Result};
