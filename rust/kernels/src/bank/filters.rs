//! The filters themselves, apart from how they are applied.
//!
//! Frequencies are in cycles per pixel. Angles turn from the x axis (rightwards) towards the
//! y axis (downwards).

use std::f64::consts::{PI, SQRT_2, TAU};

use rustfft::FftPlanner;
use rustfft::num_complex::Complex64;

use crate::image::Shape;

/// The Gabor envelope's deviation, in radians of its carrier.
const GABOR_SIGMA: f64 = TAU;
/// Envelopes count out to this many deviations, where they are 0.03% of their peak.
const GABOR_REACH: f64 = 4.0;
const LOG_GABOR_BANDWIDTH: f64 = 0.65;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filter {
    /// `spread` is the angular deviation.
    LogGabor { wavelength: f64, angle: f64, spread: f64 },
    /// DC-free, with wave number `(π/2) / √2^scale`.
    Gabor { scale: usize, angle: f64 },
    /// The same envelope around a circular wave, with its DC term kept.
    Circular { scale: usize },
}

/// A filter's gain at `(row, column)` of a discrete spectrum.
pub(super) type Spectrum = Box<dyn Fn(usize, usize) -> Complex64 + Sync>;

fn wave_number(scale: usize) -> f64 {
    PI / 2.0 / SQRT_2.powi(scale as i32)
}

/// Reads the upper half of `0..len` as negative.
fn signed(index: usize, len: usize) -> f64 {
    if 2 * index < len { index as f64 } else { index as f64 - len as f64 }
}

impl Filter {
    /// The reflected border that keeps one side of the image from showing at the other.
    pub(super) fn border(self) -> usize {
        match self {
            // Log-Gabor tails never end; two thirds of a wavelength hold nearly all that counts.
            Self::LogGabor { wavelength, .. } => ((wavelength / 1.5).ceil() as usize).max(8),
            Self::Gabor { scale, .. } | Self::Circular { scale } => {
                (GABOR_REACH * GABOR_SIGMA / wave_number(scale)).round() as usize
            }
        }
    }

    pub(super) fn spectrum(self, (height, width): Shape) -> Spectrum {
        let frequency =
            move |y, x| (signed(y, height) / height as f64, signed(x, width) / width as f64);
        match self {
            Self::LogGabor { wavelength, angle, spread } => {
                Box::new(move |y, x| log_gabor(frequency(y, x), wavelength, angle, spread).into())
            }
            Self::Gabor { scale, angle } => {
                // The envelope is isotropic, so the spectrum is a product of two profiles.
                let k = wave_number(scale);
                let (sin, cos) = angle.sin_cos();
                let rows: Vec<_> = (0..height).map(|y| gabor(frequency(y, 0).0, k, sin)).collect();
                let columns: Vec<_> =
                    (0..width).map(|x| gabor(frequency(0, x).1, k, cos)).collect();
                Box::new(move |y, x| {
                    (TAU * (rows[y].0 * columns[x].0 - rows[y].1 * columns[x].1)).into()
                })
            }
            Self::Circular { scale } => {
                let gains = circular(wave_number(scale), self.border(), (height, width));
                // The kernel is even, and this keeps rounding from hiding that.
                Box::new(move |y, x| gains[x.min(width - x) * height + y])
            }
        }
    }
}

fn log_gabor((fy, fx): (f64, f64), wavelength: f64, angle: f64, spread: f64) -> f64 {
    // At zero frequency the logarithm is -∞, which gives the gain of zero that we want.
    let radial = ((fx * fx + fy * fy).sqrt() * wavelength).ln() / LOG_GABOR_BANDWIDTH.ln();
    let turn = (fy.atan2(fx) - angle).abs();
    let angular = turn.min(TAU - turn) / spread;
    (-(radial * radial + angular * angular) / 2.0).exp()
}

/// One axis of the Gabor spectrum, and of the term that cancels its DC.
fn gabor(frequency: f64, k: f64, direction: f64) -> (f64, f64) {
    let bell = |offset: f64| (-(GABOR_SIGMA * offset).powi(2) / 2.0).exp();
    let omega = TAU * frequency / k;
    (bell(omega - direction), bell(omega) * bell(direction))
}

/// The transposed spectrum of the circular kernel, which has no closed form.
fn circular(k: f64, radius: usize, (height, width): Shape) -> Vec<Complex64> {
    let gain = (k / GABOR_SIGMA).powi(2);
    let mut planner = FftPlanner::new();
    let mut spectrum = vec![Complex64::ZERO; height * width];
    for y in (0..height).filter(|&y| signed(y, height).abs() <= radius as f64) {
        let sample = |x| match signed(y, height).hypot(signed(x, width)) {
            r if r <= radius as f64 => {
                Complex64::from_polar(gain * (-gain * r * r / 2.0).exp(), k * r)
            }
            _ => Complex64::ZERO,
        };
        let mut row: Vec<_> = (0..width).map(sample).collect();
        planner.plan_fft_forward(width).process(&mut row);
        spectrum[y..].iter_mut().step_by(height).zip(row).for_each(|(to, from)| *to = from);
    }
    planner.plan_fft_forward(height).process(&mut spectrum);
    spectrum
}
