//! The types that have no parts, and how their values are encoded.

use std::borrow::Cow;
use std::path::Path;
use std::time::Duration;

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

/// Every NaN is stored alike. The bits of `f32::NAN` are not promised to be the same everywhere.
#[inline]
pub(crate) fn stored_f32(number: f32) -> u32 {
    if number.is_nan() { 0x7FC0_0000 } else { number.to_bits() }
}

#[inline]
pub(crate) fn stored_f64(number: f64) -> u64 {
    if number.is_nan() { 0x7FF8_0000_0000_0000 } else { number.to_bits() }
}

/// Keeps small negative numbers short.
#[inline]
pub(crate) fn zigzag(number: i128) -> u128 {
    ((number << 1) ^ (number >> 127)) as u128
}

impl Leaf {
    /// Reads a value. A name comes as text, so that reading interns nothing.
    #[inline(always)]
    pub fn read<'a>(self, input: &mut Input<'a>) -> Result<Scalar<'a>> {
        match self {
            Leaf::F32 => input.array().map(|bytes| Scalar::F32(f32::from_le_bytes(bytes))),
            Leaf::F64 => input.array().map(|bytes| Scalar::F64(f64::from_le_bytes(bytes))),
            Leaf::Bool => input.flag().map(Scalar::Bool),
            Leaf::Int(8) => input.byte().map(|byte| Scalar::Int(byte.cast_signed().into())),
            Leaf::UInt(8) => input.byte().map(|byte| Scalar::UInt(byte.into())),
            Leaf::Int(bits) => read_unsigned(input, bits).map(|n| Scalar::Int((n >> 1) as i128 ^ -((n & 1) as i128))),
            Leaf::UInt(bits) => read_unsigned(input, bits).map(Scalar::UInt),
            _ => self.read_other(input),
        }
    }

    fn read_other<'a>(self, input: &mut Input<'a>) -> Result<Scalar<'a>> {
        Ok(match self {
            Leaf::Char => Scalar::Char(char::from_u32(input.number()?).ok_or_else(|| damaged("a bad character"))?),
            Leaf::Duration => match (read_unsigned(input, 64)?, input.number()?) {
                (seconds, nanoseconds @ ..1_000_000_000) => {
                    Scalar::Duration(Duration::new(seconds as u64, nanoseconds))
                }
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
    #[inline(always)]
    pub fn write(self, scalar: &Scalar<'_>, out: &mut Vec<u8>) -> Result<()> {
        match *scalar {
            Scalar::F32(n) => out.extend_from_slice(&stored_f32(n).to_le_bytes()),
            Scalar::F64(n) => out.extend_from_slice(&stored_f64(n).to_le_bytes()),
            Scalar::Bool(value) => out.push(value.into()),
            Scalar::Int(n) if self == Leaf::Int(8) => out.push(n as u8),
            Scalar::UInt(n) if self == Leaf::UInt(8) => out.push(n as u8),
            Scalar::Int(n) => out.put_wide(zigzag(n)),
            Scalar::UInt(n) | Scalar::Flags(n) => out.put_wide(n),
            _ => return write_other(scalar, out),
        }
        Ok(())
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn read_unsigned(input: &mut Input<'_>, bits: u32) -> Result<u128> {
    let number = input.wide()?;
    if bits == 128 || number >> bits == 0 { Ok(number) } else { Err(damaged("a number is too large for its type")) }
}

fn write_other(scalar: &Scalar<'_>, out: &mut Vec<u8>) -> Result<()> {
    match scalar {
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
