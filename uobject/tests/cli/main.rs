//! Runs the `uobject` command as a user would.
#![forbid(unsafe_code)]

mod assets;
mod ini;
mod merge;
mod packages;
mod repair;

use std::fs;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A scratch folder in which the command runs.
struct Folder(TempDir);

#[derive(Debug)]
struct Ran {
    code: i32,
    out: String,
    errors: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, contents)).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// `line` is split at spaces, and may end in `< file`.
    fn command(&self, line: &str) -> Command {
        let (line, input) = line.split_once(" < ").map_or((line, None), |(line, input)| (line, Some(input)));
        let input = input.map_or_else(Stdio::null, |name| fs::File::open(self.0.path().join(name)).unwrap().into());
        let mut command = Command::new(env!("CARGO_BIN_EXE_uobject"));
        command.args(line.split_whitespace()).current_dir(&self.0).stdin(input);
        command
    }

    fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code().unwrap(), out, errors }
    }

    /// What a run prints that ends with `code` and has no complaint.
    #[track_caller]
    fn answer(&self, line: &str, code: i32) -> String {
        let ran = self.run(line);
        assert!(ran.code == code && ran.errors.is_empty(), "{line}: {ran:?}");
        ran.out
    }

    #[track_caller]
    fn json(&self, line: &str, code: i32) -> serde_json::Value {
        serde_json::from_str(&self.answer(&format!("--json {line}"), code)).unwrap()
    }

    /// Checks that a run prints nothing but one line on standard error.
    #[track_caller]
    fn refuses(&self, line: &str, code: i32, words: &str) {
        let ran = self.run(line);
        let is_one_line = ran.errors.starts_with("uobject: ") && ran.errors.lines().count() == 1;
        assert!(ran.code == code && ran.out.is_empty() && is_one_line && ran.errors.contains(words), "{line}: {ran:?}");
    }
}

#[test]
fn wrong_arguments_end_with_2_and_help_with_0() {
    let folder = Folder::with(&[]);
    for line in ["", "shwo x", "diff x", "ini", "verify"] {
        let ran = folder.run(line);
        assert!(ran.code == 2 && ran.out.is_empty() && ran.errors.contains("Usage:"), "{line}: {ran:?}");
    }
    assert!(folder.answer("--help", 0).contains("Exit codes"));
}
