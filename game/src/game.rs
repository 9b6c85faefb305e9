//! The frame loop's back end: keys, the ini file and mods in, a terminal's screen out.

use std::path::{Path, PathBuf};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Terminal;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Modifier, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Clear, Paragraph, Widget};
use uobject::config::ConfigWatcher;
use uobject::frame::{Backend, Canvas, Director, FrameEvent};
use uobject::prelude::*;
use uobject::{Error, ErrorKind, Result};
use uobject_luau::{Report, Scripts};

use crate::actors::{Actor, Point};
use crate::arena::{AREA, Arena};
use crate::editor::Editor;
use crate::panels::{Log, draw_census, with_warnings};

const KEYS: &str = "←↑↓→ run  space stop  e edit  s save  l load  n new game  q quit";

/// Gives the next key that has been pressed, without waiting.
type Keyboard = fn() -> Result<Option<KeyEvent>>;

/// The game, on any of ratatui's terminals.
pub struct Game<B: ratatui::backend::Backend> {
    pub terminal: Terminal<B>,
    keyboard: Keyboard,
    watcher: ConfigWatcher,
    mods: Scripts,
    folder: PathBuf,
    editor: Option<Editor>,
    log: Log,
}

/// Only an I/O error ends [`Game::run`].
fn terminal_error(error: impl std::error::Error) -> Error {
    std::io::Error::other(error.to_string()).into()
}

impl<B: ratatui::backend::Backend> Game<B> {
    /// Starts a game in the current realm. It reads `Game.ini` and `mods` in `folder`, and saves to `save.json` there.
    pub fn new(terminal: Terminal<B>, keyboard: Keyboard, folder: &Path, mut seed: u64) -> Result<Self> {
        let (mut config, ini) = (Config::new(), folder.join("Game.ini"));
        config.add_file(&ini)?;
        let mut log = Log::default();
        log.add(with_warnings(format!("Change {} while you play.", ini.display()), &set_config(config)?).into());
        // Far below the default, so that the collector can be seen at work in so small a game.
        uobject::gc::set_gc_pacing(|pacing| pacing.min_growth = 20);
        Arena::start(seed)?;
        Director::add_observer(move |event| match event {
            FrameEvent::Restarted => {
                seed = seed.wrapping_add(1);
                Arena::start(seed).and_then(|()| Arena::add_mod_prefabs())
            }
            _ => Ok(()),
        });
        let (watcher, mut mods) = (ConfigWatcher::new()?, Scripts::new()?);
        let reports = mods.load_folder(folder.join("mods"))?;
        let mut game = Game { terminal, keyboard, watcher, mods, folder: folder.into(), editor: None, log };
        game.hear_mods(reports);
        Ok(game)
    }

    /// Plays until the player quits. An error that an edit has caused leads back to the editor.
    pub fn run(mut self) -> Result<()> {
        loop {
            match Director::run_with(&mut self) {
                Err(error) if error.kind() != ErrorKind::Io => {
                    self.editor = Some(Editor::new(Arena::level()?, self.folder.clone()));
                    self.report(Err(error));
                }
                outcome => return outcome,
            }
        }
    }

    /// Acts on one key.
    pub fn press(&mut self, key: KeyEvent) {
        let typed = self.editor.as_ref().and_then(|editor| editor.line.as_ref());
        match (typed, key.code) {
            (Some(line), KeyCode::Enter) => self.log.add(Text::from(format!("> {line}")).light_cyan()),
            // A long answer stays in sight while the next line is typed.
            (Some(_), _) | (None, KeyCode::Char(':')) => {}
            (None, _) => self.log.newest = 0,
        }
        let outcome = self.act(key);
        self.report(outcome);
    }

    fn act(&mut self, key: KeyEvent) -> Result<String> {
        let head = |x, y| Arena::hero().into_iter().for_each(|hero| hero.borrow_mut().heading = Point { x, y });
        let save_file = self.folder.join("save.json");
        match (key.code, &mut self.editor) {
            (KeyCode::Char('c'), _) if key.modifiers == KeyModifiers::CONTROL => Director::end(),
            (_, Some(editor)) if editor.line.is_some() => return editor.press(key.code),
            (KeyCode::Char('q'), _) => Director::end(),
            (KeyCode::Char('e') | KeyCode::Esc, Some(_)) => self.editor = None,
            (KeyCode::Char('e'), None) => self.editor = Some(Editor::new(Arena::level()?, self.folder.clone())),
            (KeyCode::Char('s'), _) => {
                save_package(Arena::level()?, &save_file)?;
                return Ok(format!("Saved {}", save_file.display()));
            }
            (_, Some(editor)) => return editor.press(key.code),
            // The level is reloaded in place, so the scene goes on running.
            (KeyCode::Char('l'), None) => {
                let loaded = load_package(&save_file)?;
                return Ok(with_warnings(format!("Loaded {}", loaded.package()), loaded.warnings()));
            }
            (KeyCode::Char('n'), None) => Director::restart(),
            (KeyCode::Left, None) => head(-1.0, 0.0),
            (KeyCode::Right, None) => head(1.0, 0.0),
            (KeyCode::Up, None) => head(0.0, -1.0),
            (KeyCode::Down, None) => head(0.0, 1.0),
            (KeyCode::Char(' '), None) => head(0.0, 0.0),
            _ => {}
        }
        Ok(String::new())
    }

    fn hear_mods(&mut self, reports: Vec<Report>) {
        for report in reports {
            // The folder's path would fill the line.
            let text = report.to_string().replace(&format!("{}/", self.folder.display()), "");
            self.log.add(if let Report::Failed(_) = report { Text::from(text).light_red() } else { text.into() });
            if let Report::Loaded(_) = report {
                self.report(Arena::add_mod_prefabs().map(|()| String::new()));
            }
        }
    }

    fn report(&mut self, outcome: Result<String>) {
        match outcome {
            Ok(text) if text.is_empty() => {}
            Ok(text) => self.log.add(text.into()),
            Err(error) => self.log.add(Text::from(error.to_string()).light_red()),
        }
    }
}

impl<B: ratatui::backend::Backend> Backend for Game<B> {
    fn input(&mut self) -> Result<()> {
        while let Some(key) = (self.keyboard)()? {
            self.press(key);
        }
        if let Some(reload) = self.watcher.poll().transpose() {
            self.report(reload.map(|warnings| with_warnings("Reloaded Game.ini".into(), &warnings)));
        }
        let reports = self.mods.poll();
        self.hear_mods(reports);
        if self.editor.is_some() || Arena::hero().is_none() {
            Director::pause();
        } else {
            Director::resume();
        }
        Ok(())
    }

    fn clear(&mut self) -> Result<()> {
        self.terminal.autoresize().map_err(terminal_error)
    }

    fn canvas(&mut self) -> Canvas<'_> {
        Canvas::new(self.terminal.current_buffer_mut())
    }

    fn present(&mut self) -> Result<()> {
        let screen = self.terminal.current_buffer_mut();
        let rows = [Constraint::Length(AREA.height), Constraint::Fill(1), Constraint::Length(1)];
        let [top, middle, bottom] = screen.area.layout(&Layout::vertical(rows));
        let [_, side] = top.layout(&Layout::horizontal([Constraint::Length(AREA.width), Constraint::Fill(1)]));

        if let Some(editor) = &mut self.editor {
            editor.draw(side, screen)?;
            let selected = editor.selected.cast::<Actor>().filter(Obj::is_running);
            if let Some(cell) = selected.and_then(|actor| screen.cell_mut(actor.borrow().position.on_screen())) {
                cell.modifier |= Modifier::REVERSED;
            }
        } else {
            draw_census(side, screen);
        }
        self.log.draw(middle, self.editor.is_some(), screen);

        let prompt = match self.editor.as_ref().map(|editor| &editor.line) {
            Some(Some(line)) => Line::from(format!("> {line}█")).light_cyan(),
            _ if screen.area.width < 80 || screen.area.height < 24 => Line::from("q quit  Needs 80×24").reversed(),
            Some(None) => Line::from(Editor::KEYS).dim(),
            None => Line::from(KEYS).dim(),
        };
        let hidden = prompt.width().saturating_sub(bottom.width.into()) as u16;
        Clear.render(bottom, screen);
        Paragraph::new(prompt).scroll((0, hidden)).render(bottom, screen);
        self.terminal.apply_buffer().map(drop).map_err(terminal_error)
    }
}
