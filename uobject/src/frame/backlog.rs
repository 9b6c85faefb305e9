//! The queues in which the [consequences](super::lifecycle) of changes to the tree wait.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use ahash::AHashMap;

use super::Node;
use crate::handle::{Obj, Object};
use crate::realm::{OnExit, Strong};

/// A write to a node's own properties.
pub(super) enum Edit<Hold = Strong<Node>> {
    Append(Hold),
    Remove(Obj<Object>),
    Clear,
    ZOrder(i32),
    Visible(bool),
    /// No write: make the tree follow the property, after the edits before this one.
    Reread,
}

pub(super) enum Departure<Hold = Strong<Node>> {
    Begin {
        root: Obj<Node>,
        parent: Option<Obj<Node>>,
    },
    Exit(Obj<Node>),
    /// Holds the root, and so its descendants, until all have exited.
    Release(Hold),
}

#[derive(Clone)]
pub(super) enum Arrival {
    Child(Obj<Node>),
    Root(Obj<Node>),
    ChildrenOf(Obj<Node>),
}

impl<Hold> Edit<Hold> {
    fn map<Other>(&self, hold: impl Fn(&Hold) -> Other) -> Edit<Other> {
        match *self {
            Edit::Append(ref child) => Edit::Append(hold(child)),
            Edit::Remove(child) => Edit::Remove(child),
            Edit::Clear => Edit::Clear,
            Edit::ZOrder(z_order) => Edit::ZOrder(z_order),
            Edit::Visible(visible) => Edit::Visible(visible),
            Edit::Reread => Edit::Reread,
        }
    }
}

impl<Hold> Departure<Hold> {
    fn map<Other>(&self, hold: impl Fn(&Hold) -> Other) -> Departure<Other> {
        match *self {
            Departure::Begin { root, parent } => Departure::Begin { root, parent },
            Departure::Exit(node) => Departure::Exit(node),
            Departure::Release(ref root) => Departure::Release(hold(root)),
        }
    }
}

#[derive(Default)]
pub(super) struct Backlog {
    edits: RefCell<VecDeque<(Obj<Node>, Edit)>>,
    /// How many of `edits` each node has.
    edit_counts: RefCell<AHashMap<Obj<Node>, usize>>,
    pub departures: RefCell<VecDeque<Departure>>,
    pub arrivals: RefCell<VecDeque<Arrival>>,
    /// A caller further up the stack will work through the queues.
    pub is_attended: Cell<bool>,
    pub is_deferred: Cell<bool>,
}

impl Backlog {
    pub fn has_edits_for(&self, node: Obj<Node>) -> bool {
        self.edit_counts.borrow().contains_key(&node)
    }

    pub fn will_reread(&self, node: Obj<Node>) -> bool {
        self.edits.borrow().iter().any(|(other, edit)| *other == node && matches!(edit, Edit::Reread))
    }

    pub fn add_edit(&self, node: Obj<Node>, edit: Edit) {
        *self.edit_counts.borrow_mut().entry(node).or_default() += 1;
        self.edits.borrow_mut().push_back((node, edit));
    }

    pub fn next_edit(&self) -> Option<(Obj<Node>, Edit)> {
        let (node, edit) = self.edits.borrow_mut().pop_front()?;
        let mut counts = self.edit_counts.borrow_mut();
        if let Some(more @ 2..) = counts.remove(&node) {
            counts.insert(node, more - 1);
        }
        Some((node, edit))
    }

    pub fn is_empty(&self) -> bool {
        self.edits.borrow().is_empty() && self.departures.borrow().is_empty() && self.arrivals.borrow().is_empty()
    }

    pub fn attend<R>(&self, f: impl FnOnce() -> R) -> R {
        let before = self.is_attended.replace(true);
        let _restore = OnExit(|| self.is_attended.set(before));
        f()
    }

    pub fn waiting(&self) -> Waiting {
        let handle = |held: &Strong<Node>| **held;
        Waiting {
            edits: self.edits.borrow().iter().map(|(node, edit)| (*node, edit.map(handle))).collect(),
            departures: self.departures.borrow().iter().map(|departure| departure.map(handle)).collect(),
            arrivals: self.arrivals.borrow().clone(),
        }
    }

    /// Gives what it has held until now, which may end nodes when it is dropped.
    pub fn restore(&self, waiting: &Waiting) -> impl Send + use<> {
        let hold = |&node: &Obj<Node>| Strong::another(node);
        let departures = waiting.departures.iter().map(|departure| departure.map(hold)).collect();
        let former = (self.edits.take(), self.departures.replace(departures));
        self.edit_counts.take();
        waiting.edits.iter().for_each(|(node, edit)| self.add_edit(*node, edit.map(hold)));
        self.arrivals.replace(waiting.arrivals.clone());
        former
    }
}

/// A [`Backlog`] without the counts, for a checkpoint that is taken while a borrow holds that up.
pub(super) struct Waiting {
    edits: Vec<(Obj<Node>, Edit<Obj<Node>>)>,
    departures: Vec<Departure<Obj<Node>>>,
    arrivals: VecDeque<Arrival>,
}
