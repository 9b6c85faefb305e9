//! Settings from Unreal's ini files: reading and layering them, filling classes from them, and saving them.
#![forbid(unsafe_code)]

pub(crate) mod align;
mod based_on;
mod bind;
mod folder;
mod ini;
mod layers;
mod merge;
mod overrides;
mod realm;
mod redefined;
mod redirects;
mod report;
mod save;
mod source;
mod update;
#[cfg(feature = "watch")]
mod watch;

pub use folder::Folders;
pub use ini::{IniFile, Operator};
pub use layers::Config;
pub use merge::Setting;

pub(crate) use realm::with_current;
pub use realm::{current_config, reload_config, set_config};
pub(crate) use redefined::{apply_to_default, own_value, rebind, set_unconfigured, unconfigured};
pub(crate) use redirects::{Redirects, Use};
#[cfg(feature = "watch")]
pub use watch::ConfigWatcher;
