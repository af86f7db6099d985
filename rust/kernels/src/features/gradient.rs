//! Gradientfaces: the direction of the smoothed gradient, in 256 steps of a turn.
//!
//! ```text
//! smooth = the image, filtered down and then along, over a reflected border
//! dx, dy = central differences of smooth
//! angle  = atan2(dy, dx)
//! ```
//!
//! Zero points right and 64 points down. A pixel with no gradient gets zero.
//!
//! Rows stream through all three steps, so only a few are ever in memory. Any other derivative
//! is a central difference after some more smoothing, which then differs between dx and dy.

use std::f32::consts::TAU;

use fearless_simd::{dispatch, f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;

use crate::Result;
use crate::image::extract::Extractor;
use crate::image::{Plane, Shape, check_shape, reflect};
use crate::runtime::error::within;
use crate::runtime::simd::{Aligned, LANES, level};

/// A difference below this share of the brightest pixel is rounding.
const ROUNDING: f32 = 2e-7;
/// Pairs of taps that one sweep along a line adds up.
const SWEEP: usize = 4;
/// The latest rows that are kept of each step.
const RING: usize = 4;

/// An even filter's weights, from the centre outwards, with zeros to fill the last sweep.
type Taps = Vec<f32>;

fn convolve(a: &[f64], b: &[f64]) -> Vec<f64> {
    let mut out = vec![0.0; a.len() + b.len() - 1];
    for (i, a) in a.iter().enumerate() {
        out[i..].iter_mut().zip(b).for_each(|(out, b)| *out += a * b);
    }
    out
}

fn half(filter: &[f64]) -> Taps {
    let single = |&weight: &f64| if weight.abs() < 1e-12 { 0.0 } else { weight as f32 };
    let mut taps: Taps = filter[filter.len() / 2..].iter().map(single).collect();
    taps.resize(1 + (taps.len() - 1).max(1).next_multiple_of(SWEEP), 0.0);
    taps
}

/// The even filter whose central difference is the `odd` one.
fn integral(odd: &[f64]) -> Vec<f64> {
    let mut even = vec![0.0; odd.len() + 2];
    for (at, weight) in odd.iter().enumerate() {
        even[at + 2] = even[at] - 2.0 * weight;
    }
    // It is two taps shorter, and keeps the zeros at its ends so that both have one radius.
    even[1..=odd.len()].to_vec()
}

/// Gradientfaces of images of one shape.
///
/// ```
/// use facecore_kernels::features::gradient::Gradientface;
/// use facecore_kernels::image::{Stack, extract::Extractor};
///
/// let brighter_below = ndarray::Array3::from_shape_fn((1, 8, 8), |(_, y, _)| 10 * y as u8);
/// let mut angles = [0; 64];
/// Gradientface::bspline((8, 8), 3, 3)?.extract_all(Stack::U8(brighter_below.view()), &mut angles)?;
/// assert_eq!(angles, [64; 64]);
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub struct Gradientface {
    shape: Shape,
    /// The filters down and along: first those for dx, and last those for dy.
    layers: Vec<[Taps; 2]>,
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
        Self::new(shape, vec![[half(&spline), half(&spline)]])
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
        let (across, along) = (convolve(&bell, &bell), integral(&convolve(&bell, &slope)));
        Self::new(shape, vec![[half(&across), half(&along)], [half(&along), half(&across)]])
    }

    fn new(shape: Shape, layers: Vec<[Taps; 2]>) -> Result<Self> {
        check_shape(shape)?;
        Ok(Self { shape, layers })
    }

    fn radius(&self) -> usize {
        self.layers[0][0].len() - 1
    }

    /// Room for the reflected border on each side of a line.
    fn margin(&self) -> usize {
        (self.radius() + 1).next_multiple_of(LANES)
    }

    fn pitch(&self) -> usize {
        self.shape.1.next_multiple_of(LANES) + 2 * self.margin()
    }

    /// Each step runs a row behind what it reads, so that those stores have landed.
    #[simd]
    fn stream<S: Simd>(&self, simd: S, image: &Plane, lines: &mut Lines, out: &mut [u8]) {
        let ((height, width), margin, pitch) = (self.shape, self.margin(), self.pitch());
        let Lines { down, smooth, rows, columns, border, angles } = lines;
        let line = |layer: usize, y: usize| (layer * RING + y % RING) * pitch;
        let inside = margin..pitch - margin;
        for y in 0..height + 3 {
            for (layer, [down_taps, along_taps]) in self.layers.iter().enumerate() {
                if y < height {
                    let to = &mut down[line(layer, y)..][..pitch];
                    filter(simd, image.padded(), &rows[y..], down_taps, &mut to[inside.clone()]);
                    border.iter().for_each(|&(outer, inner)| to[outer] = to[inner]);
                }
                if (1..=height).contains(&y) {
                    let (from, to) =
                        (&down[line(layer, y - 1)..], &mut smooth[line(layer, y - 1)..]);
                    filter(simd, from, columns, along_taps, &mut to[inside.clone()]);
                    (to[margin - 1], to[margin + width]) = (to[margin], to[margin + width - 1]);
                }
            }
            if let Some(y) = y.checked_sub(3) {
                let (last, at) =
                    (self.layers.len() - 1, |start: usize| &smooth[start + margin - 1..]);
                let (above, below) = (y.saturating_sub(1), (y + 1).min(height - 1));
                let (above, below) = (&at(line(last, above))[1..], &at(line(last, below))[1..]);
                let sides = [at(line(0, y)), &at(line(0, y))[2..], above, below];
                write_angles(simd, sides, angles, &mut out[y * width..][..width]);
            }
        }
    }
}

/// Fills `out` with a weighted sum of lines of `values`, which begin at `starts`. The middle one
/// of those is the filter's centre.
#[inline(always)]
fn filter<S: Simd>(simd: S, values: &[f32], starts: &[usize], taps: &[f32], out: &mut [f32]) {
    let (radius, out) = (taps.len() - 1, out.as_chunks_mut::<LANES>().0);
    let len = out.len();
    let line = |tap: usize| &values[starts[tap]..].as_chunks::<LANES>().0[..len];
    for (done, weights) in (0..).step_by(SWEEP).zip(taps[1..].as_chunks::<SWEEP>().0) {
        let (mut pairs, centre) = ([(line(radius), line(radius)); SWEEP], line(radius));
        for (tap, pair) in (done + 1..).zip(&mut pairs) {
            *pair = (line(radius - tap), line(radius + tap));
        }
        let (weights, middle) = (*weights, taps[0]);
        for x in 0..len {
            let mut sum = match done {
                0 => f32x16::load_array(simd, centre[x]) * middle,
                _ => f32x16::load_array(simd, out[x]),
            };
            for (weight, (before, after)) in weights.into_iter().zip(pairs) {
                let both = f32x16::load_array(simd, before[x]) + f32x16::load_array(simd, after[x]);
                sum = both.mul_add(weight, sum);
            }
            out[x] = sum.into();
        }
    }
}

/// One row's angles, from its smoothed neighbours: left, right, above and below.
#[inline(always)]
fn write_angles<S: Simd>(
    simd: S,
    sides: [&[f32]; 4],
    steps: &mut [Vec<[u32; LANES]>; 2],
    out: &mut [u8],
) {
    let strips = out.len().div_ceil(LANES);
    let runs = |side: usize| &sides[side].as_chunks().0[..strips];
    let (left, right, above, below) = (runs(0), runs(1), runs(2), runs(3));
    let [angles, tangents] = steps;
    let (angles, tangents) = (&mut angles[..strips], &mut tangents[..strips]);
    // In three loops, since one long chain of steps would leave most of the CPU waiting.
    for strip in 0..strips {
        let dx = f32x16::load_array(simd, right[strip]) - f32x16::load_array(simd, left[strip]);
        let dy = f32x16::load_array(simd, below[strip]) - f32x16::load_array(simd, above[strip]);
        (angles[strip], tangents[strip]) = nearest_diagonal(dy, dx);
    }
    for (angle, &tangent) in angles.iter_mut().zip(&*tangents) {
        *angle = (arctangent(u32x16::load_array(simd, tangent).bitcast())
            + u32x16::load_array(simd, *angle))
        .into();
    }
    out.iter_mut().zip(angles.as_flattened()).for_each(|(byte, &angle)| *byte = angle as u8);
}

/// The angle of the diagonal nearest to a gradient, and the bits of the tangent from there to the
/// gradient, which needs no choice of octant. Both are zero where there is no gradient.
#[inline(always)]
fn nearest_diagonal<S: Simd>(dy: f32x16<S>, dx: f32x16<S>) -> ([u32; LANES], [u32; LANES]) {
    const SIGN: u32 = 1 << 31;
    let (size, signs_differ) = (dy.abs() + dx.abs(), (dx.to_bits() ^ dy.to_bits()) & SIGN);
    let tangent = ((dy.abs() - dx.abs()) / size).to_bits() ^ signs_differ;
    let diagonal = (dy.to_bits() & SIGN | signs_differ >> 1) >> 24 | 32;
    let excess = f32x16::splat(dx.token(), ROUNDING) - size;
    let has_gradient = (excess.to_bits().cast_signed() >> 31).cast_unsigned();
    ((diagonal & has_gradient).into(), (tangent & has_gradient).into())
}

/// The angle of a tangent in -1..1, rounded to 256ths of a turn, in each lane's low byte.
#[inline(always)]
fn arctangent<S: Simd>(tangent: f32x16<S>) -> u32x16<S> {
    // Abramowitz and Stegun 4.4.47: within 1e-5 radians on -1..1, a 2,000th of a step.
    const ATAN: [f32; 5] = [0.020_835_1, -0.085_133, 0.180_141, -0.330_299_5, 0.999_866];
    // Adding this leaves the rounded value, modulo 256, in the low byte.
    const ROUND: f32 = 12_582_912.0;
    let mut series = f32x16::splat(tangent.token(), ATAN[0] * 256.0 / TAU);
    for term in &ATAN[1..] {
        series = series.mul_add(tangent * tangent, term * 256.0 / TAU);
    }
    series.mul_add(tangent, ROUND).to_bits()
}

pub struct Lines {
    /// For each layer, a ring of rows filtered down, and of rows filtered both ways.
    down: Aligned<f32>,
    smooth: Aligned<f32>,
    /// Where each row starts in the image, from `radius` rows above it to as many below.
    rows: Vec<usize>,
    /// Where each tap starts in a line.
    columns: Vec<usize>,
    /// Copies `(to, from)` that reflect a line into its margins.
    border: Vec<(usize, usize)>,
    /// A row's angles, and its tangents.
    angles: [Vec<[u32; LANES]>; 2],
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
        let ring = Aligned::zeros(self.layers.len() * RING * self.pitch());
        let place = |x| margin.wrapping_add_signed(x);
        Lines {
            down: ring.clone(),
            smooth: ring,
            angles: std::array::from_fn(|_| vec![[0; LANES]; width.div_ceil(LANES)]),
            rows: (-radius..height as isize + radius).map(|y| reflect(y, height) * width).collect(),
            columns: (-radius..=radius).map(place).collect(),
            border: outside.map(|x| (place(x), margin + reflect(x, width))).collect(),
        }
    }

    fn nanos(&self) -> usize {
        self.shape.0 * self.shape.1
    }

    fn extract(&self, image: &mut Plane, lines: &mut Lines, out: &mut [u8]) -> Result<()> {
        dispatch!(level(), simd => self.stream(simd, image, lines, out));
        Ok(())
    }
}
