//! What one client has, what it should have, and whose turn it is.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use ahash::AHashMap;
use uobject::{Obj, Object};

use super::grid::Area;
use super::news::{Former, News};
use super::view::View;
use super::world::{Slot, World};
use crate::data::Data;
use crate::error::{Error, catching};
use crate::ownership::ClientId;
use crate::protocol::record;
use crate::schema::position_property;
use crate::wire::Put;

/// How one client stands to one entry.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Standing {
    /// The client has the object, or will once it has read all that was sent.
    pub is_known: bool,
    pub is_visible: bool,
    pub is_queued: bool,
    /// It is in [`Sight::behind`].
    pub is_behind: bool,
}

pub struct Sight {
    pub client: ClientId,
    pub view: View,
    /// Whether every object has to be judged again.
    pub is_stale: bool,
    area: Option<Area>,
    pub standings: Vec<Standing>,
    /// The values that the client has, for those properties in which it may not be up to date.
    pub behind: AHashMap<Slot, Vec<(usize, Data)>>,
    /// Known objects with another place or owner. No budget holds these back, nor the removals.
    pub moved: BTreeSet<Slot>,
    pub removals: Vec<u8>,
    /// The panics of the view's closures, until they are reported.
    pub failures: Vec<Error>,
    /// Weighted fair queueing: an object's turn is the present one plus the inverse of its priority.
    queue: BinaryHeap<Reverse<(u64, Slot)>>,
    turn: u64,
}

impl Sight {
    pub fn new(client: ClientId) -> Sight {
        Sight {
            client,
            view: View::default(),
            is_stale: true,
            area: None,
            standings: Vec::new(),
            behind: AHashMap::new(),
            moved: BTreeSet::new(),
            removals: Vec::new(),
            failures: Vec::new(),
            queue: BinaryHeap::new(),
            turn: 0,
        }
    }

    pub fn knows(&self, slot: Slot) -> bool {
        self.standings.get(slot).is_some_and(|standing| standing.is_known)
    }

    /// Starts from what the shared packages have given the client. The world must be up to date.
    pub fn begin(&mut self, world: &World) {
        self.standings.resize(world.entries.slots().end, Standing::default());
        for (id, original) in (1..).zip(&world.originals) {
            let Some(&slot) = world.by_id.get(&id) else {
                self.removals.number(record::DESTROY);
                self.removals.number(id);
                continue;
            };
            let entry = &world.entries[slot];
            self.standings[slot].is_known = true;
            let differing = original.values.iter().enumerate().filter(|&(at, data)| *data != entry.values[at]);
            differing.for_each(|(property, data)| self.fall_behind(slot, property, data));
            if !entry.is_in_place || entry.owner == Some(self.client) {
                self.moved.insert(slot);
            }
        }
    }

    /// Follows what has been created, moved and handed over, and what has come into view or left it.
    pub fn follow(&mut self, world: &World, news: &News) {
        self.standings.resize(world.entries.slots().end, Standing::default());
        self.moved.extend(news.moved.iter().filter(|&&slot| self.standings[slot].is_known));
        for &(slot, before) in &news.handed_over {
            if self.knows(slot) && [before, world.entries[slot].owner].contains(&Some(self.client)) {
                self.hand_over(world, slot);
            }
        }

        let before = self.area;
        self.area = self.view.around.and_then(|(center, radius)| area_around(world, center, radius).or(before));
        let mut slots = Vec::new();
        if std::mem::take(&mut self.is_stale) {
            slots.extend(world.entries.slots());
        } else {
            if self.area != before {
                world.grid.collect_between([before, self.area], &mut slots);
            }
            if self.view.filter.is_some() {
                slots.extend(&news.written);
            }
            // Those are sorted already.
            if slots.is_empty() {
                return news.to_review.iter().for_each(|&slot| self.review(world, slot));
            }
            slots.extend(&news.to_review);
        }
        world.entries.sort_outside_in(&mut slots);
        slots.into_iter().for_each(|slot| self.review(world, slot));
    }

    /// The client was not kept up to date in the properties that it gets from now on.
    fn hand_over(&mut self, world: &World, slot: Slot) {
        self.moved.insert(slot);
        for (number, property) in world.layout(slot).properties.iter().enumerate() {
            if property.depends_on_owner() {
                self.behind.entry(slot).or_default().retain(|&(other, _)| other != number);
                self.fall_behind(slot, number, &Data::Absent);
            }
        }
    }

    /// Judges an entry again, and those inside it if the outcome is new. Its outer must have been judged.
    fn review(&mut self, world: &World, slot: Slot) {
        let (mut next, mut ahead) = (Some(slot), Vec::new());
        while let Some(slot) = next {
            let (entry, before) = (&world.entries[slot], self.standings[slot]);
            let outer = entry.outer.map(|outer| (&world.entries[outer], self.standings[outer]));
            let follows_outer =
                !entry.is_replicated || outer.is_some_and(|(outer, _)| entry.is_part && outer.is_replicated);
            let is_visible =
                outer.is_none_or(|(_, outer)| outer.is_visible) && (follows_outer || self.admits(world, slot));
            let stays = is_visible || (entry.is_in_place && outer.is_none_or(|(_, outer)| outer.is_known));
            if before.is_known && !stays {
                self.take_away(world, slot, record::HIDE);
            }
            self.standings[slot].is_visible = is_visible;
            if is_visible && (before.is_behind || (entry.is_replicated && !before.is_known)) {
                self.enqueue(world, slot);
            }
            if is_visible != before.is_visible || (before.is_known && !stays) {
                ahead.extend(entry.inner.iter().rev());
            }
            next = ahead.pop();
        }
    }

    fn admits(&mut self, world: &World, slot: Slot) -> bool {
        let entry = &world.entries[slot];
        let is_near = |cell| self.area.is_some_and(|area| area.has(cell)) || entry.owner == Some(self.client);
        (self.view.around.is_none() || entry.cell.is_none_or(is_near))
            && self
                .view
                .filter
                .as_ref()
                .is_none_or(|admits| ask(admits, entry.object, &mut self.failures) == Some(true))
    }

    pub fn take_away(&mut self, world: &World, slot: Slot, record: u64) {
        if std::mem::take(&mut self.standings[slot]).is_known {
            self.removals.number(record);
            self.removals.number(world.entries[slot].id);
            self.behind.remove(&slot);
            self.moved.remove(&slot);
        }
    }

    /// Keeps a change for later. What the client has is the first value that it missed.
    pub fn put_off(&mut self, world: &World, slot: Slot, former: &[Former]) {
        former.iter().for_each(|former| self.fall_behind(slot, former.property, &former.data));
        if self.standings[slot].is_visible {
            self.enqueue(world, slot);
        }
    }

    fn fall_behind(&mut self, slot: Slot, property: usize, data: &Data) {
        self.standings[slot].is_behind = true;
        let held = self.behind.entry(slot).or_default();
        if let Err(position) = held.binary_search_by_key(&property, |&(property, _)| property) {
            held.insert(position, (property, data.clone()));
        }
    }

    fn enqueue(&mut self, world: &World, slot: Slot) {
        if !std::mem::replace(&mut self.standings[slot].is_queued, true) {
            let object = world.entries[slot].object;
            let priority =
                self.view.priority.as_ref().and_then(|of| ask(of, object, &mut self.failures)).unwrap_or(1.0);
            let priority = if priority.is_nan() { 1.0 } else { priority.clamp(0.001, 1000.0) };
            self.queue.push(Reverse((self.turn + (1000.0 / priority).ceil() as u64, slot)));
        }
    }

    pub fn has_queue(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn next_in_queue(&mut self) -> Option<Slot> {
        loop {
            let Reverse((turn, slot)) = self.queue.pop()?;
            self.turn = turn;
            if std::mem::take(&mut self.standings[slot].is_queued) {
                return Some(slot);
            }
        }
    }
}

/// What a closure of a view says. `None` if the object is dead or the closure panics.
fn ask<R>(closure: impl Fn(Obj<Object>) -> R, object: Obj<Object>, failures: &mut Vec<Error>) -> Option<R> {
    let answer = object.is_alive().then(|| catching(|| closure(object)))?;
    let failure = |text| uobject::Error::other(format!("a view panicked when it was asked about {object}: {text}"));
    answer.map_err(|text| failures.push(failure(text).into())).ok()
}

fn area_around(world: &World, center: Obj<Object>, radius: f32) -> Option<Area> {
    let position = position_property(center.try_class().ok()?)?;
    Some(world.grid.area(center.reflect().ok()?.child(position)?, radius))
}
