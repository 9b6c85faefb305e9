//! Playing one [phase](super::phase) of a step, and having the engine derive what follows from it.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};

use super::entry::{Direction, Entry, Instances, Playing, last_uses};
use super::values::Values;
use crate::change::inheritance::engine;
use crate::change::reconnect::reconnect_object;
use crate::error::{ErrorKind, Result};
use crate::handle::{Obj, Object};
use crate::realm::Heap;

pub(super) struct Phase<'s> {
    /// The position of its first entry in the step.
    start: usize,
    entries: &'s mut [Entry],
    instances: &'s mut Instances,
}

/// What is the same for all phases while a step is played.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    pub direction: Direction,
    pub label: &'a Arc<str>,
    /// See [`passing`](super::entry::passing).
    pub passing: &'a AHashSet<usize>,
    /// Nothing follows from the entries.
    pub is_isolated: bool,
}

/// The phases of a step, oldest first. `last` has the instances of the last.
pub(super) fn phases<'s>(entries: &'s mut [Entry], last: &'s mut Instances) -> Vec<Phase<'s>> {
    let (mut phases, mut start, mut rest) = (Vec::new(), 0, entries);
    while let Some(length) = rest.iter().position(|entry| matches!(entry, Entry::PhaseEnd(_)))
        && let (entries, [Entry::PhaseEnd(instances), later @ ..]) = std::mem::take(&mut rest).split_at_mut(length)
    {
        phases.push(Phase { start, entries, instances });
        (start, rest) = (start + length + 1, later);
    }
    phases.push(Phase { start, entries: rest, instances: last });
    phases
}

impl Phase<'_> {
    /// Plays all entries, or none.
    pub fn play(&mut self, heap: &Heap, pass: Pass<'_>) -> Result<()> {
        self.with_engine_held(heap, pass, |entries, playing| {
            let (direction, length) = (playing.direction, entries.len());
            direction.order(length).enumerate().try_for_each(|(played, position)| {
                // After the check, only a listener can have got in the way.
                entries[position].play(heap, playing, position).inspect_err(|_| {
                    let (passing, instances, last_uses) = Default::default();
                    let (direction, passing, instances) = (direction.reversed(), &passing, &instances);
                    let back = Playing { direction, passing, instances, last_uses, ..*playing };
                    for position in playing.direction.order(length).take(played).rev() {
                        warn_of(entries[position].play(heap, &back, position));
                    }
                })
            })
        })
    }

    /// Plays all entries that it can. Gives the positions in the step of those that a guard is in the way of.
    pub fn play_what_fits(&mut self, heap: &Heap, pass: Pass<'_>) -> Vec<usize> {
        let waiting = self.with_engine_held(heap, pass, |entries, playing| {
            let order = playing.direction.order(entries.len());
            let is_borrowed = |at: &usize| match entries[*at].play(heap, playing, *at) {
                // Without a guard, there is no end of one to wait for.
                Err(error) if error.kind() == ErrorKind::Borrowed && heap.borrows.any_at_all() => true,
                outcome => (warn_of(outcome), false).1,
            };
            Ok(Vec::from_iter(order.filter(is_borrowed).map(|at| playing.start + at)))
        });
        waiting.unwrap_or_default()
    }

    fn values(&mut self) -> impl Iterator<Item = &mut Values> {
        self.entries.iter_mut().filter_map(Entry::values_mut)
    }

    /// The phase has what the user did. Once `play` has put that into effect, the engine derives the rest.
    fn with_engine_held<R>(
        &mut self,
        heap: &Heap,
        Pass { direction, label, passing, is_isolated }: Pass<'_>,
        play: impl FnOnce(&mut [Entry], &Playing<'_>) -> Result<R>,
    ) -> Result<R> {
        let (revision, start) = (engine().revision(heap), self.start);
        self.values().for_each(|values| heap.catch(|| values.prepare(heap)));
        if is_isolated {
            let (instances, last_uses) = (&*self.instances, AHashMap::new());
            let result = play(self.entries, &Playing { direction, label, start, passing, instances, last_uses });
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
            let instances = &*self.instances;
            let last_uses =
                if instances.is_empty() { AHashMap::new() } else { last_uses(heap, self.entries, direction) };
            let playing = Playing { direction, label, start, passing, instances, last_uses };
            result = play.take().map(|play| play(self.entries, &playing));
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
        let mut objects = reshaped(self.entries, self.instances);
        let outers = objects.iter().filter_map(|&object| heap.burials.outer(heap.find_even_buried(object)?));
        objects.extend(Vec::from_iter(outers));
        for whole in engine().instances_around(heap, &objects) {
            self.instances.entry(whole).or_insert_with(|| engine().restructuring(heap, whole, false));
        }
        self.instances.values_mut().for_each(|parts| heap.catch(|| parts.begin(heap, direction)));
    }

    /// Has the engine derive all that follows from the entries, which have just been played.
    fn settle(&mut self, heap: &Heap) {
        let impose = |phase: &Phase<'_>| phase.instances.values().for_each(|parts| heap.catch(|| parts.impose(heap)));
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
}

/// The objects whose place or parts these change, and the other outers that they have.
pub(super) fn reshaped(entries: &[Entry], instances: &Instances) -> Vec<Obj<Object>> {
    let mut reshaped = Vec::from_iter(instances.keys().copied());
    entries.iter().for_each(|entry| entry.list_reshaped(&mut reshaped));
    reshaped
}

pub(super) fn warn_of(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::warn!("a change could not be rolled back: {error}");
    }
}
