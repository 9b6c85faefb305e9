//! What happens before an object changes, and once one has been made.

use std::ops::Range;

use super::inheritance::{ENGINE, engine};
use super::observers::Observers;
use super::{Event, Inheritance, attachments, journal, life, news};
use crate::class::ChangeCause;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{
    ClassStorage, Death, FirstPanic, Gate, Heap, Hints, ObjectFlags, OnExit, Site, Slot, Status, Tie, Watcher, Writer,
    under, with_heap,
};
use crate::reflect::{Edit, Patch, Value};

/// How deep constructors, hooks and listeners may run inside one another, so that one that sets
/// itself off without end is an error and no stack overflow.
pub(super) const MAX_NESTING: u32 = 64;

/// How much of an object a change may touch. A route lists the positions of a property, its child, and so on.
#[derive(Clone, Copy)]
pub(crate) enum Extent<'a> {
    Whole,
    /// The value at the end of this route is set.
    At(&'a [usize]),
    /// The member at this position is patched, and the caller hands the inverse to the journal.
    Patched(usize),
    /// Only whether the member at this position is an override.
    Standing(usize),
    /// No property: flags, a link or an attachment.
    Beside,
}

impl Extent<'_> {
    pub(super) fn members(self, slot: Slot<'_>) -> Range<usize> {
        match self {
            Extent::Whole => 0..slot.class().members().len(),
            Extent::At(route) => slot.class().members_at(route).members(),
            Extent::Patched(member) | Extent::Standing(member) => member..member + 1,
            Extent::Beside => 0..0,
        }
    }
}

struct Door;

/// Puts the door into a realm. Until then the realm has no objects.
pub(crate) fn install(heap: &Heap, inheritance: &'static dyn Inheritance) {
    ENGINE.get_or_init(|| inheritance);
    if heap.watcher.replace(Some(&Door)).is_none() {
        heap.classes.iter().for_each(|storage| Door.class_added(heap, storage));
    }
}

impl Watcher for Door {
    fn class_added(&self, heap: &Heap, storage: &ClassStorage) {
        if heap.has_local::<Observers>() {
            heap.local(|observers: &Observers| observers.review(storage));
        }
    }

    fn will_write(&self, heap: &Heap, slot: Slot<'_>) -> Result<()> {
        let object = slot.handle();
        journal::make_room_for_write(heap, Some(slot));
        will_change(heap, heap.resolve(object)?, Extent::Whole).map(drop)
    }

    fn will_loop(&self, heap: &Heap) {
        journal::make_room_for_write(heap, None);
    }

    fn borrow_ended(&self, heap: &Heap, slot: Slot<'_>) {
        engine().borrow_ended(heap, slot);
    }

    fn released(&self, heap: &Heap, slot: Slot<'_>) {
        life::release(heap, slot);
    }

    fn died(&self, heap: &Heap, &Death { object, class, ref name }: &Death) {
        Observers::notify(heap, class, &Event::Destroyed { object, class, name: **name });
    }

    fn ties(&self, heap: &Heap, slot: Slot<'_>, found: &mut dyn FnMut(Tie, Obj<Object>)) {
        engine().ties(heap, slot, found);
        attachments::trace(heap, slot, &mut |held| found(Tie::Owned, held));
    }

    fn freed(&self, heap: &Heap, slot: Slot<'_>) {
        engine().freed(heap, slot);
        journal::forget(heap, slot.handle());
        attachments::forget(heap, slot);
    }

    fn close(&self, heap: &Heap) {
        heap.catch(|| journal::close(heap));
        if heap.has_local::<Observers>() {
            heap.catch(|| heap.local(|observers: &Observers| observers.clear(heap)));
        }
    }
}

#[inline]
pub(super) fn check_nesting(heap: &Heap) -> Result<()> {
    #[cold]
    fn too_deep() -> crate::error::Error {
        error!(
            Limit,
            "constructors, hooks and listeners run more than {MAX_NESTING} deep; does one create its own class, or set itself off?"
        )
    }
    if heap.nesting.get() < MAX_NESTING { Ok(()) } else { Err(too_deep()) }
}

/// Runs users' code that may create and change objects in turn.
#[inline(always)]
pub(crate) fn nest<R>(heap: &Heap, f: impl FnOnce() -> Result<R>) -> Result<R> {
    check_nesting(heap)?;
    heap.nesting.update(|depth| depth + 1);
    let _done = OnExit(|| heap.nesting.update(|depth| depth - 1));
    f()
}

/// The door. The change must follow before any users' code runs. Fails if a listener has destroyed the object.
pub(crate) fn will_change<'h>(heap: &'h Heap, slot: Slot<'_>, extent: Extent<'_>) -> Result<Slot<'h>> {
    let object = slot.handle();
    if slot.is(Status::UNANNOUNCED) {
        return heap.resolve(object);
    }
    if !matches!(extent, Extent::Standing(_) | Extent::Beside) {
        heap.keep_before_write(slot)?;
    }
    // The journal comes first, so that what a listener writes is a part of the same change.
    if heap.gate_has(Gate::RECORDING) {
        journal::note_values(heap, object, extent)?;
    }
    let mut stays_armed = heap.classes.of(slot).is_observed.get() && Observers::about_to_change(heap, object)?;
    let slot = heap.resolve(object)?;
    if slot.hints(Hints::EXTRAS | Hints::HIDDEN) {
        stays_armed |= nest(heap, || attachments::will_change(heap, slot, extent))?;
        let values = if let Extent::Standing(_) = extent { 0..0 } else { extent.members(slot) };
        stays_armed |= engine().will_change(heap, heap.resolve(object)?, values)?;
    }
    // No users' code runs from here on. It could read a cursor or save the package, and so miss the change.
    let slot = heap.resolve(object)?;
    if heap.classes.of(slot).is_observed.get() {
        Observers::note_write(heap, slot.class(), object);
    }
    if slot.is_clean() && dirties(heap, slot) {
        slot.mark_dirty();
    }
    slot.set_hint(Hints::ARMED, stays_armed || slot.is_clean());
    heap.barrier.touch(slot);
    Ok(slot)
}

/// The door, for a change that is made even if users' code panics there. Call inside `while_ending`.
pub(super) fn will_change_regardless(heap: &Heap, object: Obj<Object>, extent: Extent<'_>) {
    heap.catch(|| drop(heap.resolve(object).and_then(|slot| will_change(heap, slot, extent))));
    if let Some(slot) = heap.find(object).filter(|&slot| heap.classes.of(slot).is_observed.get()) {
        Observers::note_write(heap, slot.class(), object);
    }
}

/// Whether a change to a value is news to the file that has the object, or to the objects that copy a default.
fn dirties(heap: &Heap, slot: Slot<'_>) -> bool {
    match journal::cause(heap) {
        (ChangeCause::Config, _) => false,
        (ChangeCause::Load, _) if slot.is(Status::LOADING) => false,
        (_, is_derived) => !is_derived || slot.hints(Hints::HIDDEN),
    }
}

/// Notes that `inner` has come into `outer`, is about to leave it, or has another name or place there.
#[inline]
pub(super) fn dirty_around(outer: Slot<'_>, inner: Slot<'_>) {
    if outer.is_clean() && !outer.is(Status::LOADING) && !inner.has_flag(ObjectFlags::TRANSIENT) {
        outer.mark_dirty();
    }
}

/// If nobody has to hear of a new anonymous object in `outer`, the status that it is complete with.
#[inline(always)]
pub(crate) fn unnoticed_creation(heap: &Heap, storage: &ClassStorage, outer: Slot<'_>) -> Option<Status> {
    let is_watched = heap.gate_has(Gate::all().difference(Gate::DEFERRED)) || storage.is_observed.get();
    let is_root = heap.is_off_game_thread() || outer.hints(Hints::HIDDEN);
    (!is_watched && !is_root && !outer.is(Status::CLEAN | Status::LOADING)).then(|| outer.status() & Status::STORED)
}

/// Gives an object that has just been put into `outer` its standing in that package.
#[inline(always)]
pub(crate) fn will_create(heap: &Heap, slot: Slot<'_>, outer: Slot<'_>, is_named: bool) {
    #[cold]
    fn in_general(heap: &Heap, slot: Slot<'_>, outer: Slot<'_>, is_named: bool) {
        let (cause, is_derived) = journal::cause(heap);
        if outer.is(Status::LOADING) && cause == ChangeCause::Load {
            // A copy of a template's part gets no `post_load`, so it must hear of what the load goes on to change.
            slot.set_status(if is_derived { Status::LOADING } else { Status::LOADING | Status::FRESH }, true);
        }
        dirty_around(outer, slot);
        // A name that a constructor or hook gives inside its own object is no reason to keep that object.
        let is_wanted = is_named && (heap.nesting.get() == 0 || outer.outer().is_none());
        if outer.is(Status::STORED) && !is_derived && (is_wanted || cause == ChangeCause::Edit) {
            heap.set_standalone(slot, true);
        }
    }
    if !outer.is(Status::STORED | Status::CLEAN | Status::LOADING) {
        return;
    }
    if outer.is(Status::STORED) {
        slot.set_status(Status::STORED, true);
    }
    if outer.is(Status::CLEAN | Status::LOADING)
        || (outer.is(Status::STORED) && (is_named || heap.gate_has(Gate::RECORDING)))
    {
        in_general(heap, slot, outer, is_named);
    }
}

/// Whether [`created`] has anything to do.
#[inline(always)]
pub(crate) fn is_creation_watched(heap: &Heap, slot: Slot<'_>, storage: &ClassStorage) -> bool {
    storage.is_observed.get() || (heap.gate_has(Gate::RECORDING) && !journal::goes_with_its_outer(slot))
}

/// Tells of objects that are complete, outers first. Each comes with what it is a copy of.
pub(crate) fn created(
    heap: &Heap,
    objects: &[(Obj<Object>, Option<Obj<Object>>)],
    recycled: Option<Obj<Object>>,
) -> Result<()> {
    let slots = || objects.iter().filter_map(|&(object, source)| Some((heap.find(object)?, source)));
    if heap.gate_has(Gate::RECORDING) {
        slots()
            .filter(|(slot, _)| Some(slot.handle()) != recycled)
            .for_each(|(slot, _)| journal::note_creation(heap, slot));
    }
    let events = || {
        slots().filter(|&(slot, _)| heap.classes.of(slot).is_observed.get()).map(|(slot, source)| match slot.handle() {
            object if Some(object) == recycled => (slot, Event::Recycled { object }),
            object => (slot, Event::Created { object, source }),
        })
    };
    // A listener may read a cursor, which must not be behind the realm.
    for (slot, event) in events() {
        check_nesting(heap)?;
        slot.set_hint(Hints::ARMED, true);
        Observers::notify_cursors(heap, slot.class(), &event);
    }
    let panics = FirstPanic::default();
    events().for_each(|(slot, event)| panics.catch(|| Observers::notify_listeners(heap, slot.class(), &event)));
    panics.resume();
    Ok(())
}

/// Borrows mutably to set one value. `route` is asked only if someone is interested.
#[inline]
pub(crate) fn write_at(object: Obj<Object>, at: Site, route: impl FnOnce(&dyn Value) -> Vec<usize>) -> Result<Writer> {
    with_heap(|heap| match Writer::quickly(heap, object, at) {
        Some(writer) => Ok(writer),
        None => {
            journal::make_room_for_write(heap, Some(heap.resolve(object)?));
            heap.resolve(object)?.check_unclaimed()?;
            let route = route(heap.read(object)?.value());
            open(heap, object, Extent::At(&route))
        }
    })
}

#[track_caller]
fn open(heap: &Heap, object: Obj<Object>, extent: Extent<'_>) -> Result<Writer> {
    let slot = heap.resolve(object)?;
    slot.check_unclaimed()?;
    will_change(heap, slot, extent)?;
    heap.write_unwatched(object)
}

/// Whether a journal wants the changes that are made now.
#[cfg(feature = "frame")]
pub(crate) fn is_recorded() -> bool {
    with_heap(journal::is_recording)
}

/// Patches one member, at a cost in proportion to the edit also in a transaction.
pub(crate) fn apply_edit(object: Obj<Object>, member: usize, edit: Edit) -> Result<()> {
    with_heap(|heap| {
        let mut writer = open(heap, object, Extent::Patched(member))?;
        let value = writer.slot().class().members()[member].of_mut(writer.value_mut());
        let mut inverse = edit.apply(value)?;
        if journal::is_recording(heap) {
            inverse.mark(value);
            inverse = journal::note_inverse(heap, object, member, inverse);
        }
        // What it replaced may hold last counts, whose objects may want to borrow this one.
        drop(writer);
        drop(inverse);
        Ok(())
    })
}

/// Gives one member the value `new`, by changing only what differs. Says whether anything did.
pub(crate) fn assign_member(object: Obj<Object>, member: usize, new: &dyn Value) -> Result<bool> {
    with_heap(|heap| {
        let reader = heap.read(object)?;
        let described = &reader.slot().class().members()[member];
        let edit = Edit::between(described.of(reader.value()), new);
        drop(reader);
        if edit.is_nothing() {
            return Ok(false);
        }
        apply_edit(object, member, edit)?;
        news::announce(heap, object, described.property());
        Ok(true)
    })
}

/// The same for a whole property, whose new value is no edit and outdates what undo history has of it.
pub(crate) fn assign(object: Obj<Object>, property: usize, new: &dyn Value) -> Result<()> {
    let class = object.try_class()?;
    class.members_at(&[property]).members().try_for_each(|member| {
        let new = new.descend(&class.members()[member].route[1..]).expect("it is of the property's type");
        assign_member(object, member, new)
            .map(|has_changed| _ = has_changed.then(|| journal::supersede(object, member)))
    })
}

/// # Applying patches
impl<T: ?Sized> Obj<T> {
    /// Applies a patch that was made from two values of the object's class, and gives its inverse.
    ///
    /// [`ChangeCause::Write`] makes it a plain write, which an open transaction records. With any other cause no
    /// transaction does, and hooks and listeners hear of each property that it names.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # use uobject::{ChangeCause, reflect::Patch};
    /// # #[uclass] struct Actor { loot: Vec<String> }
    /// let [model, replica] = ["Model", "Replica"].map(|name| new_object::<Actor>(None, name, None).unwrap());
    /// model.borrow_mut().loot.push("Key".into());
    /// let patch = Patch::between(&*replica.reflect()?, &*model.reflect()?)?;
    /// replica.apply(patch, ChangeCause::Network)?;
    /// assert_eq!(replica.borrow().loot, ["Key"]);
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// If the patch does not fit, or the object is dead or borrowed. Nothing changes then.
    pub fn apply(&self, patch: Patch, cause: ChangeCause) -> Result<Patch> {
        let (object, mut checked) = (self.erase(), Ok(()));
        patch.edit().for_each_value(&mut |value| checked = checked.clone().and_then(|()| value.check_realm()));
        checked?;
        if cause == ChangeCause::Write {
            return under(object.reflect_mut()?, |whole| patch.apply(&mut **whole));
        }
        journal::with_cause(cause, || {
            let inverse = patch.apply(&mut *object.reflect_mut()?)?;
            let properties = inverse.edit().children(object.try_class().map_or(0, |class| class.properties().len()));
            with_heap(|heap| properties.into_iter().for_each(|property| news::announce(heap, object, property)));
            Ok(inverse)
        })
    }
}
