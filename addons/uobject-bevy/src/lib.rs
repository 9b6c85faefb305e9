//! A Bevy plugin that steps a uobject realm and mirrors its objects to entities.
//!
//! [`ObjectPlugin`] owns the realm, and systems reach it through [`Objects`]. An [`ObjectLink`] ties an entity to an
//! object, a [`LevelRoot`] spawns entities for the objects of a level, and a [`Mirror`] copies chosen properties to a
//! component and back.
//!
//! ```
//! use bevy_app::App;
//! use bevy_ecs::component::Component;
//! use uobject::prelude::*;
//! use uobject_bevy::{Mirror, ObjectAppExt, ObjectLink, ObjectPlugin, Objects};
//!
//! #[uclass]
//! struct Lamp {
//!     #[uproperty(default = 60.0)]
//!     watts: f32,
//! }
//!
//! #[derive(Component, Clone, Default, PartialEq)]
//! struct Light(f32);
//!
//! let mut app = App::new();
//! app.add_plugins(ObjectPlugin::default());
//! app.add_mirror(Mirror::new(|lamp: &Lamp, light: &mut Light| light.0 = lamp.watts));
//!
//! let link = app.world().resource::<Objects>().enter(|| ObjectLink::new(new_object::<Lamp>(None, "Lamp", None)?))?;
//! let entity = app.world_mut().spawn(link).id();
//! app.update();
//! assert_eq!(app.world().get::<Light>(entity).unwrap().0, 60.0);
//! # uobject::Result::<()>::Ok(())
//! ```
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

mod level;
mod link;
mod mirror;
mod objects;
mod parts;
mod plugin;

pub use level::LevelRoot;
pub use link::{Links, ObjectLink};
pub use mirror::Mirror;
pub use objects::Objects;
pub use plugin::{ObjectAppExt, ObjectPlugin, ObjectSystems};

#[cfg(doctest)]
#[doc = include_str!("../manual.md")]
struct Manual;
