//! What one transaction did, cut down to what changed.

use std::fmt;
use std::sync::Arc;

use ahash::AHashMap;

use super::check::check_playable;
use super::entry::{Direction, Entry, Instances, Playing, last_uses, passing};
use super::log::Holder;
use super::values::Values;
use super::{Scope, scoped};
use crate::change::inheritance::{LostParts, engine};
use crate::change::news::{self, News};
use crate::change::observers::Observers;
use crate::change::reconnect::reconnect_object;
use crate::change::stored::note_edits;
use crate::class::ChangeCause;
use crate::error::{ErrorKind, Result};
use crate::handle::{Obj, Object};
use crate::realm::{Heap, ObjectFlags, OnExit, Status, defer, ignoring_panic, with_heap};
use crate::reflect::Value;

/// One transaction in a [`History`](crate::edit::History).
#[doc(alias = "FTransaction")]
pub struct Step {
    label: String,
    entries: Vec<Entry>,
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
    pub(super) fn new(heap: &Heap, label: String, entries: Vec<Entry>, holder: Holder, is_kept: bool) -> Option<Step> {
        // The code of values counts as a hook here, so that it cannot restore a checkpoint or redefine a class.
        heap.nesting.update(|depth| depth + 1);
        let _done = OnExit(|| heap.nesting.update(|depth| depth - 1));
        let mut toggled = AHashMap::<_, ObjectFlags>::new();
        for entry in &entries {
            if let Entry::Flags { object, flags, .. } = *entry {
                *toggled.entry(object).or_default() ^= flags;
            }
        }
        // Writes that came before a recycling are judged by the value that was replaced.
        let (mut replaced, mut instances) = (AHashMap::new(), Instances::default());
        let close = |entry: Entry| {
            if entry.object().is_some_and(|object| heap.find_even_buried(object).is_none()) {
                return None;
            }
            match entry {
                Entry::Image(object, image) => {
                    return Values::since(heap, object, image, replaced.get(&object).copied().unwrap_or(object))
                        .map(Entry::Values);
                }
                Entry::Recycle { object, ref value } => _ = replaced.insert(object, value.object()),
                Entry::Flags { object, .. } if toggled[&object].is_empty() => return None,
                Entry::Parts(whole, parts) => {
                    instances.insert(whole, parts);
                    return None;
                }
                Entry::Other(ref other) if other.is_moot() => return None,
                _ => {}
            }
            Some(entry)
        };
        let (open, mut entries) = (entries, Vec::new());
        entries.reserve_exact(open.len());
        entries.extend(open.into_iter().rev().filter_map(close));
        entries.reverse();
        entries.shrink_to_fit();
        let mut has_effect = !entries.is_empty() || (!is_kept && !instances.is_empty());
        for parts in instances.values_mut().filter(|_| is_kept) {
            ignoring_panic(|| has_effect |= parts.close(heap));
        }
        instances.retain(|_, parts| !parts.is_empty());
        let mut step = Step { label, entries, instances, holder, _lost_parts: Vec::new(), bytes: 0 };
        let reshaped = has_effect.then(|| step.reshaped())?;
        if !reshaped.is_empty() {
            step._lost_parts = engine().keep_lost_parts(heap, &reshaped);
        }
        step.measure(heap);
        Some(step)
    }

    /// The objects whose place or parts it changes, and the other outers that they have.
    fn reshaped(&self) -> Vec<Obj<Object>> {
        let mut reshaped = Vec::from_iter(self.instances.keys().copied());
        self.entries.iter().for_each(|entry| entry.list_reshaped(&mut reshaped));
        reshaped
    }

    fn measure(&mut self, heap: &Heap) {
        let entries: usize = self.entries.iter().map(|entry| entry.bytes(heap)).sum();
        let instances: usize = self.instances.values().map(|parts| parts.bytes()).sum();
        let held = self.holder.hold_only(&self.entries, &self.instances);
        self.bytes = size_of::<Step>() + self.label.len() + held + entries + instances;
    }

    fn values(&mut self) -> impl Iterator<Item = &mut Values> {
        self.entries.iter_mut().filter_map(|entry| if let Entry::Values(values) = entry { Some(values) } else { None })
    }

    fn renumber(&mut self) {
        let mut last = None;
        self.values().for_each(|values| values.renumber(&mut last));
    }

    /// The objects and members whose values differ between the two sides.
    pub(super) fn changed_members(&self, heap: &Heap) -> Vec<(Obj<Object>, usize)> {
        let mut changed = Vec::new();
        for entry in &self.entries {
            match entry {
                Entry::Values(Values { object, members, .. }) => {
                    changed.extend(
                        members.iter().filter(|change| change.has_new_value).map(|change| (*object, change.member)),
                    );
                }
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
        self.with_engine_held(heap, direction, is_isolated, |entries, playing| {
            let length = entries.len();
            direction.order(length).enumerate().try_for_each(|(played, position)| {
                // After the check, only a listener can have got in the way.
                entries[position].play(heap, playing, position).inspect_err(|_| {
                    let (passing, instances, last_uses) = Default::default();
                    let back = Playing {
                        direction: direction.reversed(),
                        label: playing.label,
                        passing,
                        instances: &instances,
                        last_uses,
                    };
                    for position in direction.order(length).take(played).rev() {
                        warn_of(entries[position].play(heap, &back, position));
                    }
                })
            })
        })
    }

    /// The step has what the user did. Once `play` has put that into effect, the engine derives the rest, of which
    /// there is none if it `is_isolated`.
    fn with_engine_held<R>(
        &mut self,
        heap: &Heap,
        direction: Direction,
        is_isolated: bool,
        play: impl FnOnce(&mut [Entry], &Playing<'_>) -> Result<R>,
    ) -> Result<R> {
        let (revision, label) = (engine().revision(heap), self.holder.label.clone());
        self.values().for_each(|values| heap.catch(|| values.prepare(heap)));
        if is_isolated {
            let (passing, last_uses) = Default::default();
            let playing = Playing { direction, label: &label, passing, instances: &self.instances, last_uses };
            let result = play(&mut self.entries, &playing);
            self.values().for_each(|values| heap.catch(|| values.finish(heap, revision)));
            return result;
        }
        let exempt = self
            .values()
            .flat_map(|values| values.members.iter().map(|change| (values.object, change.member)))
            .collect();
        let (mut play, mut result) = (Some(play), None);
        engine().hold(heap, exempt, &mut || {
            self.begin(heap, direction);
            let (instances, passing) = (&self.instances, passing(&self.entries, direction));
            let last_uses =
                if instances.is_empty() { AHashMap::new() } else { last_uses(heap, &self.entries, direction) };
            let playing = Playing { direction, label: &label, passing, instances, last_uses };
            result = play.take().map(|play| play(&mut self.entries, &playing));
            if let Some(Err(_)) = result {
                self.instances.values_mut().for_each(|parts| parts.cancel());
            }
            heap.catch(|| self.settle(heap));
        });
        self.values().for_each(|values| heap.catch(|| values.finish(heap, revision)));
        self.instances.values_mut().for_each(|parts| heap.catch(|| parts.finish(heap)));
        self.instances.retain(|_, parts| !parts.is_empty());
        result.expect("the engine runs what it holds for")
    }

    /// Reads the overrides of the instances that the entries are about to be played on, also of those that are to keep them.
    fn begin(&mut self, heap: &Heap, direction: Direction) {
        let mut objects = self.reshaped();
        let outers = objects.iter().filter_map(|&object| heap.burials.outer(heap.find_even_buried(object)?));
        objects.extend(Vec::from_iter(outers));
        for whole in engine().instances_around(heap, &objects) {
            self.instances.entry(whole).or_insert_with(|| engine().restructuring(heap, whole, false));
        }
        self.instances.values_mut().for_each(|parts| heap.catch(|| parts.begin(heap, direction)));
    }

    /// Has the engine derive all that follows from the entries, which have just been played.
    fn settle(&mut self, heap: &Heap) {
        let impose = |step: &Step| step.instances.values().for_each(|parts| heap.catch(|| parts.impose(heap)));
        let (objects, mut has_followed) = (Vec::from_iter(self.entries.iter().filter_map(Entry::object)), false);
        impose(self);
        engine().note_replayed(heap, &objects);
        // Each round settles one more level of templates. A value that equals nothing must not go on for ever.
        for _ in 0..=self.entries.len().min(64) {
            engine().settle(heap, true);
            if self.values().filter(|values| values.catch_up(heap)).count() == 0 {
                break;
            }
            has_followed = true;
        }
        // A member that takes its template's value as a whole may get parts with it that the instance has removed.
        if has_followed {
            impose(self);
            engine().settle(heap, true);
        }
        objects.into_iter().for_each(|object| reconnect_object(heap, object));
    }

    /// Takes back all that it can at once, and the rest when no guard is in the way. What it created is dropped.
    pub(super) fn roll_back(mut self, heap: &Heap, cause: ChangeCause) {
        self.renumber();
        let mut news = News::default();
        let waiting = replaying(heap, cause, &mut news, || {
            self.with_engine_held(heap, Direction::Back, false, |entries, playing| {
                let order = Direction::Back.order(entries.len());
                let is_borrowed = |at: &usize| match entries[*at].play(heap, playing, *at) {
                    Err(error) if error.kind() == ErrorKind::Borrowed => true,
                    outcome => (warn_of(outcome), false).1,
                };
                Ok(Vec::from_iter(order.filter(is_borrowed)))
            })
        });
        if let Some(waiting) = waiting.ok().filter(|waiting| !waiting.is_empty()) {
            let mut entries: Vec<_> = std::mem::take(&mut self.entries).into_iter().map(Some).collect();
            self.entries = waiting.into_iter().rev().filter_map(|position| entries[position].take()).collect();
            defer(move || {
                with_heap(|heap| self.roll_back(heap, cause));
                drop(entries);
            });
        }
    }
}

/// Runs `f` without recording. No collection runs meanwhile, and a listener's panic waits for its end.
fn replaying<R>(heap: &Heap, cause: ChangeCause, news: &mut News, f: impl FnOnce() -> R) -> R {
    heap.while_ending(|| scoped(heap, Scope::new(cause, false, None), f, |scope| *news = scope.news))
}

fn warn_of(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::warn!("a change could not be rolled back: {error}");
    }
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
