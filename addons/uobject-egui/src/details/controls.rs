//! The control that fits each row.

use std::any::TypeId;

use egui::{Checkbox, Label, PopupCloseBehavior, RichText, Ui};
use uobject::reflect::{FlagNames, Kind, Type, Value, Variant};
use uobject_panel::{self as panel, Action, Control, Row};

use super::Pass;
use super::fields::Field;
use super::pickers::drop_down;

/// What a control shows where the selected objects differ.
pub(super) const MIXED: &str = "Mixed";

impl Pass<'_> {
    pub(super) fn control(&mut self, ui: &mut Ui, row: &Row) {
        if let Control::Reference { object: Some(object), .. } = row.control
            && !row.is_mixed
            && crate::widgets::small_button(ui, "Go", &format!("Go to {}", row.path)).clicked()
        {
            self.followed = Some(object);
        }
        if row.is_read_only {
            ui.disable();
        }
        if let Some(mut is_present) = row.is_present.filter(|_| !self.details.editors.contains_key(&row.ty.id())) {
            let checkbox = ui.add(Checkbox::without_text(&mut is_present));
            if checkbox.accessible_name(format!("Has {}", row.path)).changed() {
                self.details.edits.push(&row.path, Action::SetPresent(is_present));
            }
            if row.is_present == Some(false) {
                ui.weak(shown(row, "None"));
                return;
            }
        }
        if let Some(ty) = self.edited_type(row) {
            return self.custom(ui, row, ty);
        }
        match row.control {
            Control::Toggle { is_on } => self.toggle(ui, row, is_on),
            Control::Integer { range, .. } => self.number(ui, row, true, range),
            Control::Float { range, .. } => self.number(ui, row, false, range),
            Control::Text { is_multiline } => self.field(ui, row, Field::Value { is_multiline }),
            Control::Choice { variants } => self.choice(ui, row, variants),
            Control::Flags { names, bits } => self.flags(ui, row, names, bits),
            Control::Reference { target, object } => self.reference(ui, row, target, object),
            Control::Part { target, object } => self.part(ui, row, target, object),
            Control::Class { target } => self.class(ui, row, target),
            _ => _ = ui.add(Label::new(RichText::new(shown(row, &row.text)).weak()).truncate()),
        }
    }

    pub(super) fn has_editor(&self, row: &Row) -> bool {
        self.edited_type(row).is_some()
    }

    /// The row's type, or that of its option's content, if it has a custom editor.
    fn edited_type(&self, row: &Row) -> Option<TypeId> {
        let content = |ty: &&Type| if let Kind::Option(content) = ty.kind() { Some(content) } else { None };
        std::iter::successors(Some(row.ty), content).map(Type::id).find(|ty| self.details.editors.contains_key(ty))
    }

    fn custom(&mut self, ui: &mut Ui, row: &Row, ty: TypeId) {
        let (Ok(mut copy), Some(editor)) =
            (panel::value(self.objects[0], &row.path), self.details.editors.get_mut(&ty))
        else {
            return;
        };
        let mut value: &mut dyn Value = &mut *copy;
        while value.ty().id() != ty {
            let Some(content) = value.child_mut(0) else { return };
            value = content;
        }
        if ui.name_inputs(&row.path, |ui| editor(ui, value, row)).changed() {
            self.details.edits.slide(ui.ctx(), &row.path, Action::Set(copy));
        }
        if row.is_mixed {
            ui.weak(MIXED);
        }
    }

    fn toggle(&mut self, ui: &mut Ui, row: &Row, mut is_on: bool) {
        let checkbox = ui.add(Checkbox::without_text(&mut is_on).indeterminate(row.is_mixed));
        if checkbox.accessible_name(&row.path).changed() {
            self.details.edits.push(&row.path, Action::Set(Box::new(is_on || row.is_mixed)));
        }
    }

    fn choice(&mut self, ui: &mut Ui, row: &Row, variants: &[Variant]) {
        drop_down(ui, row, &row.text, PopupCloseBehavior::CloseOnClick, |ui| {
            for name in variants.iter().map(Variant::name) {
                let is_chosen = !row.is_mixed && name == row.text;
                if ui.selectable_label(is_chosen, name).clicked() && !is_chosen {
                    self.details.edits.push(&row.path, Action::SetVariant(name.to_owned()));
                }
            }
        });
    }

    fn flags(&mut self, ui: &mut Ui, row: &Row, names: FlagNames, set: u128) {
        drop_down(ui, row, &row.text, PopupCloseBehavior::CloseOnClickOutside, |ui| {
            for (name, bits) in names.iter().filter(|&(_, bits)| bits != 0) {
                let mut is_on = set & bits == bits;
                if ui.checkbox(&mut is_on, name).changed() {
                    self.details.edits.push(&row.path, Action::SetFlags { bits, is_on });
                }
            }
        });
    }
}

pub(super) fn shown<'t>(row: &Row, text: &'t str) -> &'t str {
    if row.is_mixed { MIXED } else { text }
}
