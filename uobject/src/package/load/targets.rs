//! From an object's position in a document to its handle.
//!
//! A reference may lead anywhere, so in a large package each look into the list of objects misses the cache.
//! Objects that were created in a row have consecutive slots, and one handle then stands for a block of them.

use crate::handle::{Obj, Object};

const BLOCK: usize = 64;

/// The first handle of each block of objects that is such a row.
#[derive(Default)]
pub(super) struct Rows(Vec<Option<Obj<Object>>>);

#[inline]
fn along_row(first: Obj<Object>, steps: usize) -> Obj<Object> {
    Obj::from_parts(first.index().wrapping_add(steps as u32), first.generation())
}

impl Rows {
    pub fn of(objects: &[Obj<Object>]) -> Rows {
        let first_of_row = |block: &[Obj<Object>]| {
            block.iter().enumerate().all(|(steps, object)| *object == along_row(block[0], steps)).then(|| block[0])
        };
        Rows(objects.chunks_exact(BLOCK).map(first_of_row).collect())
    }

    #[inline]
    pub fn get(&self, position: usize) -> Option<Obj<Object>> {
        self.0.get(position / BLOCK)?.map(|first| along_row(first, position % BLOCK))
    }
}
