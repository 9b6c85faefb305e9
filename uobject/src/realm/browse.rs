//! Looking through a realm a piece at a time, for tools that cannot afford to list all of it.
#![forbid(unsafe_code)]

use std::iter::successors;

use super::{CHUNK_SLOTS, Hints, ObjectArray, Slot, with_heap};
use crate::class::Class;
use crate::handle::{Obj, Object};
use crate::store::Siblings;

/// A position of a scan has its class above this bit. Below is how many of that class's slots are to come, or 0 for all.
const CLASS_SHIFT: u32 = 40;

fn first_alive(from: Option<Slot<'_>>) -> Option<Obj<Object>> {
    successors(from, |slot| slot.next_sibling(Siblings::OldestFirst)).find(|slot| slot.is_alive()).map(Slot::handle)
}

/// # Browsing in pieces
impl<T: ?Sized> Obj<T> {
    /// The first of the [inner objects](Self::inner_objects), without listing the others.
    pub fn first_inner(&self) -> Option<Obj<Object>> {
        with_heap(|heap| first_alive(heap.find(self.erase())?.first_inner(Siblings::OldestFirst)))
    }

    /// The object that comes after this one among the inner objects of its outer. A package has none.
    pub fn next_sibling(&self) -> Option<Obj<Object>> {
        with_heap(|heap| first_alive(heap.find(self.erase())?.next_sibling(Siblings::OldestFirst)))
    }

    /// The [`name`](Self::name) as a string. A `Name` lasts as long as the process, and this leaves nothing behind.
    pub fn name_text(&self) -> String {
        self.held_name().to_string()
    }
}

impl ObjectArray {
    /// Up to `limit` objects of the classes that `includes` accepts, and the position at which to go on if there are
    /// more. Start at 0. A call costs in proportion to `limit`, and the realm may change between calls.
    ///
    /// An object that lives through the whole scan is given at least once, and twice only after a collection. Within
    /// a class the newest tend to come first. Class default objects and their parts are left out.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Spark {}
    /// let sparks = [(); 3].map(|()| new_object::<Spark>(None, Name::NONE, None).unwrap().erase());
    /// let (page, next) = ObjectArray::scan(|class| class.is_a::<Spark>(), 0, 2);
    /// assert_eq!(page, [sparks[2], sparks[1]]);
    /// assert_eq!(ObjectArray::scan(|class| class.is_a::<Spark>(), next.unwrap(), 2), (vec![sparks[0]], None));
    /// ```
    pub fn scan(includes: impl Fn(&'static Class) -> bool, from: u64, limit: usize) -> (Vec<Obj<Object>>, Option<u64>) {
        with_heap(|heap| {
            let (first_class, mut found) = ((from >> CLASS_SHIFT) as usize, Vec::new());
            for class in first_class..heap.classes.count() {
                let storage = heap.classes.at(class);
                if !includes(storage.links.class) {
                    continue;
                }
                let chunks = storage.chunks.borrow();
                let left = Some(from % (1 << CLASS_SHIFT)).filter(|&left| left > 0 && class == first_class);
                // Backwards, since the last chunk takes the place of one that is released.
                let end = left.unwrap_or(u64::MAX).min((chunks.len() * CHUNK_SLOTS) as u64) as usize;
                for position in (0..end.div_ceil(CHUNK_SLOTS)).rev() {
                    let Some(chunk) = heap.chunk(chunks[position]).filter(|chunk| !chunk.is_empty()) else { continue };
                    let (start, used) = (position * CHUNK_SLOTS, chunk.used());
                    let offsets = (0..CHUNK_SLOTS.min(end - start)).rev();
                    for offset in offsets.filter(|offset| used[offset / 64] >> (offset % 64) & 1 != 0) {
                        let slot = chunk.slot(offset as u32);
                        if !slot.is_alive() || slot.hints(Hints::HIDDEN | Hints::CONSTRUCTING) {
                            continue;
                        }
                        if found.len() == limit {
                            return (found, Some((class as u64) << CLASS_SHIFT | (start + offset + 1) as u64));
                        }
                        found.push(slot.handle());
                    }
                }
            }
            (found, None)
        })
    }
}
