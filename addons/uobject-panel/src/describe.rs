//! Describing objects as rows.

use std::ops::Range;

use uobject::reflect::{Field, Kind, MetaValue, Scalar, Type, Value};
use uobject::{Obj, Object, Result, find_by_path};

use crate::locate::{Located, content, field_path, handle_in, locate};
use crate::rules::Rules;
use crate::text::{exact_text, row_text};
use crate::{Control, Place, Row, common_class, overrides};

/// A larger hash map is listed in its own order, which is the same until it changes.
const MAX_SORTED_KEYS: usize = 1000;

/// The row at `path` that the objects share. The empty path gives the objects themselves.
///
/// # Errors
/// If there are no objects, one is dead or mutably borrowed, or the path leads nowhere in one.
pub fn row(objects: &[Obj<Object>], path: &str) -> Result<Row> {
    let located = locate_all(objects, path)?;
    let values = values_of(&located)?;
    let (spot, first) = (&located[0].spot, values[0]);
    let (control, is_present) = if spot.is_in_set { (Control::Nothing, None) } else { control_of(first, spot.rules) };
    let (text, is_cut) = match control {
        _ if path.is_empty() => (objects[0].path(), false),
        Control::Nothing => (String::new(), false),
        _ => row_text(first),
    };
    let class_of = |value| handle_in(value).and_then(|part| part.try_class().ok());
    let is_mixed = values[1..].iter().any(|&other| match control {
        _ if path.is_empty() => false,
        Control::Part { .. } => class_of(first) != class_of(other),
        _ => !first.same(other),
    });
    let meta = spot.field.map(Field::meta);
    Ok(Row {
        path: path.to_owned(),
        label: spot.label().to_owned(),
        docs: meta.map_or("", |meta| meta.docs()),
        category: match meta.and_then(|meta| meta.get("category")) {
            Some(MetaValue::Text(category)) => Some(category),
            _ => None,
        },
        ty: first.ty(),
        control,
        text,
        is_cut,
        is_present,
        is_mixed,
        is_read_only: located.iter().any(|one| one.spot.rules.is_locked()),
        is_overridden: located.iter().zip(&values).any(|(one, &value)| overrides::is_marked(&one.spot, value)),
        children: Below::of(&located, &values)?.len(),
        place: spot.place,
    })
}

/// A page of the rows directly below `path`, which is empty for the objects' properties. Several objects have the
/// rows that all of them have.
///
/// # Errors
/// As for [`row`].
pub fn rows(objects: &[Obj<Object>], path: &str, page: Range<usize>) -> Result<Vec<Row>> {
    let located = locate_all(objects, path)?;
    let values = values_of(&located)?;
    let below = Below::of(&located, &values)?;
    let page = page.start..page.end.min(below.len());
    match below {
        Below::Fields(fields) => page.map(|index| row(objects, &field_path(path, fields[index].name()))).collect(),
        Below::Elements(_) => page.map(|index| row(objects, &format!("{path}[{index}]"))).collect(),
        Below::Entries(_) => {
            let entries = shared_entries(&values);
            Ok(page.map(|index| entry_row(objects, path, entries[index])).collect())
        }
    }
}

/// A copy of the value at a row's path.
///
/// # Errors
/// As for [`row`], and for the empty path.
pub fn value(object: Obj<Object>, path: &str) -> Result<Box<dyn Value>> {
    let located = locate(object, path)?;
    if located.spot.path.is_empty() {
        return Err(error!(NotAllowed, "{object}: name one of its properties"));
    }
    located.value().map(<dyn Value>::to_boxed)
}

/// The whole value at a row's path, as [`Action::SetText`](crate::Action::SetText) reads it.
///
/// # Errors
/// As for [`row`], or if the value has no text.
pub fn full_text(object: Obj<Object>, path: &str) -> Result<String> {
    exact_text(locate(object, path)?.value()?)
}

fn locate_all(objects: &[Obj<Object>], path: &str) -> Result<Vec<Located>> {
    common_class(objects)?;
    objects.iter().map(|&object| locate(object, path)).collect()
}

fn values_of(located: &[Located]) -> Result<Vec<&dyn Value>> {
    located.iter().map(Located::value).collect()
}

/// The rows below a value.
enum Below {
    Fields(&'static [Field]),
    Elements(usize),
    Entries(usize),
}

impl Below {
    fn of(located: &[Located], values: &[&dyn Value]) -> Result<Below> {
        let (spot, first) = (&located[0].spot, content(values[0]));
        let contents = || values.iter().map(|&value| content(value));
        let variant = |value: &dyn Value| value.variant().map(|variant| variant.name());
        let holders: Option<Vec<_>> = match first.kind() {
            _ if spot.path.is_empty() => Some(located.iter().map(|one| one.spot.owner).collect()),
            Kind::Reference(..) if spot.rules.holds_parts() => {
                contents().map(|value| handle_in(value).filter(Obj::is_alive)).collect()
            }
            _ => None,
        };
        Ok(match (holders, first.kind()) {
            (Some(holders), _) => Below::Fields(common_class(&holders)?.properties()),
            _ if contents().any(|other| other.ty() != first.ty() || variant(other) != variant(first)) => {
                Below::Elements(0)
            }
            (_, Kind::List(_) | Kind::Array(..)) => {
                Below::Elements(contents().map(<dyn Value>::len).min().unwrap_or(0))
            }
            (_, Kind::Map(..) | Kind::Set(_)) if values.len() == 1 => Below::Entries(first.len()),
            (_, Kind::Map(..) | Kind::Set(_)) => {
                Below::Entries(first.entries().filter(|&(key, _)| all_have(values, key)).count())
            }
            _ => Below::Fields(first.fields()),
        })
    }

    fn len(&self) -> usize {
        match *self {
            Below::Fields(fields) => fields.len(),
            Below::Elements(length) | Below::Entries(length) => length,
        }
    }
}

fn all_have(containers: &[&dyn Value], key: &dyn Value) -> bool {
    containers[1..].iter().all(|&other| content(other).entry(key).is_some())
}

fn shared_entries<'v>(containers: &[&'v dyn Value]) -> Vec<(&'v dyn Value, &'v dyn Value)> {
    let first = content(containers[0]);
    let mut entries = Vec::from_iter(first.entries().filter(|&(key, _)| all_have(containers, key)));
    if !first.keeps_order() && entries.len() <= MAX_SORTED_KEYS {
        entries.sort_by_cached_key(|(key, _)| match key.scalar() {
            Ok(Scalar::Int(number)) => (number, 0, String::new()),
            Ok(Scalar::UInt(number)) => (0, number, String::new()),
            _ => (0, 0, key.get_text().unwrap_or_default()),
        });
    }
    entries
}

/// A key that its text does not find again, such as a dead handle, is shown but cannot be edited.
fn entry_row(objects: &[Obj<Object>], parent: &str, (key, item): (&dyn Value, &dyn Value)) -> Row {
    let label = key.get_nested_text().unwrap_or_else(|error| format!("<{error}>"));
    let path = format!("{parent}[{label}]");
    row(objects, &path).unwrap_or_else(|_| {
        let (text, is_cut) = row_text(item);
        Row {
            path,
            label,
            docs: "",
            category: None,
            ty: item.ty(),
            control: Control::Text { is_multiline: false },
            text,
            is_cut,
            is_present: None,
            is_mixed: false,
            is_read_only: true,
            is_overridden: false,
            children: 0,
            place: Place::Entry,
        }
    })
}

/// Also says whether an option holds a value.
fn control_of(value: &dyn Value, rules: Rules) -> (Control, Option<bool>) {
    let mut ty: &Type = value.ty();
    while let Kind::Option(inner) = ty.kind() {
        ty = inner;
    }
    let inner = content(value);
    let scalar = (!matches!(inner.kind(), Kind::Foreign) && inner.kind().is_scalar()).then(|| inner.scalar().ok());
    let (scalar, range) = (scalar.flatten(), rules.range);
    let object = match scalar {
        Some(Scalar::Object(object)) => Some(object).filter(Obj::is_alive),
        Some(Scalar::Soft(path)) => find_by_path(path),
        _ => None,
    };
    let control = match ty.kind() {
        Kind::Reference(_, target) if rules.holds_parts() => return (Control::Part { target, object }, None),
        Kind::Reference(_, target) | Kind::Soft(target) => return (Control::Reference { target, object }, None),
        Kind::Bool => Control::Toggle { is_on: scalar == Some(Scalar::Bool(true)) },
        Kind::Int(bits) => Control::Integer { is_signed: true, bits, range },
        Kind::UInt(bits) => Control::Integer { is_signed: false, bits, range },
        Kind::F32 => Control::Float { bits: 32, range },
        Kind::F64 => Control::Float { bits: 64, range },
        Kind::Flags(names) => {
            Control::Flags { names, bits: if let Some(Scalar::Flags(bits)) = scalar { bits } else { 0 } }
        }
        Kind::Class(target) => Control::Class { target },
        Kind::Enum(variants) => Control::Choice { variants },
        Kind::Struct(_) | Kind::Tuple(_) | Kind::Array(..) => Control::Group,
        Kind::List(_) => Control::List,
        Kind::Map(..) => Control::Map,
        Kind::Set(_) => Control::Set,
        _ => Control::Text { is_multiline: rules.is_multiline },
    };
    let is_optional = matches!(value.kind(), Kind::Option(_));
    (control, is_optional.then(|| !matches!(inner.kind(), Kind::Option(_))))
}
