//! Finding the object that somebody typed.

use crate::error::{Error, Result, did_you_mean, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::object::{Heap, Hints, Slot, with_heap};

/// By its path, or by a path that starts at any object whose name no other has.
pub(super) fn find_object(word: &str) -> Result<Obj<Object>> {
    with_heap(|heap| {
        let mut names = word.split(['.', ':']);
        let first = names.next().unwrap_or_default();
        let start = if first.starts_with('/') { find_in(heap, None, first)? } else { find_anywhere(heap, first)? };
        names.try_fold(start, |outer, name| find_in(heap, Some(outer), name)).map(Slot::handle)
    })
}

/// The live objects in `outer`, or else the packages.
pub(super) fn inside<'h>(heap: &'h Heap, outer: Option<Slot<'h>>) -> Vec<Slot<'h>> {
    match outer {
        Some(outer) => heap.inner_slots(outer).filter(|&slot| heap.is_alive(slot)).collect(),
        None => everything(heap).filter(|&slot| heap.outer_of(slot).is_none()).collect(),
    }
}

/// Parts of class default objects would make the name of each real part ambiguous.
pub(super) fn findable_by_name(heap: &Heap) -> impl Iterator<Item = Slot<'_>> {
    everything(heap).filter(|slot| !slot.hints(Hints::HIDDEN))
}

fn everything(heap: &Heap) -> impl Iterator<Item = Slot<'_>> {
    heap.stocks.iter().flat_map(|stock| heap.slots_of(stock))
}

fn find_in<'h>(heap: &'h Heap, outer: Option<Slot<'h>>, name: &str) -> Result<Slot<'h>> {
    Name::find(name).and_then(|name| heap.find_named(outer, name)).ok_or_else(|| {
        let place = outer.map_or_else(String::new, |outer| format!(" in {}", heap.path_of(outer)));
        no_such_object(name, &place, inside(heap, outer))
    })
}

fn find_anywhere<'h>(heap: &'h Heap, name: &str) -> Result<Slot<'h>> {
    let wanted = Name::find(name);
    let found: Vec<_> = findable_by_name(heap).filter(|slot| Some(slot.name()) == wanted).collect();
    match found[..] {
        [only] => Ok(only),
        [] => Err(no_such_object(name, "", findable_by_name(heap))),
        [first, second, ..] => {
            let (count, first, second) = (found.len(), heap.path_of(first), heap.path_of(second));
            Err(error!(Ambiguous, "{count} objects are named `{name}`; write a path, such as {first} or {second}"))
        }
    }
}

fn no_such_object<'h>(name: &str, place: &str, candidates: impl IntoIterator<Item = Slot<'h>>) -> Error {
    let names: Vec<String> = candidates.into_iter().map(|slot| slot.name().to_string()).collect();
    let hint = did_you_mean(name, names.iter().map(String::as_str));
    let hint = if hint.is_empty() { "; `list` shows what there is" } else { &hint };
    error!(NotFound, "there is no object `{name:.100}`{place}{hint}")
}
