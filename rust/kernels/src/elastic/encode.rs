//! From a face crop to sixteen sign bits a pixel.
//!
//! ```text
//! detail = the fine detail of ln(crop), at even strength
//! for each of 8 Log-Gabor filters:
//!     response = filter * detail
//!     template bits = signs of its real and imaginary parts
//!     probe bits    = the same, after adding a faint fixed noise
//! ```
//!
//! Flat regions all get one code, and would match perfectly. The noise decides a probe's bits
//! wherever the face does not, so that such regions are no evidence.

use std::sync::{Arc, LazyLock};

use fearless_simd::{dispatch, f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;

use super::template::{CELL_GRID, CROP, Cells, Codes, Template};
use crate::Result;
use crate::bank::{Bank, Workspace};
use crate::features::patterns::{LogGaborBank, ROUNDING, sign_bits, stretch};
use crate::image::extract::Extractor;
use crate::image::resize::Resize;
use crate::image::{Plane, Shape};
use crate::runtime::simd::{LANES, level};

type Pixels = [[f32; CROP.1]; CROP.0];
const STRIPS: usize = CROP.1 / LANES;

const BANK: LogGaborBank = LogGaborBank {
    scales: 2,
    orientations: 4,
    min_wavelength: 4.5,
    multiplier: 2.0,
    spread: 0.4,
    full: false,
};
/// Added, as a share of the mean, before the logarithm, so that black does not amplify noise.
const DARK: f32 = 1.0 / 32.0;
/// Detail weaker than this many times the face's average is not brought up to full strength.
const QUIET: f32 = 2.0;

/// The noise's deviation, as a share of the filter's root mean square response.
const NOISE_LEVEL: f32 = 0.05;
/// Each part of each filter reads the noise from this much further on.
const NOISE_OFFSET: usize = 3 * LANES;

/// Nearly Gaussian noise of unit deviation: the sum of the bytes of a hash of each position.
static NOISE: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let sample = |position: u32| {
        let mix = |bits: u32| (bits ^ bits >> 16).wrapping_mul(0x9e37_79b1);
        let bytes = mix(mix(mix(position + 1))).to_le_bytes();
        (bytes.into_iter().map(f32::from).sum::<f32>() - 510.0) / 147.8
    };
    (0..(CROP.0 * CROP.1 + 16 * NOISE_OFFSET) as u32).map(sample).collect()
});

/// Makes templates from crops of one shape.
///
/// ```
/// use facecore_kernels::elastic::{Encoder, Template};
/// use facecore_kernels::image::{Stack, extract::Extractor};
///
/// let crops = ndarray::Array3::from_shape_fn((1, 112, 92), |(_, y, x)| (x * y % 251) as u8);
/// let mut bytes = vec![0; size_of::<Template>()];
/// Encoder::new((112, 92))?.extract_all(Stack::U8(crops.view()), &mut bytes)?;
/// assert!(bytes.iter().any(|&byte| byte != 0));
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub struct Encoder {
    resize: Resize,
    bank: Arc<Bank>,
}

pub struct Buffers {
    lines: Vec<f32>,
    crop: Plane,
    spare: [Plane; 2],
    work: Workspace,
    clean: Vec<u32>,
    noisy: Vec<u32>,
}

impl Encoder {
    pub fn new(shape: Shape) -> Result<Self> {
        Ok(Self { resize: Resize::new(shape, CROP)?, bank: BANK.plan(CROP)? })
    }

    /// An image's template, and its codes as a probe.
    pub(super) fn encode<'a>(
        &self,
        image: &Plane,
        buffers: &'a mut Buffers,
    ) -> (Template, &'a Codes) {
        self.resize.apply(image, &mut buffers.lines, buffers.crop.pixels_mut());
        let (contrast, energy) = dispatch!(level(), simd => {
            let Buffers { crop, spare: [first, second], .. } = buffers;
            (even_out(simd, grid(crop), grid(first), grid(second)), self.take_signs(simd, buffers))
        });
        let template = Template::new(&bytemuck::cast_slice(&buffers.clean)[0], energy, contrast);
        (template, &bytemuck::cast_slice(&buffers.noisy)[0])
    }

    /// Fills both sets of codes, and returns each cell's response as a share of the face's.
    #[simd]
    fn take_signs<S: Simd>(&self, simd: S, buffers: &mut Buffers) -> Cells<f32> {
        let Buffers { crop, work, clean, noisy, .. } = buffers;
        stretch(simd, crop.pixels_mut());
        self.bank.transform(simd, crop, work);
        clean.fill(0);
        noisy.fill(0);
        let mut energy = [0.0; _];
        for filter in 0..BANK.scales * BANK.orientations {
            let (mut response, mut squares) =
                (self.bank.respond(simd, filter, work), Squares::new(simd));
            for strip in 0..STRIPS {
                response.finish(simd, strip);
                for y in 0..CROP.0 {
                    let (re, im) = response.run(simd, y, strip);
                    squares.add(y, strip, re);
                    squares.add(y, strip, im);
                }
            }
            let cells = squares.cell_means();
            let face = (cells.iter().sum::<f32>() / cells.len() as f32).sqrt().max(ROUNDING);
            for (energy, cell) in energy.iter_mut().zip(cells) {
                *energy += cell.sqrt() / face / (BANK.scales * BANK.orientations) as f32;
            }
            let noise = |part: usize| NOISE[(2 * filter + part) * NOISE_OFFSET..].as_chunks().0;
            let (re_noise, im_noise, gain) = (noise(0), noise(1), NOISE_LEVEL * face);
            let words = clean.as_chunks_mut().0.iter_mut().zip(noisy.as_chunks_mut().0);
            for (run, (clean, noisy)) in words.enumerate() {
                let (re, im) = response.run(simd, run / STRIPS, run % STRIPS);
                *clean = (u32x16::load_array(simd, *clean) | sign_bits(re, im, filter)).into();
                let re = f32x16::load_array(simd, re_noise[run]).mul_add(gain, re);
                let im = f32x16::load_array(simd, im_noise[run]).mul_add(gain, im);
                *noisy = (u32x16::load_array(simd, *noisy) | sign_bits(re, im, filter)).into();
            }
        }
        energy
    }
}

impl Extractor for Encoder {
    type Item = u8;
    type Scratch = Buffers;

    fn input_shape(&self) -> Shape {
        self.resize.input_shape()
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![size_of::<Template>()]
    }

    fn scratch(&self) -> Buffers {
        Buffers {
            lines: self.resize.scratch(),
            crop: Plane::new(CROP),
            spare: [Plane::new(CROP), Plane::new(CROP)],
            work: self.bank.workspace(),
            clean: vec![0; CROP.0 * CROP.1],
            noisy: vec![0; CROP.0 * CROP.1],
        }
    }

    fn nanos(&self) -> usize {
        150_000 + self.resize.nanos()
    }

    fn extract(&self, image: &mut Plane, buffers: &mut Buffers, out: &mut [u8]) -> Result<()> {
        out.copy_from_slice(bytemuck::bytes_of(&self.encode(image, buffers).0));
        Ok(())
    }
}

/// Sums of squares down each row of cells.
struct Squares<S: Simd>([[f32x16<S>; STRIPS]; CELL_GRID.0]);

impl<S: Simd> Squares<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self([[f32x16::splat(simd, 0.0); _]; _])
    }

    #[inline(always)]
    fn add(&mut self, y: usize, strip: usize, values: f32x16<S>) {
        let sum = &mut self.0[y / (CROP.0 / CELL_GRID.0)][strip];
        *sum = values.mul_add(values, *sum);
    }

    #[inline(always)]
    fn cell_means(&self) -> Cells<f32> {
        let (mut means, width) = ([0.0; _], CROP.1 / CELL_GRID.1);
        let columns = self.0.as_flattened().iter().flat_map(|run| run.as_slice().chunks(width));
        for (mean, columns) in means.iter_mut().zip(columns) {
            *mean = columns.iter().sum::<f32>() / (width * CROP.0 / CELL_GRID.0) as f32;
        }
        means
    }
}

fn grid(plane: &mut Plane) -> &mut Pixels {
    &mut bytemuck::cast_slice_mut(plane.pixels_mut())[0]
}

/// Keeps the fine detail of the log image, at even strength. Otherwise a strong edge, such as
/// the outline of any head, would set the bits all around it. Returns each cell's contrast.
#[simd]
fn even_out<S: Simd>(
    simd: S,
    image: &mut Pixels,
    strength: &mut Pixels,
    smooth: &mut Pixels,
) -> Cells<f32> {
    let pixels = image.as_flattened_mut();
    let black = runs(simd, pixels, f32x16::min).reduce_min().min(0.0);
    let gain = (mean(simd, pixels) - black).max(1e-6).recip();
    for pixel in pixels {
        *pixel = ln((*pixel - black) * gain + DARK);
    }
    blur(image, smooth);
    let mut contrast = Squares::new(simd);
    for (y, (row, smooth)) in image.iter().zip(smooth.iter()).enumerate() {
        for (strip, (&row, &smooth)) in
            row.as_chunks().0.iter().zip(smooth.as_chunks().0).enumerate()
        {
            contrast.add(
                y,
                strip,
                f32x16::load_array(simd, row) - f32x16::load_array(simd, smooth),
            );
        }
    }
    let pixels = image.as_flattened_mut().iter_mut().zip(smooth.as_flattened());
    for ((pixel, smooth), strength) in pixels.zip(strength.as_flattened_mut()) {
        *pixel -= smooth;
        *strength = pixel.abs();
    }
    blur(strength, smooth);
    let floor = QUIET * mean(simd, smooth.as_flattened()) + 1e-6;
    for (pixel, local) in image.as_flattened_mut().iter_mut().zip(smooth.as_flattened()) {
        *pixel /= local + floor;
    }
    contrast.cell_means().map(f32::sqrt)
}

#[inline(always)]
fn runs<S: Simd>(
    simd: S,
    pixels: &[f32],
    merge: impl Fn(f32x16<S>, f32x16<S>) -> f32x16<S>,
) -> f32x16<S> {
    let mut merged = f32x16::splat(simd, 0.0);
    for &run in pixels.as_chunks::<LANES>().0 {
        merged = merge(merged, f32x16::load_array(simd, run));
    }
    merged
}

#[inline(always)]
fn mean<S: Simd>(simd: S, pixels: &[f32]) -> f32 {
    runs(simd, pixels, std::ops::Add::add).iter().sum::<f32>() / pixels.len() as f32
}

/// The natural logarithm of a positive normal number, in a form that vectorises.
#[inline(always)]
fn ln(value: f32) -> f32 {
    let exponent =
        (value.to_bits() as i32 - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits((value.to_bits() as i32 - (exponent << 23)) as u32);
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let atanh = z * (1.0 + z * z * (1.0 / 3.0 + z * z * (1.0 / 5.0 + z * z * (1.0 / 7.0))));
    2.0 * atanh + exponent as f32 * std::f32::consts::LN_2
}

/// The 3x3 binomial filter, over a reflected border.
#[inline(always)]
fn blur(image: &Pixels, out: &mut Pixels) {
    for (y, out) in out.iter_mut().enumerate() {
        let (above, below) = (&image[y.saturating_sub(1)], &image[(y + 1).min(CROP.0 - 1)]);
        let mut line = [0.0; CROP.1 + 2];
        for x in 0..CROP.1 {
            line[x + 1] = above[x] + below[x] + 2.0 * image[y][x];
        }
        (line[0], line[CROP.1 + 1]) = (line[1], line[CROP.1]);
        for x in 0..CROP.1 {
            out[x] = (line[x] + line[x + 2] + 2.0 * line[x + 1]) / 16.0;
        }
    }
}
