//! Feature extractors, and the distances between their features.

pub mod angles;
pub mod euclidean;
pub mod gradient;
pub mod histograms;
pub mod local;
pub mod magnitudes;
pub mod patterns;
