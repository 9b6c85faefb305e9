//! The log of an open transaction. Nothing here runs users' code, so what is to be dropped is handed out.

use std::collections::BTreeSet;
use std::sync::Weak;

use ahash::{AHashMap, AHashSet};

use super::Snapshot;
use super::operation::Operation;
use super::step::Holder;
use crate::handle::{Obj, Object};
use crate::object::{ListenerId, Tombstone};

/// For each template that the editing calls have changed, the members that its instances took over.
pub(in crate::edit) type Inherited = AHashMap<Obj<Object>, BTreeSet<usize>>;

pub(super) struct Transaction {
    /// Dangles if no history wants the step.
    pub owner: Weak<()>,
    pub label: String,
    pub listener: ListenerId,
    pub holder: Holder,
    pub operations: Vec<Operation>,
    pub inherited: Inherited,
    /// Whether an object has changed its outer.
    pub has_moves: bool,
    held: usize,
    /// The outermost first.
    levels: Vec<Level>,
}

/// One nested transaction. It takes snapshots of its own, so that it can be rolled back alone.
struct Level {
    first_operation: usize,
    first_held: usize,
    /// The objects that need no further snapshot.
    covered: AHashSet<Obj<Object>>,
    /// It ends when a closure returns, not by a call of `end`.
    is_scoped: bool,
}

impl Transaction {
    pub fn new(owner: Weak<()>, label: &str, listener: ListenerId) -> Transaction {
        let (operations, inherited, levels) = Default::default();
        let (holder, label) = (Holder::new(label), label.to_owned());
        Transaction { owner, label, listener, holder, operations, inherited, has_moves: false, held: 0, levels }
    }

    pub fn depth(&self) -> usize {
        self.levels.len()
    }

    pub fn is_innermost_scoped(&self) -> bool {
        self.levels.last().is_some_and(|level| level.is_scoped)
    }

    /// Its history is gone, and no closure is running that would end it.
    pub fn is_abandoned(&self) -> bool {
        self.owner.strong_count() == 0 && !self.levels.iter().any(|level| level.is_scoped)
    }

    pub fn push_level(&mut self, is_scoped: bool) {
        let (first_operation, first_held) = (self.operations.len(), self.held);
        self.levels.push(Level { first_operation, first_held, covered: AHashSet::new(), is_scoped });
    }

    pub fn covers(&self, object: Obj<Object>) -> bool {
        self.levels.last().is_some_and(|level| level.covered.contains(&object))
    }

    pub fn snapshot_at(&mut self, position: usize) -> Option<&mut Snapshot> {
        if let Operation::Edit(snapshot) = self.operations.get_mut(position)? { Some(snapshot) } else { None }
    }

    pub fn add(&mut self, operation: Operation) {
        if let Some(level) = self.levels.last_mut()
            && (operation.is_creation() || matches!(operation, Operation::Edit(_)))
        {
            level.covered.insert(operation.object());
        }
        self.held = self.holder.hold(self.held, std::slice::from_ref(&operation));
        self.operations.push(operation);
    }

    /// Ends the innermost level, which is not the only one, and takes its operations out of the log.
    pub fn pop_level(&mut self) -> Vec<Operation> {
        let level = self.levels.pop().expect("an open transaction has a level");
        self.held = level.first_held;
        self.operations.split_off(level.first_operation)
    }

    /// Makes the levels deeper than `depth` part of the one at `depth`. Gives the snapshots that are then spare.
    #[must_use]
    pub fn merge_down_to(&mut self, depth: usize) -> Vec<Operation> {
        let mut spare = Vec::new();
        while self.depth() > depth {
            for operation in self.pop_level() {
                match operation {
                    Operation::Edit(_) if self.covers(operation.object()) => spare.push(operation),
                    _ => self.add(operation),
                }
            }
        }
        spare
    }

    /// The graves of objects that were both created and destroyed here, and that no side needs.
    #[must_use]
    pub fn take_needless_graves(&mut self) -> Vec<Tombstone> {
        // Otherwise such a grave may hold, or be the way back for, an object that was there before.
        if self.has_moves {
            return Vec::new();
        }
        let (mut created, mut graves) = (AHashSet::new(), Vec::new());
        for operation in &mut self.operations {
            match operation {
                _ if operation.is_creation() => _ = created.insert(operation.object()),
                Operation::Life { object, tombstone, .. } if created.contains(object) => {
                    graves.extend(tombstone.take())
                }
                _ => {}
            }
        }
        graves
    }
}
