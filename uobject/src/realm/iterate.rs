//! Loops over the objects of a class.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::Location;

use self::sealed::Sealed;
use super::{ClassStorage, Gate, Heap, Hints, Site, Slot, or_panic, with_heap};
use crate::class::{Class, ObjectType, UClass};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::hashing::RealmMap;
use crate::store::{Chunks, Handles, Visit, prefetch_header};

/// Lets a loop pass over what was created after it began, without a snapshot.
#[derive(Default)]
pub(super) struct Visits {
    running: Cell<usize>,
    begun: Cell<u64>,
    /// For each slot that is `NEWBORN`, how many loops had begun.
    births: RefCell<RealmMap<u32, u64>>,
    /// For each object that was buried during a loop, the loops that began while it lay buried.
    absences: RefCell<RealmMap<Obj<Object>, Vec<Range<u64>>>>,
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

    pub fn used_slots_of<'h>(&'h self, storage: &'h ClassStorage) -> impl Iterator<Item = Slot<'h>> {
        (0..)
            .map_while(|position| self.chunk(*storage.chunks.borrow().get(position)?))
            .flat_map(|chunk| chunk.used_slots())
    }

    /// The live objects of exactly one class, with hidden ones. No user code may run between items.
    pub fn slots_of<'h>(&'h self, storage: &'h ClassStorage) -> impl Iterator<Item = Slot<'h>> {
        self.used_slots_of(storage).filter(|slot| slot.is_alive())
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

/// A running loop, which gives the chunks of the classes that it includes.
struct Tour<'h> {
    heap: &'h Heap,
    includes: fn(&'static Class) -> bool,
    /// The positions of the classes that are still to come.
    classes: Range<usize>,
    /// The class whose turn it is, and the positions of its chunks that are still to come.
    current: Option<(&'h ClassStorage, Range<usize>)>,
}

impl<'h> Tour<'h> {
    fn begin(heap: &'h Heap, includes: fn(&'static Class) -> bool, at: Site) -> (Self, Visit) {
        let visits = &heap.visits;
        visits.begun.update(|begun| begun + 1);
        visits.running.update(|running| running + 1);
        heap.set_gate(Gate::VISITING, true);
        (
            Tour { heap, includes, classes: 0..heap.classes.count(), current: None },
            Visit { serial: visits.begun.get(), at },
        )
    }
}

impl Iterator for Tour<'_> {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        loop {
            if let Some((storage, positions)) = &mut self.current
                && let Some(position) = positions.next()
            {
                let chunks = storage.chunks.borrow();
                // The processor cannot guess where the next chunks lie.
                chunks.get(position + 2).inspect(|&&after_next| prefetch_header(after_next));
                chunks.get(position + 1).and_then(|&next| self.heap.chunk(next)).inspect(|next| next.prefetch_start());
                return Some(chunks[position]);
            }
            let storage = self.heap.classes.at(self.classes.next()?);
            self.current = (self.includes)(storage.links.class).then(|| (storage, 0..storage.chunks.borrow().len()));
        }
    }
}

impl Drop for Tour<'_> {
    fn drop(&mut self) {
        self.heap.end_visit();
    }
}

#[inline(always)]
#[track_caller]
fn tour<T: ObjectType + ?Sized>(
    is_mutable: bool,
    f: impl FnOnce(&Heap, Chunks<'_>, Visit) -> Result<()>,
) -> Result<()> {
    let at = Location::caller();
    with_heap(
        #[inline(always)]
        |heap| {
            if is_mutable && heap.gate_has(Gate::RECORDING) {
                heap.watch(|watcher| watcher.will_loop(heap));
            }
            let (mut tour, visit) = Tour::begin(heap, T::includes, at);
            f(heap, &mut tour, visit)
        },
    )
}

/// Every object that is a `T`, without class default objects and their parts.
///
/// It yields what existed when it was called and is still alive when its turn comes: class by
/// class, in an order that is the same on every run.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// # #[uclass] struct Enemy { #[base] actor: Actor }
/// let deer = new_object::<Actor>(None, "Deer", None)?;
/// let orc = new_object::<Enemy>(None, "Orc", None)?; // `Enemy` is a subclass of `Actor`.
/// assert_eq!(objects::<Actor>().count(), 2);
///
/// for enemy in objects::<Enemy>() {
///     enemy.destroy()?;
/// }
/// assert!(deer.is_alive() && !orc.is_alive());
/// # uobject::Result::<()>::Ok(())
/// ```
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
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// for name in ["Wolf", "Deer"] {
///     new_object::<Actor>(None, name, None)?.borrow_mut().health = 10.0;
/// }
/// let mut total = 0.0;
/// for_each::<Actor>(|_, actor| total += actor.health);
/// assert_eq!(total, 20.0);
/// # uobject::Result::<()>::Ok(())
/// ```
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
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let wolf = new_object::<Actor>(None, "Wolf", None)?;
/// for_each_mut::<Actor>(|_, actor| actor.health += 1.0);
/// assert_eq!(wolf.borrow().health, 1.0);
/// # uobject::Result::<()>::Ok(())
/// ```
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
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let wolf = new_object::<Actor>(None, "Wolf", None)?;
/// try_for_each::<Actor>(|handle, actor| if actor.health <= 0.0 { handle.destroy() } else { Ok(()) })?;
/// assert!(!wolf.is_alive());
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// The first borrow conflict or error of `f`. The objects before it have been visited.
#[inline]
#[track_caller]
pub fn try_for_each<T: ObjectType + ?Sized>(mut f: impl Visitor<T>) -> Result<()> {
    tour::<T>(false, |heap, chunks, visit| heap.visit(chunks, visit, |object, value| f(object, value).into_result()))
}

/// Like [`for_each_mut`], without the panic. `f` may return a `Result`.
///
/// # Errors
/// The first borrow conflict or error of `f`. The objects before it have been visited.
#[inline]
#[track_caller]
pub fn try_for_each_mut<T: ObjectType + ?Sized>(mut f: impl VisitorMut<T>) -> Result<()> {
    tour::<T>(true, |heap, chunks, visit| heap.visit_mut(chunks, visit, |object, value| f(object, value).into_result()))
}

/// Like [`for_each`], with as many values at a time as lie side by side, so that the compiler can vectorise `f`.
///
/// All objects of a slice are borrowed while `f` runs. Where the slices are cut may differ from call to call. An
/// object of a larger subclass comes alone.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// for name in ["Wolf", "Deer"] {
///     new_object::<Actor>(None, name, None)?.borrow_mut().health = 10.0;
/// }
/// let mut total = 0.0;
/// uobject::for_each_slice::<Actor>(|_, actors| total += actors.iter().map(|actor| actor.health).sum::<f32>())?;
/// assert_eq!(total, 20.0);
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If one of the objects is mutably borrowed. Those before it have been visited.
#[inline]
#[track_caller]
pub fn for_each_slice<T: UClass>(f: impl FnMut(Handles<'_, T>, &[T])) -> Result<()> {
    tour::<T>(false, |heap, chunks, visit| heap.visit_slices(chunks, visit, f))
}

/// Like [`for_each_slice`], with the values borrowed mutably. Each counts as changed.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Spark { height: f32 }
/// let spark = new_object::<Spark>(None, Name::NONE, None)?;
/// uobject::for_each_slice_mut::<Spark>(|_, sparks| sparks.iter_mut().for_each(|spark| spark.height += 2.0))?;
/// assert_eq!(spark.borrow().height, 2.0);
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If one of the objects is borrowed. Those before it have been visited.
#[inline]
#[track_caller]
pub fn for_each_slice_mut<T: UClass>(f: impl FnMut(Handles<'_, T>, &mut [T])) -> Result<()> {
    tour::<T>(true, |heap, chunks, visit| heap.visit_slices_mut(chunks, visit, f))
}

/// Like [`for_each`], on the threads of rayon's current pool, in no particular order.
///
/// `f` can use only the value that it is given: a call that needs the realm, such as a borrow, panics there. It may
/// copy handles, and clone and drop a [`Strong`](crate::Strong).
///
/// # Errors
/// If one of the objects is mutably borrowed. Those before it in the serial order have been visited.
#[cfg(feature = "rayon")]
#[track_caller]
pub fn par_for_each<T: ObjectType + Sync + ?Sized>(f: impl Fn(Obj<T>, &T) + Sync) -> Result<()> {
    let visited = tour::<T>(false, |heap, chunks, visit| heap.visit_in_parallel(chunks, visit, f));
    with_heap(Heap::deliver_mail);
    visited
}

/// Like [`par_for_each`], with each value borrowed mutably. Undo, listeners, cursors, dirty flags and the collector hear
/// of each write as they do in [`for_each_mut`].
///
/// # Errors
/// If one of the objects is borrowed. Those before it in the serial order have been visited.
#[cfg(feature = "rayon")]
#[track_caller]
pub fn par_for_each_mut<T: ObjectType + ?Sized>(f: impl Fn(Obj<T>, &mut T) + Sync) -> Result<()> {
    let visited = tour::<T>(true, |heap, chunks, visit| heap.visit_mut_in_parallel(chunks, visit, f));
    with_heap(Heap::deliver_mail);
    visited
}
