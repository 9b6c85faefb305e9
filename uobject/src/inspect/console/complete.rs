//! Finishing the last word of a line.

use super::commands::{self, Argument, COMMANDS};
use super::line::MAX_LINE;
use super::lookup::{find_object, findable_by_name, inside};
use crate::class::{Class, classes};
use crate::error::is_unprintable;
use crate::handle::{Obj, Object};
use crate::property::next_word;
use crate::realm::with_objects;
use crate::reflect::{Kind, Scalar, Target, Value};

const MAX_COMPLETIONS: usize = 200;

pub(super) fn complete(line: &str) -> Vec<String> {
    let Some((words, typed)) = split(line).filter(|_| line.len() <= MAX_LINE) else { return Vec::new() };
    let starts_alike = |word: &String| word.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed));
    let mut found = candidates(&words, typed).unwrap_or_default();
    found.retain(|word| starts_alike(word) && !word.contains(is_unprintable));
    found.sort_unstable();
    found.dedup();
    let before = &line[..line.len() - typed.len()];
    found.iter().take(MAX_COMPLETIONS).map(|word| format!("{before}{word}")).collect()
}

/// The finished words, and the one that is being typed.
fn split(line: &str) -> Option<(Vec<&str>, &str)> {
    let (mut words, mut offset) = (Vec::new(), 0);
    while !line[offset..].trim_start().is_empty() {
        let word = next_word(line, offset).ok().filter(|word| word.end > offset)?;
        offset = word.end;
        words.push(&line[word]);
    }
    let typed = if offset == line.len() { words.pop().unwrap_or_default() } else { "" };
    Some((words, typed))
}

/// Words that may stand next. They need not start like `typed`.
fn candidates(words: &[&str], typed: &str) -> Option<Vec<String>> {
    let argument = match words {
        [] => Argument::Command,
        [command, object, function, given @ ..] if commands::find(command).ok()?.name == "call" => {
            let function = find_object(object).ok()?.class().function(function)?;
            return values(function.parameters().get(given.len())?.ty().kind(), typed);
        }
        [command, given @ ..] => *commands::find(command).ok()?.arguments.get(given.len())?,
    };
    let object = || find_object(words.get(1)?).ok();
    match argument {
        Argument::Command => Some(COMMANDS.iter().map(|command| command.name.to_owned()).collect()),
        Argument::Object => objects(typed),
        Argument::ClassOrObject if typed.contains(['/', '.', ':']) => objects(typed),
        Argument::ClassOrObject => Some(classes().map(|class| class.name().to_owned()).collect()),
        Argument::Function => Some(object()?.class().functions().map(|function| function.name().to_owned()).collect()),
        Argument::Property => {
            let parent = &typed[..typed.rfind('.').map_or(0, |dot| dot + 1)];
            let fields = look_at(object()?, parent, |value| value.fields())?;
            Some(fields.iter().map(|field| format!("{parent}{}", field.name())).collect())
        }
        Argument::Value => values(look_at(object()?, words.get(2)?, |value| value.kind())?, typed),
    }
}

fn objects(typed: &str) -> Option<Vec<String>> {
    let (outer, before) = match typed.rfind(['.', ':']) {
        Some(separator) => (Some(find_object(&typed[..separator]).ok()?), &typed[..=separator]),
        None => (None, ""),
    };
    with_objects(|objects| {
        let found = match outer {
            Some(outer) => inside(objects, Some(objects.find(outer)?)),
            None if typed.starts_with('/') => inside(objects, None),
            None => findable_by_name(objects).collect(),
        };
        Some(found.iter().map(|object| format!("{before}{}", object.name())).collect())
    })
}

/// The names of the objects that a reference to `target` can hold.
fn names_of(target: Target) -> Vec<String> {
    let fits = |class: &'static Class| {
        class.lineage().iter().map(|base| base.path()).chain(class.interfaces()).any(|name| name == target.path())
    };
    with_objects(|objects| {
        findable_by_name(objects)
            .filter(|object| fits(object.class()))
            .map(|object| object.name().to_string())
            .collect()
    })
}

fn values(kind: Kind, typed: &str) -> Option<Vec<String>> {
    match kind {
        Kind::Bool => Some(vec!["False".into(), "True".into()]),
        Kind::Enum(variants) => Some(variants.iter().map(|variant| variant.name().to_owned()).collect()),
        Kind::Class(_) => Some(classes().map(|class| class.path().to_owned()).collect()),
        Kind::Reference(_, target) if !typed.contains(['/', '.', ':']) => Some(names_of(target)),
        Kind::Reference(..) => objects(typed),
        Kind::Soft(_) => objects(if typed.starts_with('/') { typed } else { "/" }),
        Kind::Option(content) => {
            Some([vec!["None".into()], values(content.kind(), typed).unwrap_or_default()].concat())
        }
        _ => None,
    }
}

/// Shows `look` the value at `path`. If that ends in a dot, it is the value whose members come next.
fn look_at<R>(mut object: Obj<Object>, path: &str, look: impl FnOnce(&dyn Value) -> R) -> Option<R> {
    let mut start = 0;
    for (dot, _) in path.match_indices('.') {
        // A dot inside a quoted key ends no step, and so leads nowhere.
        if let Ok(Scalar::Object(target)) =
            object.reflect().ok()?.at(&path[start..dot]).and_then(|at| content(at).scalar())
        {
            (object, start) = (target, dot + 1);
        }
    }
    let (whole, rest) = (object.reflect().ok()?, &path[start..]);
    match rest.strip_suffix('.') {
        Some(parent) => whole.at(parent).ok().map(content).map(look),
        None => whole.at(rest).ok().map(look),
    }
}

fn content(mut value: &dyn Value) -> &dyn Value {
    while let (Kind::Option(_), Some(inner)) = (value.kind(), value.child(0)) {
        value = inner;
    }
    value
}
