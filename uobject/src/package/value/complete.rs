//! Declaring what a file leaves out, so that any property of today's class can be typed into it by hand.

use ahash::AHashSet;

use super::describe::{Describer, persistent};
use crate::error::Result;
use crate::package::document::leaf::Leaf;
use crate::package::document::limits::MAX_MEMBERS;
use crate::package::document::schema::{Schema, Shape, Ty};
use crate::reflect::{Field, Kind, find_field, names_match};

/// Adds the members and variants of `fields` and their types that `record` and its types lack,
/// and gives a type to those that have none. What is declared stays as it is.
pub(crate) fn complete(schema: &mut Schema, record: Ty, fields: &'static [Field]) -> Result<()> {
    let mut describer = Describer::default();
    let mut seen = AHashSet::new();
    let mut pending = vec![(record, Kind::Struct(fields))];
    while let Some((stored, kind)) = pending.pop() {
        match (schema[stored].clone(), kind) {
            (Shape::Option(item), Kind::Option(own))
            | (Shape::List(item), Kind::Array(own, _) | Kind::List(own) | Kind::Set(own)) => {
                pending.push((item, own.kind()))
            }
            (Shape::Map(key, value), Kind::Map(own_key, own_value)) => {
                pending.extend([(key, own_key.kind()), (value, own_value.kind())]);
            }
            (Shape::Tuple(items), Kind::Tuple(own)) => {
                pending.extend(items.into_iter().zip(own.iter().map(|field| field.ty().kind())));
            }
            (Shape::Record(members), Kind::Struct(fields)) if seen.insert(stored) => {
                for member in &members {
                    let Some(field) = find_field(fields, &member.name).map(|position| &fields[position]) else {
                        continue;
                    };
                    if member.ty == Ty::of(Leaf::Any) {
                        let ty = describer.describe(field.ty(), schema)?;
                        schema.set_member(stored, &member.name, ty)?;
                    } else {
                        pending.push((member.ty, field.ty().kind()));
                    }
                }
                let lacks = |field: &Field| !members.iter().any(|member| names_match(&member.name, field.name()));
                for (_, field) in persistent(fields).filter(|(_, field)| lacks(field)).take(MAX_MEMBERS - members.len())
                {
                    let ty = describer.describe(field.ty(), schema)?;
                    schema.set_member(stored, field.name(), ty)?;
                }
            }
            (Shape::Enum(members), Kind::Enum(variants)) if seen.insert(stored) => {
                for variant in variants {
                    if let Some(member) = members.iter().find(|member| names_match(&member.name, variant.name())) {
                        pending.push((member.ty, Kind::Struct(variant.fields())));
                    } else {
                        let ty = describer.record(variant.fields(), schema)?;
                        schema.set_member(stored, variant.name(), ty)?;
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}
