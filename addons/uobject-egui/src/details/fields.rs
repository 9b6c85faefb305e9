//! Fields for text and numbers.
//!
//! egui's `DragValue` holds an `f64`, which cannot hold every `u64`, and drops typed text when the value changes.

use egui::{Align2, CursorIcon, Id, Role, Sense, TextEdit, TextStyle, Ui, WidgetInfo, vec2};
use uobject_panel::{self as panel, Action, Row};

use super::Pass;
use super::controls::{MIXED, shown};
use crate::widgets::focus_with_all_selected;

/// How far the pointer moves to cross a range with two ends.
const POINTS_PER_RANGE: f64 = 200.0;

/// What a text field edits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Value { is_multiline: bool },
    Key,
    NewKey,
}

impl Pass<'_> {
    fn field_id(&self, row: &Row, field: Field) -> Id {
        self.id.with((&row.path, std::mem::discriminant(&field)))
    }

    /// The text is stored when the field loses the focus, unless that is by Escape.
    pub(super) fn field(&mut self, ui: &mut Ui, row: &Row, field: Field) {
        let (start, hint, name, action): (&str, _, _, fn(String) -> Action) = match field {
            Field::Value { .. } if row.is_mixed => ("", MIXED, row.path.clone(), Action::SetText),
            Field::Value { .. } => (&row.text, "", row.path.clone(), Action::SetText),
            Field::Key => (&row.label, "", format!("Key of {}", row.path), Action::SetKey),
            Field::NewKey => ("", "New key", format!("New key of {}", row.path), Action::AddKey),
        };
        let is_value = matches!(field, Field::Value { .. });
        let is_multiline = is_value && (field == Field::Value { is_multiline: true } || start.contains('\n'));
        let id = self.field_id(row, field);
        let mut draw = |text: &mut String| {
            let edit =
                if is_multiline { TextEdit::multiline(text).desired_rows(2) } else { TextEdit::singleline(text) };
            ui.add(edit.id(id).hint_text(hint).desired_width(f32::INFINITY)).accessible_name(&name)
        };
        if let Some(typing) = self.details.edits.typing(id) {
            typing.is_changed |= draw(&mut typing.text).changed();
            return;
        }
        let mut text = start.to_owned();
        let response = draw(&mut text);
        if !(response.changed() || response.ctx.memory(|memory| memory.has_focus(id))) {
            return;
        }
        if !(is_value && row.is_cut && !row.is_mixed) {
            self.details.edits.start_typing(id, &row.path, text, action).is_changed = response.changed();
        } else if let Ok(whole) = panel::full_text(self.objects[0], &row.path) {
            // Storing the cut text would lose the rest.
            self.details.edits.start_typing(id, &row.path, whole, action);
        }
    }

    /// A number that a drag nudges and a click opens for typing.
    pub(super) fn number(&mut self, ui: &mut Ui, row: &Row, is_whole: bool, range: Option<(f64, f64)>) {
        let field = Field::Value { is_multiline: false };
        let id = self.field_id(row, field);
        let has_focus = ui.is_enabled()
            && ui.memory_mut(|memory| {
                memory.interested_in_focus(id, ui.layer_id());
                memory.has_focus(id)
            });
        if has_focus {
            if self.details.edits.typing(id).is_none() {
                focus_with_all_selected(ui.ctx(), id, &row.text);
            }
            return self.field(ui, row, field);
        }
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), ui.spacing().interact_size.y));
        let response =
            ui.interact(rect, id, Sense::click_and_drag()).on_hover_and_drag_cursor(CursorIcon::ResizeHorizontal);
        let text = shown(row, &row.text);
        response.widget_info(|| WidgetInfo::labeled(Role::SpinButton, ui.is_enabled(), &row.path));
        ui.ctx().accesskit_node_builder(id, |node| node.set_value(text));

        let range = range.filter(|(min, max)| (max - min).is_finite() && min < max);
        let (visuals, painter) = (ui.style().interact(&response), ui.painter_at(rect));
        painter.rect_filled(rect, visuals.corner_radius, visuals.weak_bg_fill);
        if let (Some((min, max)), Some(number)) = (range, text.parse().ok().filter(|number: &f64| number.is_finite())) {
            let filled =
                rect.with_max_x(rect.left() + rect.width() * ((number - min) / (max - min)).clamp(0.0, 1.0) as f32);
            painter.rect_filled(filled, visuals.corner_radius, ui.visuals().selection.bg_fill);
        }
        let font = TextStyle::Button.resolve(ui.style());
        painter.text(rect.left_center() + vec2(4.0, 0.0), Align2::LEFT_CENTER, text, font, visuals.text_color());

        if response.clicked() {
            response.request_focus();
            ui.ctx().request_repaint();
        } else if let Some(moved) = response.total_drag_delta() {
            self.details.edits.slide(ui.ctx(), &row.path, Action::Nudge(amount(moved.x.into(), is_whole, range)));
        }
    }
}

/// What a drag of so many points adds, rounded to the digits that one point changes.
fn amount(points: f64, is_whole: bool, range: Option<(f64, f64)>) -> f64 {
    let speed = range.map_or(if is_whole { 0.25 } else { 0.1 }, |(min, max)| (max - min) / POINTS_PER_RANGE);
    let decimals = if is_whole { 0.0 } else { (-speed.log10()).ceil().clamp(0.0, 15.0) };
    egui::emath::round_to_decimals(points * speed, decimals as usize)
}
