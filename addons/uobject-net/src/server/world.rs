//! The server's record of the objects that clients can have: their ids, their tree and their last values.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use ahash::{AHashMap, AHashSet};
use uobject::frame::Node;
use uobject::{ChangeCursor, Class, Events, Obj, Object, ObjectFlags};

use super::grid::{Cell, Grid};
use super::news::News;
use crate::data::Data;
use crate::error::Result;
use crate::ownership::{ClientId, own_owner};
use crate::referrers::Referrers;
use crate::schema::{Layout, Schema, has_marks};
use crate::shared::{Original, name_of};

/// Where an entry lies. Slots are used again, but ids never are.
pub type Slot = usize;

#[derive(Default)]
pub struct Entry {
    pub object: Obj<Object>,
    pub id: u64,
    pub layout: usize,
    /// For each replicated property.
    pub values: Box<[Data]>,
    /// The handles in those.
    pub targets: Vec<Obj<Object>>,
    pub scanned_in: u64,
    pub cell: Option<Cell>,
    /// Its own, or else its outer's.
    pub owner: Option<ClientId>,
    pub name: String,
    pub outer: Option<Slot>,
    pub inner: BTreeSet<Slot>,
    /// The inner entries that are parts.
    pub parts: BTreeSet<Slot>,
    pub is_alive: bool,
    /// Views decide about it. Any other entry travels only as the outer of one.
    pub is_replicated: bool,
    /// A constructor or a template made it with its outer.
    pub is_part: bool,
    pub parent: Option<Obj<Object>>,
    /// The id of its parent, if that is not its outer, or else 0.
    pub distant_parent: u64,
    /// It is still where a shared package has it, so clients keep it also while it is out of view.
    pub is_in_place: bool,
}

#[derive(Default)]
pub struct Entries(Vec<Entry>);

impl Entries {
    pub fn slots(&self) -> std::ops::Range<Slot> {
        0..self.0.len()
    }

    pub fn outers(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        std::iter::successors(self[slot].outer, |&outer| self[outer].outer)
    }

    pub fn is_child_of_outer(&self, slot: Slot) -> bool {
        self[slot].outer.is_some_and(|outer| self[slot].parent == Some(self[outer].object))
    }

    /// Leaves each live one once, and after its outers.
    pub fn sort_outside_in(&self, slots: &mut Vec<Slot>) {
        slots.retain(|&slot| self[slot].is_alive);
        slots.sort_by_cached_key(|&slot| (self.outers(slot).count(), self[slot].id));
        slots.dedup();
    }
}

impl Index<Slot> for Entries {
    type Output = Entry;

    fn index(&self, slot: Slot) -> &Entry {
        &self.0[slot]
    }
}

impl IndexMut<Slot> for Entries {
    fn index_mut(&mut self, slot: Slot) -> &mut Entry {
        &mut self.0[slot]
    }
}

pub struct World {
    pub schema: Schema,
    pub entries: Entries,
    pub by_object: AHashMap<Obj<Object>, Slot>,
    pub by_id: AHashMap<u64, Slot>,
    pub originals: Vec<Original>,
    pub grid: Grid,
    pub(super) referrers: Referrers<Obj<Object>>,
    /// The ids of the entries whose values must be read again.
    pub(super) stale: Vec<u64>,
    pub(super) tick: u64,
    pub(super) last_part_found_in: u64,
    pub(super) last_id_before_tick: u64,
    /// The objects that are to get new entries, since their class has been redefined.
    redefined: Vec<Obj<Object>>,
    /// The nodes that have been renamed out of their parents.
    strays: BTreeSet<Slot>,
    /// Templates without marks that have objects with marks inside. Those are due once their holder is no template.
    template_holders: AHashSet<Obj<Object>>,
    free: Vec<Slot>,
    last_id: u64,
    /// One for all classes that have marks or may get some, and one for each other class that has entries.
    cursors: Vec<ChangeCursor>,
    watched: AHashSet<&'static Class>,
}

impl World {
    pub fn new(schema: Schema, originals: Vec<Original>, selection: Option<&[&'static Class]>, grid: Grid) -> World {
        let cursor = match selection.map(|classes| AHashSet::from_iter(classes.iter().copied())) {
            Some(classes) => ChangeCursor::new(move |class| class.is_runtime() || classes.contains(class)),
            None => ChangeCursor::new(|class| class.is_runtime() || has_marks(class)),
        };
        let mut world = World {
            schema,
            entries: Entries::default(),
            by_object: AHashMap::new(),
            by_id: AHashMap::new(),
            originals: Vec::new(),
            grid,
            referrers: Referrers::default(),
            stale: Vec::new(),
            tick: 0,
            last_part_found_in: 0,
            last_id_before_tick: 0,
            redefined: Vec::new(),
            strays: BTreeSet::new(),
            template_holders: AHashSet::new(),
            free: Vec::new(),
            last_id: 0,
            cursors: vec![cursor],
            watched: AHashSet::new(),
        };
        for original in &originals {
            let slot = world.add(original.object, original.layout, &mut News::default());
            let entry = &mut world.entries[slot];
            entry.values.clone_from(&original.values);
            entry.is_in_place = true;
            entry.is_replicated &= !is_template(original.object);
        }
        World { originals, ..world }
    }

    pub fn layout(&self, slot: Slot) -> &Layout {
        &self.schema.layouts[self.entries[slot].layout]
    }

    pub fn id_of(&self, object: Obj<Object>) -> u64 {
        self.by_object.get(&object).map_or(0, |&slot| self.entries[slot].id)
    }

    /// What an entry was at the start, if it is of a shared package.
    pub fn original(&self, slot: Slot) -> Option<&Original> {
        self.originals.get(usize::try_from(self.entries[slot].id - 1).ok()?)
    }

    /// Catches up with the realm, at a cost in proportion to what has happened there.
    pub fn update(&mut self, handed_over: Vec<Obj<Object>>, news: &mut News) -> Result<()> {
        (self.tick, self.last_id_before_tick) = (self.tick + 1, self.last_id);
        self.follow_redefinitions(news);
        // No sooner, since a cursor says nothing of an object that has come and gone between two reads.
        std::mem::take(&mut self.redefined).into_iter().for_each(|object| _ = self.admit(object, news));
        let touched = self.cursors.iter_mut().map(ChangeCursor::read).collect::<uobject::Result<Vec<_>>>()?;
        let (mut changed, mut ended, mut renewed) = (Vec::new(), Vec::new(), Vec::new());
        for touched in touched.into_iter().flatten() {
            let (object, events) = (touched.object, touched.events);
            match self.by_object.get(&object).copied() {
                None if events == Events::DESTROYED => _ = self.template_holders.remove(&object),
                None => self.consider(object, events, news),
                Some(slot) if events == Events::DESTROYED => ended.push(slot),
                Some(slot) if self.has_become_template(slot, events) => ended.push(slot),
                // Clients find a package by its path, so one with another path is another package.
                Some(slot) if self.entries[slot].outer.is_none() && self.entries[slot].name != object.path() => {
                    ended.push(slot);
                    renewed.push(object);
                }
                Some(slot) => {
                    // It has only just got its entry, as the outer of another.
                    if self.entries[slot].id > self.last_id_before_tick {
                        self.consider(object, events, news);
                    }
                    if events != Events::CHANGED {
                        self.place(slot, news);
                    }
                    changed.push(slot);
                }
            }
        }
        // Only now, since an object may have left an outer before that ended.
        let first_ended = news.removed.len();
        ended.into_iter().for_each(|slot| self.remove(slot, news));
        for at in first_ended..news.removed.len() {
            self.watch_template_holders(self.entries[news.removed[at]].object, news);
        }
        renewed.into_iter().for_each(|package| self.admit_all(package, news));
        if !(news.to_review.is_empty() && news.removed.is_empty()) {
            self.find_distant_parents(news);
        }
        changed.into_iter().for_each(|slot| self.scan(slot, news));
        self.scan_stale(news);

        let mut heirs = Vec::from_iter(handed_over.iter().filter_map(|object| self.by_object.get(object).copied()));
        heirs.extend(&news.to_review);
        self.entries.sort_outside_in(&mut heirs);
        heirs.into_iter().for_each(|slot| self.inherit_owner(slot, news));
        Ok(())
    }

    /// Removes the entries of each class that a redefinition makes replicate in another way. The next update makes new ones.
    pub fn follow_redefinitions(&mut self, news: &mut News) {
        for layout in self.schema.follow_redefinitions(&mut news.errors) {
            let class = self.schema.layouts[layout].class;
            let objects = Vec::from_iter(class.objects().filter(|object| object.class() == class));
            let slots =
                self.entries.slots().filter(|&slot| self.entries[slot].is_alive && self.entries[slot].layout == layout);
            let first = news.removed.len();
            Vec::from_iter(slots).into_iter().for_each(|slot| self.remove(slot, news));
            let removed = news.removed[first..].iter().map(|&slot| self.entries[slot].object);
            self.redefined.extend(objects.into_iter().chain(removed));
            _ = self.schema.number_of(class);
        }
    }

    /// Frees the slots of removed entries, once every client has heard of them.
    pub fn forget(&mut self, removed: &[Slot]) {
        removed.iter().for_each(|&slot| self.entries[slot] = Entry::default());
        self.free.extend(removed);
    }

    fn has_become_template(&self, slot: Slot, events: Events) -> bool {
        let entry = &self.entries[slot];
        match events == Events::CHANGED {
            true => {
                (entry.is_replicated || self.original(slot).is_none())
                    && entry.object.flags().contains(ObjectFlags::ARCHETYPE)
            }
            false => (entry.is_replicated || self.original(slot).is_none()) && is_template(entry.object),
        }
    }

    /// For an object without an entry. Unless it is new, it may have ceased to be a template.
    fn consider(&mut self, object: Obj<Object>, events: Events, news: &mut News) {
        if self.admit(object, news) && events != Events::CREATED {
            self.admit_all(object, news);
        } else if self.template_holders.contains(&object) {
            if is_template(object) {
                self.watch_template_holders(object, news);
            } else {
                self.admit_all(object, news);
            }
        }
    }

    /// No cursor tells of an object when only its outer moves, or loses a flag.
    fn watch_template_holders(&mut self, object: Obj<Object>, news: &mut News) {
        for outer in std::iter::successors(object.outer(), Obj::outer).take_while(|&outer| is_template(outer)) {
            if let Some(layout) = self.layout_number(outer, news).filter(|&at| !self.schema.layouts[at].is_marked) {
                self.watch(layout);
                self.template_holders.insert(outer);
            }
        }
    }

    fn admit_all(&mut self, outer: Obj<Object>, news: &mut News) {
        self.template_holders.remove(&outer);
        for inner in outer.nested_objects() {
            self.template_holders.remove(&inner);
            self.admit(inner, news);
        }
    }

    fn admit(&mut self, object: Obj<Object>, news: &mut News) -> bool {
        let layout = self.layout_number(object, news);
        let is_marked = layout.is_some_and(|layout| self.schema.layouts[layout].is_marked);
        if is_marked && is_template(object) {
            self.watch_template_holders(object, news);
            return false;
        }
        is_marked && self.entry_for(object, news).is_some()
    }

    fn layout_number(&mut self, object: Obj<Object>, news: &mut News) -> Option<usize> {
        self.schema.number_of(object.try_class().ok()?).map_err(|error| news.errors.push(error)).ok()
    }

    /// Finds the entry of an object, or makes it and those of its outers.
    pub(super) fn entry_for(&mut self, object: Obj<Object>, news: &mut News) -> Option<Slot> {
        let line = std::iter::successors(Some(object), Obj::outer);
        for missing in Vec::from_iter(line.take_while(|it| !self.by_object.contains_key(it))).into_iter().rev() {
            let layout = self.layout_number(missing, news)?;
            self.add(missing, layout, news);
        }
        self.by_object.get(&object).copied()
    }

    /// Makes sure that a cursor covers a class.
    fn watch(&mut self, layout: usize) {
        let Layout { class, is_marked, .. } = self.schema.layouts[layout];
        if !is_marked && !class.is_runtime() && self.watched.insert(class) {
            let mut cursor = ChangeCursor::new(move |other| other == class);
            // Until its first read the object counts as new, and its end would go unreported.
            _ = cursor.read();
            self.cursors.push(cursor);
        }
    }

    /// Its outer must have an entry.
    fn add(&mut self, object: Obj<Object>, layout: usize, news: &mut News) -> Slot {
        self.watch(layout);
        let Layout { is_marked, ref properties, .. } = self.schema.layouts[layout];
        self.last_id += 1;
        let slot = self.free.pop().unwrap_or_else(|| {
            self.entries.0.push(Entry::default());
            self.entries.0.len() - 1
        });
        let values = vec![Data::Absent; properties.len()].into();
        self.entries[slot] = Entry {
            object,
            id: self.last_id,
            layout,
            values,
            is_alive: true,
            is_replicated: is_marked,
            ..Entry::default()
        };
        self.by_object.insert(object, slot);
        self.by_id.insert(self.last_id, slot);
        self.stale.push(self.last_id);
        self.stale.extend(self.referrers.of(object));
        self.read_place(slot, news);
        news.to_review.push(slot);
        slot
    }

    fn place(&mut self, slot: Slot, news: &mut News) {
        if self.entries[slot].object.is_alive() && self.read_place(slot, news) {
            self.entries[slot].is_in_place = false;
            news.moved.push(slot);
            news.to_review.push(slot);
        }
    }

    /// The parent of a stray travels, also if its class has no marks. Its id is another each time that it gets an entry.
    fn find_distant_parents(&mut self, news: &mut News) {
        let mut next = self.strays.first().copied();
        while let Some(stray) = next {
            let parent = self.entries[stray].parent.filter(|&parent| parent.is_alive() && !is_template(parent));
            let parent = parent.and_then(|parent| self.entry_for(parent, news));
            if let Some(parent) = parent.filter(|&parent| !self.entries[parent].is_replicated) {
                self.entries[parent].is_replicated = true;
                news.to_review.push(parent);
            }
            let id = parent.map_or(0, |parent| self.entries[parent].id);
            if std::mem::replace(&mut self.entries[stray].distant_parent, id) != id {
                news.moved.push(stray);
            }
            next = self.strays.range(stray + 1..).next().copied();
        }
    }

    /// Says whether the place differs from the one on record.
    fn read_place(&mut self, slot: Slot, news: &mut News) -> bool {
        let object = self.entries[slot].object;
        let outer = object.outer().and_then(|outer| self.entry_for(outer, news));
        let (name, parent) = (name_of(object), parent_of(object));
        let entry = &self.entries[slot];
        if (outer, &name, parent) == (entry.outer, &entry.name, entry.parent) {
            return false;
        }
        self.unlist(slot);
        let is_part = is_part(object);
        if let Some(outer) = outer.map(|outer| &mut self.entries[outer]) {
            outer.inner.insert(slot);
            outer.parts.extend(is_part.then_some(slot));
        }
        self.strays.extend((parent.is_some() && parent != object.outer()).then_some(slot));
        let entry = &mut self.entries[slot];
        (entry.outer, entry.name, entry.is_part) = (outer, name, is_part);
        (entry.parent, entry.distant_parent) = (parent, 0);
        true
    }

    fn unlist(&mut self, slot: Slot) {
        if let Some(outer) = self.entries[slot].outer {
            self.entries[outer].inner.remove(&slot);
            self.entries[outer].parts.remove(&slot);
        }
        self.strays.remove(&slot);
    }

    fn remove(&mut self, slot: Slot, news: &mut News) {
        self.unlist(slot);
        let mut ahead = vec![slot];
        while let Some(slot) = ahead.pop() {
            let entry = &mut self.entries[slot];
            if std::mem::take(&mut entry.is_alive) {
                ahead.extend(std::mem::take(&mut entry.inner));
                self.by_object.remove(&entry.object);
                self.by_id.remove(&entry.id);
                self.strays.remove(&slot);
                self.grid.shift(slot, entry.cell.take(), None);
                self.referrers.replace(entry.id, &mut entry.targets, &[]);
                self.stale.extend(self.referrers.of(entry.object));
                news.removed.push(slot);
            }
        }
    }

    fn inherit_owner(&mut self, slot: Slot, news: &mut News) {
        let mut ahead = vec![slot];
        while let Some(slot) = ahead.pop() {
            let entry = &self.entries[slot];
            let owner = own_owner(entry.object).or_else(|| self.entries[entry.outer?].owner);
            if owner != entry.owner {
                ahead.extend(&entry.inner);
                news.handed_over.push((slot, entry.owner));
                news.to_review.push(slot);
                self.entries[slot].owner = owner;
            }
        }
    }
}

pub fn is_template(object: Obj<Object>) -> bool {
    let mut line = std::iter::successors(Some(object), Obj::outer);
    line.any(|it| it.flags().intersects(ObjectFlags::ARCHETYPE | ObjectFlags::CLASS_DEFAULT_OBJECT))
}

fn parent_of(object: Obj<Object>) -> Option<Obj<Object>> {
    Some(object.cast::<Node>()?.parent()?.erase())
}

fn is_part(object: Obj<Object>) -> bool {
    // The copy of a template's part follows that part, which lies in a template.
    object.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT)
        || (object.outer().is_some_and(|outer| outer.outer().is_some())
            && object.archetype().and_then(|archetype| archetype.outer()).is_some_and(is_template))
}
