//! Fields and variants, their metadata, and how their names are looked up.
#![forbid(unsafe_code)]

use super::{Kind, Type};

bitflags::bitflags! {
    /// The options that a field was declared with.
    #[doc(alias = "EPropertyFlags")]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FieldFlags: u32 {
        /// Read from ini files.
        const CONFIG = 1;
        /// Never saved, and reset in a duplicate.
        const TRANSIENT = 2;
        /// Holds a part that is made with the object.
        const SUBOBJECT = 4;
        /// Each copy of the object gets its own copy of the parts that this field leads to.
        const INSTANCED = 8;
        /// Written to a save game.
        const SAVE_GAME = 16;
        /// Sent from a server to its clients. The metadata `net_precision` and `net_notify` hold those options.
        const REPLICATED = 32;
        /// Replicated only to the client that owns the object.
        const OWNER_ONLY = 64;
        /// Replicated to all clients but the one that owns the object.
        const SKIP_OWNER = 128;
        /// Replicated only when a client first gets the object.
        const INITIAL_ONLY = 256;
    }
}

/// The value of one `meta(…)` key.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum MetaValue {
    /// `key = true`, `key = false`, or a bare `key`.
    Bool(bool),
    /// `key = 2.5` or `key = -1`.
    Number(f64),
    /// `key = "text"`.
    Text(&'static str),
    /// `key = 0..=100`: both ends are included, and an open end is infinite.
    Range(f64, f64),
}

/// The doc comment and the `meta(…)` entries of a class, type, field, variant or function.
///
/// The library only carries these. A tool decides what they mean.
#[derive(Clone, Copy, Debug)]
pub struct Meta {
    docs: &'static str,
    entries: &'static [(&'static str, MetaValue)],
}

impl Meta {
    pub(crate) const EMPTY: Meta = Meta::new("", &[]);

    #[doc(hidden)]
    pub const fn new(docs: &'static str, entries: &'static [(&'static str, MetaValue)]) -> Meta {
        Meta { docs, entries }
    }

    /// Tells one whose parts are lasting from every other.
    pub(crate) fn key(&self) -> String {
        format!("{:p} {:p}", self.docs, self.entries)
    }

    /// The doc comment, or an empty string.
    pub fn docs(&self) -> &'static str {
        self.docs
    }

    /// The value of `key`, which is matched without case and underscores.
    pub fn get(&self, key: &str) -> Option<MetaValue> {
        self.iter().find(|(own, _)| names_match(own, key)).map(|(_, value)| value)
    }

    /// All keys and values, as declared.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, MetaValue)> + use<> {
        self.entries.iter().copied()
    }
}

/// A property of a class, a field of a struct, tuple or variant, or a parameter of a function.
#[doc(alias = "FProperty", alias = "Property")]
#[derive(Clone, Copy, Debug)]
pub struct Field {
    name: &'static str,
    ty: &'static Type,
    flags: FieldFlags,
    aliases: &'static [&'static str],
    meta: Meta,
    /// From the start of the value that holds it. Only trusted where [`Type::has_offsets`] says so.
    pub(crate) offset: usize,
}

impl Field {
    #[doc(hidden)]
    pub const fn new(name: &'static str, ty: &'static Type, offset: usize) -> Field {
        Field { name, ty, offset, flags: FieldFlags::empty(), aliases: &[], meta: Meta::EMPTY }
    }

    #[doc(hidden)]
    pub const fn with(self, flags: u32, aliases: &'static [&'static str], meta: Meta) -> Field {
        Field { flags: FieldFlags::from_bits_truncate(flags), aliases, meta, ..self }
    }

    /// The name in paths, text and files.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The type of its value.
    #[inline]
    pub fn ty(&self) -> &'static Type {
        self.ty
    }

    /// The options that it was declared with.
    #[inline]
    pub fn flags(&self) -> FieldFlags {
        self.flags
    }

    /// Other names that find it, such as those that it had before.
    pub fn aliases(&self) -> &'static [&'static str] {
        self.aliases
    }

    /// Its doc comment and `meta(…)` entries.
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    pub(crate) fn answers_to(&self, name: &str) -> bool {
        names_match(self.name, name) || self.aliases.iter().any(|alias| names_match(alias, name))
    }
}

/// One variant of an enum.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    name: &'static str,
    fields: &'static [Field],
    aliases: &'static [&'static str],
    meta: Meta,
}

impl Variant {
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        fields: &'static [Field],
        aliases: &'static [&'static str],
        meta: Meta,
    ) -> Variant {
        Variant { name, fields, aliases, meta }
    }

    /// The name in text and files.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its data. The fields of a tuple variant are named `0`, `1` and so on.
    pub fn fields(&self) -> &'static [Field] {
        self.fields
    }

    /// Other names that find it, such as those that it had before.
    pub fn aliases(&self) -> &'static [&'static str] {
        self.aliases
    }

    /// Its doc comment and `meta(…)` entries.
    pub fn meta(&self) -> &Meta {
        &self.meta
    }
}

/// Whether two names are equal but for ASCII case and underscores.
pub(crate) fn names_match(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    loop {
        (a, b) = match (a, b) {
            ([one, a @ ..], [other, b @ ..]) if one == other || one.eq_ignore_ascii_case(other) => (a, b),
            ([b'_', a @ ..], b) | (a, [b'_', b @ ..]) => (a, b),
            _ => return a.is_empty() && b.is_empty(),
        };
    }
}

/// The position of the field that `name` means. `bUseMouse` also finds the bool `use_mouse`.
#[inline]
pub(crate) fn find_field(fields: &[Field], name: &str) -> Option<usize> {
    fields.iter().position(|field| field.name == name).or_else(|| find_field_loosely(fields, name))
}

fn find_field_loosely(fields: &[Field], name: &str) -> Option<usize> {
    fields.iter().position(|field| field.answers_to(name)).or_else(|| {
        let bare = name.strip_prefix(['b', 'B'])?;
        fields.iter().position(|field| field.answers_to(bare) && is_bool(field.ty))
    })
}

fn is_bool(ty: &Type) -> bool {
    match ty.kind() {
        Kind::Option(inner) => matches!(inner.kind(), Kind::Bool),
        kind => matches!(kind, Kind::Bool),
    }
}

/// The position of the variant that `name` means.
pub(crate) fn find_variant(variants: &[Variant], name: &str) -> Option<usize> {
    variants.iter().position(|variant| variant.name == name).or_else(|| {
        variants.iter().position(|variant| {
            names_match(variant.name, name) || variant.aliases.iter().any(|alias| names_match(alias, name))
        })
    })
}
