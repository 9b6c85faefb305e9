//! The short way for properties that are made of numbers and handles and are stored as just what they are.
//!
//! Each is planned once for a class, and then reached by its offset. On anything unexpected this way gives
//! up, and the general one does that property from its start.

mod read;
mod write;

use std::any::TypeId;

use super::decode::Decoder;
use super::describe::{Describer, short_name};
use super::numbers::by_leaf;
use crate::class::FieldRoute;
use crate::package::document::leaf::Leaf;
use crate::package::document::schema::{Schema, Shape, Ty};
use crate::reflect::{Field, Kind, Type};
pub(crate) use read::DirectDecoder;
pub(crate) use write::{DeltaPlan, DirectDelta, Scratch};

/// A plan has a part for each element, so a longer array takes the general way.
const MAX_ELEMENTS: usize = 16;
const MAX_DEPTH: usize = 3;

pub(crate) enum Direct {
    Number(Leaf, FieldRoute),
    Handle(FieldRoute),
    OptionalHandle(FieldRoute),
    Array(Box<[Direct]>),
    /// In the order of the stored members.
    Struct(Box<[Direct]>),
}

/// Gives the position of the field of a struct that a stored member stands for.
type Match<'a> = dyn Fn(Ty, usize, &'static Type, &'static [Field]) -> Option<usize> + 'a;

impl Direct {
    pub fn for_saving(schema: &Schema, describer: &Describer, ty: Ty, route: FieldRoute) -> Option<Direct> {
        Self::plan(schema, ty, route, &|record, member, _, _| Some(describer.positions(record)[member]), 0)
    }

    pub fn for_loading<R>(decoder: &Decoder<'_, R>, ty: Ty, route: FieldRoute) -> Option<Direct> {
        let Decoder { schema, renames, .. } = *decoder;
        let matching = |record, member: usize, own, fields| {
            renames.field(&[&short_name(own), schema.spelling(record)], fields, &schema.members(record)[member].name)
        };
        Self::plan(schema, ty, route, &matching, 0)
    }

    fn plan(schema: &Schema, ty: Ty, route: FieldRoute, matching: &Match<'_>, depth: usize) -> Option<Direct> {
        macro_rules! is_type {
            ($ty:ty, $leaf:expr, $kind:ident) => {
                route.ty().id() == TypeId::of::<$ty>()
            };
        }
        let part = |ty, position| Self::plan(schema, ty, route.child(position)?, matching, depth + 1);
        match (&schema[ty], route.ty().kind()) {
            (&Shape::Leaf(leaf), _) => by_leaf!(leaf, is_type).then_some(Direct::Number(leaf, route)),
            (Shape::Object, Kind::Reference(..)) => Some(Direct::Handle(route)),
            (&Shape::Option(Ty::OBJECT), Kind::Option(content)) if matches!(content.kind(), Kind::Reference(..)) => {
                Some(Direct::OptionalHandle(route))
            }
            _ if depth == MAX_DEPTH => None,
            (&Shape::List(item), Kind::Array(_, length @ ..=MAX_ELEMENTS)) => {
                (0..length).map(|index| part(item, index)).collect::<Option<_>>().map(Direct::Array)
            }
            (Shape::Record(members), Kind::Struct(fields)) => {
                let member = |index: usize| part(members[index].ty, matching(ty, index, route.ty(), fields)?);
                (0..members.len()).map(member).collect::<Option<_>>().map(Direct::Struct)
            }
            _ => None,
        }
    }
}
