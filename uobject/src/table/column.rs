//! Which value of a row's object a column stands for.

use crate::class::Named;
use crate::error::{Result, did_you_mean, error};
use crate::handle::{Obj, Object};
use crate::reflect::{FieldFlags, Type};

/// A property or a struct's member, of a row's object or of one of its subobjects.
pub(super) struct Column {
    /// The properties that lead to the subobject.
    through: Vec<&'static str>,
    pub path: String,
    pub ty: &'static Type,
}

impl Column {
    /// One for each value that a sheet can hold, given the class default object.
    pub fn all(defaults: Obj<Object>) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        let mut pending = vec![(defaults, Vec::new())];
        while let Some((object, through)) = pending.pop() {
            let (value, parts_start) = (object.reflect()?, pending.len());
            for member in object.class().members().iter().filter(|member| !member.is_transient()) {
                if !member.holds_parts() {
                    let ty = member.of(&*value).ty();
                    columns.push(Column { through: through.clone(), path: member.path.clone(), ty });
                } else if let Some(part) = subobject(object, &member.path, member.flags) {
                    pending.insert(parts_start, (part, [&through[..], &[&member.path]].concat()));
                }
            }
        }
        Ok(columns)
    }

    /// The column that a header means, in any case and with any spaces.
    pub fn named(defaults: Obj<Object>, header: &str) -> Result<Column> {
        let spelled: String = header.chars().filter(|&c| !c.is_whitespace() && c != '-').collect();
        let (mut object, mut through, mut rest) = (defaults, Vec::new(), spelled.as_str());
        loop {
            let (class, members) = (object.class(), object.class().members());
            match class.members_named(rest).filter(|_| !rest.is_empty()) {
                Some(Named::Whole(named)) if !named.is_empty() => {
                    let named = &members[named];
                    if named.iter().any(|member| member.is_transient() || member.holds_parts()) {
                        return Err(error!(NotAllowed, "a sheet cannot set what is transient or holds parts"));
                    }
                    let steps = named[0].path.split('.').take(rest.split('.').count());
                    let path = Vec::from_iter(steps).join(".");
                    return Ok(Column { through, ty: object.reflect()?.at(&path)?.ty(), path });
                }
                Some(Named::PartOf(member)) => {
                    let member = &members[member];
                    let inside = rest.splitn(member.route.len() + 1, '.').nth(member.route.len());
                    (object, rest) = subobject(object, &member.path, member.flags).zip(inside).ok_or_else(|| {
                        error!(NotAllowed, "`{}` is set as a whole, from a column of that name", member.path)
                    })?;
                    through.push(member.path.as_str());
                }
                _ => {
                    let hint = did_you_mean(rest, members.iter().map(|member| member.path.as_str()));
                    return Err(error!(NotFound, "{} has no such property{hint}", class.name()));
                }
            }
        }
    }

    pub fn header(&self) -> String {
        [&self.through[..], &[&self.path]].concat().join(".")
    }

    /// Whether both set the same value, or one a member of the other's.
    pub fn overlaps(&self, other: &Column) -> bool {
        self.through == other.through && self.path.split('.').zip(other.path.split('.')).all(|(a, b)| a == b)
    }

    /// The object that has the value: the row's own, or a subobject.
    pub fn holder(&self, row: Obj<Object>) -> Option<Obj<Object>> {
        self.through.iter().try_fold(row, |object, path| subobject(object, path, FieldFlags::SUBOBJECT))
    }
}

fn subobject(object: Obj<Object>, path: &str, flags: FieldFlags) -> Option<Obj<Object>> {
    let part = flags.contains(FieldFlags::SUBOBJECT).then(|| object.get::<Obj<Object>>(path))?.ok()?;
    (part.is_alive() && part.outer() == Some(object)).then_some(part)
}
