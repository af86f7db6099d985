//! What both kinds of pursuit share: when to stop, and the least-squares fit on the picks.
//!
//! Each pick is orthogonalised against the earlier ones, so its weight is final at once. The
//! weights on the atoms themselves are solved for at the end.

use fearless_simd::prelude::*;
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2};

use super::algebra::{Real, copy_row, normalize};
use crate::runtime::error::{ensure, within};
use crate::{Error, Result};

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

    /// Checked, and held to as many picks as `count` atoms of `features` values allow.
    pub(super) fn fitted<T>(
        self,
        signals: ArrayView2<T>,
        (count, features): (usize, usize),
    ) -> Result<Self> {
        let found = signals.ncols();
        ensure!(found == features, "signals have {found} features but atoms have {features}");
        ensure!(self.n_nonzero > 0, "n_nonzero must be at least 1");
        within("tol", self.tolerance, 0.0..=1.0)?;
        ensure!(self.max_error >= 0.0, "max_error must be at least 0");
        Ok(Self { n_nonzero: self.n_nonzero.min(count).min(features), ..self })
    }
}

/// The atoms that one signal uses, with their weights on the unit atoms.
pub(super) type Code = Vec<(usize, f64)>;

/// Copies a row to a padded slice at unit length, and returns the length that it had.
#[inline(always)]
pub(super) fn load_unit<S: Simd, T: Real>(
    simd: S,
    row: ArrayView1<T>,
    to: &mut [T],
    what: &'static str,
    index: usize,
) -> Result<f64> {
    copy_row(row, to);
    finite(normalize(simd, to), what, index)
}

pub(super) fn finite(length: f64, what: &'static str, index: usize) -> Result<f64> {
    if length.is_finite() { Ok(length) } else { Err(Error::NotFinite { what, index }) }
}

/// Fills `out`, `(signals, atoms)`, with weights on the atoms at their original `lengths`.
pub(super) fn write_codes<T: Real>(
    codes: Vec<Code>,
    lengths: &[f64],
    mut out: ArrayViewMut2<T>,
) -> Result<()> {
    ensure!(out.dim() == (codes.len(), lengths.len()), "the output has the wrong size");
    for (code, mut row) in codes.into_iter().zip(out.rows_mut()) {
        row.fill(T::zero());
        for (atom, weight) in code {
            row[atom] = T::of(weight / lengths[atom]);
            ensure!(row[atom].is_finite(), "atom {atom} is too small beside the signals");
        }
    }
    Ok(())
}

/// One signal's picks so far.
pub(super) struct Picks<T> {
    stop: Stop,
    /// The weights here are those of the signal at unit length, on the orthogonalised picks.
    code: Code,
    /// The Cholesky factor of the picks' Gram matrix, row after row.
    factor: Vec<T>,
    length: f64,
    energy: f64,
}

impl<T: Real> Picks<T> {
    pub fn new(stop: Stop) -> Self {
        Self { stop, code: Code::new(), factor: Vec::new(), length: 0.0, energy: 0.0 }
    }

    /// Begins on a signal of this length, and says whether it needs any atom.
    pub fn start(&mut self, length: f64) -> bool {
        self.code.clear();
        self.factor.clear();
        (self.length, self.energy) = (length, 1.0);
        length > self.stop.max_error
    }

    pub fn len(&self) -> usize {
        self.code.len()
    }

    /// Offers an atom, with its dot products with the residual and with each orthogonalised pick.
    /// If pursuit is to go on, gives its row of the Cholesky factor and its weight.
    #[inline(always)]
    pub fn offer(
        &mut self,
        atom: usize,
        correlation: T,
        overlaps: impl Iterator<Item = T>,
    ) -> Option<(&[T], T)> {
        let start = self.factor.len();
        self.factor.extend(overlaps);
        let novelty = self.factor[start..].iter().fold(T::one(), |rest, &x| rest - x * x);
        let is_rounding = correlation.abs() <= T::epsilon() * T::of(16.0);
        if is_rounding || novelty <= T::epsilon() * T::of(64.0) {
            return None;
        }
        self.factor.push(novelty.sqrt());
        let weight = correlation / novelty.sqrt();
        self.code.push((atom, weight.into()));
        self.energy -= Into::<f64>::into(weight).powi(2);
        let tolerance = (self.stop.max_error / self.length).powi(2).max(self.stop.tolerance);
        // Rounding can take the energy below zero before the residual is gone.
        let is_close = tolerance > 0.0 && self.energy <= tolerance;
        (self.len() < self.stop.n_nonzero && !is_close).then(|| (&self.factor[start..], weight))
    }

    pub fn solve(&self) -> Code {
        let mut code = self.code.clone();
        for pick in (0..code.len()).rev() {
            let row = &self.factor[pick * (pick + 1) / 2..][..=pick];
            let weight = code[pick].1 / Into::<f64>::into(row[pick]);
            for (earlier, &overlap) in code.iter_mut().zip(&row[..pick]) {
                earlier.1 -= weight * Into::<f64>::into(overlap);
            }
            code[pick].1 = weight * self.length;
        }
        code
    }
}
