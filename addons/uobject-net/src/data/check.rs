//! What the server asks of an argument before it becomes a value.

use uobject::reflect::{Kind, MetaValue, ReferenceKind, Scalar};

use super::store::scalar_of;
use super::{Data, Shape};
use crate::error::{Error, Result};

pub struct Check<'a> {
    /// Whether the caller may refer to the object with this id.
    pub knows: &'a dyn Fn(u64) -> bool,
    /// Hears of each `Name`, whose text will last as long as the process.
    pub name: &'a mut dyn FnMut(&[u8]) -> Result<()>,
}

impl Check<'_> {
    /// `range` bounds each number in `data`, and the `range` of a field those in that field.
    pub fn data(&mut self, data: &Data, shape: Shape, range: Option<MetaValue>) -> Result<()> {
        let refuse = |why: String| Err(Error::Refused(why));
        match (data, shape.leaf()) {
            (Data::Object(0), Some(Kind::Reference(ReferenceKind::Weak, _))) => Ok(()),
            (&Data::Object(id), _) if (self.knows)(id) => Ok(()),
            (Data::Object(_), _) => refuse("it refers to an object that the client does not have".to_owned()),
            (Data::Bytes(name), Some(Kind::Name)) => (self.name)(name),
            (_, Some(kind)) => {
                let number = match scalar_of(data, kind)? {
                    Scalar::Int(int) => int as f64,
                    Scalar::UInt(int) => int as f64,
                    Scalar::F32(float) => float.into(),
                    Scalar::F64(float) => float,
                    _ => return Ok(()),
                };
                // The ends of a range of `f32` are written as decimals that an `f32` cannot hold.
                let end = |end: f64| if matches!(kind, Kind::F32) { f64::from(end as f32) } else { end };
                match range {
                    _ if !number.is_finite() => refuse(format!("{number} is not a finite number")),
                    Some(MetaValue::Range(low, high)) if !(end(low)..=end(high)).contains(&number) => {
                        let shown =
                            if matches!(kind, Kind::F32) { (number as f32).to_string() } else { number.to_string() };
                        refuse(format!("{shown} is outside {low}..={high}"))
                    }
                    _ => Ok(()),
                }
            }
            (&Data::Record(variant, ref members), _) => members.iter().enumerate().try_for_each(|(at, member)| {
                let own = shape.fields(variant).get(at).and_then(|field| field.meta().get("range"));
                self.data(member, shape.member(variant, at), narrower(range, own))
            }),
            _ => {
                shape.item().map_or(Ok(()), |item| data.children().iter().try_for_each(|it| self.data(it, item, range)))
            }
        }
    }
}

fn narrower(outer: Option<MetaValue>, own: Option<MetaValue>) -> Option<MetaValue> {
    match (outer, own) {
        (Some(MetaValue::Range(a, b)), Some(MetaValue::Range(c, d))) => Some(MetaValue::Range(a.max(c), b.min(d))),
        (Some(MetaValue::Range(..)), _) => outer,
        _ => own,
    }
}
