//! Any reflected value in any serde format.
//!
//! A value looks as `#[derive(Serialize)]` would make it, so formats that do not describe
//! themselves work too. Where that would fail or lose data, it is written as its property text.

mod patch;
mod read;
mod read_leaf;
mod write;

use std::any::TypeId;
use std::sync::LazyLock;

use ahash::AHashMap;
use parking_lot::RwLock;

use super::are_positional;
use crate::reflect::value::EmptyForm;
use crate::reflect::{Field, Kind, Type, Value, Variant};

/// The names of a type and its parts, as serde wants them.
#[derive(Clone, Copy)]
struct Names {
    ty: &'static str,
    parts: &'static [&'static str],
}

impl Names {
    /// With the names of a struct's fields, or of an enum's variants.
    fn of_type(ty: &Type) -> Names {
        Self::cached(ty, None, || match ty.kind() {
            Kind::Enum(variants) => variants.iter().map(Variant::name).collect(),
            Kind::Struct(fields) => fields.iter().map(Field::name).collect(),
            _ => Vec::new(),
        })
    }

    /// With the names of the fields of an enum's present variant.
    fn of_variant(value: &dyn Value) -> Names {
        Self::cached(value.ty(), Some(value.raw_variant()), || value.fields().iter().map(Field::name).collect())
    }

    /// Serde takes only `'static` lists, so each is leaked, once.
    fn cached(ty: &Type, variant: Option<usize>, parts: impl FnOnce() -> Vec<&'static str>) -> Names {
        type Known = AHashMap<((TypeId, usize), Option<usize>), Names>;
        static KNOWN: LazyLock<RwLock<Known>> = LazyLock::new(RwLock::default);
        let key = (ty.key(), variant);
        let known = KNOWN.read().get(&key).copied();
        known.unwrap_or_else(|| {
            let name = ty.name();
            let bare = name.split(['<', '>', ',']).find(|part| *part != "Box").unwrap_or(&name);
            *KNOWN.write().entry(key).or_insert_with(|| Names { ty: bare.to_owned().leak(), parts: parts().leak() })
        })
    }
}

/// How serde sees a struct or a variant.
enum Style {
    Unit,
    Newtype,
    Tuple,
    Named,
}

impl Style {
    fn of(value: &dyn Value) -> Style {
        match (value.fields(), value.raw_empty_form()) {
            ([], EmptyForm::Unit) => Style::Unit,
            ([], EmptyForm::Parentheses) => Style::Tuple,
            (fields, _) if !are_positional(fields) => Style::Named,
            ([_], _) => Style::Newtype,
            _ => Style::Tuple,
        }
    }
}

/// Whether JSON and its like take a map key of this type as it is.
fn is_simple_key(ty: &Type) -> bool {
    use Kind::*;
    matches!(ty.kind(), Bool | Int(_) | UInt(_) | Char | Text | Path | Name)
}
