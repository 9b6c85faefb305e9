//! A package that has been loaded or saved is whole or gone: what it keeps, and how it is built and let go.

use super::inheritance::engine;
use super::rename::{Place, relocate};
use super::{destroy, journal, unrecorded};
use crate::class::ChangeCause;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Hints, ObjectFlags, Slot, Status, Writer, parts_held_by, with_heap};
use crate::reflect::ContentsCache;

/// Notes that a file has some of the objects inside `root`, which is a package or a guest.
/// With `is_current`, it is the package's own file, so nothing is left unsaved.
pub(crate) fn mark_stored(root: Obj<Object>, is_in_file: impl Fn(Obj<Object>) -> bool, is_current: bool) {
    with_heap(|heap| {
        let Some(root) = heap.find(root) else { return };
        let is_package = root.outer().is_none();
        is_current.then(|| super::restore::note_filed(root.handle()));
        let mark = |slot: Slot<'_>, may_be_clean: bool| {
            let is_loaded = slot.is(Status::LOADING) && slot.has_flag(ObjectFlags::STANDALONE);
            let is_saved = is_loaded || slot == root || is_in_file(slot.handle());
            // What a user has let go stays so.
            if is_saved && is_package && !is_loaded && slot != root && !slot.is(Status::SAVED) {
                heap.set_standalone(slot, true);
            }
            let standing = if is_saved { Status::STORED | Status::SAVED } else { Status::STORED };
            slot.set_status(Status::LOADING | Status::FRESH | standing, false);
            if is_package {
                slot.set_status(standing, true);
            }
            if may_be_clean && !slot.has_flag(ObjectFlags::TRANSIENT) {
                slot.mark_clean();
            }
        };
        mark(root, is_current);
        let is_clean = is_current && root.is_clean();
        for top in root.inner() {
            mark(top, is_clean);
            if top.has_inner_objects() {
                top.live_tree()
                    .skip(1)
                    .for_each(|slot| mark(slot, is_current && slot.outer().is_some_and(Slot::is_clean)));
            }
        }
        if is_current {
            root.set_status(Status::EDITED, false);
        }
        adopt_parts_within(heap, root);
    });
}

fn adopt_parts_within(heap: &Heap, root: Slot<'_>) {
    let may_hold = |class: &crate::realm::ClassStorage| class.links.can_hold_parts();
    if heap.classes.iter().any(may_hold) {
        let holders = root.live_tree().filter(|&slot| may_hold(heap.classes.of(slot))).map(Slot::handle);
        let mut cache = ContentsCache::default();
        for holder in Vec::from_iter(holders).into_iter().filter_map(|holder| heap.find(holder)) {
            heap.adopt_parts(holder, parts_held_by(holder, &mut cache));
        }
    }
}

/// Makes the package of an edited object a root until it is saved.
pub(crate) fn note_edits(heap: &Heap, objects: impl Iterator<Item = Obj<Object>>) {
    let mut seen = ahash::AHashSet::new();
    for slot in objects.filter_map(|object| heap.find(object)).filter(|slot| slot.is(Status::STORED)) {
        let top = slot.ancestry().take_while(|slot| seen.insert(slot.index())).last();
        if let Some(package) = top.filter(|top| top.outer().is_none() && !top.is_clean()) {
            package.set_status(Status::EDITED, true);
            heap.barrier.note_root(package);
        }
    }
}

/// Gives an object that has been renamed or moved its standing in the package that it is in now.
pub(super) fn note_move(heap: &Heap, slot: Slot<'_>, from: Slot<'_>, to: Slot<'_>, is_named: bool) {
    let was_standalone = slot.has_flag(ObjectFlags::STANDALONE);
    if from != to {
        slot.set_status(Status::PART, false);
    }
    let has_left =
        from.is(Status::STORED) && from != to && (!to.is(Status::STORED) || from.outermost() != to.outermost());
    if has_left && !to.is(Status::STORED) {
        slot.live_tree().for_each(|slot| {
            slot.set_flags(ObjectFlags::STANDALONE, false);
            slot.set_status(Status::STORED | Status::SAVED, false);
        });
    }
    let in_transaction =
        matches!(journal::cause(heap), (ChangeCause::Edit | ChangeCause::Undo | ChangeCause::Redo, false));
    settle_in(heap, slot, to, was_standalone || is_named || in_transaction);
}

/// For an object that has come into `outer`, with all inside it.
pub(super) fn settle_in(heap: &Heap, root: Slot<'_>, outer: Slot<'_>, is_wanted: bool) {
    if root.is(Status::LOADING) && !outer.is(Status::LOADING) {
        root.live_tree().for_each(|slot| slot.set_status(Status::LOADING | Status::FRESH, false));
    }
    if outer.is(Status::STORED) && !root.is(Status::STORED) {
        for slot in root.live_tree() {
            slot.set_status(Status::STORED, true);
            if is_wanted {
                heap.set_standalone(slot, true);
            }
        }
    } else if outer.is(Status::STORED) && is_wanted && !root.is(Status::SAVED) {
        heap.set_standalone(root, true);
    }
    if root.has_flag(ObjectFlags::STANDALONE) || root.is(Status::KEEPS) {
        heap.note_kept(root);
    }
}

/// The same for an object of a file, which its load has just put into an outer that it has made too.
#[inline(always)]
pub(crate) fn will_load(heap: &Heap, slot: Slot<'_>) {
    slot.set_status(Status::LOADING | Status::FRESH, true);
    heap.set_standalone(slot, true);
}

fn note_leaving(heap: &Heap, root: Slot<'_>) {
    let objects: Vec<_> = root.live_tree().map(Slot::handle).collect();
    root.live_tree().for_each(|slot| heap.absent.note_leaving(slot, slot.outer().map(Slot::handle)));
    let followed = objects.into_iter().filter_map(|object| heap.find(object)).filter(|slot| slot.hints(Hints::EXTRAS));
    followed.for_each(|slot| engine().leaving(heap, slot));
}

/// Ends a package without deleting it: references into it keep their paths. It is no edit, so no transaction records it.
pub(crate) fn unload(package: Obj<Object>) -> Result<()> {
    with_heap(|heap| {
        heap.check_destructible(heap.resolve(package)?)?;
        note_leaving(heap, heap.resolve(package)?);
        unrecorded(heap, || heap.resolve(package).map(|package| destroy(heap, package)))
    })
}

/// What only a load may do to the objects that it builds.
pub(crate) struct Loader;

impl Loader {
    /// From now on, changes to the package and all in it are the load's. With `is_new`, the load has made it.
    pub fn begin(root: Obj<Object>, is_new: bool) {
        with_heap(|heap| {
            let Some(root) = heap.find(root) else { return };
            root.set_flags(ObjectFlags::ASYNC, false);
            root.live_tree().for_each(|slot| slot.set_status(Status::LOADING, true));
            root.live_tree().filter(|_| is_new).for_each(|slot| slot.set_status(Status::FRESH, true));
        });
    }

    /// For a load that has failed and been rolled back.
    pub fn abandon(root: Obj<Object>, was_clean: bool) {
        with_heap(|heap| {
            for slot in heap.find(root).into_iter().flat_map(Slot::live_tree) {
                slot.set_status(Status::LOADING | Status::FRESH, false);
                if was_clean && !slot.has_flag(ObjectFlags::TRANSIENT) {
                    slot.mark_clean();
                }
            }
            heap.find(root).inspect(|&root| adopt_parts_within(heap, root));
        });
    }

    /// For a package that has been given other content than its own file has.
    pub fn mark_edited(package: Obj<Object>) {
        with_heap(|heap| {
            heap.find(package).inspect(|slot| slot.mark_dirty());
            note_edits(heap, [package].into_iter());
        });
    }

    /// Makes the package keep an object that the file has. With `hides`, loops leave it out until it is revealed.
    #[inline]
    pub fn adopt(object: Obj<Object>, is_copied_part: bool, hides: bool) {
        with_heap(|heap| {
            let Some(slot) = heap.find(object) else { return };
            slot.set_flags(ObjectFlags::ASYNC, false);
            slot.set_status(Status::INSTANCED, is_copied_part);
            slot.set_status(Status::PART, false);
            slot.set_hint(Hints::CONSTRUCTING, hides);
            if slot.outer().is_some_and(|outer| outer.is(Status::LOADING)) {
                heap.set_standalone(slot, true);
            }
        });
    }

    pub fn reveal(object: Obj<Object>) {
        with_heap(|heap| _ = heap.find(object).inspect(|slot| slot.set_hint(Hints::CONSTRUCTING, false)));
    }

    /// A reload runs no constructor of a live outer, so it must itself replace a subobject that has ended.
    pub fn make_default_subobject(object: Obj<Object>) {
        with_heap(|heap| _ = heap.find(object).inspect(|slot| slot.set_flags(ObjectFlags::DEFAULT_SUBOBJECT, true)));
    }

    /// Makes an object the last in its outer, also one that belongs to a creator.
    pub fn put_last(object: Obj<Object>) -> Result<()> {
        with_heap(|heap| {
            let slot = heap.resolve(object)?;
            relocate(heap, slot, Place { next: Some(None), ..Place::of(heap, slot) })
        })
    }

    /// A write to an object that the load has made is no change, unless someone has heard of that object.
    #[inline]
    pub fn write(object: Obj<Object>) -> Result<Writer> {
        with_heap(|heap| match heap.resolve(object)? {
            slot if slot.is(Status::FRESH) && !heap.classes.of(slot).is_observed.get() => heap.write_unwatched(object),
            _ => heap.write(object),
        })
    }

    /// Removes an object that the file no longer has. References to it keep their paths.
    pub fn remove(object: Obj<Object>) {
        with_heap(|heap| {
            if let Some(slot) = heap.find(object).filter(|slot| !slot.is(Status::FRESH)) {
                heap.absent.note_package(&slot.path());
                note_leaving(heap, slot);
            }
            heap.find(object).into_iter().for_each(|slot| destroy(heap, slot));
        });
    }

    /// Gives up the count that a counted object was created with. It then lives while it is held or kept.
    pub fn release(object: Obj<Object>) {
        with_heap(|heap| {
            _ = heap.find(object).inspect(|slot| slot.record().count.update(|count| count.saturating_sub(1)))
        });
    }
}
