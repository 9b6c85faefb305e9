//! The panel's model, through its public API.

mod edits;
mod objects;
mod outline;
mod rows;
mod support;
