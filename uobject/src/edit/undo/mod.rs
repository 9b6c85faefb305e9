//! Recording what happens to objects as operations that can be played in both directions.

mod changes;
mod check;
mod operation;
mod recorder;
mod size;
mod snapshot;
mod step;
mod transaction;

pub(super) use changes::Changes;
pub(super) use operation::Direction;
pub use recorder::atomically;
pub(super) use recorder::{
    Owner, RealmMark, begin, cancel, check_idle, close_if_abandoned, end, note_inherited, replaying, run_scoped,
};
pub(super) use snapshot::Snapshot;
pub use step::Step;

use crate::handle::{Obj, Object};
use crate::object::{Heap, Slot};

/// The slot of an object that is alive, or buried so that it may be again.
fn live_or_buried(heap: &Heap, object: Obj<Object>) -> Option<Slot<'_>> {
    heap.find(object).or_else(|| heap.buried(object).ok())
}
