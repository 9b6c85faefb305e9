//! A tree in another format that describes itself.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, Serialize, Serializer};

use super::{Json, MAX_BRACKETS, Order, too_deep};

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Json::Null => serializer.serialize_unit(),
            Json::Bool(value) => serializer.serialize_bool(*value),
            Json::Number(digits) => {
                digits.parse::<serde_json::Number>().map_err(ser::Error::custom)?.serialize(serializer)
            }
            Json::Text(text) => serializer.serialize_str(text),
            Json::List(items) => serializer.collect_seq(items),
            Json::Map(entries, _) => serializer.collect_map(entries.iter().map(|(key, value)| (key, value))),
        }
    }
}

impl<'de> de::Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
        Depth(0).deserialize(deserializer)
    }
}

/// Reads a tree that lies inside this many brackets.
#[derive(Clone, Copy)]
struct Depth(usize);

impl Depth {
    fn inner<E: de::Error>(self) -> Result<Depth, E> {
        if self.0 < MAX_BRACKETS { Ok(Depth(self.0 + 1)) } else { Err(E::custom(too_deep())) }
    }
}

impl<'de> DeserializeSeed<'de> for Depth {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! leaves {
    ($($visit:ident($($value:ident: $ty:ty)?) => $json:expr;)*) => {$(
        fn $visit<E>(self, $($value: $ty)?) -> Result<Json, E> {
            Ok($json)
        }
    )*};
}

impl<'de> Visitor<'de> for Depth {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    leaves! {
        visit_unit() => Json::Null;
        visit_none() => Json::Null;
        visit_bool(value: bool) => Json::Bool(value);
        visit_i64(n: i64) => Json::integer(n);
        visit_i128(n: i128) => Json::integer(n);
        visit_u64(n: u64) => Json::integer(n);
        visit_u128(n: u128) => Json::integer(n);
        visit_f64(n: f64) => Json::float(n);
        visit_str(text: &str) => Json::Text(text.to_owned());
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json, D::Error> {
        self.inner()?.deserialize(deserializer)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        let inner = self.inner()?;
        std::iter::from_fn(|| items.next_element_seed(inner).transpose()).collect::<Result<_, _>>().map(Json::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json, A::Error> {
        let (inner, mut entries) = (self.inner()?, Vec::new());
        while let Some((key, value)) = map.next_entry_seed(inner, inner)? {
            entries.push((key.into_key(), value));
        }
        match &entries[..] {
            // With its feature `arbitrary_precision`, this is how `serde_json` gives a number.
            [(key, Json::Text(raw))] if key.starts_with(super::SERDE_JSON_PRIVATE) => {
                Json::parse(raw).map_err(de::Error::custom)
            }
            _ => Ok(Json::Map(entries, Order::Own)),
        }
    }
}
