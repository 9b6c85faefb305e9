//! A handle that keeps nothing alive.
#![forbid(unsafe_code)]

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::class::ObjectType;
use crate::error::Result;
use crate::handle::Obj;
use crate::reflect::layout::Typed;
use crate::reflect::{Kind, ReferenceKind, Reflect, Scalar, Target, Tracer, Value, common_value_methods};

/// A handle that the collector does not follow. The default leads nowhere.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let wolf = new_object::<Actor>(None, "Wolf", None)?;
/// let weak = wolf.downgrade();
/// assert_eq!(weak.upgrade(), Some(wolf));
/// collect_garbage()?;
/// assert_eq!(weak.upgrade(), None);
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "TWeakObjectPtr")]
pub struct Weak<T: ?Sized>(Obj<T>);

/// # Weak handles
impl<T: ?Sized> Obj<T> {
    /// A handle to the same object that does not keep it alive.
    #[inline]
    pub fn downgrade(&self) -> Weak<T> {
        Weak(*self)
    }
}

impl<T: ?Sized> Weak<T> {
    /// The object, if it is alive. It is not, once a collection has found it unreachable.
    #[inline]
    pub fn upgrade(&self) -> Option<Obj<T>> {
        self.0.is_alive().then_some(self.0)
    }
}

impl<T: ?Sized> From<Obj<T>> for Weak<T> {
    fn from(object: Obj<T>) -> Self {
        Weak(object)
    }
}

impl<T: ?Sized> Default for Weak<T> {
    fn default() -> Self {
        Weak(Obj::NEVER_ALIVE)
    }
}

impl<T: ?Sized> Clone for Weak<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Weak<T> {}

impl<T: ?Sized> PartialEq for Weak<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: ?Sized> Eq for Weak<T> {}

impl<T: ?Sized> Hash for Weak<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: ?Sized> fmt::Debug for Weak<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("Weak", f)
    }
}

impl<T: ObjectType + ?Sized> Reflect for Weak<T> {
    const TYPE: &'static Typed<Self> =
        &Typed::new(|| Kind::Reference(ReferenceKind::Weak, Target::of(T::target_path))).copied();
}

impl<T: ObjectType + ?Sized> Value for Weak<T> {
    common_value_methods!();

    #[inline]
    fn raw_trace(&self, tracer: &mut Tracer) {
        tracer.add(ReferenceKind::Weak, self.0.erase());
    }

    fn raw_scalar(&self) -> Result<Scalar<'_>> {
        self.0.raw_scalar()
    }

    fn raw_set_scalar(&mut self, scalar: Scalar<'_>) -> Result<()> {
        self.0 = Obj::from_scalar(&scalar, self.raw_type())?;
        Ok(())
    }
}
