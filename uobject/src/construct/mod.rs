//! Creating objects: from class defaults, from a template, as duplicates, counted, or by a creator.
#![forbid(unsafe_code)]

mod assemble;
mod builder;
mod counted;
mod creator;
mod defaults;
mod duplicate;
mod initializer;
mod instancing;
mod recycle;
mod request;
mod shortcut;

use std::panic::Location;

pub use builder::ObjectBuilder;
pub use counted::{create, create_with};
pub use creator::Creator;
pub use defaults::{default_object, try_default_object};
pub use duplicate::{duplicate_object, duplicate_objects};
pub use instancing::InstancingGraph;
pub(crate) use request::Request;

use crate::class::Creatable;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::object::{IntoName, IntoOuter, with_entered_heap, with_heap};

/// Creates an object named `name` inside `outer`, as a copy of `template` or of its class's defaults.
///
/// - `Name::NONE` gives a generated name such as `Enemy_0`; a bare `None` outer is the transient package.
/// - If an object of exactly this class has the name, it is built anew in place, under the same handle.
/// - A template of a subclass creates that subclass.
///
/// The object lives while it is reachable from a root. [`ObjectBuilder`] has the other options.
///
/// # Errors
/// If the name is invalid or belongs to an object that cannot be recycled, the outer or template
/// is dead or mutably borrowed, the class is abstract, or a constructor fails.
#[doc(alias = "NewObject")]
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn new_object<T: Creatable>(
    outer: impl IntoOuter,
    name: impl IntoName,
    template: Option<Obj<T>>,
) -> Result<Obj<T>> {
    #[inline(never)]
    fn in_general<T: Creatable>(
        outer: Option<Obj<Object>>,
        name: Name,
        template: Option<Obj<Object>>,
        at: &'static Location<'static>,
    ) -> Result<Obj<T>> {
        let request = Request { template, ..Request::new(T::static_class(), outer, name, at) };
        with_heap(|heap| heap.create_typed(&request, None))
    }
    let (outer, name) = (outer.into_outer(), name.as_argument().for_object()?);
    let (template, at) = (template.map(|template| template.erase()), Location::caller());
    if name.is_none()
        && let Some(object) =
            with_entered_heap(|heap| heap.stamp(T::static_class(), outer, template, at)?.typed_exactly())
    {
        return Ok(object);
    }
    in_general(outer, name, template, at)
}
