//! The pointwise layers, which hold nineteen twentieths of the work: exact products of bytes.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::floats::store;
use super::picture::{Picture, TILE};
use super::rounding::Rounded;
use super::weights::{Ending, Weights, load};
use crate::Result;
use crate::runtime::simd::{Aligned, LANES};

/// A word holds four input channels, so a run of sixteen is four words.
const QUADS: usize = LANES / 4;

/// How a CPU adds to each lane the products of four unsigned values and four signed bytes.
trait Dot<S: Simd>: Copy {
    /// Four values.
    type Quad: bytemuck::Pod;

    fn add(self, sum: S::i32s, values: &Self::Quad, weights: S::i32s) -> S::i32s;
}

/// On any CPU: the even bytes and then the odd ones, as pairs of 16 bits.
#[derive(Clone, Copy)]
struct InPairs<S>(S);

impl<S: Simd> Dot<S> for InPairs<S> {
    type Quad = [i32; 2];

    #[inline(always)]
    fn add(self, sum: S::i32s, &[even, odd]: &[i32; 2], weights: S::i32s) -> S::i32s {
        let weights: S::i16s = weights.bitcast();
        let even: S::i16s = S::i32s::splat(self.0, even).bitcast();
        let odd: S::i16s = S::i32s::splat(self.0, odd).bitcast();
        sum + even.pairwise_dot_product((weights << 8) >> 8)
            + odd.pairwise_dot_product(weights >> 8)
    }
}

#[cfg(target_arch = "x86_64")]
mod vnni {
    use std::arch::x86_64::{__m512i, _mm512_dpbusd_epi32, _mm512_set1_epi32};

    use fearless_simd::{Avx512, i32x16, prelude::*};

    fearless_simd::kernel!(
        #[inline(always)]
        fn dot(avx512: Avx512, sum: __m512i, values: i32, weights: __m512i) -> __m512i {
            _mm512_dpbusd_epi32(sum, _mm512_set1_epi32(values), weights)
        }
    );

    /// In one instruction.
    impl super::Dot<Avx512> for Avx512 {
        type Quad = i32;

        #[inline(always)]
        fn add(self, sum: i32x16<Self>, &values: &i32, weights: i32x16<Self>) -> i32x16<Self> {
            dot(self, sum.into(), values, weights.into()).simd_into(self)
        }
    }
}

pub(super) struct Pointwise {
    inputs: usize,
    /// Words `[outputs / 16][inputs / 4][16]`.
    words: Aligned<i32>,
    scales: Aligned<f32>,
    /// What each output would be if every input were 1.
    totals: Aligned<f32>,
    ending: Ending,
}

impl Pointwise {
    /// Bytes `[outputs][inputs]`; a float that scales each output's; and an ending.
    pub fn read(weights: &mut Weights, inputs: usize, outputs: usize) -> Result<Self> {
        let (bytes, scales) = (weights.bytes(inputs * outputs)?, weights.floats(outputs)?);
        let (mut words, mut totals) = (Aligned::zeros(bytes.len() / 4), Aligned::zeros(outputs));
        for (output, filter) in bytes.chunks(inputs).enumerate() {
            let start = output / LANES * inputs * QUADS + output % LANES;
            for (quad, &four) in filter.as_chunks::<4>().0.iter().enumerate() {
                words[start + quad * LANES] = bytemuck::cast(four);
            }
            let total: i32 = filter.iter().copied().map(i32::from).sum();
            totals[output] = scales[output] * total as f32;
        }
        Ok(Self { inputs, words, scales, totals, ending: Ending::read(weights, outputs)? })
    }

    /// Writes the tiles' outputs, from the start of row `top` on.
    #[simd]
    pub fn apply<S: Simd>(&self, simd: S, input: &mut Rounded, top: usize, out: &mut Picture) {
        let count = input.scales.len() * TILE * self.inputs / 4;
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = simd.level().as_avx512() {
            let quads = &bytemuck::cast_slice(&input.bytes)[..count];
            return self.multiply::<_, _, 2>(avx512, avx512, quads, input, top, out);
        }
        input.wide.resize(input.wide.len().max(2 * count));
        let words = &bytemuck::cast_slice::<_, u32>(&input.bytes)[..count];
        for (pair, word) in input.wide.as_chunks_mut().0.iter_mut().zip(words) {
            *pair = [word & 0x00ff_00ff, word >> 8 & 0x00ff_00ff];
        }
        let quads = &bytemuck::cast_slice(&input.wide)[..count];
        self.multiply::<_, _, 1>(simd, InPairs(simd), quads, input, top, out);
    }

    /// Takes `N` vectors of outputs at a time, which is as many as the registers hold sums for.
    #[inline(always)]
    fn multiply<S: Simd, D: Dot<S>, const N: usize>(
        &self,
        simd: S,
        dot: D,
        quads: &[D::Quad],
        input: &Rounded,
        top: usize,
        out: &mut Picture,
    ) {
        let (width, groups) = (S::i32s::LEN, self.inputs / LANES);
        let tiles = quads.as_chunks::<{ TILE * QUADS }>().0.chunks_exact(groups);
        for first in (0..self.scales.len()).step_by(N * width) {
            let words = self.words.as_chunks::<{ QUADS * LANES }>().0;
            let filters: [_; N] =
                std::array::from_fn(|n| &words[(first + n * width) / LANES * groups..][..groups]);
            for (number, (tile, scale)) in tiles.clone().zip(&input.scales).enumerate() {
                let sums = products(simd, dot, tile, filters, first % LANES / width * width);
                let place = out.place(top, number);
                for (n, sums) in sums.into_iter().enumerate() {
                    let channel = first + n * width;
                    let gain = load::<S, S::f32s>(simd, &self.scales, channel) * scale.step;
                    let bias: S::f32s = load(simd, &self.ending.biases, channel);
                    let total: S::f32s = load(simd, &self.totals, channel);
                    let mut values = [total.mul_add(scale.least, bias); TILE];
                    for x in 0..TILE {
                        values[x] = sums[x].to_float::<S::f32s>().mul_add(gain, values[x]);
                    }
                    let slope = load(simd, &self.ending.slopes, channel);
                    store(values, slope, channel, out.tile_mut(place, channel / LANES));
                }
            }
        }
    }
}

/// The sums of one tile, for the lanes of each filter that start at `lane`.
#[inline(always)]
fn products<S: Simd, D: Dot<S>, const N: usize>(
    simd: S,
    dot: D,
    tile: &[[D::Quad; TILE * QUADS]],
    filters: [&[[i32; QUADS * LANES]]; N],
    lane: usize,
) -> [[S::i32s; TILE]; N] {
    let mut sums = [[S::i32s::splat(simd, 0); TILE]; N];
    for (group, values) in tile.iter().enumerate() {
        for quad in 0..QUADS {
            for n in 0..N {
                let weights = load(simd, &filters[n][group], quad * LANES + lane);
                for x in 0..TILE {
                    sums[n][x] = dot.add(sums[n][x], &values[x * QUADS + quad], weights);
                }
            }
        }
    }
    sums
}
