//! A probe's codes, laid out so that one run of bytes holds a pixel under 64 shifts.
//!
//! Each nibble of the codes has a plane of its own, in which a row interleaves two lines of
//! pixels. Lane `2n + r` of a run is then `n` pixels right on line `r`, and the row after it,
//! the next *step*, is two pixels further down.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::template::{CROP, TEMPLATE, mirror};
use crate::runtime::simd::{Aligned, level};

/// The largest shift in pixels, up or down and sideways. It was tuned on every second person of
/// Yale B, ORL, Yale and IMM.
pub(super) const REACH: (i32, i32) = (10, 15);
pub(super) const RUN: usize = 64;
pub(super) const MARGIN: usize = RUN / 4;
const WIDTH: usize = CROP.1 + 2 * MARGIN;
pub(super) const PITCH: usize = 2 * WIDTH;

/// How much of a template is compared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    /// Half the bits, at the shifts on the black squares of a chessboard. That keeps nearly the
    /// same order, which a shorter reach does not.
    Sample,
    Exact,
}

impl Effort {
    pub const fn steps(self) -> usize {
        match self {
            Self::Sample => REACH.0 as usize / 2,
            Self::Exact => REACH.0 as usize + 1,
        }
    }

    const fn rows(self) -> usize {
        TEMPLATE.0 + self.steps() - 1
    }

    /// How far down and right a lane of a step looks.
    #[inline(always)]
    pub fn shift(self, step: usize, lane: usize) -> (i32, i32) {
        let (across, line) = (lane / 2, lane % 2);
        let down = match self {
            Self::Sample => 2 * (step + line * self.steps()) + across % 2,
            Self::Exact => 2 * step + line,
        };
        (down as i32 - REACH.0, across as i32 - MARGIN as i32)
    }
}

/// A probe's codes, extended by their edges as far as any lane looks.
pub(super) struct Padded(Vec<[u16; WIDTH]>);

impl Padded {
    /// `row` gives the codes of each row of pixels.
    pub fn new(row: impl Fn(usize) -> [u16; CROP.1], mirrored: bool) -> Self {
        dispatch!(level(), simd => Self::load(simd, row, mirrored))
    }

    #[simd]
    fn load<S: Simd>(_: S, row: impl Fn(usize) -> [u16; CROP.1], mirrored: bool) -> Self {
        let mut lines = vec![[0; WIDTH]; 2 * Effort::Exact.rows()];
        for (y, line) in lines.iter_mut().enumerate() {
            let mut codes = row(y.saturating_sub(REACH.0 as usize).min(CROP.0 - 1));
            if mirrored {
                codes.reverse();
                codes.iter_mut().for_each(|code| *code = mirror(*code));
            }
            line[..MARGIN].fill(codes[0]);
            line[MARGIN..][..CROP.1].copy_from_slice(&codes);
            line[MARGIN + CROP.1..].fill(codes[CROP.1 - 1]);
        }
        Self(lines)
    }

    /// A row's codes, from `reach` pixels left of the crop on. The row is counted from the top of
    /// the crop, and may lie within reach outside it.
    #[inline(always)]
    pub fn row(&self, y: isize, reach: usize) -> &[u16] {
        &self.0[(y + REACH.0 as isize) as usize][MARGIN - reach..]
    }

    /// The pixels that `line` of a plane's row holds.
    #[inline(always)]
    fn line(&self, effort: Effort, row: usize, line: usize) -> [u16; WIDTH] {
        let down = |lane: usize| effort.shift(row, lane + line).0 as isize;
        let [even, odd] = [0, 2].map(|lane| self.row(down(lane), MARGIN).as_chunks::<2>().0);
        let mut pixels = [0; WIDTH];
        for (pixels, (even, odd)) in pixels.as_chunks_mut().0.iter_mut().zip(even.iter().zip(odd)) {
            *pixels = [even[0], odd[1]];
        }
        pixels
    }
}

pub(super) struct Probe {
    pub effort: Effort,
    planes: Aligned<[u8; PITCH]>,
}

impl Probe {
    pub fn new(codes: &Padded, effort: Effort) -> Self {
        let mut probe = Self { effort, planes: Aligned::zeros(4 * effort.rows()) };
        dispatch!(level(), simd => probe.split(simd, codes));
        probe
    }

    /// One nibble's rows, from `top` down.
    #[inline(always)]
    pub fn rows(&self, nibble: usize, top: usize) -> &[[u8; PITCH]] {
        &self.planes[nibble * self.effort.rows() + top..]
    }

    #[simd]
    fn split<S: Simd>(&mut self, _: S, codes: &Padded) {
        let planes: &mut [[u16; WIDTH]] = bytemuck::cast_slice_mut(&mut self.planes);
        for row in 0..self.effort.rows() {
            let lines = [codes.line(self.effort, row, 0), codes.line(self.effort, row, 1)];
            for nibble in 0..4 {
                for (x, both) in planes[nibble * self.effort.rows() + row].iter_mut().enumerate() {
                    let (first, second) =
                        (lines[0][x] >> (4 * nibble), lines[1][x] >> (4 * nibble));
                    *both = (first & 15 | (second & 15) << 8).to_le();
                }
            }
        }
    }
}
