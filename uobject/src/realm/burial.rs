//! Burial: a destroy that can be taken back.
#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::fmt;
use std::sync::{Arc, Weak};

use super::counts::send;
use super::{Heap, Hints, ObjectFlags, Remembered, Slot, Status, Tie, Tracked, Trash, Turn};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::store::Mail;

/// Holds a buried object, which reads as dead but keeps its slot, value and inner objects.
///
/// What the object refers to is not collected. Dropping the tombstone destroys the object for good.
pub struct Tombstone {
    /// Never alive once the object has been revived.
    object: Obj<Object>,
    /// Ties it to one burial. After a checkpoint has taken that back, it holds nothing.
    claim: Option<Arc<()>>,
}

/// The copy holds nothing. The owner of the table [claims](Heap::claim_burial) the object again after a restore.
impl Remembered for Tombstone {
    fn remembered(&self) -> Tombstone {
        Tombstone { object: Obj::NEVER_ALIVE, claim: None }
    }
}

/// Where a buried object lay, and who buried it.
#[derive(Clone)]
struct Burial {
    claim: Weak<()>,
    label: Arc<str>,
    outer: Option<Obj<Object>>,
    /// The object that came after it in its outer.
    next: Option<Obj<Object>>,
    keeps_outer: bool,
}

/// By the slot of the outermost object of each.
#[derive(Default)]
pub(crate) struct Burials(RefCell<Tracked<u32, Burial>>);

impl Burials {
    /// The label under which an object, or one around it, was buried.
    pub fn label(&self, slot: Slot<'_>) -> Option<Arc<str>> {
        Some(self.0.borrow().get(&slot.outermost().index())?.label.clone())
    }

    /// The outer that an object has, or had when it was buried. It may be dead.
    pub fn outer(&self, slot: Slot<'_>) -> Option<Obj<Object>> {
        slot.outer().map(Slot::handle).or_else(|| self.0.borrow().get(&slot.index())?.outer)
    }

    /// Makes a buried object return to another place.
    pub fn relocate(&self, root: Slot<'_>, outer: Obj<Object>, name: crate::name::Name) {
        self.0.borrow_mut().entry(root.index()).and_modify(|burial| burial.outer = Some(outer));
        root.will_reshape();
        root.set_name(name);
    }

    /// Lets the outer of a buried object be collected.
    pub fn release_outer(&self, root: Obj<Object>) {
        self.0.borrow_mut().entry(root.index()).and_modify(|burial| burial.keeps_outer = false);
    }

    pub(super) fn turn(&self, turn: Turn, trash: &mut Trash) {
        self.0.borrow_mut().turn(turn, trash);
    }

    pub(super) fn forget(&self, slot: Slot<'_>) {
        self.0.borrow_mut().remove(&slot.index());
    }
}

impl Tombstone {
    /// The handle that the object had, and has again once it is revived.
    pub fn object(&self) -> Obj<Object> {
        self.object
    }

    /// Destroys the object for good. Unlike a drop, this passes on a panic in its code.
    pub(crate) fn discard(mut self, heap: &Heap) {
        heap.buried(std::mem::take(&mut self.object)).into_iter().for_each(|slot| heap.discard(slot));
    }

    /// Exchanges the whole value held here, `skip` fields too, with that of a live object of the same class.
    pub(crate) fn swap_value(&self, heap: &Heap, object: Obj<Object>) -> Result<()> {
        let (held, live) = (heap.buried(self.object)?, heap.resolve(object)?);
        live.check_announced()?;
        if !held.swap_values(live) {
            return Err(live.borrow_conflict());
        }
        // Recycling may have spelled the name another way.
        if held.present_name() == live.present_name() {
            [held, live].into_iter().for_each(Slot::will_reshape);
            let spelling = held.present_name();
            held.set_name(live.present_name());
            live.set_name(spelling);
        }
        heap.barrier.touch(live);
        heap.barrier.touch(held);
        Ok(())
    }
}

impl Drop for Tombstone {
    fn drop(&mut self) {
        self.claim = None;
        send(Mail::Discard, self.object);
    }
}

impl fmt::Debug for Tombstone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tombstone").field("is_spent", &(self.object == Obj::NEVER_ALIVE)).finish()
    }
}

/// Nobody hears of these. The module `change` has their counterparts that tell.
impl Heap {
    /// Buries a live object, whoever owns it. Also gives all that went with it, outers first.
    pub fn put_away<'h>(&self, root: Slot<'h>, label: Arc<str>) -> (Tombstone, Vec<Slot<'h>>) {
        let members: Vec<_> = root.live_tree().collect();
        let burial = Burial {
            claim: Weak::new(),
            label,
            outer: root.outer().map(Slot::handle),
            next: root.sibling_after(),
            keeps_outer: true,
        };
        self.names.forget(root);
        root.detach();
        for &slot in &members {
            self.classes.of(slot).count(slot, -1);
            self.visits.note_burial(slot);
            self.entomb(slot);
        }
        (self.tombstone(root, burial), members)
    }

    fn entomb(&self, slot: Slot<'_>) {
        slot.kill();
        slot.set_status(Status::BURIED, true);
        self.barrier.note_root(slot);
        self.barrier.touch(slot);
    }

    fn tombstone(&self, root: Slot<'_>, burial: Burial) -> Tombstone {
        root.set_hint(Hints::EXTRAS, true);
        self.burials.0.borrow_mut().insert(root.index(), burial);
        self.claim_burial(root.handle())
    }

    /// A new tombstone for an object that lies buried, in place of any other.
    pub fn claim_burial(&self, object: Obj<Object>) -> Tombstone {
        let claim = Arc::new(());
        self.burials.0.borrow_mut().entry(object.index()).and_modify(|burial| burial.claim = Arc::downgrade(&claim));
        Tombstone { object, claim: Some(claim) }
    }

    /// The slot of a buried object, if no tombstone holds it.
    pub(super) fn abandoned(&self, object: Obj<Object>) -> Option<Slot<'_>> {
        let is_abandoned =
            self.burials.0.borrow().get(&object.index()).is_some_and(|burial| burial.claim.strong_count() == 0);
        is_abandoned.then(|| self.buried(object).ok())?
    }

    /// Destroys a buried object for good if no tombstone holds it.
    pub fn discard_if_abandoned(&self, object: Obj<Object>) {
        self.abandoned(object).into_iter().for_each(|slot| self.discard(slot));
    }

    /// The slot of the object that a tombstone holds.
    pub fn held_by(&self, tombstone: &Tombstone) -> Result<Slot<'_>> {
        let claim = self.burials.0.borrow().get(&tombstone.object.index()).map(|burial| burial.claim.as_ptr());
        match claim.is_some() && claim != tombstone.claim.as_ref().map(Arc::as_ptr) || tombstone.object.is_alive() {
            true => Err(error!(Dead, "the tombstone holds nothing: a checkpoint from before the burial was restored")),
            false => self.buried(tombstone.object),
        }
    }

    /// Moves the value of an object that is not borrowed into a buried slot of its own, leaving it none.
    pub fn put_value_away(&self, slot: Slot<'_>, label: Arc<str>) -> Result<Tombstone> {
        let holder = self.allocate(self.classes.of(slot), None, ObjectFlags::empty(), Status::empty())?;
        holder.set_name(slot.present_name());
        holder.swap_values(slot);
        self.entomb(holder);
        Ok(self.tombstone(holder, Burial { claim: Weak::new(), label, outer: None, next: None, keeps_outer: false }))
    }

    /// The slot of a buried object.
    pub fn buried(&self, object: Obj<Object>) -> Result<Slot<'_>> {
        self.find_even_buried(object).filter(|slot| slot.is_buried()).ok_or_else(|| self.why_unusable(object))
    }

    /// Brings a buried object back, and gives all that came with it, outers first. The tombstone then holds nothing.
    pub fn bring_back(&self, tombstone: &mut Tombstone) -> Result<Vec<Slot<'_>>> {
        let root = self.held_by(tombstone)?;
        let dead_outer = || error!(Dead, "cannot revive {}: its outer is dead", root.present_name());
        let outer = self.burials.outer(root).map(|outer| self.find(outer).ok_or_else(dead_outer)).transpose()?;
        if let Some(other) = self.find_named(outer, root.present_name()) {
            return Err(error!(NameTaken, "cannot revive {}: another object has its name now", other.path()));
        }
        (tombstone.object, tombstone.claim) = (Obj::NEVER_ALIVE, None);
        root.attach(outer);
        root.put_before(self.burials.0.borrow_mut().remove(&root.index()).and_then(|burial| burial.next));
        self.names.hash(root);
        let members: Vec<_> = root.outer_first(Slot::is_buried).collect();
        for &slot in &members {
            slot.set_status(Status::BURIED | Status::CLEAN, false);
            slot.revive();
            // A load that has failed may have removed it.
            self.absent.forget(slot.handle());
            self.classes.of(slot).count(slot, 1);
            self.barrier.spare(slot);
            self.barrier.touch(slot);
            self.visits.note_revival(slot);
        }
        Ok(members)
    }

    /// What an object keeps alive besides its outer, its properties and the objects that stand alone inside it.
    pub fn other_references(&self, slot: Slot<'_>, found: &mut dyn FnMut(Tie, Obj<Object>)) {
        if !slot.hints(Hints::EXTRAS) {
            return;
        }
        let outer =
            self.burials.0.borrow().get(&slot.index()).and_then(|burial| burial.outer.filter(|_| burial.keeps_outer));
        outer.inspect(|&outer| found(Tie::Outer, outer));
        self.watch(|watcher| watcher.ties(self, slot, found));
        if slot.is(Status::OWNS) {
            slot.inner()
                .filter(|inner| inner.has_flag(ObjectFlags::OWNED))
                .for_each(|owned| found(Tie::Owned, owned.handle()));
        }
    }
}
