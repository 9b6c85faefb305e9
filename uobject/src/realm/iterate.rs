//! Loops over the objects of a class.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::Location;

use ahash::AHashMap;

use self::sealed::Sealed;
use super::{ClassStorage, Gate, Heap, Hints, OnExit, Slot, or_panic, with_heap};
use crate::class::{Class, ObjectType};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::store::{Visit, prefetch_header};

/// Lets a loop pass over what was created after it began, without a snapshot.
#[derive(Default)]
pub(super) struct Visits {
    running: Cell<usize>,
    begun: Cell<u64>,
    /// For each slot that is `NEWBORN`, how many loops had begun.
    births: RefCell<AHashMap<u32, u64>>,
    /// For each object that was buried during a loop, the loops that began while it lay buried.
    absences: RefCell<AHashMap<Obj<Object>, Vec<Range<u64>>>>,
}

impl Visits {
    pub fn note_birth(&self, slot: Slot<'_>) {
        if self.running.get() > 0 {
            slot.set_hint(Hints::NEWBORN, true);
            self.births.borrow_mut().insert(slot.index(), self.begun.get());
        }
    }

    pub fn note_burial(&self, slot: Slot<'_>) {
        if self.running.get() > 0 {
            let later_loops = self.begun.get() + 1..u64::MAX;
            self.absences.borrow_mut().entry(slot.handle()).or_default().push(later_loops);
        }
    }

    /// A loop that began before the burial still owes the object its turn.
    pub fn note_revival(&self, slot: Slot<'_>) {
        match self.absences.borrow_mut().get_mut(&slot.handle()).and_then(|absences| absences.last_mut()) {
            Some(loops) => {
                loops.end = self.begun.get() + 1;
                slot.set_hint(Hints::NEWBORN, true);
                // No loop has the serial 0, so this only lists the slot for `end_visit`.
                self.births.borrow_mut().entry(slot.index()).or_insert(0);
            }
            None => self.note_birth(slot),
        }
    }

    /// Whether a loop visits a slot of which something is unusual.
    pub fn includes(&self, slot: Slot<'_>, visit: Visit) -> bool {
        slot.is_alive()
            && !slot.hints(Hints::HIDDEN | Hints::CONSTRUCTING)
            && !(slot.hints(Hints::NEWBORN) && self.began_without(slot, visit.serial))
    }

    fn began_without(&self, slot: Slot<'_>, serial: u64) -> bool {
        let was_buried = |absences: &Vec<Range<u64>>| absences.iter().any(|loops| loops.contains(&serial));
        self.births.borrow().get(&slot.index()).is_some_and(|&birth| birth >= serial)
            || self.absences.borrow().get(&slot.handle()).is_some_and(was_buried)
    }
}

impl Heap {
    fn storages_of<T: ObjectType + ?Sized>(&self) -> impl Iterator<Item = &ClassStorage> {
        self.classes.iter().filter(|storage| T::includes(storage.links.class))
    }

    /// All live objects, with hidden ones. No user code may run between items.
    pub fn live_slots(&self) -> impl Iterator<Item = Slot<'_>> {
        self.classes.iter().flat_map(|storage| self.slots_of(storage))
    }

    /// The objects of exactly one class that are alive or buried. No user code may run between items.
    pub fn slots_even_buried<'h>(&'h self, storage: &'h ClassStorage) -> impl Iterator<Item = Slot<'h>> {
        self.used_slots_of(storage).filter(|slot| slot.is_alive() || slot.is_buried())
    }

    fn used_slots_of<'h>(&'h self, storage: &'h ClassStorage) -> impl Iterator<Item = Slot<'h>> {
        (0..)
            .map_while(|position| self.chunk(*storage.chunks.borrow().get(position)?))
            .flat_map(|chunk| chunk.used_slots())
    }

    /// The live objects of exactly one class, with hidden ones. No user code may run between items.
    pub fn slots_of<'h>(&'h self, storage: &'h ClassStorage) -> impl Iterator<Item = Slot<'h>> {
        self.used_slots_of(storage).filter(|slot| slot.is_alive())
    }

    #[inline]
    fn each_chunk<T: ObjectType + ?Sized>(
        &self,
        at: &'static Location<'static>,
        mut f: impl FnMut(u32, Visit) -> Result<()>,
    ) -> Result<()> {
        let visits = &self.visits;
        visits.begun.update(|begun| begun + 1);
        visits.running.update(|running| running + 1);
        self.set_gate(Gate::VISITING, true);
        let _done = OnExit(|| self.end_visit());
        let visit = Visit { serial: visits.begun.get(), at };
        for storage in self.storages_of::<T>() {
            let length = storage.chunks.borrow().len();
            for position in 0..length {
                let chunks = storage.chunks.borrow();
                // The processor cannot guess where the next chunks lie.
                chunks.get(position + 2).inspect(|&&after_next| prefetch_header(after_next));
                chunks.get(position + 1).and_then(|&next| self.chunk(next)).inspect(|next| next.prefetch_start());
                let first_index = chunks[position];
                drop(chunks);
                f(first_index, visit)?;
            }
        }
        Ok(())
    }

    fn end_visit(&self) {
        self.visits.running.update(|running| running - 1);
        if self.visits.running.get() == 0 {
            self.set_gate(Gate::VISITING, false);
            if !self.visits.absences.borrow().is_empty() {
                self.visits.absences.take();
            }
            let mut births = self.visits.births.borrow_mut();
            if !births.is_empty() {
                std::mem::take(&mut *births).keys().for_each(|&index| self.slot(index).set_hint(Hints::NEWBORN, false));
            }
        }
    }

    fn visible<'h>(&'h self, storage: &'h ClassStorage) -> impl Iterator<Item = Slot<'h>> {
        self.slots_of(storage).filter(|slot| !slot.hints(Hints::HIDDEN | Hints::CONSTRUCTING))
    }
}

/// Every object that is a `T`, without class default objects and their parts.
///
/// It yields what existed when it was called and is still alive when its turn comes: class by
/// class, in an order that is the same on every run.
#[doc(alias = "TObjectIterator")]
pub fn objects<T: ObjectType + ?Sized>() -> impl Iterator<Item = Obj<T>> {
    let all: Vec<Obj<T>> = with_heap(|heap| {
        heap.storages_of::<T>().flat_map(|storage| heap.visible(storage)).filter_map(Slot::typed).collect()
    });
    all.into_iter().filter(Obj::is_alive)
}

impl Class {
    /// Like [`objects`], for a class that is chosen at run time.
    #[doc(alias = "GetObjectsOfClass")]
    pub fn objects(&'static self) -> impl Iterator<Item = Obj<Object>> {
        let all: Vec<_> = with_heap(|heap| {
            let storages = heap.classes.iter().filter(|storage| storage.links.class.derives_from(self));
            storages.flat_map(|storage| heap.visible(storage)).map(Slot::handle).collect()
        });
        all.into_iter().filter(Obj::is_alive)
    }

    /// How many objects of exactly this class the current realm has, without class default objects
    /// and their parts. Those that a collection has condemned count until its sweep reaches them.
    pub fn object_count(&'static self) -> usize {
        with_heap(|heap| heap.classes.get(self).map_or(0, |storage| storage.live.get() - storage.hidden.get()))
    }
}

/// What a callback that may fail returns: `()`, or a [`Result`]. The trait is sealed.
pub trait Outcome: sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        fn into_result(self) -> crate::error::Result<()>;
    }
}

impl Outcome for () {}

impl sealed::Sealed for () {
    #[inline]
    fn into_result(self) -> Result<()> {
        Ok(())
    }
}

impl Outcome for Result<()> {}

impl sealed::Sealed for Result<()> {
    #[inline]
    fn into_result(self) -> Result<()> {
        self
    }
}

/// Calls `f` with each of [`objects`] and its value, straight from the slabs.
///
/// `f` may create, destroy and borrow other objects.
///
/// # Panics
/// If one of the objects is mutably borrowed.
#[inline]
#[track_caller]
pub fn for_each<T: ObjectType + ?Sized>(f: impl FnMut(Obj<T>, &T)) {
    or_panic(try_for_each::<T>(f));
}

/// Like [`for_each`], with each value borrowed mutably.
///
/// # Panics
/// If one of the objects is borrowed.
#[inline]
#[track_caller]
pub fn for_each_mut<T: ObjectType + ?Sized>(f: impl FnMut(Obj<T>, &mut T)) {
    or_panic(try_for_each_mut::<T>(f));
}

/// The closure of [`try_for_each`]: any that takes a handle and its value, and returns an [`Outcome`].
pub trait Visitor<T: ?Sized>: FnMut(Obj<T>, &T) -> Self::Outcome {
    #[doc(hidden)]
    type Outcome: Outcome;
}

impl<T: ?Sized, R: Outcome, F: FnMut(Obj<T>, &T) -> R> Visitor<T> for F {
    type Outcome = R;
}

/// The closure of [`try_for_each_mut`]: like a [`Visitor`], with the value borrowed mutably.
pub trait VisitorMut<T: ?Sized>: FnMut(Obj<T>, &mut T) -> Self::Outcome {
    #[doc(hidden)]
    type Outcome: Outcome;
}

impl<T: ?Sized, R: Outcome, F: FnMut(Obj<T>, &mut T) -> R> VisitorMut<T> for F {
    type Outcome = R;
}

/// Like [`for_each`], without the panic. `f` may return a `Result`.
///
/// # Errors
/// The first borrow conflict or error of `f`. The objects before it have been visited.
#[inline]
#[track_caller]
pub fn try_for_each<T: ObjectType + ?Sized>(mut f: impl Visitor<T>) -> Result<()> {
    let at = Location::caller();
    with_heap(|heap| {
        heap.each_chunk::<T>(at, |chunk, visit| {
            heap.visit(chunk, visit, |object, value| f(object, value).into_result())
        })
    })
}

/// Like [`for_each_mut`], without the panic. `f` may return a `Result`.
///
/// # Errors
/// The first borrow conflict or error of `f`. The objects before it have been visited.
#[inline]
#[track_caller]
pub fn try_for_each_mut<T: ObjectType + ?Sized>(mut f: impl VisitorMut<T>) -> Result<()> {
    let at = Location::caller();
    with_heap(|heap| {
        heap.each_chunk::<T>(at, |chunk, visit| {
            heap.visit_mut(chunk, visit, |object, value| f(object, value).into_result())
        })
    })
}
