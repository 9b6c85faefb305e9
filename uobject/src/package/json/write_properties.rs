//! The properties of an object, laid out so that edits to any two of them merge line by line.
//!
//! Git merges two changes only if a line that neither touches lies between them. So an empty line parts each member from
//! the next, also where they have no value, and a last key without meaning lets each value end in a comma.

use super::printer::Printer;
use super::write_value::print_value;
use crate::error::Result;
use crate::package::Document;
use crate::package::document::index::Notes;
use crate::package::document::keys::{END, INHERITED, OVERRIDE};
use crate::package::document::schema::{Member, Schema, Shape, Ty};
use crate::package::document::wire::{Input, Present};

/// A class with more members than this, or with structs that lie deeper, has room only for those with a value.
const MAX_PLACES: usize = 512;
const MAX_DEPTH: usize = 16;

fn struct_members(schema: &Schema, ty: Ty) -> Option<&[Member]> {
    if let Shape::Record(members) = &schema[ty] { (!members.is_empty()).then_some(members) } else { None }
}

/// Whether each member of a class gets a place.
pub(super) fn has_room(schema: &Schema, record: Ty) -> bool {
    let (mut pending, mut places) = (vec![(record, 0)], 0);
    while let Some((ty, depth)) = pending.pop() {
        let members = struct_members(schema, ty).unwrap_or_default();
        places += members.len();
        if places > MAX_PLACES || depth > MAX_DEPTH {
            return false;
        }
        pending.extend(members.iter().map(|member| (member.ty, depth + 1)));
    }
    true
}

pub(super) struct Properties<'a, 'n> {
    pub document: &'a Document,
    /// What is written beside its member is taken out.
    pub notes: &'n mut Notes<'a>,
    pub has_room: bool,
}

impl Properties<'_, '_> {
    /// `path` is that of the record with a dot after it, or empty for the object's own.
    pub fn print(&mut self, record: Ty, path: &str, input: &mut Input<'_>, out: &mut Printer) -> Result<()> {
        let schema = &self.document.schema;
        let members = schema.members(record);
        let mut present = Present::start(input, members.len())?;
        let (mut next, mut needs_gap) = (present.next(input)?, false);
        out.open('{', false);
        for (index, member) in members.iter().enumerate() {
            let has_value = next == Some(index);
            if !has_value && !self.has_room {
                continue;
            }
            if struct_members(schema, member.ty).is_some() {
                let (path, mut nothing) = (format!("{path}{}.", member.name), Input(&[0]));
                match has_value {
                    true => self.print(member.ty, &path, input, out.key(&member.name))?,
                    false => self.print(member.ty, &path, &mut nothing, out.key(&member.name))?,
                }
                needs_gap = false;
            } else {
                out.gaps += usize::from(std::mem::replace(&mut needs_gap, true));
                if has_value {
                    print_value(self.document, member.ty, input, out.key(&member.name))?;
                    self.print_notes(member, path, out)?;
                }
            }
            if has_value {
                next = present.next(input)?;
            }
        }
        match members.is_empty() {
            true => out.close('}'),
            false => out.key(END).close_with("null}"),
        }
        Ok(())
    }

    fn print_notes(&mut self, Member { name, ty }: &Member, path: &str, out: &mut Printer) -> Result<()> {
        let is_about = |noted: &str| noted.strip_prefix(path) == Some(name);
        if let Some(at) = self.notes.overrides.iter().position(|noted| is_about(noted)) {
            self.notes.overrides.remove(at);
            out.key_beside(&format!("{name}{OVERRIDE}")).raw(true);
        }
        let kept = &mut self.notes.kept;
        if let Some(at) = kept.iter().position(|kept| kept.ty == *ty && kept.inherited_by().is_some_and(is_about)) {
            let mut value = Input(kept.remove(at).bytes);
            print_value(self.document, *ty, &mut value, out.key_beside(&format!("{name}{INHERITED}")))?;
        }
        Ok(())
    }
}
