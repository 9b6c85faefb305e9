//! Stepping over an encoded value by its stored type: to check it, skip it, copy it or list its references.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::leaf::Leaf;
use super::limits::descend;
use super::number::{Number, with_number};
use super::schema::{Member, Schema, Shape, Ty};
use super::table::Link;
use super::wire::{Input, Present, damaged};
use crate::error::Result;
use crate::package::json::check_embedded;
use crate::reflect::Scalar;

/// Reads which variant follows, and returns it with its position.
#[inline]
pub(crate) fn read_variant<'a>(variants: &'a [Member], input: &mut Input<'_>) -> Result<(usize, &'a Member)> {
    let index = input.number()? as usize;
    variants
        .get(index)
        .map(|variant| (index, variant))
        .ok_or_else(|| damaged("a value has a variant that its enum lacks"))
}

/// Calls `on_link` with each reference in a value, the input before it and the input after it.
pub(crate) struct Walk<'s, 'a, F> {
    schema: &'s Schema,
    on_link: F,
    /// Gets the paths of the soft references, if it is given.
    pub softs: Option<&'s mut BTreeSet<&'a str>>,
    /// The same, for the JSON of the values that have no type.
    pub untyped: Option<&'s mut BTreeSet<&'a str>>,
}

impl<'s, 'a, F: FnMut(Link, Input<'a>, Input<'a>) -> Result<()>> Walk<'s, 'a, F> {
    #[inline]
    pub fn new(schema: &'s Schema, on_link: F) -> Self {
        Self { schema, on_link, softs: None, untyped: None }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn value(&mut self, ty: Ty, input: &mut Input<'a>, depth: usize) -> Result<()> {
        match &self.schema[ty] {
            Shape::Leaf(leaf) => with_number!(*leaf, N => N::read(input).map(drop), _ => self.leaf(*leaf, input)),
            Shape::Object => self.link(input),
            Shape::Option(Ty::OBJECT) => {
                descend(depth)?;
                if input.flag()? { self.link(input) } else { Ok(()) }
            }
            Shape::Flags(_) => input.wide().map(drop),
            Shape::Record(members) => self.record(members, input, descend(depth)?),
            Shape::List(item) => self.list(*item, input, descend(depth)?),
            _ => self.parts(ty, input, descend(depth)?),
        }
    }

    fn leaf(&mut self, leaf: Leaf, input: &mut Input<'a>) -> Result<()> {
        match (leaf.read(input)?, &mut self.softs, &mut self.untyped) {
            (Scalar::Foreign(Cow::Borrowed(json)), _, Some(untyped)) if leaf == Leaf::Any => _ = untyped.insert(json),
            (Scalar::Foreign(json), ..) => check_embedded(&json)?,
            (Scalar::Soft(path), Some(softs), _) => _ = softs.insert(path),
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn link(&mut self, input: &mut Input<'a>) -> Result<()> {
        let before = *input;
        (self.on_link)(Link::read(input)?, before, *input)
    }

    #[inline(never)]
    fn list(&mut self, item: Ty, input: &mut Input<'a>, depth: usize) -> Result<()> {
        for _ in 0..input.count()? {
            self.value(item, input, depth)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn parts(&mut self, ty: Ty, input: &mut Input<'a>, depth: usize) -> Result<()> {
        match &self.schema[ty] {
            Shape::Option(item) if input.flag()? => self.value(*item, input, depth),
            Shape::Map(key, value) => (0..input.count()?).try_for_each(|_| {
                self.value(*key, input, depth)?;
                self.value(*value, input, depth)
            }),
            Shape::Tuple(items) if items.is_empty() => self.record(&[], input, depth),
            Shape::Tuple(items) => items.iter().try_for_each(|item| self.value(*item, input, depth)),
            Shape::Enum(variants) => match self.schema.members(read_variant(variants, input)?.1.ty) {
                [] => Ok(()),
                fields => self.record(fields, input, depth),
            },
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn record(&mut self, members: &[Member], input: &mut Input<'a>, depth: usize) -> Result<()> {
        let mut present = Present::start(input, members.len())?;
        while let Some(member) = present.next(input)? {
            self.value(members[member].ty, input, depth)?;
        }
        Ok(())
    }
}

impl Schema {
    /// Steps over a value and returns its bytes.
    pub fn skip<'a>(&self, ty: Ty, input: &mut Input<'a>) -> Result<&'a [u8]> {
        let start = *input;
        Walk::new(self, |_, _, _| Ok(())).value(ty, input, 0)?;
        Ok(input.since(start))
    }

    /// The references in a value, in order.
    pub fn links(&self, ty: Ty, value: &[u8]) -> Result<Vec<Link>> {
        let mut links = Vec::new();
        let on_link = |link, _, _| {
            links.push(link);
            Ok(())
        };
        Walk::new(self, on_link).value(ty, &mut Input(value), 0)?;
        Ok(links)
    }

    /// Copies a value with each of its references replaced.
    pub fn relink(
        &self,
        ty: Ty,
        value: &[u8],
        out: &mut Vec<u8>,
        mut replace: impl FnMut(Link) -> Result<Link>,
    ) -> Result<()> {
        let mut uncopied = Input(value);
        let on_link = |link, before: Input<'_>, after: Input<'_>| {
            out.extend_from_slice(&uncopied.0[..uncopied.0.len() - before.0.len()]);
            uncopied = Input(&value[value.len() - after.0.len()..]);
            replace(link).map(|link| link.write(out))
        };
        Walk::new(self, on_link).value(ty, &mut Input(value), 0)?;
        out.extend_from_slice(uncopied.0);
        Ok(())
    }
}
