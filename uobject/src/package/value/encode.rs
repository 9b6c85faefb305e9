//! Encoding a value whole.

use std::any::Any;

use super::describe::Describer;
use crate::error::{Error, Result, a, error};
use crate::handle::{Obj, Object};
use crate::package::document::leaf::Leaf;
use crate::package::document::limits::descend;
use crate::package::document::number::{Number, with_number};
use crate::package::document::schema::{Member, Schema, Shape, Ty};
use crate::package::document::table::Link;
use crate::package::document::wire::{Output, write_record};
use crate::property::sorted_entries;
use crate::reflect::{Contents, Entry, Kind, Scalar, Tracer, Value};

/// Turns handles into the references of a document.
pub(crate) trait Linker {
    fn link(&mut self, handle: Obj<Object>) -> Result<Link>;

    /// Whether it is saved as `None`.
    fn is_lost(&self, handle: Obj<Object>) -> bool;

    /// The path that a soft reference is saved with, if that is not its own.
    fn soft(&self, _: &str) -> Option<String> {
        None
    }
}

/// Writes values whose types `describer` has added to `schema`.
pub(crate) struct Encoder<'a, L> {
    pub schema: &'a Schema,
    pub describer: &'a Describer,
    pub linker: &'a mut L,
    pub out: &'a mut Vec<u8>,
}

impl<L> AsMut<Vec<u8>> for Encoder<'_, L> {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut Vec<u8> {
        self.out
    }
}

#[cold]
fn unlike_its_type(value: &dyn Value) -> Error {
    error!(WrongType, "{} does not have the parts that its type describes", a(value.ty()))
}

#[inline]
pub(super) fn child_of(value: &dyn Value, position: usize) -> Result<&dyn Value> {
    value.child(position).ok_or_else(|| unlike_its_type(value))
}

#[inline(never)]
fn write_leaf(leaf: Leaf, value: &dyn Value, out: &mut Vec<u8>) -> Result<()> {
    match &value.scalar() {
        Ok(scalar) => leaf.write(scalar, out),
        Err(error) => Err(error.clone()),
    }
}

impl<L: Linker> Encoder<'_, L> {
    #[inline]
    pub fn value(&mut self, ty: Ty, value: &dyn Value, depth: usize) -> Result<()> {
        match self.schema[ty] {
            Shape::Leaf(Leaf::Soft) => self.soft(value),
            Shape::Leaf(leaf) => {
                let plain =
                    with_number!(leaf, N => <dyn Any>::downcast_ref::<N>(value).map(|n| n.write(self.out)), _ => None);
                plain.map_or_else(|| write_leaf(leaf, value, self.out), Ok)
            }
            Shape::Flags(_) => write_leaf(Leaf::UInt(128), value, self.out),
            Shape::Object => self.link(value).map(|link| link.write(self.out)),
            _ => self.parts(ty, value, descend(depth)?),
        }
    }

    #[inline(never)]
    fn soft(&mut self, value: &dyn Value) -> Result<()> {
        let other = if let Scalar::Soft(path) = value.scalar()? { self.linker.soft(path) } else { None };
        match other {
            Some(path) => Leaf::Soft.write(&Scalar::Soft(&path), self.out),
            None => write_leaf(Leaf::Soft, value, self.out),
        }
    }

    #[inline(always)]
    fn link(&mut self, value: &dyn Value) -> Result<Link> {
        match &value.scalar() {
            Ok(Scalar::Object(handle)) => self.linker.link(*handle),
            _ => Err(unlike_its_type(value)),
        }
    }

    /// Writes `Some` of a handle unless that leads nowhere, and says whether it has.
    #[inline(always)]
    pub(super) fn some_link(&mut self, handle: &dyn Value) -> Result<bool> {
        let link = self.link(handle)?;
        if link != Link::NONE {
            self.out.push(1);
            link.write(self.out);
        }
        Ok(link != Link::NONE)
    }

    fn parts(&mut self, ty: Ty, value: &dyn Value, depth: usize) -> Result<()> {
        match &self.schema[ty] {
            Shape::Option(item) => self.option(*item, value.child(0), depth),
            Shape::List(item) => self.list(*item, value, depth),
            Shape::Map(key, item) => self.entries(*key, Some(*item), value, depth),
            Shape::Tuple(items) => self.tuple(items, value, depth),
            Shape::Enum(variants) => self.variant(variants, value, depth),
            _ => self.record(ty, value, depth),
        }
    }

    #[inline]
    fn option(&mut self, item: Ty, content: Option<&dyn Value>, depth: usize) -> Result<()> {
        match content {
            None => self.out.push(0),
            // A handle that leads nowhere is saved as `None`, not as `Some` of nothing.
            Some(handle) if item == Ty::OBJECT => {
                if !self.some_link(handle)? {
                    self.out.push(0);
                }
            }
            Some(content) => {
                self.out.push(1);
                self.value(item, content, depth)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn list(&mut self, item: Ty, list: &dyn Value, depth: usize) -> Result<()> {
        let length = match list.kind() {
            Kind::Array(_, length) => length,
            Kind::Set(_) => return self.entries(item, None, list, depth),
            _ => list.len(),
        };
        self.out.put_count(length);
        (0..length).try_for_each(|index| self.value(item, child_of(list, index)?, depth))
    }

    fn entries(&mut self, key: Ty, item: Option<Ty>, container: &dyn Value, depth: usize) -> Result<()> {
        let mut entries: Vec<Entry<'_>> = sorted_entries(container);
        // Keys that have lost their objects would all read as one.
        let mut tracer = Tracer::new(Contents::HANDLES);
        entries.retain(|(key, _)| {
            key.raw_trace(&mut tracer);
            tracer.found.drain(..).all(|handle| handle == Obj::default() || !self.linker.is_lost(handle))
        });
        self.out.put_count(entries.len());
        entries.into_iter().try_for_each(|entry| {
            self.value(key, entry.0, depth)?;
            item.map_or(Ok(()), |item| self.value(item, entry.1, depth))
        })
    }

    fn tuple(&mut self, items: &[Ty], tuple: &dyn Value, depth: usize) -> Result<()> {
        if items.is_empty() {
            self.out.push(0);
        }
        items.iter().enumerate().try_for_each(|(index, &item)| self.value(item, child_of(tuple, index)?, depth))
    }

    fn variant(&mut self, variants: &[Member], value: &dyn Value, depth: usize) -> Result<()> {
        let index = value.raw_variant();
        let fields = variants.get(index).ok_or_else(|| unlike_its_type(value))?.ty;
        self.out.put_count(index);
        if self.schema.members(fields).is_empty() { Ok(()) } else { self.record(fields, value, depth) }
    }

    fn record(&mut self, ty: Ty, value: &dyn Value, depth: usize) -> Result<()> {
        let members = self.schema.members(ty).iter().zip(self.describer.positions(ty));
        let written = write_record(self, members, |this, (member, &position)| {
            this.value(member.ty, child_of(value, position)?, depth).map(|()| true)
        });
        written.map(drop)
    }
}
