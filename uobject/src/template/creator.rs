//! Objects that only their creator can make and destroy.

use std::fmt;
use std::panic::Location;

use super::{ObjectBuilder, Request};
use crate::class::UClass;
use crate::error::{Result, error};
use crate::handle::Obj;
use crate::name::Name;
use crate::realm::{IntoName, ObjectFlags, with_heap};

/// The right to create and destroy objects of classes marked `#[uclass(creator = X)]`.
///
/// `#[uclass]` gives every class a private function, `X::as_creator(this)`, so only code in the
/// module of `X` can get one. Its objects are its inner objects. They live as long as it does, and
/// end before it, newest first.
///
/// ```
/// # use uobject::prelude::*;
/// #[uclass]
/// struct App {}
///
/// #[uclass(creator = App)]
/// struct Window {}
///
/// let app = new_object::<App>(None, "App", None)?;
/// let window = App::as_creator(app).create::<Window>("Main")?;
/// assert!(window.destroy().is_err());
/// app.destroy()?;
/// assert!(!window.is_alive());
/// # uobject::Result::<()>::Ok(())
/// ```
pub struct Creator<X>(Obj<X>);

impl<X: UClass> Creator<X> {
    #[doc(hidden)]
    pub fn __new(creator: Obj<X>) -> Self {
        Creator(creator)
    }

    /// Creates or recycles an object inside the creator.
    ///
    /// # Errors
    /// As for [`new_object`](crate::new_object).
    #[track_caller]
    pub fn create<T: UClass<Creator = X>>(&self, name: impl IntoName) -> Result<Obj<T>> {
        self.builder().name(name).build()
    }

    /// Like [`create`](Self::create), with all the options but the outer.
    #[track_caller]
    pub fn builder<'a, T: UClass<Creator = X>>(&self) -> ObjectBuilder<'a, T> {
        let request = Request::new(T::static_class(), Some(self.0.erase()), Name::NONE, Location::caller());
        ObjectBuilder::from_request(Request { flags: ObjectFlags::OWNED, ..request })
    }

    /// Destroys one of this creator's objects before the creator ends.
    ///
    /// # Errors
    /// If it is dead, or another creator's.
    pub fn destroy<T: UClass<Creator = X>>(&self, object: Obj<T>) -> Result<()> {
        with_heap(|heap| {
            let slot = heap.resolve(object.erase())?;
            if slot.outer().map(|outer| outer.handle()) != Some(self.0.erase()) {
                return Err(error!(NotAllowed, "{} is not the creator of {}", self.0.path(), slot.path()));
            }
            crate::change::destroy(heap, slot);
            Ok(())
        })
    }
}

impl<X> fmt::Debug for Creator<X> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Creator").field(&self.0).finish()
    }
}
