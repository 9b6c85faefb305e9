//! What one transaction did, cut down to what changed.

use std::fmt;
use std::sync::Arc;

use ahash::{AHashMap, AHashSet};

use super::check::check_playable;
use super::entry::{Direction, Entry, Instances, passing};
use super::log::Holder;
use super::playing::{Pass, phases, reshaped, warn_of};
use super::values::Values;
use super::{Scope, phase, scoped};
use crate::change::inheritance::{LostParts, engine};
use crate::change::news::{self, News};
use crate::change::observers::Observers;
use crate::change::stored::note_edits;
use crate::class::ChangeCause;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{FirstPanic, Heap, ObjectFlags, OnExit, Status, defer_remainder, ignoring_panic, with_heap};
use crate::reflect::Value;

/// One transaction in a [`History`](crate::edit::History).
#[doc(alias = "FTransaction")]
pub struct Step {
    label: String,
    entries: Vec<Entry>,
    /// Those of its last [phase](super::phase).
    instances: Instances,
    holder: Holder,
    /// An object may have to leave or enter a part that the instance's template has lost since.
    _lost_parts: Vec<Arc<LostParts>>,
    bytes: usize,
}

impl Step {
    /// The label that its transaction was given.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// An estimate of the memory that it holds: patches and destroyed objects.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// `None` if the entries come to nothing. Unless it `is_kept` for a history, it can only be rolled back.
    pub(super) fn new(
        heap: &Heap,
        label: String,
        mut entries: Vec<Entry>,
        holder: Holder,
        is_kept: bool,
    ) -> Option<Step> {
        // The code of values counts as a hook here, so that it cannot restore a checkpoint or redefine a class.
        heap.nesting.update(|depth| depth + 1);
        let _done = OnExit(|| heap.nesting.update(|depth| depth - 1));
        let mut toggled = AHashMap::<_, ObjectFlags>::new();
        for entry in &entries {
            if let Entry::Flags { object, flags, .. } = *entry {
                *toggled.entry(object).or_default() ^= flags;
            }
        }
        entries.retain(|entry| match entry {
            _ if entry.object().is_some_and(|object| heap.find_even_buried(object).is_none()) => false,
            Entry::Flags { object, .. } => !toggled[object].is_empty(),
            Entry::Other(other) => !other.is_moot(),
            _ => true,
        });
        let panics = FirstPanic::default();
        let (mut entries, mut instances) = phase::close(heap, entries, AHashMap::new(), &panics);
        panics.resume();
        let mut has_effect = if is_kept { phase::close_instances(heap, &mut instances) } else { !instances.is_empty() };
        has_effect |= entries.iter().any(|entry| !matches!(entry, Entry::PhaseEnd(instances) if instances.is_empty()));
        instances.retain(|_, parts| !parts.is_empty());
        if let Some(Entry::PhaseEnd(last)) =
            entries.pop_if(|it| matches!(it, Entry::PhaseEnd(_)) && instances.is_empty())
        {
            instances = *last;
        }
        entries.shrink_to_fit();
        let mut step = Step { label, entries, instances, holder, _lost_parts: Vec::new(), bytes: 0 };
        let reshaped = has_effect.then(|| reshaped(&step.entries, &step.instances))?;
        if !reshaped.is_empty() {
            step._lost_parts = engine().keep_lost_parts(heap, &reshaped);
        }
        step.measure(heap);
        Some(step)
    }

    fn measure(&mut self, heap: &Heap) {
        let entries: usize = self.entries.iter().map(|entry| entry.bytes(heap)).sum();
        let instances: usize = self.instances.values().map(|parts| parts.bytes()).sum();
        let held = self.holder.hold_only(&self.entries, &self.instances);
        self.bytes = size_of::<Step>() + self.label.len() + held + entries + instances;
    }

    fn renumber(&mut self) {
        let mut last = None;
        self.entries.iter_mut().filter_map(Entry::values_mut).for_each(|values| values.renumber(&mut last));
    }

    /// The objects and members whose values differ between the two sides.
    pub(super) fn changed_members(&self, heap: &Heap) -> Vec<(Obj<Object>, usize)> {
        let mut changed = Vec::new();
        for entry in &self.entries {
            match entry {
                Entry::Values(_) => changed.extend(patched_members(std::slice::from_ref(entry))),
                // Comparing runs users' `Hash` and `Eq`, and the step has taken effect whatever they do.
                Entry::Recycle { object, value } => ignoring_panic(|| {
                    changed.extend(
                        differences(heap, *object, value.object())
                            .into_iter()
                            .flatten()
                            .map(|member| (*object, member)),
                    );
                }),
                _ => {}
            }
        }
        changed
    }

    /// The properties in which the two sides differ, followed by `derived`.
    pub(super) fn news(&self, heap: &Heap, derived: News) -> News {
        let property =
            |(object, member): (_, usize)| Some((object, heap.find(object)?.class().members()[member].property()));
        let has_hooks = |object| heap.find(object).is_some_and(|slot| !slot.links().hooks.is_empty());
        if !Observers::has_listeners(heap) && !self.entries.iter().filter_map(Entry::object).any(has_hooks) {
            return derived;
        }
        self.changed_members(heap).into_iter().filter_map(property).chain(derived).collect()
    }

    /// Makes the packages that it has changed keep that.
    pub(super) fn mark_edited(&self, heap: &Heap) {
        let mut objects = Vec::new();
        for entry in &self.entries {
            match entry {
                Entry::Values(values) if heap.find(values.object).is_none_or(|slot| !slot.is(Status::STORED)) => {
                    continue;
                }
                Entry::Other(other) => other.handles(&mut |object| objects.push(object)),
                Entry::Move { place, .. } => objects.extend(place.outer),
                _ => objects.extend(entry.buried(heap).take(1).filter_map(|root| heap.burials.outer(root))),
            }
            objects.extend(entry.object());
        }
        note_edits(heap, objects.into_iter());
    }

    /// Plays all entries, or none, and tells hooks and listeners. `done` is set if it was played, even if a
    /// listener then panics.
    pub(crate) fn replay(&mut self, direction: Direction, done: &mut bool) -> Result<()> {
        let cause = if direction == Direction::Back { ChangeCause::Undo } else { ChangeCause::Redo };
        with_heap(|heap| {
            self.renumber();
            let revision = engine().revision(heap);
            let is_isolated =
                |entry: &Entry| matches!(entry, Entry::Values(values) if values.is_isolated(heap, revision));
            let is_isolated = self.instances.is_empty()
                && !heap.borrows.any()
                && heap.absent.is_empty()
                && self.entries.iter().all(is_isolated);
            if !is_isolated {
                check_playable(heap, &self.entries, direction)?;
            }
            let mut news = News::default();
            let play = std::panic::AssertUnwindSafe(|| {
                replaying(heap, cause, &mut news, || {
                    let outcome = self.play_all(heap, direction, is_isolated);
                    *done = outcome.is_ok();
                    self.measure(heap);
                    outcome
                })
            });
            let outcome = std::panic::catch_unwind(play);
            if *done {
                self.mark_edited(heap);
                news::deliver(heap, self.news(heap, news), cause, true);
            }
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn play_all(&mut self, heap: &Heap, direction: Direction, is_isolated: bool) -> Result<()> {
        let pass =
            Pass { direction, label: &self.holder.label, passing: &passing(&self.entries, direction), is_isolated };
        let mut phases = phases(&mut self.entries, &mut self.instances);
        let count = phases.len();
        direction.order(count).enumerate().try_for_each(|(played, at)| {
            phases[at].play(heap, pass).inspect_err(|_| {
                let back = Pass { direction: direction.reversed(), passing: &Default::default(), ..pass };
                direction.order(count).take(played).rev().for_each(|at| warn_of(phases[at].play(heap, back)));
            })
        })
    }

    /// Takes back all that it can at once, and the rest when no guard is in the way. What it created is dropped.
    pub(super) fn roll_back(mut self, heap: &Heap, cause: ChangeCause) {
        self.renumber();
        let mut news = News::default();
        let waiting: AHashSet<_> = replaying(heap, cause, &mut news, || {
            let (direction, label) = (Direction::Back, &self.holder.label);
            let pass = Pass { direction, label, passing: &passing(&self.entries, direction), is_isolated: false };
            let phases = phases(&mut self.entries, &mut self.instances);
            phases.into_iter().rev().flat_map(|mut phase| phase.play_what_fits(heap, pass)).collect()
        });
        if !waiting.is_empty() {
            let stays = |(at, entry): &(usize, Entry)| waiting.contains(at) || matches!(entry, Entry::PhaseEnd(_));
            let (left, entries): (Vec<_>, Vec<_>) = self.entries.drain(..).enumerate().partition(stays);
            self.entries = left.into_iter().map(|(_, entry)| entry).collect();
            defer_remainder(heap, move |heap| {
                self.roll_back(heap, cause);
                drop(entries);
            });
        }
    }
}

/// The objects and members to which the patches among these entries give other values.
pub(super) fn patched_members(entries: &[Entry]) -> impl Iterator<Item = (Obj<Object>, usize)> {
    let all = entries.iter().filter_map(|entry| if let Entry::Values(values) = entry { Some(values) } else { None });
    all.flat_map(|Values { object, members, .. }| {
        members.iter().filter(|change| change.has_new_value).map(|change| (*object, change.member))
    })
}

/// Runs `f` without recording. No collection runs meanwhile, and a listener's panic waits for its end.
fn replaying<R>(heap: &Heap, cause: ChangeCause, news: &mut News, f: impl FnOnce() -> R) -> R {
    heap.while_ending(|| scoped(heap, Scope::new(cause, false, None), f, |scope| *news = scope.news))
}

fn differences(heap: &Heap, object: Obj<Object>, former: Obj<Object>) -> Option<Vec<usize>> {
    let (slot, former) = (heap.find(object)?, heap.buried(former).ok()?);
    let compare = |one: &dyn Value, other: &dyn Value| {
        let members = slot.class().members().iter().enumerate();
        members.filter(|(_, member)| !member.of(one).same(member.of(other))).map(|(position, _)| position).collect()
    };
    slot.peek(|now| former.peek(|before| compare(now, before)))?
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").field("label", &self.label).field("bytes", &self.bytes).finish_non_exhaustive()
    }
}
