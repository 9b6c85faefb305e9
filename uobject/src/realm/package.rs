//! The class of the objects that have no outer.
#![forbid(unsafe_code)]

/// The outermost object of a tree, named by a path such as `/Game/Level`, and the unit of saving.
///
/// Once it has been loaded or saved, it keeps its [`STANDALONE`](crate::ObjectFlags::STANDALONE) objects. It is
/// collected when nothing refers to it or into it, unless it holds an edit that has not been saved.
#[uobject_derive::uclass(path = "/Script/CoreUObject.Package")]
#[doc(alias = "UPackage")]
#[derive(Debug)]
#[non_exhaustive]
pub struct Package {}
