//! Most objects follow their class's default object and nothing else. The journal can tell their standing by itself.
//!
//! So for those a mutable borrow copies the properties in one piece, and members are looked at only if they differ.

use super::image::{Before, Image, MemberImage};
use super::with_scopes;
use crate::change::Standing;
use crate::change::inheritance::engine;
use crate::class::Member;
use crate::handle::{Obj, Object};
use crate::realm::{self, Heap, Hints, ObjectFlags, Slot};
use crate::reflect::{Contents, Tracer, Value};

/// Whether a live object has no template, instance, pin or attachment, and is no part of another's class.
#[inline]
pub(super) fn is_loner(slot: Slot<'_>) -> bool {
    !slot.hints(Hints::EXTRAS | Hints::HIDDEN)
        && !slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)
        && slot.outer().is_some()
}

/// The default object of a class, if it can be read and to follow it is to have just its values.
fn plain_default<'h>(heap: &'h Heap, slot: Slot<'_>) -> Option<Slot<'h>> {
    let default = heap.find(heap.classes.of(slot).default_object.get())?;
    let leads_outside = || {
        let mut tracer = Tracer::new(Contents::HANDLES);
        default.peek(|value| value.raw_trace(&mut tracer)).is_some() && !tracer.found.contains(&default.handle())
    };
    let is_selfless = default.hints(Hints::SELFLESS) || !slot.links().contents.intersects(Contents::HANDLES);
    (default.is_readable() && !default.has_inner_objects() && (is_selfless || leads_outside())).then_some(default)
}

/// What a loner follows, if the journal can tell its standing.
pub(super) fn default_of<'h>(heap: &'h Heap, slot: Slot<'_>) -> Option<Slot<'h>> {
    is_loner(slot).then(|| plain_default(heap, slot))?
}

/// That of a member which has the value `own`.
pub(super) fn standing_beside(default: Slot<'_>, member: &Member, own: &dyn Value) -> Standing {
    let follows = default.peek(|inherited| member.is_same(member.of(inherited), own)) == Some(true);
    Standing { follows: follows.then(|| default.handle()), ..Standing::default() }
}

/// The present standing of a member of any object.
pub(super) fn standing(heap: &Heap, slot: Slot<'_>, position: usize) -> Standing {
    let member = &slot.class().members()[position];
    let default = default_of(heap, slot).filter(|_| !member.contents.intersects(Contents::REFERENCES));
    let own = default.and_then(|default| slot.peek(|own| standing_beside(default, member, member.of(own))));
    own.unwrap_or_else(|| engine().standing(heap, slot, position))
}

#[inline]
pub(super) fn member_in<'i>(whole: &'i realm::Image, member: &Member) -> &'i dyn Value {
    whole.property(member.property()).descend(&member.route[1..]).expect("the class has this member")
}

/// Breaks an image that is in one piece into its members. The class's default object must be as it was then.
pub(super) fn split(heap: &Heap, image: &mut Image) {
    let Some(whole) = image.in_one_piece.take() else { return };
    let class = whole.links().class;
    let default = heap.classes.get(class).and_then(|storage| heap.find(storage.default_object.get()));
    for (position, member) in class.members().iter().enumerate() {
        let old = member_in(&whole, member);
        let standing = default.map(|default| standing_beside(default, member, old)).unwrap_or_default();
        let before = Before::Values([(Vec::new(), old.to_boxed())].into());
        image.members.insert(position, MemberImage { standing, before });
    }
    realm::ignoring_panic(|| drop(whole));
}

/// Splits those that open transactions have of one object, or of all. That runs users' code, so each leaves its log meanwhile.
pub(super) fn split_open(heap: &Heap, only: Option<Obj<Object>>) {
    for depth in 0..with_scopes(heap, |scopes| scopes.len()) {
        let with_log = |f: &mut dyn FnMut(&mut super::Log)| {
            with_scopes(heap, |scopes| scopes.get_mut(depth).and_then(|scope| scope.log.as_mut()).map(f));
        };
        let mut positions = Vec::new();
        with_log(&mut |log| positions = log.take_positions_in_one_piece(only));
        for position in positions {
            let mut image = Image::default();
            with_log(&mut |log| log.swap_image(position, &mut image));
            realm::ignoring_panic(|| split(heap, &mut image));
            with_log(&mut |log| log.swap_image(position, &mut image));
        }
    }
}
