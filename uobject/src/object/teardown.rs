//! What a realm does when its last handle and guard are gone.
#![forbid(unsafe_code)]

use super::{Condemned, Gate, Heap, Status};

/// Destructors may create objects, which the next round destroys. After this many, they may not.
const OPEN_ROUNDS: usize = 8;

impl Heap {
    pub(super) fn tear_down(&self) {
        self.reaper.is_impatient.set(true);
        self.reap(|| {
            for round in 0..=OPEN_ROUNDS {
                self.set_gate(Gate::CLOSED, round == OPEN_ROUNDS);
                self.abandon_collection();
                self.catch(|| drop(self.keeper.take()));
                self.catch(|| self.drop_listeners());
                self.catch(|| self.drop_deferred());
                let was_empty = !self.end_all_objects();
                self.stocks.iter().for_each(|stock| self.catch(|| drop(stock.unconfigured.take())));
                self.drop_locals();
                if was_empty && self.used_slots().next().is_none() {
                    break;
                }
            }
        });
        self.set_gate(Gate::CLOSED, false);
        self.reaper.is_impatient.set(false);
    }

    /// The collector's own state goes with the locals. No collection can start inside `reap`.
    fn abandon_collection(&self) {
        self.set_gate(Gate::MARKING | Gate::CONDEMNING, false);
        self.touched.take();
    }

    /// Says whether there were any.
    fn end_all_objects(&self) -> bool {
        let mut condemned = Condemned::default();
        let followers: ahash::AHashSet<_> = self.reaper.followers.borrow().values().copied().collect();
        let unfinished = self.used_slots().filter(|slot| slot.is(Status::KILLED)).map(|slot| slot.handle());
        condemned.to_finish.extend(unfinished.filter(|object| !followers.contains(object)));
        condemned.to_begin.clone_from(&condemned.to_finish);
        for slot in self.used_slots() {
            if !slot.is(Status::KILLED) {
                self.condemn(slot, &mut condemned);
            }
        }
        let were_any = !condemned.to_finish.is_empty();
        condemned.to_begin.into_iter().for_each(|object| self.begin_ending(object));
        for object in condemned.to_finish {
            self.finish_ending(object);
            self.end_queued();
        }
        were_any
    }
}
