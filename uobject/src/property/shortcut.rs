//! The quick way along a plain path: exact names and decimal indices, inside one object.
//!
//! It gives up on anything else and on every fault. The full walk then finds the value or the error.

use crate::class::{Class, FieldRoute};
use crate::object::Reader;
use crate::reflect::{Field, Kind, Value};

/// The value that `path` leads to in the borrowed object.
pub(super) fn value_at<'r>(reader: &'r Reader, path: &str) -> Option<&'r dyn Value> {
    let (route, mut rest) = route_along(reader.slot().class(), path)?;
    let mut value = reader.follow(&route)?;
    while !rest.is_empty() {
        let index;
        (index, rest) = step(value.kind(), rest)?;
        value = value.child(index)?;
    }
    Some(value)
}

/// The route for as much of `path` as lies inside the object itself, and the rest of the path.
pub(super) fn route_along<'p>(class: &'static Class, path: &'p str) -> Option<(FieldRoute, &'p [u8])> {
    let (index, mut rest) = leading_name(class.properties(), path.as_bytes())?;
    let mut route = FieldRoute::to_property(class, index)?;
    while !rest.is_empty() {
        let mut after = rest;
        let choose = |kind| step(kind, rest).inspect(|&(_, left)| after = left).map(|(index, _)| index);
        let Some(longer) = route.child_by(choose) else { break };
        (route, rest) = (longer, after);
    }
    Some((route, rest))
}

#[inline(always)]
fn step(kind: Kind, path: &[u8]) -> Option<(usize, &[u8])> {
    match (kind, path) {
        (Kind::Struct(fields) | Kind::Tuple(fields), [b'.', rest @ ..]) => leading_name(fields, rest),
        (Kind::Array(..) | Kind::List(_), [b'[', rest @ ..]) => leading_index(rest),
        (Kind::Option(_), _) => Some((0, path)),
        _ => None,
    }
}

#[inline(always)]
fn leading_name<'p>(fields: &[Field], path: &'p [u8]) -> Option<(usize, &'p [u8])> {
    fields.iter().enumerate().find_map(|(index, field)| {
        let name = field.name().as_bytes();
        let (start, rest) = path.split_at_checked(name.len())?;
        // Names are short, so a loop beats a call of `memcmp`.
        let is_it = matches!(rest, [] | [b'.' | b'[', ..]) && start.iter().zip(name).all(|(a, b)| a == b);
        is_it.then_some((index, rest))
    })
}

#[inline(always)]
fn leading_index(mut path: &[u8]) -> Option<(usize, &[u8])> {
    let mut index = 0usize;
    while let [digit @ b'0'..=b'9', rest @ ..] = path {
        index = index.checked_mul(10)?.checked_add(usize::from(digit - b'0'))?;
        if let [b']', after @ ..] = rest {
            return Some((index, after));
        }
        path = rest;
    }
    None
}
