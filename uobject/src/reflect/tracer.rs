//! The walker over the handles in a value.
#![forbid(unsafe_code)]

use super::{Contents, ReferenceKind};
use crate::handle::{Obj, Object};

/// Gathers the handles of the wanted kinds from values, at any depth. Dead ones are included.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Tracer {
    pub(crate) found: Vec<Obj<Object>>,
    pub(crate) wanted: Contents,
    /// A list that might make `found` longer than this is left out.
    pub(crate) limit: Option<usize>,
    pub(crate) has_left_out: bool,
    /// It has been through a map or a set, whose order may differ from run to run.
    pub(crate) is_unordered: bool,
}

impl Tracer {
    pub(crate) fn new(wanted: Contents) -> Self {
        Self { wanted, ..Self::default() }
    }

    #[inline]
    pub(crate) fn add(&mut self, kind: ReferenceKind, target: Obj<Object>) {
        if self.wanted.intersects(kind.into()) {
            self.found.push(target);
        }
    }

    /// Says whether a list of this length is to be traced.
    #[inline]
    pub(crate) fn admits(&mut self, length: usize) -> bool {
        let is_too_long = self.limit.is_some_and(|limit| length > limit.saturating_sub(self.found.len()));
        self.has_left_out |= is_too_long;
        !is_too_long
    }

    /// Entries have no position to come back to, so nothing in them is left out.
    #[inline]
    pub(crate) fn entries(&mut self, trace: impl FnOnce(&mut Self)) {
        let limit = self.limit.take();
        trace(self);
        (self.limit, self.is_unordered) = (limit, true);
    }
}
