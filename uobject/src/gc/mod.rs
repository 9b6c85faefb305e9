//! The garbage collector, and the questions that it can answer.
#![forbid(unsafe_code)]

mod budget;
mod counting;
mod cycle;
mod explain;
mod foreign;
mod leaks;
mod mark;
mod memory;
mod pacing;
mod pauses;
mod pieces;
mod progress;
mod references;
mod roots;
mod standalone;
mod sweep;
mod weight;

pub use crate::realm::Anchor;
pub use cycle::{GcStats, collect_garbage, collect_step};
pub(crate) use explain::RootPaths;
pub use explain::{KeptAlive, why_alive};
pub use foreign::{ForeignHeap, Marks, set_foreign_heap};
pub use leaks::{Leak, LeakReport, assert_no_leaks, leak_report};
pub use memory::{ClassMemory, memory_by_class};
pub use pacing::{GcPacing, collect_paced, set_gc_pacing};
pub use pauses::{GcPause, recent_pauses};
pub(crate) use progress::Progress;
pub use references::{Reference, Via, referencers, references};
pub use roots::Root;
