//! Undo for ordinary Rust code, and templates whose edits reach their instances.
//!
//! A [`History`] records all that happens inside a transaction. [`Obj::edit`](crate::Obj::edit) and
//! the methods beside it change a template together with the objects that follow it.
//!
//! ```
//! # use uobject::prelude::*;
//! # #[uclass] struct Actor { health: f32 }
//! let boss = new_object::<Actor>(None, "Boss", None)?;
//! let mut history = History::new();
//! history.transact("Heal and remove", || {
//!     boss.borrow_mut().health = 500.0;
//!     boss.destroy()
//! })?;
//! history.undo()?;
//! assert_eq!(boss.borrow().health, 0.0);
//! # uobject::Result::<()>::Ok(())
//! ```
#![forbid(unsafe_code)]

mod history;
mod prefab;
mod undo;

pub use history::History;
pub use undo::{Step, atomically};
