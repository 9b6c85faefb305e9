//! The traits that tie Rust types to classes. Only the macros implement them.
#![allow(unsafe_code, reason = "these traits vouch for the layout of values")]

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use super::{Class, Declaration, PropertyNames};
use crate::reflect::layout::Built;

/// A struct marked `#[uclass]`.
///
/// # Safety
/// Only `#[uclass]` may implement this. It guarantees that:
/// 1. `static_class` always returns the one class that was declared for `Self`;
/// 2. `Self` is not packed, begins with the value of its `Parent`, holds each declared field at its offset, and
///    has no other unless it says so;
/// 3. the declared hooks and interfaces were made for `Self`;
/// 4. `build` leaves a valid value, or panics and leaves nothing.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a class", note = "mark the struct `#[uclass]`")]
pub unsafe trait UClass: Sized + Send + 'static {
    #[doc(hidden)]
    type Creator;
    /// [`Object`](crate::Object) is its own.
    #[doc(hidden)]
    type Parent;
    #[doc(hidden)]
    const PROPERTY_NAMES: &'static PropertyNames;
    #[doc(hidden)]
    const DECLARATION: Declaration;

    /// The description of this class.
    #[doc(alias = "StaticClass")]
    fn static_class() -> &'static Class;

    /// Writes the field defaults.
    #[doc(hidden)]
    fn build(place: &mut MaybeUninit<Self>);

    /// Builds this class as the base of another, and lets that one change its defaults.
    ///
    /// # Safety
    /// `place` must be valid for writing a `Self`, and stay so while the result exists.
    #[doc(hidden)]
    #[inline]
    unsafe fn build_base(place: *mut Self, change: impl FnOnce(&mut Self)) -> Built<Self> {
        // SAFETY: the caller's promise, and then this trait's that `build` leaves a valid value.
        unsafe {
            Self::build(&mut *place.cast());
            let built = Built::at(place);
            change(&mut *place);
            built
        }
    }
}

/// What a handle can lead to: a class, or `dyn Trait` for a trait marked `#[uinterface]`.
///
/// # Safety
/// Only this crate and `#[uinterface]` may implement this. For a class that `includes` accepts,
/// `project` must turn the address of its value into a valid pointer to `Self`, at the same address.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a class nor an interface",
    note = "mark the struct `#[uclass]`, or the trait `#[uinterface]`"
)]
pub unsafe trait ObjectType: 'static {
    #[doc(hidden)]
    fn target_path() -> &'static str;
    #[doc(hidden)]
    fn includes(class: &'static Class) -> bool;
    #[doc(hidden)]
    fn project(address: NonNull<u8>, class: impl FnOnce() -> &'static Class) -> NonNull<Self>;
}

// SAFETY: a class's value begins with the value of each of its ancestors.
#[diagnostic::do_not_recommend]
unsafe impl<T: UClass> ObjectType for T {
    fn target_path() -> &'static str {
        T::static_class().path()
    }

    #[inline]
    fn includes(class: &'static Class) -> bool {
        class.derives_from(T::static_class())
    }

    #[inline]
    fn project(address: NonNull<u8>, _: impl FnOnce() -> &'static Class) -> NonNull<T> {
        address.cast()
    }
}

/// `Self` is the class `Base` or derives from it.
///
/// # Safety
/// Only the macros may implement this: every object that is a `Self` must be a `Base`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not derive from the class `{Base}`",
    note = "`upcast` only goes to a parent; use `cast` to go down or across"
)]
pub unsafe trait IsA<Base> {}

/// `Self` is the class `T`, one of its parents, or an interface that one of those implements.
///
/// ```
/// use uobject::{BaseOf, prelude::*};
///
/// #[uinterface]
/// trait Usable {}
///
/// #[uclass(implements(Usable))]
/// struct Lever {}
///
/// impl Usable for Lever {}
///
/// fn offer<T>(menu: &mut Vec<Obj<dyn Usable>>, item: Obj<T>)
/// where
///     dyn Usable: BaseOf<T>,
/// {
///     menu.push(item.upcast());
/// }
///
/// let mut menu = Vec::new();
/// offer(&mut menu, new_object::<Lever>(None, "Lever", None)?);
/// assert!(menu[0].is_a::<Lever>());
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Safety
/// Only this crate and `#[uinterface]` may implement this: every object that is a `T` must be a `Self`.
#[diagnostic::on_unimplemented(
    message = "`{T}` neither derives from nor implements `{Self}`",
    note = "`upcast` goes to a parent, or to an interface in the `implements(…)` of the class or a parent; use `cast` to ask at run time"
)]
pub unsafe trait BaseOf<T: ?Sized> {}

// SAFETY: `IsA` promises the same.
unsafe impl<T: IsA<Base> + ?Sized, Base> BaseOf<T> for Base {}

/// The creator of a class that names none.
#[derive(Debug)]
#[doc(hidden)]
pub struct Anyone;

/// Implemented only by [`Anyone`].
#[diagnostic::on_unimplemented(
    message = "only a `{Self}` may create objects of this class",
    note = "in the module of `{Self}`, write `{Self}::as_creator(this).create(name)`"
)]
#[doc(hidden)]
pub trait OpenToAnyone {}

impl OpenToAnyone for Anyone {}

/// A class that any code may create: one without `#[uclass(creator = …)]`.
pub trait Creatable: UClass {}

impl<T: UClass<Creator: OpenToAnyone>> Creatable for T {}

/// `dyn Trait`, for a trait marked `#[uinterface]`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an interface", note = "mark the trait `#[uinterface]`")]
#[doc(hidden)]
pub trait Interface: 'static {
    const NAME: &'static str;
    /// Tells it from the other interfaces of a class.
    type Number;
}

/// Asked for by every interface and by `Hooks`, so that neither is implemented in vain.
#[diagnostic::on_unimplemented(
    message = "`{Self}` implements this trait without declaring it",
    note = "declare `Hooks` with `#[uclass(hooks)]`"
)]
#[doc(hidden)]
pub trait Declares<Marker: ?Sized> {}

/// Stands for an interface in its own list of supertraits, where `dyn Trait` cannot.
#[doc(hidden)]
pub trait InterfaceMarker {
    type Interface: ?Sized;
}

/// The supertrait of every interface.
#[diagnostic::on_unimplemented(
    message = "`{Self}` implements this interface without declaring it",
    note = "declare it with `#[uclass(implements(Trait))]`"
)]
#[doc(hidden)]
pub trait DeclaresInterface<Marker> {}

#[diagnostic::do_not_recommend]
impl<T: Declares<Marker::Interface>, Marker: InterfaceMarker> DeclaresInterface<Marker> for T {}

/// The address, with the vtable of the most derived implementation of `I` that `class` has.
#[inline]
pub fn project_interface<I: Interface + ?Sized>(address: NonNull<u8>, class: &'static Class) -> Option<NonNull<I>> {
    let cast = class.links().interfaces.iter().find_map(|implementation| implementation.cast_to::<I>())?;
    NonNull::new(cast(address.as_ptr()))
}
