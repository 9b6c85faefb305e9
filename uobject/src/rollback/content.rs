//! The one walk over all that a checksum and a dump cover, in an order that is the same in every process.

use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::property::{sorted_entries, to_nested_text};
use crate::realm::{ObjectFlags, Objects, View, with_objects};
use crate::reflect::{Kind, Value};

/// One step from a value to a part of it.
pub(super) enum Step {
    Field(&'static str),
    Index(usize),
    /// The key, as text.
    Key(String),
}

/// What is known of one place in an object. The places inside it follow.
pub(super) enum Fact<'a> {
    Leaf(&'a dyn Value),
    Length(usize),
    Variant(&'static str),
    /// A map or set has the key at which the steps end.
    Entry(&'a str),
}

pub(super) trait Sink {
    /// `about` has its class, its flags and its template.
    fn object(&mut self, path: &str, about: &str);
    fn fact(&mut self, steps: &[Step], fact: Fact<'_>) -> Result<()>;
}

/// Walks one package, or all.
pub(super) fn walk(package: Option<Obj<Object>>, sink: &mut impl Sink) -> Result<()> {
    with_objects(|realm| {
        for object in in_order(realm, package)? {
            let view = realm.resolve(object)?;
            let flags = view.flags() & (ObjectFlags::ARCHETYPE | ObjectFlags::TRANSIENT);
            let mut about = view.class().path().to_owned();
            flags.iter_names().for_each(|(name, _)| about.extend([" ", name]));
            about.extend(object.linked_template().filter(Obj::is_alive).map(|template| format!(" of {template}")));
            sink.object(&view.path(), &about);
            walk_value(realm.read(object)?.value(), sink).map_err(|error| object.blame(error))?;
        }
        Ok(())
    })
}

/// By path. What the realm makes on first use is left out, since that tells only which classes a process has touched.
fn in_order(realm: Objects<'_>, package: Option<Obj<Object>>) -> Result<Vec<Obj<Object>>> {
    fn last_first<'r>(views: impl Iterator<Item = View<'r>>) -> Vec<View<'r>> {
        let mut views = Vec::from_iter(views);
        views.sort_by_cached_key(|view| std::cmp::Reverse(view.name().to_string()));
        views
    }
    let mut pending = match package {
        Some(package) => vec![realm.resolve(package)?],
        None => last_first(realm.all().filter(|view| view.outer().is_none())),
    };
    let mut found = Vec::new();
    while let Some(view) = pending.pop() {
        found.extend((!view.is_built_in()).then(|| view.handle()));
        pending.extend(last_first(view.inner()));
    }
    Ok(found)
}

fn walk_value(whole: &dyn Value, sink: &mut impl Sink) -> Result<()> {
    let (mut steps, mut pending) = (Vec::new(), vec![(0, None, whole)]);
    while let Some((depth, step, value)) = pending.pop() {
        steps.truncate(depth);
        let is_entry = matches!(step, Some(Step::Key(_)));
        steps.extend(step);
        if let (true, Some(Step::Key(key))) = (is_entry, steps.last()) {
            sink.fact(&steps, Fact::Entry(key))?;
        }
        let (kind, depth, first) = (value.kind(), steps.len(), pending.len());
        match kind {
            _ if kind.is_scalar() => sink.fact(&steps, Fact::Leaf(value))?,
            Kind::Option(_) => sink.fact(&steps, Fact::Variant(if value.is_empty() { "None" } else { "Some" }))?,
            Kind::List(_) => sink.fact(&steps, Fact::Length(value.len()))?,
            Kind::Set(_) | Kind::Map(..) => {
                for (key, value) in sorted_entries(value) {
                    pending.push((depth, Some(Step::Key(to_nested_text(key)?)), value));
                }
            }
            _ => value.variant().map_or(Ok(()), |variant| sink.fact(&steps, Fact::Variant(variant.name())))?,
        }
        let step = |index: usize| match value.fields().get(index) {
            Some(field) => Some(Step::Field(field.name())),
            None => (!matches!(kind, Kind::Option(_))).then_some(Step::Index(index)),
        };
        pending.extend(value.children().enumerate().map(|(index, child)| (depth, step(index), child)));
        pending[first..].reverse();
    }
    Ok(())
}
