//! The classes that a panel offers and shows.

use uobject::reflect::Target;
use uobject::{Class, Obj, Object, Package, Result};

/// The nearest class that all the objects are of. Its properties are those that a panel shows for them.
///
/// # Errors
/// If there are none, or one is dead.
pub fn common_class(objects: &[Obj<Object>]) -> Result<&'static Class> {
    let first = objects.first().ok_or_else(|| error!(NotFound, "no object is selected"))?.try_class()?;
    objects.iter().try_fold(first, |common, object| {
        let class = object.try_class()?;
        Ok(common.lineage().iter().rev().copied().find(|&base| class.derives_from(base)).unwrap_or(common))
    })
}

/// The classes that fit a reference or a `SubclassOf`, abstract ones too, sorted by path.
pub fn classes_for(target: Target) -> Vec<&'static Class> {
    uobject::classes().filter(|class| fits(class, target)).collect()
}

/// Whether [`create`](crate::create) can make one: it is not abstract or a package, and has no creator.
pub fn can_create(class: &'static Class) -> bool {
    !class.is_abstract() && class.creator().is_none() && !class.is_a::<Package>()
}

pub(crate) fn fits(class: &'static Class, target: Target) -> bool {
    let wanted = target.path();
    class.lineage().iter().any(|base| base.path() == wanted) || class.interfaces().any(|name| name == wanted)
}
