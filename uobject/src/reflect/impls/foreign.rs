//! Fields marked `#[uproperty(serde)]`: leaves that are read and written as JSON text.
#![allow(unsafe_code, reason = "views a field through a transparent wrapper")]

use std::any::{Any, type_name};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::reflect::json::{self, Json};
use crate::reflect::layout::Typed;
use crate::reflect::{Kind, Scalar, Type, Value, wrong_scalar};

/// What a field needs to be stored through serde.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored through serde",
    note = "`#[uproperty(serde)]` needs `Serialize`, `Deserialize`, `Clone` and `Send`"
)]
pub trait Serde: Serialize + DeserializeOwned + Clone + Send + 'static {}

impl<T: Serialize + DeserializeOwned + Clone + Send + 'static> Serde for T {}

/// A foreign value, seen as a leaf.
#[derive(Debug)]
#[repr(transparent)]
pub struct Foreign<T>(T);

impl<T: Serde> Foreign<T> {
    pub const TYPE: &'static Type =
        Typed::erase(&const { Typed::<Self>::without_default(|| Kind::Foreign).named(type_name::<T>) });

    pub fn wrap(value: &T) -> &Self {
        // SAFETY: the wrapper is transparent.
        unsafe { &*std::ptr::from_ref(value).cast() }
    }

    pub fn wrap_mut(value: &mut T) -> &mut Self {
        // SAFETY: the wrapper is transparent.
        unsafe { &mut *std::ptr::from_mut(value).cast() }
    }
}

/// Reads a foreign leaf of type `ty`. Plain text counts as a JSON string.
pub(super) fn read_json<T>(ty: &Type, scalar: &Scalar<'_>, read: impl FnOnce(&Json) -> Result<T>) -> Result<T> {
    let tree = match scalar {
        Scalar::Foreign(json) => Json::parse(json),
        Scalar::Text(text) => Ok(Json::Text((*text).to_owned())),
        _ => return Err(wrong_scalar(ty, scalar)),
    };
    tree.and_then(|tree| read(&tree)).map_err(|cause| cause.context(format!("expected {ty}")))
}

impl<T: Serde> Value for Foreign<T> {
    fn raw_type(&self) -> &'static Type {
        Self::TYPE
    }

    fn raw_clone(&self) -> Box<dyn Value> {
        Box::new(Self(self.0.clone()))
    }

    fn raw_assign(&mut self, source: &dyn Value) -> bool {
        source.downcast_ref::<T>().map(|source| self.0.clone_from(source)).is_some()
    }

    fn raw_swap(&mut self, other: &mut dyn Value) -> bool {
        crate::reflect::layout::swap_values(self, other)
    }

    fn raw_scalar(&self) -> Result<Scalar<'_>> {
        let unwritable =
            |cause: Error| cause.context(format!("this {} cannot be written as JSON and read back", Self::TYPE));
        json::to_text(&self.0).map(|json| Scalar::Foreign(json.into())).map_err(unwritable)
    }

    fn raw_set_scalar(&mut self, scalar: Scalar<'_>) -> Result<()> {
        self.0 = read_json(Self::TYPE, &scalar, Json::read)?;
        Ok(())
    }

    fn raw_content(&self) -> Option<&dyn Any> {
        Some(&self.0)
    }

    fn raw_content_mut(&mut self) -> Option<&mut dyn Any> {
        Some(&mut self.0)
    }
}
