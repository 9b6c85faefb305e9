//! The protocol, the server and the frame loop. The page's tests are in `tests/browser` of the repository.

mod edits;
mod frames;
mod lists;
mod protocol;
mod server;
mod support;
