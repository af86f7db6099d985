//! One K-SVD iteration: code the signals, then refit each atom to what the others leave.
//!
//! ```text
//! codes = omp(signals, atoms)
//! for each atom:
//!     rest = the residuals of the signals that use it, with its own share put back
//!     atom, its weights = the best rank-one fit to rest
//! replace the unused atoms by the worst residuals
//! ```

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2};

use super::algebra::{Real, add_scaled, copy_row, dot, normalize};
use super::picks::Code;
use super::{Dictionary, Stop};
use crate::Result;
use crate::runtime::parallel;
use crate::runtime::simd::{Aligned, level};

/// Power iterations allowed for the exact update; only near-equal singular values need as many,
/// and then either direction fits as well.
const MAX_POWER_STEPS: usize = 200;
/// Atoms with a cosine this high are one atom twice.
const REPEAT: f64 = 0.99;
/// An atom is rare if the average one has this many times its users.
const RARITY: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AtomUpdate {
    /// The best rank-1 fit, by power iteration to convergence.
    Exact,
    /// One step of that iteration.
    Approximate,
}

/// Returns the new atoms, at unit length. Unused atoms are replaced; with `prune`, so are those
/// that are rarely used or repeat another, which is the way out of most local minima.
///
/// ```
/// use facecore_kernels::sparse::{AtomUpdate, ksvd_step};
/// use ndarray::array;
///
/// let (signals, atoms) = (array![[3.0f64, 4.0], [6.0, 8.0]], array![[1.0, 0.0]]);
/// let atoms = ksvd_step(signals.view(), atoms.view(), 1, AtomUpdate::Exact, false)?;
/// assert!((atoms[(0, 1)] - 0.8).abs() < 1e-9);
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub fn ksvd_step<T: Real>(
    signals: ArrayView2<T>,
    atoms: ArrayView2<T>,
    n_nonzero: usize,
    update: AtomUpdate,
    prune: bool,
) -> Result<Array2<T>> {
    let mut dictionary = Dictionary::new(atoms)?;
    let codes = dictionary.encode(signals, Stop::at(n_nonzero))?;
    let mut residuals = residuals(signals, &dictionary, &codes)?;
    let mut users = vec![Vec::new(); dictionary.count];
    for (signal, code) in codes.iter().enumerate() {
        code.iter().for_each(|&(atom, weight)| users[atom].push((signal, T::of(weight))));
    }
    let pitch = dictionary.pitch();
    let mut next = Aligned::zeros(pitch);
    let steps = if update == AtomUpdate::Exact { MAX_POWER_STEPS } else { 1 };
    // In order: each atom is fitted to what the updated ones before it leave.
    for (atom, users) in dictionary.atoms.chunks_exact_mut(pitch).zip(&mut users) {
        parallel::checkpoint()?;
        dispatch!(level(), simd => refit(simd, atom, users, &mut residuals, &mut next, steps));
    }
    let wasted = if prune {
        redundant(&dictionary, &users)
    } else {
        users.iter().map(Vec::is_empty).collect()
    };
    dispatch!(level(), simd => revive(simd, &mut dictionary, &wasted, &mut residuals));
    Ok(dictionary.unit_atoms())
}

fn residuals<T: Real>(
    signals: ArrayView2<T>,
    dictionary: &Dictionary<T>,
    codes: &[Code],
) -> Result<Aligned<T>> {
    let pitch = dictionary.pitch();
    let mut residuals = Aligned::try_zeros(codes.len() * pitch)?;
    let subtract = |_: &mut (), (first, rows): (usize, &mut [T])| {
        for (signal, row) in (32 * first..).zip(rows.chunks_exact_mut(pitch)) {
            copy_row(signals.row(signal), row);
            dispatch!(level(), simd => for &(atom, weight) in &codes[signal] {
                add_scaled(simd, row, T::of(-weight), dictionary.atom(atom));
            });
        }
        Ok(())
    };
    let nanos = pitch * codes.first().map_or(0, Code::len);
    parallel::for_each(residuals.chunks_mut(32 * pitch).enumerate(), nanos, || (), subtract)?;
    Ok(residuals)
}

/// Fits one atom and its users' weights to their residuals with the atom's share put back.
#[simd]
fn refit<S: Simd, T: Real>(
    simd: S,
    atom: &mut [T],
    users: &mut [(usize, T)],
    residuals: &mut [T],
    next: &mut [T],
    steps: usize,
) {
    let pitch = atom.len();
    next.fill(T::zero());
    for &(signal, weight) in users.iter() {
        let residual = &mut residuals[signal * pitch..][..pitch];
        add_scaled(simd, residual, weight, atom);
        add_scaled(simd, next, weight, residual);
    }
    for step in 1..=steps {
        if normalize(simd, next) == 0.0 {
            next.copy_from_slice(atom);
        }
        add_scaled(simd, atom, -T::one(), next);
        let is_last = step == steps || dot(simd, atom, atom) <= T::epsilon() * T::of(1e-3);
        atom.copy_from_slice(next);
        next.fill(T::zero());
        for (signal, weight) in users.iter_mut() {
            let residual = &mut residuals[*signal * pitch..][..pitch];
            *weight = dot(simd, residual, atom);
            if is_last {
                add_scaled(simd, residual, -*weight, atom);
            } else {
                add_scaled(simd, next, *weight, residual);
            }
        }
        if is_last {
            return;
        }
    }
}

/// Whether each atom is rarely used, or repeats an earlier one that no other has been dropped for.
fn redundant<T: Real>(dictionary: &Dictionary<T>, users: &[Vec<(usize, T)>]) -> Vec<bool> {
    let rare = users.iter().map(Vec::len).sum::<usize>() / (RARITY * users.len());
    let mut is_wasted: Vec<_> = users.iter().map(|users| users.len() <= rare).collect();
    let mut is_paired = is_wasted.clone();
    for (atom, row) in dictionary.gram.chunks_exact(dictionary.width()).enumerate() {
        if is_paired[atom] || T::peak(&row[..atom]) < REPEAT {
            continue;
        }
        let repeats = |&other: &usize| !is_paired[other] && row[other].abs() >= T::of(REPEAT);
        if let Some(other) = (0..atom).find(repeats) {
            (is_wasted[atom], is_paired[atom], is_paired[other]) = (true, true, true);
        }
    }
    is_wasted
}

/// Points each wasted atom at one of the worst residuals.
#[simd]
fn revive<S: Simd, T: Real>(
    simd: S,
    dictionary: &mut Dictionary<T>,
    is_wasted: &[bool],
    residuals: &mut [T],
) {
    let pitch = dictionary.pitch();
    let mut worst: Vec<(f64, &mut [T])> = Vec::new();
    for row in residuals.chunks_exact_mut(pitch) {
        worst.push((dot(simd, row, row).into(), row));
    }
    worst.sort_by(|a, b| b.0.total_cmp(&a.0));
    let atoms = dictionary.atoms.chunks_exact_mut(pitch).zip(is_wasted);
    for ((atom, _), (_, residual)) in atoms.filter(|(_, is_wasted)| **is_wasted).zip(worst) {
        if normalize(simd, residual) > 0.0 {
            atom.copy_from_slice(residual);
        }
    }
}
