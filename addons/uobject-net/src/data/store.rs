//! From data to a value.

use std::path::Path;
use std::time::Duration;

use uobject::reflect::{Kind, Scalar, Type, Value};
use uobject::{Name, Obj, Object};

use super::Data;
use crate::error::{Error, Result, malformed};
use crate::wire::{unzigzag, utf8};

/// Holds the way from an id to its object, if this side has one.
pub struct Store<'a>(pub &'a dyn Fn(u64) -> Option<Obj<Object>>);

impl Store<'_> {
    pub fn new_value(&self, data: &Data, ty: &'static Type) -> Result<Box<dyn Value>> {
        let mut value = default_of(ty)?;
        self.write(data, &mut *value).map(|()| value)
    }

    /// Writes in place, so that `skip` fields and closures inside `value` stay.
    #[inline]
    pub fn write(&self, data: &Data, value: &mut dyn Value) -> Result<()> {
        if let &Data::Number(bits) = data
            && let Some(float) = <dyn std::any::Any>::downcast_mut::<f32>(value)
        {
            *float = f32::from_bits(bits as u32);
            return Ok(());
        }
        self.write_by_kind(data, value)
    }

    fn write_by_kind(&self, data: &Data, value: &mut dyn Value) -> Result<()> {
        match (data, value.kind()) {
            (Data::Absent, _) => Ok(()),
            (&Data::Object(id), Kind::Soft(_)) => {
                Ok(value.set_scalar(Scalar::Soft(&(self.0)(id).map(|object| object.path()).unwrap_or_default()))?)
            }
            (&Data::Object(id), _) => Ok(value.set_scalar(Scalar::Object((self.0)(id).unwrap_or_default()))?),
            (Data::Number(_), kind) => Ok(value.set_scalar(scalar_of(data, kind)?)?),
            (Data::Bytes(_), kind) => {
                let scalar = scalar_of(data, kind)?;
                let is_same = matches!(kind, Kind::Text) && value.scalar()? == scalar;
                if is_same { Ok(()) } else { Ok(value.set_scalar(scalar)?) }
            }
            (Data::List(keys), Kind::Set(key)) => {
                value.clear()?;
                let mut known = keys.iter().filter(|data| !self.is_missing(data, key));
                known.try_for_each(|data| Ok(value.insert_entry(self.new_value(data, key)?, Box::new(()))?))
            }
            (Data::List(entries), Kind::Map(key, item)) => self.write_map(entries, value, key, item),
            (Data::Record(_, content), Kind::Option(item))
                if content.first().is_some_and(|data| self.is_missing(data, item)) =>
            {
                Ok(value.clear()?)
            }
            (Data::List(items), _) | (Data::Record(_, items), Kind::Option(_)) => {
                value.resize(items.len())?;
                self.write_children(items, value)
            }
            (Data::Record(variant, members), kind) => {
                if let Kind::Enum(variants) = kind {
                    value.set_variant(variants.get(*variant as usize).map_or("", |variant| variant.name()))?;
                }
                self.write_children(members, value)
            }
        }
    }

    fn is_missing(&self, data: &Data, ty: &'static Type) -> bool {
        matches!((data, ty.kind()), (&Data::Object(id), Kind::Reference(..)) if (self.0)(id).is_none())
    }

    /// One that does not fit stops none of the others.
    fn write_children(&self, children: &[Data], value: &mut dyn Value) -> Result<()> {
        let mut outcome = Ok(());
        for (position, data) in children.iter().enumerate() {
            if let Some(Err(error)) = value.child_mut(position).map(|child| self.write(data, child)) {
                outcome = outcome.and(Err(error));
            }
        }
        outcome
    }

    fn write_map(&self, entries: &[Data], map: &mut dyn Value, key: &'static Type, item: &'static Type) -> Result<()> {
        let mut new = default_of(map.ty())?;
        for entry in entries {
            let [key_data, data] = entry.children() else { continue };
            if !self.is_missing(key_data, key) {
                let key = self.new_value(key_data, key)?;
                let mut value = map.entry(&*key).map_or_else(|| default_of(item), |old| Ok(old.to_boxed()))?;
                self.write(data, &mut *value)?;
                new.insert_entry(key, value)?;
            }
        }
        Ok(map.swap(&mut *new)?)
    }
}

fn default_of(ty: &'static Type) -> Result<Box<dyn Value>> {
    ty.default_value().ok_or_else(|| Error::Misuse(format!("{ty} has no default value")))
}

/// For a leaf that is no reference.
pub(super) fn scalar_of(data: &Data, kind: Kind) -> Result<Scalar<'_>> {
    let misfit = || malformed("a value does not fit its type");
    let wide = |bytes: &[u8]| match bytes.len() {
        ..=16 => Ok(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte))),
        _ => Err(misfit()),
    };
    Ok(match (data, kind) {
        (&Data::Number(bits), Kind::F32) => Scalar::F32(f32::from_bits(bits as u32)),
        (&Data::Number(bits), Kind::F64) => Scalar::F64(f64::from_bits(bits)),
        (&Data::Number(number @ ..=1), Kind::Bool) => Scalar::Bool(number == 1),
        (&Data::Number(number), Kind::Int(bits)) if u128::from(number) >> bits == 0 => {
            Scalar::Int(unzigzag(number).into())
        }
        (&Data::Number(number), Kind::UInt(bits)) if u128::from(number) >> bits == 0 => Scalar::UInt(number.into()),
        (&Data::Number(number), Kind::Char) => {
            Scalar::Char(u32::try_from(number).ok().and_then(char::from_u32).ok_or_else(misfit)?)
        }
        (Data::Bytes(bytes), Kind::Int(_)) => {
            wide(bytes).map(|n| Scalar::Int((n >> 1) as i128 ^ -((n & 1) as i128)))?
        }
        (Data::Bytes(bytes), Kind::UInt(_)) => Scalar::UInt(wide(bytes)?),
        (Data::Bytes(bytes), Kind::Flags(_)) => Scalar::Flags(wide(bytes)?),
        (Data::Bytes(bytes), Kind::Duration) => match wide(bytes)? {
            nanos if nanos <= Duration::MAX.as_nanos() => Scalar::Duration(Duration::from_nanos_u128(nanos)),
            _ => return Err(misfit()),
        },
        (Data::Bytes(bytes), Kind::Text) => Scalar::Text(utf8(bytes)?),
        (Data::Bytes(bytes), Kind::Path) => Scalar::Path(Path::new(utf8(bytes)?)),
        (Data::Bytes(bytes), Kind::Name) if bytes.is_empty() => Scalar::Name(Name::NONE),
        (Data::Bytes(bytes), Kind::Name) => Scalar::Name(Name::new(utf8(bytes)?)?),
        (Data::Bytes(bytes), Kind::Soft(_)) => Scalar::Soft(utf8(bytes)?),
        (Data::Bytes(bytes), Kind::Class(_)) => Scalar::Class(utf8(bytes)?),
        (Data::Bytes(bytes), Kind::Foreign) => Scalar::Foreign(utf8(bytes)?.into()),
        _ => return Err(misfit()),
    })
}
