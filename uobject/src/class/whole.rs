//! An object's value, seen as one struct of all its properties.
#![allow(unsafe_code, reason = "reaches properties by offset")]

use std::any::{Any, type_name};

use super::added::Extended;
use super::{Added, Class, UClass};
use crate::reflect::layout::Typed;
use crate::reflect::{Kind, Tracer, Type, Value};

/// Not `Reflect`, so that a class cannot be another's field by value.
#[repr(transparent)]
pub(super) struct Whole<T>(T);

impl<T: UClass> Whole<T> {
    const TYPE: &'static Typed<Self> =
        &Typed::without_default(|| Kind::Struct(T::static_class().properties())).named(type_name::<T>);
}

impl<T: UClass> Extended<T> {
    /// # Safety
    /// `place` must be valid for writing a `Self`.
    pub unsafe fn build(place: *mut Self) {
        // SAFETY: it is `repr(C)`, so it begins with its `T`. Nothing can panic once that is built.
        unsafe {
            T::build(&mut *place.cast());
            (&raw mut (*place).added).write(Added::default());
        }
    }

    pub fn boxed() -> Box<Self> {
        let mut boxed = Box::<Self>::new_uninit();
        // SAFETY: there is room for it, and it is valid once built.
        unsafe {
            Self::build(boxed.as_mut_ptr());
            boxed.assume_init()
        }
    }
}

/// A pointer to a property, given the address of a value of `class`.
#[inline]
fn property(class: &'static Class, address: *mut u8, index: usize) -> Option<*mut dyn Value> {
    let field = class.properties().get(index)?;
    Some(field.ty().as_value(address.wrapping_add(field.offset)))
}

/// Shared by all classes, to keep each one's code small.
fn pair_up(this: &mut dyn Value, mut each: impl FnMut(&mut dyn Value, usize) -> Option<bool>) -> bool {
    (0..this.len()).all(|index| this.child_mut(index).and_then(|child| each(child, index)).unwrap_or(false))
}

pub(super) fn assign(this: &mut dyn Value, source: &dyn Value) -> bool {
    this.ty() == source.ty() && pair_up(this, |child, index| Some(child.raw_assign(source.child(index)?)))
}

pub(super) fn swap(this: &mut dyn Value, other: &mut dyn Value) -> bool {
    this.ty() == other.ty() && pair_up(this, |child, index| Some(child.raw_swap(other.child_mut(index)?)))
}

pub(super) fn trace(this: &dyn Value, tracer: &mut Tracer) {
    this.children().for_each(|child| child.raw_trace(tracer));
}

/// Copying and swapping cover properties only: `skip` fields stay where they are.
impl<T: UClass> Value for Whole<T> {
    fn raw_type(&self) -> &'static Type {
        Self::TYPE.erase()
    }

    fn raw_clone(&self) -> Box<dyn Value> {
        let mut clone = Box::<Self>::new_uninit();
        // SAFETY: there is room for a `T`, of which `Self` is a transparent wrapper.
        let mut clone = unsafe {
            T::build(&mut *clone.as_mut_ptr().cast());
            clone.assume_init()
        };
        assign(&mut *clone, self);
        clone
    }

    fn raw_assign(&mut self, source: &dyn Value) -> bool {
        assign(self, source)
    }

    fn raw_swap(&mut self, other: &mut dyn Value) -> bool {
        swap(self, other)
    }

    fn raw_trace(&self, tracer: &mut Tracer) {
        trace(self, tracer);
    }

    #[inline]
    fn raw_child(&self, index: usize) -> Option<&dyn Value> {
        let address = std::ptr::from_ref(self).cast_mut().cast();
        // SAFETY: `UClass` vouches for the type and offset of each property; it is borrowed from `self`.
        property(T::static_class(), address, index).map(|child| unsafe { &*child })
    }

    #[inline]
    fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
        let address = std::ptr::from_mut(self).cast();
        // SAFETY: `UClass` vouches for the type and offset of each property; it is borrowed from `self`.
        property(T::static_class(), address, index).map(|child| unsafe { &mut *child })
    }

    fn raw_content(&self) -> Option<&dyn Any> {
        Some(&self.0)
    }

    fn raw_content_mut(&mut self) -> Option<&mut dyn Any> {
        Some(&mut self.0)
    }
}
