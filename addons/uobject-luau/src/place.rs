//! The way from an object to a value inside it. It holds no pointer, and is followed anew on each use.

use std::fmt::Write;

use mlua::UserData;
use uobject::reflect::{Kind, Value};

use crate::error::{Result, fault};
use crate::from_luau::new_value;
use crate::rules::{Rules, are_positional, field_of};
use crate::to_luau::content;

#[derive(Clone, Default)]
pub(crate) struct Place(pub Vec<Step>);

impl UserData for Place {}

#[derive(Clone)]
pub(crate) enum Step {
    /// By name, since a reload or another variant moves fields.
    Field(&'static str),
    Index(usize),
    /// As property text, since a value could hold a count, whose release must not run inside Luau's collector.
    Key(String),
}

impl Place {
    pub fn then(&self, step: Step) -> Place {
        Place(self.0.iter().cloned().chain([step]).collect())
    }

    /// The value at its end, inside any options.
    pub fn follow<'v>(&self, object: &'v dyn Value) -> Result<(&'v dyn Value, Rules)> {
        self.0.iter().try_fold((object, Rules::default()), |(parent, rules), step| {
            let (child, rules) = step.take(parent, rules)?;
            Ok((child.and_then(content).ok_or_else(|| fault!(NotFound, "it is no longer there"))?, rules))
        })
    }

    pub fn follow_mut<'v>(&self, object: &'v mut dyn Value) -> Result<&'v mut dyn Value> {
        self.0.iter().try_fold(object, |parent, step| {
            let mut child = step.take_mut(parent)?;
            while let Kind::Option(_) = child.kind() {
                child = child.child_mut(0).ok_or_else(|| fault!(NotFound, "it is no longer there"))?;
            }
            Ok(child)
        })
    }

    /// As a script would write it after the object, such as `.slots[2].count`.
    pub fn spelling(&self) -> String {
        self.0.iter().fold(String::new(), |mut text, step| {
            _ = match step {
                Step::Field(name) => match name.parse::<usize>() {
                    Ok(position) => write!(text, "[{}]", position + 1),
                    Err(_) => write!(text, ".{name}"),
                },
                Step::Index(index) => write!(text, "[{}]", index.saturating_add(1)),
                Step::Key(key) => write!(text, "[{key:.60}]"),
            };
            text
        })
    }

    /// As a property path, if it has only fields.
    pub fn property_path(&self) -> Option<String> {
        let names = self.0.iter().map(|step| if let Step::Field(name) = step { Some(*name) } else { None });
        Some(names.collect::<Option<Vec<_>>>()?.join("."))
    }
}

impl Step {
    /// The field that a script's key names.
    pub fn to_field(parent: &dyn Value, key: &mlua::Value) -> Result<Step> {
        let name = match (crate::from_luau::position(key), key) {
            (Some(position), _) if are_positional(parent.fields()) => position.to_string(),
            (_, mlua::Value::String(name)) => name.to_string_lossy(),
            _ => return Err(fault!(WrongType, "the fields of {} have names", parent.ty())),
        };
        Ok(Step::Field(field_of(parent.ty(), parent.fields(), &name)?.1.name()))
    }

    /// The child is `None` past the end of a list, and for a key that a map lacks.
    pub fn take<'v>(&self, parent: &'v dyn Value, rules: Rules) -> Result<(Option<&'v dyn Value>, Rules)> {
        Ok(match self {
            Step::Field(name) => {
                let (position, field) = field_of(parent.ty(), parent.fields(), name)?;
                (parent.child(position), rules.inside(field))
            }
            Step::Index(index) => (parent.child(*index).filter(|_| is_list(parent)), rules),
            Step::Key(text) => (parent.entry(&*key_in(parent, text)?), rules),
        })
    }

    pub fn take_mut<'v>(&self, parent: &'v mut dyn Value) -> Result<&'v mut dyn Value> {
        let child = match self {
            Step::Field(name) => parent.child_mut(field_of(parent.ty(), parent.fields(), name)?.0),
            Step::Index(index) => parent.child_mut(*index),
            Step::Key(text) => parent.entry_mut(&*key_in(parent, text)?),
        };
        child.ok_or_else(|| fault!(NotFound, "it is no longer there"))
    }
}

/// A delegate has the kind of its list of bindings, which is not for scripts.
pub(crate) fn is_list(value: &dyn Value) -> bool {
    matches!(value.kind(), Kind::List(_) | Kind::Array(..)) && value.delegate().is_none()
}

fn key_in(map: &dyn Value, text: &str) -> Result<Box<dyn Value>> {
    let Kind::Map(ty, _) = map.kind() else { return Err(fault!(WrongType, "it is no longer a map")) };
    let mut key = new_value(ty)?;
    key.set_text(text)?;
    Ok(key)
}
