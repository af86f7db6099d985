//! Elastic matching: each cell of an enrolled face finds its own place in the probe.

mod align;
mod coarse;
mod index;
mod search;
mod template;

pub use align::{CELL_GRID, Cell, Explanation, explain};
pub use index::Index;
pub use search::{Search, Strategy};
pub use template::{CROP, Encoder, TEMPLATE, Template};
