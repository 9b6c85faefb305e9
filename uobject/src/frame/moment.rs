//! The frame loop's part of a checkpoint.

use super::backlog::Waiting;
use super::director::Clock;
use super::scenes::Staging;
use super::state::with_state;
use super::timers::TimerClock;
use super::tree::Place;
use crate::handle::{Obj, Object};
use crate::realm::{Trash, Turn};

/// What is copied whole. The tree and the schedules keep their own past.
pub(crate) struct Moment {
    clock: Clock,
    timers: TimerClock,
    staging: Staging,
    waiting: Waiting,
}

impl Moment {
    /// Finishes what a panic has cut off, or a restore has brought back. It runs users' code.
    pub fn settle() {
        with_state(|state| state.settle());
    }

    pub fn now() -> Moment {
        with_state(|state| Moment {
            clock: state.playback.clock(),
            timers: state.schedules.borrow().timers.clock(),
            staging: state.scenes.borrow().staging(),
            waiting: state.backlog.waiting(),
        })
    }

    /// `self` is the moment of the checkpoint that `turn` is about. Gives the nodes that have another parent now.
    pub fn turn(&self, turn: Turn, trash: &mut Trash) -> Vec<Obj<Object>> {
        with_state(|state| {
            let replaced = state.tree.borrow_mut().0.turn(turn, trash);
            state.schedules.borrow_mut().turn(turn, trash);
            if let Turn::Restore(_) = turn {
                state.playback.set_clock(self.clock);
                state.schedules.borrow_mut().timers.set_clock(self.timers.clone());
                trash.add([state.scenes.replace(self.staging.scenes())]);
                trash.add([state.backlog.restore(&self.waiting)]);
            }
            let (tree, parent) = (state.tree.borrow(), |place: Option<&Place>| place?.parent);
            let differing = replaced.iter().filter(|(node, before)| parent(before.as_ref()) != parent(tree.get(*node)));
            differing.map(|&(node, _)| node).collect()
        })
    }
}
