//! The four things that can happen to an object. Each holds the side that is not in effect.

use std::sync::Arc;

use super::Snapshot;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::object::{Heap, Remains, Slot, Tombstone};
use crate::reflect::Tracer;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::edit) enum Direction {
    Back,
    Forth,
}

impl Direction {
    pub fn reversed(self) -> Direction {
        match self {
            Direction::Back => Direction::Forth,
            Direction::Forth => Direction::Back,
        }
    }

    /// The positions of a list of this length, in the order in which they are played.
    pub fn order(self, length: usize) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        (0..length).map(move |turn| if self == Direction::Forth { turn } else { length - 1 - turn })
    }
}

pub(super) enum Operation {
    /// All changes to one object in a step, in the place of the first.
    Edit(Snapshot),
    /// A creation or a destruction. The object is alive after playing it towards `alive_towards`.
    Life {
        object: Obj<Object>,
        alive_towards: Direction,
        tombstone: Option<Tombstone>,
    },
    Rename {
        object: Obj<Object>,
        place: Place,
    },
    /// The other whole value lies in a grave.
    Recycle {
        object: Obj<Object>,
        value: Tombstone,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub outer: Option<Obj<Object>>,
    pub name: Name,
    /// The sibling that comes after it.
    next: Option<Obj<Object>>,
}

impl Place {
    pub fn of(heap: &Heap, slot: Slot<'_>) -> Place {
        let outer = heap.outer_of(slot).map(Slot::handle).or_else(|| heap.grave_outer(slot));
        Place { outer, name: slot.name(), next: heap.sibling_after(slot) }
    }
}

impl From<Remains> for Operation {
    fn from(remains: Remains) -> Operation {
        match remains {
            Remains::Buried(tombstone) => Operation::Life {
                object: tombstone.object(),
                alive_towards: Direction::Back,
                tombstone: Some(tombstone),
            },
            Remains::Replaced { object, value } => Operation::Recycle { object, value },
            Remains::Place { object, outer, name, next } => {
                Operation::Rename { object, place: Place { outer, name, next } }
            }
        }
    }
}

impl Operation {
    pub fn creation(object: Obj<Object>) -> Operation {
        Operation::Life { object, alive_towards: Direction::Forth, tombstone: None }
    }

    pub fn is_creation(&self) -> bool {
        matches!(self, Operation::Life { alive_towards: Direction::Forth, .. })
    }

    pub fn object(&self) -> Obj<Object> {
        match self {
            Operation::Edit(snapshot) => snapshot.object,
            Operation::Life { object, .. } | Operation::Rename { object, .. } | Operation::Recycle { object, .. } => {
                *object
            }
        }
    }

    /// All objects in the grave that this holds.
    pub fn buried<'h>(&self, heap: &'h Heap) -> impl Iterator<Item = Slot<'h>> + use<'h> {
        let top = match self {
            Operation::Life { tombstone, .. } => tombstone.as_ref().map(Tombstone::object),
            Operation::Recycle { value, .. } => Some(value.object()),
            _ => None,
        };
        top.and_then(|top| heap.buried(top).ok()).into_iter().flat_map(|top| heap.outer_first(top, Slot::is_buried))
    }

    /// Adds the objects that must outlive this. A grave keeps its own.
    pub fn trace(&self, tracer: &mut Tracer) {
        tracer.found.push(self.object());
        match self {
            Operation::Edit(snapshot) => snapshot.trace(tracer),
            Operation::Rename { place, .. } => tracer.found.extend(place.outer),
            _ => {}
        }
    }

    /// Puts the other side into effect, or passes over an object that is dead. After an error it is
    /// as it was. Call inside `reap`, which passes on a listener's panic once all has been played.
    pub fn play(&mut self, heap: &Heap, direction: Direction, label: &Arc<str>) -> Result<()> {
        if let (Operation::Edit(_) | Operation::Recycle { .. }, Some(slot)) = (&*self, heap.find(self.object())) {
            if slot.is_borrowed() {
                return Err(heap.borrow_conflict(slot));
            }
            heap.note_change(slot);
            heap.catch(|| drop(heap.about_to_change(slot)));
        }
        let slot = heap.find(self.object());
        match (self, slot) {
            (Operation::Life { alive_towards, tombstone, .. }, _) if *alive_towards == direction => {
                revive(heap, tombstone)
            }
            (_, None) => Ok(()),
            (Operation::Life { tombstone, .. }, Some(slot)) => {
                let (buried, events) = heap.bury_silently(slot, label.clone());
                *tombstone = Some(buried);
                events.iter().for_each(|event| heap.catch(|| heap.notify(event)));
                Ok(())
            }
            (Operation::Edit(snapshot), Some(_)) => snapshot.swap(heap),
            (Operation::Rename { place, .. }, Some(slot)) => rename(heap, slot, place),
            (Operation::Recycle { object, value }, Some(slot)) => {
                value.swap_value(*object)?;
                // Recycling may have spelled the name another way.
                let husk = heap.buried(value.object())?;
                if husk.name() == slot.name() {
                    husk.record().name.swap(&slot.record().name);
                }
                Ok(())
            }
        }
    }
}

/// An object whose outer has been destroyed for good would have gone with it, and stays dead.
fn revive(heap: &Heap, tombstone: &mut Option<Tombstone>) -> Result<()> {
    let Some(root) = tombstone.as_ref().and_then(|tombstone| heap.buried(tombstone.object()).ok()) else {
        return Ok(());
    };
    if heap.grave_outer(root).is_some_and(|outer| heap.find(outer).is_none()) {
        return Ok(());
    }
    heap.check_revivable(root.handle())?;
    heap.catch(|| drop(tombstone.take().map(|mut tombstone| tombstone.revive())));
    Ok(())
}

fn rename(heap: &Heap, slot: Slot<'_>, place: &mut Place) -> Result<()> {
    let (object, outer) = (slot.handle(), place.outer.map(|outer| heap.resolve(outer)).transpose()?);
    heap.check_rename(slot, outer, place.name)?;
    let restored = std::mem::replace(place, Place::of(heap, slot));
    heap.catch(|| drop(heap.rename(slot, outer, restored.name)));
    if let Some(slot) = heap.find(object).filter(|_| restored.outer != place.outer) {
        heap.put_newest_before(slot, restored.next);
    }
    Ok(())
}
