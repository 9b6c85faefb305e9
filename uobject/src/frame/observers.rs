//! Functions that hear of the director's events.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::Director;
use super::state::{State, with_state};
use crate::error::Result;
use crate::realm::Outcome;

/// A moment in the director's work. See [`Director::add_observer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FrameEvent {
    /// The scheduler is about to tick.
    #[doc(alias = "EVENT_BEFORE_UPDATE")]
    BeforeUpdate,
    /// The scheduler has ticked.
    #[doc(alias = "EVENT_AFTER_UPDATE")]
    AfterUpdate,
    /// A [restart](Director::restart) has cleared everything away. This is the time to run the first scene again.
    #[doc(alias = "EVENT_RESET")]
    Restarted,
}

/// Names an observer, to [remove](Director::remove_observer) it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObserverId(u64);

type Observer = Box<dyn FnMut(FrameEvent) -> Result<()> + Send>;

#[derive(Default)]
pub(super) struct Observers {
    /// An entry is empty while its observer runs.
    all: BTreeMap<u64, Option<Observer>>,
    added: u64,
}

impl Director {
    /// Calls `observer` with each later [`FrameEvent`], after those added before it, until it is removed
    /// or the director ends.
    pub fn add_observer<R: Outcome>(mut observer: impl FnMut(FrameEvent) -> R + Send + 'static) -> ObserverId {
        with_state(|state| {
            let Observers { all, added } = &mut *state.observers.borrow_mut();
            *added += 1;
            all.insert(*added, Some(Box::new(move |event| observer(event).into_result())));
            ObserverId(*added)
        })
    }

    /// Removes an observer of the current realm. Says whether it was there.
    pub fn remove_observer(id: ObserverId) -> bool {
        with_state(|state| state.observers.borrow_mut().all.remove(&id.0)).is_some()
    }
}

impl State {
    pub fn announce(&self, event: FrameEvent) {
        let last = self.observers.borrow().added;
        let take_after = |id| {
            let mut observers = self.observers.borrow_mut();
            let (&id, observer) = observers.all.range_mut((Bound::Excluded(id), Bound::Included(last))).next()?;
            Some(Lent { state: self, id, observer: observer.take() })
        };
        let mut done = 0;
        while let Some(mut lent) = take_after(done) {
            done = lent.id;
            if let Some(observer) = &mut lent.observer {
                self.check(observer(event), || format!("in an observer of {event:?}"));
            }
        }
    }

    pub fn clear_observers(&self) {
        let all = std::mem::take(&mut self.observers.borrow_mut().all);
        drop(all);
    }
}

/// Puts an observer back unless it has been removed, also after a panic.
struct Lent<'a> {
    state: &'a State,
    id: u64,
    observer: Option<Observer>,
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        self.state.observers.borrow_mut().all.entry(self.id).and_modify(|entry| *entry = self.observer.take());
    }
}
