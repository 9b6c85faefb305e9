//! All that the macros' output needs of a field's type, behind one bound.
//!
//! A field of a wrong type then fails each use in the same words, which the compiler shows once.
#![allow(unsafe_code, reason = "the macros trust these traits for the layout of a field")]

use crate::reflect::foreign::{Foreign, Serde};
use crate::reflect::layout::{Built, build_default, default_of};
use crate::reflect::{Reflect, Tracer, Type, Value};

/// The type of an ordinary field.
///
/// # Safety
/// Only this module may implement it: `TYPE` describes `Self`, and `build` leaves a valid value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a property",
    label = "this field's type is not reflected",
    note = "if the type is yours, mark it `#[ustruct]` or `#[uenum]`; refer to a `#[uclass]` with `Obj<T>`",
    note = "or mark the field `#[uproperty(serde)]` to store it through serde, or `#[uproperty(skip)]` to leave it out"
)]
#[doc(hidden)]
pub unsafe trait ReflectedField: Sized {
    const TYPE: &'static Type;

    /// # Safety
    /// As for [`build_default`].
    unsafe fn build(place: *mut Self) -> Built<Self>;
    fn make() -> Self;
    fn trace(this: &Self, tracer: &mut Tracer);
    fn view(this: &Self) -> &dyn Value;
    fn view_mut(this: &mut Self) -> &mut dyn Value;
}

// SAFETY: `Typed<T>` vouches for both.
#[diagnostic::do_not_recommend]
unsafe impl<T: Reflect> ReflectedField for T {
    const TYPE: &'static Type = Type::of::<T>();

    #[inline]
    unsafe fn build(place: *mut T) -> Built<T> {
        // SAFETY: the caller's promise.
        unsafe { build_default(place) }
    }

    #[inline]
    fn make() -> T {
        default_of()
    }

    #[inline]
    fn trace(this: &T, tracer: &mut Tracer) {
        this.raw_trace(tracer);
    }

    fn view(this: &T) -> &dyn Value {
        this
    }

    fn view_mut(this: &mut T) -> &mut dyn Value {
        this
    }
}

/// The type of a field marked `serde`.
///
/// # Safety
/// Only this module may implement it: `TYPE` describes a transparent wrapper of `Self`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored through serde",
    note = "`#[uproperty(serde)]` needs `Serialize`, `Deserialize`, `Clone` and `Send`"
)]
#[doc(hidden)]
pub unsafe trait SerdeField {
    const TYPE: &'static Type;

    fn view(this: &Self) -> &dyn Value;
    fn view_mut(this: &mut Self) -> &mut dyn Value;
}

// SAFETY: `Foreign<T>` is that wrapper.
#[diagnostic::do_not_recommend]
unsafe impl<T: Serde> SerdeField for T {
    const TYPE: &'static Type = Foreign::<T>::TYPE;

    fn view(this: &T) -> &dyn Value {
        Foreign::wrap(this)
    }

    fn view_mut(this: &mut T) -> &mut dyn Value {
        Foreign::wrap_mut(this)
    }
}
