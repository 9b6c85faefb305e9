//! What the door and the journal ask of the template engine, which lies above them.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ahash::{AHashSet, RandomState};
use indexmap::IndexMap;
use parking_lot::Mutex;

use super::Direction;
use crate::class::Member;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Heap, Slot, Tie, Tombstone};
use crate::reflect::{Edit, Value};

/// The template that an object follows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Link {
    pub template: Obj<Object>,
    /// The instance for which the object was copied as a part, or else the object itself.
    pub whole: Obj<Object>,
}

/// How one member of an object stands to its template's.
#[derive(Clone, Default)]
pub(crate) struct Standing {
    /// The archetype, or the deleted template, whose value it has if it is no override.
    pub follows: Option<Obj<Object>>,
    /// It has the value of a deleted template, and would follow its class's defaults too.
    pub follows_both: bool,
    pub pin: Option<Pin>,
    /// If the member is a list of parts inside an instance, which the engine may change off the record.
    pub elements: Option<Arc<[Identity]>>,
}

/// The elements describe the value, so they are no reason for a step.
impl PartialEq for Standing {
    fn eq(&self, other: &Standing) -> bool {
        (self.follows, self.follows_both, self.pin) == (other.follows, other.follows_both, other.pin)
    }
}

/// An element of a list is known by the part that it leads to, or by how many such elements came before it.
pub(crate) type Identity = (Obj<Object>, usize);

/// How a step changes what one instance overrides among its parts: which it has removed, moved and renamed, and their order.
pub(crate) trait Restructuring: Any + Send {
    /// Cuts it down to what has changed since it was made. Says whether that is a reason for a step. Until then it can
    /// only be played back.
    fn close(&mut self, heap: &Heap) -> bool;
    /// Has it end where the one of a nested transaction for the same instance begins, and not at its `close`.
    fn end_before(&mut self, next: &dyn Restructuring);
    fn is_empty(&self) -> bool;
    /// Lists the objects that must outlive it, and its values.
    fn gather(&self, object: &mut dyn FnMut(Obj<Object>), value: &mut dyn FnMut(&dyn Value));
    fn bytes(&self) -> usize;

    /// Call before any entry of the step is played.
    fn begin(&mut self, heap: &Heap, direction: Direction);
    /// Call before an entry buries `root`. It takes the parts out of that which are to stay, and those with an object
    /// that a later entry needs.
    fn spare(&self, heap: &Heap, root: Obj<Object>, is_needed: &dyn Fn(Obj<Object>) -> bool);
    /// The entries have been taken back, so the instance is to stay as it was.
    fn cancel(&mut self);
    /// Gives the instance the overrides that it is to have, whatever the entries have made of it.
    fn impose(&self, heap: &Heap);
    /// Call once the engine has settled.
    fn finish(&mut self, heap: &Heap);
}

/// Why a member is an override though it may have its template's value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pin {
    /// An edit has put it on record.
    Recorded,
    /// It differed until the template came to have the same value. This lasts until either changes again.
    Implied,
    /// The same against the class's defaults, for an instance whose template has been deleted. It ends on that one's return.
    Interim,
}

/// What has just happened to an object, or for `Dying` is about to.
#[derive(Clone, Copy)]
pub(crate) enum Fate {
    Moved {
        outer: Option<Obj<Object>>,
        name: Name,
    },
    /// Another object has been moved into it.
    Gained,
    Dying,
    Revived,
}

/// Orders the objects inside an instance, those that are away from it too.
pub(crate) type Rank = u64;

/// How an object has come to its place among its siblings.
#[derive(Clone, Copy)]
pub(crate) enum Arrival {
    /// It was put there.
    New,
    /// It belongs where it last stood in this outer, if it has been there.
    Back,
    At(Rank),
}

/// The parts of one instance whose counterparts are gone for good, by their handles.
pub(crate) type LostParts = Mutex<IndexMap<Obj<Object>, Tombstone, RandomState>>;

/// Objects and members that are being given values of their own, and must not follow a template meanwhile.
pub(crate) type Exempt = AHashSet<(Obj<Object>, usize)>;

pub(crate) trait Inheritance: Sync {
    /// Notes the values that these members have, if others follow them. Says whether the object is to stay `ARMED`.
    fn will_change(&self, heap: &Heap, slot: Slot<'_>, members: Range<usize>) -> Result<bool>;
    fn note_fate(&self, heap: &Heap, slot: Slot<'_>, fate: Fate);
    /// Call before an object leaves its place. Gives its rank there, if its siblings may come and go with a template's parts.
    fn note_departure(&self, heap: &Heap, slot: Slot<'_>) -> Option<Rank>;
    fn note_arrival(&self, heap: &Heap, slot: Slot<'_>, arrival: Arrival);
    fn borrow_ended(&self, heap: &Heap, slot: Slot<'_>);
    /// Runs `f`, and only then lets instances follow what it has done.
    fn hold(&self, heap: &Heap, exempt: Exempt, f: &mut dyn FnMut());
    /// Lets instances follow what has been done so far. Unless `now`, that waits for the end of a `hold`.
    fn settle(&self, heap: &Heap, now: bool);
    /// Lets the instances of a template that is about to be buried follow it for the last time, also during a `hold`.
    fn settle_before_burial(&self, heap: &Heap, root: Slot<'_>);
    /// Lets an object that is about to get another value or template take what it has missed of its present one.
    fn settle_if_behind(&self, heap: &Heap, object: Obj<Object>);
    /// Lets the objects that a step has just revived take what their lists of parts have missed, before it changes those.
    fn settle_revived(&self, heap: &Heap, root: Obj<Object>);
    /// Whether it has derived all that follows from the changes so far.
    fn is_at_rest(&self, heap: &Heap) -> bool;
    /// Whether others would follow a change to this object.
    fn is_followed(&self, heap: &Heap, slot: Slot<'_>) -> bool;
    /// Whether an object follows its class's defaults until an undo brings its template back.
    fn awaits_template(&self, heap: &Heap, slot: Slot<'_>) -> bool;
    /// Rises whenever a template passes a change on.
    fn revision(&self, heap: &Heap) -> u64;

    fn standing(&self, heap: &Heap, slot: Slot<'_>, member: usize) -> Standing;
    /// The instances whose overrides may change with the place or the parts of these objects, which may be buried.
    fn instances_around(&self, heap: &Heap, objects: &[Obj<Object>]) -> Vec<Obj<Object>>;
    /// With `is_recorded`, it starts from the instance as it is now. Else it is that of a step which has left it alone.
    fn restructuring(&self, heap: &Heap, whole: Obj<Object>, is_recorded: bool) -> Box<dyn Restructuring>;
    fn pin(&self, heap: &Heap, slot: Slot<'_>, member: usize) -> Option<Pin>;
    fn set_pinned(&self, heap: &Heap, slot: Slot<'_>, member: usize, pin: Option<Pin>);
    /// Gives a member the value of the template that it followed. Says whether it had another.
    fn follow(&self, heap: &Heap, object: Obj<Object>, member: usize, from: Obj<Object>) -> bool;
    /// Applies an edit that leads from the parts in `left` to those in `wanted`, to a list that may have others by now.
    /// Gives the inverse, and sets `left` to what that starts from.
    fn apply_to_parts(
        &self,
        member: &Member,
        list: &mut dyn Value,
        edit: Edit,
        left: &mut Vec<Identity>,
        wanted: &[Identity],
    ) -> Edit;
    /// Brings back an object that is withheld, for a step to be played on. It goes again when the engine settles.
    fn recall(&self, heap: &Heap, object: Obj<Object>);
    /// While what this gives is kept, the instances around these objects withhold each part that their templates lose,
    /// also one that is lost for good.
    fn keep_lost_parts(&self, heap: &Heap, objects: &[Obj<Object>]) -> Vec<Arc<LostParts>>;
    /// If a template has moved `outer` into the object that a step is to move there, takes it out until the engine settles.
    fn make_way(&self, heap: &Heap, object: Obj<Object>, outer: Obj<Object>);
    /// Notes that a step has been played on these objects, which may have put parts where their templates no longer have them.
    fn note_replayed(&self, heap: &Heap, objects: &[Obj<Object>]);
    /// An error if an object that would follow these members is borrowed.
    fn check_followers(&self, heap: &Heap, slot: Slot<'_>, members: &[usize]) -> Result<()>;
    /// Whether an object is buried only because its template has lost the part that it stands for.
    fn is_withheld(&self, heap: &Heap, slot: Slot<'_>) -> bool;

    fn link(&self, heap: &Heap, slot: Slot<'_>) -> Option<Link>;
    fn set_link(&self, heap: &Heap, slot: Slot<'_>, link: Option<Link>);
    /// The object is about to leave memory, though nobody has deleted it.
    fn leaving(&self, heap: &Heap, slot: Slot<'_>);
    /// Links the object again to a template that has returned.
    fn reconnect(&self, heap: &Heap, slot: Slot<'_>);
    fn ties(&self, heap: &Heap, slot: Slot<'_>, found: &mut dyn FnMut(Tie, Obj<Object>));
    fn freed(&self, heap: &Heap, slot: Slot<'_>);
    /// Makes it on first use.
    fn transient_package(&self, heap: &Heap) -> Obj<Object>;
    /// For a default subobject that is about to be buried without its outer, through which it finds its archetype.
    fn part_from_outer(&self, heap: &Heap, slot: Slot<'_>);
    /// Gives a part that nothing holds a generated name, until its own is free again.
    fn oust(&self, heap: &Heap, slot: Slot<'_>) -> Result<()>;
    /// The name that a step is to give back to an object, if the engine has given it another for now.
    fn own_name(&self, heap: &Heap, slot: Slot<'_>) -> Option<Name>;
}

pub(super) static ENGINE: OnceLock<&'static dyn Inheritance> = OnceLock::new();

/// Only where an object is at hand, since the engine makes them all.
pub(super) fn engine() -> &'static dyn Inheritance {
    *ENGINE.get().expect("the engine is installed before the first object is made")
}
