//! The panel of properties.

mod controls;
mod edits;
mod fields;
mod pickers;
mod rows;

use std::any::TypeId;
use std::collections::{HashMap, HashSet};
use std::fmt;

use egui::{Id, Label, Response, RichText, ScrollArea, Ui};
use uobject::edit::History;
use uobject::reflect::{Reflect, Value};
use uobject::{Obj, Object};
use uobject_panel::{self as panel, Action, Row};

use self::edits::Edits;
use self::pickers::Picker;
use crate::widgets::{prefab_of, small_button};

/// Room for a label, a reference and their buttons.
const MIN_WIDTH: f32 = 280.0;

type Editor = Box<dyn FnMut(&mut Ui, &mut dyn Value, &Row) -> Response + Send>;

/// Shows and edits the properties that the selected objects share.
#[derive(Default)]
pub struct Details {
    editors: HashMap<TypeId, Editor>,
    /// The paths of the open rows. They stay open for the next selection.
    open: HashSet<String>,
    /// The first shown element of each long container.
    starts: HashMap<String, usize>,
    picker: Option<Picker>,
    edits: Edits,
}

/// The state of one call of `show`.
struct Pass<'a> {
    details: &'a mut Details,
    objects: &'a [Obj<Object>],
    /// Differs for each selection, so that no widget hands its state to another object's.
    id: Id,
    /// Where the column of labels ends.
    divider: f32,
    /// The object that the user has asked to see next.
    followed: Option<Obj<Object>>,
}

impl Details {
    /// Draws every value of type `T` with `editor`, wherever it lies.
    ///
    /// `editor` changes a copy of the first object's value. If its response has [`changed`](Response::changed), all
    /// selected objects get that copy, by the usual rules. All changes of one drag, or of one stay in a text field,
    /// are one undo step.
    #[must_use]
    pub fn with_editor<T: Reflect>(
        mut self,
        mut editor: impl FnMut(&mut Ui, &mut T, &Row) -> Response + Send + 'static,
    ) -> Details {
        let typed = move |ui: &mut Ui, value: &mut dyn Value, row: &Row| {
            editor(ui, value.downcast_mut().expect("editors are found by the value's type"), row)
        };
        self.editors.insert(TypeId::of::<T>(), Box::new(typed));
        self
    }

    /// Draws the panel. Each edit is one step of `history`, and following a reference changes `selection`.
    pub fn show(&mut self, ui: &mut Ui, selection: &mut Vec<Obj<Object>>, history: &mut History) {
        let objects = Vec::from_iter(selection.iter().copied().filter(Obj::is_alive));
        self.edits.begin(&objects);
        // Or a side panel would shrink while nothing is selected.
        ui.set_min_width(ui.available_width().max(MIN_WIDTH));
        let id = ui.scope_id().with(&objects);
        let divider = ui.cursor().left() + (0.4 * ui.available_width()).min(220.0);
        let mut pass = Pass { details: self, objects: &objects, id, divider, followed: None };
        if objects.is_empty() {
            pass.details.edits.show_refusal(ui, "");
            ui.weak(if selection.is_empty() { "Nothing is selected." } else { "The selected object is gone." });
        } else {
            pass.heading(ui);
            ScrollArea::vertical().id_salt("details").auto_shrink(false).show(ui, |ui| pass.properties(ui));
        }
        if let Some(object) = pass.followed {
            *selection = vec![object];
            ui.ctx().request_repaint();
        }
        self.edits.finish(ui.ctx(), history);
    }
}

impl Pass<'_> {
    fn heading(&mut self, ui: &mut Ui) {
        let (first, count) = (self.objects[0], self.objects.len());
        let title = if count == 1 { first.name_text() } else { format!("{count} objects") };
        ui.horizontal(|ui| {
            ui.add(Label::new(RichText::new(title).heading()).truncate());
            if let Ok(class) = panel::common_class(self.objects) {
                ui.weak(class.name());
            }
        });
        let prefab = prefab_of(first);
        if let Some(prefab) = prefab.filter(|_| self.objects.iter().all(|object| object.archetype() == prefab)) {
            let is_overridden = panel::row(self.objects, "").is_ok_and(|row| row.is_overridden);
            ui.horizontal(|ui| {
                ui.weak("Follows");
                if ui.link(prefab.name_text()).accessible_name("Show the prefab").clicked() {
                    self.followed = Some(prefab);
                }
                for (label, action) in [("Revert all", Action::Revert), ("Apply all", Action::Apply)] {
                    if ui.add_enabled_ui(is_overridden, |ui| small_button(ui, label, label)).inner.clicked() {
                        self.details.edits.push("", action);
                    }
                }
            });
        }
        self.details.edits.show_refusal(ui, "");
        ui.separator();
    }
}

impl fmt::Debug for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Details").field("open", &self.open).finish_non_exhaustive()
    }
}
