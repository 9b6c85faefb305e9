#![forbid(unsafe_code)]

mod completion;
mod console;
mod output;
mod snapshots;
mod tools;
mod world;
