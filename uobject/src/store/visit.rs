//! The typed side of the loops. It is compiled into the caller, so that the body's variables can stay in registers.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use super::sweep::{Run, Sweep};
use super::{Chunk, Site, Store};
use crate::class::{Class, ObjectType, UClass};
use crate::error::Result;
use crate::handle::Obj;

/// One loop over objects.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    /// How many loops had begun with this one.
    pub serial: u64,
    pub at: Site,
}

/// Gives the first index of each chunk that a loop goes through.
pub(crate) type Chunks<'a> = &'a mut dyn Iterator<Item = u32>;

/// The handles of the objects in one slice of [`for_each_slice`](crate::for_each_slice), in the order of their values.
pub struct Handles<'a, T> {
    /// The objects at these offsets are `T`s, and are borrowed for `'a`.
    chunk: &'a Chunk,
    offsets: Range<usize>,
    class: PhantomData<Obj<T>>,
}

impl<T> Iterator for Handles<'_, T> {
    type Item = Obj<T>;

    #[inline]
    fn next(&mut self) -> Option<Obj<T>> {
        self.nth(0)
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<Obj<T>> {
        // SAFETY: the object is a `T`, and keeps its generation while it is borrowed.
        self.offsets.nth(skipped).map(|offset| unsafe { self.chunk.slot(offset as u32).handle().assume() })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.offsets.size_hint()
    }
}

impl<T> ExactSizeIterator for Handles<'_, T> {}

impl<T> Clone for Handles<'_, T> {
    fn clone(&self) -> Self {
        Self { offsets: self.offsets.clone(), ..*self }
    }
}

impl<T> fmt::Debug for Handles<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

impl Run<'_> {
    /// Calls `f` with the offset, handle and value of each object, until it says false.
    ///
    /// # Safety
    /// The objects must be `T`s.
    #[inline(always)]
    pub(super) unsafe fn each<T: ObjectType + ?Sized>(
        &self,
        mut f: impl FnMut(usize, Obj<T>, NonNull<T>) -> Result<bool>,
    ) -> Result<()> {
        let (mut value, stride) = (T::project(self.first_value(), || self.class), self.chunk.stride());
        for offset in self.offsets.clone() {
            // SAFETY: the caller's promise.
            if !f(offset, unsafe { self.chunk.slot(offset as u32).handle().assume() }, value)? {
                break;
            }
            // SAFETY: this leads to the next value in the slab, which has the same class, or to the slab's end.
            value = unsafe { value.byte_add(stride) };
        }
        Ok(())
    }
}

impl Store {
    /// Borrows each visible `T` in turn.
    #[inline(always)]
    pub(crate) fn visit<T: ObjectType + ?Sized>(
        &self,
        chunks: Chunks<'_>,
        visit: Visit,
        mut f: impl FnMut(Obj<T>, &T) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the value is borrowed for the length of the call.
        self.each_value(chunks, visit, false, |object, value: NonNull<T>| f(object, unsafe { value.as_ref() }))
    }

    /// Like `visit`, with mutable borrows.
    #[inline(always)]
    pub(crate) fn visit_mut<T: ObjectType + ?Sized>(
        &self,
        chunks: Chunks<'_>,
        visit: Visit,
        mut f: impl FnMut(Obj<T>, &mut T) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the value is borrowed exclusively for the length of the call.
        self.each_value(chunks, visit, true, |object, mut value: NonNull<T>| f(object, unsafe { value.as_mut() }))
    }

    /// Like `visit`, with as many at a time as lie side by side.
    #[inline(always)]
    pub(crate) fn visit_slices<T: UClass>(
        &self,
        chunks: Chunks<'_>,
        visit: Visit,
        mut f: impl FnMut(Handles<'_, T>, &[T]),
    ) -> Result<()> {
        // SAFETY: the values are borrowed for the length of the call.
        self.each_slice(chunks, visit, false, |handles, values| f(handles, unsafe { values.as_ref() }))
    }

    /// Like `visit_slices`, with mutable borrows.
    #[inline(always)]
    pub(crate) fn visit_slices_mut<T: UClass>(
        &self,
        chunks: Chunks<'_>,
        visit: Visit,
        mut f: impl FnMut(Handles<'_, T>, &mut [T]),
    ) -> Result<()> {
        // SAFETY: the values are borrowed exclusively for the length of the call.
        self.each_slice(chunks, visit, true, |handles, mut values| f(handles, unsafe { values.as_mut() }))
    }

    #[inline(always)]
    fn each_value<T: ObjectType + ?Sized>(
        &self,
        chunks: Chunks<'_>,
        visit: Visit,
        is_mutable: bool,
        mut f: impl FnMut(Obj<T>, NonNull<T>) -> Result<()>,
    ) -> Result<()> {
        let sweep = Sweep::new(self, visit, is_mutable, T::includes as fn(&'static Class) -> bool);
        // SAFETY: the sweep stays where it is, and is dropped.
        while let Some(run) = unsafe { sweep.next_run(chunks) }? {
            let body = |offset, object, value| {
                sweep.first_lent.set(offset);
                f(object, value).map(|()| !sweep.is_disturbed.get())
            };
            // SAFETY: the sweep gives only objects that `T` includes.
            unsafe { run.each(body) }?;
        }
        Ok(())
    }

    #[inline(always)]
    fn each_slice<T: UClass>(
        &self,
        chunks: Chunks<'_>,
        visit: Visit,
        is_mutable: bool,
        mut f: impl FnMut(Handles<'_, T>, NonNull<[T]>),
    ) -> Result<()> {
        let sweep = Sweep::new(self, visit, is_mutable, T::includes as fn(&'static Class) -> bool);
        // SAFETY: the sweep stays where it is, and is dropped.
        while let Some(run) = unsafe { sweep.next_run(chunks) }? {
            // The bases inside the values of a larger subclass do not lie side by side.
            let length = if run.chunk.stride() == size_of::<T>() { run.offsets.len() } else { 1 };
            sweep.lent.set(length);
            let body = |offset, _, first: NonNull<T>| {
                sweep.first_lent.set(offset);
                let handles = Handles { chunk: run.chunk, offsets: offset..offset + length, class: PhantomData };
                f(handles, NonNull::slice_from_raw_parts(first, length));
                Ok(length == 1 && !sweep.is_disturbed.get())
            };
            // SAFETY: the sweep gives only objects that `T` includes.
            unsafe { run.each(body) }?;
        }
        Ok(())
    }

    /// Borrows the objects of a list mutably, one after another, and passes over any that cannot be borrowed.
    /// `entry` may be asked twice for a position, and gives the object there, if any, with an argument for `f`.
    #[inline(never)]
    #[cfg(feature = "frame")]
    pub(crate) fn visit_list<T: ObjectType + ?Sized, A>(
        &self,
        length: usize,
        at: Site,
        entry: impl Fn(usize) -> Option<(Obj<T>, A)>,
        mut f: impl FnMut(&mut T, A),
    ) {
        let mut position = 0;
        while position < length {
            let first = entry(position)
                .and_then(|(object, argument)| Some((super::Writer::within(self, object.erase(), at).ok()?, argument)));
            position += 1;
            let Some((mut writer, mut argument)) = first else { continue };
            let mut value = T::project(writer.address(), || writer.slot().class());
            loop {
                // SAFETY: the handle matched, so the object is a `T`, and it is borrowed exclusively.
                f(unsafe { value.as_mut() }, argument);
                let Some((object, next)) = (position < length).then(|| entry(position)).flatten() else { break };
                let chunk = std::ptr::from_ref(writer.slot().chunk());
                if writer.move_to(object.erase()).is_none() {
                    break;
                }
                // The same chunk has the same class and slab, so only the address differs.
                value = match std::ptr::eq(chunk, writer.slot().chunk()) {
                    true => value.with_addr(writer.address().addr()),
                    false => T::project(writer.address(), || writer.slot().class()),
                };
                (position, argument) = (position + 1, next);
            }
        }
    }
}
