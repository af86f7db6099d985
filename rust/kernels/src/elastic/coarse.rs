//! The first stage of the cascade: the coarse scale alone, at every fourth pixel and every
//! third shift, with one face per byte lane so that nothing ever crosses lanes.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::template::{CROP, Codes, Template};
use crate::image::Shape;

/// Templates in a block.
pub(super) const FACES: usize = 64;
/// Cells of 16x16 pixels, which is `SIDE` x `SIDE` samples.
const GRID: Shape = (CROP.0 / 16, CROP.1 / 16);
const SIDE: usize = 4;
const CELLS: usize = GRID.0 * GRID.1;
const CELL_BITS: usize = 8 * SIDE * SIDE;
const STEP: usize = 3;
const REACH: Shape = (2 * STEP, 4 * STEP);
const SIDEWAYS: usize = 2 * REACH.1 / STEP + 1;
/// A cell pays a bit for each step between its shift and a neighbour's, up to this many.
const MAX_STRAIN: u8 = 3;
/// It then earns the square of how far its cost falls short of this...
const CHANCE: u8 = 64;
/// ...up to this, so that all the cells' earnings fit 16 bits.
const MAX_GAIN: u8 = 46;

/// Each cell's samples, each for `FACES` templates.
pub(super) type Block = [[[u8; FACES]; SIDE * SIDE]; CELLS];

#[inline(always)]
fn coarse_bits(code: u32) -> u8 {
    (code >> 4 & 0x0f | code >> 8 & 0xf0) as u8
}

pub(super) fn store(block: &mut Block, lane: usize, template: &Template) {
    for (cell, samples) in block.iter_mut().enumerate() {
        for (index, sample) in samples.iter_mut().enumerate() {
            let y = cell / GRID.1 * SIDE + index / SIDE;
            let x = cell % GRID.1 * SIDE + index % SIDE;
            sample[lane] = coarse_bits(template[2 * y][2 * x].into());
        }
    }
}

/// A probe's coarse bits, extended by their edges. Each is repeated through a word, since words
/// broadcast straight from memory and bytes do not.
pub(super) struct CoarseProbe(Vec<[u32; CROP.1 + 2 * REACH.1]>);

impl CoarseProbe {
    pub fn new() -> Self {
        Self(vec![[0; _]; CROP.0 + 2 * REACH.0])
    }

    #[simd]
    pub fn load<S: Simd>(&mut self, _: S, codes: &Codes) {
        for (y, row) in self.0.iter_mut().enumerate() {
            let source = &codes[y.saturating_sub(REACH.0).min(CROP.0 - 1)];
            row[..REACH.1].fill(source[0]);
            row[REACH.1..][..CROP.1].copy_from_slice(source);
            row[REACH.1 + CROP.1..].fill(source[CROP.1 - 1]);
            for word in row {
                *word = u32::from(coarse_bits(*word)) * 0x0101_0101;
            }
        }
    }

    /// Scores the first `out.len()` templates of a block, on about the scale of exact scores.
    #[simd]
    pub fn score<S: Simd>(&self, simd: S, block: &Block, out: &mut [f32]) {
        let zero = S::u8s::splat(simd, 0);
        for (part, out) in out.chunks_mut(S::u8s::LEN).enumerate() {
            let mut fits = [Fit::<S> { cost: zero, down: zero, across: zero }; CELLS];
            for (cell, fit) in fits.iter_mut().enumerate() {
                *fit = self.best_fit(simd, cell, &block[cell], part * S::u8s::LEN);
            }
            let mut sums = [S::u16s::splat(simd, 0); 2];
            for (cell, fit) in fits.iter().enumerate() {
                let mut strain = zero;
                for other in neighbours(cell) {
                    let other = &fits[other];
                    let gap = apart(fit.down, other.down) + apart(fit.across, other.across);
                    strain += gap.min(MAX_STRAIN);
                }
                let gain = (zero + CHANCE).saturating_sub(fit.cost + strain).min(MAX_GAIN);
                let (low, high) = gain.widen();
                sums = [sums[0] + low * low, sums[1] + high * high];
            }
            let sums = sums.iter().flat_map(|half| half.as_slice());
            for (out, &sum) in out.iter_mut().zip(sums) {
                let cost = f32::from(CHANCE) - (f32::from(sum) / CELLS as f32).sqrt();
                *out = 1.0 - 2.0 * cost / CELL_BITS as f32;
            }
        }
    }

    #[inline(always)]
    fn best_fit<S: Simd>(
        &self,
        simd: S,
        cell: usize,
        samples: &[[u8; FACES]; SIDE * SIDE],
        lane: usize,
    ) -> Fit<S> {
        let (top, left) = (cell / GRID.1 * 16, cell % GRID.1 * 16);
        let zero = S::u8s::splat(simd, 0);
        let mut best = Fit::<S> { cost: !zero, down: zero, across: zero };
        for down in 0..=2 * REACH.0 / STEP {
            let mut costs = [zero; SIDEWAYS];
            for (y, samples) in samples.chunks_exact(SIDE).enumerate() {
                let row = &self.0[top + STEP * down + 4 * y][left..][..2 * REACH.1 + 13];
                for (x, sample) in samples.iter().enumerate() {
                    let sample = S::u8s::from_slice(simd, &sample[lane..][..S::u8s::LEN]);
                    for (across, cost) in costs.iter_mut().enumerate() {
                        let bits = S::u32s::splat(simd, row[STEP * across + 4 * x]).to_bytes();
                        *cost += (sample ^ bits).count_ones();
                    }
                }
            }
            let before = best.cost;
            for (across, cost) in costs.into_iter().enumerate() {
                best.across = cost.simd_lt(best.cost).select(zero + across as u8, best.across);
                best.cost = best.cost.min(cost);
            }
            best.down = best.cost.simd_lt(before).select(zero + down as u8, best.down);
        }
        best
    }
}

/// One cell's fewest differing bits in each lane, and the steps at which it has them.
#[derive(Clone, Copy)]
struct Fit<S: Simd> {
    cost: S::u8s,
    down: S::u8s,
    across: S::u8s,
}

#[inline(always)]
fn apart<S: Simd, V: SimdInt<S>>(a: V, b: V) -> V {
    a.max(b) - a.min(b)
}

/// Four neighbours for every cell: on an edge, the inner one counts twice.
#[inline(always)]
fn neighbours(cell: usize) -> [usize; 4] {
    let (y, x) = (cell / GRID.1, cell % GRID.1);
    let after = |at: usize, len: usize| if at + 1 < len { at + 1 } else { at - 1 };
    let (above, below) = (y.abs_diff(1) * GRID.1, after(y, GRID.0) * GRID.1);
    [above + x, below + x, y * GRID.1 + x.abs_diff(1), y * GRID.1 + after(x, GRID.1)]
}
