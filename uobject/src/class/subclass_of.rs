//! A class as a property.
#![forbid(unsafe_code)]

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::{BaseOf, Class, ObjectType, UClass, try_find_class};
use crate::error::{Error, Result, error};
use crate::reflect::layout::Typed;
use crate::reflect::{Kind, Reflect, Scalar, Target, Type, Value, common_value_methods, wrong_scalar};

/// A class that derives from `T`, or none. The default is none.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// # #[uclass] struct Enemy { #[base] actor: Actor }
/// let spawns = SubclassOf::<Actor>::of::<Enemy>();
/// let spawned = ObjectBuilder::<Actor>::new().class(spawns.get().unwrap()).build()?;
/// assert!(spawned.is_a::<Enemy>());
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "TSubclassOf")]
pub struct SubclassOf<T: ?Sized>(Option<&'static Class>, PhantomData<fn(&T)>);

impl<T: ObjectType + ?Sized> SubclassOf<T> {
    /// The class `U`.
    pub fn of<U: UClass>() -> Self
    where
        T: BaseOf<U>,
    {
        Self(Some(U::static_class()), PhantomData)
    }

    /// The class, if one is set.
    pub fn get(self) -> Option<&'static Class> {
        self.0
    }
}

impl<T: ObjectType + ?Sized> TryFrom<&'static Class> for SubclassOf<T> {
    type Error = Error;

    fn try_from(class: &'static Class) -> Result<Self> {
        if !T::includes(class) {
            return Err(error!(WrongType, "the class {} is not a {}", class.path(), T::target_path()));
        }
        Ok(Self(Some(class), PhantomData))
    }
}

impl<T: ?Sized> Default for SubclassOf<T> {
    fn default() -> Self {
        Self(None, PhantomData)
    }
}

impl<T: ?Sized> Clone for SubclassOf<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for SubclassOf<T> {}

impl<T: ?Sized> PartialEq for SubclassOf<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: ?Sized> Eq for SubclassOf<T> {}

impl<T: ?Sized> Hash for SubclassOf<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: ?Sized> fmt::Debug for SubclassOf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.map_or("None", Class::path))
    }
}

impl<T: ObjectType + ?Sized> Reflect for SubclassOf<T> {
    const TYPE: &'static Typed<Self> = &Typed::new(|| Kind::Class(Target::of(T::target_path))).copied();
}

impl<T: ObjectType + ?Sized> Value for SubclassOf<T> {
    common_value_methods!();

    fn raw_scalar(&self) -> Result<Scalar<'_>> {
        Ok(Scalar::Class(self.0.map_or("", Class::path)))
    }

    fn raw_set_scalar(&mut self, scalar: Scalar<'_>) -> Result<()> {
        *self = match scalar {
            Scalar::Class("") => Self::default(),
            Scalar::Class(path) | Scalar::Text(path) => try_find_class(path)?.try_into()?,
            _ => return Err(wrong_scalar(Type::of::<Self>(), &scalar)),
        };
        Ok(())
    }
}
