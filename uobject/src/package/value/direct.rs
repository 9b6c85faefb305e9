//! The short way for properties that are made of numbers and handles and are stored as just what they are.
//!
//! Each is planned once for a class, and then reached by its offset. On anything unexpected this way gives
//! up, and the general one does that property from its start.

use std::any::TypeId;

use super::decode::{Decoder, Resolver};
use super::delta::Baseline;
use super::describe::{Describer, short_name};
use super::encode::Linker;
use super::numbers::by_leaf;
use crate::class::FieldRoute;
use crate::object::{Reader, Writer};
use crate::package::document::leaf::Leaf;
use crate::package::document::schema::{Schema, Shape, Ty};
use crate::package::document::table::{Link, Linked};
use crate::package::document::wire::{Input, Masks, Output, Present};
use crate::reflect::{Field, Kind, Scalar, Type};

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

/// Writes the properties of one object. After a `None`, what it wrote must be taken back.
pub(crate) struct DirectEncoder<'a, L> {
    pub object: &'a Reader,
    pub linker: &'a mut L,
    pub out: &'a mut Vec<u8>,
}

impl<L: Linker> DirectEncoder<'_, L> {
    /// Writes a member, and says whether it differs from the archetype's.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn member(&mut self, direct: &Direct, baseline: &Baseline) -> Option<bool> {
        match (direct, baseline) {
            (Direct::Struct(members), Baseline::Struct(baselines)) => self.delta(members, baselines),
            (_, Baseline::Value(inherited)) if inherited.handles.is_empty() => {
                let start = self.out.len();
                self.value(direct).map(|()| inherited.differs_from(&self.out[start..]))
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn delta(&mut self, members: &[Direct], baselines: &[Baseline]) -> Option<bool> {
        let mut masks = Masks::start(self.out);
        for (index, (member, baseline)) in members.iter().zip(baselines).enumerate() {
            masks.open(self.out, index);
            if self.member(member, baseline)? { masks.keep(self.out, index) } else { masks.discard(self.out) }
        }
        Some(!masks.is_empty())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn value(&mut self, direct: &Direct) -> Option<()> {
        match direct {
            Direct::Number(leaf, route) => {
                macro_rules! write_as {
                    ($ty:ty, $leaf:expr, $kind:ident) => {{
                        let number = Scalar::$kind((*self.object.follow_as::<$ty>(route)?).into());
                        $leaf.write(&std::mem::ManuallyDrop::new(number), self.out).is_ok()
                    }};
                }
                by_leaf!(*leaf, write_as).then_some(())
            }
            Direct::Handle(route) | Direct::OptionalHandle(route) => {
                let (field, is_optional) = (self.object.follow(route)?, matches!(direct, Direct::OptionalHandle(_)));
                let link = match (if is_optional { field.child(0) } else { Some(field) }).map(|handle| handle.scalar())
                {
                    None => Link::NONE,
                    Some(Ok(Scalar::Object(handle))) => self.linker.link(handle).ok()?,
                    Some(_) => return None,
                };
                if is_optional {
                    self.out.push((link != Link::NONE).into());
                }
                if !is_optional || link != Link::NONE {
                    link.write(self.out);
                }
                Some(())
            }
            Direct::Array(items) => self.array(items),
            Direct::Struct(members) => self.record(members),
        }
    }

    #[inline(never)]
    fn array(&mut self, items: &[Direct]) -> Option<()> {
        self.out.put_count(items.len());
        items.iter().try_for_each(|item| self.value(item))
    }

    #[inline(never)]
    fn record(&mut self, members: &[Direct]) -> Option<()> {
        let mut masks = Masks::start(self.out);
        for (index, member) in members.iter().enumerate() {
            masks.open(self.out, index);
            self.value(member)?;
            masks.keep(self.out, index);
        }
        Some(())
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
            Direct::Number(leaf, route) => {
                macro_rules! read_as {
                    ($ty:ty, $leaf:expr, $kind:ident) => {{
                        // Reading has checked that the number fits.
                        if let Scalar::$kind(number) = *std::mem::ManuallyDrop::new($leaf.read(&mut self.input).ok()?) {
                            *self.object.follow_mut_as::<$ty>(route)? = number as $ty;
                        }
                        true
                    }};
                }
                by_leaf!(*leaf, read_as).then_some(())
            }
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
