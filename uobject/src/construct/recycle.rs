//! Making room for a new object under the name, slot and handle of an old one.

use super::Request;
use super::assemble::{Rollback, Source};
use crate::class::Class;
use crate::error::{Result, a, error};
use crate::handle::{Obj, Object};
use crate::object::{Heap, Hints, ObjectFlags, Slot, Status, ignoring_panic};

impl Heap {
    /// The inner objects that go with a value: its subobjects, and what it made as their creator.
    fn parts_of(&self, slot: Slot<'_>) -> impl Iterator<Item = Slot<'_>> {
        let flags = ObjectFlags::DEFAULT_SUBOBJECT | ObjectFlags::OWNED;
        self.inner_slots(slot).filter(move |inner| inner.flags().intersects(flags) || inner.is(Status::INSTANCED))
    }

    fn check_recyclable(&self, old: Slot<'_>, class: &'static Class, request: &Request, source: Source) -> Result<()> {
        let path = || self.path_of(old);
        if request.fail_if_exists {
            return Err(error!(NameTaken, "{} exists", path()));
        }
        if old.class() != class {
            return Err(error!(
                NameTaken,
                "{} exists and is {}, not {}; destroy or rename it first",
                path(),
                a(old.class()),
                a(class)
            ));
        }
        if old.is(Status::PERMANENT) {
            return Err(error!(NotAllowed, "{} is a class default object, which cannot be replaced", path()));
        }
        self.check_announced(old)?;
        let mut going = [old].into_iter().chain(self.parts_of(old).flat_map(|part| self.live_tree(part)));
        going.try_for_each(|slot| match slot {
            _ if slot.is_borrowed() => Err(self.borrow_conflict(slot)),
            _ if source.template == Some(slot.handle()) => {
                Err(error!(Cycle, "{} cannot be its own template, nor can one of its parts", path()))
            }
            _ => Ok(()),
        })?;
        // The copy would fail on these too, but only once the old value is gone.
        let mut copied = self.parts_of(self.resolve(source.object())?).flat_map(|part| self.live_tree(part));
        if let Some(part) = copied.find(|part| part.is_borrowed_mutably()) {
            return Err(self.borrow_conflict(part));
        }
        match source.template {
            Some(template) => self.check_template_cycle(old, self.resolve(template)?),
            None => Ok(()),
        }
    }

    /// Ends the value and the parts of `old`, and leaves it registered like a new object.
    pub(super) fn clear_for_recycling(
        &self,
        old: Slot<'_>,
        class: &'static Class,
        request: &Request,
        source: Source,
    ) -> Result<Rollback<'_>> {
        self.check_recyclable(old, class, request, source)?;
        let object = old.handle();
        let parts: Vec<_> = self.parts_of(self.about_to_change(old)?).map(Slot::handle).collect();
        self.pin_all(&[object, source.object()], || {
            parts.into_iter().rev().filter_map(|part| self.find(part)).for_each(|part| self.destroy(part));
        });
        // Listeners and destructors have run, and may have done anything.
        let old = self.resolve(object)?;
        if old.is_borrowed() {
            return Err(self.borrow_conflict(old));
        }
        let old_value =
            (!old.links().is_inert || self.has_keeper()).then(|| self.move_value_to_grave(old)).transpose()?;
        old.drop_value();

        let mut rollback = Rollback::new(self, object, false);
        rollback.is_recycled = true;
        old.set_status(Status::UNANNOUNCED, true);
        old.set_hint(Hints::CONSTRUCTING, true);
        old.set_flags(ObjectFlags::SETTABLE, false);
        old.set_flags(request.flags & ObjectFlags::SETTABLE, true);
        if self.is_off_game_thread() {
            old.set_flags(ObjectFlags::ASYNC, true);
            self.note_root(old);
        }
        // This only spells the name anew. Users' code may have renamed the object, and that stands.
        old.record().name.update(|name| if name == request.name { request.name } else { name });
        self.note_site(old, request.at);
        self.link_archetype(old, None);
        self.set_recorded_overrides(old, Vec::new());
        match old_value {
            Some(value) if self.has_keeper() => rollback.old_value = Some(Box::new(value)),
            Some(value) => value.discard(self),
            None => {}
        }
        Ok(rollback)
    }

    /// After a failed recycling, hands the keeper the object with its old value and no new parts.
    pub(super) fn bury_as_it_was(&self, object: Obj<Object>) {
        let inner: Vec<_> = self.find(object).into_iter().flat_map(|slot| self.inner_slots(slot)).collect();
        let unfinished: Vec<_> =
            inner.into_iter().filter(|slot| slot.is(Status::UNANNOUNCED)).map(Slot::handle).collect();
        unfinished
            .into_iter()
            .filter_map(|part| self.find(part))
            .for_each(|part| ignoring_panic(|| self.discard(part)));
        if let Some(slot) = self.find(object) {
            slot.set_status(Status::BEGUN, false);
            self.destroy(slot);
        }
    }
}
