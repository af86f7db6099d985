//! The circular distance between rows of byte angles, and search by it.
//!
//! ```text
//! distance(a, b) = the sum over the pixels of min(|a - b|, 256 - |a - b|), in radians
//! ```

use std::f64::consts::TAU;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

use crate::Result;
use crate::runtime::error::{ensure, within};
use crate::runtime::parallel;
use crate::runtime::simd::level;

/// A tile of this many rows from each side stays in the second-level cache.
const TILE: usize = 32;
/// Vectors that a 16-bit lane can sum before it could overflow.
const FLUSH: usize = 255;

/// Fills `out[i, j]` with the summed angle between `a[i]` and `b[j]`, in radians.
///
/// ```
/// use ndarray::{Array2, array};
///
/// let (a, b, mut out) = (array![[0, 250]], array![[64, 58]], Array2::zeros((1, 1)));
/// facecore_kernels::features::angles::distances(a.view(), b.view(), out.view_mut())?;
/// assert_eq!(out[(0, 0)], std::f64::consts::PI); // Two quarter turns.
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub fn distances(a: ArrayView2<u8>, b: ArrayView2<u8>, mut out: ArrayViewMut2<f64>) -> Result<()> {
    let len = a.ncols();
    ensure!(len == b.ncols(), "the faces differ in size: {len} and {} angles", b.ncols());
    ensure!(len > 0, "the faces are empty");
    ensure!(out.dim() == (a.nrows(), b.nrows()), "the output does not have the planned size");
    let (a, b) = (a.as_standard_layout(), b.as_standard_layout());
    let (a, b) = (a.as_slice().expect("contiguous"), b.as_slice().expect("contiguous"));
    let mut tiles = Vec::new();
    for (a, mut rest) in a.chunks(TILE * len).zip(out.axis_chunks_iter_mut(Axis(0), TILE)) {
        for b in b.chunks(TILE * len) {
            let tile;
            (tile, rest) = rest.split_at(Axis(1), b.len() / len);
            tiles.push((a, b, tile));
        }
    }
    let nanos = a.len().min(TILE * len) * TILE / 128;
    let work = |_: &mut (), (a, b, out)| {
        dispatch!(level(), simd => fill_tile(simd, a, b, len, out));
        Ok(())
    };
    parallel::for_each(tiles.into_iter(), nanos, || (), work)
}

/// The `k` rows of `b` nearest to each row of `a`, nearest first, with ties to the lower index.
/// Only one tile's height of the distance matrix exists at a time.
///
/// ```
/// use ndarray::{Array2, array};
///
/// let (mut indices, mut distances) = (Array2::zeros((1, 1)), Array2::zeros((1, 1)));
/// let (a, b) = (array![[2]], array![[20], [250]]);
/// facecore_kernels::features::angles::nearest(a.view(), b.view(), indices.view_mut(), distances.view_mut())?;
/// assert_eq!(indices[(0, 0)], 1); // Angles wrap round.
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub fn nearest(
    a: ArrayView2<u8>,
    b: ArrayView2<u8>,
    mut indices: ArrayViewMut2<i64>,
    mut found: ArrayViewMut2<f64>,
) -> Result<()> {
    let k = indices.ncols();
    within("k", k, 1..=b.nrows())?;
    let b = b.as_standard_layout();
    let mut outputs = indices.rows_mut().into_iter().zip(found.rows_mut());
    for a in a.axis_chunks_iter(Axis(0), TILE) {
        let mut block = Array2::zeros((a.nrows(), b.nrows()));
        distances(a, b.view(), block.view_mut())?;
        for (row, (mut indices, mut found)) in block.rows().into_iter().zip(&mut outputs) {
            // Distances are not negative, so their bits order as they do.
            let mut ranked: Vec<_> = row.iter().map(|value| value.to_bits()).zip(0..).collect();
            ranked.select_nth_unstable(k - 1);
            ranked[..k].sort_unstable();
            for (rank, &(bits, index)) in ranked[..k].iter().enumerate() {
                (found[rank], indices[rank]) = (f64::from_bits(bits), index);
            }
        }
    }
    Ok(())
}

#[simd]
fn fill_tile<S: Simd>(simd: S, a: &[u8], b: &[u8], len: usize, mut out: ArrayViewMut2<f64>) {
    let (rows, columns) = out.dim();
    let (left, right) = (|i: usize| &a[i * len..][..len], |j: usize| &b[j * len..][..len]);
    let radians = |sum: u64| sum as f64 * (TAU / 256.0);
    for j in (0..columns).step_by(2) {
        let pair = [j, (j + 1).min(columns - 1)];
        for i in (0..rows / 4).map(|block| 4 * block) {
            let four = [left(i), left(i + 1), left(i + 2), left(i + 3)];
            for (i, sums) in (i..).zip(sums(simd, four, pair.map(right))) {
                (out[(i, pair[0])], out[(i, pair[1])]) = (radians(sums[0]), radians(sums[1]));
            }
        }
    }
    // A lone row waits on memory, which serves several streams faster than one.
    for i in rows / 4 * 4..rows {
        for j in (0..columns).step_by(4) {
            let four: [_; 4] = std::array::from_fn(|n| (j + n).min(columns - 1));
            let [sums] = sums(simd, [left(i)], four.map(right));
            four.into_iter().zip(sums).for_each(|(j, sum)| out[(i, j)] = radians(sum));
        }
    }
}

/// Distances from `N` rows to `M` others, so that each load serves several pairs.
#[inline(always)]
fn sums<S: Simd, const N: usize, const M: usize>(
    simd: S,
    a: [&[u8]; N],
    b: [&[u8]; M],
) -> [[u64; M]; N] {
    let (width, len) = (S::u8s::LEN, b[0].len());
    let whole = len / width * width;
    let mut totals = [[0; M]; N];
    for start in (0..whole).step_by(FLUSH * width) {
        let mut partial = [[S::u16s::splat(simd, 0); M]; N];
        for at in (start..whole.min(start + FLUSH * width)).step_by(width) {
            for j in 0..M {
                let right = S::u8s::from_slice(simd, &b[j][at..at + width]);
                for i in 0..N {
                    let gap = S::u8s::from_slice(simd, &a[i][at..at + width]) - right;
                    partial[i][j] += gap.cast_signed().unsigned_abs().pairwise_widening_add();
                }
            }
        }
        for (total, partial) in totals.as_flattened_mut().iter_mut().zip(partial.as_flattened()) {
            *total += u64::from(partial.pairwise_widening_add().reduce_sum());
        }
    }
    for (totals, a) in totals.iter_mut().zip(a) {
        for (total, b) in totals.iter_mut().zip(b) {
            let gaps = a[whole..].iter().zip(&b[whole..]).map(|(a, b)| a.wrapping_sub(*b) as i8);
            *total += u64::from(gaps.map(|gap| u16::from(gap.unsigned_abs())).sum::<u16>());
        }
    }
    totals
}
