//! What a tool needs of the frame loop: a turn after every frame, and a pause of its own.

use std::cell::{Cell, RefCell};

use super::Director;
use super::state::with_state;
use crate::realm::OnExit;

type Service = Box<dyn FnMut() -> bool + Send>;

#[derive(Default)]
pub(super) struct Between {
    services: RefCell<Vec<Service>>,
    pub is_held: Cell<bool>,
}

impl Director {
    /// Calls `service` at the end of each frame, paused or not, until it gives false. No object is borrowed then.
    ///
    /// It is meant for tools that look at the program, so unlike an [observer](Self::add_observer) it stays when the
    /// director ends, and a checkpoint does not know it.
    pub fn after_each_frame(service: impl FnMut() -> bool + Send + 'static) {
        with_state(|state| state.between.services.borrow_mut().push(Box::new(service)));
    }

    /// Makes the next frame a paused one, as a debugger does. The program's own [`pause`](Self::pause) and
    /// [`resume`](Self::resume) neither see nor undo that.
    pub fn hold_next_frame() {
        with_state(|state| state.between.is_held.set(true));
    }
}

impl Between {
    pub fn serve(&self) {
        // A service may add another, or panic.
        let running = RefCell::new(self.services.take());
        let _put_back = OnExit(|| {
            let added = self.services.replace(running.take());
            self.services.borrow_mut().extend(added);
        });
        running.borrow_mut().retain_mut(|service| service());
    }
}
