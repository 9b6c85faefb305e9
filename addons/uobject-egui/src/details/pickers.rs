//! Choosing objects and classes from lists.

use egui::{ComboBox, PopupCloseBehavior, TextEdit, Ui};
use uobject::reflect::Target;
use uobject::{Obj, Object};
use uobject_panel::{self as panel, Action, Row, Search};

use super::Pass;
use super::controls::shown;
use crate::widgets::advance;

const MATCHES: usize = 50;

/// The search of the reference whose list is open.
pub(super) struct Picker {
    path: String,
    query: String,
    search: Search,
}

/// Says whether the list is open.
pub(super) fn drop_down(
    ui: &mut Ui,
    row: &Row,
    text: &str,
    closing: PopupCloseBehavior,
    list: impl FnOnce(&mut Ui),
) -> bool {
    let combo = ComboBox::from_id_salt("list").width(ui.available_width()).truncate().close_behavior(closing);
    let opened = combo.selected_text(shown(row, text)).show_ui(ui, list);
    opened.response.accessible_name(&row.path);
    opened.inner.is_some()
}

impl Pass<'_> {
    pub(super) fn reference(&mut self, ui: &mut Ui, row: &Row, target: Target, object: Option<Obj<Object>>) {
        let name = object.map_or_else(|| row.text.clone(), |object| object.name_text());
        let start = |query: &str| Search::new(query, MATCHES).of_target(target);
        let is_open = drop_down(ui, row, &name, PopupCloseBehavior::CloseOnClickOutside, |ui| {
            let is_new = self.details.picker.take_if(|picker| picker.path != row.path).is_some()
                || self.details.picker.is_none();
            let new = || Picker { path: row.path.clone(), query: String::new(), search: start("") };
            let picker = self.details.picker.get_or_insert_with(new);
            let field =
                ui.add(TextEdit::singleline(&mut picker.query).hint_text("Search")).accessible_name("Search targets");
            if is_new {
                field.request_focus();
            }
            if field.changed() {
                picker.search = start(&picker.query);
            }
            let status = advance(ui.ctx(), &mut picker.search, MATCHES);
            for choice in [None].into_iter().chain(picker.search.best().iter().map(|entry| Some(entry.object))) {
                let label = choice.map_or_else(|| "None".to_owned(), |choice| choice.path());
                if ui.selectable_label(!row.is_mixed && choice == object, label).clicked() {
                    self.details.edits.push(&row.path, Action::Pick(choice));
                    ui.close();
                }
            }
            if let Some(status) = status {
                ui.weak(status);
            }
        });
        self.details.picker.take_if(|picker| !is_open && picker.path == row.path);
    }

    pub(super) fn part(&mut self, ui: &mut Ui, row: &Row, target: Target, part: Option<Obj<Object>>) {
        let present = part.map(|part| part.class());
        drop_down(ui, row, present.map_or("None", |class| class.name()), PopupCloseBehavior::CloseOnClick, |ui| {
            if ui.selectable_label(!row.is_mixed && part.is_none(), "None").clicked() {
                self.details.edits.push(&row.path, Action::Pick(None));
            }
            for class in panel::classes_for(target).into_iter().filter(|&class| panel::can_create(class)) {
                // Choosing the class that it has already keeps the part and its values.
                let is_chosen = !row.is_mixed && Some(class) == present;
                if ui.selectable_label(is_chosen, class.name()).clicked() && !is_chosen {
                    self.details.edits.push(&row.path, Action::NewPart(class));
                }
            }
        });
    }

    pub(super) fn class(&mut self, ui: &mut Ui, row: &Row, target: Target) {
        let name = uobject::find_class(&row.text).map_or(row.text.as_str(), |class| class.name());
        drop_down(ui, row, name, PopupCloseBehavior::CloseOnClick, |ui| {
            let classes = panel::classes_for(target).into_iter().map(|class| (class.name(), class.path()));
            for (name, path) in [("None", "None")].into_iter().chain(classes) {
                if ui.selectable_label(!row.is_mixed && path == row.text, name).clicked() {
                    self.details.edits.push(&row.path, Action::SetText(path.to_owned()));
                }
            }
        });
    }
}
