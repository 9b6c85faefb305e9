//! The callbacks of a node as virtual methods, which can make virtual calls in turn.

use uobject_derive::ufunctions;

use super::{Node, Update};
use crate::call::This;
use crate::class::Class;
use crate::error::Result;

#[ufunctions]
impl Node {
    /// The virtual twin of [`Enter::enter`](super::Enter::enter), which runs first if the class has both.
    #[uvirtual]
    #[doc(alias = "BeginPlay")]
    pub fn enter_tree(_: &mut This<Self>) -> Result<()> {
        Ok(())
    }

    /// The virtual twin of [`Update::update`], which runs first if the class has both. A node whose class overrides it
    /// is scheduled in the same way.
    #[uvirtual]
    #[doc(alias = "Tick")]
    pub fn update_frame(_: &mut This<Self>, _delta: f32) -> Result<()> {
        Ok(())
    }

    /// The virtual twin of [`Exit::exit`](super::Exit::exit), which runs first if the class has both.
    #[uvirtual]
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
