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

#[cfg(feature = "package")]
mod clipboard;
mod history;
mod prefab;
mod rebase;

#[cfg(feature = "package")]
pub use clipboard::{Pasted, copy_objects, paste_objects};
pub use history::History;
pub use rebase::{Swapped, make_prefab};

pub use crate::change::Step;
use crate::change::transaction;
use crate::error::Result;

/// Runs `f` so that it takes effect as a whole or not at all: an `Err` or a panic rolls back what it did.
///
/// Inside a transaction this is a nested one, for code that does not have the [`History`] at hand:
/// it joins that step, and a failure rolls back only its own part. Outside one it leaves no step,
/// and still tells hooks and listeners what changed. It cannot roll back writes through a guard
/// that was open before it began.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Bag { gold: u32, items: Vec<String> }
/// let bag = new_object::<Bag>(None, "Bag", None)?;
/// let filled = uobject::edit::atomically(|| {
///     bag.set("gold", 70)?;
///     bag.set_text("items", "(Key, Rope") // The text is cut short.
/// });
/// assert!(filled.is_err() && bag.borrow().gold == 0);
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// What `f` returns.
pub fn atomically<R>(f: impl FnOnce() -> Result<R>) -> Result<R> {
    crate::realm::with_objects(|_| {
        crate::template::install();
        let (result, ended) = transaction::run(None, "", f)?;
        ended.announce();
        Ok(result)
    })
}

/// All or nothing, and other objects follow only the result.
fn as_one_edit<R>(change: impl FnOnce() -> Result<R>) -> Result<R> {
    atomically(|| crate::template::try_hold(Default::default(), change))
}
