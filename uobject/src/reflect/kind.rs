//! The shapes that a reflected type can have.
#![forbid(unsafe_code)]

use std::fmt;

use ahash::AHashSet;

use super::{Field, FieldFlags, FlagNames, Type, Variant};

/// The shape of a type, which says how to read and edit its values. A `Box` has its content's kind.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Kind {
    /// `bool`.
    Bool,
    /// A signed integer of this many bits.
    Int(u32),
    /// An unsigned integer of this many bits.
    UInt(u32),
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// `char`.
    Char,
    /// `String`, or another owner of a `str`.
    Text,
    /// `PathBuf`.
    Path,
    /// [`Name`](crate::Name).
    Name,
    /// `Duration`.
    Duration,
    /// A `bitflags` type.
    Flags(FlagNames),
    /// A handle to an object.
    Reference(ReferenceKind, Target),
    /// The path of an object: [`Soft`](crate::Soft).
    Soft(Target),
    /// A class: [`SubclassOf`](crate::SubclassOf).
    Class(Target),
    /// A value that is reflected as JSON text: a field marked `serde`, a network address or a `SystemTime`.
    Foreign,
    /// `Option`: no child, or one.
    Option(&'static Type),
    /// An array of this fixed length.
    Array(&'static Type, usize),
    /// A sequence that can grow and shrink.
    List(&'static Type),
    /// A set.
    Set(&'static Type),
    /// A map from keys of the first type to values of the second.
    Map(&'static Type, &'static Type),
    /// A tuple, whose fields are named `0`, `1` and so on.
    Tuple(&'static [Field]),
    /// A struct, or all the properties of an object.
    Struct(&'static [Field]),
    /// An enum, with or without data.
    Enum(&'static [Variant]),
}

/// How a handle holds its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReferenceKind {
    /// [`Obj`](crate::Obj): keeps it reachable.
    Plain,
    /// [`Strong`](crate::Strong): keeps it reachable, and is a count.
    Strong,
    /// [`Weak`](crate::Weak): does not keep it alive.
    Weak,
}

/// The class or interface that a reference is bounded by.
#[derive(Clone, Copy)]
pub struct Target(Bound);

#[derive(Clone, Copy)]
enum Bound {
    Compiled(fn() -> &'static str),
    /// A thin pointer, to keep a [`Kind`] small.
    Path(&'static String),
}

impl Target {
    pub(crate) const fn of(path: fn() -> &'static str) -> Target {
        Target(Bound::Compiled(path))
    }

    pub(crate) fn at(path: &'static String) -> Target {
        Target(Bound::Path(path))
    }

    /// The path of the class, or the name of the interface.
    pub fn path(self) -> &'static str {
        match self.0 {
            Bound::Compiled(path) => path(),
            Bound::Path(path) => path,
        }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.path())
    }
}

impl Kind {
    /// Whether values of this kind are read and written whole, as a [`Scalar`](super::Scalar).
    pub fn is_scalar(self) -> bool {
        use Kind::*;
        !matches!(self, Option(_) | Array(..) | List(_) | Set(_) | Map(..) | Tuple(_) | Struct(_) | Enum(_))
    }

    /// The type of the child at `index` in a value of this variant, and the field if the child is one.
    pub(crate) fn child(self, variant: usize, index: usize) -> Option<(&'static Type, Option<&'static Field>)> {
        let field = match self {
            Kind::Option(item) => return ((variant, index) == (1, 0)).then_some((item, None)),
            Kind::Array(item, length) => return (index < length).then_some((item, None)),
            Kind::List(item) => return Some((item, None)),
            Kind::Struct(fields) | Kind::Tuple(fields) => fields.get(index)?,
            Kind::Enum(variants) => variants.get(variant)?.fields().get(index)?,
            _ => return None,
        };
        Some((field.ty(), Some(field)))
    }

    /// The types of the keys and values of a map or set.
    pub(crate) fn entry(self) -> Option<(&'static Type, &'static Type)> {
        match self {
            Kind::Map(key, value) => Some((key, value)),
            Kind::Set(key) => Some((key, Type::of::<()>())),
            _ => None,
        }
    }
}

bitflags::bitflags! {
    /// What a type can hold, at any depth.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Contents: u8 {
        const PLAIN = 1;
        const STRONG = 2;
        const WEAK = 4;
        const SOFT = 8;
        /// A field marked `instanced`.
        const INSTANCED = 16;
        /// A field marked `transient`.
        const TRANSIENT = 32;
        const TRACED = Self::PLAIN.bits() | Self::STRONG.bits();
        const HANDLES = Self::TRACED.bits() | Self::WEAK.bits();
        const REFERENCES = Self::HANDLES.bits() | Self::SOFT.bits();
    }
}

impl From<ReferenceKind> for Contents {
    #[inline]
    fn from(kind: ReferenceKind) -> Self {
        match kind {
            ReferenceKind::Plain => Contents::PLAIN,
            ReferenceKind::Strong => Contents::STRONG,
            ReferenceKind::Weak => Contents::WEAK,
        }
    }
}

impl From<FieldFlags> for Contents {
    fn from(flags: FieldFlags) -> Self {
        let mut contents = Contents::empty();
        contents.set(Contents::INSTANCED, flags.intersects(FieldFlags::INSTANCED | FieldFlags::SUBOBJECT));
        contents.set(Contents::TRANSIENT, flags.contains(FieldFlags::TRANSIENT));
        contents
    }
}

/// Searches the types that `ty` is made of. This is not cheap: keep the answer.
pub(crate) fn contents_of(ty: &'static Type) -> Contents {
    let mut contents = Contents::empty();
    let mut seen = AHashSet::new();
    let mut pending = vec![ty];
    while let Some(ty) = pending.pop() {
        if !seen.insert(ty) {
            continue;
        }
        let mut fields: Vec<&Field> = Vec::new();
        match ty.kind() {
            Kind::Reference(kind, _) => contents |= kind.into(),
            Kind::Soft(_) => contents |= Contents::SOFT,
            Kind::Option(item) | Kind::Array(item, _) | Kind::List(item) | Kind::Set(item) => pending.push(item),
            Kind::Map(key, value) => pending.extend([key, value]),
            Kind::Tuple(own) | Kind::Struct(own) => fields.extend(own),
            Kind::Enum(variants) => fields.extend(variants.iter().flat_map(Variant::fields)),
            _ => {}
        }
        for field in fields {
            contents |= field.flags().into();
            pending.push(field.ty());
        }
    }
    contents
}
