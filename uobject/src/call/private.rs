//! What the output of `#[ufunctions]` refers to. None of it is API.
#![allow(unsafe_code, reason = "a table of virtual methods trusts `Receiver`")]

use std::any::{Any, type_name};

use super::arguments::{Values, about};
pub use super::dynamic::{Answer, ToDynamic};
pub use super::overrides::{ChainEnd, Found, NotFound, refuse_hiding, register_override};
pub use super::receivers::{Callee, Reach, ReachMut};
pub use super::this::Erase;
use super::{Caller, Function};
use crate::class::{Class, UClass};
pub use crate::class::{Virtual, VirtualRegistration};
use crate::error::{Error, Result, error};
use crate::handle::Obj;
use crate::property::{IntoValue, new_value};
use crate::realm::{Ref, RefMut};
use crate::reflect::layout::default_of;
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
    pub invoke: fn(Callee, Given<'_>) -> Result<Box<dyn Value>>,
}

#[derive(Debug)]
pub struct Registration(pub(super) Function);

impl Registration {
    pub const fn new(declared: Declared) -> Self {
        Self(Function(declared, None))
    }
}

/// The arguments of one call, and the way back for its result.
pub struct Given<'a>(Source<'a>);

enum Source<'a> {
    /// Each has its parameter's type.
    Boxed(std::vec::IntoIter<Box<dyn Value>>),
    Asked {
        caller: &'a mut dyn Caller,
        parameters: &'static [Field],
        taken: usize,
    },
}

impl<'a> Given<'a> {
    pub(super) fn boxed(values: Values) -> Self {
        Given(Source::Boxed(values.into_iter()))
    }

    /// The caller gets the result, and the call returns a boxed `()`, which takes no memory.
    #[inline]
    pub(super) fn asking(parameters: &'static [Field], caller: &'a mut dyn Caller) -> Self {
        Given(Source::Asked { caller, parameters, taken: 0 })
    }

    #[inline]
    pub fn take<T: Parameter>(&mut self) -> Result<T> {
        let Source::Boxed(values) = &mut self.0 else { return T::filled(&mut |value| self.ask(value)) };
        let value = values.next().and_then(|value| <Box<dyn Any>>::downcast(value).ok());
        value.map(|value| *value).ok_or_else(|| error!(WrongType, "expected an argument of type {}", type_name::<T>()))
    }

    #[inline]
    fn ask(&mut self, value: &mut dyn Value) -> Result<()> {
        let Source::Asked { caller, parameters, taken } = &mut self.0 else { return Ok(()) };
        *taken += 1;
        caller.argument(*taken - 1, value).map_err(|cause| about(&parameters[*taken - 1], cause))
    }

    pub(super) fn take_all(&mut self) -> Result<Values> {
        match self.0 {
            Source::Boxed(ref mut values) => Ok(std::mem::take(values).collect()),
            Source::Asked { parameters, .. } => {
                let ask = |parameter: &Field| {
                    let mut value = new_value(parameter.ty())?;
                    self.ask(&mut *value).map(|()| value)
                };
                parameters.iter().map(ask).collect()
            }
        }
    }

    #[inline]
    fn answer<T: Value>(self, mut result: T) -> Result<Box<dyn Value>> {
        match self.0 {
            Source::Boxed(_) => Ok(Box::new(result)),
            Source::Asked { caller, .. } => caller.result(&mut result).map(|()| Box::new(()) as _),
        }
    }

    pub(super) fn answer_boxed(self, mut result: Box<dyn Value>) -> Result<Box<dyn Value>> {
        match self.0 {
            Source::Boxed(_) => Ok(result),
            Source::Asked { caller, .. } => caller.result(&mut *result).map(|()| Box::new(()) as _),
        }
    }
}

impl std::fmt::Debug for Given<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Given").finish_non_exhaustive()
    }
}

/// All that the output needs of the class, behind one bound, so that a wrong type is one error.
///
/// # Safety
/// `CLASS` must give the class of `Self`. An override is registered for that, and takes its object for a `Self`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a class", note = "mark the struct `#[uclass]`")]
pub unsafe trait Receiver {
    type Parent;
    const CLASS: fn() -> &'static Class;
    fn handle(callee: Callee) -> Result<Obj<Self>>;
    fn shared(callee: Callee) -> Result<Ref<Self>>;
    fn mutable(callee: Callee) -> Result<RefMut<Self>>;
}

// SAFETY: as `UClass` promises.
#[diagnostic::do_not_recommend]
unsafe impl<T: UClass> Receiver for T {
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
pub trait Parameter: Sized + 'static {
    const TYPE: &'static Type;
    fn erased(&self) -> &dyn Value;
    fn filled(fill: &mut dyn FnMut(&mut dyn Value) -> Result<()>) -> Result<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Reflect> Parameter for T {
    const TYPE: &'static Type = Type::of::<T>();

    #[inline]
    fn erased(&self) -> &dyn Value {
        self
    }

    #[inline]
    fn filled(fill: &mut dyn FnMut(&mut dyn Value) -> Result<()>) -> Result<T> {
        let mut value = default_of::<T>();
        fill(&mut value).map(|()| value)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the result of a `#[ufunction]`",
    label = "this type is not reflected",
    note = "return a type that can be a property, a `&str`, or a `Result` of one"
)]
pub trait Outcome {
    const TYPE: &'static Type;
    /// Gives `call` a place to `finish` into, and answers once that has ended its borrow. The place has no type, since an
    /// associated one would give a wrong result a second error.
    fn answer(given: Given<'_>, call: impl FnOnce(&mut dyn Any) -> Result<()>) -> Result<Box<dyn Value>>;
    fn finish(self, place: &mut dyn Any) -> Result<()>;
}

#[diagnostic::do_not_recommend]
impl<T: IntoValue> Outcome for T {
    const TYPE: &'static Type = Type::of::<T::Owned>();

    #[inline]
    fn answer(given: Given<'_>, call: impl FnOnce(&mut dyn Any) -> Result<()>) -> Result<Box<dyn Value>> {
        let mut place = None::<T::Owned>;
        call(&mut place)?;
        given.answer(place.expect("a call that succeeds has finished"))
    }

    #[inline]
    fn finish(self, place: &mut dyn Any) -> Result<()> {
        *place.downcast_mut().expect("`answer` has made the place") = Some(self.into_value());
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<T: IntoValue, E: Into<Box<dyn std::error::Error + Send + Sync>>> Outcome for Result<T, E> {
    const TYPE: &'static Type = <T as Outcome>::TYPE;

    #[inline]
    fn answer(given: Given<'_>, call: impl FnOnce(&mut dyn Any) -> Result<()>) -> Result<Box<dyn Value>> {
        <T as Outcome>::answer(given, call)
    }

    #[inline]
    fn finish(self, place: &mut dyn Any) -> Result<()> {
        // One of this library's errors keeps its kind.
        self.map_err(|cause| cause.into().downcast::<Error>().map_or_else(Error::other, |own| *own))?.finish(place)
    }
}
