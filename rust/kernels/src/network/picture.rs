//! What one layer hands to the next.

use crate::runtime::simd::{Aligned, LANES};

/// Layers work on this many pixels of a row at a time. Every side is a multiple of it.
pub(super) const TILE: usize = 7;

/// Sixteen channels of one pixel.
pub(super) type Run = [f32; LANES];

/// The latest rows of a square picture, with zeros all round it.
///
/// A row is laid out as `[channels / 16][pixels][16]`, so that a tile's runs lie side by side.
pub(super) struct Picture {
    pub side: usize,
    pub groups: usize,
    held: usize,
    values: Aligned<f32>,
}

impl Picture {
    pub fn new((side, channels, held): (usize, usize, usize)) -> Self {
        let values = Aligned::zeros((held + 1) * (side + 2) * channels);
        Self { side, groups: channels / LANES, held, values }
    }

    /// A row, counted from the zeros above the picture. Each group has `side + 2` runs.
    #[inline(always)]
    pub fn padded_row(&self, y: usize) -> &[Run] {
        let slot = if (1..=self.side).contains(&y) { (y - 1) % self.held } else { self.held };
        let length = self.groups * (self.side + 2);
        &self.values.as_chunks().0[slot * length..][..length]
    }

    /// Where a tile's runs are, for its first group. Tiles are counted from the start of row `top`.
    #[inline(always)]
    pub fn place(&self, top: usize, tile: usize) -> usize {
        let (y, x) = (top + tile * TILE / self.side, tile * TILE % self.side);
        y % self.held * self.groups * (self.side + 2) + 1 + x
    }

    #[inline(always)]
    pub fn tile_mut(&mut self, place: usize, group: usize) -> &mut [Run; TILE] {
        let runs = &mut self.values.as_chunks_mut().0[place + group * (self.side + 2)..];
        runs.first_chunk_mut().expect("a side is a whole number of tiles")
    }
}
