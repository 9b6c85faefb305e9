//! Walks to the references in a value by reflection, for what needs their place or must change them.
//!
//! The collector needs neither, and takes the shorter way of a [`Tracer`](crate::reflect::Tracer).
#![forbid(unsafe_code)]

use ahash::AHashMap;

use super::{Contents, Field, Kind, Type, Value, contents_of};
use crate::error::Result;

/// Lets a walk pass over whole containers that cannot hold what it looks for.
#[derive(Clone, Default)]
pub(crate) struct ContentsCache(AHashMap<&'static Type, Contents>);

impl ContentsCache {
    pub fn of(&mut self, ty: &'static Type) -> Contents {
        *self.0.entry(ty).or_insert_with(|| contents_of(ty))
    }
}

/// One step from a value to a part of it.
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Field(&'static Field),
    Index(usize),
    /// To a key itself, or to the value under it.
    Key(&'a dyn Value),
}

/// Calls `found` with each reference of a `wanted` kind in `value`, and the steps that lead to it.
pub(crate) fn for_each_leaf<'a>(
    value: &'a dyn Value,
    wanted: Contents,
    cache: &mut ContentsCache,
    steps: &mut Vec<Step<'a>>,
    found: &mut impl FnMut(&[Step<'a>], &'a dyn Value),
) {
    if !cache.of(value.ty()).intersects(wanted) {
        return;
    }
    let mut descend = |step: Option<Step<'a>>, child: &'a dyn Value| {
        let depth = steps.len();
        steps.extend(step);
        for_each_leaf(child, wanted, cache, steps, found);
        steps.truncate(depth);
    };
    match value.kind() {
        Kind::Option(_) => value.children().for_each(|child| descend(None, child)),
        Kind::Array(..) | Kind::List(_) => {
            value.children().enumerate().for_each(|(index, child)| descend(Some(Step::Index(index)), child))
        }
        Kind::Set(_) | Kind::Map(..) => value.entries().for_each(|(key, child)| {
            descend(Some(Step::Key(key)), key);
            descend(Some(Step::Key(key)), child);
        }),
        kind if kind.is_scalar() => found(steps, value),
        _ => value
            .fields()
            .iter()
            .zip(value.children())
            .for_each(|(field, child)| descend(Some(Step::Field(field)), child)),
    }
}

/// Lets `change` change each reference of a `wanted` kind in `value`, map keys included.
pub(crate) fn for_each_leaf_mut(
    value: &mut dyn Value,
    wanted: Contents,
    cache: &mut ContentsCache,
    change: &mut impl FnMut(&mut dyn Value) -> Result<()>,
) -> Result<()> {
    if !cache.of(value.ty()).intersects(wanted) {
        return Ok(());
    }
    let mut descend = |child: &mut dyn Value| for_each_leaf_mut(child, wanted, cache, change);
    match value.kind() {
        Kind::Set(_) | Kind::Map(..) => {
            let mut outcome = Ok(());
            // Every entry goes back, even after an error.
            for (mut key, mut child) in value.take_entries()? {
                outcome = outcome.and(descend(&mut *key)).and(descend(&mut *child));
                value.insert_entry(key, child)?;
            }
            outcome
        }
        kind if kind.is_scalar() => change(value),
        _ => (0..value.len()).try_for_each(|index| value.child_mut(index).map_or(Ok(()), &mut descend)),
    }
}

impl Step<'_> {
    pub fn field(self) -> Option<&'static Field> {
        match self {
            Step::Field(field) => Some(field),
            _ => None,
        }
    }
}
