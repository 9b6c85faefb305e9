//! Burial: a destroy that can be taken back.
#![forbid(unsafe_code)]

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use super::counts::{Mail, send};
use super::extras::Grave;
use super::{Event, Heap, Hints, ObjectFlags, Slot, Status, with_heap};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::Name;

/// Holds a buried object, which reads as dead but keeps its slot, value and inner objects.
///
/// What the object refers to is not collected. Dropping the tombstone destroys the object for good.
pub struct Tombstone {
    /// Never alive once the object has been revived.
    object: Obj<Object>,
}

/// What would be lost without a keeper.
pub(crate) enum Remains {
    /// An object that was destroyed, with all inside it.
    Buried(Tombstone),
    /// The value that `object` had before it was recycled. See [`Tombstone::swap_value`].
    Replaced { object: Obj<Object>, value: Tombstone },
    /// The outer, name and following sibling that `object` had before it was renamed.
    Place { object: Obj<Object>, outer: Option<Obj<Object>>, name: Name, next: Option<Obj<Object>> },
}

/// Is given what would be lost, and the label for its grave.
pub(super) type Keeper = (Arc<str>, Rc<dyn Fn(Remains) + Send>);

impl<T: ?Sized> Obj<T> {
    /// Makes the object and all inside it read as dead and frees its name, in a way that can be
    /// undone. [`why_alive`](crate::gc::why_alive) gives `label` for what it keeps alive.
    ///
    /// # Errors
    /// As for [`destroy`](Self::destroy), and if the object is still being built.
    pub fn bury(&self, label: &str) -> Result<Tombstone> {
        with_heap(|heap| {
            let slot = heap.resolve(self.erase())?;
            heap.check_destructible(slot)?;
            heap.check_announced(slot)?;
            Ok(heap.bury(slot, label.into()))
        })
    }
}

impl Tombstone {
    /// The handle that the object had, and has again once it is revived.
    pub fn object(&self) -> Obj<Object> {
        self.object
    }

    /// Brings the object back, with the same handle, name, outer and inner objects. The tombstone
    /// then holds nothing.
    ///
    /// # Errors
    /// If the name has been taken or the outer is dead. Nothing changes, and you can try again.
    pub fn revive(&mut self) -> Result<()> {
        with_heap(|heap| {
            let (root, outer) = heap.check_revivable(self.object)?;
            self.object = Obj::NEVER_ALIVE;
            heap.revive(root, outer);
            Ok(())
        })
    }

    /// Destroys the object for good. Unlike a drop, this passes on a panic in its code.
    pub(crate) fn discard(mut self, heap: &Heap) {
        heap.buried(std::mem::take(&mut self.object)).into_iter().for_each(|slot| heap.discard(slot));
    }

    /// Exchanges the whole value held here, `skip` fields too, with that of a live object of the same class.
    pub(crate) fn swap_value(&self, object: Obj<Object>) -> Result<()> {
        with_heap(|heap| {
            let (held, live) = (heap.buried(self.object)?, heap.resolve(object)?);
            heap.check_announced(live)?;
            if !held.swap_values(live) {
                return Err(heap.borrow_conflict(live));
            }
            heap.note_change(live);
            heap.touch(live);
            heap.touch(held);
            Ok(())
        })
    }
}

impl Drop for Tombstone {
    fn drop(&mut self) {
        send(Mail::Exhume, self.object);
    }
}

impl fmt::Debug for Tombstone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tombstone").field("is_spent", &(self.object == Obj::NEVER_ALIVE)).finish()
    }
}

impl Heap {
    /// While there is a keeper, `destroy`, a last release, recycling and renaming hand it what they would drop.
    pub fn set_keeper(&self, label: Arc<str>, keeper: impl Fn(Remains) + Send + 'static) {
        self.keeper.replace(Some((label, Rc::new(keeper))));
    }

    pub fn clear_keeper(&self) {
        self.keeper.take();
    }

    #[inline]
    pub fn has_keeper(&self) -> bool {
        self.keeper.borrow().is_some()
    }

    /// Hands over remains, or drops them if the keeper has left meanwhile.
    pub fn keep(&self, remains: Remains) {
        let keeper = self.keeper.borrow().clone();
        if let Some((_, keeper)) = keeper {
            keeper(remains);
        }
    }

    fn keeper_label(&self) -> Arc<str> {
        self.keeper.borrow().as_ref().map(|(label, _)| label.clone()).unwrap_or_default()
    }

    pub(super) fn bury_for_keeper(&self, root: Slot<'_>) {
        let (tombstone, events) = self.bury_silently(root, self.keeper_label());
        // The keeper comes first, so that it learns of changes in the order in which they happen.
        self.keep(Remains::Buried(tombstone));
        events.iter().for_each(|event| self.notify(event));
    }

    /// Buries a live object, whoever owns it.
    pub fn bury(&self, root: Slot<'_>, label: Arc<str>) -> Tombstone {
        let (tombstone, events) = self.bury_silently(root, label);
        events.iter().for_each(|event| self.notify(event));
        tombstone
    }

    pub fn bury_silently(&self, root: Slot<'_>, label: Arc<str>) -> (Tombstone, Vec<Event>) {
        let outer = self.outer_of(root);
        outer.inspect(|&outer| self.note_change_inside(outer, root));
        let members: Vec<_> = self.live_tree(root).collect();
        let grave = Grave { label, outer: outer.map(Slot::handle), next: self.sibling_after(root) };
        self.detach(root);
        self.edit_extras(root, |extras| extras.grave = Some(grave));
        for &slot in &members {
            self.count(self.stocks.of(slot), slot, -1);
            self.note_burial(slot);
            self.entomb(slot);
        }
        let announced = members.into_iter().rev().filter(|slot| !slot.is(Status::UNANNOUNCED));
        let events =
            announced.map(|slot| Event::Destroyed { object: slot.handle(), class: slot.class(), name: slot.name() });
        (Tombstone { object: root.handle() }, events.collect())
    }

    fn entomb(&self, slot: Slot<'_>) {
        slot.kill();
        slot.set_status(Status::BURIED, true);
        self.note_root(slot);
        self.touch(slot);
    }

    /// Moves the value of an object that is not borrowed into a grave of its own, leaving it none.
    pub fn move_value_to_grave(&self, slot: Slot<'_>) -> Result<Tombstone> {
        let husk = self.allocate(self.stocks.of(slot), ObjectFlags::empty(), Status::empty())?;
        husk.record().name.set(slot.name());
        self.attach(husk, None);
        husk.swap_values(slot);
        let grave = Grave { label: self.keeper_label(), outer: None, next: None };
        self.edit_extras(husk, |extras| extras.grave = Some(grave));
        self.entomb(husk);
        Ok(Tombstone { object: husk.handle() })
    }

    /// The slot of a buried object.
    pub fn buried(&self, object: Obj<Object>) -> Result<Slot<'_>> {
        let slot = self.slot_at(object.index()).filter(|slot| slot.matches(object) && slot.is_buried());
        slot.ok_or_else(|| self.why_unusable(object))
    }

    /// The label of the grave that a buried object lies in.
    pub fn grave_label(&self, slot: Slot<'_>) -> Option<Arc<str>> {
        self.read_extras(self.ancestry(slot).last()?, |extras| Some(extras.grave.as_ref()?.label.clone()))
    }

    /// The outer that the object at the top of a grave had. It may be dead.
    pub fn grave_outer(&self, root: Slot<'_>) -> Option<Obj<Object>> {
        self.read_extras(root, |extras| extras.grave.as_ref()?.outer)
    }

    /// The buried object and the outer that it would return to.
    pub fn check_revivable(&self, object: Obj<Object>) -> Result<(Slot<'_>, Option<Slot<'_>>)> {
        let root = self.buried(object)?;
        let name = root.name();
        let outer = self
            .grave_outer(root)
            .map(|outer| self.find(outer).ok_or_else(|| error!(Dead, "cannot revive {name}: its outer is dead")))
            .transpose()?;
        match self.find_named(outer, name) {
            Some(other) => {
                Err(error!(NameTaken, "cannot revive {}: another object has its name now", self.path_of(other)))
            }
            None => Ok((root, outer)),
        }
    }

    fn revive(&self, root: Slot<'_>, outer: Option<Slot<'_>>) {
        let next = self.edit_extras(root, |extras| extras.grave.take()?.next);
        self.attach(root, outer);
        self.put_newest_before(root, next);
        self.hash_name(root);
        let members: Vec<_> = self.outer_first(root, Slot::is_buried).collect();
        for &slot in &members {
            slot.set_status(Status::BURIED, false);
            slot.set_hint(Hints::CLEAN, false);
            slot.revive();
            self.count(self.stocks.of(slot), slot, 1);
            self.spare(slot);
            self.touch(slot);
            self.note_revival(slot);
        }
        let objects: Vec<_> = members.into_iter().map(Slot::handle).collect();
        objects.into_iter().for_each(|object| self.notify(&Event::Created { object, source: None }));
    }
}
