//! The walker over the handles in a value.
#![forbid(unsafe_code)]

use super::{Contents, ReferenceKind};
use crate::handle::{Obj, Object};

/// Gathers the handles of the wanted kinds from values, at any depth. Dead ones are included.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Tracer {
    pub(crate) found: Vec<Obj<Object>>,
    pub(crate) wanted: Contents,
}

impl Tracer {
    pub(crate) fn new(wanted: Contents) -> Self {
        Self { found: Vec::new(), wanted }
    }

    #[inline]
    pub(crate) fn add(&mut self, kind: ReferenceKind, target: Obj<Object>) {
        if self.wanted.intersects(kind.into()) {
            self.found.push(target);
        }
    }
}
