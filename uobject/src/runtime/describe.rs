//! Checking what a builder states, and turning it into a lasting description.

use super::builder::{ClassBuilder, NewFunction, NewMeta, NewProperty, Notes, Purpose};
use crate::call::{Body, find_function};
use crate::class::{Class, Description, Role, Signature, UNPLACED};
use crate::error::{Result, did_you_mean, error};
use crate::property::{convert, new_value};
use crate::reflect::lasting::lasting;
use crate::reflect::{Field, FieldFlags, Meta, MetaValue, Type, Value, names_match};

const MAX_NAME: usize = 128;
/// Of properties, functions, parameters, aliases and metadata keys, each.
const MAX_ITEMS: usize = 1024;

/// A default that a class states, for a property of its own or an inherited one.
pub(super) type Stated = (&'static str, Box<dyn Value>);

pub(super) struct Definition {
    pub description: &'static Description,
    pub defaults: Vec<Stated>,
    pub bodies: Vec<Body>,
}

pub(super) fn check_identifier(name: &str, what: &str) -> Result<()> {
    let is_valid = name.len() <= MAX_NAME
        && name.chars().all(|it| it.is_alphanumeric() || it == '_')
        && name.chars().any(char::is_alphanumeric)
        && !name.starts_with(char::is_numeric);
    is_valid.then_some(()).ok_or_else(|| {
        let name = format!("{name:.60}");
        error!(
            InvalidName,
            "{name:?} cannot name {what}; use up to {MAX_NAME} letters, digits and `_`, with no digit first"
        )
    })
}

/// The package and the name in a class's path.
pub(super) fn split_path(path: &str) -> Result<(&str, &str)> {
    let parts =
        path.split_once('.').and_then(|(package, name)| Some((package, package.strip_prefix("/Script/")?, name)));
    let (package, module, name) =
        parts.ok_or_else(|| error!(InvalidName, "the path of a class looks like `/Script/module.Name`"))?;
    check_identifier(module, "a module")?;
    check_identifier(name, "a class").map(|()| (package, name))
}

fn check_count(count: usize, what: &str) -> Result<()> {
    (count <= MAX_ITEMS)
        .then_some(())
        .ok_or_else(|| error!(Limit, "{count} {what} are more than the limit of {MAX_ITEMS}"))
}

fn check_names(names: &[&str], [one, many]: [&str; 2]) -> Result<()> {
    check_count(names.len(), many)?;
    names.iter().enumerate().try_for_each(|(position, name)| {
        check_identifier(name, one)?;
        match names[..position].iter().find(|earlier| names_match(earlier, name)) {
            Some(earlier) => {
                Err(error!(NameTaken, "`{name}` clashes with `{earlier}`; look-up ignores case and underscores"))
            }
            None => Ok(()),
        }
    })
}

fn check_type(ty: &Type) -> Result<()> {
    ty.has_default()
        .then_some(())
        .ok_or_else(|| error!(WrongType, "{ty} has no default; refer to an object with a handle"))
}

fn text(text: &str) -> Result<&'static str> {
    lasting(text.to_owned(), 0, || text.to_owned()).map(String::as_str)
}

/// `key` must tell it from every other list of its type.
fn list<T: Send + Sync + 'static>(key: String, items: Vec<T>) -> Result<&'static [T]> {
    lasting(key, size_of_val(&*items), || items).map(Vec::as_slice)
}

/// All lists and texts in a field are lasting, so their addresses stand for them.
fn fields(fields: Vec<Field>) -> Result<&'static [Field]> {
    let key = |field: &Field| {
        let (name, ty, flags, aliases) = (field.name(), field.ty().key(), field.flags().bits(), field.aliases());
        format!("{name} {ty:?} {flags} {aliases:p} {};", field.meta().key())
    };
    list(fields.iter().map(key).collect(), fields)
}

impl Notes {
    fn check(&self) -> Result<()> {
        check_count(self.entries.len(), "metadata keys")?;
        self.entries.iter().try_for_each(|(key, value)| match *value {
            NewMeta::Range(low, high) if low > high || low.is_nan() || high.is_nan() => {
                Err(error!(OutOfRange, "the range {low}..={high} is empty"))
            }
            _ => check_identifier(key, "a metadata key"),
        })
    }

    fn describe(&self) -> Result<Meta> {
        let entry = |(key, value): &(String, NewMeta)| {
            let value = match *value {
                NewMeta::Bool(value) => MetaValue::Bool(value),
                NewMeta::Number(value) => MetaValue::Number(value),
                NewMeta::Text(ref value) => MetaValue::Text(text(value)?),
                NewMeta::Range(low, high) => MetaValue::Range(low, high),
            };
            Ok((text(key)?, value))
        };
        let entries = self.entries.iter().map(entry).collect::<Result<_>>()?;
        Ok(Meta::new(text(&self.docs)?, list(format!("{:?}", self.entries), entries)?))
    }
}

impl NewProperty {
    fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }

    fn check(&self, parent: &'static Class) -> Result<()> {
        if let Some(inherited) = parent.properties().iter().find(|it| self.names().any(|name| it.answers_to(name))) {
            return Err(error!(
                NameTaken,
                "{parent} has `{}` already; you can give that another default",
                inherited.name()
            ));
        }
        if self.flags.contains(FieldFlags::SUBOBJECT) {
            return Err(error!(NotAllowed, "only a compiled class makes subobjects; use `INSTANCED`"));
        }
        check_type(self.ty)?;
        self.default.iter().try_for_each(|default| default.check_realm())?;
        self.notes.check()
    }

    fn describe(&self) -> Result<Field> {
        let aliases = self.aliases.iter().map(|alias| text(alias)).collect::<Result<_>>()?;
        let (aliases, meta) = (list(self.aliases.join(" "), aliases)?, self.notes.describe()?);
        Ok(Field::new(text(&self.name)?, self.ty, UNPLACED).with(self.flags.bits(), aliases, meta))
    }
}

impl NewFunction {
    fn check(&self, parent: &'static Class) -> Result<()> {
        if let Some(inherited) = parent.function(&self.name) {
            return Err(error!(NameTaken, "{parent} has `{inherited}` already; override it, or choose another name"));
        }
        check_names(&Vec::from_iter(self.parameters.iter().map(|(name, _)| &**name)), ["a parameter", "parameters"])?;
        self.parameters.iter().map(|&(_, ty)| ty).chain([self.result]).try_for_each(check_type)?;
        self.notes.check()
    }

    fn describe(&self) -> Result<Signature> {
        let parameter = |(name, ty): &(String, &'static Type)| Ok(Field::new(text(name)?, ty, UNPLACED));
        let parameters = fields(self.parameters.iter().map(parameter).collect::<Result<_>>()?)?;
        Ok(Signature { name: text(&self.name)?, parameters, result: self.result, meta: self.notes.describe()? })
    }
}

fn inherited_default(parent: &'static Class, name: &str, value: &dyn Value) -> Result<Stated> {
    let field = parent.property(name).ok_or_else(|| {
        let hint = did_you_mean(name, parent.properties().iter().map(Field::name));
        error!(NotFound, "{parent} has no property `{name:.60}`{hint}")
    })?;
    let fit = || {
        if field.flags().contains(FieldFlags::SUBOBJECT) {
            return Err(error!(NotAllowed, "it holds a subobject"));
        }
        let mut fitted = new_value(field.ty())?;
        value.check_realm().and_then(|()| convert(&mut *fitted, value)).map(|()| (field.name(), fitted))
    };
    fit().map_err(|cause| cause.context(format_args!("the default of `{}`", field.name())))
}

impl ClassBuilder {
    /// It comes first, so that a faulty class leaves nothing lasting behind.
    fn check(&self) -> Result<()> {
        let parent = self.parent;
        self.notes.check()?;
        self.config_family.iter().try_for_each(|family| check_identifier(family, "a family of ini files"))?;
        check_count(self.defaults.len(), "defaults")?;
        check_names(
            &Vec::from_iter(self.properties.iter().flat_map(NewProperty::names)),
            ["a property", "properties"],
        )?;
        for property in &self.properties {
            property.check(parent).map_err(|cause| cause.context(format_args!("the property `{}`", property.name)))?;
        }
        check_count(self.closures.len(), "functions")?;
        let mut names = Vec::new();
        for (purpose, _) in &self.closures {
            names.push(match purpose {
                Purpose::Function(new) => {
                    check_identifier(&new.name, "a function")?;
                    new.check(parent).map_err(|cause| cause.context(format_args!("the function `{}`", new.name)))?;
                    &*new.name
                }
                Purpose::Override(name) => match find_function(parent, name)? {
                    function if function.is_virtual() => function.name(),
                    function => return Err(error!(NotAllowed, "`{function:?}` is not marked `#[uvirtual]`")),
                },
            });
        }
        check_names(&names, ["a function", "functions"])
    }

    pub(super) fn into_definition(self) -> Result<Definition> {
        self.check()?;
        let inherited = self.defaults.iter().map(|(name, value)| inherited_default(self.parent, name, &**value));
        let mut defaults = inherited.collect::<Result<Vec<_>>>()?;
        let fields = fields(self.properties.iter().map(NewProperty::describe).collect::<Result<_>>()?)?;
        for (field, property) in fields.iter().zip(self.properties) {
            defaults.push((field.name(), property.default.map_or_else(|| new_value(field.ty()), Ok)?));
        }
        let (meta, config_family) = (self.notes.describe()?, self.config_family.as_deref().map(text).transpose()?);
        let (mut roles, mut bodies) = (Vec::new(), Vec::new());
        for (purpose, run) in self.closures {
            let (role, compiled) = match purpose {
                Purpose::Function(new) => (Role::Function(new.describe()?), None),
                Purpose::Override(name) => {
                    let function = find_function(self.parent, &name)?;
                    let by_name = || (Role::Override(function.name().to_owned()), None);
                    function.method().map_or_else(by_name, |method| (Role::Virtual(method), Some(function)))
                }
            };
            roles.push(role);
            bodies.push(Body { compiled, run });
        }
        let of_roles = String::from_iter(roles.iter().map(|role| match role {
            Role::Function(Signature { name, parameters, result, meta }) => {
                format!("{name} {parameters:p} {:?} {};", result.key(), meta.key())
            }
            Role::Virtual(method) => format!("{:p};", *method),
            Role::Override(name) => format!("{name};"),
        }));
        let key = format!("{} {config_family:?} {fields:p} {of_roles}", meta.key());
        let description = lasting(key, size_of_val(&*roles), || Description { meta, config_family, fields, roles })?;
        Ok(Definition { description, defaults, bodies })
    }
}
