//! Codes of each pixel's neighbourhood: LBP, LPQ, and the oriented gradients of HOG.

use std::f64::consts::{PI, TAU};

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::Result;
use crate::image::extract::{Extractor, original_scale};
use crate::image::{Plane, Shape, Stack, check_shape, reflect};
use crate::runtime::error::{ensure, within};
use crate::runtime::parallel;
use crate::runtime::simd::level;

/// Local binary patterns (Ojala, Pietikäinen and Mäenpää 2002).
///
/// ```text
/// for each of 8 points on a circle round the pixel, anticlockwise from the right:
///     bit = the image there, interpolated, and zero outside, is at least the pixel
/// ```
///
/// Ties are common and rounding decides them, so this works on the pixels as they are given, in
/// `f64`, in the order of scikit-image's arithmetic, and gives exactly its codes.
///
/// ```
/// use facecore_kernels::{features::local::lbp, image::Stack};
///
/// let ramp = ndarray::Array3::from_shape_fn((1, 3, 3), |(_, _, x)| x as u8 + 1);
/// let mut codes = [0; 9];
/// lbp(Stack::U8(ramp.view()), 1.0, &mut codes)?;
/// assert_eq!(codes[4], 0b1100_0111); // Everything but the three points on the left.
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub fn lbp(images: Stack, radius: f64, out: &mut [u8]) -> Result<()> {
    let (count, (height, width)) = images.dim();
    check_shape((height, width))?;
    within("radius", radius, 0.5..=64.0)?;
    ensure!(out.len() == count * height * width, "the output does not have the planned size");
    let margin = radius.ceil() as usize + 1;
    let pitch = width + 2 * margin;
    let points: [_; 8] = std::array::from_fn(|n| Point::new(radius, n, width));
    let work = |padded: &mut Vec<f64>, (index, out): (usize, &mut [u8])| {
        let rows = padded.chunks_exact_mut(pitch).skip(margin);
        images.load_exact(index, rows.map(|row| &mut row[margin..][..width]))?;
        let mut bits = vec![0; width];
        for (y, out) in out.chunks_exact_mut(width).enumerate() {
            let row = |dy: isize, dx: isize| {
                let start = (y + margin).wrapping_add_signed(dy) * pitch + margin;
                &padded[start.wrapping_add_signed(dx)..][..width]
            };
            dispatch!(level(), simd => compare_row(simd, &points, y, row, &mut bits, out));
        }
        Ok(())
    };
    let scratch = || vec![0.0; (height + 2 * margin) * pitch];
    parallel::for_each(
        out.chunks_exact_mut(height * width).enumerate(),
        5 * height * width,
        scratch,
        work,
    )
}

/// One of the circle's points.
struct Point {
    down: f64,
    across: f64,
    /// For each column, how far past a pixel the point lies, which rounding makes differ.
    fractions: Vec<f64>,
}

impl Point {
    fn new(radius: f64, n: usize, width: usize) -> Self {
        let rounded = |value: f64| (value * 1e5).round_ties_even() / 1e5;
        let (sin, cos) = (TAU * n as f64 / 8.0).sin_cos();
        let (down, across) = (rounded(-radius * sin), rounded(radius * cos));
        let fraction = |x: usize| (x as f64 + across) - (x as f64 + across).floor();
        Self { down, across, fractions: (0..width).map(fraction).collect() }
    }
}

#[simd]
fn compare_row<'a, S: Simd>(
    _: S,
    points: &[Point; 8],
    y: usize,
    row: impl Fn(isize, isize) -> &'a [f64],
    bits: &mut [u64],
    out: &mut [u8],
) {
    let (width, centre) = (bits.len(), row(0, 0));
    bits.fill(0);
    for (n, point) in points.iter().enumerate() {
        let (top, left) = (point.down.floor() as isize, point.across.floor() as isize);
        let (bottom, right) = (point.down.ceil() as isize, point.across.ceil() as isize);
        let [a, b, c, d] = [(top, left), (top, right), (bottom, left), (bottom, right)]
            .map(|(dy, dx)| &row(dy, dx)[..width]);
        let (centre, fractions) = (&centre[..width], &point.fractions[..width]);
        if (top, left) == (bottom, right) {
            (0..width).for_each(|x| bits[x] |= u64::from(a[x] >= centre[x]) << n);
            continue;
        }
        let down = (y as f64 + point.down) - (y as f64 + point.down).floor();
        for x in 0..width {
            let between =
                |left: f64, right: f64| (1.0 - fractions[x]) * left + fractions[x] * right;
            let value = (1.0 - down) * between(a[x], b[x]) + down * between(c[x], d[x]);
            bits[x] |= u64::from(value >= centre[x]) << n;
        }
    }
    out.iter_mut().zip(bits).for_each(|(out, bits)| *out = *bits as u8);
}

/// Local phase quantisation (Ojansivu and Heikkilä 2008), without its decorrelation.
///
/// ```text
/// for each of the frequencies (0, f), (f, 0), (f, f) and (-f, f), down and across, f = 1 / window:
///     two bits = the signs of the real and imaginary parts of the window's Fourier coefficient
/// ```
///
/// ```
/// use facecore_kernels::features::local::Lpq;
/// use facecore_kernels::image::{Stack, extract::Extractor};
///
/// let (flat, mut codes) = (ndarray::Array3::from_elem((1, 8, 8), 9), [1; 64]);
/// Lpq::new((8, 8), 3)?.extract_all(Stack::U8(flat.view()), &mut codes)?;
/// assert_eq!(codes, [0; 64]);
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub struct Lpq {
    shape: Shape,
    /// The cosine and the sine at each offset in the window.
    wave: Vec<(f32, f32)>,
}

impl Lpq {
    /// A response below this share of the brightest pixel is rounding, and counts as zero.
    const ROUNDING: f32 = 1e-4;

    pub fn new(shape: Shape, window: usize) -> Result<Self> {
        check_shape(shape)?;
        within("window", window, 3..=63)?;
        ensure!(window % 2 == 1, "window must be odd");
        let angle = |tap: usize| TAU * (tap as f64 - (window / 2) as f64) / window as f64;
        let wave = (0..window).map(|tap| (angle(tap).cos() as f32, angle(tap).sin() as f32));
        Ok(Self { shape, wave: wave.collect() })
    }

    #[simd]
    fn encode_row<S: Simd>(
        &self,
        _: S,
        image: &Plane,
        y: usize,
        lines: &mut [f32],
        out: &mut [u8],
    ) {
        let ((height, width), radius) = (self.shape, self.wave.len() / 2);
        let (columns, sums) = lines.split_at_mut(3 * (width + 2 * radius));
        // Down first: the plain sum, and the sums against the cosine and against the sine.
        for (kind, line) in columns.chunks_exact_mut(width + 2 * radius).enumerate() {
            line.fill(0.0);
            for (tap, &(cos, sin)) in self.wave.iter().enumerate() {
                let row = reflect((y + tap) as isize - radius as isize, height);
                add_scaled(
                    &mut line[radius..],
                    [1.0, cos, sin][kind],
                    &image.pixels()[row * width..][..width],
                );
            }
            for x in (0..radius).chain(radius + width..width + 2 * radius) {
                line[x] = line[radius + reflect(x as isize - radius as isize, width)];
            }
        }
        sums.fill(0.0);
        for (pair, sum) in sums.chunks_exact_mut(width).enumerate() {
            let (down, across) = ((pair + 1) / 3, (pair + 1) % 3);
            let line = &columns[down * (width + 2 * radius)..];
            for (tap, &(cos, sin)) in self.wave.iter().enumerate() {
                add_scaled(sum, [1.0, cos, sin][across], &line[tap..][..width]);
            }
        }
        let [oc, os, co, cc, cs, so, sc, ss] =
            std::array::from_fn(|pair| &sums[pair * width..][..width]);
        for (x, code) in out[..width].iter_mut().enumerate() {
            let (same, opposite) =
                ((cc[x] - ss[x], -cs[x] - sc[x]), (cc[x] + ss[x], sc[x] - cs[x]));
            let parts = [oc[x], -os[x], co[x], -so[x], same.0, same.1, opposite.0, opposite.1];
            *code = (0..8).fold(0, |code, bit| code | u8::from(parts[bit] > Self::ROUNDING) << bit);
        }
    }
}

#[inline(always)]
fn add_scaled(sums: &mut [f32], weight: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
}

impl Extractor for Lpq {
    type Item = u8;
    type Scratch = Vec<f32>;

    fn input_shape(&self) -> Shape {
        self.shape
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.shape.0, self.shape.1]
    }

    fn scratch(&self) -> Vec<f32> {
        vec![0.0; 3 * (self.shape.1 + self.wave.len() - 1) + 8 * self.shape.1]
    }

    fn extract(&self, image: &mut Plane, lines: &mut Vec<f32>, out: &mut [u8]) -> Result<()> {
        for (y, out) in out.chunks_exact_mut(self.shape.1).enumerate() {
            dispatch!(level(), simd => self.encode_row(simd, image, y, lines, out));
        }
        Ok(())
    }
}

/// The votes of a histogram of oriented gradients (Dalal and Triggs 2005), `(2, height, width)`:
/// each pixel's bin of half a turn, and its gradient's length. Gradients are zero at the edges.
///
/// ```
/// use facecore_kernels::features::local::GradientVotes;
/// use facecore_kernels::image::{Stack, extract::Extractor};
///
/// let brighter_below = ndarray::Array3::from_shape_fn((1, 3, 3), |(_, y, _)| y as u8);
/// let mut out = [0.0; 18];
/// GradientVotes::new((3, 3), 9)?.extract_all(Stack::U8(brighter_below.view()), &mut out)?;
/// assert_eq!(out[4], 4.0); // The middle bin of nine.
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub struct GradientVotes {
    shape: Shape,
    /// The cosine and the sine of each angle at which one bin ends and the next begins.
    borders: Vec<(f32, f32)>,
}

impl GradientVotes {
    pub fn new(shape: Shape, orientations: usize) -> Result<Self> {
        check_shape(shape)?;
        within("orientations", orientations, 1..=64)?;
        let border = |bin: usize| (PI * bin as f64 / orientations as f64).sin_cos();
        let borders = (1..orientations).map(border).map(|(sin, cos)| (cos as f32, sin as f32));
        Ok(Self { shape, borders: borders.collect() })
    }

    #[simd]
    fn vote<S: Simd>(&self, _: S, image: &Plane, gain: f32, slopes: &mut [f32], out: &mut [f32]) {
        let (height, width) = self.shape;
        let (dx, dy) = slopes.split_at_mut(width);
        let (bins, lengths) = out.split_at_mut(height * width);
        for (y, (bins, lengths)) in
            bins.chunks_mut(width).zip(lengths.chunks_mut(width)).enumerate()
        {
            let row = |y: usize| &image.pixels()[y * width..][..width];
            let (above, below) = if y == 0 || y + 1 == height { (y, y) } else { (y - 1, y + 1) };
            dx.fill(0.0);
            dx.iter_mut().skip(1).zip(row(y).windows(3)).for_each(|(dx, w)| *dx = w[2] - w[0]);
            let columns = row(above).iter().zip(row(below));
            for (((dx, dy), length), (above, below)) in
                dx.iter_mut().zip(&mut *dy).zip(lengths).zip(columns)
            {
                // Opposite gradients share a bin, so all are turned to point down or right.
                let slope = below - above;
                let sign = if slope < 0.0 || (slope == 0.0 && *dx < 0.0) { -1.0 } else { 1.0 };
                (*dx, *dy, *length) =
                    (sign * *dx, sign * slope, gain * (*dx * *dx + slope * slope).sqrt());
            }
            bins.fill(0.0);
            for &(cos, sin) in &self.borders {
                for (bin, (dx, dy)) in bins.iter_mut().zip(dx.iter().zip(&*dy)) {
                    *bin += f32::from(dy * cos >= dx * sin - 1e-7 && *dy > 0.0);
                }
            }
        }
    }
}

impl Extractor for GradientVotes {
    type Item = f32;
    type Scratch = Vec<f32>;

    fn input_shape(&self) -> Shape {
        self.shape
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![2, self.shape.0, self.shape.1]
    }

    fn scratch(&self) -> Vec<f32> {
        vec![0.0; 2 * self.shape.1]
    }

    fn extract(&self, image: &mut Plane, slopes: &mut Vec<f32>, out: &mut [f32]) -> Result<()> {
        let gain = original_scale(image)?;
        dispatch!(level(), simd => self.vote(simd, image, gain, slopes, out));
        Ok(())
    }
}
