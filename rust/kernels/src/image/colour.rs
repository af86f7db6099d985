//! Photos in RGB: views of them at any place, angle and scale, and the forms that networks take.

use std::ops::Range;

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;

use super::{Shape, reflect};
use crate::Result;
use crate::runtime::error::ensure;
use crate::runtime::simd::{LANES, level};

pub type Pixel = [u8; 3];

/// Pixel (x, y) of a view shows the photo at `origin + x * across + y * down`, each an (x, y).
#[derive(Clone, Copy)]
pub struct Frame {
    pub origin: [f64; 2],
    pub across: [f64; 2],
    pub down: [f64; 2],
}

/// What lies beyond a photo's edge.
#[derive(Clone, Copy, PartialEq)]
pub enum Border {
    /// The mean colour of the part that the view reads.
    Mean,
    Mirror,
    /// The nearest pixel of the edge.
    Nearest,
}

/// Pixels in rows.
#[derive(Clone, Copy)]
pub struct Photo<'a> {
    pixels: &'a [Pixel],
    shape: Shape,
}

struct Area {
    rows: Range<usize>,
    columns: Range<usize>,
}

/// One view's way of reading a photo.
struct Sampler<'a> {
    photo: Photo<'a>,
    border: Border,
    fill: Pixel,
    gain: f32,
}

impl<'a> Photo<'a> {
    pub fn new(pixels: &'a [Pixel], shape: Shape) -> Result<Self> {
        ensure!(!pixels.is_empty() && pixels.len() == shape.0 * shape.1, "the photo is empty");
        ensure!(pixels.len() < 1 << 29, "the photo has too many pixels");
        Ok(Self { pixels, shape })
    }

    /// Interpolates a view with rows of `width` pixels. With `stretch`, a dark part of the photo is
    /// brightened until it reaches 255, before rounding loses the fractions.
    pub fn view(
        self,
        frame: Frame,
        border: Border,
        stretch: bool,
        width: usize,
        out: &mut [Pixel],
    ) {
        if out.is_empty() {
            return;
        }
        let (area, is_inside) = self.area(frame, (out.len() / width, width));
        let gain = if stretch { dispatch!(level(), simd => self.gain(simd, &area)) } else { 1.0 };
        let fill = match border {
            Border::Mean if !is_inside => dispatch!(level(), simd => self.mean(simd, &area)),
            _ => [0; 3],
        };
        let sampler = Sampler { photo: self, border, fill, gain };
        dispatch!(level(), simd => sampler.fill_rows(simd, frame, width, out));
    }

    /// Averages each square of four pixels, into rows half as long. An odd edge is dropped.
    pub fn halve(self, out: &mut [Pixel]) {
        dispatch!(level(), simd => self.halve_rows(simd, out));
    }

    /// Writes a plane for each of `channels`, with each byte replaced by its entry in `table`.
    pub fn planes(self, table: &[f32; 256], channels: [usize; 3], out: &mut [f32]) {
        for (plane, channel) in out.chunks_exact_mut(self.pixels.len()).zip(channels) {
            let channel = channel.min(2);
            for (value, pixel) in plane.iter_mut().zip(self.pixels) {
                *value = table[usize::from(pixel[channel])];
            }
        }
    }

    fn row(self, y: usize) -> &'a [Pixel] {
        &self.pixels[y * self.shape.1..][..self.shape.1]
    }

    /// The rectangle that a view reads, and whether the photo holds all of it.
    fn area(self, frame: Frame, (height, width): Shape) -> (Area, bool) {
        let mut is_inside = true;
        let mut span = |axis: usize, length: usize| {
            let reach = [width as f64 * frame.across[axis], height as f64 * frame.down[axis]];
            let low = (frame.origin[axis] + reach[0].min(0.0) + reach[1].min(0.0)).floor() - 1.0;
            let high = (frame.origin[axis] + reach[0].max(0.0) + reach[1].max(0.0)).ceil() + 2.0;
            is_inside &= low >= 0.0 && high <= length as f64;
            let start = (low as usize).min(length - 1);
            start..(high as usize).clamp(start + 1, length)
        };
        (Area { columns: span(0, self.shape.1), rows: span(1, self.shape.0) }, is_inside)
    }

    /// What brings the brightest byte to 255, if it is under half of that.
    #[simd]
    fn gain<S: Simd>(self, _simd: S, Area { rows, columns }: &Area) -> f32 {
        let mut peak = 1;
        for y in rows.clone() {
            let bytes = self.row(y)[columns.clone()].as_flattened();
            peak = bytes.iter().fold(peak, |peak, &byte| peak.max(byte));
            if peak >= 128 {
                return 1.0;
            }
        }
        255.0 / f32::from(peak)
    }

    #[simd]
    fn mean<S: Simd>(self, _simd: S, Area { rows, columns }: &Area) -> Pixel {
        let mut totals = [0; 3];
        for y in rows.clone() {
            let bytes = self.row(y)[columns.clone()].as_flattened();
            let ((runs, rest), mut sums) = (bytes.as_chunks::<{ 3 * LANES }>(), [0; 3 * LANES]);
            for run in runs {
                sums.iter_mut().zip(run).for_each(|(sum, &byte)| *sum += u32::from(byte));
            }
            sums.iter_mut().zip(rest).for_each(|(sum, &byte)| *sum += u32::from(byte));
            for sums in sums.as_chunks::<3>().0 {
                totals.iter_mut().zip(sums).for_each(|(total, &sum)| *total += sum as usize);
            }
        }
        let count = columns.len() * rows.len();
        totals.map(|total| ((total + count / 2) / count) as u8)
    }

    #[simd]
    fn halve_rows<S: Simd>(self, _simd: S, out: &mut [Pixel]) {
        let (height, width) = self.shape;
        let mut means = vec![0; 3 * width + 1];
        let next = if width > 1 { 3 } else { 0 };
        for (y, out) in out.chunks_exact_mut((width / 2).max(1)).enumerate() {
            let [top, bottom] = [2 * y, (2 * y + 1).min(height - 1)].map(|y| self.row(y));
            let (top, bottom) = (top.as_flattened(), bottom.as_flattened());
            // The mean at every pixel is quicker than at every second one, since it is one loop.
            let fours = top.iter().zip(&top[next..]).zip(bottom.iter().zip(&bottom[next..]));
            for (mean, ((&a, &b), (&c, &d))) in means.iter_mut().zip(fours) {
                let sum = u16::from(a) + u16::from(b) + u16::from(c) + u16::from(d);
                *mean = ((sum + 2) / 4) as u8;
            }
            for (pixel, pair) in out.iter_mut().zip(means.chunks(6)) {
                pixel.copy_from_slice(&pair[..3]);
            }
        }
    }
}

impl Sampler<'_> {
    #[simd]
    fn fill_rows<S: Simd>(&self, simd: S, frame: Frame, width: usize, out: &mut [Pixel]) {
        let lanes = f32x16::from_fn(simd, |lane| lane as f32);
        for (y, row) in out.chunks_exact_mut(width).enumerate() {
            for (run, out) in row.chunks_mut(LANES).enumerate() {
                let start = |axis: usize| {
                    let along = (run * LANES) as f64 * frame.across[axis];
                    (frame.origin[axis] + along + y as f64 * frame.down[axis]) as f32
                };
                let xs = lanes.mul_add(frame.across[0] as f32, start(0));
                let ys = lanes.mul_add(frame.across[1] as f32, start(1));
                let (left, top) = (xs.floor(), ys.floor());
                let corners = self.corners(simd, left.to_int(), top.to_int());
                let words = self.blend(simd, corners, xs - left, ys - top).to_array();
                for (pixel, word) in out.iter_mut().zip(words) {
                    pixel.copy_from_slice(&word.to_le_bytes()[..3]);
                }
            }
        }
    }

    /// The four pixels around each of sixteen points, each in the low bytes of a word.
    #[inline(always)]
    fn corners<S: Simd>(&self, simd: S, left: i32x16<S>, top: i32x16<S>) -> [u32x16<S>; 4] {
        let (bytes, (height, width)) = (self.photo.pixels.as_flattened(), self.photo.shape);
        // Eight bytes are read for two pixels, so the last column counts as outside.
        let is_inside = left.min(top).simd_ge(0)
            & left.simd_lt(width as i32 - 2)
            & top.simd_lt(height as i32 - 1);
        let is_beyond =
            left.min(top).simd_lt(-1) | left.simd_ge(width as i32) | top.simd_ge(height as i32);
        if is_inside.all_true() {
            let mut pairs = [[[0; 8]; LANES]; 2];
            for (lane, at) in ((top * width as i32 + left) * 3).to_array().into_iter().enumerate() {
                let rows = &bytes[at as u32 as usize..][..3 * width + 8];
                pairs[0][lane].copy_from_slice(&rows[..8]);
                pairs[1][lane].copy_from_slice(&rows[3 * width..]);
            }
            let ([a, b], [c, d]) = (split(simd, pairs[0]), split(simd, pairs[1]));
            return [a, b, c, d];
        }
        let mut words = [[0; LANES]; 4];
        if self.border == Border::Mean && is_beyond.all_true() {
            words = [[word_of(self.fill); LANES]; 4];
        } else {
            self.corners_near_an_edge(left.to_array(), top.to_array(), &mut words);
        }
        let [a, b, c, d] = words;
        [a.simd_into(simd), b.simd_into(simd), c.simd_into(simd), d.simd_into(simd)]
    }

    fn corners_near_an_edge(
        &self,
        xs: [i32; LANES],
        ys: [i32; LANES],
        out: &mut [[u32; LANES]; 4],
    ) {
        let place = |at: isize, length: usize| match self.border {
            Border::Mean => (0..length as isize).contains(&at).then_some(at as usize),
            Border::Mirror => Some(reflect(at, length)),
            Border::Nearest => Some(at.clamp(0, length as isize - 1) as usize),
        };
        let (height, width) = self.photo.shape;
        for (corner, out) in (0..).zip(out) {
            for ((word, x), y) in out.iter_mut().zip(xs).zip(ys) {
                let y = place(y as isize + corner / 2, height);
                let at = y.zip(place(x as isize + corner % 2, width));
                *word = word_of(at.map_or(self.fill, |(y, x)| self.photo.pixels[y * width + x]));
            }
        }
    }

    #[inline(always)]
    fn blend<S: Simd>(
        &self,
        simd: S,
        corners: [u32x16<S>; 4],
        right: f32x16<S>,
        down: f32x16<S>,
    ) -> u32x16<S> {
        let mut words = u32x16::splat(simd, 0);
        for shift in [0, 8, 16] {
            let mut values = [right; 4];
            for (value, corner) in values.iter_mut().zip(corners) {
                *value = (corner >> shift & 255).bitcast::<i32x16<S>>().to_float();
            }
            let [a, b, c, d] = values;
            let (upper, lower) = ((b - a).mul_add(right, a), (d - c).mul_add(right, c));
            let value = (lower - upper).mul_add(down, upper).mul_add(self.gain, 0.5).min(255.0);
            words |= value.to_int::<i32x16<S>>().bitcast::<u32x16<S>>() << shift;
        }
        words
    }
}

/// The first and the second pixel of each run of bytes, in the low bytes of words.
#[inline(always)]
fn split<S: Simd>(simd: S, pairs: [[u8; 8]; LANES]) -> [u32x16<S>; 2] {
    let [first, last]: [[u32; LANES]; 2] = bytemuck::cast(pairs);
    let (low, high) = u32x16::load_array(simd, first).deinterleave(last);
    [low, low >> 24 | high << 8]
}

fn word_of([r, g, b]: Pixel) -> u32 {
    u32::from_le_bytes([r, g, b, 0])
}
