//! State that a feature keeps beside an object.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::sync::Arc;

use ahash::{AHashMap, RandomState};
use indexmap::IndexMap;

use super::{Extent, Reversible, journal, will_change as door};
use crate::class::ChangeCause;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Hints, Slot, Tracked, Trash, Turn, with_heap};

/// A value that is kept beside an object, at most one of each type: see [`Obj::attach`].
///
/// Undo and rollback restore it, recycling clears it, and it ends with its object.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor {}
/// struct Note(&'static str);
/// impl uobject::Attachment for Note {}
///
/// let actor = new_object::<Actor>(None, "Actor", None)?;
/// let mut history = History::new();
/// history.transact("Annotate", || actor.attach(Note("too fast")))?;
/// assert_eq!(actor.attachment::<Note>().unwrap().0, "too fast");
/// history.undo()?;
/// assert!(actor.attachment::<Note>().is_none());
/// # uobject::Result::<()>::Ok(())
/// ```
#[allow(unused_variables, reason = "the names document the parameters")]
pub trait Attachment: Any + Send + Sync {
    /// Lists the objects that it keeps alive. It must not use the library.
    fn handles(&self, found: &mut dyn FnMut(Obj<Object>)) {}

    /// What a duplicate of its object gets, where `copy_of` maps the originals to their copies. By default, nothing.
    fn duplicate(&self, copy_of: &dyn Fn(Obj<Object>) -> Obj<Object>) -> Option<Arc<dyn Attachment>> {
        None
    }

    /// Whether it is stored with its object, so that replacing it dirties the package. Only unknown data is.
    #[doc(hidden)]
    fn is_saved(&self) -> bool {
        false
    }

    /// For one that is saved: what is to take its place, if anything, now that a path is being set in its object.
    /// `route` has the positions of the property, its child, and so on.
    #[doc(hidden)]
    fn after_setting(&self, route: &[usize]) -> Option<Arc<dyn Attachment>> {
        None
    }

    /// It has come to a live object, or has left it: by a call, an undo, a restore, recycling, burial, revival or the object's end.
    fn moved(&self, object: Obj<Object>, is_attached: bool) {}
}

type Shared = Arc<dyn Attachment>;

#[derive(Default)]
struct Attachments(RefCell<Tracked<Obj<Object>, Vec<Shared>>>);

/// What a restore does about an attachment that changes in place. It tells neither kind.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnRestore {
    /// It goes if it was attached since.
    Follows,
    /// It stays for as long as its object does.
    Lasts,
}

#[derive(Default)]
struct InPlace(RefCell<AHashMap<TypeId, OnRestore>>);

/// The objects whose attachments a restore has changed, with those that they had.
pub(super) type Replaced = Vec<(Obj<Object>, Option<Vec<Shared>>)>;

fn type_of(attachment: &Shared) -> TypeId {
    <dyn Any>::type_id(&**attachment)
}

pub(crate) fn all_of(heap: &Heap, slot: Slot<'_>) -> Vec<Shared> {
    let of = |Attachments(all): &Attachments| all.borrow().get(&slot.handle()).cloned();
    slot.hints(Hints::EXTRAS).then(|| heap.local(of)).flatten().unwrap_or_default()
}

/// The attachment of one type that an object has at another time.
struct Other {
    object: Obj<Object>,
    ty: TypeId,
    attachment: Option<Shared>,
}

impl Reversible for Other {
    fn exchange(&mut self) {
        if let Ok(present) = with_heap(|heap| replace(heap, self.object, self.ty, self.attachment.clone())) {
            self.attachment = present;
        }
    }

    fn handles(&self, found: &mut dyn FnMut(Obj<Object>)) {
        found(self.object);
        self.attachment.iter().for_each(|attachment| attachment.handles(found));
    }
}

/// Only checkpoints and the collector hear of it.
fn exchange(heap: &Heap, slot: Slot<'_>, ty: TypeId, new: Option<Shared>) -> Option<Shared> {
    let (object, is_attaching) = (slot.handle(), new.is_some());
    let old = heap.local(|Attachments(all): &Attachments| {
        let mut all = all.borrow_mut();
        let own = all.entry(object).or_default();
        let old = own.iter().position(|old| type_of(old) == ty).map(|position| own.remove(position));
        own.extend(new);
        if own.is_empty() {
            all.remove(&object);
        }
        old
    });
    if old.is_some() || is_attaching {
        slot.set_hint(Hints::EXTRAS, true);
        heap.barrier.touch(slot);
    }
    old
}

fn replace(heap: &Heap, object: Obj<Object>, ty: TypeId, new: Option<Shared>) -> Result<Option<Shared>> {
    let mut slot = heap.resolve(object)?;
    if new.iter().chain(all_of(heap, slot).iter().filter(|old| type_of(old) == ty)).any(|either| either.is_saved()) {
        slot = door(heap, slot, Extent::Beside)?;
        slot.set_hint(Hints::ARMED, true);
    }
    let old = exchange(heap, slot, ty, new.clone());
    if old.is_some() || new.is_some() {
        journal::record_for(heap, slot, || Other { object, ty, attachment: old.clone() });
    }
    old.iter().for_each(|old| old.moved(object, false));
    new.iter().for_each(|new| new.moved(object, true));
    Ok(old)
}

/// # Attachments
impl<T: ?Sized> Obj<T> {
    /// Keeps `attachment` beside the object, in place of any other of its type.
    ///
    /// # Errors
    /// If the handle is dead or of another realm.
    pub fn attach<A: Attachment>(&self, attachment: A) -> Result<()> {
        with_heap(|heap| replace(heap, self.erase(), TypeId::of::<A>(), Some(Arc::new(attachment))).map(drop))
    }

    /// The object's attachment of this type.
    pub fn attachment<A: Attachment>(&self) -> Option<Arc<A>> {
        let all = with_heap(|heap| Some(all_of(heap, heap.find(self.erase())?)))?;
        all.into_iter().find_map(|attachment| Arc::<dyn Any + Send + Sync>::downcast(attachment).ok())
    }

    /// The same for one that changes in place. If it is missing it is attached, and no transaction records that.
    pub(crate) fn attachment_or_default<A: Attachment + Default>(&self, on_restore: OnRestore) -> Result<Arc<A>> {
        self.attachment().map(Ok).unwrap_or_else(|| {
            let (ty, new) = (TypeId::of::<A>(), Arc::new(A::default()));
            with_heap(|heap| {
                heap.local(|InPlace(types): &InPlace| types.borrow_mut().insert(ty, on_restore));
                journal::with_cause(ChangeCause::Write, || replace(heap, self.erase(), ty, Some(new.clone())))
            })?;
            Ok(new)
        })
    }

    #[cfg(feature = "package")]
    pub(crate) fn attachment_even_buried<A: Attachment>(&self) -> Option<Arc<A>> {
        let all = with_heap(|heap| Some(all_of(heap, heap.find_even_buried(self.erase())?)))?;
        all.into_iter().find_map(|attachment| Arc::<dyn Any + Send + Sync>::downcast(attachment).ok())
    }

    /// Attaches, also to a buried object, and only checkpoints and the collector hear of it.
    #[cfg(feature = "package")]
    pub(crate) fn attach_unheard<A: Attachment>(&self, new: A) {
        with_heap(|heap| {
            let Some(slot) = heap.find_even_buried(self.erase()) else { return };
            slot.set_hint(Hints::ARMED, true);
            exchange(heap, slot, TypeId::of::<A>(), Some(Arc::new(new)));
        });
    }

    /// Takes the attachment of this type away. Says whether there was one.
    pub fn detach<A: Attachment>(&self) -> bool {
        self.attachment::<A>().is_some()
            && with_heap(|heap| replace(heap, self.erase(), TypeId::of::<A>(), None)).is_ok()
    }
}

/// Says whether the object is to stay `ARMED`.
pub(super) fn will_change(heap: &Heap, slot: Slot<'_>, extent: Extent<'_>) -> Result<bool> {
    let (object, mut stays_armed) = (slot.handle(), false);
    let route = match extent {
        Extent::At(route) => Some(route),
        // To override or revert a member is to set it, also to the value that it has.
        Extent::Standing(member) => Some(&*slot.class().members()[member].route),
        _ => None,
    };
    for attachment in all_of(heap, slot).into_iter().filter(|attachment| attachment.is_saved()) {
        stays_armed = true;
        if let Some(successor) = route.and_then(|route| attachment.after_setting(route)) {
            replace(heap, object, type_of(&successor), Some(successor))?;
        }
    }
    Ok(stays_armed)
}

/// Clears all state beside an object that is being recycled.
pub(crate) fn clear_attachments(heap: &Heap, slot: Slot<'_>) -> Result<()> {
    let object = slot.handle();
    journal::cancel_broadcasts(heap, slot);
    all_of(heap, slot).iter().try_for_each(|attachment| replace(heap, object, type_of(attachment), None).map(drop))
}

pub(crate) fn copy_attachments(
    heap: &Heap,
    original: Slot<'_>,
    copy_of: &dyn Fn(Obj<Object>) -> Obj<Object>,
) -> Result<()> {
    attach_copies(heap, copy_of(original.handle()), &all_of(heap, original), copy_of)
}

/// Gives `object` what a duplicate gets of `originals`.
pub(crate) fn attach_copies(
    heap: &Heap,
    object: Obj<Object>,
    originals: &[Shared],
    copy_of: &dyn Fn(Obj<Object>) -> Obj<Object>,
) -> Result<()> {
    let mut copies = originals.iter().filter_map(|attachment| attachment.duplicate(copy_of));
    copies.try_for_each(|copy| replace(heap, object, type_of(&copy), Some(copy)).map(drop))
}

/// Tells the attachments of an object that has been buried or revived.
pub(super) fn tell(heap: &Heap, object: Obj<Object>, is_alive: bool) {
    let all = heap.find_even_buried(object).map(|slot| all_of(heap, slot));
    all.iter().flatten().for_each(|attachment| attachment.moved(object, is_alive));
}

pub(super) fn trace(heap: &Heap, slot: Slot<'_>, found: &mut dyn FnMut(Obj<Object>)) {
    all_of(heap, slot).iter().for_each(|attachment| attachment.handles(found));
}

pub(super) fn forget(heap: &Heap, slot: Slot<'_>) {
    let (object, was_buried) = (slot.handle(), slot.is(crate::realm::Status::BURIED));
    let own = heap.local(|Attachments(all): &Attachments| all.borrow_mut().remove(&object));
    own.iter().flatten().filter(|_| !was_buried).for_each(|attachment| attachment.moved(object, false));
}

pub(super) fn turn(heap: &Heap, turn: Turn, trash: &mut Trash) -> Replaced {
    heap.local(|Attachments(all): &Attachments| all.borrow_mut().turn(turn, trash))
}

fn on_restore(heap: &Heap, attachment: &Shared) -> Option<OnRestore> {
    heap.local(|InPlace(types): &InPlace| types.borrow().get(&type_of(attachment)).copied())
}

/// Gives objects the attachments back that outlast a restore.
pub(super) fn keep_lasting(heap: &Heap, replaced: &Replaced) {
    for (object, former) in replaced {
        for lasting in former.iter().flatten().filter(|former| on_restore(heap, former) == Some(OnRestore::Lasts)) {
            drop(replace(heap, *object, type_of(lasting), Some(lasting.clone())));
        }
    }
}

/// `lives` has the objects that have died or come back, and whether each was alive before.
pub(super) fn tell_of_restore(heap: &Heap, replaced: Replaced, lives: impl Iterator<Item = (Obj<Object>, bool)>) {
    let present = |object| heap.local(|Attachments(all): &Attachments| all.borrow().get(&object).cloned());
    let (replaced, mut former) =
        (IndexMap::<_, _, RandomState>::from_iter(replaced), IndexMap::<_, _, RandomState>::default());
    former.extend(replaced.iter().filter(|(object, _)| object.is_alive()).map(|(&object, had)| (object, had.clone())));
    for (object, was_alive) in lives {
        let had = replaced.get(&object).cloned().unwrap_or_else(|| present(object));
        former.insert(object, had.filter(|_| was_alive));
    }
    for (object, had) in former {
        let has = present(object).filter(|_| object.is_alive()).unwrap_or_default();
        let had = had.unwrap_or_default();
        for (these, others, is_attached) in [(&had, &has, false), (&has, &had, true)] {
            let is_news =
                |one: &&Shared| on_restore(heap, one).is_none() && !others.iter().any(|other| Arc::ptr_eq(one, other));
            these.iter().filter(is_news).for_each(|attachment| heap.catch(|| attachment.moved(object, is_attached)));
        }
    }
}
