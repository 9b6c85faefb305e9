//! Saving and loading object graphs, in a binary format and as JSON.
//!
//! [`save_package`] and [`load_package`] are all that most programs need. [`mount`] lets packages
//! find each other, and a [`Document`] shows a file without the classes that it was saved from.
#![forbid(unsafe_code)]

mod assets;
mod document;
mod json;
mod leftovers;
mod load;
mod merge;
mod mount;
mod renames;
mod repair;
mod save;
mod save_game;
mod state;
mod trails;
mod unknown;
mod unload;
mod value;
#[cfg(feature = "watch")]
mod watch;

pub use assets::{Asset, AssetRegistry, Dependency};
pub use document::{Difference, Document, Format, StoredObject, StoredProperty, StoredReference};

pub(crate) use leftovers::Leftovers;
pub(crate) use load::paste_aside;
pub use load::{Loaded, Loading, load_package, load_package_in_background, read_package};
pub use merge::{Conflict, ConflictKind, Merged, merge_files};
pub use mount::{mount, package_file, unmount};
pub use repair::{Repair, repair_references};
pub use save::{overwrite_package, save_package, write_package};
pub use save_game::SaveGame;
pub use unknown::UnknownObject;
pub use unload::unload_package;
#[cfg(feature = "watch")]
pub use watch::{FileChange, PackageWatcher};
