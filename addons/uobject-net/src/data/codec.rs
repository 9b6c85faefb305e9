//! Whole values as bytes. Both sides know the type, so the bytes do not describe themselves.

use std::sync::Arc;

use uobject::reflect::Kind;

use super::store::scalar_of;
use super::{Data, Precision, Shape, bits_of, deeper, float_of};
use crate::error::Result;
use crate::wire::{Put, Reader, unzigzag, utf8, zigzag};

#[derive(Clone, Copy, Default)]
pub struct Codec {
    pub precision: Option<Precision>,
}

impl Codec {
    pub fn put(self, out: &mut Vec<u8>, data: &Data, shape: Shape) {
        match (data, shape) {
            (&Data::Number(bits), Shape::Value(kind @ (Kind::F32 | Kind::F64))) => self.put_float(out, bits, kind),
            (&Data::Number(byte), Shape::Value(Kind::Int(8) | Kind::UInt(8))) => out.push(byte as u8),
            (&Data::Number(number) | &Data::Object(number), _) => out.number(number),
            (Data::Bytes(path), Shape::Value(Kind::Soft(_))) => {
                out.push(0);
                out.bytes(path);
            }
            (Data::Bytes(bytes), _) => out.bytes(bytes),
            (Data::List(items), _) => self.put_items(out, items, shape.item().expect("it was captured from a list")),
            (Data::Record(variant, members), _) => {
                // No value is empty, so that the length of a message bounds the count of a list.
                if shape.variants().is_some() || members.is_empty() {
                    out.number((*variant).into());
                }
                members.iter().enumerate().for_each(|(at, member)| self.put(out, member, shape.member(*variant, at)));
            }
            (Data::Absent, _) => unreachable!("what is absent is never sent"),
        }
    }

    pub(super) fn put_items(self, out: &mut Vec<u8>, items: &[Data], item: Shape) {
        out.count(items.len());
        items.iter().for_each(|data| self.put(out, data, item));
    }

    fn put_float(self, out: &mut Vec<u8>, bits: u64, kind: Kind) {
        if let Some(precision) = self.precision {
            match precision.steps(float_of(bits, kind)).filter(|&steps| bits_of(precision.value(steps), kind) == bits) {
                Some(steps) => return out.number(zigzag(steps) + 1),
                None => out.push(0),
            }
        }
        match kind {
            Kind::F32 => out.extend_from_slice(&(bits as u32).to_le_bytes()),
            _ => out.extend_from_slice(&bits.to_le_bytes()),
        }
    }

    pub fn read(self, reader: &mut Reader<'_>, shape: Shape) -> Result<Data> {
        self.read_at(reader, shape, 0)
    }

    pub(super) fn read_at(self, reader: &mut Reader<'_>, shape: Shape, depth: usize) -> Result<Data> {
        if let Some(kind) = shape.leaf() {
            return self.read_leaf(reader, kind);
        }
        let depth = deeper(depth)?;
        if let Some(item) = shape.item() {
            let mut items = Vec::new();
            return self.read_items(reader, item, depth, &mut items).map(|()| Data::List(Arc::new(items)));
        }
        let variant = match shape.variants() {
            None if shape.arity(0) > 0 => 0,
            variants => reader.below(variants.unwrap_or(1))? as u32,
        };
        let members = (0..shape.arity(variant)).map(|at| self.read_at(reader, shape.member(variant, at), depth));
        Ok(Data::Record(variant, Arc::new(members.collect::<Result<_>>()?)))
    }

    pub(super) fn read_items(
        self,
        reader: &mut Reader<'_>,
        item: Shape,
        depth: usize,
        into: &mut Vec<Data>,
    ) -> Result<()> {
        (0..reader.count()?).try_for_each(|_| self.read_at(reader, item, depth).map(|data| into.push(data)))
    }

    pub(super) fn read_leaf(self, reader: &mut Reader<'_>, kind: Kind) -> Result<Data> {
        let text = |reader: &mut Reader<'_>| Ok(Data::Bytes(Arc::new(utf8(reader.bytes()?)?.into())));
        let unchecked = match kind {
            Kind::F32 | Kind::F64 => return self.read_float(reader, kind).map(Data::Number),
            Kind::Int(8) | Kind::UInt(8) => return Ok(Data::Number(reader.byte()?.into())),
            Kind::Reference(..) => return reader.number().map(Data::Object),
            Kind::Soft(_) => {
                return reader.number().and_then(|id| if id == 0 { text(reader) } else { Ok(Data::Object(id)) });
            }
            Kind::Bool | Kind::Char | Kind::Int(..=64) | Kind::UInt(..=64) => Data::Number(reader.number()?),
            Kind::Int(_) | Kind::UInt(_) | Kind::Flags(_) | Kind::Duration => {
                Data::Bytes(Arc::new(reader.bytes()?.into()))
            }
            _ => return text(reader),
        };
        scalar_of(&unchecked, kind)?;
        Ok(unchecked)
    }

    #[inline]
    pub(super) fn read_float(self, reader: &mut Reader<'_>, kind: Kind) -> Result<u64> {
        if let Some(precision) = self.precision
            && let Some(steps) = reader.number()?.checked_sub(1)
        {
            return Ok(bits_of(precision.value(unzigzag(steps)), kind));
        }
        match kind {
            Kind::F32 => Ok(u32::from_le_bytes(reader.array()?).into()),
            _ => reader.array().map(u64::from_le_bytes),
        }
    }
}
