//! The commands that only look.

use super::Console;
use super::commands::Answer;
use super::line::Line;
use super::lookup::{find_object, inside};
use crate::class::{Class, UClass, classes as all_classes, try_find_class};
use crate::error::{ErrorKind, Result, did_you_mean, error};
use crate::gc::{memory_by_class, why_alive};
use crate::handle::{Obj, Object};
use crate::inspect::values::{overrides_of, value_text};
use crate::inspect::{count_of_objects, excerpt};
use crate::realm::{View, with_objects};

/// The objects in one answer.
const MAX_LISTED: usize = 100;

/// A value in an answer that did not ask for it alone.
pub(super) fn brief(value: &str) -> String {
    excerpt(value, 200)
}

/// Lines whose second parts start in the same column, but after a very long first part.
pub(super) fn columns(rows: impl IntoIterator<Item = (String, String)>) -> Vec<String> {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = rows.iter().map(|(left, _)| left.chars().count()).filter(|&width| width <= 60).max().unwrap_or(0);
    rows.into_iter().map(|(left, right)| format!("{left:width$}  {right}")).collect()
}

pub(super) fn list(_: &mut Console, line: &mut Line<'_>) -> Answer {
    let (subject, text) = (line.optional_word()?, line.optional_word()?.map(str::to_lowercase));
    line.end()?;
    let mut found = subject.map_or_else(|| Ok(Object::static_class().objects().collect()), objects_of)?;
    if let Some(text) = text {
        found.retain(|object| object.name().to_string().to_lowercase().contains(&text));
    }
    let mut lines = columns(found.iter().take(MAX_LISTED).map(|object| (object.path(), object.class().name().into())));
    let cut =
        if found.len() > MAX_LISTED { format!(", of which the first {MAX_LISTED} are shown") } else { String::new() };
    lines.push(count_of_objects(found.len()) + &cut);
    Ok(lines)
}

/// The objects of a class or, if there is none of that name, those in an outer.
fn objects_of(subject: &str) -> Result<Vec<Obj<Object>>> {
    match try_find_class(subject) {
        Ok(class) => return Ok(class.objects().collect()),
        Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
        Err(_) => {}
    }
    let outer = find_object(subject).map_err(|cause| {
        match &*did_you_mean(subject, all_classes().map(|class| class.name())) {
            hint if hint.is_empty() || cause.kind() != ErrorKind::NotFound => cause,
            hint => error!(NotFound, "there is no class or object `{subject}`{hint}"),
        }
    })?;
    with_objects(|objects| Ok(inside(objects, Some(objects.resolve(outer)?)).into_iter().map(View::handle).collect()))
}

pub(super) fn classes(_: &mut Console, line: &mut Line<'_>) -> Answer {
    line.end()?;
    let mut used = Vec::new();
    for class in memory_by_class().into_iter().map(|memory| memory.class).filter(|class| class.object_count() > 0) {
        let own = class.objects().filter(|object| object.class() == class);
        // What a borrowed object owns cannot be read.
        used.push((class, own.map(|object| object.bytes(usize::MAX).unwrap_or(class.size())).sum::<usize>()));
    }
    used.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
    let row = |(class, bytes): (&'static Class, usize)| {
        (class.name().to_owned(), format!("{}, {bytes} bytes", count_of_objects(class.object_count())))
    };
    Ok(columns(used.into_iter().map(row)))
}

pub(super) fn dump(_: &mut Console, line: &mut Line<'_>) -> Answer {
    let object = line.object()?;
    line.end()?;
    let (class, value, overrides) = (object.class(), object.reflect()?, overrides_of(object)?);
    let flags: String = object.flags().iter_names().map(|(name, _)| format!(", {name}")).collect();
    let mut lines = vec![format!("{object} ({}{flags})", class.name())];
    for (field, value) in value.fields().iter().zip(value.children()) {
        let is_overridden = overrides.iter().any(|path| path.split(['.', '[']).next() == Some(field.name()));
        let mark = if is_overridden { '*' } else { ' ' };
        lines.push(format!("{mark} {}: {} = {}", field.name(), field.ty(), brief(&value_text(value))));
    }
    // As in `under`.
    drop(value);
    lines.extend(class.functions().map(|function| format!("  fn {function}")));
    let archetype = object.archetype().filter(|_| !overrides.is_empty());
    lines.extend(archetype.map(|archetype| format!("* overrides {archetype}")));
    Ok(lines)
}

pub(super) fn get(_: &mut Console, line: &mut Line<'_>) -> Answer {
    let (object, path) = (line.object()?, line.word("property")?);
    line.end()?;
    Ok(vec![object.get_text(path)?])
}

pub(super) fn why(_: &mut Console, line: &mut Line<'_>) -> Answer {
    let object = line.object()?;
    line.end()?;
    let Some(mut kept) = why_alive(object)? else {
        return Ok(vec![format!("{object} is unreachable; `collect` frees it")]);
    };
    let left_out = kept.chain.len().saturating_sub(MAX_LISTED);
    let middle = kept.chain.len().min(MAX_LISTED / 2);
    kept.chain.drain(middle..middle + left_out);
    let mut lines: Vec<String> = kept.to_string().lines().map(str::to_owned).collect();
    if left_out > 0 {
        lines.insert(middle + 1, format!("  … {left_out} more …"));
    }
    Ok(lines)
}
