//! The order of a list of parts in an instance.
//!
//! It is derived from the template's list and an [`Order`], which changes only when the instance changes its own list.
//! Steps, duplicates and files all have that, so each arrives at the same order, whichever changes of the template it sees.

use ahash::AHashSet;
use uobject_derive::ustruct;

use super::align::is_detached;
use super::lineage::{link_for, removed, with_lineage};
use super::listing::{Holding, is_list_of_parts, outdated_base, read_base};
use super::merge::{identities, only, weave};
use super::pair::{Pair, held_within};
use super::place::state_of;
use super::spot::add_absentees;
use super::withheld::is_withheld;
use crate::change::Identity;
use crate::class::Member;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Hints, Slot, with_heap};
use crate::reflect::Kind;

/// How a list stood to its template's when the instance last changed it. The default one follows the template in all.
///
/// It may name parts that the list has lost since. One of which the instance has no copy has the template's handle.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Order {
    /// The instance had changed the order of the template's parts.
    pub is_own: bool,
    /// Then these are all the elements. Else they go up to the last one that the instance had put there, and each such
    /// element stays behind the nearest of these that is left.
    parts: Vec<Identity>,
    /// Those that it had put behind all of the template's, which stay at the end.
    last: Vec<Identity>,
}

impl Order {
    /// `own` has no holes.
    pub fn of(heap: &Heap, inherited: &[Identity], mut own: Vec<Identity>) -> Order {
        let [theirs, ours] = [inherited, &own[..]].map(|list| AHashSet::<_>::from_iter(list.iter().copied()));
        if !inherited.iter().filter(|id| ours.contains(id)).eq(own.iter().filter(|id| theirs.contains(id))) {
            return Order { is_own: true, parts: own, last: Vec::new() };
        }
        let last = own.split_off(own.iter().rposition(|id| theirs.contains(id)).map_or(0, |at| at + 1));
        let is_put_here = |id: &Identity| !theirs.contains(id) || state_of(heap, id.0).is_moved();
        own.truncate(own.iter().rposition(is_put_here).map_or(0, |at| at + 1));
        Order { is_own: false, parts: own, last }
    }

    pub fn follows(&self) -> bool {
        *self == Order::default()
    }

    pub fn elements(&self) -> impl Iterator<Item = Identity> {
        self.parts.iter().chain(&self.last).copied()
    }

    /// `all`, each of which is in the template's list or in the `present` one, in order.
    pub fn arrange(&self, inherited: &[Identity], present: &[Identity], all: &AHashSet<Identity>) -> Vec<Identity> {
        let [theirs, parts, last, present] = [inherited, &self.parts, &self.last, present].map(|list| only(list, all));
        if self.is_own {
            return weave(weave(parts, theirs), present);
        }
        // What the instance has put in front of one of the template's parts does not move to the end when that goes.
        let end = [(removed(), usize::MAX)];
        let mut woven = weave([&theirs[..], &end].concat(), [&parts[..], &end, &last].concat());
        woven.retain(|&id| id != end[0]);
        weave(woven, present)
    }

    /// With other handles, and without the elements for which there is none.
    fn mapped(&self, mut map: impl FnMut(Obj<Object>) -> Option<Obj<Object>>) -> Order {
        let [parts, last] = [&self.parts, &self.last]
            .map(|list| list.iter().filter_map(|&(part, count)| Some((map(part)?, count))).collect());
        Order { is_own: self.is_own, parts, last }
    }
}

/// An order, with the list that it was last seen to go with. Once the user changes that, it is out of date.
#[derive(Clone)]
pub(super) struct Remembered {
    order: Order,
    elements: Vec<Identity>,
    /// Those of them that were dead handles, or were about to be withheld.
    holes: AHashSet<Identity>,
    /// The list has yet to be arranged by it.
    is_due: bool,
}

/// Whether an element is a dead handle. It stays in its list, but counts as taken out for the order of the others, since
/// a file cannot tell which part it stood for.
pub(super) fn is_hole(member: &Member, (part, _): Identity) -> bool {
    let is_handle = || matches!(member.ty.kind(), Kind::List(element) if matches!(element.kind(), Kind::Reference(..)));
    !part.is_alive() && (part != Obj::default() || is_handle())
}

fn remembered(heap: &Heap, (holder, position): Holding) -> Option<Remembered> {
    with_lineage(heap, |lineage| lineage.orders.get(&holder)?.get(&position).cloned())
}

fn remember(heap: &Heap, (holder, position): Holding, remembered: Remembered) {
    if let Some(slot) = heap.find_even_buried(holder) {
        slot.set_hint(Hints::EXTRAS, true);
        with_lineage(heap, |lineage| lineage.orders.entry(holder).or_default().insert(position, remembered));
    }
}

/// From now on the list has the order that its elements show.
pub(super) fn forget_order(heap: &Heap, (holder, position): Holding) {
    with_lineage(heap, |lineage| {
        let orders = lineage.orders.get_mut(&holder)?;
        orders.remove(&position);
        orders.is_empty().then(|| lineage.orders.remove(&holder))
    });
}

/// Whether a list has an order of its own, as of its last merge.
pub(super) fn is_reordered(heap: &Heap, (holder, position): Holding) -> bool {
    with_lineage(heap, |lineage| Some(lineage.orders.get(&holder)?.get(&position)?.order.is_own)) == Some(true)
}

/// The lists of an object that are to be arranged anew. No part keeps to a hole, so that includes those with a revived one.
pub(super) fn lists_to_arrange(heap: &Heap, holder: Obj<Object>) -> Vec<usize> {
    let is_due = |it: &Remembered| it.is_due || it.holes.iter().any(|id| heap.find(id.0).is_some());
    with_lineage(heap, |lineage| {
        let orders = lineage.orders.get(&holder).into_iter().flatten();
        orders.filter(|(_, it)| is_due(it)).map(|(&position, _)| position).collect()
    })
}

/// A list of parts beside the template's from which it was derived. Its holder may be buried.
pub(super) struct Listing<'h> {
    pub pair: Pair<'h>,
    pub holding: Holding,
    pub member: &'static Member,
    pub own: Vec<Identity>,
    /// With the instance's handles.
    pub inherited: Vec<Identity>,
}

impl<'h> Listing<'h> {
    /// `None` unless the member is a list of parts that can be read.
    pub fn of(heap: &'h Heap, holding @ (holder, position): Holding) -> Option<Listing<'h>> {
        let slot = heap.find_even_buried(holder)?;
        let member = slot.class().members().get(position).filter(|member| is_list_of_parts(member))?;
        let own = slot.peek(|value| identities(member, member.of(value)))?;
        let (pair, theirs) = read_base(heap, slot, position, |base| identities(member, base))?;
        let inherited =
            theirs.into_iter().map(|(part, count)| (pair.counterpart(part).unwrap_or(part), count)).collect();
        Some(Listing { pair, holding, member, own, inherited })
    }

    fn is_hole(&self, id: Identity) -> bool {
        let top = |object| self.pair.heap.buried(object).ok().map(Slot::outermost);
        is_hole(self.member, id) && top(id.0).is_none_or(|of_part| Some(of_part) != top(self.holding.0))
    }

    /// The order that the elements show, without anything that is remembered.
    fn apparent_order(&self) -> Order {
        let (heap, mut own) = (self.pair.heap, self.own.clone());
        add_absentees(heap, self.holding, &mut own);
        let may_return = |part| heap.buried(part).is_ok_and(|slot| is_withheld(heap, slot));
        own.retain(|&id| !self.is_hole(id) || (may_return(id.0) && state_of(heap, id.0).is_moved()));
        Order::of(heap, &self.inherited, own)
    }

    fn with_copies(&self, order: &Order) -> Order {
        order.mapped(|part| self.pair.counterpart(part).filter(|&own| own != removed()).or(Some(part)))
    }

    /// The order that is in force.
    pub fn order(&self) -> Order {
        let is_current = |Remembered { elements, holes, .. }: &Remembered| {
            // A part that the template was withholding has the template's handle until it is copied.
            let copies =
                AHashSet::<_>::from_iter(holes.iter().filter_map(|id| Some((self.pair.counterpart(id.0)?, id.1))));
            let is_whole = |id: &&Identity| !holes.contains(id) && !copies.contains(id);
            let [then, now] = [elements, &self.own].map(|list| list.iter().filter(is_whole));
            // A part that has been added and destroyed since has changed nothing, whether or not it has left a hole.
            then.eq(now.filter(|&&id| !self.is_hole(id)))
        };
        let remembered = remembered(self.pair.heap, self.holding).filter(is_current);
        remembered.map_or_else(|| self.apparent_order(), |it| self.with_copies(&it.order))
    }

    fn with(&self, order: Order, is_due: bool) -> Remembered {
        let holes = self.own.iter().copied().filter(|&id| self.is_hole(id)).collect();
        Remembered { order, elements: self.own.clone(), holes, is_due }
    }

    /// Puts an order in force. The list gets it when its instance is next aligned.
    pub fn set_order(&self, order: Order) {
        remember(self.pair.heap, self.holding, self.with(order, true));
    }

    /// For a list that has just been arranged by `order`.
    pub fn note_arranged(&self, order: Order) {
        let (heap, (holder, position)) = (self.pair.heap, self.holding);
        let is_behind = heap.find(holder).is_some_and(|slot| outdated_base(heap, slot, position).is_some());
        let it = self.with(order, false);
        // A hole that revives elsewhere than where the template has it would pass for a change of the order.
        match it.order.follows() && !is_behind && (it.holes.is_empty() || self.own == self.inherited) {
            true => forget_order(heap, self.holding),
            false => remember(heap, self.holding, it),
        }
    }

    /// The order that is in force, unless the list will show that whatever the engine takes out of it.
    fn order_to_keep(&self) -> Option<Order> {
        Some(self.order()).filter(|order| !order.follows() || remembered(self.pair.heap, self.holding).is_some())
    }

    /// Call before withholding parts, whose handles may stay in the list.
    pub fn expect_holes(&self, going: &AHashSet<Obj<Object>>) {
        let mut holes = self.own.iter().copied().filter(|id| going.contains(&id.0)).peekable();
        if let Some(order) = holes.peek().and_then(|_| self.order_to_keep()) {
            let mut it = self.with(order, true);
            it.holes.extend(holes);
            remember(self.pair.heap, self.holding, it);
        }
    }

    /// What stands for an element in a copy of the instance: the template's part, if this does not have its own.
    fn for_copies(&self, part: Obj<Object>) -> Obj<Object> {
        let (heap, is_away) = (self.pair.heap, |slot| is_detached(self.pair.heap, slot));
        let link = link_for(heap, part).filter(|link| link.whole == self.pair.instance);
        link.filter(|_| heap.find(part).is_none_or(is_away)).map_or(part, |link| link.template)
    }
}

/// Runs a `change` of the engine's to a member, which is not to count as one of the instance's own.
pub(super) fn keeping_order<R>(heap: &Heap, holding: Holding, change: impl FnOnce() -> Result<R>) -> Result<R> {
    let order = Listing::of(heap, holding).and_then(|listing| listing.order_to_keep());
    let result = change();
    order.into_iter().for_each(|order| set_order(heap, holding, order));
    result
}

/// Runs `change`, and then remembers just what was remembered of a list before.
pub(super) fn sparing_order<R>(heap: &Heap, holding: Holding, change: impl FnOnce() -> R) -> R {
    let before = remembered(heap, holding);
    let result = change();
    before.map_or_else(|| forget_order(heap, holding), |before| remember(heap, holding, before));
    result
}

/// See [`Listing::set_order`]. It does nothing for a member that is no list of parts.
pub(super) fn set_order(heap: &Heap, holding: Holding, order: Order) {
    Listing::of(heap, holding).inspect(|listing| listing.set_order(order));
}

/// The orders of an object's lists, on their way to a copy of it.
pub(super) struct Orders(Vec<(usize, Remembered)>);

impl Orders {
    pub fn of(heap: &Heap, holder: Obj<Object>) -> Orders {
        let lists = with_lineage(heap, |lineage| Some(Vec::from_iter(lineage.orders.get(&holder)?.keys().copied())));
        let read = |position| {
            let listing = Listing::of(heap, (holder, position))?;
            Some((position, listing.with(listing.order().mapped(|part| Some(listing.for_copies(part))), false)))
        };
        Orders(lists.into_iter().flatten().filter_map(read).collect())
    }

    pub fn give_to(&self, heap: &Heap, copy: Obj<Object>, copy_of: &dyn Fn(Obj<Object>) -> Obj<Object>) {
        let copied = |&(part, count): &Identity| (copy_of(part), count);
        for (position, Remembered { order, elements, holes, .. }) in &self.0 {
            let order =
                order.mapped(|part| Some(copy_of(part)).filter(|&other| other != Obj::default() || other == part));
            let (elements, holes) = (elements.iter().map(copied).collect(), holes.iter().map(copied).collect());
            remember(heap, (copy, *position), Remembered { order, elements, holes, is_due: false });
        }
    }
}

/// An [`Order`] as a file has it.
#[ustruct]
#[derive(Clone, Debug)]
pub(crate) struct PartOrder {
    /// Whether the instance has changed the order of its template's parts.
    pub reordered: bool,
    /// The parts that the instance has put into the list, among those that they keep to.
    pub parts: Vec<Obj<Object>>,
    /// Those that stay at the end.
    pub last: Vec<Obj<Object>>,
}

/// The order of a list, if a reader could not tell it from that list and the template's.
pub(crate) fn order_to_store(
    holder: Obj<Object>,
    position: usize,
    is_saved: &dyn Fn(Obj<Object>) -> bool,
) -> Option<PartOrder> {
    with_heap(|heap| {
        let listing = remembered(heap, (holder, position)).and_then(|_| Listing::of(heap, (holder, position)))?;
        let (order, apparent) = (listing.order(), listing.apparent_order());
        (order != apparent).then_some(())?;
        let (template, held) =
            (listing.pair.template, held_within(heap, listing.pair.template, &mut Default::default()));
        let is_lost = |part| listing.pair.way_to(template, part).is_some() && !held.contains(&part);
        let is_stored =
            |&part: &Obj<Object>| part == Obj::default() || (part.is_alive() && is_saved(part) && !is_lost(part));
        let [order, apparent] =
            [order, apparent].map(|order| order.mapped(|part| Some(listing.for_copies(part)).filter(is_stored)));
        let handles = |list: &[Identity]| list.iter().map(|id| id.0).collect();
        let stored = PartOrder { reordered: order.is_own, parts: handles(&order.parts), last: handles(&order.last) };
        (order != apparent).then_some(stored)
    })
}

/// Puts a stored order in force, unless the stored list does not go with it. A person or a merge may have changed that.
pub(super) fn restore_order(heap: &Heap, holding: Holding, stored: &PartOrder) {
    let Some(listing) = Listing::of(heap, holding) else { return };
    let mut counts = ahash::AHashMap::<_, usize>::new();
    let mut identify = |&part: &Obj<Object>| (part, *counts.entry(part).and_modify(|count| *count += 1).or_default());
    let [parts, last] = [&stored.parts, &stored.last].map(|list| list.iter().map(&mut identify).collect());
    let mut order = listing.with_copies(&Order { is_own: stored.reordered, parts, last });
    // A file may name both a part and its counterpart.
    let mut seen = AHashSet::new();
    [&mut order.parts, &mut order.last].into_iter().for_each(|list| list.retain(|&id| seen.insert(id)));

    let mut present = listing.own.clone();
    add_absentees(heap, holding, &mut present);
    present.retain(|&id| !listing.is_hole(id));
    if order.arrange(&listing.inherited, &present, &present.iter().copied().collect()) == present {
        listing.set_order(order);
    }
}
