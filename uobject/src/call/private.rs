//! What the output of `#[ufunctions]` refers to. None of it is API.

use std::any::{Any, type_name};

use super::Function;
pub use super::dynamic::{Answer, ToDynamic};
pub use super::overrides::{ChainEnd, Found, NotFound, refuse_hiding, register_override};
pub use super::receivers::{Callee, Reach, ReachMut};
pub use super::this::Erase;
use crate::class::{Class, UClass};
pub use crate::class::{Virtual, VirtualRegistration};
use crate::error::{Error, Result, error};
use crate::handle::Obj;
use crate::property::IntoValue;
use crate::realm::{Ref, RefMut};
use crate::reflect::{Field, Meta, Reflect, Type, Value};

#[derive(Debug)]
pub struct Declared {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub class: fn() -> &'static Class,
    pub parameters: &'static [Field],
    pub result: &'static Type,
    pub meta: Meta,
    pub method: Option<&'static Virtual>,
    pub invoke: fn(Callee, Given) -> Result<Box<dyn Value>>,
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
    type Parent;
    const CLASS: fn() -> &'static Class;
    fn handle(callee: Callee) -> Result<Obj<Self>>;
    fn shared(callee: Callee) -> Result<Ref<Self>>;
    fn mutable(callee: Callee) -> Result<RefMut<Self>>;
}

#[diagnostic::do_not_recommend]
impl<T: UClass> Receiver for T {
    type Parent = T::Parent;
    const CLASS: fn() -> &'static Class = T::static_class;

    fn handle(callee: Callee) -> Result<Obj<T>> {
        callee.typed()
    }

    #[track_caller]
    fn shared(callee: Callee) -> Result<Ref<T>> {
        Self::handle(callee)?.try_borrow()
    }

    #[track_caller]
    fn mutable(callee: Callee) -> Result<RefMut<T>> {
        Self::handle(callee)?.try_borrow_mut()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a parameter of a `#[ufunction]`",
    label = "this type is not reflected",
    note = "if the type is yours, mark it `#[ustruct]` or `#[uenum]`; refer to a class with `Obj<T>`"
)]
pub trait Parameter: 'static {
    const TYPE: &'static Type;
    fn boxed(self) -> Box<dyn Value>;
}

#[diagnostic::do_not_recommend]
impl<T: Reflect> Parameter for T {
    const TYPE: &'static Type = Type::of::<T>();

    fn boxed(self) -> Box<dyn Value> {
        Box::new(self)
    }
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
