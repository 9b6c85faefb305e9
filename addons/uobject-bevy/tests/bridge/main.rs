//! The plugin, in apps without a window.

mod levels;
mod mirrors;
mod support;
mod systems;
