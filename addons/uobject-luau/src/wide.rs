//! Integers that a Luau number cannot hold exactly.

use std::fmt;

use mlua::{Lua, MetaMethod, UserData, UserDataMethods, Value};
use uobject::reflect::Scalar;

use crate::error::{Result, fault};
use crate::vm::Vm;

/// Up to here, a number is the only integer that rounds to it.
pub(crate) const MOST_EXACT: f64 = ((1u64 << 53) - 1) as f64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wide {
    Negative(i128),
    Other(u128),
}

impl Wide {
    pub fn signed(number: i128) -> Wide {
        number.try_into().map_or(Wide::Negative(number), Wide::Other)
    }

    /// From one of these, a whole number, or a string of digits.
    pub fn from_value(value: &Value) -> Option<Result<Wide>> {
        let exact = |number: f64| match number.fract() == 0.0 {
            true if number.abs() <= MOST_EXACT => Ok(Wide::signed(number as i128)),
            true => Err(fault!(OutOfRange, "{number:e} may have been rounded; write so large an integer as a string")),
            false => Err(fault!(OutOfRange, "{number} is not a whole number")),
        };
        match value {
            Value::Integer(number) => Some(exact(*number as f64)),
            Value::Number(number) => Some(exact(*number)),
            Value::UserData(data) => data.borrow::<Wide>().ok().map(|wide| Ok(*wide)),
            Value::String(text) => {
                let text = text.to_str().ok()?;
                text.parse().map(Wide::Other).or_else(|_| text.parse().map(Wide::signed)).ok().map(Ok)
            }
            _ => None,
        }
    }

    /// Equal integers give the same value, so `==` and table keys work.
    pub fn to_value(self, lua: &Lua, vm: &Vm) -> Result<Value> {
        if self.rounded().abs() <= MOST_EXACT {
            return Ok(Value::Number(self.rounded()));
        }
        let (known, digits) = (&vm.runtime().wide, self.to_string());
        if let found @ Value::UserData(_) = known.raw_get(&*digits)? {
            return Ok(found);
        }
        let made = lua.create_userdata(self)?;
        known.raw_set(digits, &made)?;
        Ok(Value::UserData(made))
    }

    pub fn scalar(self) -> Scalar<'static> {
        match self {
            Wide::Negative(number) => Scalar::Int(number),
            Wide::Other(number) => Scalar::UInt(number),
        }
    }

    pub fn rounded(self) -> f64 {
        match self {
            Wide::Negative(number) => number as f64,
            Wide::Other(number) => number as f64,
        }
    }
}

impl fmt::Display for Wide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Wide::Negative(number) => number.fmt(f),
            Wide::Other(number) => number.fmt(f),
        }
    }
}

impl UserData for Wide {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::ToString, |_, this, ()| Ok(this.to_string()));
        methods.add_meta_method(MetaMethod::Lt, |_, this, other: mlua::UserDataRef<Wide>| Ok(*this < *other));
        methods.add_meta_method(MetaMethod::Le, |_, this, other: mlua::UserDataRef<Wide>| Ok(*this <= *other));
    }
}
