//! Look into a running program, and edit it, from a browser or a script.
//!
//! ```no_run
//! uobject_remote::serve()?; // prints http://127.0.0.1:15703/?token=…
//! uobject::frame::Director::run()?;
//! # uobject::Result::<()>::Ok(())
//! ```
//!
//! The address serves the inspector's page, and answers JSON-RPC requests. A thread of its own does the HTTP. All that
//! touches an object runs on the program's thread between two frames, within a [budget](Options::budget). A program
//! that has no [`Director`](uobject::frame::Director) calls [`Inspector::poll`].
//!
//! The manual's page `docs/addons/live-inspector.md` describes the protocol.
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

/// Builds an error from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        uobject::Error::new(uobject::ErrorKind::$kind, format!($($message)*))
    };
}

mod endpoint;
mod inspector;
mod listing;
mod methods;
mod options;
mod page;
mod queue;
mod rpc;
mod server;
mod session;
mod survey;

pub use endpoint::Endpoint;
pub use inspector::{Inspector, serve};
pub use options::Options;

#[cfg(doctest)]
#[doc = include_str!("../manual.md")]
struct Manual;
