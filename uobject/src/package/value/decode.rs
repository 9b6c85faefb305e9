//! Reading a stored value into a Rust value whose type may have changed since.
//!
//! What does not fit is a fault, not an error: it is noted, and the rest is still read.

use std::any::{Any, TypeId};

use super::describe::short_name;
use super::mismatch::{no_default, no_such_field, no_such_variant, rounding, too_many};
use super::positions::Positions;
use super::untyped;
use crate::error::{Error, ErrorKind, Result, error};
use crate::handle::{Obj, Object};
use crate::package::document::leaf::Leaf;
use crate::package::document::number::{Number, with_number};
use crate::package::document::schema::{Member, Schema, Shape, Ty};
use crate::package::document::table::Link;
use crate::package::document::walk::read_variant;
use crate::package::document::wire::{Input, Present};
use crate::package::json::split_flags;
use crate::package::renames::Renames;
use crate::reflect::{Field, FlagNames, Kind, Scalar, Type, Value, Variant, names_match};

/// How many different faults are reported for one property.
const MAX_FAULTS: usize = 8;

/// Turns the references of a document into handles.
pub(crate) trait Resolver {
    fn handle(&self, link: Link) -> Obj<Object>;
    /// Why a handle that `handle` gave leads nowhere, if its object is missing.
    fn missing(&self, handle: Obj<Object>) -> Option<Error>;
    /// A dead handle that is saved like `handle`, for a field that cannot hold that.
    fn ghost_of(&self, handle: Obj<Object>) -> Obj<Object>;
    /// The object that an import would lead to, if imports can still be followed.
    fn by_path(&self, import: &str) -> Option<Obj<Object>>;
}

/// What a fault is about. Each is reported once for a property, however many items have it.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    /// Values that are meant for this Rust type.
    Target(TypeId),
    /// The member or variant at a position in a stored type.
    Member(Ty, usize),
    /// A stored flag, by its bits.
    Flag(u128),
    Object(Obj<Object>),
}

pub(crate) struct Decoder<'a, R> {
    pub schema: &'a Schema,
    pub renames: &'a Renames,
    pub resolver: R,
    /// The faults in the property being read.
    pub faults: Vec<Error>,
    /// Those of the faults that were noted here.
    reported: Vec<(Subject, ErrorKind)>,
    /// By stored type, then by the address of the Rust type's fields or variants.
    positions: Vec<Vec<(usize, Positions)>>,
}

fn about(target: &dyn Value) -> Subject {
    Subject::Target(target.ty().id())
}

impl<'a, R: Resolver> Decoder<'a, R> {
    pub fn new(schema: &'a Schema, renames: &'a Renames, resolver: R) -> Self {
        Self { schema, renames, resolver, faults: Vec::new(), reported: Vec::new(), positions: Vec::new() }
    }

    /// Notes a fault. The result says that the value was not set.
    #[cold]
    fn fault(&mut self, subject: Subject, fault: Error) -> bool {
        self.reported.truncate(self.faults.len());
        if self.faults.len() < MAX_FAULTS && !self.reported.contains(&(subject, fault.kind())) {
            self.reported.push((subject, fault.kind()));
            self.faults.push(fault);
        }
        false
    }

    #[inline]
    pub fn positions<T>(&mut self, ty: Ty, own: &'static [T], find: impl Fn(&str) -> Option<usize>) -> Positions {
        let address = own.as_ptr().addr();
        if self.positions.len() <= ty.index() {
            self.positions.resize(ty.index() + 1, Vec::new());
        }
        let known = &mut self.positions[ty.index()];
        let index = known.iter().position(|(fields, _)| *fields == address).unwrap_or_else(|| {
            known.push((address, self.schema.members(ty).iter().map(|member| find(&member.name)).collect()));
            known.len() - 1
        });
        known[index].1.clone()
    }

    /// Matches the members of a stored record with the `fields` of `own`.
    #[inline]
    pub fn field_positions(&mut self, record: Ty, fields: &'static [Field], own: &Type) -> Positions {
        let (renames, stored) = (self.renames, self.schema.spelling(record));
        self.positions(record, fields, |name| renames.field(&[&short_name(own), stored], fields, name))
    }

    /// Reads one value, and returns whether `target` took it.
    #[inline]
    pub fn value(&mut self, ty: Ty, input: &mut Input<'_>, target: &mut dyn Value) -> Result<bool> {
        match self.schema[ty] {
            Shape::Leaf(leaf) => with_number!(leaf,
                N => match <dyn Any>::downcast_mut::<N>(target) {
                    Some(unchanged) => N::read(input).map(|number| *unchanged = number).map(|()| true),
                    None => self.leaf(leaf, input, target),
                },
                _ => self.leaf(leaf, input, target),
            ),
            Shape::Object => Ok(self.reference(Link::read(input)?, target)),
            _ => self.parts(ty, input, target),
        }
    }

    #[inline(never)]
    fn leaf(&mut self, leaf: Leaf, input: &mut Input<'_>, target: &mut dyn Value) -> Result<bool> {
        Ok(self.convert(leaf.read(input)?, target))
    }

    fn convert(&mut self, scalar: Scalar<'_>, target: &mut dyn Value) -> bool {
        let renamed;
        let scalar = match (scalar, target.kind()) {
            (Scalar::Foreign(json), kind) if !matches!(kind, Kind::Foreign) => {
                // It was typed by hand, or its field has lost `serde`.
                return self.untyped(&json, target);
            }
            (scalar, Kind::Option(_)) => {
                return self.some(target, |this, content| Ok(this.convert(scalar, content))).unwrap_or(false);
            }
            (Scalar::Soft(path), _) => {
                renamed = self.renames.soft(path);
                Scalar::Soft(&renamed)
            }
            (Scalar::Class(path), _) if !path.is_empty() => {
                Scalar::Class(self.renames.referenced_class(path).map_or(path, |class| class.path()))
            }
            (scalar, _) => scalar,
        };
        if let Err(refusal) = target.set_scalar(scalar.clone()) {
            return self.fault(about(target), refusal);
        }
        if let Some(rounded) = rounding(&scalar, target) {
            self.fault(about(target), rounded);
        }
        true
    }

    #[cold]
    fn untyped(&mut self, json: &str, target: &mut dyn Value) -> bool {
        match untyped::read(json, target, self.renames, &self.resolver) {
            Ok((is_set, faults)) => {
                self.faults.extend(faults.into_iter().take(MAX_FAULTS.saturating_sub(self.faults.len())));
                is_set
            }
            Err(fault) => self.fault(about(target), fault),
        }
    }

    #[inline]
    fn reference(&mut self, link: Link, target: &mut dyn Value) -> bool {
        let handle = self.resolver.handle(link);
        match (target.set_scalar(Scalar::Object(handle)), self.resolver.missing(handle)) {
            (Ok(()), None) => true,
            (Ok(()), Some(missing)) => !self.fault(Subject::Object(handle), missing),
            (Err(refusal), _) => self.refused_reference(link, refusal, target),
        }
    }

    #[cold]
    fn refused_reference(&mut self, link: Link, refusal: Error, target: &mut dyn Value) -> bool {
        match target.kind() {
            Kind::Option(_) if link == Link::NONE => target.clear().is_ok(),
            Kind::Option(_) => self.some(target, |this, content| Ok(this.reference(link, content))).unwrap_or(false),
            _ => {
                let handle = self.resolver.handle(link);
                self.fault(Subject::Object(handle), refusal);
                target.set_scalar(Scalar::Object(self.resolver.ghost_of(handle))).is_ok()
            }
        }
    }

    /// Fills an option, which is left `None` if its content cannot be read.
    #[inline]
    fn some(
        &mut self,
        option: &mut dyn Value,
        read: impl FnOnce(&mut Self, &mut dyn Value) -> Result<bool>,
    ) -> Result<bool> {
        option.raw_set_variant(1);
        let is_set = option.child_mut(0).map_or(Ok(false), |content| read(self, content))?;
        if !is_set {
            option.raw_set_variant(0);
        }
        Ok(is_set)
    }

    fn parts(&mut self, ty: Ty, input: &mut Input<'_>, target: &mut dyn Value) -> Result<bool> {
        match (&self.schema[ty], target.kind()) {
            (Shape::Option(item), Kind::Option(_)) => match input.flag()? {
                true if *item == Ty::OBJECT && input.0.starts_with(&[0]) => {
                    input.byte().map(|_| target.raw_set_variant(0))
                }
                true => self.some(target, |this, content| this.value(*item, input, content)),
                false => Ok(target.raw_set_variant(0)),
            },
            (Shape::List(item), Kind::Array(_, length)) => {
                let items = std::iter::repeat_n(*item, input.count()?);
                self.items(items, length, input, target)
            }
            (Shape::Record(_), Kind::Struct(fields)) => self.record(ty, fields, input, target),
            (Shape::Enum(stored), Kind::Enum(variants)) => self.variant((ty, stored), variants, input, target),
            _ => self.rarer_parts(ty, input, target),
        }
    }

    fn rarer_parts(&mut self, ty: Ty, input: &mut Input<'_>, target: &mut dyn Value) -> Result<bool> {
        match (&self.schema[ty], target.kind()) {
            (Shape::List(item), Kind::List(_)) => self.list(*item, input, target),
            (Shape::List(item), Kind::Set(key)) => self.entries((*item, None), [key, Type::of::<()>()], input, target),
            (Shape::Map(key, item), Kind::Map(own_key, own)) => {
                self.entries((*key, Some(*item)), [own_key, own], input, target)
            }
            (Shape::Tuple(items), Kind::Tuple(fields)) if !items.is_empty() => {
                self.items(items.iter().copied(), fields.len(), input, target)
            }
            (Shape::Tuple(_), Kind::Tuple(_)) => self.schema.skip(ty, input).map(|_| true),
            (Shape::Flags(stored), Kind::Flags(names)) => Ok(self.flags(stored, input.wide()?, names, target)),
            (Shape::Option(item), _) if input.0.starts_with(&[1]) => {
                input.flag().and_then(|_| self.value(*item, input, target))
            }
            (_, Kind::Option(_)) => self.some(target, |this, content| this.value(ty, input, content)),
            _ => self.mismatch(ty, input, target),
        }
    }

    #[cold]
    fn mismatch(&mut self, ty: Ty, input: &mut Input<'_>, target: &dyn Value) -> Result<bool> {
        self.schema.skip(ty, input)?;
        Ok(self.fault(
            about(target),
            error!(WrongType, "expected {}, found a value of the type {}", target.ty(), self.schema.spelling(ty)),
        ))
    }

    fn list(&mut self, item: Ty, input: &mut Input<'_>, list: &mut dyn Value) -> Result<bool> {
        let length = input.count()?;
        list.clear()?;
        list.resize(length)?;
        self.items(std::iter::repeat_n(item, length), length, input, list)
    }

    #[inline]
    fn items(
        &mut self,
        types: impl ExactSizeIterator<Item = Ty>,
        room: usize,
        input: &mut Input<'_>,
        target: &mut dyn Value,
    ) -> Result<bool> {
        if types.len() > room {
            self.fault(about(target), too_many(types.len(), target));
        }
        for (index, ty) in types.enumerate() {
            match target.child_mut(index) {
                Some(item) => self.value(ty, input, item).map(drop)?,
                None => self.schema.skip(ty, input).map(drop)?,
            }
        }
        Ok(true)
    }

    fn entries(
        &mut self,
        (key_type, item_type): (Ty, Option<Ty>),
        own: [&Type; 2],
        input: &mut Input<'_>,
        target: &mut dyn Value,
    ) -> Result<bool> {
        target.clear()?;
        for _ in 0..input.count()? {
            let [Some(mut key), Some(mut item)] = own.map(Type::default_value) else { return Err(no_default(target)) };
            let has_key = self.value(key_type, input, &mut *key)?;
            let has_item = item_type.map_or(Ok(true), |ty| self.value(ty, input, &mut *item))?;
            if has_key && has_item {
                self.insert(target, key, item)?;
            }
        }
        Ok(true)
    }

    fn insert(&mut self, target: &mut dyn Value, key: Box<dyn Value>, item: Box<dyn Value>) -> Result<()> {
        // Keys that were different handles are all the same once their objects are gone.
        let is_nothing = matches!(key.scalar(), Ok(Scalar::Object(handle)) if handle == Obj::default());
        if !is_nothing && target.entry(&*key).is_some() {
            let key = crate::property::to_nested_text(&*key).unwrap_or_default();
            self.fault(about(target), error!(NameTaken, "the key {key:.60} is there twice, and the last one holds"));
        }
        target.insert_entry(key, item)
    }

    fn record(
        &mut self,
        ty: Ty,
        fields: &'static [Field],
        input: &mut Input<'_>,
        target: &mut dyn Value,
    ) -> Result<bool> {
        let (members, positions) = (self.schema.members(ty), self.field_positions(ty, fields, target.ty()));
        if positions.merges {
            for (name, fault) in self.overwritten(ty, &positions, *input, target)? {
                self.fault(Subject::Member(ty, members.iter().take_while(|member| member.name != name).count()), fault);
            }
        }
        let mut present = Present::start(input, members.len())?;
        while let Some(index) = present.next(input)? {
            match positions[index].and_then(|position| target.child_mut(position)) {
                Some(field) => self.value(members[index].ty, input, field).map(drop)?,
                None => {
                    self.schema.skip(members[index].ty, input)?;
                    self.fault(Subject::Member(ty, index), no_such_field(target, &members[index].name));
                }
            }
        }
        self.renames.bound_function(target).map(|()| true)
    }

    fn variant(
        &mut self,
        (ty, stored): (Ty, &[Member]),
        variants: &'static [Variant],
        input: &mut Input<'_>,
        target: &mut dyn Value,
    ) -> Result<bool> {
        let (index, variant) = read_variant(stored, input)?;
        let (renames, name) = (self.renames, self.schema.spelling(ty));
        let position = self
            .positions(ty, variants, |old| renames.variant(&[&short_name(target.ty()), name], variants, old))[index];
        let has_fields = !self.schema.members(variant.ty).is_empty();
        match position.filter(|&position| target.raw_set_variant(position)) {
            Some(position) if has_fields => self.record(variant.ty, variants[position].fields(), input, target),
            Some(_) => Ok(true),
            None => {
                has_fields.then(|| self.schema.skip(variant.ty, input)).transpose()?;
                Ok(self.fault(Subject::Member(ty, index), no_such_variant(target, variants, &variant.name)))
            }
        }
    }

    /// Flags are matched by name, so their bits may have moved. Bits without a name stay where they are.
    fn flags(
        &mut self,
        stored: &[(String, u128)],
        stored_bits: u128,
        names: FlagNames,
        target: &mut dyn Value,
    ) -> bool {
        let mut bits = 0;
        // A flag that covers others may cover more today, so single bits go first.
        let (single, combined): (Vec<_>, Vec<_>) = stored.iter().cloned().partition(|(_, bits)| bits.is_power_of_two());
        let unnamed = split_flags(&[single, combined].concat(), stored_bits, |name| {
            match names
                .iter()
                .find(|(own, _)| *own == name)
                .or_else(|| names.iter().find(|(own, _)| names_match(own, name)))
            {
                Some((_, own)) => bits |= own,
                None => {
                    let flag = stored.iter().find(|(own, _)| own == name).map_or(0, |&(_, bits)| bits);
                    self.fault(Subject::Flag(flag), error!(NotFound, "{} has no flag `{name:.60}`", target.ty()));
                }
            }
        });
        target
            .set_scalar(Scalar::Flags(bits | unnamed))
            .map_or_else(|refusal| self.fault(about(target), refusal), |()| true)
    }
}
