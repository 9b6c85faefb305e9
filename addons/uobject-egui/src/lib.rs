//! An [`Outliner`], a [`Details`] panel and a [`HistoryList`] for uobject, as egui widgets.
//!
//! They work in the current realm, and share a selection and a [`History`](uobject::edit::History) that you own. Keep
//! each widget from frame to frame, since it holds what is open and what is being typed.
//!
//! ```
//! use uobject::prelude::*;
//! use uobject_egui::{Details, Outliner};
//!
//! let (mut outliner, mut details) = (Outliner::default(), Details::default());
//! let (mut selection, mut history) = (Vec::new(), History::new());
//! # egui::__run_test_ui(|ui| {
//! egui::Panel::left("outliner").show(ui, |ui| outliner.show(ui, None, &mut selection, &mut history));
//! egui::CentralPanel::default().show(ui, |ui| details.show(ui, &mut selection, &mut history));
//! # });
//! ```
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

mod details;
mod history;
mod outliner;
mod widgets;

pub use details::Details;
pub use history::HistoryList;
pub use outliner::Outliner;
pub use uobject_panel as panel;

#[cfg(doctest)]
#[doc = include_str!("../manual.md")]
struct Manual;
