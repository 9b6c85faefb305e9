//! A read-only view of the object array.
#![forbid(unsafe_code)]

use super::{CHUNK_SLOTS, Heap, ObjectFlags, Slot, with_heap};
use crate::class::Class;
use crate::handle::{Obj, Object};
use crate::name::Name;

/// The current realm's part of the process-wide array of slots.
///
/// Unlike [`objects`](crate::objects), it shows class default objects and their parts too.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let player = new_object::<Actor>(None, "Player", None)?;
/// player.add_to_root();
/// let mut roots = ObjectArray::items_with(ObjectFlags::ROOTED, ObjectFlags::empty());
/// assert!(roots.any(|item| item.object == player.erase() && item.name == "Player"));
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "GUObjectArray", alias = "FUObjectArray")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ObjectArray;

/// What one slot held when it was read.
#[doc(alias = "FUObjectItem")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ObjectItem {
    /// The slot's position in the process-wide array. It may differ from run to run.
    pub index: u32,
    /// How many objects the slot has held, this one included.
    pub generation: u32,
    /// The object.
    pub object: Obj<Object>,
    /// Its class.
    pub class: &'static Class,
    /// Its outer.
    pub outer: Option<Obj<Object>>,
    /// Its name.
    pub name: Name,
    /// Its flags.
    pub flags: ObjectFlags,
    /// Its count.
    pub ref_count: u32,
    /// Whether a guard has it.
    pub is_borrowed: bool,
}

impl ObjectItem {
    fn read(slot: Slot<'_>) -> Self {
        Self {
            index: slot.index(),
            generation: slot.handle().generation().get(),
            object: slot.handle(),
            class: slot.class(),
            outer: slot.outer().map(Slot::handle),
            name: slot.name(),
            flags: slot.flags(),
            ref_count: slot.record().count.get(),
            is_borrowed: slot.is_borrowed(),
        }
    }
}

impl ObjectArray {
    /// The items of all live objects.
    pub fn items() -> impl Iterator<Item = ObjectItem> {
        Self::items_with(ObjectFlags::empty(), ObjectFlags::empty())
    }

    /// The items of the live objects that have all flags of `required` and none of `excluded`.
    pub fn items_with(required: ObjectFlags, excluded: ObjectFlags) -> impl Iterator<Item = ObjectItem> {
        let items: Vec<_> = with_heap(|heap| {
            heap.settle_counts();
            let all = heap.live_slots();
            let wanted = all.filter(|slot| slot.flags().contains(required) && !slot.flags().intersects(excluded));
            wanted.map(ObjectItem::read).collect()
        });
        items.into_iter()
    }

    /// The item of a live object.
    pub fn item<T: ?Sized>(object: Obj<T>) -> Option<ObjectItem> {
        with_heap(|heap| {
            heap.settle_counts();
            heap.find(object.erase()).map(ObjectItem::read)
        })
    }

    /// How many objects are alive. Those that a collection has condemned count until its sweep reaches them.
    pub fn count() -> usize {
        with_heap(Heap::live_count)
    }

    /// How many slots the realm has taken from the array.
    pub fn capacity() -> usize {
        with_heap(|heap| heap.chunk_count() * CHUNK_SLOTS)
    }
}

impl Heap {
    pub fn live_count(&self) -> usize {
        self.classes.iter().map(|storage| storage.live.get()).sum()
    }
}
