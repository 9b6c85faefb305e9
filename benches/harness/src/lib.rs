//! What both sides of the benchmark share: the workloads, the measuring, and the runner with its tables.
//!
//! A [`Case`] is one piece of work done by one library, in a process of its own. A [`Row`] of the table compares
//! figures that cases have recorded.

pub mod allocations;
mod ballast;
pub mod build_time;
mod case;
mod cli;
pub mod game;
pub mod measure;
mod plan;
mod results;
mod runner;
pub mod side;
pub mod store;
mod table;
pub mod workload;

pub use case::{Case, Sample};
pub use cli::main;
pub use plan::{Figure, Plan, Row, Section, Size, Unit};
