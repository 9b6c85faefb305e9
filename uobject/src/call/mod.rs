//! Virtual calls, calls by name, and delegates, which make those on an event.

mod arguments;
mod command;
mod delegate;
mod dynamic;
mod failures;
mod function;
mod overrides;
#[doc(hidden)]
pub mod private;
mod receivers;
mod registry;
mod this;

pub use arguments::Arguments;
pub use delegate::{Delegate, Subscription};
pub(crate) use failures::{keep_failure, take_failure};
pub use function::Function;
pub use this::{Inherited, This};
