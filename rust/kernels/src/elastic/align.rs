//! Finding each cell's best shift, and scoring the result.

use std::sync::LazyLock;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::template::{CROP, Codes, Encoder, TEMPLATE, Template, mirror};
use crate::Result;
use crate::image::extract::Extractor;
use crate::image::{Plane, Shape, Stack};
use crate::runtime::error::ensure;
use crate::runtime::simd::{Aligned, LANES, level};

/// Rows and columns of cells. Each is 16 pixels tall and 8 wide: heads turn more than they nod.
pub const CELL_GRID: Shape = (6, 10);
const CELLS: usize = CELL_GRID.0 * CELL_GRID.1;
/// Template samples in a cell.
const CELL: Shape = (TEMPLATE.0 / CELL_GRID.0, TEMPLATE.1 / CELL_GRID.1);
const CELL_BITS: f32 = (16 * CELL.0 * CELL.1) as f32;

/// The largest shift, up or down and sideways.
const REACH: (i32, i32) = (10, 15);
/// What a pixel of shift costs, as a share of the cell's bits.
const SHIFT_COST: f32 = 0.001;
/// What a pixel of disagreement with the neighbours' shifts costs, up to `MAX_STRAIN` pixels.
const STRAIN_COST: f32 = 0.02;
const MAX_STRAIN: f32 = 3.0;
/// How much more good cells count than bad ones, so that a hidden cell costs little.
const SHARPNESS: f32 = 8.0;

/// Templates hold every second pixel, so shifts fall in four phases, by the parity of each
/// coordinate. A phase has this many vertical shifts, and one horizontal shift per lane.
const STEPS: usize = REACH.0 as usize + 1;
const PHASE: Shape = (TEMPLATE.0 + STEPS - 1, 64);

/// A cost, in sixteenths of a bit, above the number of its shift; so one minimum finds both.
type Key = u32;
const SHIFT_BITS: u32 = 10;
const FRACTION_BITS: u32 = 4;

/// Each shift's key when no bit differs, by phase, vertical step and lane.
static SHIFT_KEYS: LazyLock<[[[Key; LANES]; STEPS]; 4]> = LazyLock::new(|| {
    let key = |number: usize| match shift(number as Key) {
        (dy, dx) if dy.abs() > REACH.0 || dx.abs() > REACH.1 => Key::MAX / 2,
        (dy, dx) => {
            let bits = SHIFT_COST * CELL_BITS * ((dy * dy + dx * dx) as f32).sqrt();
            ((bits * (1 << FRACTION_BITS) as f32).round() as Key) << SHIFT_BITS | number as Key
        }
    };
    let number = |phase, step, lane| (2 * step + phase / 2) * 2 * LANES + 2 * lane + phase % 2;
    use std::array::from_fn;
    from_fn(|phase| from_fn(|step| from_fn(|lane| key(number(phase, step, lane)))))
});

fn shift(key: Key) -> (i32, i32) {
    let (number, across) = ((key % (1 << SHIFT_BITS)) as i32, 2 * LANES as i32);
    (number / across - REACH.0, number % across - across / 2)
}

/// A probe's codes, split by phase and extended by their edges. Each word holds a sample and
/// the next, as a pair of template samples does.
pub(super) struct Probe(Aligned<u32>);

impl Probe {
    pub fn new() -> Self {
        Self(Aligned::zeros(4 * PHASE.0 * PHASE.1))
    }

    #[simd]
    pub fn load<S: Simd>(&mut self, _: S, codes: &Codes) {
        let rows = self.0.as_chunks_mut::<{ PHASE.1 }>().0;
        for y in 0..2 * PHASE.0 {
            let source = &codes[y.saturating_sub(REACH.0 as usize).min(CROP.0 - 1)];
            let mut line = [source[CROP.1 - 1]; 2 * PHASE.1 + 4];
            line[..LANES].fill(source[0]);
            line[LANES..][..CROP.1].copy_from_slice(source);
            for odd in 0..2 {
                let row = &mut rows[(y % 2 * 2 + odd) * PHASE.0 + y / 2];
                for (x, word) in row.iter_mut().enumerate() {
                    *word = line[2 * x + odd] | line[2 * x + odd + 2] << 16;
                }
            }
        }
    }
}

/// The best shift found so far for each cell of one template.
#[derive(Clone)]
pub(super) struct Alignment([Key; CELLS]);

/// Each pass tries one phase on each cell. Neighbours take different phases, so that after one
/// pass, a quarter of the work, some cells in every region have tried the right one.
pub(super) type Passes = std::ops::Range<usize>;
pub(super) const FIRST_PASS: Passes = 0..1;
pub(super) const OTHER_PASSES: Passes = 1..4;
pub(super) const ALL_PASSES: Passes = 0..4;

/// Where one cell went, and how well it fits there.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// Down and right, in pixels of the crop.
    pub shift: (i32, i32),
    /// One less twice the cell's cost: 1 for the same bits in the same place.
    pub similarity: f32,
}

impl Alignment {
    pub fn new() -> Self {
        Self([Key::MAX; CELLS])
    }

    pub fn search(&mut self, probe: &Probe, template: &Template, mirrored: bool, passes: Passes) {
        dispatch!(level(), simd => {
            let flipped = if mirrored { Some(mirror(template)) } else { None };
            for pass in passes {
                self.run_pass(simd, probe, flipped.as_ref().unwrap_or(template), pass);
            }
        });
    }

    #[simd]
    fn run_pass<S: Simd>(&mut self, simd: S, probe: &Probe, template: &Template, pass: usize) {
        let (rows, lanes) = (probe.0.as_chunks::<{ PHASE.1 }>().0, S::u32s::LEN);
        for (cell, best) in self.0.iter_mut().enumerate() {
            let (row, column) = (cell / CELL_GRID.1, cell % CELL_GRID.1);
            let (top, left) = (row * CELL.0, column * CELL.1);
            let phase = (row % 2 * 2 + column % 2) ^ pass;
            let rows = &rows[phase * PHASE.0 + top..][..CELL.0 + STEPS - 1];
            let (samples, keys) = (&template[top..][..CELL.0], &SHIFT_KEYS[phase]);
            let mut least = S::u32s::splat(simd, *best);
            for lane in (0..LANES).step_by(lanes) {
                // Counted by the byte, which every CPU does fastest; 16 words cannot overflow one.
                let mut counts = [S::u8s::splat(simd, 0); STEPS];
                for x in [left, left + 2] {
                    for (y, samples) in samples.iter().enumerate() {
                        let pair = u32::from(samples[x]) | u32::from(samples[x + 1]) << 16;
                        for (step, count) in counts.iter_mut().enumerate() {
                            let words =
                                S::u32s::from_slice(simd, &rows[y + step][x + lane..][..lanes]);
                            *count += (words ^ pair).to_bytes().count_ones();
                        }
                    }
                }
                for (count, keys) in counts.into_iter().zip(keys) {
                    let bits = count.pairwise_widening_add().pairwise_widening_add();
                    let key = S::u32s::from_slice(simd, &keys[lane..][..lanes]);
                    least = least.min(key + (bits << (SHIFT_BITS + FRACTION_BITS)));
                }
            }
            *best = least.reduce_min();
        }
    }

    /// A true match bends smoothly, and a chance one does not: so each cell also pays for how
    /// far its shift is from its neighbours'.
    fn cells(&self) -> [Cell; CELLS] {
        let (shifts, across) = (self.0.map(shift), CELL_GRID.1);
        let mut strains = [(0.0, 0.0); CELLS];
        let mut link = |a: usize, b: usize| {
            let (dy, dx) = (shifts[a].0 - shifts[b].0, shifts[a].1 - shifts[b].1);
            let gap = ((dy * dy + dx * dx) as f32).sqrt().min(MAX_STRAIN);
            for cell in [a, b] {
                strains[cell] = (strains[cell].0 + gap, strains[cell].1 + 1.0);
            }
        };
        (across..CELLS).for_each(|cell| link(cell, cell - across));
        (0..CELLS).filter(|cell| cell % across > 0).for_each(|cell| link(cell, cell - 1));
        std::array::from_fn(|cell| {
            let bits = (self.0[cell] >> SHIFT_BITS) as f32 / (1 << FRACTION_BITS) as f32;
            let cost = bits / CELL_BITS + STRAIN_COST * strains[cell].0 / strains[cell].1;
            Cell { shift: shifts[cell], similarity: 1.0 - 2.0 * cost }
        })
    }

    /// A soft maximum of the cells' similarities.
    pub fn score(&self) -> f32 {
        let rate = SHARPNESS / 2.0;
        let weights = self.cells().map(|cell| (rate * (cell.similarity - 1.0)).exp());
        1.0 + (weights.iter().sum::<f32>() / CELLS as f32).ln() / rate
    }
}

pub struct Explanation {
    pub score: f32,
    /// Whether the mirror image of the enrolled face fitted better.
    pub mirrored: bool,
    /// Row after row.
    pub cells: [Cell; CELLS],
}

/// How the one image in `enrolled` fits onto the one in `probe`.
pub fn explain(probe: Stack, enrolled: Stack) -> Result<Explanation> {
    let prepare = |stack: Stack| {
        let (count, shape) = stack.dim();
        ensure!(count == 1, "a match is explained for one pair of images at a time");
        let encoder = Encoder::new(shape)?;
        let mut image = Plane::new(shape);
        stack.load(0, &mut image)?;
        Ok((encoder, image))
    };
    let (encoder, image) = prepare(enrolled)?;
    let template = encoder.template(&image, &mut encoder.scratch());
    let ((encoder, image), mut probe) = (prepare(probe)?, Probe::new());
    dispatch!(level(), simd => probe.load(simd, encoder.codes(&image, &mut encoder.scratch())));
    let [plain, flipped] = [false, true].map(|mirrored| {
        let mut alignment = Alignment::new();
        alignment.search(&probe, &template, mirrored, ALL_PASSES);
        Explanation { score: alignment.score(), mirrored, cells: alignment.cells() }
    });
    Ok(if flipped.score > plain.score { flipped } else { plain })
}
