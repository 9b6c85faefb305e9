//! Typed calls that reach an override which is a closure over dynamic values.

mod closures;

pub use closures::Call;
pub(super) use closures::run;
pub(crate) use closures::{Body, is_closure_running, replace_closures};

use super::This;
use crate::class::{Closure, Virtual, VirtualTable};
use crate::error::{Error, Result};
use crate::handle::{Obj, Object};
use crate::reflect::layout::default_of;
use crate::reflect::{Reflect, Value};

/// What a typed call returns when it has reached a dynamic override.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the result of a method that is both `#[uvirtual]` and `#[ufunction]`",
    label = "an override that is made at run time could not return this",
    note = "return a type that can be a property, or a `Result` of one whose error has `From<uobject::Error>`"
)]
#[doc(hidden)]
pub trait Answer: Sized {
    fn from_dynamic(fill: &mut dyn FnMut(&mut dyn Value) -> Result<()>) -> Self;
}

/// The signature leaves no way to return an error, and a script's mistake must not end the program.
#[diagnostic::do_not_recommend]
impl<T: Reflect> Answer for T {
    #[inline]
    fn from_dynamic(fill: &mut dyn FnMut(&mut dyn Value) -> Result<()>) -> T {
        Result::<T>::from_dynamic(fill).unwrap_or_else(|cause| {
            report(&cause);
            default_of()
        })
    }
}

#[diagnostic::do_not_recommend]
impl<T: Reflect, E: From<Error>> Answer for Result<T, E> {
    #[inline]
    fn from_dynamic(fill: &mut dyn FnMut(&mut dyn Value) -> Result<()>) -> Self {
        let mut result = default_of::<T>();
        fill(&mut result)?;
        Ok(result)
    }
}

#[cold]
fn report(cause: &Error) {
    tracing::error!("an override failed, so the call gives its result's default: {cause}");
}

/// The receiver of a typed call, which lets a dynamic override borrow the object as it may itself.
#[doc(hidden)]
pub trait ToDynamic {
    fn call_dynamic<R: Answer>(self, method: &Virtual, arguments: &[&dyn Value]) -> R;
}

impl ToDynamic for &This<Object> {
    fn call_dynamic<R: Answer>(self, method: &Virtual, arguments: &[&dyn Value]) -> R {
        R::from_dynamic(&mut |result| call_shared(self, method, arguments, result))
    }
}

impl ToDynamic for &mut This<Object> {
    fn call_dynamic<R: Answer>(self, method: &Virtual, arguments: &[&dyn Value]) -> R {
        R::from_dynamic(&mut |result| call_lent(self, method, arguments, result))
    }
}

fn call_shared(this: &This<Object>, method: &Virtual, arguments: &[&dyn Value], result: &mut dyn Value) -> Result<()> {
    let closure = override_in(this.table(), method);
    let outcome = this.share(|object| run(closure, None, object, arguments, result));
    outcome.map_err(|cause| blame(this.handle(), method, cause))
}

fn call_lent(
    this: &mut This<Object>,
    method: &Virtual,
    arguments: &[&dyn Value],
    result: &mut dyn Value,
) -> Result<()> {
    let closure = override_in(this.table(), method);
    let outcome = this.lend_to_closure(|object| run(closure, None, object, arguments, result));
    outcome.map_err(|cause| blame(this.handle(), method, cause))
}

/// A compiled class has no dynamic parent, so a typed call that gets here went by the object's own table.
#[inline]
fn override_in(table: &VirtualTable, method: &Virtual) -> Closure {
    method.dynamic_in(table).expect("the table has led here")
}

#[cold]
fn blame(object: Obj<Object>, method: &Virtual, cause: Error) -> Error {
    object.blame(cause.context(format!("`{}`", method.name())))
}
