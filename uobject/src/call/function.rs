//! A method that can be listed, and called by name.

use std::fmt;

use super::arguments::{Arguments, Values, fit_to_parameters};
use super::private::{Declared, Given};
use super::receivers::Callee;
use super::registry::find_function;
use crate::class::{Class, Closure, Signature, UClass, Virtual};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::property::new_value;
use crate::reflect::{Field, Meta, Type, Value, names_match};

/// The description of a `#[ufunction]` method, or of a function of a run-time class. `Display` prints its signature.
#[doc(alias = "UFunction")]
pub struct Function(pub(super) Declared, pub(super) Option<(&'static Class, &'static Signature)>);

impl Function {
    /// A function of a run-time class.
    pub(super) fn made(class: &'static Class, signature: &'static Signature) -> Function {
        let &Signature { name, parameters, result, meta } = signature;
        let invoke = |_, _: Given<'_>| Err(error!(NotFound, "the class has been redefined, and no longer has it"));
        let declared = Declared {
            name,
            aliases: &[],
            class: Object::static_class,
            parameters,
            result,
            meta,
            method: None,
            invoke,
        };
        Function(declared, Some((class, signature)))
    }

    pub(crate) fn method(&self) -> Option<&'static Virtual> {
        self.0.method
    }

    /// The name that it is called by.
    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// Other names that find it, such as those that it had before.
    pub fn aliases(&self) -> &'static [&'static str] {
        self.0.aliases
    }

    /// The class whose `impl` block it is in. For a virtual method, that is the one with the `#[uvirtual]`.
    pub fn class(&self) -> &'static Class {
        self.1.map_or_else(self.0.class, |(class, _)| class)
    }

    /// The parameters after the receiver. One that borrows, such as `&str`, has the owned type.
    pub fn parameters(&self) -> &'static [Field] {
        self.0.parameters
    }

    /// The type that it returns: `()` for nothing, and `T` for a `Result<T, E>`.
    pub fn result(&self) -> &'static Type {
        self.0.result
    }

    /// Its doc comment and `meta(…)` entries.
    pub fn meta(&self) -> &Meta {
        &self.0.meta
    }

    /// Whether it is marked `#[uvirtual]`, or belongs to a run-time class.
    pub fn is_virtual(&self) -> bool {
        self.0.method.is_some() || self.1.is_some()
    }

    /// Gives each argument its parameter's type as [`Obj::call`] does, without making the call.
    ///
    /// # Errors
    /// If an argument is missing or does not fit, or there are too many.
    pub fn fit_arguments(&self, arguments: impl Arguments) -> Result<Vec<Box<dyn Value>>> {
        fit_to_parameters(self, arguments.into_values())
    }

    pub(super) fn has_alias(&self, name: &str) -> bool {
        self.aliases().iter().any(|alias| names_match(alias, name))
    }

    /// The closure that is its most derived body in the callee's class.
    #[inline]
    fn closure_for(&self, callee: Callee) -> Option<Closure> {
        let version = callee.class().links().version.as_ref()?;
        let Some((_, own)) = self.1 else { return self.0.method?.dynamic_in(callee.table()) };
        // This may describe the function as an earlier version had it. Equal names are one lasting text.
        let (present, closure) = version.closures.iter().find(|(other, _)| std::ptr::eq(other.name, own.name))?;
        let types =
            |signature: &'static Signature| signature.parameters.iter().map(Field::ty).chain([signature.result]);
        (std::ptr::eq(*present, own) || types(present).eq(types(own))).then_some(*closure)
    }

    #[inline]
    pub(super) fn invoke(&'static self, callee: Callee, given: Given<'_>) -> Result<Box<dyn Value>> {
        match self.closure_for(callee) {
            Some(closure) => self.invoke_closure(closure, callee.object(), given),
            None => (self.0.invoke)(callee, given),
        }
    }

    fn invoke_closure(
        &'static self,
        closure: Closure,
        this: Obj<Object>,
        mut given: Given<'_>,
    ) -> Result<Box<dyn Value>> {
        let (values, mut result) = (given.take_all()?, new_value(self.result())?);
        let arguments = Vec::from_iter(values.iter().map(|value| &**value));
        super::dynamic::run(closure, Some(self), this, &arguments, &mut *result)?;
        given.answer_boxed(result)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{self}", self.class())
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<_> = self.parameters().iter().map(|it| format!("{}: {}", it.name(), it.ty())).collect();
        write!(f, "{}({})", self.name(), parameters.join(", "))?;
        if self.result() == Type::of::<()>() { Ok(()) } else { write!(f, " -> {}", self.result()) }
    }
}

/// Finds a function in the object's own class, and calls it with what `prepare` gives.
pub(super) fn call_with(
    object: Obj<Object>,
    name: &str,
    prepare: impl FnOnce(&Function) -> Result<Values>,
) -> Result<Box<dyn Value>> {
    let callee = Callee::of(object)?;
    let function = find_function(callee.class(), name).map_err(|cause| object.blame(cause))?;
    prepare(function)
        .and_then(|values| function.invoke(callee, Given::boxed(values)))
        .map_err(|cause| object.blame(cause.context(format!("`{function}`"))))
}

/// # Calls by name
impl<T: ?Sized> Obj<T> {
    /// Calls the `#[ufunction]` of this name in the object's own class, or its nearest ancestor.
    ///
    /// `arguments` is a tuple, such as `()` or `(10, "potion")`. Each converts as for
    /// [`set`](Self::set), and optional ones at the end may be left out. Read the result with
    /// [`get`](crate::reflect::Value#method.get).
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// #[uclass]
    /// struct Purse {
    ///     gold: u32,
    /// }
    ///
    /// #[ufunctions]
    /// impl Purse {
    ///     #[ufunction]
    ///     fn earn(&mut self, gold: u32) -> u32 {
    ///         self.gold += gold;
    ///         self.gold
    ///     }
    /// }
    ///
    /// let purse = new_object::<Purse>(None, "Purse", None)?;
    /// assert_eq!(purse.call("earn", (30,))?.get::<u32>()?, 30);
    /// assert_eq!(purse.call_text("earn 12")?, "42");
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// If there is no such function, an argument does not fit, the object is dead or a borrow is in
    /// the way, or the function itself returns an error.
    #[doc(alias = "ProcessEvent")]
    pub fn call(&self, name: &str, arguments: impl Arguments) -> Result<Box<dyn Value>> {
        call_with(self.erase(), name, |function| fit_to_parameters(function, arguments.into_values()))
    }
}
