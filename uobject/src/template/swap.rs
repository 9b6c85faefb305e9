//! Giving an instance another template. Call inside a transaction.
//!
//! An object of the new template's class stays itself. Any other is replaced, since a class is for life.

use std::panic::Location;

use ahash::{AHashMap, AHashSet};

use super::Request;
use super::create::build;
use super::follow::with_pending;
use super::former::Former;
use super::lineage::{archetype, clear_counterparts, has_instances, link_of, pin};
use super::member::inherit;
use super::merge::has_elements;
use super::overrides::overridden;
use super::pair::{Pair, Removed};
use super::rebase::{announce_tree, lineage, link_all, match_parts, parts_and_outers, whole};
use crate::change::{self, Pin, Reversible};
use crate::class::Member;
use crate::error::{Result, Warning, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Heap, ObjectFlags, Slot, Status, hand_over_identity, redirect, with_heap};
use crate::reflect::{Contents, ContentsCache, Scalar, Tracer, Value};

type Replacements = AHashMap<Obj<Object>, Obj<Object>>;

struct Override {
    member: &'static Member,
    value: Box<dyn Value>,
    /// For a container of parts, what the instance would have without its own changes.
    base: Option<Box<dyn Value>>,
}

/// An object of the instance that has a counterpart in the new template.
struct Kept {
    own: Obj<Object>,
    theirs: Obj<Object>,
    path: String,
    /// Whether its name and outer are those that its old template gave it.
    follows_place: bool,
    overrides: Vec<Override>,
}

struct Swap<'h> {
    heap: &'h Heap,
    root: Obj<Object>,
    template: Obj<Object>,
    kept: Vec<Kept>,
    /// The parts that the instance has only from its old template.
    lost: AHashSet<Obj<Object>>,
    /// The parts of the new template whose like the instance has removed.
    removed: Vec<Obj<Object>>,
    warnings: Vec<Warning>,
}

/// See [`Obj::swap_prefab`]. Gives the instance, and a warning for each override that it has lost.
pub(crate) fn swap_template(root: Obj<Object>, template: Obj<Object>) -> Result<(Obj<Object>, Vec<Warning>)> {
    with_heap(|heap| {
        let (slot, theirs) = (whole(heap, root)?, heap.resolve(template)?);
        if !theirs.has_flag(ObjectFlags::ARCHETYPE) || theirs.is_built_in() {
            return Err(error!(NotAllowed, "{template} is no prefab; give it the flag `ARCHETYPE`"));
        }
        let mut followed = theirs.live_tree().flat_map(|part| lineage(part.handle())).filter_map(|one| heap.find(one));
        if followed.any(|one| one.is_within(slot) || slot.is_within(one)) {
            return Err(error!(Cycle, "{root} cannot follow {template}, which holds it, lies in it or follows it"));
        }
        let is_same_class = slot.class() == theirs.class();
        if !is_same_class && has_instances(heap, slot) && root.linked_instances().next().is_some() {
            return Err(error!(WrongType, "{root} has instances, so its new prefab must be of its own class"));
        }
        let mut swap = Swap::survey(heap, root, template)?;
        let instance = if is_same_class { swap.in_place() } else { swap.by_replacement() }?;
        Ok((instance, swap.warnings))
    })
}

fn overrides_of(heap: &Heap, object: Obj<Object>) -> Result<Vec<Override>> {
    let (slot, members) = (heap.resolve(object)?, object.try_class()?.members());
    let Some(template) = archetype(heap, slot) else { return Ok(Vec::new()) };
    let (mut pair, own, theirs) = (Pair::of(heap, slot, template), heap.read(object)?, heap.read(template.handle())?);
    let read = |position: usize| {
        let (member, value) = (&members[position], members[position].of(own.value()).to_boxed());
        let base = has_elements(member).then(|| pair.mapped(member.of(theirs.value()), Pair::counterpart));
        Ok(Override { member, value, base: base.transpose()? })
    };
    let overrides = overridden(object, 0..members.len())?.into_iter().map(read).collect();
    // As in `under`.
    drop((theirs, own));
    overrides
}

/// What an instance of an absent template remembers of that, at another time.
struct OtherPast(Obj<Object>, Option<Former>);

impl Reversible for OtherPast {
    fn exchange(&mut self) {
        with_heap(|heap| {
            // No list holds it while its template is away, and yet it must be saved.
            heap.find(self.0).filter(|_| self.1.is_some()).inspect(|slot| slot.set_status(Status::PART, false));
            with_pending(heap, |pending| {
                let present = pending.behind.remove(&self.0);
                pending.behind.extend(std::mem::replace(&mut self.1, present).map(|other| (self.0, other)));
            })
        });
    }
}

impl<'h> Swap<'h> {
    fn survey(heap: &'h Heap, root: Obj<Object>, template: Obj<Object>) -> Result<Self> {
        let tree = announce_tree(heap, root)?;
        // The old template also knows the parts that the instance has renamed, moved or removed.
        let old = root.linked_template().filter(Obj::is_alive).unwrap_or(root);
        let pair = Pair::new(heap, root, old);
        let own_of = |part| if old == root { Some(part) } else { pair.counterpart(part) };
        let (kept, lost, removed, warnings) = Default::default();
        let mut swap = Swap { heap, root, template, kept, lost, removed, warnings };
        for [part, theirs] in match_parts(heap, old, template) {
            match own_of(part).filter(|&own| own == root || pair.way_to(root, own).is_some()) {
                Some(own) => swap.kept.push(Kept {
                    own,
                    theirs,
                    path: own.path(),
                    follows_place: own.name() == part.name() && own.outer() == part.outer().and_then(own_of),
                    overrides: overrides_of(heap, own)?,
                }),
                None => swap.removed.push(theirs),
            }
        }
        let kept: AHashSet<_> = swap.kept.iter().map(|kept| kept.own).collect();
        for part in tree.into_iter().filter(|part| !kept.contains(part)) {
            let slot = heap.resolve(part)?;
            let is_made = slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)
                && part.outer().is_some_and(|outer| kept.contains(&outer) || swap.lost.contains(&outer));
            if is_made || link_of(heap, slot).is_some_and(|link| link.whole == root) {
                swap.lost.insert(part);
                for Override { member, .. } in overrides_of(heap, part)? {
                    swap.warn(&part.path(), member, "has no such part");
                }
            }
        }
        Ok(swap)
    }

    fn warn(&mut self, object: &str, member: &Member, why: &str) {
        let (path, template) = (&member.path, self.template);
        self.warnings.push(error!(NotFound, "{object}: the override of `{path}` is dropped: {template} {why}").into());
    }

    fn in_place(&mut self) -> Result<Obj<Object>> {
        let (heap, root) = (self.heap, self.root);
        for kept in &mut self.kept {
            let mut past = OtherPast(kept.own, None);
            past.exchange();
            past.1.is_some().then(|| change::record(|| past));
            if kept.own.outer().is_some_and(|outer| self.lost.contains(&outer)) {
                kept.follows_place = true;
                kept.own.rename(root, Name::NONE)?;
            }
        }
        let in_order = heap.resolve(root)?.live_tree().map(Slot::handle).filter(|part| self.lost.contains(part));
        Vec::from_iter(in_order).into_iter().filter(Obj::is_alive).try_for_each(|part| part.destroy())?;
        clear_counterparts(heap, heap.resolve(root)?);
        link_all(heap, root, self.kept.iter().map(|kept| [kept.own, kept.theirs]), self.removed.iter().copied())?;

        let mut pair = Pair::new(heap, root, self.template);
        for &Kept { own, theirs, .. } in self.kept.iter().skip(1).filter(|kept| kept.follows_place) {
            pair.provide(Vec::from_iter(theirs.outer()), Removed::StaysAway)?;
            let outer = theirs.outer().and_then(|outer| pair.counterpart(outer)).filter(Obj::is_alive).unwrap_or(root);
            // A part that the instance has added keeps its name.
            let name =
                [theirs.name(), own.name()].into_iter().find(|&name| change::check_move(own, outer, name).is_ok());
            own.rename(outer, name.unwrap_or_default())?;
        }
        self.fill(&Replacements::new())?;
        for part in parts_and_outers(heap, root).into_iter().filter_map(|part| heap.find(part)) {
            heap.adopt_parts(part, crate::realm::parts_held_by(part, &mut pair.cache));
        }
        Ok(root)
    }

    fn by_replacement(&mut self) -> Result<Obj<Object>> {
        let (heap, old, template) = (self.heap, self.heap.resolve(self.root)?, self.template);
        let (outer, name, next, is_part) = (self.root.outer(), old.name(), old.sibling_after(), old.is(Status::PART));
        let request = Request {
            template: Some(template),
            flags: old.flags() & (ObjectFlags::ARCHETYPE | ObjectFlags::TRANSIENT | ObjectFlags::STANDALONE),
            ..Request::new(template.try_class()?, outer, name, Location::caller())
        };
        // What the instance has added waits outside, so that the new object can have the name from its start.
        let (kept, mut added) = (AHashSet::<_>::from_iter(self.kept.iter().map(|kept| kept.own)), Vec::new());
        for own in self.kept.iter().map(|kept| kept.own) {
            let is_added = |inner: &Obj<Object>| !kept.contains(inner) && !self.lost.contains(inner);
            added.extend(own.inner_objects().filter(is_added).map(|inner| (inner, own, inner.name())));
        }
        added.iter().try_for_each(|(inner, ..)| inner.rename(outer, Name::NONE))?;
        self.root.destroy()?;
        let new = build(heap, &request, None)?.handle();
        let pair = Pair::new(heap, new, template);
        let replacements: Replacements =
            self.kept.iter().filter_map(|kept| Some((kept.own, pair.counterpart(kept.theirs)?))).collect();
        // Closed levels and save games find the new objects where they knew the old ones.
        for Kept { own, path, .. } in &self.kept {
            replacements.get(own).filter(|new| new.path() == *path).inspect(|&&new| hand_over_identity(*own, new));
        }
        let removed = Vec::from_iter(self.removed.iter().filter_map(|&part| pair.counterpart(part)));
        removed.into_iter().filter(Obj::is_alive).try_for_each(|part| part.destroy())?;
        for (inner, own, name) in added {
            let outer = replacements.get(&own).copied().filter(Obj::is_alive).unwrap_or(new);
            inner.rename(outer, name).or_else(|_| inner.rename(outer, Name::NONE))?;
        }
        new.move_before(next)?;
        heap.resolve(new)?.set_status(Status::PART, is_part);
        self.fill(&replacements)?;
        replace_everywhere(heap, &replacements).map(|()| new)
    }

    /// Gives each object its new template's values, and over those the overrides that fit.
    fn fill(&mut self, replacements: &Replacements) -> Result<()> {
        let (heap, replaced) = (self.heap, |own| replacements.get(&own).copied());
        for Kept { own, theirs, path, mut overrides, .. } in std::mem::take(&mut self.kept) {
            let Some(slot) = heap.find(replaced(own).unwrap_or(own)) else { continue };
            let (object, mut pair) = (slot.handle(), Pair::of(heap, slot, heap.resolve(theirs)?));
            for (position, member) in slot.class().members().iter().enumerate().filter(|(_, one)| !one.is_transient()) {
                let new = member.of(heap.read(theirs)?.value()).to_boxed();
                let fits = |own: &Override| {
                    own.member.path == member.path && own.value.ty() == new.ty() && !self.leads_to_lost(&*own.value)
                };
                let Some(Override { value, base, .. }) = overrides.iter().position(fits).map(|at| overrides.remove(at))
                else {
                    inherit(heap, object, position, Removed::StaysAway)?;
                    pin(heap, object, position, None)?;
                    continue;
                };
                let mut value = pair.mapped(&*value, |_, own| replaced(own))?;
                match base.filter(|_| has_elements(member)) {
                    Some(base) => {
                        let base = pair.mapped(&*base, |_, own| replaced(own))?;
                        pair.provide_for(member, &*new, Removed::StaysAway)?;
                        value = pair.merge(object, position, [&*base, &*new, &*value])?;
                    }
                    None => pin(heap, object, position, Some(Pin::Recorded))?,
                }
                change::assign_member(object, position, &*value)?;
            }
            for Override { member, value, .. } in overrides {
                let lacks_part = self.leads_to_lost(&*value);
                self.warn(
                    &path,
                    member,
                    if lacks_part { "lacks the part that it leads to" } else { "has no such property" },
                );
            }
        }
        Ok(())
    }

    /// Whether a value is just one reference, to a part that is gone.
    fn leads_to_lost(&self, value: &dyn Value) -> bool {
        let content = if let crate::reflect::Kind::Option(_) = value.kind() { value.child(0) } else { Some(value) };
        matches!(content.map(|content| content.scalar()), Some(Ok(Scalar::Object(part))) if self.lost.contains(&part))
    }
}

fn replace_everywhere(heap: &Heap, replacements: &Replacements) -> Result<()> {
    let (mut tracer, mut cache) = (Tracer::new(Contents::HANDLES), ContentsCache::default());
    let may_refer = heap.live_slots().filter(|slot| slot.links().contents.intersects(Contents::HANDLES));
    for holder in Vec::from_iter(may_refer.map(Slot::handle)).into_iter().filter(Obj::is_alive) {
        heap.read(holder)?.value().raw_trace(&mut tracer);
        if !tracer.found.drain(..).any(|target| replacements.contains_key(&target)) {
            continue;
        }
        let members = holder.try_class()?.members().iter().enumerate();
        for (position, member) in members.filter(|(_, member)| member.contents.intersects(Contents::HANDLES)) {
            let mut value = member.of(heap.read(holder)?.value()).to_boxed();
            redirect(heap, &mut *value, &mut cache, |target| replacements.get(&target).copied())
                .and_then(|()| change::assign_member(holder, position, &*value))
                .map_err(|error| error.context(format_args!("{holder}: `{}` refers to the instance", member.path)))?;
        }
    }
    Ok(())
}
