//! The little linear algebra that sparse coding needs, in both precisions.

use bytemuck::Pod;
use fearless_simd::{SimdFloatElement, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{ArrayView1, NdFloat};

use crate::image::Pixel;

/// Columns in a panel: a matrix is stored as panels, each with its rows end to end.
pub(super) const PANEL: usize = 64;
/// Vectors of a panel row that are summed together.
pub(super) const VECTORS: usize = 4;

#[expect(private_bounds, reason = "only f32 and f64 may implement this")]
pub trait Real: SimdFloatElement + NdFloat + Pod + Pixel {
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

pub(super) type Vector<S, T> = <T as SimdFloatElement>::Native<S>;

#[inline(always)]
pub(super) fn load<S: Simd, T: Real>(simd: S, values: &[T], at: usize) -> Vector<S, T> {
    SimdBase::from_slice(simd, &values[at..at + Vector::<S, T>::LEN])
}

#[inline(always)]
pub(super) fn store<S: Simd, T: Real>(vector: Vector<S, T>, values: &mut [T], at: usize) {
    vector.store_slice(&mut values[at..at + Vector::<S, T>::LEN]);
}

/// For each of `N` weight vectors, the weighted sum of a panel's rows, over the `V` vectors from
/// `column` on. Correlations, the Gram matrix and OMP's update are all this sum.
#[inline(always)]
pub(super) fn combine<S: Simd, T: Real, const N: usize, const V: usize>(
    simd: S,
    mut weights: [&[T]; N],
    panel: &[[T; PANEL]],
    column: usize,
) -> [[Vector<S, T>; V]; N] {
    let width = Vector::<S, T>::LEN;
    let mut sums = [[Vector::<S, T>::splat(simd, T::zero()); V]; N];
    for weights in &mut weights {
        *weights = &weights[..panel.len()];
    }
    for (index, row) in panel.iter().enumerate() {
        let row = &row[column..column + V * width];
        for n in 0..N {
            let weight = Vector::<S, T>::splat(simd, weights[n][index]);
            for (v, sum) in sums[n].iter_mut().enumerate() {
                *sum = load(simd, row, v * width).mul_add(weight, *sum);
            }
        }
    }
    sums
}

/// The dot product of each of `a` with each of `b`, which are all as long and padded to whole
/// panels. Several at once load each value fewer times.
#[inline(always)]
pub(super) fn dots<'a, S: Simd, T: Real, const N: usize, const M: usize>(
    simd: S,
    mut a: [&'a [T]; N],
    mut b: [&'a [T]; M],
) -> [[T; M]; N] {
    let (width, len) = (Vector::<S, T>::LEN, a[0].len());
    a.iter_mut().chain(&mut b).for_each(|row| *row = &row[..len]);
    let mut sums = [[Vector::<S, T>::splat(simd, T::zero()); M]; N];
    for at in (0..len / width).map(|step| step * width) {
        for (sums, a) in sums.iter_mut().zip(a) {
            for (sum, b) in sums.iter_mut().zip(b) {
                *sum = load(simd, a, at).mul_add(load(simd, b, at), *sum);
            }
        }
    }
    let mut out = [[T::zero(); M]; N];
    for (out, sum) in out.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
        *out = sum.reduce_sum();
    }
    out
}

/// The dot product of two slices padded to whole panels.
#[inline(always)]
pub(super) fn dot<S: Simd, T: Real>(simd: S, a: &[T], b: &[T]) -> T {
    let width = Vector::<S, T>::LEN;
    let mut sums = [Vector::<S, T>::splat(simd, T::zero()); VECTORS];
    for (a, b) in a.chunks_exact(VECTORS * width).zip(b.chunks_exact(VECTORS * width)) {
        for (v, sum) in sums.iter_mut().enumerate() {
            *sum = load(simd, a, v * width).mul_add(load(simd, b, v * width), *sum);
        }
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum()
}

/// `sum += factor * values`, on slices padded to whole panels.
#[inline(always)]
pub(super) fn add_scaled<S: Simd, T: Real>(simd: S, sum: &mut [T], factor: T, values: &[T]) {
    let width = Vector::<S, T>::LEN;
    let factor = Vector::<S, T>::splat(simd, factor);
    for (sum, values) in sum.chunks_exact_mut(width).zip(values.chunks_exact(width)) {
        store::<S, T>(load(simd, values, 0).mul_add(factor, load(simd, sum, 0)), sum, 0);
    }
}

pub(super) fn copy_row<T: Real>(row: ArrayView1<T>, to: &mut [T]) {
    ndarray::aview_mut1(&mut to[..row.len()]).assign(&row);
}

/// Scales a padded slice to unit length, whatever its magnitude, and returns the length it had.
/// That is zero if it is all zeros, and not finite if any value is not.
#[simd]
pub(super) fn normalize<S: Simd, T: Real>(simd: S, values: &mut [T]) -> f64 {
    let (mut squares, mut peak) = (dot(simd, values, values), 1.0);
    if !(T::of(1e-20)..T::of(1e20)).contains(&squares) {
        peak = T::peak(values);
        if !peak.is_normal() {
            values.fill(T::zero());
            return if peak.is_finite() { 0.0 } else { peak };
        }
        for value in values.iter_mut() {
            *value = T::of(Into::<f64>::into(*value) * peak.recip());
        }
        squares = dot(simd, values, values);
    }
    let length = squares.sqrt();
    for value in values {
        *value *= length.recip();
    }
    peak * Into::<f64>::into(length)
}
