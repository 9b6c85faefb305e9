//! The editing calls on a handle.

use std::ops::Range;

use super::{as_one_edit, atomically};
use crate::change::transaction::changed_members;
use crate::change::{in_own_phase, will_edit};
use crate::class::{Named, ObjectType};
use crate::error::{ErrorKind, Result, error};
use crate::handle::{Obj, Object};
use crate::property::{Finder, IntoValue, object_at};
use crate::realm::{under, with_objects};
use crate::reflect::{Kind, Scalar, Value};
use crate::template;

/// # Edits and overrides
///
/// Each of these changes the object and all that follow it together, or nothing. It is part of the
/// open transaction, if there is one. A path may lead through a handle, as in `mesh.scale`; the
/// change is then one of that other object.
impl<T: ?Sized> Obj<T> {
    /// Like [`set`](Self::set), as an edit: the value is recorded as an override of this object, and
    /// each object that follows this one takes it over, unless it overrides it.
    ///
    /// Of a whole struct, only the members that change become overrides.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32 }
    /// let prefab = ObjectBuilder::<Actor>::new().name("Wolf").flags(ObjectFlags::ARCHETYPE).build()?;
    /// let [plain, leader] = ["Plain", "Leader"].map(|name| new_object(None, name, Some(prefab)).unwrap());
    /// leader.edit("health", 90.0)?;
    /// prefab.edit("health", 40.0)?;
    /// assert_eq!((plain.borrow().health, leader.borrow().health), (40.0, 90.0));
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// As for [`set`](Self::set), or if an object that follows this one is borrowed.
    #[doc(alias = "PropagateDefaultValueChange")]
    pub fn edit<V: IntoValue>(&self, path: &str, value: V) -> Result<()> {
        edit_at(self.erase(), path, || self.set(path, value))
    }

    /// Like [`edit`](Self::edit), with a value whose type you do not know, as a property panel has it.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Chest { loot: Vec<String> }
    /// # let chest = new_object::<Chest>(None, "Chest", None)?.erase();
    /// let mut list = chest.reflect()?.at("loot")?.to_boxed();
    /// list.resize(2)?;
    /// chest.edit_value("loot", &*list)?;
    /// assert_eq!(chest.overrides()?, ["loot"]);
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// As for [`edit`](Self::edit).
    pub fn edit_value(&self, path: &str, value: &dyn Value) -> Result<()> {
        edit_at(self.erase(), path, || self.set_value(path, value))
    }

    /// Like [`set_text`](Self::set_text), as an [`edit`](Self::edit).
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32, loot: Vec<String> }
    /// let wolf = ObjectBuilder::<Actor>::new().flags(ObjectFlags::ARCHETYPE).build()?;
    /// let cub = new_object(None, "Cub", Some(wolf))?;
    /// wolf.edit_text("loot", "(Pelt, Fang)")?;
    /// assert_eq!(cub.borrow().loot, ["Pelt", "Fang"]);
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// As for [`set_text`](Self::set_text), if an object that follows this one is borrowed, or if the text would make
    /// it hold another object's part.
    pub fn edit_text(&self, path: &str, text: &str) -> Result<()> {
        self.edit_text_finding(path, text, object_at)
    }

    pub(crate) fn edit_text_finding(&self, path: &str, text: &str, find: Finder) -> Result<()> {
        let write = || self.set_text_finding(path, text, find);
        edit_at(self.erase(), path, || template::without_sharing(last_object_on(self.erase(), path)?.0, write))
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
        edit(self.erase(), None, || Ok(under(self.try_borrow_mut()?, |value| f(value))))
    }

    /// The paths of the properties and struct members in which this object does not follow its
    /// [`archetype`](Self::archetype), in declared order: those that an edit has recorded, and those
    /// whose values differ. Transient ones are left out, and a subobject lists its own.
    ///
    /// # Errors
    /// If the object is dead, or it or its archetype is mutably borrowed.
    pub fn overrides(&self) -> Result<Vec<String>> {
        let members = self.try_class()?.members();
        Ok(template::overridden(self.erase(), 0..members.len())?
            .into_iter()
            .map(|member| members[member].path.clone())
            .collect())
    }

    /// Whether one of the [`overrides`](Self::overrides) is at or below `path`, or in a part that it leads to, so that
    /// [`revert`](Self::revert) has something to give up. The empty path stands for all.
    ///
    /// # Errors
    /// If the path leads nowhere or into a container, or the object or its archetype is mutably borrowed.
    #[doc(alias = "DiffersFromDefault")]
    pub fn is_overridden(&self, path: &str) -> Result<bool> {
        with_objects(|_| {
            members_at(self.erase(), path).and_then(|(object, members)| template::has_overrides(object, members))
        })
    }

    /// Gives up the overrides at or below `path`, so that the object has its archetype's values
    /// there and follows it again. The empty path stands for all. The parts that it leads to are reverted too:
    /// those that were added are destroyed, and those that were removed come back.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32 }
    /// let prefab = ObjectBuilder::<Actor>::new().name("Wolf").flags(ObjectFlags::ARCHETYPE).build()?;
    /// let leader = new_object(None, "Leader", Some(prefab))?;
    /// leader.edit("health", 90.0)?;
    /// assert_eq!(leader.overrides()?, ["health"]);
    ///
    /// leader.revert("health")?;
    /// assert_eq!(leader.borrow().health, prefab.borrow().health);
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// If the path leads nowhere or into a container, or an object that would change is borrowed.
    #[doc(alias = "ResetToDefault")]
    pub fn revert(&self, path: &str) -> Result<()> {
        with_objects(|_| {
            let (object, members) = members_at(self.erase(), path)?;
            will_edit(object);
            as_one_edit(|| template::revert(object, members))
        })
    }

    /// Makes the overrides at or below `path` an [`edit`](Self::edit) of the object's archetype, which
    /// may be a class default object. They are then overrides no more. The empty path stands for all.
    ///
    /// A template never comes to refer into the package of its instance, so such a reference stays an override.
    ///
    /// # Errors
    /// As for [`revert`](Self::revert), and if `path` names just such a reference.
    #[doc(alias = "ApplyInstanceChangesToBlueprint", alias = "apply_to_template")]
    pub fn apply_to_archetype(&self, path: &str) -> Result<()> {
        let apply = || {
            let (object, members) = members_at(self.erase(), path)?;
            template::apply(object, members.clone(), !path.is_empty() && members.len() == 1)
        };
        in_own_phase(|| atomically(apply))
    }
}

fn edit_at(start: Obj<Object>, path: &str, write: impl FnOnce() -> Result<()>) -> Result<()> {
    with_objects(|_| {
        let (object, rest) = last_object_on(start, path)?;
        let named = object.try_class()?.members_named(rest).map(Named::members).filter(|members| members.len() == 1);
        edit(object, named.map(|members| members.start), write)
    })
}

/// The member that was `named` becomes an override even if its value stays the same.
fn edit<R>(object: Obj<Object>, named: Option<usize>, write: impl FnOnce() -> Result<R>) -> Result<R> {
    will_edit(object);
    as_one_edit(|| {
        let result = write()?;
        if object.is_alive() {
            template::record_overrides(object, &Vec::from_iter(changed_members(object).into_iter().chain(named)))?;
        }
        Ok(result)
    })
}

/// The last object that a path passes through, and the members that the rest of it names.
fn members_at(start: Obj<Object>, path: &str) -> Result<(Obj<Object>, Range<usize>)> {
    let (object, path) = last_object_on(start, path)?;
    object.reflect()?.at(path).map_err(|error| error.context(object))?;
    match object.try_class()?.members_named(path) {
        Some(Named::Whole(range)) => Ok((object, range)),
        Some(Named::PartOf(member)) => {
            let whole = &object.try_class()?.members()[member].path;
            Err(error!(NotAllowed, "{object}: `{whole}` is overridden as a whole; name it, not `{path:.200}`"))
        }
        None => Err(error!(NotFound, "{object}: `{path:.200}` is no property or struct member")),
    }
}

/// The last object that a path passes through, and the rest of the path from there.
fn last_object_on(mut object: Obj<Object>, path: &str) -> Result<(Obj<Object>, &str)> {
    let (mut reader, mut start) = (object.reflect()?, 0);
    for (dot, _) in path.match_indices('.') {
        let mut value = match reader.at(&path[start..dot]) {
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
            reader = target.reflect().map_err(blame)?;
            (object, start) = (target, dot + 1);
        }
    }
    Ok((object, &path[start..]))
}
