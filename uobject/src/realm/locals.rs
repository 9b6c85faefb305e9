//! State that a layer above the table keeps for each realm.
#![forbid(unsafe_code)]

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::rc::Rc;

use super::{Heap, with_heap};

/// A realm has only a handful, so a search beats a hash.
pub(super) type Locals = RefCell<Vec<(TypeId, Rc<dyn Any + Send>)>>;

impl Heap {
    /// Runs `f` on this realm's `T`, which is made on first use and dropped after the realm's objects.
    #[inline]
    pub fn local<T: Default + Send + 'static, R>(&self, f: impl FnOnce(&T) -> R) -> R {
        let found =
            self.locals.borrow().iter().find(|(id, _)| *id == TypeId::of::<T>()).map(|(_, local)| local.clone());
        let local = found.unwrap_or_else(|| {
            let local: Rc<dyn Any + Send> = Rc::new(T::default());
            self.locals.borrow_mut().push((TypeId::of::<T>(), local.clone()));
            local
        });
        f(local.downcast_ref().expect("it is filed under its own type"))
    }

    /// Call inside `while_ending`.
    pub(super) fn drop_locals(&self) {
        self.locals.take().into_iter().rev().for_each(|local| self.catch(|| drop(local)));
    }
}

/// Runs `f` on the current realm's `T`: the state that a feature keeps for each realm.
#[inline]
pub(crate) fn with_local<T: Default + Send + 'static, R>(f: impl FnOnce(&T) -> R) -> R {
    with_heap(|heap| heap.local(f))
}
