//! The editing calls on a handle.

use std::ops::Range;

use super::followers::{build_subclass_defaults, followers};
use super::members::{Members, Named};
use super::overrides::{overridden, set_recorded};
use super::spread::{Occasion, Shift, spread};
use super::transfer::{Pair, Towards, Transfer};
use crate::class::ObjectType;
use crate::edit::undo::{Snapshot, atomically};
use crate::error::{ErrorKind, Result, error};
use crate::handle::{Obj, Object};
use crate::object::{Heap, Slot, with_heap};
use crate::property::{Finder, IntoValue, object_at};
use crate::reflect::{Kind, Scalar};

/// Each of these changes the object and all that follow it together, or nothing. It is part of the
/// open transaction, if there is one. A path may lead through a handle, as in `mesh.scale`; the
/// change is then one of that other object.
impl<T: ?Sized> Obj<T> {
    /// Like [`set`](Self::set), as an edit: the value is recorded as an override of this object, and
    /// each object that follows this one takes it over, unless it overrides it.
    ///
    /// Of a whole struct, only the members that change become overrides.
    ///
    /// # Errors
    /// As for [`set`](Self::set), or if an object that follows this one is borrowed.
    #[doc(alias = "PropagateDefaultValueChange")]
    pub fn edit<V: IntoValue>(&self, path: &str, value: V) -> Result<()> {
        edit_at(self.erase(), path, || self.set(path, value))
    }

    /// Like [`set_text`](Self::set_text), as an [`edit`](Self::edit).
    ///
    /// # Errors
    /// As for [`set_text`](Self::set_text), or if an object that follows this one is borrowed.
    pub fn edit_text(&self, path: &str, text: &str) -> Result<()> {
        self.edit_text_finding(path, text, object_at)
    }

    pub(crate) fn edit_text_finding(&self, path: &str, text: &str, find: Finder) -> Result<()> {
        edit_at(self.erase(), path, || self.set_text_finding(path, text, find))
    }

    /// Lends the value to `f`, and treats each property and struct member that it changes as an
    /// [`edit`](Self::edit).
    ///
    /// # Errors
    /// If the object is dead or borrowed, or one that follows it is borrowed.
    pub fn edit_with<R>(&self, f: impl FnOnce(&mut T) -> R) -> Result<R>
    where
        T: ObjectType,
    {
        edit(self.erase(), None, || Ok(f(&mut *self.try_borrow_mut()?)))
    }

    /// The paths of the properties and struct members in which this object does not follow its
    /// [`archetype`](Self::archetype), in declared order: those that an edit has recorded, and those
    /// whose values differ. Transient ones are left out, and a subobject lists its own.
    ///
    /// # Errors
    /// If the object is dead, or it or its archetype is mutably borrowed.
    pub fn overrides(&self) -> Result<Vec<String>> {
        with_heap(|heap| {
            let members = Members::of(heap, heap.resolve(self.erase())?.class());
            let positions = overridden(heap, self.erase(), members.positions())?;
            Ok(positions.into_iter().map(|position| members[position].path.clone()).collect())
        })
    }

    /// Whether one of the [`overrides`](Self::overrides) is at or below `path`, so that
    /// [`revert`](Self::revert) has something to give up. The empty path stands for all.
    ///
    /// # Errors
    /// If the path leads nowhere or into a container, or the object or its archetype is mutably borrowed.
    #[doc(alias = "DiffersFromDefault")]
    pub fn is_overridden(&self, path: &str) -> Result<bool> {
        with_heap(|heap| {
            let (object, rest) = last_object_on(heap, self.erase(), path)?;
            let members = Members::of(heap, heap.resolve(object)?.class());
            Ok(!overridden(heap, object, whole_members(heap, object, &members, rest)?)?.is_empty())
        })
    }

    /// Gives up the overrides at or below `path`, so that the object has its archetype's values
    /// there and follows it again. The empty path stands for all.
    ///
    /// # Errors
    /// If the path leads nowhere or into a container, or an object that would change is borrowed.
    #[doc(alias = "ResetToDefault")]
    pub fn revert(&self, path: &str) -> Result<()> {
        settle_overrides(self.erase(), path, Towards::Instance)
    }

    /// Makes the overrides at or below `path` an [`edit`](Self::edit) of the object's archetype, which
    /// may be a class default object. They are then overrides no more. The empty path stands for all.
    ///
    /// # Errors
    /// As for [`revert`](Self::revert).
    #[doc(alias = "ApplyInstanceChangesToBlueprint", alias = "apply_to_template")]
    pub fn apply_to_archetype(&self, path: &str) -> Result<()> {
        settle_overrides(self.erase(), path, Towards::Archetype)
    }
}

fn edit_at(start: Obj<Object>, path: &str, write: impl FnOnce() -> Result<()>) -> Result<()> {
    with_heap(|heap| {
        let (object, rest) = last_object_on(heap, start, path)?;
        let members = Members::of(heap, heap.resolve(object)?.class());
        let named = match members.find(rest) {
            Some(Named::Whole(range)) if range.len() == 1 => Some(range.start),
            Some(Named::PartOf(position)) => Some(position),
            _ => None,
        };
        edit(object, named, write)
    })
}

/// The member that was `named` becomes an override even if its value stays the same.
fn edit<R>(object: Obj<Object>, named: Option<usize>, write: impl FnOnce() -> Result<R>) -> Result<R> {
    atomically(|| {
        with_heap(|heap| {
            let (result, mut changed) = write_and_spread(heap, object, write)?;
            changed.extend(named);
            if heap.find(object).is_some() {
                set_recorded(heap, object, &changed, true)?;
            }
            Ok(result)
        })
    })
}

/// Gives the result of `write`, and the members of `object` that it changed.
fn write_and_spread<R>(heap: &Heap, object: Obj<Object>, write: impl FnOnce() -> Result<R>) -> Result<(R, Vec<usize>)> {
    build_subclass_defaults(heap, object);
    let before = Snapshot::take(heap, object)?;
    let result = write()?;
    let Some(slot) = heap.find(object) else { return Ok((result, Vec::new())) };
    let shift = Shift::since(heap, &before, Members::of(heap, slot.class()).positions())?;
    let changed = shift.positions();
    if !changed.is_empty() {
        spread(heap, shift, followers(heap, object), Occasion::Edit)?;
    }
    Ok((result, changed))
}

/// Makes an instance and its archetype agree at `path`, by giving one the other's values.
fn settle_overrides(start: Obj<Object>, path: &str, towards: Towards) -> Result<()> {
    with_heap(|heap| {
        let (instance, rest) = last_object_on(heap, start, path)?;
        let members = Members::of(heap, heap.resolve(instance)?.class());
        let positions = overridden(heap, instance, whole_members(heap, instance, &members, rest)?)?;
        let Some(archetype) = heap.archetype(heap.resolve(instance)?).map(Slot::handle) else { return Ok(()) };
        let (from, to) = if towards == Towards::Instance { (archetype, instance) } else { (instance, archetype) };
        let mut transfer = Transfer::new(heap);
        let mut copy = |position: usize| {
            let member = &members[position];
            let value = member.of(heap.read(from)?.value()).to_boxed();
            let value = transfer.carry(Pair { archetype, instance }, towards, member, &*value)?;
            member.replace(heap, to, value).map(drop)
        };
        atomically(|| {
            write_and_spread(heap, to, || positions.iter().copied().try_for_each(&mut copy))?;
            if towards == Towards::Archetype {
                set_recorded(heap, archetype, &positions, true)?;
            }
            set_recorded(heap, instance, &positions, false)
        })
    })
}

fn whole_members(heap: &Heap, object: Obj<Object>, members: &Members, path: &str) -> Result<Range<usize>> {
    heap.read(object)?.value().at(path).map_err(|error| error.context(object))?;
    match members.find(path) {
        Some(Named::Whole(range)) => Ok(range),
        Some(Named::PartOf(position)) => {
            let whole = &members[position].path;
            Err(error!(NotAllowed, "{object}: `{whole}` is overridden as a whole; name it, not `{path:.200}`"))
        }
        None => Err(error!(NotFound, "{object}: `{path:.200}` is no property or struct member")),
    }
}

/// The last object that a path passes through, and the rest of the path from there.
fn last_object_on<'p>(heap: &Heap, mut object: Obj<Object>, path: &'p str) -> Result<(Obj<Object>, &'p str)> {
    let (mut reader, mut start) = (heap.read(object)?, 0);
    for (dot, _) in path.match_indices('.') {
        let mut value = match reader.value().at(&path[start..dot]) {
            Ok(value) => value,
            // The dot may be inside a key.
            Err(error) if error.kind() == ErrorKind::Syntax && path[start..dot].contains('[') => continue,
            Err(_) => break,
        };
        while let (Kind::Option(_), Some(content)) = (value.kind(), value.child(0)) {
            value = content;
        }
        if let (Kind::Reference(..), Ok(Scalar::Object(target))) = (value.kind(), value.scalar()) {
            let blame = |error: crate::Error| error.context(format_args!("{object}: `{:.200}`", &path[start..dot]));
            reader = heap.read(target).map_err(blame)?;
            (object, start) = (target, dot + 1);
        }
    }
    Ok((object, &path[start..]))
}
