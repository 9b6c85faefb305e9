//! All that the frame loop keeps for one realm.
//!
//! None of it is inside an object, so it can be read and changed whatever is borrowed.

use std::cell::{Cell, RefCell};

use super::Node;
use super::backlog::Backlog;
use super::between::Between;
use super::director::Playback;
use super::draw::DrawStep;
use super::observers::Observers;
use super::posted::Inbox;
use super::scenes::Scenes;
use super::schedules::Schedules;
use super::tree::Tree;
use crate::call::keep_failure;
use crate::change::{Event, Events, add_own_listener};
use crate::class::UClass;
use crate::error::{Error, Result};
use crate::handle::{Obj, Object};
use crate::realm::with_local;

#[derive(Default)]
pub(super) struct State {
    pub tree: RefCell<Tree>,
    pub backlog: Backlog,
    pub schedules: RefCell<Schedules>,
    pub inbox: Inbox,
    pub scenes: RefCell<Scenes>,
    pub observers: RefCell<Observers>,
    pub playback: Playback,
    pub between: Between,
    /// Kept between frames for its capacity.
    pub draw_steps: Cell<Vec<DrawStep>>,
    is_listening: Cell<bool>,
}

pub(super) fn with_state<R>(f: impl FnOnce(&State) -> R) -> R {
    with_local(f)
}

impl State {
    /// Called before anything is stored about a node.
    pub fn listen(&self) {
        if !self.is_listening.replace(true) {
            add_own_listener(Node::static_class(), Events::CREATED | Events::RENAMED | Events::DESTROYED, |event| {
                with_state(|state| state.hear(event))
            });
        }
    }

    /// Keeps a callback's error for the end of the step. `source` says which callback it was.
    #[inline(always)]
    pub fn check(&self, outcome: Result<()>, source: impl FnOnce() -> String) {
        if let Err(error) = outcome {
            fail(error.context(source()));
        }
    }

    fn is_linked_to_outer(&self, node: Obj<Object>) -> bool {
        self.tree.borrow().get(node).and_then(|at| at.parent).is_some_and(|parent| Some(parent.erase()) == node.outer())
    }

    fn hear(&self, event: &Event) {
        match *event {
            Event::Created { object, .. } => self.readmit_if_revived(object),
            // A redo moves a child back into a new parent, whose property has listed it all along.
            Event::Renamed { object, .. } if !self.is_linked_to_outer(object) => self.readmit_if_revived(object),
            Event::Destroyed { object, .. } => {
                self.forget_node(object);
                let _ended = { self.schedules.borrow_mut().remove_target(object) };
            }
            _ => {}
        }
    }
}

#[cold]
fn fail(error: Error) {
    keep_failure(error).inspect(|later| tracing::warn!("{later}"));
}
