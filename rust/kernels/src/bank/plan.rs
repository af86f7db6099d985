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
    /// The row of `inverse` that holds each sample, and some more to fill the last run.
    pub places: Vec<usize>,
    pub samples: usize,
}

impl Axis {
    fn new(len: usize, border: usize, step: usize) -> Self {
        let fold = smooth_part(step);
        let folded = fast_len((len + 2 * border).div_ceil(fold));
        let padded = folded * fold;
        let before = (padded - len) / 2;
        let source = |n| reflect(((padded - n + before) % padded) as isize - before as isize, len);
        // Folding cannot do the step's prime factors above 7.
        let (inverse, samples) = (Fft::new(folded), len / step);
        let place = |sample: usize| inverse.places[sample.min(samples - 1) * (step / fold)];
        Self {
            places: (0..samples.next_multiple_of(LANES)).map(place).collect(),
            forward: Fft::new(padded),
            sources: (0..padded).map(source).collect(),
            inverse,
            samples,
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

/// Which vertical frequencies a band holds.
pub(super) struct Lanes {
    /// Lanes that are left over have the one past the last.
    pub frequencies: [usize; LANES],
    /// Where each goes in the inverse transform; those left over go to a spare row.
    pub slots: [usize; LANES],
    /// An image is real, so a band of the opposites of the one before is that one's conjugate,
    /// read backwards, and need not be made.
    pub is_mirror: bool,
}

impl Lanes {
    /// Bands that hold every frequency of an axis once, with as many mirrors as there can be.
    fn all(axis: &Axis) -> Vec<Self> {
        let (len, paired) = (axis.padded(), (axis.padded() - 1) / 2 / LANES * LANES);
        let band = |frequencies: [usize; LANES], is_mirror| {
            let slots = frequencies.map(|it| if it < len { axis.slot(it) } else { axis.folded() });
            Self { frequencies, slots, is_mirror }
        };
        let mut own: Vec<_> = (1..len - paired).chain([0]).collect();
        own.resize(own.len().next_multiple_of(LANES), len);
        let bands = own.as_chunks().0.iter().enumerate().flat_map(|(index, &frequencies)| {
            let mirror =
                (index * LANES < paired).then(|| band(frequencies.map(|it| len - it), true));
            std::iter::once(band(frequencies, false)).chain(mirror)
        });
        bands.collect()
    }
}

/// A filter's gains on one band, where they are not negligible.
pub(super) struct Band {
    /// For each horizontal frequency kept, its row of the spectrum, its slot and its run of gains.
    pub taps: Vec<[u32; 3]>,
    /// Opposite frequencies share a run if they can, since large banks wait on memory.
    pub re: Aligned<f32>,
    /// Likewise, or empty where the gains are real.
    pub im: Aligned<f32>,
}

impl Band {
    fn new(lanes: &Lanes, spectrum: &Spectrum, y_axis: &Axis, x_axis: &Axis) -> Result<Self> {
        let area = (y_axis.padded() * x_axis.padded()) as f64;
        let (mut taps, mut gains) = (Vec::new(), Vec::new());
        let mut runs = vec![None; x_axis.padded()];
        let source = |x| if lanes.is_mirror { (x_axis.padded() - x) % x_axis.padded() } else { x };
        let mut in_order: Vec<_> =
            (0..x_axis.padded()).map(|x| (x_axis.forward.places[source(x)], x)).collect();
        in_order.sort_unstable();
        for (place, x) in in_order {
            let run: [_; LANES] = lanes.frequencies.map(|y| match y {
                y if y < y_axis.padded() => spectrum(y, x),
                _ => Default::default(),
            });
            if run.iter().any(|gain| gain.l1_norm() > NEGLIGIBLE) {
                let opposite = runs[(x_axis.padded() - x) % x_axis.padded()];
                let shared = opposite.filter(|&at: &usize| gains[at * LANES..][..LANES] == run);
                let at = *runs[x].insert(shared.unwrap_or(gains.len() / LANES));
                taps.push([place, x_axis.slot(x), at].map(|number| number as u32));
                if shared.is_none() {
                    gains.extend(run);
                }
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
    pub(super) lanes: Vec<Lanes>,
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
        let lanes = Lanes::all(&y);
        let filters = specs.iter().map(|&filter| bands(filter, &lanes, &y, &x));
        let filters = filters.collect::<Result<Vec<_>>>()?;
        let bytes = filters.iter().flatten().map(|band| 4 * (band.re.len() + band.im.len())).sum();
        Ok(Self { key, bytes, y, x, lanes, filters, spare: Arc::default() })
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

fn bands(filter: Filter, lanes: &[Lanes], y: &Axis, x: &Axis) -> Result<Vec<Band>> {
    let spectrum = filter.spectrum((y.padded(), x.padded()));
    let mut bands: Vec<_> = lanes.iter().map(|_| None).collect();
    let plan = |_: &mut (), (lanes, band): (&Lanes, &mut Option<Band>)| {
        *band = Some(Band::new(lanes, &spectrum, y, x)?);
        Ok(())
    };
    parallel::for_each(lanes.iter().zip(&mut bands), 200 * x.padded(), || (), plan)?;
    Ok(bands.into_iter().flatten().collect())
}
