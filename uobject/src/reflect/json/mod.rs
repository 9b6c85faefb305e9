//! The JSON of a foreign value.
//!
//! `serde_json::Value` would not do: it sorts maps, rounds wide integers and turns an infinity or a `Some(None)` into
//! `null`. This tree keeps the order of keys and the digits of numbers, and spells the rest with [`ESCAPE`].
#![forbid(unsafe_code)]

mod order;
mod read;
mod relay;
mod write;

use std::fmt::{self, Write};

use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::{Error, Result, error};
use order::Order;

/// How many brackets may lie inside one another.
pub(crate) const MAX_BRACKETS: usize = 128;

/// The only key of an object that stands for what JSON lacks. Its value is the name of a float that is not finite,
/// `[x]` for a `Some(x)` that would look like `None`, or an object that really has just this key.
const ESCAPE: &str = "$uobject";

/// Starts the names under which `RawValue` and its like pass their text through serde.
const SERDE_JSON_PRIVATE: &str = "$serde_json::private::";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Json {
    Null,
    Bool(bool),
    Number(String),
    Text(String),
    List(Vec<Json>),
    Map(Vec<(String, Json)>, Order),
}

/// The JSON of `value`, once that has been seen to read back.
pub(crate) fn to_text<T: serde::Serialize + DeserializeOwned>(value: &T) -> Result<String> {
    let mut tree = write::to_tree(value)?;
    order::settle(&mut tree, &|tree| write::to_tree(&tree.read::<T>()?))?;
    let text = tree.to_string();
    Json::parse(&text)?.read::<T>()?;
    Ok(text)
}

impl Json {
    pub fn parse(text: &str) -> Result<Json> {
        Self::parse_at(from_text::<&RawValue>(text)?, 0)
    }

    /// One level at a time, which is how `serde_json` gives the digits of a number.
    fn parse_at(raw: &RawValue, depth: usize) -> Result<Json> {
        let (text, inner) = (raw.get(), |raw| Self::parse_at(raw, depth + 1));
        Ok(match text.as_bytes()[0] {
            b'[' | b'{' if depth == MAX_BRACKETS => return Err(too_deep()),
            b'[' => Json::List(from_text::<Vec<_>>(text)?.into_iter().map(inner).collect::<Result<_>>()?),
            b'{' => {
                let entry = |(key, value): (&RawValue, _)| Ok((from_text(key.get())?, inner(value)?));
                Json::Map(from_text::<RawPairs<'_>>(text)?.0.into_iter().map(entry).collect::<Result<_>>()?, Order::Own)
            }
            b'"' => Json::Text(from_text(text)?),
            b'n' => Json::Null,
            first @ (b't' | b'f') => Json::Bool(first == b't'),
            _ => Json::Number(text.to_owned()),
        })
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(T::deserialize(self)?)
    }

    fn single(key: &str, value: Json) -> Json {
        Json::Map(vec![(key.to_owned(), value)], Order::Own)
    }

    /// What stands under [`ESCAPE`], if this is an escape.
    fn escaped(&self) -> Option<&Json> {
        let Json::Map(entries, _) = self else { return None };
        if let [(key, content)] = &entries[..] { (key == ESCAPE).then_some(content) } else { None }
    }

    /// The `x` of an escaped `Some(x)`.
    fn escaped_some(&self) -> Option<&Json> {
        let Json::List(items) = self.escaped()? else { return None };
        if let [content] = &items[..] { Some(content) } else { None }
    }

    fn float(number: f64) -> Json {
        match serde_json::Number::from_f64(number) {
            Some(finite) => Json::Number(finite.to_string()),
            None => Json::single(ESCAPE, Json::Text(name_of_non_finite(number).to_owned())),
        }
    }

    /// In quotes past 64 bits, where readers of JSON would round it.
    fn integer<N: Copy + ToString + TryInto<i64> + TryInto<u64>>(number: N) -> Json {
        let is_narrow = TryInto::<i64>::try_into(number).is_ok() || TryInto::<u64>::try_into(number).is_ok();
        if is_narrow { Json::Number(number.to_string()) } else { Json::Text(number.to_string()) }
    }

    /// A key that is no string is its JSON, in a string.
    pub fn into_key(self) -> String {
        if let Json::Text(text) = self { text } else { self.to_string() }
    }
}

pub(crate) fn name_of_non_finite(number: f64) -> &'static str {
    match number {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text| serde_json::Value::from(text);
        let comma = |index| if index > 0 { "," } else { "" };
        match self {
            Json::Null => f.write_str("null"),
            Json::Bool(value) => write!(f, "{value}"),
            Json::Number(digits) => f.write_str(digits),
            Json::Text(text) => write!(f, "{}", quoted(&**text)),
            Json::List(items) => {
                f.write_char('[')?;
                items.iter().enumerate().try_for_each(|(index, item)| write!(f, "{}{item}", comma(index)))?;
                f.write_char(']')
            }
            Json::Map(entries, _) => {
                f.write_char('{')?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    write!(f, "{}{}:{value}", comma(index), quoted(&**key))?;
                }
                f.write_char('}')
            }
        }
    }
}

fn from_text<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| error!(WrongType, "{cause}"))
}

/// The message of `cause` without the line and column that it ends with.
pub(crate) fn without_place(cause: &serde_json::Error) -> String {
    let place = format!(" at line {} column {}", cause.line(), cause.column());
    cause.to_string().trim_end_matches(&place).to_owned()
}

#[cold]
fn too_deep() -> Error {
    error!(Limit, "values are nested deeper than the limit of {MAX_BRACKETS} levels")
}

/// An [`Error`] on its way through serde.
#[derive(Debug)]
pub(crate) struct Fault(Error);

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        fault.0
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Fault {}

impl serde::ser::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Fault(error!(WrongType, "{message}"))
    }
}

impl serde::de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        serde::ser::Error::custom(message)
    }
}

/// The keys and values of an object as they are written, with any that repeat a key.
pub(crate) struct RawPairs<'a>(pub Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for RawPairs<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RawPairs(Vec::new()))
    }
}

impl<'a> Visitor<'a> for RawPairs<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}
