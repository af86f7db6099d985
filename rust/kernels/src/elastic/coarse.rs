//! The first stage of a search: a rough score for every template.
//!
//! ```text
//! for each cell of 16x16 pixels:
//!     cost = the fewest differing bits, at every fourth pixel, over the even shifts
//!     gain = how far cost and strain fall short of chance
//! score = the root mean square of the gains, less a little for a smooth template
//! ```
//!
//! A byte lane is a template, so nothing ever crosses lanes. Bits are counted by table, as in
//! `align`, but here it is the probe's nibble that picks the table.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::align::{Probe, table_at};
use super::template::{CROP, SMOOTHNESS, Template};
use crate::image::Shape;

/// Templates in a block.
pub(super) const FACES: usize = 64;
/// Cells of 16x16 pixels, which is `SIDE` x `SIDE` samples.
const GRID: Shape = (CROP.0 / 16, CROP.1 / 16);
const SIDE: usize = 4;
const CELLS: usize = GRID.0 * GRID.1;

// These were chosen for the rank of the right person of ORL, Yale B and Georgia Tech among LFW's.
/// The largest shift of any sweep, in pairs of pixels, down and across.
const REACH: Shape = (3, 5);
/// A cell pays a bit a wavelength for each step from a neighbour's shift, up to this many steps.
const MAX_STRAIN: u8 = 2;
/// It then earns the square of how far its cost falls short of chance, up to this, so that all
/// the cells' earnings fit 16 bits.
const MAX_GAIN: u8 = 46;
/// Smooth templates match everybody a little better, by this much for each unit of the trait.
const SMOOTHNESS_COST: f32 = 0.45;

/// A cell's samples of one wavelength, each for `FACES` templates: real and imaginary nibbles.
type Samples = [[u8; FACES]; SIDE * SIDE];

/// The samples of `FACES` templates: those of the long wavelength, and then of the short.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Block {
    samples: [[Samples; CELLS]; 2],
    handicaps: [f32; FACES],
}

impl Block {
    pub fn store(&mut self, lane: usize, template: &Template) {
        for (cell, index) in
            (0..CELLS * SIDE * SIDE).map(|at| (at / (SIDE * SIDE), at % (SIDE * SIDE)))
        {
            let y = cell / GRID.1 * SIDE + index / SIDE;
            let x = cell % GRID.1 * SIDE + index % SIDE;
            let [re, im] = template.samples[2 * y][2 * x];
            self.samples[0][cell][index][lane] = re >> 4 | im & 0xf0;
            self.samples[1][cell][index][lane] = re & 15 | im << 4;
        }
        let smoothness = &template.traits[SMOOTHNESS];
        let sum: u32 = smoothness.iter().copied().map(u32::from).sum();
        self.handicaps[lane] = SMOOTHNESS_COST * sum as f32 / (255 * smoothness.len()) as f32;
    }
}

/// How hard the first stage looks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sweep {
    /// The long wavelength, up to 4 pixels down and 8 across.
    Quick,
    /// Both wavelengths, up to 6 and 10: three times the work, for faint matches.
    Close,
}

/// The four nibbles of a probe's even pixels, extended by their edges, each as its table's place.
pub(super) struct CoarseProbe(Vec<[[u8; CROP.1 / 2 + 2 * REACH.1]; 4]>);

impl CoarseProbe {
    pub fn new(probe: &Probe) -> Self {
        let mut rows = vec![[[0; _]; 4]; CROP.0 / 2 + 2 * REACH.0];
        for (y, row) in (-(REACH.0 as isize)..).zip(&mut rows) {
            // In the order of a block: the long wavelength's real and imaginary parts first.
            for (line, nibble) in row.iter_mut().zip([1, 3, 0, 2]) {
                let pixels = probe.even_pixels(nibble, 2 * y, 2 * REACH.1);
                line.iter_mut().zip(pixels).for_each(|(to, from)| *to = from << 4);
            }
        }
        Self(rows)
    }

    /// Scores the first `out.len()` templates of a block, on about the scale of exact scores.
    #[inline(always)]
    pub fn score<S: Simd>(&self, simd: S, block: &Block, sweep: Sweep, out: &mut [f32]) {
        match sweep {
            Sweep::Quick => self.sweep::<S, 1, 5, 9>(simd, block, out),
            Sweep::Close => self.sweep::<S, 2, 7, 11>(simd, block, out),
        }
    }

    /// Tries `WAVES` wavelengths at `DOWN` x `ACROSS` shifts.
    #[simd]
    fn sweep<S: Simd, const WAVES: usize, const DOWN: usize, const ACROSS: usize>(
        &self,
        simd: S,
        block: &Block,
        out: &mut [f32],
    ) {
        let (zero, chance) = (S::u8s::splat(simd, 0), (4 * WAVES * SIDE * SIDE) as u8);
        for (lane, out) in (0..).step_by(S::u8s::LEN).zip(out.chunks_mut(S::u8s::LEN)) {
            let mut fits = [Fit::<S> { cost: zero, down: zero, across: zero }; CELLS];
            for (cell, fit) in fits.iter_mut().enumerate() {
                *fit = self.best_fit::<S, WAVES, DOWN, ACROSS>(simd, block, cell, lane);
            }
            let mut sums = [S::u16s::splat(simd, 0); 2];
            for (cell, fit) in fits.iter().enumerate() {
                let mut cost = fit.cost;
                for other in neighbours(cell).map(|other| &fits[other]) {
                    let gap = apart(fit.down, other.down) + apart(fit.across, other.across);
                    (0..WAVES).for_each(|_| cost = cost.saturating_add(gap.min(MAX_STRAIN)));
                }
                let (low, high) = (zero + chance).saturating_sub(cost).min(MAX_GAIN).widen();
                sums = [sums[0] + low * low, sums[1] + high * high];
            }
            let sums = sums.iter().flat_map(|half| half.as_slice());
            for ((out, &sum), handicap) in out.iter_mut().zip(sums).zip(&block.handicaps[lane..]) {
                let gain = (f32::from(sum) / CELLS as f32).sqrt() / f32::from(chance);
                *out = gain - handicap * WAVES as f32 / 2.0;
            }
        }
    }

    #[inline(always)]
    fn best_fit<S: Simd, const WAVES: usize, const DOWN: usize, const ACROSS: usize>(
        &self,
        simd: S,
        block: &Block,
        cell: usize,
        lane: usize,
    ) -> Fit<S> {
        let top = cell / GRID.1 * 2 * SIDE + REACH.0 - DOWN / 2;
        let left = cell % GRID.1 * 2 * SIDE + REACH.1 - ACROSS / 2;
        let zero = S::u8s::splat(simd, 0);
        let mut best = Fit::<S> { cost: !zero, down: zero, across: zero };
        for down in 0..DOWN {
            let mut costs = [zero; ACROSS];
            for (wave, samples) in block.samples[..WAVES].iter().enumerate() {
                for (index, sample) in samples[cell].iter().enumerate() {
                    let (y, x) = (top + down + 2 * (index / SIDE), left + 2 * (index % SIDE));
                    let both = S::u8s::from_slice(simd, &sample[lane..][..S::u8s::LEN]);
                    for (part, nibbles) in [both & 15, both >> 4].into_iter().enumerate() {
                        let row = &self.0[y][2 * wave + part][x..][..ACROSS];
                        for (cost, &theirs) in costs.iter_mut().zip(row) {
                            *cost += table_at(simd, theirs).swizzle_dyn_within_blocks(nibbles);
                        }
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
