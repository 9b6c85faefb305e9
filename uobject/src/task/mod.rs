//! Async code in a realm, on any runtime.
//!
//! [`Realm::run`](crate::Realm::run) makes a future work in a realm, on whichever thread polls it. A [`Wait`] is a
//! future for something that happens there, such as a [broadcast](crate::Obj::next_broadcast).
//!
//! ```
//! use uobject::prelude::*;
//!
//! #[uclass]
//! struct Door {
//!     on_knock: Delegate<String>,
//! }
//!
//! async fn answer(realm: &Realm, door: Obj<Door>) -> uobject::Result<String> {
//!     realm.run(async {
//!         let visitor = door.next_broadcast(|door| &mut door.on_knock).await?;
//!         Ok(format!("{visitor} is at {door}"))
//!     })
//!     .await
//! }
//! ```
#![forbid(unsafe_code)]

mod objects;
mod run;
mod signal;
mod wait;

pub use run::Task;
pub(crate) use run::tidy_up;
pub(crate) use signal::{Promises, Signal};
pub use wait::Wait;
