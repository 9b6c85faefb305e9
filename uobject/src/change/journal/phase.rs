//! A step is played in phases, and instances follow their templates at the end of each.
//!
//! Within a phase all writes to an object are one entry, and nothing is derived until all entries have been played. That
//! is exact only while it stays the same who follows whom. So a transaction begins a new phase where that changes, and
//! its undo passes through the states that the transaction has passed through. Most steps have only one.

use std::collections::BTreeMap;

use ahash::AHashMap;
use bitflags::bitflags;

use super::entry::{Entry, Instances};
use super::image::MemberImage;
use super::values::{Ends, Values};
use super::{loner, unrecorded, with_log};
use crate::change::inheritance::{Restructuring, engine};
use crate::class::ChangeCause;
use crate::handle::{Obj, Object};
use crate::realm::{FirstPanic, Gate, Heap, Hints, Slot, ignoring_panic, with_heap};

/// Runs work that changes who follows whom in a phase of its own.
pub(crate) fn in_own_phase<R>(work: impl FnOnce() -> R) -> R {
    with_heap(|heap| {
        end_phase(heap);
        let result = work();
        end_phase(heap);
        result
    })
}

/// Call before an edit of this object holds the engine.
pub(crate) fn will_edit(object: Obj<Object>) {
    with_heap(|heap| heap.find(object).into_iter().for_each(|slot| make_room_for_write(heap, Some(slot))));
}

bitflags! {
    /// What a phase has changed, as far as it must not change something else too.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub(super) struct Changed: u8 {
        /// An instance has been made, recycled, moved or ended.
        const INSTANCES = 1;
        const DEFAULTS = 1 << 1;
        /// The values of an instance whose template has been deleted.
        const ORPHANS = 1 << 2;
    }
}

impl Changed {
    pub fn by_writing(heap: &Heap, slot: Slot<'_>) -> Changed {
        match slot.hints(Hints::HIDDEN) {
            true => Changed::DEFAULTS,
            false if slot.hints(Hints::EXTRAS) && engine().awaits_template(heap, slot) => Changed::ORPHANS,
            false => Changed::empty(),
        }
    }

    fn excludes_writing(self, heap: &Heap, slot: Slot<'_>) -> bool {
        (self | Changed::by_writing(heap, slot)).contains(Changed::DEFAULTS | Changed::ORPHANS)
            || (self.contains(Changed::INSTANCES) && engine().is_followed(heap, slot))
    }

    pub fn note(self, heap: &Heap) {
        (!self.is_empty()).then(|| with_log(heap, |log| log.changed |= self));
    }
}

/// Ends the phase if it must not have a write to this object, or with `None` to any. It may run users' code.
#[inline]
pub(in crate::change) fn make_room_for_write(heap: &Heap, target: Option<Slot<'_>>) {
    if heap.gate_has(Gate::RECORDING)
        && target.is_none_or(|slot| slot.hints(Hints::EXTRAS | Hints::HIDDEN))
        && let Some(changed) = with_log(heap, |log| log.changed).filter(|changed| !changed.is_empty())
        && target.map_or(changed != Changed::ORPHANS, |slot| changed.excludes_writing(heap, slot))
    {
        end_phase(heap);
    }
}

/// Whether a transaction is between two of its changes, with nothing left to derive.
fn is_at_rest(heap: &Heap) -> bool {
    super::cause(heap) == (ChangeCause::Edit, false)
        && heap.nesting.get() == 0
        && !(heap.borrows.any() || heap.gate_has(Gate::VISITING) || heap.is_ending() || std::thread::panicking())
        && engine().is_at_rest(heap)
}

/// Ends the phase in each level of the open transaction, so that any of those can still be rolled back.
fn end_phase(heap: &Heap) {
    let Some(mut levels) = is_at_rest(heap).then(|| with_log(heap, |log| log.take_phase())).flatten() else { return };
    let panics = FirstPanic::default();
    unrecorded(heap, || {
        let mut ends = Vec::new();
        panics.catch(|| ends = ends_of(heap, &mut levels));
        ends.resize_with(levels.len(), AHashMap::new);
        for (entries, ends) in levels.iter_mut().zip(ends) {
            let mut instances;
            (*entries, instances) = close(heap, std::mem::take(entries), ends, &panics);
            let has_effect = close_instances(heap, &mut instances) || !entries.is_empty();
            entries.extend(has_effect.then(|| Entry::PhaseEnd(Box::new(instances))));
        }
    });
    with_log(heap, |log| log.add_phase(levels));
    panics.resume();
}

/// For each level, what the members that it has written to were when the next began, where a later one has done so too.
/// What it has of instances is told the same.
fn ends_of(heap: &Heap, levels: &mut [Vec<Entry>]) -> Vec<AHashMap<Obj<Object>, Ends>> {
    if levels.iter().filter(|entries| !entries.is_empty()).count() < 2 {
        return Vec::new();
    }
    let (mut ends, mut later) = (Vec::new(), AHashMap::<_, BTreeMap<usize, Vec<&MemberImage>>>::new());
    let mut later_parts = AHashMap::<_, &dyn Restructuring>::new();
    for entries in levels.iter_mut().rev() {
        let mut own = AHashMap::<_, Ends>::new();
        for entry in entries {
            let (object, image) = match entry {
                Entry::Image(object, image) => (object, image),
                Entry::Parts(whole, parts) => {
                    later_parts.get(whole).inspect(|&&next| parts.end_before(next));
                    later_parts.insert(*whole, &**parts);
                    continue;
                }
                _ => continue,
            };
            loner::split(heap, image);
            let (object, images) = (*object, later.entry(*object).or_default());
            for (&member, image) in &image.members {
                let images = images.entry(member).or_default();
                if let Some(next) = images.last()
                    && let Some(slot) = heap.find_even_buried(object)
                    && let Some(mut value) = slot.peek(|value| slot.class().members()[member].of(value).to_boxed())
                {
                    images.iter().for_each(|image| image.before.restore(&mut value));
                    own.entry(object).or_default().insert(member, (value, next.standing.clone()));
                }
                images.push(image);
            }
        }
        ends.push(own);
    }
    ends.reverse();
    ends
}

/// Turns the images among the entries of the last phase into patches, and takes out what it has of instances.
pub(super) fn close(
    heap: &Heap,
    open: Vec<Entry>,
    mut ends: AHashMap<Obj<Object>, Ends>,
    panics: &FirstPanic,
) -> (Vec<Entry>, Instances) {
    // Writes that came before a recycling are judged by the value that was replaced.
    let (mut replaced, mut instances, mut entries) = (AHashMap::new(), Instances::default(), Vec::new());
    entries.reserve_exact(open.len());
    for entry in open.into_iter().rev() {
        match entry {
            Entry::Image(object, image) => {
                let holder = replaced.get(&object).copied().unwrap_or(object);
                let ends = ends.remove(&object).unwrap_or_default();
                panics.catch(|| entries.extend(Values::since(heap, object, image, holder, &ends).map(Entry::Values)));
            }
            Entry::Parts(whole, parts) => _ = instances.insert(whole, parts),
            Entry::Recycle { object, ref value } => {
                replaced.insert(object, value.object());
                entries.push(entry);
            }
            entry => entries.push(entry),
        }
    }
    entries.reverse();
    (entries, instances)
}

/// Cuts them down to what has changed. Says whether that is a reason for a step.
pub(super) fn close_instances(heap: &Heap, instances: &mut Instances) -> bool {
    let mut has_effect = false;
    instances.values_mut().for_each(|parts| ignoring_panic(|| has_effect |= parts.close(heap)));
    instances.retain(|_, parts| !parts.is_empty());
    has_effect
}
