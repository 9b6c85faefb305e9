//! Writes a reflected value to a serializer.

use serde::ser::{
    Error, Serialize, SerializeStruct, SerializeStructVariant, SerializeTuple, SerializeTupleStruct,
    SerializeTupleVariant, Serializer,
};

use super::{Names, Style, is_simple_key};
use crate::property::references::live_content;
use crate::property::trail::deeper;
use crate::property::{sorted_entries, to_text};
use crate::reflect::json::Json;
use crate::reflect::{Kind, Scalar, Value};

/// Writes handles as the paths of their objects, and maps and sets sorted unless they keep an order.
impl Serialize for dyn Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Nested { value: self, depth: 0 }.serialize(serializer)
    }
}

#[derive(Clone, Copy)]
struct Nested<'v> {
    value: &'v dyn Value,
    depth: usize,
}

struct AsText<'v>(&'v dyn Value);

impl Serialize for AsText<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&to_text(self.0).map_err(S::Error::custom)?)
    }
}

impl Serialize for Nested<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Nested { value, depth } = *self;
        if let Some(outer) = depth.checked_sub(1) {
            deeper(outer).map_err(S::Error::custom)?;
        }
        match value.kind() {
            Kind::Option(_) => live_content(value).map(|value| Nested { value, depth }).serialize(serializer),
            Kind::Tuple([]) => serializer.serialize_unit(),
            Kind::Array(..) | Kind::Tuple(_) => self.write_tuple(serializer),
            Kind::List(_) | Kind::Set(_) | Kind::Map(..) => self.write_container(serializer),
            Kind::Struct(_) => self.write_struct(serializer),
            Kind::Enum(_) => self.write_variant(serializer),
            _ => write_leaf(value, serializer),
        }
    }
}

impl<'v> Nested<'v> {
    fn inner(self, value: &'v dyn Value) -> Self {
        Nested { value, depth: self.depth + 1 }
    }

    fn child(self, index: usize) -> Self {
        self.inner(self.value.child(index).unwrap_or(&()))
    }

    /// Unlike `children`, this knows its length, which some formats write first.
    fn children(self) -> impl Iterator<Item = Nested<'v>> {
        (0..self.value.len()).map(move |index| self.child(index))
    }

    fn named_children(self) -> impl Iterator<Item = (&'static str, Nested<'v>)> {
        self.value.fields().iter().map(|field| field.name()).zip(self.children())
    }

    fn write_tuple<S: Serializer>(self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut out = serializer.serialize_tuple(self.value.len())?;
        self.children().try_for_each(|child| out.serialize_element(&child))?;
        out.end()
    }

    fn write_container<S: Serializer>(self, serializer: S) -> Result<S::Ok, S::Error> {
        let entries = sorted_entries(self.value).into_iter();
        match self.value.kind() {
            Kind::Map(key, _) if serializer.is_human_readable() && !is_simple_key(key) => {
                serializer.collect_map(entries.map(|(key, value)| (AsText(key), self.inner(value))))
            }
            Kind::Map(..) => serializer.collect_map(entries.map(|(key, value)| (self.inner(key), self.inner(value)))),
            Kind::Set(_) => serializer.collect_seq(entries.map(|(key, _)| self.inner(key))),
            _ => serializer.collect_seq(self.children()),
        }
    }

    fn write_struct<S: Serializer>(self, serializer: S) -> Result<S::Ok, S::Error> {
        let name = Names::of_type(self.value.ty()).ty;
        let length = self.value.len();
        match Style::of(self.value) {
            Style::Unit => serializer.serialize_unit_struct(name),
            Style::Newtype => serializer.serialize_newtype_struct(name, &self.child(0)),
            Style::Tuple => {
                let mut out = serializer.serialize_tuple_struct(name, length)?;
                self.children().try_for_each(|child| out.serialize_field(&child))?;
                out.end()
            }
            Style::Named => {
                let mut out = serializer.serialize_struct(name, length)?;
                self.named_children().try_for_each(|(key, child)| out.serialize_field(key, &child))?;
                out.end()
            }
        }
    }

    fn write_variant<S: Serializer>(self, serializer: S) -> Result<S::Ok, S::Error> {
        let Names { ty, parts } = Names::of_type(self.value.ty());
        let (index, variant) = (self.value.raw_variant() as u32, parts[self.value.raw_variant()]);
        let length = self.value.len();
        match Style::of(self.value) {
            Style::Unit => serializer.serialize_unit_variant(ty, index, variant),
            Style::Named => {
                let mut out = serializer.serialize_struct_variant(ty, index, variant, length)?;
                self.named_children().try_for_each(|(key, child)| out.serialize_field(key, &child))?;
                out.end()
            }
            Style::Newtype => serializer.serialize_newtype_variant(ty, index, variant, &self.child(0)),
            Style::Tuple => {
                let mut out = serializer.serialize_tuple_variant(ty, index, variant, length)?;
                self.children().try_for_each(|child| out.serialize_field(&child))?;
                out.end()
            }
        }
    }
}

/// The casts lose nothing: each scalar came from a number of that width.
fn write_leaf<S: Serializer>(value: &dyn Value, serializer: S) -> Result<S::Ok, S::Error> {
    let is_for_people = serializer.is_human_readable();
    match (value.scalar().map_err(S::Error::custom)?, value.kind()) {
        (Scalar::Bool(value), _) => serializer.serialize_bool(value),
        (Scalar::Int(number), Kind::Int(8)) => serializer.serialize_i8(number as i8),
        (Scalar::Int(number), Kind::Int(16)) => serializer.serialize_i16(number as i16),
        (Scalar::Int(number), Kind::Int(32)) => serializer.serialize_i32(number as i32),
        (Scalar::Int(number), Kind::Int(64)) => serializer.serialize_i64(number as i64),
        (Scalar::Int(number), _) => serializer.serialize_i128(number),
        (Scalar::UInt(number), Kind::UInt(8)) => serializer.serialize_u8(number as u8),
        (Scalar::UInt(number), Kind::UInt(16)) => serializer.serialize_u16(number as u16),
        (Scalar::UInt(number), Kind::UInt(32)) => serializer.serialize_u32(number as u32),
        (Scalar::UInt(number), Kind::UInt(64)) => serializer.serialize_u64(number as u64),
        (Scalar::UInt(number), _) => serializer.serialize_u128(number),
        // JSON would turn NaN and the infinities into `null`.
        (Scalar::F32(number), _) if number.is_finite() || !is_for_people => serializer.serialize_f32(number),
        (Scalar::F64(number), _) if number.is_finite() || !is_for_people => serializer.serialize_f64(number),
        (Scalar::Char(character), _) => serializer.serialize_char(character),
        (Scalar::Text(text), _) => serializer.serialize_str(text),
        (Scalar::Path(path), _) => path.serialize(serializer),
        (Scalar::Name(name), _) => name.serialize(serializer),
        (Scalar::Duration(span), _) => span.serialize(serializer),
        (Scalar::Foreign(json), _) if is_for_people => {
            Json::parse(&json).map_err(S::Error::custom)?.serialize(serializer)
        }
        (Scalar::Foreign(json), _) => serializer.serialize_str(&json),
        _ => AsText(value).serialize(serializer),
    }
}
