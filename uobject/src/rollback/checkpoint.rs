//! A realm's checkpoints, and the order in which its parts go back to one.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Weak};

use crate::change::{self, Broadcasts, Restoring};
use crate::error::{Result, error};
use crate::gc::Progress;
use crate::realm::{FirstPanic, Gate, Heap, Trash, Turn, ignoring_panic, with_heap};
use crate::{runtime, template};

/// The current realm as it stood at one moment, to which it can return any number of times.
///
/// It has the objects with their handles, properties, names and flags, the scene tree, timers, the frame clock and the
/// state of the collector. A program that restores one and replays its inputs ends up as if it had never gone back.
///
/// Taking one copies no object. From then on the first write to an object copies its properties, and an object that
/// ends leaves its value here, so `Drop` runs only once the checkpoint is gone. Dropping it forgets it.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let wolf = new_object::<Actor>(None, "Wolf", None)?;
/// wolf.borrow_mut().health = 10.0;
/// let checkpoint = uobject::Checkpoint::take()?;
///
/// wolf.destroy()?;
/// let deer = new_object::<Actor>(None, "Deer", None)?;
/// checkpoint.restore()?;
/// assert_eq!((wolf.borrow().health, deer.is_alive()), (10.0, false));
/// # uobject::Result::<()>::Ok(())
/// ```
#[must_use = "a checkpoint is forgotten when it is dropped"]
pub struct Checkpoint {
    realm: u64,
    /// Its moment has the only other reference, a weak one.
    claim: Arc<()>,
}

/// What is copied whole for one checkpoint.
struct Moment {
    claim: Weak<()>,
    collector: Progress,
    broadcasts: Broadcasts,
    held_up: template::HeldUp,
    #[cfg(feature = "frame")]
    frame: crate::frame::Moment,
}

/// Oldest first.
#[derive(Default)]
struct Moments(RefCell<VecDeque<Moment>>);

fn with_moments<R>(heap: &Heap, f: impl FnOnce(&mut VecDeque<Moment>) -> R) -> R {
    heap.local(|Moments(moments): &Moments| f(&mut moments.borrow_mut()))
}

impl Checkpoint {
    /// Marks the present state of the current realm.
    ///
    /// # Errors
    /// While an object is mutably borrowed, a transaction is open or a load is building objects, or from a constructor,
    /// hook, listener or destructor. Also while a shared borrow keeps a rename, a load or a rollback from finishing.
    pub fn take() -> Result<Checkpoint> {
        with_heap(|heap| {
            come_to_rest(heap).map_err(|error| error.context("cannot take a checkpoint"))?;
            let claim = Arc::new(());
            let moment = Moment {
                claim: Arc::downgrade(&claim),
                collector: Progress::of(heap),
                broadcasts: Broadcasts::waiting(heap),
                held_up: template::HeldUp::now(heap),
                #[cfg(feature = "frame")]
                frame: crate::frame::Moment::now(),
            };
            with_moments(heap, |moments| moments.push_back(moment));
            heap.past.tidy.set(Some(tidy));
            heap.while_ending(|| pass_on(heap, Turn::Take, None));
            Ok(Checkpoint { realm: heap.realm_id(), claim })
        })
    }

    /// Makes the realm what it was. This checkpoint stays, and those that were taken after it end.
    ///
    /// Objects that were made since are dead for good. Cursors and listeners hear of all that differs.
    ///
    /// # Errors
    /// If it is of another realm or has ended, while any object is borrowed or a loop over objects runs, and as for
    /// [`take`](Self::take). Nothing changes then.
    ///
    /// # Panics
    /// If a hook, listener or `Drop` panics, once the realm has been restored all the same.
    pub fn restore(&self) -> Result<()> {
        with_heap(|heap| {
            let position =
                self.check_restorable(heap).map_err(|error| error.context("cannot restore the checkpoint"))?;
            let (broadcasts, held_up) =
                with_moments(heap, |moments| (moments[position].broadcasts.clone(), moments[position].held_up.clone()));
            let (panics, mut outcome) = (FirstPanic::default(), Ok(()));
            panics.catch(|| {
                heap.while_ending(|| {
                    drop(Broadcasts::withdraw(heap));
                    let restoring = Restoring::begin(heap, position);
                    // A hook may have kept a guard.
                    let is_ready = check_unborrowed(heap).and_then(|()| heap.check_prepared(position));
                    outcome = is_ready.map(|()| pass_on(heap, Turn::Restore(position), Some(restoring)));
                });
            });
            if outcome.is_ok() {
                panics.catch(|| runtime::follow_after_restore(heap));
                panics.catch(|| held_up.resume(heap));
                #[cfg(feature = "frame")]
                panics.catch(crate::frame::Moment::settle);
                panics.catch(|| broadcasts.send_again());
                tidy(heap, false);
            }
            panics.resume();
            outcome
        })
    }

    fn check_restorable(&self, heap: &Heap) -> Result<usize> {
        if heap.realm_id() != self.realm {
            return Err(error!(
                WrongRealm,
                "it belongs to another realm, or to a dropped one; restore it inside its own `Realm::enter`"
            ));
        }
        come_to_rest(heap).and_then(|()| check_unborrowed(heap))?;
        let is_own = |moment: &Moment| moment.claim.as_ptr() == Arc::as_ptr(&self.claim);
        with_moments(heap, |moments| moments.iter().position(is_own))
            .ok_or_else(|| error!(Dead, "it ended when an earlier checkpoint was restored"))
    }
}

fn come_to_rest(heap: &Heap) -> Result<()> {
    template::install();
    change::check_at_rest(heap)?;
    heap.deliver_mail();
    heap.run_deferred();
    // A panic may have left work in its queue.
    template::settle(heap, false);
    #[cfg(feature = "frame")]
    crate::frame::Moment::settle();
    tidy(heap, false);
    if heap.has_remainders() {
        return Err(error!(Borrowed, "a rename, a load or a rollback cannot finish until all borrows have ended"));
    }
    // Those may have run users' code.
    change::check_at_rest(heap)
}

fn check_unborrowed(heap: &Heap) -> Result<()> {
    heap.borrows.list().into_iter().try_for_each(|(index, _)| heap.slot(index).check_unborrowed())?;
    match heap.gate_has(Gate::VISITING) {
        true => Err(error!(Borrowed, "a loop over objects is running")),
        false => Ok(()),
    }
}

/// Takes all parts of the realm through one turn. No users' code runs until they agree again. Call inside `while_ending`.
fn pass_on(heap: &Heap, turn: Turn, mut restoring: Option<Restoring>) {
    let mut trash = Trash::default();
    #[cfg(feature = "frame")]
    let mut reparented = Vec::new();
    let images = with_moments(heap, |moments| {
        let position = match turn {
            Turn::Take => moments.len() - 1,
            Turn::Restore(position) | Turn::Forget(position) => position,
        };
        let images = heap.turn(turn, &mut trash, |trash| {
            Restoring::turn(restoring.as_mut(), heap, turn, trash);
            template::turn(heap, turn, trash);
            #[cfg(feature = "frame")]
            reparented.extend(moments[position].frame.turn(turn, trash));
        });
        match turn {
            Turn::Take => {}
            Turn::Restore(_) => {
                moments[position].collector.restore(heap);
                trash.add(moments.drain(position + 1..));
            }
            Turn::Forget(_) => trash.add(moments.remove(position)),
        }
        images
    });
    if let Some(restoring) = &mut restoring {
        restoring.settle(heap);
        restoring.tell_cursors(heap);
    }
    #[cfg(feature = "frame")]
    reparented.into_iter().for_each(change::note_new_parent);
    restoring.is_some().then(|| runtime::reshape_after_restore(heap));
    let let_go = || {
        heap.let_go_of_images(images);
        trash.empty(heap);
    };
    if restoring.is_some() {
        heap.sparing_counted(let_go)
    } else {
        let_go()
    }
    restoring.into_iter().for_each(|restoring| restoring.tell(heap));
}

/// Forgets the checkpoints that have been dropped, or all of them as the realm ends.
fn tidy(heap: &Heap, is_closing: bool) {
    // A restore may be under way, and its checkpoint must keep its position.
    if heap.is_ending() && !is_closing {
        return;
    }
    let is_dropped = |moment: &Moment| is_closing || moment.claim.strong_count() == 0;
    while let Some(position) = with_moments(heap, |moments| moments.iter().position(is_dropped)) {
        ignoring_panic(|| heap.while_ending(|| pass_on(heap, Turn::Forget(position), None)));
    }
    if !heap.gate_has(Gate::REWINDABLE) {
        heap.past.tidy.set(None);
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        self.claim = Arc::default();
        // From outside its realm this does nothing, and the realm notices when it is next entered.
        ignoring_panic(|| with_heap(|heap| heap.past.tidy.get().into_iter().for_each(|tidy| tidy(heap, false))));
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint").field("has_ended", &(Arc::weak_count(&self.claim) == 0)).finish()
    }
}
