//! One package on its way into a realm.

use std::cell::OnceCell;
use std::sync::Arc;

use super::gather::is_script;
use super::journal::Journal;
use super::targets::Rows;
use crate::class::{Class, UClass};
use crate::error::{Error, Result, Warning, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::object::{Heap, ObjectFlags, Package, Slot, Status, Strong, create_package};
use crate::package::document::schema::{Schema, StoredClass};
use crate::package::renames::Renames;
use crate::package::state::State;
use crate::package::{Document, UnknownObject};

/// How many warnings a load gives before it only counts them.
const MAX_WARNINGS: usize = 10_000;

/// What a stored class is today.
pub(super) struct Meaning {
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
    pub is_on_demand: bool,
    pub meanings: Vec<Meaning>,
    /// By their positions in the document.
    pub objects: Vec<Strong<Object>>,
    /// Set once all of those are there.
    pub rows: Rows,
    /// Whether each object was there before it was asked for, and so may hold anything.
    pub was_found: Vec<bool>,
    pub guests: Vec<Obj<Object>>,
    pub has_counted: bool,
    /// Held, since a collection may run while the load pauses.
    pub imports: Vec<OnceCell<Strong<Object>>>,
    schema: OnceCell<Arc<Schema>>,
}

impl Meaning {
    fn of(stored: &StoredClass, renames: &Renames) -> Result<Meaning> {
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

    pub fn class_or_stand_in(&self) -> &'static Class {
        self.class.as_ref().map_or(UnknownObject::static_class(), |class| class)
    }
}

fn check_reloadable(heap: &Heap, state: &State, package: Slot<'_>) -> Result<()> {
    state.check_not_loading(heap, package)?;
    if package.is(Status::PERMANENT) || package.flags().contains(ObjectFlags::TRANSIENT) {
        return Err(error!(NotAllowed, "that package is transient, or belongs to the realm"));
    }
    if heap.has_keeper() && package.has_inner_objects() {
        return Err(error!(NotAllowed, "it is loaded already, and cannot be reloaded inside a transaction"));
    }
    heap.live_tree(package).find(|slot| slot.is_borrowed()).map_or(Ok(()), |slot| Err(heap.borrow_conflict(slot)))
}

impl Part {
    /// Checks all that can be checked without building anything, then finds or creates the package.
    pub fn open(
        heap: &Heap,
        state: &State,
        (path, document): (String, Document),
        renames: &Renames,
        journal: &mut Journal,
    ) -> Result<Part> {
        let renames = renames.with_move(&document.package, &path);
        let mut prepare = || {
            if is_script(&path) || Name::new(&path)? == "/Engine/Transient" {
                return Err(error!(NotAllowed, "that package belongs to the realm"));
            }
            let meanings = document.classes.iter().map(|class| Meaning::of(class, &renames)).collect::<Result<_>>()?;
            let live = heap.find_path(&path);
            live.map_or(Ok(()), |package| check_reloadable(heap, state, package))?;
            journal.clean.extend(live.filter(|&package| heap.is_clean(package)).map(Slot::handle));
            let package = create_package(&path)?;
            journal.created.extend(live.is_none().then(|| package.erase()));
            Ok((meanings, package.try_retain()?, live.is_some()))
        };
        let (meanings, package, is_reload) =
            prepare().map_err(|error| document.locate(error.context(format_args!("cannot load {path}")), None))?;
        Ok(Part {
            objects: Vec::with_capacity(document.count),
            rows: Rows::default(),
            was_found: vec![false; document.count],
            guests: Vec::new(),
            has_counted: false,
            imports: vec![OnceCell::new(); document.imports.len()],
            schema: OnceCell::new(),
            is_on_demand: false,
            document,
            path,
            renames,
            package,
            is_reload,
            meanings,
        })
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
