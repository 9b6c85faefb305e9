//! The value of an object of a run-time class: its compiled base, and then the properties that were added to that.
#![forbid(unsafe_code)]

use std::any::Any;

use super::whole::{Whole, assign, swap, trace};
use super::{Links, UClass};
use crate::reflect::layout::Typed;
use crate::reflect::{Field, FieldFlags, Kind, Tracer, Type, Value};

/// Its layout depends only on the compiled base, so a redefinition moves no object.
#[repr(C)]
pub(super) struct Extended<T> {
    pub base: Whole<T>,
    pub added: Added,
}

/// The values of the added properties. It knows which version of its class they are for, since a checkpoint may bring
/// back an older one.
#[derive(Default)]
pub(crate) struct Added {
    /// None until the object has been given its defaults.
    links: Option<&'static Links>,
    values: Vec<Box<dyn Value>>,
}

impl Added {
    pub const TYPE: &'static Type = Self::TYPED.erase();
    const TYPED: &'static Typed<Self> = &Typed::without_default(|| Kind::Foreign);

    /// There must be a value for each added property, of its type.
    pub fn new(links: &'static Links, values: Vec<Box<dyn Value>>) -> Added {
        debug_assert!(links.added_fields().iter().map(Field::ty).eq(values.iter().map(|value| value.ty())));
        Added { links: Some(links), values }
    }

    /// That of an object, given all its properties.
    pub fn of(whole: &mut dyn Value) -> Option<&mut Added> {
        whole.downcast_mut()
    }

    #[inline]
    pub fn links(&self) -> Option<&'static Links> {
        self.links
    }

    #[inline]
    pub fn fields(&self) -> &'static [Field] {
        self.links.map_or(&[], Links::added_fields)
    }

    pub fn into_values(self) -> Vec<Box<dyn Value>> {
        self.values
    }

    fn duplicate(&self) -> Added {
        Added { links: self.links, values: self.values.iter().map(|value| value.to_boxed()).collect() }
    }

    fn assign_some(&mut self, source: &Added, is_wanted: fn(FieldFlags) -> bool) {
        if self.links.map(std::ptr::from_ref) != source.links.map(std::ptr::from_ref) {
            return *self = source.duplicate();
        }
        let all = source.fields().iter().zip(self.values.iter_mut().zip(&source.values));
        for (_, (own, source)) in all.filter(|(field, _)| is_wanted(field.flags())) {
            own.raw_assign(&**source);
        }
    }
}

impl Value for Added {
    fn raw_type(&self) -> &'static Type {
        Self::TYPE
    }

    fn raw_clone(&self) -> Box<dyn Value> {
        Box::new(self.duplicate())
    }

    fn raw_assign(&mut self, source: &dyn Value) -> bool {
        source.downcast_ref().map(|source| self.assign_some(source, |_| true)).is_some()
    }

    fn raw_swap(&mut self, _: &mut dyn Value) -> bool {
        false
    }

    fn raw_trace(&self, tracer: &mut Tracer) {
        let Some(links) = self.links else { return };
        let contents = &links.property_contents[links.property_contents.len() - self.values.len()..];
        for (value, contents) in self.values.iter().zip(contents) {
            if contents.intersects(tracer.wanted) {
                value.raw_trace(tracer);
            }
        }
    }

    #[inline]
    fn raw_child(&self, index: usize) -> Option<&dyn Value> {
        Some(&**self.values.get(index)?)
    }

    #[inline]
    fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
        Some(&mut **self.values.get_mut(index)?)
    }
}

/// An [`Added`] as a plan for copying sees it, which wants the config properties or else all but the transient ones.
#[repr(transparent)]
pub(super) struct Selection<const IS_CONFIG: bool>(Added);

impl<const IS_CONFIG: bool> Selection<IS_CONFIG> {
    pub const TYPE: &'static Type = Self::TYPED.erase();
    const TYPED: &'static Typed<Self> = &Typed::without_default(|| Kind::Foreign);

    pub fn includes(flags: FieldFlags) -> bool {
        if IS_CONFIG { flags.contains(FieldFlags::CONFIG) } else { !flags.contains(FieldFlags::TRANSIENT) }
    }
}

impl<const IS_CONFIG: bool> Value for Selection<IS_CONFIG> {
    fn raw_type(&self) -> &'static Type {
        Self::TYPE
    }

    fn raw_clone(&self) -> Box<dyn Value> {
        Box::new(Self(self.0.duplicate()))
    }

    fn raw_assign(&mut self, source: &dyn Value) -> bool {
        source.downcast_ref::<Self>().map(|source| self.0.assign_some(&source.0, Self::includes)).is_some()
    }

    fn raw_swap(&mut self, _: &mut dyn Value) -> bool {
        false
    }
}

impl<T: UClass> Value for Extended<T> {
    fn raw_type(&self) -> &'static Type {
        self.added.links.and_then(|links| links.version.as_ref()).map_or(self.base.raw_type(), |version| version.ty)
    }

    fn raw_clone(&self) -> Box<dyn Value> {
        let mut clone = Self::boxed();
        clone.added = self.added.duplicate();
        assign(&mut clone.base, &self.base);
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

    fn raw_child(&self, index: usize) -> Option<&dyn Value> {
        match index.checked_sub(T::static_class().properties().len()) {
            Some(index) => self.added.raw_child(index),
            None => self.base.raw_child(index),
        }
    }

    fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
        match index.checked_sub(T::static_class().properties().len()) {
            Some(index) => self.added.raw_child_mut(index),
            None => self.base.raw_child_mut(index),
        }
    }

    fn raw_content(&self) -> Option<&dyn Any> {
        Some(&self.added)
    }

    fn raw_content_mut(&mut self) -> Option<&mut dyn Any> {
        Some(&mut self.added)
    }
}
