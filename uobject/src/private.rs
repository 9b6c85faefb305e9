//! What the macros' output refers to. None of it is API.

use std::marker::PhantomData;
use std::path::PathBuf;

pub use inventory::submit;
pub use uobject_derive::Reflected;

pub use crate::call::private as call;
pub use crate::class::implements::{Bit, Implements, Interfaces};
use crate::class::{Class, Creatable};
pub use crate::class::{
    Declaration, Declares, DeclaresInterface, HookTable, HooksMarker, Implementation, Interface, InterfaceMarker,
    PropertyNames, ReflectedField, Registration, SerdeField, Subobject, project_interface,
};
pub use crate::reflect::Tracer;
pub use crate::reflect::layout::{
    Built, Typed, boxed_clone, build_repeated, build_with, default_of, field, field_mut, swap_values,
};
use crate::reflect::layout::{IsCopy, LARGE_VALUE};
pub use crate::reflect::value::EmptyForm;
use crate::reflect::{Reflect, Value};
use crate::{Name, Obj, Soft, Strong};

pub mod flags {
    pub use crate::reflect::flags::{Unsigned, describe, set, to_scalar};
}

/// A cast, which a pedantic clippy would warn of in users' crates.
#[inline]
pub const fn address_of<T>(address: *mut u8) -> *mut T {
    address.cast()
}

/// Tells whether a concrete type has a trait: its inherent constants win over those of [`Lacks`].
#[derive(Debug)]
pub struct Probe<T>(PhantomData<T>);

impl<T: Default> Probe<T> {
    pub const DEFAULT: Option<fn() -> T> = Some(T::default);
}

impl<T: Copy> Probe<T> {
    pub const IS_COPY: IsCopy<T> = IsCopy::YES;
}

pub trait Lacks<T> {
    const DEFAULT: Option<fn() -> T> = None;
    const IS_COPY: IsCopy<T> = IsCopy::NO;
}

impl<T> Lacks<T> for Probe<T> {}

#[diagnostic::on_unimplemented(
    message = "a string literal cannot be the default of a `{Self}`",
    note = "write an expression of the field's own type"
)]
pub trait FromLiteral {
    fn from_literal(text: &'static str) -> Self;
}

macro_rules! from_literal {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl FromLiteral for $ty {
            #[inline]
            fn from_literal(text: &'static str) -> Self {
                text.into()
            }
        }
    )*};
}

from_literal!(&'static str, String, PathBuf, Box<str>, std::sync::Arc<str>, std::borrow::Cow<'static, str>);

impl FromLiteral for Name {
    fn from_literal(text: &'static str) -> Self {
        crate::realm::or_panic(Name::new(text))
    }
}

impl<T: ?Sized> FromLiteral for Soft<T> {
    fn from_literal(text: &'static str) -> Self {
        crate::realm::or_panic(Soft::new(text))
    }
}

#[diagnostic::on_unimplemented(
    message = "a `subobject` field cannot be a `{Self}`",
    note = "write `Obj<Class>`, `Strong<Class>` or an `Option` of one, for a class without a creator; for parts in a container use `instanced`"
)]
pub trait SubobjectField {
    const CLASS: fn() -> &'static Class;
}

macro_rules! subobject_field {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Creatable> SubobjectField for $ty {
            const CLASS: fn() -> &'static Class = T::static_class;
        }
    )*};
}

subobject_field!(Obj<T>, Strong<T>, Option<Obj<T>>, Option<Strong<T>>);

/// A derived `Clone` passes through the stack, so a large struct is copied field by field.
#[inline]
pub fn assign_struct<T: Reflect>(this: &mut T, source: &T, has_skipped_fields: bool) {
    // A function of its own, so that its frame is not this one's.
    fn whole<T: Clone>(this: &mut T, source: &T) {
        this.clone_from(source);
    }
    if size_of::<T>() <= LARGE_VALUE || has_skipped_fields {
        return whole(this, source);
    }
    for (index, source) in <dyn Value>::children(source).enumerate() {
        this.raw_child_mut(index).map(|field| field.raw_assign(source));
    }
}
