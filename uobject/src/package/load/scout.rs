//! Fetching the targets of references into the processor's cache before they are needed.
//!
//! Setting a reference reads its handle and then its target's slot. In a large package both miss
//! the cache, and one at a time those misses take longer than all the rest. In a tight loop they overlap.

use std::hint::black_box;

use super::part::Part;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::object::Heap;
use crate::package::document::table::{Headers, Link, Linked};
use crate::package::document::walk::Walk;
use crate::package::document::wire::Input;

/// Fewer objects than this fit in the cache anyway.
const LARGE: usize = 20_000;
const OBJECTS_AHEAD: usize = 128;
const MAX_TARGETS: usize = 1024;

#[derive(Default)]
pub(super) struct Scout {
    headers: Headers,
    offset: usize,
    /// How many objects it has passed.
    passed: usize,
    positions: Vec<usize>,
    targets: Vec<Obj<Object>>,
}

impl Scout {
    /// Call with each object's position in turn, before it is filled.
    #[inline]
    pub fn reach(&mut self, heap: &Heap, part: &Part, index: usize) -> Result<()> {
        if index == self.passed && part.document.count >= LARGE { self.run_ahead(heap, part) } else { Ok(()) }
    }

    fn run_ahead(&mut self, heap: &Heap, part: &Part) -> Result<()> {
        let (document, positions) = (&part.document, &mut self.positions);
        let (mut data, end) = (Input(&document.data[self.offset..]), document.count.min(self.passed + OBJECTS_AHEAD));
        let on_link = |link: Link, _, _| {
            if let (Linked::Object(position), ..MAX_TARGETS) = (link.target(), positions.len()) {
                positions.push(position);
            }
            Ok(())
        };
        let mut walk = Walk { schema: &document.schema, on_link };
        for _ in self.passed..end {
            let (header, _) = self.headers.next(document)?;
            walk.value(document.class_of(header).properties, &mut data, 0)?;
            if header.has_notes {
                document.read_notes(&mut data)?;
            }
        }
        (self.passed, self.offset) = (end, document.data.len() - data.0.len());
        self.targets.extend(positions.drain(..).map(|position| *part.objects[position]));
        black_box(self.targets.drain(..).filter(|&target| heap.find(target).is_some()).count());
        Ok(())
    }
}
