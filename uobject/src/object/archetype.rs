//! The link from an object to the template that it follows, and what it overrides.
#![forbid(unsafe_code)]

use super::{Heap, Hints, Slot};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};

impl Heap {
    /// The `ARCHETYPE` template that the object was made from, or that template's matching part. It may be dead.
    #[inline]
    pub fn linked_archetype(&self, slot: Slot<'_>) -> Option<Obj<Object>> {
        self.read_extras(slot, |extras| extras.archetype)
    }

    /// The live objects that are linked to this one directly.
    pub fn linked_instances(&self, slot: Slot<'_>) -> Vec<Obj<Object>> {
        let live = |&instance: &Obj<Object>| self.find(instance).is_some();
        self.read_extras(slot, |extras| Some(extras.instances.iter().copied().filter(live).collect()))
            .unwrap_or_default()
    }

    /// Sets or cuts the link. The caller has seen that the classes are equal and no cycle results.
    pub fn link_archetype(&self, slot: Slot<'_>, archetype: Option<Slot<'_>>) {
        if archetype.is_none() && !slot.hints(Hints::EXTRAS) {
            return;
        }
        let old =
            self.edit_extras(slot, |extras| std::mem::replace(&mut extras.archetype, archetype.map(Slot::handle)));
        if let Some(old) = old
            && let Some(extras) = self.extras.borrow_mut().get_mut(&old.index())
        {
            extras.instances.swap_remove(&slot.handle());
        }
        if let Some(archetype) = archetype {
            self.edit_extras(archetype, |extras| extras.instances.insert(slot.handle()));
            self.touch(slot);
        }
    }

    /// Refuses a template that is `slot`, or follows it at any remove.
    pub fn check_template_cycle(&self, slot: Slot<'_>, template: Slot<'_>) -> Result<()> {
        // A buried link counts, since it may come back.
        let next = |&link: &Slot<'_>| {
            let archetype = self.linked_archetype(link)?;
            self.find(archetype).or_else(|| self.buried(archetype).ok())
        };
        if std::iter::successors(Some(self.slot(template.index())), next).any(|link| link.index() == slot.index()) {
            let (object, template) = (self.path_of(slot), self.path_of(template));
            return Err(error!(Cycle, "{object} cannot be made from {template}, which is itself or follows it"));
        }
        Ok(())
    }

    /// The paths of the properties and struct members that were recorded as overridden, sorted.
    #[inline]
    pub fn recorded_overrides(&self, slot: Slot<'_>) -> Vec<String> {
        self.read_extras(slot, |extras| Some(extras.overrides.clone())).unwrap_or_default()
    }

    pub fn set_recorded_overrides(&self, slot: Slot<'_>, mut paths: Vec<String>) {
        if !paths.is_empty() || slot.hints(Hints::EXTRAS) {
            paths.sort();
            paths.dedup();
            self.edit_extras(slot, |extras| extras.overrides = paths);
        }
    }
}
