//! Reading the weights in order, and the bias and PReLU that end each layer.

use fearless_simd::prelude::*;

use crate::runtime::simd::Aligned;
use crate::{Error, Result};

/// The weights that no layer has taken yet.
pub(super) struct Weights<'a> {
    pub floats: &'a [f32],
    pub bytes: &'a [i8],
}

impl<'a> Weights<'a> {
    pub fn floats(&mut self, count: usize) -> Result<Aligned<f32>> {
        let mut copy = Aligned::zeros(count);
        copy.copy_from_slice(take(&mut self.floats, count)?);
        Ok(copy)
    }

    pub fn bytes(&mut self, count: usize) -> Result<&'a [i8]> {
        take(&mut self.bytes, count)
    }

    pub fn is_empty(&self) -> bool {
        self.floats.is_empty() && self.bytes.is_empty()
    }
}

fn take<'a, T>(values: &mut &'a [T], count: usize) -> Result<&'a [T]> {
    let error = || Error::Invalid("there are fewer weights than SFace has".into());
    values.split_off(..count).ok_or_else(error)
}

/// Each channel's bias, and then each one's slope below zero.
pub(super) struct Ending {
    pub biases: Aligned<f32>,
    pub slopes: Aligned<f32>,
}

impl Ending {
    pub fn read(weights: &mut Weights, channels: usize) -> Result<Self> {
        Ok(Self { biases: weights.floats(channels)?, slopes: weights.floats(channels)? })
    }
}

#[inline(always)]
pub(super) fn prelu<S: Simd, V: SimdFloat<S, Element = f32>>(x: V, slope: V) -> V {
    x.simd_lt(0.0).select(x * slope, x)
}

/// The vector that starts at `values[at]`.
#[inline(always)]
pub(super) fn load<S: Simd, V: SimdBase<S>>(simd: S, values: &[V::Element], at: usize) -> V {
    V::from_slice(simd, &values[at..][..V::LEN])
}
