//! What a program states about a class. Nothing is checked until it is defined.

use std::fmt;
use std::ops::RangeInclusive;

use super::Call;
use crate::class::Class;
use crate::error::Result;
use crate::property::IntoValue;
use crate::reflect::{FieldFlags, Type, Value};

/// The value of one metadata key, which tools then read as a [`MetaValue`](crate::reflect::MetaValue).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum NewMeta {
    /// A flag.
    Bool(bool),
    /// A number.
    Number(f64),
    /// A text.
    Text(String),
    /// A range that includes both ends.
    Range(f64, f64),
}

impl From<bool> for NewMeta {
    fn from(value: bool) -> Self {
        NewMeta::Bool(value)
    }
}

impl From<f64> for NewMeta {
    fn from(value: f64) -> Self {
        NewMeta::Number(value)
    }
}

impl From<&str> for NewMeta {
    fn from(value: &str) -> Self {
        NewMeta::Text(value.to_owned())
    }
}

impl From<String> for NewMeta {
    fn from(value: String) -> Self {
        NewMeta::Text(value)
    }
}

impl From<RangeInclusive<f64>> for NewMeta {
    fn from(range: RangeInclusive<f64>) -> Self {
        NewMeta::Range(*range.start(), *range.end())
    }
}

#[derive(Debug, Default)]
pub(super) struct Notes {
    pub docs: String,
    pub entries: Vec<(String, NewMeta)>,
}

macro_rules! note_methods {
    () => {
        /// Its doc comment.
        pub fn doc(mut self, text: &str) -> Self {
            text.clone_into(&mut self.notes.docs);
            self
        }

        /// Sets one metadata key, as `meta(…)` does in an attribute.
        pub fn meta(mut self, key: &str, value: impl Into<NewMeta>) -> Self {
            self.notes.entries.retain(|(own, _)| !crate::reflect::names_match(own, key));
            self.notes.entries.push((key.to_owned(), value.into()));
            self
        }
    };
}

/// A property for [`ClassBuilder::property`].
#[derive(Debug)]
#[must_use = "add it to a `ClassBuilder`"]
pub struct NewProperty {
    pub(super) name: String,
    pub(super) ty: &'static Type,
    pub(super) default: Option<Box<dyn Value>>,
    pub(super) flags: FieldFlags,
    pub(super) aliases: Vec<String>,
    pub(super) notes: Notes,
}

impl NewProperty {
    /// A property that has the type of its default.
    pub fn new(name: &str, default: impl IntoValue) -> Self {
        Self::with_value(name, Box::new(default.into_value()))
    }

    /// Like [`new`](Self::new), with a value whose type you do not know.
    pub fn with_value(name: &str, default: Box<dyn Value>) -> Self {
        let property = Self::of_type(name, default.ty());
        Self { default: Some(default), ..property }
    }

    /// A property that starts with its type's default.
    pub fn of_type(name: &str, ty: &'static Type) -> Self {
        let (default, flags, aliases, notes) = Default::default();
        Self { name: name.to_owned(), ty, default, flags, aliases, notes }
    }

    /// Adds any flags but `SUBOBJECT`.
    pub fn flags(mut self, flags: FieldFlags) -> Self {
        self.flags |= flags;
        self
    }

    /// Adds another name that finds it. After a rename, objects and files that have the former name keep their values.
    pub fn alias(mut self, former: &str) -> Self {
        self.aliases.push(former.to_owned());
        self
    }

    /// Sets the metadata `range`, to which editors and scripts keep.
    pub fn range(self, range: RangeInclusive<f64>) -> Self {
        self.meta("range", range)
    }

    /// Sets the metadata `read_only`, to which editors and scripts keep.
    pub fn read_only(self) -> Self {
        self.meta("read_only", true)
    }

    note_methods!();
}

/// The signature of a function for [`ClassBuilder::function`].
#[derive(Debug)]
#[must_use = "add it to a `ClassBuilder`"]
pub struct NewFunction {
    pub(super) name: String,
    pub(super) parameters: Vec<(String, &'static Type)>,
    pub(super) result: &'static Type,
    pub(super) notes: Notes,
}

impl NewFunction {
    /// A function that takes and returns nothing.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), parameters: Vec::new(), result: Type::of::<()>(), notes: Notes::default() }
    }

    /// Adds a parameter.
    pub fn parameter(mut self, name: &str, ty: &'static Type) -> Self {
        self.parameters.push((name.to_owned(), ty));
        self
    }

    /// The type that it returns.
    pub fn result(self, result: &'static Type) -> Self {
        Self { result, ..self }
    }

    note_methods!();
}

pub(super) enum Purpose {
    Function(NewFunction),
    Override(String),
}

type Run = dyn Fn(&mut Call<'_>) -> Result<()> + Send;

/// Declares a class at run time. See the [module](super) for an example.
#[must_use = "call `define`"]
pub struct ClassBuilder {
    pub(super) path: String,
    pub(super) parent: &'static Class,
    pub(super) notes: Notes,
    pub(super) config_family: Option<String>,
    pub(super) properties: Vec<NewProperty>,
    pub(super) defaults: Vec<(String, Box<dyn Value>)>,
    pub(super) closures: Vec<(Purpose, Box<Run>)>,
}

impl ClassBuilder {
    /// A subclass of `parent`, which is compiled or a run-time class of the current realm.
    ///
    /// `path` is one such as `/Script/wolves.Wolf`. A bare `Wolf` stands for `/Script/Runtime.Wolf`.
    pub fn new(path: &str, parent: &'static Class) -> Self {
        let path = if path.starts_with('/') { path.to_owned() } else { format!("/Script/Runtime.{path}") };
        let (notes, config_family, properties, defaults, closures) = Default::default();
        Self { path, parent, notes, config_family, properties, defaults, closures }
    }

    note_methods!();

    /// The family of ini files that it reads, such as `Game`.
    pub fn config(self, family: &str) -> Self {
        Self { config_family: Some(family.to_owned()), ..self }
    }

    /// Adds a property.
    pub fn property(mut self, property: NewProperty) -> Self {
        self.properties.push(property);
        self
    }

    /// Gives an inherited property another default, converted as by [`Obj::set`](crate::Obj::set).
    pub fn default(self, inherited: &str, value: impl IntoValue) -> Self {
        self.default_value(inherited, Box::new(value.into_value()))
    }

    /// Like [`default`](Self::default), with a value whose type you do not know.
    pub fn default_value(mut self, inherited: &str, value: Box<dyn Value>) -> Self {
        self.defaults.push((inherited.to_owned(), value));
        self
    }

    /// Adds a function, which [`Obj::call`](crate::Obj::call) and delegates reach, and a subclass can override.
    pub fn function(
        mut self,
        signature: NewFunction,
        body: impl Fn(&mut Call<'_>) -> Result<()> + Send + 'static,
    ) -> Self {
        self.closures.push((Purpose::Function(signature), Box::new(body)));
        self
    }

    /// Overrides a method that is both `#[uvirtual]` and `#[ufunction]`, or any function of a run-time ancestor.
    pub fn override_function(
        mut self,
        name: &str,
        body: impl Fn(&mut Call<'_>) -> Result<()> + Send + 'static,
    ) -> Self {
        self.closures.push((Purpose::Override(name.to_owned()), Box::new(body)));
        self
    }

    /// Defines the class in the current realm. If the realm has one with this path, that one is redefined and returned.
    ///
    /// # Errors
    /// If a name is invalid or taken, a default does not fit, an override has nothing to override, or a limit is passed.
    ///
    /// A redefinition also fails if the parent differs, or one of the class's closures is running. One that changes more
    /// than those fails while an object of the class is borrowed, and inside a transaction, load, hook, listener or loop
    /// over objects. Nothing changes then.
    ///
    /// # Panics
    /// If the `Clone` or `Drop` of a property panics. The class and its objects have changed all the same, and a value that
    /// could not be copied has the default of its type.
    pub fn define(self) -> Result<&'static Class> {
        let path = format!("cannot define {:.200}", self.path.escape_debug().to_string());
        super::define::define(self).map_err(|cause| cause.context(path))
    }
}

impl fmt::Debug for ClassBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClassBuilder").field("path", &self.path).field("parent", &self.parent).finish_non_exhaustive()
    }
}
