//! `new_object` with all its options.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

use super::create::{build, typed};
use super::{InstancingGraph, Request};
use crate::class::{Class, Creatable, UClass};
use crate::error::{Result, error};
use crate::handle::Obj;
use crate::name::{HeldName, Name};
use crate::realm::{IntoName, IntoOuter, ObjectFlags, with_heap};

/// Creates an object with more options than [`new_object`](crate::new_object) has.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Turret {}
/// let class = find_class("Turret").unwrap();
/// let prefab = ObjectBuilder::<Object>::new().class(class).name("Prefab").flags(ObjectFlags::ARCHETYPE).build()?;
/// assert!(prefab.is_a::<Turret>());
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "FStaticConstructObjectParameters")]
#[must_use = "nothing is created until `build` is called"]
pub struct ObjectBuilder<'a, T> {
    /// The first bad argument, which `build` reports.
    request: Result<Request>,
    /// Keeps the name in the request.
    name: HeldName,
    graph: Option<&'a mut InstancingGraph>,
    class: PhantomData<fn() -> T>,
}

impl<T: Creatable> ObjectBuilder<'_, T> {
    /// An object of the class `T` with a generated name, in the transient package.
    #[track_caller]
    pub fn new() -> Self {
        Self::from_request(Request::new(T::static_class(), None, Name::NONE, Location::caller()))
    }
}

impl<T: Creatable> Default for ObjectBuilder<'_, T> {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: UClass> ObjectBuilder<'a, T> {
    pub(super) fn from_request(request: Request) -> Self {
        Self { request: Ok(request), name: HeldName::default(), graph: None, class: PhantomData }
    }

    fn with(mut self, change: impl FnOnce(Request) -> Result<Request>) -> Self {
        self.request = self.request.and_then(change);
        self
    }

    /// The object to put it in.
    pub fn outer(self, outer: impl IntoOuter) -> Self {
        let outer = outer.into_outer();
        self.with(|request| match request.flags.contains(ObjectFlags::OWNED) {
            true => Err(error!(NotAllowed, "a creator's {} must be inside that creator", request.class)),
            false => Ok(Request { outer, ..request }),
        })
    }

    /// Its name.
    pub fn name(mut self, name: impl IntoName) -> Self {
        let name = name.as_argument().for_object().map(|name| self.name = name).map(|()| *self.name);
        self.with(|request| Ok(Request { name: name?, ..request }))
    }

    /// A subclass of `T` to create instead.
    pub fn class(self, class: &'static Class) -> Self {
        self.with(|request| match class.is_a::<T>() {
            true => Ok(Request { class, ..request }),
            false => Err(error!(WrongType, "the class {class} does not derive from {}", T::static_class())),
        })
    }

    /// The object to copy. It must be of the class to create, or of a subclass, which is then created.
    pub fn template(self, template: Obj<T>) -> Self {
        self.with(|request| Ok(Request { template: Some(template.erase()), ..request }))
    }

    /// Adds any of `ARCHETYPE`, `TRANSIENT` and `STANDALONE`.
    pub fn flags(self, flags: ObjectFlags) -> Self {
        self.with(|request| flags.check_settable().map(|()| Request { flags: request.flags | flags, ..request }))
    }

    /// Takes transient properties from the class default object, not from the template.
    #[doc(alias = "bCopyTransientsFromClassDefaults")]
    pub fn transients_from_defaults(self) -> Self {
        self.with(|request| Ok(Request { transients_from_defaults: true, ..request }))
    }

    /// Makes a name that is taken an error, where the object that has it would be recycled.
    pub fn fail_if_exists(self) -> Self {
        self.with(|request| Ok(Request { fail_if_exists: true, ..request }))
    }

    /// Redirects references as `graph` says, and adds the template and its parts to it.
    pub fn instancing_graph(mut self, graph: &'a mut InstancingGraph) -> Self {
        self.graph = Some(graph);
        self
    }

    /// Creates the object.
    ///
    /// # Errors
    /// As for [`new_object`](crate::new_object), or for the first option that was wrong.
    pub fn build(self) -> Result<Obj<T>> {
        let request = self.request?;
        with_heap(|heap| build(heap, &request, self.graph).map(typed))
    }
}

impl<T> fmt::Debug for ObjectBuilder<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ObjectBuilder").field(&self.request).finish()
    }
}
