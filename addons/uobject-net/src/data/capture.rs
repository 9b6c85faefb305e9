//! From a value to its data, building only what differs from the data before.

use std::sync::Arc;

use uobject::reflect::{Kind, Scalar, Value};
use uobject::{Obj, Object, find_by_path};

use super::{Data, Precision, bits_of, deeper};
use crate::error::{Error, Result};
use crate::wire::zigzag;

pub struct Capture<'a> {
    pub precision: Option<Precision>,
    /// Gives 0 for an object that the other side cannot have.
    pub id_of: &'a mut dyn FnMut(Obj<Object>) -> u64,
}

impl Capture<'_> {
    pub fn whole(&mut self, value: &dyn Value) -> Result<Data> {
        self.new_data(value, 0)
    }

    /// The data of `value`, unless that is `old`.
    #[inline]
    pub fn changed(&mut self, value: &dyn Value, kind: Kind, old: &Data) -> Result<Option<Data>> {
        // Most of what a game changes in each tick is floats.
        if let (Kind::F32, None, &Data::Number(old)) = (kind, self.precision, old)
            && let Some(float) = <dyn std::any::Any>::downcast_ref::<f32>(value)
        {
            let bits = u64::from(float.to_bits());
            return Ok((bits != old).then_some(Data::Number(bits)));
        }
        self.compare(value, kind, old, 0)
    }

    fn new_data(&mut self, value: &dyn Value, depth: usize) -> Result<Data> {
        self.compare(value, value.kind(), &Data::Absent, depth).map(Option::unwrap_or_default)
    }

    fn compare(&mut self, value: &dyn Value, kind: Kind, old: &Data, depth: usize) -> Result<Option<Data>> {
        if kind.is_scalar() {
            return self.leaf(value, kind, old);
        }
        let depth = deeper(depth)?;
        let variant = match kind {
            Kind::List(item) => {
                let old = if let Data::List(old) = old { Some(&old[..]) } else { None };
                return Ok(self.children(value, Some(item.kind()), old, depth)?.map(Data::List));
            }
            Kind::Set(_) | Kind::Map(..) => return Ok(Some(self.entries(value, depth)?).filter(|new| new != old)),
            Kind::Option(_) => value.len(),
            Kind::Enum(variants) => {
                let name = value.variant().map(|variant| variant.name());
                variants.iter().position(|variant| Some(variant.name()) == name).unwrap_or_default()
            }
            _ => 0,
        } as u32;
        let members = if matches!(old, Data::Record(own, _) if *own == variant) { Some(old.children()) } else { None };
        Ok(self.children(value, None, members, depth)?.and_then(|members| match kind {
            Kind::Option(item) if matches!((item.kind(), &members[..]), (Kind::Reference(..), [Data::Object(0)])) => {
                Some(Data::Record(0, Arc::default())).filter(|none| none != old)
            }
            _ => Some(Data::Record(variant, members)),
        }))
    }

    fn children(
        &mut self,
        value: &dyn Value,
        kind: Option<Kind>,
        old: Option<&[Data]>,
        depth: usize,
    ) -> Result<Option<Arc<Vec<Data>>>> {
        let length = value.len();
        let mut new = old.is_none_or(|old| old.len() != length).then(|| Vec::with_capacity(length));
        let old = old.unwrap_or_default();
        for (position, child) in value.children().enumerate() {
            let before = old.get(position).unwrap_or(&Data::Absent);
            match (self.compare(child, kind.unwrap_or_else(|| child.kind()), before, depth)?, &mut new) {
                (None, None) => {}
                (None, Some(new)) => new.push(before.clone()),
                (Some(data), new) => new.get_or_insert_with(|| old[..position].to_vec()).push(data),
            }
        }
        Ok(new.map(Arc::new))
    }

    fn entries(&mut self, value: &dyn Value, depth: usize) -> Result<Data> {
        let is_map = matches!(value.kind(), Kind::Map(..));
        let mut all = Vec::with_capacity(value.len());
        for (key, entry) in value.entries() {
            all.push(if is_map {
                let depth = deeper(depth)?;
                Data::Record(0, Arc::new(vec![self.new_data(key, depth)?, self.new_data(entry, depth)?]))
            } else {
                self.new_data(key, depth)?
            });
        }
        if !value.keeps_order() {
            all.sort_unstable();
        }
        Ok(Data::List(Arc::new(all)))
    }

    fn leaf(&mut self, value: &dyn Value, kind: Kind, old: &Data) -> Result<Option<Data>> {
        let bytes = |new: &[u8]| match old {
            Data::Bytes(old) if **old == new => None,
            _ => Some(Data::Bytes(Arc::new(new.to_vec()))),
        };
        let wide = |number: u128| bytes(&number.to_le_bytes()[..16 - number.leading_zeros() as usize / 8]);
        let unsupported = || Error::Misuse(format!("this {} cannot be replicated: {value:?}", value.ty()));
        let new = match value.scalar()? {
            Scalar::Bool(bool) => Data::Number(bool.into()),
            Scalar::Char(char) => Data::Number(char.into()),
            Scalar::Int(int) if matches!(kind, Kind::Int(128)) => return Ok(wide((int << 1 ^ int >> 127) as u128)),
            Scalar::UInt(int) if matches!(kind, Kind::UInt(128)) => return Ok(wide(int)),
            Scalar::Int(int) => Data::Number(zigzag(int as i64)),
            Scalar::UInt(int) => Data::Number(int as u64),
            Scalar::F32(float) => Data::Number(self.rounded(float.into(), kind).unwrap_or(float.to_bits().into())),
            Scalar::F64(float) => Data::Number(self.rounded(float, kind).unwrap_or(float.to_bits())),
            Scalar::Flags(bits) => return Ok(wide(bits)),
            Scalar::Duration(duration) => return Ok(wide(duration.as_nanos())),
            Scalar::Text(text) | Scalar::Class(text) => return Ok(bytes(text.as_bytes())),
            Scalar::Foreign(json) => return Ok(bytes(json.as_bytes())),
            Scalar::Name(name) if name.is_none() => return Ok(bytes(&[])),
            Scalar::Name(name) => return Ok(bytes(name.to_string().as_bytes())),
            Scalar::Path(path) => return Ok(bytes(path.to_str().ok_or_else(unsupported)?.as_bytes())),
            Scalar::Object(object) => Data::Object((self.id_of)(object)),
            // The path would give away the name of an object that a client is not to see.
            Scalar::Soft(path) => match find_by_path(path).map_or(0, &mut *self.id_of) {
                0 => return Ok(bytes(path.as_bytes())),
                id => Data::Object(id),
            },
            _ => return Err(unsupported()),
        };
        Ok((new != *old).then_some(new))
    }

    fn rounded(&self, float: f64, kind: Kind) -> Option<u64> {
        let precision = self.precision?;
        Some(bits_of(precision.value(precision.steps(float)?), kind))
    }
}
