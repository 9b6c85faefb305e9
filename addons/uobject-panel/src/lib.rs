//! The model of a property panel that uobject's editors share.
//!
//! It draws nothing. It describes objects as [`rows`], lists them with [`children`] and [`Search`], and makes each
//! [`edit`] one step of a [`History`](uobject::edit::History). Everything works in the current realm, and looking
//! changes nothing.
//!
//! ```
//! use uobject::prelude::*;
//! use uobject_panel::{Action, edit, rows};
//!
//! #[uclass]
//! struct Lamp {
//!     #[uproperty(meta(range = 0..=100))]
//!     power: u8,
//! }
//!
//! let (lamp, mut history) = (new_object::<Lamp>(None, "Lamp", None)?.erase(), History::new());
//! edit(&mut history, &[lamp], "power", &Action::SetText("60".into()))?;
//! assert!(edit(&mut history, &[lamp], "power", &Action::SetText("101".into())).is_err());
//! assert_eq!(rows(&[lamp], "", 0..50)?[0].text, "60");
//! # uobject::Result::<()>::Ok(())
//! ```
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

/// Builds an error from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        uobject::Error::new(uobject::ErrorKind::$kind, format!($($message)*))
    };
}

mod action;
mod classes;
mod describe;
mod drag;
mod edit;
mod locate;
mod objects;
mod outline;
mod overrides;
mod parts;
mod row;
mod rules;
mod search;
mod text;

pub use action::Action;
pub use classes::{can_create, classes_for, common_class};
pub use describe::{full_text, row, rows, value};
pub use drag::Drag;
pub use edit::{call, edit};
pub use objects::{create, destroy, duplicate, instantiate, rename};
pub use outline::{Entry, Page, children, objects_of};
pub use row::{Control, Place, Row};
pub use search::Search;
pub use text::MAX_TEXT;

#[cfg(doctest)]
#[doc = include_str!("../manual.md")]
struct Manual;
