//! Which of the hooks that run for every object a chain of classes overrides.
//!
//! Rust cannot tell that at compile time. So a hook's default body reports that it has run, and after the first object
//! the library no longer calls what does nothing. Nothing but speed may depend on this.
#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::{Class, Links};

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub(crate) struct HookSet: u8 {
        const CONSTRUCT = 1;
        const BEGIN_DESTROY = 2;
        const IS_READY = 4;
        const ENDING = Self::BEGIN_DESTROY.bits() | Self::IS_READY.bits();
    }
}

#[derive(Default)]
pub(crate) struct SharedHookSet(AtomicU8);

impl SharedHookSet {
    pub const fn new(hooks: HookSet) -> Self {
        Self(AtomicU8::new(hooks.bits()))
    }

    #[inline(always)]
    fn has(&self, hooks: HookSet) -> bool {
        self.0.load(Relaxed) & hooks.bits() == hooks.bits()
    }

    #[inline]
    fn add(&self, hooks: HookSet) {
        if !self.has(hooks) {
            self.0.fetch_or(hooks.bits(), Relaxed);
        }
    }
}

impl Class {
    /// Only the default body of this class's own hook may call this.
    #[inline]
    pub(super) fn note_default_hook(&self, hook: HookSet) {
        self.default_hooks.add(hook);
    }
}

impl Links {
    /// False only if these hooks are known to do nothing, in the whole chain.
    #[inline(always)]
    pub fn may_override(&self, hooks: HookSet) -> bool {
        !self.default_hooks.has(hooks)
    }

    /// Call once these hooks have run.
    #[inline]
    pub fn note_run(&self, hooks: HookSet) {
        #[cold]
        fn review(links: &Links, hooks: HookSet) {
            let is_default = |class: &&Class| class.declared.hooks.is_none() || class.default_hooks.has(hooks);
            if links.lineage.iter().all(is_default) {
                links.default_hooks.add(hooks);
            }
            links.reviewed_hooks.add(hooks);
        }
        if !self.reviewed_hooks.has(hooks) {
            review(self, hooks);
        }
    }
}
