//! Moving a realm's objects from one config to the next, all or nothing.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};

use super::bind::{Bindings, Subject, config_properties, has_config};
use super::merge::Line;
use super::realm::{Values, current_bindings, install, subject_of, with_state};
use crate::class::{Change, ChangeCause, Class, HookCall};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::object::Heap;
use crate::reflect::{Kind, Value};

/// All that a new config changes. Making it changes nothing.
pub(super) struct Update {
    old: Arc<Bindings>,
    new: Arc<Bindings>,
    given: AHashMap<Subject, Values>,
    writes: Vec<Write>,
}

/// New values for some properties of one object.
struct Write {
    object: Obj<Object>,
    class: &'static Class,
    values: Vec<(usize, Box<dyn Value>)>,
}

/// The value that a property had before config gave it another.
pub(crate) struct Replaced {
    pub object: Obj<Object>,
    class: &'static Class,
    pub property: usize,
    #[cfg_attr(not(feature = "edit"), expect(dead_code))]
    pub value: Box<dyn Value>,
}

/// What a class or an object had from the old config, and gets from the new.
struct Shift {
    old: Values,
    new: Values,
    /// Where they differ: the position in these lists, and that among all properties.
    changed: Vec<(usize, usize)>,
}

impl Update {
    pub(super) fn plan(heap: &Heap, new: Bindings) -> Result<Self> {
        let mut update =
            Self { old: current_bindings(heap), new: Arc::new(new), given: AHashMap::new(), writes: Vec::new() };
        let in_use = heap.stocks.iter().filter(|stock| heap.slots_of(stock).next().is_some());
        let mut classes: Vec<_> = in_use.map(|stock| stock.links.class).filter(|class| has_config(class)).collect();
        classes.sort_by_key(|class| (class.lineage().len(), class.path()));
        classes.into_iter().try_for_each(|class| update.plan_class(heap, class))?;
        Ok(update)
    }

    fn plan_class(&mut self, heap: &Heap, class: &'static Class) -> Result<()> {
        let (default_object, defaults) = defaults_of(heap, class)?;
        let for_class = self.shift(heap, &Subject::of_class(class), &defaults, &defaults);
        if for_class.changed.is_empty() && !self.old.has_object_sections() && !self.new.has_object_sections() {
            return Ok(());
        }

        // Objects made after an edit of the class default object have copied that edit.
        let guard = (!for_class.changed.is_empty()).then(|| default_object.reflect()).transpose()?;
        let inherited = guard.as_ref().map(|value| Values::of(class, &**value));
        drop(guard);
        self.plan_write(default_object, class, &for_class, |_, _, _, new| Some(new.to_boxed()))?;

        let instances: Vec<_> = heap.slots_of(heap.stock(class)?).map(|slot| slot.handle()).collect();
        let overridden = overridden(heap, class, &instances);
        for object in instances.into_iter().filter(|&object| object != default_object && object.is_alive()) {
            let subjects = [&self.old, &self.new].map(|bindings| subject_of(bindings, object, class));
            let own = subjects.into_iter().find(|subject| subject.object.is_some());
            let own = own.map(|subject| self.shift(heap, &subject, &for_class.old, &for_class.new));
            let shift = own.as_ref().unwrap_or(&for_class);
            self.plan_write(object, class, shift, |position, at, value, new| {
                let bases = inherited.iter().filter(|_| own.is_none()).chain([&shift.old]);
                let bases: Vec<_> = bases.map(Values::read).collect();
                let old: Vec<_> = bases.iter().map(|values| &*values[position]).collect();
                let (mut value, pinned) = (value.to_boxed(), overridden.get(&object));
                follow(&mut *value, class.properties()[at].name(), &old, new, pinned).then_some(value)
            })?;
        }
        Ok(())
    }

    fn shift(&mut self, heap: &Heap, subject: &Subject, old_base: &Values, new_base: &Values) -> Shift {
        let old = with_state(heap, |state| state.given.borrow().get(subject).cloned());
        let old = old.unwrap_or_else(|| resolve(&self.old, subject, old_base, |_, _| true));
        let mut changed = Vec::new();
        let mut new = Vec::new();
        for (position, (at, _)) in config_properties(subject.class).enumerate() {
            let (had, mut value) = (&old.read()[position], new_base.read()[position].to_boxed());
            let outcome = self.new.apply(subject, at, &mut *value, |_, _| true);
            // A slip of the finger in a file that is being edited must not throw its last good value away.
            let keeps_old = outcome.rejected.is_some_and(|bad| {
                let same_file = |line: Line<'_>| line.entry.file().label() == bad.entry.file().label();
                let follows_base = old_base.read()[position].same(&**had);
                !follows_base && (!outcome.any_applied || self.old.all_lines_of(subject, at).any(same_file))
            });
            if keeps_old {
                value = had.to_boxed();
            } else if !value.same(&**had) {
                changed.push((position, at));
            }
            new.push(value);
        }
        let new = Values::new(new);
        self.given.insert(subject.clone(), new.clone());
        Shift { old, new, changed }
    }

    fn plan_write(
        &mut self,
        object: Obj<Object>,
        class: &'static Class,
        shift: &Shift,
        next: impl Fn(usize, usize, &dyn Value, &dyn Value) -> Option<Box<dyn Value>>,
    ) -> Result<()> {
        if shift.changed.is_empty() {
            return Ok(());
        }
        let (whole, new) = (object.reflect()?, shift.new.read());
        let values = shift.changed.iter().filter_map(|&(position, at)| {
            let stale = whole.child(at).filter(|value| !value.same(&*new[position]))?;
            Some((at, next(position, at, stale, &*new[position])?))
        });
        let values: Vec<_> = values.collect();
        if !values.is_empty() {
            self.writes.push(Write { object, class, values });
        }
        Ok(())
    }

    /// Makes an object that is being saved take each value that is no longer the one that it `had` from config.
    ///
    /// Otherwise its next save would take what others have put in the file for something that the program removed.
    pub(super) fn with_saver(mut self, object: Obj<Object>, class: &'static Class, had: &Values) -> Result<Self> {
        let new = self.given.get(&subject_of(&self.new, object, class)).unwrap_or(had).clone();
        let positions = config_properties(class).map(|(at, _)| at).enumerate();
        let changed = positions.filter(|&(position, _)| !had.read()[position].same(&*new.read()[position])).collect();
        self.writes.retain(|write| write.object != object);
        self.plan_write(object, class, &Shift { old: had.clone(), new, changed }, |_, _, _, new| Some(new.to_boxed()))?;
        Ok(self)
    }

    /// Runs `last_chance` once nothing else can fail, and unless that fails makes the changes and announces them.
    pub(super) fn commit(mut self, heap: &Heap, last_chance: impl FnOnce() -> Result<()>) -> Result<()> {
        self.writes.retain(|write| write.object.is_alive());
        // Config is no edit: the class default object stays unedited, and a package has nothing new to save.
        let mut guards =
            self.writes.iter().map(|write| heap.write_quietly(write.object)).collect::<Result<Vec<_>>>()?;
        last_chance()?;

        for (write, guard) in self.writes.iter_mut().zip(&mut guards) {
            for (at, value) in &mut write.values {
                guard.value_mut().child_mut(*at).map(|property| property.swap(&mut **value));
            }
        }
        let replaced = with_state(heap, |state| state.given.replace(self.given));
        install(heap, self.new);
        drop(guards);
        drop(replaced);

        let old_values = self.writes.into_iter().flat_map(|Write { object, class, values }| {
            values.into_iter().map(move |(property, value)| Replaced { object, class, property, value })
        });
        let old_values: Vec<_> = old_values.collect();
        if let Some(observer) = with_state(heap, |state| state.on_replaced.get()) {
            observer(heap, &old_values);
        }
        for Replaced { object, class, property, .. } in old_values {
            let change = Change { object, property: &class.properties()[property], cause: ChangeCause::Config };
            heap.call_hooks(object, &mut HookCall::PostChange(&change))?;
        }
        Ok(())
    }
}

/// The class default object, and the values that it has without config.
pub(super) fn defaults_of(heap: &Heap, class: &'static Class) -> Result<(Obj<Object>, Values)> {
    let default_object = class.default_object()?;
    let stock = heap.stock(class)?;
    let take = || Values::new(stock.unconfigured.take().into_iter().map(|(_, value)| value).collect());
    let values = with_state(heap, |state| state.defaults.borrow_mut().entry(class).or_insert_with(take).clone());
    // A default object that a destructor made during the realm's teardown outlives these values.
    if values.read().len() < config_properties(class).count() {
        return Err(error!(NotAllowed, "the config of {class} cannot change while its realm is being dropped"));
    }
    Ok((default_object, values))
}

/// What config last gave a class or an object. Values that differ from these are the program's changes.
pub(super) fn given_to(heap: &Heap, subject: &Subject) -> Result<Values> {
    if let Some(given) = with_state(heap, |state| state.given.borrow().get(subject).cloned()) {
        return Ok(given);
    }
    let base = match subject.object {
        Some(_) => given_to(heap, &Subject::of_class(subject.class))?,
        None => defaults_of(heap, subject.class)?.1,
    };
    Ok(resolve(&current_bindings(heap), subject, &base, |_, _| true))
}

/// `base` with the lines applied for which `counts` holds.
pub(super) fn resolve(
    bindings: &Bindings,
    subject: &Subject,
    base: &Values,
    counts: impl Fn(&Subject, Line<'_>) -> bool,
) -> Values {
    let base = base.read();
    let values = config_properties(subject.class).zip(base.iter()).map(|((at, _), base)| {
        let mut value = base.to_boxed();
        bindings.apply(subject, at, &mut *value, &counts);
        value
    });
    Values::new(values.collect())
}

/// Gives `new` to each member of `value` that has an `old` value and is not `pinned`, and says whether any changed.
fn follow(value: &mut dyn Value, path: &str, old: &[&dyn Value], new: &dyn Value, pinned: Option<&Paths>) -> bool {
    if value.same(new) || pinned.is_some_and(|pinned| pinned.contains(path)) {
        return false;
    }
    let Kind::Struct(fields) = value.kind() else {
        return old.iter().any(|old| value.same(*old)) && value.assign(new).is_ok();
    };
    let mut has_changed = false;
    for (position, field) in fields.iter().enumerate() {
        let old: Vec<_> = old.iter().filter_map(|old| old.child(position)).collect();
        if let Some((value, new)) = value.child_mut(position).zip(new.child(position)) {
            has_changed |= follow(value, &format!("{path}.{}", field.name()), &old, new, pinned);
        }
    }
    has_changed
}

type Paths = AHashSet<String>;

/// The members that an object, or a template that it follows, has a recorded override for.
fn overridden(heap: &Heap, class: &'static Class, objects: &[Obj<Object>]) -> AHashMap<Obj<Object>, Paths> {
    let is_config =
        |path: &String| config_properties(class).any(|(_, field)| Some(field.name()) == path.split('.').next());
    let mut pending = Vec::new();
    for slot in objects.iter().filter_map(|&object| heap.find(object)) {
        pending.extend(heap.recorded_overrides(slot).into_iter().filter(is_config).map(|path| (slot.handle(), path)));
    }
    let mut found = AHashMap::<_, Paths>::new();
    while let Some((object, path)) = pending.pop() {
        if found.entry(object).or_default().insert(path.clone()) {
            let followers = heap.find(object).into_iter().flat_map(|slot| heap.linked_instances(slot));
            pending.extend(followers.map(|follower| (follower, path.clone())));
        }
    }
    found
}
