//! The second stage of a search: `align` on half the bits and half the shifts.
//!
//! Two samples, one below the other, pick each table together (see `pairs`), so this takes a
//! quarter of the time of an exact alignment.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::align::{Alignment, SHIFT_COSTS, add_costs, cheapest};
use super::pairs::{self, GROUP, Sums};
use super::probe::{Effort, PITCH, Probe, RUN};
use super::template::{CELL, CELL_GRID, TEMPLATE, Template};

const STEPS: usize = Effort::Sample.steps();
/// About how many bits of a cell a sample does not count, as its distances stop at three.
const SHORTFALL: u8 = 2;

impl Probe {
    #[simd]
    pub fn align_sample<S: Simd>(&self, simd: S, template: &Template) -> Alignment {
        let shift_costs: [_; STEPS] = SHIFT_COSTS[Effort::Sample as usize].as_chunks().0[0];
        let mut found = Alignment { shifts: [(0, 0); _], bits: [0; _] };
        for (row, samples) in template.samples.as_chunks().0.iter().enumerate() {
            let places = sample_places(samples);
            for column in 0..CELL_GRID.1 {
                let (cell, mut costs) = (row * CELL_GRID.1 + column, shift_costs);
                for lane in (0..RUN).step_by(S::u8s::LEN) {
                    let sums = self.sample(simd, &places, row * CELL.0, column * CELL.1, lane);
                    add_costs(simd, &mut costs, sums, lane);
                }
                let (bits, shift) = cheapest(simd, &costs, Effort::Sample);
                (found.bits[cell], found.shifts[cell]) =
                    (bits.saturating_add(bits).saturating_add(SHORTFALL), shift);
            }
        }
        found
    }

    /// About how many of a cell's sampled bits differ from the probe's, from `lane` on.
    #[inline(always)]
    fn sample<S: Simd>(
        &self,
        simd: S,
        places: &SamplePlaces,
        top: usize,
        left: usize,
        lane: usize,
    ) -> [S::u8s; STEPS] {
        let zero = S::u8s::splat(simd, 0);
        // The lower sample of a pair is a step behind the upper, which makes one step more.
        let mut sums = [Sums::new(simd); STEPS + 1];
        for (part, places) in places.iter().enumerate() {
            for x in left..left + CELL.1 {
                let rows = &self.rows(2 * part + x % 2, top)[..CELL.0 + STEPS - 1];
                let (at, mut tables) = ((4 * x + lane).min(PITCH - S::u8s::LEN), [zero; GROUP]);
                for (table, places) in tables.iter_mut().zip(places) {
                    *table = pairs::table(simd, places[x]);
                }
                // Every second step in turn, since those read nearly the same rows.
                for step in [0, 2, 4, 1, 3, 5] {
                    let mut runs = [zero; GROUP];
                    for (pair, run) in runs.iter_mut().enumerate() {
                        *run =
                            S::u8s::from_slice(simd, &rows[step + 2 * pair][at..][..S::u8s::LEN]);
                    }
                    sums[step].add(&tables, &runs);
                }
            }
        }
        let mut bits = [zero; STEPS];
        for (step, bits) in bits.iter_mut().enumerate() {
            *bits = sums[step].split()[0] + sums[step + 1].split()[1];
        }
        bits
    }
}

/// For a row of cells, the tables of the real and the imaginary nibbles of each two rows. Columns
/// take turns with the short wavelength and the long.
type SamplePlaces = [[[u16; TEMPLATE.1]; GROUP]; 2];

#[inline(always)]
fn sample_places(samples: &[[[u8; 2]; TEMPLATE.1]; CELL.0]) -> SamplePlaces {
    let mut places = [[[0; TEMPLATE.1]; GROUP]; 2];
    for (pair, [upper, lower]) in samples.as_chunks().0.iter().enumerate() {
        for x in 0..TEMPLATE.1 {
            let codes = [u16::from_le_bytes(upper[x]), u16::from_le_bytes(lower[x])];
            let codes = if x % 2 == 0 { codes } else { [codes[0] >> 4, codes[1] >> 4] };
            (places[0][pair][x], places[1][pair][x]) =
                (pairs::place(codes, 0), pairs::place(codes, 2));
        }
    }
    places
}
