//! The layers that work in floats: the first, the depthwise ones and the last.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::picture::{Picture, Run, TILE};
use super::rounding::{Rounded, Span};
use super::weights::{Ending, Weights, load, prelu};
use super::{INPUT, LENGTH, SIDE, STEM_CHANNELS};
use crate::Result;
use crate::runtime::simd::{Aligned, LANES};

const PADDED: usize = SIDE + 2;

pub(super) struct Stem {
    taps: Aligned<f32>,
    ending: Ending,
}

impl Stem {
    /// Floats `[3 colours][3][3][32]`, and an ending.
    pub fn read(weights: &mut Weights) -> Result<Self> {
        let taps = weights.floats(27 * STEM_CHANNELS)?;
        Ok(Self { taps, ending: Ending::read(weights, STEM_CHANNELS)? })
    }

    /// Centres a face's values on zero, inside a border of zeros.
    pub fn pad(face: &[f32; INPUT], padded: &mut Vec<f32>) {
        padded.resize(3 * PADDED * PADDED, 0.0);
        for (number, row) in face.as_chunks::<SIDE>().0.iter().enumerate() {
            let start = (number / SIDE * PADDED + number % SIDE + 1) * PADDED + 1;
            for (to, from) in padded[start..].iter_mut().zip(row) {
                *to = (from - 127.5) / 128.0;
            }
        }
    }

    #[simd]
    pub fn apply<S: Simd>(&self, simd: S, padded: &[f32], y: usize, out: &mut Picture) {
        for tile in 0..SIDE / TILE {
            let place = out.place(y, tile);
            for channel in (0..STEM_CHANNELS).step_by(S::f32s::LEN) {
                let mut sums: [S::f32s; TILE] = [load(simd, &self.ending.biases, channel); TILE];
                for line in 0..9 {
                    let start = (line / 3 * PADDED + y + line % 3) * PADDED + tile * TILE;
                    let pixels = &padded[start..][..TILE + 2];
                    for dx in 0..3 {
                        let at = (3 * line + dx) * STEM_CHANNELS + channel;
                        let tap: S::f32s = load(simd, &self.taps, at);
                        for x in 0..TILE {
                            sums[x] = tap.mul_add(pixels[x + dx], sums[x]);
                        }
                    }
                }
                let slope = load(simd, &self.ending.slopes, channel);
                store(sums, slope, channel, out.tile_mut(place, channel / LANES));
            }
        }
    }
}

/// Ends a tile's sums for some channels with their PReLU, and writes them to their lanes.
#[inline(always)]
pub(super) fn store<S: Simd, V: SimdFloat<S, Element = f32>>(
    sums: [V; TILE],
    slope: V,
    channel: usize,
    out: &mut [Run; TILE],
) {
    for x in 0..TILE {
        prelu(sums[x], slope).store_slice(&mut out[x][channel % LANES..][..V::LEN]);
    }
}

pub(super) struct Depthwise {
    pub stride: usize,
    taps: Aligned<f32>,
    ending: Ending,
}

impl Depthwise {
    /// Floats `[channels / 16][3][3][16]`, and an ending.
    pub fn read(weights: &mut Weights, channels: usize, stride: usize) -> Result<Self> {
        let taps = weights.floats(9 * channels)?;
        Ok(Self { stride, taps, ending: Ending::read(weights, channels)? })
    }

    #[simd]
    pub fn apply<S: Simd>(&self, simd: S, input: &Picture, rows: Range<usize>, out: &mut Rounded) {
        let across = input.side / self.stride / TILE;
        out.clear(rows.len() * across, input.groups);
        for y in rows {
            let lines = [0, 1, 2].map(|dy| input.padded_row(y * self.stride + dy));
            for x in (0..across).map(|tile| tile * TILE * self.stride) {
                let span = match self.stride {
                    1 => self.tile::<S, 1>(simd, lines, x, input.side + 2, out.draft()),
                    _ => self.tile::<S, 2>(simd, lines, x, input.side + 2, out.draft()),
                };
                out.push_draft(simd, span);
            }
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const STRIDE: usize>(
        &self,
        simd: S,
        lines: [&[Run]; 3],
        left: usize,
        width: usize,
        out: &mut [[Run; TILE]],
    ) -> Span<S> {
        let mut span = Span::new(simd);
        let taps = self.taps.as_chunks::<{ 9 * LANES }>().0;
        for (group, (taps, out)) in taps.iter().zip(out).enumerate() {
            for lane in (0..LANES).step_by(S::f32s::LEN) {
                let channel = group * LANES + lane;
                let mut sums: [S::f32s; TILE] = [load(simd, &self.ending.biases, channel); TILE];
                for (dy, line) in lines.iter().enumerate() {
                    let runs = &line[group * width + left..][..(TILE - 1) * STRIDE + 3];
                    for dx in 0..3 {
                        let tap: S::f32s = load(simd, taps, (3 * dy + dx) * LANES + lane);
                        for x in 0..TILE {
                            let value: S::f32s = load(simd, &runs[x * STRIDE + dx], lane);
                            sums[x] = tap.mul_add(value, sums[x]);
                        }
                    }
                }
                store(sums, load(simd, &self.ending.slopes, channel), lane, out);
                span.widen(simd, out, lane);
            }
        }
        span
    }
}

/// The last layer. Its weights are bytes, so that reading them takes a quarter of the time.
pub(super) struct Matrix {
    weights: Aligned<i8>,
    scales: Aligned<f32>,
    biases: Aligned<f32>,
}

impl Matrix {
    /// Bytes `[49 pixels][channels][128]`; floats `[49][128]` that scale them; and 128 biases.
    pub fn read(weights: &mut Weights, channels: usize) -> Result<Self> {
        let bytes = weights.bytes(TILE * TILE * channels * LENGTH)?;
        let mut copy = Aligned::try_zeros(bytes.len())?;
        copy.copy_from_slice(bytes);
        let scales = weights.floats(TILE * TILE * LENGTH)?;
        Ok(Self { weights: copy, scales, biases: weights.floats(LENGTH)? })
    }

    #[simd]
    pub fn apply<S: Simd>(&self, simd: S, input: &Picture) -> [f32; LENGTH] {
        let mut out = *self.biases.first_chunk().expect("there is a bias for each output");
        let rows = self.weights.as_chunks::<LENGTH>().0.as_chunks::<LANES>().0;
        for (pixel, rows) in rows.chunks(input.groups).enumerate() {
            let line = &input.padded_row(1 + pixel / TILE)[1 + pixel % TILE..];
            let mut sums = [f32x16::splat(simd, 0.0); LENGTH / LANES];
            for (run, rows) in line.iter().step_by(TILE + 2).zip(rows) {
                for (&value, row) in run.iter().zip(rows) {
                    for (sum, bytes) in sums.iter_mut().zip(row.as_chunks::<LANES>().0) {
                        *sum = f32x16::from_fn(simd, |n| bytes[n].into()).mul_add(value, *sum);
                    }
                }
            }
            for (at, sum) in (0..LENGTH).step_by(LANES).zip(sums) {
                let scale: f32x16<S> = load(simd, &self.scales, pixel * LENGTH + at);
                let total = sum.mul_add(scale, load::<S, f32x16<S>>(simd, &out, at));
                total.store_slice(&mut out[at..][..LANES]);
            }
        }
        out
    }
}
