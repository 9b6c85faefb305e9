//! Carrying types from one schema to another, for data that is written back as it was read.

use ahash::{AHashMap, AHashSet};

use super::schema::{Member, Schema, Shape, Ty, without_suffix};
use crate::error::Result;

/// How many types of one name are tried before another is added.
const CANDIDATES: usize = 8;

/// The types of `source` that have been given a place in another schema.
pub(crate) struct Adoption<'a> {
    source: &'a Schema,
    adopted: AHashMap<Ty, Ty>,
    undefined: Vec<(Ty, Ty)>,
}

impl<'a> Adoption<'a> {
    pub fn new(source: &'a Schema) -> Self {
        Self { source, adopted: AHashMap::new(), undefined: Vec::new() }
    }

    /// A type of `target` that is encoded just like `ty`.
    pub fn adopt(mut self, ty: Ty, target: &mut Schema) -> Result<Ty> {
        let adopted = self.place(ty, target)?;
        while let Some((theirs, ours)) = self.undefined.pop() {
            let shape = match &self.source[theirs] {
                Shape::Record(members) => Shape::Record(self.members(members, target)?),
                Shape::Enum(variants) => Shape::Enum(self.members(variants, target)?),
                flags => flags.clone(),
            };
            target.define(ours, shape)?;
        }
        Ok(adopted)
    }

    fn members(&mut self, members: &[Member], target: &mut Schema) -> Result<Vec<Member>> {
        members
            .iter()
            .map(|Member { name, ty }| Ok(Member { name: name.clone(), ty: self.place(*ty, target)? }))
            .collect()
    }

    /// Recurses only through the spelling of a type, which is limited. Named types wait in `undefined`.
    fn place(&mut self, ty: Ty, target: &mut Schema) -> Result<Ty> {
        let composed = match &self.source[ty] {
            Shape::Leaf(_) | Shape::Object => return Ok(ty),
            Shape::Option(item) => Shape::Option(self.place(*item, target)?),
            Shape::List(item) => Shape::List(self.place(*item, target)?),
            Shape::Map(key, value) => Shape::Map(self.place(*key, target)?, self.place(*value, target)?),
            Shape::Tuple(items) => {
                Shape::Tuple(items.iter().map(|item| self.place(*item, target)).collect::<Result<_>>()?)
            }
            Shape::Record(members) if self.source.spelling(ty).is_empty() => {
                let members = self.members(members, target)?;
                return target.record(members);
            }
            _ => return self.place_named(ty, target),
        };
        target.compose(composed)
    }

    fn place_named(&mut self, ty: Ty, target: &mut Schema) -> Result<Ty> {
        if let Some(&adopted) = self.adopted.get(&ty) {
            return Ok(adopted);
        }
        let own = self.source.spelling(ty);
        let name = without_suffix(own);
        let names = [own.to_owned(), name.to_owned()].into_iter().chain((2..CANDIDATES).map(|n| format!("{name}~{n}")));
        let twin = names.filter_map(|name| target.find(&name)).find(|&twin| alike(self.source, ty, target, twin));
        let ours = twin.map_or_else(|| target.declare_like(own), Ok)?;
        if twin.is_none() {
            self.undefined.push((ty, ours));
        }
        self.adopted.insert(ty, ours);
        Ok(ours)
    }
}

/// Whether two types have the same parts, by the same names and in the same order.
pub(crate) fn alike(schema: &Schema, ty: Ty, other_schema: &Schema, other: Ty) -> bool {
    let mut seen = AHashSet::new();
    let mut pending = vec![(ty, other)];
    while let Some(pair) = pending.pop() {
        if !seen.insert(pair) {
            continue;
        }
        match (&schema[pair.0], &other_schema[pair.1]) {
            (Shape::Leaf(a), Shape::Leaf(b)) if a == b => {}
            (Shape::Object, Shape::Object) => {}
            (Shape::Flags(a), Shape::Flags(b)) if a == b => {}
            (Shape::Option(a), Shape::Option(b)) | (Shape::List(a), Shape::List(b)) => pending.push((*a, *b)),
            (Shape::Map(a, c), Shape::Map(b, d)) => pending.extend([(*a, *b), (*c, *d)]),
            (Shape::Tuple(a), Shape::Tuple(b)) if a.len() == b.len() => {
                pending.extend(a.iter().copied().zip(b.iter().copied()));
            }
            (Shape::Record(a), Shape::Record(b)) | (Shape::Enum(a), Shape::Enum(b))
                if a.iter().map(|a| &a.name).eq(b.iter().map(|b| &b.name)) =>
            {
                pending.extend(a.iter().zip(b).map(|(a, b)| (a.ty, b.ty)));
            }
            _ => return false,
        }
    }
    true
}
