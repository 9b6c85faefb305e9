//! The objects whose archetype an object is.

use crate::handle::{Obj, Object};
use crate::object::{Heap, Hints, ObjectFlags, Slot, Status};

/// The object itself, or for a default subobject each outer up to the whole that it is a part of.
fn part_chain<'h>(heap: &'h Heap, slot: Slot<'h>) -> Vec<Slot<'h>> {
    let whole_of = |&part: &Slot<'h>| heap.outer_of(part).filter(|_| is_default_subobject(part));
    std::iter::successors(Some(slot), whole_of).collect()
}

fn is_default_subobject(slot: Slot<'_>) -> bool {
    slot.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT)
}

fn is_default_object(slot: Slot<'_>) -> bool {
    slot.flags().contains(ObjectFlags::CLASS_DEFAULT_OBJECT)
}

/// Whether objects follow it, or new ones could.
pub(super) fn is_template(heap: &Heap, slot: Slot<'_>) -> bool {
    slot.hints(Hints::HIDDEN)
        || heap.ancestry(slot).any(|slot| slot.flags().contains(ObjectFlags::ARCHETYPE))
        || !heap.linked_instances(slot).is_empty()
}

/// The complete objects that follow `template` directly.
pub(super) fn followers(heap: &Heap, template: Obj<Object>) -> Vec<Obj<Object>> {
    let Some(slot) = heap.find(template) else { return Vec::new() };
    // A default subobject without a link follows its namesake in its outer's archetype.
    let mut found: Vec<Slot<'_>> = Vec::new();
    for link in part_chain(heap, slot).into_iter().rev() {
        let namesakes = found.into_iter().filter_map(|outer| heap.find_named(Some(outer), link.name()));
        let mut unlinked: Vec<_> = namesakes.collect();
        if is_default_object(link) {
            unlinked.extend(heap.slots_of(heap.stocks.of(link)));
            let children = heap.stocks.iter().filter(|stock| stock.links.class.parent() == Some(link.class()));
            unlinked.extend(children.filter_map(|stock| heap.find(stock.default_object.get())));
        }
        unlinked.retain(|&candidate| {
            heap.linked_archetype(candidate) != Some(link.handle())
                && heap.archetype(candidate).is_some_and(|archetype| archetype.index() == link.index())
        });
        found = unlinked;
        found.extend(heap.linked_instances(link).into_iter().filter_map(|instance| heap.find(instance)));
    }
    found.into_iter().filter(|slot| !slot.is(Status::UNANNOUNCED)).map(Slot::handle).collect()
}

/// A subclass's default object is built from its code alone, so it must exist to take over an edit.
pub(super) fn build_subclass_defaults(heap: &Heap, object: Obj<Object>) {
    let whole = heap.find(object).and_then(|slot| part_chain(heap, slot).pop());
    if let Some(class) = whole.filter(|&whole| is_default_object(whole)).map(Slot::class) {
        // A class whose constructor fails has no objects to reach.
        class.subclasses().for_each(|subclass| drop(subclass.default_object()));
    }
}
