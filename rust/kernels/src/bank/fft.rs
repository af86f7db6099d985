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
//! The powers of different primes are laid out as the axes of an array, as Good and Thomas do.
//! Passes along different axes need no twiddles between them. Both the inputs and the outputs are
//! then out of order, which costs nothing, since callers copy rows in and out anyway.

use std::f64::consts::TAU;
use std::ops::Add;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::runtime::simd::LANES;

/// Powers of two come last, so that the most butterflies share each of their twiddles.
const PRIMES: [usize; 4] = [7, 5, 3, 2];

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
    fn plus_minus(self, other: Self) -> [Self; 2] {
        [self + other, Self { re: self.re - other.re, im: self.im - other.im }]
    }

    /// The same with `i` times the other.
    #[inline(always)]
    fn plus_minus_i(self, other: Self) -> [Self; 2] {
        let Self { re, im } = self;
        [
            Self { re: re - other.im, im: im + other.re },
            Self { re: re + other.im, im: im - other.re },
        ]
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

/// The largest divisor of `len` that [`Fft`] can transform.
pub(super) fn smooth_part(len: usize) -> usize {
    PRIMES.iter().flat_map(|&prime| radices(len, prime)).product()
}

/// The first length from `len` up that [`Fft`] can transform.
pub(super) fn fast_len(mut len: usize) -> usize {
    while smooth_part(len) != len {
        len += 1;
    }
    len
}

/// The radices that make up one prime's part of `len`.
fn radices(len: usize, prime: usize) -> Vec<usize> {
    let power = (1..).take_while(|&power| len.is_multiple_of(prime.pow(power))).count();
    match (prime, power % 3) {
        (2, 0) => vec![8; power / 3],
        (2, 2) => [vec![8; power / 3], vec![4]].concat(),
        // Less work than 8 and 2.
        (2, 1) if power > 1 => [vec![8; power / 3 - 1], vec![4, 4]].concat(),
        _ => vec![prime; power],
    }
}

fn root(turns: usize, of: usize) -> [f32; 2] {
    let (sin, cos) = (TAU * turns as f64 / of as f64).sin_cos();
    [cos as f32, sin as f32]
}

/// Along one axis, merges `radix` transforms of length `span` into one.
struct Pass {
    radix: usize,
    span: usize,
    /// Rows from one point of the axis to the next.
    stride: usize,
    roots: Vec<[f32; 2]>,
    /// For each point of the span, the factors of its butterflies' inputs.
    twiddles: Vec<[f32; 2]>,
}

impl Pass {
    fn new(radix: usize, span: usize, stride: usize) -> Self {
        let roots = (0..radix).map(|n| root(n, radix)).collect();
        let twiddles = (0..span * radix).map(|at| root(at / radix * (at % radix), span * radix));
        Self { radix, span, stride, roots, twiddles: twiddles.collect() }
    }

    #[simd]
    fn merge<S: Simd, const R: usize>(&self, simd: S, rows: &mut [Row]) {
        let roots: [[f32; 2]; R] = self.roots.as_chunks().0[0];
        let (stride, apart) = (self.stride, self.span * self.stride);
        if apart == 1 {
            for block in rows.as_chunks_mut::<R>().0 {
                butterfly(simd, block.each_mut(), None, &roots);
            }
            return;
        }
        for block in rows.chunks_exact_mut(R * apart) {
            let mut parts = block.chunks_exact_mut(apart);
            let mut parts: [_; R] =
                std::array::from_fn(|_| &mut parts.next().expect("R parts")[..apart]);
            // The first twiddles are all one.
            for at in 0..stride.min(apart) {
                butterfly(simd, parts.each_mut().map(|part| &mut part[at]), None, &roots);
            }
            for (point, &twiddles) in self.twiddles.as_chunks().0.iter().enumerate().skip(1) {
                for at in point * stride..((point + 1) * stride).min(apart) {
                    butterfly(
                        simd,
                        parts.each_mut().map(|part| &mut part[at]),
                        Some(&twiddles),
                        &roots,
                    );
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
    /// The row that each input must be put in, and the row that each output is left in.
    pub slots: Vec<usize>,
    pub places: Vec<usize>,
    passes: Vec<Pass>,
}

impl Fft {
    /// Plans a length with no prime factor above 7.
    pub fn new(len: usize) -> Self {
        assert_eq!(smooth_part(len), len, "the length has a prime factor above 7");
        // `inputs` has the input for each row, and grows by one radix at a time.
        let (mut inputs, mut places, mut passes) = (vec![0], vec![0; len], Vec::new());
        for radices in PRIMES.map(|prime| radices(len, prime)) {
            let (stride, size) = (inputs.len(), radices.iter().product::<usize>());
            places.iter_mut().enumerate().for_each(|(output, row)| *row += output % size * stride);
            for radix in radices {
                let span = inputs.len() / stride;
                passes.push(Pass::new(radix, span, stride));
                let further =
                    |n| inputs.iter().map(move |input| (input + n * len / (span * radix)) % len);
                inputs = (0..radix).flat_map(further).collect();
            }
        }
        let mut slots = vec![0; len];
        inputs.into_iter().enumerate().for_each(|(row, input)| slots[input] = row);
        Self { slots, places, passes }
    }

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

/// Transforms `R` rows in place.
#[inline(always)]
fn butterfly<S: Simd, const R: usize>(
    simd: S,
    rows: [&mut Row; R],
    twiddles: Option<&[[f32; 2]; R]>,
    roots: &[[f32; 2]; R],
) {
    let mut points = Points { simd, rows, twiddles, lane: 0 };
    for part in 0..LANES / S::f32s::LEN {
        points.lane = part * S::f32s::LEN;
        match R {
            2 => points.put([0, 1], points.get(0).plus_minus(points.get(1))),
            4 => {
                let [a, b, c, d] = points.dft4([0, 1, 2, 3]);
                points.put([0, 2], [a, c]);
                points.put([1, 3], [b, d]);
            }
            8 => points.dft8(roots[1][0]),
            _ => points.dft_odd(roots),
        }
    }
}

/// One register's lanes of a butterfly. Values are read as late and written as early as they can
/// be, since AVX2 has too few registers to hold them all.
struct Points<'a, S, const R: usize> {
    simd: S,
    rows: [&'a mut Row; R],
    twiddles: Option<&'a [[f32; 2]; R]>,
    lane: usize,
}

impl<S: Simd, const R: usize> Points<'_, S, R> {
    #[inline(always)]
    fn get(&self, n: usize) -> Complex<S> {
        let value = Complex::load(self.simd, self.rows[n], self.lane);
        match self.twiddles {
            Some(twiddles) if n > 0 => value.rotate(&twiddles[n]),
            _ => value,
        }
    }

    #[inline(always)]
    fn put(&mut self, [first, second]: [usize; 2], values: [Complex<S>; 2]) {
        values[0].store(self.rows[first], self.lane);
        values[1].store(self.rows[second], self.lane);
    }

    #[inline(always)]
    fn dft4(&self, [a, b, c, d]: [usize; 4]) -> [Complex<S>; 4] {
        let (even, odd) =
            (self.get(a).plus_minus(self.get(c)), self.get(b).plus_minus(self.get(d)));
        let ([a, c], [b, d]) = (even[0].plus_minus(odd[0]), even[1].plus_minus_i(odd[1]));
        [a, b, c, d]
    }

    #[inline(always)]
    fn dft8(&mut self, half_root_two: f32) {
        let (odd, even) = (self.dft4([1, 3, 5, 7]), self.dft4([0, 2, 4, 6]));
        self.put([0, 4], even[0].plus_minus(odd[0]));
        self.put([2, 6], even[2].plus_minus_i(odd[2]));
        // These two turn by an eighth and by three.
        let [turned, _] = odd[1].plus_minus_i(odd[1]);
        self.put(
            [1, 5],
            [turned.scale_add(half_root_two, even[1]), turned.scale_add(-half_root_two, even[1])],
        );
        let [_, turned] = odd[3].plus_minus_i(odd[3]);
        self.put(
            [7, 3],
            [turned.scale_add(half_root_two, even[3]), turned.scale_add(-half_root_two, even[3])],
        );
    }

    #[inline(always)]
    fn dft_odd(&mut self, roots: &[[f32; 2]; R]) {
        let zero = S::f32s::splat(self.simd, 0.0);
        let (mut re, mut im) = ([zero; R], [zero; R]);
        for (n, re) in re.iter_mut().enumerate() {
            *re = self.get(n).re;
        }
        let re = real_dft::<S, R>(re, roots);
        for (n, im) in im.iter_mut().enumerate() {
            *im = self.get(n).im;
        }
        let im = real_dft::<S, R>(im, roots);
        let both = |k: usize| Complex::<S> { re: re[k], im: im[k] };
        both(0).store(self.rows[0], self.lane);
        for k in 1..R / 2 + 1 {
            self.put([k, R - k], both(k).plus_minus_i(both(R - k)));
        }
    }
}

/// Of real values, the sums with cosines at `k` and with sines at `R - k`. Inputs `n` and `R - n`
/// meet conjugate roots, which halves the multiplications.
#[inline(always)]
fn real_dft<S: Simd, const R: usize>(x: [S::f32s; R], roots: &[[f32; 2]; R]) -> [S::f32s; R] {
    let mut out = [x[0]; R];
    for n in 1..R / 2 + 1 {
        let (sum, difference) = (x[n] + x[R - n], x[n] - x[R - n]);
        out[0] += sum;
        for k in 1..R / 2 + 1 {
            let turns = k * n % R;
            let [cos, sin] = roots[turns.min(R - turns)];
            let signed = if turns > R / 2 { -difference } else { difference };
            out[k] = sum.mul_add(cos, out[k]);
            out[R - k] = if n == 1 { signed * sin } else { signed.mul_add(sin, out[R - k]) };
        }
    }
    out
}
