//! Reflected values as Luau's values.

use mlua::{Lua, Table, Value};
use uobject::reflect::{self, Kind, Scalar};

use crate::error::{Result, fault};
use crate::rules::{are_positional, shown};
use crate::vm::Vm;
use crate::wide::Wide;

/// How deep values may lie inside one another on their way in or out.
const MAX_NESTING: usize = 64;

pub(crate) fn deeper(depth: usize) -> Result<usize> {
    if depth < MAX_NESTING { Ok(depth + 1) } else { Err(fault!(Limit, "it is nested more than {MAX_NESTING} deep")) }
}

/// What lies inside any options, or `None` if one is empty.
pub(crate) fn content(mut value: &dyn reflect::Value) -> Option<&dyn reflect::Value> {
    while let Kind::Option(_) = value.kind() {
        value = value.child(0)?;
    }
    Some(value)
}

/// Whether a script gets the value itself, where it would otherwise get a view.
pub(crate) fn is_leaf(value: &dyn reflect::Value) -> bool {
    match value.kind() {
        Kind::Enum(_) | Kind::Tuple(_) => value.is_empty(),
        kind => kind.is_scalar(),
    }
}

/// The entries of a map or set, in an order that depends on no hash seed.
pub(crate) fn ordered_entries(value: &dyn reflect::Value) -> Vec<reflect::Entry<'_>> {
    let mut entries: Vec<_> = value.entries().collect();
    if !value.keeps_order() {
        entries.sort_by_cached_key(|(key, _)| match key.scalar() {
            Ok(Scalar::Int(number)) => (Some(Wide::signed(number)), String::new()),
            Ok(Scalar::UInt(number)) => (Some(Wide::Other(number)), String::new()),
            _ => (None, key.get_text().unwrap_or_default()),
        });
    }
    entries
}

impl Vm {
    /// A copy, in which structs and containers are plain tables.
    #[inline]
    pub fn copy(&self, lua: &Lua, value: &dyn reflect::Value) -> Result<Value> {
        match <dyn std::any::Any>::downcast_ref::<f32>(value) {
            Some(&number) => Ok(Value::Number(number.into())),
            None => self.copy_at(lua, value, 0),
        }
    }

    fn copy_at(&self, lua: &Lua, value: &dyn reflect::Value, depth: usize) -> Result<Value> {
        let Some(value) = content(value) else { return Ok(Value::Nil) };
        match value.kind() {
            kind if kind.is_scalar() => self.copy_scalar(lua, kind, value.scalar()?),
            Kind::Enum(_) if value.is_empty() => text(lua, value.variant().map_or("", |variant| variant.name())),
            Kind::Tuple([]) => Ok(Value::Nil),
            _ if value.delegate().is_some() => Ok(Value::Nil),
            _ => self.copy_children(lua, value, deeper(depth)?).map(Value::Table),
        }
    }

    fn copy_children(&self, lua: &Lua, value: &dyn reflect::Value, depth: usize) -> Result<Table> {
        let table = lua.create_table()?;
        match value.kind() {
            kind @ (Kind::Map(..) | Kind::Set(_)) => {
                for (key, item) in ordered_entries(value) {
                    match (self.copy_at(lua, key, depth)?, kind) {
                        (Value::Nil, _) => {}
                        (key, Kind::Set(_)) => table.raw_set(key, true)?,
                        (key, _) => table.raw_set(key, self.copy_at(lua, item, depth)?)?,
                    }
                }
            }
            Kind::List(_) | Kind::Array(..) => {
                for (position, item) in (1usize..).zip(value.children()) {
                    match self.copy_at(lua, item, depth)? {
                        // As in `table.pack`, since a table with holes has no length.
                        Value::Nil => table.raw_set("n", value.len())?,
                        item => table.raw_set(position, item)?,
                    }
                }
            }
            _ => {
                value.variant().map(|variant| table.raw_set("variant", variant.name())).transpose()?;
                for (position, field) in shown(value.fields()) {
                    let item = value.child(position).map(|item| self.copy_at(lua, item, depth)).transpose()?;
                    match are_positional(value.fields()) {
                        true => table.raw_set(position + 1, item)?,
                        false => table.raw_set(field.name(), item)?,
                    }
                }
            }
        }
        Ok(table)
    }

    fn copy_scalar(&self, lua: &Lua, kind: Kind, scalar: Scalar<'_>) -> Result<Value> {
        match (scalar, kind) {
            (Scalar::Bool(value), _) => Ok(Value::Boolean(value)),
            (Scalar::F32(number), _) => Ok(Value::Number(number.into())),
            (Scalar::F64(number), _) => Ok(Value::Number(number)),
            (Scalar::Int(number), Kind::Int(..=32)) => Ok(Value::Number((number as i32).into())),
            (Scalar::UInt(number), Kind::UInt(..=32)) => Ok(Value::Number((number as u32).into())),
            (Scalar::Int(number), _) => Wide::signed(number).to_value(lua, self),
            (Scalar::UInt(number), _) => Wide::Other(number).to_value(lua, self),
            (Scalar::Duration(span), _) => Ok(Value::Number(span.as_secs_f64())),
            (Scalar::Soft("") | Scalar::Class(""), _) => Ok(Value::Nil),
            (Scalar::Text(value) | Scalar::Soft(value), _) => text(lua, value),
            (Scalar::Char(value), _) => text(lua, value.encode_utf8(&mut [0; 4])),
            (Scalar::Name(name), _) => text(lua, &name.to_string()),
            (Scalar::Path(path), _) => text(lua, &path.to_string_lossy()),
            (Scalar::Foreign(json), _) => text(lua, &json),
            (Scalar::Object(object), _) => self.proxy(object),
            (Scalar::Class(path), _) => Ok(self.runtime().class.call(path)?),
            (Scalar::Flags(bits), Kind::Flags(names)) => {
                let set = names.iter().filter(|&(_, flag)| flag != 0 && bits & flag == flag);
                let table = lua.create_table_from(set.map(|(name, _)| (name, true)))?;
                // A write to this copy would be lost.
                table.set_readonly(true);
                Ok(Value::Table(table))
            }
            (_, kind) => Err(fault!(WrongType, "scripts cannot read a value of the kind {kind:?}")),
        }
    }
}

fn text(lua: &Lua, text: &str) -> Result<Value> {
    Ok(Value::String(lua.create_string(text)?))
}
