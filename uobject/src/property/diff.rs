//! The paths at which two values differ.

use super::{sorted_entries, to_nested_text};
use crate::error::{Result, error};
use crate::reflect::{Kind, Value};

/// A place that differs, with both values if a closer look can narrow it down.
type Difference<'a> = (String, Option<(&'a dyn Value, &'a dyn Value)>);

impl dyn Value {
    /// The paths at which this and `other` are not the [`same`](#method.same), in declared order.
    ///
    /// Each path goes as deep as both values have the same shape. So it ends at a list whose
    /// length differs, at an enum whose variant does, at a set, at an ordered map whose shared keys
    /// are in another order, or at a key that one map lacks.
    ///
    /// # Errors
    /// If `other` is of another type, or a key that differs has no text.
    pub fn diff(&self, other: &dyn Value) -> Result<Vec<String>> {
        if self.ty() != other.ty() {
            return Err(error!(WrongType, "{} cannot be compared with {}", self.ty(), other.ty()));
        }
        let mut paths = Vec::new();
        let mut pending = Vec::from_iter((!self.same(other)).then_some((String::new(), Some((self, other)))));
        while let Some((path, pair)) = pending.pop() {
            let inner = pair.map_or(Ok(Vec::new()), |(a, b)| narrow(&path, a, b))?;
            if inner.is_empty() {
                paths.push(path);
            }
            pending.extend(inner.into_iter().rev());
        }
        Ok(paths)
    }
}

/// The children that differ; none if the two differ as a whole.
fn narrow<'a>(path: &str, a: &'a dyn Value, b: &'a dyn Value) -> Result<Vec<Difference<'a>>> {
    let kind = a.kind();
    if let Kind::Map(..) = kind {
        let shared = |one: &'a dyn Value, other: &'a dyn Value| {
            one.entries().filter(move |(key, _)| other.entry(*key).is_some())
        };
        if a.keeps_order() && !shared(a, b).zip(shared(b, a)).all(|(one, other)| one.0.same(other.0)) {
            return Ok(Vec::new());
        }
        let in_first = sorted_entries(a).into_iter().map(|(key, value)| (key, b.entry(key).map(|twin| (value, twin))));
        let only_in_second = sorted_entries(b).into_iter().filter(|(key, _)| a.entry(*key).is_none());
        return in_first
            .filter(|(_, pair)| pair.is_none_or(|(value, twin)| !value.same(twin)))
            .chain(only_in_second.map(|(key, _)| (key, None)))
            .map(|(key, pair)| Ok((format!("{path}[{}]", to_nested_text(key)?), pair)))
            .collect();
    }
    if a.raw_variant() != b.raw_variant() || a.len() != b.len() {
        return Ok(Vec::new());
    }
    let path_to = |index: usize| match a.fields().get(index) {
        Some(field) if path.is_empty() => field.name().to_owned(),
        Some(field) => format!("{path}.{}", field.name()),
        None if matches!(kind, Kind::Option(_)) => path.to_owned(),
        None => format!("{path}[{index}]"),
    };
    let pairs = a.children().zip(b.children()).enumerate();
    Ok(pairs.filter(|(_, (a, b))| !a.same(*b)).map(|(index, pair)| (path_to(index), Some(pair))).collect())
}
