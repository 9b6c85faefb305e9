//! The class of the objects that have no outer.
#![forbid(unsafe_code)]

/// The outermost object of a tree, named by a path such as `/Game/Level`, and the unit of saving.
///
/// Once it has been loaded or saved, it keeps its [`STANDALONE`](crate::ObjectFlags::STANDALONE) objects. It is
/// collected when nothing refers to it or into it, unless it holds an edit that has not been saved.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let level: Obj<Package> = create_package("/Game/Level")?;
/// let boss = new_object::<Actor>(level, "Boss", None)?;
/// assert_eq!(boss.package(), Some(level));
/// assert_eq!(Vec::from_iter(level.inner_objects()), [boss.erase()]);
/// # uobject::Result::<()>::Ok(())
/// ```
#[uobject_derive::uclass(path = "/Script/CoreUObject.Package")]
#[doc(alias = "UPackage")]
#[derive(Debug)]
#[non_exhaustive]
pub struct Package {}
