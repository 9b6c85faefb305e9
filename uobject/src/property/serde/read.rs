//! Updates a reflected value from a deserializer.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

use super::read_leaf::read_leaf;
use super::{Names, Style, is_simple_key};
use crate::error::{Error, Result, error};
use crate::property::trail::{Trail, Turn};
use crate::property::{all_or_nothing, child_of, content_or_default, new_value, no_such_field, owner_name, read_text};
use crate::reflect::{Kind, Type, Value, find_field};

impl dyn Value {
    /// Updates the value from any serde format. Handles are read as the paths of live objects.
    ///
    /// Fields that the input leaves out keep their values. Containers are replaced whole.
    ///
    /// # Errors
    /// If the input is malformed, names an unknown field, or does not fit. Nothing changes then.
    pub fn update_from<'de>(&mut self, deserializer: impl Deserializer<'de>) -> Result<()> {
        let mut progress = Progress::default();
        all_or_nothing(self, |value| {
            Update { value, progress: &mut progress }.deserialize(deserializer).map_err(|cause| progress.explain(cause))
        })
    }
}

/// What a format's own error type cannot carry.
#[derive(Default)]
pub(super) struct Progress {
    pub trail: Trail,
    fault: Option<Error>,
}

impl Progress {
    pub fn check<T, E: de::Error>(&mut self, outcome: Result<T>) -> Result<T, E> {
        outcome.map_err(|cause| {
            self.fault = Some(cause);
            E::custom("refused")
        })
    }

    /// The library's error for a format's, with the place.
    pub fn explain(&mut self, cause: impl fmt::Display) -> Error {
        let cause = match self.fault.take() {
            // The format's own error may add a line and a column.
            Some(own) => Error::new(own.kind(), format!("{} ({cause})", own.message())),
            None => error!(Syntax, "{cause}"),
        };
        if self.trail.depth() == 0 { cause } else { cause.context(format!("in `{}`", self.trail)) }
    }

    /// Reads `value`, which lies one turn further in.
    fn descend<'de, D: Deserializer<'de>>(
        &mut self,
        turn: Turn,
        value: Result<&mut dyn Value>,
        deserializer: D,
    ) -> Result<(), D::Error> {
        let entered = self.trail.enter(turn).and(value);
        Update { value: self.check(entered)?, progress: self }.deserialize(deserializer)?;
        self.trail.leave();
        Ok(())
    }
}

pub(super) struct Update<'a> {
    pub value: &'a mut dyn Value,
    pub progress: &'a mut Progress,
}

impl<'de> DeserializeSeed<'de> for Update<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        let ty = self.value.ty();
        match ty.kind() {
            Kind::Option(_) => deserializer.deserialize_option(self),
            Kind::Tuple([]) => deserializer.deserialize_unit(self),
            Kind::Array(..) | Kind::Tuple(_) => deserializer.deserialize_tuple(self.value.len(), self),
            Kind::List(_) | Kind::Set(_) => deserializer.deserialize_seq(self),
            Kind::Map(..) => deserializer.deserialize_map(self),
            Kind::Struct(_) => match (Style::of(self.value), Names::of_type(ty)) {
                (Style::Unit, Names { ty, .. }) => deserializer.deserialize_unit_struct(ty, self),
                (Style::Newtype, Names { ty, .. }) => deserializer.deserialize_newtype_struct(ty, self),
                (Style::Tuple, Names { ty, parts }) => deserializer.deserialize_tuple_struct(ty, parts.len(), self),
                (Style::Named, Names { ty, parts }) => deserializer.deserialize_struct(ty, parts, self),
            },
            Kind::Enum(_) => {
                let Names { ty, parts } = Names::of_type(ty);
                deserializer.deserialize_enum(ty, parts, self)
            }
            _ => read_leaf(self.value, self.progress, deserializer),
        }
    }
}

impl<'de> Visitor<'de> for Update<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.value.ty())
    }

    fn visit_none<E: de::Error>(self) -> Result<(), E> {
        self.visit_unit()
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        match self.value.kind() {
            Kind::Option(_) => self.progress.check(self.value.clear()),
            Kind::Tuple([]) | Kind::Struct([]) => Ok(()),
            _ => Err(E::invalid_type(de::Unexpected::Unit, &self)),
        }
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        let Kind::Option(_) = self.value.kind() else {
            return Err(de::Error::invalid_type(de::Unexpected::Option, &self));
        };
        let value = self.progress.check(content_or_default(self.value))?;
        Update { value, progress: self.progress }.deserialize(deserializer)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(mut self, deserializer: D) -> Result<(), D::Error> {
        self.child(0).deserialize(deserializer)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        if let Kind::List(_) | Kind::Set(_) = self.value.kind() {
            self.progress.check(self.value.clear())?;
            let mut index = 0;
            while items.next_element_seed(self.child(index))?.is_some() {
                index += 1;
            }
            let is_list = matches!(self.value.kind(), Kind::List(_));
            return if is_list { self.progress.check(self.value.resize(index)) } else { Ok(()) };
        }
        for index in 0..self.value.len() {
            if items.next_element_seed(self.child(index))?.is_none() {
                return Err(de::Error::invalid_length(index, &self));
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        match self.value.kind() {
            Kind::Map(key, item) => self.read_entries(key, item, entries),
            Kind::Struct(_) | Kind::Enum(_) => {
                while let Some(label) = entries.next_key::<Label>()? {
                    let index = self.progress.check(label.field_in(self.value))?;
                    entries.next_value_seed(self.child(index))?;
                }
                Ok(())
            }
            _ => Err(de::Error::invalid_type(de::Unexpected::Map, &self)),
        }
    }

    fn visit_enum<A: EnumAccess<'de>>(mut self, data: A) -> Result<(), A::Error> {
        let (label, content) = data.variant::<Label>()?;
        self.progress.check(label.switch(self.value))?;
        match Style::of(self.value) {
            Style::Unit => content.unit_variant(),
            Style::Newtype => content.newtype_variant_seed(self.child(0)),
            Style::Tuple => content.tuple_variant(self.value.len(), self),
            Style::Named => content.struct_variant(Names::of_variant(self.value).parts, self),
        }
    }
}

impl Update<'_> {
    fn child(&mut self, index: usize) -> Child<'_> {
        Child { parent: self.value, index, progress: self.progress }
    }

    fn read_entries<'de, A: MapAccess<'de>>(self, key: &Type, item: &Type, mut entries: A) -> Result<(), A::Error> {
        let Update { value: map, progress } = self;
        progress.check(map.clear())?;
        for index in 0.. {
            let Some(key) = entries.next_key_seed(New { ty: key, index, is_key: true, progress })? else { break };
            let item = entries.next_value_seed(New { ty: item, index, is_key: false, progress })?;
            progress.check(map.insert_entry(key, item))?;
        }
        Ok(())
    }
}

/// A field or an element. That of a list or set is added only once the input proves to have it.
struct Child<'a> {
    parent: &'a mut dyn Value,
    index: usize,
    progress: &'a mut Progress,
}

impl<'de> DeserializeSeed<'de> for Child<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        let Child { parent, index, progress } = self;
        let turn = parent.fields().get(index).map_or(Turn::Index(index), |field| Turn::Field(field.name()));
        match parent.kind() {
            Kind::List(_) => progress.descend(turn, parent.element_to_fill(index), deserializer),
            Kind::Set(ty) => {
                let key = New { ty, index, is_key: false, progress }.deserialize(deserializer)?;
                progress.check(parent.insert_entry(key, Box::new(())))
            }
            _ => progress.descend(turn, child_of(parent, index), deserializer),
        }
    }
}

/// A part of the entry at this place in the input.
struct New<'a> {
    ty: &'a Type,
    index: usize,
    is_key: bool,
    progress: &'a mut Progress,
}

impl<'de> DeserializeSeed<'de> for New<'_> {
    type Value = Box<dyn Value>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Box<dyn Value>, D::Error> {
        let mut value = self.progress.check(new_value(self.ty))?;
        if self.is_key && deserializer.is_human_readable() && !is_simple_key(self.ty) {
            let text: String = de::Deserialize::deserialize(deserializer)?;
            let read = read_text(&mut *value, &text);
            self.progress.check(read.map_err(|cause| cause.context(format!("key `{text:.60}`"))))?;
        } else {
            self.progress.descend(Turn::Index(self.index), Ok(&mut *value), deserializer)?;
        }
        Ok(value)
    }
}

/// How a format names a field or a variant.
enum Label {
    Name(String),
    Position(u64),
}

impl Label {
    fn name_among(self, mut names: impl Iterator<Item = &'static str>, owner: &Type) -> Result<String> {
        match self {
            Label::Name(name) => Ok(name),
            Label::Position(position) => (position.try_into().ok())
                .and_then(|position| names.nth(position).map(String::from))
                .ok_or_else(|| error!(NotFound, "{owner} has no field or variant number {position}")),
        }
    }

    fn field_in(self, parent: &dyn Value) -> Result<usize> {
        let fields = parent.fields();
        let name = self.name_among(fields.iter().map(|field| field.name()), parent.ty())?;
        find_field(fields, &name).ok_or_else(|| no_such_field(owner_name(parent), fields, &name))
    }

    fn switch(self, value: &mut dyn Value) -> Result<()> {
        value.set_variant(&self.name_among(Names::of_type(value.ty()).parts.iter().copied(), value.ty())?)
    }
}

impl<'de> de::Deserialize<'de> for Label {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Label, D::Error> {
        deserializer.deserialize_identifier(LabelVisitor)
    }
}

struct LabelVisitor;

impl Visitor<'_> for LabelVisitor {
    type Value = Label;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a field or variant")
    }

    fn visit_u64<E>(self, position: u64) -> Result<Label, E> {
        Ok(Label::Position(position))
    }

    fn visit_str<E>(self, name: &str) -> Result<Label, E> {
        Ok(Label::Name(name.to_owned()))
    }

    fn visit_bytes<E>(self, name: &[u8]) -> Result<Label, E> {
        Ok(Label::Name(String::from_utf8_lossy(name).into_owned()))
    }
}
