//! What the `outer` and `name` parameters accept.
#![forbid(unsafe_code)]

use super::{Heap, Slot, Strong};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::{Name, check_package_path};

/// An outer: any handle, or a bare `None` for the transient package.
pub trait IntoOuter {
    #[doc(hidden)]
    fn into_outer(self) -> Option<Obj<Object>>;
}

impl<T: ?Sized> IntoOuter for Obj<T> {
    #[inline]
    fn into_outer(self) -> Option<Obj<Object>> {
        Some(self.erase())
    }
}

impl<T: ?Sized> IntoOuter for &Obj<T> {
    #[inline]
    fn into_outer(self) -> Option<Obj<Object>> {
        Some(self.erase())
    }
}

impl<T: ?Sized> IntoOuter for &Strong<T> {
    #[inline]
    fn into_outer(self) -> Option<Obj<Object>> {
        Some(self.erase())
    }
}

// This must stay the only `Option`, or a bare `None` would no longer infer its type.
impl IntoOuter for Option<Obj<Object>> {
    #[inline]
    fn into_outer(self) -> Option<Obj<Object>> {
        self
    }
}

/// A name: `&str`, `String`, `&String` or [`Name`].
pub trait IntoName {
    #[doc(hidden)]
    fn as_argument(&self) -> NameArgument<'_>;
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum NameArgument<'a> {
    Text(&'a str),
    Name(Name),
}

impl IntoName for Name {
    #[inline]
    fn as_argument(&self) -> NameArgument<'_> {
        NameArgument::Name(*self)
    }
}

impl IntoName for str {
    #[inline]
    fn as_argument(&self) -> NameArgument<'_> {
        NameArgument::Text(self)
    }
}

impl IntoName for String {
    #[inline]
    fn as_argument(&self) -> NameArgument<'_> {
        NameArgument::Text(self)
    }
}

impl<N: IntoName + ?Sized> IntoName for &N {
    #[inline]
    fn as_argument(&self) -> NameArgument<'_> {
        N::as_argument(self)
    }
}

impl NameArgument<'_> {
    /// A valid name for an object, or `Name::NONE`.
    #[inline]
    pub(crate) fn for_object(self) -> Result<Name> {
        match self {
            NameArgument::Text(text) => Name::for_object(text),
            NameArgument::Name(name) => name.check_for_object().map(|()| name),
        }
    }

    pub(crate) fn for_package(self) -> Result<Name> {
        match self {
            NameArgument::Text(path) => check_package_path(path).and_then(|()| Name::new(path)),
            NameArgument::Name(name) => check_package_path(&name.to_string()).map(|()| name),
        }
    }

    /// Interns nothing.
    #[inline]
    pub(crate) fn existing(self) -> Option<Name> {
        match self {
            NameArgument::Text(text) => Name::find(text),
            NameArgument::Name(name) => Some(name),
        }
    }
}

impl Heap {
    /// The slot of an `outer` argument.
    #[inline]
    pub fn resolve_outer(&self, outer: Option<Obj<Object>>) -> Result<Slot<'_>> {
        match outer {
            Some(outer) => self.resolve(outer).map_err(|error| error.context("the outer")),
            None => self.transient_package(),
        }
    }
}
