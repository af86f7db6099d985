//! Atoms made ready for coding: unit length, packed in panels, with their Gram matrix.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2};

use super::algebra::{PANEL, Real, Vector, combine, load, store};
use super::picks::load_unit;
use crate::Result;
use crate::runtime::error::{ensure, within};
use crate::runtime::parallel;
use crate::runtime::simd::{Aligned, LANES, level, transpose};

/// The Gram matrix of this many atoms takes 1.6 GB in `f32`.
pub const MAX_ATOMS: usize = 20_000;

/// Refuses too many atoms, or empty ones.
pub fn check_atoms<T>(atoms: ArrayView2<T>) -> Result<()> {
    within("the number of atoms", atoms.nrows(), 1..=MAX_ATOMS)?;
    ensure!(atoms.ncols() > 0, "the atoms are empty");
    Ok(())
}

pub struct Dictionary<T> {
    pub(super) count: usize,
    pub(super) features: usize,
    /// Unit atoms, in rows of [`Self::pitch`].
    pub(super) atoms: Aligned<T>,
    pub(super) lengths: Vec<f64>,
    /// The same atoms as columns.
    panels: Aligned<T>,
    /// Rows of [`Self::width`].
    pub(super) gram: Aligned<T>,
}

impl<T: Real> Dictionary<T> {
    /// Prepares the rows of `atoms`.
    pub fn new(atoms: ArrayView2<T>) -> Result<Self> {
        check_atoms(atoms)?;
        let (count, features) = atoms.dim();
        let pitch = features.next_multiple_of(PANEL);
        let mut unit = Aligned::try_zeros(count * pitch)?;
        let mut lengths = Vec::with_capacity(count);
        for (index, row) in unit.chunks_exact_mut(pitch).enumerate() {
            lengths.push(
                dispatch!(level(), simd => load_unit(simd, atoms.row(index), row, "atom", index))?,
            );
        }
        let (panels, gram) = (Aligned::zeros(0), Aligned::zeros(0));
        let mut dictionary = Self { count, features, atoms: unit, lengths, panels, gram };
        dictionary.panels = dispatch!(level(), simd => dictionary.pack(simd))?;
        dictionary.gram = dictionary.gram_matrix()?;
        Ok(dictionary)
    }

    /// Transposes the atoms a square of registers at a time.
    #[simd]
    fn pack<S: Simd>(&self, simd: S) -> Result<Aligned<T>> {
        let (mut panels, lanes) =
            (Aligned::try_zeros(self.width() * self.features)?, Vector::<S, T>::LEN);
        for (block, rows) in self.atoms.chunks(lanes * self.pitch()).enumerate() {
            let (panel, column) = (block * lanes / PANEL, block * lanes % PANEL);
            let panel =
                &mut panels.as_chunks_mut::<PANEL>().0[panel * self.features..][..self.features];
            for (part, out) in panel.chunks_mut(lanes).enumerate() {
                let mut tile = [Vector::<S, T>::splat(simd, T::zero()); LANES];
                for (vector, row) in tile.iter_mut().zip(rows.chunks_exact(self.pitch())) {
                    *vector = load(simd, row, part * lanes);
                }
                for (vector, out) in transpose(tile).into_iter().zip(out) {
                    store::<S, T>(vector, out, column);
                }
            }
        }
        Ok(panels)
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The atoms at unit length.
    pub fn unit_atoms(&self) -> Array2<T> {
        Array2::from_shape_fn((self.count, self.features), |(atom, x)| self.atom(atom)[x])
    }

    pub(super) fn pitch(&self) -> usize {
        self.features.next_multiple_of(PANEL)
    }

    pub(super) fn width(&self) -> usize {
        self.count.next_multiple_of(PANEL)
    }

    pub(super) fn atom(&self, index: usize) -> &[T] {
        &self.atoms[index * self.pitch()..][..self.pitch()]
    }

    fn gram_matrix(&self) -> Result<Aligned<T>> {
        let width = self.width();
        let mut gram = Aligned::try_zeros(self.count * width)?;
        let blocks = gram.chunks_mut(PANEL * width).zip(self.atoms.chunks(PANEL * self.pitch()));
        let upper = |_: &mut (), (block, (out, rows)): (usize, (&mut [T], &[T]))| {
            dispatch!(level(), simd => self.correlate(simd, rows, block, out));
            Ok(())
        };
        parallel::for_each(blocks.enumerate(), width * self.features / 2, || (), upper)?;
        for top in (PANEL..self.count).step_by(PANEL) {
            parallel::checkpoint()?;
            let (above, below) = gram.split_at_mut(top * width);
            // In strips narrow enough that the rows they are read from stay in cache.
            for (strip, above) in above.chunks_exact(16 * width).enumerate() {
                for (x, row) in (top..top + PANEL).zip(below.chunks_exact_mut(width)) {
                    let column = above.chunks_exact(width).map(|row| row[x]);
                    row[16 * strip..].iter_mut().zip(column).for_each(|(to, from)| *to = from);
                }
            }
        }
        Ok(gram)
    }

    /// Dot products of `rows` with the atoms from panel `first` on, into rows of [`Self::width`].
    #[simd]
    pub(super) fn correlate<S: Simd>(&self, simd: S, rows: &[T], first: usize, out: &mut [T]) {
        let count = rows.len() / self.pitch();
        let panels = self.panels.as_chunks().0.chunks_exact(self.features);
        for (index, panel) in panels.enumerate().skip(first) {
            let out = &mut out[index * PANEL..];
            // As many sums at once as the registers hold.
            let done = match S::f32s::LEN {
                16 => self.correlate_by::<S, 6, 4>(simd, rows, 0..count, panel, out),
                _ => self.correlate_by::<S, 6, 2>(simd, rows, 0..count, panel, out),
            };
            let done = self.correlate_by::<S, 2, 4>(simd, rows, done..count, panel, out);
            self.correlate_by::<S, 1, 4>(simd, rows, done..count, panel, out);
        }
    }

    /// Does `N` rows by `V` vectors at a time, and returns the first row left over.
    #[inline(always)]
    fn correlate_by<S: Simd, const N: usize, const V: usize>(
        &self,
        simd: S,
        rows: &[T],
        mut todo: std::ops::Range<usize>,
        panel: &[[T; PANEL]],
        out: &mut [T],
    ) -> usize {
        let lanes = Vector::<S, T>::LEN;
        while todo.len() >= N {
            let weights: [_; N] = std::array::from_fn(|n| &rows[(todo.start + n) * self.pitch()..]);
            for column in (0..PANEL).step_by(V * lanes) {
                let sums = combine::<S, T, N, V>(simd, weights, panel, column);
                for (row, sums) in (todo.start..).zip(sums) {
                    let out = &mut out[row * self.width() + column..];
                    for (v, sum) in sums.into_iter().enumerate() {
                        store::<S, T>(sum, out, v * lanes);
                    }
                }
            }
            todo.start += N;
        }
        todo.start
    }
}
