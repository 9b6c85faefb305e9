//! The frame loop: a tree of [`Node`]s, the [`Scheduler`] that updates them, and the [`Director`] that runs both.
//!
//! Each realm has one director and one scheduler, so their functions work from any callback.
//!
//! ```
//! use uobject::frame::{Director, Node, Update};
//! use uobject::prelude::*;
//!
//! #[uclass(implements(Update))]
//! struct Spark {
//!     #[base]
//!     node: Node,
//!     age: f32,
//! }
//!
//! impl Update for Spark {
//!     fn update(&mut self, this: Obj<Node>, delta: f32) -> uobject::Result<()> {
//!         self.age += delta;
//!         if self.age >= 1.0 {
//!             this.remove_from_parent();
//!         }
//!         Ok(())
//!     }
//! }
//!
//! let (scene, spark) = (create::<Node>()?, create::<Spark>()?);
//! scene.add_child(spark)?;
//! Director::run_scene(scene)?;
//! for _ in 0..3 {
//!     Director::step(0.5)?;
//! }
//! assert!(!spark.is_alive());
//! # uobject::Result::<()>::Ok(())
//! ```
#![forbid(unsafe_code)]

mod backend;
mod backlog;
mod between;
mod by_slot;
mod children;
mod director;
mod draw;
mod lifecycle;
mod moment;
mod node;
mod observers;
mod overrides;
mod posted;
mod scenes;
mod scheduler;
mod schedules;
mod state;
mod timers;
mod tree;
mod updates;
mod waits;

pub use backend::{Backend, Canvas, Headless};
pub use director::Director;
pub(crate) use moment::Moment;
pub use node::{Draw, Enter, Exit, Node, Update};
pub use observers::{FrameEvent, ObserverId};
pub use overrides::NodeMethodsMut;
pub(crate) use overrides::schedule_new_updates;
pub use posted::Poster;
pub use scheduler::Scheduler;
pub use timers::Timer;
