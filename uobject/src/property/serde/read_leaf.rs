//! Updates a leaf from a deserializer.

use std::fmt;
use std::time::Duration;

use serde::de::{self, Deserialize, Deserializer, Visitor};

use super::read::Progress;
use crate::property::read_text;
use crate::reflect::json::Json;
use crate::reflect::{Kind, Scalar, Value};

pub(super) fn read_leaf<'de, D: Deserializer<'de>>(
    value: &mut dyn Value,
    progress: &mut Progress,
    deserializer: D,
) -> Result<(), D::Error> {
    let is_for_people = deserializer.is_human_readable();
    let kind = value.kind();
    let leaf = Leaf { value, progress };
    match kind {
        Kind::Bool => deserializer.deserialize_bool(leaf),
        Kind::Int(8) => deserializer.deserialize_i8(leaf),
        Kind::Int(16) => deserializer.deserialize_i16(leaf),
        Kind::Int(32) => deserializer.deserialize_i32(leaf),
        Kind::Int(64) => deserializer.deserialize_i64(leaf),
        Kind::Int(_) => deserializer.deserialize_i128(leaf),
        Kind::UInt(8) => deserializer.deserialize_u8(leaf),
        Kind::UInt(16) => deserializer.deserialize_u16(leaf),
        Kind::UInt(32) => deserializer.deserialize_u32(leaf),
        Kind::UInt(64) => deserializer.deserialize_u64(leaf),
        Kind::UInt(_) => deserializer.deserialize_u128(leaf),
        Kind::Char => deserializer.deserialize_char(leaf),
        Kind::Text | Kind::Path | Kind::Name => deserializer.deserialize_str(leaf),
        Kind::Duration => leaf.set(Scalar::Duration(Duration::deserialize(deserializer)?)),
        Kind::Foreign if is_for_people => {
            leaf.set(Scalar::Foreign(Json::deserialize(deserializer)?.to_string().into()))
        }
        Kind::Foreign => leaf.set(Scalar::Foreign(String::deserialize(deserializer)?.into())),
        // A float or flags may come as a number or as text, and a reference as text or `null`.
        _ if is_for_people => deserializer.deserialize_any(leaf),
        Kind::F32 => deserializer.deserialize_f32(leaf),
        Kind::F64 => deserializer.deserialize_f64(leaf),
        _ => deserializer.deserialize_str(leaf),
    }
}

struct Leaf<'a> {
    value: &'a mut dyn Value,
    progress: &'a mut Progress,
}

impl Leaf<'_> {
    fn set<E: de::Error>(self, scalar: Scalar<'_>) -> Result<(), E> {
        self.progress.check(self.value.set_scalar(scalar))
    }
}

macro_rules! visit_as_scalar {
    ($($visit:ident($ty:ty) => $scalar:ident,)*) => {$(
        fn $visit<E: de::Error>(self, value: $ty) -> Result<(), E> {
            self.set(Scalar::$scalar(value.into()))
        }
    )*};
}

impl Visitor<'_> for Leaf<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.value.ty())
    }

    visit_as_scalar! {
        visit_bool(bool) => Bool,
        visit_i64(i64) => Int,
        visit_i128(i128) => Int,
        visit_u64(u64) => UInt,
        visit_u128(u128) => UInt,
        visit_f32(f32) => F32,
        visit_char(char) => Char,
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        // Rounding digits to an `f64` and then to an `f32` can miss the `f32` that they were written for.
        let from_digits = || number.to_string().parse::<f32>().ok().filter(|narrow| narrow.is_finite());
        let narrow = matches!(self.value.kind(), Kind::F32).then(from_digits).flatten();
        self.set(narrow.map_or(Scalar::F64(number), Scalar::F32))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        match self.value.kind() {
            Kind::Text | Kind::Path | Kind::Name | Kind::Char => self.set(Scalar::Text(text)),
            _ => self.progress.check(read_text(self.value, text)),
        }
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        match self.value.kind() {
            Kind::Reference(..) | Kind::Soft(_) | Kind::Class(_) => self.visit_str("None"),
            _ => Err(E::invalid_type(de::Unexpected::Unit, &self)),
        }
    }

    fn visit_none<E: de::Error>(self) -> Result<(), E> {
        self.visit_unit()
    }
}
