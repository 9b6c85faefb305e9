//! What one client is to see.

use std::fmt;

use uobject::{Obj, Object};

type Judge<R> = Box<dyn Fn(Obj<Object>) -> R + Send>;

/// Which objects a client gets, and which first. The default is all of them.
///
/// An object that is out of view takes along all that is inside it.
#[derive(Default)]
pub struct View {
    pub(super) filter: Option<Judge<bool>>,
    pub(super) priority: Option<Judge<f32>>,
    pub(super) around: Option<(Obj<Object>, f32)>,
    pub(super) bytes_per_tick: Option<usize>,
}

impl View {
    /// Leaves out the objects that `admits` refuses. It is asked again when an object changes, moves or gets another
    /// owner, and after [`Server::refresh_view`](super::Server::refresh_view).
    pub fn filter(self, admits: impl Fn(Obj<Object>) -> bool + Send + 'static) -> View {
        View { filter: Some(Box::new(admits)), ..self }
    }

    /// Leaves out what is further than `radius` from `center` along any axis, rounded up to whole cells of the grid.
    ///
    /// The center and the objects say where they are in a property marked `meta(position)`. An object without one, or
    /// that the client owns, is never too far.
    pub fn around<T: ?Sized>(self, center: Obj<T>, radius: f32) -> View {
        View { around: Some((center.erase(), radius)), ..self }
    }

    /// While the budget is too small for all changes, objects are sent in proportion to their priorities.
    ///
    /// The default is 1. A priority counts as at least 0.001 and at most 1,000, so each object's turn comes.
    pub fn priority(self, priority: impl Fn(Obj<Object>) -> f32 + Send + 'static) -> View {
        View { priority: Some(Box::new(priority)), ..self }
    }

    /// A smaller budget than that of the server's [`Options`](crate::Options).
    pub fn bytes_per_tick(self, bytes: usize) -> View {
        View { bytes_per_tick: Some(bytes.max(1)), ..self }
    }
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut view = f.debug_struct("View");
        view.field("around", &self.around).field("bytes_per_tick", &self.bytes_per_tick).finish_non_exhaustive()
    }
}
