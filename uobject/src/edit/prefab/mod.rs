//! Objects that follow an archetype: what they override, and how its edits reach them.

mod api;
mod followers;
mod late;
mod members;
mod overrides;
mod spread;
mod transfer;

pub(super) use late::LateInstances;
