//! How much memory each class takes.

use crate::class::Class;
use crate::realm::{Heap, with_heap};

/// The memory of one class in one realm. What values own, such as a `Vec`'s elements, is not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClassMemory {
    /// The class, without its subclasses.
    pub class: &'static Class,
    /// Its live objects, with its default object.
    pub objects: usize,
    /// The bytes of their values.
    pub value_bytes: usize,
    /// The bytes of its slabs, used or not.
    pub slab_bytes: usize,
}

/// The memory of each class that the current realm has used, largest first.
pub fn memory_by_class() -> Vec<ClassMemory> {
    with_heap(by_class)
}

fn by_class(heap: &Heap) -> Vec<ClassMemory> {
    let mut all = Vec::new();
    for storage in heap.classes.iter() {
        let (class, objects, chunks) = (storage.links.class, storage.live.get(), storage.chunks.borrow());
        let slab = chunks.first().map_or(0, |&first_index| heap.slot(first_index).chunk().slab_bytes());
        all.push(ClassMemory { class, objects, value_bytes: objects * class.size(), slab_bytes: slab * chunks.len() });
    }
    all.sort_by_key(|memory| (std::cmp::Reverse(memory.value_bytes), memory.class.path()));
    all
}

pub(super) fn trace_by_class(heap: &Heap) {
    if tracing::span_enabled!(tracing::Level::TRACE) {
        for ClassMemory { class, objects, value_bytes, slab_bytes } in by_class(heap) {
            tracing::trace_span!("class_memory", class = class.path(), objects, value_bytes, slab_bytes)
                .in_scope(|| {});
        }
    }
}
