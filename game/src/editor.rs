//! Edit mode: a property panel that works for any class, the clipboard, and the console.

use std::path::PathBuf;

use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Borders, List, ListState, Paragraph, StatefulWidget, Widget, Wrap};
use uobject::Result;
use uobject::edit::{copy_objects, paste_objects};
use uobject::frame::Node;
use uobject::inspect::Console;
use uobject::prelude::*;

use crate::enemies::Enemy;
use crate::panels::with_warnings;

/// Each key gives the text to show, if any. The undo history lasts as long as the editor.
pub struct Editor {
    package: Obj<Package>,
    /// Has the table, and the clipboard as a file, which another game can paste from.
    folder: PathBuf,
    console: Console,
    pub selected: Obj<Object>,
    row: usize,
    /// The console's line, while it is open.
    pub line: Option<String>,
}

impl Editor {
    pub const KEYS: &str = "↵ set  r revert  x cut  c copy  v paste  t table  u undo  y redo  : cmd  e play";

    pub fn new(package: Obj<Package>, folder: PathBuf) -> Editor {
        let selected = package.nested_objects().next().unwrap_or(package.erase());
        Editor { package, folder, console: Console::new(), selected, row: 0, line: None }
    }

    pub fn press(&mut self, key: KeyCode) -> Result<String> {
        if let Some(line) = self.line.take() {
            return self.type_key(line, key);
        }
        // An undo may have ended it since the last frame.
        self.select(0);
        let (object, properties) = (self.selected, self.selected.try_class()?.properties());
        let property = properties.get(self.row).map_or("", |property| property.name());
        let (history, clipboard) = (self.console.history_mut(), self.folder.join("clipboard.json"));
        match key {
            KeyCode::Left => self.select(-1),
            KeyCode::Right => self.select(1),
            KeyCode::Up => self.row = self.row.saturating_sub(1),
            KeyCode::Down => self.row += usize::from(self.row + 1 < properties.len()),
            KeyCode::Enter => self.line = Some(format!("set {object} {property} {}", object.get_text(property)?)),
            KeyCode::Char(':') => self.line = Some(String::new()),
            KeyCode::Char('r') => history.transact(&format!("revert {property}"), || object.revert(property))?,
            KeyCode::Char('c') => std::fs::write(clipboard, copy_objects(&[object])?)?,
            KeyCode::Char('x') => {
                let Some(node) = object.cast::<Node>().filter(|node| node.parent().is_some()) else {
                    return Ok(format!("{object} has no parent to remove it from"));
                };
                std::fs::write(clipboard, copy_objects(&[node])?)?;
                history.transact(&format!("cut {object}"), || Ok(node.remove_from_parent()))?;
            }
            KeyCode::Char('v') if !clipboard.exists() => return Ok("Nothing has been copied".into()),
            KeyCode::Char('v') => {
                let node = object.try_cast::<Node>()?;
                let (text, parent) = (std::fs::read_to_string(clipboard)?, node.parent().unwrap_or(node));
                let pasted = history.transact("paste", || paste_objects(&text, parent))?;
                self.selected = pasted.objects.first().copied().unwrap_or(object);
                return Ok(with_warnings(format!("Pasted {}", self.selected), &pasted.warnings));
            }
            KeyCode::Char('t') => {
                let sheet = self.folder.join("Enemies.csv");
                let warnings = history.transact("import", || uobject::table::import::<Enemy>(self.package, &sheet))?;
                return Ok(with_warnings(format!("Imported {}", sheet.display()), &warnings));
            }
            KeyCode::Char('u') => return self.console.run("undo"),
            KeyCode::Char('y') => return self.console.run("redo"),
            _ => {}
        }
        Ok(String::new())
    }

    fn type_key(&mut self, mut line: String, key: KeyCode) -> Result<String> {
        let mut answer = String::new();
        match key {
            KeyCode::Enter => return self.console.run(&line),
            KeyCode::Esc => return Ok(answer),
            KeyCode::Char(letter) => line.push(letter),
            KeyCode::Backspace => _ = line.pop(),
            KeyCode::Tab => match &self.console.complete(&line)[..] {
                [only] => line = format!("{only} "),
                several => {
                    answer = Vec::from_iter(several.iter().filter_map(|line| line.rsplit(' ').next())).join("  ")
                }
            },
            _ => {}
        }
        self.line = Some(line);
        Ok(answer)
    }

    /// Moves through the package's objects, or to the first if the selected one has left it.
    fn select(&mut self, step: isize) {
        let all: Vec<_> = self.package.nested_objects().collect();
        let now = all.iter().position(|&object| object == self.selected);
        let next = now.map_or(0, |now| (now as isize + step).rem_euclid(all.len() as isize) as usize);
        self.selected = all.get(next).copied().unwrap_or(self.package.erase());
        self.row = self.row.min(self.selected.class().properties().len().saturating_sub(1));
    }

    /// Shows the selected object's properties, and marks those that differ from its archetype's.
    pub fn draw(&mut self, area: Rect, screen: &mut Buffer) -> Result<()> {
        self.select(0);
        let (object, properties) = (self.selected, self.selected.class().properties());
        let (mut rows, in_package) = (Vec::new(), format!("{}.", self.package));
        for name in properties.iter().map(|property| property.name()) {
            let is_override = object.is_overridden(name)?;
            let value = object.get_text(name)?.replace(&in_package, "");
            let row = Line::from(format!("{}{name:<15}{value}", if is_override { '*' } else { ' ' }));
            rows.push(if is_override { row.light_yellow() } else { row });
        }
        let archetype = object.archetype().unwrap_or_default().name();
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .title(format!(" {}: {} ", object.name(), object.class()).bold())
            .title_bottom(format!(" follows {archetype} "));
        let [list, detail] = block.inner(area).layout(&Layout::vertical([Constraint::Fill(1), Constraint::Length(4)]));
        block.render(area, screen);
        let mut state = ListState::default().with_selected(Some(self.row));
        StatefulWidget::render(List::new(rows).highlight_style(Style::new().reversed()), list, screen, &mut state);
        if let Some(property) = properties.get(self.row) {
            let about = Paragraph::new(property.meta().docs().replace('\n', " ")).wrap(Wrap { trim: true });
            about
                .block(Block::new().borders(Borders::TOP).title(format!("─ {} ", property.ty())))
                .dim()
                .render(detail, screen);
        }
        Ok(())
    }
}
