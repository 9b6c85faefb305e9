//! The stored types of Rust types.

use std::any::TypeId;

use ahash::AHashMap;

use crate::error::{Result, error};
use crate::package::document::leaf::Leaf;
use crate::package::document::schema::{Member, Schema, Shape, Ty};
use crate::reflect::{Field, FieldFlags, Kind, Type};

/// The fields that are saved, with their positions.
pub(crate) fn persistent(fields: &'static [Field]) -> impl Iterator<Item = (usize, &'static Field)> {
    fields.iter().enumerate().filter(|(_, field)| !field.flags().contains(FieldFlags::TRANSIENT))
}

/// Remembers the Rust types that have been added to one schema.
#[derive(Default)]
pub(crate) struct Describer {
    named: AHashMap<TypeId, Ty>,
    /// For each record, the position of the field behind each member.
    positions: Vec<Vec<usize>>,
}

/// A struct's or enum's name without its parameters or the `Box` around it.
pub(super) fn short_name(ty: &Type) -> String {
    let name = ty.name();
    name.trim_start_matches("Box<").split(['<', '>']).next().unwrap_or_default().to_owned()
}

/// The same for a type and a `Box` of it.
fn identity(ty: &Type) -> TypeId {
    let boxed = ty.name().starts_with("Box<").then(|| ty.default_value()).flatten();
    boxed.as_ref().and_then(|boxed| boxed.raw_content()).map_or(ty.id(), |content| (*content).type_id())
}

impl Describer {
    #[inline]
    pub fn positions(&self, record: Ty) -> &[usize] {
        &self.positions[record.index()]
    }

    /// The record of a class or a variant.
    pub fn record(&mut self, fields: &'static [Field], schema: &mut Schema) -> Result<Ty> {
        let record = self.members(fields, schema).and_then(|members| schema.record(members))?;
        self.set_positions(record, fields);
        Ok(record)
    }

    fn members(&mut self, fields: &'static [Field], schema: &mut Schema) -> Result<Vec<Member>> {
        let member =
            |(_, field): (_, &Field)| Ok(Member { name: field.name().into(), ty: self.describe(field.ty(), schema)? });
        persistent(fields).map(member).collect()
    }

    fn set_positions(&mut self, record: Ty, fields: &'static [Field]) {
        self.positions.resize(self.positions.len().max(record.index() + 1), Vec::new());
        self.positions[record.index()] = persistent(fields).map(|(position, _)| position).collect();
    }

    pub fn describe(&mut self, ty: &'static Type, schema: &mut Schema) -> Result<Ty> {
        let composed = match ty.kind() {
            Kind::Reference(..) => return Ok(Ty::OBJECT),
            Kind::Struct(_) | Kind::Enum(_) | Kind::Flags(_) => return self.named(ty, schema),
            Kind::Option(item) => Shape::Option(self.describe(item, schema)?),
            Kind::Array(item, _) | Kind::List(item) | Kind::Set(item) => Shape::List(self.describe(item, schema)?),
            Kind::Map(key, value) => Shape::Map(self.describe(key, schema)?, self.describe(value, schema)?),
            Kind::Tuple(fields) => {
                Shape::Tuple(fields.iter().map(|field| self.describe(field.ty(), schema)).collect::<Result<_>>()?)
            }
            kind => return leaf_of(kind).map(Ty::of).ok_or_else(|| error!(WrongType, "{ty} cannot be stored")),
        };
        schema.compose(composed)
    }

    fn named(&mut self, ty: &'static Type, schema: &mut Schema) -> Result<Ty> {
        let identity = identity(ty);
        if let Some(&known) = self.named.get(&identity) {
            return Ok(known);
        }
        let named = schema.declare_like(&short_name(ty))?;
        self.named.insert(identity, named);
        let shape = match ty.kind() {
            Kind::Struct(fields) => {
                self.set_positions(named, fields);
                Shape::Record(self.members(fields, schema)?)
            }
            Kind::Enum(variants) => {
                let variants = variants.iter().map(|variant| {
                    Ok(Member { name: variant.name().into(), ty: self.record(variant.fields(), schema)? })
                });
                Shape::Enum(variants.collect::<Result<_>>()?)
            }
            Kind::Flags(names) => Shape::Flags(names.iter().map(|(name, bits)| (name.into(), bits)).collect()),
            _ => unreachable!("no other kind has a name"),
        };
        schema.define(named, shape).map(|()| named).map_err(|error| error.context(ty))
    }
}

fn leaf_of(kind: Kind) -> Option<Leaf> {
    Some(match kind {
        Kind::Bool => Leaf::Bool,
        Kind::Int(bits) => Leaf::Int(bits),
        Kind::UInt(bits) => Leaf::UInt(bits),
        Kind::F32 => Leaf::F32,
        Kind::F64 => Leaf::F64,
        Kind::Char => Leaf::Char,
        Kind::Text => Leaf::Text,
        Kind::Path => Leaf::Path,
        Kind::Name => Leaf::Name,
        Kind::Duration => Leaf::Duration,
        Kind::Soft(_) => Leaf::Soft,
        Kind::Class(_) => Leaf::Class,
        Kind::Foreign => Leaf::Json,
        _ => return None,
    })
}
