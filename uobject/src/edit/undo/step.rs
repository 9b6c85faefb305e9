//! What one transaction did, cut down to what changed.

use std::fmt;
use std::sync::Arc;

use ahash::AHashMap;

use super::check::check_playable;
use super::operation::{Direction, Operation};
use super::size::bytes_held;
use super::transaction::Inherited;
use super::{Changes, Snapshot, live_or_buried};
use crate::error::{ErrorKind, Result};
use crate::gc::Anchor;
use crate::handle::{Obj, Object};
use crate::object::{Heap, Status, defer, ignoring_panic, with_heap};
use crate::reflect::{Contents, Tracer, Value};

/// One transaction in a [`History`](crate::edit::History).
#[doc(alias = "FTransaction")]
pub struct Step {
    label: String,
    operations: Vec<Operation>,
    holder: Holder,
    bytes: usize,
    pub(in crate::edit) inherited: Inherited,
}

/// Keeps alive what operations need, under the label that `why_alive` shows.
pub(super) struct Holder {
    pub label: Arc<str>,
    objects: Anchor<Vec<Obj<Object>>>,
}

impl Holder {
    pub fn new(step_label: &str) -> Holder {
        let label: Arc<str> = format!("the undo step \"{step_label}\"").into();
        Holder { objects: Anchor::new(&label, Vec::new()), label }
    }

    /// Keeps the first `kept` objects, adds those of `operations`, and gives the new length.
    pub fn hold(&mut self, kept: usize, operations: &[Operation]) -> usize {
        self.objects.with(|objects| {
            let mut tracer = Tracer { found: std::mem::take(objects), wanted: Contents::TRACED };
            tracer.found.truncate(kept);
            operations.iter().for_each(|operation| operation.trace(&mut tracer));
            *objects = tracer.found;
            objects.len()
        })
    }
}

impl Step {
    /// The label that its transaction was given.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// An estimate of the memory that it holds: changed properties and destroyed objects.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// `None` if the operations come to nothing.
    pub(super) fn new(heap: &Heap, label: String, mut operations: Vec<Operation>, holder: Holder) -> Option<Step> {
        // An edit that came before a recycling is judged by the value that was replaced.
        let mut replaced = AHashMap::new();
        operations.reverse();
        operations.retain_mut(|operation| match operation {
            Operation::Edit(snapshot) => {
                snapshot.keep_differences(heap, replaced.get(&snapshot.object).copied().unwrap_or(snapshot.object))
            }
            _ => {
                if let Operation::Recycle { object, value } = operation {
                    replaced.insert(*object, value.object());
                }
                // The realm makes its own packages on first use, which may be inside a transaction.
                live_or_buried(heap, operation.object()).is_some_and(|slot| !slot.is(Status::PERMANENT))
            }
        });
        if operations.is_empty() {
            return None;
        }
        operations.reverse();
        operations.shrink_to_fit();
        let mut step = Step { label, operations, holder, bytes: 0, inherited: Inherited::default() };
        step.take_stock(heap);
        Some(step)
    }

    fn take_stock(&mut self, heap: &Heap) {
        let held = self.holder.hold(0, &self.operations);
        self.holder.objects.with(Vec::shrink_to_fit);
        let operations: usize = self.operations.iter().map(|operation| bytes_held(heap, operation)).sum();
        self.bytes = size_of::<Step>() + self.label.len() + held * size_of::<Obj<Object>>() + operations;
    }

    pub(in crate::edit) fn objects(&self) -> impl Iterator<Item = Obj<Object>> {
        self.operations.iter().map(Operation::object)
    }

    pub(in crate::edit) fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        self.operations.iter().filter_map(|operation| match operation {
            Operation::Edit(snapshot) => Some(snapshot),
            _ => None,
        })
    }

    /// The properties in which the two sides differ.
    pub(in crate::edit) fn changes(&self, heap: &Heap) -> Changes {
        let mut changes = Changes::default();
        for operation in &self.operations {
            let properties = match operation {
                Operation::Edit(snapshot) => snapshot.values.iter().map(|(property, _)| *property).collect(),
                Operation::Recycle { object, value } => {
                    // Comparing runs users' `Hash` and `Eq`, and the step has taken effect whatever they do.
                    let mut properties = Vec::new();
                    ignoring_panic(|| properties = differences(heap, *object, value.object()).unwrap_or_default());
                    properties
                }
                _ => continue,
            };
            properties.into_iter().for_each(|property| changes.note(operation.object(), property));
        }
        changes
    }

    /// Plays all operations, or none. Call inside `replaying`.
    pub(in crate::edit) fn play(&mut self, heap: &Heap, direction: Direction) -> Result<()> {
        check_playable(heap, &self.operations, direction)?;
        let (length, label) = (self.operations.len(), self.holder.label.clone());
        let outcome = direction.order(length).enumerate().try_for_each(|(played, position)| {
            // After the check, only a listener can have got in the way.
            self.operations[position].play(heap, direction, &label).inspect_err(|_| {
                for position in direction.order(length).take(played).rev() {
                    warn_of(self.operations[position].play(heap, direction.reversed(), &label));
                }
            })
        });
        self.take_stock(heap);
        outcome
    }

    /// Takes back all that it can, and gives what must wait for a guard to end. Call inside `replaying`.
    pub(super) fn roll_back(&mut self, heap: &Heap) -> Vec<usize> {
        let order = Direction::Back.order(self.operations.len());
        order.filter(|&position| !self.take_back(heap, position)).collect()
    }

    /// Says false if the object is borrowed.
    fn take_back(&mut self, heap: &Heap, position: usize) -> bool {
        match self.operations[position].play(heap, Direction::Back, &self.holder.label) {
            Err(error) if error.kind() == ErrorKind::Borrowed => return false,
            outcome => warn_of(outcome),
        }
        true
    }

    /// Ends a rollback: what it created is dropped.
    pub(super) fn finish_rollback(mut self, waiting: Vec<usize>) {
        if !waiting.is_empty() {
            defer(move || {
                with_heap(|heap| {
                    heap.reap(|| waiting.into_iter().for_each(|position| _ = self.take_back(heap, position)))
                });
            });
        }
    }
}

fn warn_of(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::warn!("a change could not be rolled back: {error}");
    }
}

fn differences(heap: &Heap, object: Obj<Object>, husk: Obj<Object>) -> Option<Vec<usize>> {
    let compare = |one: &dyn Value, other: &dyn Value| {
        let pairs = one.children().zip(other.children()).enumerate();
        pairs.filter(|(_, (one, other))| !one.same(*other)).map(|(property, _)| property).collect()
    };
    let husk = heap.buried(husk).ok()?;
    heap.find(object)?.peek(|now| husk.peek(|before| compare(now, before)))?
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").field("label", &self.label).field("bytes", &self.bytes).finish_non_exhaustive()
    }
}
