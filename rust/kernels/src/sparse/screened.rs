//! Orthogonal matching pursuit for a few signals, which would not repay a Gram matrix.
//!
//! ```text
//! for each pick:
//!     correlate the residual with a copy of the atoms in one byte a value
//!     correlate it exactly with those that rounding leaves a chance of being the best
//! ```
//!
//! Each pick reads every atom, so the time goes on memory, and the copy is a quarter of the size.
//! The picks are still those of exact correlations.

use fearless_simd::{dispatch, f32x16, i8x64, i32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2};

use super::algebra::{PANEL, Real, VECTORS, Vector, add_scaled, copy_row, dot, load, store, tame};
use super::dictionary::{Dictionary, check_atoms};
use super::picks::{Code, Picks, Stop, finite, load_unit, write_codes};
use crate::Result;
use crate::image::Pixel;
use crate::runtime::parallel;
use crate::runtime::simd::{Aligned, level};

/// The products of this many bytes still sum within 32 bits.
const MAX_FEATURES: usize = 1 << 17;
/// Atoms that are screened together.
const ROWS: usize = 4;
/// How many steps a byte can be from its value: a half, and some for floating-point sums.
const MAX_ERROR: f32 = 0.51;

/// Fills `out`, `(signals, atoms)`, with weights on the atoms, in whichever way is quicker for so
/// many signals.
///
/// ```
/// use facecore_kernels::sparse::{Stop, omp};
/// use ndarray::{Array2, array};
///
/// let (atoms, mut codes) = (Array2::<f64>::eye(3), Array2::zeros((1, 3)));
/// omp(array![[0.0, -4.0, 0.1]].view(), atoms.view(), Stop::at(1), codes.view_mut())?;
/// assert!((codes[(0, 1)] + 4.0).abs() < 1e-12 && codes[(0, 2)] == 0.0);
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub fn omp<T: Real>(
    signals: ArrayView2<T>,
    atoms: ArrayView2<T>,
    stop: Stop,
    out: ArrayViewMut2<T>,
) -> Result<()> {
    check_atoms(atoms)?;
    let stop = stop.fitted(signals, atoms.dim())?;
    // A pick here costs about as much as two and a half rows of the Gram matrix.
    if signals.nrows() * stop.n_nonzero > 2 * atoms.nrows() / 5 || atoms.ncols() > MAX_FEATURES {
        return Dictionary::new(atoms)?.omp(signals, stop, out);
    }
    let screen = dispatch!(level(), simd => Screen::new(simd, atoms))?;
    let mut codes = vec![Code::new(); signals.nrows()];
    let work = |pursuit: &mut Result<Pursuit<T>>, (n, code): (usize, &mut Code)| {
        let pursuit = pursuit.as_mut().map_err(|error| error.clone())?;
        *code = dispatch!(level(), simd => pursuit.run(simd, signals.row(n), n))?;
        Ok(())
    };
    let nanos = stop.n_nonzero * atoms.len() / 40;
    parallel::for_each(codes.iter_mut().enumerate(), nanos, || Pursuit::new(&screen, stop), work)?;
    write_codes(codes, &screen.lengths, out)
}

struct Screen<'a, T> {
    atoms: ArrayView2<'a, T>,
    lengths: Vec<f64>,
    /// The unit atoms, each in steps of its own, and those steps. `ROWS` atoms take turns, a panel
    /// at a time.
    bytes: Aligned<i8>,
    steps: Vec<f32>,
    pitch: usize,
}

impl<'a, T: Real> Screen<'a, T> {
    #[simd]
    fn new<S: Simd>(simd: S, atoms: ArrayView2<'a, T>) -> Result<Self> {
        let pitch = atoms.ncols().next_multiple_of(PANEL);
        let mut bytes = Aligned::try_zeros(atoms.nrows().next_multiple_of(ROWS) * pitch)?;
        let (mut atom, mut lengths, mut steps) = (Aligned::zeros(pitch), Vec::new(), Vec::new());
        for index in 0..atoms.nrows() {
            let rows = &mut bytes[index / ROWS * ROWS * pitch..].as_chunks_mut().0[index % ROWS..];
            copy_row(atoms.row(index), &mut atom);
            let (scale, length) = tame(simd, &mut atom);
            lengths.push(finite(scale * Into::<f64>::into(length), "atom", index)?);
            let gain =
                if length > T::zero() { Into::<f64>::into(length.recip()) as f32 } else { 0.0 };
            steps.push(gain * round_to_bytes(simd, &atom, rows.iter_mut().step_by(ROWS)));
        }
        Ok(Self { atoms, lengths, pitch, bytes, steps })
    }

    /// Fills `bounds` with the most that each unit atom's dot product with `vector` can be.
    #[simd]
    fn bound<S: Simd>(&self, simd: S, vector: &[T], bounds: &mut [f32]) {
        let mut bytes = vec![[0; PANEL]; self.pitch / PANEL];
        let step = round_to_bytes(simd, vector, bytes.iter_mut());
        let words: Vec<_> = bytes.iter().map(|run| i8x64::load_array(simd, *run).widen()).collect();
        for (bounds, rows) in
            bounds.chunks_mut(ROWS).zip(self.bytes.chunks_exact(ROWS * self.pitch))
        {
            let mut sums = [i32x16::splat(simd, 0); ROWS];
            for (runs, ours) in rows.as_chunks::<PANEL>().0.as_chunks::<ROWS>().0.iter().zip(&words)
            {
                for (sum, run) in sums.iter_mut().zip(runs) {
                    let theirs = i8x64::load_array(simd, *run).widen();
                    *sum += (theirs.0 * ours.0 + theirs.1 * ours.1).pairwise_widening_add();
                }
            }
            for (bound, sum) in bounds.iter_mut().zip(sums) {
                *bound = sum.reduce_sum() as f32;
            }
        }
        // On either side, each value is off by at most half a step.
        let size =
            bytes.as_flattened().iter().map(|byte| u32::from(byte.unsigned_abs())).sum::<u32>()
                as f32;
        let ours = (self.pitch as f32).sqrt() * MAX_ERROR;
        for (bound, theirs) in bounds.iter_mut().zip(&self.steps) {
            *bound = step * (theirs * (bound.abs() + size * MAX_ERROR) + ours);
        }
    }
}

/// One thread's working memory.
struct Pursuit<'a, T> {
    screen: &'a Screen<'a, T>,
    picks: Picks<T>,
    residual: Aligned<T>,
    /// The orthogonalised picks, row after row.
    basis: Aligned<T>,
    /// The best atom so far and the one being tried, at unit length.
    atom: Aligned<T>,
    rival: Aligned<T>,
    bounds: Vec<f32>,
}

impl<'a, T: Real> Pursuit<'a, T> {
    fn new(screen: &'a Screen<'a, T>, stop: Stop) -> Result<Self> {
        let [residual, atom, rival] = std::array::from_fn(|_| Aligned::zeros(screen.pitch));
        let (basis, bounds) =
            (Aligned::try_zeros(stop.n_nonzero * screen.pitch)?, vec![0.0; screen.steps.len()]);
        Ok(Self { screen, picks: Picks::new(stop), residual, basis, atom, rival, bounds })
    }

    #[simd]
    fn run<S: Simd>(&mut self, simd: S, signal: ArrayView1<T>, index: usize) -> Result<Code> {
        if !self.picks.start(load_unit(simd, signal, &mut self.residual, "signal", index)?) {
            return Ok(Code::new());
        }
        let (pitch, mut overlaps) = (self.screen.pitch, Vec::new());
        loop {
            parallel::checkpoint()?;
            let ((correlation, index), picked) = (self.strongest(simd)?, self.picks.len());
            let (basis, novel) = self.basis.split_at_mut(picked * pitch);
            for earlier in basis.chunks_exact(pitch) {
                overlaps.push(dot(simd, earlier, &self.atom));
            }
            let Some((factor, weight)) = self.picks.offer(index, correlation, overlaps.drain(..))
            else {
                return Ok(self.picks.solve());
            };
            orthogonalize(simd, &self.atom, basis, factor, novel);
            add_scaled(simd, &mut self.residual, -weight, &novel[..pitch]);
        }
    }

    /// Takes the first of the atoms most correlated with the residual, and gives that correlation
    /// and its index.
    #[simd]
    fn strongest<S: Simd>(&mut self, simd: S) -> Result<(T, usize)> {
        self.screen.bound(simd, &self.residual, &mut self.bounds);
        let highest = f32::peak(&self.bounds) as f32;
        let likeliest = self.bounds.iter().position(|&bound| bound == highest).unwrap_or(0);
        let (mut best, mut next) = ((self.correlation(simd, likeliest)?, likeliest), 0);
        self.bounds[likeliest] = -1.0;
        std::mem::swap(&mut self.atom, &mut self.rival);
        loop {
            let floor = Into::<f64>::into(best.0.abs()) as f32;
            let Some(skipped) = self.bounds[next..].iter().position(|&bound| bound >= floor) else {
                return Ok(best);
            };
            let found = (self.correlation(simd, next + skipped)?, next + skipped);
            if (found.0.abs(), best.1) > (best.0.abs(), found.1) {
                best = found;
                std::mem::swap(&mut self.atom, &mut self.rival);
            }
            next = found.1 + 1;
        }
    }

    /// Makes an atom the rival, and gives its dot product with the residual.
    #[inline(always)]
    fn correlation<S: Simd>(&mut self, simd: S, index: usize) -> Result<T> {
        load_unit(simd, self.screen.atoms.row(index), &mut self.rival, "atom", index)?;
        Ok(dot(simd, &self.rival, &self.residual))
    }
}

/// Fills `out` with the unit part of `atom` outside the basis, by its row of the Cholesky factor.
#[inline(always)]
fn orthogonalize<S: Simd, T: Real>(simd: S, atom: &[T], basis: &[T], factor: &[T], out: &mut [T]) {
    let (lanes, gain) = (Vector::<S, T>::LEN, factor[factor.len() - 1].recip());
    for at in (0..atom.len()).step_by(VECTORS * lanes) {
        let mut rest: [_; VECTORS] = std::array::from_fn(|v| load(simd, atom, at + v * lanes));
        for (earlier, &overlap) in basis.chunks_exact(atom.len()).zip(factor) {
            let earlier = &earlier[at..][..VECTORS * lanes];
            for (v, rest) in rest.iter_mut().enumerate() {
                *rest = load(simd, earlier, v * lanes).mul_add(-overlap, *rest);
            }
        }
        for (v, rest) in rest.into_iter().enumerate() {
            store::<S, T>(rest * gain, out, at + v * lanes);
        }
    }
}

/// Rounds values to whole steps, of which the largest has 127, and returns the step. The bytes of
/// each panel come out in another order, which no dot product minds.
#[inline(always)]
fn round_to_bytes<'a, S: Simd, T: Real>(
    simd: S,
    values: &[T],
    bytes: impl Iterator<Item = &'a mut [i8; PANEL]>,
) -> f32 {
    // Adding this leaves the nearest whole number in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let step = (T::peak(values) as f32 / 127.0).max(f32::MIN_POSITIVE);
    for (bytes, values) in bytes.zip(values.as_chunks::<PANEL>().0) {
        let mut packed = u32x16::splat(simd, 0);
        for values in values.as_chunks::<16>().0 {
            let values = f32x16::from_fn(simd, |n| Into::<f64>::into(values[n]) as f32);
            packed = packed >> 8 | values.mul_add(step.recip(), ROUND).to_bits() << 24;
        }
        *bytes = packed.bitcast::<i8x64<S>>().into();
    }
    step
}
