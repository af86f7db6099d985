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
    match row.as_slice() {
        Some(values) => to[..values.len()].copy_from_slice(values),
        None => ndarray::aview_mut1(&mut to[..row.len()]).assign(&row),
    }
}

/// Divides a padded slice by a scale if its squares would overflow or vanish, and returns that
/// scale and the length that it is left with. The scale is not finite if any value is not.
#[inline(always)]
pub(super) fn tame<S: Simd, T: Real>(simd: S, values: &mut [T]) -> (f64, T) {
    let squares = dot(simd, values, values);
    if (T::of(1e-20)..T::of(1e20)).contains(&squares) {
        return (1.0, squares.sqrt());
    }
    let peak = T::peak(values);
    if !peak.is_normal() {
        values.fill(T::zero());
        return (peak, T::zero());
    }
    for value in values.iter_mut() {
        *value = T::of(Into::<f64>::into(*value) * peak.recip());
    }
    (peak, dot(simd, values, values).sqrt())
}

/// Scales a padded slice to unit length, whatever its magnitude, and returns the length it had.
/// That is zero if it is all zeros, and not finite if any value is not.
#[simd]
pub(super) fn normalize<S: Simd, T: Real>(simd: S, values: &mut [T]) -> f64 {
    let (scale, length) = tame(simd, values);
    if length > T::zero() {
        values.iter_mut().for_each(|value| *value *= length.recip());
    }
    scale * Into::<f64>::into(length)
}
