//! The things that can happen to an object. Each entry holds the side that is not in effect.

use std::sync::Arc;

use super::image::Image;
use super::values::Values;
use crate::change::inheritance::engine;
use crate::change::life::toggle_flags;
use crate::change::rename::{Place, relocate};
use crate::change::{Extent, Link, bury, revive, will_change};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, ObjectFlags, Slot, Tombstone};
use crate::reflect::{Value, bytes_of};

/// State outside any object, as it is at another time: see [`record`](crate::record).
///
/// ```
/// # use uobject::prelude::*;
/// use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
///
/// static SCORE: AtomicU32 = AtomicU32::new(0);
/// struct OtherScore(u32);
///
/// impl uobject::Reversible for OtherScore {
///     fn exchange(&mut self) {
///         self.0 = SCORE.swap(self.0, Relaxed);
///     }
/// }
///
/// let mut history = History::new();
/// history.transact("Score", || {
///     let before = SCORE.fetch_add(10, Relaxed);
///     Ok(uobject::record(|| OtherScore(before)))
/// })?;
/// history.undo()?;
/// assert_eq!(SCORE.load(Relaxed), 0);
/// # uobject::Result::<()>::Ok(())
/// ```
#[allow(unused_variables, reason = "the names document the parameters")]
pub trait Reversible: Send + 'static {
    /// Puts what this holds into effect, and keeps what was in effect in its place.
    fn exchange(&mut self);

    /// Lists the objects that it keeps alive. It must not use the library.
    fn handles(&self, found: &mut dyn FnMut(Obj<Object>)) {}

    /// Whether it no longer matters by the end of the transaction, so that it makes no step.
    fn is_moot(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Back,
    Forth,
}

impl Direction {
    pub(super) fn reversed(self) -> Direction {
        if self == Direction::Back { Direction::Forth } else { Direction::Back }
    }

    /// The positions of a list of this length, in the order in which they are played.
    pub(super) fn order(self, length: usize) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        (0..length).map(move |turn| if self == Direction::Forth { turn } else { length - 1 - turn })
    }
}

pub(super) enum Entry {
    /// All writes to one object, in the place of the first. It turns into `Values` when the log is closed.
    Image(Obj<Object>, Image),
    Values(Values),
    /// A creation or a destruction. The object is alive after playing it towards `alive_towards`.
    Life {
        object: Obj<Object>,
        alive_towards: Direction,
        tombstone: Option<Tombstone>,
    },
    Move {
        object: Obj<Object>,
        place: Place,
    },
    /// The other whole value lies buried.
    Recycle {
        object: Obj<Object>,
        value: Tombstone,
    },
    /// Of `flags`, the other side has those in `set`.
    Flags {
        object: Obj<Object>,
        flags: ObjectFlags,
        set: ObjectFlags,
    },
    Link {
        object: Obj<Object>,
        link: Option<Link>,
    },
    Other(Box<dyn Reversible>),
}

impl Entry {
    pub fn object(&self) -> Option<Obj<Object>> {
        match *self {
            Entry::Image(object, _)
            | Entry::Values(Values { object, .. })
            | Entry::Life { object, .. }
            | Entry::Move { object, .. }
            | Entry::Recycle { object, .. }
            | Entry::Flags { object, .. }
            | Entry::Link { object, .. } => Some(object),
            Entry::Other(_) => None,
        }
    }

    /// All objects that lie buried in this.
    pub fn buried<'h>(&self, heap: &'h Heap) -> impl Iterator<Item = Slot<'h>> + use<'h> {
        let top = match self {
            Entry::Life { tombstone, .. } => tombstone.as_ref().map(Tombstone::object),
            Entry::Recycle { value, .. } => Some(value.object()),
            _ => None,
        };
        top.and_then(|top| heap.buried(top).ok()).into_iter().flat_map(|top| top.outer_first(Slot::is_buried))
    }

    /// Lists the objects that must outlive this, and its values. What is buried keeps its own.
    pub fn gather(&self, object: &mut dyn FnMut(Obj<Object>), value: &mut dyn FnMut(&dyn Value)) {
        self.object().into_iter().for_each(&mut *object);
        match self {
            Entry::Values(values) => values.members.iter().for_each(|change| _ = change.edit.for_each_value(value)),
            Entry::Move { place, .. } => place.outer.into_iter().for_each(object),
            Entry::Link { link, .. } => link.iter().for_each(|link| object(link.template)),
            Entry::Other(other) => other.handles(object),
            _ => {}
        }
    }

    pub fn bytes(&self, heap: &Heap) -> usize {
        let held: usize = match self {
            Entry::Values(values) => values.members.iter().map(|change| change.bytes()).sum(),
            Entry::Other(other) => size_of_val(&**other),
            _ => self.buried(heap).map(|slot| slot.peek(bytes_of).unwrap_or(0)).sum(),
        };
        size_of::<Entry>() + held
    }

    /// Puts the other side into effect, or passes over an object that is dead. After an error it is as it was.
    /// Call inside `while_ending`, which passes on a listener's panic once all has been played.
    pub fn play(&mut self, heap: &Heap, direction: Direction, label: &Arc<str>) -> Result<()> {
        let Some(object) = self.object() else {
            if let Entry::Other(other) = self {
                heap.catch(|| other.exchange());
            }
            return Ok(());
        };
        let withheld = || {
            heap.find_even_buried(object)
                .filter(|slot| slot.is_buried())
                .filter(|&slot| engine().is_withheld(heap, slot))
        };
        if withheld().is_some() {
            // What has been played so far may bring it back.
            engine().settle(heap, true);
            if !matches!(self, Entry::Values(values) if !values.has_lists()) {
                engine().recall(heap, object);
            }
        }
        if let (Entry::Recycle { .. } | Entry::Flags { .. } | Entry::Link { .. }, Some(slot)) =
            (&*self, heap.find(object))
        {
            slot.check_unborrowed()?;
            slot.mark_dirty_unless_loading();
            let extent = if let Entry::Recycle { .. } = self { Extent::Whole } else { Extent::Beside };
            heap.catch(|| drop(will_change(heap, slot, extent)));
        }
        if let (Entry::Life { .. }, Some(slot)) = (&*self, heap.find(object)) {
            engine().settle_before_burial(heap, slot);
            engine().recall(heap, object);
        }
        match (self, heap.find(object)) {
            (Entry::Life { alive_towards, tombstone, .. }, _) if *alive_towards == direction => {
                bring_back(heap, tombstone)?
            }
            (Entry::Values(values), slot) => {
                if let Some(slot) = slot.or_else(withheld) {
                    slot.check_unborrowed()?;
                    values.exchange(heap, slot)?;
                }
            }
            (Entry::Life { tombstone, .. }, Some(slot)) => {
                bury(heap, slot, label.clone(), |buried| *tombstone = Some(buried))
            }
            (Entry::Move { place, .. }, Some(slot)) => {
                let present = Place { rank: engine().rank(heap, slot), ..Place::of(heap, slot) };
                make_room(heap, object, *place)?;
                let name = other_name(heap, heap.resolve(object)?, *place).unwrap_or(place.name);
                relocate(heap, heap.resolve(object)?, Place { name, ..*place })?;
                *place = Place { next: place.next.and(present.next), rank: place.next.and(present.rank), ..present };
            }
            (Entry::Recycle { value, .. }, Some(_)) => value.swap_value(heap, object)?,
            (Entry::Flags { flags, set, .. }, Some(slot)) => {
                let present = slot.flags() & *flags;
                toggle_flags(heap, slot, present ^ std::mem::replace(set, present));
            }
            (Entry::Link { link, .. }, Some(slot)) => {
                engine().set_link(heap, slot, std::mem::replace(link, engine().link(heap, slot)));
            }
            _ => {}
        }
        Ok(())
    }
}

/// An object whose outer has been destroyed for good would have gone with it, and stays dead.
fn bring_back(heap: &Heap, tombstone: &mut Option<Tombstone>) -> Result<()> {
    let Some(buried) = tombstone else { return Ok(()) };
    let outer = heap.buried(buried.object()).ok().and_then(|root| heap.burials.outer(root));
    outer.inspect(|&outer| engine().recall(heap, outer));
    let has_outer = |root: &Slot<'_>| heap.burials.outer(*root).is_none_or(|outer| heap.find(outer).is_some());
    if let Some(root) = heap.buried(buried.object()).ok().filter(has_outer) {
        let place = Place::of(heap, root);
        make_room(heap, root.handle(), place)?;
        if let Some((outer, name)) = place.outer.zip(other_name(heap, root, place)) {
            heap.burials.relocate(root, outer, name);
        }
        revive(heap, buried)?;
        *tombstone = None;
    }
    Ok(())
}

/// Takes a name from a copied part, which the engine then gives another.
fn make_room(heap: &Heap, object: Obj<Object>, Place { outer, name, .. }: Place) -> Result<()> {
    let occupant = || {
        let occupant = heap.find_named(Some(heap.find(outer?)?), name);
        occupant.filter(|&slot| slot.handle() != object && is_copied_part(heap, slot))
    };
    let recall = || outer.into_iter().chain([object]).for_each(|needed| engine().recall(heap, needed));
    recall();
    if occupant().is_some() {
        // What has been played so far may take it away.
        engine().settle(heap, true);
        recall();
    }
    occupant().map_or(Ok(()), |part| crate::change::rename(heap, part, part.outer(), crate::name::Name::NONE))
}

/// Whether a copied part is put aside in the transient package, where its counterpart and other copies may have its name.
pub(super) fn is_put_aside(heap: &Heap, slot: Slot<'_>, place: Place) -> bool {
    let is_transient_package = |outer: Slot<'_>| outer.outer().is_none() && outer.has_flag(ObjectFlags::TRANSIENT);
    place.outer.and_then(|outer| heap.find(outer)).is_some_and(is_transient_package) && is_copied_part(heap, slot)
}

/// A free name for such a part, if its own is taken.
fn other_name(heap: &Heap, slot: Slot<'_>, place: Place) -> Option<crate::name::Name> {
    let outer = heap.find(place.outer.filter(|_| is_put_aside(heap, slot, place))?);
    let is_free = |&name: &_| heap.find_named(outer, name).is_none_or(|occupant| occupant == slot);
    (!is_free(&place.name)).then(|| (0..).map(|number| place.name.with_number(number)).find(is_free))?
}

/// Whether an instance has an object only because its template has. No step has made it, so it gives way to one.
pub(super) fn is_copied_part(heap: &Heap, slot: Slot<'_>) -> bool {
    !slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)
        && engine().link(heap, slot).is_some_and(|link| link.whole != slot.handle())
}
