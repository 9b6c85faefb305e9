//! The watcher notices every way in which a layer can change.

use std::fs;
use std::path::Path;
use std::time::Duration;

use uobject::config::{Config, ConfigWatcher, Folders};
use uobject::prelude::*;

use crate::classes::{Pawn, make};
use crate::write;

/// Polls until `is_done`. The bound only keeps a failure from hanging.
#[track_caller]
fn poll_until(watcher: &mut ConfigWatcher, is_done: impl Fn() -> bool) {
    for _ in 0..3000 {
        watcher.poll().unwrap();
        if is_done() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("the change was never noticed");
}

#[uobject::test]
fn a_watcher_notices_changed_files_and_new_folders() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "Config/DefaultGame.ini", "[Demo.Pawn]\nLives=1");
    let mut watcher = ConfigWatcher::new().unwrap();
    let mut config = Config::new();
    config.add_folder(Folders::new(root.path().join("Config")).platform("Mac")).unwrap();
    set_config(config).unwrap();
    let pawn = make::<Pawn>();
    assert!(watcher.poll().unwrap().is_none());

    let files =
        ["Config/DefaultGame.ini", "Config/Mac/MacGame.ini", "Saved/Config/Mac/Game.ini", "Saved/Config/Mac/Game.ini"];
    for (lives, name) in (2..).zip(files) {
        write(root.path(), name, format!("[Demo.Pawn]\nLives={lives}"));
        poll_until(&mut watcher, || pawn.borrow().lives == lives);
    }
}

#[uobject::test]
fn a_watcher_notices_what_changed_before_it_began_to_watch() {
    let (roots, mut watcher) = ([(); 2].map(|()| tempfile::tempdir().unwrap()), None);
    for (lives, root) in (7..).zip(&roots) {
        let mut config = Config::new();
        config.add_file(write(root.path(), "Game.ini", "[Demo.Pawn]\nLives=1")).unwrap();
        set_config(config).unwrap();
        write(root.path(), "Game.ini", format!("[Demo.Pawn]\nLives={lives}"));
        let watcher = watcher.get_or_insert_with(|| ConfigWatcher::new().unwrap());
        poll_until(watcher, || default_object::<Pawn>().borrow().lives == lives);
    }
}

fn lives(count: u8) -> String {
    format!("[Demo.Pawn]\nLives={count}")
}

fn has_lives(count: u8) -> bool {
    default_object::<Pawn>().borrow().lives == count
}

/// A watcher that is past its first look at the files, so that only an event makes it look again.
fn settled(watcher: Option<ConfigWatcher>) -> ConfigWatcher {
    let mut watcher = watcher.unwrap_or_else(|| ConfigWatcher::new().unwrap());
    for _ in 0..3 {
        watcher.poll().unwrap();
        std::thread::sleep(Duration::from_millis(110));
    }
    watcher
}

fn watch_folder(folder: &Path) -> ConfigWatcher {
    let mut config = Config::new();
    config.add_folder(Folders::new(folder).platform("Mac")).unwrap();
    set_config(config).unwrap();
    settled(None)
}

#[cfg(unix)]
#[uobject::test]
fn a_watcher_follows_links_and_notices_when_they_lead_elsewhere() {
    use std::os::unix::fs::symlink;
    let root = tempfile::tempdir().unwrap();
    let at = |name: &str| root.path().join(name);
    write(root.path(), "shared/common.txt", lives(1));
    write(root.path(), "v2/Config/DefaultGame.ini", lives(3));
    fs::create_dir_all(at("v1/Config")).unwrap();
    symlink("../../shared/common.txt", at("v1/Config/DefaultGame.ini")).unwrap();
    symlink("v1", at("current")).unwrap();
    let mut watcher = watch_folder(&at("current/Config"));

    write(root.path(), "shared/common.txt", lives(2));
    poll_until(&mut watcher, || has_lives(2));
    watcher = settled(Some(watcher));
    symlink("v2", at("next")).and_then(|()| fs::rename(at("next"), at("current"))).unwrap();
    poll_until(&mut watcher, || has_lives(3));
    watcher = settled(Some(watcher));
    write(root.path(), "v2/Config/DefaultGame.ini", lives(4));
    poll_until(&mut watcher, || has_lives(4));
}

#[cfg(unix)]
#[uobject::test]
fn a_watcher_notices_a_replaced_project_a_base_and_a_platform_s_folder() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "Apps/Game/Config/DefaultGame.ini", lives(1));
    write(root.path(), "Apps/Base/Game.ini", lives(2));
    let mut watcher = watch_folder(&root.path().join("Apps/Game/Config"));

    fs::rename(root.path().join("Apps/Game"), root.path().join("Old")).unwrap();
    let changes = [
        ("Apps/Game/Config/DefaultGame.ini", "[Configuration]\nBasedOn=..\\Base\\Game.ini".to_owned()),
        ("Apps/Base/Game.ini", lives(3)),
        ("Apps/Game/Platforms/Mac/Config/MacGame.ini", lives(4)),
    ];
    for (count, (name, text)) in (2..).zip(changes) {
        write(root.path(), name, text);
        poll_until(&mut watcher, || has_lives(count));
        watcher = settled(Some(watcher));
    }
}

#[uobject::test]
fn files_that_change_all_the_time_do_not_starve_a_watcher() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "Config/DefaultGame.ini", lives(1));
    let mut watcher = watch_folder(&root.path().join("Config"));
    for (count, busy) in (2..).zip(["Config/stats.ini", "Saved/Config/Mac/Stats.ini"]) {
        write(root.path(), "Config/DefaultGame.ini", lives(count));
        poll_until(&mut watcher, || {
            write(root.path(), busy, "[Stats]");
            has_lives(count)
        });
    }
}
