//! Planning a bank for one image shape, and the bounded cache of plans.

use std::sync::{Arc, Mutex};

use ndarray::Array3;
use rustfft::num_complex::Complex64;

use super::Memory;
use super::fft::{Fft, fast_len, smooth_part};
use super::filters::{Filter, Spectrum};
use crate::Result;
use crate::image::{Shape, check_shape, reflect};
use crate::runtime::error::{ensure, within};
use crate::runtime::parallel;
use crate::runtime::simd::{Aligned, LANES};

/// The most filters times padded pixels that one bank may hold.
pub const MAX_BANK_VALUES: usize = 1 << 28;
const CACHE_BYTES: usize = 256 << 20;
const CACHE_PLANS: usize = 32;
/// Filters peak near one, so gains below this are lost in `f32` rounding anyway.
const NEGLIGIBLE: f64 = 1e-6;

/// How one axis is padded, transformed and sampled.
pub(super) struct Axis {
    pub forward: Fft,
    /// The pixel behind each padded position, in reverse: that turns our one transform, which
    /// is an inverse, into a forward one.
    pub sources: Vec<usize>,
    /// Shorter than `forward` when sampling, since sampling in space is folding in frequency.
    pub inverse: Fft,
    /// The part of the step that folding cannot do: its prime factors above 7.
    pub stride: usize,
    pub samples: usize,
}

impl Axis {
    fn new(len: usize, border: usize, step: usize) -> Self {
        let fold = smooth_part(step);
        let folded = fast_len((len + 2 * border).div_ceil(fold));
        let padded = folded * fold;
        let before = (padded - len) / 2;
        let source = |n| reflect(((padded - n + before) % padded) as isize - before as isize, len);
        Self {
            forward: Fft::new(padded),
            sources: (0..padded).map(source).collect(),
            inverse: Fft::new(folded),
            stride: step / fold,
            samples: len / step,
        }
    }

    pub fn padded(&self) -> usize {
        self.sources.len()
    }

    pub fn folded(&self) -> usize {
        self.inverse.slots.len()
    }

    /// Where a frequency goes in the input of the inverse transform.
    pub fn slot(&self, frequency: usize) -> usize {
        self.inverse.slots[frequency % self.folded()]
    }
}

/// A filter's gains on `LANES` neighbouring vertical frequencies, where they are not negligible.
pub(super) struct Band {
    /// Each horizontal frequency kept, and its slot.
    pub taps: Vec<(u32, u32)>,
    /// One run per tap.
    pub re: Aligned<f32>,
    /// Likewise, or empty where the gains are real.
    pub im: Aligned<f32>,
}

impl Band {
    fn new(index: usize, spectrum: &Spectrum, y_axis: &Axis, x_axis: &Axis) -> Result<Self> {
        let area = (y_axis.padded() * x_axis.padded()) as f64;
        let (mut taps, mut gains) = (Vec::new(), Vec::new());
        for x in 0..x_axis.padded() {
            let run: [_; LANES] = std::array::from_fn(|lane| match index * LANES + lane {
                y if y < y_axis.padded() => spectrum(y, x),
                _ => Default::default(),
            });
            if run.iter().any(|gain| gain.l1_norm() > NEGLIGIBLE) {
                taps.push((x as u32, x_axis.slot(x) as u32));
                gains.extend(run);
            }
        }
        // Flushing tiny gains keeps slow subnormal numbers out of the products.
        let scaled = |gain: f64| if gain.abs() < 1e-12 { 0.0 } else { (gain / area) as f32 };
        let is_real = gains.iter().all(|gain| gain.im == 0.0);
        let mut re = Aligned::try_zeros(gains.len())?;
        let mut im = Aligned::try_zeros(if is_real { 0 } else { gains.len() })?;
        re.iter_mut().zip(&gains).for_each(|(re, gain)| *re = scaled(gain.re));
        im.iter_mut().zip(&gains).for_each(|(im, gain)| *im = scaled(gain.im));
        Ok(Self { taps, re, im })
    }
}

/// Filters planned for one image shape and one sampling step.
pub struct Bank {
    key: (Vec<Filter>, Shape, usize),
    bytes: usize,
    pub(super) y: Axis,
    pub(super) x: Axis,
    /// The slot of each vertical frequency; lanes past the last one go to a spare row.
    pub(super) y_slots: Vec<usize>,
    pub(super) filters: Vec<Vec<Band>>,
    pub(super) spare: Arc<Mutex<Option<Memory>>>,
}

impl Bank {
    /// The plan for `filters` on images of `shape`, sampled every `step` pixels from the first.
    pub fn cached(filters: Vec<Filter>, shape: Shape, step: usize) -> Result<Arc<Self>> {
        // Most recently used first. Never waiting for the lock keeps a forked child from
        // waiting on a thread that it did not inherit.
        static CACHE: Mutex<Vec<Arc<Bank>>> = Mutex::new(Vec::new());
        let key = (filters, shape, step);
        if let Ok(mut cache) = CACHE.try_lock()
            && let Some(found) = cache.iter().position(|bank| bank.key == key)
        {
            cache[..=found].rotate_right(1);
            return Ok(cache[0].clone());
        }
        let bank = Arc::new(Self::new(key)?);
        if let Ok(mut cache) = CACHE.try_lock() {
            cache.insert(0, bank.clone());
            cache.truncate(CACHE_PLANS);
            while cache.iter().map(|bank| bank.bytes).sum::<usize>() > CACHE_BYTES {
                cache.pop();
            }
        }
        Ok(bank)
    }

    fn new(key: (Vec<Filter>, Shape, usize)) -> Result<Self> {
        let (ref specs, (height, width), step) = key;
        check_shape((height, width))?;
        within(&format!("on {height}x{width} images, step"), step, 1..=height.min(width))?;
        let border = specs.iter().map(|filter| filter.border()).max().unwrap_or(0);
        let (y, x) = (Axis::new(height, border, step), Axis::new(width, border, step));
        ensure!(
            specs.len() * y.padded() * x.padded() <= MAX_BANK_VALUES,
            "{} filters on {height}x{width} pixels and their border are over the limit of \
             {MAX_BANK_VALUES} values; use smaller images or fewer filters",
            specs.len()
        );
        let filters = specs.iter().map(|&filter| bands(filter, &y, &x));
        let filters = filters.collect::<Result<Vec<_>>>()?;
        let bytes = filters.iter().flatten().map(|band| 4 * (band.re.len() + band.im.len())).sum();
        let mut y_slots: Vec<_> = (0..y.padded()).map(|frequency| y.slot(frequency)).collect();
        y_slots.resize(y.padded().next_multiple_of(LANES), y.folded());
        Ok(Self { key, bytes, y, x, y_slots, filters, spare: Arc::default() })
    }

    /// Each filter's spectrum `(filters, height, width)` at the padded size, zero frequency first.
    pub fn spectra(&self) -> Array3<Complex64> {
        let (height, width) = (self.y.padded(), self.x.padded());
        let spectra: Vec<_> = self.key.0.iter().map(|it| it.spectrum((height, width))).collect();
        Array3::from_shape_fn((spectra.len(), height, width), |(n, y, x)| spectra[n](y, x))
    }

    pub fn input_shape(&self) -> Shape {
        self.key.1
    }

    pub fn output_shape(&self) -> Shape {
        (self.y.samples, self.x.samples)
    }
}

fn bands(filter: Filter, y: &Axis, x: &Axis) -> Result<Vec<Band>> {
    let spectrum = filter.spectrum((y.padded(), x.padded()));
    let mut bands: Vec<_> = (0..y.padded().div_ceil(LANES)).map(|_| None).collect();
    let plan = |_: &mut (), (index, band): (usize, &mut Option<Band>)| {
        *band = Some(Band::new(index, &spectrum, y, x)?);
        Ok(())
    };
    parallel::for_each(bands.iter_mut().enumerate(), 200 * x.padded(), || (), plan)?;
    Ok(bands.into_iter().flatten().collect())
}
