//! Scoring probes against an index, exhaustively or from coarse to fine.
//!
//! ```text
//! give every entry a coarse score          (an entry is a template and a side of the probe)
//! repeat, with longer shortlists each time:
//!     compare a sample of the bits of the best entries
//!     compare all the bits of the best of those
//! until there is a clear winner, or no hope of one, or the strategy allows no more
//! ```
//!
//! Entries only ever move on to a later stage, so a longer shortlist repeats no work.

use std::collections::HashSet;

use fearless_simd::dispatch;

use super::coarse::{CoarseProbe, FACES, Sweep};
use super::encode::{Buffers, Encoder};
use super::index::Index;
use super::probe::Effort;
use super::score::Side;
use crate::Result;
use crate::image::extract::Extractor;
use crate::image::{Plane, Shape};
use crate::runtime::error::ensure;
use crate::runtime::parallel;
use crate::runtime::simd::level;

/// Rough costs of one entry at each stage, in nanoseconds, as criterion measures them.
const COARSE_NANOS: usize = 300;
const SAMPLE_NANOS: usize = 10_000;
const EXACT_NANOS: usize = 40_000;
/// Scores have a column for every owner number, so the numbers must stay modest.
const MAX_OWNERS: usize = 1 << 24;

// The rest were chosen for the least work that loses under 0.2 points to exhaustive search, with
// ORL and Yale B among LFW's people; benches/test_search.py measures that loss.
/// The first shortlist has this many entries, plus a third of the square root of their number: the
/// right one sinks further among more rivals, but far less than in proportion.
const SHORTLIST: usize = 8;
/// The rounds that are tried, in turn, until one settles the matter. The first finds nearly every
/// match that is strong enough for a gallery to accept.
const ROUNDS: [Round; 3] = [
    Round { sweep: Sweep::Quick, shortlists: 1, finalists: 3, hopeless: f32::NEG_INFINITY },
    Round { sweep: Sweep::Close, shortlists: 3, finalists: 5, hopeless: 0.11 },
    Round { sweep: Sweep::Close, shortlists: 6, finalists: 10, hopeless: f32::INFINITY },
];
/// The two estimates err in different ways, so a sample's score keeps this much of the coarse one.
const COARSE_SHARE: f32 = 0.5;
/// A winner with this score is clear. A lower one must lead the person in place `CROWD`, by this
/// share of what it falls short.
const CLEAR_SCORE: f32 = 0.3;
const LEAD_PER_SHORTFALL: f32 = 1.5;
const CROWD: usize = 3;
/// Below this, no side of a template comes near a gallery's floor.
const FAINT_SCORE: f32 = 0.15;
/// Up to this many templates, the close sweep costs too little to do without.
const FEW: usize = 4 * FACES;

/// In a cascade the `top` best people are compared exactly, by the entries that came out best at
/// the stage before. The others get the score of the last stage that they reached, moved to lie
/// just below everybody who went further.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    /// One round, which finds nearly every match that is strong enough to accept.
    Quick {
        top: usize,
    },
    /// Wider and wider while the winner is in doubt.
    Cascade {
        top: usize,
    },
    Exhaustive,
}

struct Round {
    sweep: Sweep,
    /// How many times the first shortlist is sampled, in all.
    shortlists: usize,
    /// Entries compared exactly, in all, besides the best of each of the top people.
    finalists: usize,
    /// If the best score is still below this, a wider search would hardly ever find the person.
    hopeless: f32,
}

#[derive(Clone, Copy)]
struct Candidate {
    score: f32,
    /// Twice the template's position, plus one for the mirrored probe.
    entry: u32,
}

/// The candidates that have got as far as each stage: coarse, sampled and exact.
type Stages = [Vec<Candidate>; 3];

/// Gives each probe a score for every owner number, or -∞ where it has no template.
///
/// ```
/// use facecore_kernels::elastic::{Encoder, Index, Search, Strategy, Template};
/// use facecore_kernels::image::{Stack, extract::Extractor};
///
/// let faces = ndarray::Array3::from_shape_simple_fn((2, 96, 80), || fastrand::u8(..));
/// let mut bytes = vec![0; 2 * size_of::<Template>()];
/// Encoder::new((96, 80))?.extract_all(Stack::U8(faces.view()), &mut bytes)?;
/// let index = Index::default().with(bytemuck::cast_slice(&bytes));
/// let search = Search::new(&index, &[0, 1], 2, (96, 80), Strategy::Cascade { top: 1 })?;
/// let mut scores = [0.0; 4];
/// search.extract_all(Stack::U8(faces.view()), &mut scores)?;
/// assert!(scores[0] > scores[1] && scores[3] > scores[2]);
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
pub struct Search<'a> {
    index: &'a Index,
    owners: &'a [u32],
    columns: usize,
    wanted: &'a [u32],
    encoder: Encoder,
    strategy: Strategy,
}

impl<'a> Search<'a> {
    /// `owners` has a number below `columns` for each template, and `shape` is the probes'.
    pub fn new(
        index: &'a Index,
        owners: &'a [u32],
        columns: usize,
        shape: Shape,
        strategy: Strategy,
    ) -> Result<Self> {
        ensure!(!index.is_empty(), "nobody is enrolled");
        ensure!(owners.len() == index.len(), "each template needs one owner");
        ensure!(columns <= MAX_OWNERS, "an index holds at most {MAX_OWNERS} people");
        let highest = owners.iter().fold(0, |highest, &owner| highest.max(owner));
        ensure!((highest as usize) < columns, "an owner's number is past the last column");
        Ok(Self { index, owners, columns, wanted: &[], encoder: Encoder::new(shape)?, strategy })
    }

    /// Also compares these owners exactly, however they fare in the early stages.
    pub fn wanting(self, wanted: &'a [u32]) -> Self {
        Self { wanted, ..self }
    }

    fn entries(&self) -> usize {
        2 * self.index.len()
    }

    fn owner(&self, candidate: &Candidate) -> usize {
        self.owners[candidate.entry as usize / 2] as usize
    }

    fn rescore(
        &self,
        candidates: &mut [Candidate],
        sides: &[Side; 2],
        effort: Effort,
    ) -> Result<()> {
        let (nanos, earlier) = match effort {
            Effort::Sample => (SAMPLE_NANOS, COARSE_SHARE),
            Effort::Exact => (EXACT_NANOS, 0.0),
        };
        let work = |_: &mut (), candidate: &mut Candidate| {
            let entry = candidate.entry as usize;
            let score = sides[entry % 2].score(self.index.template(entry / 2), effort);
            candidate.score = score + earlier * candidate.score;
            Ok(())
        };
        // By side, so that one probe at a time is in the first-level cache.
        candidates.sort_unstable_by_key(|candidate| (candidate.entry % 2, candidate.entry));
        parallel::for_each(candidates.iter_mut(), nanos / 2, || (), work)
    }

    fn all_entries(&self) -> Vec<Candidate> {
        (0..self.entries() as u32).map(|entry| Candidate { score: 0.0, entry }).collect()
    }

    /// Gives a coarse score to every entry, and keeps it for the candidates.
    fn sweep(&self, candidates: &mut [Candidate], probe: &CoarseProbe, sweep: Sweep) -> Result<()> {
        let mut scores = vec![[[0.0; FACES]; 2]; self.index.blocks.len()];
        let work = |_: &mut (), (block, sides): (usize, &mut [[f32; FACES]; 2])| {
            let count = FACES.min(self.index.len() - block * FACES);
            let block = &self.index.blocks[block].coarse;
            *sides = dispatch!(level(), simd => probe.score(simd, block, count, sweep));
            Ok(())
        };
        parallel::for_each(scores.iter_mut().enumerate(), 2 * FACES * COARSE_NANOS, || (), work)?;
        for Candidate { score, entry } in candidates {
            let (position, side) = (*entry as usize / 2, *entry as usize % 2);
            *score = scores[position / FACES][side][position % FACES];
        }
        Ok(())
    }

    fn cascade(&self, top: usize, rounds: &[Round], sides: &[Side; 2]) -> Result<Stages> {
        let top = top.min(self.columns).max(CROWD);
        let probe = CoarseProbe::new(sides.each_ref().map(|side| &side.codes));
        let mut stages = [self.all_entries(), Vec::new(), Vec::new()];
        let shortlist = SHORTLIST + self.entries().isqrt() / 3;
        let mut swept = None;
        for round in rounds {
            let sweep = if self.index.len() <= FEW { Sweep::Close } else { round.sweep };
            // No order is needed among entries that will all move on.
            if self.entries() > round.shortlists * shortlist && swept.replace(sweep) != Some(sweep)
            {
                self.sweep(&mut stages[0], &probe, sweep)?;
            }
            let quotas = [(round.shortlists * shortlist, 2 * top), (round.finalists, top)];
            for (from, effort) in [Effort::Sample, Effort::Exact].into_iter().enumerate() {
                let mut chosen = self.promote(&mut stages, from, quotas[from]);
                self.rescore(&mut chosen, sides, effort)?;
                stages[from + 1].append(&mut chosen);
            }
            self.try_other_side(&mut stages, sides)?;
            if self.is_settled(&stages[2], round) {
                break;
            }
        }
        Ok(stages)
    }

    /// Makes the leader's score that of its better side, as a decision may turn on it.
    fn try_other_side(&self, stages: &mut Stages, sides: &[Side; 2]) -> Result<()> {
        let best = stages[2].iter().max_by(|a, b| a.score.total_cmp(&b.score));
        let Some(other) = best.filter(|it| it.score > FAINT_SCORE).map(|it| it.entry ^ 1) else {
            return Ok(());
        };
        let [coarse, sampled, exact] = stages;
        for stage in [sampled, coarse] {
            let mut found: Vec<_> = stage.extract_if(.., |it| it.entry == other).collect();
            self.rescore(&mut found, sides, Effort::Exact)?;
            exact.append(&mut found);
        }
        Ok(())
    }

    /// Takes the best candidates out of a stage, until the later ones have `count` entries and
    /// `people` people between them, and the best of each wanted owner.
    fn promote(
        &self,
        stages: &mut Stages,
        from: usize,
        (count, people): (usize, usize),
    ) -> Vec<Candidate> {
        let (stage, later) = stages[from..].split_first_mut().expect("there are three stages");
        let later = later.iter().flatten();
        let worst_first =
            |a: &Candidate, b: &Candidate| a.score.total_cmp(&b.score).then(b.entry.cmp(&a.entry));
        let left = stage.len().saturating_sub(count.saturating_sub(later.clone().count()));
        if left < stage.len() {
            stage.select_nth_unstable_by(left, worst_first);
        }
        let mut chosen = stage.split_off(left);
        let mut seen: HashSet<_> = later.chain(&chosen).map(|it| self.owner(it)).collect();
        if seen.len() < people {
            stage.sort_unstable_by(worst_first);
            for at in (0..stage.len()).rev() {
                if seen.len() < people && seen.insert(self.owner(&stage[at])) {
                    chosen.push(stage.swap_remove(at));
                }
            }
        }
        if from == 0 {
            let is_wanted = |it: &mut Candidate| self.wanted.contains(&(self.owner(it) as u32));
            chosen.extend(stage.extract_if(.., is_wanted));
        }
        for owner in self.wanted.iter().map(|&owner| owner as usize).filter(|it| !seen.contains(it))
        {
            let theirs = (0..stage.len()).filter(|&at| self.owner(&stage[at]) == owner);
            let best = theirs.max_by(|&a, &b| worst_first(&stage[a], &stage[b]));
            chosen.extend(best.map(|at| stage.swap_remove(at)));
        }
        chosen
    }

    /// When the early stages lose the right entry, the finalists are all chance matches, with
    /// low scores that lie close together.
    fn is_settled(&self, finalists: &[Candidate], round: &Round) -> bool {
        let (mut people, mut seen) = (finalists.to_vec(), HashSet::new());
        people.sort_by(|a, b| b.score.total_cmp(&a.score));
        people.retain(|it| seen.insert(self.owner(it)));
        let (best, crowd) = (people[0].score, people[people.len().min(CROWD) - 1].score);
        best < round.hopeless || best - crowd >= (CLEAR_SCORE - best) * LEAD_PER_SHORTFALL
    }

    /// Gives each owner the best score of the last stage that they reached.
    fn record(&self, stages: &Stages, out: &mut [f32]) {
        out.fill(f32::NEG_INFINITY);
        let mut lowest = None;
        for stage in stages.iter().rev() {
            let is_new = |it: &&Candidate| out[self.owner(it)] == f32::NEG_INFINITY;
            let new: Vec<_> = stage.iter().filter(is_new).collect();
            let best = new.iter().fold(f32::NEG_INFINITY, |best, it| best.max(it.score));
            let drop = lowest.map_or(0.0, |lowest: f32| best - lowest + 1e-4);
            for candidate in &new {
                let score = &mut out[self.owner(candidate)];
                *score = score.max(candidate.score - drop);
            }
            lowest = new.iter().map(|it| out[self.owner(it)]).chain(lowest).reduce(f32::min);
        }
    }
}

impl Extractor for Search<'_> {
    type Item = f32;
    type Scratch = Buffers;

    fn input_shape(&self) -> Shape {
        self.encoder.input_shape()
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.columns]
    }

    fn scratch(&self) -> Buffers {
        self.encoder.scratch()
    }

    fn nanos(&self) -> usize {
        let each = if self.strategy == Strategy::Exhaustive { EXACT_NANOS } else { COARSE_NANOS };
        2 * self.encoder.nanos() + self.entries() * each
    }

    fn extract(&self, image: &mut Plane, buffers: &mut Buffers, out: &mut [f32]) -> Result<()> {
        let sides = Side::both(&self.encoder, image, buffers);
        let stages = match self.strategy {
            Strategy::Quick { top } => self.cascade(top, &ROUNDS[..1], &sides)?,
            Strategy::Cascade { top } => self.cascade(top, &ROUNDS, &sides)?,
            Strategy::Exhaustive => {
                let mut all = self.all_entries();
                self.rescore(&mut all, &sides, Effort::Exact)?;
                [Vec::new(), Vec::new(), all]
            }
        };
        self.record(&stages, out);
        Ok(())
    }
}
