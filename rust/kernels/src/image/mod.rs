//! Grey images of any pixel type, brought to one form; and photos in colour.

pub mod colour;
pub mod extract;
pub mod resize;

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, ArrayView3, Axis};

use crate::runtime::error::ensure;
use crate::runtime::simd::{Aligned, LANES, level};
use crate::{Error, Result};

/// Height and width.
pub type Shape = (usize, usize);

pub const MAX_PIXELS: usize = 1 << 24;
pub const MAX_SIDE: usize = 1 << 14;

pub(crate) fn check_shape((height, width): Shape) -> Result<()> {
    ensure!(height > 0 && width > 0, "the image is empty: {height}x{width} pixels");
    ensure!(
        height.max(width) <= MAX_SIDE && height * width <= MAX_PIXELS,
        "a {height}x{width} image is over the limit of {MAX_PIXELS} pixels and {MAX_SIDE} a \
         side; crop it to the face"
    );
    Ok(())
}

/// The pixel that position `index` shows when a line is mirrored about its ends: `cba|abc|cba`.
pub(crate) fn reflect(index: isize, len: usize) -> usize {
    if (0..len as isize).contains(&index) {
        return index as usize;
    }
    let folded = index.rem_euclid(2 * len as isize) as usize;
    folded.min(2 * len - 1 - folded)
}

/// Images `(n, height, width)` with any strides.
#[derive(Clone, Copy)]
pub enum Stack<'a> {
    U8(ArrayView3<'a, u8>),
    U16(ArrayView3<'a, u16>),
    F32(ArrayView3<'a, f32>),
    F64(ArrayView3<'a, f64>),
}

impl Stack<'_> {
    pub fn dim(&self) -> (usize, Shape) {
        let (count, height, width) = match self {
            Self::U8(images) => images.dim(),
            Self::U16(images) => images.dim(),
            Self::F32(images) => images.dim(),
            Self::F64(images) => images.dim(),
        };
        (count, (height, width))
    }

    /// Copies an image into `rows` as it is, for features that rounding would change.
    pub(crate) fn load_exact<'a>(
        &self,
        index: usize,
        rows: impl Iterator<Item = &'a mut [f64]>,
    ) -> Result<()> {
        fn copy<'a, P: Pixel>(
            image: ArrayView2<P>,
            rows: impl Iterator<Item = &'a mut [f64]>,
        ) -> f64 {
            let (width, image) = (image.ncols(), image.as_standard_layout());
            let pixels = image.as_slice().expect("standard layout is contiguous");
            for (from, to) in pixels.chunks_exact(width).zip(rows) {
                to.iter_mut().zip(from).for_each(|(to, &from)| *to = from.into());
            }
            P::peak(pixels)
        }
        let peak = match self {
            Self::U8(images) => copy(images.index_axis(Axis(0), index), rows),
            Self::U16(images) => copy(images.index_axis(Axis(0), index), rows),
            Self::F32(images) => copy(images.index_axis(Axis(0), index), rows),
            Self::F64(images) => copy(images.index_axis(Axis(0), index), rows),
        };
        if peak.is_finite() { Ok(()) } else { Err(Error::NotFinite { what: "image", index }) }
    }

    pub(crate) fn load(&self, index: usize, plane: &mut Plane) -> Result<()> {
        match self {
            Self::U8(images) => plane.load(images.index_axis(Axis(0), index)),
            Self::U16(images) => plane.load(images.index_axis(Axis(0), index)),
            Self::F32(images) => plane.load(images.index_axis(Axis(0), index)),
            Self::F64(images) => plane.load(images.index_axis(Axis(0), index)),
        }
        if plane.peak.is_finite() { Ok(()) } else { Err(Error::NotFinite { what: "image", index }) }
    }
}

pub(crate) trait Pixel: Copy + Into<f64> {
    /// Whether scaling such an image can round its values noticeably.
    const ROUNDS: bool = false;

    /// The largest magnitude, which is not finite if any value is not.
    fn peak(values: &[Self]) -> f64;
}

macro_rules! pixel {
    ($type:ty, $rounds:expr, $key:expr, $value:expr) => {
        impl Pixel for $type {
            const ROUNDS: bool = $rounds;

            #[inline(always)]
            fn peak(values: &[Self]) -> f64 {
                let mut largest = 0;
                for &value in values {
                    largest = $key(value).max(largest);
                }
                $value(largest).into()
            }
        }
    };
}
pixel!(u8, false, u8::from, u8::from);
pixel!(u16, false, u16::from, u16::from);
// Magnitudes order as their bits do, with NaN on top, and an integer maximum vectorises.
pixel!(f32, true, |value: f32| value.abs().to_bits(), f32::from_bits);
pixel!(f64, false, |value: f64| value.abs().to_bits(), f64::from_bits);

/// One image divided by its largest magnitude, so that pixel type and scale leave no trace.
pub struct Plane {
    pub(crate) shape: Shape,
    /// What the pixels were divided by.
    pub(crate) peak: f64,
    /// Rows with no gaps, then zeros, so that two runs can be read from any pixel.
    data: Aligned<f32>,
}

impl Plane {
    pub(crate) fn new(shape: Shape) -> Self {
        Self { shape, peak: 1.0, data: Aligned::zeros(shape.0 * shape.1 + 2 * LANES) }
    }

    /// A plane that has no pixels until an image is loaded.
    pub(crate) fn unloaded(shape: Shape) -> Self {
        Self { shape, peak: 1.0, data: Aligned::zeros(0) }
    }

    #[inline(always)]
    pub(crate) fn pixels(&self) -> &[f32] {
        &self.data[..self.shape.0 * self.shape.1]
    }

    #[inline(always)]
    pub(crate) fn pixels_mut(&mut self) -> &mut [f32] {
        &mut self.data[..self.shape.0 * self.shape.1]
    }

    /// The pixels, and two runs of zeros.
    #[inline(always)]
    pub(crate) fn padded(&self) -> &[f32] {
        &self.data
    }

    /// A run of pixels; lanes past the end of the row hold other, finite values.
    #[inline(always)]
    pub(crate) fn run<S: Simd>(&self, simd: S, y: usize, x: usize) -> f32x16<S> {
        f32x16::from_slice(simd, &self.data[y * self.shape.1 + x..][..LANES])
    }

    fn load<P: Pixel>(&mut self, image: ArrayView2<P>) {
        let image = image.as_standard_layout();
        let source = image.as_slice().expect("standard layout is contiguous");
        self.peak = dispatch!(level(), simd => normalize(simd, source, &mut self.data));
        if P::ROUNDS {
            dispatch!(level(), simd => snap_to_levels(simd, self.pixels_mut()));
        }
    }
}

/// Divides by the largest magnitude and returns it.
#[simd]
fn normalize<S: Simd, P: Pixel>(_: S, source: &[P], out: &mut Aligned<f32>) -> f64 {
    let peak = P::peak(source);
    let gain = 1.0 / peak.max(f64::MIN_POSITIVE);
    // Whole numbers fit single precision, where the same quotient takes half the time.
    out.refill(source, |value| match size_of::<P>() {
        1 | 2 => value.into() as f32 / peak.max(1.0) as f32,
        _ => (value.into() * gain) as f32,
    });
    out.resize(source.len() + 2 * LANES);
    peak
}

/// Undoes the rounding in an 8-bit image that was scaled in `f32`, such as `image / 255`,
/// which could otherwise flip a response that lies on a threshold.
#[simd]
fn snap_to_levels<S: Simd>(_: S, pixels: &mut [f32]) {
    let mut gap = u32::MAX;
    for (left, right) in pixels.iter().zip(&pixels[1..]) {
        // Wrapping sends equal neighbours to the top, out of the minimum's way.
        gap = gap.min((left - right).abs().to_bits().wrapping_sub(1));
    }
    let levels = f32::from_bits(gap.wrapping_add(1)).recip().round();
    if !(1.0..=255.0).contains(&levels) {
        return;
    }
    let mut worst = 0;
    for pixel in pixels.iter() {
        let level = pixel * levels;
        worst = worst.max((level - level.round_ties_even()).abs().to_bits());
    }
    if f32::from_bits(worst) < 1e-4 {
        for pixel in pixels {
            *pixel = (*pixel * levels).round_ties_even() / levels;
        }
    }
}
