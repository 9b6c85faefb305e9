//! The handle to a realm.
#![forbid(unsafe_code)]

use std::fmt;
use std::sync::LazyLock;

use super::{Heap, ObjectFlags, with_heap};
use crate::store::Owner;
pub(crate) use crate::store::{Refusal, WeakOwner as WeakRealm, mutexes_held};

/// An isolated heap of objects, with its own names, class defaults, config and collector.
///
/// Free functions and handles use the thread's current realm, which is the global one unless you
/// [`enter`](Realm::enter) another. A clone is another handle to the same realm. When the last
/// handle and the last guard are gone, the realm destroys all that it holds.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Player {}
/// let game = Realm::new();
/// game.enter(|| new_object::<Player>(None, "Ann", None))?;
/// assert!(game.enter(|| find_object::<Player>(None, "Ann")).is_some());
/// assert!(find_object::<Player>(None, "Ann").is_none());
/// # uobject::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct Realm(Owner);

impl Realm {
    /// An empty realm.
    pub fn new() -> Realm {
        Realm(Owner::new::<Heap>())
    }

    /// The realm of every thread that has entered no other. It is never dropped.
    pub fn global() -> &'static Realm {
        static GLOBAL: LazyLock<Realm> = LazyLock::new(|| Realm(Owner::global::<Heap>().clone()));
        &GLOBAL
    }

    /// A handle to this thread's current realm.
    pub fn current() -> Realm {
        Realm(Owner::current::<Heap>())
    }

    /// Makes this the thread's current realm while `f` runs, and holds its lock meanwhile.
    ///
    /// Calls inside take no lock. Other threads that use this realm wait, so do
    /// not wait for one of them in `f`. Calls nest; two threads that enter two realms in opposite
    /// orders deadlock, as with any two locks.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32 }
    /// let game = Realm::new();
    /// let wolf = game.enter(|| new_object::<Actor>(None, "Wolf", None))?;
    /// game.enter(|| wolf.borrow_mut().health = 40.0);
    /// assert!(wolf.try_borrow().is_err()); // A handle works only inside its own realm.
    /// # uobject::Result::<()>::Ok(())
    /// ```
    pub fn enter<R>(&self, f: impl FnOnce() -> R) -> R {
        self.0.enter(f)
    }

    /// Like [`enter`](Self::enter), with the rights of the game thread on whichever thread calls it: `f` may collect
    /// and step frames, and its objects are not `ASYNC`. It suits an engine that runs its systems on a pool of threads.
    ///
    /// A handle in a local variable is no root, so keep what must outlast `f` with [`retain`](crate::Obj::retain).
    pub fn enter_as_game_thread<R>(&self, f: impl FnOnce() -> R) -> R {
        let entered = self.downgrade().enter_as_guest(std::time::Duration::MAX, f);
        entered.unwrap_or_else(|_| unreachable!("this handle keeps the realm, and the wait has no end"))
    }

    /// Makes the calling thread the game thread: the one that may collect, and whose new objects
    /// are not `ASYNC`. Until this is called, that is the first thread to use the realm.
    ///
    /// The objects that this thread has made in the realm before lose their `ASYNC` flag.
    pub fn claim(&self) {
        self.0.claim();
        self.enter(|| {
            with_heap(|heap| {
                let own = heap
                    .barrier
                    .take_made_by_this_thread()
                    .into_iter()
                    .filter_map(|object| heap.find_even_buried(object));
                own.for_each(|slot| slot.set_flags(ObjectFlags::ASYNC, false));
            });
        });
    }

    pub(crate) fn downgrade(&self) -> WeakRealm {
        self.0.downgrade()
    }
}

impl Default for Realm {
    fn default() -> Realm {
        Realm::new()
    }
}

impl PartialEq for Realm {
    fn eq(&self, other: &Realm) -> bool {
        self.0.realm_id() == other.0.realm_id()
    }
}

impl Eq for Realm {}

// A realm stays usable after a panic in any code that it runs.
impl std::panic::UnwindSafe for Realm {}
impl std::panic::RefUnwindSafe for Realm {}

impl fmt::Debug for Realm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_global() { f.write_str("Realm(global)") } else { write!(f, "Realm({})", self.0.realm_id()) }
    }
}
