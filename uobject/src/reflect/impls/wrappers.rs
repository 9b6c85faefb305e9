//! `Option` and `Box`.
#![forbid(unsafe_code)]

use std::any::Any;

use crate::error::Result;
use crate::reflect::layout::{MakeDefault, Typed, boxed_default, default_of};
use crate::reflect::value::EmptyForm;
use crate::reflect::{Collection, Reflect, Scalar, Sequence, Tracer, Type, Value, common_value_methods};

impl<T: Reflect> Reflect for Option<T> {
    const TYPE: &'static Typed<Self> = &Typed::option();
}

impl<T: Reflect> Value for Option<T> {
    common_value_methods!();

    #[inline]
    fn raw_trace(&self, tracer: &mut Tracer) {
        if let Some(content) = self {
            content.raw_trace(tracer);
        }
    }

    fn raw_child(&self, index: usize) -> Option<&dyn Value> {
        Some(self.as_slice().get(index)?)
    }

    fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
        Some(self.as_mut_slice().get_mut(index)?)
    }

    fn raw_variant(&self) -> usize {
        self.is_some().into()
    }

    fn raw_set_variant(&mut self, index: usize) -> bool {
        if index <= 1 {
            *self = (index == 1).then(default_of);
        }
        index <= 1
    }
}

struct BoxedDefault;

impl<T: Reflect> MakeDefault<Box<T>> for BoxedDefault {
    fn make() -> Box<T> {
        boxed_default()
    }
}

impl<T: Reflect> Reflect for Box<T> {
    const TYPE: &'static Typed<Self> = &Typed::made_by::<BoxedDefault>(|| Type::of::<T>().kind());
}

/// Transparent: all but its type is its content's.
impl<T: Reflect> Value for Box<T> {
    common_value_methods!(|this, source| T::raw_assign(this, &**source));

    fn raw_trace(&self, tracer: &mut Tracer) {
        T::raw_trace(self, tracer);
    }

    fn raw_scalar(&self) -> Result<Scalar<'_>> {
        T::raw_scalar(self)
    }

    fn raw_set_scalar(&mut self, scalar: Scalar<'_>) -> Result<()> {
        T::raw_set_scalar(self, scalar)
    }

    fn raw_child(&self, index: usize) -> Option<&dyn Value> {
        T::raw_child(self, index)
    }

    fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
        T::raw_child_mut(self, index)
    }

    fn raw_variant(&self) -> usize {
        T::raw_variant(self)
    }

    fn raw_set_variant(&mut self, index: usize) -> bool {
        T::raw_set_variant(self, index)
    }

    fn raw_sequence(&self) -> Option<&dyn Sequence> {
        T::raw_sequence(self)
    }

    fn raw_sequence_mut(&mut self) -> Option<&mut dyn Sequence> {
        T::raw_sequence_mut(self)
    }

    fn raw_collection(&self) -> Option<&dyn Collection> {
        T::raw_collection(self)
    }

    fn raw_collection_mut(&mut self) -> Option<&mut dyn Collection> {
        T::raw_collection_mut(self)
    }

    fn raw_empty_form(&self) -> EmptyForm {
        T::raw_empty_form(self)
    }

    fn raw_extension(&self) -> Option<&'static dyn Any> {
        T::raw_extension(self)
    }

    fn raw_content(&self) -> Option<&dyn Any> {
        Some(&**self)
    }

    fn raw_content_mut(&mut self) -> Option<&mut dyn Any> {
        Some(&mut **self)
    }
}
