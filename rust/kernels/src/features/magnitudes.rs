//! Gabor and circular Gabor magnitudes, sampled or summarised over blocks.
//!
//! ```text
//! for each filter:
//!     map = |filter * image|
//!     keep every step-th pixel of it, or the mean and deviation of each block
//! ```

use std::f64::consts::PI;
use std::sync::Arc;

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::Result;
use crate::bank::{Bank, Filter, Response, Workspace};
use crate::image::extract::{Extractor, original_scale};
use crate::image::{Plane, Shape};
use crate::runtime::error::within;
use crate::runtime::parallel;
use crate::runtime::simd::{LANES, level, write_run};

const MAX_SCALES: usize = 8;

#[inline(always)]
fn magnitude<S: Simd>(simd: S, response: &Response, y: usize, strip: usize) -> f32x16<S> {
    let (re, im) = response.run(simd, y, strip);
    re.mul_add(re, im * im).sqrt()
}

fn circular_bank(shape: Shape, scales: usize, step: usize) -> Result<Arc<Bank>> {
    within("scales", scales, 1..=MAX_SCALES)?;
    Bank::cached((0..scales).map(|scale| Filter::Circular { scale }).collect(), shape, step)
}

/// Magnitudes at every `step`-th pixel, one map per filter.
///
/// ```
/// use facecore_kernels::features::magnitudes::Magnitudes;
/// use facecore_kernels::image::{Stack, extract::Extractor};
///
/// let stripes = ndarray::Array3::from_shape_fn((1, 8, 8), |(_, _, x)| [9, 0, 0, 9][x % 4]);
/// let mut out = [0.0; 2];
/// Magnitudes::gabor((8, 8), 1, 2, 8)?.extract_all(Stack::U8(stripes.view()), &mut out)?;
/// assert!(out[0] > 100.0 * out[1]); // Only the wave that crosses the stripes answers.
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub struct Magnitudes {
    pub bank: Arc<Bank>,
    filter_axes: Vec<usize>,
}

impl Magnitudes {
    /// Maps `(scales, orientations, height / step, width / step)`.
    pub fn gabor(shape: Shape, scales: usize, orientations: usize, step: usize) -> Result<Self> {
        within("scales", scales, 1..=MAX_SCALES)?;
        within("orientations", orientations, 1..=32)?;
        let filter = |index: usize| Filter::Gabor {
            scale: index / orientations,
            angle: PI * (index % orientations) as f64 / orientations as f64,
        };
        let bank = Bank::cached((0..scales * orientations).map(filter).collect(), shape, step)?;
        Ok(Self { bank, filter_axes: vec![scales, orientations] })
    }

    /// Maps `(scales, height / step, width / step)`.
    pub fn circular(shape: Shape, scales: usize, step: usize) -> Result<Self> {
        Ok(Self { bank: circular_bank(shape, scales, step)?, filter_axes: vec![scales] })
    }

    #[simd]
    fn sample<S: Simd>(
        &self,
        simd: S,
        gain: f32,
        work: &mut Workspace,
        out: &mut [f32],
    ) -> Result<()> {
        let (height, width) = self.bank.output_shape();
        for (filter, map) in out.chunks_exact_mut(height * width).enumerate() {
            parallel::checkpoint()?;
            let mut response = self.bank.respond(simd, filter, work);
            // From the right, since the last strip overhangs into the first.
            for strip in (0..width.div_ceil(LANES)).rev() {
                response.finish(simd, strip);
                for y in 0..height {
                    let run = magnitude(simd, &response, y, strip) * gain;
                    write_run(map, y * width + strip * LANES, run.into());
                }
            }
        }
        Ok(())
    }
}

impl Extractor for Magnitudes {
    type Item = f32;
    type Scratch = Workspace;

    fn input_shape(&self) -> Shape {
        self.bank.input_shape()
    }

    fn output_shape(&self) -> Vec<usize> {
        let (height, width) = self.bank.output_shape();
        [&self.filter_axes[..], &[height, width]].concat()
    }

    fn scratch(&self) -> Workspace {
        self.bank.workspace()
    }

    fn extract(&self, image: &mut Plane, work: &mut Workspace, out: &mut [f32]) -> Result<()> {
        let gain = original_scale(image)?;
        dispatch!(level(), simd => {
            self.bank.transform(simd, image, work);
            self.sample(simd, gain, work, out)
        })
    }
}

/// Circular Gabor magnitudes as `(2 * scales, height / block, width / block)`: each scale's
/// block means, then each scale's block standard deviations.
///
/// ```
/// use facecore_kernels::features::magnitudes::BlockStatistics;
/// use facecore_kernels::image::{Stack, extract::Extractor};
///
/// let (flat, mut out) = (ndarray::Array3::from_elem((1, 4, 4), 200), [0.0; 2]);
/// BlockStatistics::new((4, 4), 1, 4)?.extract_all(Stack::U8(flat.view()), &mut out)?;
/// assert!(out[0] > 1000.0 * out[1]); // A mean, and no deviation.
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub struct BlockStatistics {
    bank: Arc<Bank>,
    scales: usize,
    block: usize,
}

impl BlockStatistics {
    pub fn new(shape: Shape, scales: usize, block: usize) -> Result<Self> {
        let bank = circular_bank(shape, scales, 1)?;
        within(
            &format!("on {}x{} images, block", shape.0, shape.1),
            block,
            1..=shape.0.min(shape.1),
        )?;
        Ok(Self { bank, scales, block })
    }

    #[simd]
    fn summarize<S: Simd>(
        &self,
        simd: S,
        gain: f32,
        work: &mut Workspace,
        out: &mut [f32],
    ) -> Result<()> {
        let ((height, width), block) = (self.input_shape(), self.block);
        let (rows, across, strips) = (height / block, width / block, width.div_ceil(LANES));
        let mut columns = [vec![[0.0; LANES]; rows * strips], vec![[0.0; LANES]; rows * strips]];
        let (means, deviations) = out.split_at_mut(out.len() / 2);
        let maps =
            means.chunks_exact_mut(rows * across).zip(deviations.chunks_exact_mut(rows * across));
        for (scale, (means, variances)) in maps.enumerate() {
            parallel::checkpoint()?;
            let mut response = self.bank.respond(simd, scale, work);
            for strip in 0..strips {
                response.finish(simd, strip);
                for row in 0..rows {
                    (columns[0][row * strips + strip], columns[1][row * strips + strip]) =
                        column_moments(simd, &response, row * block, block, strip);
                }
            }
            let rows = means.chunks_exact_mut(across).zip(variances.chunks_exact_mut(across));
            for (row, (means, variances)) in rows.enumerate() {
                let columns =
                    columns.each_ref().map(|moments| moments[row * strips..].as_flattened());
                // With the papers' size as a constant, the compiler vectorises across blocks.
                match block {
                    4 => merge_columns(4, columns, means, variances),
                    _ => merge_columns(block, columns, means, variances),
                }
            }
        }
        means.iter_mut().for_each(|mean| *mean *= gain);
        deviations.iter_mut().for_each(|value| *value = value.max(0.0).sqrt() * gain);
        Ok(())
    }
}

/// The means and variances of a row of blocks, from those of its columns.
#[inline(always)]
fn merge_columns(block: usize, columns: [&[f32]; 2], means: &mut [f32], variances: &mut [f32]) {
    let share = (block as f32).recip();
    let blocks = columns[0].chunks_exact(block).zip(columns[1].chunks_exact(block));
    for ((mean, variance), (columns, within)) in means.iter_mut().zip(variances).zip(blocks) {
        *mean = columns.iter().sum::<f32>() * share;
        let between: f32 = columns.iter().map(|column| (column - *mean).powi(2)).sum();
        *variance = (between + within.iter().sum::<f32>()) * share;
    }
}

/// Mean and variance down `rows` rows of a strip. Sums are taken about the first row, since
/// magnitudes vary too little for plain sums of squares in `f32`.
#[inline(always)]
fn column_moments<S: Simd>(
    simd: S,
    response: &Response,
    top: usize,
    rows: usize,
    strip: usize,
) -> ([f32; LANES], [f32; LANES]) {
    let first = magnitude(simd, response, top, strip);
    let (mut sum, mut squares) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
    for y in top + 1..top + rows {
        let offset = magnitude(simd, response, y, strip) - first;
        (sum, squares) = (sum + offset, offset.mul_add(offset, squares));
    }
    let share = (rows as f32).recip();
    let offset = sum * share;
    ((first + offset).into(), (squares * share - offset * offset).into())
}

impl Extractor for BlockStatistics {
    type Item = f32;
    type Scratch = Workspace;

    fn input_shape(&self) -> Shape {
        self.bank.input_shape()
    }

    fn output_shape(&self) -> Vec<usize> {
        let (height, width) = self.input_shape();
        vec![2 * self.scales, height / self.block, width / self.block]
    }

    fn scratch(&self) -> Workspace {
        self.bank.workspace()
    }

    fn extract(&self, image: &mut Plane, work: &mut Workspace, out: &mut [f32]) -> Result<()> {
        let gain = original_scale(image)?;
        dispatch!(level(), simd => {
            self.bank.transform(simd, image, work);
            self.summarize(simd, gain, work, out)
        })
    }
}
