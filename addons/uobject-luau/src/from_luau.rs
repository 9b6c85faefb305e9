//! Luau's values as reflected values.

use std::time::Duration;

use mlua::{Lua, Table, Value};
use uobject::Obj;
use uobject::reflect::{self, FlagNames, Kind, Scalar, Type};

use crate::error::{Fault, Result, fault, unknown};
use crate::rules::{Rules, are_positional, field_of, shown};
use crate::to_luau::deeper;
use crate::vm::Vm;
use crate::wide::{MOST_EXACT, Wide};

type Target<'a> = &'a mut dyn reflect::Value;

#[inline]
pub(crate) fn number(value: &Value) -> Option<f64> {
    match *value {
        Value::Number(number) => Some(number),
        Value::Integer(number) => Some(number as f64),
        _ => None,
    }
}

/// The common case, which needs no staging: a number or boolean that is sure to fit.
#[inline]
pub(crate) fn plain(kind: Kind, source: &Value, rules: Rules) -> Option<Scalar<'static>> {
    if let (Kind::Bool, Value::Boolean(value)) = (kind, source) {
        return Some(Scalar::Bool(*value));
    }
    let number = number(source).filter(|&number| rules.allows(kind, number))?;
    let whole = || Some(number as i64).filter(|&whole| whole as f64 == number && number.abs() <= MOST_EXACT);
    match kind {
        Kind::F32 if number.abs() <= f32::MAX.into() => Some(Scalar::F32(number as f32)),
        Kind::F64 => Some(Scalar::F64(number)),
        Kind::Int(bits) => whole().filter(|n| matches!(n >> (bits.min(64) - 1), 0 | -1)).map(|n| Scalar::Int(n.into())),
        Kind::UInt(bits) => whole().filter(|n| n >> bits.min(63) == 0).map(|n| Scalar::Int(n.into())),
        _ => None,
    }
}

pub(crate) fn new_value(ty: &Type) -> Result<Box<dyn reflect::Value>> {
    ty.default_value().ok_or_else(|| fault!(NotAllowed, "scripts cannot make a {ty}"))
}

/// The position that a key from 1 up stands for.
pub(crate) fn position(key: &Value) -> Option<usize> {
    number(key).filter(|number| number.fract() == 0.0 && *number >= 1.0).map(|number| number as usize - 1)
}

/// Whether nil is a value of this kind.
pub(crate) fn takes_nil(kind: Kind) -> bool {
    matches!(kind, Kind::Option(_) | Kind::Reference(..) | Kind::Soft(_) | Kind::Class(_) | Kind::Tuple([]))
}

impl Vm {
    /// Makes `target` hold what `source` does. A failure may leave it half changed. No script's code runs.
    #[inline]
    pub fn fill(&self, lua: &Lua, target: Target<'_>, source: &Value, rules: Rules) -> Result<()> {
        match plain(target.kind(), source, rules) {
            Some(scalar) => Ok(target.set_scalar(scalar)?),
            None => self.fill_at(lua, target, source, rules, 0),
        }
    }

    pub fn make(&self, lua: &Lua, ty: &Type, source: &Value, rules: Rules) -> Result<Box<dyn reflect::Value>> {
        self.make_at(lua, ty, source, rules, 0)
    }

    fn make_at(
        &self,
        lua: &Lua,
        ty: &Type,
        source: &Value,
        rules: Rules,
        depth: usize,
    ) -> Result<Box<dyn reflect::Value>> {
        let mut value = new_value(ty)?;
        self.charge(size_of_val(&*value))?;
        self.fill_at(lua, &mut *value, source, rules.anew(), depth)?;
        Ok(value)
    }

    fn fill_at(&self, lua: &Lua, target: Target<'_>, source: &Value, rules: Rules, depth: usize) -> Result<()> {
        // Its bindings could name any function, also a hidden one.
        if target.delegate().is_some() {
            return Err(fault!(NotAllowed, "a delegate cannot be assigned; use `connect`"));
        }
        match (target.kind(), source) {
            (kind, _) if kind.is_scalar() => self.fill_scalar(target, source, rules),
            (Kind::Option(_), Value::Nil) => Ok(target.clear()?),
            (Kind::Option(_), _) => {
                let rules = if target.is_empty() { rules.anew() } else { rules };
                target.resize(1)?;
                self.fill_at(lua, child(target, 0)?, source, rules, deeper(depth)?)
            }
            (Kind::Tuple([]), Value::Nil) => Ok(()),
            (Kind::Enum(_), Value::String(name)) => Ok(target.set_variant(&name.to_str()?)?),
            (_, Value::Table(table)) => self.fill_children(lua, target, table, rules, deeper(depth)?),
            _ => match self.copy_of_view(lua, source)? {
                Some(copy) => self.fill_at(lua, target, &copy, rules, depth),
                None => Err(self.mismatch(target.ty(), source)),
            },
        }
    }

    fn fill_children(&self, lua: &Lua, target: Target<'_>, table: &Table, rules: Rules, depth: usize) -> Result<()> {
        self.charge(1)?;
        match target.kind() {
            Kind::List(item) => {
                target.clear()?;
                (0..length(table)?).try_for_each(|index| {
                    let value = self.make_at(lua, item, &table.raw_get(index + 1)?, rules, depth);
                    Ok(target.insert(index, value.map_err(|fault| fault.about(format_args!("[{}]", index + 1)))?)?)
                })
            }
            Kind::Array(_, expected) => match length(table)? {
                found if found != expected => Err(fault!(WrongType, "expected {expected} elements, found {found}")),
                _ => (0..expected).try_for_each(|index| {
                    self.fill_at(lua, child(target, index)?, &table.raw_get(index + 1)?, rules, depth)
                        .map_err(|fault| fault.about(format_args!("[{}]", index + 1)))
                }),
            },
            kind @ (Kind::Map(key_type, _) | Kind::Set(key_type)) => {
                target.clear()?;
                table.pairs::<Value, Value>().try_for_each(|pair| {
                    let (key, item) = pair?;
                    let item = match (kind, item) {
                        (Kind::Map(_, ty), item) => self.make_at(lua, ty, &item, rules, depth)?,
                        (_, Value::Boolean(true)) => Box::new(()),
                        (_, Value::Boolean(false)) => return Ok(()),
                        _ => return Err(fault!(WrongType, "write a set as {{ [member] = true }}")),
                    };
                    Ok(target.insert_entry(self.make_at(lua, key_type, &key, Rules::NEW, depth)?, item)?)
                })
            }
            Kind::Enum(_) => {
                let before = target.variant().map(|variant| variant.name());
                table.raw_get::<Option<String>>("variant")?.map(|name| target.set_variant(&name)).transpose()?;
                let is_same = before == target.variant().map(|variant| variant.name());
                self.fill_fields(lua, target, table, if is_same { rules } else { rules.anew() }, depth)
            }
            _ => self.fill_fields(lua, target, table, rules, depth),
        }
    }

    /// A field that the table leaves out becomes nil if it can be, and else stays as it is.
    fn fill_fields(&self, lua: &Lua, target: Target<'_>, table: &Table, rules: Rules, depth: usize) -> Result<()> {
        let fields = target.fields();
        let mut given = vec![Value::Nil; fields.len()];
        for pair in table.pairs::<Value, Value>() {
            let (key, item) = pair?;
            let name = match (position(&key), &key) {
                (Some(position), _) if are_positional(fields) => position.to_string(),
                (_, Value::String(name)) if name == "variant" && target.variant().is_some() => continue,
                (_, Value::String(name)) => name.to_str()?.to_owned(),
                _ => return Err(fault!(WrongType, "the fields of {} have names", target.ty())),
            };
            given[field_of(target.ty(), fields, &name)?.0] = item;
        }
        shown(fields).try_for_each(|(position, field)| {
            let (value, item, rules) = (child(target, position)?, &given[position], rules.inside(field));
            if item.is_nil() && (rules.is_read_only || !takes_nil(value.kind())) {
                return Ok(());
            }
            let before = rules.is_read_only.then(|| value.to_boxed());
            self.fill_at(lua, value, item, rules, depth)
                .and_then(|()| if before.is_some_and(|it| !it.same(value)) { rules.check_writable() } else { Ok(()) })
                .map_err(|fault| fault.about(field.name()))
        })
    }

    fn fill_scalar(&self, target: Target<'_>, source: &Value, rules: Rules) -> Result<()> {
        let (kind, ty) = (target.kind(), target.ty());
        let mismatch = || self.mismatch(ty, source);
        let checked_number =
            || number(source).ok_or_else(mismatch).and_then(|n| rules.check_range(kind, n).map(|()| n));
        let outcome = match (kind, source) {
            (Kind::Bool, Value::Boolean(value)) => target.set_scalar(Scalar::Bool(*value)),
            (Kind::F32 | Kind::F64, _) => target.set_scalar(Scalar::F64(checked_number()?)),
            (Kind::Int(_) | Kind::UInt(_), _) => {
                let integer = Wide::from_value(source).ok_or_else(mismatch)??;
                rules.check_range(kind, integer.rounded())?;
                target.set_scalar(integer.scalar())
            }
            (Kind::Duration, _) => match Duration::try_from_secs_f64(checked_number()?) {
                Ok(span) => target.set_scalar(Scalar::Duration(span)),
                Err(cause) => return Err(fault!(OutOfRange, "{cause}")),
            },
            (Kind::Flags(names), Value::Table(table)) => target.set_scalar(Scalar::Flags(flags(ty, names, table)?)),
            (Kind::Reference(..), Value::Nil) => target.set_scalar(Scalar::Object(Obj::default())),
            (Kind::Soft(_), Value::Nil) => target.set_scalar(Scalar::Soft("")),
            (Kind::Class(_), Value::Nil) => target.set_scalar(Scalar::Class("")),
            (Kind::Reference(..) | Kind::Soft(_), Value::UserData(_)) => {
                target.set_scalar(Scalar::Object(self.object(self.id_in(source)?.ok_or_else(mismatch)?)))
            }
            (Kind::Class(_), Value::UserData(_)) => {
                let path = self.runtime().class_paths.raw_get::<Option<String>>(source)?.ok_or_else(mismatch)?;
                target.set_scalar(Scalar::Class(self.class_at(&path)?.path()))
            }
            (
                Kind::Text | Kind::Char | Kind::Name | Kind::Path | Kind::Soft(_) | Kind::Foreign,
                Value::String(text),
            ) => {
                let text = text.to_str().map_err(|_| fault!(WrongType, "the string is not UTF-8"))?;
                self.charge(text.len())?;
                target.set_scalar(match kind {
                    Kind::Foreign => Scalar::Foreign((*text).into()),
                    _ => Scalar::Text(&text),
                })
            }
            _ => return Err(mismatch()),
        };
        Ok(outcome?)
    }

    #[cold]
    pub fn mismatch(&self, expected: impl std::fmt::Display, found: &Value) -> Fault {
        let found = match (self.id_in(found), found) {
            (Ok(Some(id)), _) => self.describe(id),
            (_, Value::Nil) => "nil".into(),
            (_, Value::Integer(_)) => "a number".into(),
            _ => format!("a {}", found.type_name()),
        };
        fault!(WrongType, "expected {expected}, found {found}")
    }
}

fn child(parent: Target<'_>, position: usize) -> Result<Target<'_>> {
    parent.child_mut(position).ok_or_else(|| fault!(OutOfRange, "there is no element {}", position + 1))
}

/// The highest position, or the field `n`.
fn length(table: &Table) -> Result<usize> {
    table.pairs::<Value, Value>().try_fold(0, |most, pair| {
        let (key, item) = pair?;
        let last = if key.as_string().is_some_and(|key| key == "n") { item } else { key };
        let last = position(&last).ok_or_else(|| fault!(WrongType, "the keys of a list are numbers from 1 up"))?;
        Ok(most.max(last + 1))
    })
}

/// From `{ "A", "B" }` or `{ A = true, B = true }`.
fn flags(ty: &Type, names: FlagNames, table: &Table) -> Result<u128> {
    table.pairs::<Value, Value>().try_fold(0, |bits, pair| {
        let (name, is_on) = match pair? {
            (Value::String(name), Value::Boolean(is_on)) => (name.to_string_lossy(), is_on),
            (Value::Integer(_), Value::String(name)) => (name.to_string_lossy(), true),
            _ => return Err(fault!(WrongType, "write flags as a list of their names")),
        };
        match names.iter().find(|flag| flag.0 == name) {
            Some((_, flag)) => Ok(if is_on { bits | flag } else { bits }),
            None => Err(unknown(format!("{ty} has no flag"), &name, names.iter().map(|flag| flag.0))),
        }
    })
}
