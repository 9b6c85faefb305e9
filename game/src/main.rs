//! Runs the game in a terminal.

mod live;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use crossterm::event::{self, KeyEvent};
use uobject::{Error, Result};
use uobject_game::Game;

fn next_key() -> Result<Option<KeyEvent>> {
    while event::poll(Duration::ZERO)? {
        if let Some(key) = event::read()?.as_key_event().filter(|key| !key.is_release()) {
            return Ok(Some(key));
        }
    }
    Ok(None)
}

fn play() -> Result<()> {
    if !std::io::stdout().is_terminal() {
        return Err(Error::other("the game needs a terminal"));
    }
    let folder = live::start_if_asked()?.first().map_or_else(|| env!("CARGO_MANIFEST_DIR").into(), PathBuf::from);
    // This also installs the panic hook that restores the terminal.
    let terminal = ratatui::try_init()?;
    let outcome = Game::new(terminal, next_key, &folder, fastrand::u64(..)).and_then(Game::run);
    ratatui::restore();
    outcome
}

fn main() -> ExitCode {
    play().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
