//! Config for a run-time class that is redefined.

use std::sync::Arc;

use super::bind::{Bindings, Subject, config_properties};
use super::realm::{Values, current_bindings, install, subject_of, with_state};
use super::update::defaults_of;
use crate::class::{Class, UClass};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::reflect::{FieldFlags, Value};
use crate::template::take_unconfigured;

/// Matches the keys with the properties anew, and forgets all that was known of these classes.
pub(crate) fn rebind(classes: &[&'static Class]) {
    let bindings = current_bindings();
    // It knows no class until a config is set.
    if bindings.knows(Object::static_class()) {
        install(Arc::new(Bindings::new(bindings.config.clone())));
    }
    classes.iter().for_each(|&class| drop(take_unconfigured(class)));
    let _forgotten = with_state(|state| {
        let (mut given, mut defaults) = (state.given.borrow_mut(), state.defaults.borrow_mut());
        let given = Vec::from_iter(given.extract_if(|subject, _| classes.contains(&subject.class)));
        (given, Vec::from_iter(classes.iter().map(|class| defaults.remove(class))))
    });
}

/// Notes what a class has without config: for each property the `stated` value, or else that of its compiled base.
pub(crate) fn set_unconfigured(class: &'static Class, stated: &[Option<Box<dyn Value>>]) -> Result<()> {
    let value = |(at, _): (usize, _)| match &stated[at] {
        Some(stated) => Ok(stated.to_boxed()),
        None => unconfigured(class.compiled_base(), at),
    };
    let values = Values::new(config_properties(class).map(value).collect::<Result<_>>()?);
    drop(with_state(|state| state.defaults.borrow_mut().insert(class, values)));
    Ok(())
}

/// What the config property at `at` has without config.
pub(crate) fn unconfigured(class: &'static Class, at: usize) -> Result<Box<dyn Value>> {
    let position = config_properties(class).take_while(|&(other, _)| other < at).count();
    Ok(defaults_of(class)?.1.read()[position].to_boxed())
}

/// Applies the sections of a class and its ancestors to the default of the property at `at`.
pub(crate) fn apply_to_default(class: &'static Class, at: usize, value: &mut dyn Value) {
    if class.properties()[at].flags().contains(FieldFlags::CONFIG) {
        current_bindings().apply(&Subject::of_class(class), at, value, |_, _| true);
    }
}

/// What a live object's own section makes of the default of the property at `at`, if that is another value.
pub(crate) fn own_value(
    object: Obj<Object>,
    class: &'static Class,
    at: usize,
    default: &dyn Value,
) -> Option<Box<dyn Value>> {
    if !class.properties()[at].flags().contains(FieldFlags::CONFIG) || !object.is_alive() {
        return None;
    }
    let bindings = current_bindings();
    let subject = Some(subject_of(&bindings, object, class)).filter(|subject| subject.object.is_some())?;
    let mut value = default.to_boxed();
    bindings.apply(&subject, at, &mut *value, |_, _| true);
    (!value.same(default)).then_some(value)
}
