//! Telling whether a value has changed, without holding a copy, whose `Strong`s would be counts.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Kind, Scalar, Value};
use crate::handle::{Obj, Object};

/// What lies deeper in a value is left out.
const MAX_NESTING: usize = 128;

/// Gives a number that stands for a handle, or none to let the handle stand for itself.
type Alias<'a> = &'a dyn Fn(Obj<Object>) -> Option<usize>;

/// Good within one process only.
pub(crate) fn fingerprint(value: &dyn Value) -> u64 {
    fingerprint_with(value, &|_| None)
}

pub(crate) fn fingerprint_with(value: &dyn Value, alias: Alias<'_>) -> u64 {
    of_all([value], alias, 0)
}

fn of_all<'a>(values: impl IntoIterator<Item = &'a dyn Value>, alias: Alias<'_>, depth: usize) -> u64 {
    let mut hasher = DefaultHasher::new();
    for value in values.into_iter().take_while(|_| depth <= MAX_NESTING) {
        match value.kind() {
            _ if value.keeps_order() => {
                of_all(value.entries().flat_map(<[_; 2]>::from).collect::<Vec<_>>(), alias, depth + 1).hash(&mut hasher)
            }
            Kind::Set(_) | Kind::Map(..) => {
                let entries = value.entries().map(|(key, value)| of_all([key, value], alias, depth + 1));
                entries.fold(0, u64::wrapping_add).hash(&mut hasher);
            }
            kind if kind.is_scalar() => match value.scalar() {
                Ok(Scalar::Object(handle)) => alias(handle).ok_or(handle).hash(&mut hasher),
                Ok(Scalar::Text(text)) => text.hash(&mut hasher),
                other => format!("{other:?}").hash(&mut hasher),
            },
            _ => (value.raw_variant(), of_all(value.children(), alias, depth + 1)).hash(&mut hasher),
        }
    }
    hasher.finish()
}
