//! The network, with random weights, against one that is written plainly in floats.

use super::*;
use crate::runtime::simd::{self, LANES};

/// Values `[side][side][channels]`.
struct Plain {
    side: usize,
    channels: usize,
    values: Vec<f32>,
}

/// Draws each layer's weights, keeps them for the kernel, and applies them.
struct Reference {
    random: fastrand::Rng,
    floats: Vec<f32>,
    bytes: Vec<i8>,
}

impl Plain {
    fn new(side: usize, channels: usize, value: impl Fn(usize, usize, usize) -> f32) -> Self {
        let at = |n| value(n / channels / side, n / channels % side, n % channels);
        Self { side, channels, values: (0..side * side * channels).map(at).collect() }
    }

    /// One of the nine values around a pixel.
    fn near(&self, y: usize, x: usize, tap: usize, channel: usize) -> f32 {
        let (y, x) = ((y + tap / 3).wrapping_sub(1), (x + tap % 3).wrapping_sub(1));
        if y.max(x) < self.side { self.pixel(y, x)[channel] } else { 0.0 }
    }

    fn pixel(&self, y: usize, x: usize) -> &[f32] {
        &self.values[(y * self.side + x) * self.channels..][..self.channels]
    }
}

impl Reference {
    fn floats(&mut self, count: usize, middle: f32, spread: f32) -> Vec<f32> {
        let draw = |_| middle + spread * (2.0 * self.random.f32() - 1.0);
        let drawn: Vec<_> = (0..count).map(draw).collect();
        self.floats.extend(&drawn);
        drawn
    }

    fn bytes(&mut self, count: usize) -> Vec<f32> {
        let drawn: Vec<_> = (0..count).map(|_| self.random.i8(-127..)).collect();
        self.bytes.extend(&drawn);
        drawn.into_iter().map(f32::from).collect()
    }

    fn end(&mut self, mut picture: Plain) -> Plain {
        let count = picture.channels;
        let (biases, slopes) = (self.floats(count, 0.0, 0.1), self.floats(count, 0.5, 0.7));
        for (n, value) in picture.values.iter_mut().enumerate() {
            *value += biases[n % count];
            *value *= if *value < 0.0 { slopes[n % count] } else { 1.0 };
        }
        picture
    }

    fn forward(&mut self, face: &[f32]) -> Vec<f32> {
        let input =
            Plain::new(SIDE, 3, |y, x, c| (face[(c * SIDE + y) * SIDE + x] - 127.5) / 128.0);
        let taps = self.floats(27 * STEM_CHANNELS, 0.0, 0.5);
        let mut picture = self.end(Plain::new(SIDE, STEM_CHANNELS, |y, x, c| {
            (0..27).map(|n| taps[n * STEM_CHANNELS + c] * input.near(y, x, n % 9, n / 9)).sum()
        }));
        for (stride, outputs) in PAIRS {
            let (side, inputs) = (picture.side / stride, picture.channels);
            let taps = self.floats(9 * inputs, 0.0, 0.7);
            picture = self.end(Plain::new(side, inputs, |y, x, c| {
                let tap = |n: usize| taps[(c / LANES * 9 + n) * LANES + c % LANES];
                (0..9).map(|n| tap(n) * picture.near(y * stride, x * stride, n, c)).sum()
            }));
            let (filters, size) = (self.bytes(inputs * outputs), 0.016 / (inputs as f32).sqrt());
            let scales = self.floats(outputs, size, size / 2.0);
            picture = self.end(Plain::new(side, outputs, |y, x, c| {
                let pairs = picture.pixel(y, x).iter().zip(&filters[c * inputs..]);
                scales[c] * pairs.map(|(value, weight)| value * weight).sum::<f32>()
            }));
        }
        let matrix = self.bytes(picture.values.len() * LENGTH);
        let scales = self.floats(TILE * TILE * LENGTH, 1e-4, 5e-5);
        let mut out = self.floats(LENGTH, 0.0, 1.0);
        for (n, weight) in matrix.iter().enumerate() {
            let (input, output) = (n / LENGTH, n % LENGTH);
            let scale = scales[input / picture.channels * LENGTH + output];
            out[output] += scale * weight * picture.values[input];
        }
        out
    }
}

#[test]
fn every_level_agrees_with_plain_floats() {
    let mut random = fastrand::Rng::with_seed(0);
    let face: Vec<_> = (0..INPUT).map(|_| f32::from(random.u8(..))).collect();
    let mut reference = Reference { random, floats: Vec::new(), bytes: Vec::new() };
    let expected = reference.forward(&face);
    let network = SFace::new(&reference.floats, &reference.bytes).unwrap();
    let size: f32 = expected.iter().map(|value| value * value).sum();
    for name in simd::available() {
        simd::choose(name).unwrap();
        let mut found = [0.0; LENGTH];
        network.run(&face, &mut found).unwrap();
        let error: f32 = found.iter().zip(&expected).map(|(a, b)| (a - b).powi(2)).sum();
        assert!(error < 0.01 * size, "{name}: {error} of {size}");
    }
    assert!(SFace::new(&reference.floats[1..], &reference.bytes).is_err());
    assert!(network.run(&face[1..], &mut [0.0; LENGTH]).is_err());
}
