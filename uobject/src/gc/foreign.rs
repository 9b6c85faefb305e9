//! A second garbage-collected heap, such as a script engine's, whose values and a realm's objects refer to each other.

use std::cell::RefCell;
use std::fmt;
use std::sync::{Arc, Weak};

use super::references::kept_by;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{Heap, with_heap};
use crate::reflect::{Contents, Tracer};

/// A heap with a collector of its own, whose values hold objects and may belong to objects in turn.
///
/// An [`Anchor`](super::Anchor) would keep a cycle through both heaps for ever. This is asked last, when all else has
/// been marked, so it can tell which of its values belong to objects that nothing else needs.
///
/// Its methods must not create, change or destroy objects.
pub trait ForeignHeap: Send + Sync {
    /// What [`why_alive`](super::why_alive) calls it.
    fn label(&self) -> &str;

    /// All objects that it may be holding.
    fn held(&self) -> Vec<Obj<Object>>;

    /// Called once in each collection. Gives the objects that it still holds, without those that are held only by
    /// values of objects that will be freed. Its cost adds to that step's, whatever the budget.
    fn trace(&self, marks: &Marks<'_>) -> Vec<Obj<Object>>;
}

/// What a collection has reached from all roots but the [`ForeignHeap`].
pub struct Marks<'a>(&'a Heap);

impl Marks<'_> {
    /// Whether the object, alive or buried, stays whatever the foreign heap holds.
    pub fn is_reached(&self, object: Obj<Object>) -> bool {
        self.0.find_even_buried(object).is_some_and(|slot| slot.is_marked())
    }

    /// The objects that `object` keeps alive directly. Some may be dead.
    pub fn kept_by(&self, object: Obj<Object>) -> Vec<Obj<Object>> {
        let mut tracer = Tracer::new(Contents::TRACED);
        self.0.find(object).map(|slot| kept_by(self.0, slot, &mut tracer).to_vec()).unwrap_or_default()
    }
}

impl fmt::Debug for Marks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Marks").finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Registered(RefCell<Option<Weak<dyn ForeignHeap>>>);

/// Makes `foreign` take part in the current realm's collections, for as long as it exists.
///
/// # Errors
/// If the realm has one already. Of two, each would have to be asked last.
pub fn set_foreign_heap(foreign: &Arc<impl ForeignHeap + 'static>) -> Result<()> {
    with_heap(|heap| {
        if let Some(present) = foreign_heap(heap) {
            return Err(error!(NotAllowed, "this realm already has a foreign heap: {}", present.label()));
        }
        let weak = Arc::downgrade(foreign);
        heap.local(|Registered(registered): &Registered| *registered.borrow_mut() = Some(weak));
        Ok(())
    })
}

pub(super) fn foreign_heap(heap: &Heap) -> Option<Arc<dyn ForeignHeap>> {
    heap.local(|Registered(registered): &Registered| registered.borrow().as_ref()?.upgrade())
}

/// What the foreign heap keeps, if there is one. After a panic that is all that it may hold.
pub(super) fn trace(heap: &Heap) -> Option<Vec<Obj<Object>>> {
    let (foreign, mut kept) = (foreign_heap(heap)?, None);
    heap.catch(|| kept = Some(foreign.trace(&Marks(heap))));
    if kept.is_none() {
        heap.catch(|| kept = Some(foreign.held()));
    }
    kept
}
