//! What a realm remembers between loading a package and saving it again.

use std::cell::RefCell;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use ahash::AHashMap;

use super::document::schema::{Schema, StoredClass, Ty};
use super::mount::Mounts;
use super::value::Frozen;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::object::{Heap, Slot};

/// Stands in for an object whose class this program lacks. It has that object's name and inner
/// objects, and is saved as it was read.
#[uobject_derive::uclass(path = "/Script/CoreUObject.UnknownObject")]
#[derive(Debug)]
#[non_exhaustive]
pub struct UnknownObject {}

/// What a dead handle is saved as, in place of `None`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Ghost {
    /// The path of an object that is not loaded.
    Missing(Arc<str>),
    /// A live object that is not of the field's class.
    Refused(Obj<Object>),
}

/// A stored value that could not be loaded whole.
#[derive(Clone)]
pub(super) struct Kept {
    pub path: String,
    pub ty: Ty,
    pub value: Frozen,
    /// The positions and the fingerprint of the member that it was loaded into as far as it fitted.
    /// It is written back only while that member stays as it was.
    pub member: Option<(Vec<usize>, u64)>,
}

/// The stored form of an [`UnknownObject`].
#[derive(Clone)]
pub(super) struct Original {
    pub class: StoredClass,
    pub properties: Frozen,
    pub rank: u32,
}

/// All that was stored about an object and has no place in it.
#[derive(Clone, Default)]
pub(super) struct Baggage {
    /// Has the types of `kept` and `original`.
    pub schema: Arc<Schema>,
    pub kept: Vec<Kept>,
    pub original: Option<Original>,
    /// The archetype that it could not be linked to.
    pub archetype: Option<Obj<Object>>,
    /// The members that were stored against an archetype that is missing, and so must be stored again.
    pub pinned: Vec<Vec<usize>>,
    /// Recorded overrides of properties that its class lacks.
    pub overrides: Vec<String>,
    /// Stored flags that the object does not show.
    pub flags: u32,
}

impl Baggage {
    /// The objects that it refers to.
    pub fn handles(&self) -> impl Iterator<Item = Obj<Object>> {
        let values =
            self.original.iter().map(|original| &original.properties).chain(self.kept.iter().map(|kept| &kept.value));
        values.flat_map(|value| &value.handles).copied().chain(self.archetype)
    }
}

#[derive(Default)]
pub(super) struct PackageState {
    /// The counted objects of the transient package that were last saved or loaded with it.
    pub guests: Vec<Obj<Object>>,
    /// It was loaded on demand, so nobody holds its objects for it.
    pub keeps_itself_whole: bool,
    /// Alive while its objects are being built.
    pub builder: Weak<()>,
}

#[derive(Default)]
pub(super) struct State {
    pub mounts: RefCell<Mounts>,
    pub packages: RefCell<AHashMap<Obj<Object>, PackageState>>,
    pub baggage: RefCell<AHashMap<Obj<Object>, Arc<Baggage>>>,
    pub ghosts: RefCell<AHashMap<Obj<Object>, Ghost>>,
    handles: RefCell<AHashMap<Ghost, Obj<Object>>>,
}

/// Whether a handle was made by [`State::haunt`].
#[inline]
pub(super) fn is_ghost(handle: Obj<Object>) -> bool {
    handle.index() == u32::MAX && handle != Obj::default()
}

impl State {
    pub fn with<R>(heap: &Heap, f: impl FnOnce(&State) -> R) -> R {
        heap.local(f)
    }

    /// A handle that was never alive, and is saved as `ghost`.
    pub fn haunt(&self, ghost: Ghost) -> Obj<Object> {
        // One counter for all realms, so that a handle that strays into another means nothing there.
        static NEXT: AtomicU32 = AtomicU32::new(1);
        *self.handles.borrow_mut().entry(ghost).or_insert_with_key(|ghost| {
            let serial = NEXT.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |serial| serial.checked_add(1));
            let Some(serial) = serial.ok().and_then(NonZeroU32::new) else { return Obj::default() };
            let handle = Obj::from_parts(u32::MAX, serial);
            self.ghosts.borrow_mut().insert(handle, ghost.clone());
            handle
        })
    }

    #[inline]
    pub fn baggage_of(&self, object: Obj<Object>) -> Option<Arc<Baggage>> {
        let all = self.baggage.borrow();
        if all.is_empty() { None } else { all.get(&object).cloned() }
    }

    pub fn check_not_loading(&self, heap: &Heap, package: Slot<'_>) -> Result<()> {
        match self.packages.borrow().get(&package.handle()).is_some_and(|state| state.builder.strong_count() > 0) {
            true => {
                Err(error!(NotAllowed, "{} is still being loaded; finish or cancel that first", heap.path_of(package)))
            }
            false => Ok(()),
        }
    }

    /// Drops what belonged to objects that are gone for good.
    pub fn prune(&self, heap: &Heap) {
        let may_return = |object: &Obj<Object>| {
            heap.slot_at(object.index())
                .is_some_and(|slot| slot.matches(*object) && (heap.is_alive(slot) || slot.is_buried()))
        };
        self.baggage.borrow_mut().retain(|object, _| may_return(object));
        self.packages.borrow_mut().retain(|package, _| may_return(package));
    }
}
