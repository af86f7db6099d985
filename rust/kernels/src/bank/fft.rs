//! Sixteen Fourier transforms at once, one per SIMD lane.
//!
//! ```text
//! put the inputs in their slots, where each is a transform of length one
//! for each factor r of the length:
//!     merge every r neighbouring transforms into one, by butterflies of r points
//! ```
//!
//! A 2-D transform is many 1-D transforms of one length, so running them side by side needs no
//! shuffles inside a butterfly and fills vectors of any width. `benches/kernels.rs` times this
//! against rustfft, which works on one transform at a time.
//!
//! Where r shares no factor with the length so far, the inputs are dealt out as Good and Thomas
//! do. The butterflies then need no twiddles, and only write their outputs in another order.

use std::f64::consts::TAU;
use std::ops::{Add, Sub};

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::runtime::simd::LANES;

const RADICES: [usize; 6] = [8, 4, 2, 7, 5, 3];

/// One complex sample of each of sixteen signals.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row {
    pub re: [f32; LANES],
    pub im: [f32; LANES],
}

/// As many lanes of a [`Row`] as one register holds.
#[derive(Clone, Copy)]
pub(super) struct Complex<S: Simd> {
    pub re: S::f32s,
    pub im: S::f32s,
}

impl<S: Simd> Complex<S> {
    #[inline(always)]
    pub fn load(simd: S, row: &Row, lane: usize) -> Self {
        let lanes = lane..lane + S::f32s::LEN;
        let re = S::f32s::from_slice(simd, &row.re[lanes.clone()]);
        Self { re, im: S::f32s::from_slice(simd, &row.im[lanes]) }
    }

    #[inline(always)]
    pub fn store(self, row: &mut Row, lane: usize) {
        self.re.store_slice(&mut row.re[lane..lane + S::f32s::LEN]);
        self.im.store_slice(&mut row.im[lane..lane + S::f32s::LEN]);
    }

    #[inline(always)]
    pub fn times(self, re: S::f32s, im: S::f32s) -> Self {
        Self { re: self.re.mul_sub(re, self.im * im), im: self.re.mul_add(im, self.im * re) }
    }

    #[inline(always)]
    fn rotate(self, [cos, sin]: &[f32; 2]) -> Self {
        let simd = self.re.token();
        self.times(S::f32s::splat(simd, *cos), S::f32s::splat(simd, *sin))
    }

    #[inline(always)]
    fn times_i(self) -> Self {
        Self { re: -self.im, im: self.re }
    }

    #[inline(always)]
    fn scale(self, factor: f32) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    #[inline(always)]
    fn scale_add(self, factor: f32, sum: Self) -> Self {
        Self { re: self.re.mul_add(factor, sum.re), im: self.im.mul_add(factor, sum.im) }
    }
}

impl<S: Simd> Add for Complex<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<S: Simd> Sub for Complex<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

/// The largest divisor of `len` that [`Fft`] can transform.
pub(super) fn smooth_part(len: usize) -> usize {
    radices(len).iter().product()
}

/// The first length from `len` up that [`Fft`] can transform.
pub(super) fn fast_len(mut len: usize) -> usize {
    while smooth_part(len) != len {
        len += 1;
    }
    len
}

fn radices(mut len: usize) -> Vec<usize> {
    let mut found = Vec::new();
    if len.trailing_zeros() % 3 == 1 && len.is_multiple_of(16) {
        (found, len) = (vec![4, 4], len / 16); // Less work than 8 and 2.
    }
    while let Some(&radix) = RADICES.iter().find(|&&radix| len.is_multiple_of(radix)) {
        found.push(radix);
        len /= radix;
    }
    found
}

fn root(turns: usize, of: usize) -> [f32; 2] {
    let (sin, cos) = (TAU * turns as f64 / of as f64).sin_cos();
    [cos as f32, sin as f32]
}

/// Merges `radix` transforms of length `span` into one.
struct Pass {
    radix: usize,
    span: usize,
    roots: Vec<[f32; 2]>,
    /// For each butterfly of a block, the factors of its inputs; empty if they are all one.
    twiddles: Vec<[f32; 2]>,
    /// For each, the rows of the block that its outputs go to.
    places: Vec<usize>,
}

impl Pass {
    /// The pass after those with `slots`, and the slots with it.
    fn after(slots: &[usize], radix: usize) -> (Self, Vec<usize>) {
        let (span, len) = (slots.len(), slots.len() * radix);
        let is_coprime = !span.is_multiple_of(if radix.is_power_of_two() { 2 } else { radix });
        let (mut merged, mut places, mut twiddles) = (vec![0; len], vec![0; len], Vec::new());
        for (offset, n) in (0..len).map(|at| (at / radix, at % radix)) {
            let input = (offset * radix + n * if is_coprime { span } else { 1 }) % len;
            merged[input] = n * span + slots[offset];
            let row = offset + n * span;
            places[offset * radix + if is_coprime { row % radix } else { n }] = row;
            twiddles.extend((!is_coprime).then(|| root(offset * n, len)));
        }
        let roots = (0..radix).map(|n| root(n, radix)).collect();
        (Self { radix, span, roots, twiddles, places }, merged)
    }

    #[simd]
    fn merge<S: Simd, const R: usize>(&self, simd: S, rows: &mut [Row]) {
        let roots: [[f32; 2]; R] = self.roots.as_chunks().0[0];
        let (span, places) = (self.span, self.places.as_chunks::<R>().0);
        if span == 1 {
            for block in rows.as_chunks_mut::<R>().0 {
                butterfly(simd, block, (0, 1), None, &std::array::from_fn(|n| n), &roots);
            }
        } else if self.twiddles.is_empty() {
            for block in rows.chunks_exact_mut(R * span) {
                for (offset, places) in places.iter().enumerate() {
                    butterfly(simd, block, (offset, span), None, places, &roots);
                }
            }
        } else {
            for block in rows.chunks_exact_mut(R * span) {
                // The first twiddles are all one.
                butterfly(simd, block, (0, span), None, &places[0], &roots);
                for (offset, twiddles) in self.twiddles.as_chunks().0.iter().enumerate().skip(1) {
                    let places = std::array::from_fn(|n| offset + n * span);
                    butterfly(simd, block, (offset, span), Some(twiddles), &places, &roots);
                }
            }
        }
    }
}

/// An in-place transform with kernel `exp(+2πi jk / n)` and no scaling.
///
/// ```
/// use facecore_kernels::bank::fft::{Fft, Row};
/// use facecore_kernels::runtime::simd::level;
///
/// let (fft, mut rows) = (Fft::new(6), [Row { re: [1.0; 16], im: [0.0; 16] }; 6]);
/// fearless_simd::dispatch!(level(), simd => fft.transform(simd, &mut rows));
/// assert!(rows[0].re[0] == 6.0 && rows[1].re[0].abs() < 1e-6);
/// ```
pub struct Fft {
    /// Where each input must be put. Callers copy their data in anyway, so the reordering is free.
    pub slots: Vec<usize>,
    passes: Vec<Pass>,
}

impl Fft {
    /// Plans a length with no prime factor above 7.
    pub fn new(len: usize) -> Self {
        let (mut slots, mut passes) = (vec![0], Vec::new());
        for radix in radices(len) {
            let (pass, merged) = Pass::after(&slots, radix);
            passes.push(pass);
            slots = merged;
        }
        assert_eq!(slots.len(), len, "the length has a prime factor above 7");
        Self { slots, passes }
    }

    /// Transforms rows placed at [`Self::slots`]; the result is in natural order.
    pub fn transform<S: Simd>(&self, simd: S, rows: &mut [Row]) {
        let rows = &mut rows[..self.slots.len()];
        for pass in &self.passes {
            match pass.radix {
                2 => pass.merge::<S, 2>(simd, rows),
                3 => pass.merge::<S, 3>(simd, rows),
                4 => pass.merge::<S, 4>(simd, rows),
                5 => pass.merge::<S, 5>(simd, rows),
                7 => pass.merge::<S, 7>(simd, rows),
                _ => pass.merge::<S, 8>(simd, rows),
            }
        }
    }
}

/// Transforms the `R` rows from `first` on, `span` apart, and writes them to `places`.
#[inline(always)]
fn butterfly<S: Simd, const R: usize>(
    simd: S,
    rows: &mut [Row],
    (first, span): (usize, usize),
    twiddles: Option<&[[f32; 2]; R]>,
    places: &[usize; R],
    roots: &[[f32; 2]; R],
) {
    for part in 0..LANES / S::f32s::LEN {
        let lane = part * S::f32s::LEN;
        let mut x = [Complex::load(simd, &rows[first], lane); R];
        for n in 1..R {
            x[n] = Complex::load(simd, &rows[first + n * span], lane);
            if let Some(twiddles) = twiddles {
                x[n] = x[n].rotate(&twiddles[n]);
            }
        }
        match &mut x[..] {
            [a, b] => (*a, *b) = (*a + *b, *a - *b),
            [a, b, c, d] => [*a, *b, *c, *d] = dft4(*a, *b, *c, *d),
            x @ [_, _, _, _, _, _, _, _] => dft8(x, roots[1][0]),
            _ => x = dft_odd(x, roots),
        }
        for n in 0..R {
            x[n].store(&mut rows[places[n]], lane);
        }
    }
}

#[inline(always)]
fn dft4<S: Simd>(a: Complex<S>, b: Complex<S>, c: Complex<S>, d: Complex<S>) -> [Complex<S>; 4] {
    let turned = (b - d).times_i();
    [(a + c) + (b + d), (a - c) + turned, (a + c) - (b + d), (a - c) - turned]
}

#[inline(always)]
fn dft8<S: Simd>(x: &mut [Complex<S>], half_root_two: f32) {
    let even = dft4(x[0], x[2], x[4], x[6]);
    let [a, b, c, d] = dft4(x[1], x[3], x[5], x[7]);
    let (b, d) = ((b.times_i() + b).scale(half_root_two), (d.times_i() - d).scale(half_root_two));
    let odd = [a, b, c.times_i(), d];
    for k in 0..4 {
        (x[k], x[k + 4]) = (even[k] + odd[k], even[k] - odd[k]);
    }
}

/// Inputs `n` and `R - n` meet conjugate roots, which halves the multiplications.
#[inline(always)]
fn dft_odd<S: Simd, const R: usize>(x: [Complex<S>; R], roots: &[[f32; 2]; R]) -> [Complex<S>; R] {
    let mut out = x;
    for k in 1..R / 2 + 1 {
        out[0] = out[0] + (x[k] + x[R - k]);
        let mut even = (x[1] + x[R - 1]).scale_add(roots[k][0], x[0]);
        let mut odd = (x[1] - x[R - 1]).scale(roots[k][1]);
        for n in 2..R / 2 + 1 {
            let [cos, sin] = roots[k * n % R];
            even = (x[n] + x[R - n]).scale_add(cos, even);
            odd = (x[n] - x[R - n]).scale_add(sin, odd);
        }
        (out[k], out[R - k]) = (even + odd.times_i(), even - odd.times_i());
    }
    out
}
