//! Typed arguments, and how they are fitted to a function's parameters.

use super::Function;
use crate::error::{Error, Result, error};
use crate::property::{IntoValue, convert, new_value};
use crate::reflect::{Field, Kind, Value};

pub(super) type Values = Vec<Box<dyn Value>>;

/// The arguments of a call: a tuple of up to twelve [`IntoValue`]s, or a `Vec<Box<dyn Value>>`.
///
/// The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of arguments",
    note = "pass a tuple: `()` for none, `(a,)` for one, `(a, b)` for two"
)]
pub trait Arguments: sealed::Sealed {
    #[doc(hidden)]
    fn into_values(self) -> Values;
}

mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for Values {}

impl Arguments for Values {
    fn into_values(self) -> Values {
        self
    }
}

/// Implements every suffix of the list.
macro_rules! tuples {
    ($($name:ident: $ty:ident)*) => {
        impl<$($ty),*> sealed::Sealed for ($($ty,)*) {}

        impl<$($ty: IntoValue),*> Arguments for ($($ty,)*) {
            fn into_values(self) -> Values {
                let ($($name,)*) = self;
                vec![$(Box::new($name.into_value())),*]
            }
        }
        tuples!(@shorter $($name: $ty)*);
    };
    (@shorter) => {};
    (@shorter $_name:ident: $_ty:ident $($rest:tt)*) => {
        tuples!($($rest)*);
    };
}

tuples!(a: A b: B c: C d: D e: E f: F g: G h: H i: I j: J k: K l: L);

/// Gives each value its parameter's type.
pub(super) fn fit_to_parameters(function: &Function, values: Values) -> Result<Values> {
    let parameters = function.parameters();
    if values.len() > parameters.len() {
        return Err(error!(WrongType, "too many arguments: expected {}, found {}", parameters.len(), values.len()));
    }
    let mut values = values.into_iter();
    let fit = |parameter: &Field| match values.next() {
        None => left_out(parameter),
        Some(value) if value.ty() == parameter.ty() => {
            value.check_realm().map(|()| value).map_err(|cause| about(parameter, cause))
        }
        Some(value) => filled(parameter, |fitted| convert(fitted, &*value)),
    };
    parameters.iter().map(fit).collect()
}

/// A new value for a parameter.
pub(super) fn filled(parameter: &Field, fill: impl FnOnce(&mut dyn Value) -> Result<()>) -> Result<Box<dyn Value>> {
    let mut value = new_value(parameter.ty())?;
    fill(&mut *value).map_err(|cause| about(parameter, cause))?;
    Ok(value)
}

pub(super) fn about(parameter: &Field, cause: Error) -> Error {
    cause.context(format!("argument `{}`", parameter.name()))
}

/// The value for a parameter that has no argument.
pub(super) fn left_out(parameter: &Field) -> Result<Box<dyn Value>> {
    match parameter.ty().kind() {
        Kind::Option(_) => new_value(parameter.ty()),
        _ => Err(error!(WrongType, "the argument `{}` is missing", parameter.name())),
    }
}
