//! Orthogonal matching pursuit on the Gram matrix.
//!
//! ```text
//! residual = signal
//! until there are enough atoms, or the residual is small enough:
//!     pick the atom most correlated with the residual
//!     residual = signal - its least-squares fit on all the picks
//! ```
//!
//! Each picked atom is orthogonalised against the earlier ones, but only its correlations with
//! the dictionary are kept. Updating the residual's correlations is then one pass with no
//! triangular solve; the coefficients are solved for once, at the end.
//!
//! A few signals do not repay the whole Gram matrix. Each pass over the atoms then makes the
//! pick's row and that of the runner-up, which is often picked next.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use super::algebra::{PANEL, Real, VECTORS, Vector, combine, copy_row, load, normalize, store};
use super::dictionary::{Dictionary, FEW};
use crate::runtime::error::{ensure, within};
use crate::runtime::parallel;
use crate::runtime::simd::{Aligned, level};
use crate::{Error, Result};

/// Signals correlated with the dictionary together.
const BATCH: usize = 48;
const KEPT_ROWS: usize = 16 * FEW;

/// When to stop picking atoms. Pursuit also stops at a zero residual or a dependent atom.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    pub n_nonzero: usize,
    /// The squared residual, as a share of the squared signal.
    pub tolerance: f64,
    /// The length of the residual, in the units of the signals.
    pub max_error: f64,
}

impl Stop {
    /// Stops only at `n_nonzero` atoms.
    pub fn at(n_nonzero: usize) -> Self {
        Self { n_nonzero, tolerance: 0.0, max_error: 0.0 }
    }
}

/// The atoms that one signal uses, with their weights on the unit atoms.
pub(super) type Code = Vec<(usize, f64)>;

impl<T: Real> Dictionary<T> {
    /// Fills `out`, `(signals, atoms)`, with weights on the atoms at their original lengths.
    ///
    /// ```
    /// use facecore_kernels::sparse::{Dictionary, Stop};
    /// use ndarray::{Array2, array};
    ///
    /// let (atoms, mut codes) = (Array2::<f64>::eye(3), Array2::zeros((1, 3)));
    /// let dictionary = Dictionary::new(atoms.view(), 1)?;
    /// dictionary.omp(array![[0.0, -4.0, 0.1]].view(), Stop::at(1), codes.view_mut())?;
    /// assert!((codes[(0, 1)] + 4.0).abs() < 1e-12 && codes[(0, 2)] == 0.0);
    /// # Ok::<(), facecore_kernels::Error>(())
    /// ```
    pub fn omp(&self, signals: ArrayView2<T>, stop: Stop, mut out: ArrayViewMut2<T>) -> Result<()> {
        ensure!(out.dim() == (signals.nrows(), self.count), "the output has the wrong size");
        for (code, mut row) in self.encode(signals, stop)?.into_iter().zip(out.rows_mut()) {
            row.fill(T::zero());
            for (atom, weight) in code {
                row[atom] = T::of(weight / self.lengths[atom]);
                ensure!(row[atom].is_finite(), "atom {atom} is too small beside the signals");
            }
        }
        Ok(())
    }

    pub(super) fn encode(&self, signals: ArrayView2<T>, stop: Stop) -> Result<Vec<Code>> {
        let (found, expected) = (signals.ncols(), self.features);
        ensure!(found == expected, "signals have {found} features but atoms have {expected}");
        ensure!(stop.n_nonzero > 0, "n_nonzero must be at least 1");
        within("tol", stop.tolerance, 0.0..=1.0)?;
        ensure!(stop.max_error >= 0.0, "max_error must be at least 0");
        let stop = Stop { n_nonzero: stop.n_nonzero.min(self.count).min(self.features), ..stop };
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
    stop: Stop,
    signals: Aligned<T>,
    /// Each signal's residual, correlated with every atom.
    correlations: Aligned<T>,
    /// Each orthogonalised pick, correlated with every atom; in panels of `n_nonzero` rows.
    basis: Aligned<T>,
    /// The Cholesky factor of the picks' Gram matrix, row after row.
    factor: Vec<T>,
    some_rows: GramRows<T>,
}

/// The rows of the Gram matrix that were made last, when the dictionary has none.
struct GramRows<T> {
    rows: Aligned<T>,
    atoms: [usize; KEPT_ROWS],
    next: usize,
}

impl<T: Real> GramRows<T> {
    #[inline(always)]
    fn row<S: Simd>(
        &mut self,
        simd: S,
        dictionary: &Dictionary<T>,
        atom: usize,
        correlations: &[T],
    ) -> &[T] {
        let width = dictionary.width();
        let place = self.atoms.iter().position(|&kept| kept == atom).unwrap_or(self.next);
        if self.atoms[place] != atom {
            let wanted = [atom, self.runner_up(atom, &correlations[..dictionary.count])];
            let out = &mut self.rows[place * width..][..FEW * width];
            dictionary.correlate_few(simd, wanted.map(|atom| dictionary.atom(atom)), out);
            self.atoms[place..][..FEW].copy_from_slice(&wanted);
            self.next = (place + FEW) % KEPT_ROWS;
        }
        &self.rows[place * width..][..width]
    }

    /// The most correlated of the other atoms that have no row.
    fn runner_up(&self, atom: usize, correlations: &[T]) -> usize {
        let mut best = (T::zero(), atom);
        for (other, strength) in correlations.iter().map(|value| value.abs()).enumerate() {
            if strength > best.0 && other != atom && !self.atoms.contains(&other) {
                best = (strength, other);
            }
        }
        best.1
    }
}

impl<'a, T: Real> Pursuit<'a, T> {
    fn new(dictionary: &'a Dictionary<T>, stop: Stop, batch: usize) -> Self {
        Self {
            dictionary,
            stop,
            signals: Aligned::zeros(batch * dictionary.pitch()),
            correlations: Aligned::zeros(batch * dictionary.width()),
            basis: Aligned::zeros(stop.n_nonzero * dictionary.width()),
            factor: Vec::new(),
            some_rows: GramRows {
                rows: Aligned::zeros(if dictionary.gram.is_empty() {
                    KEPT_ROWS * dictionary.width()
                } else {
                    0
                }),
                atoms: [usize::MAX; _],
                next: 0,
            },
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
            copy_row(signals.row(n), row);
            lengths[n] = normalize(simd, row);
            if !lengths[n].is_finite() {
                return Err(Error::NotFinite { what: "signal", index: first + n });
            }
        }
        self.dictionary.correlate(simd, unit, 0, &mut self.correlations);
        for (n, code) in codes.iter_mut().enumerate() {
            if lengths[n] > self.stop.max_error {
                let tolerance = (self.stop.max_error / lengths[n]).powi(2).max(self.stop.tolerance);
                *code = self.pursue(simd, n, tolerance);
                self.solve(code, lengths[n]);
            }
        }
        Ok(())
    }

    /// The picks for signal `n`, with its weights on their orthogonalised forms.
    #[simd]
    fn pursue<S: Simd>(&mut self, simd: S, n: usize, tolerance: f64) -> Code {
        let Self { dictionary, stop, correlations, basis, factor, some_rows, .. } = self;
        let (width, limit) = (dictionary.width(), stop.n_nonzero);
        let correlations = &mut correlations[n * width..][..width];
        let basis = basis.as_chunks_mut::<PANEL>().0;
        let mut code = Code::with_capacity(limit);
        let mut energy = 1.0;
        factor.clear();
        loop {
            let (atom, picked, start) = (strongest(simd, correlations), code.len(), factor.len());
            let earlier = &basis[atom / PANEL * limit..][..picked];
            factor.extend(earlier.iter().map(|row| row[atom % PANEL]));
            let novelty = factor[start..].iter().fold(T::one(), |rest, &x| rest - x * x);
            let is_rounding = correlations[atom].abs() <= T::epsilon() * T::of(16.0);
            if is_rounding || novelty <= T::epsilon() * T::of(64.0) {
                return code;
            }
            factor.push(novelty.sqrt());
            let weight = correlations[atom] / novelty.sqrt();
            code.push((atom, weight.into()));
            energy -= code[picked].1.powi(2);
            // Rounding can take the energy below zero before the residual is gone.
            if code.len() == limit || (tolerance > 0.0 && energy <= tolerance) {
                return code;
            }
            let gram = if dictionary.gram.is_empty() {
                some_rows.row(simd, dictionary, atom, correlations)
            } else {
                &dictionary.gram[atom * width..][..width]
            };
            let factor = &factor[start..];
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

    /// Turns weights on the orthogonalised picks into weights on the atoms.
    fn solve(&self, code: &mut Code, length: f64) {
        for pick in (0..code.len()).rev() {
            let row = &self.factor[pick * (pick + 1) / 2..][..=pick];
            let weight = code[pick].1 / Into::<f64>::into(row[pick]);
            for (earlier, &overlap) in code.iter_mut().zip(&row[..pick]) {
                earlier.1 -= weight * Into::<f64>::into(overlap);
            }
            code[pick].1 = weight * length;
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
