//! Edits that either succeed or change nothing.

use super::child_of;
use crate::error::Result;
use crate::reflect::{Kind, Type, Value};

/// Runs `edit` on a copy, and keeps the result only if it succeeds.
pub(super) fn all_or_nothing(value: &mut dyn Value, edit: impl FnOnce(&mut dyn Value) -> Result<()>) -> Result<()> {
    let mut staged = stage(value);
    edit(&mut *staged)?;
    commit(value, &mut *staged)
}

/// A copy to edit, and then to [`commit`].
pub(super) fn stage(value: &dyn Value) -> Box<dyn Value> {
    let wraps_a_struct = matches!(value.kind(), Kind::Struct(_)) && value.raw_content().is_some();
    let is_an_object = wraps_a_struct && value.ty().default_value().is_none();
    if is_an_object { Box::new(Fields::of(value)) } else { value.to_boxed() }
}

/// Gives `value` what `staged` holds. What it replaces moves to `staged`, so that the caller can
/// drop it once no borrow is open.
pub(super) fn commit(value: &mut dyn Value, staged: &mut dyn Value) -> Result<()> {
    if !matches!(value.kind(), Kind::Struct(_) | Kind::Tuple(_)) {
        return value.swap(staged);
    }
    // Going by fields leaves alone what is not reflected: `skip` fields, and a delegate's closures.
    (0..value.len()).try_for_each(|index| {
        let (field, staged) = (child_of(value, index)?, child_of(staged, index)?);
        if field.same(staged) { Ok(()) } else { commit(field, staged) }
    })
}

/// Stands in for an object's value, a real copy of which would run the class's `Drop`.
struct Fields {
    ty: &'static Type,
    values: Vec<Box<dyn Value>>,
}

impl Fields {
    fn of(value: &dyn Value) -> Self {
        Self { ty: value.ty(), values: value.children().map(|field| field.to_boxed()).collect() }
    }
}

impl Value for Fields {
    fn raw_type(&self) -> &'static Type {
        self.ty
    }

    fn raw_clone(&self) -> Box<dyn Value> {
        Box::new(Self::of(self))
    }

    fn raw_assign(&mut self, _: &dyn Value) -> bool {
        false
    }

    fn raw_swap(&mut self, _: &mut dyn Value) -> bool {
        false
    }

    fn raw_child(&self, index: usize) -> Option<&dyn Value> {
        Some(&**self.values.get(index)?)
    }

    fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
        Some(&mut **self.values.get_mut(index)?)
    }
}
