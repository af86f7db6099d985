//! Histograms of codes over a grid of blocks, and the chi-square distance between them.

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, ArrayView3};

use crate::Result;
use crate::image::Shape;
use crate::runtime::error::{ensure, within};
use crate::runtime::parallel;
use crate::runtime::simd::{LANES, level};

/// Rows of `b` in a tile, whose distances to every row of `a` are one piece of work.
const TILE: usize = 8;
/// Keeps empty bins from dividing by zero, with a square that is still a normal number.
const TINY: f32 = 1e-15;

/// Fills `out`, `(maps, rows, columns, bins)`, with each block's mean vote for each bin.
///
/// A pixel votes its weight, or one, for the bin that `table` gives its code. The blocks split
/// the map as evenly as whole pixels allow.
///
/// ```
/// use facecore_kernels::features::histograms::block_histograms;
///
/// let codes = ndarray::array![[[0, 1, 1, 1]]];
/// let (table, mut out) = (std::array::from_fn(|code| code.min(1) as u8), [0.0; 4]);
/// block_histograms(codes.view(), None, &table, (1, 2), &mut out)?;
/// assert_eq!(out, [0.5, 0.5, 0.0, 1.0]);
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub fn block_histograms(
    codes: ArrayView3<u8>,
    weights: Option<ArrayView3<f32>>,
    table: &[u8; 256],
    grid: Shape,
    out: &mut [f32],
) -> Result<()> {
    let (count, height, width) = codes.dim();
    let bins = usize::from(*table.iter().max().expect("not empty")) + 1;
    within(&format!("on {height}x{width} images, the grid's rows"), grid.0, 1..=height)?;
    within(&format!("on {height}x{width} images, the grid's columns"), grid.1, 1..=width)?;
    ensure!(weights.is_none_or(|it| it.dim() == codes.dim()), "each code needs one weight");
    ensure!(out.len() == count * grid.0 * grid.1 * bins, "the output has the wrong size");
    let (codes, weights) =
        (codes.as_standard_layout(), weights.as_ref().map(|it| it.as_standard_layout()));
    let codes = codes.as_slice().expect("contiguous");
    let weights = weights.as_ref().map(|it| it.as_slice().expect("contiguous"));
    let span =
        |block: usize, blocks: usize, len: usize| block * len / blocks..(block + 1) * len / blocks;
    // Each column's block. Walking along a row then seldom votes twice running for one bin.
    let starts: Vec<_> =
        (0..grid.1).flat_map(|x| span(x, grid.1, width).map(move |_| x * bins)).collect();
    let ones = vec![1.0; width];
    let work = |_: &mut (), (band, out): (usize, &mut [f32])| {
        let rows = span(band % grid.0, grid.0, height);
        out.fill(0.0);
        for at in rows.clone().map(|y| (band / grid.0 * height + y) * width) {
            let votes = codes[at..][..width].iter().zip(weights.map_or(&ones[..], |it| &it[at..]));
            for ((&code, weight), start) in votes.zip(&starts) {
                out[start + usize::from(table[usize::from(code)])] += weight;
            }
        }
        for (block, out) in out.chunks_exact_mut(bins).enumerate() {
            let share = ((rows.len() * span(block, grid.1, width).len()) as f32).recip();
            out.iter_mut().for_each(|sum| *sum *= share);
        }
        Ok(())
    };
    parallel::for_each(
        out.chunks_exact_mut(grid.1 * bins).enumerate(),
        width * height / grid.0,
        || (),
        work,
    )
}

/// Fills `out`, `(rows of b, rows of a)`, with Σ (a − b)² / (a + b), leaving out empty bins.
///
/// ```
/// use facecore_kernels::features::histograms::chi_square;
///
/// let (a, b, mut out) = (ndarray::array![[1.0, 0.0, 0.0]], ndarray::array![[0.0, 1.0, 0.0]], [0.0]);
/// chi_square(a.view(), b.view(), &mut out)?;
/// assert!((out[0] - 2.0).abs() < 1e-6);
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub fn chi_square(a: ArrayView2<f32>, b: ArrayView2<f32>, out: &mut [f32]) -> Result<()> {
    let len = a.ncols();
    ensure!(len == b.ncols(), "the histograms differ in length: {len} and {}", b.ncols());
    ensure!(!a.is_empty() && out.len() == a.nrows() * b.nrows(), "the output has the wrong size");
    let (a, b) = (a.as_standard_layout(), b.as_standard_layout());
    let (a, b) = (a.as_slice().expect("contiguous"), b.as_slice().expect("contiguous"));
    let count = a.len() / len;
    let work = |_: &mut (), (tile, out): (&[f32], &mut [f32])| {
        for (i, a) in a.chunks_exact(len).enumerate() {
            for (j, b) in tile.chunks_exact(len).enumerate() {
                out[j * count + i] = dispatch!(level(), simd => pair(simd, a, b));
            }
        }
        Ok(())
    };
    let tiles = b.chunks(TILE * len).zip(out.chunks_mut(TILE * count));
    parallel::for_each(tiles, TILE * a.len() / 8, || (), work)
}

/// Two bins share one division, as p/q + r/s = (ps + rq) / qs, since dividing is the slow part.
#[simd]
fn pair<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a_runs, a_rest), (b_runs, b_rest)) =
        (a.as_chunks::<{ 2 * LANES }>(), b.as_chunks::<{ 2 * LANES }>());
    let mut sum = f32x16::splat(simd, 0.0);
    for (a, b) in a_runs.iter().zip(b_runs) {
        let ((p, q), (r, s)) = (fraction(simd, a, b), fraction(simd, &a[LANES..], &b[LANES..]));
        sum += p.mul_add(s, r * q) / (q * s);
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| (a - b) * (a - b) / (a + b + TINY));
    sum.reduce_sum() + rest.sum::<f32>()
}

/// The numerator and denominator of the first run of bins.
#[inline(always)]
fn fraction<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> (f32x16<S>, f32x16<S>) {
    let (a, b) = (f32x16::from_slice(simd, &a[..LANES]), f32x16::from_slice(simd, &b[..LANES]));
    ((a - b) * (a - b), a + b + TINY)
}
