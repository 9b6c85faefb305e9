//! Taking, restoring and forgetting the slots' part of a checkpoint. Nobody hears of it here.

use super::layers::Layer;
use super::{Layout, Stage, Trash, Turn};
use crate::class::Class;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Gate, Heap, Hints, ObjectFlags, Slot, Status};
use crate::store::{Image, Shape};

/// What observers can know of a live object, besides its value.
#[derive(Clone, Copy)]
pub(crate) struct Identity {
    pub object: Obj<Object>,
    pub class: &'static Class,
    pub outer: Option<Obj<Object>>,
    pub name: Name,
    pub flags: ObjectFlags,
}

impl Identity {
    /// Also for an object that a collection has condemned, since nobody has been told of that yet.
    pub fn of(slot: Slot<'_>) -> Option<Identity> {
        (!slot.is_dead()).then(|| Identity {
            object: slot.handle(),
            class: slot.class(),
            outer: slot.outer().map(Slot::handle),
            name: slot.present_name(),
            flags: slot.flags(),
        })
    }
}

fn is_empty(slot: Slot<'_>) -> bool {
    slot.is_used() && !slot.has_value()
}

impl Heap {
    /// The slots that are not as they were at a checkpoint, each once, with the object that it had then.
    pub fn reshaped_since(&self, position: usize) -> Vec<(Slot<'_>, Option<Obj<Object>>)> {
        let mut all = Layer::default();
        for (&index, shape) in self.past.shapes.borrow().0.range(position..).flatten() {
            all.entry(index).or_insert(shape.object());
        }
        all.into_iter().map(|(index, object)| (self.slot(index), object)).collect()
    }

    /// The objects that have been written to since a checkpoint. One may be listed several times.
    pub fn written_since(&self, position: usize) -> Vec<Obj<Object>> {
        self.past.images.borrow().0.range(position..).flat_map(|layer| layer.keys().copied()).collect()
    }

    /// Does all that runs users' code before a restore. Call inside `while_ending`.
    pub fn prepare_restore(&self, position: usize) {
        let mut done = Trash::default();
        self.undo(Stage::Before, position, &mut done);
        done.empty(self);
        let is_new = |(slot, former): &(Slot<'_>, _)| slot.is_used() && Some(slot.handle()) != *former;
        let reshaped = self.reshaped_since(position);
        // A sweep has killed these and has yet to tell anyone, which it will not get to do.
        let is_untold = |slot: &Slot<'_>| slot.is_used() && slot.is(Status::COLLECTED) && !slot.is(Status::BEGUN);
        reshaped.iter().map(|&(slot, _)| slot).filter(is_untold).for_each(|slot| self.tell_of_death(slot));
        let made = Vec::from_iter(reshaped.into_iter().filter(is_new));
        self.holding_back_deferred(|| {
            made.into_iter().rev().filter(|(slot, _)| slot.is_used()).for_each(|(slot, _)| self.begin_destroy(slot));
        });
        self.end_queued();
        // The first try may panic, or lose another value.
        if self.replace_lost_values(position) {
            self.replace_lost_values(position);
        }
        if self.gate_has(Gate::CONDEMNING) {
            // These may have lost their places in the name hash, to namesakes or to an earlier restore.
            let chunks = (0..self.chunk_count()).filter_map(|position| self.chunk_at(position));
            for chunk in chunks.filter(|chunk| self.awaits_verdict(chunk.slot(0))) {
                let (used, marks) = (chunk.used(), chunk.marks.words());
                let condemned = chunk.slots_in(std::array::from_fn(|word| used[word] & !marks[word]));
                condemned.filter(|slot| !chunk.unhashed.get(slot.index())).for_each(Slot::will_reshape);
            }
        }
    }

    /// The objects that a failed recycling has left without a value, whether or not they have given up their slots yet.
    fn lost_values(&self, position: usize) -> Vec<(Obj<Object>, &'static Class)> {
        let remains = self.past.remains.borrow();
        let lost = remains.0.range(position..).flatten().filter(|(_, value)| value.is_none());
        let ended = lost.filter_map(|(&object, _)| Some((object, self.ended.class_of(object)?)));
        let mut lost = Vec::from_iter(ended);
        // Hardly any restore finds an empty slot, so this look spares it the list.
        if self.past.shapes.borrow().0.range(position..).flatten().any(|(&index, _)| is_empty(self.slot(index))) {
            let is_unfreed = |&(slot, former): &(Slot<'_>, _)| is_empty(slot) && former == Some(slot.handle());
            let unfreed = self.reshaped_since(position).into_iter().filter(is_unfreed);
            lost.extend(unfreed.map(|(slot, _)| (slot.handle(), slot.class())));
        }
        lost
    }

    /// An error if users' code has kept [`prepare_restore`](Self::prepare_restore) from giving each of those a value.
    pub fn check_prepared(&self, position: usize) -> Result<()> {
        match self.lost_values(position).first() {
            Some((_, class)) => Err(error!(NotAllowed, "the defaults of {class} could not be made; restore again")),
            None => Ok(()),
        }
    }

    /// An image has their properties, and the rest is made anew. Says whether there were any.
    fn replace_lost_values(&self, position: usize) -> bool {
        let lost = self.lost_values(position);
        for &(object, class) in &lost {
            self.catch(|| {
                let value = Image::of_defaults(class.links());
                let (slot, mut remains) = (self.slot(object.index()), self.past.remains.borrow_mut());
                match remains.0.iter_mut().find_map(|layer| layer.get_mut(&object)) {
                    Some(place @ None) => self.shift_counts(place.insert(value), -1),
                    None if slot.matches(object) && is_empty(slot) && !slot.is_borrowed() => value.put_into(slot),
                    // The defaults' own code has seen to it, and dropping them runs more of that.
                    _ => drop((remains, value)),
                }
            });
        }
        !lost.is_empty()
    }

    fn undo(&self, stage: Stage, position: usize, trash: &mut Trash) {
        let layers = Vec::from_iter(
            self.past.undos[stage as usize].borrow_mut().0.range_mut(position..).rev().map(std::mem::take),
        );
        for mut undo in layers.into_iter().flat_map(|layer| layer.into_values().rev()) {
            self.catch(|| undo(self));
            trash.add([undo]);
        }
    }

    /// Passes a turn on to the slots and their values, and then, through `tables`, to all else. It runs no users' code,
    /// and gives the images that are to be [let go](Self::let_go_of_images). A restore leaves no collection running.
    pub fn turn(&self, turn: Turn, trash: &mut Trash, tables: impl FnOnce(&mut Trash)) -> Vec<Image> {
        let past = &self.past;
        self.set_gate(Gate::REWINDABLE, false);
        let shapes = past.shapes.borrow_mut().turn(turn);
        let (images, remains) = (past.images.borrow_mut().turn(turn), past.remains.borrow_mut().turn(turn));
        let (mut remains, mut spare) = (Layer::from_iter(remains.into_iter().flatten()), Vec::new());
        match turn {
            Turn::Take => past.layouts.borrow_mut().push_back(Layout::of(self)),
            Turn::Restore(position) => {
                self.set_gate(Gate::MARKING | Gate::CONDEMNING, false);
                past.layouts.borrow_mut().truncate(position + 1);
                // The oldest comes last, and so stays.
                self.restore_slots(position, shapes.into_iter().flatten().collect(), &mut remains, &mut spare);
            }
            Turn::Forget(position) => _ = past.layouts.borrow_mut().remove(position),
        }
        spare.reserve(images.iter().map(Layer::len).sum());
        for mut layer in images {
            if let Turn::Restore(_) = turn {
                self.restore_values(&mut layer);
            }
            spare.extend(layer.into_values());
        }
        if let Turn::Forget(position @ 1..) = turn {
            self.take_needless(position - 1, &mut remains, &mut spare);
        }
        for (object, value) in remains {
            self.ended.remove(object);
            spare.extend(value);
        }
        self.burials.turn(turn, trash);
        tables(trash);
        if let Turn::Restore(position) = turn {
            past.layouts.borrow()[position].restore_lists(self, trash);
            self.undo(Stage::After, position, trash);
        }
        past.undos.iter().for_each(|undos| trash.add(undos.borrow_mut().turn(turn)));
        match past.layouts.borrow().is_empty() {
            true => spare.extend(past.spare.take().into_iter().flatten()),
            false => self.set_gate(Gate::REWINDABLE, true),
        }
        spare
    }

    /// Each image is left with what its object had.
    fn restore_values(&self, images: &mut Layer<Obj<Object>, Image>) {
        // The objects are scattered, so several are fetched while one is restored.
        const AHEAD: usize = 8;
        for position in 0..images.len() {
            if let Some((object, image)) = images.get_index(position + AHEAD) {
                self.slot_at(object.index()).inspect(|&slot| image.prefetch_with(slot));
            }
            if let Some((&object, image)) = images.get_index_mut(position)
                && let Some(slot) = self.slot_at(object.index()).filter(|slot| slot.matches(object) && slot.has_value())
            {
                self.shift_counts(image, 1);
                image.swap_with(slot);
                self.shift_counts(image, -1);
                slot.set_hint(Hints::ARMED, true);
            }
        }
    }

    /// Takes out of two layers that have just been joined what they have of objects that the earlier one saw made.
    fn take_needless(&self, position: usize, remains: &mut Layer<Obj<Object>, Option<Image>>, spare: &mut Vec<Image>) {
        let past = &self.past;
        let is_new = |object: &Obj<Object>| past.is_born_in(position, *object);
        let (mut all_remains, mut all_images) = (past.remains.borrow_mut(), past.images.borrow_mut());
        remains.extend(all_remains.take_joined(position, is_new));
        spare.extend(all_images.take_joined(position, is_new).into_iter().map(|(_, image)| image));
    }

    fn restore_slots(
        &self,
        position: usize,
        shapes: Layer<u32, Shape>,
        remains: &mut Layer<Obj<Object>, Option<Image>>,
        spare: &mut Vec<Image>,
    ) {
        let slots = || shapes.iter().map(|(&index, shape)| (self.slot(index), shape));
        for (slot, shape) in slots().filter(|(slot, _)| slot.is_used()) {
            self.names.forget(slot);
            if shape.object() != Some(slot.handle()) {
                spare.extend(Image::take_from(slot).inspect(|value| self.shift_counts(value, -1)));
                slot.free();
            }
        }
        self.past.layouts.borrow()[position].restore_chunks(self);
        for (slot, shape) in slots() {
            slot.take_shape(shape);
            let Some(object) = shape.object() else { continue };
            if let Some(value) = remains.swap_remove(&object).flatten() {
                self.shift_counts(&value, 1);
                value.put_into(slot);
            }
            slot.set_hint(Hints::ARMED, true);
            slot.set_status(Status::HASHED, false);
        }
    }

    /// Ends those that a restore has buried again, and whose tombstones are gone. Call inside `while_ending`.
    pub fn discard_abandoned(&self, buried: &[Obj<Object>]) {
        self.sparing_counted(|| {
            buried.iter().for_each(|&object| self.discard_if_abandoned(object));
            self.end_queued();
        });
    }

    /// Enters the objects that a restore has changed into the name hash. Call once the collector is restored.
    pub fn rehash(&self, slot: Slot<'_>) {
        if slot.is_alive() || (slot.is_buried() && slot.outer().is_some()) {
            self.names.hash(slot);
        }
    }
}
