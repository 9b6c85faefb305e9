//! The one door through which every change goes, and what stands behind it.
//!
//! A change has an object and a [cause](crate::ChangeCause). The door tells the collector, the package's dirty flag,
//! the journal, observers and the template engine. An object that none of them has `ARMED` passes it for one bit.
#![forbid(unsafe_code)]

mod attachments;
mod batch;
mod cursor;
mod door;
mod inheritance;
mod journal;
mod life;
mod news;
mod observers;
mod reconnect;
mod rename;
mod restore;
mod softs;
mod stored;

pub use attachments::Attachment;
pub(crate) use attachments::OnRestore;
pub(crate) use attachments::{all_of as attachments_of, attach_copies, clear_attachments, copy_attachments};
pub use batch::Batch;
pub use cursor::{ChangeCursor, Touched};
pub(crate) use door::{
    Extent, assign, assign_member, created, install, is_creation_watched, nest, unnoticed_creation, will_change,
    will_create, write_at,
};
#[cfg(feature = "frame")]
pub(crate) use door::{apply_edit, is_recorded};
pub(crate) use inheritance::{
    Arrival, Exempt, Fate, Identity, Inheritance, Link, LostParts, Pin, Rank, Restructuring, Standing,
};
pub(crate) use journal::{
    Attempt, Broadcasts, Direction, Owner, cause, defer_revocably, derived, in_own_phase, note_handed_up, note_link,
    note_parts, note_recycling, record_for, record_in_step, recording_label, renumber_moments, supersede, transaction,
    unrecorded, will_edit, with_cause,
};
pub use journal::{Reversible, Step, record};
pub(crate) use life::{bury, destroy, destroy_for_good, revive, toggle_flags};

pub(crate) use observers::note_reshaped;
pub use observers::{Event, Events, ListenerId, add_class_listener, add_listener, remove_listener};
#[cfg(feature = "frame")]
pub(crate) use observers::{add_own_listener, note_new_parent};
pub(crate) use reconnect::{forget_needless_absentees, reconnect};
pub(crate) use rename::{check_move, free_name, free_name_like, names_like, rename};
pub(crate) use restore::{Restoring, check_at_rest, check_no_work};
pub(crate) use stored::{Loader, mark_stored, note_edits, unload, will_load};
