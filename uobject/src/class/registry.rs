//! The compiled classes and those of each realm, by name and by path.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use ahash::{AHashMap, AHashSet};
use parking_lot::RwLock;

use super::{Class, Registration};
use crate::error::{Result, did_you_mean, error};

inventory::collect!(Registration);

#[derive(Default)]
struct Registry {
    known: AHashSet<&'static Class>,
    /// By lower-case name and path.
    current: AHashMap<String, Vec<&'static Class>>,
    former: AHashMap<String, Vec<&'static Class>>,
}

static REGISTRY: LazyLock<RwLock<Registry>> = LazyLock::new(|| {
    let mut registry = Registry::default();
    inventory::iter::<Registration>.into_iter().for_each(|registration| registry.add((registration.0)()));
    RwLock::new(registry)
});

/// The run-time classes, by the id of their realm.
static OF_REALMS: LazyLock<RwLock<AHashMap<u64, Registry>>> = LazyLock::new(RwLock::default);
/// Gives the id of the current realm without locking it. It is set once there is a run-time class.
static CURRENT_REALM: OnceLock<fn() -> u64> = OnceLock::new();

pub(crate) fn add_to_realm(class: &'static Class, realm: u64, current_realm: fn() -> u64) {
    CURRENT_REALM.get_or_init(|| current_realm);
    OF_REALMS.write().entry(realm).or_default().add(class);
}

pub(crate) fn forget_realm(realm: u64) {
    OF_REALMS.write().remove(&realm);
}

fn in_current_realm(look: impl FnOnce(&Registry) -> Vec<&'static Class>) -> Vec<&'static Class> {
    let realm = CURRENT_REALM.get().map(|current| current());
    realm.and_then(|realm| OF_REALMS.read().get(&realm).map(look)).unwrap_or_default()
}

/// Whether any class has this path, now or as an alias.
pub(crate) fn has_class_at(path: &str) -> bool {
    !matches(path).is_empty()
}

impl Registry {
    fn find(&self, key: &str) -> Vec<&'static Class> {
        self.current.get(key).or_else(|| self.former.get(key)).cloned().unwrap_or_default()
    }

    fn add(&mut self, class: &'static Class) {
        if !self.known.insert(class) {
            return;
        }
        for key in [class.name(), &class.declared.path()] {
            self.current.entry(key.to_ascii_lowercase()).or_default().push(class);
        }
        let package = class.declared.package_path();
        let paths =
            class.aliases().iter().filter(|alias| !alias.starts_with('/')).map(|alias| format!("{package}.{alias}"));
        for key in class.aliases().iter().map(|&alias| alias.to_owned()).chain(paths) {
            self.former.entry(key.to_ascii_lowercase()).or_default().push(class);
        }
    }
}

/// Adds a class on its first use, in case the linker dropped its submission, and gives its id.
pub(super) fn enrol(class: &'static Class) -> usize {
    REGISTRY.write().add(class);
    next_id()
}

pub(super) fn next_id() -> usize {
    static LINKED: AtomicUsize = AtomicUsize::new(0);
    LINKED.fetch_add(1, Ordering::Relaxed)
}

/// All compiled classes and the current realm's [run-time ones](crate::runtime), sorted by path.
pub fn classes() -> impl Iterator<Item = &'static Class> {
    let mut all: Vec<_> = REGISTRY.read().known.iter().copied().collect();
    all.extend(in_current_realm(|registry| registry.known.iter().copied().collect()));
    all.sort_by_cached_key(|class| (class.declared.path(), class.declared.module));
    all.into_iter()
}

/// The class with this name, path or alias, without regard to case. A compiled class goes before a run-time one.
///
/// Gives `None` also if several classes match; [`try_find_class`] says which.
///
/// ```
/// # use uobject::prelude::*;
/// #[uclass(path = "/Script/MyGame.Goblin")]
/// struct Goblin {}
///
/// assert_eq!(find_class("goblin"), Some(Goblin::static_class()));
/// assert_eq!(find_class("/Script/MyGame.Goblin"), find_class("Goblin"));
/// ```
#[doc(alias = "FindClass")]
pub fn find_class(name_or_path: &str) -> Option<&'static Class> {
    match matches(name_or_path)[..] {
        [class] => Some(class),
        _ => None,
    }
}

/// Like [`find_class`], with the reason for a miss.
///
/// # Errors
/// `NotFound` with the nearest name, or `Ambiguous` with every class that matches.
pub fn try_find_class(name_or_path: &str) -> Result<&'static Class> {
    match &matches(name_or_path)[..] {
        [class] => Ok(class),
        [] => Err(error!(NotFound, "there is no class `{name_or_path:.200}`{}", hints(name_or_path))),
        several => {
            let mut listed: Vec<_> =
                several.iter().map(|class| format!("{class:?} (in {})", class.declared.module)).collect();
            listed.sort();
            let listed = listed.join(" and ");
            Err(error!(
                Ambiguous,
                "`{name_or_path}` matches {listed}; use a full path, or set one with `#[uclass(path = …)]`"
            ))
        }
    }
}

/// How to link a crate of which no class is known, and the nearest class that is.
fn hints(missing: &str) -> String {
    let (package, name) = missing.rsplit_once('.').unwrap_or(("", missing));
    let nearest = match matches(name).iter().map(|class| class.path()).min() {
        Some(path) => format!("; did you mean `{path}`?"),
        None => did_you_mean(name, classes().map(Class::name)),
    };
    let is_linked = classes().any(|class| class.declared.package_path().eq_ignore_ascii_case(package));
    let owner = match package.strip_prefix("/Script/") {
        Some(owner) if !is_linked => owner,
        _ if nearest.is_empty() && !is_linked => "that_crate",
        _ => return nearest,
    };
    format!("; if its crate is never mentioned, link it with `use {owner:.100} as _;`{nearest}")
}

fn matches(name_or_path: &str) -> Vec<&'static Class> {
    let key = name_or_path.to_ascii_lowercase();
    let compiled = REGISTRY.read().find(&key);
    if compiled.is_empty() { in_current_realm(|registry| registry.find(&key)) } else { compiled }
}
