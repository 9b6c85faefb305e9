//! What an object's members were before the first write of a transaction. It covers only what was written to.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use super::{Log, loner, with_log, with_scopes};
use crate::change::inheritance::engine;
use crate::change::{Extent, Standing};
use crate::class::{ChangeCause, Member, Named};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{self, Heap, OnExit, ignoring_panic};
use crate::reflect::{Contents, Edit, Value};

#[derive(Default)]
pub(super) struct Image {
    pub members: BTreeMap<usize, MemberImage>,
    /// All values of a [`loner`], in place of `members`.
    pub in_one_piece: Option<realm::Image>,
    /// It has all values, so no write adds anything.
    pub is_whole: bool,
    /// The revision of the template engine at which the first standing was read.
    pub revision: u64,
}

pub(super) struct MemberImage {
    pub standing: Standing,
    pub before: Before,
}

pub(super) enum Before {
    /// Old values by their routes inside the member. No route begins with another.
    Values(BTreeMap<Vec<usize>, Box<dyn Value>>),
    /// The inverses of the patches that were applied, oldest first.
    Inverses(Vec<Edit>),
}

impl Default for Before {
    fn default() -> Self {
        Before::Values(BTreeMap::new())
    }
}

impl Before {
    pub fn covers(&self, route: &[usize]) -> bool {
        matches!(self, Before::Values(values) if (0..=route.len()).any(|length| values.contains_key(&route[..length])))
    }

    pub fn differs_from(&self, now: &dyn Value) -> bool {
        match self {
            Before::Values(values) => {
                values.iter().any(|(route, old)| !now.descend(route).is_some_and(|now| now.same(&**old)))
            }
            Before::Inverses(_) => true,
        }
    }

    fn has_values(&self) -> bool {
        matches!(self, Before::Values(values) if !values.is_empty())
    }

    /// Adds the value that was at `route` at a later time. If this has inverses, the route must be empty.
    fn add(&mut self, route: Vec<usize>, mut value: Box<dyn Value>) {
        if self.covers(&route) {
            return;
        }
        let mut values = match std::mem::take(self) {
            Before::Values(values) => values,
            Before::Inverses(inverses) => {
                inverses.into_iter().rev().for_each(|inverse| drop(inverse.apply_what_fits(&mut *value)));
                BTreeMap::new()
            }
        };
        let below: Vec<_> = values
            .range(route.clone()..)
            .map(|(own, _)| own)
            .take_while(|own| own.starts_with(&route))
            .cloned()
            .collect();
        for (own, mut older) in below.into_iter().filter_map(|own| values.remove_entry(&own)) {
            value.descend_mut(&own[route.len()..]).map(|inner| inner.swap(&mut *older));
        }
        values.insert(route, value);
        *self = Before::Values(values);
    }

    /// Adds what a nested transaction has recorded since.
    fn absorb(&mut self, later: Before) {
        match (&mut *self, later) {
            (_, Before::Values(values)) => values.into_iter().for_each(|(route, value)| self.add(route, value)),
            (Before::Inverses(own), Before::Inverses(inverses)) => own.extend(inverses),
            (own, inverses) if !own.has_values() => *own = inverses,
            _ => {}
        }
    }

    /// The edit that takes the member from its value `now` back to this.
    pub fn into_edit(self, now: &dyn Value) -> Edit {
        match self {
            Before::Inverses(inverses) => Edit::all(inverses.into_iter().rev()),
            Before::Values(values) => Edit::all(values.into_iter().filter_map(|(route, old)| {
                let mut edit = Edit::between(now.descend(&route)?, &*old).at(now, &route);
                edit.mark(now);
                // A panic in the `Drop` of a copy must not cost the step.
                ignoring_panic(|| drop(old));
                Some(edit)
            })),
        }
    }

    /// Takes a copy of the member back to this.
    pub fn restore(&self, copy: &mut Box<dyn Value>) {
        match self {
            Before::Inverses(inverses) => {
                inverses.iter().rev().for_each(|inverse| drop(inverse.clone().apply_what_fits(&mut **copy)))
            }
            Before::Values(values) => {
                values.iter().for_each(|(route, old)| _ = copy.descend_mut(route).map(|inner| inner.assign(&**old)))
            }
        }
    }

    /// The edit that [`into_edit`](Self::into_edit) gives, for a value that cannot be read, and whether it may differ.
    pub fn into_blind_edit(self) -> (Edit, bool) {
        let edit = match self {
            Before::Inverses(inverses) => Edit::all(inverses.into_iter().rev()),
            // A guard has passed the door, so the whole value is here.
            Before::Values(mut values) => values.remove(&[][..]).map_or(Edit::Nothing, Edit::Replace),
        };
        let may_differ = !edit.is_nothing();
        (edit, may_differ)
    }

    pub fn for_each_value(&self, found: &mut dyn FnMut(&dyn Value)) {
        match self {
            Before::Values(values) => values.values().for_each(|value| found(&**value)),
            Before::Inverses(inverses) => inverses.iter().for_each(|inverse| _ = inverse.for_each_value(found)),
        }
    }
}

impl Image {
    /// Those that may have handles, at least.
    fn for_each_value(&self, found: &mut dyn FnMut(&dyn Value)) {
        if let Some(whole) = &self.in_one_piece {
            let held = whole.links().property_contents.iter().enumerate();
            held.filter(|(_, held)| held.intersects(Contents::HANDLES)).for_each(|(at, _)| found(whole.property(at)));
        }
        self.members.values().for_each(|member| member.before.for_each_value(found));
    }

    pub fn absorb(&mut self, later: Image) {
        if self.members.is_empty() {
            return *self = later;
        }
        self.is_whole |= later.is_whole;
        for (member, MemberImage { standing, before }) in later.members {
            self.members
                .entry(member)
                .or_insert(MemberImage { standing, before: Before::default() })
                .before
                .absorb(before);
        }
    }
}

/// Adds to the innermost level of the log what a change of this extent may replace.
pub(super) fn take(heap: &Heap, object: Obj<Object>, extent: Extent<'_>) -> Result<()> {
    // A load's log is out of reach between its turns, when a default object may change.
    let needs = with_scopes(heap, |scopes| {
        let (cause, log) = scopes.last().and_then(|scope| Some((scope.cause, scope.log.as_ref()?)))?;
        (!log.covers(object)).then(|| cause == ChangeCause::Edit && log.takes_one_piece(object))
    });
    let Some(takes_one_piece) = needs else { return Ok(()) };
    let (slot, mut taken) = (heap.resolve(object)?, Image { revision: engine().revision(heap), ..Image::default() });
    taken.is_whole = matches!(extent, Extent::Whole);
    if takes_one_piece && taken.is_whole && loner::default_of(heap, slot).is_some() {
        taken.in_one_piece = realm::Image::of(slot, None);
        if taken.in_one_piece.is_some() {
            merge(heap, object, taken);
            return Ok(());
        }
    }
    let (class, reader) = (slot.class(), heap.read(object)?);
    for member in extent.members(slot) {
        let wanted = match extent {
            Extent::At(route) if matches!(class.members_at(route), Named::PartOf(_)) => {
                Some(&route[class.members()[member].route.len()..])
            }
            // Once it is no override, its template may change it off the record.
            Extent::Whole | Extent::At(_) | Extent::Standing(_) => Some(&[][..]),
            _ => None,
        };
        let Some((standing, route)) = with_log(heap, |log| {
            let (own, levels) = (log.member_image(object, member), || log.member_images(object, member));
            // Narrow values and inverses cannot be told in which order they came, so a mix takes the whole member.
            let route = match wanted {
                Some(_) if levels().any(|image| matches!(image.before, Before::Inverses(_))) => Some(&[][..]),
                None if matches!(extent, Extent::Patched(_))
                    && levels().any(|image| image.before.has_values() && !image.before.covers(&[])) =>
                {
                    Some(&[][..])
                }
                wanted => wanted,
            };
            (
                own.map(|own| own.standing.clone()),
                route.filter(|route| !own.is_some_and(|own| own.before.covers(route))),
            )
        }) else {
            return Ok(());
        };
        if standing.is_none() || route.is_some() {
            let value = class.members()[member].of(reader.value());
            let old = route.and_then(|route| Some((route.to_vec(), value.descend(route)?.to_boxed())));
            let standing = standing.unwrap_or_else(|| loner::standing(heap, reader.slot(), member));
            taken.members.insert(member, MemberImage { standing, before: Before::Values(old.into_iter().collect()) });
        }
    }
    merge(heap, object, taken);
    Ok(())
}

/// For members that are about to follow their template, off the record. An image of only some of a value would not fit
/// the new one, so it gets the rest. A list of parts needs none of that, since its edits go by the parts' identities.
pub(super) fn widen(heap: &Heap, object: Obj<Object>, members: Range<usize>) -> Result<()> {
    let with_open_log = |f: &mut dyn FnMut(&mut Log)| {
        with_scopes(heap, |scopes| scopes.iter_mut().rev().find_map(|scope| scope.log.as_mut()).map(f));
    };
    for member in members {
        let (described, mut position) = (&heap.resolve(object)?.class().members()[member], None);
        with_open_log(&mut |log| position = log.partial_image(object, member));
        if position.is_none() || described.holds_parts() {
            continue;
        }
        // The copy runs users' code, which may write to it.
        let (value, image) = (heap.copy_of_member(object, described)?, RefCell::new(Image::default()));
        with_open_log(&mut |log| position = log.partial_image(object, member));
        let Some(position) = position else { continue };
        let swap = || with_open_log(&mut |log| log.swap_image(position, &mut image.borrow_mut()));
        with_open_log(&mut |log| log.holder.hold(|_, held| held(&*value)));
        swap();
        let _put_back = OnExit(swap);
        if let Some(image) = image.borrow_mut().members.get_mut(&member) {
            image.before.add(Vec::new(), value);
        }
    }
    Ok(())
}

/// Runs `f` on the innermost level's image of an object, unless it needs none. That may run users' code, so the image
/// leaves the log meanwhile.
fn with_image(heap: &Heap, object: Obj<Object>, f: impl FnOnce(&mut Image)) {
    let Some(image) = with_log(heap, |log| log.lend_image(object)).flatten().map(RefCell::new) else { return };
    let _put_back = OnExit(|| {
        let mut image = image.take();
        with_log(heap, |log| log.return_image(object, &mut image));
    });
    f(&mut image.borrow_mut());
}

/// Adds an image to the one that the innermost level has of the object.
pub(super) fn merge(heap: &Heap, object: Obj<Object>, later: Image) {
    let mut later = Some(later);
    let needs_joining = with_log(heap, |log| {
        log.holder.hold(|held, value| {
            held(object);
            later.iter().for_each(|later| later.for_each_value(value));
        });
        let is_needed = !log.covers(object);
        later
            .take_if(|_| is_needed && !log.has_image(object))
            .into_iter()
            .for_each(|first| log.add_image(object, first));
        is_needed
    });
    if let Some(mut later) = later.filter(|_| needs_joining == Some(true)) {
        loner::split(heap, &mut later);
        with_image(heap, object, |image| image.absorb(later));
    }
}

/// The members that differ from the innermost level's image.
pub(super) fn changed_members(heap: &Heap, object: Obj<Object>) -> Vec<usize> {
    let (Ok(reader), mut changed) = (heap.read(object), Vec::new()) else { return Vec::new() };
    with_image(heap, object, |image| {
        if let Some(whole) = &image.in_one_piece {
            let members = reader.slot().class().members().iter().enumerate();
            let differs = |member: &Member| !loner::member_in(whole, member).same(member.of(reader.value()));
            changed.extend(members.filter(|&(_, member)| differs(member)).map(|(position, _)| position));
        }
        for (&position, image) in &image.members {
            let member = &reader.slot().class().members()[position];
            changed.extend(image.before.differs_from(member.of(reader.value())).then_some(position));
        }
    });
    // Its end may panic, and Rust would leak a value that is being returned.
    drop(reader);
    changed
}
