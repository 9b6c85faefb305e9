//! Which field each stored member means today. Through an alias or a redirect, two may mean the same one.

use std::ops::Deref;
use std::rc::Rc;

use ahash::{AHashMap, AHashSet};

use super::decode::{Decoder, Resolver};
use crate::error::{Error, Result, error};
use crate::package::document::schema::{Shape, Ty};
use crate::package::document::wire::{Input, Present};
use crate::reflect::{Kind, Type, Value};

/// For each stored member or variant, the position of the one that it means today.
#[derive(Clone)]
pub(crate) struct Positions {
    each: Rc<[Option<usize>]>,
    /// Whether two have the same position.
    pub merges: bool,
}

impl FromIterator<Option<usize>> for Positions {
    fn from_iter<I: IntoIterator<Item = Option<usize>>>(positions: I) -> Self {
        let (each, mut seen) = (Rc::<[_]>::from_iter(positions), AHashSet::new());
        Self { merges: !each.iter().flatten().all(|&position| seen.insert(position)), each }
    }
}

impl Deref for Positions {
    type Target = [Option<usize>];

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.each
    }
}

impl<'a, R: Resolver> Decoder<'a, R> {
    /// Whether two members mean one field anywhere in a type that is made of structs and arrays.
    pub fn merges_within(&mut self, ty: Ty, own: &'static Type) -> bool {
        match (&self.schema[ty], own.kind()) {
            (&Shape::List(item), Kind::Array(own, 1..)) => self.merges_within(item, own),
            (Shape::Record(members), Kind::Struct(fields)) => {
                let positions = self.field_positions(ty, fields, own);
                let mut placed = members.iter().zip(&*positions).filter_map(|(member, &at)| Some((member.ty, at?)));
                positions.merges || placed.any(|(ty, at)| self.merges_within(ty, fields[at].ty()))
            }
            _ => false,
        }
    }

    /// The members of the record in `input` that a later one will overwrite, each with its fault.
    #[cold]
    pub fn overwritten(
        &self,
        record: Ty,
        positions: &Positions,
        mut input: Input<'_>,
        owner: &dyn Value,
    ) -> Result<Vec<(&'a str, Error)>> {
        let (members, mut last, mut faults) = (self.schema.members(record), AHashMap::new(), Vec::new());
        let mut present = Present::start(&mut input, members.len())?;
        while let Some(index) = present.next(&mut input)? {
            self.schema.skip(members[index].ty, &mut input)?;
            let name = &*members[index].name;
            if let Some(earlier) = positions[index].and_then(|position| last.insert(position, name)) {
                let both = format_args!("`{earlier:.60}` and `{name:.60}` are now one property of {}", owner.ty());
                faults.push((earlier, error!(NameTaken, "{both}, and the value of `{name:.60}` holds")));
            }
        }
        Ok(faults)
    }
}
