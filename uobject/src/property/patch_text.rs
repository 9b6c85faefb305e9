//! A patch as lines for people to read.

use std::fmt::{self, Formatter};

use super::to_nested_text;
use crate::reflect::{Edit, EntryEdit, Kind, ListAction, Patch, Type, Value};

/// One line for each change, with the path and the new value as property text: `stats.speed = 4`, `loot[1..1] = ("Key")`.
impl fmt::Display for Patch {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_edit(f, self.edit(), Some(self.ty()), "")
    }
}

fn text(value: &dyn Value) -> String {
    to_nested_text(value).unwrap_or_else(|error| format!("<{error}>"))
}

/// A patch that was built by hand may name a child that the type lacks, which then has no `ty`.
fn write_edit(f: &mut Formatter<'_>, edit: &Edit, ty: Option<&Type>, path: &str) -> fmt::Result {
    let kind = ty.map(Type::kind);
    let child = |variant, index| kind.and_then(|kind| kind.child(variant, index));
    let write_child = |f: &mut Formatter<'_>, variant, index, edit| {
        let path = match (child(variant, index), kind) {
            (Some((_, Some(field))), _) if path.is_empty() => field.name().to_owned(),
            (Some((_, Some(field))), _) => format!("{path}.{}", field.name()),
            (_, Some(Kind::Option(_))) => path.to_owned(),
            _ => format!("{path}[{index}]"),
        };
        write_edit(f, edit, child(variant, index).map(|(ty, _)| ty), &path)
    };
    match edit {
        Edit::Nothing => Ok(()),
        Edit::Replace(value) if path.is_empty() => writeln!(f, "{}", text(&**value)),
        Edit::Replace(value) => writeln!(f, "{path} = {}", text(&**value)),
        Edit::Sequence(edits) => edits.iter().try_for_each(|edit| write_edit(f, edit, ty, path)),
        Edit::Children { variant, children } => {
            children.iter().try_for_each(|(index, edit)| write_child(f, *variant, *index, edit))
        }
        Edit::List { edits, .. } => edits.iter().try_for_each(|edit| match &edit.action {
            ListAction::Change(change) => write_child(f, 0, edit.index, change),
            ListAction::Splice { remove, insert } => {
                writeln!(f, "{path}[{}..{}] = {}", edit.index, edit.index.saturating_add(*remove), text(&**insert))
            }
        }),
        Edit::Entries(entries) => entries.iter().try_for_each(|(key, edit)| {
            let path = format!("{path}[{}]", text(&**key));
            match edit {
                EntryEdit::Insert(_) if matches!(kind, Some(Kind::Set(_))) => writeln!(f, "{path} added"),
                EntryEdit::Insert(value) => writeln!(f, "{path} added: {}", text(&**value)),
                EntryEdit::Remove => writeln!(f, "{path} removed"),
                EntryEdit::Change(edit) => write_edit(f, edit, kind.and_then(Kind::entry).map(|(_, ty)| ty), &path),
            }
        }),
    }
}
