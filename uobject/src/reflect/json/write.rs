//! From a value to its tree.

use std::any::type_name;

use serde::ser::{self, Serialize, Serializer};

use super::order::{Order, sort};
use super::{ESCAPE, Fault, Json, MAX_BRACKETS, SERDE_JSON_PRIVATE, too_deep};

type Result<T = Json> = std::result::Result<T, Fault>;

/// Only guards the stack. Options and newtypes count, though they add no bracket.
const MAX_DEPTH: usize = 4 * MAX_BRACKETS;

pub(super) fn to_tree<T: Serialize>(value: &T) -> crate::error::Result<Json> {
    Ok(Writer { type_name: "", depth: 0, is_key: false }.part(value)?)
}

#[derive(Clone, Copy)]
struct Writer {
    /// Of the value that is being written.
    type_name: &'static str,
    depth: usize,
    is_key: bool,
}

impl Writer {
    fn part<T: Serialize + ?Sized>(self, value: &T) -> Result {
        if self.depth == MAX_DEPTH {
            return Err(Fault(too_deep()));
        }
        value.serialize(Writer { type_name: type_name::<T>(), depth: self.depth + 1, ..self })
    }

    fn parts(self, variant: Option<&'static str>, order: Order) -> Parts {
        let writer = Writer { is_key: false, ..self };
        Parts { writer, variant, order, is_raw: false, items: Vec::new(), entries: Vec::new() }
    }
}

fn object(entries: Vec<(String, Json)>, order: Order) -> Json {
    let object = Json::Map(entries, order);
    if object.escaped().is_some() { Json::single(ESCAPE, object) } else { object }
}

fn tagged(variant: Option<&str>, content: Json) -> Json {
    variant.into_iter().fold(content, |content, name| object(vec![(name.to_owned(), content)], Order::Own))
}

macro_rules! leaves {
    ($($method:ident($($value:tt: $ty:ty),*) => $json:expr;)*) => {$(
        fn $method(self, $($value: $ty),*) -> Result {
            Ok($json)
        }
    )*};
}

impl Serializer for Writer {
    type Ok = Json;
    type Error = Fault;
    type SerializeSeq = Parts;
    type SerializeTuple = Parts;
    type SerializeTupleStruct = Parts;
    type SerializeTupleVariant = Parts;
    type SerializeMap = Parts;
    type SerializeStruct = Parts;
    type SerializeStructVariant = Parts;

    leaves! {
        serialize_bool(value: bool) => Json::Bool(value);
        serialize_i8(n: i8) => Json::integer(n);
        serialize_i16(n: i16) => Json::integer(n);
        serialize_i32(n: i32) => Json::integer(n);
        serialize_i64(n: i64) => Json::integer(n);
        serialize_i128(n: i128) => Json::integer(n);
        serialize_u8(n: u8) => Json::integer(n);
        serialize_u16(n: u16) => Json::integer(n);
        serialize_u32(n: u32) => Json::integer(n);
        serialize_u64(n: u64) => Json::integer(n);
        serialize_u128(n: u128) => Json::integer(n);
        serialize_f64(n: f64) => Json::float(n);
        serialize_char(value: char) => Json::Text(value.into());
        serialize_str(text: &str) => Json::Text(text.into());
        serialize_bytes(bytes: &[u8]) => Json::List(bytes.iter().copied().map(Json::integer).collect());
        serialize_none() => Json::Null;
        serialize_unit() => Json::Null;
        serialize_unit_struct(_: &'static str) => Json::Null;
        serialize_unit_variant(_: &'static str, _: u32, variant: &'static str) => Json::Text(variant.into());
    }

    fn serialize_f32(self, number: f32) -> Result {
        // Serde reads an untagged or flattened `f32` by way of an `f64`, which can round its shortest digits wrongly.
        let shortest = number.to_string().parse().ok().filter(|&wide: &f64| wide as f32 == number);
        Ok(Json::float(shortest.unwrap_or(number.into())))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        Ok(match self.part(value)? {
            content if self.is_key => Json::Text(content.to_string()),
            content if content == Json::Null || content.escaped_some().is_some() => {
                Json::single(ESCAPE, Json::List(vec![content]))
            }
            content => content,
        })
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result {
        self.part(value)
    }

    fn serialize_newtype_variant<T>(self, _: &'static str, _: u32, variant: &'static str, value: &T) -> Result
    where
        T: Serialize + ?Sized,
    {
        Ok(tagged(Some(variant), Writer { is_key: false, ..self }.part(value)?))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Parts> {
        Ok(self.parts(None, Order::of(self.type_name)))
    }

    fn serialize_tuple(self, _: usize) -> Result<Parts> {
        Ok(self.parts(None, Order::Own))
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Parts> {
        Ok(self.parts(None, Order::Own))
    }

    fn serialize_tuple_variant(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Result<Parts> {
        Ok(self.parts(Some(variant), Order::Own))
    }

    fn serialize_map(self, length: Option<usize>) -> Result<Parts> {
        self.serialize_seq(length)
    }

    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Parts> {
        Ok(Parts { is_raw: name.starts_with(SERDE_JSON_PRIVATE), ..self.parts(None, Order::Arbitrary) })
    }

    fn serialize_struct_variant(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Result<Parts> {
        Ok(self.parts(Some(variant), Order::Arbitrary))
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result {
        let mut parts = self.parts(None, Order::of(type_name::<I>()));
        items.into_iter().try_for_each(|item| parts.item(&item))?;
        parts.list()
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(self, entries: I) -> Result {
        let mut parts = self.parts(None, Order::of(type_name::<I>()));
        entries
            .into_iter()
            .try_for_each(|(key, value)| ser::SerializeMap::serialize_entry(&mut parts, &key, &value))?;
        parts.map()
    }
}

/// A list or a map that is being written.
struct Parts {
    writer: Writer,
    variant: Option<&'static str>,
    order: Order,
    /// Its only field holds JSON as text.
    is_raw: bool,
    items: Vec<Json>,
    entries: Vec<(String, Json)>,
}

impl Parts {
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.writer.part(value).map(|item| self.items.push(item))
    }

    fn field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Result<()> {
        self.writer.part(value).map(|value| self.entries.push((name.to_owned(), value)))
    }

    fn list(mut self) -> Result {
        if self.order == Order::Arbitrary {
            self.items.sort();
        }
        Ok(tagged(self.variant, Json::List(self.items)))
    }

    fn map(mut self) -> Result {
        if let (true, [(_, Json::Text(raw))]) = (self.is_raw, &self.entries[..]) {
            return Json::parse(raw).map_err(Fault);
        }
        if self.order == Order::Arbitrary {
            sort(&mut self.entries);
        }
        Ok(tagged(self.variant, object(self.entries, self.order)))
    }
}

macro_rules! compounds {
    ($($trait:ident::$method:ident($($name:ident)?) => $add:ident, $end:ident;)*) => {$(
        impl ser::$trait for Parts {
            type Ok = Json;
            type Error = Fault;

            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result<()> {
                self.$add($($name,)? value)
            }

            fn end(self) -> Result {
                self.$end()
            }
        }
    )*};
}

compounds! {
    SerializeSeq::serialize_element() => item, list;
    SerializeTuple::serialize_element() => item, list;
    SerializeTupleStruct::serialize_field() => item, list;
    SerializeTupleVariant::serialize_field() => item, list;
    SerializeStruct::serialize_field(name) => field, map;
    SerializeStructVariant::serialize_field(name) => field, map;
}

impl ser::SerializeMap for Parts {
    type Ok = Json;
    type Error = Fault;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        let key = Writer { is_key: true, ..self.writer }.part(key)?;
        self.entries.push((key.into_key(), Json::Null));
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let entry = self.entries.last_mut().ok_or_else(|| ser::Error::custom("a map has a value before its key"))?;
        self.writer.part(value).map(|value| entry.1 = value)
    }

    fn end(self) -> Result {
        self.map()
    }
}
