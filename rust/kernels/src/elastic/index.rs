//! The enrolled templates.
//!
//! An index never changes. Adding or dropping templates gives a new one that shares all its
//! untouched blocks with the old, so searches take no lock, and neither a fork nor a signal
//! handler can find one held.

use std::sync::Arc;

use bytemuck::Zeroable;

use super::coarse::{self, FACES};
use super::template::Template;
use crate::Result;
use crate::runtime::error::ensure;

#[derive(Clone)]
pub(super) struct Block {
    pub coarse: coarse::Block,
    templates: Vec<Template>,
}

/// Templates in order.
///
/// ```
/// use facecore_kernels::elastic::{Index, Template};
///
/// let three = Index::default().with(&[Template::from_samples(&[[0; 40]; 48]); 3]);
/// assert_eq!((three.take(&[2, 0])?.len(), three.len()), (2, 3));
/// # Ok::<(), facecore_kernels::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Index {
    pub(super) blocks: Vec<Arc<Block>>,
    len: usize,
}

impl Index {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn template(&self, position: usize) -> &Template {
        &self.blocks[position / FACES].templates[position % FACES]
    }

    /// This index with `templates` at its end.
    pub fn with(&self, templates: &[Template]) -> Self {
        let mut index = self.clone();
        for template in templates {
            index.set(index.len, template);
            index.len += 1;
        }
        index
    }

    /// The templates at `positions`. Only those that change their place are copied.
    pub fn take(&self, positions: &[u32]) -> Result<Self> {
        let is_inside = |&position: &u32| (position as usize) < self.len;
        ensure!(positions.iter().all(is_inside), "a position is past the end of the index");
        let mut index = self.clone();
        for (to, &from) in positions.iter().enumerate() {
            if to != from as usize {
                index.set(to, self.template(from as usize));
            }
        }
        index.len = positions.len();
        index.blocks.truncate(index.len.div_ceil(FACES));
        Ok(index)
    }

    fn set(&mut self, position: usize, template: &Template) {
        if position / FACES == self.blocks.len() {
            let templates = vec![Template::zeroed(); FACES];
            self.blocks.push(Arc::new(Block { coarse: Zeroable::zeroed(), templates }));
        }
        let block = Arc::make_mut(&mut self.blocks[position / FACES]);
        block.templates[position % FACES] = *template;
        block.coarse.store(position % FACES, template);
    }
}
