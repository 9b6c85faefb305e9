//! The text of a leaf, apart from any quotes around it.

use std::borrow::Cow;

use super::number;
use crate::error::{Result, error};
use crate::handle::Obj;
use crate::property::references::{Finder, path_of};
use crate::reflect::{Kind, Scalar, Value};

/// Whether a leaf of this kind can hold any text, white space at its edges included.
pub(super) fn is_free_text(kind: Kind) -> bool {
    matches!(kind, Kind::Text | Kind::Name | Kind::Char | Kind::Path | Kind::Foreign)
}

pub(super) fn write(value: &dyn Value) -> Result<Cow<'_, str>> {
    Ok(match value.scalar()? {
        Scalar::Bool(true) => "True".into(),
        Scalar::Bool(false) => "False".into(),
        Scalar::Int(number) => number.to_string().into(),
        Scalar::UInt(number) => number.to_string().into(),
        // `Debug` gives the fewest digits that read back as the same float.
        Scalar::F32(number) => format!("{number:?}").into(),
        Scalar::F64(number) => format!("{number:?}").into(),
        Scalar::Char(character) => character.to_string().into(),
        Scalar::Name(name) => name.to_string().into(),
        Scalar::Duration(span) => number::write_duration(span).into(),
        Scalar::Soft("") | Scalar::Class("") => "None".into(),
        Scalar::Text(text) | Scalar::Soft(text) | Scalar::Class(text) => text.into(),
        Scalar::Object(object) => path_of(object)?.map_or("None".into(), Cow::Owned),
        Scalar::Path(path) => {
            path.to_str().ok_or_else(|| error!(WrongType, "the file path {path:?} is not Unicode"))?.into()
        }
        Scalar::Flags(bits) => match value.kind() {
            Kind::Flags(names) => number::write_flags(bits, names).into(),
            _ => bits.to_string().into(),
        },
        // A string sheds its JSON quotes, unless it would then be read as other JSON.
        Scalar::Foreign(json) => {
            serde_json::from_str::<String>(&json).ok().filter(|text| !is_json(text)).map_or(json, Cow::Owned)
        }
    })
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

pub(super) fn read(value: &mut dyn Value, text: &str, find: Finder) -> Result<()> {
    let ty = value.ty();
    let kind = ty.kind();
    let text = if is_free_text(kind) { text } else { text.trim() };
    let scalar = match kind {
        Kind::Bool => Scalar::Bool(number::read_bool(text)?),
        Kind::Int(_) | Kind::UInt(_) => number::read_integer(text, ty)?,
        Kind::F32 => Scalar::F32(number::read_float(text, ty)?),
        Kind::F64 => Scalar::F64(number::read_float(text, ty)?),
        Kind::Char => Scalar::Char(text.parse().map_err(|_| number::expected("one character", text))?),
        Kind::Duration => Scalar::Duration(number::read_duration(text, ty)?),
        Kind::Flags(names) => Scalar::Flags(number::read_flags(text, names, ty)?),
        Kind::Soft(_) => Scalar::Soft(bare_path(text)?),
        Kind::Class(_) => Scalar::Class(bare_path(text)?),
        Kind::Reference(..) => Scalar::Object(match bare_path(text)? {
            "" => Obj::default(),
            path => find(path)?,
        }),
        Kind::Foreign => return read_foreign(value, text),
        _ => Scalar::Text(text),
    };
    value.set_scalar(scalar)
}

/// The path in `/Game/A.A`, `Class'/Game/A.A'` or `Class'"/Game/A.A"'`; empty for `None`.
fn bare_path(text: &str) -> Result<&str> {
    let path = match text.split_once('\'') {
        Some((_class, rest)) => rest.strip_suffix('\'').ok_or_else(|| error!(Syntax, "the `'` is never closed"))?,
        None => text,
    };
    let path = path.strip_prefix('"').and_then(|path| path.strip_suffix('"')).unwrap_or(path);
    Ok(if path.eq_ignore_ascii_case("None") { "" } else { path })
}

/// As JSON, or else as the content of a JSON string.
fn read_foreign(value: &mut dyn Value, text: &str) -> Result<()> {
    let Err(as_json) = value.set_scalar(Scalar::Foreign(text.into())) else { return Ok(()) };
    let quoted = serde_json::Value::from(text).to_string();
    let meant_as_json = is_json(text) || text.starts_with(['{', '[']);
    value
        .set_scalar(Scalar::Foreign(quoted.into()))
        .map_err(|as_string| if meant_as_json { as_json } else { as_string })
}
