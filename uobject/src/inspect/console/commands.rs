//! The table of commands, and those that change something. Each reads its whole line before it acts.

use super::Console;
use super::line::Line;
use super::lookup::find_object;
use super::reports;
use crate::error::{Result, did_you_mean, error};
use crate::gc::collect_garbage;
use crate::inspect::{count_of_objects, save_html};
use crate::property::read_span_finding;

/// The lines of an answer, not yet escaped.
pub(super) type Answer = Result<Vec<String>>;

/// What stands in one place of a line, which says how to complete it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Argument {
    Command,
    ClassOrObject,
    Object,
    Property,
    Value,
    Function,
}

pub(super) struct Command {
    pub name: &'static str,
    syntax: &'static str,
    summary: &'static str,
    pub arguments: &'static [Argument],
    pub run: fn(&mut Console, &mut Line<'_>) -> Answer,
    pub only_looks: bool,
}

const fn command(
    name: &'static str,
    syntax: &'static str,
    summary: &'static str,
    arguments: &'static [Argument],
    run: fn(&mut Console, &mut Line<'_>) -> Answer,
) -> Command {
    Command { name, syntax, summary, arguments, run, only_looks: false }
}

pub(super) const COMMANDS: &[Command] = {
    use Argument::{ClassOrObject, Function, Object, Property, Value};
    &[
        command(
            "list",
            "[CLASS|OUTER] [TEXT]",
            "list objects, or those named like TEXT",
            &[ClassOrObject],
            reports::list,
        )
        .looking(),
        command("classes", "", "count objects and bytes by class", &[], reports::classes).looking(),
        command("dump", "OBJECT", "show its properties and functions", &[Object], reports::dump).looking(),
        command("get", "OBJECT PROPERTY", "show one value", &[Object, Property], reports::get).looking(),
        command("set", "OBJECT PROPERTY VALUE", "change one value", &[Object, Property, Value], set),
        command("call", "OBJECT FUNCTION [ARGS]", "call a function", &[Object, Function], call),
        command("why", "OBJECT", "show what keeps it alive", &[Object], reports::why).looking(),
        command("collect", "", "free what is unreachable", &[], collect),
        #[cfg(feature = "package")]
        command("save", "PACKAGE FILE", "save a package", &[Object], save),
        command("html", "FILE", "write the inspector's page", &[], html),
        #[cfg(feature = "edit")]
        command("undo", "", "take back the last change", &[], undo),
        #[cfg(feature = "edit")]
        command("redo", "", "make it again", &[], redo),
        command("help", "[COMMAND]", "show how to write commands", &[Argument::Command], help).looking(),
    ]
};

impl Command {
    const fn looking(self) -> Command {
        Command { only_looks: true, ..self }
    }

    pub fn usage(&self) -> String {
        format!("{} {}", self.name, self.syntax).trim_end().to_owned()
    }

    /// Whether a property or a function follows its object.
    pub fn takes_member(&self) -> bool {
        self.arguments.len() > 1
    }
}

pub(super) fn find(name: &str) -> Result<&'static Command> {
    COMMANDS.iter().find(|command| command.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let hint = did_you_mean(name, COMMANDS.iter().map(|command| command.name));
        let hint = if hint.is_empty() { "; `help` lists them" } else { &hint };
        error!(NotFound, "there is no command `{name:.40}`{hint}")
    })
}

fn help(_: &mut Console, line: &mut Line<'_>) -> Answer {
    let wanted = line.optional_word()?.map(find).transpose()?;
    line.end()?;
    let shown = wanted.map_or(COMMANDS, std::slice::from_ref);
    let mut lines = reports::columns(shown.iter().map(|command| (command.usage(), command.summary.to_owned())));
    if shown.iter().any(|command| command.arguments.contains(&Argument::Object)) {
        lines.push("An object is a path (/Game/Level.Boss) or a name that only it has (Boss).".to_owned());
    }
    Ok(lines)
}

fn set(console: &mut Console, line: &mut Line<'_>) -> Answer {
    let (object, path, typed) = (line.object()?, line.word("property")?, line.rest("value")?);
    let typed = typed.strip_prefix("= ").map_or(typed, str::trim_start);
    // `dump` shows a string in quotes, so those are not a part of it here either.
    let mut unquoted = String::new();
    let is_quoted =
        typed.starts_with('"') && read_span_finding(&mut unquoted, typed, 0..typed.len(), find_object).is_ok();
    let text = if is_quoted { &unquoted } else { typed };
    #[cfg(feature = "edit")]
    match console.setter {
        Some(setter) => setter(&mut console.history, object, path, object.value_from_text(path, text, find_object)?)?,
        None => console.change(line.text(), || object.edit_text_finding(path, text, find_object))?,
    }
    #[cfg(not(feature = "edit"))]
    console.change(line.text(), || object.set_text_finding(path, text, find_object))?;
    // A hook may have changed the value again, or destroyed the object.
    Ok(object.get_text(path).iter().map(|now| format!("{path} = {}", reports::brief(now))).collect())
}

fn call(console: &mut Console, line: &mut Line<'_>) -> Answer {
    let (object, command) = (line.object()?, line.rest_in_place("function")?);
    let result = console.change(line.text(), || object.call_text_finding(&command, find_object))?;
    Ok(vec![if result.is_empty() { "done".to_owned() } else { result }])
}

fn collect(_: &mut Console, line: &mut Line<'_>) -> Answer {
    line.end()?;
    let stats = collect_garbage()?;
    Ok(vec![format!("freed {}, {} alive", count_of_objects(stats.freed), stats.live)])
}

fn html(_: &mut Console, line: &mut Line<'_>) -> Answer {
    let file = line.file()?;
    save_html(file).map(|()| vec![format!("wrote {file}")])
}

#[cfg(feature = "package")]
fn save(_: &mut Console, line: &mut Line<'_>) -> Answer {
    let (object, file) = (line.object()?, line.file()?);
    let package = object.cast::<crate::Package>().ok_or_else(|| {
        let hint = object.package().map_or_else(String::new, |package| format!("; it is in {package}"));
        error!(WrongType, "{object} is no package{hint}")
    })?;
    crate::package::save_package(package, file).map(|()| vec![format!("saved {package} to {file}")])
}

#[cfg(feature = "edit")]
fn undo(console: &mut Console, line: &mut Line<'_>) -> Answer {
    line.end()?;
    let answer = console.history.undo_steps().next().map(|step| format!("undid: {}", step.label()));
    console.history.undo().map(|_| vec![answer.unwrap_or_else(|| "nothing to undo".to_owned())])
}

#[cfg(feature = "edit")]
fn redo(console: &mut Console, line: &mut Line<'_>) -> Answer {
    line.end()?;
    let answer = console.history.redo_steps().next().map(|step| format!("redid: {}", step.label()));
    console.history.redo().map(|_| vec![answer.unwrap_or_else(|| "nothing to redo".to_owned())])
}
