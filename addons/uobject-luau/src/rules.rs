//! What the fields around a value allow a script to store in it.

use uobject::reflect::{Field, FieldFlags, Kind, MetaValue};

use crate::error::{Result, fault, unknown};
use crate::sandbox::is_hidden;

#[derive(Clone, Copy, Default)]
pub(crate) struct Rules {
    pub is_read_only: bool,
    /// The value is being made, as an argument or a new element is, so its `read_only` fields have no value to keep.
    pub is_new: bool,
    range: Option<(f64, f64)>,
}

impl Rules {
    pub const NEW: Rules = Rules { is_read_only: false, is_new: true, range: None };

    pub fn new_in(range: Option<(f64, f64)>) -> Rules {
        Rules { range, ..Rules::NEW }
    }

    pub fn anew(self) -> Rules {
        Rules { is_new: true, ..self }
    }

    /// Parts come and go through calls such as `add_child`, which also give them their outer.
    pub fn inside(self, field: &Field) -> Rules {
        let is_marked = !self.is_new && field.meta().get("read_only") == Some(MetaValue::Bool(true));
        let holds_parts = field.flags().intersects(FieldFlags::INSTANCED | FieldFlags::SUBOBJECT);
        let range = match field.meta().get("range") {
            Some(MetaValue::Range(least, most)) => Some((least, most)),
            _ => self.range,
        };
        Rules { is_read_only: self.is_read_only || is_marked || holds_parts, range, ..self }
    }

    pub fn check_writable(self) -> Result<()> {
        if self.is_read_only { Err(fault!(NotAllowed, "it is read-only")) } else { Ok(()) }
    }

    #[inline]
    pub fn allows(self, kind: Kind, number: f64) -> bool {
        self.range.is_none_or(|(least, most)| match kind {
            // Else a bound that was stored and read back could lie outside.
            Kind::F32 => (least as f32..=most as f32).contains(&(number as f32)),
            _ => (least..=most).contains(&number),
        })
    }

    pub fn check_range(self, kind: Kind, number: f64) -> Result<()> {
        match self.range.filter(|_| !self.allows(kind, number)) {
            Some((least, most)) => Err(fault!(OutOfRange, "{number} is outside its range of {least} to {most}")),
            None => Ok(()),
        }
    }
}

/// The fields that scripts see, with their positions.
pub(crate) fn shown(fields: &'static [Field]) -> impl Iterator<Item = (usize, &'static Field)> {
    fields.iter().enumerate().filter(|(_, field)| !is_hidden(field.meta()))
}

pub(crate) fn find_field(fields: &'static [Field], name: &str) -> Option<(usize, &'static Field)> {
    let found = fields.iter().position(|field| field.name() == name || field.aliases().contains(&name))?;
    Some((found, &fields[found])).filter(|(_, field)| !is_hidden(field.meta()))
}

pub(crate) fn field_of(
    owner: impl std::fmt::Display,
    fields: &'static [Field],
    name: &str,
) -> Result<(usize, &'static Field)> {
    find_field(fields, name)
        .ok_or_else(|| unknown(format!("{owner} has no property"), name, shown(fields).map(|(_, it)| it.name())))
}

/// The fields of a tuple, which a script numbers from 1.
pub(crate) fn are_positional(fields: &[Field]) -> bool {
    fields.first().is_some_and(|field| field.name() == "0")
}
