//! The unsafe heart of the library: slots, the memory of values, borrows and the realm's lock.
//!
//! Everything here is safe to call in any order. It rests on four rules:
//! 1. A `&Store` exists only on the thread that holds its realm's lock.
//! 2. The cells of a chunk are touched only through the store that owns it, and a store gives its
//!    chunks back only when it is dropped.
//! 3. A slot's generation grows whenever it gets a new object, and never wraps. It goes back
//!    only as a checkpoint returns an object to its slot, and the next new one then starts above the
//!    chunk's highest. So a handle that matches leads to the object that it was made for, whose
//!    class never changes.
//! 4. A value is reached only under its slot's borrow state, and memory is freed or reused only
//!    when that shows no borrow and no value. A loop may put off showing its borrows for as long as
//!    every way to that state is barred: see `sweep` and `parallel`.
#![allow(unsafe_code, reason = "see the rules above")]

mod bitmap;
mod borrow;
mod chunk;
mod guards;
mod host;
mod image;
mod lease;
mod lock;
mod mailbox;
mod memory;
#[cfg(feature = "rayon")]
mod parallel;
mod record;
mod reservation;
mod seat;
mod shape;
mod slot;
mod sweep;
mod thread;
mod tree;
mod typed;
mod visit;

#[cfg(feature = "package")]
pub(crate) use borrow::Fields;
pub(crate) use borrow::{Borrow, Reader, Site, Writer};
pub(crate) use chunk::{CHUNK_SLOTS, Chunk, NO_INDEX, prefetch_header};
pub use guards::{Ref, RefMut};
pub(crate) use host::{Gate, Host, Store};
pub(crate) use image::Image;
pub(crate) use lease::Lease;
pub(crate) use lock::{
    Owner, Refusal, WeakOwner, Whereabouts, current_realm_id, is_alive_from_seat, mutexes_held, whereabouts,
    with_entered_slot, with_host, with_host_if_at_hand,
};
pub(crate) use mailbox::{Mail, Mailbox};
pub use record::ObjectFlags;
pub(crate) use record::Status;
pub(crate) use shape::Shape;
pub(crate) use slot::{Hints, Slot};
pub(crate) use thread::thread_id;
pub(crate) use tree::{Siblings, path_separator};
pub(crate) use typed::Classed;
pub use visit::Handles;
pub(crate) use visit::{Chunks, Visit};
