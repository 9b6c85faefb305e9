//! The defaults of a run-time class: those that it states, over those that its ancestors do, and config over both.

use super::define::Defined;
use crate::class::{Class, Links};
use crate::config;
use crate::error::Result;
use crate::property::{convert, new_value};
use crate::realm::{Heap, Slot, under};
use crate::reflect::{FieldFlags, Value, find_field};
pub(super) use crate::template::{Defaults, SharedValues as Shared};
use crate::template::{defaults_of_class, set_defaults_of_class};

/// Runs the code of a property's type. After a panic it gives nothing, so that the definition can go on without that
/// value. Call inside `while_ending`, which passes the panic on.
pub(super) fn attempt<T>(heap: &Heap, f: impl FnOnce() -> Option<T>) -> Option<T> {
    let mut outcome = None;
    heap.catch(|| outcome = f());
    outcome
}

/// Makes new objects start with what the present versions of the class and its ancestors state. Call inside `while_ending`.
pub(super) fn install_defaults(heap: &Heap, class: &'static Class) {
    let stated = heap.local(|defined: &Defined| {
        let classes = defined.classes.borrow();
        Vec::from_iter(class.lineage().iter().filter_map(|ancestor| classes.get(ancestor).cloned()))
    });
    let fields = class.properties();
    let mut values: Defaults = fields.iter().map(|_| None).collect();
    for stated in &stated {
        for (name, value) in stated.read().iter() {
            // A parent may have lost the property since, or have given it another type.
            let Some(at) = find_field(fields, name) else { continue };
            let fit = |mut fitted: Box<dyn Value>| convert(&mut *fitted, &**value).ok().map(|()| fitted);
            values[at] = attempt(heap, || fields[at].ty().default_value().and_then(fit)).or(values[at].take());
        }
    }
    set_defaults_of_class(heap, class, Shared::new(values));
}

/// What the default object of one version of a class has, unless it has been edited.
#[derive(Clone)]
pub(super) struct Baseline {
    pub links: &'static Links,
    values: Shared<Defaults>,
}

impl Baseline {
    /// Call inside `while_ending`.
    pub fn at_present(heap: &Heap, class: &'static Class) -> Baseline {
        let configured = |(at, value): (usize, &Option<Box<dyn Value>>)| {
            attempt(heap, || {
                let mut value = value.as_ref()?.to_boxed();
                config::apply_to_default(class, at, &mut *value);
                Some(value)
            })
        };
        let values = defaults_of_class(heap, class).read().iter().enumerate().map(configured).collect();
        Baseline { links: class.links(), values: Shared::new(values) }
    }

    /// Whether a run-time class gives the property its default.
    pub fn states(&self, at: usize) -> bool {
        self.values.read()[at].is_some()
    }

    /// Whether the default object, which is still of this version, has been given another value for a property.
    pub fn is_edited(&self, default: Slot<'_>, at: usize) -> bool {
        let differs = |was: Box<dyn Value>| default.peek(|now| now.child(at).is_some_and(|now| !now.same(&*was)));
        !default.is_clean() && self.value(at).ok().and_then(differs) == Some(true)
    }

    pub fn value(&self, at: usize) -> Result<Box<dyn Value>> {
        if let Some(stated) = &self.values.read()[at] {
            return Ok(stated.to_boxed());
        }
        let (class, field) = (self.links.class, &self.links.property_link[at]);
        let base = class.compiled_base();
        if at >= base.properties().len() {
            return new_value(field.ty());
        }
        if field.flags().contains(FieldFlags::CONFIG) {
            let mut value = config::unconfigured(base, at)?;
            config::apply_to_default(class, at, &mut *value);
            return Ok(value);
        }
        let copy = under(base.default_object()?.reflect()?, |default| default.child(at).map(<dyn Value>::to_boxed));
        copy.map_or_else(|| new_value(field.ty()), Ok)
    }
}
