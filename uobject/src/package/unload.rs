//! Letting go of a package, or of what it has kept.

use super::UnknownObject;
use super::state::{check_not_loading, read_state};
use super::unknown::UnknownData;
use crate::change::{forget_needless_absentees, unload};
use crate::error::{Result, error};
use crate::handle::Obj;
use crate::realm::{Package, View, with_objects};
use crate::template::{clear_standing, own_members_of_stranded};

/// Ends a package with all its objects, whether or not it has been saved. No undo brings it back.
///
/// References to them from other packages are dead, but keep their paths, and come alive when it is loaded again.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let level = create_package("/Game/Level")?;
/// let boss = new_object::<Actor>(level, "Boss", None)?;
/// uobject::package::unload_package(level)?;
/// assert!(!boss.is_alive());
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If an object is mutably borrowed, or one outside the package is linked to a template in it.
/// Nothing changes then.
#[doc(alias = "UnloadPackages")]
pub fn unload_package(package: Obj<Package>) -> Result<()> {
    with_objects(|objects| {
        let root = objects.resolve(package.erase())?;
        objects.check_no_writers()?;
        check_not_loading(package)?;
        for template in root.live_tree().filter(|view| view.has_extras()).map(View::handle) {
            if let Some(instance) = template.linked_instances().find(|instance| instance.package() != Some(package)) {
                return Err(error!(NotAllowed, "cannot unload {package}: {instance} follows its template {template}"));
            }
        }
        unload(package.erase()).map(|()| forget_needless_absentees())
    })
}

/// # A package's unknown data
impl Obj<Package> {
    /// Drops what was kept because this program had no place for it: unknown properties, values that did not fit, links
    /// to missing templates, and objects of unknown classes with all inside them. The next save is without them.
    ///
    /// # Errors
    /// If the package is dead or still being loaded.
    pub fn discard_unknown(&self) -> Result<()> {
        with_objects(|objects| {
            objects.resolve(self.erase())?;
            check_not_loading(*self)?;
            let roots = read_state(*self, |state| state.guests.clone()).into_iter().chain([self.erase()]);
            let all: Vec<_> =
                roots.filter_map(|root| objects.find(root)).flat_map(View::live_tree).map(View::handle).collect();
            all.into_iter().try_for_each(|object| match object.is_a::<UnknownObject>() {
                true => object.destroy(),
                false => {
                    object.detach::<UnknownData>();
                    own_members_of_stranded(object).map_or(Ok(()), |_| clear_standing(object))
                }
            })
        })
    }
}
