//! The resource through which systems reach the realm.

use std::fmt;

use bevy_ecs::resource::Resource;
use bevy_platform::cell::SyncCell;
use uobject::edit::History;
use uobject::{ObjectType, Realm, Result};

use crate::ObjectLink;

/// The app's realm and its undo history.
///
/// Systems that have it as `Res` may run in parallel, and take turns inside [`enter`](Self::enter).
#[derive(Resource)]
pub struct Objects {
    history: SyncCell<History>,
    realm: Realm,
}

impl Objects {
    pub(crate) fn new(realm: Realm) -> Objects {
        Objects { history: SyncCell::new(History::new()), realm }
    }

    /// Runs `f` in the realm, with the rights of its game thread on whichever thread the system runs.
    ///
    /// Other threads wait meanwhile, so `f` must not wait for one that enters too, as a `par_iter` would.
    pub fn enter<R>(&self, f: impl FnOnce() -> R) -> R {
        self.realm.enter_as_game_thread(f)
    }

    /// Like [`enter`](Self::enter), with the history for transactions, undo and redo.
    pub fn with_history<R>(&mut self, f: impl FnOnce(&mut History) -> R) -> R {
        self.realm.enter_as_game_thread(|| f(self.history.get()))
    }

    /// Lends the object of a link to `f`.
    ///
    /// # Errors
    /// If the object is dead, mutably borrowed or no `T`.
    pub fn read<T: ObjectType + ?Sized, R>(&self, link: &ObjectLink, f: impl FnOnce(&T) -> R) -> Result<R> {
        self.enter(|| Ok(f(&*link.object().try_cast::<T>()?.try_borrow()?)))
    }

    /// Lends the object of a link to `f` for a plain write, which makes no undo step.
    ///
    /// # Errors
    /// If the object is dead, borrowed or no `T`.
    pub fn write<T: ObjectType + ?Sized, R>(&self, link: &ObjectLink, f: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.enter(|| Ok(f(&mut *link.object().try_cast::<T>()?.try_borrow_mut()?)))
    }

    /// The realm, to hand to a task or a tool.
    pub fn realm(&self) -> &Realm {
        &self.realm
    }
}

impl fmt::Debug for Objects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Objects").field("realm", &self.realm).finish_non_exhaustive()
    }
}
