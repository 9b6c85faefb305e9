//! The widgets, driven by pointer and keyboard as a user drives them.

mod details;
#[path = "../../level-editor/src/editor.rs"]
mod editor;
mod level_editor;
mod outliner;
mod support;
