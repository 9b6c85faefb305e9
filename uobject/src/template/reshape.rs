//! The engine's part in run-time classes: their defaults, and its tables when one of them is redefined.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::AHashMap;
use parking_lot::ReentrantMutex;

use super::follow::with_pending;
use super::former::is_stranded;
use super::lineage::{archetype, pins_of, set_pinned, with_lineage};
use crate::change::Pin;
use crate::class::{Added, Class, Links, Member, Renumbering};
use crate::realm::{Heap, Hints, Slot, Writer};
use crate::reflect::Value;

/// Values that are read while no `RefCell` is borrowed, since users' `Clone` runs. The mutex only makes them `Sync`.
#[derive(Default)]
pub(crate) struct SharedValues<T>(Arc<ReentrantMutex<T>>);

impl<T> SharedValues<T> {
    pub fn new(values: T) -> Self {
        Self(Arc::new(ReentrantMutex::new(values)))
    }

    pub fn read(&self) -> impl std::ops::Deref<Target = T> {
        self.0.lock()
    }
}

impl<T> Clone for SharedValues<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// For each property, the default that a run-time class gives it. Each added property has one.
pub(crate) type Defaults = Vec<Option<Box<dyn Value>>>;

#[derive(Default)]
struct ByClass(RefCell<AHashMap<&'static Class, SharedValues<Defaults>>>);

pub(crate) fn defaults_of_class(heap: &Heap, class: &'static Class) -> SharedValues<Defaults> {
    heap.local(|ByClass(all): &ByClass| all.borrow().get(class).cloned()).unwrap_or_default()
}

pub(crate) fn set_defaults_of_class(heap: &Heap, class: &'static Class, defaults: SharedValues<Defaults>) {
    drop(heap.local(|ByClass(all): &ByClass| all.borrow_mut().insert(class, defaults)));
}

/// Completes the field defaults of a new object of a run-time class.
#[inline(never)]
pub(super) fn give_defaults(heap: &Heap, writer: &mut Writer) {
    let links = writer.slot().links();
    let (defaults, whole) = (defaults_of_class(heap, links.class), writer.value_mut());
    let (defaults, compiled) = (defaults.read(), links.property_link.len() - links.added_fields().len());
    for (at, default) in defaults.iter().take(compiled).enumerate() {
        default.as_ref().and_then(|default| Some(whole.child_mut(at)?.raw_assign(&**default)));
    }
    // A destructor may make an object once the realm has dropped its defaults.
    let values = links.added_fields().iter().zip(compiled..).filter_map(|(field, at)| {
        let stated = defaults.get(at).and_then(Option::as_ref).filter(|default| default.ty() == field.ty());
        stated.map(|default| default.to_boxed()).or_else(|| field.ty().default_value())
    });
    let added = Added::new(links, values.collect());
    Added::of(whole).into_iter().zip([added]).for_each(|(own, added)| *own = added);
}

/// Whether an object overrides the property at `at` of the version `links`, which it and its template still have.
pub(crate) fn is_own_value(heap: &Heap, slot: Slot<'_>, links: &'static Links, at: usize) -> bool {
    let is_inherited = |template: Slot<'_>| {
        let same = |own: &dyn Value| template.peek(|theirs| Some(own.child(at)?.same(theirs.child(at)?)));
        slot.peek(same).flatten().flatten() == Some(true)
    };
    let is_pinned = || pins_of(heap, slot).keys().any(|&member| links.members()[member].property() == at);
    // One whose template is absent would not follow the default object to the new value.
    is_pinned() || is_stranded(heap, slot) || !archetype(heap, slot).is_some_and(is_inherited)
}

/// Moves what the engine knows of an object's members to their new positions. Gives the pins that it had.
pub(crate) fn renumber(heap: &Heap, slot: Slot<'_>, renumbering: &Renumbering) -> BTreeMap<usize, Pin> {
    let pins = pins_of(heap, slot);
    if slot.hints(Hints::EXTRAS) {
        let object = slot.handle();
        let _lost = (
            with_pending(heap, |pending| {
                pending.behind.get_mut(&object).map(|former| renumbering.rekey(&mut former.0))
            }),
            with_lineage(heap, |lineage| lineage.renumber(object, renumbering)),
        );
    }
    pins
}

/// Keeps the overrides in the property at `from` of the version `old`, whose value has been converted for the one at `to`.
pub(crate) fn carry_pins(
    heap: &Heap,
    slot: Slot<'_>,
    pins: &BTreeMap<usize, Pin>,
    (old, from): (&'static Links, usize),
    to: usize,
) {
    if is_stranded(heap, slot) {
        // What it had from its absent template is gone with the old member, and would have told that this differs.
        slot.class().members_at(&[to]).members().for_each(|member| set_pinned(heap, slot, member, Some(Pin::Implied)));
    }
    let inner_path = |member: &'static Member| member.path.split_once('.').map(|(_, inner)| inner);
    for (&before, &pin) in pins.iter().filter(|&(&member, _)| old.members()[member].property() == from) {
        let before = inner_path(&old.members()[before]);
        for member in slot.class().members_at(&[to]).members() {
            if before.zip(inner_path(&slot.class().members()[member])).is_none_or(|(before, now)| before == now) {
                set_pinned(heap, slot, member, Some(pin));
            }
        }
    }
}
