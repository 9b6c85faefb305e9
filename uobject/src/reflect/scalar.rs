//! The value of a leaf.
#![forbid(unsafe_code)]

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use super::Type;
use crate::error::{Error, error};
use crate::handle::{Obj, Object};
use crate::name::Name;

/// The value of a leaf, in the widest type of its kind.
///
/// Two scalars are equal when they would be saved the same: floats by their bits (but any two NaNs
/// are equal), and names by their spelling.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Scalar<'a> {
    /// A `bool`.
    Bool(bool),
    /// Any signed integer.
    Int(i128),
    /// Any unsigned integer.
    UInt(u128),
    /// An `f32`.
    F32(f32),
    /// An `f64`.
    F64(f64),
    /// A `char`.
    Char(char),
    /// A string.
    Text(&'a str),
    /// A path in the file system.
    Path(&'a Path),
    /// A name.
    Name(Name),
    /// A span of time.
    Duration(Duration),
    /// The bits of a flags type.
    Flags(u128),
    /// A handle of any kind. It may be dead.
    Object(Obj<Object>),
    /// The path that a soft reference holds; empty for none.
    Soft(&'a str),
    /// The path of a class; empty for none.
    Class(&'a str),
    /// A foreign value, as JSON text that depends on no hash seed.
    Foreign(Cow<'a, str>),
}

impl Scalar<'_> {
    /// What it holds, to print without the variant around it.
    pub(super) fn content(&self) -> &dyn std::fmt::Debug {
        use Scalar::*;
        match self {
            Bool(value) => value,
            Int(value) => value,
            UInt(value) | Flags(value) => value,
            F32(value) => value,
            F64(value) => value,
            Char(value) => value,
            Text(value) | Soft(value) | Class(value) => value,
            Path(value) => value,
            Name(value) => value,
            Duration(value) => value,
            Object(value) => value,
            Foreign(value) => value,
        }
    }
}

impl PartialEq for Scalar<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        use Scalar::*;
        match (self, other) {
            (Bool(a), Bool(b)) => a == b,
            (Int(a), Int(b)) => a == b,
            (UInt(a), UInt(b)) | (Flags(a), Flags(b)) => a == b,
            (F32(a), F32(b)) => a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()),
            (F64(a), F64(b)) => a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()),
            (Char(a), Char(b)) => a == b,
            (Text(a), Text(b)) | (Soft(a), Soft(b)) | (Class(a), Class(b)) => a == b,
            (Path(a), Path(b)) => a.as_os_str() == b.as_os_str(),
            (Name(a), Name(b)) => a.is_spelled_like(*b),
            (Duration(a), Duration(b)) => a == b,
            (Object(a), Object(b)) => a == b,
            (Foreign(a), Foreign(b)) => a == b,
            _ => false,
        }
    }
}

/// Names a scalar in a message.
pub(super) struct Described<'a>(pub &'a Scalar<'a>);

impl fmt::Display for Described<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Scalar::Bool(value) => write!(f, "the bool {value}"),
            Scalar::Int(value) => write!(f, "the number {value}"),
            Scalar::UInt(value) => write!(f, "the number {value}"),
            Scalar::F32(value) => write!(f, "the number {value:?}"),
            Scalar::F64(value) => write!(f, "the number {value:?}"),
            Scalar::Char(value) => write!(f, "the character {value:?}"),
            Scalar::Text(text) => write!(f, "the text {:?}", format!("{text:.40}")),
            Scalar::Path(_) => f.write_str("a file path"),
            Scalar::Name(name) => write!(f, "the name {name:?}"),
            Scalar::Duration(_) => f.write_str("a duration"),
            Scalar::Flags(bits) => write!(f, "the flags {bits:#x}"),
            Scalar::Object(_) => f.write_str("an object"),
            Scalar::Soft(_) => f.write_str("an object's path"),
            Scalar::Class(_) => f.write_str("a class"),
            Scalar::Foreign(_) => f.write_str("a foreign value"),
        }
    }
}

#[cold]
pub(crate) fn wrong_scalar(expected: &Type, found: &Scalar<'_>) -> Error {
    error!(WrongType, "expected {expected}, found {}", Described(found))
}

#[cold]
pub(super) fn does_not_fit(expected: &Type, found: &Scalar<'_>) -> Error {
    error!(OutOfRange, "{} does not fit in {expected}", Described(found))
}
