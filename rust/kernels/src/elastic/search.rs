//! Scoring probes against an index, exhaustively or by a coarse-to-fine cascade.

use fearless_simd::dispatch;

use super::align::{ALL_PASSES, Alignment, FIRST_PASS, OTHER_PASSES, Passes, Probe};
use super::coarse::{CoarseProbe, FACES};
use super::index::Index;
use super::template::{Buffers, Encoder};
use crate::Result;
use crate::image::extract::Extractor;
use crate::image::{Plane, Shape};
use crate::runtime::error::ensure;
use crate::runtime::parallel;
use crate::runtime::simd::level;

/// Rough costs of one entry: in the coarse stage, and for one pass of the alignment.
const COARSE_NANOS: usize = 120;
const PASS_NANOS: usize = 2_500;
/// Entries that reach the last stage, besides the best of each of the top people.
const FINALISTS: usize = 3;
/// How many times the usual shortlists are tried, in turn, until there is a clear winner.
const QUICK: &[usize] = &[1, 4];
const THOROUGH: &[usize] = &[1, 6, ALL];
/// Every entry goes through the first pass: the coarse stage cannot see the faintest matches.
const ALL: usize = usize::MAX;
/// A winner with this score is clear. A lower one must lead the person in place `CROWD`.
const CLEAR_SCORE: f32 = 0.3;
const LEAD_PER_SHORTFALL: f32 = 0.25;
const CROWD: usize = 3;

/// In a cascade the `top` best people get exact scores. The others get the score of the last
/// stage that they reached, moved to lie just below everybody who went further.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    /// At most one wider run, so that strangers, who never give a clear winner, stay cheap.
    Quick {
        top: usize,
    },
    /// Wider and wider runs while the winner is in doubt.
    Cascade {
        top: usize,
    },
    Exhaustive,
}

#[derive(Clone, Copy)]
struct Candidate {
    score: f32,
    entry: u32,
    /// Which of the alignments in progress is this entry's.
    alignment: u32,
}

/// Gives each probe a score for every owner number, or -∞ where it has no template.
pub struct Search<'a> {
    index: &'a Index,
    encoder: Encoder,
    strategy: Strategy,
}

impl<'a> Search<'a> {
    pub fn new(index: &'a Index, shape: Shape, strategy: Strategy) -> Result<Self> {
        ensure!(index.columns() > 0, "nobody is enrolled");
        Ok(Self { index, encoder: Encoder::new(shape)?, strategy })
    }

    fn entries(&self) -> usize {
        2 * self.index.owners().len()
    }

    fn owner(&self, entry: u32) -> usize {
        self.index.owners()[entry as usize / 2] as usize
    }

    fn align(&self, alignment: &mut Alignment, probe: &Probe, entry: u32, passes: Passes) -> f32 {
        alignment.search(
            probe,
            &self.index.templates()[entry as usize / 2],
            entry % 2 == 1,
            passes,
        );
        alignment.score()
    }

    /// Scores every entry, a block at a time.
    fn scan(
        &self,
        nanos: usize,
        score: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Result<Vec<Candidate>> {
        let mut scores = vec![0.0; self.entries()];
        let work = |_: &mut (), (block, out)| {
            score(block, out);
            Ok(())
        };
        parallel::for_each(scores.chunks_mut(FACES).enumerate(), FACES * nanos, || (), work)?;
        let candidate = |(score, entry)| Candidate { score, entry, alignment: 0 };
        Ok(scores.into_iter().zip(0..).map(candidate).collect())
    }

    fn exhaustive(&self, probe: &Probe, out: &mut [f32]) -> Result<()> {
        let all = self.scan(4 * PASS_NANOS, |block, scores| {
            for (entry, score) in ((block * FACES) as u32..).zip(scores) {
                *score = self.align(&mut Alignment::new(), probe, entry, ALL_PASSES);
            }
        })?;
        self.record(&all, out);
        Ok(())
    }

    fn cascade(
        &self,
        top: usize,
        efforts: &[usize],
        probe: &Probe,
        rough: &CoarseProbe,
        out: &mut [f32],
    ) -> Result<()> {
        let top = top.min(self.index.columns()).max(CROWD);
        let all = self.scan(COARSE_NANOS, |block, scores| {
            dispatch!(level(), simd => rough.score(simd, &self.index.blocks()[block], scores));
        })?;
        for &effort in efforts {
            self.record(&all, out);
            let finalists = self.refine(all.clone(), effort, top, probe, out)?;
            if finalists.len() == all.len() || self.has_clear_winner(&finalists, out) {
                break;
            }
        }
        Ok(())
    }

    /// Takes the most promising entries through one pass, and the best of those through
    /// the rest. Returns these finalists.
    fn refine(
        &self,
        mut candidates: Vec<Candidate>,
        effort: usize,
        top: usize,
        probe: &Probe,
        out: &mut [f32],
    ) -> Result<Vec<Candidate>> {
        // The right entry sinks further among more rivals, but far less than in proportion.
        let usual = 8 + self.entries().isqrt();
        self.shortlist(
            &mut candidates,
            if effort == ALL { self.entries() } else { effort * usual },
            2 * top,
        );
        let mut alignments = vec![Alignment::new(); candidates.len()];
        candidates.iter_mut().zip(0..).for_each(|(candidate, slot)| candidate.alignment = slot);
        for passes in [FIRST_PASS, OTHER_PASSES] {
            if passes == OTHER_PASSES {
                self.shortlist(
                    &mut candidates,
                    if effort == ALL { 4 * usual } else { effort * FINALISTS },
                    top,
                );
            }
            for candidate in &mut candidates {
                parallel::checkpoint()?;
                let alignment = &mut alignments[candidate.alignment as usize];
                candidate.score = self.align(alignment, probe, candidate.entry, passes.clone());
            }
            self.record(&candidates, out);
        }
        Ok(candidates)
    }

    /// When the early stages lose the right entry, the finalists are all chance matches, with
    /// low scores that lie close together.
    fn has_clear_winner(&self, finalists: &[Candidate], scores: &[f32]) -> bool {
        let mut people: Vec<_> = finalists.iter().map(|it| scores[self.owner(it.entry)]).collect();
        people.sort_by(|a, b| b.total_cmp(a));
        people.dedup();
        let crowd = people[people.len().min(CROWD) - 1];
        people[0] - crowd >= (CLEAR_SCORE - people[0]) * LEAD_PER_SHORTFALL
    }

    /// Keeps the best `count` entries, and the best entry of each of the best `people`.
    fn shortlist(&self, candidates: &mut Vec<Candidate>, count: usize, people: usize) {
        if candidates.len() <= count {
            return;
        }
        let best_first =
            |a: &Candidate, b: &Candidate| b.score.total_cmp(&a.score).then(a.entry.cmp(&b.entry));
        candidates.select_nth_unstable_by(count, best_first);
        let mut seen: std::collections::HashSet<_> =
            candidates[..count].iter().map(|kept| self.owner(kept.entry)).collect();
        let mut kept = count;
        if seen.len() < people {
            candidates[count..].sort_unstable_by(best_first);
            for next in count..candidates.len() {
                if seen.len() < people && seen.insert(self.owner(candidates[next].entry)) {
                    candidates.swap(kept, next);
                    kept += 1;
                }
            }
        }
        candidates.truncate(kept);
    }

    /// Gives the candidates' owners their best new score, and moves everybody else below them.
    fn record(&self, candidates: &[Candidate], out: &mut [f32]) {
        let owners = || candidates.iter().map(|candidate| self.owner(candidate.entry));
        owners().for_each(|owner| out[owner] = f32::NEG_INFINITY);
        let best_left = out.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let raise = |out: &mut [f32]| {
            owners()
                .zip(candidates)
                .for_each(|(owner, new)| out[owner] = out[owner].max(new.score));
        };
        raise(out);
        if best_left.is_finite() {
            let worst_kept = owners().map(|owner| out[owner]).fold(f32::INFINITY, f32::min);
            out.iter_mut().for_each(|score| *score += worst_kept - best_left - 1e-4);
            owners().for_each(|owner| out[owner] = f32::NEG_INFINITY);
            raise(out);
        }
    }
}

pub struct Scratch(Buffers, Probe, CoarseProbe);

impl Extractor for Search<'_> {
    type Item = f32;
    type Scratch = Scratch;

    fn input_shape(&self) -> Shape {
        self.encoder.input_shape()
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.index.columns()]
    }

    fn scratch(&self) -> Scratch {
        Scratch(self.encoder.scratch(), Probe::new(), CoarseProbe::new())
    }

    fn nanos(&self) -> usize {
        let each =
            if self.strategy == Strategy::Exhaustive { 4 * PASS_NANOS } else { COARSE_NANOS };
        2 * self.encoder.nanos() + self.entries() * each
    }

    fn extract(&self, image: &mut Plane, scratch: &mut Scratch, out: &mut [f32]) -> Result<()> {
        let Scratch(buffers, probe, rough) = scratch;
        let codes = self.encoder.codes(image, buffers);
        dispatch!(level(), simd => {
            probe.load(simd, codes);
            rough.load(simd, codes);
        });
        out.fill(f32::NEG_INFINITY);
        match self.strategy {
            Strategy::Quick { top } => self.cascade(top, QUICK, probe, rough, out),
            Strategy::Cascade { top } => self.cascade(top, THOROUGH, probe, rough, out),
            Strategy::Exhaustive => self.exhaustive(probe, out),
        }
    }
}
