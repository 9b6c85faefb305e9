//! The paths of objects that are not in memory, though nobody has deleted them.
//!
//! A handle to one is dead, but prints and saves as its path, and is connected again when a load brings it back.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};

use super::address::{Address, Stop};
use super::identity::{locate, with_identities};
use super::{Anchors, Heap, Slot, Stage, on_restore, with_heap};
use crate::handle::{Obj, Object};
use crate::hashing::{RealmMap, RealmSet};
use crate::name::HeldName;
use crate::reflect::{Contents, Tracer};

/// The table is searched for needless entries no sooner than at this size.
const FEW: usize = 1024;

#[derive(Clone)]
enum Place {
    /// It has left memory. Its outer may have, too.
    Left { outer: Option<Obj<Object>>, name: HeldName, generation: Option<u32> },
    /// A file refers to this address, where there was nothing.
    Missing(Box<str>),
    /// It stands for a live object that is not of its field's class.
    Refused(Obj<Object>),
}

#[derive(Default)]
pub(crate) struct Absent {
    places: RefCell<RealmMap<Obj<Object>, Place>>,
    /// Those whose paths have been read or written as text, by that text in lower case.
    by_path: RefCell<RealmMap<String, Obj<Object>>>,
    refused: RefCell<RealmMap<Obj<Object>, Obj<Object>>>,
    /// In lower case, the packages that they are in.
    packages: RefCell<RealmSet<String>>,
    after_last_search: Cell<usize>,
}

/// Whether a handle was never alive, and yet stands for something.
#[inline]
pub(crate) fn is_placeholder(handle: Obj<Object>) -> bool {
    handle.index() == u32::MAX && handle != Obj::default()
}

/// The path that a dead handle stands for, if its object is only absent.
pub(crate) fn absent_path(handle: Obj<Object>) -> Option<String> {
    with_heap(|heap| {
        let path = heap.absent.path(heap, handle)?;
        heap.absent.by_path.borrow_mut().insert(path.to_ascii_lowercase(), handle);
        Some(path)
    })
}

/// The address that a dead handle stands for, if its object is only absent.
#[cfg(feature = "package")]
pub(crate) fn absent_address(handle: Obj<Object>) -> Option<String> {
    with_heap(|heap| {
        let outer_of = |handle: &Obj<Object>| match heap.absent.places.borrow().get(handle)? {
            Place::Left { outer, .. } => *outer,
            Place::Refused(object) => Some(*object),
            Place::Missing(_) => None,
        };
        // The address includes that of a live outer, which must then keep it.
        let live = std::iter::successors(Some(handle), outer_of).skip(1).find_map(|outer| heap.find(outer));
        live.and_then(|live| with_identities(|all| all.publish(live)));
        heap.absent.address(heap, handle).map(|address| address.to_string())
    })
}

/// The dead handle that [`absent_path`] gave this text for.
pub(crate) fn absent_at(path: &str) -> Option<Obj<Object>> {
    with_heap(|heap| heap.absent.by_path.borrow().get(&path.to_ascii_lowercase()).copied())
}

/// The live object that a dead handle stands for.
pub(crate) fn returned(handle: Obj<Object>) -> Option<Obj<Object>> {
    with_heap(|heap| heap.absent.returned(heap, handle).map(Slot::handle))
}

/// A dead handle that stands for an address or a plain path.
pub(crate) fn placeholder_for_path(path: &str) -> Obj<Object> {
    with_heap(|Heap { absent, .. }| {
        absent.note_package(path);
        let mut by_path = absent.by_path.borrow_mut();
        *by_path.entry(path.to_ascii_lowercase()).or_insert_with(|| absent.placeholder(Place::Missing(path.into())))
    })
}

/// A dead handle that stands for a live object, in a field that cannot hold that.
pub(crate) fn placeholder_for(object: Obj<Object>) -> Obj<Object> {
    with_heap(|Heap { absent, .. }| {
        *absent.refused.borrow_mut().entry(object).or_insert_with(|| absent.placeholder(Place::Refused(object)))
    })
}

/// An object that a restore brings back, alive or buried, is absent only if it was so then.
fn put_back_on_restore(object: Obj<Object>, mut place: Option<Place>) {
    on_restore(Stage::After, || {
        move |heap: &Heap| {
            if heap.slot_at(object.index()).is_some_and(|slot| slot.matches(object) && slot.is_used()) {
                let mut places = heap.absent.places.borrow_mut();
                places.remove(&object);
                places.extend(place.take().map(|place| (object, place)));
            }
        }
    });
}

fn package_of(path: &str) -> String {
    path.split(['.', ':', '#']).next().unwrap_or_default().to_ascii_lowercase()
}

impl Absent {
    fn placeholder(&self, place: Place) -> Obj<Object> {
        // One counter for all realms, so that a handle that strays into another means nothing there.
        // The template engine has the first.
        static NEXT: AtomicU32 = AtomicU32::new(2);
        let serial = NEXT.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |serial| serial.checked_add(1));
        let Some(serial) = serial.ok().and_then(NonZeroU32::new) else { return Obj::default() };
        let handle = Obj::from_parts(u32::MAX, serial);
        self.places.borrow_mut().insert(handle, place);
        handle
    }

    pub fn note_package(&self, path: &str) {
        self.packages.borrow_mut().insert(package_of(path));
    }

    /// Notes the place of an object that is about to leave memory.
    pub fn note_leaving(&self, slot: Slot<'_>, outer: Option<Obj<Object>>) {
        if outer.is_none() {
            self.note_package(&slot.present_name().to_string());
        }
        let place = match with_identities(|all| all.leaving(slot)).map_err(|filed| filed.to_string()) {
            Ok(generation) => Place::Left { outer, name: slot.held_name(), generation },
            // Its move has not been saved, so it will come back where it was.
            Err(filed) => {
                self.note_package(&filed);
                Place::Missing(filed.into())
            }
        };
        let object = slot.handle();
        let earlier = self.places.borrow_mut().insert(object, place);
        put_back_on_restore(object, earlier);
    }

    /// For an object that is back in memory under its old handle.
    pub fn forget(&self, handle: Obj<Object>) {
        let earlier = self.places.borrow_mut().remove(&handle);
        earlier.is_some().then(|| put_back_on_restore(handle, earlier));
    }

    pub fn contains(&self, handle: Obj<Object>) -> bool {
        self.places.borrow().contains_key(&handle)
    }

    pub fn is_empty(&self) -> bool {
        self.places.borrow().is_empty()
    }

    /// Whether an absent object may be in this package.
    pub fn awaits(&self, package: &str) -> bool {
        self.packages.borrow().contains(&package_of(package))
    }

    pub fn path(&self, heap: &Heap, handle: Obj<Object>) -> Option<String> {
        self.address(heap, handle).map(|address| address.path())
    }

    fn address(&self, heap: &Heap, handle: Obj<Object>) -> Option<Address> {
        let (places, mut stops, mut next) = (self.places.borrow(), Vec::new(), Some(handle));
        while let Some(present) = next.take() {
            match (heap.find(present).filter(|_| present != handle), places.get(&present)) {
                (Some(live), _) => stops.extend(with_identities(|all| all.present_address(live)).0.into_iter().rev()),
                (None, Some(&Place::Left { outer, ref name, generation })) => {
                    stops.push(Stop { name: name.to_string(), generation });
                    next = outer;
                }
                (None, Some(Place::Missing(address))) => stops.extend(Address::parse(address).0.into_iter().rev()),
                (None, Some(&Place::Refused(object))) => next = Some(object),
                (None, None) => return None,
            }
        }
        stops.reverse();
        Some(Address(stops))
    }

    /// The live object that a dead handle stands for.
    pub fn returned<'h>(&self, heap: &'h Heap, handle: Obj<Object>) -> Option<Slot<'h>> {
        heap.find(locate(self.address(heap, handle)?).ok()?)
    }

    /// Whether it has grown enough to pay for a [`search`](Self::search).
    pub fn is_overgrown(&self, heap: &Heap) -> bool {
        self.places.borrow().len() > FEW.max(2 * self.after_last_search.get()).max(heap.live_count() / 4)
    }

    /// Reads the whole realm, forgets the entries that nothing refers to, and gives the objects that refer to the others.
    pub fn search(&self, heap: &Heap) -> Vec<Obj<Object>> {
        let (mut tracer, mut needed, mut holders) = (Tracer::new(Contents::HANDLES), Vec::new(), Vec::new());
        let mut is_complete = heap.local(Anchors::check_readable).is_ok();
        if is_complete {
            heap.local(|anchors: &Anchors| anchors.for_each(|_, value| value.raw_trace(&mut tracer)));
            needed.append(&mut tracer.found);
        }
        heap.past.for_each_value(&mut |value| value.raw_trace(&mut tracer));
        needed.append(&mut tracer.found);
        let objects: Vec<_> = heap.used_slots().map(Slot::handle).collect();
        // A checkpoint may bring back one that is condemned, or is destroyed and not yet dropped.
        let unfreed = |object: Obj<Object>| {
            heap.slot_at(object.index()).filter(|slot| slot.matches(object) && (slot.has_value() || !slot.is_dead()))
        };
        for slot in objects.into_iter().filter_map(unfreed) {
            if slot.links().contents.intersects(Contents::HANDLES) {
                is_complete &= slot.peek(|value| value.raw_trace(&mut tracer)).is_some();
            }
            heap.other_references(slot, &mut |_, target| tracer.found.push(target));
            let before = needed.len();
            needed
                .extend(tracer.found.drain(..).filter(|&target| heap.find(target).is_none() && self.contains(target)));
            holders.extend((needed.len() > before).then(|| slot.handle()));
        }
        if is_complete {
            self.keep_only(heap, needed);
        }
        self.after_last_search.set(self.places.borrow().len());
        holders
    }

    fn keep_only(&self, heap: &Heap, mut needed: Vec<Obj<Object>>) {
        let (mut all, mut kept) = (self.places.take(), RealmMap::default());
        while let Some(handle) = needed.pop() {
            let Some(place) = all.remove(&handle) else { continue };
            if let Place::Left { outer: Some(other), .. } | Place::Refused(other) = place {
                needed.push(other);
            }
            kept.insert(handle, place);
        }
        self.by_path.borrow_mut().retain(|_, handle| kept.contains_key(handle));
        self.refused.borrow_mut().retain(|_, handle| kept.contains_key(handle));
        let handles: Vec<_> = kept.keys().copied().collect();
        self.places.replace(kept);
        self.packages
            .replace(handles.into_iter().filter_map(|handle| Some(package_of(&self.path(heap, handle)?))).collect());
    }
}
