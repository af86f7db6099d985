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
//! - A byte lane is a shift, so 64 neighbouring bytes of the probe try 32 sideways shifts on
//!   two rows at once.
//! - The probe is split into nibbles beforehand. A template's nibble then picks a table of its
//!   distances to all sixteen, and one byte shuffle counts four bits in every lane.
//! - Costs stop at 255 of a cell's 512 bits. That is chance, so they fit a byte and lose nothing.

use std::sync::LazyLock;

use fearless_simd::{dispatch, prelude::*, u8x64};
use fearless_simd_macros::simd;

use super::template::{CELL, CELL_GRID, CELLS, CROP, Cells, TEMPLATE, Template, mirror};
use crate::runtime::simd::{Aligned, level};

pub(super) const CELL_BITS: usize = 16 * CELL.0 * CELL.1;

// These three were tuned on every second person of Yale B, ORL, Yale and IMM.
/// The largest shift in pixels, up or down and sideways.
const REACH: (i32, i32) = (10, 15);
/// What a pixel of shift costs, as a share of the cell's bits.
const SHIFT_COST: f32 = 0.001;
/// Neighbours further apart than this many pixels are simply unrelated.
const MAX_STRAIN: f32 = 3.0;

/// Shifts tried by one run of bytes: lane `2n + r` is `n` pixels right and `r` down.
const RUN: usize = 64;
/// Runs are tried on this many pairs of rows.
const STEPS: usize = REACH.0 as usize + 1;
const SAMPLE_STEPS: usize = 7;
const MARGIN: usize = RUN / 4;
const ROWS: usize = TEMPLATE.0 + STEPS - 1;
const PITCH: usize = 2 * (CROP.1 + 2 * MARGIN);
/// One nibble of every pixel, with pairs of rows interleaved.
type Nibbles = [[u8; PITCH]; ROWS];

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

/// How much of a template is compared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    /// Every second row, at the nearer shifts: a third of the work, and nearly the same order.
    Sample,
    Exact,
}

/// What each shift costs before any bit differs: for every row, and for every second one.
static SHIFT_COSTS: LazyLock<[[[u8; RUN]; STEPS]; 2]> = LazyLock::new(|| {
    [CELL_BITS, CELL_BITS / 2].map(|bits| {
        let cost = |(dy, dx): (i32, i32)| match dy > REACH.0 || dx.abs() > REACH.1 {
            true => u8::MAX,
            false => (SHIFT_COST * bits as f32 * ((dy * dy + dx * dx) as f32).sqrt()).round() as u8,
        };
        std::array::from_fn(|step| std::array::from_fn(|lane| cost(shift(step, lane))))
    })
});

fn shift(step: usize, lane: usize) -> (i32, i32) {
    ((2 * step + lane % 2) as i32 - REACH.0, (lane / 2) as i32 - MARGIN as i32)
}

/// A probe's codes, extended by their edges and split into nibbles.
pub(super) struct Probe(Aligned<u8>);

impl Probe {
    /// `row` gives the codes of each row of pixels.
    pub fn new(row: impl Fn(usize) -> [u16; CROP.1], mirrored: bool) -> Self {
        let mut probe = Self(Aligned::zeros(4 * size_of::<Nibbles>()));
        dispatch!(level(), simd => probe.load(simd, row, mirrored));
        probe
    }

    #[simd]
    fn load<S: Simd>(&mut self, _: S, row: impl Fn(usize) -> [u16; CROP.1], mirrored: bool) {
        let planes: &mut [[[u16; PITCH / 2]; ROWS]] = bytemuck::cast_slice_mut(&mut self.0);
        for pair in 0..ROWS {
            let mut lines = [[0; PITCH / 2]; 2];
            for (y, line) in (2 * pair..).zip(&mut lines) {
                let mut codes = row(y.saturating_sub(REACH.0 as usize).min(CROP.0 - 1));
                if mirrored {
                    codes.reverse();
                    codes.iter_mut().for_each(|code| *code = mirror(*code));
                }
                line[..MARGIN].fill(codes[0]);
                line[MARGIN..][..CROP.1].copy_from_slice(&codes);
                line[MARGIN + CROP.1..].fill(codes[CROP.1 - 1]);
            }
            for (nibble, plane) in planes.iter_mut().enumerate() {
                for (x, both) in plane[pair].iter_mut().enumerate() {
                    let (upper, lower) = (lines[0][x] >> (4 * nibble), lines[1][x] >> (4 * nibble));
                    *both = (upper & 15 | (lower & 15) << 8).to_le();
                }
            }
        }
    }

    /// One nibble of a row's even pixels, from `reach` pixels left of the crop on. The row is
    /// counted from the top of the crop, and may lie within reach outside it.
    pub fn even_pixels(&self, nibble: usize, y: isize, reach: usize) -> impl Iterator<Item = u8> {
        let y = (y + REACH.0 as isize) as usize;
        let row = &self.0[(nibble * ROWS + y / 2) * PITCH..][2 * (MARGIN - reach)..PITCH];
        row.as_chunks::<4>().0.iter().map(move |pixels| pixels[y % 2])
    }

    pub fn align(&self, template: &Template, effort: Effort) -> Alignment {
        dispatch!(level(), simd => match effort {
            Effort::Sample => self.align_cells::<_, 2, SAMPLE_STEPS>(simd, template),
            Effort::Exact => self.align_cells::<_, 1, STEPS>(simd, template),
        })
    }

    /// Compares every `STRIDE`-th row of samples, on the middle `N` pairs of rows.
    #[simd]
    fn align_cells<S: Simd, const STRIDE: usize, const N: usize>(
        &self,
        simd: S,
        template: &Template,
    ) -> Alignment {
        let (planes, first): (&[Nibbles], _) = (bytemuck::cast_slice(&self.0), (STEPS - N) / 2);
        let shift_costs: [_; N] = *SHIFT_COSTS[STRIDE - 1][first..].first_chunk().expect("N fits");
        let mut found = Alignment { shifts: [(0, 0); _], bits: [0; _] };
        for cell in 0..CELLS {
            let (top, left) = (cell / CELL_GRID.1 * CELL.0, cell % CELL_GRID.1 * CELL.1);
            let (samples, mut costs) = (&template.samples[top..][..CELL.0], shift_costs);
            for (nibble, plane) in planes[..4].iter().enumerate() {
                let rows = &plane[top + first..][..CELL.0 + N - 1];
                for lane in (0..RUN).step_by(S::u8s::LEN) {
                    let sums = differing::<S, STRIDE, N>(simd, rows, samples, nibble, left, lane);
                    for (sum, costs) in sums.into_iter().zip(&mut costs) {
                        let costs = &mut costs[lane..][..S::u8s::LEN];
                        sum.saturating_add(S::u8s::from_slice(simd, costs)).store_slice(costs);
                    }
                }
            }
            let (cost, (step, lane)) = cheapest(simd, &costs);
            found.bits[cell] = (usize::from(cost) * STRIDE).min(u8::MAX.into()) as u8;
            // A cell that fits nowhere stays where it is.
            found.shifts[cell] = if cost == u8::MAX { (0, 0) } else { shift(first + step, lane) };
        }
        found
    }
}

/// The bits of one nibble in which a cell differs from the probe, for the shifts from `lane` on.
#[inline(always)]
fn differing<S: Simd, const STRIDE: usize, const N: usize>(
    simd: S,
    rows: &[[u8; PITCH]],
    samples: &[[[u8; 2]; TEMPLATE.1]],
    nibble: usize,
    left: usize,
    lane: usize,
) -> [S::u8s; N] {
    let mut sums = [S::u8s::splat(simd, 0); N];
    for x in (0..CELL.1).map(|column| left + column) {
        // The limit never binds; it only lets the compiler drop the checks below.
        let at = (4 * x + lane).min(PITCH - S::u8s::LEN);
        // Two samples, one below the other, share nearly all the rows that they read.
        for y in (0..CELL.0).step_by(2 * STRIDE) {
            let table =
                |y: usize| table_at(simd, samples[y][x][nibble / 2] << (4 - nibble % 2 * 4) & 0xf0);
            let (upper, lower) = (table(y), table(y + STRIDE));
            for (step, row) in rows[y..][..N + STRIDE].iter().enumerate() {
                let run = S::u8s::from_slice(simd, &row[at..][..S::u8s::LEN]);
                if let Some(sum) = sums.get_mut(step) {
                    *sum += upper.swizzle_dyn_within_blocks(run);
                }
                if let Some(sum) = sums.get_mut(step.wrapping_sub(STRIDE)) {
                    *sum += lower.swizzle_dyn_within_blocks(run);
                }
            }
        }
    }
    sums
}

/// A table that turns each lane's nibble into its distance from the nibble `place / 16`.
#[inline(always)]
pub(super) fn table_at<S: Simd>(simd: S, place: u8) -> S::u8s {
    S::u8s::block_splat(SimdBase::from_slice(simd, &DISTANCES.0[usize::from(place)..][..16]))
}

/// The least cost, and the first step and lane that have it.
#[inline(always)]
fn cheapest<S: Simd>(simd: S, costs: &[[u8; RUN]]) -> (u8, (usize, usize)) {
    let mut least = u8x64::splat(simd, u8::MAX);
    for &run in costs {
        least = least.min(u8x64::load_array(simd, run));
    }
    let (least, mut first) = (least.reduce_min(), (0, 0));
    for (step, &run) in costs.iter().enumerate().rev() {
        let lanes = u8x64::load_array(simd, run).simd_eq(least).to_bitmask();
        first = std::hint::select_unpredictable(lanes != 0, (step, lanes), first);
    }
    (least, (first.0, first.1.trailing_zeros() as usize))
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
        let (mut sums, across) = ([(0.0, 0.0); CELLS], CELL_GRID.1);
        let mut link = |a: usize, b: usize| {
            let (dy, dx) =
                (self.shifts[a].0 - self.shifts[b].0, self.shifts[a].1 - self.shifts[b].1);
            let gap = ((dy * dy + dx * dx) as f32).sqrt().min(MAX_STRAIN);
            for cell in [a, b] {
                sums[cell] = (sums[cell].0 + gap, sums[cell].1 + 1.0);
            }
        };
        (across..CELLS).for_each(|cell| link(cell, cell - across));
        (0..CELLS).filter(|cell| cell % across > 0).for_each(|cell| link(cell, cell - 1));
        sums.map(|(sum, links)| sum / links)
    }

    /// How well each cell fits: 1 for the same bits in the same place, and 0 if half of them differ.
    pub fn fits(&self) -> Cells<f32> {
        self.bits.map(|bits| 1.0 - 2.0 * f32::from(bits) / CELL_BITS as f32)
    }
}
