//! The tree of objects.

use std::collections::{HashMap, HashSet};
use std::iter::successors;

use egui::{Button, Key, Label, Modifiers, Response, RichText, ScrollArea, TextEdit, Ui};
use uobject::edit::History;
use uobject::{Obj, Object, ObjectFlags, Result};
use uobject_panel::{self as panel, Entry, Search};

use crate::widgets::{advance, complain, expander, focus_with_all_selected, line, prefab_of, small_button};

/// How many objects of one outer, or matches of a search, are listed at a time.
const PAGE: usize = 200;

type Outer = Option<Obj<Object>>;

/// Shows a tree of objects, in which the user searches, selects, renames, duplicates and deletes.
#[derive(Debug, Default)]
pub struct Outliner {
    open: HashSet<Obj<Object>>,
    /// For each outer, the objects of the pages that have been turned.
    turned: HashMap<Outer, Vec<Vec<Obj<Object>>>>,
    query: String,
    /// With the root and the history's revision that it was started for.
    search: Option<(Outer, u64, Search)>,
    /// Where a range that is selected with Shift starts.
    anchor: Outer,
    /// The selected object whose outers have been opened.
    revealed: Outer,
    renaming: Option<Renaming>,
    refusal: Option<String>,
}

#[derive(Debug)]
struct Renaming {
    object: Obj<Object>,
    text: String,
    wants_focus: bool,
}

struct Line {
    depth: usize,
    content: Content,
}

enum Content {
    Object(Entry),
    /// The buttons below a page of an outer's objects.
    Pager {
        outer: Outer,
        page: Vec<Obj<Object>>,
        has_more: bool,
    },
}

impl Line {
    fn object(&self) -> Outer {
        if let Content::Object(entry) = &self.content { Some(entry.object) } else { None }
    }
}

enum Command {
    Select(Obj<Object>),
    StartRenaming(Obj<Object>),
    Duplicate,
    Delete,
}

impl Outliner {
    /// Draws the objects inside `root`, or all packages for `None`. A command is one step of `history`.
    pub fn show(&mut self, ui: &mut Ui, root: Outer, selection: &mut Vec<Obj<Object>>, history: &mut History) {
        let field = TextEdit::singleline(&mut self.query).hint_text("Search").desired_width(f32::INFINITY);
        let field = ui.add(field).accessible_name("Search objects");
        if field.changed() {
            self.search = None;
        }
        self.reveal(selection.last().copied());
        let lines = if self.query.trim().is_empty() { self.tree(root) } else { self.matches(ui, root, history) };
        let mut commands = Vec::new();
        if self.search.is_some() && field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            commands.extend(lines.first().and_then(Line::object).map(Command::Select));
        }
        self.refusal.iter().for_each(|message| complain(ui, message));

        let (selected, mut is_typing) = (HashSet::<_>::from_iter(selection.iter().copied()), false);
        let area = ScrollArea::vertical().id_salt("outliner").auto_shrink(false);
        let list = area.show_rows(ui, ui.spacing().interact_size.y, lines.len(), |ui, visible| {
            for Line { depth, content } in &lines[visible] {
                let indent = *depth as f32 * ui.spacing().indent;
                match content {
                    Content::Object(entry) => line(ui, ui.scope_id().with(entry.object), |ui| {
                        ui.add_space(indent);
                        self.expander(ui, entry);
                        match self.renaming.as_mut().filter(|renaming| renaming.object == entry.object) {
                            Some(renaming) => is_typing = renaming.field(ui),
                            None => name(ui, entry, selected.contains(&entry.object), &mut commands),
                        }
                    }),
                    Content::Pager { outer, page, has_more } => line(ui, ui.scope_id().with(("pager", outer)), |ui| {
                        ui.add_space(indent + ui.spacing().indent);
                        self.pager(ui, *outer, page, *has_more);
                    }),
                }
            }
        });
        if let Some(renaming) = self.renaming.take_if(|_| !is_typing) {
            let is_new = renaming.object.is_alive() && renaming.text != renaming.object.name_text();
            if is_new && !ui.input(|input| input.key_pressed(Key::Escape)) {
                self.report(panel::rename(history, renaming.object, renaming.text.trim()));
            }
            ui.ctx().request_repaint();
        }
        if ui.rect_contains_pointer(list.inner_rect) && !ui.ctx().text_edit_focused() {
            commands.extend(keys(ui, selection));
        }
        for command in commands {
            let outcome = self.run(command, ui.input(|input| input.modifiers), &lines, selection, history);
            self.report(outcome);
            ui.ctx().request_repaint();
        }
    }

    fn report(&mut self, outcome: Result<()>) {
        self.refusal = outcome.err().map(|error| error.to_string());
    }

    fn reveal(&mut self, selected: Outer) {
        if std::mem::replace(&mut self.revealed, selected) != selected {
            self.open.retain(Obj::is_alive);
            self.open.extend(successors(selected.and_then(|object| object.outer()), Obj::outer));
        }
    }

    fn tree(&mut self, root: Outer) -> Vec<Line> {
        let (mut lines, mut pending) = (Vec::new(), Vec::new());
        self.push_page(root, 0, &mut pending);
        while let Some(line) = pending.pop() {
            if let Some(object) = line.object().filter(|object| self.open.contains(object)) {
                self.push_page(Some(object), line.depth + 1, &mut pending);
            }
            lines.push(line);
        }
        lines
    }

    /// Pushes the last line first.
    fn push_page(&self, outer: Outer, depth: usize, pending: &mut Vec<Line>) {
        let before = self.turned.get(&outer).and_then(|pages| pages.last());
        let panel::Page { entries, has_more, .. } = panel::children(outer, before.map_or(&[], |page| page), PAGE);
        if has_more || before.is_some() {
            let page = entries.iter().map(|entry| entry.object).collect();
            pending.push(Line { depth, content: Content::Pager { outer, page, has_more } });
        }
        pending.extend(entries.into_iter().rev().map(|entry| Line { depth, content: Content::Object(entry) }));
    }

    fn matches(&mut self, ui: &mut Ui, root: Outer, history: &History) -> Vec<Line> {
        self.search.take_if(|(searched, revision, _)| (*searched, *revision) != (root, history.revision()));
        let (.., search) = self.search.get_or_insert_with(|| {
            let search = Search::new(&self.query, PAGE);
            (root, history.revision(), root.into_iter().fold(search, Search::within))
        });
        if let Some(status) = advance(ui.ctx(), search, PAGE) {
            ui.weak(status);
        }
        search.best().into_iter().map(|entry| Line { depth: 0, content: Content::Object(entry) }).collect()
    }

    fn expander(&mut self, ui: &mut Ui, entry: &Entry) {
        let is_open = (entry.has_children && self.search.is_none()).then(|| self.open.contains(&entry.object));
        if expander(ui, &entry.name, is_open) && !self.open.remove(&entry.object) {
            self.open.insert(entry.object);
        }
    }

    fn pager(&mut self, ui: &mut Ui, outer: Outer, page: &[Obj<Object>], has_more: bool) {
        let turned = self.turned.entry(outer).or_default();
        if ui.add_enabled_ui(!turned.is_empty(), |ui| small_button(ui, "<", "Previous objects")).inner.clicked() {
            turned.pop();
        }
        ui.weak(format!("Page {}", turned.len() + 1));
        if ui.add_enabled_ui(has_more, |ui| small_button(ui, ">", "Next objects")).inner.clicked() {
            turned.push(page.to_vec());
        }
    }

    fn run(
        &mut self,
        command: Command,
        held: Modifiers,
        lines: &[Line],
        selection: &mut Vec<Obj<Object>>,
        history: &mut History,
    ) -> Result<()> {
        let alive = Vec::from_iter(selection.iter().copied().filter(Obj::is_alive));
        match command {
            Command::Select(object) => self.select(object, held, lines, selection),
            Command::StartRenaming(object) => {
                self.renaming = Some(Renaming { object, text: object.name_text(), wants_focus: true });
            }
            Command::Duplicate if !alive.is_empty() => *selection = panel::duplicate(history, &alive)?,
            // They stay selected, so that an undo shows them again.
            Command::Delete if !alive.is_empty() => panel::destroy(history, &alive)?,
            Command::Duplicate | Command::Delete => {}
        }
        Ok(())
    }

    fn select(&mut self, object: Obj<Object>, held: Modifiers, lines: &[Line], selection: &mut Vec<Obj<Object>>) {
        let position = |object| lines.iter().position(|line| line.object() == Some(object));
        if let (true, Some(from), Some(to)) = (held.shift, self.anchor.and_then(position), position(object)) {
            *selection = lines[from.min(to)..=from.max(to)].iter().filter_map(Line::object).collect();
            return;
        }
        let is_removed = held.command && selection.contains(&object);
        selection.retain(|&other| held.command && other != object);
        selection.extend(Some(object).filter(|_| !is_removed));
        self.anchor = Some(object);
    }
}

impl Renaming {
    /// Says whether the user is still typing.
    fn field(&mut self, ui: &mut Ui) -> bool {
        let id = ui.scope_id().with("name");
        if std::mem::take(&mut self.wants_focus) {
            focus_with_all_selected(ui.ctx(), id, &self.text);
        }
        ui.add(TextEdit::singleline(&mut self.text).id(id)).accessible_name("New name");
        ui.memory(|memory| memory.has_focus(id))
    }
}

fn name(ui: &mut Ui, entry: &Entry, is_selected: bool, commands: &mut Vec<Command>) {
    let object = entry.object;
    let button = ui.add(Button::selectable(is_selected, entry.name.as_str()).truncate());
    let button = button.on_hover_ui(|ui| _ = ui.label(object.path()));
    let kind = match prefab_of(object) {
        Some(prefab) => RichText::new(prefab.name_text()).color(ui.visuals().hyperlink_color),
        None if entry.flags.contains(ObjectFlags::ARCHETYPE) => {
            RichText::new(format!("{} prefab", entry.class.name())).weak()
        }
        None => RichText::new(entry.class.name()).weak(),
    };
    ui.add(Label::new(kind).truncate().selectable(false));
    if button.clicked() || (button.secondary_clicked() && !is_selected) {
        commands.push(Command::Select(object));
    }
    menu(&button, object, commands);
}

fn menu(button: &Response, object: Obj<Object>, commands: &mut Vec<Command>) {
    button.context_menu(|ui| {
        for (label, key, command) in [
            ("Rename", "F2", Command::StartRenaming(object)),
            ("Duplicate", "Ctrl+D", Command::Duplicate),
            ("Delete", "Del", Command::Delete),
        ] {
            if ui.add(Button::new(label).shortcut_text(key)).accessible_name(label).clicked() {
                commands.push(command);
            }
        }
    });
}

fn keys(ui: &Ui, selection: &[Obj<Object>]) -> Option<Command> {
    let is_pressed = |modifiers, key| ui.input_mut(|input| input.consume_key(modifiers, key));
    if is_pressed(Modifiers::NONE, Key::F2) {
        selection.last().copied().filter(Obj::is_alive).map(Command::StartRenaming)
    } else if is_pressed(Modifiers::COMMAND, Key::D) {
        Some(Command::Duplicate)
    } else {
        is_pressed(Modifiers::NONE, Key::Delete).then_some(Command::Delete)
    }
}
