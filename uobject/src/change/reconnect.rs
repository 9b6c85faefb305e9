//! References to absent objects come alive again when a load brings their targets back.

use super::inheritance::engine;
use super::{assign_member, derived};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Slot, Status, defer_remainder, with_heap};
use crate::reflect::{Contents, ContentsCache, Scalar, for_each_leaf_mut};

/// Call once these packages have been loaded. Gives the objects that may have been connected.
pub(crate) fn reconnect<'a>(packages: impl IntoIterator<Item = &'a str>) -> Vec<Obj<Object>> {
    with_heap(|heap| {
        let is_awaited = packages.into_iter().any(|package| heap.absent.awaits(package));
        let holders = if is_awaited { heap.absent.search(heap) } else { Vec::new() };
        engine()
            .hold(heap, Default::default(), &mut || holders.iter().for_each(|&holder| reconnect_object(heap, holder)));
        holders
    })
}

/// Keeps the table of absent objects from growing with each package that comes and goes.
pub(crate) fn forget_needless_absentees() {
    with_heap(|heap| _ = heap.absent.is_overgrown(heap).then(|| heap.absent.search(heap)));
}

pub(super) fn reconnect_object(heap: &Heap, holder: Obj<Object>) {
    let Some(slot) = heap.find(holder).filter(|_| !heap.absent.is_empty()) else { return };
    if slot.is_borrowed() {
        return defer_remainder(heap, move |heap| reconnect_object(heap, holder));
    }
    // The file has these references already, so the package stays clean.
    if let Err(error) = derived(heap, || replace_handles(heap, slot)) {
        tracing::warn!("{holder} could not be connected to an object that has been loaded: {error}");
    }
    heap.find(holder).filter(|slot| !slot.is(Status::UNANNOUNCED)).inspect(|&slot| engine().reconnect(heap, slot));
}

fn replace_handles(heap: &Heap, slot: Slot<'_>) -> Result<()> {
    let (holder, mut cache) = (slot.handle(), ContentsCache::default());
    let members = slot.class().members().iter().enumerate();
    members.filter(|(_, member)| member.contents.intersects(Contents::HANDLES)).try_for_each(|(position, member)| {
        let mut value = member.of(heap.read(holder)?.value()).to_boxed();
        for_each_leaf_mut(&mut *value, Contents::HANDLES, &mut cache, &mut |leaf| {
            if let Scalar::Object(handle) = leaf.scalar()?
                && let Some(target) = heap.absent.returned(heap, handle)
            {
                // An object of another class is not the one that is meant, and the path stays.
                let _ = leaf.set_scalar(Scalar::Object(target.handle()));
            }
            Ok(())
        })?;
        assign_member(holder, position, &*value).map(drop)
    })
}
