//! Unknown data for a run-time class that is redefined: it takes what a property leaves, and gives it to one that comes.

use std::sync::Arc;

use ahash::AHashMap;

use super::document::schema::{Schema, Ty};
use super::document::table::Link;
use super::document::wire::Input;
use super::renames::Renames;
use super::unknown::{Kept, UnknownData};
use super::value::Frozen;
use super::value::decode::Decoder;
use super::value::describe::Describer;
use super::value::encode::{Encoder, Linker};
use crate::class::{Class, Renumbering};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::reflect::{Field, FieldFlags, Value};

type Property = (usize, Box<dyn Value>);

/// Serves the objects of one class.
#[derive(Default)]
pub(crate) struct Leftovers {
    /// Objects that share a schema go on doing so. By the address of that, and the names of the properties that they lose.
    schemas: AHashMap<(usize, Vec<&'static str>), Arc<Widened>>,
    empty: Arc<Schema>,
}

struct Widened {
    /// Keeps its address from being reused.
    _narrow: Arc<Schema>,
    schema: Arc<Schema>,
    describer: Describer,
    types: Vec<Ty>,
}

impl Leftovers {
    /// Keeps the `lost` values, and gives up those that were kept for the `fresh` properties, which come with their defaults.
    pub fn exchange(
        &mut self,
        object: Obj<Object>,
        class: &'static Class,
        renumbering: &Renumbering,
        lost: &[(&'static Field, &dyn Value)],
        fresh: &[Property],
    ) -> Vec<Property> {
        let lost =
            Vec::from_iter(lost.iter().copied().filter(|(field, _)| !field.flags().contains(FieldFlags::TRANSIENT)));
        let mut unknown = match object.attachment_even_buried::<UnknownData>() {
            Some(unknown) => UnknownData::clone(&unknown),
            None if lost.is_empty() => return Vec::new(),
            None => UnknownData { schema: self.empty.clone(), ..UnknownData::default() },
        };
        for kept in &mut unknown.kept {
            kept.member = kept.member.take().and_then(|(mut positions, fingerprint)| {
                positions[0] = (*renumbering.properties.get(*positions.first()?)?)?;
                Some((positions, fingerprint))
            });
        }
        let fields = class.properties();
        let found = fresh.iter().filter_map(|(at, default)| Some((*at, take(&mut unknown, &fields[*at], &**default)?)));
        let found = found.collect();
        if let Err(error) = self.keep(&mut unknown, &lost) {
            tracing::warn!("{object}: the value of a property that {class} has lost cannot be kept: {error}");
        }
        object.attach_unheard(unknown);
        found
    }

    fn keep(&mut self, unknown: &mut UnknownData, lost: &[(&'static Field, &dyn Value)]) -> Result<()> {
        if lost.is_empty() {
            return Ok(());
        }
        let key = (Arc::as_ptr(&unknown.schema).addr(), lost.iter().map(|(field, _)| field.name()).collect());
        if !self.schemas.contains_key(&key) {
            let (mut schema, mut describer) = (Schema::clone(&unknown.schema), Describer::default());
            let types =
                lost.iter().map(|(field, _)| describer.describe(field.ty(), &mut schema)).collect::<Result<_>>()?;
            let widened = Widened { _narrow: unknown.schema.clone(), schema: Arc::new(schema), describer, types };
            self.schemas.insert(key.clone(), Arc::new(widened));
        }
        let Widened { schema, describer, types, .. } = &*self.schemas[&key];
        unknown.schema = schema.clone();
        for (&(field, value), &ty) in lost.iter().zip(types) {
            let (mut handles, mut bytes) = (Handles(Vec::new()), Vec::new());
            Encoder { schema, describer, linker: &mut handles, out: &mut bytes }.value(ty, value, 1)?;
            let (path, value) = (field.name().to_owned(), Frozen { bytes, handles: handles.0 });
            unknown.kept.retain(|kept| kept.path != path);
            unknown.kept.push(Kept { path, ty, value, member: None });
        }
        unknown.kept.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(())
    }
}

/// A value that does not fit as a whole stays where it is.
fn take(unknown: &mut UnknownData, field: &Field, default: &dyn Value) -> Option<Box<dyn Value>> {
    let position = unknown.kept.iter().position(|kept| field.answers_to(&kept.path))?;
    let (kept, renames, mut value) = (&unknown.kept[position], Renames::of_current_realm(), default.to_boxed());
    let mut decoder = Decoder::new(&unknown.schema, &renames, &kept.value);
    let is_set = decoder.value(kept.ty, &mut Input(&kept.value.bytes), &mut *value).ok()?;
    let fits = is_set && decoder.faults.is_empty() && !field.flags().contains(FieldFlags::TRANSIENT);
    fits.then(|| unknown.kept.remove(position)).map(|_| value)
}

struct Handles(Vec<Obj<Object>>);

impl Linker for Handles {
    fn link(&mut self, handle: Obj<Object>) -> Result<Link> {
        if self.is_lost(handle) {
            return Ok(Link::NONE);
        }
        self.0.push(handle);
        Ok(Link::object(self.0.len() - 1))
    }

    fn is_lost(&self, handle: Obj<Object>) -> bool {
        handle == Obj::default()
    }
}
