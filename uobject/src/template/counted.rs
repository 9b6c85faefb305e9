//! Objects that live while they are counted.

use std::panic::Location;

use super::Request;
use super::assemble::Rollback;
use super::create::{build, typed};
use crate::class::Creatable;
use crate::error::Result;
use crate::handle::Obj;
use crate::name::Name;
use crate::realm::{ObjectFlags, Strong, with_heap};

/// Creates an object that ends with its last count. The first is held by the current autorelease
/// pool, so [`retain`](Obj::retain) it, or store it in a [`Strong`], to keep it past the next drain.
///
/// It has a generated name in the transient package.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let (kept, forgotten) = (create::<Actor>()?.retain(), create::<Actor>()?);
/// uobject::drain_autorelease_pool(); // The frame loop does this after each frame.
/// assert!(kept.is_alive() && !forgotten.is_alive());
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If the class is abstract or a constructor fails.
#[track_caller]
pub fn create<T: Creatable>() -> Result<Obj<T>> {
    create_with(|_| Ok(()))
}

/// Like [`create`], with a second step that may fail.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let wolf = create_with::<Actor>(|wolf| wolf.set_text("health", "40"))?;
/// assert_eq!(wolf.borrow().health, 40.0);
/// assert!(create_with::<Actor>(|wolf| wolf.set_text("health", "plenty")).is_err());
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// As for [`create`], or what `init` returns. The object is then destroyed at once, as it is if `init` panics.
#[track_caller]
pub fn create_with<T: Creatable>(init: impl FnOnce(Obj<T>) -> Result<()>) -> Result<Obj<T>> {
    let mut request = Request::new(T::static_class(), None, Name::NONE, Location::caller());
    request.flags = ObjectFlags::COUNTED;
    with_heap(|heap| {
        let count = Strong::adopt(typed::<T>(build(heap, &request, None)?));
        let rollback = Rollback::new(heap, count.erase(), true);
        init(*count)?;
        rollback.complete()?;
        Ok(count.autorelease())
    })
}
