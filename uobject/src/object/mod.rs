//! The object table: realms, handles, names, borrows, and the ways in which an object ends.

mod access;
mod archetype;
mod arguments;
mod array;
mod burial;
mod counts;
mod defer;
mod destroy;
mod extras;
mod heap;
mod iterate;
#[cfg(test)]
mod limit_tests;
mod listeners;
mod locals;
mod methods;
mod name_hash;
mod naming;
mod package;
mod paths;
mod pools;
mod record;
mod references;
mod rename;
mod soft;
mod stamp;
mod stock;
mod table;
mod teardown;
mod tree;
mod verify;
mod weak;

pub(crate) use access::or_panic;
pub use arguments::{IntoName, IntoOuter};
pub use array::{FUObjectArray, FUObjectItem, ObjectArray, ObjectItem};
pub(crate) use burial::Remains;
pub use burial::Tombstone;
pub use counts::Strong;
pub use defer::defer;
pub(crate) use destroy::Condemned;
pub(crate) use extras::Tie;
pub(crate) use heap::{Gate, Heap, OnExit, ignoring_panic};
pub use iterate::{Outcome, Visitor, VisitorMut, for_each, for_each_mut, objects, try_for_each, try_for_each_mut};
pub use listeners::{Event, Events, ListenerId, add_listener, remove_listener};
pub(crate) use naming::Naming;
pub use package::{Package, create_package, transient_package};
pub(crate) use paths::path_separator;
pub use paths::{find_by_path, find_object};
pub use pools::{autorelease_pool, drain_autorelease_pool};
pub use record::ObjectFlags;
pub(crate) use record::Status;
pub(crate) use references::{ContentsCache, Remap, Step, for_each_leaf, leaf_target};
pub use soft::Soft;
pub(crate) use stock::Stock;
#[cfg(feature = "package")]
pub(crate) use table::Fields;
pub(crate) use table::{
    CHUNK_SLOTS, Chunk, Hints, Lease, NO_INDEX, Reader, Slot, Writer, with_entered_heap, with_heap,
};
pub use table::{Realm, Ref, RefMut};
pub(crate) use tree::Siblings;
pub use weak::Weak;
