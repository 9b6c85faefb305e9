//! Swarm: a small terminal game that uses every part of `uobject`.
//!
//! `actors`, `hero`, `enemies` and `arena` are the game's classes. `game` is the frame loop's back end, `panels` draws
//! what is around the arena, and `editor` is the edit mode, whose property panel and console work for any class.
#![forbid(unsafe_code)]

mod actors;
mod arena;
mod editor;
mod enemies;
mod game;
mod hero;
mod panels;

pub use game::Game;
