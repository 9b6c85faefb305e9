//! Telling interested code what happens to the objects of a realm.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{Gate, Heap, OnExit, Slot, with_heap};
use crate::class::{Change, Class, HookCall};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::Name;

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
    /// It has a new name or outer.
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
    /// One of its properties was changed by a transaction, an undo, a redo or new config. No object
    /// is borrowed, and its `post_change` hooks have run.
    Changed(Change),
}

bitflags::bitflags! {
    /// The kinds of [`Event`] that a listener wants.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Events: u32 {
        /// `Created` and `Recycled`.
        const CREATED = 1;
        /// `AboutToChange`. While anyone listens for it, every mutable borrow is slower.
        const ABOUT_TO_CHANGE = 2;
        /// `Renamed`.
        const RENAMED = 4;
        /// `Destroyed`.
        const DESTROYED = 8;
        /// `Changed`.
        const CHANGED = 16;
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
            | Event::Changed(Change { object, .. }) => object,
        }
    }

    fn kind(&self) -> Events {
        match self {
            Event::Created { .. } | Event::Recycled { .. } => Events::CREATED,
            Event::AboutToChange { .. } => Events::ABOUT_TO_CHANGE,
            Event::Renamed { .. } => Events::RENAMED,
            Event::Destroyed { .. } => Events::DESTROYED,
            Event::Changed(_) => Events::CHANGED,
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
    id: ListenerId,
    /// Emptied on removal, for a round of calls that has already begun.
    wanted: Cell<Events>,
    call: Box<dyn Fn(&Event) + Send>,
}

#[derive(Default)]
pub(super) struct Listeners {
    /// Replaced as a whole, so that a listener may add and remove others.
    all: RefCell<Rc<[Rc<Listener>]>>,
    added: Cell<u64>,
    /// The objects whose `AboutToChange` is being delivered.
    changing: RefCell<Vec<Obj<Object>>>,
}

/// Calls `listener` for each event of the wanted kinds in the current realm, until it is removed.
///
/// A listener may create, change and destroy objects. Other objects may be borrowed while it runs;
/// use [`defer`](crate::defer) for work that needs them.
pub fn add_listener(wanted: Events, listener: impl Fn(&Event) + Send + 'static) -> ListenerId {
    with_heap(|heap| heap.insert_listener(usize::MAX, wanted, listener))
}

/// Removes a listener of the current realm. Says whether it was there.
pub fn remove_listener(id: ListenerId) -> bool {
    with_heap(|heap| {
        let all = heap.listeners.all.borrow().clone();
        let Some(listener) = all.iter().find(|listener| listener.id == id) else { return false };
        listener.wanted.set(Events::empty());
        heap.set_listeners(all.iter().filter(|listener| listener.id != id).cloned().collect());
        true
    })
}

impl Heap {
    /// Adds a listener that is called after at most `position` others.
    pub fn insert_listener(
        &self,
        position: usize,
        wanted: Events,
        call: impl Fn(&Event) + Send + 'static,
    ) -> ListenerId {
        self.listeners.added.update(|added| added + 1);
        let id = ListenerId { realm: self.lock.id(), serial: self.listeners.added.get() };
        let mut all = self.listeners.all.borrow().to_vec();
        all.insert(position.min(all.len()), Rc::new(Listener { id, wanted: Cell::new(wanted), call: Box::new(call) }));
        self.set_listeners(all.into());
        id
    }

    /// Runs one hook of each class in the object's chain, base first, while the object is alive.
    /// Only `migrate` can fail.
    pub fn call_hooks(&self, object: Obj<Object>, call: &mut HookCall<'_>) -> Result<()> {
        let Some(links) = self.find(object).map(Slot::links).filter(|links| !links.hooks.is_empty()) else {
            return Ok(());
        };
        links.lineage.iter().try_for_each(|&class| self.call_hook_of(class, object, call))
    }

    /// Runs an object's `post_change` hooks and then tells listeners, for as long as it is alive.
    pub fn announce_change(&self, change: Change) {
        // Only `migrate` can fail.
        let _ = self.call_hooks(change.object, &mut HookCall::PostChange(&change));
        if self.find(change.object).is_some() {
            self.notify(&Event::Changed(change));
        }
    }

    fn set_listeners(&self, all: Rc<[Rc<Listener>]>) {
        let wanted: Events = all.iter().map(|listener| listener.wanted.get()).collect();
        self.set_gate(Gate::WATCHING, wanted.contains(Events::ABOUT_TO_CHANGE));
        self.set_gate(Gate::LISTENING, !(wanted - Events::ABOUT_TO_CHANGE - Events::CHANGED).is_empty());
        self.listeners.all.replace(all);
    }

    pub(super) fn drop_listeners(&self) {
        self.set_listeners(Rc::default());
    }

    pub fn notify(&self, event: &Event) {
        let changing = &self.listeners.changing;
        let is_change = event.kind() == Events::ABOUT_TO_CHANGE;
        if is_change {
            // A listener's own write to the object is part of the change that it is hearing of.
            if changing.borrow().contains(&event.object()) {
                return;
            }
            changing.borrow_mut().push(event.object());
        }
        let _done = OnExit(|| _ = is_change.then(|| changing.borrow_mut().pop()));
        let all = self.listeners.all.borrow().clone();
        for listener in all.iter().filter(|listener| listener.wanted.get().contains(event.kind())) {
            (listener.call)(event);
        }
    }
}
