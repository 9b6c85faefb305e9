//! A realm's one open transaction: how it begins, nests and ends.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Weak};

use super::entry::Entry;
use super::log::{Holder, Log};
use super::{Scope, Step, image, step, with_log, with_news, with_scopes};
use crate::change::news::{self, News, Report};
use crate::change::observers::Observers;
use crate::class::ChangeCause;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{Heap, ignoring_panic, with_heap};

/// Stands for one history. Its open transaction has the only weak reference.
pub(crate) type Owner = Arc<()>;

/// A transaction that has ended, of which hooks and listeners have yet to hear.
#[must_use]
pub(crate) struct Ended {
    pub step: Option<Step>,
    news: Report,
}

impl Ended {
    /// Drops the step, unless it has been taken.
    pub fn announce(self) {
        drop(self.step);
        with_heap(|heap| self.news.deliver(heap, ChangeCause::Edit, true));
    }
}

/// Runs `f` as a transaction, or as a nested one.
pub(crate) fn run<R>(owner: Option<&Owner>, label: &str, f: impl FnOnce() -> Result<R>) -> Result<(R, Ended)> {
    with_heap(|heap| {
        let depth = open_level(heap, owner, label, true)?;
        // Caught, since a rollback runs users' code, whose panic during an unwind would abort.
        match catch_unwind(AssertUnwindSafe(f)) {
            Ok(Ok(result)) => Ok((result, commit(heap, depth))),
            Ok(Err(error)) => {
                roll_back(heap, depth);
                Err(error)
            }
            Err(panic) => {
                roll_back(heap, depth);
                resume_unwind(panic)
            }
        }
    })
}

pub(crate) fn begin(owner: &Owner, label: &str) -> Result<()> {
    with_heap(|heap| open_level(heap, Some(owner), label, false).map(drop))
}

pub(crate) fn end(owner: &Owner) -> Result<Ended> {
    with_heap(|heap| Ok(commit(heap, begun_depth(heap, owner)?)))
}

pub(crate) fn cancel(owner: &Owner) -> Result<()> {
    with_heap(|heap| begun_depth(heap, owner).map(|depth| roll_back(heap, depth)))
}

/// Tells the listeners for `Events::CHANGING` of what the open transaction has written to so far.
pub(crate) fn preview(owner: &Owner) -> Result<()> {
    with_heap(|heap| begun_depth(heap, owner).map(|_| tell_of_drag(heap)))
}

/// The members of an object that the innermost transaction has changed so far.
pub(crate) fn changed_members(object: Obj<Object>) -> Vec<usize> {
    with_heap(|heap| image::changed_members(heap, object))
}

/// An error unless steps can be played just now.
pub(crate) fn check_idle() -> Result<()> {
    with_heap(|heap| {
        close_if_abandoned(heap);
        news::check_rounds(heap)?;
        with_scopes(heap, |scopes| {
            scopes.iter().try_for_each(|scope| match (scope.cause, &scope.log) {
                (ChangeCause::Edit, Some(log)) => {
                    Err(error!(NotAllowed, "the transaction {:?} is open; end it first", log.label))
                }
                (ChangeCause::Undo | ChangeCause::Redo, _) => {
                    Err(error!(NotAllowed, "a step is being undone or redone; wait for its `Changed` events"))
                }
                _ => Ok(()),
            })
        })
    })
}

/// Ends a transaction whose history has been dropped, and keeps its changes.
pub(crate) fn end_abandoned() {
    with_heap(close_if_abandoned);
}

pub(super) fn close_if_abandoned(heap: &Heap) {
    if with_log(heap, |log| log.is_abandoned()) == Some(true) {
        commit(heap, 1).announce();
    }
}

fn is_owned_by(log: &Log, owner: &Owner) -> bool {
    log.owner.ptr_eq(&Arc::downgrade(owner))
}

/// Gives the depth of the new level, which is 1 for the outermost.
fn open_level(heap: &Heap, owner: Option<&Owner>, label: &str, is_scoped: bool) -> Result<usize> {
    close_if_abandoned(heap);
    let joins = with_log(heap, |log| owner.is_none_or(|owner| is_owned_by(log, owner))) == Some(true);
    let allowed = match owner {
        Some(_) if joins => Ok(()),
        Some(_) if !is_scoped && with_scopes(heap, |scopes| !scopes.is_empty()) => check_idle().and(Err(error!(
            NotAllowed,
            "it would outlast the load or other work whose hook is running; use `transact`"
        ))),
        Some(_) => check_idle().and_then(|()| heap.check_no_writers()),
        None => news::check_rounds(heap),
    };
    allowed
        .map_err(|error| if owner.is_some() { error.context(format_args!("cannot begin {label:?}")) } else { error })?;
    if !joins {
        let log =
            Log::new(owner.map_or_else(Weak::new, Arc::downgrade), label, format!("the undo step \"{label}\"").into());
        with_scopes(heap, |scopes| scopes.push(Scope::new(ChangeCause::Edit, false, Some(log))));
    }
    let push = |log: &mut Log| {
        log.push_level(is_scoped);
        log.depth()
    };
    Ok(with_log(heap, push).expect("it has just been opened"))
}

fn begun_depth(heap: &Heap, owner: &Owner) -> Result<usize> {
    match with_log(heap, |log| is_owned_by(log, owner).then(|| (log.depth(), log.is_innermost_scoped()))).flatten() {
        Some((depth, false)) => Ok(depth),
        None if Arc::weak_count(owner) == 0 => {
            Err(error!(NotAllowed, "this history has no open transaction; call `begin` first"))
        }
        _ => Err(error!(NotAllowed, "the transaction cannot end inside a nested one that is running")),
    }
}

fn tell_of_drag(heap: &Heap) {
    if !Observers::has_listeners_for_drags(heap) {
        return;
    }
    let object_of = |entry: &Entry| if let Entry::Image(object, _) = entry { Some(*object) } else { None };
    let written = with_log(heap, |log| Vec::from_iter(log.innermost_entries().iter().filter_map(object_of)));
    let property = |object, member: usize| Some((object, heap.find(object)?.class().members()[member].property()));
    let changed =
        |object| image::changed_members(heap, object).into_iter().filter_map(move |member| property(object, member));
    let mut news: News = written.into_iter().flatten().flat_map(changed).collect();
    let of_earlier_phases = with_log(heap, |log| step::patched_members(log.innermost_entries()).collect::<Vec<_>>());
    news.extend(of_earlier_phases.into_iter().flatten().filter_map(|(object, member)| property(object, member)));
    with_news(heap, |derived| news.extend(derived.iter().copied()));
    news::deliver(heap, news, ChangeCause::Edit, false);
}

/// Makes the levels deeper than `depth` part of the one at `depth`.
fn merge_down_to(heap: &Heap, depth: usize) {
    while let Some(Some(entries)) = with_log(heap, |log| (log.depth() > depth).then(|| log.pop_level())) {
        // The images that are not needed may hold last counts, so they go once the order of the log is whole again.
        let mut spare = Vec::new();
        for entry in entries {
            match entry {
                Entry::Image(object, image) if with_log(heap, |log| log.covers(object)) == Some(true) => {
                    spare.push(Entry::Image(object, image))
                }
                Entry::Parts(whole, _) if with_log(heap, |log| log.covers_parts(whole)) == Some(true) => {
                    spare.push(entry)
                }
                // A panic in the `Drop` of a needless copy must not leave the transaction open.
                Entry::Image(object, image) => ignoring_panic(|| image::merge(heap, object, image)),
                entry => _ = with_log(heap, |log| log.add(entry)),
            }
        }
        ignoring_panic(|| drop(spare));
    }
}

/// Ends the level at `depth`, and any that were left open inside it.
fn commit(heap: &Heap, depth: usize) -> Ended {
    merge_down_to(heap, depth);
    if depth > 1 {
        if with_log(heap, |log| log.is_drag()) == Some(true) {
            tell_of_drag(heap);
        }
        merge_down_to(heap, depth - 1);
        return Ended { step: None, news: Report::default() };
    }
    // Dropped while the transaction is open, since they may hold the last counts of other objects.
    let needless = with_log(heap, |log| {
        log.push_level(true);
        log.take_needless_burials()
    });
    ignoring_panic(|| drop(needless));
    let (step, derived) = close(heap);
    step.iter().for_each(|step| step.mark_edited(heap));
    let news = step.as_ref().map(|step| step.news(heap, derived.clone())).unwrap_or(derived);
    Ended { step, news: Report::of(heap, news) }
}

fn close(heap: &Heap) -> (Option<Step>, News) {
    merge_down_to(heap, 1);
    match with_scopes(heap, |scopes| scopes.pop_if(|scope| scope.log.is_some())) {
        Some(Scope { log: Some(log), news, .. }) => {
            (Step::new(heap, log.label, log.entries, log.holder, log.owner.strong_count() > 0), news)
        }
        _ => Default::default(),
    }
}

fn roll_back(heap: &Heap, depth: usize) {
    merge_down_to(heap, depth);
    let step = match depth {
        1 => close(heap).0,
        _ => with_log(heap, |log| (log.pop_level(), log.holder.label.clone()))
            .and_then(|(entries, label)| Step::new(heap, String::new(), entries, Holder::new(label), false)),
    };
    step.into_iter().for_each(|step| step.roll_back(heap, ChangeCause::Undo));
}
