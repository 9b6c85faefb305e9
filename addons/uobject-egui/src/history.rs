//! The list of undo steps.

use std::cmp::Ordering;

use egui::{Button, Key, Modifiers, RichText, ScrollArea, Ui};
use uobject::Result;
use uobject::edit::History;

use crate::widgets::complain;

/// Lists the steps of a history. A click on one undoes or redoes up to it.
#[derive(Debug, Default)]
pub struct HistoryList {
    /// Why the last move stopped, and the revision at which it did.
    refusal: Option<(u64, String)>,
}

impl HistoryList {
    /// Draws the buttons Undo and Redo, and the steps with the oldest first.
    pub fn show(&mut self, ui: &mut Ui, history: &mut History) {
        let (done, undone) = (history.undo_steps().len(), history.redo_steps().len());
        let mut wanted = done;
        ui.horizontal(|ui| {
            wanted -= usize::from(ui.add_enabled(done > 0, Button::new("Undo")).clicked());
            wanted += usize::from(ui.add_enabled(undone > 0, Button::new("Redo")).clicked());
        });
        if let Some((_, message)) = self.refusal.as_ref().filter(|(revision, _)| *revision == history.revision()) {
            complain(ui, message);
        }
        let area = ScrollArea::vertical().id_salt("history").auto_shrink(false).stick_to_bottom(true);
        area.show_rows(ui, ui.spacing().interact_size.y, 1 + done + undone, |ui, visible| {
            let steps = history.undo_steps().rev().chain(history.redo_steps()).map(|step| step.label());
            for (position, label) in visible.clone().zip(["Start"].into_iter().chain(steps).skip(visible.start)) {
                let text = if position > done { RichText::new(label).weak() } else { RichText::new(label) };
                if ui.add(Button::selectable(position == done, text).truncate()).clicked() {
                    wanted = position;
                }
            }
        });
        self.go_to(ui, history, wanted);
    }

    /// Undoes on Ctrl+Z, and redoes on Ctrl+Shift+Z or Ctrl+Y, unless text is being typed or something is being
    /// dragged. Call it once a frame, also while the list is hidden.
    pub fn handle_keys(&mut self, ui: &Ui, history: &mut History) {
        if ui.ctx().text_edit_focused() || ui.ctx().dragged_id().is_some() {
            return;
        }
        let count = |modifiers, key| ui.input_mut(|input| input.count_and_consume_key(modifiers, key));
        // Ctrl+Z also matches with Shift held, so it comes last.
        let forward = count(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z) + count(Modifiers::COMMAND, Key::Y);
        let wanted = (history.undo_steps().len() + forward).saturating_sub(count(Modifiers::COMMAND, Key::Z));
        self.go_to(ui, history, wanted);
    }

    fn go_to(&mut self, ui: &Ui, history: &mut History, position: usize) {
        if position != history.undo_steps().len() {
            self.refusal = travel(history, position).err().map(|error| (history.revision(), error.to_string()));
            ui.ctx().request_repaint();
        }
    }
}

fn travel(history: &mut History, position: usize) -> Result<()> {
    let start = history.undo_steps().len();
    for _ in 0..start.abs_diff(position) {
        match position.cmp(&start) {
            Ordering::Less => history.undo()?,
            _ => history.redo()?,
        };
    }
    Ok(())
}
