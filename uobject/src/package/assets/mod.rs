//! What the files of a project hold and refer to, known without loading them.

mod cache;
mod graph;
mod scan;
mod summary;
mod walk;

use std::fmt;
use std::path::Path;
use std::sync::OnceLock;

use ahash::AHashMap;
use graph::Graph;
use scan::{Record, compare_paths};
use summary::Listed;

use super::document::table::flag;
use super::mount::Mounts;
use super::renames::Renames;
use crate::class::Class;
use crate::error::Error;

/// An index of the packages in the [mounted](super::mount) folders: which assets there are, and what refers to what.
///
/// It answers from the files as they were at the last scan, so it knows nothing of unsaved edits.
///
/// ```
/// # use uobject::prelude::*;
/// use uobject::package::{AssetRegistry, mount};
/// # #[uclass(path = "/Script/MyGame.Weapon")] struct Weapon { damage: u32 }
/// # let folder = tempfile::tempdir()?;
/// mount("/Game", &folder)?;
/// let package = create_package("/Game/Sword")?;
/// new_object::<Weapon>(package, "Sword", None)?;
/// save_package(package, folder.path().join("Sword.upkg"))?;
///
/// let registry = AssetRegistry::scan();
/// let weapons: Vec<_> = registry.assets_of(Weapon::static_class()).map(|asset| asset.path()).collect();
/// assert_eq!(weapons, ["/Game/Sword.Sword"]);
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "IAssetRegistry")]
pub struct AssetRegistry {
    mounts: Mounts,
    renames: Renames,
    /// Sorted by the package's path, without case.
    records: Vec<Record>,
    faults: Vec<Error>,
    graph: OnceLock<Graph>,
}

/// An object that lies directly in a package's file.
#[derive(Clone, Copy)]
#[doc(alias = "FAssetData")]
pub struct Asset<'a> {
    record: &'a Record,
    object: Listed<'a>,
}

/// A package's reference to something outside it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependency {
    /// The package that refers.
    pub package: String,
    /// The path of the object or package that it refers to, after any renames since the file was saved.
    pub target: String,
    /// Whether it is a [`Soft`](crate::Soft) reference, whose target is not loaded with the package.
    pub is_soft: bool,
}

impl AssetRegistry {
    /// Reads the folders that the current realm has mounted. A file that cannot be read is listed in [`faults`](Self::faults).
    ///
    /// A large folder gets a cache in a folder `.uobject` inside it, which git ignores, so that later scans read only the
    /// files that have changed.
    pub fn scan() -> AssetRegistry {
        Self::scan_with_progress(|_, _| {})
    }

    /// Like [`scan`](Self::scan). After each file, `progress` gets the number that are done and the number of all.
    pub fn scan_with_progress(mut progress: impl FnMut(usize, usize)) -> AssetRegistry {
        let (mounts, renames) = (Mounts::of_current_realm(), Renames::of_current_realm());
        let empty = AssetRegistry { mounts, renames, records: Vec::new(), faults: Vec::new(), graph: OnceLock::new() };
        let (records, faults) = empty.read_files(&mut progress);
        AssetRegistry { records, faults, ..empty }
    }

    /// Reads the files that have changed in the same folders, and gives the paths of the packages that came, went, or now
    /// have other assets or references. With the feature `watch`, a `PackageWatcher` does this for you.
    pub fn refresh(&mut self) -> Vec<String> {
        let (records, faults) = self.read_files(&mut |_, _| {});
        let differs = |new: &&Record| self.record(&new.package).is_none_or(|old| old.summary != new.summary);
        let mut changed: Vec<_> = records.iter().filter(differs).map(|record| record.package.clone()).collect();
        let old = std::mem::replace(&mut self.records, records);
        changed.extend(old.into_iter().map(|old| old.package).filter(|package| self.record(package).is_none()));
        changed.sort_unstable_by(|a, b| compare_paths(a, b));
        self.faults = faults;
        if !changed.is_empty() {
            self.graph = OnceLock::new();
        }
        changed
    }

    /// All assets, by the path of their package and then in their order there.
    pub fn assets(&self) -> impl Iterator<Item = Asset<'_>> {
        self.assets_in("/")
    }

    /// The assets in a folder such as `/Game/Weapons`, at any depth, or in the package of that path.
    pub fn assets_in(&self, folder: &str) -> impl Iterator<Item = Asset<'_>> + use<'_> {
        let folder = folder.trim_end_matches('/').to_owned();
        let records = self.records.iter().filter(move |record| walk::within(&record.package, &folder).is_some());
        records.flat_map(|record| record.summary.objects().into_iter().map(move |object| Asset { record, object }))
    }

    /// The assets of a class and of its subclasses, under their present or former names.
    pub fn assets_of(&self, class: &'static Class) -> impl Iterator<Item = Asset<'_>> {
        let mut verdicts = AHashMap::new();
        let is_wanted = move |stored| self.renames.class(stored).is_ok_and(|found| found.derives_from(class));
        self.assets().filter(move |asset| *verdicts.entry(asset.class()).or_insert_with(|| is_wanted(asset.class())))
    }

    /// What a package refers to in others, sorted by target.
    pub fn dependencies(&self, package: &str) -> &[Dependency] {
        self.position(package).map_or(&[], |position| self.graph().from(position))
    }

    /// The references from other packages to a package or an object, or to anything inside it, sorted by package.
    pub fn referrers(&self, path: &str) -> Vec<&Dependency> {
        self.graph().to(path)
    }

    /// The file of a package, if the scan found one.
    pub fn file(&self, package: &str) -> Option<&Path> {
        self.record(package).map(|record| &*record.file)
    }

    /// Why some files are left out: they cannot be read, are damaged, or have a name that no package can have.
    pub fn faults(&self) -> &[Error] {
        &self.faults
    }

    fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| Graph::of(self))
    }

    fn position(&self, package: &str) -> Option<usize> {
        self.records.binary_search_by(|record| compare_paths(&record.package, package)).ok()
    }

    fn record(&self, package: &str) -> Option<&Record> {
        self.position(package).map(|position| &self.records[position])
    }
}

impl<'a> Asset<'a> {
    /// Its path, such as `/Game/Weapons/Sword.Sword`, which a [`Soft`](crate::Soft) can load.
    pub fn path(&self) -> String {
        format!("{}.{}", self.package(), self.name())
    }

    /// Its name.
    pub fn name(&self) -> &'a str {
        self.object.name
    }

    /// The path of its package.
    pub fn package(&self) -> &'a str {
        &self.record.package
    }

    /// The path of its class, as the file spells it.
    pub fn class(&self) -> &'a str {
        self.object.class
    }

    /// Whether it has the flag `ARCHETYPE`, so that its copies follow it.
    pub fn is_prefab(&self) -> bool {
        self.object.flags & flag::ARCHETYPE != 0
    }

    /// The file that holds it.
    pub fn file(&self) -> &'a Path {
        &self.record.file
    }
}

impl fmt::Debug for Asset<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Asset").field("path", &self.path()).field("class", &self.class()).finish()
    }
}

impl fmt::Debug for AssetRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut f = f.debug_struct("AssetRegistry");
        f.field("packages", &self.records.len()).field("faults", &self.faults).finish()
    }
}
