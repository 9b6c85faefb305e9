//! Classes that are made at run time.

mod calls;
mod defining;
mod files;
mod ordinary;
mod past;
mod realms;
mod redefining;
mod support;
mod types;
