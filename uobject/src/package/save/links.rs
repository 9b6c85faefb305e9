//! What each handle is saved as.

use std::cell::RefCell;
use std::rc::Rc;

use ahash::{AHashMap, RandomState};
use indexmap::{IndexMap, IndexSet};

use super::past::{learn_of_predecessor, settle_leap};
use super::roster::Roster;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::package::document::limits::MAX_IMPORT_DEPTH;
use crate::package::document::table::Link;
use crate::package::document::{OWN_PACKAGE, check_import};
use crate::package::mount::Mounts;
use crate::package::state::{Imports, path_to_store};
use crate::package::value::delta::DeltaLinker;
use crate::package::value::encode::Linker;
use crate::realm::{
    ObjectFlags, Objects, View, absent_address, absent_path, address_of, path_separator, plain_path, returned,
};
use crate::template::inherited_handle;

pub(super) struct Links<'a> {
    objects: Objects<'a>,
    roster: &'a Roster,
    pub package_path: String,
    pub imports: IndexSet<String, RandomState>,
    /// The object that is being saved, and its archetype.
    pub current: [Obj<Object>; 2],
    homes: RefCell<AHashMap<Obj<Object>, Home>>,
    paths: IndexMap<Obj<Object>, Rc<str>, RandomState>,
    /// The document will not be kept, so it needs no addresses.
    is_trial: bool,
}

/// Where a live object outside the roster is saved.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Elsewhere,
    /// Nowhere, on purpose: it is transient, a part that nothing holds, or inside one of those.
    Unsaved,
    /// Nowhere, since it was never given an outer.
    Homeless,
}

impl<'a> Links<'a> {
    pub fn new(objects: Objects<'a>, roster: &'a Roster) -> Self {
        let (imports, current, homes, paths) = Default::default();
        let package_path = if roster.selected > 0 { super::CLIPBOARD.into() } else { roster.package.path() };
        Self { objects, roster, package_path, imports, current, homes, paths, is_trial: false }
    }

    pub fn for_trial(objects: Objects<'a>, roster: &'a Roster) -> Self {
        Self { is_trial: true, ..Self::new(objects, roster) }
    }

    /// Whether a handle can be saved as anything but `None`.
    pub fn is_saved(&self, handle: Obj<Object>) -> bool {
        self.roster.position(handle).is_some()
            || self
                .objects
                .find(handle)
                .map_or_else(|| absent_path(handle).is_some(), |view| self.home(view) == Home::Elsewhere)
    }

    /// The address of a live object outside the roster.
    pub fn address(&self, object: Obj<Object>) -> Option<String> {
        let package = self
            .objects
            .find(object)
            .filter(|_| !self.is_trial)?
            .ancestry()
            .last()
            .filter(|package| !package.is_built_in());
        if let Some(package) = package.and_then(|package| package.handle().cast()) {
            learn_of_predecessor(package, || Mounts::of_current_realm().file(&package.path()).ok());
            settle_leap(self.objects, package, object);
        }
        if object == self.roster.package { Some(object.path()) } else { address_of(object) }
    }

    /// The handles that the document has imports for, with their paths.
    pub fn imported(&self) -> Imports {
        let kept = self.paths.iter().filter(|(_, path)| self.imports.contains(&***path));
        kept.filter_map(|(&handle, _)| Some((handle, path_to_store(handle)?))).collect()
    }

    /// Remembers the answer for each outer on the way, so that a deep chain is walked once.
    fn home(&self, object: View<'_>) -> Home {
        let (mut known, mut walked) = (self.homes.borrow_mut(), Vec::new());
        let decide = |view: View<'_>| {
            walked.push(view.handle());
            match (known.get(&view.handle()), view.has_flag(ObjectFlags::TRANSIENT)) {
                (Some(&home), _) => Some(home),
                (None, true) if view.is_built_in() && view.outer().is_none() && view != object => {
                    // A copy may well be pasted in this realm.
                    Some(if self.roster.selected > 0 { Home::Elsewhere } else { Home::Homeless })
                }
                (None, is_transient) => {
                    (is_transient || view.handle() == self.roster.package && view != object).then_some(Home::Unsaved)
                }
            }
        };
        let home = object.ancestry().find_map(decide).unwrap_or(Home::Elsewhere);
        // A package is not as the objects in it are.
        walked.pop();
        known.extend(walked.into_iter().skip(1).map(|outer| (outer, home)));
        home
    }

    #[inline(never)]
    fn link_outside(&mut self, handle: Obj<Object>) -> Result<Link> {
        let path: Rc<str> = match (self.paths.get(&handle), self.objects.find(handle)) {
            (Some(path), _) => path.clone(),
            (None, Some(view)) => match self.home(view) {
                Home::Unsaved => return Ok(Link::NONE),
                Home::Homeless => return Err(homeless(view)),
                Home::Elsewhere if view.ancestry().nth(MAX_IMPORT_DEPTH + 1).is_some() => return Err(too_deep(view)),
                Home::Elsewhere => self.relative(&self.address(handle).unwrap_or_else(|| view.path()))?,
            },
            (None, None) => {
                let Some(path) = absent_address(handle) else { return Ok(Link::NONE) };
                match returned(handle).and_then(|object| self.roster.position(object)) {
                    Some(position) => return Ok(Link::object(position)),
                    None => self.relative(&path)?,
                }
            }
        };
        let index = self.imports.get_index_of(&*path).unwrap_or_else(|| self.imports.insert_full((*path).to_owned()).0);
        self.paths.insert(handle, path);
        Ok(Link::import(index))
    }

    /// A path into the package itself does not name it, so that it survives a move of the file.
    fn relative(&self, path: &str) -> Result<Rc<str>> {
        check_import(path)?;
        let (package, rest) = path.split_once(['.', ':']).unwrap_or((path, OWN_PACKAGE));
        Ok(if plain_path(package).eq_ignore_ascii_case(&self.package_path) { rest } else { path }.into())
    }
}

#[cold]
fn homeless(target: View<'_>) -> crate::error::Error {
    let remedy = "give that an outer in a package, or flag it `TRANSIENT` to have `None` saved";
    error!(NotAllowed, "it refers to {}, which no file will have; {remedy}", target.path())
}

#[cold]
fn too_deep(target: View<'_>) -> crate::error::Error {
    error!(
        Limit,
        "it refers to {}, which lies deeper in another package than the limit of {MAX_IMPORT_DEPTH} outers",
        target.name()
    )
}

impl Linker for Links<'_> {
    fn soft(&self, path: &str) -> Option<String> {
        let target = (self.roster.selected > 0).then(|| self.objects.find_path(path))??;
        let mut way = target.ancestry().enumerate();
        let (depth, root) = way.find_map(|(depth, outer)| Some((depth, self.roster.guests.get(&outer.handle())?)))?;
        let inside = Vec::from_iter(target.ancestry().take(depth).map(View::name));
        let names = [root].into_iter().chain(inside.iter().rev()).zip(1..);
        Some(
            names.fold(self.package_path.clone(), |path, (name, depth)| {
                format!("{path}{}{name}", path_separator(depth))
            }),
        )
    }

    fn is_lost(&self, handle: Obj<Object>) -> bool {
        !self.is_saved(handle) && self.objects.find(handle).is_none_or(|view| self.home(view) == Home::Unsaved)
    }

    #[inline(always)]
    fn link(&mut self, handle: Obj<Object>) -> Result<Link> {
        match self.roster.position(handle) {
            Some(position) => Ok(Link::object(position)),
            None if handle == Obj::default() => Ok(Link::NONE),
            None => self.link_outside(handle),
        }
    }
}

impl DeltaLinker for Links<'_> {
    fn inherited(&self, handle: Obj<Object>) -> Obj<Object> {
        inherited_handle(self.current[0], self.current[1], handle)
    }

    fn import_count(&self) -> usize {
        self.imports.len()
    }

    fn keep_imports(&mut self, count: usize) {
        self.imports.truncate(count);
    }
}
