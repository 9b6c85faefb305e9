//! Mark a property, and clients have it.
//!
//! A [`Server`] watches its realm and sends what changes. A [`Client`] keeps copies of the objects in its own realm.
//! Neither knows a socket: they take and give packets, which a [`Link`] carries in memory and the module `udp` over
//! the network.
//!
//! ```
//! use std::time::Duration;
//! use uobject::prelude::*;
//! use uobject_net::{Client, ClientId, Conditions, Link, Options, Server};
//!
//! #[uclass]
//! struct Door {
//!     #[uproperty(replicated)]
//!     is_open: bool,
//! }
//!
//! let mut server = Server::new(Options::default())?;
//! new_object::<Door>(None, "Gate", None)?.borrow_mut().is_open = true;
//!
//! let far_away = Realm::new();
//! let mut client = far_away.enter(|| Client::new(Options::default()))?;
//! let mut link = Link::new(ClientId(1), Conditions::default());
//! let tick = Duration::from_millis(16);
//! for _ in 0..5 {
//!     server.tick(tick)?;
//!     link.carry(&mut server, &mut client, tick);
//!     client.tick(tick)?;
//! }
//! far_away.enter(|| assert!(find_object::<Door>(None, "Gate").unwrap().borrow().is_open));
//! # uobject::Result::<()>::Ok(())
//! ```
//!
//! The repository's `docs/addons/replication.md` has the rules and the limits.
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

mod calls;
mod client;
mod data;
mod error;
mod link;
mod mailbox;
mod options;
mod ownership;
mod protocol;
mod referrers;
mod schema;
mod screen;
mod server;
mod shared;
mod statistics;
#[cfg(feature = "udp")]
pub mod udp;
mod wire;

pub use calls::{call_remote, caller, is_client, is_replaying};
pub use client::{Client, ClientEvent};
pub use error::{Error, Result};
pub use link::{Conditions, Link, Traffic};
pub use options::Options;
pub use ownership::{ClientId, owner, set_owner};
pub use server::{Server, ServerEvent, View};
pub use statistics::{Statistics, Usage};

#[cfg(all(doctest, feature = "udp"))]
#[doc = include_str!("../manual.md")]
struct Manual;
