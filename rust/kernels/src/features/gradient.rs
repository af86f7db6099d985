//! Gradientfaces: the direction of the smoothed gradient, in 256 steps of a turn.
//!
//! Zero points right and 64 points down. A pixel with no gradient gets zero.

use std::f32::consts::TAU;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::Result;
use crate::image::extract::Extractor;
use crate::image::{Plane, Shape, check_shape, reflect};
use crate::runtime::error::within;
use crate::runtime::simd::{Aligned, LANES, level, low_bytes, put};

/// A gradient below this share of the brightest pixel is rounding.
const ROUNDING: f32 = 1e-7;
/// Rows filtered along before any is filtered down: enough that the stores have landed before
/// they are read back, few enough to stay in the first-level cache.
const BLOCK: usize = 8;
/// Rows filtered together, to share the loop over taps and hide the latency of its sums.
const GROUP: usize = 4;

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

    fn radius(&self) -> usize {
        self.taps.len() - 1
    }

    /// Room for the reflected border on each side of a line.
    fn margin(&self) -> usize {
        self.taps.len().next_multiple_of(LANES)
    }

    fn strips(&self) -> usize {
        self.shape.1.div_ceil(LANES)
    }

    fn pitch(&self) -> usize {
        self.strips() * LANES + 2 * self.margin()
    }

    fn run<S: Simd>(&self, simd: S, image: &Plane, lines: &mut Lines, out: &mut [u8]) {
        let (height, mut ready) = (self.shape.0, 0);
        for top in (0..height).step_by(BLOCK) {
            while ready < height.min(top + BLOCK + self.radius()) {
                self.filter_along(simd, image, ready, lines);
                ready += BLOCK;
            }
            for y in (top..height.min(top + BLOCK)).step_by(GROUP) {
                self.filter_down(simd, lines, y, out);
            }
        }
    }

    /// Smooths and differentiates a block of rows along their length, into the ring.
    #[simd]
    fn filter_along<S: Simd>(&self, simd: S, image: &Plane, top: usize, lines: &mut Lines) {
        let (margin, pitch, strips) = (self.margin(), self.pitch(), self.strips());
        let Lines { padded, border, ring, slots } = lines;
        for (y, line) in (top..self.shape.0).zip(padded.chunks_exact_mut(pitch)) {
            let runs = line[margin..].as_chunks_mut::<LANES>().0;
            for (strip, run) in runs[..strips].iter_mut().enumerate() {
                *run = image.run(simd, y, strip * LANES).into();
            }
            let pixels = &image.pixels()[y * self.shape.1..];
            border.iter().for_each(|&(to, from)| line[to] = pixels[from]);
        }
        let ring: &mut [Pair] = bytemuck::cast_slice_mut(ring);
        let first = slots[top + self.radius()];
        for (group, lines) in padded.chunks_exact(GROUP * pitch).enumerate() {
            for x in (0..strips * LANES).step_by(S::f32s::LEN) {
                let window = |row: usize| &lines[row * pitch + margin + x - self.radius()..];
                let sums = self.along(simd, [window(0), window(1), window(2), window(3)]);
                for (row, (even, odd)) in sums.into_iter().enumerate() {
                    let pair = &mut ring[first + (group * GROUP + row) * strips + x / LANES];
                    even.store_slice(&mut pair[0][x % LANES..][..S::f32s::LEN]);
                    odd.store_slice(&mut pair[1][x % LANES..][..S::f32s::LEN]);
                }
            }
        }
    }

    /// Taps are taken in pairs about the centre, so that a flat patch has a slope of exactly zero.
    #[inline(always)]
    fn along<S: Simd>(&self, simd: S, mut windows: [&[f32]; GROUP]) -> [Sums<S>; GROUP] {
        let (zero, radius) = (S::f32s::splat(simd, 0.0), self.radius());
        for window in &mut windows {
            *window = &window[..2 * radius + S::f32s::LEN];
        }
        let mut sums = [(zero, zero); GROUP];
        for (sums, window) in sums.iter_mut().zip(windows) {
            sums.0 = S::f32s::from_slice(simd, &window[radius..][..S::f32s::LEN]) * self.taps[0].0;
        }
        for (tap, &weights) in self.taps.iter().enumerate().skip(1) {
            for (sums, window) in sums.iter_mut().zip(windows) {
                let before = S::f32s::from_slice(simd, &window[radius - tap..][..S::f32s::LEN]);
                let after = S::f32s::from_slice(simd, &window[radius + tap..][..S::f32s::LEN]);
                add_tap::<S>(sums, after + before, after - before, weights);
            }
        }
        sums
    }

    /// Finishes a group of rows, and writes their angles.
    #[simd]
    fn filter_down<S: Simd>(&self, simd: S, lines: &Lines, top: usize, out: &mut [u8]) {
        let slots = &lines.slots[top..][..GROUP + 2 * self.radius()];
        // Right to left, so that what a run spills into the next row is overwritten.
        for strip in (0..self.strips()).rev() {
            let ring: &[Pair] = &bytemuck::cast_slice(&lines.ring)[strip..];
            let mut angles = [[0; LANES]; GROUP];
            for lane in (0..LANES).step_by(S::f32s::LEN) {
                for (angles, (dx, dy)) in angles.iter_mut().zip(self.down(simd, ring, slots, lane))
                {
                    direction::<S>(dy, dx).store_slice(&mut angles[lane..][..S::f32s::LEN]);
                }
            }
            for (y, angles) in (top..).zip(angles) {
                put(out, (y * self.shape.1 + strip * LANES).min(out.len()), low_bytes(angles));
            }
        }
    }

    /// Smooths the slopes downwards for dx, and differentiates the smoothed rows for dy.
    #[inline(always)]
    fn down<S: Simd>(
        &self,
        simd: S,
        ring: &[Pair],
        slots: &[usize],
        lane: usize,
    ) -> [Sums<S>; GROUP] {
        let (zero, radius) = (S::f32s::splat(simd, 0.0), self.radius());
        let (mut above, mut sums) = ([(zero, zero); GROUP], [(zero, zero); GROUP]);
        for row in 0..GROUP {
            above[row] = load(simd, &ring[slots[radius + row]], lane);
            sums[row].0 = above[row].1 * self.taps[0].0;
        }
        // Each further tap needs only one new row above the group and one below.
        let mut below = above;
        for (tap, &weights) in self.taps.iter().enumerate().skip(1) {
            let highest = load(simd, &ring[slots[radius - tap]], lane);
            let lowest = load(simd, &ring[slots[radius + tap + GROUP - 1]], lane);
            above = [highest, above[0], above[1], above[2]];
            below = [below[1], below[2], below[3], lowest];
            for row in 0..GROUP {
                let (above, below) = (above[row], below[row]);
                add_tap::<S>(&mut sums[row], below.1 + above.1, below.0 - above.0, weights);
            }
        }
        sums
    }
}

/// A run smoothed, and the same run differentiated.
type Pair = [[f32; LANES]; 2];
type Sums<S> = (<S as Simd>::f32s, <S as Simd>::f32s);

#[inline(always)]
fn load<S: Simd>(simd: S, pair: &Pair, lane: usize) -> Sums<S> {
    let (smooth, slope) = (&pair[0][lane..][..S::f32s::LEN], &pair[1][lane..][..S::f32s::LEN]);
    (S::f32s::from_slice(simd, smooth), S::f32s::from_slice(simd, slope))
}

#[inline(always)]
fn add_tap<S: Simd>(sums: &mut Sums<S>, sum: S::f32s, gap: S::f32s, (even, odd): (f32, f32)) {
    *sums = (sum.mul_add(even, sums.0), gap.mul_add(odd, sums.1));
}

/// `atan2` in 256 steps, rounded to the nearest, in each lane's low byte.
#[inline(always)]
fn direction<S: Simd>(dy: S::f32s, dx: S::f32s) -> S::u32s {
    // Abramowitz and Stegun 4.4.47: within 1e-5 radians on 0..1, a 2,000th of a step.
    const ATAN: [f32; 5] = [0.020_835_1, -0.085_133, 0.180_141, -0.330_299_5, 0.999_866];
    // Adding this leaves the rounded value, modulo 256, in the low byte.
    const ROUND: f32 = 12_582_912.0;
    let constant = |value| S::f32s::splat(dx.token(), value);
    let (run, rise) = (dx.abs(), dy.abs());
    let larger = run.max(rise);
    let ratio = run.min(rise) / larger;
    let mut series = constant(ATAN[0] * 256.0 / TAU);
    for term in &ATAN[1..] {
        series = series.mul_add(ratio * ratio, term * 256.0 / TAU);
    }
    let angle = series * ratio;
    let angle = rise.simd_gt(run).select(constant(64.0) - angle, angle);
    let angle = dx.simd_lt(0.0).select(constant(128.0) - angle, angle).copysign(dy);
    let angle = larger.simd_gt(ROUNDING).select(angle, constant(0.0));
    (angle + ROUND).to_bits()
}

pub struct Lines {
    /// A block of rows between their margins.
    padded: Aligned<f32>,
    /// Copies `(to, from)` that reflect a row into its margins.
    border: Vec<(usize, usize)>,
    /// The latest rows filtered along, each a [`Pair`] a strip.
    ring: Aligned<f32>,
    /// Where each row is in the ring, from `radius` rows above the image to a group past as many
    /// below it.
    slots: Vec<usize>,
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
        let (radius, margin) = (self.radius() as isize, self.margin());
        let outside = (-radius..0).chain(width as isize..width as isize + radius);
        let rows = (2 * self.radius().next_multiple_of(BLOCK) + BLOCK).next_power_of_two();
        let slot = |y| (reflect(y, height) & (rows - 1)) * self.strips();
        Lines {
            padded: Aligned::zeros(BLOCK * self.pitch()),
            border: outside.map(|x| (margin.wrapping_add_signed(x), reflect(x, width))).collect(),
            ring: Aligned::zeros(rows * self.strips() * 2 * LANES),
            slots: (-radius..(height + GROUP) as isize + radius).map(slot).collect(),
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
