//! What an instance has done to a part that it has from its template, and what the engine has yet to do to it.

use super::align::note_unaligned;
use super::cycle::give_up_if_parted;
use super::lineage::{link_of, relink, with_lineage};
use super::listing::listed_in;
use super::pair::{Pair, template_around};
use super::reach::Reaches;
use super::spot::Spot;
use super::withheld::is_withheld;
use crate::change::{self, Link, Reversible, free_name_like};
use crate::class::ChangeCause;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::{HeldName, Name};
use crate::realm::{Heap, Hints, Slot, Status, with_heap};

/// In which ways a part does not follow its counterpart's place, since it was renamed or moved in the instance.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct OwnPlace {
    pub name: bool,
    pub outer: bool,
}

/// Where a part is to be listed that the engine has made, or has taken out of a list.
#[derive(Clone)]
pub(super) enum Awaited {
    /// Wherever the template has the counterpart.
    ByTemplate,
    /// Where the instance had put it.
    At(Spot),
}

#[derive(Clone, Default)]
pub(super) struct PartState {
    pub place: OwnPlace,
    pub awaited: Option<Awaited>,
    /// It comes from a file that cannot tell whether the template has lost it, so it stays while that lacks it.
    pub is_kept: bool,
    /// It has been given to a class default object, so no constructor makes a namesake of it.
    pub is_given: bool,
    /// A copied part beside it has taken a number, since this has its name.
    pub is_in_the_way: bool,
    /// An object inside it has had to take another name than the one that it is to have.
    pub has_clash: bool,
    /// It is an instance in which a part [yields](super::cycle), or once did.
    pub has_had_cycle: bool,
    /// The name that the instance has given it, while that is taken or nothing holds it.
    pub own_name: Option<HeldName>,
    /// Where the instance has put it, while it [yields](super::cycle).
    pub yielded: Option<Spot>,
    /// The parts that have ever waited for a spot in this.
    pub absentees: Vec<Obj<Object>>,
}

impl PartState {
    fn is_usual(&self) -> bool {
        self.place == OwnPlace::default()
            && self.awaited.is_none()
            && self.own_name.is_none()
            && self.yielded.is_none()
            && self.absentees.is_empty()
            && !(self.is_kept || self.is_given || self.is_in_the_way || self.has_clash || self.has_had_cycle)
    }

    /// Whether the instance has given it an outer of its own, which it may lack for now.
    pub fn is_moved(&self) -> bool {
        self.place.outer || self.yielded.is_some()
    }

    /// The spot that it is waiting for.
    pub fn spot_mut(&mut self) -> Option<&mut Spot> {
        if let Some(Awaited::At(spot)) = &mut self.awaited { Some(spot) } else { self.yielded.as_mut() }
    }
}

pub(super) fn state_of(heap: &Heap, part: Obj<Object>) -> PartState {
    with_lineage(heap, |lineage| lineage.parts.get(&part).cloned()).unwrap_or_default()
}

/// Whether a part is away only for its template's sake, and not because the instance has removed it.
pub(super) fn is_awaited(heap: &Heap, part: Obj<Object>, reaches: &mut Reaches) -> bool {
    let Some(slot) = heap.find_even_buried(part).filter(|&slot| is_withheld(heap, slot)) else { return false };
    let state = state_of(heap, part);
    match slot.outer() {
        // One that the instance has moved has left its template's list for good, also if its new holder has taken it away.
        Some(_) => !state.place.outer,
        None if state.place.outer => reaches.around(heap, part).is_some_and(|reach| reach.has(part)),
        None => state.awaited.is_some(),
    }
}

/// Whether the instance has put one of its template's parts into a member. That is an override even while the template
/// has the same there, since the part stays when its counterpart leaves.
pub(super) fn holds_moved_part(heap: &Heap, holder: Slot<'_>, member: usize) -> bool {
    holder.class().members()[member].holds_parts()
        && with_lineage(heap, |lineage| !lineage.parts.is_empty())
        && listed_in(holder, member)
            .into_iter()
            .flatten()
            .any(|part| part.is_alive() && state_of(heap, part).place.outer)
}

/// Off the record.
pub(super) fn update(heap: &Heap, part: Obj<Object>, change: impl FnOnce(&mut PartState)) {
    let Some(slot) = heap.find_even_buried(part) else { return };
    let mut state = state_of(heap, part);
    let was_usual = state.is_usual();
    change(&mut state);
    if !state.is_usual() {
        slot.set_hint(Hints::EXTRAS, true);
        with_lineage(heap, |lineage| lineage.parts.insert(part, state));
    } else if !was_usual {
        with_lineage(heap, |lineage| lineage.parts.remove(&part));
    }
}

/// Has a part listed wherever the template has its counterpart, unless the instance has given it a holder of its own.
pub(super) fn await_unless_moved(heap: &Heap, part: Obj<Object>) {
    update(heap, part, |state| _ = (!state.place.outer).then(|| state.awaited = Some(Awaited::ByTemplate)));
}

/// A part's own place at another time.
struct OtherPlace(Obj<Object>, OwnPlace);

impl Reversible for OtherPlace {
    fn exchange(&mut self) {
        with_heap(|heap| update(heap, self.0, |state| std::mem::swap(&mut state.place, &mut self.1)));
    }
}

/// As a change.
pub(super) fn set_own_place(heap: &Heap, part: Obj<Object>, place: OwnPlace) {
    if let Some(slot) = heap.find(part).filter(|_| state_of(heap, part).place != place) {
        let mut other = OtherPlace(part, place);
        other.exchange();
        slot.mark_dirty_unless_loading();
        change::record_for(heap, slot, || other);
    }
}

/// Whether a part counts as copied from its template's, at another time.
struct OtherOrigin {
    part: Obj<Object>,
    is_copied: bool,
    /// The one that it has on the side where it follows no part's. The engine may rename it on the other.
    own_name: Option<HeldName>,
    is_linked: bool,
}

impl Reversible for OtherOrigin {
    fn exchange(&mut self) {
        with_heap(|heap| {
            let Some(slot) = heap.find_even_buried(self.part) else { return };
            slot.set_status(Status::INSTANCED, std::mem::replace(&mut self.is_copied, slot.is(Status::INSTANCED)));
            self.is_linked = !self.is_linked;
            let Some(own_name) = &mut self.own_name else { return };
            if self.is_linked {
                *own_name = state_of(heap, self.part).own_name.unwrap_or_else(|| slot.held_name());
                update(heap, self.part, |state| state.own_name = None);
            } else if !slot.name().is_spelled_like(**own_name) {
                update(heap, self.part, |state| state.own_name = Some(own_name.clone()));
                heap.burials.outer(slot).inspect(|&outer| update(heap, outer, |state| state.has_clash = true));
            }
        });
    }
}

/// Makes an object in an instance stand for a part of the template, as if it had been copied from that.
pub(super) fn link_as_copy(heap: &Heap, part: Obj<Object>, link: Link) -> Result<()> {
    let slot = heap.resolve(part)?;
    let own_name = link_of(heap, slot).is_none_or(|old| old.whole == part).then(|| slot.held_name());
    relink(heap, part, Some(link))?;
    let mut other = OtherOrigin { part, is_copied: true, own_name, is_linked: false };
    other.exchange();
    change::record_in_step(|| other);
    Ok(())
}

/// In which ways a part is not where its counterpart is. `None` if it is no part, or has lost that.
pub(super) fn displacement(heap: &Heap, slot: Slot<'_>) -> Option<OwnPlace> {
    let link = link_of(heap, slot).filter(|link| link.whole != slot.handle())?;
    let (whole, theirs) = (heap.find(link.whole)?, heap.find_even_buried(link.template)?);
    let template = template_around(heap, whole, theirs)?;
    let outer = Pair::new(heap, link.whole, template.handle()).counterpart(heap.burials.outer(theirs)?);
    Some(OwnPlace { name: !slot.name().is_spelled_like(theirs.name()), outer: outer != slot.outer().map(Slot::handle) })
}

/// Has the engine align the instances that an object is or lies in.
pub(super) fn note_unaligned_around(heap: &Heap, object: Option<Obj<Object>>) {
    let around = object.and_then(|object| heap.find(object)).into_iter().flat_map(Slot::ancestry);
    around.for_each(|whole| note_unaligned(heap, whole.handle()));
}

/// For an object that gives up its name in `outer`, which a copied part may be waiting for.
pub(super) fn note_name_freed(heap: &Heap, object: Obj<Object>, outer: Option<Obj<Object>>) {
    if state_of(heap, object).is_in_the_way {
        note_unaligned_around(heap, outer);
    }
}

/// For an object that has just left this outer and name.
pub(super) fn note_move(heap: &Heap, slot: Slot<'_>, outer: Option<Obj<Object>>, name: Name) {
    let (part, has_moved) = (slot.handle(), outer != slot.outer().map(Slot::handle));
    let (is_renamed, (cause, is_derived)) = (!slot.name().is_spelled_like(name), change::cause(heap));
    note_name_freed(heap, part, outer);
    if !is_derived && state_of(heap, part).own_name.is_some() {
        update(heap, part, |state| _ = state.own_name.take_if(|_| is_renamed));
        note_unaligned_around(heap, Some(part));
    }
    // A step and a file have the own place too.
    if is_derived || matches!(cause, ChangeCause::Undo | ChangeCause::Redo | ChangeCause::Load) {
        return;
    }
    if let Some(differs) = displacement(heap, slot) {
        let mut place = state_of(heap, part).place;
        place.name = if is_renamed { differs.name } else { place.name };
        place.outer = if has_moved { differs.outer } else { place.outer };
        set_own_place(heap, part, place);
    }
    if has_moved {
        give_up_if_parted(heap, slot, outer);
        // It may be back in its instance, with lists that have waited for that.
        link_of(heap, slot).inspect(|link| note_unaligned(heap, link.whole));
    }
}

/// Does `rename`, which gives a part this `name` for its template's sake. A name of its own is put by meanwhile.
pub(super) fn keeping_own_name(
    heap: &Heap,
    part: Slot<'_>,
    name: Name,
    rename: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (object, state) = (part.handle(), state_of(heap, part.handle()));
    let is_own = state.place.name || link_of(heap, part).is_none_or(|link| link.whole == object);
    let own_name = state.own_name.or_else(|| is_own.then(|| part.held_name()));
    rename()?;
    update(heap, object, |state| state.own_name = own_name.filter(|own| !own.is_spelled_like(name)));
    Ok(())
}

/// Moves or renames a part for its template's sake, which does not give it a place of its own.
pub(super) fn move_part(heap: &Heap, part: Obj<Object>, outer: Obj<Object>, name: Name) -> Result<()> {
    let (slot, place) = (heap.resolve(part)?, state_of(heap, part).place);
    keeping_own_name(heap, slot, name, || change::rename(heap, slot, Some(heap.resolve(outer)?), name))?;
    heap.resolve(part)?.set_status(Status::PART, true);
    set_own_place(heap, part, place);
    Ok(())
}

/// The same under its name, or one like it.
pub(super) fn move_into(heap: &Heap, part: Obj<Object>, outer: Obj<Object>) -> Result<()> {
    match part.outer() == Some(outer) {
        true => Ok(()),
        false => move_part(heap, part, outer, free_name_like(heap, heap.resolve(outer)?, part.name())),
    }
}

/// Gives an object's parts the names back that they gave up for copied ones. `align` would not, if it has no copies left.
pub(super) fn restore_own_names(heap: &Heap, holder: Obj<Object>) -> Result<()> {
    for part in Vec::from_iter(heap.find(holder).into_iter().flat_map(Slot::inner).map(Slot::handle)) {
        let is_free = |name: &HeldName| heap.find(holder).is_some_and(|it| heap.find_named(Some(it), **name).is_none());
        if let Some(name) = state_of(heap, part).own_name.filter(is_free).filter(|_| part.outer() == Some(holder)) {
            move_part(heap, part, holder, *name)?;
        }
    }
    Ok(())
}
