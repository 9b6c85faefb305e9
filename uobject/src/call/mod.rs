//! Functions that are called by name, and delegates, which call them on an event.
#![forbid(unsafe_code)]

mod arguments;
mod command;
mod delegate;
mod function;
#[doc(hidden)]
pub mod private;
mod registry;

pub use arguments::Arguments;
pub use delegate::{Delegate, Subscription};
pub use function::Function;
