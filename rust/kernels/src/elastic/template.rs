//! What is kept of an enrolled face.
//!
//! Stored galleries and models hold these bytes: changing them needs a new format version.

use bytemuck::{Pod, Zeroable};

use super::align::CELL_BITS;
use super::probe::{Effort, Padded, Probe};
use crate::image::Shape;

/// Every crop is resized to this.
pub const CROP: Shape = (96, 80);
/// A template keeps every second pixel.
pub const TEMPLATE: Shape = (CROP.0 / 2, CROP.1 / 2);
/// Rows and columns of cells. Each is 16 pixels tall and 8 wide: heads turn more than they nod.
pub const CELL_GRID: Shape = (6, 10);
pub(super) const CELLS: usize = CELL_GRID.0 * CELL_GRID.1;
/// Template samples in a cell.
pub(super) const CELL: Shape = (TEMPLATE.0 / CELL_GRID.0, TEMPLATE.1 / CELL_GRID.1);

/// A value for each cell, row after row.
pub(super) type Cells<T> = [T; CELLS];
/// The sign bits of every pixel: bits 0-3 and 8-11 are the fine scale, the rest the coarse.
pub(super) type Codes = [[u32; CROP.1]; CROP.0];
pub(super) type Samples = [[u16; TEMPLATE.1]; TEMPLATE.0];

/// How many things tell how well a stranger would match a cell.
pub(super) const TRAITS: usize = 4;
pub(super) const SMOOTHNESS: usize = 1;
/// The value that 255 stands for in each trait's byte:
/// - symmetry: how well the cell matches the face's own mirror image;
/// - smoothness: how few of its bits differ from their neighbours;
/// - energy: its filter responses, as a share of the face's;
/// - contrast: the root mean square of its detail, in the logarithm of the image.
pub(super) const TRAIT_RANGES: [f32; TRAITS] = [1.0, 1.0, 4.0, 0.5];
/// What a pixel of strain takes from a cell's symmetry.
const SYMMETRY_STRAIN: f32 = 0.05;
/// The median energy and contrast of Georgia Tech's cells, for templates that have lost their crop.
const USUAL_ENERGY: f32 = 0.9;
const USUAL_CONTRAST: f32 = 0.035;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Template {
    /// Each sample's code, low byte first.
    pub(super) samples: [[[u8; 2]; TEMPLATE.1]; TEMPLATE.0],
    pub(super) traits: [Cells<u8>; TRAITS],
}

impl Template {
    pub(super) fn new(codes: &Codes, energy: Cells<f32>, contrast: Cells<f32>) -> Self {
        let samples = std::array::from_fn(|y| std::array::from_fn(|x| codes[2 * y][2 * x] as u16));
        Self::with_traits(&samples, energy, contrast)
    }

    /// A template from its codes alone, which is all that a model of format 1 holds.
    pub fn from_samples(samples: &Samples) -> Self {
        Self::with_traits(samples, [USUAL_ENERGY; _], [USUAL_CONTRAST; _])
    }

    fn with_traits(samples: &Samples, energy: Cells<f32>, contrast: Cells<f32>) -> Self {
        let mut template =
            Self { samples: samples.map(|row| row.map(u16::to_le_bytes)), ..Self::zeroed() };
        let traits = [symmetry(&template, samples), smoothness(samples), energy, contrast];
        for ((bytes, values), range) in template.traits.iter_mut().zip(traits).zip(TRAIT_RANGES) {
            *bytes = values.map(|value| (value * 255.0 / range + 0.5) as u8);
        }
        template
    }
}

/// The code at the same place in the mirror image. Mirroring takes each filter's angle θ to
/// π − θ, which swaps filters in pairs, except that the horizontal one changes the sign of its
/// imaginary part.
#[inline(always)]
pub(super) fn mirror(code: u16) -> u16 {
    let swap = |low: u16, by: u32| (code & low) << by | (code >> by) & low;
    ((code & 0x0505) ^ 0x0100) | swap(0x0202, 2) | swap(0x1010, 3) | swap(0x2020, 1)
}

/// The cell in the same place of the mirror image.
pub(super) fn mirror_cell(cell: usize) -> usize {
    cell + CELL_GRID.1 - 1 - 2 * (cell % CELL_GRID.1)
}

/// The mirror image is a face with the same light, blur and cover, and otherwise a fair stranger.
fn symmetry(template: &Template, samples: &Samples) -> Cells<f32> {
    let doubled = |y: usize| std::array::from_fn(|x| samples[y / 2][x / 2]);
    let alignment = Probe::new(&Padded::new(doubled, true), Effort::Exact).align(template);
    let (fits, strains) = (alignment.fits(), alignment.strains());
    std::array::from_fn(|cell| fits[cell] - SYMMETRY_STRAIN * strains[cell])
}

fn smoothness(samples: &Samples) -> Cells<f32> {
    let next = |at: usize, len: usize| if at + 1 < len { at + 1 } else { at - 1 };
    let mut differing = [0; CELLS];
    for (y, row) in samples.iter().enumerate() {
        let below = &samples[next(y, TEMPLATE.0)];
        for (x, &code) in row.iter().enumerate() {
            let both =
                u32::from(code ^ below[x]) << 16 | u32::from(code ^ row[next(x, TEMPLATE.1)]);
            differing[y / CELL.0 * CELL_GRID.1 + x / CELL.1] += both.count_ones();
        }
    }
    differing.map(|bits| 1.0 - bits as f32 / CELL_BITS as f32)
}
