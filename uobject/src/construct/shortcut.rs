//! The short way through `new_object`, for a class without hooks or parts. What users see is the same.

use super::Request;
use super::assemble::Rollback;
use crate::class::CopyPlan;
use crate::error::Result;
use crate::object::{Event, Gate, Heap, Hints, ObjectFlags, Slot, Status, Stock};
use crate::reflect::{Contents, Tracer};

/// All that a request needs, looked up before anything changes.
pub(super) struct Shortcut<'h> {
    stock: &'h Stock,
    outer: Slot<'h>,
    source: Slot<'h>,
    plan: &'static CopyPlan,
    recycled: Option<Slot<'h>>,
}

impl Heap {
    /// Gives `None` for all that is unusual or an error.
    #[inline(always)]
    pub(super) fn find_shortcut(&self, request: &Request) -> Option<Shortcut<'_>> {
        let (stock, source) = match request.template {
            None => self
                .stocks
                .get(request.class)
                .and_then(|stock| Some((stock, self.find(stock.default_object.get())?)))?,
            Some(template) => {
                let template = self.find(template).filter(|template| template.class().derives_from(request.class))?;
                (self.stocks.of(template), template)
            }
        };
        let links = stock.links;
        let is_special = request.transients_from_defaults || request.flags.contains(ObjectFlags::OWNED);
        if !links.is_simple || stock.is_restricted || is_special {
            return None;
        }
        let plan = match (request.template.is_none() || source.handle() == stock.default_object.get())
            && self.is_clean(source)
        {
            true => &links.copy_config,
            false if source.is_borrowed_mutably() || self.may_refer_to_itself(source) => return None,
            false => &links.copy_all,
        };
        let outer = self.find(request.outer.unwrap_or(self.transient_package_if_made()))?;
        let mut recycled = None;
        if !request.name.is_none() {
            recycled = self.find_named(Some(outer), request.name);
            let is_recyclable = |old| !request.fail_if_exists && self.is_recycled_silently(old, stock, source);
            if self.configure_named.get().is_some() || !recycled.is_none_or(is_recyclable) {
                return None;
            }
        }
        Some(Shortcut { stock, outer, source, plan, recycled })
    }

    /// A copy of such an object must refer to the copy instead. In doubt, it says yes.
    #[inline(always)]
    fn may_refer_to_itself(&self, slot: Slot<'_>) -> bool {
        !slot.hints(Hints::SELFLESS) && self.search_for_itself(slot)
    }

    #[inline(never)]
    fn search_for_itself(&self, slot: Slot<'_>) -> bool {
        if slot.links().contents.intersects(Contents::WEAK | Contents::SOFT) {
            return true;
        }
        let mut tracer = Tracer { found: self.scratch.take(), wanted: Contents::TRACED };
        // A hand-written `Value` may do anything while it is traced.
        let is_found = !slot.trace(&mut tracer) || !self.is_alive(slot) || tracer.found.contains(&slot.handle());
        tracer.found.clear();
        self.scratch.set(tracer.found);
        slot.set_hint(Hints::SELFLESS, !is_found);
        is_found
    }

    fn is_recycled_silently(&self, old: Slot<'_>, stock: &Stock, source: Slot<'_>) -> bool {
        old.class() == stock.links.class
            && old.index() != source.index()
            && self.ends_silently(old)
            && !(old.has_inner_objects() || old.hints(Hints::EXTRAS) || old.is(Status::PERMANENT | Status::UNANNOUNCED))
            && !(self.gate_has(Gate::WATCHING) || self.has_keeper())
    }

    #[inline(always)]
    fn take_slot<'h>(&'h self, request: &Request, shortcut: &Shortcut<'h>) -> Result<Slot<'h>> {
        let slot = match shortcut.recycled {
            Some(old) => self.empty_for_reuse(old, request),
            None => self.register_request(request, shortcut.stock, shortcut.outer)?,
        };
        if request.template.is_some() && shortcut.source.flags().contains(ObjectFlags::ARCHETYPE) {
            self.link_archetype(slot, Some(shortcut.source));
        }
        Ok(slot)
    }

    #[inline(always)]
    pub(super) fn create_by_shortcut<'h>(&'h self, request: &Request, shortcut: Shortcut<'h>) -> Result<Slot<'h>> {
        let Shortcut { stock, source, plan, .. } = shortcut;
        if stock.links.is_plain && !self.gate_has(Gate::LISTENING) && source.is_readable() {
            // No code of users' runs, so nothing can fail halfway.
            let slot = self.take_slot(request, &shortcut)?;
            slot.copy_plain_value(source);
            slot.set_status(Status::UNANNOUNCED, false);
            return Ok(slot);
        }
        let reader = if plan.steps().is_empty() { None } else { Some(self.read_at(source.handle(), request.at)?) };
        let slot = self.take_slot(request, &shortcut)?;
        let object = slot.handle();
        let rollback = Rollback::new(self, object, request.name.is_none());
        slot.set_hint(Hints::CONSTRUCTING, true);
        let mut writer = self.construct_fields(slot, request.at);
        if let Some(reader) = &reader {
            writer.copy_from(reader, plan);
        }
        slot.set_hint(Hints::CONSTRUCTING, false);
        slot.set_status(Status::UNANNOUNCED, false);
        if !(self.gate_has(Gate::LISTENING | Gate::DEFERRED) || slot.is_dead()) {
            // Ending the borrows runs no code then, so the object is complete.
            std::mem::forget(rollback);
            return Ok(slot);
        }
        self.pin(object, move || {
            drop((writer, reader));
            let source = request.template.filter(|&template| template != stock.default_object.get());
            self.notify(&Event::Created { object, source });
        });
        rollback.complete()
    }

    fn empty_for_reuse<'h>(&self, old: Slot<'h>, request: &Request) -> Slot<'h> {
        self.note_change(old);
        self.touch(old);
        old.drop_value();
        old.set_status(Status::UNANNOUNCED, true);
        old.set_flags(ObjectFlags::SETTABLE, false);
        old.set_flags(request.flags & ObjectFlags::SETTABLE, true);
        old.record().name.set(request.name);
        self.note_site(old, request.at);
        old
    }
}
