//! The changes to one object's members, as patches that can be played in both directions.

use std::collections::BTreeMap;

use super::image::Image;
use super::{loner, moments};
use crate::change::door::will_change_regardless;
use crate::change::inheritance::engine;
use crate::change::{Extent, Identity, Pin, Standing};
use crate::class::{Links, Member, Renumbering};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{self, Heap, Hints, Slot, ignoring_panic};
use crate::reflect::{Edit, Value};

pub(super) struct Values {
    pub object: Obj<Object>,
    pub members: Vec<MemberChange>,
    /// The version of the object's class that the positions of the members are for.
    links: &'static Links,
    recorded_at: u64,
    /// The revision of the template engine when the other side was last in effect.
    revision: u64,
}

pub(super) struct MemberChange {
    pub member: usize,
    /// From the side that is in effect to the other. While the member follows its template, and so may change
    /// off the record, it is the other side's whole value.
    pub edit: Edit,
    other: Standing,
    own: Standing,
    /// For a list that has [`Standing::elements`]: the parts that `edit` starts from.
    left: Option<Vec<Identity>>,
    /// False if only its standing differs.
    pub has_new_value: bool,
}

/// The values and standings that members had at the end of a level, if a later one has changed them.
pub(super) type Ends = BTreeMap<usize, (Box<dyn Value>, Standing)>;

impl Values {
    /// What differs between `image` and the values that `holder` has, which is the object unless that has been
    /// recycled since. `None` if nothing does.
    pub fn since(
        heap: &Heap,
        object: Obj<Object>,
        mut image: Image,
        holder: Obj<Object>,
        ends: &Ends,
    ) -> Option<Values> {
        let (slot, holder) = (heap.find_even_buried(object)?, heap.find_even_buried(holder)?);
        let (mut members, are_templates_unchanged) =
            (Vec::new(), holder == slot && image.revision == engine().revision(heap));
        let is_alone = are_templates_unchanged && slot.is_alive() && slot.is_readable();
        if let Some(default) = loner::default_of(heap, slot).filter(|_| is_alone)
            && let Some(whole) = image.in_one_piece.take()
        {
            slot.peek(|now| members = MemberChange::all_since(&whole, now, default));
            ignoring_panic(|| drop(whole));
        }
        loner::split(heap, &mut image);
        for (member, image) in image.members {
            let end = ends.get(&member);
            // A mutable borrow copies all members, and changes few.
            let is_same = |value: &dyn Value| !image.before.differs_from(slot.class().members()[member].of(value));
            if are_templates_unchanged
                && end.is_none()
                && image.standing.pin == engine().pin(heap, slot, member)
                && holder.peek(is_same) == Some(true)
            {
                ignoring_panic(|| drop(image));
                continue;
            }
            let (described, other) = (&slot.class().members()[member], image.standing);
            let own = end.map_or_else(|| loner::standing(heap, slot, member), |(_, standing)| standing.clone());
            let mut before = Some(image.before);
            let compare = |value: &dyn Value| {
                let now = end.filter(|_| holder == slot).map_or_else(|| described.of(value), |(value, _)| &**value);
                let edit = before.take().unwrap_or_default().into_edit(now);
                match (!edit.is_nothing(), own.follows.is_some()) {
                    // The template has changed, and its own entry has that.
                    (_, true) if other.follows == own.follows && holder == slot && !described.holds_parts() => {
                        (Edit::Nothing, false)
                    }
                    (has_new_value, true) => (whole_after(edit, now), has_new_value),
                    (has_new_value, false) => (edit, has_new_value),
                }
            };
            // While it is mutably borrowed, any value may yet change.
            let (edit, has_new_value) =
                holder.peek(compare).unwrap_or_else(|| before.take().unwrap_or_default().into_blind_edit());
            if has_new_value || own != other || (holder != slot && other.follows.is_some()) {
                let left = own.elements.as_deref().filter(|_| holder == slot).map(<[_]>::to_vec);
                members.push(MemberChange { member, edit, other, own, left, has_new_value });
            }
        }
        members.shrink_to_fit();
        (!members.is_empty()).then(|| Values {
            object,
            members,
            links: slot.links(),
            recorded_at: super::tick(heap),
            revision: image.revision,
        })
    }

    /// Catches up with the redefinitions of a run-time class, and forgets the members that are gone. `last` saves
    /// working out the same again.
    #[inline]
    pub fn renumber(&mut self, last: &mut Option<(&'static Links, Renumbering)>) {
        if self.links.version.is_none() || std::ptr::eq(self.links, self.links.class.links()) {
            return;
        }
        let (old, new) = (self.links, self.links.class.links());
        last.take_if(|(known, _)| !std::ptr::eq(*known, old));
        let (_, renumbering) = last.get_or_insert_with(|| (old, Renumbering::between(old, new)));
        let lost = self
            .members
            .extract_if(.., |change| renumbering.member(change.member).map(|new| change.member = new).is_none());
        let _lost = Vec::from_iter(lost);
        self.links = new;
    }

    /// Whether playing it concerns neither the template engine nor any observer.
    pub fn is_isolated(&self, heap: &Heap, revision: u64) -> bool {
        let is_alone = |slot: Slot<'_>| {
            loner::is_loner(slot) && !slot.links().can_hold_parts() && !heap.classes.of(slot).is_observed.get()
        };
        self.revision == revision && heap.find(self.object).is_some_and(is_alone)
    }

    /// Reads the standing of the side that is in effect. Call before any entry of the step is played.
    pub fn prepare(&mut self, heap: &Heap) {
        let has_moments = heap.find(self.object).is_none_or(|slot| slot.hints(Hints::EXTRAS));
        self.members.retain_mut(|change| {
            if !has_moments {
                return true;
            }
            let [is_superseded, is_handed_up] =
                moments(heap, self.object, change.member).map(|at| at > Some(self.recorded_at));
            change.other.follows.take_if(|_| is_handed_up);
            !is_superseded
        });
        if let Some(slot) = heap.find_even_buried(self.object) {
            for change in &mut self.members {
                change.own = loner::standing(heap, slot, change.member);
            }
        }
    }

    /// The slot is alive and not borrowed, or the template engine withholds it.
    pub fn exchange(&mut self, heap: &Heap, slot: Slot<'_>) -> Result<()> {
        let (object, class, is_buried) = (self.object, slot.class(), slot.is_buried());
        if is_buried {
            heap.barrier.touch(slot);
        }
        for change in &mut self.members {
            if !is_buried {
                // A listener that panics must not keep the step from being played whole.
                will_change_regardless(heap, object, Extent::Patched(change.member));
                heap.resolve(object)?.mark_dirty_unless_loading();
            }
            let mut play =
                |value: &mut dyn Value| heap.catch(|| change.exchange(&class.members()[change.member], value));
            match is_buried {
                true => _ = slot.poke(play),
                false => play(heap.write_unwatched(object)?.value_mut()),
            }
            std::mem::swap(&mut change.own, &mut change.other);
            heap.find_even_buried(object)
                .filter(|slot| change.own.pin.is_some() || slot.hints(Hints::EXTRAS))
                .inspect(|&slot| engine().set_pinned(heap, slot, change.member, change.own.pin));
        }
        Ok(())
    }

    pub fn has_parts(&self) -> bool {
        self.members.iter().any(|change| self.links.members()[change.member].holds_parts())
    }

    /// Whether a template has changed since the other side was in effect.
    fn is_outdated(&self, revision: u64) -> bool {
        self.revision != revision
    }

    /// Gives the members that followed their template when they last had these values its present ones. Says whether
    /// any had another.
    pub fn catch_up(&self, heap: &Heap) -> bool {
        let followers = self.members.iter().filter(|_| self.is_outdated(engine().revision(heap)));
        let follow = |change: &&MemberChange| {
            change.own.follows.is_some_and(|from| engine().follow(heap, self.object, change.member, from))
        };
        followers.filter(follow).count() > 0
    }

    /// Call once the step has been played, with the engine's revision from before that.
    pub fn finish(&mut self, heap: &Heap, revision: u64) {
        self.revision = revision;
        let has_passed_on = engine().revision(heap) != revision;
        for MemberChange { member, own, .. } in self.members.iter().filter(|change| change.own.follows.is_none()) {
            let is_open = own.pin.is_none_or(|pin| pin != Pin::Recorded && has_passed_on);
            if is_open && !self.links.members()[*member].holds_parts() {
                imply_override(heap, self.object, *member, own.pin);
            }
        }
    }
}

/// For a member that does not follow its template. It has a pin only if that has come to have the same value.
fn imply_override(heap: &Heap, object: Obj<Object>, member: usize, had: Option<Pin>) {
    let Some(slot) = heap.find(object) else { return };
    had.inspect(|_| engine().set_pinned(heap, slot, member, None));
    if let Some(template) = loner::standing(heap, slot, member).follows
        && let Some(slot) = heap.find(object)
    {
        let is_interim = template.is_alive() && engine().awaits_template(heap, slot);
        engine().set_pinned(heap, slot, member, had.or(Some(if is_interim { Pin::Interim } else { Pin::Implied })));
    }
}

fn whole_after(edit: Edit, now: &dyn Value) -> Edit {
    let mut value = now.to_boxed();
    edit.apply_what_fits(&mut *value);
    Edit::Replace(value)
}

impl MemberChange {
    pub fn bytes(&self) -> usize {
        let lists = [self.own.elements.as_deref(), self.other.elements.as_deref(), self.left.as_deref()];
        size_of::<Self>() + self.edit.bytes() + lists.into_iter().flatten().map(size_of_val).sum::<usize>()
    }

    /// For a loner whose default object has not changed.
    fn all_since(before: &realm::Image, now: &dyn Value, default: Slot<'_>) -> Vec<MemberChange> {
        let mut changes = Vec::new();
        for (member, described) in default.class().members().iter().enumerate() {
            let (old, now) = (loner::member_in(before, described), described.of(now));
            if !described.is_same(old, now) {
                let [other, own] = [old, now].map(|value| loner::standing_beside(default, described, value));
                let is_whole = own.follows.is_some() || old.kind().is_scalar();
                let mut edit = if is_whole { Edit::Replace(old.to_boxed()) } else { Edit::between(now, old) };
                edit.mark(now);
                changes.reserve_exact(usize::from(changes.is_empty()));
                changes.push(MemberChange { member, edit, other, own, left: None, has_new_value: true });
            }
        }
        changes
    }

    fn exchange(&mut self, member: &Member, object: &mut dyn Value) {
        let (value, holds_parts) = (member.of_mut(object), member.holds_parts());
        // The engine puts back the parts that a whole list lacks, so the inverse must not put them back as well.
        let stays_whole = self.other.follows.is_some() || (holds_parts && matches!(self.edit, Edit::Replace(_)));
        let edit = match std::mem::take(&mut self.edit) {
            // Only what differs is replaced, so that closures and `skip` fields beside it stay.
            Edit::Replace(whole) if !whole.kind().is_scalar() => Edit::between(value, &*whole),
            edit => edit,
        };
        self.left.take_if(|_| self.other.elements.is_none());
        let inverse = match self.left.as_mut().zip(self.other.elements.as_deref()) {
            Some((left, wanted)) => engine().apply_to_parts(member, value, edit, left, wanted),
            None => edit.apply_what_fits(value),
        };
        // The template may have rearranged a list of which the step has only changed the standing.
        self.has_new_value |= holds_parts && !inverse.is_nothing();
        let is_whole = matches!(inverse, Edit::Replace(_));
        self.edit = if stays_whole && !is_whole { whole_after(inverse, value) } else { inverse };
    }
}
