//! Orthogonal matching pursuit on the Gram matrix.
//!
//! ```text
//! residual = signal
//! until there are enough atoms, or the residual is small enough:
//!     pick the atom most correlated with the residual
//!     residual = signal - its least-squares fit on all the picks
//! ```
//!
//! Of each orthogonalised pick, only its correlations with the dictionary are kept. Updating the
//! residual's correlations is then one pass, with no triangular solve.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use super::algebra::{PANEL, Real, VECTORS, Vector, combine, load, store};
use super::dictionary::Dictionary;
use super::picks::{Code, Picks, Stop, load_unit, write_codes};
use crate::Result;
use crate::runtime::parallel;
use crate::runtime::simd::{Aligned, level};

/// Signals correlated with the dictionary together.
const BATCH: usize = 48;

impl<T: Real> Dictionary<T> {
    /// Fills `out`, `(signals, atoms)`, with weights on the atoms at their original lengths.
    ///
    /// ```
    /// use facecore_kernels::sparse::{Dictionary, Stop};
    /// use ndarray::{Array2, array};
    ///
    /// let (atoms, mut codes) = (Array2::<f64>::eye(3), Array2::zeros((1, 3)));
    /// let dictionary = Dictionary::new(atoms.view())?;
    /// dictionary.omp(array![[0.0, -4.0, 0.1]].view(), Stop::at(1), codes.view_mut())?;
    /// assert!((codes[(0, 1)] + 4.0).abs() < 1e-12 && codes[(0, 2)] == 0.0);
    /// # Ok::<(), facecore_kernels::Error>(())
    /// ```
    pub fn omp(&self, signals: ArrayView2<T>, stop: Stop, out: ArrayViewMut2<T>) -> Result<()> {
        write_codes(self.encode(signals, stop)?, &self.lengths, out)
    }

    pub(super) fn encode(&self, signals: ArrayView2<T>, stop: Stop) -> Result<Vec<Code>> {
        let stop = stop.fitted(signals, (self.count, self.features))?;
        let nanos = self.width() * (self.features + stop.n_nonzero.pow(2)) / 64;
        // Slow signals go in smaller batches, to stay interruptible.
        let batch = (50_000_000 / nanos.max(1)).clamp(1, BATCH).min(signals.nrows().max(1));
        let mut codes = vec![Code::new(); signals.nrows()];
        parallel::for_each(
            codes.chunks_mut(batch).zip(signals.axis_chunks_iter(Axis(0), batch)).enumerate(),
            batch * nanos,
            || Pursuit::new(self, stop, batch),
            |pursuit, (index, (codes, signals))| dispatch!(level(), simd => pursuit.run(simd, index * batch, signals, codes)),
        )?;
        Ok(codes)
    }
}

/// One thread's working memory.
struct Pursuit<'a, T> {
    dictionary: &'a Dictionary<T>,
    limit: usize,
    signals: Aligned<T>,
    /// Each signal's residual, correlated with every atom.
    correlations: Aligned<T>,
    /// Each orthogonalised pick, correlated with every atom; in panels of `limit` rows.
    basis: Aligned<T>,
    picks: Picks<T>,
}

impl<'a, T: Real> Pursuit<'a, T> {
    fn new(dictionary: &'a Dictionary<T>, stop: Stop, batch: usize) -> Self {
        Self {
            dictionary,
            limit: stop.n_nonzero,
            signals: Aligned::zeros(batch * dictionary.pitch()),
            correlations: Aligned::zeros(batch * dictionary.width()),
            basis: Aligned::zeros(stop.n_nonzero * dictionary.width()),
            picks: Picks::new(stop),
        }
    }

    fn run<S: Simd>(
        &mut self,
        simd: S,
        first: usize,
        signals: ArrayView2<T>,
        codes: &mut [Code],
    ) -> Result<()> {
        let pitch = self.dictionary.pitch();
        let unit = &mut self.signals[..codes.len() * pitch];
        let mut lengths = [0.0; BATCH];
        for (n, row) in unit.chunks_exact_mut(pitch).enumerate() {
            lengths[n] = load_unit(simd, signals.row(n), row, "signal", first + n)?;
        }
        self.dictionary.correlate(simd, unit, 0, &mut self.correlations);
        for (n, code) in codes.iter_mut().enumerate() {
            if self.picks.start(lengths[n]) {
                self.pursue(simd, n);
                *code = self.picks.solve();
            }
        }
        Ok(())
    }

    /// Makes the picks for signal `n`.
    #[simd]
    fn pursue<S: Simd>(&mut self, simd: S, n: usize) {
        let Self { dictionary, limit, correlations, basis, picks, .. } = self;
        let (width, limit) = (dictionary.width(), *limit);
        let correlations = &mut correlations[n * width..][..width];
        let basis = basis.as_chunks_mut::<PANEL>().0;
        loop {
            let atom = strongest(simd, correlations);
            let overlaps =
                basis[atom / PANEL * limit..][..picks.len()].iter().map(|row| row[atom % PANEL]);
            let Some((factor, weight)) = picks.offer(atom, correlations[atom], overlaps) else {
                return;
            };
            let gram = &dictionary.gram[atom * width..][..width];
            let panels = gram.as_chunks().0.iter().zip(correlations.as_chunks_mut().0);
            for (basis, (gram, correlations)) in basis.chunks_exact_mut(limit).zip(panels) {
                // Eight sums hide the latency of each, where a panel is that wide.
                match PANEL / Vector::<S, T>::LEN {
                    4 => deflate::<S, T, 4>(simd, factor, weight, gram, basis, correlations),
                    _ => deflate::<S, T, 8>(simd, factor, weight, gram, basis, correlations),
                }
            }
        }
    }
}

/// On one panel, appends a pick to the basis and takes its share out of the correlations.
/// `factor` is the pick's row of the Cholesky factor.
#[inline(always)]
fn deflate<S: Simd, T: Real, const V: usize>(
    simd: S,
    factor: &[T],
    weight: T,
    gram: &[T; PANEL],
    basis: &mut [[T; PANEL]],
    correlations: &mut [T; PANEL],
) {
    let (lanes, picked) = (Vector::<S, T>::LEN, factor.len() - 1);
    for part in 0..PANEL / (V * lanes) {
        let column = part * V * lanes;
        let [known] = combine::<S, T, 1, V>(simd, [factor], &basis[..picked], column);
        for (v, known) in known.into_iter().enumerate() {
            let at = column + v * lanes;
            let novel = (load(simd, gram, at) - known) * factor[picked].recip();
            store::<S, T>(novel, &mut basis[picked], at);
            store::<S, T>(load(simd, correlations, at) - novel * weight, correlations, at);
        }
    }
}

/// The first index of the largest magnitude.
#[inline(always)]
fn strongest<S: Simd, T: Real>(simd: S, values: &[T]) -> usize {
    let lanes = Vector::<S, T>::LEN;
    let mut peaks = [Vector::<S, T>::splat(simd, T::zero()); VECTORS];
    for group in values.chunks_exact(VECTORS * lanes) {
        for (v, peak) in peaks.iter_mut().enumerate() {
            *peak = peak.max(load(simd, group, v * lanes).abs());
        }
    }
    let peak = peaks[0].max(peaks[1]).max(peaks[2].max(peaks[3])).reduce_max();
    for (index, run) in values.chunks_exact(lanes).enumerate() {
        let hits = load(simd, run, 0).abs().simd_eq(peak).to_bitmask();
        if hits != 0 {
            return index * lanes + hits.trailing_zeros() as usize;
        }
    }
    0
}
