//! Tuples of up to twelve elements, and `PhantomData` as the empty one.
#![allow(unsafe_code, reason = "vouches for the offsets that `offset_of!` gives")]

use std::marker::PhantomData;
use std::mem::offset_of;

use crate::reflect::layout::{self, MakeDefault, Typed, default_of};
use crate::reflect::{Field, Kind, Reflect, Tracer, Type, Value, common_value_methods};

struct EachDefault;

macro_rules! tuple {
    ($($index:tt $item:ident)*) => {
        impl<$($item: Reflect),*> MakeDefault<($($item,)*)> for EachDefault {
            #[allow(clippy::unused_unit, reason = "the empty tuple")]
            fn make() -> ($($item,)*) {
                ($(default_of::<$item>(),)*)
            }
        }

        impl<$($item: Reflect),*> Reflect for ($($item,)*) {
            const TYPE: &'static Typed<Self> = &{
                let typed = Typed::made_by::<EachDefault>(|| {
                    Kind::Tuple(const { &[$(Field::new(stringify!($index), Type::of::<$item>(), offset_of!(Self, $index))),*] })
                });
                // SAFETY: each field has the type and the offset of the element of its number.
                unsafe { typed.with_offsets() }
            };
        }

        impl<$($item: Reflect),*> Value for ($($item,)*) {
            common_value_methods!();

            #[inline]
            fn raw_trace(&self, _tracer: &mut Tracer) {
                $(self.$index.raw_trace(_tracer);)*
            }

            fn raw_child(&self, index: usize) -> Option<&dyn Value> {
                layout::field(self, index)
            }

            fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
                layout::field_mut(self, index)
            }
        }
    };
}

/// Implements every prefix of the list.
macro_rules! tuples {
    ([$($done:tt)*]) => {
        tuple!($($done)*);
    };
    ([$($done:tt)*] $index:tt $item:ident $($rest:tt)*) => {
        tuple!($($done)*);
        tuples!([$($done)* $index $item] $($rest)*);
    };
}

tuples!([] 0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L);

impl<T: ?Sized + Send + 'static> Reflect for PhantomData<T> {
    const TYPE: &'static Typed<Self> = &Typed::new(|| Kind::Tuple(&[])).copied();
}

impl<T: ?Sized + Send + 'static> Value for PhantomData<T> {
    common_value_methods!();
}
