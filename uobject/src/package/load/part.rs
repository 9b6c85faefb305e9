//! One package on its way into a realm.

use std::cell::OnceCell;
use std::sync::Arc;

use super::gather::{Source, is_script};
use super::targets::Rows;
use crate::change::{Attempt, Loader};
use crate::class::Class;
use crate::error::{Error, Result, Warning, error};
use crate::file::Stamp;
use crate::handle::{Obj, Object};
use crate::name::{Name, Stem};
use crate::package::Document;
use crate::package::document::schema::{Schema, StoredClass};
use crate::package::mount::Mounts;
use crate::package::renames::Renames;
use crate::package::save::guests_of;
use crate::package::state::{check_not_loading, read_state, with_state};
use crate::realm::{
    Address, ObjectFlags, Objects, Package, Status, Strong, View, find_by_path, plain_path, with_identities,
    with_objects,
};
use crate::template::{create_package, transient_package};

/// How many warnings a load gives before it only counts them.
const MAX_WARNINGS: usize = 10_000;

/// What a stored class is today.
pub(crate) struct Meaning {
    /// Or why it is none that can be created.
    pub class: Result<&'static Class>,
    /// The classes of its chain that have a later version now, base first, with the stored ones.
    pub outdated: Vec<(&'static Class, u32)>,
}

pub(super) struct Part {
    pub document: Document,
    pub path: String,
    pub renames: Renames,
    pub package: Strong<Package>,
    pub is_reload: bool,
    pub stamp: Option<Stamp>,
    /// Set until the load is complete: whether the package had nothing to save.
    pub was_clean: Option<bool>,
    pub meanings: Vec<Meaning>,
    /// By their positions in the document.
    pub objects: Vec<Obj<Object>>,
    /// Set once all of those are there.
    pub rows: Rows,
    /// Whether each object was there before it was asked for, and so may hold anything.
    pub was_found: Vec<bool>,
    pub guests: Vec<Obj<Object>>,
    /// The load holds the first count of each of these.
    pub counted: Vec<Obj<Object>>,
    /// Held, since a collection may run while the load pauses.
    pub imports: Vec<OnceCell<Strong<Object>>>,
    /// The present address for each of the document's soft references.
    pub softs: Vec<Address>,
    schema: OnceCell<Arc<Schema>>,
}

impl Meaning {
    pub fn of(stored: &StoredClass, renames: &Renames) -> Result<Meaning> {
        let class =
            renames.class(stored.path()).and_then(|class| match class.is_abstract() || class.is_a::<Package>() {
                true => Err(error!(NotAllowed, "the class {} cannot be created", class.path())),
                false => Ok(class),
            });
        let mut outdated = Vec::new();
        if let (Ok(class), Some(own)) = (&class, stored.version) {
            let bases: Vec<_> = stored
                .bases
                .iter()
                .filter_map(|(path, version)| Some((renames.referenced_class(path).ok()?, *version)))
                .collect();
            // With `InstanceOnly`, the stored version may be that of a base.
            let owner = renames.referenced_class(stored.path()).ok().filter(|&base| class.derives_from(base));
            for &level in class.lineage() {
                let of_base = || bases.iter().find(|(base, _)| *base == level).map_or(0, |&(_, version)| version);
                let (then, now) = (if level == owner.unwrap_or(class) { own } else { of_base() }, level.version());
                if then > now {
                    let path = level.path();
                    return Err(error!(
                        NewerVersion,
                        "it has version {then} of {path}, which is newer than this program's {now}"
                    ));
                }
                outdated.extend((then < now).then_some((level, then)));
            }
        }
        Ok(Meaning { class, outdated })
    }
}

fn check_reloadable(package: Obj<Package>) -> Result<()> {
    check_not_loading(package)?;
    with_objects(|objects| {
        let root = objects.resolve(package.erase())?;
        if root.is_built_in() || root.has_flag(ObjectFlags::TRANSIENT) {
            return Err(error!(NotAllowed, "that package is transient, or belongs to the realm"));
        }
        if Attempt::is_in_transaction() && root.has_inner_objects() {
            return Err(error!(NotAllowed, "it is loaded already, and cannot be reloaded inside a transaction"));
        }
        root.live_tree().try_for_each(View::check_unborrowed)
    })
}

/// The path to load a file under, so that it replaces no package that is open from another.
fn free_path(stored: &str, stamp: &Stamp) -> Result<String> {
    let is_from_here = |path: &str| {
        let is_own =
            |package| read_state(package, |state| state.own.is_some().then(|| state.is_own_file(stamp.path())));
        find_by_path(path).and_then(is_own)
    };
    let mounted = || Mounts::of_current_realm().package_at(stamp.path());
    match is_from_here(stored) {
        Some(true) => Ok(stored.to_owned()),
        None => Ok(mounted().filter(|path| is_from_here(path) == Some(true)).unwrap_or_else(|| stored.to_owned())),
        Some(false) => mounted()
            .filter(|path| find_by_path::<Package>(path).is_none() || is_from_here(path) == Some(true))
            .ok_or_else(|| {
                let open = find_by_path(stored).and_then(|package: Obj<Package>| package.file()).unwrap_or_default();
                let remedy = "rename or unload that package first, or give it this content with `read_package`";
                error!(Conflict, "it is open from another file, {}; {remedy}", open.display())
            }),
    }
}

impl Part {
    /// Checks all that can be checked without building anything, then finds or creates the package.
    pub fn open(Source { path, mut document, stamp, softs }: Source, renames: &Renames) -> Result<Part> {
        let blame = |error: Error| document.locate(error.context(format_args!("cannot load {path}")), None);
        let own_path =
            stamp.as_ref().map_or_else(|| Ok(path.clone()), |stamp| free_path(&path, stamp)).map_err(blame)?;
        let (renames, live) = (renames.with_move(&document.package, &own_path), find_by_path::<Package>(&own_path));
        let prepare = || {
            if is_script(&own_path) || own_path.eq_ignore_ascii_case("/Engine/Transient") {
                return Err(error!(NotAllowed, "that package belongs to the realm"));
            }
            let meanings = document.classes.iter().map(|class| Meaning::of(class, &renames)).collect::<Result<_>>()?;
            live.map_or(Ok(()), check_reloadable)?;
            Ok((meanings, create_package(&own_path)?.try_retain()?))
        };
        let (meanings, package) = prepare().map_err(blame)?;
        document.past = document.past.taken_from(&path, &own_path);
        let was_clean = with_objects(|objects| objects.find(package.erase()).map(|root| root.is(Status::CLEAN)));
        Loader::begin(package.erase(), live.is_none());
        Ok(Part {
            objects: Vec::with_capacity(document.count),
            rows: Rows::default(),
            was_found: vec![false; document.count],
            guests: Vec::new(),
            counted: Vec::new(),
            imports: vec![OnceCell::new(); document.imports.len()],
            schema: OnceCell::new(),
            softs,
            is_reload: live.is_some(),
            path: own_path,
            document,
            renames,
            package,
            meanings,
            stamp,
            was_clean,
        })
    }

    /// Gives its objects their generations, once all are there.
    pub fn file(&mut self) {
        let (package, Part { document, objects, path, .. }) = (*self.package, &mut *self);
        let implied = document.implied_past();
        document.past.next_generation = document.past.next_generation.max(implied.next_generation);
        document.past.raise_numbers(implied.next_numbers.iter().map(|(stem, &next)| (&**stem, next)));
        let (past, former) = (&document.past, read_state(package, |state| state.past.clone()));
        let generations =
            document.runs().flat_map(|(header, count)| std::iter::repeat_n(header.generation, count as usize));
        let mut each = objects.iter().copied();
        let filed = generations.filter_map(|generation| Some((each.next()?, generation)));
        with_identities(|all| {
            all.file(package.erase(), past.next_generation, filed.chain([(package.erase(), past.generation)]));
            all.unlearn(former.moves(path));
            all.learn(past.moves(path));
        });
    }

    /// Settles where its soft references lead, once all objects of the load are there.
    pub fn follow_softs(&mut self) {
        let mut paths = ahash::AHashMap::new();
        for (stored, present) in self.document.softs.iter().zip(&mut self.softs) {
            let (path, unmoved) = (plain_path(stored), self.renames.soft(&plain_path(stored)).into_owned());
            let is_same = present.path().eq_ignore_ascii_case(&Address::parse(&plain_path(&unmoved)).path());
            if !is_same && !stored.contains('#') && find_by_path::<Object>(&unmoved).is_some() {
                *present = Address::parse(&unmoved);
            } else if !is_same && !present.package().name.eq_ignore_ascii_case(&self.document.package) {
                paths.insert(path.into_owned(), present.path());
            } else if !is_same {
                paths.insert(path.into_owned(), self.renames.soft(&present.path()).into_owned());
            }
            let path = plain_path(stored);
            if let Some(target) = self.renames.renamed_by_class(paths.get(&*path).unwrap_or(&unmoved)) {
                *present = Address::parse(&target.path());
                paths.insert(path.into_owned(), target.path());
            }
        }
        self.renames.softs = Arc::new(paths);
    }

    /// A guest that no `Strong` of the package holds, as after a field's type has changed, could not be saved with it
    /// again. So it moves into the package.
    pub fn take_in_unheld_guests(&mut self, objects: Objects<'_>) -> Result<()> {
        if self.guests.is_empty() {
            return Ok(());
        }
        let (package, held) = (*self.package, ahash::AHashSet::from_iter(guests_of(objects, *self.package)?));
        let is_unheld =
            |guest: &mut Obj<Object>| !held.contains(guest) && guest.outer() == Some(transient_package().erase());
        for guest in self.guests.extract_if(.., is_unheld) {
            guest.rename(package, *guest.held_name()).or_else(|_| guest.rename(package, Name::NONE))?;
            guest.set_flags(ObjectFlags::STANDALONE, true)?;
        }
        Ok(())
    }

    /// Hands what the file has told to its package.
    pub fn keep_past(&mut self) {
        with_objects(|objects| {
            for (stem, &next) in &self.document.past.next_numbers {
                Stem::intern(stem).into_iter().for_each(|stem| objects.skip_numbers(stem, next));
            }
        });
        with_state(*self.package, |state| {
            state.past = self.document.past.clone();
            state.note_softs(&Vec::from_iter(self.softs.iter().map(Address::to_string)));
        });
    }

    /// The document's types, for what outlives it.
    pub fn shared_schema(&self) -> Arc<Schema> {
        self.schema.get_or_init(|| Arc::new(self.document.schema.clone())).clone()
    }

    /// Names the object at `index`, its file and its line in front of an error.
    #[cold]
    pub fn blame(&self, error: Error, index: usize) -> Error {
        self.document.locate(error.context(format_args!("{}.{}", self.path, self.document.key(index))), Some(index))
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        self.was_clean.inspect(|&was_clean| Loader::abandon(self.package.erase(), was_clean));
    }
}

#[derive(Default)]
pub(super) struct Warnings {
    given: Vec<Warning>,
    withheld: usize,
}

impl Warnings {
    pub fn add(&mut self, part: &Part, index: usize, fault: Error) {
        if self.given.len() < MAX_WARNINGS {
            self.given.push(part.blame(fault, index).into())
        } else {
            self.withheld += 1
        }
    }

    pub fn add_those_of(&mut self, document: &Document) {
        self.given.extend_from_slice(document.warnings());
    }

    pub fn finish(mut self) -> Vec<Warning> {
        self.given.extend(
            (self.withheld > 0).then(|| error!(Limit, "{} more warnings are not listed", self.withheld).into()),
        );
        self.given
    }
}
