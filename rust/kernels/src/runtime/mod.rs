//! What every kernel runs on: the instruction set, threads and errors.

pub(crate) mod error;
pub mod parallel;
pub mod simd;
