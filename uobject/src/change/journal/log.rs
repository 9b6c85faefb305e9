//! The entries of a transaction or load that is still open. Nothing here runs users' code.

use std::sync::{Arc, Weak};

use ahash::{AHashMap, AHashSet};

use super::entry::{Direction, Entry, Instances};
use super::image::{Before, Image, MemberImage};
use super::phase::Changed;
use crate::handle::{Obj, Object};
use crate::realm::{Anchor, Tombstone};
use crate::reflect::{Contents, Edit, Tracer, Value};

/// Keeps alive what entries need, under the label that `why_alive` shows.
pub(super) struct Holder {
    pub label: Arc<str>,
    /// The weak ones are there so that those to absent objects keep their paths.
    handles: Anchor<Held>,
}

type Held = (Vec<Obj<Object>>, Vec<crate::realm::Weak<Object>>);

impl Holder {
    pub fn new(label: Arc<str>) -> Holder {
        Holder { handles: Anchor::new(&label, Default::default()), label }
    }

    /// `gather` gets a function for handles, and one for values that may have some.
    pub fn hold(&mut self, gather: impl FnOnce(&mut dyn FnMut(Obj<Object>), &mut dyn FnMut(&dyn Value))) {
        self.handles.with(|(held, watched)| {
            let (mut strong, mut weak) = (Tracer::new(Contents::TRACED), Tracer::new(Contents::WEAK));
            gather(&mut |object| held.push(object), &mut |value| {
                [&mut strong, &mut weak].into_iter().for_each(|tracer| value.raw_trace(tracer))
            });
            held.append(&mut strong.found);
            weak.found.iter().for_each(|object| watched.push(object.downgrade()));
        });
    }

    /// Holds just what these need, and gives the bytes that this takes.
    pub fn hold_only(&mut self, entries: &[Entry], instances: &Instances) -> usize {
        self.handles.with(|(held, watched)| (held.clear(), std::mem::take(watched)));
        self.hold(|object, value| entries.iter().for_each(|entry| entry.gather(object, value)));
        self.hold(|object, value| instances.values().for_each(|parts| parts.gather(object, value)));
        self.handles.with(|(held, watched)| {
            held.shrink_to_fit();
            (held.len() + watched.len()) * size_of::<Obj<Object>>()
        })
    }
}

pub(super) struct Log {
    /// Dangles if no history wants the step.
    pub owner: Weak<()>,
    pub label: String,
    pub holder: Holder,
    pub entries: Vec<Entry>,
    /// Whether an object has changed its outer.
    pub has_moves: bool,
    /// By the open phase.
    pub changed: Changed,
    /// Whether any image may be in one piece.
    has_pieces: bool,
    /// The outermost first.
    levels: Vec<Level>,
}

/// One nested transaction. It takes images of its own, so that it can be rolled back alone.
#[derive(Default)]
struct Level {
    first_entry: usize,
    /// The position of each object's image among the entries.
    images: AHashMap<Obj<Object>, usize>,
    /// The objects that were made or recycled here, whose values need no image.
    made: AHashSet<Obj<Object>>,
    /// The instances that have an [`Entry::Parts`] here.
    restructured: AHashSet<Obj<Object>>,
    /// It ends when a closure returns, not by a call of `end`.
    is_scoped: bool,
}

impl Level {
    fn emptied(&self) -> Level {
        Level { first_entry: self.first_entry, is_scoped: self.is_scoped, ..Level::default() }
    }
}

impl Log {
    /// `holder` names it in `why_alive`.
    pub fn new(owner: Weak<()>, label: &str, holder: Arc<str>) -> Log {
        let (entries, levels) = Default::default();
        Log {
            owner,
            label: label.to_owned(),
            holder: Holder::new(holder),
            entries,
            has_moves: false,
            changed: Changed::empty(),
            has_pieces: false,
            levels,
        }
    }

    pub fn depth(&self) -> usize {
        self.levels.len()
    }

    pub fn is_innermost_scoped(&self) -> bool {
        self.levels.last().is_some_and(|level| level.is_scoped)
    }

    /// Whether it was begun by a call and goes on over any number of frames.
    pub fn is_drag(&self) -> bool {
        self.levels.iter().any(|level| !level.is_scoped)
    }

    /// Its history is gone, and no closure is running that would end it.
    pub fn is_abandoned(&self) -> bool {
        self.owner.strong_count() == 0 && !self.levels.iter().any(|level| level.is_scoped)
    }

    pub fn push_level(&mut self, is_scoped: bool) {
        self.levels.push(Level { first_entry: self.entries.len(), is_scoped, ..Level::default() });
    }

    /// Ends the innermost level, and takes its entries out of the log.
    pub fn pop_level(&mut self) -> Vec<Entry> {
        let first = self.levels.pop().map_or(0, |level| level.first_entry);
        self.entries.split_off(first)
    }

    /// Takes out the entries of the open phase, level by level.
    pub fn take_phase(&mut self) -> Vec<Vec<Entry>> {
        let start = self.entries.iter().rposition(|entry| matches!(entry, Entry::PhaseEnd(_))).map_or(0, |at| at + 1);
        let mut levels = Vec::from_iter(self.levels.iter_mut().rev().map(|level| {
            *level = level.emptied();
            self.entries.split_off(level.first_entry.max(start))
        }));
        self.changed = Changed::empty();
        levels.reverse();
        levels
    }

    /// Puts them back once they are closed.
    pub fn add_phase(&mut self, levels: Vec<Vec<Entry>>) {
        let start = self.entries.len();
        for (level, entries) in self.levels.iter_mut().zip(levels) {
            if level.first_entry >= start {
                level.first_entry = self.entries.len();
            }
            self.holder.hold(|object, value| entries.iter().for_each(|entry| entry.gather(object, value)));
            self.entries.extend(entries);
        }
    }

    pub fn innermost_entries(&self) -> &[Entry] {
        &self.entries[self.levels.last().map_or(0, |level| level.first_entry)..]
    }

    pub fn add(&mut self, entry: Entry) {
        match (self.levels.last_mut(), &entry) {
            (
                Some(level),
                Entry::Life { object, alive_towards: Direction::Forth, .. } | Entry::Recycle { object, .. },
            ) => _ = level.made.insert(*object),
            (Some(level), Entry::Parts(whole, _)) => _ = level.restructured.insert(*whole),
            (Some(level), Entry::PhaseEnd(_)) => *level = level.emptied(),
            _ => {}
        }
        self.holder.hold(|object, value| entry.gather(object, value));
        self.entries.push(entry);
    }

    fn image(&self, level: &Level, object: Obj<Object>) -> Option<&Image> {
        if let Entry::Image(_, image) = &self.entries[*level.images.get(&object)?] { Some(image) } else { None }
    }

    fn image_mut(&mut self, level: usize, object: Obj<Object>) -> Option<&mut Image> {
        if let Entry::Image(_, image) = &mut self.entries[*self.levels.get(level)?.images.get(&object)?] {
            Some(image)
        } else {
            None
        }
    }

    /// Whether the innermost level needs nothing more of the object's values.
    pub fn covers(&self, object: Obj<Object>) -> bool {
        self.levels.last().is_none_or(|level| {
            level.made.contains(&object) || self.image(level, object).is_some_and(|image| image.is_whole)
        })
    }

    /// Whether the innermost level needs nothing more of what an instance overrides among its parts.
    pub fn covers_parts(&self, whole: Obj<Object>) -> bool {
        self.levels.last().is_none_or(|level| level.made.contains(&whole) || level.restructured.contains(&whole))
    }

    pub fn member_image(&self, object: Obj<Object>, member: usize) -> Option<&MemberImage> {
        self.image(self.levels.last()?, object)?.members.get(&member)
    }

    /// Those of all levels.
    pub fn member_images(&self, object: Obj<Object>, member: usize) -> impl Iterator<Item = &MemberImage> {
        self.levels.iter().filter_map(move |level| self.image(level, object)?.members.get(&member))
    }

    /// The position of the latest image that has the member, if that has only some of its value.
    pub fn partial_image(&self, object: Obj<Object>, member: usize) -> Option<usize> {
        let of_level =
            |level: &Level| Some((*level.images.get(&object)?, self.image(level, object)?.members.get(&member)?));
        let (position, image) = self.levels.iter().rev().find_map(of_level)?;
        (!image.before.covers(&[])).then_some(position)
    }

    /// Whether an image of the object can be in one piece, since it need not be joined with another.
    pub fn takes_one_piece(&self, object: Obj<Object>) -> bool {
        self.levels.iter().all(|level| self.image(level, object).is_none_or(|image| image.is_whole))
    }

    /// For an object of which the innermost level has none.
    pub fn add_image(&mut self, object: Obj<Object>, image: Image) {
        self.has_pieces |= image.in_one_piece.is_some();
        self.levels.last_mut().map(|level| level.images.insert(object, self.entries.len()));
        self.entries.push(Entry::Image(object, image));
    }

    pub fn has_image(&self, object: Obj<Object>) -> bool {
        self.levels.last().is_some_and(|level| level.images.contains_key(&object))
    }

    /// The entries that may be images in one piece, of one object or of all. The caller splits them.
    pub fn take_positions_in_one_piece(&mut self, only: Option<Obj<Object>>) -> Vec<usize> {
        let of_level = |level: &Level| only.and_then(|object| level.images.get(&object).copied());
        match only {
            None if std::mem::take(&mut self.has_pieces) => (0..self.entries.len()).collect(),
            _ => self.levels.iter().filter_map(of_level).collect(),
        }
    }

    pub fn swap_image(&mut self, position: usize, other: &mut Image) {
        if let Some(Entry::Image(_, image)) = self.entries.get_mut(position) {
            std::mem::swap(image, other);
        }
    }

    /// Takes out the innermost level's image, which may be new.
    pub fn lend_image(&mut self, object: Obj<Object>) -> Option<Image> {
        let level = self.depth().checked_sub(1)?;
        if !self.has_image(object) {
            self.add_image(object, Image::default());
        }
        self.image_mut(level, object).map(std::mem::take)
    }

    pub fn return_image(&mut self, object: Obj<Object>, image: &mut Image) {
        self.image_mut(self.depth().wrapping_sub(1), object).into_iter().for_each(|place| std::mem::swap(place, image));
    }

    /// Takes `inverse` if the image of the member needs it.
    pub fn add_inverse(&mut self, object: Obj<Object>, member: usize, inverse: &mut Option<Edit>) {
        if self.covers(object) || self.member_image(object, member).is_none_or(|image| image.before.covers(&[])) {
            return;
        }
        self.holder.hold(|_, value| inverse.iter().for_each(|inverse| _ = inverse.for_each_value(value)));
        match self.image_mut(self.depth() - 1, object).and_then(|image| image.members.get_mut(&member)) {
            Some(MemberImage { before: Before::Inverses(inverses), .. }) => inverses.extend(inverse.take()),
            Some(MemberImage { before, .. }) => *before = Before::Inverses(Vec::from_iter(inverse.take())),
            None => {}
        }
    }

    /// Hands out what it has of one member, as if that had not been written to yet.
    pub fn forget_member(&mut self, object: Obj<Object>, member: usize) -> Vec<MemberImage> {
        let depth = self.depth();
        let forget = |level| {
            let image = self.image_mut(level, object)?;
            image.is_whole = false;
            image.members.remove(&member)
        };
        (0..depth).filter_map(forget).collect()
    }

    /// Hands out the objects that were both created and destroyed in one phase, and that neither side needs.
    #[must_use]
    pub fn take_needless_burials(&mut self) -> Vec<Tombstone> {
        // Otherwise one of those may hold, or be the way back for, an object that was there before.
        if self.has_moves {
            return Vec::new();
        }
        let (mut created, mut needless) = (AHashSet::new(), Vec::new());
        for entry in &mut self.entries {
            match entry {
                Entry::Life { object, alive_towards: Direction::Forth, .. } => _ = created.insert(*object),
                Entry::Life { object, tombstone, .. } if created.contains(object) => needless.extend(tombstone.take()),
                Entry::PhaseEnd(_) => created.clear(),
                _ => {}
            }
        }
        needless
    }
}
