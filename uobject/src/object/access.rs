//! Borrowing an object, and the errors that say why it cannot be done.
#![forbid(unsafe_code)]

use std::panic::Location;

use super::table::{Whereabouts, whereabouts};
use super::{Event, Gate, Heap, Hints, Reader, Slot, Status, Writer, with_heap};
use crate::error::{Error, Result, error};
use crate::handle::{Obj, Object};

type Site = &'static Location<'static>;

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

impl Reader {
    /// Borrows an object of the current realm.
    #[inline(always)]
    pub fn of(object: Obj<Object>, at: Site) -> Result<Reader> {
        #[inline(never)]
        fn in_general(object: Obj<Object>, at: Site) -> Result<Reader> {
            with_heap(|heap| heap.read_at(object, at))
        }
        match Reader::quickly_if_entered(object, at) {
            Some(reader) => Ok(reader),
            None => in_general(object, at),
        }
    }
}

impl Writer {
    /// Borrows an object of the current realm mutably, as a change.
    #[inline(always)]
    pub fn of(object: Obj<Object>, at: Site) -> Result<Writer> {
        #[inline(never)]
        fn in_general(object: Obj<Object>, at: Site) -> Result<Writer> {
            with_heap(|heap| heap.write_at(object, at))
        }
        match Writer::quickly_if_entered(object, at) {
            Some(writer) => Ok(writer),
            None => in_general(object, at),
        }
    }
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
        error!(
            Dead,
            "the handle's object is dead: it was destroyed, released or collected; check `is_alive` first, or \
             keep it with `retain` or `add_to_root` (a handle in a local variable is no root)"
        )
    }

    #[cold]
    pub fn borrow_conflict(&self, slot: Slot<'_>) -> Error {
        let (path, class) = (self.path_of(slot), slot.class());
        if slot.hints(Hints::CONSTRUCTING) {
            return error!(
                Borrowed,
                "{path} ({class}) is still being constructed; use `self` in `construct`, or wait for `post_init`"
            );
        }
        let how = if slot.is_borrowed_mutably() { "mutably borrowed" } else { "borrowed" };
        let first = self.borrows.list().into_iter().find(|&(index, _)| index == slot.index());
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

    /// An error that names a mutably borrowed object of this realm, if there is one.
    pub fn check_no_writers(&self) -> Result<()> {
        let mut borrowed = self.borrows.list().into_iter().map(|(index, _)| self.slot(index));
        borrowed.find(|slot| slot.is_borrowed_mutably()).map_or(Ok(()), |slot| Err(self.borrow_conflict(slot)))
    }

    #[inline]
    #[track_caller]
    pub fn read(&self, object: Obj<Object>) -> Result<Reader> {
        self.read_at(object, Location::caller())
    }

    #[inline]
    pub fn read_at(&self, object: Obj<Object>, at: Site) -> Result<Reader> {
        Reader::quickly(self, object, at).map_or_else(|| self.read_slowly(object, at), Ok)
    }

    #[inline(never)]
    fn read_slowly(&self, object: Obj<Object>, at: Site) -> Result<Reader> {
        let slot = self.resolve(object)?;
        Reader::new(self, object, at).ok_or_else(|| self.borrow_conflict(slot))
    }

    /// Borrows mutably, as a change: listeners, the clean mark and the collector all hear of it.
    #[inline]
    #[track_caller]
    pub fn write(&self, object: Obj<Object>) -> Result<Writer> {
        self.write_at(object, Location::caller())
    }

    #[inline]
    pub fn write_at(&self, object: Obj<Object>, at: Site) -> Result<Writer> {
        Writer::quickly(self, object, at).map_or_else(|| self.write_slowly(object, at), Ok)
    }

    #[inline(never)]
    fn write_slowly(&self, object: Obj<Object>, at: Site) -> Result<Writer> {
        self.prepare_write(object)?;
        Writer::new(self, object, at).ok_or_else(|| self.borrow_conflict(self.slot(object.index())))
    }

    /// Does all that must come before a change.
    pub(super) fn prepare_write(&self, object: Obj<Object>) -> Result<()> {
        let slot = self.resolve(object)?;
        if slot.is_claimed() {
            return Err(self.borrow_conflict(slot));
        }
        self.announce_write(slot)
    }

    /// Tells listeners, the clean mark and the collector of a change that is to come.
    pub(super) fn announce_write(&self, slot: Slot<'_>) -> Result<()> {
        let slot = self.about_to_change(slot)?;
        if !slot.links().reference_link.is_empty() {
            self.touch(slot);
        }
        Ok(())
    }

    /// Tells listeners, and clears the clean mark. Fails if a listener has destroyed the object.
    pub fn about_to_change(&self, slot: Slot<'_>) -> Result<Slot<'_>> {
        let object = slot.handle();
        if self.gate_has(Gate::WATCHING) && !slot.is(Status::UNANNOUNCED) {
            self.notify(&Event::AboutToChange { object });
        }
        let slot = self.resolve(object)?;
        self.note_change(slot);
        Ok(slot)
    }

    /// Borrows mutably for the library's own ends: only the collector hears of it.
    #[inline]
    #[track_caller]
    pub fn write_quietly(&self, object: Obj<Object>) -> Result<Writer> {
        let slot = self.resolve(object)?;
        self.touch(slot);
        Writer::new(self, object, Location::caller()).ok_or_else(|| self.borrow_conflict(slot))
    }

    /// Writes the field defaults of a registered object, and keeps it borrowed.
    #[inline(always)]
    pub fn construct_fields(&self, slot: Slot<'_>, at: Site) -> Writer {
        Writer::construct(self, slot, at)
    }
}

/// Whether a place is in this crate's source, where it would tell a user nothing.
fn is_in_library(at: Site) -> bool {
    std::path::Path::new(file!())
        .ancestors()
        .nth(2)
        .is_some_and(|source| std::path::Path::new(at.file()).starts_with(source))
}
