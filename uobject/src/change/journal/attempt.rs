//! Work in several calls that takes effect as a whole or not at all, such as a load.

use std::sync::{Arc, Weak};

use super::log::Log;
use super::step::Step;
use super::{Journal, Scope, scoped, supersede, with_scopes};
use crate::change::news::{self, News};
use crate::class::ChangeCause;
use crate::realm::{Realm, ignoring_panic, with_heap, with_local};

/// Undoes all that it has run when it is dropped, unless it has been committed. No transaction records that work.
pub(crate) struct Attempt {
    realm: Realm,
    scope: Option<Scope>,
    /// Keeps checkpoints off, which would hold half of its work.
    _under_way: Arc<()>,
}

impl Attempt {
    /// `label` names it in `why_alive`.
    pub fn new(cause: ChangeCause, label: &str) -> Attempt {
        let mut log = Log::new(Weak::new(), label, label.into());
        log.push_level(true);
        let _under_way = with_local(|journal: &Journal| journal.attempts.clone());
        Attempt { realm: Realm::current(), scope: Some(Scope::new(cause, false, Some(log))), _under_way }
    }

    /// Call inside its realm.
    pub fn run<R>(&mut self, f: impl FnOnce() -> R) -> R {
        let scope = self.scope.take().unwrap_or_else(|| Scope::new(ChangeCause::Load, false, None));
        with_heap(|heap| scoped(heap, scope, f, |scope| self.scope = Some(scope)))
    }

    /// Whether a transaction of any kind is open around the present call.
    pub fn is_in_transaction() -> bool {
        with_heap(|heap| {
            with_scopes(heap, |scopes| {
                scopes.iter().any(|scope| scope.cause == ChangeCause::Edit && scope.log.is_some())
            })
        })
    }

    fn close(&mut self) -> Option<(ChangeCause, Option<Step>, News)> {
        let Scope { cause, log, news, .. } = self.scope.take()?;
        Some((
            cause,
            log.and_then(|log| with_heap(|heap| Step::new(heap, log.label, log.entries, log.holder, false))),
            news,
        ))
    }

    /// Lets go of what was replaced. Then `settle` runs, and hooks and listeners hear of what has changed.
    pub fn commit(mut self, settle: impl FnOnce()) {
        let Some((cause, step, mut news)) = self.close() else { return };
        with_heap(|heap| {
            if let Some(step) = &step {
                step.changed_members(heap).into_iter().for_each(|(object, member)| supersede(object, member));
                news = step.news(heap, news);
            }
            super::with_cause(cause, || {
                drop(step);
                settle();
            });
            news::deliver(heap, news, cause, true);
        });
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.realm.clone().enter(|| {
            ignoring_panic(|| {
                if let Some((cause, Some(step), _)) = self.close() {
                    with_heap(|heap| step.roll_back(heap, cause));
                }
            });
        });
    }
}
