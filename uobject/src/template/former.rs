//! What a template was, for the instances that have yet to follow its change.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, TryLockError};

use super::follow::with_pending;
use super::lineage::link_of;
use super::pair::Pair;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Hints, Slot};
use crate::reflect::Value;

/// A value that many can keep, and that can be taken out of a table without running users' code.
#[derive(Clone)]
pub(super) struct Shared(Arc<Mutex<Box<dyn Value>>>);

impl Shared {
    pub fn new(value: Box<dyn Value>) -> Shared {
        Shared(Arc::new(Mutex::new(value)))
    }

    pub fn with<R>(&self, read: impl FnOnce(&dyn Value) -> Result<R>) -> Result<R> {
        match self.0.try_lock() {
            Ok(value) => read(&**value),
            Err(TryLockError::Poisoned(value)) => read(&**value.into_inner()),
            Err(TryLockError::WouldBlock) => Err(error!(Borrowed, "comparing or cloning a value asks about templates")),
        }
    }

    pub fn to_boxed(&self) -> Result<Box<dyn Value>> {
        self.with(|value| Ok(value.to_boxed()))
    }
}

/// What a template was when an instance last followed it, as far as it may have changed.
///
/// By member. An instance follows if it has the first value, or any other that config has given the class before.
/// Where there is none, it follows whatever it has.
#[derive(Clone, Default)]
pub(super) struct Former(pub BTreeMap<usize, Vec<Shared>>);

impl Former {
    /// Copies these members of a value.
    pub fn of(slot: Slot<'_>, value: &dyn Value, members: impl Iterator<Item = usize>) -> Former {
        let copy = |member: usize| (member, vec![Shared::new(slot.class().members()[member].of(value).to_boxed())]);
        Former(members.map(copy).collect())
    }

    /// Gives back the values that it has older ones of.
    pub fn absorb(&mut self, later: Former) -> Former {
        let (spare, mut new) = later.0.into_iter().partition(|(member, _)| self.0.contains_key(member));
        self.0.append(&mut new);
        Former(spare)
    }

    /// The same, but the values of `other` stay.
    pub fn overwrite(&mut self, other: Former) -> Former {
        let own = std::mem::replace(self, other);
        self.absorb(own)
    }
}

/// Has an instance catch up with `former` as soon as it can.
pub(super) fn leave_behind(heap: &Heap, slot: Slot<'_>, former: Former) {
    slot.set_hint(Hints::EXTRAS, true);
    if slot.is_borrowed() {
        slot.set_hint(Hints::AWAITED, true);
    }
    let _spare = with_pending(heap, |pending| pending.behind.entry(slot.handle()).or_default().absorb(former));
}

/// What the template had in a member when the object was left behind.
pub(super) fn missed(heap: &Heap, slot: Slot<'_>, member: usize) -> Option<Vec<Shared>> {
    let look = || with_pending(heap, |pending| pending.behind.get(&slot.handle())?.0.get(&member).cloned());
    slot.hints(Hints::EXTRAS).then(look)?
}

/// The duplicate of an instance that is behind waits too.
pub(super) fn copy_behind(heap: &Heap, original: Slot<'_>, copy: Slot<'_>) {
    let look = || with_pending(heap, |pending| pending.behind.get(&original.handle()).cloned());
    original.hints(Hints::EXTRAS).then(look).flatten().into_iter().for_each(|former| leave_behind(heap, copy, former));
}

/// Whether an object's template is absent.
pub(super) fn is_stranded(heap: &Heap, slot: Slot<'_>) -> bool {
    link_of(heap, slot).is_some_and(|link| !link.template.is_alive() && heap.absent.contains(link.template))
}

/// Remembers what `instance` has from `source`, in the members that `follows` accepts, for when its template returns.
pub(super) fn strand(
    heap: &Heap,
    instance: Obj<Object>,
    source: Obj<Object>,
    follows: &dyn Fn(usize) -> bool,
) -> Result<()> {
    let (Some(slot), reader) = (heap.find_even_buried(instance), heap.read(source)?) else { return Ok(()) };
    let (mut pair, mut former) = (Pair::of(heap, slot, heap.resolve(source)?), Former::default());
    for (position, member) in slot.class().members().iter().enumerate().filter(|&(position, _)| follows(position)) {
        former.0.insert(position, vec![Shared::new(pair.mapped(member.of(reader.value()), Pair::counterpart)?)]);
    }
    heap.find_even_buried(instance).into_iter().for_each(|slot| leave_behind(heap, slot, std::mem::take(&mut former)));
    Ok(())
}
