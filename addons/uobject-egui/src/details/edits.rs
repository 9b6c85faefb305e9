//! Collecting what the user does while the rows are drawn, and carrying it out afterwards.

use egui::{Context, Id, Key, Ui};
use uobject::edit::History;
use uobject::{Obj, Object, Result};
use uobject_panel::{self as panel, Action, Drag};

use crate::widgets::complain;

#[derive(Default)]
pub(super) struct Edits {
    objects: Vec<Obj<Object>>,
    typing: Option<Typing>,
    /// Typing that has lost the focus to another field in this frame.
    left: Option<Typing>,
    gesture: Option<Gesture>,
    queued: Vec<(String, Action)>,
    refusal: Option<Refusal>,
}

/// The text of the focused field. The program's own changes leave it alone.
pub(super) struct Typing {
    id: Id,
    /// Those that were selected when it began.
    objects: Vec<Obj<Object>>,
    path: String,
    action: fn(String) -> Action,
    pub text: String,
    pub is_changed: bool,
    is_drawn: bool,
}

/// A run of edits that is one step.
struct Gesture {
    path: String,
    drag: Drag,
    next: Option<Action>,
    /// The amount of the last nudge.
    amount: f64,
    /// The text field of a custom editor that it lasts for.
    focus: Option<Id>,
    is_cancelled: bool,
}

struct Refusal {
    /// The row that shows it.
    path: String,
    message: String,
}

impl Edits {
    pub fn begin(&mut self, objects: &[Obj<Object>]) {
        if self.objects != objects {
            (self.objects, self.gesture, self.refusal) = (objects.to_vec(), None, None);
        }
    }

    pub fn push(&mut self, path: &str, action: Action) {
        self.queued.push((path.to_owned(), action));
    }

    pub fn typing(&mut self, id: Id) -> Option<&mut Typing> {
        let typing = self.typing.as_mut().filter(|typing| typing.id == id)?;
        typing.is_drawn = true;
        Some(typing)
    }

    pub fn start_typing(&mut self, id: Id, path: &str, text: String, action: fn(String) -> Action) -> &mut Typing {
        let (objects, path) = (self.objects.clone(), path.to_owned());
        self.left = self.typing.take().or(self.left.take());
        self.typing.insert(Typing { id, objects, path, action, text, is_changed: false, is_drawn: true })
    }

    /// Makes `action` the present state of the gesture on a row.
    pub fn slide(&mut self, context: &Context, path: &str, action: Action) {
        let focus = text_focus(context);
        self.gesture.take_if(|gesture| gesture.path != path || gesture.focus != focus);
        let gesture = self.gesture.get_or_insert_with(|| {
            let (path, drag) = (path.to_owned(), Drag::default());
            Gesture { path, drag, next: None, amount: 0.0, focus, is_cancelled: false }
        });
        match action {
            Action::Nudge(amount) if std::mem::replace(&mut gesture.amount, amount) == amount => {}
            _ => gesture.next = Some(action),
        }
    }

    /// Shows why the last edit of a row was refused. The empty path stands for the heading.
    pub fn show_refusal(&self, ui: &mut Ui, path: &str) {
        if let Some(refusal) = self.refusal.as_ref().filter(|refusal| refusal.path == path) {
            complain(ui, &refusal.message);
        }
    }

    pub fn finish(&mut self, context: &Context, history: &mut History) {
        let is_escaped = context.input(|input| input.key_pressed(Key::Escape));
        let has_ended = |typing: &mut Typing| {
            !(std::mem::take(&mut typing.is_drawn) && context.memory(|memory| memory.has_focus(typing.id)))
        };
        // Typed text goes first, since a click may move or remove its row.
        for typing in [self.left.take(), self.typing.take_if(has_ended)].into_iter().flatten() {
            if typing.is_changed && !is_escaped {
                let outcome = panel::edit(history, &typing.objects, &typing.path, &(typing.action)(typing.text));
                let path = if typing.objects == self.objects { typing.path } else { String::new() };
                self.report(context, path, outcome);
            }
        }
        self.advance_gesture(context, history, is_escaped);
        for (path, action) in std::mem::take(&mut self.queued) {
            let outcome = panel::edit(history, &self.objects, &path, &action);
            self.report(context, path, outcome);
        }
    }

    fn advance_gesture(&mut self, context: &Context, history: &mut History, is_escaped: bool) {
        let Some(mut gesture) = self.gesture.take() else { return };
        let outcome = match gesture.next.take() {
            _ if gesture.is_cancelled => None,
            _ if is_escaped => Some(std::mem::take(&mut gesture.drag).cancel(history)),
            // A number that is back at its start is no edit, and so no override.
            Some(Action::Nudge(0.0)) => Some(std::mem::take(&mut gesture.drag).cancel(history)),
            Some(action) => Some(gesture.drag.edit(history, &self.objects, &gesture.path, &action)),
            None => None,
        };
        gesture.is_cancelled |= is_escaped;
        if let Some(outcome) = outcome {
            self.report(context, gesture.path.clone(), outcome);
        }
        let is_typing = gesture.focus.is_some() && gesture.focus == text_focus(context);
        self.gesture = Some(gesture).filter(|_| is_typing || context.input(|input| input.pointer.any_down()));
    }

    fn report(&mut self, context: &Context, path: String, outcome: Result<()>) {
        self.refusal = outcome.err().map(|error| Refusal { path, message: error.to_string() });
        context.request_repaint();
    }
}

fn text_focus(context: &Context) -> Option<Id> {
    context.memory(|memory| memory.focused()).filter(|_| context.text_edit_focused())
}
