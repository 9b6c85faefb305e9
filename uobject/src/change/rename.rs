//! Giving an object another name or outer.

use super::door::{check_nesting, dirty_around};
use super::inheritance::engine;
use super::observers::Observers;
use super::{Arrival, Event, Fate, Rank, journal, softs, stored};
use crate::class::ChangeCause;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::{HeldName, Name};
use crate::realm::{Gate, Heap, Hints, IntoName, IntoOuter, Naming, ObjectFlags, Slot, Status, is_held, with_heap};

/// # Renaming and moving
impl<T: ?Sized> Obj<T> {
    /// Moves the object to `outer` and gives it `name`, or a generated one for `Name::NONE`. Handles
    /// stay valid, and the paths of inner objects and [`Soft`](crate::Soft) properties follow. For a package, pass `None` and a path.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32 }
    /// let boss = new_object::<Actor>(None, "Boss", None)?;
    /// boss.rename(create_package("/Game/Castle")?, "King")?;
    /// assert_eq!(boss.path(), "/Game/Castle.King");
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// If the name is invalid or taken, `outer` lies inside the object, or the object is not free to
    /// move: a class default object, a default subobject, or a creator's object leaving its creator.
    pub fn rename(&self, outer: impl IntoOuter, name: impl IntoName) -> Result<()> {
        let (object, outer) = (self.erase(), outer.into_outer());
        with_heap(|heap| {
            check_nesting(heap)?;
            if heap.resolve(object)?.outer().is_some() {
                let name = name.as_argument().for_object()?;
                let outer = heap.resolve(outer.unwrap_or_else(|| engine().transient_package(heap)));
                return rename(
                    heap,
                    heap.resolve(object)?,
                    Some(outer.map_err(|error| error.context("the outer"))?),
                    *name,
                );
            }
            if outer.is_some() {
                return Err(error!(NotAllowed, "the package {} cannot have an outer; pass `None`", self.path()));
            }
            rename(heap, heap.resolve(object)?, None, *name.as_argument().for_package()?)
        })
    }

    /// Puts the object in front of `sibling` among the [inner objects](Self::inner_objects) of its outer, or last
    /// for `None`. A transaction records it, and a package saves it.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Layer {}
    /// let level = create_package("/Game/Level")?;
    /// let [floor, sky] = ["Floor", "Sky"].map(|name| new_object::<Layer>(level, name, None).unwrap().erase());
    /// sky.move_before(Some(floor))?;
    /// assert_eq!(Vec::from_iter(level.inner_objects()), [sky, floor]);
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// If either is dead, they have different outers, or the object is a package or belongs to a creator.
    #[doc(alias = "SetSiblingIndex")]
    pub fn move_before(&self, sibling: Option<Obj<Object>>) -> Result<()> {
        with_heap(|heap| {
            check_nesting(heap)?;
            let slot = heap.resolve(self.erase())?;
            slot.check_announced()?;
            if slot.outer().is_none() || slot.has_flag(ObjectFlags::OWNED) {
                return Err(error!(
                    NotAllowed,
                    "{} is a package or a creator's object, whose order is fixed",
                    slot.path()
                ));
            }
            match sibling.map(|sibling| heap.resolve(sibling)).transpose()? {
                Some(other) if other.outer() != slot.outer() => {
                    Err(error!(NotAllowed, "{} and {} are not in the same outer", slot.path(), other.path()))
                }
                _ if sibling == Some(slot.handle()) || sibling == slot.sibling_after() => Ok(()),
                _ => relocate(heap, slot, Place { next: Some(sibling), ..Place::of(heap, slot) }),
            }
        })
    }
}

/// Where an object is.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub outer: Option<Obj<Object>>,
    /// `Name::NONE` asks for a generated one.
    pub name: Name,
    /// The sibling that comes after it, if that matters.
    pub next: Option<Option<Obj<Object>>>,
    /// Inside an instance this decides, since that sibling may be away.
    pub rank: Option<Rank>,
    /// It is known to be a part there, which a move makes it forget.
    pub is_part: bool,
}

impl Place {
    pub fn of(heap: &Heap, slot: Slot<'_>) -> Place {
        let (outer, next) = (heap.burials.outer(slot), Some(slot.sibling_after()));
        Place { outer, name: slot.name(), next, rank: None, is_part: slot.is(Status::PART) }
    }
}

/// Whether `rename` would succeed.
pub(crate) fn check_rename(heap: &Heap, slot: Slot<'_>, outer: Option<Slot<'_>>, name: Name) -> Result<()> {
    slot.check_announced()?;
    let refuse = |why: &str| Err(error!(NotAllowed, "cannot rename {}: {why}", slot.path()));
    let moves = outer != slot.outer();
    if slot.is(Status::PERMANENT) {
        return refuse("it belongs to the realm");
    }
    if slot.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) && (moves || name != slot.present_name()) {
        return refuse("it is a default subobject, which copies and files know by its name");
    }
    if let Some(outer) = outer.filter(|_| moves) {
        if slot.flags().contains(ObjectFlags::OWNED) {
            return refuse("it must stay inside its creator");
        }
        if slot.hints(Hints::HIDDEN) != outer.hints(Hints::HIDDEN) {
            return refuse("nothing can move into or out of a class default object");
        }
        // What has left it during its construction must be able to return when that is rolled back.
        if journal::cause(heap).0 != ChangeCause::Undo {
            outer.check_announced()?;
        }
        if outer.is_within(slot) {
            let (object, outer) = (slot.path(), outer.path());
            return Err(error!(Cycle, "cannot move {object} into {outer}, which is itself or lies inside it"));
        }
    }
    match heap.find_named(outer, name).filter(|&other| other != slot && is_held(heap, other)) {
        Some(other) => Err(error!(NameTaken, "cannot rename {}: {} exists", slot.path(), other.path())),
        None => Ok(()),
    }
}

/// Takes a name from a part that nothing holds.
pub(crate) fn free_name(heap: &Heap, outer: Slot<'_>, name: Name) -> Result<()> {
    match heap.find_named(Some(outer), name).filter(|&occupant| !is_held(heap, occupant)) {
        Some(occupant) => oust(heap, occupant),
        None => Ok(()),
    }
}

/// No step records what another does as it is played, so the engine gives the name back then.
fn oust(heap: &Heap, occupant: Slot<'_>) -> Result<()> {
    match journal::cause(heap).0 {
        ChangeCause::Undo | ChangeCause::Redo => engine().oust(heap, occupant),
        _ => rename(heap, occupant, occupant.outer(), Name::NONE),
    }
}

/// `wanted`, and then that name with each number.
pub(crate) fn names_like(wanted: Name) -> impl Iterator<Item = Name> {
    [wanted].into_iter().chain((0..).map(move |number| wanted.with_number(number)))
}

pub(crate) fn free_name_like(heap: &Heap, outer: Slot<'_>, wanted: Name) -> Name {
    names_like(wanted).find(|&name| heap.find_named(Some(outer), name).is_none()).unwrap_or_default()
}

/// Whether [`Obj::rename`] would succeed with a valid name.
pub(crate) fn check_move(object: Obj<Object>, outer: Obj<Object>, name: Name) -> Result<()> {
    with_heap(|heap| check_rename(heap, heap.resolve(object)?, Some(heap.resolve(outer)?), name))
}

/// Renames to a name that is valid for this kind of object.
pub(crate) fn rename(heap: &Heap, slot: Slot<'_>, outer: Option<Slot<'_>>, name: Name) -> Result<()> {
    match outer == slot.outer() && name.is_spelled_like(slot.present_name()) {
        true => check_rename(heap, slot, outer, name),
        false => {
            relocate(heap, slot, Place { outer: outer.map(Slot::handle), name, next: None, rank: None, is_part: false })
        }
    }
}

pub(super) fn relocate(heap: &Heap, slot: Slot<'_>, to: Place) -> Result<()> {
    let (object, resolve_outer) = (slot.handle(), || to.outer.map(|outer| heap.resolve(outer)).transpose());
    let from = heap.burials.outer(slot);
    if heap.gate_has(Gate::RECORDING) && (to.outer != from || !to.name.is_spelled_like(slot.present_name())) {
        from.into_iter()
            .chain(to.outer.filter(|_| to.outer != from))
            .for_each(|outer| journal::note_parts(heap, outer));
    }
    let (mut slot, mut outer) = (heap.resolve(object)?, resolve_outer()?);
    check_rename(heap, slot, outer, to.name)?;
    if let Some(occupant) = heap.find_named(outer, to.name).filter(|&occupant| occupant != slot) {
        oust(heap, occupant)?;
        // Listeners have run.
        (slot, outer) = (heap.resolve(object)?, resolve_outer()?);
        check_rename(heap, slot, outer, to.name)?;
        if let Some(other) = heap.find_named(outer, to.name) {
            return Err(error!(NameTaken, "cannot rename {}: {} exists", slot.path(), other.path()));
        }
    }
    // Only a journal keeps the old name.
    let old_name = HeldName::of(if heap.gate_has(Gate::RECORDING) { slot.name() } else { slot.present_name() });
    let old_outer = slot.outer();
    let is_move = outer != old_outer;
    let changes_order = is_move || to.next.is_some();
    let from = Place {
        outer: heap.burials.outer(slot),
        name: *old_name,
        next: changes_order.then(|| slot.sibling_after()),
        rank: changes_order.then(|| engine().note_departure(heap, slot)).flatten(),
        is_part: slot.is(Status::PART),
    };
    let old_path =
        (is_move || !to.name.is_spelled_like(from.name)).then(|| softs::path_if_wanted(heap, slot, outer)).flatten();
    if is_move || to.name != from.name {
        crate::realm::note_moving(slot, outer);
    }
    old_outer.inspect(|&old_outer| dirty_around(old_outer, slot));
    slot.will_reshape();
    heap.names.forget(slot);
    if let (true, Some(outer)) = (is_move, outer) {
        slot.detach();
        slot.attach(Some(outer));
        dirty_around(outer, slot);
    }
    slot.mark_dirty_unless_loading();
    to.next.inspect(|&next| slot.put_before(next));
    heap.names.give(
        heap.classes.of(slot),
        slot,
        outer,
        if to.name.is_none() { Naming::Generated } else { Naming::Given(to.name) },
    );
    if changes_order {
        let is_derived = to.next.is_none() && journal::cause(heap).1;
        let unranked = if is_derived { Arrival::Back } else { Arrival::New };
        engine().note_arrival(heap, slot, to.rank.map_or(unranked, Arrival::At));
        heap.barrier.note_move(slot);
    }
    if let (Some(old_outer), Some(outer)) = (old_outer, outer) {
        let is_named = !to.name.is_none() && !to.name.looks_generated_for(slot.class().name());
        stored::note_move(heap, slot, old_outer, outer, is_named);
        (is_move && to.is_part).then(|| slot.set_status(Status::PART, true));
    }
    journal::note_move(heap, slot, from);
    if slot.hints(Hints::EXTRAS) {
        engine().note_fate(heap, slot, Fate::Moved { outer: from.outer, name: from.name });
    }
    outer
        .filter(|outer| is_move && outer.hints(Hints::EXTRAS))
        .inspect(|&outer| engine().note_fate(heap, outer, Fate::Gained));
    let class = slot.class();
    if let Some(old_path) = old_path {
        softs::follow(heap, &old_path, slot.path());
    }
    heap.catch_if_ending(|| {
        Observers::notify(heap, class, &Event::Renamed { object, old_outer: from.outer, old_name: from.name })
    });
    engine().settle(heap, false);
    Ok(())
}
