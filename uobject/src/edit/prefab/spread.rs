//! Passing a template's new values on to the objects that had its old ones, level by level.

use std::collections::VecDeque;

use super::followers::{followers, is_template};
use super::members::Members;
use super::overrides::{recorded, set_recorded};
use super::transfer::{Pair, Towards, Transfer};
use crate::edit::undo::{Changes, Snapshot, note_inherited};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::object::Heap;
use crate::reflect::Value;

/// The members in which a template has changed, each with the value that it had.
pub(super) struct Shift {
    template: Obj<Object>,
    former: Vec<(usize, Box<dyn Value>)>,
}

impl Shift {
    /// Those of `positions` in which the object now differs from `before`.
    pub fn since(heap: &Heap, before: &Snapshot, positions: impl IntoIterator<Item = usize>) -> Result<Shift> {
        let reader = heap.read(before.object)?;
        let members = Members::of(heap, reader.slot().class());
        let former = positions.into_iter().filter_map(|position| {
            let member = &members[position];
            let former = member.within(before.value(member.property())?);
            (!former.same(member.of(reader.value()))).then(|| (position, former.to_boxed()))
        });
        Ok(Shift { template: before.object, former: former.collect() })
    }

    pub fn positions(&self) -> Vec<usize> {
        self.former.iter().map(|(position, _)| *position).collect()
    }
}

/// Why values are passed on.
pub(super) enum Occasion<'c> {
    /// An edit, whose transaction records all that follows from it.
    Edit,
    /// An undo or redo, which records nothing, so the changes are listed here.
    Replay(&'c mut Changes),
}

/// Passes a shift on to `first`, which follow its template, and from them to all that follow those.
pub(super) fn spread(heap: &Heap, shift: Shift, first: Vec<Obj<Object>>, mut occasion: Occasion<'_>) -> Result<()> {
    let mut transfer = Transfer::new(heap);
    let mut pending = VecDeque::from([(shift, first)]);
    while let Some((shift, instances)) = pending.pop_front() {
        let Some(template) = heap.find(shift.template).filter(|_| !shift.former.is_empty()) else { continue };
        if matches!(occasion, Occasion::Edit) && is_template(heap, template) {
            note_inherited(heap, shift.template, &shift.positions());
        }
        if instances.is_empty() {
            continue;
        }
        let members = Members::of(heap, template.class());
        let reader = heap.read(shift.template)?;
        let present: Vec<_> = shift.former.iter().map(|(at, _)| members[*at].of(reader.value()).to_boxed()).collect();
        drop(reader);
        for instance in instances {
            let Some(slot) = heap.find(instance) else { continue };
            let pair = Pair { archetype: shift.template, instance };
            let on_record = recorded(heap, slot, &Members::of(heap, slot.class()));
            let mut passed_on = Shift { template: instance, former: Vec::new() };
            for ((position, former), present) in shift.former.iter().zip(&present) {
                let member = &members[*position];
                let mut has = |value: &dyn Value| transfer.agree(pair, value, member.of(heap.read(instance)?.value()));
                if on_record.contains(position) {
                    continue;
                }
                if has(&**former)? {
                    let value = transfer.carry(pair, Towards::Instance, member, &**present)?;
                    passed_on.former.push((*position, member.replace(heap, instance, value)?));
                    if let Occasion::Replay(changes) = &mut occasion {
                        changes.note(instance, member.property());
                    }
                } else if matches!(occasion, Occasion::Edit) && has(&**present)? {
                    // Its own value no longer shows that it is an override.
                    set_recorded(heap, instance, &[*position], true)?;
                }
            }
            if heap.find(instance).is_some_and(|slot| !passed_on.former.is_empty() && is_template(heap, slot)) {
                pending.push_back((passed_on, followers(heap, instance)));
            }
        }
    }
    Ok(())
}
