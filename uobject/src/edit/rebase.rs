//! The commands that change which prefab an object follows.

use std::fmt;

use super::as_one_edit;
use crate::change::in_own_phase;
use crate::class::ObjectType;
use crate::error::{Result, Warning, error};
use crate::handle::Obj;
use crate::realm::{IntoName, IntoOuter, ObjectFlags};
use crate::template::{self, duplicate_object};

/// What [`Obj::swap_prefab`] has done.
#[non_exhaustive]
pub struct Swapped<T: ?Sized> {
    /// The instance. It has a new handle only if the prefab is of another class.
    pub object: Obj<T>,
    /// One for each override that had no place in the new prefab.
    pub warnings: Vec<Warning>,
}

impl<T: ?Sized> fmt::Debug for Swapped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Swapped").field("object", &self.object).field("warnings", &self.warnings).finish()
    }
}

/// Makes a prefab, named `name` inside `outer`, from the first of `objects` and its parts. All of them become its
/// instances. They keep their handles and values, so what differs from the first is an override.
///
/// The prefab never refers into their packages: a property that would has its default there, and is an override of
/// the instance. The call is part of the open transaction, if there is one.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let wolf = new_object::<Actor>(create_package("/Game/Level")?, "Wolf", None)?;
/// let prefab = uobject::edit::make_prefab(&[wolf], create_package("/Game/Animals")?, "Wolf")?;
/// prefab.edit("health", 40.0)?;
/// assert_eq!(wolf.borrow().health, 40.0);
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If there are no objects, they differ in class, one lies inside another or is a part that an instance has from its
/// prefab, or as for [`duplicate_object`]. Nothing changes then.
#[doc(alias = "SaveAsPrefabAssetAndConnect", alias = "CreateBlueprintFromActor")]
pub fn make_prefab<T: ObjectType + ?Sized>(
    objects: &[Obj<T>],
    outer: impl IntoOuter,
    name: impl IntoName,
) -> Result<Obj<T>> {
    let first = *objects.first().ok_or_else(|| error!(NotAllowed, "a prefab needs an object to be made from"))?;
    let (objects, outer) = (Vec::from_iter(objects.iter().map(Obj::erase)), outer.into_outer());
    as_rearrangement(|| {
        template::check_models(&objects, outer)?;
        let prefab = duplicate_object(first, outer, name)?;
        template::make_template(prefab.erase(), &objects).map(|()| prefab)
    })
}

/// # Changing the prefab
impl<T: ?Sized> Obj<T> {
    /// Makes an instance an ordinary object, which keeps its values and parts and follows its prefab no more. A part
    /// that is itself an instance of another prefab goes on following that.
    ///
    /// The call is part of the open transaction, if there is one.
    ///
    /// # Errors
    /// If its prefab is not loaded, it or one of its parts is borrowed, or it is a part that an instance has from its
    /// prefab. Nothing changes then.
    #[doc(alias = "UnpackPrefabInstance", alias = "make_local")]
    pub fn unpack(&self) -> Result<()> {
        as_rearrangement(|| template::unpack(self.erase()))
    }

    /// Makes the object an instance of `prefab`, with those of its overrides that fit there. It keeps the parts that
    /// it has added, and does without those that it has removed.
    ///
    /// If the prefab is of another class, a new object takes this one's name and place, and references lead to that.
    /// The call is part of the open transaction, if there is one.
    ///
    /// # Errors
    /// If `prefab` lacks the flag `ARCHETYPE` or depends on this object, a property that refers to this object cannot
    /// hold the new class, or as for [`unpack`](Self::unpack), but for a missing prefab. Nothing changes then.
    #[doc(alias = "ReplacePrefabAssetOfPrefabInstance", alias = "ReplaceActors")]
    pub fn swap_prefab<P: ObjectType + ?Sized>(&self, prefab: Obj<P>) -> Result<Swapped<P>> {
        let was_rooted = self.flags().contains(ObjectFlags::ROOTED);
        let (object, warnings) = as_rearrangement(|| template::swap_template(self.erase(), prefab.erase()))?;
        if was_rooted {
            object.try_add_to_root()?;
        }
        Ok(Swapped { object: object.try_cast()?, warnings })
    }
}

/// An edit that changes who follows whom.
fn as_rearrangement<R>(change: impl FnOnce() -> Result<R>) -> Result<R> {
    in_own_phase(|| as_one_edit(change))
}
