//! Virtual calls, calls by name, and delegates, which make those on an event.

mod arguments;
mod caller;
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
pub use caller::Caller;
pub use delegate::{Delegate, DelegateType, Subscription};
pub use dynamic::Call;
pub(crate) use dynamic::{Body, is_closure_running, replace_closures};
pub(crate) use failures::{keep_failure, take_failure};
pub use function::Function;
pub(crate) use registry::find_function;
pub use this::{Inherited, This};
