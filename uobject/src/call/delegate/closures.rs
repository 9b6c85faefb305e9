//! The closures that listen to a delegate.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Removal, next_sweep};
use crate::handle::{Obj, Object};

/// Names a closure for [`Delegate::unsubscribe`](super::Delegate::unsubscribe). Dropping it does nothing.
#[doc(alias = "FDelegateHandle")]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subscription(u64);

/// The number depends on other realms, so it is not shown.
impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subscription").finish_non_exhaustive()
    }
}

pub(super) struct Closure<A> {
    owner: Option<Obj<Object>>,
    pub removal: Removal,
    pub listen: Box<dyn Fn(&A) + Send + Sync>,
}

impl<A> Closure<A> {
    pub fn is_orphaned(&self) -> bool {
        self.removal.is_announced() || self.owner.is_some_and(|owner| !owner.is_alive())
    }
}

/// It takes one word while it is empty.
pub(super) struct Closures<A>(Option<Box<Subscribed<A>>>);

struct Subscribed<A> {
    /// The numbers of subscriptions rise, so this is in the order of adding.
    by_number: BTreeMap<u64, Arc<Closure<A>>>,
    /// The length at which `add` next drops the orphaned.
    sweep_at: usize,
}

impl<A> Closures<A> {
    pub const NONE: Self = Self(None);

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Closure<A>>> {
        self.0.iter().flat_map(|all| all.by_number.values())
    }

    pub fn get(&self, Subscription(number): Subscription) -> &Closure<A> {
        self.0.as_ref().and_then(|all| all.by_number.get(&number)).expect("it has just been added")
    }

    /// None, but for a checkpoint.
    pub fn copy(&self) -> Self {
        let copy = |all: &Subscribed<A>| Box::new(Subscribed { by_number: all.by_number.clone(), ..*all });
        Self(self.0.as_deref().filter(|_| crate::reflect::is_copying_exactly()).map(copy))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn add(&mut self, owner: Option<Obj<Object>>, listen: Box<dyn Fn(&A) + Send + Sync>) -> Subscription {
        static ISSUED: AtomicU64 = AtomicU64::new(0);
        let all = self.0.get_or_insert_with(|| Box::new(Subscribed { by_number: BTreeMap::new(), sweep_at: 0 }));
        if all.by_number.len() >= all.sweep_at {
            all.by_number.retain(|_, closure| !closure.is_orphaned());
            all.sweep_at = next_sweep(all.by_number.len());
        }
        let number = ISSUED.fetch_add(1, Ordering::Relaxed);
        all.by_number.insert(number, Arc::new(Closure { owner, removal: Removal::default(), listen }));
        Subscription(number)
    }

    /// Says whether it was there.
    pub fn remove(&mut self, Subscription(number): Subscription) -> bool {
        let removed = self.0.as_mut().and_then(|all| all.by_number.remove(&number));
        self.0.take_if(|all| all.by_number.is_empty());
        removed.inspect(|closure| closure.removal.announce_revocably()).is_some()
    }
}
