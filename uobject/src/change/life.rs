//! Destroying, burying and reviving an object, and setting its flags.

use std::sync::Arc;

use super::door::{check_nesting, dirty_around};
use super::inheritance::engine;
use super::observers::Observers;
use super::{Arrival, Event, Extent, Fate, attachments, journal, will_change};
use crate::class::HookCall;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{FirstPanic, Gate, Heap, Hints, ObjectFlags, Slot, Status, Tombstone, with_heap};

/// # Setting flags, and destroying
impl<T: ?Sized> Obj<T> {
    /// Turns any of `ARCHETYPE`, `TRANSIENT` and `STANDALONE` on or off.
    ///
    /// # Errors
    /// For any other flag, a dead handle, a mutably borrowed object or one that belongs to the realm.
    #[doc(alias = "SetFlags", alias = "ClearFlags")]
    pub fn set_flags(&self, flags: ObjectFlags, on: bool) -> Result<()> {
        flags.check_settable()?;
        with_heap(|heap| {
            let slot = heap.resolve(self.erase())?;
            if slot.is(Status::PERMANENT) {
                return Err(error!(NotAllowed, "the flags of {} belong to the realm", slot.path()));
            }
            if slot.is_borrowed_mutably() {
                return Err(slot.borrow_conflict());
            }
            let slot = will_change(heap, slot, Extent::Beside)?;
            toggle_flags(heap, slot, if on { flags - slot.flags() } else { flags & slot.flags() });
            Ok(())
        })
    }

    /// Destroys the object and all inside it. Their handles die and their names are free at once.
    ///
    /// A value that is borrowed is dropped when its last guard ends, so an object may destroy itself.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32 }
    /// let boss = new_object::<Actor>(None, "Boss", None)?;
    /// let pet = new_object::<Actor>(boss, "Pet", None)?;
    /// boss.destroy()?;
    /// assert!(!boss.is_alive() && !pet.is_alive());
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// If the handle is dead, or the object belongs to a creator or to the realm.
    #[doc(alias = "MarkAsGarbage")]
    #[inline]
    pub fn destroy(&self) -> Result<()> {
        fn of_any_class(object: Obj<Object>) -> Result<()> {
            with_heap(|heap| {
                let slot = heap.resolve(object)?;
                heap.check_destructible(slot)?;
                check_nesting(heap)?;
                match heap.gate_has(Gate::RECORDING) {
                    true => destroy_on_record(heap, slot),
                    false => destroy(heap, slot),
                }
                Ok(())
            })
        }
        of_any_class(self.erase())
    }

    /// Makes the object and all inside it read as dead and frees its name, in a way that can be
    /// undone. [`why_alive`](crate::gc::why_alive) gives `label` for what it keeps alive.
    ///
    /// # Errors
    /// As for [`destroy`](Self::destroy), and if the object is still being built.
    pub fn bury(&self, label: &str) -> Result<Tombstone> {
        with_heap(|heap| {
            let slot = heap.resolve(self.erase())?;
            heap.check_destructible(slot)?;
            slot.check_announced()?;
            let mut buried = None;
            bury(heap, slot, label.into(), |tombstone| buried = Some(tombstone));
            buried.ok_or_else(|| error!(Dead, "the object was destroyed while it was being buried"))
        })
    }
}

impl Tombstone {
    /// Brings the object back, with the same handle, name, outer and inner objects. The tombstone
    /// then holds nothing.
    ///
    /// # Errors
    /// If the name has been taken or the outer is dead. Nothing changes, and you can try again.
    pub fn revive(&mut self) -> Result<()> {
        with_heap(|heap| revive(heap, self))
    }
}

pub(crate) fn toggle_flags(heap: &Heap, slot: Slot<'_>, flags: ObjectFlags) {
    if flags.is_empty() {
        return;
    }
    let before = slot.flags();
    slot.set_flags(flags & before, false);
    slot.set_flags(flags - before, true);
    heap.set_standalone(slot, slot.has_flag(ObjectFlags::STANDALONE));
    slot.outer().inspect(|outer| outer.mark_dirty_unless_loading());
    journal::note_flags(heap, slot, flags);
}

pub(super) fn destroyed(slot: Slot<'_>) -> Event {
    Event::Destroyed { object: slot.handle(), class: slot.class(), name: slot.present_name() }
}

/// Destroys a counted object that has lost its last count, once its class has had the chance to save inner objects.
pub(super) fn release(heap: &Heap, slot: Slot<'_>) {
    let object = slot.handle();
    if slot.has_inner_objects() {
        let _ = heap.call_hooks(object, &mut HookCall::LastRelease);
    }
    heap.find(object).filter(|slot| slot.record().count.get() == 0).into_iter().for_each(|slot| destroy(heap, slot));
}

/// The instances of a template that ends follow their classes from then on.
#[inline(never)]
fn destroy_on_record(heap: &Heap, slot: Slot<'_>) {
    let object = slot.handle();
    match slot.live_tree().any(|slot| slot.hints(Hints::EXTRAS) && engine().is_followed(heap, slot)) {
        true => journal::in_own_phase(|| heap.find(object).into_iter().for_each(|slot| destroy(heap, slot))),
        false => destroy(heap, slot),
    }
}

/// Destroys a live object with all inside it, or buries it if a journal may want it back.
#[inline(always)]
pub(crate) fn destroy(heap: &Heap, slot: Slot<'_>) {
    #[inline(never)]
    fn in_general(heap: &Heap, slot: Slot<'_>) {
        if let Some(label) = journal::recording_label(heap).filter(|_| !slot.is(Status::UNANNOUNCED)) {
            let object = slot.handle();
            slot.outer().inspect(|outer| journal::note_parts(heap, outer.handle()));
            // Users' code may have run.
            if let Some(slot) = heap.find(object) {
                bury(heap, slot, label, |tombstone| journal::note_burial(heap, tombstone));
            }
            return;
        }
        destroy_for_good(heap, slot);
    }
    if heap.gate_has(Gate::RECORDING) || slot.hints(Hints::EXTRAS | Hints::HIDDEN) || slot.has_inner_objects() {
        return in_general(heap, slot);
    }
    slot.outer().inspect(|&outer| dirty_around(outer, slot));
    heap.discard(slot);
}

/// The same, whatever a journal wants.
pub(crate) fn destroy_for_good(heap: &Heap, slot: Slot<'_>) {
    let (object, panics) = (slot.handle(), FirstPanic::default());
    panics.catch(|| note_dying(heap, slot));
    // Users' code may have run, and have ended it by other means.
    if slot.matches(object) && slot.is_used() && !slot.is(Status::KILLED) {
        heap.discard(slot);
    }
    engine().settle(heap, false);
    panics.resume();
}

fn note_dying(heap: &Heap, root: Slot<'_>) {
    root.outer().inspect(|&outer| dirty_around(outer, root));
    // The engine copies values, whose code may change the tree.
    let may_be_followed = Vec::from_iter(root.live_tree().filter(|slot| slot.hints(Hints::EXTRAS)).map(Slot::handle));
    let slots = may_be_followed.into_iter().filter_map(|object| heap.find(object));
    slots.for_each(|slot| engine().note_fate(heap, slot, Fate::Dying));
}

/// Buries a live object, whoever owns it. `keep` gets the tombstone before any users' code runs.
pub(crate) fn bury(heap: &Heap, root: Slot<'_>, label: Arc<str>, keep: impl FnOnce(Tombstone)) {
    let object = root.handle();
    if root.has_flag(ObjectFlags::DEFAULT_SUBOBJECT) {
        engine().part_from_outer(heap, root);
    }
    heap.find(object).inspect(|&root| note_dying(heap, root));
    // The code of values may have run, and have ended it by other means.
    let Some(root) = heap.find(object) else { return };
    engine().note_departure(heap, root);
    let (tombstone, members) = heap.put_away(root, label);
    let announced = members.into_iter().rev().filter(|slot| !slot.is(Status::UNANNOUNCED) || slot.is(Status::RECYCLED));
    let (events, _names): (Vec<_>, Vec<_>) =
        announced.map(|slot| ((slot.class(), destroyed(slot)), slot.held_name())).unzip();
    keep(tombstone);
    tell(heap, events, false);
}

pub(crate) fn revive(heap: &Heap, tombstone: &mut Tombstone) -> Result<()> {
    let root = heap.held_by(tombstone)?;
    if let Some(outer) = heap.burials.outer(root).and_then(|outer| heap.find(outer)) {
        super::free_name(heap, outer, *root.held_name())?;
    }
    let members = heap.bring_back(tombstone)?;
    let root = members[0];
    engine().note_arrival(heap, root, Arrival::Back);
    if let Some(outer) = root.outer() {
        dirty_around(outer, root);
        super::stored::settle_in(heap, root, outer, true);
    }
    for &slot in &members {
        slot.set_hint(Hints::ARMED, true);
        if slot.hints(Hints::EXTRAS) {
            engine().note_fate(heap, slot, Fate::Revived);
        }
    }
    let created = |slot: Slot<'_>| (slot.class(), Event::Created { object: slot.handle(), source: None });
    tell(heap, members.into_iter().map(created).collect(), true);
    Ok(())
}

fn tell(heap: &Heap, events: Vec<(&'static crate::class::Class, Event)>, is_alive: bool) {
    // A listener may read a cursor, which must not be behind the realm.
    events.iter().for_each(|(class, event)| Observers::notify_cursors(heap, class, event));
    let panics = FirstPanic::default();
    for (class, event) in events {
        panics.catch(|| heap.catch_if_ending(|| attachments::tell(heap, event.object(), is_alive)));
        panics.catch(|| heap.catch_if_ending(|| Observers::notify_listeners(heap, class, &event)));
    }
    panics.resume();
    engine().settle(heap, false);
}
