//! Unloading a package, and what can be asked of a loaded one.

use ahash::AHashSet;

use super::UnknownObject;
use super::state::{Ghost, State};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::object::{Heap, Package, Slot, with_heap};
use crate::reflect::{Contents, Tracer};

/// Destroys a package with all its objects, whether or not it has been saved.
///
/// References to them from other packages die, but are still saved as the paths that they had.
///
/// # Errors
/// If an object is mutably borrowed, or one outside the package is linked to a template in it.
/// Nothing changes then.
#[doc(alias = "UnloadPackages")]
pub fn unload_package(package: Obj<Package>) -> Result<()> {
    with_heap(|heap| {
        State::with(heap, |state| {
            let root = heap.resolve(package.erase())?;
            heap.check_destructible(root)?;
            heap.check_no_writers()?;
            state.check_not_loading(heap, root)?;
            let members: AHashSet<Obj<Object>> = heap.live_tree(root).map(Slot::handle).collect();
            for template in heap.live_tree(root) {
                if let Some(instance) =
                    heap.linked_instances(template).iter().find(|instance| !members.contains(instance))
                {
                    let template = heap.path_of(template);
                    return Err(error!(
                        NotAllowed,
                        "cannot unload {package}: {instance} follows its template {template}"
                    ));
                }
            }
            for target in references_into(heap, state, &members)? {
                state.ghosts.borrow_mut().insert(target, Ghost::Missing(target.path().into()));
            }
            heap.destroy(heap.resolve(package.erase())?);
            state.prune(heap);
            Ok(())
        })
    })
}

/// The members that other objects refer to.
fn references_into(heap: &Heap, state: &State, members: &AHashSet<Obj<Object>>) -> Result<AHashSet<Obj<Object>>> {
    let may_refer = |slot: &Slot<'_>| heap.is_alive(*slot) && slot.links().contents.intersects(Contents::HANDLES);
    let others: Vec<_> =
        heap.used_slots().filter(may_refer).map(Slot::handle).filter(|object| !members.contains(object)).collect();
    let (mut tracer, mut targets) = (Tracer::new(Contents::HANDLES), AHashSet::new());
    for object in others {
        heap.read(object)?.value().raw_trace(&mut tracer);
        targets.extend(tracer.found.drain(..).filter(|target| members.contains(target)));
    }
    for (_, baggage) in state.baggage.borrow().iter().filter(|(object, _)| !members.contains(object)) {
        targets.extend(baggage.handles().filter(|target| members.contains(target)));
    }
    let refused = state.ghosts.borrow();
    let refused =
        refused.values().filter_map(|ghost| if let Ghost::Refused(target) = ghost { Some(*target) } else { None });
    targets.extend(refused.filter(|target| members.contains(target)));
    Ok(targets)
}

impl Obj<Package> {
    /// Whether anything that is saved with it has been mutably borrowed, created, renamed or
    /// destroyed since it was last saved or loaded. A package that never was is dirty.
    pub fn is_dirty(&self) -> bool {
        with_heap(|heap| {
            let is_clean = |object| heap.find(object).is_some_and(|slot| heap.is_clean(slot));
            let guests_are_clean = |state: &State| {
                state
                    .packages
                    .borrow()
                    .get(&self.erase())
                    .is_none_or(|state| state.guests.iter().copied().all(is_clean))
            };
            self.is_alive() && !(is_clean(self.erase()) && State::with(heap, guests_are_clean))
        })
    }

    /// Drops what was kept because this program had no place for it: unknown properties, values
    /// that did not fit, and objects of unknown classes with all inside them. The next save is without them.
    ///
    /// # Errors
    /// If the package is dead or still being loaded.
    pub fn discard_unknown(&self) -> Result<()> {
        with_heap(|heap| {
            State::with(heap, |state| {
                let root = heap.resolve(self.erase())?;
                state.check_not_loading(heap, root)?;
                let guests = state.packages.borrow().get(&self.erase()).map(|state| state.guests.clone());
                let roots = guests.into_iter().flatten().filter_map(|guest| heap.find(guest)).chain([root]);
                let objects: Vec<_> = roots.flat_map(|root| heap.live_tree(root)).map(Slot::handle).collect();
                for object in objects {
                    let had_baggage = state.baggage.borrow_mut().remove(&object).is_some();
                    match heap.find(object) {
                        Some(slot) if slot.class().is_a::<UnknownObject>() => heap.destroy(slot),
                        Some(slot) if had_baggage => heap.note_change(slot),
                        _ => {}
                    }
                }
                Ok(())
            })
        })
    }
}
