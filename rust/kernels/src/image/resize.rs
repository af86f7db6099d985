//! Resampling: area averaging when shrinking, linear interpolation when enlarging.
//!
//! ```text
//! each new row = a weighted sum of the old rows near it
//! each new column = the same, of those new rows' columns
//! ```

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::Result;
use crate::image::extract::{Extractor, original_scale};
use crate::image::{Plane, Shape, check_shape};
use crate::runtime::simd::{LANES, level, transpose, write_run};

/// For each output position along one axis, the inputs it averages and their weights.
struct Windows {
    taps: usize,
    weights: Vec<(usize, f32)>,
}

impl Windows {
    /// Each input counts by its overlap with a window at least one pixel wide.
    fn new(from: usize, to: usize) -> Self {
        let ratio = from as f64 / to as f64;
        let width = ratio.max(1.0);
        let taps = width.ceil() as usize + usize::from(!from.is_multiple_of(to));
        let window = |index: usize| {
            let start = (index as f64 + 0.5) * ratio - width / 2.0;
            (0..taps).map(move |tap| {
                let left = start.floor() + tap as f64;
                let overlap = (left + 1.0).min(start + width) - left.max(start);
                ((left as usize).min(from - 1), (overlap.max(0.0) / width) as f32)
            })
        };
        Self { taps, weights: (0..to).flat_map(window).collect() }
    }
}

/// Resamples images of one shape to another, in the units of their pixels.
///
/// ```
/// use facecore_kernels::image::{Stack, extract::Extractor, resize::Resize};
///
/// let (image, mut out) = (ndarray::array![[[0, 4, 8, 8]]], [0.0; 2]);
/// Resize::new((1, 4), (1, 2))?.extract_all(Stack::U8(image.view()), &mut out)?;
/// assert_eq!(out, [2.0, 8.0]);
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub struct Resize {
    from: Shape,
    to: Shape,
    rows: Windows,
    columns: Windows,
}

impl Resize {
    pub fn new(from: Shape, to: Shape) -> Result<Self> {
        check_shape(from)?;
        check_shape(to)?;
        let (rows, columns) = (Windows::new(from.0, to.0), Windows::new(from.1, to.1));
        Ok(Self { from, to, rows, columns })
    }

    pub(crate) fn apply(&self, image: &Plane, lines: &mut [f32], out: &mut [f32]) {
        if self.from == self.to {
            out.copy_from_slice(image.pixels());
        } else {
            dispatch!(level(), simd => self.resample(simd, image, lines, out));
        }
    }

    /// Works on `LANES` output rows at a time, turned on their side so that both directions
    /// are sums of whole vectors.
    #[simd]
    fn resample<S: Simd>(&self, simd: S, image: &Plane, lines: &mut [f32], out: &mut [f32]) {
        let zero = f32x16::splat(simd, 0.0);
        let columns = lines.as_chunks_mut::<LANES>().0;
        let bands = self.rows.weights.chunks(LANES * self.rows.taps);
        for (band, out) in bands.zip(out.chunks_mut(LANES * self.to.1)) {
            for (strip, columns) in columns.chunks_exact_mut(LANES).enumerate() {
                let mut tile = [zero; LANES];
                for (sum, window) in tile.iter_mut().zip(band.chunks_exact(self.rows.taps)) {
                    for &(y, weight) in window {
                        *sum = image.run(simd, y, strip * LANES).mul_add(weight, *sum);
                    }
                }
                for (column, turned) in columns.iter_mut().zip(transpose(tile)) {
                    *column = turned.into();
                }
            }
            // Right to left, so that what a run spills into the next row is overwritten.
            let strips = self.columns.weights.chunks(LANES * self.columns.taps);
            for (strip, windows) in strips.enumerate().rev() {
                let mut tile = [zero; LANES];
                for (sum, window) in tile.iter_mut().zip(windows.chunks_exact(self.columns.taps)) {
                    for &(x, weight) in window {
                        *sum = f32x16::load_array(simd, columns[x]).mul_add(weight, *sum);
                    }
                }
                let starts = (strip * LANES..out.len()).step_by(self.to.1);
                for (at, row) in starts.zip(transpose(tile)) {
                    write_run(out, at, row.into());
                }
            }
        }
    }
}

impl Extractor for Resize {
    type Item = f32;
    type Scratch = Vec<f32>;

    fn input_shape(&self) -> Shape {
        self.from
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.to.0, self.to.1]
    }

    fn scratch(&self) -> Vec<f32> {
        vec![0.0; self.from.1.next_multiple_of(LANES) * LANES]
    }

    fn nanos(&self) -> usize {
        self.from.0 * self.from.1 / 2
    }

    fn extract(&self, image: &mut Plane, lines: &mut Vec<f32>, out: &mut [f32]) -> Result<()> {
        let scale = original_scale(image)?;
        self.apply(image, lines, out);
        out.iter_mut().for_each(|pixel| *pixel *= scale);
        Ok(())
    }
}
