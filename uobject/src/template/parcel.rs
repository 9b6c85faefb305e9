//! An object and all that travels with it as plain data, which is packed in one realm and unpacked in another.

use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::{AHashMap, AHashSet, RandomState};
use indexmap::IndexMap;

use super::align::note_unaligned;
use super::assemble::{Rollback, construct_value, finish_trees};
use super::create::{check_creatable, settle_in};
use super::defaults::default_of;
use super::member::inherit;
use super::order::Orders;
use super::pair::Removed;
use super::place::{self, OwnPlace};
use super::travellers::travellers;
use super::{Request, lineage, overridden, resolve_outer, try_hold};
use crate::change::{self, Attachment, Link, Pin, nest};
use crate::class::{Class, HookCall};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::{HeldName, Name};
use crate::realm::{
    Heap, Hints, Naming, ObjectFlags, Site, Slot, Status, Strong, leaf_target, placeholder_for, placeholder_for_path,
    with_heap,
};
use crate::reflect::{Contents, ContentsCache, Scalar, Tracer, Value, for_each_leaf, for_each_leaf_mut};

/// What stands in the destination for each handle of the source. It is dead if the object has stayed behind.
pub(crate) type Counterparts = AHashMap<Obj<Object>, Obj<Object>>;

/// All its handles are those of the source.
pub(crate) struct Parcel {
    /// Each before those inside it.
    objects: Vec<Packed>,
    /// All else that they refer to.
    outside: IndexMap<Obj<Object>, Option<Asset>, RandomState>,
    /// The soft references that lead to one of the objects, by their text.
    softs: AHashMap<String, Obj<Object>>,
}

struct Packed {
    original: Obj<Object>,
    /// The root, or the counted object, that it is or lies in.
    top: Obj<Object>,
    outer: Obj<Object>,
    class: &'static Class,
    name: HeldName,
    flags: ObjectFlags,
    is_part: bool,
    is_instanced: bool,
    properties: Vec<Box<dyn Value>>,
    attachments: Vec<Arc<dyn Attachment>>,
    link: Option<Link>,
    pins: BTreeMap<usize, Pin>,
    place: OwnPlace,
    orders: Orders,
    /// The parts of its template that it does without.
    removed: Vec<Obj<Object>>,
    /// The members that it has from a prefab outside the parcel.
    inherited: Vec<usize>,
}

/// An object that has the same meaning in each realm that has one at its path.
struct Asset {
    path: String,
    /// Unknown if it is absent.
    class: Option<&'static Class>,
    /// The class whose default object it is or lies in.
    default_of: Option<&'static Class>,
    /// A load may yet bring it.
    is_stored: bool,
}

fn is_asset(slot: Slot<'_>) -> bool {
    let is_in_prefab = || slot.ancestry().any(|outer| outer.has_flag(ObjectFlags::ARCHETYPE));
    slot.is_built_in() || slot.is(Status::SAVED) || slot.outer().is_none() || is_in_prefab()
}

impl Asset {
    fn of(heap: &Heap, target: Obj<Object>) -> Option<Asset> {
        let Some(slot) = heap.find(target) else {
            let path = heap.absent.path(heap, target)?;
            return Some(Asset { path, class: None, default_of: None, is_stored: true });
        };
        is_asset(slot).then(|| Asset {
            path: slot.path(),
            class: Some(slot.class()),
            default_of: slot.ancestry().find(|top| top.has_flag(ObjectFlags::CLASS_DEFAULT_OBJECT)).map(Slot::class),
            is_stored: slot.is(Status::SAVED),
        })
    }

    fn counterpart(&self, heap: &Heap) -> Result<Option<Obj<Object>>> {
        self.default_of.map(Class::default_object).transpose()?;
        Ok(match heap.find_path(&self.path) {
            Some(slot) => (is_asset(slot) && self.class.is_none_or(|own| own == slot.class())).then(|| slot.handle()),
            None => self.is_stored.then(|| placeholder_for_path(&self.path)),
        })
    }
}

impl Packed {
    fn of(heap: &Heap, (original, top): (Obj<Object>, Obj<Object>), inside: &AHashSet<Obj<Object>>) -> Result<Packed> {
        let reader = heap.read(original)?;
        let (slot, class) = (reader.slot(), reader.slot().class());
        slot.check_announced()?;
        let Some(outer) = slot.outer().map(Slot::handle) else {
            return Err(error!(NotAllowed, "it is a package; save it here, and load it there"));
        };
        check_creatable(heap, class, None, ObjectFlags::empty()).map_err(|error| error.context(original))?;

        let link = lineage::link_of(heap, slot);
        let prefab = link.and_then(|link| heap.find(link.template));
        let mut inherited = Vec::new();
        if prefab.is_some_and(|prefab| !prefab.is_built_in() && !inside.contains(&prefab.handle())) {
            let (members, own) = (class.members(), overridden(original, 0..class.members().len())?);
            inherited.extend((0..members.len()).filter(|at| !members[*at].is_transient() && !own.contains(at)));
        }
        let counterparts = lineage::counterparts_of(heap, original).into_iter();
        let packed = Packed {
            original,
            top,
            outer,
            class,
            name: slot.held_name(),
            flags: slot.flags(),
            is_part: slot.is(Status::PART),
            is_instanced: slot.is(Status::INSTANCED),
            properties: reader.value().children().map(|property| property.to_boxed()).collect(),
            attachments: change::attachments_of(heap, slot),
            link,
            pins: lineage::pins_of(heap, slot),
            place: place::state_of(heap, original).place,
            orders: Orders::of(heap, original),
            removed: counterparts.filter(|(_, own)| !inside.contains(own)).map(|(part, _)| part).collect(),
            inherited,
        };
        // As in `under`.
        drop(reader);
        Ok(packed)
    }

    fn handles(&self) -> Vec<Obj<Object>> {
        let mut tracer = Tracer::new(Contents::HANDLES);
        self.properties.iter().for_each(|property| property.raw_trace(&mut tracer));
        self.attachments.iter().for_each(|attachment| attachment.handles(&mut |handle| tracer.found.push(handle)));
        tracer.found.extend(self.link.map(|link| link.template).iter().chain(&self.removed));
        tracer.found
    }

    /// Constructs an inner object, unless a constructor has made its namesake.
    fn construct_in(&self, heap: &Heap, outer: Obj<Object>, request: &Request) -> Result<Obj<Object>> {
        match heap.find_named(Some(heap.resolve(outer)?), *self.name) {
            Some(namesake) if namesake.class() == self.class => return Ok(namesake.handle()),
            namesake => namesake.into_iter().for_each(|namesake| heap.discard(namesake)),
        }
        let copy = register(heap, self.class, heap.resolve(outer)?, *self.name)?;
        copy.note_site(request.at);
        copy.set_flags(self.flags & ObjectFlags::DEFAULT_SUBOBJECT, true);
        change::will_create(heap, copy, heap.resolve(outer)?, false);
        let writer = construct_value(heap, copy.handle(), None, request)?;
        writer.slot().set_hint(Hints::CONSTRUCTING, false);
        Ok(writer.slot().handle())
    }

    /// Constructs a counted object, which keeps its name unless that was generated or is taken.
    fn construct_counted<'h>(&self, heap: &'h Heap, at: Site) -> Result<Rollback<'h>> {
        let outer = resolve_outer(heap, None)?;
        let is_free =
            !self.name.looks_generated_for(self.class.name()) && heap.find_named(Some(outer), *self.name).is_none();
        let request = Request::new(self.class, None, if is_free { *self.name } else { Name::NONE }, at);
        let slot = register(heap, self.class, outer, request.name)?;
        let rollback = Rollback::new(heap, slot.handle(), !is_free);
        settle_in(heap, slot, outer, &request);
        construct_value(heap, rollback.object(), None, &request)?.slot().set_hint(Hints::CONSTRUCTING, false);
        Ok(rollback)
    }

    /// Gives the copy its flags, template, overrides and attachments.
    fn give_standing(&self, heap: &Heap, counterparts: &Counterparts) -> Result<()> {
        let copy_of = |handle| counterparts.get(&handle).copied().unwrap_or_default();
        let (copy, root) = (heap.resolve(copy_of(self.original))?, copy_of(self.top));
        copy.set_flags(self.flags & (ObjectFlags::ARCHETYPE | ObjectFlags::TRANSIENT), true);
        if copy.handle() != root {
            copy.set_status(Status::PART, self.is_part);
            copy.set_status(Status::INSTANCED, self.is_instanced);
            if copy.outer().is_some_and(|outer| outer.has_flag(ObjectFlags::STANDALONE)) {
                heap.set_standalone(copy, true);
            }
            place::update(heap, copy.handle(), |state| state.place = self.place);
        }
        if let Some(link) = self.link.filter(|link| copy_of(link.template).is_alive()) {
            let whole = heap.find(copy_of(link.whole)).filter(|&whole| copy.is_within(whole) || whole == copy);
            let whole = whole.map_or(root, Slot::handle);
            lineage::set_link(heap, copy, Some(Link { template: copy_of(link.template), whole }));
            let removed = self.removed.iter().map(|&part| copy_of(part)).filter(Obj::is_alive);
            removed.for_each(|part| lineage::note_removed(heap, copy.handle(), part));
        }
        self.orders.give_to(heap, copy.handle(), &copy_of);
        self.pins.iter().for_each(|(&member, &pin)| lineage::set_pinned(heap, copy, member, Some(pin)));
        change::attach_copies(heap, copy.handle(), &self.attachments, &copy_of)
    }

    /// The destination's prefab may differ from the source's, and an instance is its template plus its overrides.
    fn follow_prefab(&self, heap: &Heap, copy: Obj<Object>) -> Result<()> {
        let Some(link) = heap.find(copy).and_then(|slot| lineage::link_of(heap, slot)) else { return Ok(()) };
        note_unaligned(heap, link.whole);
        self.inherited.iter().try_for_each(|&member| inherit(heap, copy, member, Removed::StaysAway).map(drop))
    }
}

fn register<'h>(heap: &'h Heap, class: &'static Class, outer: Slot<'_>, name: Name) -> Result<Slot<'h>> {
    if let Some(other) = heap.find_named(Some(outer), name) {
        return Err(error!(NameTaken, "{} exists there", other.path()));
    }
    let naming = if name.is_none() { Naming::Generated } else { Naming::Given(name) };
    heap.register(heap.storage(class)?, Some(outer), naming, ObjectFlags::empty())
}

impl Parcel {
    /// Changes nothing. If it succeeds with `is_move`, nothing is in the way of destroying `root`.
    pub fn pack(root: Obj<Object>, is_move: bool) -> Result<Parcel> {
        with_heap(|heap| {
            let slot = heap.resolve(root)?;
            if is_move {
                nest(heap, || heap.check_destructible(slot))?;
            }
            let originals = travellers(heap, slot)?;
            let inside = AHashSet::from_iter(originals.iter().map(|&(original, _)| original));
            let (objects, outside, softs, mut cache) = Default::default();
            let mut parcel = Parcel { objects, outside, softs };
            for original in originals {
                let packed = Packed::of(heap, original, &inside)?;
                for target in packed.handles().into_iter().filter(|target| !inside.contains(target)) {
                    parcel.outside.entry(target).or_insert_with(|| Asset::of(heap, target));
                }
                for property in &packed.properties {
                    for_each_leaf(&**property, Contents::SOFT, &mut cache, &mut Vec::new(), &mut |_, leaf| {
                        let target = leaf_target(heap, leaf).filter(|target| inside.contains(target));
                        if let (Ok(Scalar::Soft(path)), Some(target)) = (leaf.scalar(), target) {
                            parcel.softs.insert(path.into(), target);
                        }
                    });
                }
                parcel.objects.push(packed);
            }
            Ok(parcel)
        })
    }

    pub fn originals(&self) -> impl Iterator<Item = Obj<Object>> {
        self.objects.iter().map(|packed| packed.original)
    }

    /// Builds the objects in the current realm, or after an error none of them.
    pub fn unpack(
        mut self,
        outer: Option<Obj<Object>>,
        name: Name,
        at: Site,
    ) -> Result<(Strong<Object>, Counterparts)> {
        with_heap(|heap| {
            self.take_own_classes()?;
            let mut counterparts = self.prepare(heap)?;
            change::free_name(heap, resolve_outer(heap, outer)?, name)?;
            let (first, outer) = (&self.objects[0], resolve_outer(heap, outer)?);
            let request = Request::new(first.class, Some(outer.handle()), name, at);
            let slot = register(heap, first.class, outer, name)?;
            let (root, mut tops) = (slot.handle(), vec![Rollback::new(heap, slot.handle(), name.is_none())]);
            settle_in(heap, slot, outer, &request);
            counterparts.insert(first.original, root);

            // No collection can run while this is borrowed.
            let mut writer = construct_value(heap, root, None, &request)?;
            for packed in &self.objects[1..] {
                let copy = match packed.original == packed.top {
                    true => tops.push_mut(packed.construct_counted(heap, at)?).object(),
                    false => packed.construct_in(heap, counterparts[&packed.outer], &request)?,
                };
                counterparts.insert(packed.original, copy);
            }
            let mut cache = ContentsCache::default();
            for packed in &mut self.objects {
                let copy = counterparts[&packed.original];
                let mut inner = (copy != root).then(|| heap.write_unwatched(copy)).transpose()?;
                let value = inner.as_mut().unwrap_or(&mut writer).value_mut();
                for (index, property) in packed.properties.iter_mut().enumerate() {
                    let mut rewire = |leaf: &mut dyn Value| rewire(leaf, &self.softs, &counterparts);
                    for_each_leaf_mut(&mut **property, Contents::REFERENCES, &mut cache, &mut rewire)?;
                    value.child_mut(index).expect("both are of one class").assign(&**property)?;
                }
                packed.properties.clear();
            }
            self.objects.iter().try_for_each(|packed| packed.give_standing(heap, &counterparts))?;
            writer.slot().set_hint(Hints::CONSTRUCTING, false);
            let count = root.try_retain()?;
            drop(writer);

            self.finish(heap, &Vec::from_iter(tops.iter().map(Rollback::object)), &counterparts)?;
            tops.remove(0).complete()?;
            // A hook may have discarded a counted object.
            tops.into_iter().for_each(|counted| _ = counted.complete());
            Ok((count, counterparts))
        })
    }

    /// Puts the current realm's run-time classes in place of those of the realm that it comes from.
    fn take_own_classes(&mut self) -> Result<()> {
        for Packed { class, properties, .. } in &mut self.objects {
            let fits = |own: &&'static Class| {
                own.properties().iter().map(|field| field.ty()).eq(properties.iter().map(|value| value.ty()))
            };
            *class = class.counterpart().filter(fits).ok_or_else(|| {
                error!(NotFound, "the other realm has no run-time class {class:?} with the same properties")
            })?;
        }
        for asset in self.outside.values_mut().flatten() {
            asset.class = asset.class.map(|class| class.counterpart().unwrap_or(class));
            asset.default_of = asset.default_of.and_then(Class::counterpart);
        }
        Ok(())
    }

    /// Builds the class default objects, and finds what stands for all that is outside.
    fn prepare(&self, heap: &Heap) -> Result<Counterparts> {
        self.objects.iter().try_for_each(|packed| default_of(heap, heap.storage(packed.class)?).map(drop))?;
        let mut counterparts = Counterparts::new();
        for (&target, asset) in self.outside.iter().filter(|(target, _)| **target != Obj::default()) {
            let found = asset.as_ref().map(|asset| asset.counterpart(heap)).transpose()?.flatten();
            // Each gets a dead handle of its own, so that the keys of a map stay apart.
            counterparts.insert(target, found.unwrap_or_else(|| placeholder_for(target)));
        }
        Ok(counterparts)
    }

    fn finish(&self, heap: &Heap, tops: &[Obj<Object>], counterparts: &Counterparts) -> Result<()> {
        let made = finish_trees(heap, tops, None, false)?;
        let mut copies = self.objects.iter().map(|packed| (packed, counterparts[&packed.original]));
        heap.barrier.pin(&made, || {
            let follow = || copies.clone().try_for_each(|(packed, copy)| packed.follow_prefab(heap, copy));
            try_hold(Default::default(), follow)?;
            let mut alive = made.iter().filter(|copy| copy.is_alive());
            nest(heap, || alive.try_for_each(|&copy| heap.call_hooks(copy, &mut HookCall::PostDuplicate)))
        })?;
        copies.by_ref().filter(|(_, copy)| copy.ref_count() > 0).for_each(|(packed, copy)| {
            heap.slot(copy.index()).set_flags(packed.flags & ObjectFlags::COUNTED, true);
        });
        Ok(())
    }
}

fn rewire(leaf: &mut dyn Value, softs: &AHashMap<String, Obj<Object>>, counterparts: &Counterparts) -> Result<()> {
    let original = match leaf.scalar()? {
        Scalar::Object(original) => Some(original),
        Scalar::Soft(path) => softs.get(path).copied(),
        _ => None,
    };
    let Some(&target) = original.and_then(|original| counterparts.get(&original)) else { return Ok(()) };
    match leaf.set_scalar(Scalar::Object(target)) {
        // What lies at an absent object's path may be of another class than the field's.
        Err(_) if !matches!(leaf.scalar()?, Scalar::Soft(_)) => {
            leaf.set_scalar(Scalar::Object(placeholder_for(target)))
        }
        _ => Ok(()),
    }
}
