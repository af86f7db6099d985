//! Gradientfaces: the direction of the smoothed gradient, in 256 steps of a turn.
//!
//! Zero points right and 64 points down. A pixel with no gradient gets zero.

use std::f32::consts::TAU;

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::Result;
use crate::error::within;
use crate::extract::Extractor;
use crate::image::{Plane, Shape, check_shape, reflect};
use crate::simd::{Aligned, LANES, level, low_bytes, put};

/// A gradient below this share of the brightest pixel is rounding.
const ROUNDING: f32 = 1e-7;
/// Rows filtered down the columns before any is filtered along: enough that the stores have
/// landed before they are read back, few enough to stay in the first-level cache.
const ROWS: usize = 8;
/// Runs filtered together, to share the loop over taps and hide the latency of its sums.
const RUNS: usize = 2;
const SPAN: usize = RUNS * LANES;

fn convolve(a: &[f64], b: &[f64]) -> Vec<f64> {
    let mut out = vec![0.0; a.len() + b.len() - 1];
    for (i, a) in a.iter().enumerate() {
        out[i..].iter_mut().zip(b).for_each(|(out, b)| *out += a * b);
    }
    out
}

pub struct Gradientface {
    shape: Shape,
    /// From the centre outwards, the weights of the even smoother and of the odd derivative.
    taps: Vec<(f32, f32)>,
}

impl Gradientface {
    /// Smooths with `order + 1` boxes of width `scale`, then takes central differences.
    pub fn bspline(shape: Shape, order: usize, scale: usize) -> Result<Self> {
        within("order", order, 0..=15)?;
        within("scale", scale, 1..=32)?;
        let unit = vec![1.0 / scale as f64; scale];
        let mut spline = (0..order).fold(unit.clone(), |spline, _| convolve(&spline, &unit));
        if spline.len().is_multiple_of(2) {
            // An even length has no centre; averaging neighbours gives it one.
            spline = convolve(&spline, &[0.5, 0.5]);
        }
        Self::new(shape, &spline, &[0.0, 1.0, 0.0], &[-0.5, 0.0, 0.5])
    }

    /// Smooths with a Gaussian, then takes derivatives of the same Gaussian.
    pub fn gaussian(shape: Shape, sigma: f64) -> Result<Self> {
        within("sigma", sigma, 0.1..=32.0)?;
        let radius = (3.0 * sigma).ceil() as i32;
        let offsets = || (-radius..=radius).map(f64::from);
        let mut bell: Vec<_> = offsets().map(|x| (-(x / sigma).powi(2) / 2.0).exp()).collect();
        let total: f64 = bell.iter().sum();
        bell.iter_mut().for_each(|weight| *weight /= total);
        let gain: f64 = offsets().zip(&bell).map(|(x, weight)| x * x * weight).sum();
        let slope: Vec<_> = offsets().zip(&bell).map(|(x, weight)| x * weight / gain).collect();
        Self::new(shape, &bell, &bell, &slope)
    }

    fn new(shape: Shape, smooth: &[f64], across: &[f64], along: &[f64]) -> Result<Self> {
        check_shape(shape)?;
        let (even, odd) = (convolve(smooth, across), convolve(smooth, along));
        let single = |weight: f64| if weight.abs() < 1e-12 { 0.0 } else { weight as f32 };
        let taps = even.iter().zip(&odd).skip(even.len() / 2);
        Ok(Self { shape, taps: taps.map(|(&even, &odd)| (single(even), single(odd))).collect() })
    }

    /// Room for the reflected border on each side of a line.
    fn margin(&self) -> usize {
        self.taps.len().next_multiple_of(LANES)
    }

    fn pitch(&self) -> usize {
        self.shape.1.next_multiple_of(SPAN) + 2 * self.margin()
    }

    #[simd]
    fn run<S: Simd>(&self, simd: S, image: &Plane, lines: &mut Lines, out: &mut [u8]) {
        let (height, width) = self.shape;
        let (margin, pitch, radius) = (self.margin(), self.pitch(), self.taps.len() - 1);
        let Lines { rows, border, filtered } = lines;
        let pixels = image.padded();
        for top in (0..height).step_by(ROWS) {
            for (y, lines) in (top..height).zip(filtered.chunks_exact_mut(2 * pitch)) {
                let (smooth, slope) = lines.split_at_mut(pitch);
                let rows = &rows[y..=y + 2 * radius];
                for x in (0..width).step_by(SPAN) {
                    let at = |tap: usize| (rows[radius - tap] + x, rows[radius + tap] + x);
                    let (even, odd) = self.filter(simd, pixels, pixels, at);
                    for run in 0..RUNS {
                        even[run].store_slice(&mut smooth[margin + x + run * LANES..][..LANES]);
                        odd[run].store_slice(&mut slope[margin + x + run * LANES..][..LANES]);
                    }
                }
            }
            for line in filtered.chunks_exact_mut(pitch) {
                border.iter().for_each(|&(to, from)| line[to] = line[from]);
            }
            for (y, lines) in (top..height).zip(filtered.chunks_exact(2 * pitch)) {
                let (smooth, slope) = lines.split_at(pitch);
                for x in (0..width).step_by(SPAN) {
                    let at = |tap: usize| (margin + x - tap, margin + x + tap);
                    let (dy, dx) = self.filter(simd, slope, smooth, at);
                    for run in 0..RUNS {
                        if x + run * LANES < width {
                            put(out, y * width + x + run * LANES, direction(dy[run], dx[run]));
                        }
                    }
                }
            }
        }
    }

    /// Smooths `a` and differentiates `b`. `at` gives the positions before and after the centre
    /// for each tap; pairing them makes the derivative of a flat patch exactly zero.
    #[inline(always)]
    fn filter<S: Simd>(
        &self,
        simd: S,
        a: &[f32],
        b: &[f32],
        at: impl Fn(usize) -> (usize, usize),
    ) -> ([f32x16<S>; RUNS], [f32x16<S>; RUNS]) {
        let mut odd = [f32x16::splat(simd, 0.0); RUNS];
        let mut even = span(simd, a, at(0).0);
        for sum in &mut even {
            *sum *= self.taps[0].0;
        }
        for (tap, &(even_weight, odd_weight)) in self.taps.iter().enumerate().skip(1) {
            let (before, after) = at(tap);
            let (a_before, a_after) = (span(simd, a, before), span(simd, a, after));
            let (b_before, b_after) = (span(simd, b, before), span(simd, b, after));
            for run in 0..RUNS {
                even[run] = (a_after[run] + a_before[run]).mul_add(even_weight, even[run]);
                odd[run] = (b_after[run] - b_before[run]).mul_add(odd_weight, odd[run]);
            }
        }
        (even, odd)
    }
}

#[inline(always)]
fn span<S: Simd>(simd: S, values: &[f32], at: usize) -> [f32x16<S>; RUNS] {
    let (first, second) = values[at..at + SPAN].split_at(LANES);
    [f32x16::from_slice(simd, first), f32x16::from_slice(simd, second)]
}

/// `atan2` in 256 steps, rounded to the nearest.
#[inline(always)]
fn direction<S: Simd>(dy: f32x16<S>, dx: f32x16<S>) -> [u8; LANES] {
    // Abramowitz and Stegun 4.4.47: within 1e-5 radians on 0..1, a 2,000th of a step.
    const ATAN: [f32; 5] = [0.020_835_1, -0.085_133, 0.180_141, -0.330_299_5, 0.999_866];
    // Adding this leaves the rounded value, modulo 256, in the low byte.
    const ROUND: f32 = 12_582_912.0;
    let constant = |value| f32x16::splat(dx.token(), value);
    let (run, rise) = (dx.abs(), dy.abs());
    let larger = run.max(rise);
    let ratio = run.min(rise) / larger;
    let mut series = constant(0.0);
    for term in ATAN {
        series = series.mul_add(ratio * ratio, term * 256.0 / TAU);
    }
    let angle = series * ratio;
    let angle = rise.simd_gt(run).select(constant(64.0) - angle, angle);
    let angle = dx.simd_lt(0.0).select(constant(128.0) - angle, angle).copysign(dy);
    let angle = larger.simd_gt(ROUNDING).select(angle, constant(0.0));
    low_bytes((angle + ROUND).to_bits().into())
}

pub struct Lines {
    /// Where each row starts, from `radius` rows above the image to `radius` below.
    rows: Vec<usize>,
    /// Copies `(to, from)` that reflect a line into its margins.
    border: Vec<(usize, usize)>,
    filtered: Aligned<f32>,
}

impl Extractor for Gradientface {
    type Item = u8;
    type Scratch = Lines;

    fn input_shape(&self) -> Shape {
        self.shape
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.shape.0, self.shape.1]
    }

    fn scratch(&self) -> Lines {
        let (height, width) = self.shape;
        let (radius, margin) = (self.taps.len() as isize - 1, self.margin());
        let outside = (-radius..0).chain(width as isize..width as isize + radius);
        let copy = |x| (margin.wrapping_add_signed(x), margin + reflect(x, width));
        Lines {
            rows: (-radius..height as isize + radius).map(|y| reflect(y, height) * width).collect(),
            border: outside.map(copy).collect(),
            filtered: Aligned::zeros(2 * ROWS * self.pitch()),
        }
    }

    fn nanos(&self) -> usize {
        self.shape.0 * self.shape.1
    }

    fn extract(&self, image: &mut Plane, lines: &mut Lines, out: &mut [u8]) -> Result<()> {
        dispatch!(level(), simd => self.run(simd, image, lines, out));
        Ok(())
    }
}
