//! The types that scripts can name.

use std::collections::BTreeMap;
use std::time::Duration;

use uobject::reflect::{Field, Kind, Type, Variant};
use uobject::{Delegate, Name, Obj, Object};

use crate::error::{Result, fault, unknown};
use crate::rules::shown;
use crate::sandbox::Sandbox;
use crate::to_luau::deeper;

/// By their Rust names: the basic types, and all that the classes in sight are made of.
pub(crate) fn known_types(sandbox: &Sandbox) -> BTreeMap<String, &'static Type> {
    macro_rules! types {
        ($($ty:ty),*) => { vec![$(Type::of::<$ty>()),*] };
    }
    let types_of = |fields: &'static [Field]| shown(fields).map(|(_, field)| field.ty());
    let mut pending = types!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, char, String, Name, Duration);
    pending.extend(types!(Delegate<()>, Delegate<bool>, Delegate<f64>, Delegate<String>, Delegate<Obj<Object>>));
    pending.extend(&sandbox.types);
    for class in sandbox.classes() {
        pending.extend(types_of(class.own_properties()));
        for function in sandbox.functions(class).filter(|function| function.class() == class) {
            pending.extend(types_of(function.parameters()).chain([function.result()]));
        }
    }
    let mut known = BTreeMap::new();
    while let Some(ty) = pending.pop() {
        if known.contains_key(&ty.name()) {
            continue;
        }
        known.insert(ty.name(), ty);
        match (payload_of(ty), ty.kind()) {
            (Some(payload), _) => pending.push(payload),
            (_, Kind::Option(item) | Kind::Array(item, _) | Kind::List(item) | Kind::Set(item)) => pending.push(item),
            (_, Kind::Map(key, value)) => pending.extend([key, value]),
            (_, Kind::Tuple(fields) | Kind::Struct(fields)) => pending.extend(types_of(fields)),
            (_, Kind::Enum(variants)) => pending.extend(variants.iter().map(Variant::fields).flat_map(types_of)),
            _ => {}
        }
    }
    known
}

/// What a delegate of this type carries.
pub(crate) fn payload_of(ty: &Type) -> Option<&'static Type> {
    let Kind::List(_) = ty.kind() else { return None };
    Some(ty.default_value()?.delegate()?.payload())
}

/// Reads the types of one file's declarations.
pub(crate) struct TypeNames {
    types: BTreeMap<String, &'static Type>,
    /// The paths of classes by their names.
    classes: BTreeMap<String, String>,
}

impl TypeNames {
    /// `declared` are the names and paths of the file's own classes, which may not exist yet.
    pub fn new(sandbox: &Sandbox, declared: impl Iterator<Item = (String, String)>) -> TypeNames {
        let mut types = known_types(sandbox);
        types.extend([
            ("boolean".into(), Type::of::<bool>()),
            ("number".into(), Type::of::<f64>()),
            ("string".into(), Type::of::<String>()),
            ("Delegate".into(), Type::of::<Delegate<()>>()),
        ]);
        let classes = sandbox.classes().map(|class| (class.name().into(), class.path().into()));
        TypeNames { types, classes: classes.chain(declared).collect() }
    }

    /// From a name, `T?`, `{T}` or `{[K]: V}`.
    pub fn parse(&self, text: &str) -> Result<&'static Type> {
        self.parse_at(text, 0)
    }

    fn parse_at(&self, text: &str, depth: usize) -> Result<&'static Type> {
        let (text, depth) = (text.trim(), deeper(depth)?);
        let inner = |text| self.parse_at(text, depth);
        if let Some(content) = text.strip_suffix('?') {
            return Ok(Type::option_of(inner(content)?)?);
        }
        if let Some(item) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            return match item.trim().strip_prefix('[').map(|rest| rest.split_once("]:")) {
                None => Ok(Type::list_of(inner(item)?)?),
                Some(Some((key, value))) => Ok(Type::map_of(inner(key)?, inner(value)?)?),
                Some(None) => Err(fault!(Syntax, "write the type of a map as `{{[string]: number}}`")),
            };
        }
        match (self.types.get(text), self.classes.get(text)) {
            (Some(ty), _) => Ok(ty),
            (_, Some(path)) => Ok(Type::reference_to(path)?),
            _ => Err(unknown("there is no type", text, self.types.keys().chain(self.classes.keys()))),
        }
    }
}
