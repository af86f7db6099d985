//! Log-Gabor binary patterns: the signs of each filter's real and imaginary response.
//!
//! ```text
//! for each scale, and each filter n of it:
//!     bit n of the first map  = the response's real part is positive
//!     bit n of the second map = its imaginary part is
//! ```

use std::f64::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{dispatch, f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;

use crate::Result;
use crate::bank::{Bank, Filter, Workspace};
use crate::image::extract::Extractor;
use crate::image::{Plane, Shape};
use crate::runtime::error::within;
use crate::runtime::parallel;
use crate::runtime::simd::{Aligned, LANES, level, low_bytes, write_run};

/// A response below this share of the image's contrast is rounding, and counts as zero.
pub(crate) const ROUNDING: f32 = 1e-6;

#[derive(Clone, Copy, Debug)]
pub struct LogGaborBank {
    pub scales: usize,
    pub orientations: usize,
    pub min_wavelength: f64,
    /// The ratio of each scale's wavelength to the one before.
    pub multiplier: f64,
    /// The angular deviation, in radians.
    pub spread: f64,
    /// Keep all `2 * orientations` angles at each scale, in place of alternate ones.
    pub full: bool,
}

impl LogGaborBank {
    pub const PAPER: Self = Self {
        scales: 3,
        orientations: 2,
        min_wavelength: 3.0,
        multiplier: 2.0,
        spread: PI / 6.0,
        full: false,
    };

    fn per_scale(&self) -> usize {
        if self.full { 2 * self.orientations } else { self.orientations }
    }

    pub fn plan(&self, shape: Shape) -> Result<Arc<Bank>> {
        let wavelength = |scale| self.min_wavelength * self.multiplier.powi(scale as i32);
        within("scales", self.scales, 1..=16)?;
        // A scale's bits share one byte.
        within("orientations", self.orientations, 1..=if self.full { 4 } else { 8 })?;
        within("min_wavelength", self.min_wavelength, 2.0..=1024.0)?;
        within("multiplier", self.multiplier, 1.0..=16.0)?;
        within("the longest wavelength", wavelength(self.scales - 1), 2.0..=1024.0)?;
        within("spread", self.spread, 0.01..=10.0)?;
        let filter = |index: usize| {
            let (scale, n) = (index / self.per_scale(), index % self.per_scale());
            let turn = if self.full { n } else { 2 * n + scale % 2 };
            let angle = PI * turn as f64 / (2 * self.orientations) as f64;
            Filter::LogGabor { wavelength: wavelength(scale), angle, spread: self.spread }
        };
        Bank::cached((0..self.scales * self.per_scale()).map(filter).collect(), shape, 1)
    }
}

/// Sign bits of up to eight filters, one word a pixel, strip after strip.
/// Bit `n` is filter `n`'s real part and bit `8 + n` its imaginary part.
pub struct Signs {
    work: Workspace,
    words: Aligned<u32>,
}

impl Signs {
    fn new(bank: &Bank) -> Self {
        let (height, width) = bank.output_shape();
        let words = Aligned::zeros(height * width.next_multiple_of(LANES));
        Self { work: bank.workspace(), words }
    }

    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, bank: &Bank, image: &mut Plane) {
        stretch(simd, image.pixels_mut());
        bank.transform(simd, image, &mut self.work);
    }

    #[simd]
    fn encode<S: Simd>(&mut self, simd: S, bank: &Bank, filters: Range<usize>) {
        let height = bank.output_shape().0;
        let zero = u32x16::splat(simd, 0);
        for (n, filter) in filters.enumerate() {
            let mut response = bank.respond(simd, filter, &mut self.work);
            for (strip, words) in self.words.as_chunks_mut().0.chunks_exact_mut(height).enumerate()
            {
                response.finish(simd, strip);
                for (y, words) in words.iter_mut().enumerate() {
                    let (re, im) = response.run(simd, y, strip);
                    let earlier = if n == 0 { zero } else { u32x16::load_array(simd, *words) };
                    *words = (earlier | sign_bits(re, im, n)).into();
                }
            }
        }
    }
}

/// Bit `n` where the real part is positive, and bit `8 + n` where the imaginary part is.
#[inline(always)]
pub(crate) fn sign_bits<S: Simd>(re: f32x16<S>, im: f32x16<S>, n: usize) -> u32x16<S> {
    // A difference's sign takes fewer instructions than a comparison's mask.
    let rounding = f32x16::splat(re.token(), ROUNDING);
    let (re, im) = ((rounding - re).to_bits() >> 31, (rounding - im).to_bits() >> 31);
    (re | im << 8) << n as u32
}

/// Maps the pixels' range onto -0.5..0.5, so that rounding is relative to the contrast.
#[simd]
pub(crate) fn stretch<S: Simd>(simd: S, pixels: &mut [f32]) {
    let (runs, rest) = pixels.as_chunks();
    let mut low = f32x16::splat(simd, rest.iter().copied().fold(f32::MAX, f32::min));
    let mut high = f32x16::splat(simd, rest.iter().copied().fold(f32::MIN, f32::max));
    for &run in runs {
        let run = f32x16::load_array(simd, run);
        (low, high) = (low.min(run), high.max(run));
    }
    let (low, high) = (low.reduce_min(), high.reduce_max());
    let gain = if high - low > ROUNDING { (high - low).recip() } else { 0.0 };
    for pixel in pixels {
        *pixel = (*pixel - (low + high) / 2.0) * gain;
    }
}

/// Codes `(scales, 2, height, width)`: per scale, the real then the imaginary signs.
///
/// ```
/// use facecore_kernels::features::patterns::{LogGaborBank, Olgbp};
/// use facecore_kernels::image::{Stack, extract::Extractor};
///
/// let (flat, mut codes) = (ndarray::Array3::from_elem((1, 8, 8), 9), [1; 6 * 64]);
/// Olgbp::new((8, 8), LogGaborBank::PAPER)?.extract_all(Stack::U8(flat.view()), &mut codes)?;
/// assert_eq!(codes, [0; 6 * 64]);
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub struct Olgbp {
    bank: Arc<Bank>,
    design: LogGaborBank,
}

impl Olgbp {
    pub fn new(shape: Shape, design: LogGaborBank) -> Result<Self> {
        Ok(Self { bank: design.plan(shape)?, design })
    }

    #[simd]
    fn encode<S: Simd>(
        &self,
        simd: S,
        image: &mut Plane,
        signs: &mut Signs,
        out: &mut [u8],
    ) -> Result<()> {
        let (height, width) = image.shape;
        let count = self.design.per_scale();
        signs.load(simd, &self.bank, image);
        for (scale, out) in out.chunks_exact_mut(2 * height * width).enumerate() {
            parallel::checkpoint()?;
            signs.encode(simd, &self.bank, scale * count..(scale + 1) * count);
            let (re, im) = out.split_at_mut(height * width);
            // From the right, since the last strip overhangs into the first.
            for (strip, runs) in signs.words.as_chunks().0.chunks_exact(height).enumerate().rev() {
                for (y, &words) in runs.iter().enumerate() {
                    let at = y * width + strip * LANES;
                    write_run(re, at, low_bytes(words));
                    write_run(im, at, low_bytes((u32x16::load_array(simd, words) >> 8).into()));
                }
            }
        }
        Ok(())
    }
}

impl Extractor for Olgbp {
    type Item = u8;
    type Scratch = Signs;

    fn input_shape(&self) -> Shape {
        self.bank.input_shape()
    }

    fn output_shape(&self) -> Vec<usize> {
        let (height, width) = self.input_shape();
        vec![self.design.scales, 2, height, width]
    }

    fn scratch(&self) -> Signs {
        Signs::new(&self.bank)
    }

    fn extract(&self, image: &mut Plane, signs: &mut Signs, out: &mut [u8]) -> Result<()> {
        dispatch!(level(), simd => self.encode(simd, image, signs, out))
    }
}
