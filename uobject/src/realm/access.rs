//! Borrowing an object, and the errors that say why it cannot be done.
#![forbid(unsafe_code)]

use std::panic::Location;

use super::{Gate, Heap, Hints, Reader, Site, Slot, Status, Writer};
use crate::class::Member;
use crate::error::{Error, Result, error};
use crate::handle::{Obj, Object};
use crate::reflect::Value;
use crate::store::{Whereabouts, whereabouts};

/// The panicking twin of a `try_` call.
#[inline(always)]
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T>) -> T {
    #[cold]
    #[track_caller]
    fn fail(error: Error) -> ! {
        panic!("{error}")
    }
    match result {
        Ok(value) => value,
        Err(error) => fail(error),
    }
}

/// What `f` gives while a guard lasts. Use it to return a value of users' from under one.
///
/// The end of a guard runs the deferred jobs. If one panics, Rust leaks a value that is being returned, but not a local.
#[inline(always)]
pub(crate) fn under<G, R>(mut guard: G, f: impl FnOnce(&mut G) -> R) -> R {
    let result = f(&mut guard);
    drop(guard);
    result
}

impl Heap {
    /// The slot of a live object, or why there is none.
    #[inline]
    pub fn resolve(&self, object: Obj<Object>) -> Result<Slot<'_>> {
        self.find(object).ok_or_else(|| self.why_unusable(object))
    }

    #[cold]
    pub fn why_unusable(&self, object: Obj<Object>) -> Error {
        if object == Obj::NEVER_ALIVE {
            return error!(Dead, "the handle is empty: it was never set to an object");
        }
        if self.chunk(object.index()).is_none() && whereabouts(object.index()) != Whereabouts::Nowhere {
            return error!(
                WrongRealm,
                "the handle belongs to another realm, or to a dropped one; use it inside its own `Realm::enter`"
            );
        }
        let collected = self.collected(object);
        if let Some(path) = self.absent.path(self, object) {
            let cause = collected.map(|(_, class)| format!(": this {class} was collected with its package"));
            return error!(Dead, "the handle's object, {path}, is not loaded{}", cause.unwrap_or_default());
        }
        if let Some((name, class)) = collected {
            return error!(
                Dead,
                "the handle's object, {name} ({class}), is dead: it was collected, since no root led to it; keep it \
                 with `retain` or `add_to_root` (a handle in a local variable is no root)"
            );
        }
        error!(
            Dead,
            "the handle's object is dead: it was destroyed, released or collected; check `is_alive` first, or \
             keep it with `retain` or `add_to_root` (a handle in a local variable is no root)"
        )
    }

    /// An error that names a mutably borrowed object of this realm, if there is one.
    pub fn check_no_writers(&self) -> Result<()> {
        let mut borrowed = self.borrows.list().into_iter().map(|(index, _)| self.slot(index));
        borrowed.find(|slot| slot.is_borrowed_mutably()).map_or(Ok(()), |slot| Err(slot.borrow_conflict()))
    }

    /// An error in the `Clone`, `Drop`, `Hash` or `Eq` of a value that the library has borrowed an object for.
    pub fn check_no_unlisted_borrows(&self) -> Result<()> {
        match self.borrows.any_unlisted() {
            true => Err(error!(Borrowed, "an object's values are being copied or compared; put this off with `defer`")),
            false => Ok(()),
        }
    }

    #[inline]
    #[track_caller]
    pub fn read(&self, object: Obj<Object>) -> Result<Reader> {
        Reader::within(self, object, Location::caller())
    }

    #[track_caller]
    pub fn copy_of_member(&self, object: Obj<Object>, member: &Member) -> Result<Box<dyn Value>> {
        Ok(under(self.read(object)?, |reader| member.of(reader.value()).to_boxed()))
    }

    /// Borrows mutably, as a change of the whole object.
    #[inline]
    #[track_caller]
    pub fn write(&self, object: Obj<Object>) -> Result<Writer> {
        Writer::within(self, object, Location::caller())
    }

    pub(super) fn prepare_write(&self, object: Obj<Object>) -> Result<()> {
        let slot = self.resolve(object)?;
        slot.check_unclaimed()?;
        self.announce_write(slot)
    }

    pub(super) fn announce_write<'h>(&'h self, mut slot: Slot<'h>) -> Result<()> {
        let object = slot.handle();
        // This comes first, since a `Clone` may arm the object.
        self.keep_before_write(slot)?;
        match self.watcher.get() {
            Some(watcher) if slot.hints(Hints::ARMED) || self.gate_has(Gate::RECORDING) => {
                watcher.will_write(self, slot)?;
                slot = self.resolve(object)?;
            }
            _ => {}
        }
        self.barrier.touch(slot);
        Ok(())
    }

    /// Gives the latest checkpoint its copy of an object's properties. Fails if a `Clone` has destroyed the object.
    #[inline(always)]
    pub fn keep_before_write(&self, slot: Slot<'_>) -> Result<()> {
        if self.gate_has(Gate::REWINDABLE) {
            let object = slot.handle();
            self.keep_properties(slot);
            self.resolve(object)?;
        }
        Ok(())
    }

    /// Borrows mutably what is still being built, or has just passed the door. Only the collector hears of it.
    #[inline]
    #[track_caller]
    pub fn write_unwatched(&self, object: Obj<Object>) -> Result<Writer> {
        let slot = self.resolve(object)?;
        self.keep_before_write(slot)?;
        self.barrier.touch(slot);
        Writer::new(self, object, Location::caller()).ok_or_else(|| slot.borrow_conflict())
    }
}

impl Slot<'_> {
    #[cold]
    pub fn borrow_conflict(self) -> Error {
        let (path, class) = (self.path(), self.class());
        if self.hints(Hints::CONSTRUCTING) {
            return error!(
                Borrowed,
                "{path} ({class}) is still being constructed; use `self` in `construct`, or wait for `post_init`"
            );
        }
        let how = if self.is_borrowed_mutably() { "mutably borrowed" } else { "borrowed" };
        let first = self.store().borrows.list().into_iter().find(|&(index, _)| index == self.index());
        if first.is_some_and(|(_, at)| is_in_library(at)) {
            return error!(
                Borrowed,
                "{path} ({class}) is already {how} by the library, which is running a callback on it or working with it; \
                 in a callback, use `self` for its fields, or put this off with `defer`"
            );
        }
        let at = first.map(|(_, at)| format!(" at {at}")).unwrap_or_default();
        error!(Borrowed, "{path} ({class}) is already {how}{at}; end that borrow first, or put this off with `defer`")
    }

    pub fn check_unborrowed(self) -> Result<()> {
        if self.is_borrowed() { Err(self.borrow_conflict()) } else { Ok(()) }
    }

    /// Like `check_unborrowed`, but an object that a method has lent passes.
    pub fn check_unclaimed(self) -> Result<()> {
        if self.is_claimed() { Err(self.borrow_conflict()) } else { Ok(()) }
    }

    pub fn check_announced(self) -> Result<()> {
        match self.is(Status::UNANNOUNCED) {
            true => Err(error!(Borrowed, "{} is still being constructed; wait for `post_init`", self.path())),
            false => Ok(()),
        }
    }
}

/// Whether a place is in this crate's source, where it would tell a user nothing.
fn is_in_library(at: Site) -> bool {
    std::path::Path::new(file!())
        .ancestors()
        .nth(2)
        .is_some_and(|source| std::path::Path::new(at.file()).starts_with(source))
}
