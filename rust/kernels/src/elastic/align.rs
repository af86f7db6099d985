//! Finding each cell's best shift.
//!
//! ```text
//! for each cell of the template:
//!     for each shift within reach:
//!         cost = bits that differ from the probe's there + a little for the shift's length
//!     keep the cheapest shift
//! each cell's strain = how far its shift is from its neighbours'
//! ```
//!
//! Three tricks make that fast:
//! - A byte lane is a shift, so 64 neighbouring bytes of the probe try 64 at once (see `probe`).
//! - The probe is split into nibbles beforehand. A template's nibble then picks a table of its
//!   distances to all sixteen, and one byte shuffle counts four bits in every lane.
//! - Costs stop at 255 of a cell's 512 bits. That is chance, so they fit a byte and lose nothing.

use std::sync::LazyLock;

use fearless_simd::{dispatch, prelude::*, u8x64};
use fearless_simd_macros::simd;

use super::probe::{Effort, PITCH, Probe, REACH, RUN};
use super::template::{CELL, CELL_GRID, CELLS, Cells, TEMPLATE, Template};
use crate::runtime::simd::level;

pub(super) const CELL_BITS: usize = 16 * CELL.0 * CELL.1;

// These two were tuned on every second person of Yale B, ORL, Yale and IMM.
/// What a pixel of shift costs, as a share of the cell's bits.
const SHIFT_COST: f32 = 0.001;
/// Neighbours further apart than this many pixels are simply unrelated.
const MAX_STRAIN: f32 = 3.0;

const STEPS: usize = Effort::Exact.steps();

/// How many neighbours each cell has.
const NEIGHBOURS: Cells<f32> = {
    let (mut counts, mut cell) = ([0.0; _], 0);
    while cell < CELLS {
        let (y, x) =
            (cell / CELL_GRID.1 % (CELL_GRID.0 - 1), cell % CELL_GRID.1 % (CELL_GRID.1 - 1));
        counts[cell] = (2 + (y > 0) as u8 + (x > 0) as u8) as f32;
        cell += 1;
    }
    counts
};

#[repr(align(64))]
struct Tables([u8; 256 + 16]);

/// At `16a + b`, the number of bits in which two nibbles differ. The spare bytes at the end let
/// any byte be a place, with no check.
static DISTANCES: Tables = {
    let (mut table, mut at) = ([0; _], 0);
    while at < 256 {
        table[at] = ((at / 16) ^ (at % 16)).count_ones() as u8;
        at += 1;
    }
    Tables(table)
};

/// What each shift costs before any bit differs, at each effort.
pub(super) static SHIFT_COSTS: LazyLock<[Vec<[u8; RUN]>; 2]> = LazyLock::new(|| {
    [(Effort::Sample, CELL_BITS / 2), (Effort::Exact, CELL_BITS)].map(|(effort, bits)| {
        let cost = |(dy, dx): (i32, i32)| match dy > REACH.0 || dx.abs() > REACH.1 {
            true => u8::MAX,
            false => (SHIFT_COST * bits as f32 * ((dy * dy + dx * dx) as f32).sqrt()).round() as u8,
        };
        let run = |step| std::array::from_fn(|lane| cost(effort.shift(step, lane)));
        (0..effort.steps()).map(run).collect()
    })
});

impl Probe {
    pub fn align(&self, template: &Template) -> Alignment {
        dispatch!(level(), simd => match self.effort {
            Effort::Sample => self.align_sample(simd, template),
            Effort::Exact => self.align_exactly(simd, template),
        })
    }

    #[simd]
    fn align_exactly<S: Simd>(&self, simd: S, template: &Template) -> Alignment {
        let shift_costs: [_; STEPS] = SHIFT_COSTS[Effort::Exact as usize].as_chunks().0[0];
        let mut found = Alignment { shifts: [(0, 0); _], bits: [0; _] };
        for cell in 0..CELLS {
            let (top, left) = (cell / CELL_GRID.1 * CELL.0, cell % CELL_GRID.1 * CELL.1);
            let (samples, mut costs) = (&template.samples[top..][..CELL.0], shift_costs);
            for nibble in 0..4 {
                let rows = &self.rows(nibble, top)[..CELL.0 + STEPS - 1];
                for lane in (0..RUN).step_by(S::u8s::LEN) {
                    let sums = differing(simd, rows, samples, nibble, left, lane);
                    add_costs(simd, &mut costs, sums, lane);
                }
            }
            (found.bits[cell], found.shifts[cell]) = cheapest(simd, &costs, Effort::Exact);
        }
        found
    }
}

/// The bits of one nibble in which a cell differs from the probe, for the shifts from `lane` on.
#[inline(always)]
fn differing<S: Simd>(
    simd: S,
    rows: &[[u8; PITCH]],
    samples: &[[[u8; 2]; TEMPLATE.1]],
    nibble: usize,
    left: usize,
    lane: usize,
) -> [S::u8s; STEPS] {
    let mut sums = [S::u8s::splat(simd, 0); STEPS];
    for x in (0..CELL.1).map(|column| left + column) {
        // The limit never binds; it only lets the compiler drop the checks below.
        let at = (4 * x + lane).min(PITCH - S::u8s::LEN);
        // Two samples, one below the other, share nearly all the rows that they read.
        for y in (0..CELL.0).step_by(2) {
            let table =
                |y: usize| table_at(simd, samples[y][x][nibble / 2] << (4 - nibble % 2 * 4) & 0xf0);
            let (upper, lower) = (table(y), table(y + 1));
            for (step, row) in rows[y..][..STEPS + 1].iter().enumerate() {
                let run = S::u8s::from_slice(simd, &row[at..][..S::u8s::LEN]);
                if let Some(sum) = sums.get_mut(step) {
                    *sum += upper.swizzle_dyn_within_blocks(run);
                }
                if let Some(sum) = sums.get_mut(step.wrapping_sub(1)) {
                    *sum += lower.swizzle_dyn_within_blocks(run);
                }
            }
        }
    }
    sums
}

#[inline(always)]
pub(super) fn add_costs<S: Simd, const N: usize>(
    simd: S,
    costs: &mut [[u8; RUN]; N],
    sums: [S::u8s; N],
    lane: usize,
) {
    for (sum, costs) in sums.into_iter().zip(costs) {
        let costs = &mut costs[lane..][..S::u8s::LEN];
        sum.saturating_add(S::u8s::from_slice(simd, costs)).store_slice(costs);
    }
}

/// A table that turns each lane's nibble into its distance from the nibble `place / 16`.
#[inline(always)]
fn table_at<S: Simd>(simd: S, place: u8) -> S::u8s {
    S::u8s::block_splat(SimdBase::from_slice(simd, &DISTANCES.0[usize::from(place)..][..16]))
}

/// The least cost, and the first shift that has it. A cell that fits nowhere stays where it is.
#[inline(always)]
pub(super) fn cheapest<S: Simd>(simd: S, costs: &[[u8; RUN]], effort: Effort) -> (u8, (i32, i32)) {
    let mut least = u8x64::splat(simd, u8::MAX);
    for &run in costs {
        least = least.min(u8x64::load_array(simd, run));
    }
    let (least, mut first) = (least.reduce_min(), (0, 0));
    for (step, &run) in costs.iter().enumerate().rev() {
        let lanes = u8x64::load_array(simd, run).simd_eq(least).to_bitmask();
        first = std::hint::select_unpredictable(lanes != 0, (step, lanes), first);
    }
    (
        least,
        if least == u8::MAX {
            (0, 0)
        } else {
            effort.shift(first.0, first.1.trailing_zeros() as usize)
        },
    )
}

/// Each cell's best shift, down and right, and its cost in bits.
pub(super) struct Alignment {
    pub shifts: Cells<(i32, i32)>,
    pub bits: Cells<u8>,
}

impl Alignment {
    /// How far each cell's shift is from its neighbours', on average. A true match bends
    /// smoothly, and a chance one does not.
    pub fn strains(&self) -> Cells<f32> {
        const ACROSS: usize = CELL_GRID.1;
        let gap = |a: usize, b: usize| {
            let (dy, dx) =
                (self.shifts[a].0 - self.shifts[b].0, self.shifts[a].1 - self.shifts[b].1);
            let (dy, dx) = (dy as f32, dx as f32);
            (dy * dy + dx * dx).sqrt().min(MAX_STRAIN)
        };
        // Each cell's gap to the one above it and to the one on its left, or zero at an edge.
        let (mut above, mut left) = ([0.0; CELLS + ACROSS], [0.0; CELLS + 1]);
        (ACROSS..CELLS).for_each(|cell| above[cell] = gap(cell, cell - ACROSS));
        (1..CELLS).for_each(|cell| left[cell] = gap(cell, cell - 1));
        left.iter_mut().step_by(ACROSS).for_each(|gap| *gap = 0.0);
        std::array::from_fn(|cell| {
            (above[cell] + above[cell + ACROSS] + left[cell] + left[cell + 1]) / NEIGHBOURS[cell]
        })
    }

    /// How well each cell fits: 1 for the same bits in the same place, and 0 if half of them differ.
    pub fn fits(&self) -> Cells<f32> {
        self.bits.map(|bits| 1.0 - 2.0 * f32::from(bits) / CELL_BITS as f32)
    }
}
