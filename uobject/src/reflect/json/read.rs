//! From a tree to its value.

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer, SeqDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error, IntoDeserializer, MapAccess, Visitor};

use super::{Fault, Json, SERDE_JSON_PRIVATE};
use crate::reflect::decimal::{Whole, is_grouped};

type Result<T> = std::result::Result<T, Fault>;

type TextReader<'de> = serde_json::Deserializer<serde_json::de::StrRead<'de>>;

/// Leaves a piece of JSON text to `serde_json`.
fn by_serde_json<'de, T>(
    text: &'de str,
    read: impl FnOnce(&mut TextReader<'de>) -> serde_json::Result<T>,
) -> Result<T> {
    let mut reader = TextReader::from_str(text);
    let value = read(&mut reader).and_then(|value| reader.end().map(|()| value));
    value.map_err(|cause| Fault::custom(super::without_place(&cause)))
}

impl Json {
    /// The text of a number, which may stand in quotes.
    fn digits(&self) -> Option<&str> {
        if let Json::Number(digits) | Json::Text(digits) = self { Some(digits) } else { None }
    }

    /// Past 64 bits only plain digits count: a fraction or an exponent shows that some tool has rounded them.
    fn whole<N: TryFrom<i128> + TryFrom<u128> + std::str::FromStr>(&self) -> Option<N> {
        let digits = self.digits()?;
        digits.parse().ok().or_else(|| {
            let whole = Whole::parse(digits).ok().filter(|_| !is_grouped(digits))?;
            whole.to().filter(|_| whole.to::<i64>().is_some() || whole.to::<u64>().is_some())
        })
    }

    fn non_finite(&self) -> Option<f64> {
        let Json::Text(name) = self else { return None };
        [f64::INFINITY, f64::NEG_INFINITY, f64::NAN]
            .into_iter()
            .find(|&number| super::name_of_non_finite(number) == name)
    }

    /// The entries of an object, which may be in an escape.
    fn entries(&self) -> Option<Entries<'_>> {
        let Json::Map(entries, _) = self.escaped().filter(|inner| inner.escaped().is_some()).unwrap_or(self) else {
            return None;
        };
        Some(Entries { rest: entries, current: None })
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            match self.whole() {
                Some(number) => visitor.visit_u64(number),
                None => match self.whole() {
                    Some(number) => visitor.visit_i64(number),
                    None => self.deserialize_any(visitor),
                },
            }
        }
    )*};
}

macro_rules! wide_integers {
    ($($method:ident => $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            match self.whole() {
                Some(number) => visitor.$visit(number),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

macro_rules! floats {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            match (self, self.non_finite()) {
                (Json::Number(digits), _) => by_serde_json(digits, |reader| reader.$method(visitor)),
                (_, Some(number)) => visitor.visit_f64(number),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for &'de Json {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Some(number) = self.escaped().and_then(Json::non_finite) {
            return visitor.visit_f64(number);
        }
        if let Some(content) = self.escaped_some() {
            return visitor.visit_some(content);
        }
        match (self, self.entries()) {
            (_, Some(entries)) => visitor.visit_map(entries),
            (Json::Bool(value), _) => visitor.visit_bool(*value),
            (Json::Number(digits), _) => by_serde_json(digits, |reader| reader.deserialize_any(visitor)),
            (Json::Text(text), _) => visitor.visit_borrowed_str(text),
            (Json::List(items), _) => SeqDeserializer::new(items.iter()).deserialize_any(visitor),
            _ => visitor.visit_unit(),
        }
    }

    integers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    wide_integers!(deserialize_i128 => visit_i128, deserialize_u128 => visit_u128);
    floats!(deserialize_f32 deserialize_f64);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if *self == Json::Null { visitor.visit_none() } else { visitor.visit_some(self.escaped_some().unwrap_or(self)) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value> {
        if !name.starts_with(SERDE_JSON_PRIVATE) {
            return visitor.visit_newtype_struct(self);
        }
        let text = self.to_string();
        let mut reader = serde_json::Deserializer::from_reader(text.as_bytes());
        reader.deserialize_newtype_struct(name, visitor).map_err(Fault::custom)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match (self, self.entries()) {
            (Json::Text(variant), _) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            (_, Some(entries)) if entries.rest.len() == 1 => visitor.visit_enum(MapAccessDeserializer::new(entries)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier
    }
}

impl<'de> IntoDeserializer<'de, Fault> for &'de Json {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct Entries<'de> {
    rest: &'de [(String, Json)],
    current: Option<&'de (String, Json)>,
}

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.current = self.rest.split_off_first();
        self.current.map(|(key, _)| seed.deserialize(Key(key))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        let (key, value) = self.current.take().ok_or_else(|| Fault::custom("a value was asked for before its key"))?;
        seed.deserialize(value).map_err(|Fault(cause)| Fault(cause.context(format_args!("`{key:.60}`"))))
    }
}

/// A string, or the JSON of any other key.
struct Key<'de>(&'de str);

macro_rules! as_json {
    ($($method:ident($($argument:ident: $ty:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $ty,)* visitor: V) -> Result<V::Value> {
            let read = by_serde_json(self.0, |reader| reader.$method($($argument,)* visitor));
            read.map_err(|Fault(cause)| Fault(cause.context(format_args!("the key `{:.60}`", self.0))))
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(self.0)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V>(self, name: &'static str, variants: &'static [&'static str], visitor: V) -> Result<V::Value>
    where
        V: Visitor<'de>,
    {
        match self.0.starts_with('{') && !variants.contains(&self.0) {
            true => by_serde_json(self.0, |reader| reader.deserialize_enum(name, variants, visitor)),
            false => visitor.visit_enum(BorrowedStrDeserializer::new(self.0)),
        }
    }

    as_json! {
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f32() deserialize_f64() deserialize_bool() deserialize_option() deserialize_unit()
        deserialize_seq() deserialize_map() deserialize_tuple(length: usize) deserialize_unit_struct(name: &'static str)
        deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
    }

    serde::forward_to_deserialize_any!(char str string bytes byte_buf identifier ignored_any);
}
