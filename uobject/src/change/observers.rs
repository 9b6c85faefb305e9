//! Telling interested code what happens to the objects of a realm.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::AHashMap;
use parking_lot::ReentrantMutex;

use super::cursor::Cursors;
use super::door::check_nesting;
use crate::class::{Change, Class, UClass};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{ClassStorage, Heap, Hints, OnExit, with_heap};

/// Something that happened to an object.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event {
    /// It is complete, and its `post_init` hooks are about to run; or it was revived.
    #[non_exhaustive]
    Created {
        /// The new object.
        object: Obj<Object>,
        /// What it is a copy of, unless that is its class's defaults.
        source: Option<Obj<Object>>,
    },
    /// It was built anew under its name and handle. `AboutToChange` came before.
    #[non_exhaustive]
    Recycled {
        /// The object.
        object: Obj<Object>,
    },
    /// It is about to be mutably borrowed or recycled, or to have its flags set. It can still be read.
    #[non_exhaustive]
    AboutToChange {
        /// The object.
        object: Obj<Object>,
    },
    /// It has a new name, a new outer, or another place among its siblings.
    #[non_exhaustive]
    Renamed {
        /// The object.
        object: Obj<Object>,
        /// The outer that it had.
        old_outer: Option<Obj<Object>>,
        /// The name that it had.
        old_name: Name,
    },
    /// It was destroyed, released, collected or buried. Its handle is already dead.
    #[non_exhaustive]
    Destroyed {
        /// The dead handle.
        object: Obj<Object>,
        /// Its class.
        class: &'static Class,
        /// The name that it had.
        name: Name,
    },
    /// One of its properties was changed by anything but a plain write to it. No object is borrowed,
    /// and its `post_change` hooks have run.
    Changed(Change),
    /// One of its properties has been changed by a transaction that is still open, such as a drag.
    Changing(Change),
}

bitflags::bitflags! {
    /// The kinds of [`Event`] that a listener wants.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Events: u32 {
        /// `Created` and `Recycled`.
        const CREATED = 1;
        /// `AboutToChange`. It makes each mutable borrow of an object that is listened to slower.
        const ABOUT_TO_CHANGE = 2;
        /// `Renamed`.
        const RENAMED = 4;
        /// `Destroyed`.
        const DESTROYED = 8;
        /// `Changed`.
        const CHANGED = 16;
        /// `Changing`.
        const CHANGING = 32;
    }
}

impl Event {
    /// The object that it happened to.
    pub fn object(&self) -> Obj<Object> {
        match *self {
            Event::Created { object, .. }
            | Event::Recycled { object }
            | Event::AboutToChange { object }
            | Event::Renamed { object, .. }
            | Event::Destroyed { object, .. }
            | Event::Changed(Change { object, .. })
            | Event::Changing(Change { object, .. }) => object,
        }
    }

    fn kind(&self) -> Events {
        match self {
            Event::Created { .. } | Event::Recycled { .. } => Events::CREATED,
            Event::AboutToChange { .. } => Events::ABOUT_TO_CHANGE,
            Event::Renamed { .. } => Events::RENAMED,
            Event::Destroyed { .. } => Events::DESTROYED,
            Event::Changed(_) => Events::CHANGED,
            Event::Changing(_) => Events::CHANGING,
        }
    }
}

/// Names a listener, to [remove](remove_listener) it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListenerId {
    realm: u64,
    serial: u64,
}

struct Listener {
    class: &'static Class,
    /// Emptied on removal, for a round of calls that has already begun.
    wanted: Cell<Events>,
    call: Box<dyn Fn(&Event) + Send>,
}

/// The mutex only makes it `Sync`.
type Shared = Arc<ReentrantMutex<Listener>>;

/// The events that come straight from the door, and so take a class off the fast paths.
const AT_THE_DOOR: Events = Events::all().difference(Events::CHANGED).difference(Events::CHANGING);

#[derive(Default)]
pub(super) struct Observers {
    listeners: RefCell<BTreeMap<u64, Shared>>,
    added: Cell<u64>,
    /// How many listeners of each class want each kind of event.
    counts: RefCell<AHashMap<(&'static Class, Events), usize>>,
    /// The listeners of a class and its ancestors. A list stays as it is, so that a listener may add and remove others.
    by_class: RefCell<AHashMap<&'static Class, Arc<[Shared]>>>,
    /// The objects whose `AboutToChange` is being delivered.
    changing: RefCell<Vec<Obj<Object>>>,
    pub cursors: Cursors,
}

/// Calls `listener` for each event of the wanted kinds in the current realm, until it is removed.
///
/// A listener may create, change and destroy objects. Other objects may be borrowed while it runs;
/// use [`defer`](crate::defer) for work that needs them. This slows objects of every class down, which
/// [`add_class_listener`] does not.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// use uobject::{Events, add_listener, remove_listener};
///
/// let (sender, destroyed) = std::sync::mpsc::channel();
/// let listener = add_listener(Events::DESTROYED, move |event| _ = sender.send(event.object()));
/// let wolf = new_object::<Actor>(None, "Wolf", None)?;
/// wolf.destroy()?;
/// assert_eq!(destroyed.try_recv(), Ok(wolf.erase()));
/// remove_listener(listener);
/// # uobject::Result::<()>::Ok(())
/// ```
pub fn add_listener(wanted: Events, listener: impl Fn(&Event) + Send + 'static) -> ListenerId {
    add_class_listener(Object::static_class(), wanted, listener)
}

/// Like [`add_listener`], for the objects of one class and its subclasses. No other object pays for it.
///
/// ```
/// # use uobject::prelude::*;
/// # use uobject::{Events, add_class_listener};
/// # #[uclass] struct Door {}
/// let (sender, doors) = std::sync::mpsc::channel();
/// add_class_listener(Door::static_class(), Events::CREATED, move |event| _ = sender.send(event.object()));
/// let door = new_object::<Door>(None, "Front", None)?;
/// assert_eq!(doors.try_iter().last(), Some(door.erase()));
/// # uobject::Result::<()>::Ok(())
/// ```
pub fn add_class_listener(
    class: &'static Class,
    wanted: Events,
    listener: impl Fn(&Event) + Send + 'static,
) -> ListenerId {
    add_own_listener(class, wanted, move |event| {
        if let Event::Renamed { old_name: name, .. } | Event::Destroyed { name, .. } = event {
            name.lasting();
        }
        listener(event)
    })
}

/// For a listener that keeps no name from an event.
pub(crate) fn add_own_listener(
    class: &'static Class,
    wanted: Events,
    listener: impl Fn(&Event) + Send + 'static,
) -> ListenerId {
    with_heap(|heap| {
        heap.local(|observers: &Observers| {
            observers.added.update(|added| added + 1);
            let listener = Listener { class, wanted: Cell::new(wanted), call: Box::new(listener) };
            observers.listeners.borrow_mut().insert(observers.added.get(), Arc::new(ReentrantMutex::new(listener)));
            if wanted.contains(Events::ABOUT_TO_CHANGE) && !observers.wants(class, Events::ABOUT_TO_CHANGE) {
                arm_all(heap, |other| other.derives_from(class));
            }
            observers.count(heap, class, wanted, 1);
            ListenerId { realm: heap.realm_id(), serial: observers.added.get() }
        })
    })
}

/// Removes a listener of the current realm. Says whether it was there.
pub fn remove_listener(id: ListenerId) -> bool {
    with_heap(|heap| {
        heap.local(|observers: &Observers| {
            let listener = (id.realm == heap.realm_id()).then(|| observers.listeners.borrow_mut().remove(&id.serial));
            listener
                .flatten()
                .as_ref()
                .map(|listener| listener.lock())
                .inspect(|listener| observers.count(heap, listener.class, listener.wanted.replace(Events::empty()), -1))
                .is_some()
        })
    })
}

pub(super) fn arm_all(heap: &Heap, includes: impl Fn(&'static Class) -> bool) {
    let storages = heap.classes.iter().filter(|storage| includes(storage.links.class));
    storages.flat_map(|storage| heap.slots_of(storage)).for_each(|slot| slot.set_hint(Hints::ARMED, true));
}

impl Observers {
    fn count(&self, heap: &Heap, class: &'static Class, kinds: Events, change: isize) {
        for kind in kinds {
            let mut counts = self.counts.borrow_mut();
            let count = counts.entry((class, kind)).or_default();
            *count = count.wrapping_add_signed(change);
        }
        self.by_class.take();
        self.review_all(heap);
    }

    fn wants(&self, class: &'static Class, any_of: Events) -> bool {
        let counts = self.counts.borrow();
        let wants = |&class| any_of.iter().any(|kind| counts.get(&(class, kind)).is_some_and(|&count| count > 0));
        !counts.is_empty() && class.lineage().iter().any(wants)
    }

    /// Tells the realm whether anyone is interested in a class.
    pub fn review(&self, storage: &ClassStorage) {
        let class = storage.links.class;
        storage.is_observed.set(self.wants(class, AT_THE_DOOR) || self.cursors.include(class));
    }

    pub fn review_all(&self, heap: &Heap) {
        heap.classes.iter().for_each(|storage| self.review(storage));
    }

    pub fn clear(&self, heap: &Heap) {
        self.counts.take();
        self.cursors.clear();
        self.review_all(heap);
        self.by_class.take();
        self.listeners.take();
    }

    fn of_class(&self, class: &'static Class) -> Arc<[Shared]> {
        let gather = || {
            self.listeners
                .borrow()
                .values()
                .filter(|listener| class.derives_from(listener.lock().class))
                .cloned()
                .collect()
        };
        self.by_class.borrow_mut().entry(class).or_insert_with(gather).clone()
    }

    /// Says whether anyone wants to hear of the object's next change too.
    pub fn about_to_change(heap: &Heap, object: Obj<Object>) -> Result<bool> {
        let class = heap.resolve(object)?.class();
        heap.local(|observers: &Observers| {
            let is_wanted = observers.wants(class, Events::ABOUT_TO_CHANGE);
            // A listener's own write to the object is part of the change that it is hearing of.
            if is_wanted && !observers.changing.borrow().contains(&object) {
                check_nesting(heap)?;
                observers.changing.borrow_mut().push(object);
                let _done = OnExit(|| _ = observers.changing.borrow_mut().pop());
                heap.catch_if_ending(|| observers.call(heap, class, &Event::AboutToChange { object }));
            }
            Ok(is_wanted || observers.wants(class, Events::ABOUT_TO_CHANGE))
        })
    }

    pub fn notify(heap: &Heap, class: &'static Class, event: &Event) {
        Observers::notify_cursors(heap, class, event);
        Observers::notify_listeners(heap, class, event);
    }

    pub fn notify_cursors(heap: &Heap, class: &'static Class, event: &Event) {
        heap.local(|observers: &Observers| match event {
            Event::Changed(_) | Event::Changing(_) => {}
            Event::Recycled { object } => observers.tell_cursors(heap, class, *object, Events::CHANGED),
            _ => observers.tell_cursors(heap, class, event.object(), event.kind()),
        });
    }

    pub fn notify_listeners(heap: &Heap, class: &'static Class, event: &Event) {
        heap.local(|observers: &Observers| observers.call(heap, class, event));
    }

    pub fn has_listeners(heap: &Heap) -> bool {
        heap.local(|observers: &Observers| !observers.listeners.borrow().is_empty())
    }

    pub fn is_wanted(heap: &Heap, class: &'static Class, any_of: Events) -> bool {
        heap.local(|observers: &Observers| observers.wants(class, any_of))
    }

    /// Tells the cursors alone of a change.
    pub fn note_write(heap: &Heap, class: &'static Class, object: Obj<Object>) {
        heap.local(|observers: &Observers| observers.tell_cursors(heap, class, object, Events::CHANGED));
    }

    pub fn has_listeners_for_drags(heap: &Heap) -> bool {
        heap.local(|observers: &Observers| {
            observers.counts.borrow().iter().any(|(&(_, kind), &count)| kind == Events::CHANGING && count > 0)
        })
    }

    fn tell_cursors(&self, heap: &Heap, class: &'static Class, object: Obj<Object>, kind: Events) {
        if !self.cursors.note(class, object, kind) {
            self.review_all(heap);
        }
    }

    fn call(&self, heap: &Heap, class: &'static Class, event: &Event) {
        if self.listeners.borrow().is_empty() {
            return;
        }
        heap.nesting.update(|depth| depth + 1);
        let _done = OnExit(|| heap.nesting.update(|depth| depth - 1));
        for listener in self
            .of_class(class)
            .iter()
            .map(|listener| listener.lock())
            .filter(|listener| listener.wanted.get().contains(event.kind()))
        {
            (listener.call)(event);
        }
    }
}

/// Tells cursors that all objects of a run-time class have other properties now.
pub(crate) fn note_reshaped(heap: &Heap, class: &'static Class) {
    if let Some(storage) = heap.classes.get(class).filter(|storage| storage.is_observed.get()) {
        let shown =
            heap.used_slots_of(storage).filter(|slot| slot.is_alive() && !slot.hints(crate::realm::Hints::HIDDEN));
        shown.for_each(|slot| Observers::note_write(heap, class, slot.handle()));
    }
}

/// Tells cursors that a node has another parent, or none.
#[cfg(feature = "frame")]
pub(crate) fn note_new_parent(node: Obj<Object>) {
    use crate::realm::Status;
    with_heap(|heap| {
        // Cursors know one that is being recycled from before.
        if let Some(slot) = heap.find(node).filter(|slot| !slot.is(Status::UNANNOUNCED) || slot.is(Status::RECYCLED)) {
            heap.local(|observers: &Observers| observers.tell_cursors(heap, slot.class(), node, Events::RENAMED));
        }
    });
}
