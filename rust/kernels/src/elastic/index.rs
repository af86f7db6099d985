//! The enrolled templates.

use super::coarse::{self, Block, FACES};
use super::template::{Template, mirror};
use crate::Result;
use crate::runtime::error::ensure;
use crate::runtime::simd::Aligned;

/// Scores have a column for every owner number, so the numbers must stay modest.
const MAX_OWNERS: u32 = 1 << 24;

/// Templates, each with the number of the person who owns it.
///
/// Template `n` is searched as two *entries*: `2n` as it is, and `2n + 1` mirrored.
pub struct Index {
    templates: Vec<Template>,
    owners: Vec<u32>,
    columns: usize,
    coarse: Aligned<u8>,
}

impl Default for Index {
    fn default() -> Self {
        Self { templates: Vec::new(), owners: Vec::new(), columns: 0, coarse: Aligned::zeros(0) }
    }
}

impl Index {
    pub fn templates(&self) -> &[Template] {
        &self.templates
    }

    pub fn owners(&self) -> &[u32] {
        &self.owners
    }

    /// One more than the highest owner number ever added.
    pub fn columns(&self) -> usize {
        self.columns
    }

    pub(super) fn blocks(&self) -> &[Block] {
        bytemuck::cast_slice(&self.coarse)
    }

    pub fn add(&mut self, templates: &[Template], owners: &[u32]) -> Result<()> {
        ensure!(templates.len() == owners.len(), "each template needs one owner");
        let highest = owners.iter().max().copied();
        ensure!(highest < Some(MAX_OWNERS), "an index holds at most {MAX_OWNERS} people");
        let first = self.templates.len();
        self.templates.extend(templates);
        self.owners.extend(owners);
        self.columns = self.columns.max(highest.map_or(0, |owner| owner as usize + 1));
        self.fit_blocks();
        (first..self.templates.len()).for_each(|index| self.store_coarse(index));
        Ok(())
    }

    /// Drops an owner's templates by moving the last ones into their places.
    pub fn remove(&mut self, owner: u32) {
        for index in (0..self.owners.len()).rev() {
            if self.owners[index] == owner {
                self.owners.swap_remove(index);
                self.templates.swap_remove(index);
                if index < self.owners.len() {
                    self.store_coarse(index);
                }
            }
        }
        self.fit_blocks();
    }

    fn fit_blocks(&mut self) {
        self.coarse.resize((2 * self.owners.len()).div_ceil(FACES) * size_of::<Block>());
    }

    fn store_coarse(&mut self, index: usize) {
        let block = &mut bytemuck::cast_slice_mut(&mut self.coarse)[2 * index / FACES];
        coarse::store(block, 2 * index % FACES, &self.templates[index]);
        coarse::store(block, 2 * index % FACES + 1, &mirror(&self.templates[index]));
    }
}
