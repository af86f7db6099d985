//! The filter-bank engine: linear convolution over a reflected border, by FFT.
//!
//! ```text
//! spectrum = fft(image, extended by its reflection)
//! for each filter:
//!     response = inverse fft(spectrum * filter), at every step-th pixel
//! ```
//!
//! Sampling in space is folding in frequency, so a sampled response needs only a small inverse,
//! and frequencies at which a filter is negligible are skipped.
//!
//! An image is transformed once. Each filter's response is then produced in a reused buffer,
//! for its consumer to read while it is still in cache.
//!
//! Data moves between two layouts. A *strip* is sixteen neighbouring columns, one [`Row`] per
//! vertical position or frequency. A *band* is sixteen vertical frequencies, one
//! [`Row`] per horizontal position or frequency.

pub mod fft;
mod filters;
mod plan;

use std::sync::{Arc, Mutex};

use bytemuck::{Zeroable, fill_zeroes};
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::image::Plane;
use crate::runtime::simd::{LANES, transpose};
use fft::{Complex, Row};
pub use filters::Filter;
use plan::{Axis, Band, Lanes};
pub use plan::{Bank, MAX_BANK_VALUES};

/// Working memory of up to 2 MB is kept, since clearing it is a tenth of a small image's time.
const KEPT_ROWS: usize = (2 << 20) / size_of::<Row>();

/// One thread's working memory for one [`Bank`], which keeps it for the next call.
pub struct Workspace {
    memory: Memory,
    home: Arc<Mutex<Option<Memory>>>,
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let rows = self.memory.spectrum.len() + self.memory.strips.len();
        if let (Ok(mut spare), true) = (self.home.try_lock(), rows <= KEPT_ROWS) {
            *spare = Some(std::mem::take(&mut self.memory));
        }
    }
}

#[derive(Default)]
struct Memory {
    /// The image's spectrum, band after band.
    spectrum: Vec<Row>,
    /// Strips, each `pitch` rows long.
    strips: Vec<Row>,
    pitch: usize,
    line: Vec<Row>,
}

/// One filter's complex response, a strip at a time.
pub(crate) struct Response<'a> {
    strips: &'a mut [Row],
    pitch: usize,
    axis: &'a Axis,
}

impl Response<'_> {
    /// Ends a strip's transform, which must be done once before it is read. It is left until now
    /// so that the strip is read while it is in the first-level cache.
    #[inline(always)]
    pub fn finish<S: Simd>(&mut self, simd: S, strip: usize) {
        self.axis.inverse.transform(simd, &mut self.strips[strip * self.pitch..]);
    }

    /// Samples `LANES * strip..` of output row `y`.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, y: usize, strip: usize) -> (f32x16<S>, f32x16<S>) {
        let row = &self.strips[strip * self.pitch + self.axis.places[y]];
        (f32x16::load_array(simd, row.re), f32x16::load_array(simd, row.im))
    }
}

impl Bank {
    pub(crate) fn workspace(&self) -> Workspace {
        let spare = self.spare.try_lock().ok().and_then(|mut spare| spare.take());
        Workspace { memory: spare.unwrap_or_else(|| self.memory()), home: self.spare.clone() }
    }

    /// The bands of the spectrum that are made.
    fn own_lanes(&self) -> impl Iterator<Item = &Lanes> {
        self.lanes.iter().filter(|lanes| !lanes.is_mirror)
    }

    fn memory(&self) -> Memory {
        let pitch = (self.y.padded() + 1) | 1;
        let strips = self.input_shape().1.div_ceil(LANES).next_multiple_of(2);
        let line = self.y.padded().max(self.x.padded() + LANES);
        let rows = |count| vec![Row::zeroed(); count];
        let spectrum = rows(self.own_lanes().count() * self.x.padded());
        Memory { spectrum, strips: rows(strips * pitch), pitch, line: rows(line) }
    }

    /// Leaves the image's spectrum in `work`. The border is never built: reflecting is only a
    /// matter of which row is read.
    #[simd]
    pub(crate) fn transform<S: Simd>(&self, simd: S, image: &Plane, work: &mut Workspace) {
        let Memory { spectrum, strips, pitch, line } = &mut work.memory;
        let mirrored = LANES * (self.lanes.len() - self.own_lanes().count());
        for (pair, strips) in strips.chunks_exact_mut(2 * *pitch).enumerate() {
            // Two real strips share one complex transform.
            let x = 2 * LANES * pair;
            for (&y, &slot) in self.y.sources.iter().zip(&self.y.forward.slots) {
                let (re, im) = (image.run(simd, y, x), image.run(simd, y, x + LANES));
                line[slot] = Row { re: re.into(), im: im.into() };
            }
            self.y.forward.transform(simd, line);
            let (left, right) = strips.split_at_mut(*pitch);
            separate(
                simd,
                line,
                &self.y.forward.places,
                &mut left[..self.y.padded() - mirrored],
                right,
            );
            fill_zeroes(&mut left[self.y.padded()..]);
            fill_zeroes(&mut right[self.y.padded()..]);
        }
        for (lanes, band) in self.own_lanes().zip(spectrum.chunks_exact_mut(self.x.padded())) {
            let columns = line.chunks_exact_mut(LANES).take(image.shape.1.div_ceil(LANES));
            for (strip, columns) in strips.chunks_exact(*pitch).zip(columns) {
                transpose_rows::<S, false>(simd, strip, &lanes.frequencies, columns, &IN_ORDER);
            }
            for (&x, &slot) in self.x.sources.iter().zip(&self.x.forward.slots) {
                band[slot] = line[x];
            }
            self.x.forward.transform(simd, band);
        }
    }

    /// The response of one filter to the image last transformed in `work`.
    pub(crate) fn respond<'a, S: Simd>(
        &'a self,
        simd: S,
        filter: usize,
        work: &'a mut Workspace,
    ) -> Response<'a> {
        if self.x.folded() < self.x.padded() {
            self.invert::<S, true>(simd, &self.filters[filter], work);
        } else {
            self.invert::<S, false>(simd, &self.filters[filter], work);
        }
        Response { strips: &mut work.memory.strips, pitch: work.memory.pitch, axis: &self.y }
    }

    /// With `FOLD`, several frequencies add up in each slot; without, each slot is written once.
    #[simd]
    fn invert<S: Simd, const FOLD: bool>(&self, simd: S, bands: &[Band], work: &mut Workspace) {
        let Memory { spectrum, strips, pitch, line } = &mut work.memory;
        let strips = &mut strips[..self.x.samples.div_ceil(LANES) * *pitch];
        if FOLD || bands.iter().any(|band| band.taps.is_empty()) {
            for strip in strips.chunks_exact_mut(*pitch) {
                fill_zeroes(&mut strip[..=self.y.folded()]);
            }
        }
        let mut made = 0;
        for (band, lanes) in bands.iter().zip(&self.lanes) {
            made += usize::from(!lanes.is_mirror);
            if band.taps.is_empty() {
                continue;
            }
            if FOLD || band.taps.len() < self.x.folded() {
                fill_zeroes(&mut line[..self.x.folded()]);
            }
            let spectrum = &spectrum[(made - 1) * self.x.padded()..];
            match lanes.is_mirror {
                true => multiply::<S, FOLD, true>(simd, band, spectrum, line),
                false => multiply::<S, FOLD, false>(simd, band, spectrum, line),
            }
            self.x.inverse.transform(simd, line);
            for (strip, columns) in strips.chunks_exact_mut(*pitch).zip(self.x.places.as_chunks().0)
            {
                transpose_rows::<S, FOLD>(simd, line, columns, strip, &lanes.slots);
            }
        }
    }
}

const IN_ORDER: [usize; LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// Splits the spectrum of `left + i right` into the spectra of its two real parts.
#[inline(always)]
fn separate<S: Simd>(simd: S, both: &[Row], places: &[usize], left: &mut [Row], right: &mut [Row]) {
    for (k, (left, right)) in left.iter_mut().zip(right).enumerate() {
        let (own, mirror) =
            (&both[places[k]], &both[places[if k == 0 { 0 } else { places.len() - k }]]);
        for part in 0..LANES / S::f32s::LEN {
            let lane = part * S::f32s::LEN;
            let (a, b) = (Complex::load(simd, own, lane), Complex::load(simd, mirror, lane));
            Complex::<S> { re: (a.re + b.re) * 0.5, im: (a.im - b.im) * 0.5 }.store(left, lane);
            Complex::<S> { re: (a.im + b.im) * 0.5, im: (b.re - a.re) * 0.5 }.store(right, lane);
        }
    }
}

#[inline(always)]
fn multiply<S: Simd, const ADD: bool, const CONJUGATE: bool>(
    simd: S,
    band: &Band,
    spectrum: &[Row],
    line: &mut [Row],
) {
    let (re, im) = (band.re.as_chunks::<LANES>().0, band.im.as_chunks::<LANES>().0);
    for &[x, slot, run] in &band.taps {
        let (re, im) = (&re[run as usize], im.get(run as usize));
        let (from, to) = (&spectrum[x as usize], &mut line[slot as usize]);
        for part in 0..LANES / S::f32s::LEN {
            let lane = part * S::f32s::LEN;
            let value = Complex::load(simd, from, lane);
            let value = if CONJUGATE { Complex { im: -value.im, ..value } } else { value };
            let re = S::f32s::from_slice(simd, &re[lane..][..S::f32s::LEN]);
            let product = match im {
                Some(im) => value.times(re, S::f32s::from_slice(simd, &im[lane..][..S::f32s::LEN])),
                None => Complex { re: value.re * re, im: value.im * re },
            };
            let sum = if ADD { product + Complex::load(simd, to, lane) } else { product };
            sum.store(to, lane);
        }
    }
}

/// Transposes the rows `places` of `from` onto the rows `slots` of `to`.
#[inline(always)]
fn transpose_rows<S: Simd, const ADD: bool>(
    simd: S,
    from: &[Row],
    places: &[usize; LANES],
    to: &mut [Row],
    slots: &[usize; LANES],
) {
    let width = S::f32s::LEN;
    let from: &[[[f32; LANES]; 2]] = bytemuck::cast_slice(from);
    let to: &mut [[[f32; LANES]; 2]] = bytemuck::cast_slice_mut(to);
    let tiles = LANES / width;
    for index in 0..2 * tiles * tiles {
        let (part, top, left) = (index % 2, index / 2 % tiles * width, index / 2 / tiles * width);
        let mut tile = [S::f32s::splat(simd, 0.0); LANES];
        for n in 0..width {
            tile[n] = S::f32s::from_slice(simd, &from[places[top + n]][part][left..][..width]);
        }
        let tile = transpose(tile);
        for n in 0..width {
            let target = &mut to[slots[left + n]][part][top..][..width];
            let sum = if ADD { tile[n] + S::f32s::from_slice(simd, target) } else { tile[n] };
            sum.store_slice(target);
        }
    }
}
