//! Giving an object another name or outer.
#![forbid(unsafe_code)]

use super::{Event, Gate, Heap, Hints, IntoName, IntoOuter, Naming, ObjectFlags, Remains, Slot, Status, with_heap};
use crate::error::{Result, error};
use crate::handle::Obj;
use crate::name::Name;

impl<T: ?Sized> Obj<T> {
    /// Moves the object to `outer` and gives it `name`, or a generated one for `Name::NONE`. Handles
    /// stay valid, and the paths of inner objects follow. For a package, pass `None` and a path.
    ///
    /// # Errors
    /// If the name is invalid or taken, `outer` lies inside the object, or the object is not free to
    /// move: a class default object, a default subobject, or a creator's object leaving its creator.
    pub fn rename(&self, outer: impl IntoOuter, name: impl IntoName) -> Result<()> {
        let outer = outer.into_outer();
        with_heap(|heap| {
            if heap.outer_of(heap.resolve(self.erase())?).is_some() {
                let name = name.as_argument().for_object()?;
                let outer = heap.resolve_outer(outer)?;
                return heap.rename(heap.resolve(self.erase())?, Some(outer), name);
            }
            if outer.is_some() {
                return Err(error!(NotAllowed, "the package {} cannot have an outer; pass `None`", self.path()));
            }
            heap.rename(heap.resolve(self.erase())?, None, name.as_argument().for_package()?)
        })
    }
}

impl Heap {
    pub fn check_announced(&self, slot: Slot<'_>) -> Result<()> {
        match slot.is(Status::UNANNOUNCED) {
            true => Err(error!(Borrowed, "{} is still being constructed; wait for `post_init`", self.path_of(slot))),
            false => Ok(()),
        }
    }

    /// Whether `rename` would succeed.
    pub fn check_rename(&self, slot: Slot<'_>, outer: Option<Slot<'_>>, name: Name) -> Result<()> {
        self.check_announced(slot)?;
        let refuse = |why: &str| Err(error!(NotAllowed, "cannot rename {}: {why}", self.path_of(slot)));
        let moves = outer.map(Slot::index) != self.outer_of(slot).map(Slot::index);
        if slot.is(Status::PERMANENT) {
            return refuse("it belongs to the realm");
        }
        if slot.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) && (moves || name != slot.name()) {
            return refuse("it is a default subobject, which copies and files know by its name");
        }
        if let Some(outer) = outer.filter(|_| moves) {
            if slot.flags().contains(ObjectFlags::OWNED) {
                return refuse("it must stay inside its creator");
            }
            if slot.hints(Hints::HIDDEN) != outer.hints(Hints::HIDDEN) {
                return refuse("nothing can move into or out of a class default object");
            }
            self.check_announced(outer)?;
            if self.is_within(outer, slot) {
                let (object, outer) = (self.path_of(slot), self.path_of(outer));
                return Err(error!(Cycle, "cannot move {object} into {outer}, which is itself or lies inside it"));
            }
        }
        match self.find_named(outer, name).filter(|other| other.index() != slot.index()) {
            Some(other) => {
                Err(error!(NameTaken, "cannot rename {}: {} exists", self.path_of(slot), self.path_of(other)))
            }
            None => Ok(()),
        }
    }

    /// Renames to a name that is valid for this kind of object.
    pub fn rename(&self, slot: Slot<'_>, outer: Option<Slot<'_>>, name: Name) -> Result<()> {
        self.check_rename(slot, outer, name)?;
        let (old_outer, old_name, next) = (self.outer_of(slot), slot.name(), self.sibling_after(slot));
        if outer.map(Slot::index) != old_outer.map(Slot::index) {
            old_outer.inspect(|&old_outer| self.note_change_inside(old_outer, slot));
            self.detach(slot);
            self.attach(slot, outer);
            self.touch(slot);
        } else if name.is_spelled_like(old_name) {
            return Ok(());
        } else {
            self.forget_name(slot);
        }
        self.note_change(slot);
        let naming = if name.is_none() { Naming::Generated } else { Naming::Given(name) };
        self.give_name(self.stocks.of(slot), slot, outer, naming);
        let (object, old_outer) = (slot.handle(), old_outer.map(Slot::handle));
        self.keep(Remains::Place { object, outer: old_outer, name: old_name, next });
        if self.gate_has(Gate::LISTENING) {
            self.notify(&Event::Renamed { object, old_outer, old_name });
        }
        Ok(())
    }
}
