//! What the output of `#[ufunctions]` refers to. None of it is API.

use std::any::{Any, type_name};

use super::Function;
use crate::class::{Class, UClass};
use crate::error::{Error, Result, error};
use crate::handle::{Obj, Object};
use crate::object::{Ref, RefMut};
use crate::property::IntoValue;
use crate::reflect::{Field, Meta, Reflect, Type, Value};

#[derive(Debug)]
pub struct Declared {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub class: fn() -> &'static Class,
    pub parameters: &'static [Field],
    pub result: &'static Type,
    pub meta: Meta,
    pub invoke: fn(Obj<Object>, Given) -> Result<Box<dyn Value>>,
}

#[derive(Debug)]
pub struct Registration(pub(super) Function);

impl Registration {
    pub const fn new(declared: Declared) -> Self {
        Self(Function(declared))
    }
}

/// The arguments of one call, each of its parameter's type.
#[derive(Debug)]
pub struct Given(pub(super) std::vec::IntoIter<Box<dyn Value>>);

impl Given {
    pub fn take<T: Parameter>(&mut self) -> Result<T> {
        let value = self.0.next().and_then(|value| <Box<dyn Any>>::downcast(value).ok());
        value.map(|value| *value).ok_or_else(|| error!(WrongType, "expected an argument of type {}", type_name::<T>()))
    }
}

/// All that the output needs of the class, behind one bound, so that a wrong type is one error.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a class", note = "mark the struct `#[uclass]`")]
pub trait Receiver {
    const CLASS: fn() -> &'static Class;
    fn handle(object: Obj<Object>) -> Result<Obj<Self>>;
    fn shared(object: Obj<Object>) -> Result<Ref<Self>>;
    fn mutable(object: Obj<Object>) -> Result<RefMut<Self>>;
}

#[diagnostic::do_not_recommend]
impl<T: UClass> Receiver for T {
    const CLASS: fn() -> &'static Class = T::static_class;

    fn handle(object: Obj<Object>) -> Result<Obj<T>> {
        object.cast().ok_or_else(|| error!(WrongType, "the object is not a live {}", T::static_class()))
    }

    #[track_caller]
    fn shared(object: Obj<Object>) -> Result<Ref<T>> {
        Self::handle(object)?.try_borrow()
    }

    #[track_caller]
    fn mutable(object: Obj<Object>) -> Result<RefMut<T>> {
        Self::handle(object)?.try_borrow_mut()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a parameter of a `#[ufunction]`",
    label = "this type is not reflected",
    note = "if the type is yours, mark it `#[ustruct]` or `#[uenum]`; refer to a class with `Obj<T>`"
)]
pub trait Parameter: 'static {
    const TYPE: &'static Type;
}

#[diagnostic::do_not_recommend]
impl<T: Reflect> Parameter for T {
    const TYPE: &'static Type = Type::of::<T>();
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the result of a `#[ufunction]`",
    label = "this type is not reflected",
    note = "return a type that can be a property, a `&str`, or a `Result` of one"
)]
pub trait Outcome {
    const TYPE: &'static Type;
    fn finish(self) -> Result<Box<dyn Value>>;
}

#[diagnostic::do_not_recommend]
impl<T: IntoValue> Outcome for T {
    const TYPE: &'static Type = Type::of::<T::Owned>();

    fn finish(self) -> Result<Box<dyn Value>> {
        Ok(Box::new(self.into_value()))
    }
}

#[diagnostic::do_not_recommend]
impl<T: IntoValue, E: Into<Box<dyn std::error::Error + Send + Sync>>> Outcome for Result<T, E> {
    const TYPE: &'static Type = <T as Outcome>::TYPE;

    fn finish(self) -> Result<Box<dyn Value>> {
        // One of this library's errors keeps its kind.
        self.map_err(|cause| cause.into().downcast::<Error>().map_or_else(Error::other, |own| *own))?.finish()
    }
}
