//! Why an object is alive without anything referring to it.

use std::fmt;
use std::sync::Arc;

use ahash::AHashMap;

use crate::error::{Printable, Result};
use crate::handle::{Obj, Object};
use crate::realm::Anchors;
use crate::realm::{Heap, Hints, ObjectFlags, Slot, Status};
use crate::reflect::{Contents, Tracer};

/// The kind of a root.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Root {
    /// [`add_to_root`](Obj::add_to_root) was called on it.
    Rooted,
    /// It has this many counts outside any property: `Strong`s in Rust code, or autorelease pools.
    Counted(u32),
    /// It was made off the game thread, and still has the `ASYNC` flag.
    Async,
    /// It is a class default object, a part of one, or a package that the realm needs.
    BuiltIn,
    /// A guard has it, or a call of the library is working on it.
    Borrowed,
    /// An [`Anchor`](super::Anchor) or a [`ForeignHeap`](super::ForeignHeap) with this label holds it.
    Anchored(Arc<str>),
    /// It is buried under this label, as by a step of undo history.
    Buried(Arc<str>),
    /// It is a package that holds an edit which has not been saved.
    Unsaved,
}

impl fmt::Display for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Root::Rooted => f.write_str("added to the root set"),
            Root::Counted(counts) => write!(f, "retained {counts}× outside any property, by a `Strong` or a pool"),
            Root::Async => f.write_str("made off the game thread (ASYNC)"),
            Root::BuiltIn => f.write_str("a class default or one of the realm's own"),
            Root::Unsaved => f.write_str("a package with unsaved edits; save it, or end it with `unload_package`"),
            Root::Borrowed => f.write_str("borrowed"),
            Root::Anchored(label) => write!(f, "held by {}", Printable(label)),
            Root::Buried(label) => write!(f, "buried by {}", Printable(label)),
        }
    }
}

/// How many of each object's counts are `Strong`s in properties.
pub(super) struct StoredCounts(AHashMap<Obj<Object>, u32>);

impl StoredCounts {
    pub fn find(heap: &Heap) -> StoredCounts {
        heap.settle_counts();
        let (mut counts, mut tracer) = (AHashMap::<_, u32>::new(), Tracer::new(Contents::STRONG));
        let holders = heap.classes.iter().filter(|storage| storage.contents().contains(Contents::STRONG));
        for slot in holders.flat_map(|storage| heap.slots_of(storage)) {
            slot.trace(&mut tracer);
            tracer.found.drain(..).for_each(|target| *counts.entry(target).or_default() += 1);
        }
        StoredCounts(counts)
    }

    /// The counts on an object that are not in properties.
    fn outside(&self, slot: Slot<'_>) -> u32 {
        slot.record().count.get().saturating_sub(self.0.get(&slot.handle()).copied().unwrap_or(0))
    }
}

/// Whether a slot is a root for a reason other than counts.
#[inline]
pub(super) fn is_flagged_root(slot: Slot<'_>) -> bool {
    slot.flags().intersects(ObjectFlags::ROOTED | ObjectFlags::ASYNC)
        || slot.is(Status::PERMANENT | Status::BURIED | Status::EDITED)
        || slot.hints(Hints::HIDDEN)
}

/// Why a slot that is not killed is a root, if it is one by its own state.
pub(super) fn root_of(heap: &Heap, slot: Slot<'_>, stored: &StoredCounts) -> Option<Root> {
    Some(match stored.outside(slot) {
        _ if slot.is_buried() => Root::Buried(heap.burials.label(slot).unwrap_or_default()),
        _ if slot.flags().contains(ObjectFlags::ROOTED) => Root::Rooted,
        _ if slot.flags().contains(ObjectFlags::ASYNC) => Root::Async,
        _ if slot.is(Status::EDITED) => Root::Unsaved,
        _ if is_flagged_root(slot) => Root::BuiltIn,
        0 => return None,
        counts => Root::Counted(counts),
    })
}

/// The objects that are roots only for the moment: borrowed, or in the hands of the library.
pub(super) fn in_use(heap: &Heap) -> Vec<Slot<'_>> {
    let borrowed = heap.borrows.list().into_iter().map(|(index, _)| heap.slot(index));
    borrowed.chain(heap.barrier.pinned().into_iter().filter_map(|object| heap.find(object))).collect()
}

/// An error if some references cannot be read just now.
pub(super) fn check_readable(heap: &Heap) -> Result<()> {
    heap.check_no_writers()?;
    heap.local(Anchors::check_readable)
}
