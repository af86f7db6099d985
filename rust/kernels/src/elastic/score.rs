//! From the cells' fits to one score.
//!
//! ```text
//! for each cell:
//!     evidence = fit - a cost for strain - a cost for each trait that the two faces share
//! score = ln(mean(exp(rate * evidence))) / rate
//! ```
//!
//! Two strangers who share a blur, a mask or a studio fit well in just those cells where both
//! have high traits, so taking those off leaves what is particular to the person.

use std::sync::OnceLock;

use super::align::Alignment;
use super::encode::{Buffers, Encoder};
use super::probe::{Effort, Padded, Probe};
use super::template::{CELLS, Cells, TRAIT_RANGES, TRAITS, Template, mirror_cell};
use crate::Result;
use crate::image::extract::Extractor;
use crate::image::{Plane, Stack};
use crate::runtime::error::ensure;

// These come from tools/fit_elastic.py, which uses every second person of each data set.
/// Beyond this fit a cell earns only `SLOPE` as much, since what matches almost bit for bit in
/// two photos is more often a shared pair of glasses than a face.
const KNEE: f32 = 0.4;
const SLOPE: f32 = 0.15;
/// What a pixel of strain costs, and how much of its fit a cell gets back for it.
const STRAIN_COST: f32 = 0.35;
const STRAIN_RELIEF: f32 = 0.69;
/// What each trait costs: for the lesser of the two faces' values, and for the probe's own.
const SHARED_WEIGHTS: [f32; TRAITS] = [0.59, 0.89, -0.18, 1.03];
const PROBE_WEIGHTS: [f32; TRAITS] = [-0.08, 0.05, 0.3, -0.34];
/// A grainy probe earns a little, but only up to a contrast of 0.15, or noise would match anybody.
const PROBE_LIMITS: [u8; TRAITS] = [255, 255, 255, 76];
/// How much more good cells count than bad ones, so that a hidden cell costs little.
const RATE: f32 = 7.0;
/// Puts strangers near 0.07.
const OFFSET: f32 = 0.445;

/// A probe, as it is or mirrored, ready to be scored against templates.
pub(super) struct Side {
    pub codes: Padded,
    /// One for each effort, made when it is first needed.
    probes: [OnceLock<Probe>; 2],
    traits: [Cells<u8>; TRAITS],
}

impl Side {
    /// An image as it is, and mirrored.
    pub fn both(encoder: &Encoder, image: &Plane, buffers: &mut Buffers) -> [Self; 2] {
        let (template, codes) = encoder.encode(image, buffers);
        [false, true].map(|mirrored| {
            let place = |cell| if mirrored { mirror_cell(cell) } else { cell };
            Self {
                codes: Padded::new(|y| codes[y].map(|code| code as u16), mirrored),
                probes: Default::default(),
                traits: template.traits.map(|cells| std::array::from_fn(|cell| cells[place(cell)])),
            }
        })
    }

    pub fn score(&self, template: &Template, effort: Effort) -> f32 {
        soft_maximum(&self.evidence(template, &self.align(template, effort)))
    }

    fn align(&self, template: &Template, effort: Effort) -> Alignment {
        self.probes[effort as usize].get_or_init(|| Probe::new(&self.codes, effort)).align(template)
    }

    fn evidence(&self, template: &Template, alignment: &Alignment) -> Cells<f32> {
        let (fits, strains) = (alignment.fits(), alignment.strains());
        let mut evidence: Cells<f32> = std::array::from_fn(|cell| {
            let fit = fits[cell].min(KNEE + SLOPE * (fits[cell] - KNEE));
            OFFSET + fit - (STRAIN_COST - STRAIN_RELIEF * fit) * strains[cell]
        });
        for (kind, (ours, theirs)) in self.traits.iter().zip(&template.traits).enumerate() {
            let unit = TRAIT_RANGES[kind] / 255.0;
            let (shared, own) = (SHARED_WEIGHTS[kind] * unit, PROBE_WEIGHTS[kind] * unit);
            for (evidence, (ours, theirs)) in evidence.iter_mut().zip(ours.iter().zip(theirs)) {
                *evidence -= shared * f32::from(*ours.min(theirs))
                    + own * f32::from(PROBE_LIMITS[kind].min(*ours));
            }
        }
        evidence
    }
}

fn soft_maximum(evidence: &Cells<f32>) -> f32 {
    (evidence.iter().map(|cell| (RATE * cell).exp()).sum::<f32>() / CELLS as f32).ln() / RATE
}

/// Where one cell went, and how well it fits there.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// Down and right, in pixels of the crop.
    pub shift: (i32, i32),
    /// The bits that differ there, with the cost of the shift.
    pub bits: u8,
    /// The fit, less what a stranger would score.
    pub evidence: f32,
}

/// How a template fits a probe, with the cells laid out as on the probe.
pub struct Explanation {
    pub score: f32,
    /// Row after row.
    pub cells: Cells<Cell>,
}

/// How each template fits the one image in `probe`: as it is, and mirrored.
///
/// ```
/// use facecore_kernels::elastic::{Encoder, explain};
/// use facecore_kernels::image::{Stack, extract::Extractor};
///
/// let face = ndarray::Array3::from_shape_fn((1, 96, 80), |(_, y, x)| (x * x * y % 251) as u8);
/// let mut bytes = vec![0; size_of::<facecore_kernels::elastic::Template>()];
/// Encoder::new((96, 80))?.extract_all(Stack::U8(face.view()), &mut bytes)?;
/// let [plain, mirrored] = &explain(Stack::U8(face.view()), bytemuck::cast_slice(&bytes))?[0];
/// assert!(plain.score > mirrored.score && plain.cells[25].shift == (0, 0));
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub fn explain(probe: Stack, templates: &[Template]) -> Result<Vec<[Explanation; 2]>> {
    let (count, shape) = probe.dim();
    ensure!(count == 1, "a match is explained for one probe at a time");
    let (encoder, mut image) = (Encoder::new(shape)?, Plane::new(shape));
    probe.load(0, &mut image)?;
    let sides = Side::both(&encoder, &image, &mut encoder.scratch());
    let explain_side = |template: &Template, mirrored: bool| {
        let side = &sides[usize::from(mirrored)];
        let alignment = side.align(template, Effort::Exact);
        let evidence = side.evidence(template, &alignment);
        let cells = std::array::from_fn(|place| {
            let cell = if mirrored { mirror_cell(place) } else { place };
            let (down, across) = alignment.shifts[cell];
            let shift = (down, if mirrored { -across } else { across });
            Cell { shift, bits: alignment.bits[cell], evidence: evidence[cell] }
        });
        Explanation { score: soft_maximum(&evidence), cells }
    };
    Ok(templates.iter().map(|it| [false, true].map(|side| explain_side(it, side))).collect())
}
