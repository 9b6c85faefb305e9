//! A stored value in a form that does not depend on its file: members go by name, and references by identity.

use std::collections::{BTreeMap, BTreeSet};

use super::identity::{Id, Identities};
use crate::error::Result;
use crate::package::document::builder::Builder;
use crate::package::document::leaf::Leaf;
use crate::package::document::schema::{Member, Schema, Shape, Ty};
use crate::package::document::table::Link;
use crate::package::document::walk::read_variant;
use crate::package::document::wire::{Input, Output, Present, write_record};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Target<'a> {
    Nothing,
    Object(Id),
    /// Outside the package, or missing from it.
    Path(&'a str),
}

pub(super) type Members<'a> = BTreeMap<&'a str, Value<'a>>;

/// It is nested no deeper than the format allows, so it is walked by recursion.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Value<'a> {
    /// Its type is the same in every schema.
    Leaf(Ty, &'a [u8]),
    Reference(Target<'a>),
    Soft(Target<'a>),
    /// The bits that are set: each by its name if it has one, else by its position.
    Flags(BTreeSet<Result<&'a str, u32>>),
    Option(Option<Box<Value<'a>>>),
    List(Vec<Value<'a>>),
    Map(Vec<(Value<'a>, Value<'a>)>),
    Tuple(Vec<Value<'a>>),
    Record(Members<'a>),
    Variant(&'a str, Members<'a>),
}

pub(super) struct Reader<'i, 'a> {
    pub identities: &'i Identities<'a>,
    pub version: usize,
}

impl<'a> Reader<'_, 'a> {
    fn schema(&self) -> &'a Schema {
        &self.identities.versions[self.version].document.schema
    }

    pub fn value(&self, ty: Ty, input: &mut Input<'a>) -> Result<Value<'a>> {
        let schema = self.schema();
        Ok(match &schema[ty] {
            Shape::Leaf(Leaf::Soft) => Value::Soft(self.identities.softly_linked(input.text()?, self.version)),
            Shape::Leaf(_) | Shape::Pending => Value::Leaf(ty, schema.skip(ty, input)?),
            Shape::Object => Value::Reference(self.identities.linked(Link::read(input)?, self.version)),
            Shape::Flags(names) => {
                let bits = input.wide()?;
                let name =
                    |bit| names.iter().find(|(_, flag)| *flag == 1_u128 << bit).map(|(name, _)| &**name).ok_or(bit);
                Value::Flags((0..u128::BITS).filter(|bit| bits >> bit & 1 == 1).map(name).collect())
            }
            Shape::Option(item) => {
                Value::Option(input.flag()?.then(|| self.value(*item, input)).transpose()?.map(Box::new))
            }
            Shape::List(item) => Value::List(input.list(|input| self.value(*item, input))?),
            Shape::Map(key, item) => {
                Value::Map(input.list(|input| Ok((self.value(*key, input)?, self.value(*item, input)?)))?)
            }
            Shape::Tuple(items) if items.is_empty() => input.byte().map(|_| Value::Tuple(Vec::new()))?,
            Shape::Tuple(items) => {
                Value::Tuple(items.iter().map(|&item| self.value(item, input)).collect::<Result<_>>()?)
            }
            Shape::Record(members) => Value::Record(self.members(members, input)?),
            Shape::Enum(variants) => {
                let Member { name, ty } = read_variant(variants, input)?.1;
                let fields = schema.members(*ty);
                Value::Variant(name, if fields.is_empty() { Members::new() } else { self.members(fields, input)? })
            }
        })
    }

    pub fn members(&self, members: &'a [Member], input: &mut Input<'a>) -> Result<Members<'a>> {
        let (mut present, mut values) = (Present::start(input, members.len())?, Members::new());
        while let Some(Member { name, ty }) = present.next(input)?.map(|index| &members[index]) {
            values.insert(name, self.value(*ty, input)?);
        }
        Ok(values)
    }
}

pub(super) fn member_type(members: &[Member], name: &str) -> Option<Ty> {
    members.iter().find(|member| member.name == name).map(|member| member.ty)
}

fn bits(flag: &Result<&str, u32>, names: &[(String, u128)]) -> Option<u128> {
    flag.map_or_else(|bit| Some(1 << bit), |flag| names.iter().find(|(name, _)| name == flag).map(|(_, bits)| *bits))
}

impl<'a> Value<'a> {
    pub fn children(&self) -> Box<dyn Iterator<Item = &Value<'a>> + '_> {
        match self {
            Value::Option(content) => Box::new(content.as_deref().into_iter()),
            Value::List(items) | Value::Tuple(items) => Box::new(items.iter()),
            Value::Map(entries) => Box::new(entries.iter().flat_map(|(key, value)| [key, value])),
            Value::Record(members) | Value::Variant(_, members) => Box::new(members.values()),
            _ => Box::new(std::iter::empty()),
        }
    }

    /// Whether `test` holds for an object that it refers to. That is also told whether the reference is soft.
    pub fn refers(&self, test: &mut impl FnMut(Id, bool) -> bool) -> bool {
        match *self {
            Value::Reference(Target::Object(id)) => test(id, false),
            Value::Soft(Target::Object(id)) => test(id, true),
            _ => self.children().any(|child| child.refers(test)),
        }
    }

    /// Whether it can be written as a value of this type.
    pub fn fits(&self, schema: &Schema, ty: Ty) -> bool {
        let all_fit = |values: &Members<'_>, members| {
            values.iter().all(|(name, value)| member_type(members, name).is_some_and(|ty| value.fits(schema, ty)))
        };
        match (self, &schema[ty]) {
            (Value::Leaf(own, _), _) => *own == ty,
            (Value::Reference(_), Shape::Object) | (Value::Soft(_), Shape::Leaf(Leaf::Soft)) => true,
            (Value::Flags(flags), Shape::Flags(names)) => flags.iter().all(|flag| bits(flag, names).is_some()),
            (Value::Option(_), Shape::Option(item)) | (Value::List(_), Shape::List(item)) => {
                self.children().all(|child| child.fits(schema, *item))
            }
            (Value::Map(entries), Shape::Map(key, item)) => {
                entries.iter().all(|entry| entry.0.fits(schema, *key) && entry.1.fits(schema, *item))
            }
            (Value::Tuple(values), Shape::Tuple(items)) => {
                values.len() == items.len() && values.iter().zip(items).all(|(value, &item)| value.fits(schema, item))
            }
            (Value::Record(values), Shape::Record(members)) => all_fit(values, members),
            (Value::Variant(name, values), Shape::Enum(variants)) => {
                member_type(variants, name).is_some_and(|fields| all_fit(values, schema.members(fields)))
            }
            _ => false,
        }
    }
}

/// How references are spelled in the merged document.
pub(super) trait Targets {
    fn link(&self, target: Target<'_>, builder: &mut Builder) -> Link;
    fn soft_path(&self, target: Target<'_>) -> String;
}

pub(super) struct Writer<'w> {
    pub builder: &'w mut Builder,
    pub schema: &'w Schema,
    pub targets: &'w dyn Targets,
}

impl AsMut<Vec<u8>> for Writer<'_> {
    fn as_mut(&mut self) -> &mut Vec<u8> {
        &mut self.builder.data
    }
}

impl Writer<'_> {
    /// The value must [fit](Value::fits) the type.
    pub fn value(&mut self, value: &Value<'_>, ty: Ty) -> Result<()> {
        match (value, &self.schema[ty]) {
            (Value::Leaf(_, bytes), _) => self.as_mut().extend_from_slice(bytes),
            (Value::Reference(target), _) => self.targets.link(*target, self.builder).write(self.as_mut()),
            (Value::Soft(target), _) => self.builder.data.put_text(&self.targets.soft_path(*target)),
            (Value::Flags(flags), Shape::Flags(names)) => {
                self.as_mut()
                    .put_wide(flags.iter().filter_map(|flag| bits(flag, names)).fold(0, |all, bits| all | bits));
            }
            (_, Shape::Option(item) | Shape::List(item)) => {
                self.as_mut().put_count(value.children().count());
                value.children().try_for_each(|child| self.value(child, *item))?;
            }
            (Value::Map(entries), Shape::Map(key, item)) => {
                self.as_mut().put_count(entries.len());
                value
                    .children()
                    .zip([key, item].into_iter().cycle())
                    .try_for_each(|(child, ty)| self.value(child, *ty))?;
            }
            (_, Shape::Tuple(items)) if items.is_empty() => self.as_mut().push(0),
            (_, Shape::Tuple(items)) => {
                value.children().zip(items).try_for_each(|(child, ty)| self.value(child, *ty))?
            }
            (Value::Record(values), Shape::Record(members)) => {
                self.members(members, |member| values.get(&*member.name))?
            }
            (Value::Variant(name, values), Shape::Enum(variants)) => {
                let index = variants.iter().position(|variant| variant.name == *name).expect("the value fits");
                self.as_mut().put_count(index);
                let fields = self.schema.members(variants[index].ty);
                if !fields.is_empty() {
                    self.members(fields, |field| values.get(&*field.name))?;
                }
            }
            _ => unreachable!("the value fits"),
        }
        Ok(())
    }

    pub fn members<'v>(&mut self, members: &[Member], value: impl Fn(&Member) -> Option<&'v Value<'v>>) -> Result<()> {
        let write =
            |this: &mut Self, member: &Member| value(member).map(|value| this.value(value, member.ty)).transpose();
        write_record(self, members.iter(), |this, member| Ok(write(this, member)?.is_some())).map(drop)
    }
}
