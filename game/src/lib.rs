//! Swarm: a small terminal game that uses every part of `uobject`.
//!
//! `actors`, `enemies` and `arena` are the game's classes. `game` is the frame loop's back end, and
//! `editor` is a property panel and console that need to know nothing of those classes.
#![forbid(unsafe_code)]

mod actors;
mod arena;
mod editor;
mod enemies;
mod game;

pub use game::Game;
