//! What a `migrate` hook can read of the object as it was saved.

use std::sync::Arc;

use super::fill::{Fault, Filler};
use super::part::Part;
use super::resolve::Handles;
use crate::class::{Class, HookCall, Migration};
use crate::error::{Error, Result};
use crate::handle::{Obj, Object};
use crate::package::document::schema::{Schema, Shape, Ty};
use crate::package::document::table::Link;
use crate::package::document::wire::{Input, Present};
use crate::package::renames::Renames;
use crate::package::unknown::UnknownData;
use crate::package::value::Frozen;
use crate::package::value::decode::{Decoder, Resolver};
use crate::realm::{Objects, with_objects};
use crate::reflect::{Reflect, layout::default_of, names_match};

/// The stored values of one object by path: each property, and each member of a struct.
struct Saved {
    schema: Arc<Schema>,
    renames: Renames,
    values: Vec<(String, Ty, Frozen)>,
    taken: Vec<String>,
}

impl Saved {
    fn of(part: &Part, index: usize, filler: &Filler<'_>) -> Result<Saved> {
        let (document, mut values) = (&part.document, Vec::new());
        let entry = &document.entries()[index];
        let (properties, notes) = document.read_object(entry.header, &mut document.data_at(entry))?;
        let mut pending: Vec<_> = notes.kept.iter().map(|kept| (kept.path.to_owned(), kept.ty, kept.bytes)).collect();
        pending.push((String::new(), document.class_of(entry.header).properties, properties));
        while let Some((path, ty, bytes)) = pending.pop() {
            if let Shape::Record(members) = &document.schema[ty] {
                let input = &mut Input(bytes);
                let mut present = Present::start(input, members.len())?;
                while let Some(member) = present.next(input)?.map(|member| &members[member]) {
                    let path = if path.is_empty() { member.name.clone() } else { format!("{path}.{}", member.name) };
                    pending.push((path, member.ty, document.schema.skip(member.ty, input)?));
                }
            }
            if !path.is_empty() {
                values.push((path, ty, filler.freeze(ty, bytes)?));
            }
        }
        Ok(Saved { schema: part.shared_schema(), renames: part.renames.clone(), values, taken: Vec::new() })
    }

    /// Whether a hook has taken the value at `path`, or a struct around it.
    fn is_taken(&self, path: &str) -> bool {
        let mut outers = path.match_indices('.').map(|(end, _)| &path[..end]).chain([path]);
        outers.any(|outer| self.taken.iter().any(|taken| names_match(taken, outer)))
    }
}

fn run_hooks(
    objects: Objects<'_>,
    object: Obj<Object>,
    outdated: &[(&'static Class, u32)],
    saved: Saved,
) -> Result<Option<Box<Saved>>> {
    let mut migration = Migration { version: 0, saved: Box::new(saved) };
    for &(class, version) in outdated {
        migration.version = version;
        let migrated = objects.call_hook_of(class, object, &mut HookCall::Migrate(&mut migration));
        migrated.map_err(|error| error.context(format_args!("migrating {class} from version {version}")))?;
    }
    Ok(migration.saved.downcast().ok())
}

/// Lets the hooks of outdated classes read these values. Gives the paths of those that they have taken.
pub(crate) fn migrate_values(
    object: Obj<Object>,
    outdated: &[(&'static Class, u32)],
    schema: Arc<Schema>,
    renames: &Renames,
    values: Vec<(String, Ty, Frozen)>,
) -> Result<Vec<String>> {
    let saved = Saved { schema, renames: renames.clone(), values, taken: Vec::new() };
    with_objects(|objects| {
        Ok(run_hooks(objects, object, outdated, saved)?.map(|saved| saved.taken).unwrap_or_default())
    })
}

/// Runs the hooks of the outdated classes of one object, and forgets what they have taken.
pub(super) fn migrate_one(handles: Handles<'_>, index: usize, faults: Option<&mut Vec<Fault>>) -> Result<()> {
    let Handles { objects, part, .. } = handles;
    let outdated = &part.meanings[part.document.entries()[index].header.class as usize].outdated;
    if outdated.is_empty() {
        return Ok(());
    }
    let object = part.objects[index];
    let Some(saved) = run_hooks(objects, object, outdated, Saved::of(part, index, &Filler::new(handles))?)? else {
        return Ok(());
    };
    faults
        .into_iter()
        .for_each(|faults| faults.retain(|(path, _)| !path.as_ref().is_some_and(|path| saved.is_taken(path))));
    let Some(mut unknown) = object.attachment::<UnknownData>().map(Arc::unwrap_or_clone) else { return Ok(()) };
    unknown.kept.retain(|kept| !saved.is_taken(&kept.path));
    unknown.overrides.retain(|path| !saved.is_taken(path));
    object.attach(unknown)
}

impl Resolver for &Frozen {
    fn handle(&self, link: Link) -> Obj<Object> {
        Frozen::handle(self, link)
    }

    fn missing(&self, _: Obj<Object>) -> Option<Error> {
        None
    }

    fn ghost_of(&self, _: Obj<Object>) -> Obj<Object> {
        Obj::default()
    }

    fn by_path(&self, _: &str) -> Option<Obj<Object>> {
        None
    }
}

impl Migration {
    /// The value that was stored at `path`, such as `gold` or `stats.speed`, whether or not the class
    /// still has it. It is then no longer warned about, nor kept for the next save.
    ///
    /// Gives `None` if nothing was stored, which means that the value was the archetype's.
    ///
    /// # Errors
    /// If the value does not fit in a `V`.
    pub fn take<V: Reflect>(&mut self, path: &str) -> Result<Option<V>> {
        let Some(saved) = self.saved.downcast_mut::<Saved>() else { return Ok(None) };
        let Some((stored, ty, frozen)) = saved.values.iter().find(|(stored, ..)| names_match(stored, path)) else {
            return Ok(None);
        };
        let (mut decoder, mut value) = (Decoder::new(&saved.schema, &saved.renames, frozen), default_of::<V>());
        decoder.value(*ty, &mut Input(&frozen.bytes), &mut value)?;
        if let Some(fault) = decoder.faults.into_iter().next() {
            return Err(fault.context(stored));
        }
        saved.taken.push(stored.clone());
        Ok(Some(value))
    }
}
