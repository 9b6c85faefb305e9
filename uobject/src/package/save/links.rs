//! What each handle is saved as.

use std::cell::RefCell;
use std::rc::Rc;

use ahash::{AHashMap, RandomState};
use indexmap::IndexSet;

use super::roster::Roster;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::object::{ContentsCache, Heap, ObjectFlags, Slot};
use crate::package::document::limits::MAX_IMPORT_DEPTH;
use crate::package::document::table::Link;
use crate::package::document::{OWN_PACKAGE, check_import};
use crate::package::state::{Ghost, State};
use crate::package::value::delta::DeltaLinker;
use crate::package::value::encode::Linker;

pub(super) struct Links<'a> {
    heap: &'a Heap,
    state: &'a State,
    roster: &'a Roster,
    pub package_path: String,
    pub imports: IndexSet<String, RandomState>,
    /// The object that is being saved and its archetype, or the wholes that they are parts of.
    pub current: [Obj<Object>; 2],
    /// Whether a slot outside the roster is transient or inside one that is.
    transient: RefCell<AHashMap<u32, bool>>,
    paths: AHashMap<Obj<Object>, Rc<str>>,
    cache: RefCell<ContentsCache>,
}

/// What a handle outside the roster stands for.
enum Outside<'h> {
    Nothing,
    Live(Slot<'h>),
    Missing(std::sync::Arc<str>),
}

impl<'a> Links<'a> {
    pub fn new(heap: &'a Heap, state: &'a State, roster: &'a Roster) -> Self {
        let (imports, current, transient, paths, cache) = Default::default();
        Self { heap, state, roster, package_path: roster.package.path(), imports, current, transient, paths, cache }
    }

    /// Whether a handle is saved as anything but `None`.
    pub fn is_saved(&self, handle: Obj<Object>) -> bool {
        self.roster.position(handle).is_some() || !matches!(self.look_up(handle), Outside::Nothing)
    }

    fn look_up(&self, handle: Obj<Object>) -> Outside<'a> {
        let heap = self.heap;
        let slot = match (heap.find(handle), self.state.ghosts.borrow().get(&handle)) {
            (Some(slot), _) => slot,
            (None, None) => return Outside::Nothing,
            (None, Some(Ghost::Refused(object))) => return self.look_up(*object),
            (None, Some(Ghost::Missing(path))) => match heap.find_path(path) {
                Some(slot) if !self.is_transient(slot) => slot,
                _ => return Outside::Missing(path.clone()),
            },
        };
        if self.roster.position(slot.handle()).is_none() && self.is_transient(slot) {
            Outside::Nothing
        } else {
            Outside::Live(slot)
        }
    }

    /// Remembers the answer for each outer on the way, so that a deep chain is walked once.
    fn is_transient(&self, slot: Slot<'_>) -> bool {
        let mut known = self.transient.borrow_mut();
        let (mut walked, mut is_transient) = (Vec::new(), false);
        for slot in self.heap.ancestry(slot) {
            if let Some(answer) =
                known.get(&slot.index()).copied().or(slot.flags().contains(ObjectFlags::TRANSIENT).then_some(true))
            {
                is_transient = answer;
                break;
            }
            walked.push(slot.index());
        }
        known.extend(walked.into_iter().skip(1).map(|index| (index, is_transient)));
        is_transient
    }

    #[inline(never)]
    fn link_outside(&mut self, handle: Obj<Object>) -> Result<Link> {
        let path: Rc<str> = match self.paths.get(&handle) {
            Some(path) => path.clone(),
            None => match self.look_up(handle) {
                Outside::Nothing => return Ok(Link::NONE),
                Outside::Missing(path) => self.relative(&path)?,
                Outside::Live(slot) => match self.roster.position(slot.handle()) {
                    Some(position) => return Ok(Link::object(position)),
                    None if self.heap.ancestry(slot).nth(MAX_IMPORT_DEPTH + 1).is_some() => return Err(too_deep(slot)),
                    None => self.relative(&self.heap.path_of(slot))?,
                },
            },
        };
        let index = self.imports.get_index_of(&*path).unwrap_or_else(|| self.imports.insert_full((*path).to_owned()).0);
        self.paths.insert(handle, path);
        Ok(Link::import(index))
    }

    /// A path into the package itself does not name it, so that it survives a move of the file.
    fn relative(&self, path: &str) -> Result<Rc<str>> {
        check_import(path)?;
        let (package, rest) = path.split_once(['.', ':']).unwrap_or((path, OWN_PACKAGE));
        Ok(if package.eq_ignore_ascii_case(&self.package_path) { rest } else { path }.into())
    }
}

#[cold]
fn too_deep(target: Slot<'_>) -> crate::Error {
    error!(
        Limit,
        "it refers to {}, which lies deeper in another package than the limit of {MAX_IMPORT_DEPTH} outers",
        target.name()
    )
}

impl Linker for Links<'_> {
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
        let ([object, archetype], mut own) = (self.current, handle);
        self.heap.translate(&mut own, archetype, object, &mut self.cache.borrow_mut()).map_or(handle, |()| own)
    }

    fn import_count(&self) -> usize {
        self.imports.len()
    }

    fn keep_imports(&mut self, count: usize) {
        self.imports.truncate(count);
    }
}
