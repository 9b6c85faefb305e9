//! The layout of rows: categories, labels, menus, buttons and pages.

use egui::{Align, Button, DragValue, Label, Layout, Rangef, Rect, Response, RichText, Sense, Ui, vec2};
use uobject_panel::{self as panel, Action, Control, Place, Row};

use super::Pass;
use super::fields::Field;
use crate::widgets::{complain, expander, line, small_button};

/// How many elements of a container are shown at a time.
const PAGE: usize = 50;

impl Pass<'_> {
    /// Those without a category come first, and the categories in the order in which they first appear.
    pub(super) fn properties(&mut self, ui: &mut Ui) {
        let rows = match panel::rows(self.objects, "", 0..usize::MAX) {
            Ok(rows) => rows,
            Err(error) => return complain(ui, &error.to_string()),
        };
        let mut categories = vec![None];
        for row in &rows {
            if !categories.contains(&row.category) {
                categories.push(row.category);
            }
        }
        for category in categories {
            if let Some(name) = category {
                ui.add_space(ui.spacing().item_spacing.y);
                ui.strong(name);
            }
            rows.iter().filter(|row| row.category == category).for_each(|row| self.row(ui, row, 0));
        }
    }

    fn row(&mut self, ui: &mut Ui, row: &Row, depth: usize) {
        let takes_keys = matches!(row.control, Control::Map | Control::Set) && !row.is_read_only;
        let can_open = (row.children > 0 || takes_keys) && !self.has_editor(row);
        let is_open = can_open.then(|| self.details.open.contains(&row.path));
        line(ui, self.id.with(&row.path), |ui| {
            ui.add_space(depth as f32 * ui.spacing().icon_width);
            if expander(ui, &row.path, is_open) && !self.details.open.remove(&row.path) {
                self.details.open.insert(row.path.clone());
            }
            let size = vec2((self.divider - ui.cursor().left()).max(30.0), ui.spacing().interact_size.y);
            let along = Layout::left_to_right(Align::Center);
            ui.allocate_ui_with_layout(size, along, |ui| {
                ui.set_min_size(size);
                self.label(ui, row);
            });
            // The control takes the width that the buttons leave.
            ui.allocate_ui_with_layout(
                vec2(ui.available_width(), size.y),
                Layout::right_to_left(Align::Center),
                |ui| {
                    self.buttons(ui, row);
                    let id = self.id.with((&row.path, "control"));
                    ui.scope_builder(egui::UiBuilder::new().scope_id(id).layout(along), |ui| self.control(ui, row));
                },
            );
        });
        self.details.edits.show_refusal(ui, &row.path);
        if is_open == Some(true) {
            self.rows_below(ui, row, depth + 1);
            if takes_keys {
                line(ui, self.id.with((&row.path, "new key")), |ui| {
                    ui.add_space((depth + 2) as f32 * ui.spacing().icon_width + ui.spacing().item_spacing.x / 2.0);
                    self.field(ui, row, Field::NewKey);
                });
            }
        }
    }

    fn rows_below(&mut self, ui: &mut Ui, row: &Row, depth: usize) {
        let last = row.children.saturating_sub(1);
        let mut start = 0;
        if row.children > PAGE {
            start = self.details.starts.get(&row.path).map_or(0, |&start| start.min(last));
            line(ui, self.id.with((&row.path, "pager")), |ui| {
                ui.add_space((depth + 1) as f32 * ui.spacing().icon_width);
                if small_button(ui, "<", &format!("Previous page of {}", row.path)).clicked() {
                    start = start.saturating_sub(PAGE);
                }
                ui.add(DragValue::new(&mut start).range(0..=last))
                    .accessible_name(format!("First shown of {}", row.path));
                ui.weak(format!("to {}", last.min(start + PAGE - 1)));
                if small_button(ui, ">", &format!("Next page of {}", row.path)).clicked() && start + PAGE <= last {
                    start += PAGE;
                }
            });
            self.details.starts.insert(row.path.clone(), start);
        }
        match panel::rows(self.objects, &row.path, start..start + PAGE) {
            Ok(rows) => rows.iter().for_each(|row| self.row(ui, row, depth)),
            Err(error) => complain(ui, &error.to_string()),
        }
    }

    fn label(&mut self, ui: &mut Ui, row: &Row) {
        if row.place == Place::Entry && !row.is_read_only {
            return self.field(ui, row, Field::Key);
        }
        let mut text = RichText::new(&row.label);
        if row.is_overridden {
            text = text.strong();
            let left = ui.cursor().left() - ui.spacing().item_spacing.x / 2.0;
            let bar = Rect::from_x_y_ranges(Rangef::new(left - 2.0, left), ui.max_rect().y_range().shrink(2.0));
            ui.painter().rect_filled(bar, 1.0, ui.visuals().hyperlink_color);
        }
        let label = Label::new(text).truncate().show_tooltip_when_elided(false).selectable(false).sense(Sense::click());
        let label = ui.add(label).on_hover_ui(|ui| tooltip(ui, row));
        self.menu(&label, row);
    }

    fn menu(&mut self, label: &Response, row: &Row) {
        label.context_menu(|ui| {
            let mut item = |name: &str, is_possible: bool, path: &str, action| {
                if ui.add_enabled(is_possible && !row.is_read_only, Button::new(name)).clicked() {
                    self.details.edits.push(path, action);
                }
            };
            if let Place::Element { index, length } = row.place {
                let list = row.path.rsplit_once('[').map_or("", |(list, _)| list);
                item("Move up", index > 0, &row.path, Action::MoveTo(index.saturating_sub(1)));
                item("Move down", index + 1 < length, &row.path, Action::MoveTo(index + 1));
                item("Insert before", true, list, Action::Insert(Some(index)));
            }
            if matches!(row.control, Control::List | Control::Map | Control::Set) {
                item("Clear", row.children > 0 || row.is_mixed, &row.path, Action::Clear);
            }
            // Applying to a class's defaults would change every object of the class, and no file would keep it.
            let have_prefabs = self.objects.iter().all(|&object| crate::widgets::prefab_of(object).is_some());
            item("Apply to prefab", row.is_overridden && have_prefabs, &row.path, Action::Apply);
            if ui.button("Copy path").clicked() {
                ui.ctx().copy_text(row.path.clone());
            }
        });
    }

    fn buttons(&mut self, ui: &mut Ui, row: &Row) {
        let mut button = |is_shown: bool, face: &str, verb: &str, action| {
            let is_shown = is_shown && !row.is_read_only;
            let is_clicked = is_shown && small_button(ui, face, &format!("{verb} {}", row.path)).clicked();
            if is_clicked {
                self.details.edits.push(&row.path, action);
            }
            is_clicked
        };
        button(row.is_overridden, "Revert", "Revert", Action::Revert);
        button(row.place != Place::Field, "×", "Remove", Action::Remove);
        if button(matches!(row.control, Control::List), "+", "Add to", Action::Insert(None)) {
            self.details.open.insert(row.path.clone());
            self.details.starts.insert(row.path.clone(), row.children / PAGE * PAGE);
        }
    }
}

fn tooltip(ui: &mut Ui, row: &Row) {
    ui.monospace(format!("{}: {}", row.label, row.ty));
    if !row.docs.is_empty() {
        ui.label(row.docs);
    }
    if let Control::Integer { range: Some((min, max)), .. } | Control::Float { range: Some((min, max)), .. } =
        row.control
    {
        ui.weak(match (min.is_finite(), max.is_finite()) {
            (true, true) => format!("From {min} to {max}"),
            (true, false) => format!("At least {min}"),
            _ => format!("At most {max}"),
        });
    }
    if row.is_read_only {
        ui.weak("Read-only");
    }
}
