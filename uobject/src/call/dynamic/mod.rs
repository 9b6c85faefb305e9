//! Calls that reach an override which is a closure over dynamic values.

use super::arguments::Values;
use super::{Function, This};
use crate::class::{DynamicOverride, Virtual, VirtualTable};
use crate::error::{Error, Result, error};
use crate::handle::{Obj, Object};
use crate::reflect::layout::default_of;
use crate::reflect::{Reflect, Value};

impl Function {
    /// Makes `run` an override of this function, for a subclass's `dynamic_overrides`.
    #[cfg_attr(not(test), expect(dead_code, reason = "compiled classes have none"))]
    pub(crate) fn override_with(
        &self,
        run: impl Fn(Obj<Object>, Values) -> Result<Box<dyn Value>> + Send + Sync + 'static,
    ) -> Result<DynamicOverride> {
        let method = self.0.method.ok_or_else(|| error!(NotAllowed, "`{self:?}` is not marked `#[uvirtual]`"))?;
        Ok(DynamicOverride { method, run: Box::new(run) })
    }
}

/// What a typed call returns when it has reached a dynamic override.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the result of a method that is both `#[uvirtual]` and `#[ufunction]`",
    label = "an override that is made at run time could not return this",
    note = "return a type that can be a property, or a `Result` of one whose error has `From<uobject::Error>`"
)]
#[doc(hidden)]
pub trait Answer: Sized {
    fn from_dynamic(outcome: Result<Box<dyn Value>>, blame: &dyn Fn(Error) -> Error) -> Self;
}

/// The signature leaves no way to return an error, and a script's mistake must not end the program.
#[diagnostic::do_not_recommend]
impl<T: Reflect> Answer for T {
    fn from_dynamic(outcome: Result<Box<dyn Value>>, blame: &dyn Fn(Error) -> Error) -> T {
        Result::<T>::from_dynamic(outcome, blame).unwrap_or_else(|cause| {
            tracing::error!("an override failed, so the call gives its result's default: {cause}");
            default_of()
        })
    }
}

#[diagnostic::do_not_recommend]
impl<T: Reflect, E: From<Error>> Answer for Result<T, E> {
    fn from_dynamic(outcome: Result<Box<dyn Value>>, blame: &dyn Fn(Error) -> Error) -> Self {
        let typed = outcome.and_then(|value| value.get().map_err(|cause| cause.context("its result")));
        typed.map_err(|cause| blame(cause).into())
    }
}

/// The receiver of a typed call, which lets a dynamic override borrow the object as it may itself.
#[doc(hidden)]
pub trait ToDynamic {
    fn call_dynamic<R: Answer>(self, method: &Virtual, arguments: Values) -> R;
}

impl ToDynamic for &This<Object> {
    fn call_dynamic<R: Answer>(self, method: &Virtual, arguments: Values) -> R {
        let dynamic = override_in(self.table(), method);
        answer(self.handle(), method, self.share(|object| (dynamic.run)(object, arguments)))
    }
}

impl ToDynamic for &mut This<Object> {
    fn call_dynamic<R: Answer>(self, method: &Virtual, arguments: Values) -> R {
        let dynamic = override_in(self.table(), method);
        answer(self.handle(), method, self.lend(|object| (dynamic.run)(object, arguments)))
    }
}

/// A compiled class has no dynamic parent, so a typed call that gets here went by the object's own table.
fn override_in(table: &VirtualTable, method: &Virtual) -> &'static DynamicOverride {
    method.dynamic_in(table).expect("the table has led here")
}

fn answer<R: Answer>(object: Obj<Object>, method: &Virtual, outcome: Result<Box<dyn Value>>) -> R {
    R::from_dynamic(outcome, &|cause| object.blame(cause.context(format!("`{}`", method.name()))))
}

#[cfg(test)]
mod tests;
