//! Settings from Unreal's ini files: reading and layering them, filling classes from them, and saving them.
#![forbid(unsafe_code)]

mod folder;
mod ini;
mod layers;
mod merge;
mod overrides;
mod redirects;
mod report;
mod source;

pub use folder::Folders;
pub use ini::{IniFile, Operator};
pub use layers::Config;
pub use merge::Setting;
pub(crate) use redirects::Redirects;

/// Calls `f` with the current realm's config.
pub(crate) fn with_current<R>(f: impl FnOnce(&Config) -> R) -> R {
    f(&Config::new())
}
