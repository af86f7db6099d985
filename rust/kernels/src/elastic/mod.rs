//! Elastic matching: each cell of an enrolled face finds its own place in the probe.
//!
//! ```text
//! template(face) = signs of Log-Gabor responses, and a few traits of each cell
//! score(probe, template) = the better, over the probe and its mirror image, of:
//!     for each cell of the template:
//!         find the shift at which the fewest bits differ
//!         evidence = how well it fits there - what a stranger would score in such a cell
//!     a soft maximum of the cells' evidence
//! ```
//!
//! `encode` makes the bits, `probe` lays them out, `align` finds the shifts, `score` weighs the
//! evidence, and `search` does that for a whole index, with `coarse` and `sample` to pass over
//! most of it.

mod align;
mod coarse;
mod encode;
mod index;
mod pairs;
mod probe;
mod sample;
mod score;
mod search;
mod template;
#[cfg(test)]
mod tests;

pub use encode::Encoder;
pub use index::Index;
pub use score::{Cell, Explanation, explain};
pub use search::{Search, Strategy};
pub use template::{CELL_GRID, CROP, TEMPLATE, Template};
