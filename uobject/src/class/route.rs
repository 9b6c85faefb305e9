//! A path through nested structs and arrays, flattened to one offset.
#![forbid(unsafe_code)]

use super::{Added, Class, UNPLACED};
use crate::reflect::{Kind, Type};

/// Where a value lies inside every object of a class and its subclasses.
///
/// Unsafe code relies on that, so a route is only ever made from offsets that a type vouches for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FieldRoute {
    class: &'static Class,
    offset: usize,
    ty: &'static Type,
}

impl FieldRoute {
    /// The route to the property at `index`, unless a run-time class has added it.
    #[inline]
    pub fn to_property(class: &'static Class, index: usize) -> Option<Self> {
        let field = class.properties().get(index).filter(|field| field.offset != UNPLACED)?;
        Some(Self { class, offset: field.offset, ty: field.ty() })
    }

    /// The route to the [`Added`] of a run-time class.
    pub fn to_added(class: &'static Class) -> Option<Self> {
        class.is_runtime().then_some(Self { class, offset: class.extension.added_at, ty: Added::TYPE })
    }

    /// One step further, unless that child is missing or lies behind a pointer or a variant.
    pub fn child(self, index: usize) -> Option<Self> {
        self.child_by(|_| Some(index))
    }

    /// The same, to the child that `choose` picks once it has seen the kind.
    #[inline(always)]
    pub fn child_by(self, choose: impl FnOnce(Kind) -> Option<usize>) -> Option<Self> {
        if !self.ty.has_offsets() {
            return None;
        }
        let kind = self.ty.kind();
        let index = choose(kind)?;
        let (offset, ty) = match kind {
            Kind::Struct(fields) | Kind::Tuple(fields) => fields.get(index).map(|field| (field.offset, field.ty()))?,
            Kind::Array(item, length) if index < length => (index * item.size(), item),
            _ => return None,
        };
        Some(Self { offset: self.offset + offset, ty, ..self })
    }

    #[inline]
    pub fn ty(&self) -> &'static Type {
        self.ty
    }

    /// The offset, if the route was made for just this class.
    #[inline]
    #[cfg(feature = "package")]
    pub fn offset_in_own(&self, class: &'static Class) -> Option<usize> {
        (class == self.class).then_some(self.offset)
    }

    /// The offset in an object of `class`, if that has this route.
    #[inline]
    pub fn offset_in(&self, class: &'static Class) -> Option<usize> {
        class.derives_from(self.class).then_some(self.offset)
    }
}
