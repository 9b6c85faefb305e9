//! Writing one client's update for one tick.

use uobject::{Obj, Object, ObjectFlags, find_object};

use super::news::{Change, News};
use super::sight::Sight;
use super::tally::{Member, Tally};
use super::world::{Slot, World};
use crate::data::Data;
use crate::error::catching;
use crate::protocol::{described, put_name, record, standing, stem};
use crate::shared::{is_default_subobject, name_of};
use crate::wire::{Put, zigzag};

pub struct Update<'a> {
    pub world: &'a World,
    pub sight: &'a mut Sight,
    /// For each layout, whether the client has been told of it.
    pub announced: &'a mut Vec<bool>,
    pub tally: &'a mut Tally,
    pub out: &'a mut Vec<u8>,
    /// That of the last change of values, from which the next is counted.
    pub last_id: u64,
}

impl Update<'_> {
    /// Copies the tick's changes if all of them fit in `room`, and else leaves them to the queue.
    pub fn put_changes(&mut self, news: &mut News, room: usize) {
        // Most ids take one byte.
        let size = |change: &Change| change.bytes.len() + 1;
        let fits = news.bytes.len() + news.changes.len() <= room
            || news.changes.iter().filter(|change| self.is_direct(change)).map(size).sum::<usize>() <= room;
        for change in &mut news.changes {
            let is_direct = self.is_direct(change);
            if is_direct && change.bytes.is_empty() {
                continue;
            } else if is_direct && fits {
                let start = self.out.len();
                self.put_id(change.id);
                self.out.extend_from_slice(&news.bytes[change.bytes.clone()]);
                change.copies += 1;
                change.sent += self.out.len() - start;
            } else if self.sight.knows(change.slot) {
                self.sight.put_off(self.world, change.slot, &news.former[change.former.clone()]);
            }
        }
    }

    /// Whether the bytes that are there for all clients suit this one.
    #[inline]
    fn is_direct(&self, change: &Change) -> bool {
        let standing = self.sight.standings[change.slot];
        standing.is_known && standing.is_visible && !standing.is_behind && change.exception != Some(self.sight.client)
    }

    #[inline]
    fn put_id(&mut self, id: u64) {
        self.out.number(zigzag(id.wrapping_sub(self.last_id) as i64) << 1);
        self.last_id = id;
    }

    /// Gives the client an object as it is now, if that is in view.
    pub fn put_object(&mut self, slot: Slot) {
        let standing = self.sight.standings[slot];
        if standing.is_visible && !standing.is_known {
            self.introduce(slot);
        } else if standing.is_visible && standing.is_behind {
            self.put_missed(slot);
        }
    }

    pub fn put_removals_and_moves(&mut self) {
        self.out.append(&mut self.sight.removals);
        let mut moved = Vec::from_iter(std::mem::take(&mut self.sight.moved));
        self.world.entries.sort_outside_in(&mut moved);
        for slot in moved {
            let entry = &self.world.entries[slot];
            if let Some(outer) = entry.outer {
                self.introduce(outer);
            }
            self.announce(entry.layout);
            let start = self.out.len();
            self.out.number(record::MOVE);
            self.put_place(slot, 0);
            self.tally.add(entry.layout, Member::None, self.out.len() - start);
            self.put_object(slot);
        }
    }

    /// Creates an object on the client, with the outers that it lacks and with the parts of each.
    fn introduce(&mut self, slot: Slot) {
        let entries = &self.world.entries;
        let mut ahead = vec![slot];
        ahead.extend(entries.outers(slot).take_while(|&outer| !self.sight.knows(outer)));
        while let Some(slot) = ahead.pop() {
            if !self.sight.knows(slot) {
                self.put_creation(slot);
                let is_due = |&&part: &&Slot| self.sight.standings[part].is_visible;
                ahead.extend(entries[slot].parts.iter().rev().filter(is_due));
            }
        }
    }

    fn put_creation(&mut self, slot: Slot) {
        let (world, entry) = (self.world, &self.world.entries[slot]);
        self.sight.standings[slot].is_known = true;
        self.announce(entry.layout);
        let start = self.out.len();
        let archetypes = std::iter::successors(entry.object.archetype(), Obj::archetype);
        let template = archetypes.filter_map(|archetype| world.by_object.get(&archetype).copied()).find(|&template| {
            self.sight.knows(template) && world.original(template).is_some_and(|it| it.layout == entry.layout)
        });
        self.out.number(record::CREATE);
        let is_hidden = |part: &&Slot| !self.sight.standings[**part].is_visible;
        let hidden = Vec::from_iter(entry.parts.iter().filter(is_hidden).map(|&part| &world.entries[part]));
        let hidden = Vec::from_iter(hidden.into_iter().filter(|part| is_default_subobject(part.object)));
        self.put_place(slot, if hidden.is_empty() { 0 } else { standing::HIDES_PARTS });
        self.out.number(template.map_or(0, |template| world.entries[template].id));
        let model = template.map(|template| world.entries[template].object);
        // Building a default object runs the game's code, and this update must not be lost halfway.
        let default = || catching(|| world.layout(slot).class.default_object()).ok()?.ok();
        let lacking = self.lacking(entry.object, model.or_else(default));
        self.out.count(lacking.len());
        lacking.iter().for_each(|name| self.out.text(name));
        if !hidden.is_empty() {
            self.out.count(hidden.len());
            hidden.iter().for_each(|part| self.out.text(&part.name));
        }
        self.tally.add(entry.layout, Member::None, self.out.len() - start);

        let original = template.and_then(|template| world.original(template));
        let held = (0..entry.values.len()).map(|at| (at, original.map_or(&Data::Absent, |it| &it.values[at])));
        self.put_values(slot, held);
    }

    /// The names of the parts that the client's copy gets from `model`, and must not keep.
    fn lacking(&self, object: Obj<Object>, model: Option<Obj<Object>>) -> Vec<String> {
        let is_hidden = |part: Obj<Object>| {
            let is_out_of_view = |&slot: &Slot| !self.sight.standings[slot].is_visible;
            part.flags().contains(ObjectFlags::ARCHETYPE)
                || (!is_default_subobject(part) && self.world.by_object.get(&part).is_some_and(is_out_of_view))
        };
        let names = model.into_iter().flat_map(|model| model.inner_objects()).map(name_of);
        names.filter(|name| find_object(object, name).is_none_or(is_hidden)).collect()
    }

    fn put_place(&mut self, slot: Slot, more_flags: u8) {
        let entry = &self.world.entries[slot];
        self.out.number(entry.id);
        self.out.count(entry.layout);
        self.out.number(entry.outer.map_or(0, |outer| self.world.entries[outer].id));
        put_name(self.out, &entry.name, stem(self.world.layout(slot).class.path()));
        let flags = [
            (entry.owner == Some(self.sight.client), standing::OWNED),
            (self.world.entries.is_child_of_outer(slot), standing::CHILD),
            (entry.is_part, standing::PART),
            (entry.distant_parent != 0, standing::STRAY),
            (true, more_flags),
        ];
        self.out.push(flags.into_iter().filter(|&(is_set, _)| is_set).map(|(_, flag)| flag).sum());
        if entry.distant_parent != 0 {
            self.out.number(entry.distant_parent);
        }
    }

    fn announce(&mut self, number: usize) {
        let schema = &self.world.schema;
        self.announced.resize(schema.layouts.len(), false);
        if std::mem::replace(&mut self.announced[number], true) {
            return;
        }
        let (layout, start) = (&schema.layouts[number], self.out.len());
        self.out.number(record::CLASS);
        self.out.count(number);
        self.out.text(layout.class.path());
        if !layout.is_marked {
            self.out.push(described::PLAIN);
        } else if number < schema.agreed && !layout.class.is_runtime() {
            self.out.push(described::IN_HELLO);
        } else {
            self.out.push(described::HERE);
            layout.description.put(self.out);
        }
        self.tally.add(number, Member::None, self.out.len() - start);
    }

    fn put_missed(&mut self, slot: Slot) {
        self.sight.standings[slot].is_behind = false;
        let held = self.sight.behind.remove(&slot).unwrap_or_default();
        self.put_values(slot, held.iter().map(|(property, data)| (*property, data)));
    }

    /// Writes how the present values differ from those that the client holds.
    fn put_values<'d>(&mut self, slot: Slot, held: impl Iterator<Item = (usize, &'d Data)>) {
        let (entry, properties) = (&self.world.entries[slot], &self.world.layout(slot).properties);
        let is_owner = entry.owner == Some(self.sight.client);
        let differing = Vec::from_iter(held.filter(|&(at, data)| {
            properties[at].is_for(is_owner) && !entry.values[at].is_absent() && *data != entry.values[at]
        }));
        if differing.is_empty() {
            return;
        }
        let start = self.out.len();
        self.put_id(entry.id);
        self.out.positions(properties.len(), differing.iter().map(|&(at, _)| at));
        self.tally.add(entry.layout, Member::None, self.out.len() - start);
        for (at, data) in differing {
            let start = self.out.len();
            properties[at].codec.put_change(self.out, data, &entry.values[at], properties[at].shape());
            self.tally.add(entry.layout, Member::Property(at), self.out.len() - start);
        }
    }
}
