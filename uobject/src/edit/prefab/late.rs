//! Instances that were made or loaded after a step had edited their template.
//!
//! The step knows nothing of them. Without this, its undo would leave them with overrides.

use std::collections::BTreeSet;

use ahash::{AHashMap, AHashSet};

use super::followers::followers;
use super::spread::{Occasion, Shift, spread};
use crate::edit::undo::{Changes, Direction, Step};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::object::Heap;

pub(in crate::edit) struct LateInstances(Vec<Template>);

struct Template {
    object: Obj<Object>,
    members: BTreeSet<usize>,
    /// The followers that the step left as they were.
    passed_over: AHashSet<Obj<Object>>,
}

impl LateInstances {
    /// For a step that has just ended.
    pub fn watch(heap: &Heap, step: &mut Step) -> LateInstances {
        let mut inherited = std::mem::take(&mut step.inherited);
        if inherited.is_empty() {
            return LateInstances(Vec::new());
        }
        let touched: AHashSet<_> = step.objects().collect();
        let templates = step.snapshots().filter_map(|snapshot| {
            let (object, members) = inherited.remove_entry(&snapshot.object)?;
            let passed_over = followers(heap, object).into_iter().filter(|other| !touched.contains(other)).collect();
            Some(Template { object, members, passed_over })
        });
        LateInstances(templates.collect())
    }

    pub fn bytes(&self) -> usize {
        let entries = |template: &Template| template.members.len() + template.passed_over.len();
        self.0.iter().map(|template| size_of::<Template>() + entries(template) * size_of::<usize>()).sum()
    }

    /// Plays the step and brings the late instances along. Call inside `replaying`.
    pub fn replay(&self, heap: &Heap, step: &mut Step, direction: Direction) -> Result<Changes> {
        let mut late = self.find(heap, step);
        check_unborrowed(heap, late.iter().flat_map(|(_, instances)| instances).copied().collect())?;
        step.play(heap, direction)?;
        if direction == Direction::Forth {
            late = self.find(heap, step);
        }
        let mut changes = step.changes(heap);
        let snapshots: AHashMap<_, _> =
            step.snapshots().take_while(|_| !late.is_empty()).map(|snapshot| (snapshot.object, snapshot)).collect();
        for (template, instances) in late {
            heap.catch(|| {
                let shift = Shift::since(heap, snapshots[&template.object], template.members.iter().copied());
                if let Err(error) =
                    shift.and_then(|shift| spread(heap, shift, instances, Occasion::Replay(&mut changes)))
                {
                    tracing::warn!("an instance could not follow {}: {error}", template.object);
                }
            });
        }
        Ok(changes)
    }

    /// Exact while the step is in effect, since that is when `passed_over` was listed.
    fn find(&self, heap: &Heap, step: &Step) -> Vec<(&Template, Vec<Obj<Object>>)> {
        let touched: AHashSet<_> = step.objects().take_while(|_| !self.0.is_empty()).collect();
        let with_instances = self.0.iter().map(|template| {
            let mut instances = followers(heap, template.object);
            instances.retain(|other| !touched.contains(other) && !template.passed_over.contains(other));
            (template, instances)
        });
        with_instances.filter(|(_, instances)| !instances.is_empty()).collect()
    }
}

/// Looks at these objects and at all that follow them.
fn check_unborrowed(heap: &Heap, mut pending: Vec<Obj<Object>>) -> Result<()> {
    while let Some(object) = pending.pop().filter(|_| heap.borrows.any()) {
        if let Some(slot) = heap.find(object).filter(|slot| slot.is_borrowed()) {
            return Err(heap.borrow_conflict(slot));
        }
        pending.extend(followers(heap, object));
    }
    Ok(())
}
