//! The types that have no parts, and how their values are encoded.

use std::borrow::Cow;
use std::path::Path;
use std::time::Duration;

use super::number::{Number, with_number};
use super::wire::{Input, Output, damaged};
use crate::error::{Result, error};
use crate::reflect::Scalar;

/// A stored type whose value is one [`Scalar`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Leaf {
    Bool,
    Int(u32),
    UInt(u32),
    F32,
    F64,
    Char,
    Text,
    Path,
    Name,
    Duration,
    Soft,
    Class,
    /// A foreign value.
    Json,
    /// JSON that was typed by hand without a declared type.
    Any,
}

pub(super) const LEAVES: [(&str, Leaf); 22] = [
    ("bool", Leaf::Bool),
    ("i8", Leaf::Int(8)),
    ("i16", Leaf::Int(16)),
    ("i32", Leaf::Int(32)),
    ("i64", Leaf::Int(64)),
    ("i128", Leaf::Int(128)),
    ("u8", Leaf::UInt(8)),
    ("u16", Leaf::UInt(16)),
    ("u32", Leaf::UInt(32)),
    ("u64", Leaf::UInt(64)),
    ("u128", Leaf::UInt(128)),
    ("f32", Leaf::F32),
    ("f64", Leaf::F64),
    ("char", Leaf::Char),
    ("text", Leaf::Text),
    ("path", Leaf::Path),
    ("name", Leaf::Name),
    ("duration", Leaf::Duration),
    ("soft", Leaf::Soft),
    ("class", Leaf::Class),
    ("json", Leaf::Json),
    ("any", Leaf::Any),
];

impl Leaf {
    /// Reads a value. A name comes as text, so that reading interns nothing.
    pub fn read<'a>(self, input: &mut Input<'a>) -> Result<Scalar<'a>> {
        with_number!(self, N => N::read(input).map(N::scalar), _ => self.read_other(input))
    }

    fn read_other<'a>(self, input: &mut Input<'a>) -> Result<Scalar<'a>> {
        Ok(match self {
            Leaf::Char => Scalar::Char(char::from_u32(input.number()?).ok_or_else(|| damaged("a bad character"))?),
            Leaf::Duration => match (u64::read(input)?, input.number()?) {
                (seconds, nanoseconds @ ..1_000_000_000) => Scalar::Duration(Duration::new(seconds, nanoseconds)),
                _ => return Err(damaged("a duration has too many nanoseconds")),
            },
            Leaf::Path => Scalar::Path(Path::new(input.text()?)),
            Leaf::Soft => Scalar::Soft(input.text()?),
            Leaf::Class => Scalar::Class(input.text()?),
            Leaf::Json | Leaf::Any => Scalar::Foreign(Cow::Borrowed(input.text()?)),
            _ => Scalar::Text(input.text()?),
        })
    }

    /// Writes a scalar of this type.
    pub fn write(self, scalar: &Scalar<'_>, out: &mut Vec<u8>) -> Result<()> {
        let number = with_number!(self, N => N::from_scalar(scalar).map(|number| number.write(out)), _ => None);
        number.map_or_else(|| write_other(scalar, out), Ok)
    }
}

fn write_other(scalar: &Scalar<'_>, out: &mut Vec<u8>) -> Result<()> {
    match scalar {
        Scalar::Flags(bits) => bits.write(out),
        Scalar::Char(value) => out.put_number(u32::from(*value).into()),
        Scalar::Text(text) | Scalar::Soft(text) | Scalar::Class(text) => out.put_text(text),
        Scalar::Foreign(json) => {
            crate::package::json::check_embedded(json)?;
            out.put_text(json);
        }
        Scalar::Path(path) => {
            out.put_text(path.to_str().ok_or_else(|| error!(WrongType, "the path {path:?} is not valid Unicode"))?);
        }
        Scalar::Name(name) if name.number().is_none() => out.put_text(name.stem()),
        Scalar::Name(name) => out.put_text(&name.to_string()),
        Scalar::Duration(span) => {
            out.put_number(span.as_secs());
            out.put_number(span.subsec_nanos().into());
        }
        _ => return Err(error!(WrongType, "{scalar:?} cannot be stored here")),
    }
    Ok(())
}
