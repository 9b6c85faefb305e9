//! Class default objects, and the archetype that each object's values are compared with.

use std::panic::Location;

use super::assemble::Rollback;
use super::{InstancingGraph, Request};
use crate::class::{Class, UClass};
use crate::error::{Result, a, did_you_mean, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::object::{
    ContentsCache, Heap, Hints, Naming, ObjectFlags, OnExit, Remap, Slot, Status, Stock, or_panic, with_heap,
};
use crate::reflect::{FieldFlags, Value, names_match};

/// The default object of the class `T` in the current realm, built on first use.
///
/// New objects of the class start with its values, so editing it changes their defaults.
///
/// # Panics
/// If a constructor fails.
#[doc(alias = "GetDefault", alias = "GetMutableDefault", alias = "CDO")]
#[track_caller]
pub fn default_object<T: UClass>() -> Obj<T> {
    or_panic(try_default_object())
}

/// Like [`default_object`], without the panic.
///
/// # Errors
/// If a constructor fails, or needs this same default object.
pub fn try_default_object<T: UClass>() -> Result<Obj<T>> {
    Ok(T::static_class().default_object()?.cast().unwrap_or_default())
}

impl Class {
    /// Like [`try_default_object`], for a class that is chosen at run time.
    ///
    /// # Errors
    /// If a constructor fails, or needs this same default object.
    #[doc(alias = "GetDefaultObject")]
    pub fn default_object(&'static self) -> Result<Obj<Object>> {
        with_heap(|heap| heap.default_object(heap.stock(self)?).map(Slot::handle))
    }
}

impl<T: ?Sized> Obj<T> {
    /// The object that this one's values follow and are saved against: the `ARCHETYPE` template it
    /// was made from; for a default subobject, its namesake in the outer's archetype; for a class
    /// default object, the parent class's; and else its class's default object.
    #[doc(alias = "GetArchetype")]
    pub fn archetype(&self) -> Option<Obj<Object>> {
        with_heap(|heap| heap.archetype(heap.find(self.erase())?).map(Slot::handle))
    }
}

impl Heap {
    #[inline]
    pub fn default_object(&self, stock: &Stock) -> Result<Slot<'_>> {
        self.find(stock.default_object.get()).map_or_else(|| self.build_default_objects(stock), Ok)
    }

    #[cold]
    fn build_default_objects(&self, stock: &Stock) -> Result<Slot<'_>> {
        for &class in &stock.links.lineage {
            let stock = self.stock(class)?;
            if self.find(stock.default_object.get()).is_none() {
                self.build_default_object(stock)?;
            }
        }
        self.resolve(stock.default_object.get())
    }

    fn build_default_object(&self, stock: &Stock) -> Result<()> {
        let class = stock.links.class;
        if stock.is_building_default.replace(true) {
            return Err(error!(
                Cycle,
                "building the default object of {class} needs {}: its constructor or subobjects lead back to it",
                a(class)
            ));
        }
        let _done = OnExit(|| stock.is_building_default.set(false));
        let package = self.permanent_package(&class.declared.package_path())?;
        let name = self.free_default_name(package, class)?;
        let slot = self.register(stock, Some(package), Naming::Given(name), ObjectFlags::CLASS_DEFAULT_OBJECT)?;
        slot.set_status(Status::PERMANENT, true);
        let (object, request) = (slot.handle(), Request::new(class, Some(package.handle()), name, Location::caller()));
        let rollback = Rollback::new(self, object, false);

        let mut writer = self.construct_value(object, None, &request)?;
        self.check_swaps(writer.slot())?;
        let values = class.properties().iter().zip(writer.value().children()).enumerate();
        let config = values.filter(|(_, (field, _))| field.flags().contains(FieldFlags::CONFIG));
        stock.unconfigured.replace(config.map(|(index, (_, value))| (index, value.to_boxed())).collect());
        if let Some(configure) = self.configure_default.get() {
            configure(object, class, writer.value_mut());
        }
        writer.slot().set_hint(Hints::CONSTRUCTING, false);
        stock.default_object.set(object);
        drop(writer);

        self.finish(&[object], &InstancingGraph::new(), false)?;
        self.mark_clean(rollback.complete()?);
        Ok(())
    }

    /// Two modules of one crate may each have a class of this name.
    fn free_default_name(&self, package: Slot<'_>, class: &Class) -> Result<Name> {
        let mut name = Name::new(&format!("Default__{class}"))?;
        let mut taken = 0;
        while self.find_named(Some(package), name).is_some() {
            taken += 1;
            name = Name::new(&format!("Default__{class}_{taken}"))?;
        }
        Ok(name)
    }

    /// Refuses a `subobject(name = …)` that no part answers to, which would silently do nothing.
    fn check_swaps(&self, default: Slot<'_>) -> Result<()> {
        let class = default.class();
        if class.declared.subobject_swaps.is_empty() {
            return Ok(());
        }
        // An ancestor may still have a part that this class leaves out.
        let defaults = class.lineage().iter().filter_map(|&ancestor| self.existing_default(ancestor));
        let parts: Vec<_> = (defaults.chain([default]).flat_map(|default| self.inner_slots(default)))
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
    pub(super) fn matches_constructor(&self, default: Slot<'_>) -> bool {
        let is_unedited = |part: Slot<'_>| self.existing_default(part.class()).is_none_or(|own| self.is_clean(own));
        self.is_clean(default) && (!default.has_inner_objects() || self.live_tree(default).all(is_unedited))
    }

    fn existing_default(&self, class: &'static Class) -> Option<Slot<'_>> {
        self.find(self.stocks.get(class)?.default_object.get())
    }

    /// See [`Obj::archetype`]. A package has none.
    pub fn archetype(&self, slot: Slot<'_>) -> Option<Slot<'_>> {
        let linked = |slot: Slot<'_>| self.find(self.linked_archetype(slot)?);
        let is_found_by_name =
            |slot: Slot<'_>| slot.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) && linked(slot).is_none();
        let (mut top, mut parts) = (self.slot(slot.index()), Vec::new());
        while let Some(outer) = self.outer_of(top).filter(|_| is_found_by_name(top)) {
            parts.push(std::mem::replace(&mut top, outer));
        }
        let of_top = match top.flags().contains(ObjectFlags::CLASS_DEFAULT_OBJECT) {
            true => top.class().parent().and_then(|parent| self.existing_default(parent)),
            false => self.outer_of(top).and_then(|_| linked(top).or_else(|| self.existing_default(top.class()))),
        };
        parts.into_iter().rev().fold(of_top, |of_outer, part| {
            let namesake = of_outer.and_then(|outer| self.find_named(Some(outer), part.name()));
            namesake.filter(|namesake| namesake.class() == part.class()).or_else(|| self.existing_default(part.class()))
        })
    }

    /// Redirects the references in a value that was copied from `archetype` for `instance`: those
    /// to the archetype, its parts and the whole that it is a part of go to the instance's own.
    pub fn translate(
        &self,
        value: &mut dyn Value,
        archetype: Obj<Object>,
        instance: Obj<Object>,
        cache: &mut ContentsCache,
    ) -> Result<()> {
        let (mut from, mut to) = (self.resolve(archetype)?, self.resolve(instance)?);
        while let (Some(from_outer), Some(to_outer)) = (self.outer_of(from), self.outer_of(to))
            && self.archetype(to_outer).is_some_and(|of_outer| of_outer.index() == from_outer.index())
            && from.name() == to.name()
        {
            (from, to) = (from_outer, to_outer);
        }
        let (from, to) = (from.handle(), to.handle());
        Remap { heap: self, cache, replacement: |target| self.counterpart(target, from, to) }.apply(value)
    }

    /// The object that lies in `to` where `target` lies in `from`.
    fn counterpart(&self, target: Obj<Object>, from: Obj<Object>, to: Obj<Object>) -> Option<Obj<Object>> {
        let (target, from) = (self.find(target)?, self.find(from)?);
        if !self.is_within(target, from) {
            return None;
        }
        let names: Vec<_> =
            self.ancestry(target).take_while(|slot| slot.index() != from.index()).map(Slot::name).collect();
        let found =
            names.into_iter().rev().try_fold(self.find(to)?, |outer, name| self.find_named(Some(outer), name))?;
        found.class().derives_from(target.class()).then(|| found.handle())
    }
}
