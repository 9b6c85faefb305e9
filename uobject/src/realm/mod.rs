//! Identity and lifetime: realms, names, outers, roots, counts, and the ways in which an object ends.

mod absent;
mod access;
#[cfg_attr(not(feature = "package"), allow(dead_code, reason = "most of it serves files"))]
mod address;
mod anchor;
mod arguments;
mod array;
mod autorelease;
mod barrier;
mod browse;
mod burial;
mod collected;
mod counts;
mod current;
mod defer;
mod ending;
mod heap;
#[cfg_attr(not(feature = "package"), allow(dead_code, reason = "most of it serves files"))]
mod identity;
mod iterate;
#[cfg(test)]
mod limit_tests;
mod locals;
mod marks;
mod methods;
mod name_hash;
mod naming;
mod package;
mod parts;
mod past;
mod paths;
#[cfg_attr(not(feature = "package"), allow(dead_code, reason = "most of it serves files"))]
mod slot_table;
mod soft;
mod storage;
mod tally;
mod teardown;
mod verify;
mod view;
mod weak;

pub(crate) use absent::{absent_at, absent_path, is_placeholder, placeholder_for, placeholder_for_path, returned};
pub(crate) use access::{or_panic, under};
pub use anchor::Anchor;
pub(crate) use anchor::{AnchorRef, Anchors};
pub(crate) use arguments::NameArgument;
pub use arguments::{IntoName, IntoOuter};
pub use array::{ObjectArray, ObjectItem};
pub use autorelease::{autorelease_pool, drain_autorelease_pool};
pub use burial::Tombstone;
pub use counts::Strong;
pub use current::Realm;
pub(crate) use current::{Refusal, WeakRealm, mutexes_held};
pub use defer::defer;
pub(crate) use defer::defer_remainder;
pub(crate) use ending::{Condemned, Death, FirstPanic};
pub(crate) use heap::{Heap, OnExit, Tie, Watcher, ignoring_panic, with_heap};
pub(crate) use identity::{hand_over_identity, note_moving};
pub use iterate::{Outcome, Visitor, VisitorMut, for_each, for_each_mut, objects, try_for_each, try_for_each_mut};
pub use iterate::{for_each_slice, for_each_slice_mut};
#[cfg(feature = "rayon")]
pub use iterate::{par_for_each, par_for_each_mut};
pub(crate) use locals::with_local;
pub(crate) use naming::Naming;
pub use package::Package;
pub(crate) use parts::{is_held, leaf_target, parts_held_by, parts_in, redirect, unheld_parts};
pub(crate) use past::{Identity, Remembered, Stage, Tracked, Trash, Turn, on_restore};
pub use paths::{find_by_path, find_object};
pub use soft::Soft;
pub(crate) use storage::ClassStorage;
pub(crate) use tally::Tally;
pub(crate) use view::{Objects, View, with_objects};
pub use weak::Weak;
#[cfg(feature = "package")]
pub(crate) use {
    absent::absent_address,
    address::{Address, Forwards, MAX_STOPS, OWN_PACKAGE, Stop, passes_for, plain_path, split_generation},
    identity::{Departure, Identities, address_of, is_filed, locate, with_identities},
    slot_table::SlotTable,
};

#[cfg(feature = "package")]
pub(crate) use crate::store::Fields;
pub(crate) use crate::store::{
    CHUNK_SLOTS, Chunk, Classed, Gate, Hints, Image, Lease, NO_INDEX, Reader, Siblings, Site, Slot, Status, Writer,
    current_realm_id, path_separator,
};
pub use crate::store::{Handles, ObjectFlags, Ref, RefMut};
