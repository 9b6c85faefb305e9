//! Going back to an earlier state of a whole realm, and telling whether two realms agree.
#![forbid(unsafe_code)]

mod checkpoint;
mod checksum;
mod content;
mod dump;

pub use checkpoint::Checkpoint;
pub use checksum::checksum;
pub use dump::{Difference, Dump};
