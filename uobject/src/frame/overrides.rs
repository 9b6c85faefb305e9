//! The callbacks of a node as virtual methods, which can make virtual calls in turn.

use uobject_derive::ufunctions;

use super::state::with_state;
use super::{Node, Update};
use crate::call::This;
use crate::class::{Class, Links};
use crate::error::Result;
use crate::realm::with_objects;

#[ufunctions]
impl Node {
    /// The virtual twin of [`Enter::enter`](super::Enter::enter), which runs first if the class has both.
    #[uvirtual]
    #[ufunction]
    #[doc(alias = "BeginPlay")]
    pub fn enter_tree(_: &mut This<Self>) -> Result<()> {
        Ok(())
    }

    /// The virtual twin of [`Update::update`], which runs first if the class has both. A node whose class overrides it
    /// is scheduled in the same way.
    #[uvirtual]
    #[ufunction]
    #[doc(alias = "Tick")]
    pub fn update_frame(_: &mut This<Self>, delta: f32) -> Result<()> {
        _ = delta;
        Ok(())
    }

    /// The virtual twin of [`Exit::exit`](super::Exit::exit), which runs first if the class has both.
    #[uvirtual]
    #[ufunction]
    #[doc(alias = "EndPlay")]
    pub fn exit_tree(_: &mut This<Self>) -> Result<()> {
        Ok(())
    }
}

/// Whether a subclass of `Node` has a body of its own, or of a parent's, for one of the methods above.
pub(super) fn overrides(class: &'static Class, method: &str) -> bool {
    class.links().virtuals.is_overridden(method)
}

/// Whether the nodes of a class act in each frame.
pub(super) fn has_updates(class: &'static Class) -> bool {
    class.is_a::<dyn Update>() || overrides(class, "update_frame")
}

/// Schedules the running nodes of a run-time class whose `old` version had no updates.
pub(crate) fn schedule_new_updates(old: &'static Links) {
    if old.class.is_a::<Node>() && !old.class.is_a::<dyn Update>() && !old.virtuals.is_overridden("update_frame") {
        let all: Vec<_> = with_objects(|objects| objects.of_class(old.class).map(|view| view.handle()).collect());
        for node in all.into_iter().filter_map(|node| node.cast::<Node>()).filter(|node| node.is_running()) {
            with_state(|state| state.schedules.borrow_mut().add_default_update(node));
        }
    }
}
