//! Telling whether a value has changed, without holding a copy, whose `Strong`s would be counts.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::package::document::limits::MAX_NESTING;
use crate::reflect::{Kind, Scalar, Value};

/// Good within one process only.
pub(crate) fn fingerprint(value: &dyn Value) -> u64 {
    of_all([value], 0)
}

fn of_all<'a>(values: impl IntoIterator<Item = &'a dyn Value>, depth: usize) -> u64 {
    let mut hasher = DefaultHasher::new();
    for value in values.into_iter().take_while(|_| depth <= MAX_NESTING) {
        match value.kind() {
            _ if value.keeps_order() => {
                of_all(value.entries().flat_map(<[_; 2]>::from).collect::<Vec<_>>(), depth + 1).hash(&mut hasher)
            }
            Kind::Set(_) | Kind::Map(..) => {
                let entries = value.entries().map(|(key, value)| of_all([key, value], depth + 1));
                entries.fold(0, u64::wrapping_add).hash(&mut hasher);
            }
            kind if kind.is_scalar() => hash_scalar(value, &mut hasher),
            _ => (value.raw_variant(), of_all(value.children(), depth + 1)).hash(&mut hasher),
        }
    }
    hasher.finish()
}

fn hash_scalar(value: &dyn Value, hasher: &mut DefaultHasher) {
    match value.scalar() {
        Ok(Scalar::Object(handle)) => handle.hash(hasher),
        other => format!("{other:?}").hash(hasher),
    }
}
