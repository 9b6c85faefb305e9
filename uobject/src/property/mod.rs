//! Reading and writing values by path, as text and through serde.
#![forbid(unsafe_code)]

mod access;
mod convert;
mod diff;
mod order;
mod patch_text;
mod path;
mod references;
mod resolved;
mod serde;
mod staging;
mod text;
mod trail;

pub use convert::IntoValue;
pub(crate) use convert::convert;
pub(crate) use order::sorted_entries;
pub(crate) use references::{Finder, object_at};
pub use resolved::PropertyPath;
use staging::all_or_nothing;
pub(crate) use text::{
    next_word, read_span_finding, read_text, read_text_leniently, to_nested_text, to_text, unescape,
};

use crate::error::{Result, error};
use crate::reflect::{Field, Kind, Type, Value};

pub(crate) fn new_value(ty: &Type) -> Result<Box<dyn Value>> {
    ty.default_value().ok_or_else(|| error!(NotAllowed, "{ty} has no default value"))
}

/// Whether these are the fields of a tuple, a tuple struct or a tuple variant.
fn are_positional(fields: &[Field]) -> bool {
    fields.first().is_some_and(|field| field.name() == "0")
}

/// Whether a value of this kind is written as its children alone, and has a fixed number of them.
fn is_tuple_like(kind: Kind) -> bool {
    match kind {
        Kind::Array(..) | Kind::Tuple(_) => true,
        Kind::Struct(fields) => are_positional(fields),
        _ => false,
    }
}

/// The content of an option, which the caller has found to be one. `None` gains a default first.
fn content_or_default(option: &mut dyn Value) -> Result<&mut dyn Value> {
    option.resize(1)?;
    child_of(option, 0)
}

fn child_of(parent: &mut dyn Value, index: usize) -> Result<&mut dyn Value> {
    let length = parent.len();
    parent.child_mut(index).ok_or_else(|| past_the_end(index, length))
}

#[cold]
fn past_the_end(index: usize, length: usize) -> crate::error::Error {
    error!(OutOfRange, "index {index} is past the end: the length is {length}")
}

#[cold]
fn no_such_field(owner: impl std::fmt::Display, fields: &[Field], name: &str) -> crate::error::Error {
    let hint = crate::error::did_you_mean(name, fields.iter().map(Field::name));
    error!(NotFound, "{owner} has no property `{name:.60}`{hint}")
}

/// A value's type, and for an enum its present variant, as a message names them.
fn owner_name(value: &dyn Value) -> String {
    match value.variant() {
        Some(variant) => format!("{}::{}", value.ty(), variant.name()),
        None => value.ty().name(),
    }
}
