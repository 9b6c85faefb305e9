//! The closures of a realm's run-time classes, and what each is given.

use std::cell::RefCell;
use std::fmt;
use std::sync::atomic::Ordering;

use crate::call::arguments::fit_to_parameters;
use crate::call::private::Given;
use crate::call::receivers::Callee;
use crate::call::{Arguments, Caller, Function};
use crate::class::{Class, Closure};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::property::IntoValue;
use crate::realm::with_local;
use crate::reflect::{Reflect, Value};

pub(crate) struct Body {
    /// The function that it overrides, if that is compiled.
    pub compiled: Option<&'static Function>,
    pub run: Box<Run>,
}

type Run = dyn Fn(&mut Call<'_>) -> Result<()> + Send;

/// A class's closures stay borrowed while one of them runs.
#[derive(Default)]
struct Closures(elsa::FrozenVec<Box<OfClass>>);

type OfClass = (&'static Class, RefCell<Vec<Body>>);

impl Closures {
    #[inline]
    fn of(&self, class: &'static Class) -> Option<&RefCell<Vec<Body>>> {
        let (own, bodies) = self.0.get(class.made?.position.load(Ordering::Relaxed))?;
        (*own == class).then_some(bodies)
    }
}

pub(crate) fn is_closure_running(class: &'static Class) -> bool {
    with_local(|closures: &Closures| closures.of(class).is_some_and(|bodies| bodies.try_borrow_mut().is_err()))
}

/// Gives back those that the class had. None of them may be running.
pub(crate) fn replace_closures(class: &'static Class, new: Vec<Body>) -> Vec<Body> {
    with_local(|closures: &Closures| match closures.of(class) {
        Some(bodies) => bodies.replace(new),
        None => {
            class.made.inspect(|made| made.position.store(closures.0.len(), Ordering::Relaxed));
            closures.0.push(Box::new((class, RefCell::new(new))));
            Vec::new()
        }
    })
}

/// A typed call does not know its `function`.
#[inline]
pub(in crate::call) fn run(
    Closure { class, position }: Closure,
    function: Option<&'static Function>,
    this: Obj<Object>,
    arguments: &[&dyn Value],
    result: &mut dyn Value,
) -> Result<()> {
    with_local(|closures: &Closures| {
        let bodies = closures.of(class).map(RefCell::borrow);
        let body = bodies.as_ref().and_then(|bodies| bodies.get(position));
        let Some((body, function)) = body.and_then(|body| Some((body, function.or(body.compiled)?))) else {
            return Err(error!(
                WrongRealm,
                "the class {class} belongs to another realm, or to one that is being dropped"
            ));
        };
        (body.run)(&mut Call { this, class, function, arguments, result })
    })
}

/// One call of a function or an override of a run-time class.
///
/// The closure reaches its object through [`this`](Self::this). If the call comes from Rust, it can borrow the object as
/// the virtual method's receiver can.
pub struct Call<'a> {
    this: Obj<Object>,
    /// The class whose closure is running.
    class: &'static Class,
    function: &'static Function,
    arguments: &'a [&'a dyn Value],
    result: &'a mut dyn Value,
}

impl<'a> Call<'a> {
    /// The object.
    #[inline]
    pub fn this(&self) -> Obj<Object> {
        self.this
    }

    /// The function that was called.
    #[inline]
    pub fn function(&self) -> &'static Function {
        self.function
    }

    /// The arguments, each of its parameter's type.
    #[inline]
    pub fn arguments(&self) -> &'a [&'a dyn Value] {
        self.arguments
    }

    /// A copy of the argument at `position`, converted as by [`Obj::get`].
    ///
    /// # Errors
    /// If there is none, or it does not convert.
    #[inline]
    pub fn argument<T: Reflect>(&self, position: usize) -> Result<T> {
        self.arguments.get(position).ok_or_else(|| error!(OutOfRange, "there is no argument {position}"))?.get()
    }

    /// The result. It starts as the default of its type.
    #[inline]
    pub fn result(&mut self) -> &mut dyn Value {
        self.result
    }

    /// Sets the result, converted as by [`Obj::set`].
    ///
    /// # Errors
    /// If it does not convert.
    #[inline]
    pub fn set_result(&mut self, value: impl IntoValue) -> Result<()> {
        self.result.set(value).map_err(|cause| cause.context("its result"))
    }

    /// Runs the body that the parent class has, with the same arguments, and makes its result this call's.
    ///
    /// # Errors
    /// If the parent has no such function, or that fails.
    #[doc(alias = "Super")]
    pub fn call_parent(&mut self) -> Result<()> {
        let callee = self.parent()?;
        self.function.invoke(callee, Given::asking(self.function.parameters(), &mut Relay(self))).map(drop)
    }

    /// Like [`call_parent`](Self::call_parent), with other arguments.
    ///
    /// # Errors
    /// As for [`call_parent`](Self::call_parent), and if an argument does not fit.
    pub fn call_parent_with(&mut self, arguments: impl Arguments) -> Result<()> {
        let values = fit_to_parameters(self.function, arguments.into_values())?;
        self.result.swap(&mut *self.function.invoke(self.parent()?, Given::boxed(values))?)
    }

    fn parent(&self) -> Result<Callee> {
        let parent = self.class.parent().filter(|parent| parent.derives_from(self.function.class()));
        let overrides_nothing = || error!(NotFound, "`{}` overrides nothing", self.function.name());
        Callee::of(self.this)?.as_class(parent.ok_or_else(overrides_nothing)?)
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Call").field(self.function).field(&self.this).field(&self.arguments).finish()
    }
}

struct Relay<'c, 'a>(&'c mut Call<'a>);

impl Caller for Relay<'_, '_> {
    fn argument(&mut self, position: usize, value: &mut dyn Value) -> Result<()> {
        value.assign(self.0.arguments[position])
    }

    fn result(&mut self, value: &mut dyn Value) -> Result<()> {
        self.0.result.swap(value)
    }
}
