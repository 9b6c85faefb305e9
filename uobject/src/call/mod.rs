//! Functions called by name, and delegates.

#[doc(hidden)]
pub mod private {}
