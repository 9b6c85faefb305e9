//! What the `outer` and `name` parameters accept.
#![forbid(unsafe_code)]

use super::Strong;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::{HeldName, Name, check_package_path};

/// An outer: any handle, or a bare `None` for the transient package. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an outer",
    note = "pass an `Obj`, a `&Strong`, or `None` for the transient package"
)]
pub trait IntoOuter: sealed::Outer {
    #[doc(hidden)]
    fn into_outer(self) -> Option<Obj<Object>>;
}

mod sealed {
    use super::{Obj, Object, Strong};

    pub trait Outer {}

    impl<T: ?Sized> Outer for Obj<T> {}
    impl<T: ?Sized> Outer for &Obj<T> {}
    impl<T: ?Sized> Outer for &Strong<T> {}
    impl Outer for Option<Obj<Object>> {}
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

/// A name: `&str`, `String`, `&String` or [`Name`]. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot name an object",
    note = "pass a string or a `Name`; `Name::NONE` asks for a generated name"
)]
pub trait IntoName {
    // No other crate can name this result, which seals the trait.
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
    #[inline(always)]
    pub(crate) fn for_object(self) -> Result<HeldName> {
        match self {
            NameArgument::Text(text) => HeldName::for_object(text),
            NameArgument::Name(name) => name.check_for_object().map(|()| HeldName::of(name)),
        }
    }

    pub(crate) fn for_package(self) -> Result<HeldName> {
        match self {
            NameArgument::Text(path) => check_package_path(path).and_then(|()| HeldName::new(path)),
            NameArgument::Name(name) => check_package_path(&name.to_string()).map(|()| HeldName::of(name)),
        }
    }
}
