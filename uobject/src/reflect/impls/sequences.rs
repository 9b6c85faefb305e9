//! Arrays, `Vec`, `VecDeque` and boxed slices.
#![forbid(unsafe_code)]

use std::any::Any;
use std::collections::VecDeque;
use std::ops::Range;

use super::unbox;
use crate::reflect::layout::{Typed, default_of};
use crate::reflect::{Kind, Reflect, Sequence, Tracer, Type, Value, common_value_methods};

macro_rules! element_methods {
    () => {
        #[inline]
        fn raw_trace(&self, tracer: &mut Tracer) {
            if tracer.admits(self.len()) {
                self.iter().for_each(|item| item.raw_trace(tracer));
            }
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

/// Compiled for each type of element, since a list of a million numbers is compared at each brush stroke.
pub(super) fn count_same<'a, T: Reflect>(
    own: impl Iterator<Item = &'a T>,
    other: impl Iterator<Item = &'a T>,
) -> usize {
    match Type::of::<T>().kind().is_scalar() {
        true => own
            .zip(other)
            .take_while(|(a, b)| matches!((a.raw_scalar(), b.raw_scalar()), (Ok(a), Ok(b)) if a == b))
            .count(),
        false => own.zip(other).take_while(|&(a, b)| <dyn Value>::same(a, b)).count(),
    }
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

            fn copy_range(&self, range: Range<usize>) -> Box<dyn Value> {
                Box::new(range.map(|index| self[index].clone()).collect::<Vec<T>>())
            }

            fn exchange_range(&mut self, range: Range<usize>, run: &mut dyn Value) -> bool {
                let Some(run) = run.downcast_mut::<Vec<T>>() else { return false };
                if range.len() == run.len() {
                    range.zip(run).for_each(|(index, item)| std::mem::swap(&mut self[index], item));
                } else {
                    let mut all = Vec::from(std::mem::take(self));
                    *run = all.splice(range, std::mem::take(run)).collect();
                    *self = all.into();
                }
                true
            }

            fn count_same(&self, start: usize, other: &dyn Sequence, other_start: usize) -> usize {
                let Some(other) = other.as_any().downcast_ref::<Self>() else { return 0 };
                count_same(self.iter().skip(start), other.iter().skip(other_start))
            }

            fn as_any(&self) -> &dyn Any {
                self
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

    fn copy_range(&self, range: Range<usize>) -> Box<dyn Value> {
        Box::new(self[range].to_vec())
    }

    fn exchange_range(&mut self, range: Range<usize>, run: &mut dyn Value) -> bool {
        as_vec(self, |list| list.exchange_range(range, run))
    }

    fn count_same(&self, start: usize, other: &dyn Sequence, other_start: usize) -> usize {
        let Some(other) = other.as_any().downcast_ref::<Self>() else { return 0 };
        count_same(self.iter().skip(start), other.iter().skip(other_start))
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}
