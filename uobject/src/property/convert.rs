//! Conversion between the type that a caller has and the type that a property has.

use std::any::{Any, TypeId};
use std::path::{Path, PathBuf};

use super::references::live_content;
use super::staging::commit;
use super::trail::deeper;
use super::{all_or_nothing, child_of, content_or_default, new_value};
use crate::error::{Error, Result, error};
use crate::handle::Obj;
use crate::reflect::layout::default_of;
use crate::reflect::{Kind, Reflect, Scalar, Type, Value};

/// What can be stored in a property or passed to a function: any [`Reflect`] type, or borrowed text.
///
/// The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in a property or passed to a reflected function",
    note = "pass an owned value of a reflected type, or a `&str`"
)]
pub trait IntoValue: sealed::Sealed {
    #[doc(hidden)]
    type Owned: Reflect;
    #[doc(hidden)]
    fn into_value(self) -> Self::Owned;
}

mod sealed {
    pub trait Sealed {}
}

impl<T: Reflect> sealed::Sealed for T {}

impl<T: Reflect> IntoValue for T {
    type Owned = T;

    #[inline]
    fn into_value(self) -> T {
        self
    }
}

macro_rules! borrowed {
    ($($borrowed:ty => $owned:ty, $to_owned:expr;)*) => {$(
        impl sealed::Sealed for $borrowed {}

        impl IntoValue for $borrowed {
            type Owned = $owned;

            fn into_value(self) -> $owned {
                $to_owned(self)
            }
        }
    )*};
}

borrowed! {
    &str => String, String::from;
    &String => String, String::from;
    &Path => PathBuf, PathBuf::from;
    Option<&str> => Option<String>, |text: Self| text.map(String::from);
    Vec<&str> => Vec<String>, |texts: Self| texts.into_iter().map(String::from).collect();
}

impl dyn Value {
    /// A copy as a `V`.
    ///
    /// Numbers convert with a range check and handles with a class check. Text converts to and
    /// from names, paths and variants without data. An option converts to and from its content,
    /// and containers and tuples convert element by element.
    ///
    /// # Errors
    /// If it does not convert, or does not fit.
    #[inline]
    pub fn get<V: Reflect>(&self) -> Result<V> {
        match <dyn Any>::downcast_ref::<V>(self) {
            Some(exact) => Ok(exact.clone()),
            None => converted(self),
        }
    }

    /// Stores `value`, converted as for [`get`](#method.get).
    ///
    /// # Errors
    /// If it does not convert, does not fit, or has a handle of another realm. Nothing changes then.
    pub fn set(&mut self, value: impl IntoValue) -> Result<()> {
        let mut value = value.into_value();
        <dyn Value>::check_realm(&value)?;
        if self.ty() == value.raw_type() {
            return commit(self, &mut value);
        }
        all_or_nothing(self, |staged| convert(staged, &value))
    }
}

#[inline(never)]
fn converted<V: Reflect>(source: &dyn Value) -> Result<V> {
    if let Some(content) = source.downcast_ref::<V>() {
        return Ok(content.clone());
    }
    let mut target = default_of::<V>();
    convert(&mut target, source)?;
    Ok(target)
}

/// Makes `target` hold what `source` does. A failure may leave it half changed.
pub(crate) fn convert(target: &mut dyn Value, source: &dyn Value) -> Result<()> {
    convert_at(target, source, 0)
}

fn convert_at(target: &mut dyn Value, source: &dyn Value, depth: usize) -> Result<()> {
    if target.raw_assign(source) {
        return Ok(());
    }
    let inner = deeper(depth)?;
    match (target.kind(), source.kind()) {
        (Kind::Option(_), Kind::Option(_)) => match live_content(source) {
            Some(content) => convert_at(content_or_default(target)?, content, inner),
            None => target.clear(),
        },
        (Kind::Option(item), Kind::Reference(..))
            if matches!(item.kind(), Kind::Reference(..)) && super::references::is_dead_handle(source) =>
        {
            target.clear()
        }
        (Kind::Option(_), _) => convert_at(content_or_default(target)?, source, inner),
        (kind, Kind::Option(item)) => match (source.child(0), kind, item.kind()) {
            (Some(content), ..) => convert_at(target, content, inner),
            (None, Kind::Reference(..), Kind::Reference(..)) => target.set_scalar(Scalar::Object(Obj::default())),
            (None, ..) => Err(error!(WrongType, "expected {}, found `None`", target.ty())),
        },
        (Kind::Enum(_), Kind::Text | Kind::Name) => target.set_variant(&source.get::<String>()?),
        (Kind::Text | Kind::Name, Kind::Enum(variants)) => match variants[source.raw_variant()].name() {
            name if source.is_empty() => target.set_scalar(Scalar::Text(name)),
            name => Err(error!(
                WrongType,
                "expected {}, found {}::{name}, which has data; use `get_text`",
                target.ty(),
                source.ty()
            )),
        },
        (to, from) if to.is_scalar() && from.is_scalar() => target.set_scalar(source.scalar()?),
        (Kind::List(_), Kind::List(_) | Kind::Array(..)) => {
            target.clear()?;
            target.resize(source.len())?;
            convert_children(target, source, inner)
        }
        (Kind::Array(..), Kind::List(_) | Kind::Array(..)) | (Kind::Tuple(_), Kind::Tuple(_)) => {
            convert_children(target, source, inner)
        }
        (Kind::Struct(_), _) if target.ty().is_made() && target.ty() == source.ty() => {
            convert_children(target, source, inner)
        }
        (Kind::Set(key), Kind::Set(_)) => convert_entries(target, [key, Type::of::<()>()], source, inner),
        (Kind::Map(key, value), Kind::Map(..)) => convert_entries(target, [key, value], source, inner),
        (Kind::Struct(_) | Kind::Enum(_), _)
            if unboxed_type(target) == unboxed_type(source) && !target.ty().is_made() =>
        {
            source.variant().map_or(Ok(()), |variant| target.set_variant(variant.name()))?;
            convert_children(target, source, inner)
        }
        _ => Err(mismatch(target, source)),
    }
}

#[cold]
fn mismatch(target: &dyn Value, source: &dyn Value) -> Error {
    error!(WrongType, "expected {}, found {}", target.ty(), source.ty())
}

fn unboxed_type(value: &dyn Value) -> TypeId {
    value.raw_content().map_or_else(|| value.ty().id(), <dyn Any>::type_id)
}

fn convert_children(target: &mut dyn Value, source: &dyn Value, depth: usize) -> Result<()> {
    if target.len() != source.len() {
        return Err(error!(
            WrongType,
            "expected {} elements for {}, found {}",
            target.len(),
            target.ty(),
            source.len()
        ));
    }
    source.children().enumerate().try_for_each(|(index, child)| {
        convert_at(child_of(target, index)?, child, depth).map_err(|cause| cause.context(format!("element {index}")))
    })
}

fn convert_entries(target: &mut dyn Value, types: [&Type; 2], source: &dyn Value, depth: usize) -> Result<()> {
    let convert_to = |ty: &Type, source: &dyn Value| {
        let mut value = new_value(ty)?;
        convert_at(&mut *value, source, depth).map(|()| value)
    };
    target.clear()?;
    super::sorted_entries(source)
        .into_iter()
        .try_for_each(|(key, value)| target.insert_entry(convert_to(types[0], key)?, convert_to(types[1], value)?))
}
