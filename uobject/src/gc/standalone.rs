//! The objects that an outer keeps though no property refers to them.

use crate::handle::{Obj, Object};
use crate::realm::{Heap, ObjectFlags, Siblings, Slot, Status};

/// A walk over the objects inside one outer. It can pause, since a package may have millions.
#[derive(Clone)]
pub(super) struct Walk {
    outer: Obj<Object>,
    next: Option<Obj<Object>>,
    /// Whether the outer is known to be reachable, and not only on the way to an object that stands alone.
    is_reached: bool,
}

impl Walk {
    pub fn inside(outer: Obj<Object>) -> Walk {
        Walk { outer, next: None, is_reached: true }
    }

    /// Looks at up to `limit` objects. Adds those that are kept to `kept`, and what is left to do to `walks`.
    pub fn advance(self, heap: &Heap, limit: usize, kept: &mut Vec<Obj<Object>>, walks: &mut Vec<Walk>) {
        let Some(outer) = heap.find(self.outer) else { return };
        let resumed = self.next.and_then(|next| heap.find(next)).filter(|next| next.outer() == Some(outer));
        let first = resumed.or_else(|| outer.first_inner(Siblings::OldestFirst));
        let mut ring = std::iter::successors(first, |slot| slot.next_sibling(Siblings::OldestFirst));
        for inner in ring.by_ref().take(limit).filter(|inner| !inner.is(Status::PART)) {
            // A default subobject goes with its outer, so it is no reason to keep that.
            if inner.stands_alone() && (self.is_reached || !inner.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)) {
                kept.push(inner.handle());
            } else if inner.is(Status::KEEPS) {
                walks.push(Walk { is_reached: false, ..Walk::inside(inner.handle()) });
            }
        }
        walks.extend(ring.next().map(|next| Walk { next: Some(next.handle()), ..self }));
    }
}

/// Adds all that `outer` keeps.
pub(super) fn add_kept(heap: &Heap, outer: Slot<'_>, kept: &mut Vec<Obj<Object>>) {
    let mut walks = Vec::from_iter(outer.is(Status::KEEPS).then(|| Walk::inside(outer.handle())));
    while let Some(walk) = walks.pop() {
        walk.advance(heap, usize::MAX, kept, &mut walks);
    }
}
