//! Tiles of floats as bytes. Each tile has its own scale, so no sample faces are needed to set one.

use fearless_simd::{f32x16, prelude::*, u32x16};

use super::picture::{Run, TILE};
use super::weights::load;
use crate::runtime::simd::{Aligned, LANES, low_bytes};

/// Adding this leaves a small number's nearest integer in the low bits of the float.
const ROUNDER: f32 = 12_582_912.0;

/// The least and greatest values seen so far, lane by lane.
pub(super) struct Span<S: Simd>(S::f32s, S::f32s);

impl<S: Simd> Span<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self(S::f32s::splat(simd, 0.0), S::f32s::splat(simd, f32::MIN_POSITIVE.sqrt()))
    }

    #[inline(always)]
    pub fn widen(&mut self, simd: S, runs: &[Run; TILE], lane: usize) {
        for run in runs {
            let value: S::f32s = load(simd, run, lane);
            *self = Self(self.0.min(value), self.1.max(value));
        }
    }
}

/// A byte b of a tile stands for `least + step * b`.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub least: f32,
    pub step: f32,
}

/// Some tiles, each laid out as `[channels / 16][7 pixels][16]`.
pub(super) struct Rounded {
    pub scales: Vec<Scale>,
    pub bytes: Aligned<u8>,
    /// Room for the same values in 16 bits, for CPUs that cannot multiply bytes exactly.
    pub wide: Aligned<u32>,
    groups: usize,
    draft: Aligned<f32>,
}

impl Rounded {
    pub fn new() -> Self {
        let (bytes, wide, draft) = (Aligned::zeros(0), Aligned::zeros(0), Aligned::zeros(0));
        Self { scales: Vec::new(), bytes, wide, groups: 0, draft }
    }

    /// Makes room for `tiles` new tiles.
    pub fn clear(&mut self, tiles: usize, groups: usize) {
        let size = groups * TILE * LANES;
        self.bytes.resize(self.bytes.len().max(tiles * size));
        self.draft.resize(self.draft.len().max(size));
        self.groups = groups;
        self.scales.clear();
    }

    /// Where the next tile's floats go.
    #[inline(always)]
    pub fn draft(&mut self) -> &mut [[Run; TILE]] {
        &mut self.draft.as_chunks_mut().0.as_chunks_mut().0[..self.groups]
    }

    #[inline(always)]
    pub fn push_draft<S: Simd>(&mut self, simd: S, span: Span<S>) {
        let (least, runs) = (span.0.reduce_min(), self.groups * TILE);
        let range = span.1.reduce_max() - least;
        let (gain, out) = (255.0 / range, self.bytes.as_chunks_mut::<LANES>().0);
        let out = &mut out[self.scales.len() * runs..][..runs];
        for (bytes, &run) in out.iter_mut().zip(self.draft.as_chunks().0) {
            let value = (f32x16::load_array(simd, run) - least).mul_add(gain, ROUNDER);
            *bytes = low_bytes(value.bitcast::<u32x16<S>>().to_array());
        }
        self.scales.push(Scale { least, step: range / 255.0 });
    }
}
