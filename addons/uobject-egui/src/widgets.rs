//! Small pieces that the widgets share.

use std::iter::successors;

use egui::collapsing_header::paint_default_icon;
use egui::text::{CCursor, CCursorRange};
use egui::{Button, Context, Id, Label, Response, RichText, Role, Sense, TextEdit, Ui, UiBuilder, WidgetInfo, vec2};
use uobject::{Obj, Object, ObjectFlags};
use uobject_panel::Search;

/// How many objects a search looks at in each frame.
const SEARCH_STEP: usize = 5000;

/// A row whose widgets keep their identity, and so the focus, when rows come and go above it.
pub(crate) fn line<R>(ui: &mut Ui, id: Id, contents: impl FnOnce(&mut Ui) -> R) -> R {
    ui.scope_builder(UiBuilder::new().scope_id(id), |ui| ui.horizontal(contents).inner).inner
}

/// The triangle that opens and closes a row, or a gap of its size. Says whether it was clicked.
pub(crate) fn expander(ui: &mut Ui, name: &str, is_open: Option<bool>) -> bool {
    let size = vec2(ui.spacing().icon_width, ui.spacing().interact_size.y);
    let (rect, response) =
        ui.allocate_exact_size(size, if is_open.is_some() { Sense::click() } else { Sense::hover() });
    let Some(is_open) = is_open else { return false };
    let verb = if is_open { "Close" } else { "Open" };
    response.widget_info(|| WidgetInfo::labeled(Role::DisclosureTriangle, true, format!("{verb} {name}")));
    let icon = egui::Rect::from_center_size(rect.center(), egui::Vec2::splat(ui.spacing().icon_width_inner * 1.4));
    paint_default_icon(ui, f32::from(is_open), &response.clone().with_new_rect(icon));
    response.clicked()
}

/// A small button whose tooltip and accessible name say more than its face.
pub(crate) fn small_button(ui: &mut Ui, face: &str, name: &str) -> Response {
    ui.add(Button::new(face).small()).on_hover_text(name).accessible_name(name)
}

pub(crate) fn complain(ui: &mut Ui, message: &str) {
    ui.add(Label::new(RichText::new(message).color(ui.visuals().error_fg_color)).wrap());
}

/// Does this frame's share of a search, and gives a line that says how it stands.
pub(crate) fn advance(context: &Context, search: &mut Search, shown: usize) -> Option<String> {
    if !search.advance(SEARCH_STEP) {
        context.request_repaint();
        return Some("Searching…".to_owned());
    }
    match search.count() {
        0 => Some("Nothing found".to_owned()),
        count if count > shown => Some(format!("The best {shown} of {count}")),
        _ => None,
    }
}

/// Focuses a text field so that the first key replaces its text.
pub(crate) fn focus_with_all_selected(context: &Context, id: Id, text: &str) {
    context.memory_mut(|memory| memory.request_focus(id));
    let mut state = TextEdit::load_state(context, id).unwrap_or_default();
    state.cursor.set_char_range(Some(CCursorRange::two(CCursor::default(), CCursor::new(text.chars().count()))));
    TextEdit::store_state(context, id, state);
}

/// The template that an object follows, unless that only holds its class's defaults.
pub(crate) fn prefab_of(object: Obj<Object>) -> Option<Obj<Object>> {
    let is_default = |object: Obj<Object>| object.flags().contains(ObjectFlags::CLASS_DEFAULT_OBJECT);
    object.archetype().filter(|&template| !successors(Some(template), Obj::outer).any(is_default))
}
