//! The `uobject` command: package files and ini files, without the classes that they are for.
#![forbid(unsafe_code)]

mod arguments;
mod assets;
mod files;
mod ini;
mod merge;
mod output;
mod packages;
mod progress;
mod repair;

use std::process::ExitCode;

use clap::Parser;

use arguments::{Arguments, Command, IniCommand};

/// How a command ended, as its exit code. The numbers are those of `diff` and `grep`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Yes = 0,
    /// It worked, and the answer is no: files differ or have faults, or a key has no value.
    No = 1,
    Trouble = 2,
}

impl Status {
    fn yes_if(condition: bool) -> Status {
        if condition { Status::Yes } else { Status::No }
    }
}

fn run(Arguments { command, json }: Arguments) -> uobject::Result<Status> {
    match command {
        Command::Show { file } => packages::show(&file, json),
        Command::Verify { files } => packages::verify(&files, json),
        Command::Convert { input, output, to } => packages::convert(&input, &output, to.map(Into::into), json),
        Command::Diff { old, new } => packages::diff(&old, &new, json),
        Command::Merge { base, ours, theirs, name } => merge::merge([base, ours, theirs], name.as_deref(), json),
        Command::Html { file, output } => packages::html(&file, output, json),
        Command::Graph { file } => packages::graph(&file, json),
        Command::Assets { content, class, under } => assets::assets(&content, class.as_deref(), &under, json),
        Command::Refs { content, path, needs } => assets::refs(&content, &path, needs, json),
        Command::Repair { content, redirects } => repair::repair(&content, redirects, json),
        Command::Ini(IniCommand::Check { layers }) => ini::check(&layers, json),
        Command::Ini(IniCommand::Get { section, key, layers }) => ini::get(&section, &key, &layers, json),
    }
}

fn main() -> ExitCode {
    let status = run(Arguments::parse()).unwrap_or_else(|error| {
        output::complain(&error);
        Status::Trouble
    });
    ExitCode::from(status as u8)
}
