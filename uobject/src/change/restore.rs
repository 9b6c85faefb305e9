//! The journal's part in checkpoints: when one can be had, and who hears of a restore.

use ahash::RandomState;
use indexmap::IndexSet;

use super::observers::Observers;
use super::{Event, Events, attachments, journal};
use crate::class::{Change, ChangeCause, Class};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::HeldName;
use crate::realm::{Heap, Identity, Image, Slot, Status, Trash, Turn};

/// An error unless the realm is whole just now.
pub(crate) fn check_at_rest(heap: &Heap) -> Result<()> {
    check_no_work(heap).and_then(|()| heap.check_no_writers())
}

/// The same but for borrows.
pub(crate) fn check_no_work(heap: &Heap) -> Result<()> {
    journal::check_closed(heap)?;
    if heap.nesting.get() > 0 || heap.is_ending() {
        return Err(error!(NotAllowed, "a constructor, hook, listener or destructor is running; put this off"));
    }
    // A job that a constructor has deferred runs before its object is complete.
    if heap.is_running_deferred() {
        heap.used_slots().filter(|slot| slot.is_alive()).try_for_each(Slot::check_announced)?;
    }
    heap.check_no_unlisted_borrows()
}

/// Notes that a file has been read or written, which no restore takes back.
pub(super) fn note_filed(root: Obj<Object>) {
    crate::realm::on_restore(crate::realm::Stage::After, || {
        move |heap: &Heap| heap.local(|Filed(roots): &Filed| roots.borrow_mut().push(root))
    });
}

/// The packages whose files are newer than the checkpoint that is being restored.
#[derive(Default)]
struct Filed(std::cell::RefCell<Vec<Obj<Object>>>);

/// How things stood just before a restore.
pub(crate) struct Restoring {
    /// By the index of the slot.
    reshaped: Vec<(u32, Option<Identity>)>,
    /// What has happened to those, which the cursors know already. The number orders the events for the listeners.
    events: Vec<(u8, &'static Class, Event)>,
    /// Keeps the names in that until the listeners have been told.
    _names: Vec<HeldName>,
    /// Those that someone observes, with their values if it matters which differ.
    written: Vec<(Obj<Object>, Option<Image>)>,
    attachments: attachments::Replaced,
}

impl Restoring {
    /// Does all that runs users' code beforehand. Call inside `while_ending`.
    pub fn begin(heap: &Heap, position: usize) -> Restoring {
        let wants_changes = |slot: Slot<'_>| Observers::is_wanted(heap, slot.class(), Events::CHANGED);
        let is_heard = heap.classes.iter().any(|storage| {
            storage.is_observed.get() || Observers::is_wanted(heap, storage.links.class, Events::CHANGED)
        });
        let written = || {
            let all = is_heard.then(|| heap.written_since(position)).into_iter().flatten();
            IndexSet::<_, RandomState>::from_iter(all).into_iter().filter_map(|object| {
                // What a collection has condemned may come back with no event of its own.
                heap.find_unless_dead(object)
            })
        };
        for slot in written().filter(|&slot| heap.classes.of(slot).is_observed.get()) {
            heap.catch(|| drop(Observers::about_to_change(heap, slot.handle())));
        }
        heap.prepare_restore(position);
        let image = |slot| wants_changes(slot).then(|| heap.uncounted_image(slot, None)).flatten();
        let written = written().map(|slot| (slot.handle(), image(slot))).collect();
        // Those copies may have destroyed objects, of which nobody would hear once their slots are restored.
        heap.end_queued();
        let reshaped = heap.reshaped_since(position).into_iter().map(|(slot, _)| (slot.index(), Identity::of(slot)));
        let reshaped = Vec::from_iter(reshaped);
        let _names = reshaped.iter().filter_map(|(_, before)| before.map(|before| HeldName::of(before.name))).collect();
        Restoring { reshaped, events: Vec::new(), _names, written, attachments: Default::default() }
    }

    /// Passes a turn on to this module's tables.
    pub fn turn(this: Option<&mut Restoring>, heap: &Heap, turn: Turn, trash: &mut Trash) {
        let replaced = attachments::turn(heap, turn, trash);
        this.into_iter().zip([replaced]).for_each(|(this, replaced)| this.attachments = replaced);
    }

    /// Mends what follows from the slots. Call once the collector is restored too.
    pub fn settle(&mut self, heap: &Heap) {
        for &(index, before) in &self.reshaped {
            let slot = heap.slot(index);
            heap.rehash(slot);
            // It has been retained since, from outside any object.
            if slot.is_alive() && slot.record().count.get() > 0 && !slot.chunk().roots.get(index) {
                heap.barrier.note_root(slot);
            }
            before
                .filter(|before| !slot.is_used() || !slot.matches(before.object))
                .inspect(|gone| journal::forget(heap, gone.object));
        }
        attachments::keep_lasting(heap, &self.attachments);
        for root in heap.local(|Filed(roots): &Filed| roots.take()) {
            heap.find(root).inspect(|root| root.set_status(Status::CLEAN, false));
            note_filed(root);
        }
    }

    /// Call before any users' code runs again. That may read a cursor, and must not find a realm that is ahead of it.
    pub fn tell_cursors(&mut self, heap: &Heap) {
        for &(index, before) in &self.reshaped {
            match (before, Identity::of(heap.slot(index))) {
                (Some(before), Some(after)) if before.object == after.object => {
                    let (object, old_outer, old_name) = (before.object, before.outer, before.name);
                    if after.outer != old_outer || !after.name.is_spelled_like(old_name) {
                        self.events.push((1, after.class, Event::Renamed { object, old_outer, old_name }));
                    }
                    if after.flags != before.flags {
                        Observers::note_write(heap, after.class, object);
                    }
                }
                (before, after) => {
                    let destroyed =
                        |Identity { object, class, name, .. }| (0, class, Event::Destroyed { object, class, name });
                    let created = |Identity { object, class, .. }| (2, class, Event::Created { object, source: None });
                    self.events.extend(before.map(destroyed).into_iter().chain(after.map(created)));
                }
            }
        }
        for slot in self.written.iter().filter_map(|&(object, _)| heap.find(object)) {
            Observers::note_write(heap, slot.class(), slot.handle());
        }
        // A name is given up before another object has it.
        self.events.sort_by_key(|&(order, ..)| order);
        self.events.iter().for_each(|(_, class, event)| Observers::notify_cursors(heap, class, event));
    }

    /// Tells attachments and listeners. Call inside `while_ending`.
    pub fn tell(self, heap: &Heap) {
        let slots = self.reshaped.iter().map(|&(index, _)| heap.slot(index));
        let (mut events, buried) = (self.events, Vec::from_iter(slots.filter(|it| it.is_buried()).map(Slot::handle)));
        // A `Drop` may have ended an object since, which has told of itself.
        let is_there = |object| heap.find_unless_dead(object).is_some();
        events.retain(|(.., event)| matches!(event, Event::Destroyed { .. }) || is_there(event.object()));
        let lives = Vec::from_iter(events.iter().filter_map(|(.., event)| match *event {
            Event::Destroyed { object, .. } => Some((object, true)),
            Event::Created { object, .. } => Some((object, false)),
            _ => None,
        }));
        for (object, before) in self.written {
            if let Some(slot) = heap.find(object) {
                let class = slot.class();
                let changes = before.iter().flat_map(|before| differences(heap, slot, before));
                let change =
                    |property| Change { object, property: &class.properties()[property], cause: ChangeCause::Restore };
                events.extend(changes.map(|property| (3, class, Event::Changed(change(property)))));
            }
            before.into_iter().for_each(|image| heap.drop_uncounted(image));
        }
        attachments::tell_of_restore(heap, self.attachments, lives.into_iter());
        events.iter().for_each(|(_, class, event)| heap.catch(|| Observers::notify_listeners(heap, class, event)));
        heap.discard_abandoned(&buried);
    }
}

fn differences(heap: &Heap, slot: Slot<'_>, before: &Image) -> Vec<usize> {
    let mut found = Vec::new();
    heap.catch(|| {
        slot.peek(|now| {
            let pairs = now.children().zip(before.properties()).enumerate();
            found.extend(pairs.filter(|(_, (now, before))| !now.same(*before)).map(|(position, _)| position));
        });
    });
    found
}
