//! The first stage of a search: a rough score for every template.
//!
//! ```text
//! for each cell of 16x16 pixels:
//!     cost = the fewest differing bits, over every third shift,
//!            of the long wavelength at every fourth pixel
//!     gain = how far cost and strain fall short of chance
//! score = the root mean square of the gains
//! ```
//!
//! A byte lane is a template, so nothing ever crosses lanes. Bits are counted by table, as in
//! `align`, but here it is the probe's nibble that picks the table.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::align::{Probe, distances_from};
use super::template::{CROP, Template};
use crate::image::Shape;

/// Templates in a block.
pub(super) const FACES: usize = 64;
/// Cells of 16x16 pixels, which is `SIDE` x `SIDE` samples.
const GRID: Shape = (CROP.0 / 16, CROP.1 / 16);
const SIDE: usize = 4;
const CELLS: usize = GRID.0 * GRID.1;
const CELL_BITS: usize = 8 * SIDE * SIDE;
/// Pixels between shifts: a third of the long wavelength.
const STEP: usize = 3;
const REACH: Shape = (2 * STEP, 4 * STEP);
const SIDEWAYS: usize = 2 * REACH.1 / STEP + 1;
/// A cell pays a bit for each step between its shift and a neighbour's, up to this many.
const MAX_STRAIN: u8 = 3;
/// It then earns the square of how far its cost falls short of this...
const CHANCE: u8 = 64;
/// ...up to this, so that all the cells' earnings fit 16 bits.
const MAX_GAIN: u8 = 46;

type Samples = [[u8; FACES]; SIDE * SIDE];

/// Each cell's samples, each for `FACES` templates: the long wavelength's two nibbles in a byte.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Block([Samples; CELLS]);

impl Block {
    pub fn store(&mut self, lane: usize, template: &Template) {
        for (cell, samples) in self.0.iter_mut().enumerate() {
            for (index, sample) in samples.iter_mut().enumerate() {
                let y = cell / GRID.1 * SIDE + index / SIDE;
                let x = cell % GRID.1 * SIDE + index % SIDE;
                let [re, im] = template.samples[2 * y][2 * x];
                sample[lane] = re >> 4 | im & 0xf0;
            }
        }
    }
}

/// A probe's two nibbles of the long wavelength, extended by their edges.
pub(super) struct CoarseProbe(Vec<[[u8; 2]; CROP.1 + 2 * REACH.1]>);

impl CoarseProbe {
    pub fn new(probe: &Probe) -> Self {
        let pixel = |y: usize, x: usize| {
            let (y, x) = (y as isize - REACH.0 as isize, x as isize - REACH.1 as isize);
            [probe.nibble(1, y, x), probe.nibble(3, y, x)]
        };
        Self((0..CROP.0 + 2 * REACH.0).map(|y| std::array::from_fn(|x| pixel(y, x))).collect())
    }

    /// Scores the first `out.len()` templates of a block, on about the scale of exact scores.
    #[simd]
    pub fn score<S: Simd>(&self, simd: S, block: &Block, out: &mut [f32]) {
        let zero = S::u8s::splat(simd, 0);
        for (part, out) in out.chunks_mut(S::u8s::LEN).enumerate() {
            let mut fits = [Fit::<S> { cost: zero, down: zero, across: zero }; CELLS];
            for (cell, fit) in fits.iter_mut().enumerate() {
                *fit = self.best_fit(simd, cell, &block.0[cell], part * S::u8s::LEN);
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
    fn best_fit<S: Simd>(&self, simd: S, cell: usize, samples: &Samples, lane: usize) -> Fit<S> {
        let (top, left) = (cell / GRID.1 * 16, cell % GRID.1 * 16);
        let zero = S::u8s::splat(simd, 0);
        let mut best = Fit::<S> { cost: !zero, down: zero, across: zero };
        for down in 0..=2 * REACH.0 / STEP {
            let mut costs = [zero; SIDEWAYS];
            for (index, sample) in samples.iter().enumerate() {
                let (y, x) = (top + STEP * down + 4 * (index / SIDE), left + 4 * (index % SIDE));
                let row = &self.0[y][x..][..=2 * REACH.1];
                let both = S::u8s::from_slice(simd, &sample[lane..][..S::u8s::LEN]);
                let (re, im) = (both & 15, both >> 4);
                for (across, cost) in costs.iter_mut().enumerate() {
                    let [probe_re, probe_im] = row[STEP * across];
                    *cost += distances_from(simd, probe_re).swizzle_dyn_within_blocks(re);
                    *cost += distances_from(simd, probe_im).swizzle_dyn_within_blocks(im);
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
