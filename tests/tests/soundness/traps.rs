//! Lets a test run its own code in the middle of one of the library's calls.

use std::cell::Cell;

use uobject::prelude::*;

thread_local!(static TRAP: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) });

pub fn set_trap(trap: impl FnOnce() + 'static) {
    TRAP.set(Some(Box::new(trap)));
}

pub fn spring() {
    TRAP.take().into_iter().for_each(|trap| trap());
}

pub fn has_sprung() -> bool {
    TRAP.take().is_none()
}

#[ustruct]
pub struct Trapped(#[uproperty(default = "whole")] pub String);

impl Clone for Trapped {
    fn clone(&self) -> Self {
        spring();
        Trapped(self.0.clone())
    }
}
