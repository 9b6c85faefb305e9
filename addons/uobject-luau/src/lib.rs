//! Luau scripts and mods for [`uobject`], with no binding code.
//!
//! ```
//! use uobject::prelude::*;
//! use uobject_luau::Scripts;
//!
//! #[uclass]
//! struct Enemy {
//!     loot: Vec<String>,
//! }
//!
//! let scripts = Scripts::new()?;
//! let enemy = scripts.eval::<Obj<Enemy>>(r#"
//!     local enemy = Enemy.new()
//!     table.insert(enemy.loot, "Key")
//!     return enemy
//! "#)?;
//! assert_eq!(enemy.borrow().loot, ["Key"]);
//! # uobject::Result::<()>::Ok(())
//! ```
//!
//! The repository's `docs/addons/scripting.md` describes what scripts can do.
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

mod builtins;
mod callbacks;
mod collect;
mod declare;
mod definitions;
mod error;
mod files;
mod folder;
mod from_luau;
mod handles;
mod members;
mod place;
mod report;
mod rules;
mod sandbox;
mod scripts;
mod to_luau;
mod types;
mod views;
mod vm;
mod watchdog;
mod wide;

pub use error::ScriptError;
pub use report::Report;
pub use sandbox::{Sandbox, Work};
pub use scripts::Scripts;

#[cfg(doctest)]
#[doc = include_str!("../manual.md")]
struct Manual;
