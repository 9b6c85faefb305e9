//! Waiting for what an object does.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Promises, Signal, Wait};
use crate::call::Delegate;
use crate::change::{Attachment, with_cause};
use crate::class::{ChangeCause, UClass};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Stage, defer, on_restore};
use crate::reflect::Reflect;

/// Fails the waits on an object as it ends, also if a history keeps its listeners and timers for an undo.
#[derive(Default)]
struct Awaited(Promises);

impl Attachment for Awaited {
    fn moved(&self, _: Obj<Object>, is_attached: bool) {
        let broken = if is_attached { Vec::new() } else { self.0.take() };
        if !broken.is_empty() {
            // Behind the object's last broadcast, which still arrives.
            defer(move || drop(broken));
        }
    }
}

impl Signal {
    /// Makes this fail when `object` ends or is recycled, or a checkpoint takes back the listening.
    pub fn tie_to(&self, object: Obj<Object>) -> Result<()> {
        if object.attachment::<Awaited>().is_none() {
            with_cause(ChangeCause::Write, || object.attach(Awaited::default()))?;
        }
        object.attachment::<Awaited>().inspect(|awaited| awaited.0.add(self.promise(object)));
        let fail = self.breaker(object);
        on_restore(Stage::Before, || move |_: &_| fail());
        Ok(())
    }
}

/// # Awaiting events
impl<T: UClass> Obj<T> {
    /// Waits for the next broadcast of one of the object's delegates, and gives what it carries.
    ///
    /// It borrows the object only to subscribe, as in `door.next_broadcast(|door| &mut door.on_knock).await?`.
    ///
    /// # Errors
    /// As for [`try_borrow_mut`](Self::try_borrow_mut) and any [`Wait`].
    #[track_caller]
    pub fn next_broadcast<A: Reflect + Clone>(&self, delegate: impl FnOnce(&mut T) -> &mut Delegate<A>) -> Wait<A> {
        let (object, payload, guard) = (self.erase(), Arc::new(Mutex::new(None)), self.try_borrow_mut());
        Wait::new(format!("a broadcast of {self}"), payload.clone(), |signal| {
            let (mut guard, promise) = (guard?, signal.promise(object));
            signal.tie_to(object)?;
            Ok(delegate(&mut guard).subscribe_while(move |carried| {
                if promise.is_awaited() {
                    *payload.lock() = Some(carried.clone());
                    promise.settle(Ok(()));
                }
            }))
        })
    }
}
