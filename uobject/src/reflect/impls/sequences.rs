//! Arrays, `Vec`, `VecDeque` and boxed slices.
#![forbid(unsafe_code)]

use std::collections::VecDeque;

use super::unbox;
use crate::reflect::layout::{Typed, default_of};
use crate::reflect::{Kind, Reflect, Sequence, Tracer, Type, Value, common_value_methods};

macro_rules! element_methods {
    () => {
        #[inline]
        fn raw_trace(&self, tracer: &mut Tracer) {
            self.iter().for_each(|item| item.raw_trace(tracer));
        }

        #[inline]
        fn raw_child(&self, index: usize) -> Option<&dyn Value> {
            Some(self.get(index)?)
        }

        #[inline]
        fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
            Some(self.get_mut(index)?)
        }
    };
}

impl<T: Reflect, const N: usize> Reflect for [T; N] {
    const TYPE: &'static Typed<Self> = &Typed::array();
}

impl<T: Reflect, const N: usize> Value for [T; N] {
    common_value_methods!(|this, source| {
        for (item, source) in this.iter_mut().zip(source) {
            item.raw_assign(source);
        }
    });
    element_methods!();
}

macro_rules! list {
    ($list:ty) => {
        impl<T: Reflect> Reflect for $list {
            const TYPE: &'static Typed<Self> = &Typed::new(|| Kind::List(Type::of::<T>()));
        }

        impl<T: Reflect> Value for $list {
            common_value_methods!();
            element_methods!();

            fn raw_sequence(&self) -> Option<&dyn Sequence> {
                Some(self)
            }

            fn raw_sequence_mut(&mut self) -> Option<&mut dyn Sequence> {
                Some(self)
            }
        }
    };
}

macro_rules! growable_list {
    ($list:ident) => {
        list!($list<T>);

        impl<T: Reflect> Sequence for $list<T> {
            fn length(&self) -> usize {
                self.len()
            }

            fn resize_with_defaults(&mut self, length: usize) {
                self.resize_with(length, default_of);
            }

            fn insert_at(&mut self, index: usize, item: Box<dyn Value>) {
                self.insert(index, unbox(item));
            }

            fn remove_at(&mut self, index: usize) -> Option<Box<dyn Value>> {
                self.get(index)?;
                Some(Box::new(self.drain(index..=index).next()?))
            }
        }
    };
}

growable_list!(Vec);
growable_list!(VecDeque);
list!(Box<[T]>);

fn as_vec<T, R>(slice: &mut Box<[T]>, edit: impl FnOnce(&mut Vec<T>) -> R) -> R {
    /// Puts the elements back, also if an element's `Default` or `Drop` panics.
    struct Lent<'a, T>(Vec<T>, &'a mut Box<[T]>);

    impl<T> Drop for Lent<'_, T> {
        fn drop(&mut self) {
            *self.1 = std::mem::take(&mut self.0).into();
        }
    }
    edit(&mut Lent(std::mem::take(slice).into(), slice).0)
}

impl<T: Reflect> Sequence for Box<[T]> {
    fn length(&self) -> usize {
        self.len()
    }

    fn resize_with_defaults(&mut self, length: usize) {
        as_vec(self, |list| list.resize_with_defaults(length));
    }

    fn make_room(&mut self, index: usize) {
        self.resize_with_defaults(2 * index + 1);
    }

    fn insert_at(&mut self, index: usize, item: Box<dyn Value>) {
        as_vec(self, |list| list.insert_at(index, item));
    }

    fn remove_at(&mut self, index: usize) -> Option<Box<dyn Value>> {
        as_vec(self, |list| list.remove_at(index))
    }
}
