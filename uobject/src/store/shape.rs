//! A slot as it was, but for its value and its count, so that a checkpoint can make it so again.
#![forbid(unsafe_code)]

use std::cell::RefCell;

use super::slot::{DEAD, EMPTY};
use super::{Gate, Hints, Siblings, Slot, Status};
use crate::class::Links;
use crate::handle::{Obj, Object};
use crate::hashing::RealmMap;
use crate::name::HeldName;

/// The hints that say something lasting of an object.
const LASTING: Hints = Hints::EXTRAS.union(Hints::HIDDEN);

#[derive(Clone)]
pub(crate) struct Shape {
    /// The handle that it had, and its class, unless the slot was free.
    occupant: Option<(Obj<Object>, &'static Links)>,
    record: super::record::Record,
    name: HeldName,
    hints: u32,
    may_be_root: bool,
}

impl Shape {
    pub fn object(&self) -> Option<Obj<Object>> {
        self.occupant.map(|(object, _)| object)
    }

    /// For a slot that has only just been taken.
    pub fn vacated(self) -> Shape {
        Shape { occupant: None, ..self }
    }
}

/// The objects that have ended and may yet return. No other dead handle ever comes alive again.
#[derive(Default)]
pub(crate) struct Ended(RefCell<RealmMap<Obj<Object>, Returnable>>);

struct Returnable {
    links: &'static Links,
    /// It goes on changing.
    count: u32,
}

impl Ended {
    /// Takes over the count of an object whose slot is about to be freed. Says false if it has done so before.
    pub fn add(&self, slot: Slot<'_>) -> bool {
        assert!(slot.is_used(), "a handle is kept from before its object is gone");
        let (mut all, object) = (self.0.borrow_mut(), slot.handle());
        !all.contains_key(&object)
            && all.insert(object, Returnable { links: slot.links(), count: slot.record().count.replace(0) }).is_none()
    }

    pub fn remove(&self, object: Obj<Object>) {
        self.0.borrow_mut().remove(&object);
    }

    /// Says whether the object is one of these.
    pub fn update_count(&self, object: Obj<Object>, update: impl FnOnce(u32) -> u32) -> bool {
        self.0.borrow_mut().get_mut(&object).map(|ended| ended.count = update(ended.count)).is_some()
    }

    #[inline]
    pub fn class_of(&self, object: Obj<Object>) -> Option<&'static crate::class::Class> {
        let all = self.0.borrow();
        if all.is_empty() { None } else { all.get(&object).map(|ended| ended.links.class) }
    }
}

impl Slot<'_> {
    /// Call before a change to anything that its [`Shape`] has.
    #[inline(always)]
    pub fn will_reshape(self) {
        if self.store().gate_has(Gate::REWINDABLE) {
            self.tell_of_reshaping(false);
        }
    }

    /// The same for it, its outer and its two neighbours there.
    #[inline(always)]
    pub fn will_relink(self) {
        if self.store().gate_has(Gate::REWINDABLE) {
            self.tell_of_reshaping(true);
        }
    }

    /// The same before it becomes the newest inside `outer`.
    #[inline(always)]
    pub fn will_attach(self, outer: Option<Slot<'_>>) {
        #[cold]
        fn tell(slot: Slot<'_>, outer: Option<Slot<'_>>) {
            outer.into_iter().chain([slot]).for_each(Slot::will_reshape);
            outer.and_then(|outer| outer.first_inner(Siblings::OldestFirst)).into_iter().for_each(Slot::will_relink);
        }
        if self.store().gate_has(Gate::REWINDABLE) {
            tell(self, outer);
        }
    }

    #[cold]
    fn tell_of_reshaping(self, with_neighbours: bool) {
        let (store, record) = (self.store(), self.record());
        store.host().will_reshape(self);
        if with_neighbours && self.outer().is_some() {
            let around = [&record.outer, &record.previous, &record.next];
            around.into_iter().for_each(|index| store.host().will_reshape(store.slot(index.get())));
        }
    }

    /// Call before a change to its value. It may run users' code.
    #[inline(always)]
    pub fn will_overwrite(self) {
        if self.store().gate_has(Gate::REWINDABLE) {
            self.store().host().will_overwrite(self);
        }
    }

    pub fn shape(self) -> Shape {
        Shape {
            occupant: self.is_used().then(|| (self.handle(), self.links())),
            record: self.record().clone(),
            name: self.held_name(),
            hints: self.state().bits.get() & LASTING.bits(),
            may_be_root: self.chunk().roots.get(self.index()),
        }
    }

    /// Gives it a shape that it has had. A free slot is taken again under the old handle, so far without a value.
    /// One that has another object must be freed first.
    pub fn take_shape(self, shape: &Shape) {
        let (chunk, index, state) = (self.chunk(), self.index(), self.state());
        if shape.may_be_root {
            chunk.roots.set(index)
        } else {
            chunk.roots.unset(index)
        }
        let Some((object, links)) = shape.occupant else { return };
        let is_of_class = object.index() == index && chunk.links().is_some_and(|own| own.class == links.class);
        assert!(is_of_class && (self.matches(object) || !self.is_used()), "an object returns to its own free slot");
        if !self.is_used() {
            let ended = self.store().ended.0.borrow_mut().remove(&object);
            self.record().count.set(ended.expect("only a handle that was kept for it comes back").count);
            chunk.highest_generation.update(|highest| highest.max(state.generation.replace(object.generation()).get()));
            state.bits.set(EMPTY);
            chunk.free.unset(index);
            chunk.used.set(index);
        }
        self.record().assign_but_count_and_name(&shape.record);
        self.set_name(*shape.name);
        let dead = if self.is(Status::KILLED | Status::BURIED) { DEAD } else { 0 };
        state.bits.update(|bits| bits & !(LASTING.bits() | DEAD) | shape.hints | dead);
        chunk.note_bits(state.bits.get());
        if chunk.common_outer.get() != self.record().outer.get() {
            chunk.common_outer.set(super::NO_INDEX);
        }
    }
}
