//! Calls whose arguments and result are never boxed.

use super::Function;
use super::private::Given;
use super::receivers::Callee;
use crate::class::Class;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::reflect::Value;

/// The other side of [`Function::call_with`], such as a script's stack: it gives the arguments and takes the result.
pub trait Caller {
    /// Sets the argument at `position`. `value` has the parameter's type, and starts as that type's default.
    ///
    /// It is asked for each parameter in order, before the object is borrowed.
    ///
    /// # Errors
    /// An error ends the call before the function runs.
    fn argument(&mut self, position: usize, value: &mut dyn Value) -> Result<()>;

    /// Takes the result, once the object is no longer borrowed.
    ///
    /// # Errors
    /// An error becomes that of the call.
    fn result(&mut self, value: &mut dyn Value) -> Result<()>;
}

impl Function {
    /// Calls it on `object`, and so reaches the most derived override. A call of compiled code allocates nothing.
    ///
    /// # Errors
    /// As for [`Obj::call`], if the object's class lacks the function, and if `caller` fails.
    #[inline]
    pub fn call_with(&'static self, object: Obj<Object>, caller: &mut dyn Caller) -> Result<()> {
        self.call_on(Callee::of(object)?, caller)
    }

    /// Like [`call_with`](Self::call_with), but runs the body that `class` has: a script's `super`.
    ///
    /// # Errors
    /// As for [`call_with`](Self::call_with), and if `class` is neither the object's nor an ancestor of that.
    pub fn call_as(&'static self, class: &'static Class, object: Obj<Object>, caller: &mut dyn Caller) -> Result<()> {
        self.call_on(Callee::of(object)?.as_class(class)?, caller)
    }

    #[inline]
    fn call_on(&'static self, callee: Callee, caller: &mut dyn Caller) -> Result<()> {
        let outcome = match callee.class().derives_from(self.class()) {
            true => self.invoke(callee, Given::asking(self.parameters(), caller)).map(drop),
            false => Err(error!(WrongType, "{} does not derive from {}", callee.class(), self.class())),
        };
        outcome.map_err(|cause| callee.object().blame(cause.context(format!("`{self}`"))))
    }
}
