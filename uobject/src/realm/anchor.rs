//! References that plain Rust code holds, outside any object.

use std::cell::RefCell;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::with_heap;
use crate::error::{Result, error};
use crate::reflect::{Reflect, Value};

/// A value outside any object whose handles keep their targets alive, for as long as it exists.
///
/// Unlike a [`Strong`](crate::Strong) it holds any reflected value, and
/// [`why_alive`](crate::gc::why_alive) gives its label. It belongs to the realm that it was made in.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor {}
/// let mut selection = uobject::gc::Anchor::new("the selection", Vec::<Obj<Actor>>::new());
/// let actor = new_object::<Actor>(None, Name::NONE, None)?;
/// selection.with(|actors| actors.push(actor));
/// collect_garbage()?;
/// assert!(actor.is_alive());
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "FGCObject", alias = "AddReferencedObjects", alias = "Referencer")]
pub struct Anchor<T>(Arc<Holder<T>>);

struct Holder<T: ?Sized> {
    label: Arc<str>,
    /// Re-entrant readers would need a `Sync` value, so every access is exclusive.
    state: Mutex<State<T>>,
}

struct State<T: ?Sized> {
    /// The collection that has seen the value as it is.
    traced_in: Option<u32>,
    value: T,
}

#[derive(Default)]
pub(crate) struct Anchors(RefCell<Vec<Weak<Holder<dyn Value>>>>);

impl<T: Reflect> Anchor<T> {
    /// Registers `value` with the current realm.
    pub fn new(label: &str, value: T) -> Self {
        let holder = Arc::new(Holder { label: label.into(), state: Mutex::new(State { traced_in: None, value }) });
        with_heap(|heap| {
            heap.local(|Anchors(all): &Anchors| {
                let mut all = all.borrow_mut();
                if all.len() == all.capacity() {
                    all.retain(|holder| holder.strong_count() > 0);
                    let length = all.len();
                    all.reserve(length);
                }
                all.push(Arc::downgrade(&holder) as Weak<Holder<dyn Value>>);
            });
        });
        Self(holder)
    }

    /// Reads or changes the value. A collection that is asked for inside `f` is an error.
    pub fn with<R>(&mut self, f: impl FnOnce(&mut T) -> R) -> R {
        // With the realm locked, a collection on another thread waits instead of failing.
        with_heap(|_| {
            let mut state = self.0.state.lock();
            state.traced_in = None;
            f(&mut state.value)
        })
    }
}

impl<T> fmt::Debug for Anchor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Anchor").field(&self.0.label).finish()
    }
}

/// How the collector comes back to an anchor, which may be gone by then.
#[derive(Clone)]
pub(crate) struct AnchorRef(Weak<Holder<dyn Value>>);

impl AnchorRef {
    pub fn read<R>(&self, read: impl FnOnce(&dyn Value) -> R) -> Option<R> {
        self.0.upgrade().map(|holder| read(&holder.state.lock().value))
    }
}

impl PartialEq for AnchorRef {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl Eq for AnchorRef {}

impl Hash for AnchorRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ptr().addr().hash(state);
    }
}

impl Anchors {
    fn all(&self) -> impl Iterator<Item = Arc<Holder<dyn Value>>> {
        (0..).map_while(|position| Some(self.0.borrow().get(position)?.upgrade())).flatten()
    }

    pub fn check_readable(&self) -> Result<()> {
        match self.all().find(|holder| holder.state.is_locked()) {
            Some(holder) => Err(error!(Borrowed, "the anchor `{}` is in use", holder.label)),
            None => Ok(()),
        }
    }

    /// Those that the collection `cycle` has not seen as they are now.
    pub fn changed(&self, cycle: u32) -> impl Iterator<Item = AnchorRef> {
        let changed = self.all().filter(move |holder| holder.state.lock().traced_in.replace(cycle) != Some(cycle));
        changed.map(|holder| AnchorRef(Arc::downgrade(&holder)))
    }

    pub fn for_each(&self, mut f: impl FnMut(&Arc<str>, &dyn Value)) {
        self.all().for_each(|holder| f(&holder.label, &holder.state.lock().value));
    }
}
