//! A reference by path.
#![forbid(unsafe_code)]

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::find_by_path;
use crate::class::ObjectType;
use crate::error::Result;
use crate::handle::Obj;
use crate::name::{check_object_name, check_package_path};
use crate::reflect::layout::Typed;
use crate::reflect::{Kind, Reflect, Scalar, Target, Value, common_value_methods};

/// The path of an object that may not be loaded. It keeps nothing alive, and finds whichever object
/// has that path when you ask. Paths compare without ASCII case. The default is empty.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let boss = Soft::<Actor>::new("/Game/Level.Boss")?;
/// assert_eq!(boss.get(), None);
///
/// let arrived = new_object::<Actor>(create_package("/Game/Level")?, "Boss", None)?;
/// assert_eq!(boss.get(), Some(arrived));
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "TSoftObjectPtr", alias = "FSoftObjectPath")]
pub struct Soft<T: ?Sized>(String, PhantomData<fn(&T)>);

impl<T: ?Sized> Soft<T> {
    /// A reference to `path`. `""` and `None` give the empty one.
    ///
    /// # Errors
    /// If `path` does not look like `/Game/Level.Boss`.
    pub fn new(path: &str) -> Result<Self> {
        if path.is_empty() || path.eq_ignore_ascii_case("None") {
            return Ok(Self::default());
        }
        let mut names = path.split(['.', ':']);
        check_package_path(names.next().unwrap_or_default())?;
        names.try_for_each(check_object_name)?;
        Ok(Soft(path.to_owned(), PhantomData))
    }

    /// The path, which is empty if there is none.
    pub fn path(&self) -> &str {
        &self.0
    }

    /// The object that has the path now, if it is a `T`. This loads nothing.
    pub fn get(&self) -> Option<Obj<T>>
    where
        T: ObjectType,
    {
        find_by_path(&self.0)
    }
}

/// The object's present path; empty if it is dead.
impl<T: ?Sized> From<Obj<T>> for Soft<T> {
    fn from(object: Obj<T>) -> Self {
        Soft(if object.is_alive() { object.path() } else { String::new() }, PhantomData)
    }
}

impl<T: ?Sized> std::str::FromStr for Soft<T> {
    type Err = crate::error::Error;

    fn from_str(path: &str) -> Result<Self> {
        Soft::new(path)
    }
}

impl<T: ?Sized> Default for Soft<T> {
    fn default() -> Self {
        Soft(String::new(), PhantomData)
    }
}

impl<T: ?Sized> Clone for Soft<T> {
    fn clone(&self) -> Self {
        Soft(self.0.clone(), PhantomData)
    }
}

impl<T: ?Sized> PartialEq for Soft<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl<T: ?Sized> Eq for Soft<T> {}

impl<T: ?Sized> Hash for Soft<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_ascii_lowercase().hash(state);
    }
}

impl<T: ?Sized> fmt::Debug for Soft<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Soft({self})")
    }
}

/// The path, or `None`.
impl<T: ?Sized> fmt::Display for Soft<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.0.is_empty() { "None" } else { &self.0 })
    }
}

impl<T: ObjectType + ?Sized> Reflect for Soft<T> {
    const TYPE: &'static Typed<Self> = &Typed::new(|| Kind::Soft(Target::of(T::target_path)));
}

impl<T: ObjectType + ?Sized> Value for Soft<T> {
    common_value_methods!();

    fn raw_scalar(&self) -> Result<Scalar<'_>> {
        Ok(Scalar::Soft(&self.0))
    }

    fn raw_set_scalar(&mut self, scalar: Scalar<'_>) -> Result<()> {
        *self = match scalar {
            Scalar::Soft(path) | Scalar::Text(path) => Soft::new(path)?,
            _ => Obj::<T>::from_scalar(&scalar, self.raw_type())?.into(),
        };
        Ok(())
    }
}
