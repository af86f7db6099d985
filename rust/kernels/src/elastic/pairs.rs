//! Counting the differing bits of two comparisons with one byte shuffle.
//!
//! Two nibbles pick a table of their distances to all sixteen, one in each half of its bytes. The
//! distances stop at three, so that half a byte holds the sum of a [`GROUP`]. That is no longer
//! exact, and serves only the early stages of a search.

use fearless_simd::prelude::*;

pub(super) const GROUP: usize = 4;
/// The mean distance of sixteen random nibbles, in all.
pub(super) const CHANCE: u8 = 31;

#[repr(align(64))]
struct Tables([u8; (1 << 16) + 16]);

/// Only the first 4 KB are used. The rest lets any `u16` be a place, with no check.
static DISTANCES: Tables = {
    const fn distance(a: usize, b: usize) -> u8 {
        let bits = ((a ^ b) % 16).count_ones() as u8;
        if bits > 3 { 3 } else { bits }
    }
    let (mut tables, mut at) = ([0; _], 0);
    while at < 1 << 12 {
        tables[at] = distance(at >> 4, at) | distance(at >> 8, at) << 4;
        at += 1;
    }
    Tables(tables)
};

/// Where the table is for one nibble of each of two codes.
#[inline(always)]
pub(super) fn place(codes: [u16; 2], nibble: usize) -> u16 {
    (codes[0] >> (4 * nibble) & 15) << 4 | (codes[1] >> (4 * nibble) & 15) << 8
}

#[inline(always)]
pub(super) fn table<S: Simd>(simd: S, place: u16) -> S::u8s {
    S::u8s::block_splat(SimdBase::from_slice(simd, &DISTANCES.0[usize::from(place)..][..16]))
}

/// Both sums of distances in each lane. They must stay below 256.
#[derive(Clone, Copy)]
pub(super) struct Sums<S: Simd> {
    whole: S::u8s,
    shifted: S::u8s,
}

impl<S: Simd> Sums<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { whole: S::u8s::splat(simd, 0), shifted: S::u8s::splat(simd, 0) }
    }

    /// Looks up each register of nibbles in its table.
    #[inline(always)]
    pub fn add(&mut self, tables: &[S::u8s; GROUP], nibbles: &[S::u8s; GROUP]) {
        let mut sum = tables[0].swizzle_dyn_within_blocks(nibbles[0]);
        for n in 1..GROUP {
            sum += tables[n].swizzle_dyn_within_blocks(nibbles[n]);
        }
        (self.whole, self.shifted) = (self.whole + sum, self.shifted + Self::shift(sum));
    }

    /// The sums for the first code of each pair, and for the second.
    #[inline(always)]
    pub fn split(self) -> [S::u8s; 2] {
        let second = self.shifted - (Self::shift(self.whole) & 0xf0);
        [self.whole - (second << 4), second]
    }

    /// x86 cannot shift single bytes. What comes in from the next byte is cheaper to take off the
    /// whole sum than off each term.
    #[inline(always)]
    fn shift(bytes: S::u8s) -> S::u8s {
        (bytes.bitcast::<S::u16s>() >> 4).bitcast()
    }
}
