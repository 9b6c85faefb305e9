//! What follows from a change to the tree and needs a borrow: property writes, exits and entries.
//!
//! They wait in queues until no object is borrowed. Each is taken off its queue before it runs, so a
//! panic in one loses no other.

use std::ops::Range;

use super::backlog::{Arrival, Departure, Edit};
use super::children::Children;
use super::overrides::overrides;
use super::schedules::Former;
use super::state::{State, with_state};
use super::{Enter, Exit, Node, NodeMethodsMut};
use crate::change::{apply_edit, is_recorded};
use crate::class::UClass;
use crate::handle::Obj;
use crate::realm::{OnExit, RefMut, Strong, defer, with_objects};
use crate::reflect::{self, ListAction, ListEdit};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cleanup {
    KeepSchedules,
    Unschedule,
}

/// In a transaction this is a patch, since a mutable borrow would copy the whole list.
fn splice_children(
    node: Obj<Node>,
    find: impl Fn(&Children<Strong<Node>>) -> Option<Range<usize>>,
    new: Option<Strong<Node>>,
) {
    if !is_recorded() {
        let Ok(mut value) = node.try_borrow_mut() else { return };
        return drop(find(&value.children).map(|range| value.children.splice(range, new)));
    }
    let found = node.try_borrow().ok().and_then(|value| Some((find(&value.children)?, value.children.len())));
    let Some((range, length)) = found else { return };
    let splice = ListAction::Splice { remove: range.len(), insert: Box::new(Vec::from_iter(new)) };
    // The members of a class begin with those of its parent, and this is the last of a node's.
    let member = Node::static_class().members().len() - 1;
    _ = apply_edit(
        node.erase(),
        member,
        reflect::Edit::List { length, edits: vec![ListEdit::new(range.start, splice)] },
    );
}

impl State {
    /// Runs `change` with no callback in between, and then settles.
    pub fn batch<R>(&self, change: impl FnOnce() -> R) -> R {
        let result = self.backlog.attend(change);
        self.settle();
        result
    }

    /// Works through the queues now, or as soon as nothing is borrowed.
    pub fn settle(&self) {
        let backlog = &self.backlog;
        if backlog.is_attended.get() {
            return;
        }
        let is_blocked = || with_objects(|objects| objects.has_borrows()) || std::thread::panicking();
        backlog.attend(|| while !is_blocked() && self.settle_one() {});
        self.settle_later();
    }

    fn settle_later(&self) {
        let backlog = &self.backlog;
        if !backlog.is_empty() && !backlog.is_deferred.replace(true) {
            defer(|| {
                with_state(|state| {
                    state.backlog.is_deferred.set(false);
                    state.settle();
                });
            });
        }
    }

    /// Exits come before entries, so a node that has moved exits before it enters again.
    fn settle_one(&self) -> bool {
        let backlog = &self.backlog;
        let next_departure = || backlog.departures.borrow_mut().pop_front();
        let next_arrival = || backlog.arrivals.borrow_mut().pop_front();
        (backlog.next_edit().map(|(node, edit)| self.apply(node, edit)))
            .or_else(|| next_departure().map(|departure| self.depart(departure)))
            .or_else(|| next_arrival().map(|arrival| self.arrive(arrival)))
            .is_some()
    }

    /// Call inside `batch`.
    pub fn edit(&self, node: Obj<Node>, edit: Edit) {
        let is_borrowed = with_objects(|objects| objects.find(node.erase()).is_some_and(|view| view.is_borrowed()));
        if is_borrowed || self.backlog.has_edits_for(node) {
            self.backlog.add_edit(node, edit);
        } else {
            self.apply(node, edit);
        }
    }

    pub fn edit_and_settle(&self, node: Obj<Node>, edit: Edit) {
        self.batch(|| self.edit(node, edit));
    }

    fn apply(&self, node: Obj<Node>, edit: Edit) {
        if let Edit::Reread = edit {
            if self.backlog.has_edits_for(node) {
                // Two that both went to the back of the queue would wait for each other for ever.
                if !self.backlog.will_reread(node) {
                    self.edit(node, edit);
                }
                return;
            }
            return self.relink(node);
        }
        // A listener that panics cuts the write off, so the links must go back to what the property says.
        let cut_off = OnExit(|| {
            self.backlog.add_edit(node, Edit::Reread);
            self.settle_later();
        });
        let write = |change: &dyn Fn(&mut Node)| _ = node.try_borrow_mut().map(|mut value| change(&mut value));
        match edit {
            Edit::Append(child) => {
                with_objects(|objects| objects.adopt_part(node.erase(), child.erase()));
                splice_children(node, |children| Some(children.len()..children.len()), Some(child));
            }
            // Neither ends a child: it is dead already, or a `Departure::Release` holds it.
            Edit::Remove(child) => {
                splice_children(node, |children| children.position(child).map(|at| at..at + 1), None)
            }
            Edit::Clear => write(&|value| value.children = Children::default()),
            Edit::ZOrder(z_order) => write(&|value| value.z_order = z_order),
            Edit::Visible(visible) => write(&|value| value.visible = visible),
            Edit::Reread => {}
        }
        std::mem::forget(cut_off);
    }

    /// Stops a subtree at once, and queues its exits and then the release of `root`. Call inside `batch`.
    pub fn stop(&self, root: Strong<Node>, parent: Option<Obj<Node>>, cleanup: Cleanup) {
        let mut tree = self.tree.borrow_mut();
        let (mut departures, mut schedules) = (self.backlog.departures.borrow_mut(), self.schedules.borrow_mut());
        let mut removed = Vec::new();
        departures.push_back(Departure::Begin { root: *root, parent });
        for node in tree.subtree(*root) {
            let Some(place) = tree.get_mut(node) else { continue };
            if std::mem::take(&mut place.is_running) {
                departures.push_back(Departure::Exit(node));
            }
            match cleanup {
                Cleanup::KeepSchedules => schedules.set_dormant(node.erase(), true),
                Cleanup::Unschedule => {
                    place.has_entered = false;
                    removed.extend(schedules.remove_target(node.erase()));
                }
            }
        }
        departures.push_back(Departure::Release(root));
        // What a callback has captured may run any code when it is dropped.
        drop((tree, departures, schedules));
        removed.into_iter().for_each(Former::record);
    }

    fn depart(&self, departure: Departure) {
        let set_leaving = |node: Obj<Node>, parent| {
            crate::change::note_new_parent(node.erase());
            self.tree.borrow_mut().get_mut(node).map(|place| place.leaving = parent)
        };
        match departure {
            Departure::Begin { root, parent } => _ = set_leaving(root, parent),
            Departure::Exit(node) => {
                if let Ok(Some(mut callback)) = node.try_borrow_as_mut::<dyn Exit>() {
                    self.check(callback.exit(node), || format!("as {node} exits"));
                }
                if let Some(mut value) = borrow_if_overridden(node, "exit_tree") {
                    self.check(value.exit_tree(), || format!("as {node} exits"));
                }
            }
            Departure::Release(root) => _ = set_leaving(*root, None),
        }
    }

    /// The node enters if, when its turn comes, its parent is running. Call inside `batch`.
    pub fn ask_to_enter(&self, child: Obj<Node>) {
        self.backlog.arrivals.borrow_mut().push_back(Arrival::Child(child));
    }

    /// Starts a scene or the overlay. Call inside `batch`.
    pub fn start(&self, root: Obj<Node>) {
        self.backlog.arrivals.borrow_mut().push_back(Arrival::Root(root));
    }

    fn arrive(&self, arrival: Arrival) {
        let tree = self.tree.borrow();
        let (node, is_due) = match arrival {
            Arrival::Child(node) => (node, tree.parent(node).is_some_and(|parent| tree.is_running(parent.erase()))),
            Arrival::Root(node) => (node, self.scenes.borrow().is_shown(node)),
            Arrival::ChildrenOf(node) => {
                let mut arrivals = self.backlog.arrivals.borrow_mut();
                return tree.children(node).rev().for_each(|child| arrivals.push_front(Arrival::Child(child)));
            }
        };
        if is_due && node.is_alive() && !tree.is_running(node.erase()) {
            drop(tree);
            self.enter(node);
        }
    }

    fn enter(&self, node: Obj<Node>) {
        let mut tree = self.tree.borrow_mut();
        let place = tree.place(node);
        place.is_running = true;
        let is_first_time = !std::mem::replace(&mut place.has_entered, true);
        drop(tree);

        let mut schedules = self.schedules.borrow_mut();
        schedules.set_dormant(node.erase(), false);
        if is_first_time {
            schedules.add_default_update(node);
        }
        drop(schedules);

        self.backlog.arrivals.borrow_mut().push_front(Arrival::ChildrenOf(node));
        // A listener that hears of this borrow may end the node.
        if let Ok(Some(mut callback)) = node.try_borrow_as_mut::<dyn Enter>() {
            self.check(callback.enter(node), || format!("as {node} enters"));
        }
        if let Some(mut value) = borrow_if_overridden(node, "enter_tree") {
            self.check(value.enter_tree(), || format!("as {node} enters"));
        }
    }
}

/// A mutable borrow counts as a change, so it is not taken for a method that does nothing.
fn borrow_if_overridden(node: Obj<Node>, method: &str) -> Option<RefMut<Node>> {
    overrides(node.try_class().ok()?, method).then(|| node.try_borrow_mut().ok())?
}
