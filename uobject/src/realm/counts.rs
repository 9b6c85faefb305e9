//! Counted references, which may be cloned and dropped on any thread.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use super::{Gate, Heap, ObjectFlags, Slot, Status, ignoring_panic, or_panic, with_heap};
use crate::class::{BaseOf, ObjectType};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::reflect::layout::Typed;
use crate::reflect::{Kind, ReferenceKind, Reflect, Scalar, Target, Tracer, Value, common_value_methods};
use crate::store::{Mail, Mailbox, with_entered_slot, with_host_if_at_hand};

/// One count on an object. It derefs to the [`Obj`].
///
/// Outside any property it is a root; in one, it keeps its target reachable like an `Obj`. An
/// object made by [`create`](crate::create) ends with its last count.
///
/// It may be dropped anywhere, and that never waits for the realm or panics. A release from outside
/// the realm is queued until the game thread next enters it, drains a pool or collects. The default
/// holds nothing.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let wolf: Strong<Actor> = new_object(None, "Wolf", None)?.retain();
/// collect_garbage()?;
/// wolf.borrow_mut().health = 40.0; // The count has kept it.
///
/// let handle: Obj<Actor> = *wolf;
/// wolf.release();
/// collect_garbage()?;
/// assert!(!handle.is_alive());
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "TStrongObjectPtr", alias = "RefPtr")]
pub struct Strong<T: ?Sized>(Obj<T>);

/// A count above this is at its limit, and stays there.
const BELOW_LIMIT: u32 = u32::MAX - 1;

#[derive(Default)]
pub(super) struct Counts {
    /// Mail that has been counted but may still end an object, which only the game thread does.
    unfinished: RefCell<VecDeque<(Mail, Obj<Object>)>>,
    /// No object ends with its last count.
    is_sparing: Cell<bool>,
}

/// Acts at once if the object's realm is at hand, and else leaves word for it.
#[inline(always)]
pub(super) fn send(mail: Mail, object: Obj<Object>) {
    let changed_quickly = with_entered_slot(object.index(), |store, slot| {
        let count = &slot.matches(object).then(|| slot.record())?.count;
        match (mail, count.get()) {
            (Mail::Retain, old @ 1..=BELOW_LIMIT) if !store.gate_has(Gate::MARKING) => count.set(old + 1),
            (Mail::Release, old @ 2..=BELOW_LIMIT) => count.set(old - 1),
            _ => return None,
        }
        Some(())
    });
    if changed_quickly.is_none() {
        send_in_general(mail, object);
    }
}

#[inline(never)]
fn send_in_general(mail: Mail, object: Obj<Object>) {
    let done = with_host_if_at_hand(object.index(), |heap: &Heap, slot| {
        if !heap.count_in_past(mail, object) && slot.matches(object) && heap.apply_count(mail, slot) {
            heap.finish_without_panic(mail, object);
        }
    });
    if done.is_none() {
        Mailbox::post(mail, object);
    }
}

impl Heap {
    #[inline]
    pub fn add_count(&self, slot: Slot<'_>) {
        let count = slot.record().count.get();
        // A count that reaches its limit stays there, so the object leaks instead of dying early.
        slot.record().count.set(count.saturating_add(1));
        if count == 0 {
            self.barrier.note_root(slot);
        }
        if self.gate_has(Gate::MARKING) && !self.barrier.ignores_counts.get() {
            self.barrier.doubt(slot);
        }
    }

    /// Says whether the mail may end the object.
    #[inline]
    fn apply_count(&self, mail: Mail, slot: Slot<'_>) -> bool {
        let count = &slot.record().count;
        match mail {
            Mail::Retain => self.add_count(slot),
            Mail::Release if count.get() == 1 => {
                // A clone made elsewhere may be in the mail, and must be counted before this goes.
                self.settle_counts();
                count.update(|count| count.saturating_sub(1));
                return count.get() == 0 && slot.flags().contains(ObjectFlags::COUNTED);
            }
            Mail::Release if count.get() == u32::MAX => {}
            Mail::Release => count.update(|count| count.saturating_sub(1)),
            Mail::Discard => return true,
        }
        false
    }

    /// Brings every count up to date, without ending any object.
    #[inline]
    pub fn settle_counts(&self) {
        if self.mailbox.has_mail() {
            self.count_mail();
        }
    }

    #[cold]
    fn count_mail(&self) {
        let mut all = self.mailbox.take();
        all.retain(|&(mail, object)| !self.count_in_past(mail, object));
        all.retain(|&(_, object)| self.slot_at(object.index()).is_some_and(|slot| slot.matches(object)));
        for (mail, object) in all {
            let slot = self.slot(object.index());
            match mail {
                Mail::Retain => self.add_count(slot),
                Mail::Release => {
                    slot.record().count.update(|count| if count == u32::MAX { count } else { count.saturating_sub(1) })
                }
                Mail::Discard => {}
            }
            if !matches!(mail, Mail::Retain) {
                self.counts.unfinished.borrow_mut().push_back((mail, object));
            }
        }
    }

    /// On the game thread, ends what was released or exhumed from outside the realm.
    #[inline]
    pub fn deliver_mail(&self) {
        self.settle_counts();
        while !self.is_off_game_thread() {
            let Some((mail, object)) = self.counts.unfinished.borrow_mut().pop_front() else { return };
            self.finish_without_panic(mail, object);
        }
    }

    /// For a restore that drops what it has no use for. An object that this counts was alive at the checkpoint, so it stays.
    pub fn sparing_counted(&self, f: impl FnOnce()) {
        let was_sparing = self.counts.is_sparing.replace(true);
        let _resume = super::OnExit(|| self.counts.is_sparing.set(was_sparing));
        f();
    }

    /// The panic hook has reported a panic in the object's own code. Passing it on from a drop could abort.
    #[inline(never)]
    fn finish_without_panic(&self, mail: Mail, object: Obj<Object>) {
        let is_spent = |slot: &Slot<'_>| {
            slot.record().count.get() == 0 && slot.flags().contains(ObjectFlags::COUNTED) && !slot.is(Status::PERMANENT)
        };
        ignoring_panic(|| match mail {
            Mail::Discard => self.discard_if_abandoned(object),
            _ if self.counts.is_sparing.get() => {}
            _ => match (self.find(object).filter(is_spent), self.watcher.get()) {
                (Some(slot), Some(watcher)) => watcher.released(self, slot),
                (slot, _) => slot.into_iter().for_each(|slot| self.discard(slot)),
            },
        });
    }
}

/// # Counts
impl<T: ?Sized> Obj<T> {
    /// Adds a count, which lasts until the result is released or dropped.
    ///
    /// # Panics
    /// If the handle is dead or of another realm.
    #[inline]
    #[track_caller]
    #[must_use = "the count is released when the `Strong` is dropped"]
    pub fn retain(&self) -> Strong<T> {
        or_panic(self.try_retain())
    }

    /// Like [`retain`](Self::retain), without the panic.
    ///
    /// # Errors
    /// If the handle is dead or of another realm.
    #[inline]
    pub fn try_retain(&self) -> Result<Strong<T>> {
        #[inline(never)]
        fn in_general(object: Obj<Object>) -> Result<()> {
            with_heap(|heap| heap.resolve(object).map(|slot| heap.add_count(slot)))
        }
        let added_quickly = with_entered_slot(self.index(), |store, slot| {
            let count = &slot.record().count;
            let is_usual = slot.matches(self.erase()) && !slot.is_dead() && matches!(count.get(), 1..=BELOW_LIMIT);
            (is_usual && !store.gate_has(Gate::MARKING | Gate::CONDEMNING)).then(|| count.update(|count| count + 1))
        });
        if added_quickly.is_none() {
            in_general(self.erase())?;
        }
        Ok(Strong(*self))
    }

    /// How many [`Strong`]s and pool entries hold the object; 0 if it is dead.
    #[doc(alias = "getReferenceCount")]
    pub fn ref_count(&self) -> u32 {
        with_heap(|heap| {
            heap.settle_counts();
            heap.find(self.erase()).map_or(0, |slot| slot.record().count.get())
        })
    }
}

impl<T: ?Sized> Strong<T> {
    /// Takes over a count that has already been added.
    pub(crate) fn adopt(object: Obj<T>) -> Self {
        Strong(object)
    }

    /// Adds a count, whatever state the object is in.
    pub(crate) fn another(object: Obj<T>) -> Self {
        send(Mail::Retain, object.erase());
        Strong(object)
    }

    /// Gives up this count. It is the same as dropping it.
    #[inline]
    pub fn release(self) {}

    /// Hands this count to the current autorelease pool, which releases it when it drains.
    pub fn autorelease(self) -> Obj<T> {
        let object = self.0;
        // A count of another realm has no place in this one's pool, and is released now.
        with_heap(|heap| heap.slot_at(object.index()).map(|_| heap.add_to_pool(self.map(|object| object.erase()))));
        object
    }

    /// The same count, as one on a parent class or an interface.
    pub fn into_base<Base: BaseOf<T> + ?Sized>(self) -> Strong<Base> {
        self.map(|object| object.upcast())
    }

    fn map<U: ?Sized>(mut self, retype: impl FnOnce(Obj<T>) -> Obj<U>) -> Strong<U> {
        Strong(retype(std::mem::take(&mut self.0)))
    }
}

impl<T: ?Sized> Clone for Strong<T> {
    #[inline]
    fn clone(&self) -> Self {
        send(Mail::Retain, self.0.erase());
        Strong(self.0)
    }
}

impl<T: ?Sized> Drop for Strong<T> {
    #[inline]
    fn drop(&mut self) {
        send(Mail::Release, self.0.erase());
    }
}

impl<T: ?Sized> Default for Strong<T> {
    fn default() -> Self {
        Strong(Obj::NEVER_ALIVE)
    }
}

impl<T: ?Sized> Deref for Strong<T> {
    type Target = Obj<T>;

    #[inline]
    fn deref(&self) -> &Obj<T> {
        &self.0
    }
}

impl<T: ?Sized> PartialEq for Strong<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: ?Sized> Eq for Strong<T> {}

impl<T: ?Sized> Hash for Strong<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: ?Sized> fmt::Debug for Strong<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("Strong", f)
    }
}

/// The object's path, or `None`.
impl<T: ?Sized> fmt::Display for Strong<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl<T: ObjectType + ?Sized> Reflect for Strong<T> {
    const TYPE: &'static Typed<Self> =
        &Typed::new(|| Kind::Reference(ReferenceKind::Strong, Target::of(T::target_path)));
}

impl<T: ObjectType + ?Sized> Value for Strong<T> {
    common_value_methods!();

    #[inline]
    fn raw_trace(&self, tracer: &mut Tracer) {
        tracer.add(ReferenceKind::Strong, self.0.erase());
    }

    fn raw_scalar(&self) -> Result<Scalar<'_>> {
        self.0.raw_scalar()
    }

    fn raw_set_scalar(&mut self, scalar: Scalar<'_>) -> Result<()> {
        let object = Obj::<T>::from_scalar(&scalar, self.raw_type())?;
        // A dead handle stays what it is, since its object may only be absent or buried.
        *self = object.try_retain().unwrap_or_else(|_| Strong::another(object));
        Ok(())
    }
}
