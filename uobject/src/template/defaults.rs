//! Class default objects.

use std::cell::{Cell, RefCell};
use std::panic::Location;

use ahash::AHashMap;

use super::Request;
use super::assemble::{Rollback, construct_value, finish};
use super::lineage::existing_default;
use super::package::permanent_package;
use crate::change;
use crate::class::{Class, Links, UClass};
use crate::error::{Result, a, did_you_mean, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{ClassStorage, Heap, Hints, Naming, ObjectFlags, OnExit, Slot, Status, or_panic, with_heap};
use crate::reflect::{FieldFlags, Value, names_match};

/// Applies config to the value of an object that is being built, before its `post_init`.
pub(crate) type Configure = fn(Obj<Object>, &'static Class, &mut dyn Value);

#[derive(Default)]
struct Configuration {
    /// For each class default object.
    of_defaults: Cell<Option<Configure>>,
    /// For each other object that is given a name.
    of_named: Cell<Option<Configure>>,
    /// The config properties of each default object, before any config.
    unconfigured: RefCell<AHashMap<&'static Class, Vec<Box<dyn Value>>>>,
}

pub(crate) fn set_configure(of_defaults: Configure, of_named: Option<Configure>) {
    with_heap(|heap| {
        heap.local(|configuration: &Configuration| {
            configuration.of_defaults.set(Some(of_defaults));
            configuration.of_named.set(of_named);
        });
    });
}

/// The values that the config properties of a class have without config. They can be had once.
pub(crate) fn take_unconfigured(class: &'static Class) -> Vec<Box<dyn Value>> {
    with_heap(|heap| heap.local(|configuration: &Configuration| configuration.unconfigured.borrow_mut().remove(class)))
        .unwrap_or_default()
}

/// Whether an object of this class may get other values than its defaults for the name that it has.
pub(crate) fn is_configured_by_name(links: &Links) -> bool {
    with_heap(|heap| configure_named(heap, links).is_some())
}

#[inline]
pub(super) fn configure_named(heap: &Heap, links: &Links) -> Option<Configure> {
    (!links.copy_config.steps().is_empty())
        .then(|| heap.local(|configuration: &Configuration| configuration.of_named.get()))?
}

/// The default object of the class `T` in the current realm, built on first use.
///
/// New objects of the class start with its values, so editing it changes their defaults.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// default_object::<Actor>().borrow_mut().health = 75.0;
/// assert_eq!(new_object::<Actor>(None, "Wolf", None)?.borrow().health, 75.0);
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Panics
/// If a constructor fails. [`Class::default_object`] returns that error instead.
#[doc(alias = "GetDefault", alias = "GetMutableDefault", alias = "CDO")]
#[track_caller]
pub fn default_object<T: UClass>() -> Obj<T> {
    or_panic(T::static_class().default_object()).cast().unwrap_or_default()
}

impl Class {
    /// Like [`default_object`], without the panic, and for a class that may be chosen at run time.
    ///
    /// # Errors
    /// If a constructor fails, or needs this same default object.
    #[doc(alias = "GetDefaultObject")]
    pub fn default_object(&'static self) -> Result<Obj<Object>> {
        with_heap(|heap| default_of(heap, heap.storage(self)?).map(Slot::handle))
    }
}

#[inline(always)]
pub(crate) fn default_of<'h>(heap: &'h Heap, storage: &ClassStorage) -> Result<Slot<'h>> {
    heap.find(storage.default_object.get()).map_or_else(|| build_default_objects(heap, storage), Ok)
}

#[cold]
fn build_default_objects<'h>(heap: &'h Heap, storage: &ClassStorage) -> Result<Slot<'h>> {
    for &class in &storage.links.lineage {
        let storage = heap.storage(class)?;
        if heap.find(storage.default_object.get()).is_none() {
            // It stays, so no transaction records it.
            change::unrecorded(heap, || build_default_object(heap, storage))?;
        }
    }
    heap.resolve(storage.default_object.get())
}

fn build_default_object(heap: &Heap, storage: &ClassStorage) -> Result<()> {
    let class = storage.links.class;
    if storage.is_building_default.replace(true) {
        return Err(error!(
            Cycle,
            "building the default object of {class} needs {}: its constructor or subobjects lead back to it",
            a(class)
        ));
    }
    let _done = OnExit(|| storage.is_building_default.set(false));
    let package = permanent_package(heap, &class.declared.package_path())?;
    let name = free_default_name(heap, package, class)?;
    let slot = heap.register(storage, Some(package), Naming::Given(name), ObjectFlags::CLASS_DEFAULT_OBJECT)?;
    slot.set_status(Status::PERMANENT, true);
    let (object, request) = (slot.handle(), Request::new(class, Some(package.handle()), name, Location::caller()));
    let rollback = Rollback::new(heap, object, false);

    let mut writer = construct_value(heap, object, None, &request)?;
    check_swaps(heap, writer.slot())?;
    let config = class
        .properties()
        .iter()
        .zip(writer.value().children())
        .filter(|(field, _)| field.flags().contains(FieldFlags::CONFIG));
    let values = config.map(|(_, value)| value.to_boxed()).collect();
    let (_earlier, configure) = heap.local(|configuration: &Configuration| {
        (configuration.unconfigured.borrow_mut().insert(class, values), configuration.of_defaults.get())
    });
    if let Some(configure) = configure {
        configure(object, class, writer.value_mut());
    }
    writer.slot().set_hint(Hints::CONSTRUCTING, false);
    storage.default_object.set(object);
    drop(writer);

    finish(heap, object, None, None, false)?;
    rollback.complete()?.live_tree().for_each(Slot::mark_clean);
    Ok(())
}

/// Two modules of one crate may each have a class of this name.
fn free_default_name(heap: &Heap, package: Slot<'_>, class: &Class) -> Result<Name> {
    let mut name = Name::new(&format!("Default__{class}"))?;
    let mut taken = 0;
    while heap.find_named(Some(package), name).is_some() {
        taken += 1;
        name = Name::new(&format!("Default__{class}_{taken}"))?;
    }
    Ok(name)
}

/// Refuses a `subobject(name = …)` that no part answers to, which would silently do nothing.
fn check_swaps(heap: &Heap, default: Slot<'_>) -> Result<()> {
    let class = default.class();
    if class.declared.subobject_swaps.is_empty() {
        return Ok(());
    }
    // An ancestor may still have a part that this class leaves out.
    let defaults = class.lineage().iter().filter_map(|&ancestor| existing_default(heap, ancestor));
    let parts: Vec<_> = (defaults.chain([default]).flat_map(|default| default.inner()))
        .filter(|part| part.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT))
        .map(|part| part.name().to_string())
        .collect();
    let mut names = class.declared.subobject_swaps.iter().map(|swap| swap.name);
    match names.find(|name| !parts.iter().any(|part| names_match(name, part))) {
        Some(name) => {
            let hint = did_you_mean(name, parts.iter().map(String::as_str));
            Err(error!(NotFound, "{class} swaps the subobject `{name}`, which no parent class makes{hint}"))
        }
        None => Ok(()),
    }
}

/// Whether constructing gives the values of this class default object without copying them. A
/// new part starts from its own class's default object, so an edit to that one counts too.
#[inline(always)]
pub(super) fn matches_constructor(heap: &Heap, default: Slot<'_>) -> bool {
    #[inline(never)]
    fn are_parts_unedited(heap: &Heap, default: Slot<'_>) -> bool {
        default.live_tree().all(|part| existing_default(heap, part.class()).is_none_or(|own| own.is_clean()))
    }
    default.is_clean() && (!default.has_inner_objects() || are_parts_unedited(heap, default))
}
