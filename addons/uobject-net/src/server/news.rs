//! What has happened in one tick. Values are compared and encoded once, however many clients there are.

use std::ops::Range;

use uobject::reflect::FieldFlags;
use uobject::{Obj, Object};

use super::world::{Slot, World, is_template};
use crate::data::{Capture, Data};
use crate::error::{Error, caught};
use crate::ownership::ClientId;
use crate::wire::Put;

/// An object whose replicated values differ.
pub struct Change {
    pub slot: Slot,
    pub id: u64,
    pub layout: usize,
    /// Its part of [`News::former`].
    pub former: Range<usize>,
    /// Its part of [`News::bytes`]: the change as a client gets it that is up to date and not the owner.
    pub bytes: Range<usize>,
    /// The owner, if that would get something else.
    pub exception: Option<ClientId>,
    /// How many clients have been sent those bytes.
    pub copies: usize,
    /// How many bytes that has taken, with the ids.
    pub sent: usize,
}

/// The value that a property had before.
pub struct Former {
    pub property: usize,
    pub data: Data,
    /// Its share of the change's bytes.
    pub bytes: usize,
}

#[derive(Default)]
pub struct News {
    pub changes: Vec<Change>,
    pub former: Vec<Former>,
    pub bytes: Vec<u8>,
    /// Written to, whether or not a replicated value differs. A filter may depend on any.
    pub written: Vec<Slot>,
    /// New, or with another place, cell or owner.
    pub to_review: Vec<Slot>,
    pub moved: Vec<Slot>,
    /// Each with the owner that it had.
    pub handed_over: Vec<(Slot, Option<ClientId>)>,
    pub removed: Vec<Slot>,
    pub errors: Vec<Error>,
    fresh: Vec<(usize, Data)>,
    targets: Vec<Obj<Object>>,
}

impl News {
    /// Keeps the memory for the next tick.
    pub fn clear(&mut self) {
        self.changes.clear();
        self.former.clear();
        self.bytes.clear();
        self.handed_over.clear();
        [&mut self.written, &mut self.to_review, &mut self.moved, &mut self.removed].into_iter().for_each(Vec::clear);
    }
}

impl World {
    pub(super) fn scan_stale(&mut self, news: &mut News) {
        let mut next_tick = Vec::new();
        while !self.stale.is_empty() {
            for id in std::mem::take(&mut self.stale) {
                match self.by_id.get(&id) {
                    // A client gets one change of an object in a tick.
                    Some(&slot) if self.entries[slot].scanned_in == self.tick => next_tick.push(id),
                    Some(&slot) => self.scan(slot, news),
                    None => {}
                }
            }
        }
        // Only a part gets its entry so late that a scan can have missed it.
        if self.last_part_found_in == self.tick {
            self.stale = next_tick;
        }
    }

    /// Compares an object with its entry.
    pub(super) fn scan(&mut self, slot: Slot, news: &mut News) {
        let entry = &mut self.entries[slot];
        if !entry.is_alive || !entry.is_replicated || std::mem::replace(&mut entry.scanned_in, self.tick) == self.tick {
            return;
        }
        while self.compare(slot, news) && self.admit_parts(slot, news) {}
        news.written.push(slot);

        let entry = &mut self.entries[slot];
        let layout = &self.schema.layouts[entry.layout];
        if layout.has_references {
            self.referrers.replace(entry.id, &mut entry.targets, &news.targets);
        }
        let first = news.former.len();
        for (property, data) in news.fresh.drain(..) {
            let data = std::mem::replace(&mut entry.values[property], data);
            if !layout.properties[property].flags.contains(FieldFlags::INITIAL_ONLY) || data.is_absent() {
                news.former.push(Former { property, data, bytes: 0 });
            }
        }
        // No client has a new object yet.
        if entry.id > self.last_id_before_tick {
            return news.former.truncate(first);
        } else if news.former.len() == first {
            return;
        }

        let (former, start) = (&mut news.former[first..], news.bytes.len());
        let is_public = |former: &Former| layout.properties[former.property].is_for(false);
        if former.iter().any(is_public) {
            news.bytes
                .positions(layout.properties.len(), former.iter().filter(|it| is_public(it)).map(|it| it.property));
        }
        for former in former.iter_mut().filter(|former| is_public(former)) {
            let (property, start) = (&layout.properties[former.property], news.bytes.len());
            property.codec.put_change(&mut news.bytes, &former.data, &entry.values[former.property], property.shape());
            former.bytes = news.bytes.len() - start;
        }
        let exception =
            entry.owner.filter(|_| former.iter().any(|it| layout.properties[it.property].depends_on_owner()));
        let (former, bytes) = (first..news.former.len(), start..news.bytes.len());
        news.changes.push(Change {
            slot,
            id: entry.id,
            layout: entry.layout,
            former,
            bytes,
            exception,
            copies: 0,
            sent: 0,
        });
    }

    /// Fills `news.fresh` and `news.targets`. Says whether the object refers to one that has no replicated entry.
    fn compare(&mut self, slot: Slot, news: &mut News) -> bool {
        let (entry, layout) = (&self.entries[slot], self.layout(slot));
        news.fresh.clear();
        news.targets.clear();
        // One that a collection has condemned is reported later.
        let Ok(whole) = entry.object.reflect() else { return false };
        let mut has_strangers = false;
        let id_of = &mut |target: Obj<Object>| {
            if target == Obj::default() {
                return 0;
            }
            news.targets.push(target);
            let entry = self.by_object.get(&target).map(|&slot| &self.entries[slot]);
            has_strangers |= entry.is_none_or(|entry| !entry.is_replicated);
            entry.map_or(0, |entry| entry.id)
        };
        for (number, (property, old)) in layout.properties.iter().zip(&entry.values).enumerate() {
            let Some(value) = whole.child(property.position) else { continue };
            let mut capture = Capture { precision: property.codec.precision, id_of };
            // A field that goes through serde runs the game's code.
            let panic = |text| Err(uobject::Error::other(format!("reading it panicked: {text}")).into());
            match caught(|| capture.changed(value, property.kind, old)).unwrap_or_else(panic) {
                Ok(None) => {}
                Ok(Some(data)) => news.fresh.push((number, data)),
                Err(error) => {
                    news.errors.push(error.about(format_args!("{}.{} was not sent", entry.object, property.name)))
                }
            }
        }
        let cell = layout.position.and_then(|position| whole.child(position)).map(|at| self.grid.cell_of(at));
        if cell != entry.cell {
            self.grid.shift(slot, std::mem::replace(&mut self.entries[slot].cell, cell), cell);
            news.to_review.push(slot);
        }
        has_strangers
    }

    /// An inner object that a replicated property holds travels, also if its class has no marks. Says whether any is new.
    fn admit_parts(&mut self, holder: Slot, news: &mut News) -> bool {
        let (holder, mut is_any_new) = (self.entries[holder].object, false);
        for target in news.targets.clone() {
            let is_replicated = self.by_object.get(&target).is_some_and(|&slot| self.entries[slot].is_replicated);
            if !is_replicated
                && std::iter::successors(target.outer(), Obj::outer).any(|outer| outer == holder)
                && !is_template(target)
                && let Some(slot) = self.entry_for(target, news)
            {
                (self.entries[slot].is_replicated, self.last_part_found_in, is_any_new) = (true, self.tick, true);
                news.to_review.push(slot);
            }
        }
        is_any_new
    }
}
