//! What a realm's slots were at each checkpoint.
//!
//! A checkpoint must not change what the program does, or a peer that rolls back would part from one that does not. So
//! it keeps nothing alive and holds no slot: an object ends as ever, and only its value moves here. The counts of the
//! `Strong`s in these values are given up while they lie here.
#![forbid(unsafe_code)]

mod layers;
mod layout;
mod restore;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use self::layers::Layers;
pub(crate) use self::layers::{Remembered, Tracked, Trash, Turn};
use self::layout::Layout;
pub(crate) use self::restore::Identity;
use super::counts::send;
use super::{Gate, Heap, Hints, OnExit, Slot, with_heap};
use crate::handle::{Obj, Object};
use crate::reflect::{Contents, Tracer, Value, copying_exactly};
use crate::store::{Host, Image, Mail, Shape};

/// Takes one change back. It is dropped later, so it can keep what it has replaced.
type Undo = Box<dyn FnMut(&Heap) + Send>;

/// Forgets the checkpoints that have been dropped or, if asked to, all of them.
type Tidy = fn(&Heap, bool);

#[derive(Default)]
pub(crate) struct Past {
    layouts: RefCell<VecDeque<Layout>>,
    /// By the index of the slot.
    shapes: RefCell<Layers<u32, Shape>>,
    /// The properties of the objects that have been written to.
    images: RefCell<Layers<Obj<Object>, Image>>,
    /// The values of the objects that have ended, if they had one.
    remains: RefCell<Layers<Obj<Object>, Option<Image>>>,
    /// By the id of their class: images whose memory the next ones take over.
    spare: RefCell<Vec<Vec<Image>>>,
    /// By [`Stage`], and then by serial number.
    undos: [RefCell<Layers<u64, Undo>>; 2],
    serial: Cell<u64>,
    pub tidy: Cell<Option<Tidy>>,
}

/// When a restore takes a change back.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    /// While the realm is as the program left it. What this does to objects is taken back in turn.
    Before,
    /// Once slots, values and tables are restored. It must run no users' code.
    After,
}

/// Has a restore of any present checkpoint call what `undo` gives, the newest first.
#[inline]
pub(crate) fn on_restore<F: FnMut(&Heap) + Send + 'static>(stage: Stage, undo: impl FnOnce() -> F) {
    with_heap(|heap| {
        if heap.gate_has(Gate::REWINDABLE) {
            let (past, undo) = (&heap.past, Box::new(undo()));
            past.serial.update(|serial| serial + 1);
            past.undos[stage as usize].borrow_mut().note(past.serial.get(), || undo);
        }
    });
}

impl Past {
    /// Whether the object was made after the checkpoint at `position`, and before the next.
    fn is_born_in(&self, position: usize, object: Obj<Object>) -> bool {
        self.shapes.borrow().0[position].get(&object.index()).is_some_and(|shape| shape.object() != Some(object))
    }

    fn is_newborn(&self, object: Obj<Object>) -> bool {
        self.is_born_in(self.shapes.borrow().0.len() - 1, object)
    }

    /// All properties that a restore may bring back. `f` must run no users' code but that of the values.
    pub fn for_each_value(&self, f: &mut dyn FnMut(&dyn Value)) {
        let (images, remains) = (self.images.borrow(), self.remains.borrow());
        let all = images.0.iter().flat_map(|layer| layer.values());
        all.chain(remains.0.iter().flat_map(|layer| layer.values().flatten())).flat_map(Image::properties).for_each(f);
    }
}

fn counted_by(image: &Image) -> Vec<Obj<Object>> {
    let mut tracer = Tracer::new(Contents::STRONG);
    if image.links().contents.contains(Contents::STRONG) {
        image.trace(&mut tracer);
    }
    tracer.found
}

/// Hooks, for while the realm is `REWINDABLE`.
impl Heap {
    pub(super) fn keep_shape(&self, slot: Slot<'_>) {
        self.past.shapes.borrow_mut().note(slot.index(), || slot.shape());
    }

    /// For a slot that has just been taken.
    #[cold]
    pub(super) fn keep_vacancy(&self, slot: Slot<'_>) {
        self.past.shapes.borrow_mut().note(slot.index(), || slot.shape().vacated());
    }

    pub(super) fn keep_properties(&self, slot: Slot<'_>) {
        let (past, object) = (&self.past, slot.handle());
        let is_needless = || past.images.borrow().0.back().is_none_or(|latest| latest.contains_key(&object));
        if is_needless() || past.is_newborn(object) {
            return;
        }
        let spare = past.spare.borrow_mut().get_mut(slot.links().id).and_then(Vec::pop);
        let Some(image) = self.uncounted_image(slot, spare) else { return };
        match is_needless() {
            // A user's `Clone` has dropped the last checkpoint.
            true => self.drop_uncounted(image),
            false => past.images.borrow_mut().note(object, || image),
        }
        // A user's `Clone` has destroyed the object, whose end has waited for the copy.
        if slot.is_dead() && slot.hints(Hints::AWAITED) && !slot.is_borrowed() {
            self.borrow_ended(slot);
        }
    }

    /// For an object whose value is about to be dropped, or whose slot is about to be freed.
    #[cold]
    pub(super) fn keep_remains(&self, slot: Slot<'_>) {
        let (past, object) = (&self.past, slot.handle());
        slot.will_reshape();
        if past.is_newborn(object) || !self.ended.add(slot) {
            return;
        }
        let value = Image::take_from(slot);
        let counted = value.as_ref().map(counted_by);
        past.remains.borrow_mut().note(object, || value);
        // As its drop would.
        counted.into_iter().flatten().for_each(|target| send(Mail::Release, target));
    }

    /// Says whether the mail is for an object that has ended, and that a restore may bring back.
    pub(super) fn count_in_past(&self, mail: Mail, object: Obj<Object>) -> bool {
        let is_kept = self.gate_has(Gate::REWINDABLE) && self.ended.class_of(object).is_some();
        match mail {
            Mail::Retain if is_kept => self.shift_count(object, 1),
            Mail::Release if is_kept => self.shift_count(object, -1),
            _ => {}
        }
        is_kept
    }

    /// Changes a count, and nothing follows from it.
    fn shift_count(&self, object: Obj<Object>, change: i32) {
        let shift = |count: u32| if count == u32::MAX { count } else { count.saturating_add_signed(change) };
        if !self.ended.update_count(object, shift)
            && let Some(slot) = self.slot_at(object.index()).filter(|slot| slot.matches(object) && slot.is_used())
        {
            slot.record().count.update(shift);
        }
    }

    #[inline]
    fn shift_counts(&self, image: &Image, change: i32) {
        if image.links().contents.contains(Contents::STRONG) {
            counted_by(image).into_iter().for_each(|target| self.shift_count(target, change));
        }
    }

    /// A copy of an object's properties that adds to no count. It must end by `drop_uncounted`.
    pub fn uncounted_image(&self, slot: Slot<'_>, spare: Option<Image>) -> Option<Image> {
        // Nor may the collector take its counts for new ones.
        let was_ignoring = self.barrier.ignores_counts.replace(true);
        // A user's `Clone` counts as a hook, so that it cannot take or restore a checkpoint halfway through the copy.
        self.nesting.update(|depth| depth + 1);
        let _resume = OnExit(|| {
            self.nesting.update(|depth| depth - 1);
            self.barrier.ignores_counts.set(was_ignoring);
        });
        copying_exactly(|| Image::of(slot, spare)).inspect(|image| self.shift_counts(image, -1))
    }

    pub fn drop_uncounted(&self, image: Image) {
        let counted = counted_by(&image);
        // One for the `Strong` to give up, and one so that it is not the last.
        counted.iter().for_each(|&target| self.shift_count(target, 2));
        let release = |&target: &Obj<Object>| {
            self.shift_count(target, -1);
            // A user's `Drop` may have retained it, and that did not look like its first count.
            let is_unknown_root =
                |slot: &Slot<'_>| slot.record().count.get() > 0 && !slot.chunk().roots.get(slot.index());
            self.find(target).filter(is_unknown_root).inspect(|&slot| self.barrier.note_root(slot));
        };
        let _done = OnExit(|| counted.iter().for_each(release));
        self.catch_if_ending(|| drop(image));
    }

    /// Call inside `while_ending`, once the realm is whole.
    pub fn let_go_of_images(&self, images: Vec<Image>) {
        for image in images {
            let links = image.links();
            if image.is_whole() || links.contents.contains(Contents::STRONG) || !self.gate_has(Gate::REWINDABLE) {
                self.drop_uncounted(image);
                continue;
            }
            let mut spare = self.past.spare.borrow_mut();
            if spare.len() <= links.id {
                spare.resize_with(links.id + 1, Vec::new);
            }
            spare[links.id].push(image);
        }
    }
}
