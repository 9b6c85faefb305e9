//! The properties that a step has changed, for hooks and listeners to hear of.

use ahash::RandomState;
use indexmap::IndexSet;

use crate::class::{Change, ChangeCause};
use crate::handle::{Obj, Object};
use crate::object::{defer, with_heap};

/// Objects and positions of properties, each pair once, in the order in which they were noted.
#[derive(Default)]
pub(in crate::edit) struct Changes(IndexSet<(Obj<Object>, usize), RandomState>);

impl Changes {
    pub fn note(&mut self, object: Obj<Object>, property: usize) {
        self.0.insert((object, property));
    }

    /// Tells of each change once no borrow is open, if its object is alive then.
    pub fn announce(self, cause: ChangeCause) {
        if self.0.is_empty() {
            return;
        }
        defer(move || {
            with_heap(|heap| {
                for (object, property) in self.0 {
                    let Some(slot) = heap.find(object) else { continue };
                    heap.announce_change(Change { object, property: &slot.class().properties()[property], cause });
                }
            });
        });
    }
}
