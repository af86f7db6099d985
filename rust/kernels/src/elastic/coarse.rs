//! The first stage of a search: a rough score for every template.
//!
//! ```text
//! for each cell of 16x16 pixels:
//!     cost = the fewest differing bits, at every fourth pixel, over the even shifts
//!     gain = how far cost and strain fall short of chance
//! score = the root mean square of the gains, less a little for a smooth template
//! ```
//!
//! A byte lane is a template, so nothing ever crosses lanes. The probe and its mirror image
//! together pick each table (see `pairs`), so one shuffle compares the templates with both.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::pairs::{self, Sums};
use super::probe::Padded;
use super::template::{CROP, SMOOTHNESS, Template};
use crate::image::Shape;
use crate::runtime::simd::level;

/// Templates in a block.
pub(super) const FACES: usize = 64;
/// Cells of 16x16 pixels, which is `SIDE` x `SIDE` samples.
const GRID: Shape = (CROP.0 / 16, CROP.1 / 16);
const SIDE: usize = 4;
const CELLS: usize = GRID.0 * GRID.1;
/// What a cell costs by chance, for each wavelength.
const CHANCE: u8 = 2 * pairs::CHANCE;
/// Shifts whose sums fit the registers together.
const SHIFTS: usize = 4;

// These were chosen for the rank of the right person of ORL, Yale B and Georgia Tech among LFW's.
/// The largest shift of any sweep, in pairs of pixels, down and across.
const REACH: Shape = (5, 8);
/// A cell pays a bit a wavelength for this many steps of shift.
const STEPS_A_BIT: usize = 4;
/// It pays as much for each step from a neighbour's shift, up to this many steps.
const MAX_STRAIN: u8 = 2;
/// It then earns the square of how far its cost falls short of chance, up to this, so that all
/// the cells' earnings fit 16 bits.
const MAX_GAIN: u8 = 46;
/// Smooth templates match everybody a little better, by this much for each unit of the trait.
const SMOOTHNESS_COST: f32 = 0.25;

/// A cell's samples of one wavelength, each for `FACES` templates: real and imaginary nibbles.
type Samples = [[u8; FACES]; SIDE * SIDE];

/// A cell's rows of one part of one wavelength, for a register of templates.
type Nibbles<S> = [[<S as Simd>::u8s; SIDE]; SIDE];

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

    #[inline(always)]
    fn nibbles<S: Simd>(&self, simd: S, cell: usize, lane: usize) -> [Nibbles<S>; 4] {
        let mut nibbles = [[[S::u8s::splat(simd, 0); SIDE]; SIDE]; 4];
        for (parts, samples) in nibbles.as_chunks_mut::<2>().0.iter_mut().zip(&self.samples) {
            for (index, sample) in samples[cell].iter().enumerate() {
                let both = S::u8s::from_slice(simd, &sample[lane..][..S::u8s::LEN]);
                let (y, x) = (index / SIDE, index % SIDE);
                (parts[0][y][x], parts[1][y][x]) = (both & 15, both >> 4);
            }
        }
        nibbles
    }
}

/// How hard the first stage looks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sweep {
    /// The long wavelength, and up to 4 pixels up or down.
    Quick,
    /// Both wavelengths, and as far as an exact comparison looks: four times the work.
    Close,
}

/// The four nibbles of a probe's even pixels, extended by their edges. Each is paired with the same
/// of its mirror image, and the two are kept as their table's place.
pub(super) struct CoarseProbe(Vec<[[u16; CROP.1 / 2 + 2 * REACH.1]; 4]>);

impl CoarseProbe {
    pub fn new(sides: [&Padded; 2]) -> Self {
        dispatch!(level(), simd => Self::load(simd, sides))
    }

    #[simd]
    fn load<S: Simd>(_: S, sides: [&Padded; 2]) -> Self {
        let mut rows = vec![[[0; _]; 4]; CROP.0 / 2 + 2 * REACH.0];
        for (y, row) in (-(REACH.0 as isize)..).zip(&mut rows) {
            let [plain, mirrored] =
                sides.map(|side| side.row(2 * y, 2 * REACH.1).as_chunks::<2>().0);
            // In the order of a block: the long wavelength's real and imaginary parts first.
            for (line, nibble) in row.iter_mut().zip([1, 3, 0, 2]) {
                for (place, (plain, mirrored)) in line.iter_mut().zip(plain.iter().zip(mirrored)) {
                    *place = pairs::place([plain[0], mirrored[0]], nibble);
                }
            }
        }
        Self(rows)
    }

    /// Scores the first `count` templates of a block against each side, on about the scale of
    /// exact scores.
    #[simd]
    pub fn score<S: Simd>(
        &self,
        simd: S,
        block: &Block,
        count: usize,
        sweep: Sweep,
    ) -> [[f32; FACES]; 2] {
        let (waves, reach) = match sweep {
            Sweep::Quick => (1, (2, REACH.1)),
            Sweep::Close => (2, REACH),
        };
        let (zero, mut scores) = (S::u8s::splat(simd, 0), [[0.0; FACES]; 2]);
        for lane in (0..count).step_by(S::u8s::LEN) {
            let mut fits = [[Fit::<S> { cost: zero, shift: zero }; CELLS]; 2];
            let [plain, mirrored] = &mut fits;
            for (cell, (plain, mirrored)) in plain.iter_mut().zip(mirrored).enumerate() {
                let nibbles = block.nibbles(simd, cell, lane);
                [*plain, *mirrored] = self.best_fits(simd, &nibbles[..2 * waves], cell, reach);
            }
            for (fits, scores) in fits.iter().zip(&mut scores) {
                let gains = squared_gains(simd, fits, waves);
                let sums = gains.iter().flat_map(|half| half.as_slice());
                for ((out, &sum), handicap) in
                    scores[lane..].iter_mut().zip(sums).zip(&block.handicaps[lane..])
                {
                    let gain =
                        (f32::from(sum) / CELLS as f32).sqrt() / f32::from(CHANCE * waves as u8);
                    *out = gain - handicap;
                }
            }
        }
        scores
    }

    /// A cell's fit to each side. Shifts run from `-reach.1` to just short of `reach.1` across.
    #[inline(always)]
    fn best_fits<S: Simd>(
        &self,
        simd: S,
        nibbles: &[Nibbles<S>],
        cell: usize,
        reach: Shape,
    ) -> [Fit<S>; 2] {
        let top = cell / GRID.1 * 2 * SIDE + REACH.0 - reach.0;
        let left = cell % GRID.1 * 2 * SIDE + REACH.1 - reach.1;
        let zero = S::u8s::splat(simd, 0);
        let mut best = [Fit::<S> { cost: !zero, shift: zero }; 2];
        for down in 0..2 * reach.0 + 1 {
            for first in (0..2 * reach.1 / SHIFTS).map(|n| n / 2 * 2 * SHIFTS + n % 2) {
                let costs = self.costs(simd, nibbles, top + down, left + first);
                for (across, costs) in (first..).step_by(2).zip(costs) {
                    let steps = down.abs_diff(reach.0) + across.abs_diff(reach.1);
                    let toll = (steps * nibbles.len() / 2 / STEPS_A_BIT) as u8;
                    let shift = zero + (down << 4 | across) as u8;
                    for (best, cost) in best.iter_mut().zip(costs.split()) {
                        let cost = cost + toll;
                        best.cost = best.cost.min(cost);
                        best.shift = best.cost.simd_eq(cost).select(shift, best.shift);
                    }
                }
            }
        }
        best
    }

    /// A cell's cost against each side, at every second shift from one corner rightwards.
    #[inline(always)]
    fn costs<S: Simd>(
        &self,
        simd: S,
        nibbles: &[Nibbles<S>],
        top: usize,
        left: usize,
    ) -> [Sums<S>; SHIFTS] {
        let zero = S::u8s::splat(simd, 0);
        let (mut sums, rows) = ([Sums::new(simd); SHIFTS], &self.0[top..][..2 * SIDE - 1]);
        for (part, samples) in nibbles.iter().take(4).enumerate() {
            for (y, samples) in samples.iter().enumerate() {
                let places = &rows[2 * y][part][left..][..2 * (SHIFTS + SIDE) - 3];
                for (shift, sums) in sums.iter_mut().enumerate() {
                    let mut tables = [zero; SIDE];
                    for (x, table) in tables.iter_mut().enumerate() {
                        *table = pairs::table(simd, places[2 * (shift + x)]);
                    }
                    sums.add(&tables, samples);
                }
            }
        }
        sums
    }
}

/// The sum over the cells of their squared gains, for the low lanes and for the high.
#[inline(always)]
fn squared_gains<S: Simd>(simd: S, fits: &[Fit<S>; CELLS], waves: usize) -> [S::u16s; 2] {
    let mut sums = [S::u16s::splat(simd, 0); 2];
    for (cell, fit) in fits.iter().enumerate() {
        let mut cost = fit.cost;
        for other in neighbours(cell).map(|other| fits[other].shift) {
            let gap = apart(fit.shift >> 4, other >> 4) + apart(fit.shift & 15, other & 15);
            (0..waves).for_each(|_| cost = cost.saturating_add(gap.min(MAX_STRAIN)));
        }
        let (low, high) =
            S::u8s::splat(simd, CHANCE * waves as u8).saturating_sub(cost).min(MAX_GAIN).widen();
        sums = [sums[0] + low * low, sums[1] + high * high];
    }
    sums
}

/// One cell's fewest differing bits in each lane, and the steps at which it has them.
#[derive(Clone, Copy)]
struct Fit<S: Simd> {
    cost: S::u8s,
    /// Steps down in the high half, and across in the low.
    shift: S::u8s,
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
