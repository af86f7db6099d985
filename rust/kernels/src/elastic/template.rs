//! From a face crop to sixteen sign bits a pixel.
//!
//! Stored galleries and models hold these bits: changing them needs a new format version.

use std::sync::Arc;

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::Result;
use crate::bank::Bank;
use crate::features::patterns::{LogGaborBank, Signs};
use crate::image::extract::Extractor;
use crate::image::resize::Resize;
use crate::image::{Plane, Shape};
use crate::runtime::simd::{LANES, level};

/// Every crop is resized to this.
pub const CROP: Shape = (96, 80);
/// A template keeps every second pixel.
pub const TEMPLATE: Shape = (CROP.0 / 2, CROP.1 / 2);

pub type Template = [[u16; TEMPLATE.1]; TEMPLATE.0];
/// The sign bits of every pixel: bits 0-3 and 8-11 are the fine scale, the rest the coarse.
pub(super) type Codes = [[u32; CROP.1]; CROP.0];
type Pixels = [[f32; CROP.1]; CROP.0];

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

/// The template of the mirror image. Mirroring takes each filter's angle θ to π − θ, which swaps
/// filters in pairs, except that the horizontal one changes the sign of its imaginary part.
#[inline(always)]
pub(super) fn mirror(template: &Template) -> Template {
    let mut mirrored = *template;
    mirrored.iter_mut().for_each(|row| row.reverse());
    for code in mirrored.as_flattened_mut() {
        let swap = |low: u16, by: u32| (*code & low) << by | (*code >> by) & low;
        *code = ((*code & 0x0505) ^ 0x0100) | swap(0x0202, 2) | swap(0x1010, 3) | swap(0x2020, 1);
    }
    mirrored
}

/// Makes templates from crops of one shape.
pub struct Encoder {
    resize: Resize,
    bank: Arc<Bank>,
}

pub struct Buffers {
    lines: Vec<f32>,
    crop: Plane,
    spare: [Plane; 2],
    signs: Signs,
}

impl Encoder {
    pub fn new(shape: Shape) -> Result<Self> {
        Ok(Self { resize: Resize::new(shape, CROP)?, bank: BANK.plan(CROP)? })
    }

    pub(super) fn codes<'a>(&self, image: &Plane, buffers: &'a mut Buffers) -> &'a Codes {
        let Buffers { lines, crop, spare: [first, second], signs } = buffers;
        self.resize.apply(image, lines, crop.pixels_mut());
        dispatch!(level(), simd => {
            even_out(simd, grid(crop), grid(first), grid(second));
            signs.load(simd, &self.bank, crop);
            signs.encode(simd, &self.bank, 0..BANK.scales * BANK.orientations);
        });
        &bytemuck::cast_slice(&signs.words)[0]
    }

    pub(super) fn template(&self, image: &Plane, buffers: &mut Buffers) -> Template {
        let codes = self.codes(image, buffers);
        std::array::from_fn(|y| std::array::from_fn(|x| codes[2 * y][2 * x] as u16))
    }
}

impl Extractor for Encoder {
    type Item = u16;
    type Scratch = Buffers;

    fn input_shape(&self) -> Shape {
        self.resize.input_shape()
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![TEMPLATE.0, TEMPLATE.1]
    }

    fn scratch(&self) -> Buffers {
        let (crop, spare) = (Plane::new(CROP), [Plane::new(CROP), Plane::new(CROP)]);
        Buffers { lines: self.resize.scratch(), crop, spare, signs: Signs::new(&self.bank) }
    }

    fn nanos(&self) -> usize {
        70_000 + self.resize.nanos()
    }

    fn extract(&self, image: &mut Plane, buffers: &mut Buffers, out: &mut [u16]) -> Result<()> {
        out.copy_from_slice(self.template(image, buffers).as_flattened());
        Ok(())
    }
}

fn grid(plane: &mut Plane) -> &mut Pixels {
    &mut bytemuck::cast_slice_mut(plane.pixels_mut())[0]
}

/// Keeps the fine detail of the log image, at even strength. Otherwise a strong edge, such as
/// the outline of any head, would set the bits all around it.
#[simd]
fn even_out<S: Simd>(simd: S, image: &mut Pixels, strength: &mut Pixels, smooth: &mut Pixels) {
    let pixels = image.as_flattened_mut();
    let black = runs(simd, pixels, f32x16::min).reduce_min().min(0.0);
    let gain = (mean(simd, pixels) - black).max(1e-6).recip();
    for pixel in pixels {
        *pixel = ln((*pixel - black) * gain + DARK);
    }
    blur(image, smooth);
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
