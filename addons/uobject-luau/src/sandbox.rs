//! What scripts may see and use up.

use std::time::Duration;

use uobject::reflect::{Meta, MetaValue, Reflect, Type};
use uobject::{Class, Function, Package, UClass};

/// The limits of [`Scripts`](crate::Scripts), and what is hidden from them.
///
/// ```
/// # use uobject::prelude::*;
/// # use uobject_luau::{Sandbox, Scripts, Work};
/// # #[uclass] struct Account {}
/// let scripts = Scripts::with_sandbox(Sandbox::new().work(Work::Steps(100_000)).hide_class::<Account>())?;
/// assert!(scripts.eval::<()>("Account.new()").is_err());
/// # uobject::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "pass it to `Scripts::with_sandbox`"]
pub struct Sandbox {
    pub(crate) memory: usize,
    pub(crate) objects: usize,
    pub(crate) work: Work,
    pub(crate) types: Vec<&'static Type>,
    hidden_classes: Vec<&'static Class>,
    hidden_functions: Vec<(&'static Class, &'static str)>,
}

/// How much one call into the scripts may do, with all that it calls in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Work {
    /// A span of the clock's time, which another thread watches. It does not slow scripts down.
    Time(Duration),
    /// A number of calls, returns and turns of loops. It stops a script at the same point on every machine.
    Steps(u64),
}

impl Default for Sandbox {
    fn default() -> Self {
        Sandbox {
            memory: 64 << 20,
            objects: 100_000,
            work: Work::Time(Duration::from_secs(1)),
            types: Vec::new(),
            hidden_classes: vec![Package::static_class()],
            hidden_functions: Vec::new(),
        }
    }
}

impl Sandbox {
    /// 64 MiB of memory, 100,000 objects and one second for each call.
    pub fn new() -> Self {
        Self::default()
    }

    /// The bytes that Luau's heap may take, and also that one call may store in objects.
    pub fn memory(self, bytes: usize) -> Self {
        // To Luau, 0 means no limit.
        Sandbox { memory: bytes.max(1), ..self }
    }

    /// How many objects that scripts have created may be alive at once.
    pub fn objects(self, objects: usize) -> Self {
        Sandbox { objects, ..self }
    }

    /// How much each call may do.
    pub fn work(self, work: Work) -> Self {
        Sandbox { work, ..self }
    }

    /// Hides a class and its subclasses, as `meta(script_hidden)` does. Scripts can only pass their objects on.
    pub fn hide_class<T: UClass>(mut self) -> Self {
        self.hidden_classes.push(T::static_class());
        self
    }

    /// Hides a function of a class and its subclasses, as `meta(script_hidden)` does.
    ///
    /// # Panics
    /// If the class has no such function, since a misspelt name would leave the function open.
    #[track_caller]
    pub fn hide_function<T: UClass>(mut self, name: &str) -> Self {
        let class = T::static_class();
        let Some(function) = class.function(name) else { panic!("{class} has no function `{name}` to hide") };
        self.hidden_functions.push((class, function.name()));
        self
    }

    /// Lets scripts declare properties of a type that no class uses.
    pub fn add_type<T: Reflect>(mut self) -> Self {
        self.types.push(Type::of::<T>());
        self
    }

    pub(crate) fn shows_class(&self, class: &'static Class) -> bool {
        !class.lineage().iter().any(|it| self.hidden_classes.contains(it) || is_hidden(it.meta()))
    }

    /// A subclass's function of the same name does not bring a hidden one back.
    pub(crate) fn shows_function(&self, class: &'static Class, function: &Function) -> bool {
        let name = function.name();
        self.shows_class(class)
            && !self.hidden_functions.iter().any(|&(owner, hidden)| hidden == name && class.derives_from(owner))
            && !class.lineage().iter().filter_map(|it| it.function(name)).any(|it| is_hidden(it.meta()))
    }

    pub(crate) fn functions(&self, class: &'static Class) -> impl Iterator<Item = &'static Function> {
        class.functions().filter(move |function| self.shows_function(class, function))
    }

    pub(crate) fn classes(&self) -> impl Iterator<Item = &'static Class> {
        uobject::classes().filter(|&class| self.shows_class(class))
    }
}

pub(crate) fn is_hidden(meta: &Meta) -> bool {
    meta.get("script_hidden") == Some(MetaValue::Bool(true))
}
