//! Which functions each class has.

use std::sync::LazyLock;

use ahash::AHashMap;

use super::Function;
use super::private::Registration;
use crate::class::{Class, Role, Version};
use crate::error::{Result, did_you_mean, error};
use crate::reflect::names_match;

inventory::collect!(Registration);

/// The functions that `class` itself declares, sorted by name: link order must not show.
fn own_functions(class: &'static Class) -> &'static [&'static Function] {
    static BY_CLASS: LazyLock<AHashMap<&'static Class, Vec<&'static Function>>> = LazyLock::new(|| {
        let mut all: Vec<_> = inventory::iter::<Registration>().map(|registration| &registration.0).collect();
        all.sort_by_key(|function| function.name());
        let mut by_class = AHashMap::<_, Vec<_>>::new();
        all.into_iter().for_each(|function| by_class.entry(function.class()).or_default().push(function));
        by_class
    });
    match &class.links().version {
        Some(version) => made_functions(class, version),
        None => BY_CLASS.get(class).map_or(&[], Vec::as_slice),
    }
}

fn made_functions(class: &'static Class, version: &'static Version) -> &'static [&'static Function] {
    let all = version.functions.get_or_init(|| {
        let describe = |role: &'static Role| match role {
            Role::Function(signature) => Some(&*Box::leak(Box::new(Function::made(class, signature)))),
            _ => None,
        };
        Box::new(Vec::from_iter(version.description.roles.iter().filter_map(describe)))
    });
    all.downcast_ref::<Vec<&'static Function>>().expect("only this fills it")
}

/// The function of the most derived class that has one that `matches`.
fn nearest(class: &'static Class, matches: impl Fn(&Function) -> bool) -> Result<Option<&'static Function>> {
    for &ancestor in class.lineage().iter().rev() {
        let mut found = own_functions(ancestor).iter().copied().filter(|function| matches(function));
        match (found.next(), found.next()) {
            (None, _) => {}
            (only, None) => return Ok(only),
            (Some(first), Some(second)) => {
                return Err(error!(Ambiguous, "{ancestor} has both `{first}` and `{second}`; rename one of them"));
            }
        }
    }
    Ok(None)
}

fn try_find(class: &'static Class, name: &str) -> Result<Option<&'static Function>> {
    let named = |name: &str| nearest(class, |function| names_match(function.name(), name));
    if let Some(function) = named(name)? {
        return Ok(Some(function));
    }
    // An alias stands for a name, which a subclass may override without repeating the alias.
    nearest(class, |function| function.has_alias(name))?.map_or(Ok(None), |aliased| named(aliased.name()))
}

pub(crate) fn find_function(class: &'static Class, name: &str) -> Result<&'static Function> {
    try_find(class, name)?.ok_or_else(|| {
        let hint = did_you_mean(name, class.functions().map(Function::name));
        error!(NotFound, "{class} has no function `{name:.60}`{hint}")
    })
}

impl Class {
    /// The functions that its objects answer to, inherited ones included, sorted by name.
    pub fn functions(&'static self) -> impl Iterator<Item = &'static Function> {
        let mut functions: Vec<&Function> = Vec::new();
        for &class in self.lineage() {
            let own = own_functions(class);
            functions.retain(|inherited| !own.iter().any(|function| names_match(function.name(), inherited.name())));
            functions.extend(own);
        }
        functions.sort_by_key(|function| function.name());
        functions.into_iter()
    }

    /// The one function with this name or alias, matched without case and underscores.
    #[doc(alias = "FindFunctionByName")]
    pub fn function(&'static self, name: &str) -> Option<&'static Function> {
        try_find(self, name).ok()?
    }
}
