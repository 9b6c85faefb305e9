//! `Range` and `RangeInclusive`, as structs of a `start` and an `end`.
#![allow(unsafe_code, reason = "`RangeInclusive` lends its bounds only immutably")]

use std::any::Any;
use std::mem::offset_of;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::{Bound, Range, RangeBounds, RangeInclusive};
use std::ptr;

use crate::reflect::layout::{self, MakeDefault, Typed, default_of};
use crate::reflect::{Field, Kind, Reflect, Tracer, Type, Value, common_value_methods};

struct DefaultBounds;

impl<T: Reflect> MakeDefault<Range<T>> for DefaultBounds {
    fn make() -> Range<T> {
        default_of()..default_of()
    }
}

impl<T: Reflect> MakeDefault<RangeInclusive<T>> for DefaultBounds {
    fn make() -> RangeInclusive<T> {
        default_of()..=default_of()
    }
}

const fn bounds<T: Reflect>(start: usize, end: usize) -> [Field; 2] {
    [Field::new("start", Type::of::<T>(), start), Field::new("end", Type::of::<T>(), end)]
}

impl<T: Reflect> Reflect for Range<T> {
    const TYPE: &'static Typed<Self> = &{
        let kind = || Kind::Struct(const { &bounds::<T>(offset_of!(Self, start), offset_of!(Self, end)) });
        // SAFETY: each field has the type and the offset of the bound of its name.
        unsafe { Typed::made_by::<DefaultBounds>(kind).with_offsets() }
    };
}

impl<T: Reflect> Value for Range<T> {
    common_value_methods!();

    fn raw_trace(&self, tracer: &mut Tracer) {
        self.start.raw_trace(tracer);
        self.end.raw_trace(tracer);
    }

    fn raw_child(&self, index: usize) -> Option<&dyn Value> {
        layout::field(self, index)
    }

    fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
        layout::field_mut(self, index)
    }
}

/// A range that was iterated to its end has equal bounds and a private mark. It shows as one that is empty by its bounds.
fn lasting_bounds<T: Reflect>(range: &RangeInclusive<T>) -> [&T; 2] {
    /// One for each type whose ranges can be iterated.
    #[rustfmt::skip]
    const EMPTY: [&dyn Any; 15] = [
        &[1_u8, 0], &[1_u16, 0], &[1_u32, 0], &[1_u64, 0], &[1_u128, 0], &[1_usize, 0],
        &[1_i8, 0], &[1_i16, 0], &[1_i32, 0], &[1_i64, 0], &[1_i128, 0], &[1_isize, 0],
        &['b', 'a'], &[Ipv4Addr::BROADCAST, Ipv4Addr::UNSPECIFIED], &[Ipv6Addr::LOCALHOST, Ipv6Addr::UNSPECIFIED],
    ];
    let empty = || EMPTY.into_iter().find_map(<dyn Any>::downcast_ref::<[T; 2]>);
    let is_exhausted = matches!(range.end_bound(), Bound::Excluded(_));
    is_exhausted.then(empty).flatten().map_or([range.start(), range.end()], <[T; 2]>::each_ref)
}

impl<T: Reflect> Reflect for RangeInclusive<T> {
    const TYPE: &'static Typed<Self> = &Typed::made_by::<DefaultBounds>(|| Kind::Struct(const { &bounds::<T>(0, 0) }));
}

impl<T: Reflect> Value for RangeInclusive<T> {
    common_value_methods!();

    fn raw_trace(&self, tracer: &mut Tracer) {
        self.start().raw_trace(tracer);
        self.end().raw_trace(tracer);
    }

    fn raw_child(&self, index: usize) -> Option<&dyn Value> {
        Some(*lasting_bounds(self).get(index)?)
    }

    fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
        // A range that was iterated to its end would stay empty, whatever its new bounds.
        let [start, end] = lasting_bounds(self).map(T::clone);
        *self = start..=end;
        let bound: &T = [self.start(), self.end()].get(index)?;
        let offset = ptr::from_ref(bound).addr().checked_sub(ptr::from_ref(self).addr())?;
        // SAFETY: a `T` lies at that offset, inside `self`, from whose exclusive borrow the pointer comes. The range is
        // fresh, and `new` takes any two bounds, so whatever is written there leaves one that safe code could have made.
        (offset + size_of::<T>() <= size_of::<Self>())
            .then(|| unsafe { &mut *ptr::from_mut(self).byte_add(offset).cast::<T>() } as &mut dyn Value)
    }
}
