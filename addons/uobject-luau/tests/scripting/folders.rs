//! Mods in a folder.

use std::fs;
use std::time::{Duration, Instant};

use uobject::ErrorKind::*;
use uobject::Result;
use uobject_luau::Report;

use crate::fixtures::*;

/// Each as `+file` or `!file:line`.
fn outline(reports: Vec<Report>) -> Vec<String> {
    let last = |path: &str| path.rsplit('/').next().unwrap().to_owned();
    let outline = |report| match report {
        Report::Loaded(file) => format!("+{}", last(&file)),
        Report::Failed(error) => format!("!{}:{}", last(error.file().unwrap()), error.line().unwrap_or(0)),
        other => other.to_string(),
    };
    reports.into_iter().map(outline).collect()
}

#[uobject::test]
fn files_require_each_other_and_one_mistake_stops_no_other_mod() -> Result<()> {
    let (folder, (mut scripts, wolf)) = (tempfile::tempdir()?, stage());
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text);
    fs::create_dir(folder.path().join("lib"))?;
    write("a.luau", "\u{feff}local words = require('./lib/words')\r\nenemy.title = words.hello\r\n")?;
    write("b.luau", "\r\nlocal = 1")?;
    write("lib/words.luau", "return { hello = 'Hello' }")?;
    ["notes.txt", ".#a.luau", "game.d.luau"].into_iter().try_for_each(|name| write(name, "not a script"))?;
    assert_eq!(outline(scripts.load_folder(folder.path())?), ["+words.luau", "+a.luau", "!b.luau:2"]);
    assert_eq!((&*wolf.borrow().title, scripts.reload()?), ("Hello", vec![]));

    write("lib/words.luau", "return { hello = 'Howdy' }")?;
    write("b.luau", "enemy.on_hit:connect(print)")?;
    assert_eq!(outline(scripts.reload()?), ["+words.luau", "+a.luau", "+b.luau"]);
    assert_eq!(wolf.borrow().title, "Howdy");

    fs::remove_file(folder.path().join("b.luau"))?;
    write("lib/words.luau", "require('../a')")?;
    let reports = scripts.reload()?;
    assert!(matches!(&reports[..], [Report::Failed(error)] if error.kind() == Cycle), "{reports:?}");
    assert!(!wolf.borrow().on_hit.has_listeners());
    Ok(())
}

#[uobject::test]
fn polling_notices_a_saved_file_in_a_folder_that_came_later() -> Result<()> {
    let (parent, (mut scripts, wolf)) = (tempfile::tempdir()?, stage());
    let folder = parent.path().join("mods");
    assert_eq!(scripts.load_folder(&folder)?, []);
    fs::create_dir(&folder)?;
    for title in ["One", "Other"] {
        fs::write(folder.join("a.luau"), format!("enemy.title = '{title}'"))?;
        let start = Instant::now();
        while scripts.poll().is_empty() {
            assert!(start.elapsed() < Duration::from_secs(30));
            std::thread::sleep(Duration::from_millis(20));
        }
        assert_eq!(wolf.borrow().title, title);
    }
    assert_eq!(scripts.load_folder(folder.join("a.luau")).unwrap_err().kind(), Io);
    Ok(())
}

#[cfg(unix)]
#[uobject::test]
fn links_are_not_followed() -> Result<()> {
    let (folder, outside, (mut scripts, _)) = (tempfile::tempdir()?, tempfile::tempdir()?, stage());
    fs::write(outside.path().join("a.luau"), "")?;
    std::os::unix::fs::symlink(outside.path().join("a.luau"), folder.path().join("a.luau"))?;
    std::os::unix::fs::symlink(outside.path(), folder.path().join("more"))?;
    assert_eq!(scripts.load_folder(folder.path())?, []);
    Ok(())
}
