//! Saves that meet a full disk, a kill, another process or another user. Each runs this program again, as `child`.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use uobject::ErrorKind;
use uobject::config::{Config, IniFile};
use uobject::prelude::*;

use crate::classes::{Bot, make, named};
use crate::write;

const OLD: &str = "; mine\n[Demo.Bot]\nSkill=1\n";
const NEW: &str = "; mine\n[Demo.Bot]\nSkill=22\n";

/// Runs `child` on a file, after some lines of shell.
fn run(program: &Path, task: &str, file: &Path, shell: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("{shell} exec \"$0\" --exact disk::child --ignored")).arg(program);
    command.env("TASK", task).env("FILE", file).current_dir("/").stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn this_program() -> std::path::PathBuf {
    std::env::current_exe().unwrap()
}

#[track_caller]
fn assert_passes(output: std::process::Output) {
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
}

fn files_beside(file: &Path) -> usize {
    fs::read_dir(file.parent().unwrap()).unwrap().count() - 1
}

fn limit_file_size(bytes: usize) {
    setrlimit(Resource::Fsize, Rlimit { current: Some(bytes as u64), ..getrlimit(Resource::Fsize) }).unwrap();
}

#[uobject::test]
#[ignore = "the other tests run it in a process of its own"]
fn child() {
    let (Ok(task), Ok(path)) = (std::env::var("TASK"), std::env::var("FILE")) else { return };
    let mut config = Config::new();
    config.add_saved_file(&path).unwrap();
    set_config(config).unwrap();
    let (mut file, bot) = (IniFile::open(&path).unwrap(), make::<Bot>());
    file.set("Demo.Bot", "Skill", "22").unwrap();
    bot.borrow_mut().skill = 22;
    match task.as_str() {
        "save" => bot.save_config().unwrap(),
        "fill the disk" => {
            for room in 0..NEW.len() {
                limit_file_size(room);
                for error in [file.save(&path).unwrap_err(), bot.save_config().unwrap_err()] {
                    assert_eq!((error.kind(), error.location().unwrap().file()), (ErrorKind::Io, path.as_str()));
                }
                assert_eq!((fs::read_to_string(&path).unwrap().as_str(), files_beside(path.as_ref())), (OLD, 0));
                assert_eq!(make::<Bot>().borrow().skill, 1);
            }
            limit_file_size(NEW.len());
            bot.save_config().unwrap();
        }
        name => (0..20).for_each(|number| {
            let bot = named::<Bot>(&format!("{name}{number}"));
            bot.borrow_mut().skill = 5;
            bot.save_object_config().unwrap();
        }),
    }
}

#[test]
fn a_write_that_fails_after_any_number_of_bytes_is_an_error_and_leaves_the_old_file() {
    let root = tempfile::tempdir().unwrap();
    let path = write(root.path(), "Game.ini", OLD);
    assert_passes(run(&this_program(), "fill the disk", &path, "trap '' XFSZ;").output().unwrap());
    assert_eq!(fs::read_to_string(&path).unwrap(), NEW);
}

#[test]
fn what_a_killed_save_leaves_goes_with_the_next_save_in_that_folder() {
    let root = tempfile::tempdir().unwrap();
    let path = write(root.path(), "Game.ini", OLD);
    for (next, others) in [("Game.ini", 0), ("Other.ini", 1)] {
        // Writing past the limit ends a process that does not ignore the signal.
        let killed = run(&this_program(), "fill the disk", &path, "ulimit -c 0;").output().unwrap();
        assert_eq!((killed.status.code(), fs::read_to_string(&path).unwrap().as_str()), (None, OLD));
        assert_eq!(files_beside(&path), 2);
        IniFile::open(&path).unwrap().save(root.path().join(next)).unwrap();
        assert_eq!(files_beside(&path), others);
    }
}

#[test]
fn processes_that_save_at_once_all_keep_their_changes() {
    let root = tempfile::tempdir().unwrap();
    let path = write(root.path(), "Game.ini", OLD);
    let children = ["A", "B", "C"].map(|name| run(&this_program(), name, &path, "").spawn().unwrap());
    children.into_iter().for_each(|child| assert_passes(child.wait_with_output().unwrap()));
    assert_eq!((fs::read_to_string(&path).unwrap().matches("=5").count(), files_beside(&path)), (60, 0));
}

/// Only root can make files of other users.
#[test]
fn a_save_keeps_owner_group_and_mode_as_far_as_its_user_may() {
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let root = tempfile::tempdir().unwrap();
    let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    set_mode(root.path(), 0o777);
    // Another user may not be able to reach this program where it is.
    let program = root.path().join("program");
    assert!(Command::new("cp").arg(this_program()).arg(&program).status().unwrap().success());

    let cases = [
        ((0, 0), (1001, 2001, 0o640), Some((1001, 2001, 0o640))),
        ((1002, 2001), (1001, 2001, 0o660), Some((1002, 2001, 0o660))),
        ((1001, 2002), (1001, 2001, 0o664), Some((1001, 2002, 0o644))),
        ((1002, 2001), (1001, 2001, 0o644), None),
    ];
    for ((user, group), before, after) in cases {
        let path = write(root.path(), "Game.ini", OLD);
        chown(&path, Some(before.0), Some(before.1)).unwrap();
        set_mode(&path, before.2);
        let output = run(&program, "save", &path, "").uid(user).gid(group).output().unwrap();
        let now = fs::metadata(&path).unwrap();
        assert_eq!(output.status.success(), after.is_some(), "{output:?}");
        assert_eq!((now.uid(), now.gid(), now.mode() & 0o777), after.unwrap_or(before));
        assert_eq!(fs::read_to_string(&path).unwrap(), if after.is_some() { NEW } else { OLD });
    }
}
