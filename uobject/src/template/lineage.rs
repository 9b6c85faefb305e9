//! Who follows whom, and in which members.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Weak;

use ahash::{AHashMap, AHashSet, RandomState};
use indexmap::{IndexMap, IndexSet};

use super::interim::Interim;
use super::order::Remembered;
use super::place::{Awaited, OwnPlace, PartState, holds_moved_part, is_awaited, set_own_place};
use super::rank::Ranks;
use super::reach::Reaches;
use crate::change::{self, Extent, Link, LostParts, Pin, Reversible};
use crate::class::Class;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{
    Heap, Hints, ObjectFlags, Package, Slot, Stage, Status, Tombstone, Tracked, Trash, Turn, on_restore, with_heap,
};

/// The counterpart of a part that the instance has removed. It is never alive, and unlike an empty handle it stands for something.
pub(super) fn removed() -> Obj<Object> {
    Obj::from_parts(u32::MAX, std::num::NonZeroU32::MIN)
}

type Counterparts = IndexMap<Obj<Object>, Obj<Object>, RandomState>;
type ByObject<T> = Tracked<Obj<Object>, T>;
type Instances = IndexSet<Obj<Object>, RandomState>;

#[derive(Default)]
pub(super) struct Lineage {
    links: ByObject<Link>,
    /// These can be long, so checkpoints keep each change and no copy.
    instances: AHashMap<Obj<Object>, Instances>,
    /// For each whole, its own part for each of its template's. One that is dead says that the instance has removed it.
    counterparts: ByObject<Counterparts>,
    pins: ByObject<BTreeMap<usize, Pin>>,
    /// The parts whose counterpart the template has lost. They wait for an undo, for as long as that exists.
    pub withheld: ByObject<Tombstone>,
    /// By whole: where the tombstones of those go that wait no more, while a step may still need them.
    pub lost: AHashMap<Obj<Object>, Weak<LostParts>>,
    pub parts: ByObject<PartState>,
    /// By member.
    pub orders: ByObject<BTreeMap<usize, Remembered>>,
    pub interims: ByObject<Interim>,
    /// By outer.
    pub ranks: ByObject<Ranks>,
}

/// Has a restore call `undo` with the list of a template's instances.
fn on_restore_of(template: Obj<Object>, mut undo: impl FnMut(&mut Instances) + Send + 'static) {
    on_restore(Stage::After, || {
        move |heap: &Heap| {
            with_lineage(heap, |lineage| {
                undo(lineage.instances.entry(template).or_default());
                lineage.instances[&template].is_empty().then(|| lineage.instances.remove(&template));
            });
        }
    });
}

impl Lineage {
    pub fn link(&self, object: Obj<Object>) -> Option<Link> {
        self.links.get(&object).copied()
    }

    pub fn has_counterparts(&self, whole: Obj<Object>) -> bool {
        self.counterparts.contains_key(&whole)
    }

    /// Those of a whole's copied parts that have any.
    pub fn states_in(&self, whole: Obj<Object>) -> impl Iterator<Item = &PartState> {
        self.counterparts.get(&whole).into_iter().flat_map(IndexMap::values).filter_map(|own| self.parts.get(own))
    }

    /// For all tables that go by member. Gives the values of the members that are gone.
    pub fn renumber(&mut self, object: Obj<Object>, renumbering: &crate::class::Renumbering) -> impl Sized + use<> {
        self.pins.get_mut(&object).map(|pins| renumbering.rekey(pins));
        let orders = self.orders.get_mut(&object).map(|orders| renumbering.rekey(orders));
        let absentees = self.parts.get(&object).map(|state| state.absentees.clone()).into_iter().flatten();
        let lost = Vec::from_iter(absentees.filter_map(|part| {
            let state = self.parts.get_mut(&part)?;
            let is_lost = state.spot_mut().is_some_and(|spot| spot.holder == object && !spot.renumber(renumbering));
            is_lost.then(|| (state.yielded.take(), state.awaited.take_if(|it| matches!(it, Awaited::At(_)))))
        }));
        (orders, lost, self.interims.get_mut(&object).map(|interim| interim.renumber(renumbering)))
    }

    fn list(&mut self, template: Obj<Object>, object: Obj<Object>) {
        if self.instances.entry(template).or_default().insert(object) {
            on_restore_of(template, |instances| _ = instances.pop());
        }
    }

    fn unlist(&mut self, template: Obj<Object>, object: Obj<Object>) {
        if let Some((position, _)) = self.instances.get_mut(&template).and_then(|all| all.swap_remove_full(&object)) {
            on_restore_of(template, move |instances| {
                let (last, _) = instances.insert_full(object);
                instances.swap_indices(position, last);
            });
        }
    }

    fn unlist_all(&mut self, template: Obj<Object>) -> impl Iterator<Item = Obj<Object>> + use<> {
        let mut all = self.instances.remove(&template).unwrap_or_default();
        let listed = Vec::from_iter(all.iter().copied());
        (!all.is_empty()).then(|| on_restore_of(template, move |instances| std::mem::swap(instances, &mut all)));
        listed.into_iter()
    }
}

/// Passes a turn of the realm's checkpoints on to the engine's tables.
pub(crate) fn turn(heap: &Heap, turn: Turn, trash: &mut Trash) {
    let behind = super::follow::with_pending(heap, |pending| pending.behind.turn(turn, trash));
    trash.add(behind);
    with_lineage(heap, |lineage| {
        lineage.links.turn(turn, trash);
        lineage.counterparts.turn(turn, trash);
        lineage.pins.turn(turn, trash);
        lineage.orders.turn(turn, trash);
        lineage.ranks.turn(turn, trash);
        let replaced = (lineage.parts.turn(turn, trash), lineage.interims.turn(turn, trash));
        trash.add([replaced]);
        for (part, former) in lineage.withheld.turn(turn, trash) {
            trash.add(former);
            lineage.withheld.restore(&part, || heap.claim_burial(part));
        }
    });
}

/// `f` must run no users' code.
pub(super) fn with_lineage<R>(heap: &Heap, f: impl FnOnce(&mut Lineage) -> R) -> R {
    heap.local(|lineage: &RefCell<Lineage>| f(&mut lineage.borrow_mut()))
}

#[inline]
fn read<R>(slot: Slot<'_>, heap: &Heap, f: impl FnOnce(&Lineage, Obj<Object>) -> Option<R>) -> Option<R> {
    slot.hints(Hints::EXTRAS).then(|| with_lineage(heap, |lineage| f(lineage, slot.handle())))?
}

/// The template may be dead.
#[inline]
pub(super) fn link_of(heap: &Heap, slot: Slot<'_>) -> Option<Link> {
    read(slot, heap, |lineage, object| lineage.link(object))
}

/// The same for an object that may be buried or gone.
pub(super) fn link_for(heap: &Heap, object: Obj<Object>) -> Option<Link> {
    link_of(heap, heap.find_even_buried(object)?)
}

/// An object and those around it, or around the place where it was buried.
pub(super) fn outers_even_buried<'h>(heap: &'h Heap, slot: Slot<'h>) -> impl Iterator<Item = Slot<'h>> {
    std::iter::successors(Some(slot), |&slot| heap.find_even_buried(heap.burials.outer(slot)?))
}

/// The whole that an object is, or that it is a copied part or a default subobject of.
pub(super) fn whole_around(heap: &Heap, slot: Slot<'_>) -> Obj<Object> {
    let top = slot.ancestry().find(|slot| !slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)).unwrap_or(slot);
    link_of(heap, top).map_or(top.handle(), |link| link.whole)
}

/// The objects that are linked to this one directly, buried ones too.
pub(super) fn instances_of(heap: &Heap, slot: Slot<'_>) -> Vec<Obj<Object>> {
    read(slot, heap, |lineage, object| Some(lineage.instances.get(&object)?.iter().copied().collect()))
        .unwrap_or_default()
}

pub(super) fn has_instances(heap: &Heap, slot: Slot<'_>) -> bool {
    read(slot, heap, |lineage, object| Some(!lineage.instances.get(&object)?.is_empty())) == Some(true)
}

pub(super) fn counterpart_in(heap: &Heap, whole: Obj<Object>, part: Obj<Object>) -> Option<Obj<Object>> {
    with_lineage(heap, |lineage| lineage.counterparts.get(&whole)?.get(&part).copied())
}

/// Each part of the template that a whole has had a copy of, with that. Either may be dead.
pub(super) fn counterparts_of(heap: &Heap, whole: Obj<Object>) -> Vec<(Obj<Object>, Obj<Object>)> {
    with_lineage(heap, |lineage| lineage.counterparts.get(&whole).cloned()).into_iter().flatten().collect()
}

/// Notes that an instance does without one of its template's parts.
pub(super) fn note_removed(heap: &Heap, whole: Obj<Object>, part: Obj<Object>) {
    // A copy's constructor makes the default subobjects that its original has lost.
    let is_made = |slot: &Slot<'_>| slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT);
    let tree = heap.find(part).filter(is_made).and(heap.find(whole)).into_iter().flat_map(Slot::live_tree);
    if !tree.filter(is_made).any(|own| archetype(heap, own).is_some_and(|theirs| theirs.handle() == part)) {
        with_lineage(heap, |lineage| {
            _ = lineage.counterparts.entry(whole).or_default().entry(part).or_insert_with(removed)
        });
    }
}

/// What stood for one of the template's parts in a whole, at another time.
struct OtherCounterpart(Link, Option<Obj<Object>>);

impl Reversible for OtherCounterpart {
    fn exchange(&mut self) {
        let Link { template, whole } = self.0;
        self.1 = with_heap(|heap| {
            with_lineage(heap, |lineage| match (lineage.counterparts.get_mut(&whole), self.1) {
                (Some(parts), Some(other)) => parts.insert(template, other),
                (parts, _) => parts?.swap_remove(&template),
            })
        });
    }
}

/// Which of a whole's parts stand for which of its template's, at another time.
struct OtherCounterparts {
    whole: Obj<Object>,
    other: Option<Counterparts>,
    /// The template's parts that had counterparts after the last exchange. `None` before the first.
    known: Option<AHashSet<Obj<Object>>>,
}

impl Reversible for OtherCounterparts {
    fn exchange(&mut self) {
        with_heap(|heap| {
            with_lineage(heap, |lineage| {
                let (whole, present) = (self.whole, lineage.counterparts.remove(&self.whole));
                let mut entering = std::mem::replace(&mut self.other, present);
                // A copy that the engine has made since stays linked. Those that the step has made are buried by now.
                let is_latecomer = |&(&template, own): &(&Obj<Object>, &Obj<Object>)| {
                    self.known.as_ref().is_some_and(|known| !known.contains(&template))
                        && heap.find(*own).is_some()
                        && lineage.link(*own) == Some(Link { template, whole })
                };
                let known = entering.iter().flat_map(IndexMap::keys).copied().collect();
                for (&template, &own) in self.other.iter().flatten().filter(is_latecomer) {
                    entering.get_or_insert_default().entry(template).or_insert(own);
                }
                self.known = Some(known);
                lineage.counterparts.extend(entering.map(|entering| (whole, entering)));
            })
        });
    }

    fn is_moot(&self) -> bool {
        self.other.is_none() && with_heap(|heap| with_lineage(heap, |lineage| !lineage.has_counterparts(self.whole)))
    }
}

/// For an object that starts anew.
pub(super) fn clear_counterparts(heap: &Heap, slot: Slot<'_>) {
    let mut former = OtherCounterparts { whole: slot.handle(), other: None, known: None };
    former.exchange();
    change::record_for(heap, slot, || former);
}

/// Makes the duplicate of an instance do without the parts that its original has removed, and keep the places that
/// this has given others.
pub(super) fn copy_removals(
    heap: &Heap,
    original: Slot<'_>,
    copy: Slot<'_>,
    copy_of: &dyn Fn(Obj<Object>) -> Obj<Object>,
) {
    let parts = read(original, heap, |lineage, whole| lineage.counterparts.get(&whole).cloned()).unwrap_or_default();
    let mut reaches = Reaches::default();
    if let Some(state) = read(original, heap, |lineage, part| lineage.parts.get(&part).cloned()) {
        let awaited = state.awaited.filter(|awaited| matches!(awaited, Awaited::ByTemplate));
        super::place::update(heap, copy.handle(), |own| {
            *own = PartState { awaited, yielded: None, absentees: std::mem::take(&mut own.absentees), ..state }
        });
    }
    parts
        .into_iter()
        .filter(|&(_, own)| copy_of(own) == own && !is_awaited(heap, own, &mut reaches))
        .for_each(|(part, _)| note_removed(heap, copy.handle(), copy_of(part)));
}

/// Has the door report changes to the outer of a part that has instances, though that may have none itself.
pub(super) fn watch_holder(part: Slot<'_>) {
    let holder = part.outer().filter(|outer| outer.outer().is_some() && !outer.hints(Hints::HIDDEN));
    holder.inspect(|holder| holder.set_hint(Hints::EXTRAS | Hints::ARMED, true));
}

/// Has the door report changes to a template's default subobjects, which their namesakes follow also without a link.
pub(super) fn watch_subobjects(template: Slot<'_>) {
    let (mut next, mut ahead) = (Some(template).filter(|template| !template.hints(Hints::HIDDEN)), Vec::new());
    while let Some(outer) = next {
        ahead.extend(outer.inner().filter(|inner| inner.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)));
        next = ahead.pop().inspect(|part| part.set_hint(Hints::EXTRAS | Hints::ARMED, true));
    }
}

/// Sets or cuts the link, off the record. The caller has seen that the classes are equal and no cycle results.
pub(super) fn set_link(heap: &Heap, slot: Slot<'_>, link: Option<Link>) {
    let object = slot.handle();
    if link.is_none() && !slot.hints(Hints::EXTRAS) {
        return;
    }
    with_lineage(heap, |lineage| {
        if let Some(old) = lineage.links.remove(&object) {
            lineage.unlist(old.template, object);
            let parts =
                lineage.counterparts.get_mut(&old.whole).filter(|parts| parts.get(&old.template) == Some(&object));
            parts.map(|parts| parts.swap_remove(&old.template));
        }
        let Some(link) = link else { return };
        lineage.links.insert(object, link);
        if let Some(template) = heap.find_even_buried(link.template) {
            template.set_hint(Hints::EXTRAS | Hints::ARMED, true);
            if lineage.instances.get(&link.template).is_none_or(Instances::is_empty) {
                watch_subobjects(template);
            }
            lineage.list(link.template, object);
            if link.whole != object {
                watch_holder(template);
            }
        }
        if let Some(whole) = heap.find_even_buried(link.whole).filter(|&whole| whole != slot) {
            whole.set_hint(Hints::EXTRAS, true);
            lineage.counterparts.entry(link.whole).or_default().insert(link.template, object);
        }
    });
    slot.set_hint(Hints::EXTRAS, true);
    heap.barrier.touch(slot);
}

/// The same as a change, which refuses a cycle.
pub(super) fn relink(heap: &Heap, object: Obj<Object>, link: Option<Link>) -> Result<()> {
    let slot = heap.resolve(object)?;
    if link_of(heap, slot) != link {
        let slot = change::will_change(heap, slot, Extent::Beside)?;
        let template = link.and_then(|link| heap.find_even_buried(link.template));
        template.map_or(Ok(()), |template| check_cycle(heap, slot, template))?;
        if let Some(link) = link
            && let Some(replaced) = counterpart_in(heap, link.whole, link.template)
        {
            change::record_for(heap, slot, || OtherCounterpart(link, Some(replaced)));
        }
        let old = link_of(heap, slot);
        change::note_link(heap, slot, old);
        set_link(heap, slot, link);
        set_own_place(heap, object, OwnPlace::default());
        // What it was keeping for a deleted template's return would be held against the next one.
        if old.is_some_and(|old| !old.template.is_alive()) {
            super::reset::clear_memory(heap, slot);
        }
    }
    Ok(())
}

/// A template that has been recycled has new subobjects, which the instance's are to follow. Off the record.
pub(super) fn relink_subobject(heap: &Heap, own: Slot<'_>) {
    let is_orphan = |link: &Link| !link.template.is_alive() && link.whole != own.handle();
    if let Some(link) = link_of(heap, own).filter(is_orphan).filter(|_| own.has_flag(ObjectFlags::DEFAULT_SUBOBJECT))
        && let Some(template) = archetype(heap, own).filter(|template| !template.is_built_in())
    {
        set_link(heap, own, Some(Link { template: template.handle(), ..link }));
    }
}

pub(super) fn pins_of(heap: &Heap, slot: Slot<'_>) -> BTreeMap<usize, Pin> {
    read(slot, heap, |lineage, object| lineage.pins.get(&object).cloned()).unwrap_or_default()
}

pub(super) fn pin_of(heap: &Heap, slot: Slot<'_>, member: usize) -> Option<Pin> {
    read(slot, heap, |lineage, object| lineage.pins.get(&object)?.get(&member).copied())
}

pub(super) fn has_implied_pin(heap: &Heap, slot: Slot<'_>) -> bool {
    read(slot, heap, |lineage, object| Some(lineage.pins.get(&object)?.values().any(|&pin| pin == Pin::Implied)))
        == Some(true)
}

pub(super) fn is_pinned(heap: &Heap, slot: Slot<'_>, member: usize) -> bool {
    pin_of(heap, slot, member).is_some()
}

/// Off the record.
pub(super) fn set_pinned(heap: &Heap, slot: Slot<'_>, member: usize, pin: Option<Pin>) {
    if pin_of(heap, slot, member) != pin {
        // The door looks at each write to an object with an implied pin, which may have become needless.
        slot.set_hint(if pin == Some(Pin::Implied) { Hints::EXTRAS | Hints::ARMED } else { Hints::EXTRAS }, true);
        with_lineage(heap, |lineage| {
            let pins = lineage.pins.entry(slot.handle()).or_default();
            match pin {
                Some(pin) => pins.insert(member, pin),
                None => pins.remove(&member),
            }
        });
    }
}

/// The same, as a change.
pub(super) fn pin(heap: &Heap, object: Obj<Object>, member: usize, pin: Option<Pin>) -> Result<()> {
    let slot = heap.resolve(object)?;
    if pin_of(heap, slot, member) != pin {
        set_pinned(heap, change::will_change(heap, slot, Extent::Standing(member))?, member, pin);
    }
    Ok(())
}

/// Forgets an object whose slot is being freed, and ends the parts that waited for it or inside it.
pub(super) fn forget(heap: &Heap, slot: Slot<'_>) {
    let object = slot.handle();
    let ended = with_lineage(heap, |lineage| {
        if let Some(link) = lineage.links.remove(&object) {
            lineage.unlist(link.template, object);
        }
        lineage.pins.remove(&object);
        lineage.orders.remove(&object);
        lineage.ranks.remove(&object);
        let values = (lineage.parts.remove(&object), lineage.interims.remove(&object));
        let lost = lineage.lost.remove(&object).and_then(|lost| Some(std::mem::take(&mut *lost.upgrade()?.lock())));
        let given_up = Vec::from_iter(lineage.unlist_all(object).map(|part| lineage.give_up(heap, part)));
        let parts = lineage.counterparts.remove(&object).into_iter().flat_map(IndexMap::into_values);
        let waiting = Vec::from_iter(parts.chain([object]).filter_map(|part| lineage.withheld.remove(&part)));
        (given_up, waiting, lost, values)
    });
    drop(ended);
}

/// Whether a new object can be linked. While it was being built, users' code may have made its template follow it.
pub(super) fn may_follow(heap: &Heap, new: Slot<'_>, template: Obj<Object>) -> bool {
    let template = heap.find_even_buried(template).filter(|_| new.hints(Hints::EXTRAS));
    template.is_none_or(|template| check_cycle(heap, new, template).is_ok())
}

/// Refuses a template that is `slot`, or follows it at any remove.
pub(super) fn check_cycle(heap: &Heap, slot: Slot<'_>, template: Slot<'_>) -> Result<()> {
    // A buried link counts, since it may come back.
    let next = |&link: &Slot<'_>| heap.find_even_buried(link_of(heap, link)?.template);
    if std::iter::successors(Some(heap.slot(template.index())), next).any(|link| link == slot) {
        return Err(error!(
            Cycle,
            "{} cannot be made from {}, which is itself or follows it",
            slot.path(),
            template.path()
        ));
    }
    Ok(())
}

pub(super) fn existing_default<'h>(heap: &'h Heap, class: &'static Class) -> Option<Slot<'h>> {
    heap.find(heap.classes.get(class)?.default_object.get())
}

/// See [`Obj::archetype`]. A package has none.
pub(super) fn archetype<'h>(heap: &'h Heap, slot: Slot<'h>) -> Option<Slot<'h>> {
    let found = link_or_namesake(heap, slot)?;
    // Links make no cycle among themselves, but one may lead back to a subobject that goes by its name.
    let is_by_name = || link_of(heap, slot).is_none_or(|link| link.template != found.handle());
    if slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT) && link_of(heap, found).is_some() && is_by_name() {
        let (above, mut seen) =
            (std::iter::successors(Some(found), |&it| link_or_namesake(heap, it)), ahash::AHashSet::new());
        if above.take_while(|it| seen.insert(it.index())).any(|it| it == slot) {
            return existing_default(heap, slot.class());
        }
    }
    Some(found)
}

fn link_or_namesake<'h>(heap: &'h Heap, slot: Slot<'h>) -> Option<Slot<'h>> {
    let linked = |slot: Slot<'_>| heap.find(link_of(heap, slot)?.template);
    let is_found_by_name = |slot: Slot<'_>| slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT) && linked(slot).is_none();
    let (mut top, mut parts) = (slot, Vec::new());
    while let Some(outer) = top.outer().filter(|_| is_found_by_name(top)) {
        parts.push(std::mem::replace(&mut top, outer));
    }
    let of_top = match top.has_flag(ObjectFlags::CLASS_DEFAULT_OBJECT) {
        true => top.class().parent().and_then(|parent| existing_default(heap, parent)),
        false => linked(top).or_else(|| existing_default(heap, top.class()).filter(|_| !top.class().is_a::<Package>())),
    };
    parts.into_iter().rev().fold(of_top, |of_outer, part| {
        let namesake = of_outer.and_then(|outer| heap.find_named(Some(outer), part.name()));
        namesake.filter(|namesake| namesake.class() == part.class()).or_else(|| existing_default(heap, part.class()))
    })
}

/// The complete objects that follow `template` directly, buried ones too.
pub(super) fn followers(heap: &Heap, template: Slot<'_>) -> Vec<Obj<Object>> {
    let whole_of =
        |&part: &Slot<'_>| heap.slot(part.index()).outer().filter(|_| part.has_flag(ObjectFlags::DEFAULT_SUBOBJECT));
    let chain: Vec<_> = std::iter::successors(Some(heap.slot(template.index())), whole_of).collect();
    // A default subobject without a link follows its namesake in its outer's archetype.
    let mut found: Vec<Slot<'_>> = Vec::new();
    for link in chain.into_iter().rev() {
        let mut unlinked: Vec<_> =
            found.into_iter().filter_map(|outer| heap.find_named_even_buried(outer, link.name())).collect();
        if link.has_flag(ObjectFlags::CLASS_DEFAULT_OBJECT) {
            unlinked.extend(heap.slots_even_buried(heap.classes.of(link)));
            let children = heap.classes.iter().filter(|storage| storage.links.class.parent() == Some(link.class()));
            unlinked.extend(children.filter_map(|storage| heap.find(storage.default_object.get())));
        }
        unlinked.retain(|&other| {
            link_of(heap, other).is_none_or(|own| own.template != link.handle()) && archetype(heap, other) == Some(link)
        });
        found = unlinked;
        found.extend(instances_of(heap, link).into_iter().filter_map(|instance| heap.find_even_buried(instance)));
    }
    found.into_iter().filter(|slot| !slot.is(Status::UNANNOUNCED)).map(Slot::handle).collect()
}

/// # Archetypes
impl<T: ?Sized> Obj<T> {
    /// The object that this one's values follow and are saved against: the `ARCHETYPE` template it
    /// was made from; for a default subobject, its namesake in the outer's archetype; for a class
    /// default object, the parent class's; and else its class's default object.
    #[doc(alias = "GetArchetype")]
    pub fn archetype(&self) -> Option<Obj<Object>> {
        with_heap(|heap| archetype(heap, heap.find(self.erase())?).map(Slot::handle))
    }

    /// The template that it is linked to, which may be dead or absent.
    pub(crate) fn linked_template(&self) -> Option<Obj<Object>> {
        with_heap(|heap| Some(link_of(heap, heap.find(self.erase())?)?.template))
    }

    /// The live objects that are linked to this one directly.
    pub(crate) fn linked_instances(&self) -> impl Iterator<Item = Obj<Object>> + use<T> {
        with_heap(|heap| heap.find(self.erase()).map(|slot| instances_of(heap, slot)))
            .into_iter()
            .flatten()
            .filter(Obj::is_alive)
    }

    /// The members that a file must have whatever their values, by their positions.
    pub(crate) fn pinned_members(&self) -> BTreeMap<usize, Pin> {
        with_heap(|heap| {
            let slot = heap.find(self.erase()).filter(|slot| slot.hints(Hints::EXTRAS))?;
            let hidden = (0..slot.class().members().len()).filter(|&member| holds_moved_part(heap, slot, member));
            Some(hidden.map(|member| (member, Pin::Implied)).chain(pins_of(heap, slot)).collect())
        })
        .unwrap_or_default()
    }
}
