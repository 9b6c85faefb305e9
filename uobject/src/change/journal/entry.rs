//! The things that can happen to an object. Each entry holds the side that is not in effect.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};
use indexmap::IndexMap;

use super::image::Image;
use super::values::Values;
use crate::change::door::will_change_regardless;
use crate::change::inheritance::engine;
use crate::change::life::toggle_flags;
use crate::change::rename::{Place, free_name_like, relocate, rename};
use crate::change::{Extent, Link, Restructuring, bury, revive};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::hashing::SharedSeed;
use crate::name::Name;
use crate::realm::{Heap, ObjectFlags, Slot, Tombstone, is_held};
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

/// The instances whose parts a step changes.
pub(super) type Instances = IndexMap<Obj<Object>, Box<dyn Restructuring>, SharedSeed>;

/// What the entries of a phase have in common while it is played.
pub(super) struct Playing<'a> {
    pub direction: Direction,
    /// For what they bury.
    pub label: &'a Arc<str>,
    /// The position in the step of the first entry of this phase.
    pub start: usize,
    /// See [`passing`].
    pub passing: &'a AHashSet<usize>,
    pub instances: &'a Instances,
    /// See [`last_uses`]. It is empty if those are.
    pub last_uses: AHashMap<Obj<Object>, usize>,
}

pub(super) enum Entry {
    /// All writes to one object, in the place of the first. It turns into `Values` when its phase ends.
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
    /// An instance before the first change to its parts. It joins the phase's [`Instances`] when that ends.
    Parts(Obj<Object>, Box<dyn Restructuring>),
    /// The end of a [phase](super::phase), with the instances whose parts that changes.
    PhaseEnd(Box<Instances>),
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
            Entry::Other(_) | Entry::Parts(..) | Entry::PhaseEnd(_) => None,
        }
    }

    pub fn values_mut(&mut self) -> Option<&mut Values> {
        if let Entry::Values(values) = self { Some(values) } else { None }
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
            Entry::Parts(_, parts) => parts.gather(object, value),
            Entry::PhaseEnd(instances) => instances.values().for_each(|parts| parts.gather(object, value)),
            _ => {}
        }
    }

    /// Lists the objects whose place or parts it changes, and the other outers that they have.
    pub fn list_reshaped(&self, objects: &mut Vec<Obj<Object>>) {
        match self {
            Entry::Values(values) if values.has_parts() => objects.push(values.object),
            Entry::Life { object, .. } => objects.push(*object),
            Entry::Move { object, place } => objects.extend(place.outer.into_iter().chain([*object])),
            Entry::PhaseEnd(instances) => objects.extend(instances.keys()),
            _ => {}
        }
    }

    pub fn bytes(&self, heap: &Heap) -> usize {
        let held: usize = match self {
            Entry::Values(values) => values.members.iter().map(|change| change.bytes()).sum(),
            Entry::Other(other) => size_of_val(&**other),
            Entry::PhaseEnd(instances) => instances.values().map(|parts| parts.bytes()).sum(),
            _ => self.buried(heap).map(|slot| slot.peek(bytes_of).unwrap_or(0)).sum(),
        };
        size_of::<Entry>() + held
    }

    /// Puts the other side into effect, or passes over an object that is dead. After an error it is as it was.
    /// Call inside `while_ending`, which passes on a listener's panic once all has been played.
    pub fn play(&mut self, heap: &Heap, playing: &Playing<'_>, position: usize) -> Result<()> {
        let Some(object) = self.object() else {
            if let Entry::Other(other) = self {
                heap.catch(|| other.exchange());
            }
            return Ok(());
        };
        let (&Playing { direction, label, .. }, is_passing) =
            (playing, playing.passing.contains(&(playing.start + position)));
        self.prepare_engine(heap, object, playing, position);
        if let (Entry::Recycle { .. } | Entry::Flags { .. } | Entry::Link { .. }, Some(slot)) =
            (&*self, heap.find(object))
        {
            slot.check_unborrowed()?;
            slot.mark_dirty_unless_loading();
            let extent = if let Entry::Recycle { .. } = self { Extent::Whole } else { Extent::Beside };
            will_change_regardless(heap, object, extent);
        }
        match (self, heap.find(object)) {
            (Entry::Life { alive_towards, tombstone, .. }, _) if *alive_towards == direction => {
                bring_back(heap, tombstone, is_passing)?;
                engine().settle_revived(heap, object);
            }
            (Entry::Values(values), slot) => {
                if let Some(slot) = slot.or_else(|| withheld(heap, object)) {
                    slot.check_unborrowed()?;
                    values.exchange(heap, slot)?;
                }
            }
            (Entry::Life { tombstone, .. }, Some(slot)) => {
                bury(heap, slot, label.clone(), |buried| *tombstone = Some(buried))
            }
            (Entry::Move { place, .. }, Some(slot)) => {
                let present = Place { rank: engine().note_departure(heap, slot), ..Place::of(heap, slot) };
                let to = destination(heap, slot, present, *place);
                let present = Place { name: engine().own_name(heap, slot).unwrap_or(present.name), ..present };
                let name = make_room(heap, object, to, is_passing || is_put_aside(heap, present, to))?;
                relocate(heap, heap.resolve(object)?, Place { name, ..to })?;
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

    /// Has the engine settle if this depends on that, and bring back the withheld parts that this is played on or in.
    fn prepare_engine(&self, heap: &Heap, object: Obj<Object>, playing: &Playing<'_>, position: usize) {
        let direction = playing.direction;
        let arrival = match self {
            Entry::Move { place, .. } => {
                heap.find_even_buried(object).map(|slot| destination(heap, slot, Place::of(heap, slot), *place))
            }
            Entry::Life { alive_towards, .. } if *alive_towards == direction => {
                heap.buried(object).ok().map(|root| Place::of(heap, root))
            }
            Entry::Values(_) if object.is_alive() => return,
            _ => None,
        };
        if let (Entry::Life { .. }, Some(slot)) = (self, heap.find(object)) {
            engine().settle_before_burial(heap, slot);
        } else if let Entry::Recycle { .. } = self {
            // The value that leaves must be the one that goes with its templates as they are at this point of the step.
            engine().settle(heap, true);
        } else if let Entry::Link { .. } = self {
            engine().settle_if_behind(heap, object);
        }
        // Members that hold no parts can be written where they lie.
        if !matches!(self, Entry::Values(values) if !values.has_parts()) {
            let needed = arrival.and_then(|place| place.outer).into_iter().chain([object]);
            needed.for_each(|needed| engine().recall(heap, needed));
        }
        match *self {
            Entry::Move { place: Place { outer: Some(outer), next: Some(_), .. }, .. } => {
                engine().make_way(heap, object, outer)
            }
            Entry::Life { alive_towards, .. } if alive_towards != direction => playing.spare(heap, object, position),
            _ => {}
        }
    }
}

impl Playing<'_> {
    /// For the entry at `position`, which is about to bury `root`. A template may have moved parts into that.
    fn spare(&self, heap: &Heap, root: Obj<Object>, position: usize) {
        let inside = heap.find(root).filter(|_| !self.instances.is_empty()).into_iter().flat_map(Slot::live_tree);
        let wholes = inside.skip(1).filter_map(|slot| self.instances.get_index_of(&engine().link(heap, slot)?.whole));
        let is_later =
            |&other: &usize| if self.direction == Direction::Forth { other > position } else { other < position };
        for index in std::collections::BTreeSet::from_iter(wholes) {
            self.instances[index].spare(heap, root, &|object| self.last_uses.get(&object).is_some_and(is_later));
        }
    }
}

/// For each object, the position of the last entry that is played on it, or brings another into it.
pub(super) fn last_uses(heap: &Heap, entries: &[Entry], direction: Direction) -> AHashMap<Obj<Object>, usize> {
    let uses = direction.order(entries.len()).flat_map(|position| {
        let outer = match entries[position] {
            Entry::Move { place, .. } => place.outer.filter(|_| place.next.is_some()),
            Entry::Life { object, .. } => heap.buried(object).ok().and_then(|root| heap.burials.outer(root)),
            _ => None,
        };
        entries[position].object().into_iter().chain(outer).map(move |object| (object, position))
    });
    uses.collect()
}

fn withheld(heap: &Heap, object: Obj<Object>) -> Option<Slot<'_>> {
    heap.find_even_buried(object).filter(|&slot| engine().is_withheld(heap, slot))
}

/// An object whose outer has been destroyed for good would have gone with it, and stays dead.
fn bring_back(heap: &Heap, tombstone: &mut Option<Tombstone>, is_passing: bool) -> Result<()> {
    let Some(buried) = tombstone else { return Ok(()) };
    let has_outer = |root: &Slot<'_>| heap.burials.outer(*root).is_none_or(|outer| heap.find(outer).is_some());
    if let Some(root) = heap.buried(buried.object()).ok().filter(has_outer) {
        let place = Place::of(heap, root);
        let name = make_room(heap, root.handle(), place, is_passing)?;
        place.outer.filter(|_| name != place.name).inspect(|&outer| heap.burials.relocate(root, outer, name));
        revive(heap, buried)?;
        *tombstone = None;
    }
    Ok(())
}

/// Where a move leads. A copied part that it only renames stays in the outer that its template has given it since.
pub(super) fn destination(heap: &Heap, slot: Slot<'_>, present: Place, recorded: Place) -> Place {
    let stays = recorded.next.is_none() && is_copied_part(heap, slot);
    Place { outer: if stays { present.outer } else { recorded.outer }, ..recorded }
}

/// Another object that is in this place.
fn rival(heap: &Heap, object: Obj<Object>, place: Place) -> Option<Slot<'_>> {
    heap.find_named(Some(heap.find(place.outer?)?), place.name).filter(|slot| slot.handle() != object)
}

/// The positions of the entries that bring an object to a place which a later one takes it away from.
pub(super) fn passing(entries: &[Entry], direction: Direction) -> AHashSet<usize> {
    if !entries.iter().any(|entry| matches!(entry, Entry::Move { .. })) {
        return AHashSet::new();
    }
    let mut later = AHashSet::new();
    let is_passing = |&position: &usize| match entries[position] {
        Entry::Move { object, .. } | Entry::Life { object, .. } => !later.insert(object),
        _ => false,
    };
    direction.order(entries.len()).rev().filter(is_passing).collect()
}

/// Whether a move only takes an object out of its outer, as when a node is removed. Its name does not matter then.
pub(super) fn is_put_aside(heap: &Heap, from: Place, to: Place) -> bool {
    to.outer == Some(heap.transient_package.get()) && from.outer != to.outer
}

/// Gives the name under which an object can come to a place. Of two that want the same, a copied part takes a number, and
/// so does an object for which `any_will_do`.
fn make_room(heap: &Heap, object: Obj<Object>, place: Place, any_will_do: bool) -> Result<Name> {
    let Some((rival, outer)) = rival(heap, object, place).and_then(|rival| Some((rival, rival.outer()?))) else {
        return Ok(place.name);
    };
    let numbered = || free_name_like(heap, outer, place.name);
    if is_copied_part(heap, rival) {
        return rename(heap, rival, Some(outer), numbered()).map(|()| place.name);
    }
    let gives_way = any_will_do || heap.find_even_buried(object).is_some_and(|slot| is_copied_part(heap, slot));
    Ok(if gives_way && is_held(heap, rival) { numbered() } else { place.name })
}

/// Whether an instance has an object only because its template has. No step has made it, so it gives way in a clash of names.
pub(super) fn is_copied_part(heap: &Heap, slot: Slot<'_>) -> bool {
    !slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)
        && engine().link(heap, slot).is_some_and(|link| link.whole != slot.handle())
}
