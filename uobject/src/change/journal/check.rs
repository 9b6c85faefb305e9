//! A dry run of a step, so that one that cannot be played changes nothing and wakes no listener.

use ahash::{AHashMap, AHashSet};

use super::entry::{Direction, Entry, destination, is_copied_part, is_put_aside, passing};
use crate::change::inheritance::engine;
use crate::change::rename::Place;
use crate::error::{Printable, Result, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Heap, Slot, is_held};

type NameInOuter = (Option<Obj<Object>>, Name);

/// What would differ from the realm after the entries so far.
struct DryRun<'h> {
    heap: &'h Heap,
    /// All objects in that the step has buried.
    own_buried: AHashSet<u32>,
    /// For each object that is borrowed or has one inside it, that borrowed one.
    borrowed_within: AHashMap<u32, Slot<'h>>,
    places: AHashMap<Obj<Object>, Place>,
    occupants: AHashMap<NameInOuter, Option<Obj<Object>>>,
    archetypes: AHashMap<Obj<Object>, Option<Obj<Object>>>,
}

pub(super) fn check_playable(heap: &Heap, entries: &[Entry], direction: Direction) -> Result<()> {
    let (places, occupants, archetypes) = Default::default();
    let own_buried = entries.iter().flat_map(|entry| entry.buried(heap)).map(Slot::index).collect();
    let borrowed = heap.borrows.list().into_iter().map(|(index, _)| heap.slot(index));
    let borrowed_within = borrowed.flat_map(|slot| slot.ancestry().map(move |outer| (outer.index(), slot))).collect();
    let mut run = DryRun { heap, own_buried, borrowed_within, places, occupants, archetypes };
    let passing = passing(entries, direction);
    direction.order(entries.len()).try_for_each(|at| run.play(&entries[at], direction, passing.contains(&at)))?;
    let mut relinked = entries.iter().filter_map(Entry::object).filter(|object| run.archetypes.contains_key(object));
    relinked.try_for_each(|object| run.check_archetypes(object))
}

impl<'h> DryRun<'h> {
    fn play(&mut self, entry: &Entry, direction: Direction, is_passing: bool) -> Result<()> {
        let (heap, Some(object)) = (self.heap, entry.object()) else { return Ok(()) };
        let Some(slot) = self.reach(object)? else { return Ok(()) };
        slot.check_unborrowed()?;
        match entry {
            Entry::Values(values) => {
                engine().check_followers(
                    heap,
                    slot,
                    &Vec::from_iter(values.members.iter().map(|change| change.member)),
                )?;
            }
            Entry::Link { link, .. } => _ = self.archetypes.insert(object, link.map(|link| link.template)),
            Entry::Image(..) | Entry::Recycle { .. } | Entry::Flags { .. } => {}
            Entry::Other(_) | Entry::Parts(..) | Entry::PhaseEnd(_) => {}
            Entry::Life { alive_towards, .. } if *alive_towards != direction => {
                self.borrowed_within.get(&slot.index()).map_or(Ok(()), |&inner| inner.check_unborrowed())?;
                self.leave(slot);
            }
            Entry::Life { tombstone: None, .. } => {}
            Entry::Life { .. } => {
                let place = self.place_of(slot);
                if self.has_outer(place)? {
                    self.enter(slot, place, is_passing)?;
                }
            }
            Entry::Move { place, .. } => {
                let place = destination(heap, slot, self.place_of(slot), *place);
                if !self.has_outer(place)? {
                    return Err(error!(Dead, "the outer that {} would return to is dead", slot.path()));
                }
                self.check_outside(slot, place)?;
                self.leave(slot);
                self.enter(slot, place, is_passing || is_put_aside(heap, self.place_of(slot), place))?;
            }
        }
        Ok(())
    }

    /// `None` for an object that is dead for good. One that another has buried may return, so it is an error.
    fn reach(&self, object: Obj<Object>) -> Result<Option<Slot<'h>>> {
        let heap = self.heap;
        let Some(slot) = heap.find_even_buried(object) else { return Ok(None) };
        if slot.is_buried() && !self.own_buried.contains(&slot.index()) && !engine().is_withheld(heap, slot) {
            let (name, label) = (slot.held_name(), heap.burials.label(slot).unwrap_or_default());
            return Err(error!(Dead, "{name} is buried by {}; bring it back first", Printable(&label)));
        }
        Ok(Some(slot))
    }

    fn has_outer(&self, place: Place) -> Result<bool> {
        place.outer.map_or(Ok(true), |outer| Ok(self.reach(outer)?.is_some()))
    }

    fn place_of(&self, slot: Slot<'_>) -> Place {
        self.places.get(&slot.handle()).copied().unwrap_or_else(|| Place::of(self.heap, slot))
    }

    fn leave(&mut self, slot: Slot<'_>) {
        let place = self.place_of(slot);
        self.occupants.insert((place.outer, place.name), None);
    }

    fn enter(&mut self, slot: Slot<'_>, place: Place, any_will_do: bool) -> Result<()> {
        let heap = self.heap;
        if any_will_do {
            self.places.insert(slot.handle(), Place { name: Name::NONE, ..place });
            return Ok(());
        }
        let outer = place.outer.and_then(|outer| heap.find_even_buried(outer));
        let at_present = || heap.find_named(outer, place.name).map(Slot::handle);
        let occupant = self.occupants.insert((place.outer, place.name), Some(slot.handle())).unwrap_or_else(at_present);
        if let Some(other) = occupant
            .filter(|&other| other != slot.handle())
            .and_then(|other| heap.find(other))
            .filter(|&other| is_held(heap, other) && !is_copied_part(heap, other) && !is_copied_part(heap, slot))
        {
            let path = other.path();
            return Err(error!(NameTaken, "another object has the name {path} now; rename or destroy it first"));
        }
        self.places.insert(slot.handle(), place);
        Ok(())
    }

    fn check_outside(&mut self, slot: Slot<'_>, place: Place) -> Result<()> {
        if place.outer == self.place_of(slot).outer {
            return Ok(());
        }
        let above = |&outer: &Obj<Object>| self.place_of(self.heap.find_even_buried(outer)?).outer;
        let mut way = Vec::from_iter(std::iter::successors(place.outer, above));
        let Some(length) = way.iter().position(|&outer| outer == slot.handle()) else { return Ok(()) };
        way.truncate(length);
        // One that its template has put there makes way.
        let mut between = way.into_iter().filter_map(|outer| self.heap.find_even_buried(outer));
        let Some(part) = between.rfind(|&outer| is_copied_part(self.heap, outer)) else {
            return Err(error!(Cycle, "the outer that {} would return to is inside it now", slot.path()));
        };
        self.enter(part, self.place_of(slot), true)
    }

    fn check_archetypes(&self, object: Obj<Object>) -> Result<()> {
        let at_present = |link| Some(engine().link(self.heap, self.heap.find_even_buried(link)?)?.template);
        let next = |&link: &Obj<Object>| self.archetypes.get(&link).copied().unwrap_or_else(|| at_present(link));
        let mut seen = AHashSet::new();
        if std::iter::successors(Some(object), next).all(|link| seen.insert(link)) {
            return Ok(());
        }
        Err(error!(Cycle, "the template that {object} would follow again now follows it"))
    }
}
