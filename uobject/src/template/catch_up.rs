//! Bringing one instance up to date with its template: its values, its parts, and the name and place of a part.

use ahash::{AHashMap, AHashSet};

use super::follow::{Former, leave_behind, note_failure, with_pending};
use super::lineage::{archetype, copied_parts, decline, is_pinned, is_withheld, link_of, pin_of, set_link, set_pinned};
use super::merge::has_elements;
use super::pair::{Pair, Removed, show, withhold};
use crate::change::{self, Link, Pin};
use crate::class::{ChangeCause, Member};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Heap, Hints, ObjectFlags, Slot, with_heap};
use crate::reflect::{Contents, Kind, Value};

pub(super) struct CatchUp<'h> {
    heap: &'h Heap,
    /// What each whole template holds. Reading that takes a walk, and most changes do not ask.
    held: AHashMap<Obj<Object>, AHashSet<Obj<Object>>>,
}

/// An object with its archetype, if that has the member too.
fn beside_template(heap: &Heap, object: Obj<Object>, member: usize) -> Option<(Slot<'_>, Slot<'_>)> {
    let slot = heap.find_even_buried(object)?;
    Some((slot, archetype(heap, slot).filter(|template| member < template.class().members().len())?))
}

/// Whether a member has the value of its template, or the one that this had when the object was left behind.
pub(super) fn has_inherited_value(heap: &Heap, object: Obj<Object>, position: usize) -> Result<bool> {
    let Some((slot, template)) = beside_template(heap, object, position) else { return Ok(false) };
    let member = &slot.class().members()[position];
    let agree = |inherited: &dyn Value, own: &dyn Value| match member.contents.intersects(Contents::REFERENCES) {
        true => Pair::of(heap, slot, template).agree(member, inherited, own),
        false => Ok(inherited.same(own)),
    };
    let is_behind = slot.hints(Hints::EXTRAS)
        && with_pending(heap, |pending| {
            pending.behind.get(&object).is_some_and(|former| former.values.contains_key(&position))
        });
    let former = is_behind.then(|| with_pending(heap, |pending| pending.behind.remove(&object))).flatten();
    let agrees = slot.peek(|own| match &former {
        Some(former) => agree(&*former.values[&position][0], member.of(own)),
        None => template
            .peek(|theirs| agree(member.of(theirs), member.of(own)))
            .unwrap_or_else(|| Err(template.borrow_conflict())),
    });
    if let Some(former) = former {
        with_pending(heap, |pending| pending.behind.insert(object, former));
    }
    agrees.unwrap_or_else(|| Err(slot.borrow_conflict()))
}

/// Gives a member its template's value. Says whether it had another.
pub(super) fn inherit(heap: &Heap, object: Obj<Object>, position: usize, removed: Removed) -> Result<bool> {
    let Some((slot, template)) = beside_template(heap, object, position) else { return Ok(false) };
    let (member, mut pair) = (&slot.class().members()[position], Pair::of(heap, slot, template));
    let value = member.of(heap.read(template.handle())?.value()).to_boxed();
    change::assign_member(object, position, &*pair.carry(member, &*value, removed)?)
}

/// Whether an object's template is absent.
pub(super) fn is_stranded(heap: &Heap, slot: Slot<'_>) -> bool {
    link_of(heap, slot).is_some_and(|link| !link.template.is_alive() && heap.absent.contains(link.template))
}

/// Remembers what `instance` has from `source`, in the members that `follows` accepts, for when its template returns.
pub(super) fn strand(
    heap: &Heap,
    instance: Obj<Object>,
    source: Obj<Object>,
    follows: &dyn Fn(usize) -> bool,
) -> Result<()> {
    let (Some(slot), reader) = (heap.find_even_buried(instance), heap.read(source)?) else { return Ok(()) };
    let (mut pair, mut former) = (Pair::of(heap, slot, heap.resolve(source)?), Former::default());
    for (position, member) in slot.class().members().iter().enumerate().filter(|&(position, _)| follows(position)) {
        former.values.insert(position, vec![pair.mapped(member.of(reader.value()), Pair::counterpart)?]);
    }
    heap.find_even_buried(instance).into_iter().for_each(|slot| leave_behind(heap, slot, std::mem::take(&mut former)));
    Ok(())
}

/// The rule, for an object that takes a property from elsewhere than its template: each member that has the `old`
/// value and is no override gets the `new` one. The object may be buried.
pub(crate) fn follow_values(object: Obj<Object>, property: usize, old: &dyn Value, new: &dyn Value) -> Result<()> {
    with_heap(|heap| {
        let Some(class) = heap.find_even_buried(object).map(Slot::class) else { return Ok(()) };
        for position in class.members_at(&[property]).members() {
            let (Some(slot), member) = (heap.find_even_buried(object), &class.members()[position]) else { break };
            let [old, new] =
                [old, new].map(|value| value.descend(&member.route[1..]).expect("it is of the property's type"));
            if is_pinned(heap, slot, position) || slot.peek(|own| old.same(member.of(own))) != Some(true) {
                continue;
            }
            if slot.is_buried() {
                slot.poke(|own| member.of_mut(own).assign(new)).transpose()?;
            } else if change::assign_member(object, position, new)? {
                change::supersede(object, position);
            }
        }
        Ok(())
    })
}

/// A template that has been recycled has new subobjects, which its instances' are to follow.
fn relink_subobjects(heap: &Heap, object: Obj<Object>) {
    let made = heap
        .find(object)
        .into_iter()
        .flat_map(|slot| slot.outer_first(|inner| inner.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)).skip(1));
    for part in made {
        if let Some(link) = link_of(heap, part).filter(|link| !link.template.is_alive())
            && let Some(template) = archetype(heap, part).filter(|template| !template.is_built_in())
        {
            set_link(heap, part, Some(Link { template: template.handle(), ..link }));
        }
    }
}

/// Puts on record which of the template's `old` parts the instance does without, where nothing else would show that.
fn note_removals(pair: &mut Pair<'_>, member: &Member, old: &dyn Value, own: &dyn Value, kept: &AHashSet<Obj<Object>>) {
    let (heap, listed) = (pair.heap, pair.parts_in(member, own).into_iter().collect::<AHashSet<_>>());
    for part in pair.parts_in(member, old) {
        let is_removed = match (pair.counterpart(part), heap.find_even_buried(part)) {
            (Some(own), _) => own.is_alive() && !listed.contains(&own) && !kept.contains(&part),
            (None, Some(slot)) => {
                !listed.contains(&part)
                    && !listed.iter().any(|own| slot.hints(Hints::HIDDEN) && own.name() == slot.name())
            }
            (None, None) => false,
        };
        if is_removed && (pair.way_to(pair.template, part).is_some() || !part.is_alive()) {
            decline(heap, pair.instance, part);
        }
    }
}

impl<'h> CatchUp<'h> {
    pub fn new(heap: &'h Heap) -> Self {
        CatchUp { heap, held: AHashMap::new() }
    }

    /// `changed` is the template that `former` is about, unless the object has been left behind.
    pub fn run(&mut self, object: Obj<Object>, former: &Former, changed: Option<Obj<Object>>) -> Result<()> {
        let heap = self.heap;
        if former.has_new_life {
            self.follow_life(object)?;
        }
        let Some(slot) = heap.find_even_buried(object) else { return Ok(()) };
        let is_own_template =
            |changed| link_of(heap, slot).is_none_or(|link| link.template == changed || !link.template.is_alive());
        if !changed.is_none_or(is_own_template) {
            // It was listed as a follower while its own template was away.
            return Ok(());
        }
        // A recycled template has new subobjects in place of the dead ones.
        let is_whole_lost = |link: &Link| {
            heap.find_even_buried(link.whole)
                .and_then(|whole| link_of(heap, whole))
                .is_none_or(|link| !link.template.is_alive())
        };
        let lost = link_of(heap, slot)
            .filter(|link| {
                !link.template.is_alive() && (!slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT) || is_whole_lost(link))
            })
            .map(|link| link.template);
        let is_from_defaults = lost.is_some() && changed.is_some() && changed != lost;
        if slot.is_buried() || with_pending(heap, |pending| pending.behind.contains_key(&object)) {
            // Its template may return, and the class's defaults are no part of that one's past.
            if !is_from_defaults {
                leave_behind(heap, slot, former.clone());
            }
            return Ok(());
        }
        // Its template has gone since it changed, so the class's defaults are no sequel to those values.
        // Nor does it follow those while an undo may bring its template back.
        if lost.is_some_and(|lost| !is_from_defaults || heap.buried(lost).is_ok()) {
            return Ok(());
        }
        if let Some(template) =
            archetype(heap, slot).filter(|template| template.is_borrowed_mutably() || slot.is_borrowed())
        {
            return self.wait(slot, template, former);
        }
        for (&position, old) in &former.values {
            self.follow_member(object, position, old, former.has_new_life)?;
        }
        relink_subobjects(heap, object);
        former.place.map_or(Ok(()), |(outer, name)| self.follow_place(object, outer, name))
    }

    /// Leaves an instance behind that is borrowed, or whose template is.
    fn wait(&mut self, slot: Slot<'h>, template: Slot<'h>, former: &Former) -> Result<()> {
        let (heap, object) = (self.heap, slot.handle());
        leave_behind(heap, slot, former.clone());
        if !slot.is_borrowed() {
            crate::realm::defer(move || with_heap(|heap| super::follow::resume(heap, object)));
            return Ok(());
        }
        let would_change = |&position: &usize| {
            !is_pinned(heap, slot, position) && has_inherited_value(heap, object, position).unwrap_or(true)
        };
        if former.values.keys().any(would_change) || template.is_borrowed_mutably() {
            note_failure(heap, slot.borrow_conflict());
        }
        Ok(())
    }

    pub fn follow_member(
        &mut self,
        object: Obj<Object>,
        position: usize,
        old: &[Box<dyn Value>],
        may_be_foreign: bool,
    ) -> Result<()> {
        let heap = self.heap;
        let Some((slot, template)) = beside_template(heap, object, position) else { return Ok(()) };
        let (member, mut pair) = (&slot.class().members()[position], Pair::of(heap, slot, template));
        let (pin, is_exempt) =
            (pin_of(heap, slot, position), with_pending(heap, |pending| pending.exempt.contains(&(object, position))));
        let (is_free, may_imply) = (pin.is_none() && !is_exempt, pin != Some(Pin::Recorded) && !is_exempt);
        if !may_imply && !member.holds_parts() {
            return Ok(());
        }
        let (own_reader, their_reader) = (heap.read(object)?, heap.read(template.handle())?);
        let (own, new) = (member.of(own_reader.value()), member.of(their_reader.value()));
        // A part that was held before it was moved into the template came to the instance as it was.
        let mut follows = may_be_foreign && own.same(&*old[0]);
        for old in old {
            follows = follows || pair.agree(member, &**old, own)?;
        }
        let mut lost = pair.parts_in(member, &*old[0]);
        let parts = pair.parts_in(member, new);
        let kept: AHashSet<_> = parts.iter().copied().collect();
        let had = lost.len();
        lost.retain(|part| !kept.contains(part));
        let has_gained = kept.len() > had - lost.len();
        if has_elements(member, own) {
            note_removals(&mut pair, member, &*old[0], own, &kept);
        }
        let is_removed =
            |part: &Obj<Object>| part.is_alive() && pair.counterpart(*part).is_some() && pair.expected(*part).is_none();
        if is_free && follows && !(has_elements(member, own) && kept.iter().any(is_removed)) {
            drop((own_reader, their_reader));
            inherit(heap, object, position, Removed::StaysAway)?;
        } else if has_elements(member, own) && is_exempt && change::cause(heap).0 == ChangeCause::Redo {
            // The step has the list as it was at its end.
            drop((own_reader, their_reader));
            pair.provide(parts, Removed::StaysAway)?;
        } else if has_elements(member, own) {
            let (own, new) = (own.to_boxed(), new.to_boxed());
            drop((own_reader, their_reader));
            let has_changed = change::assign_member(object, position, &*pair.merge(member, &*old[0], &*new, &*own)?)?;
            if has_changed {
                heap.resolve(object)?.mark_dirty_unless_loading();
            }
            if may_imply {
                let is_hidden = !has_changed
                    && has_gained
                    && !follows
                    && !may_be_foreign
                    && has_inherited_value(heap, object, position)?;
                set_pinned(heap, heap.resolve(object)?, position, is_hidden.then_some(Pin::Implied));
            }
        } else {
            if may_imply {
                let is_hidden = change::cause(heap).0 != ChangeCause::Config
                    && !with_pending(heap, |pending| pending.latecomers.contains(&object))
                    && pair.agree(member, new, own)?;
                set_pinned(heap, own_reader.slot(), position, is_hidden.then_some(Pin::Implied));
            }
            drop((own_reader, their_reader));
        }
        let own_parts: Vec<_> = lost.into_iter().filter_map(|part| pair.counterpart(part)).collect();
        own_parts.into_iter().try_for_each(|part| self.drop_if_stale(part))
    }

    /// The link and the whole of a part that its instance has only because the template has the counterpart.
    fn inherited_part(&self, slot: Slot<'h>) -> Option<(Link, Pair<'h>)> {
        let heap = self.heap;
        let link = link_of(heap, slot)
            .filter(|link| link.whole != slot.handle() && !slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT))?;
        let whole = heap.find(link.whole).filter(|&whole| slot.is_buried() || slot.is_within(whole))?;
        // An instance whose whole template has been deleted stays whole.
        let has_template = link_of(heap, whole).is_none_or(|link| link.template.is_alive());
        Some((link, Pair::of(heap, whole, archetype(heap, whole).filter(|_| has_template)?)))
    }

    fn template_holds(&mut self, pair: &mut Pair<'_>, part: Obj<Object>) -> bool {
        self.held.entry(pair.template).or_insert_with(|| pair.held_by_template()).contains(&part)
    }

    /// Takes a part away whose counterpart the template no longer holds.
    pub fn drop_if_stale(&mut self, part: Obj<Object>) -> Result<()> {
        let Some((slot, (link, mut pair))) =
            self.heap.find(part).and_then(|slot| Some((slot, self.inherited_part(slot)?)))
        else {
            return Ok(());
        };
        // An outer that only lies on the way to a part goes with the last of those.
        let leads_to_one = |template: Slot<'_>| Vec::from_iter(template.live_tree().map(Slot::handle));
        let inside = self.heap.find(link.template).map(leads_to_one).unwrap_or_default();
        if inside.into_iter().any(|part| self.template_holds(&mut pair, part))
            || self.heap.find(pair.template).is_some_and(Slot::is_borrowed_mutably)
        {
            return Ok(());
        }
        let holders: Vec<_> = slot
            .ancestry()
            .skip(1)
            .map(Slot::handle)
            .take_while(|&outer| outer != pair.instance)
            .chain([pair.instance])
            .collect();
        holders.into_iter().try_for_each(|holder| self.unlist(holder, part, link.template))?;
        self.heap.find(part).into_iter().for_each(|slot| withhold(self.heap, slot));
        Ok(())
    }

    /// Takes a part out of the lists of `holder`, but for those in which the template still has its dead counterpart.
    fn unlist(&mut self, holder: Obj<Object>, part: Obj<Object>, counterpart: Obj<Object>) -> Result<()> {
        let heap = self.heap;
        let Some(class) = heap.find(holder).filter(|slot| !slot.is_borrowed()).map(Slot::class) else { return Ok(()) };
        for (position, member) in class.members().iter().enumerate().filter(|(_, member)| member.holds_parts()) {
            let Some((slot, template)) = beside_template(heap, holder, position) else { continue };
            let mut pair = Pair::of(heap, slot, template);
            let mut list = member.of(heap.read(holder)?.value()).to_boxed();
            if matches!(list.kind(), Kind::List(_))
                && !pair.parts_in(member, member.of(heap.read(template.handle())?.value())).contains(&counterpart)
            {
                let found: Vec<_> = (0..list.len())
                    .filter(|&at| list.child(at).is_some_and(|item| pair.parts_in(member, item).first() == Some(&part)))
                    .collect();
                found.into_iter().rev().try_for_each(|at| list.remove(at).map(drop))?;
                change::assign_member(holder, position, &*list)?;
            }
        }
        Ok(())
    }

    /// For an object whose lists an undo or a load has filled: they may have parts that the template has lost since.
    pub fn drop_stale_parts(&mut self, object: Obj<Object>) -> Result<()> {
        let heap = self.heap;
        let held = crate::realm::parts_held_by(heap.resolve(object)?, &mut Default::default());
        for part in held {
            match heap.buried(part).ok().filter(|&slot| is_withheld(heap, slot)).and_then(|slot| link_of(heap, slot)) {
                Some(link) => self.unlist(object, part, link.template)?,
                None => self.drop_if_stale(part)?,
            }
        }
        self.drop_if_stale(object)
    }

    /// For an object whose template has been destroyed or revived, or that has been revived itself.
    fn follow_life(&mut self, object: Obj<Object>) -> Result<()> {
        let heap = self.heap;
        let Some(slot) = heap.find_even_buried(object) else { return Ok(()) };
        let withheld = copied_parts(heap, slot).into_iter().chain([object]).filter(|&part| heap.buried(part).is_ok());
        for part in Vec::from_iter(withheld) {
            if let Some((link, mut pair)) = heap.buried(part).ok().and_then(|slot| self.inherited_part(slot))
                && self.template_holds(&mut pair, link.template)
            {
                show(heap, part, pair.instance)?;
            }
        }
        let Some(slot) =
            heap.find(object).filter(|&slot| link_of(heap, slot).is_some_and(|link| !link.template.is_alive()))
        else {
            return Ok(());
        };
        if let Some((link, _)) = self.inherited_part(slot) {
            if !crate::realm::is_held(heap, slot) {
                decline(heap, link.whole, link.template);
            }
            return self.drop_if_stale(object);
        }
        if !is_stranded(heap, slot) {
            // Its file has only what differed from the template.
            slot.mark_dirty_unless_loading();
            if change::cause(heap).0 != ChangeCause::Write {
                change::note_edits(heap, [object].into_iter());
            }
        }
        Ok(())
    }

    /// A part follows its counterpart to a new name and outer, unless it had one of its own.
    pub fn follow_place(&mut self, object: Obj<Object>, old_outer: Option<Obj<Object>>, old_name: Name) -> Result<()> {
        let heap = self.heap;
        let Some((link, mut pair)) = heap.find(object).and_then(|slot| self.inherited_part(slot)) else {
            return Ok(());
        };
        let Some(their_outer) = link.template.outer().filter(|_| pair.way_to(pair.template, link.template).is_some())
        else {
            return Ok(());
        };
        let follows_outer = old_outer.and_then(|outer| pair.counterpart(outer)) == object.outer();
        pair.provide(Vec::from_iter(follows_outer.then_some(their_outer)), Removed::StaysAway)?;
        let slot = heap.resolve(object)?;
        let outer =
            pair.counterpart(their_outer).filter(|_| follows_outer).and_then(|outer| heap.find(outer)).or(slot.outer());
        let name = if slot.name() == old_name { link.template.name() } else { slot.name() };
        // A part that the instance has added keeps its name.
        let name = [name, slot.name()]
            .into_iter()
            .find(|&name| change::check_rename(heap, slot, outer, name).is_ok())
            .unwrap_or_default();
        change::rename(heap, slot, outer, name)?;
        heap.find(object).inspect(|slot| slot.set_status(crate::realm::Status::PART, true));
        Ok(())
    }
}
