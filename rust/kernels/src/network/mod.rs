//! SFace (Zhong et al. 2021), a MobileNet that turns an aligned face into 128 numbers.
//!
//! ```text
//! a 3x3 convolution
//! 13 times: a depthwise 3x3 layer in floats, rounded to bytes; a pointwise layer on those bytes
//! a matrix from 7x7x1024 values to 128
//! ```
//!
//! Every layer but the last ends in a PReLU. Batch norms are folded into the weights beforehand.

mod floats;
mod picture;
mod pointwise;
mod rounding;
#[cfg(test)]
mod tests;
mod weights;

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::dispatch;

use self::floats::{Depthwise, Matrix, Stem};
use self::picture::{Picture, TILE};
use self::pointwise::Pointwise;
use self::rounding::Rounded;
use self::weights::Weights;
use crate::Result;
use crate::runtime::error::ensure;
use crate::runtime::parallel;
use crate::runtime::simd::level;

/// The input is three planes, red first, of this height and width, with values from 0 to 255.
pub const SIDE: usize = 112;
pub const LENGTH: usize = 128;

const INPUT: usize = 3 * SIDE * SIDE;
const STEM_CHANNELS: usize = 32;
/// Each pair's stride, and the channels that it gives.
#[rustfmt::skip]
const PAIRS: [(usize, usize); 13] = [
    (1, 64), (2, 128), (1, 128), (2, 256), (1, 256), (2, 512),
    (1, 512), (1, 512), (1, 512), (1, 512), (1, 512), (2, 1024), (1, 1024),
];
/// The first pairs have large pictures and few weights, so single rows flow through them and stay
/// in the cache. The others take a whole picture at once, and so read their weights only once.
const STREAMED: usize = 6;
const FACE_NANOS: usize = 2_000_000;

struct Pair {
    depthwise: Depthwise,
    pointwise: Pointwise,
    /// Which of the pictures it reads and writes: the same one, if that can be done in place.
    from: usize,
    to: usize,
    /// How many rows it makes at a time.
    band: usize,
}

/// The network. Threads may share one.
pub struct SFace {
    stem: Stem,
    pairs: Vec<Pair>,
    matrix: Matrix,
    /// The side, the channels and the rows held, for each picture.
    shapes: Vec<(usize, usize, usize)>,
}

/// What one run works in.
struct State {
    input: Vec<f32>,
    pictures: Vec<Picture>,
    rounded: Rounded,
    /// How many rows the stem, and then each pair, has made.
    made: [usize; PAIRS.len() + 1],
}

thread_local! {
    /// Kept between calls, because fresh pages cost a fifth of a run.
    static SPARE: Cell<Option<State>> = const { Cell::new(None) };
}

impl SFace {
    /// From each layer's floats and bytes in turn, in the order that its `read` describes.
    pub fn new(floats: &[f32], bytes: &[i8]) -> Result<Self> {
        let mut weights = Weights { floats, bytes };
        let stem = Stem::read(&mut weights)?;
        let (mut pairs, mut shapes) = (Vec::new(), vec![(SIDE, STEM_CHANNELS, 3)]);
        for (number, (stride, outputs)) in PAIRS.into_iter().enumerate() {
            let from = shapes.len() - 1;
            let (side, inputs) = (shapes[from].0 / stride, shapes[from].1);
            let band = if number < STREAMED { 1 } else { side };
            if band == 1 || stride > 1 {
                shapes.push((side, outputs, if number + 1 < STREAMED { 3 } else { side }));
            }
            let depthwise = Depthwise::read(&mut weights, inputs, stride)?;
            let pointwise = Pointwise::read(&mut weights, inputs, outputs)?;
            pairs.push(Pair { depthwise, pointwise, from, to: shapes.len() - 1, band });
        }
        let matrix = Matrix::read(&mut weights, shapes[shapes.len() - 1].1)?;
        ensure!(weights.is_empty(), "there are more weights than SFace has");
        Ok(Self { stem, pairs, matrix, shapes })
    }

    /// Writes [`LENGTH`] numbers for each face.
    pub fn run(&self, faces: &[f32], out: &mut [f32]) -> Result<()> {
        let ((faces, rest), (out, _)) = (faces.as_chunks::<INPUT>(), out.as_chunks_mut());
        ensure!(rest.is_empty() && faces.len() == out.len(), "a face is 3x{SIDE}x{SIDE} values");
        let work = |_: &mut (), (face, out): (&[f32; INPUT], &mut [f32; LENGTH])| {
            let mut state = SPARE.take().unwrap_or_else(|| self.state());
            *out = self.forward(face, &mut state);
            SPARE.set(Some(state));
            Ok(())
        };
        parallel::for_each(faces.iter().zip(out), FACE_NANOS, || (), work)
    }

    fn state(&self) -> State {
        let pictures = self.shapes.iter().map(|&shape| Picture::new(shape)).collect();
        State { input: Vec::new(), pictures, rounded: Rounded::new(), made: Default::default() }
    }

    fn forward(&self, face: &[f32; INPUT], state: &mut State) -> [f32; LENGTH] {
        Stem::pad(face, &mut state.input);
        state.made.fill(0);
        self.make(PAIRS.len(), TILE, state);
        let last = &state.pictures[self.shapes.len() - 1];
        dispatch!(level(), simd => self.matrix.apply(simd, last))
    }

    /// Has a layer make its first `rows` rows. The stem is layer 0.
    fn make(&self, layer: usize, rows: usize, state: &mut State) {
        while state.made[layer] < rows {
            let row = state.made[layer];
            let Some(pair) = layer.checked_sub(1).map(|number| &self.pairs[number]) else {
                let out = &mut state.pictures[0];
                dispatch!(level(), simd => self.stem.apply(simd, &state.input, row, out));
                state.made[0] += 1;
                continue;
            };
            let needed = (row + pair.band - 1) * pair.depthwise.stride + 2;
            self.make(layer - 1, needed.min(self.shapes[pair.from].0), state);
            pair.apply(row..row + pair.band, state);
            state.made[layer] += pair.band;
        }
    }
}

impl Pair {
    fn apply(&self, rows: Range<usize>, State { pictures, rounded, .. }: &mut State) {
        let (level, top) = (level(), rows.start);
        dispatch!(level, simd => self.depthwise.apply(simd, &pictures[self.from], rows, rounded));
        dispatch!(level, simd => self.pointwise.apply(simd, rounded, top, &mut pictures[self.to]));
    }
}
