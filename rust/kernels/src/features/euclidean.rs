//! Euclidean distances from one vector to many.

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use ndarray::ArrayView2;

use crate::Result;
use crate::runtime::error::ensure;
use crate::runtime::simd::{LANES, level};

/// The distance from `probe` to each of `rows`.
///
/// ```
/// let rows = ndarray::Array2::from_elem((2, 36), 0.5);
/// let found = facecore_kernels::features::euclidean::distances(rows.view(), &[0.0; 36])?;
/// assert_eq!(found, [3.0, 3.0]);
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub fn distances(rows: ArrayView2<f32>, probe: &[f32]) -> Result<Vec<f32>> {
    ensure!(rows.ncols() == probe.len(), "the vectors differ in length");
    ensure!(rows.nrows() == 0 || rows.strides()[1] == 1, "each vector must be contiguous");
    let mut out = vec![0.0; rows.nrows()];
    dispatch!(level(), simd => fill(simd, rows, probe, &mut out));
    Ok(out)
}

#[simd]
fn fill<S: Simd>(simd: S, rows: ArrayView2<f32>, probe: &[f32], out: &mut [f32]) {
    for (row, out) in rows.rows().into_iter().zip(out) {
        let mut sum = f32x16::splat(simd, 0.0);
        let row = row.to_slice().expect("checked to be contiguous");
        for (&a, &b) in row.as_chunks().0.iter().zip(probe.as_chunks().0) {
            let gap = f32x16::load_array(simd, a) - f32x16::load_array(simd, b);
            sum = gap.mul_add(gap, sum);
        }
        let rest = row.as_chunks::<LANES>().1.iter().zip(probe.as_chunks::<LANES>().1);
        *out = rest.fold(sum.reduce_sum(), |sum, (a, b)| sum + (a - b) * (a - b)).sqrt();
    }
}
