//! Reading properties that are made of numbers and handles and are stored as just what they are.
//!
//! What the [`Decoder`] would look up for each object is looked up once for a class, and each part is then reached by
//! its offset. On anything unexpected this gives up, and the decoder does that property from its start.

use std::any::TypeId;

use super::decode::{Decoder, Resolver};
use super::describe::short_name;
use crate::class::FieldRoute;
use crate::package::document::leaf::Leaf;
use crate::package::document::number::{Number, with_number};
use crate::package::document::schema::{Shape, Ty};
use crate::package::document::table::{Link, Linked};
use crate::package::document::wire::{Input, Present};
use crate::realm::Writer;
use crate::reflect::{Kind, Scalar};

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

impl Direct {
    pub fn for_loading<R>(decoder: &Decoder<'_, R>, ty: Ty, route: FieldRoute) -> Option<Direct> {
        Self::plan(decoder, ty, route, 0)
    }

    fn plan<R>(decoder: &Decoder<'_, R>, ty: Ty, route: FieldRoute, depth: usize) -> Option<Direct> {
        let (Decoder { schema, renames, .. }, own) = (decoder, route.ty());
        let part = |ty, position| Self::plan(decoder, ty, route.child(position)?, depth + 1);
        match (&schema[ty], own.kind()) {
            (&Shape::Leaf(leaf), _) => with_number!(leaf, N => own.id() == TypeId::of::<N>(), _ => false)
                .then_some(Direct::Number(leaf, route)),
            (Shape::Object, Kind::Reference(..)) => Some(Direct::Handle(route)),
            (&Shape::Option(Ty::OBJECT), Kind::Option(content)) if matches!(content.kind(), Kind::Reference(..)) => {
                Some(Direct::OptionalHandle(route))
            }
            _ if depth == MAX_DEPTH => None,
            (&Shape::List(item), Kind::Array(_, length @ ..=MAX_ELEMENTS)) => {
                (0..length).map(|index| part(item, index)).collect::<Option<_>>().map(Direct::Array)
            }
            (Shape::Record(members), Kind::Struct(fields)) => {
                let position = |name| renames.field(&[&short_name(own), schema.spelling(ty)], fields, name);
                members
                    .iter()
                    .map(|member| part(member.ty, position(&member.name)?))
                    .collect::<Option<_>>()
                    .map(Direct::Struct)
            }
            _ => None,
        }
    }
}

/// Reads properties into one object. After a `None`, the property must be read again.
pub(crate) struct DirectDecoder<'a, 'i, R> {
    pub object: &'a mut Writer,
    pub resolver: &'a R,
    pub input: Input<'i>,
}

impl<R: Resolver> DirectDecoder<'_, '_, R> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn value(&mut self, direct: &Direct) -> Option<()> {
        match direct {
            Direct::Number(leaf, route) => with_number!(*leaf,
                N => self.object.follow_mut_as(route).zip(N::read(&mut self.input).ok()).map(|(field, read)| *field = read),
                _ => None,
            ),
            Direct::OptionalHandle(route) if !self.input.flag().ok()? => {
                self.object.follow_mut(route)?.raw_set_variant(0).then_some(())
            }
            Direct::Handle(route) | Direct::OptionalHandle(route) => {
                let link =
                    Link::read(&mut self.input).ok().filter(|link| matches!(link.target(), Linked::Object(_)))?;
                let mut field = self.object.follow_mut(route)?;
                if let Direct::OptionalHandle(_) = direct {
                    field.raw_set_variant(1);
                    field = field.child_mut(0)?;
                }
                field.raw_set_scalar(Scalar::Object(self.resolver.handle(link))).ok()
            }
            Direct::Array(items) => self.array(items),
            Direct::Struct(members) => self.record(members),
        }
    }

    #[inline(never)]
    fn array(&mut self, items: &[Direct]) -> Option<()> {
        items.get(..self.input.count().ok()?)?.iter().try_for_each(|item| self.value(item))
    }

    #[inline(never)]
    fn record(&mut self, members: &[Direct]) -> Option<()> {
        let mut present = Present::start(&mut self.input, members.len()).ok()?;
        while let Some(index) = present.next(&mut self.input).ok()? {
            self.value(&members[index])?;
        }
        Some(())
    }
}
