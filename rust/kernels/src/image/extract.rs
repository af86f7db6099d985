//! Running one feature extractor over a stack of images.

use crate::Result;
use crate::image::{Plane, Shape, Stack, check_shape};
use crate::runtime::error::ensure;
use crate::runtime::parallel;

/// A plan that turns images of one shape into arrays of one shape.
pub trait Extractor: Sync {
    type Item: Send;
    /// Working memory, made once per thread.
    type Scratch;

    fn input_shape(&self) -> Shape;
    fn output_shape(&self) -> Vec<usize>;
    fn scratch(&self) -> Self::Scratch;

    /// Fills `out`, and may overwrite `image`.
    fn extract(
        &self,
        image: &mut Plane,
        scratch: &mut Self::Scratch,
        out: &mut [Self::Item],
    ) -> Result<()>;

    /// A rough cost of one image; see [`parallel`].
    fn nanos(&self) -> usize {
        6 * self.input_shape().0 * self.input_shape().1
    }

    /// Fills `out` with the features of every image, in order.
    fn extract_all(&self, images: Stack, out: &mut [Self::Item]) -> Result<()> {
        let (count, shape) = images.dim();
        let len: usize = self.output_shape().iter().product();
        check_shape(shape)?;
        ensure!(shape == self.input_shape(), "the images do not have the planned shape");
        ensure!(out.len() == count * len, "the output does not have the planned size");
        parallel::for_each(
            out.chunks_exact_mut(len).enumerate(),
            self.nanos(),
            || (Plane::unloaded(shape), self.scratch()),
            |(plane, scratch), (index, out)| {
                images.load(index, plane)?;
                self.extract(plane, scratch, out)
            },
        )
    }
}

/// The factor that restores an image's own scale, for features that keep it.
pub(crate) fn original_scale(image: &Plane) -> Result<f32> {
    ensure!(image.peak <= 1e30, "pixel values over 1e30 do not fit a float32 result");
    Ok(image.peak as f32)
}
