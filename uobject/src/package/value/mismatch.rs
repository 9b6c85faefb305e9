//! The faults that say how a stored value differs from today's type.

use crate::error::{Error, did_you_mean, error};
use crate::reflect::{Kind, Scalar, Value, Variant};

/// Says so if a number has lost digits on its way into a float.
pub(super) fn rounding(stored: &Scalar<'_>, target: &dyn Value) -> Option<Error> {
    let (Kind::F32 | Kind::F64) = target.kind() else { return None };
    let read = match target.scalar().ok()? {
        Scalar::F32(number) => number.into(),
        Scalar::F64(number) => number,
        _ => return None,
    };
    let stored = match *stored {
        Scalar::F64(number) if number != read && !number.is_nan() => number.to_string(),
        Scalar::Int(number) if number != read as i128 => number.to_string(),
        Scalar::UInt(number) if number != read as u128 => number.to_string(),
        _ => return None,
    };
    Some(error!(OutOfRange, "the number {stored} is rounded to fit in {}", target.ty()))
}

#[cold]
pub(crate) fn no_such_field(owner: &dyn Value, name: &str) -> Error {
    let hint = did_you_mean(name, super::describe::persistent(owner.fields()).map(|(_, field)| field.name()));
    error!(NotFound, "{} has no saved property `{name:.60}`{hint}", owner.ty())
}

#[cold]
pub(super) fn no_such_variant(target: &dyn Value, variants: &[Variant], name: &str) -> Error {
    let hint = did_you_mean(name, variants.iter().map(Variant::name));
    error!(NotFound, "{} has no variant `{name:.60}`{hint}", target.ty())
}

#[cold]
pub(super) fn too_many(stored: usize, target: &dyn Value) -> Error {
    error!(OutOfRange, "{stored} items do not fit in {}", target.ty())
}

#[cold]
pub(super) fn no_default(container: &dyn Value) -> Error {
    error!(NotAllowed, "the entries of {} have no default value", container.ty())
}
