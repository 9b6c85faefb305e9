//! How a feature looks at objects: by name, place and flags, with no way to break the table.
#![forbid(unsafe_code)]

use ahash::AHashSet;

use super::{Heap, Hints, ObjectFlags, Reader, Slot, Status, unheld_parts, with_heap};
use crate::class::{Class, HookCall};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::{HeldName, Name};
use crate::store::Borrow;

/// The objects of the current realm, while it is locked.
#[derive(Clone, Copy)]
pub(crate) struct Objects<'r>(&'r Heap);

/// One object. It is out of date once users' code has run, so keep its handle across that.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct View<'r>(Slot<'r>);

/// Runs `f` with the current realm locked.
#[inline]
pub(crate) fn with_objects<R>(f: impl FnOnce(Objects<'_>) -> R) -> R {
    with_heap(|heap| f(Objects(heap)))
}

impl<'r> Objects<'r> {
    #[inline]
    pub fn find(self, object: Obj<Object>) -> Option<View<'r>> {
        self.0.find(object).map(View)
    }

    #[inline]
    pub fn resolve(self, object: Obj<Object>) -> Result<View<'r>> {
        self.0.resolve(object).map(View)
    }

    /// The object with this name in `outer`, or the package with it.
    #[inline]
    pub fn find_named(self, outer: Option<View<'_>>, name: Name) -> Option<View<'r>> {
        self.0.find_named(outer.map(|outer| outer.0), name).map(View)
    }

    pub fn find_path(self, path: &str) -> Option<View<'r>> {
        self.0.find_path(path).map(View)
    }

    pub fn hash_some_like(self, name: Name) -> usize {
        self.0.names.hash_some_like(self.0, name)
    }

    /// Every live object, class default objects and their parts too.
    pub fn all(self) -> impl Iterator<Item = View<'r>> {
        self.0.settle_counts();
        self.0.live_slots().map(View)
    }

    /// The classes of which there are or were objects, in order of first use.
    pub fn classes(self) -> impl Iterator<Item = &'static Class> {
        self.0.classes.iter().map(|storage| storage.links.class)
    }

    /// The objects of just this class, with its default object and those that are buried.
    pub fn of_class(self, class: &'static Class) -> impl Iterator<Item = View<'r>> {
        self.0.classes.get(class).into_iter().flat_map(move |storage| self.0.slots_even_buried(storage)).map(View)
    }

    #[inline]
    #[track_caller]
    pub fn read(self, object: Obj<Object>) -> Result<Reader> {
        self.0.read(object)
    }

    /// Runs one hook of each class in the object's chain, base first.
    pub fn call_hooks(self, object: Obj<Object>, call: &mut HookCall<'_>) -> Result<()> {
        self.0.call_hooks(object, call)
    }

    pub fn call_hook_of(self, class: &'static Class, object: Obj<Object>, call: &mut HookCall<'_>) -> Result<()> {
        self.0.call_hook_of(class, object, call)
    }

    /// For an object that has not yet given up its slot.
    pub fn name_even_if_dead(self, object: Obj<Object>) -> HeldName {
        self.0.slot_at(object.index()).map(Slot::held_name).unwrap_or_default()
    }

    pub fn is_buried(self, object: Obj<Object>) -> bool {
        self.0.buried(object).is_ok()
    }

    /// The parts inside `root` that nothing holds.
    pub fn unheld_parts(self, root: Obj<Object>) -> AHashSet<Obj<Object>> {
        unheld_parts(self.0, root)
    }

    /// Notes that an object belongs to a property of `holder`.
    pub fn adopt_part(self, holder: Obj<Object>, part: Obj<Object>) {
        self.0.find(holder).inspect(|&holder| self.0.adopt_parts(holder, [part]));
    }

    #[cfg(feature = "package")]
    pub fn skip_numbers(self, stem: crate::name::Stem, below: u32) {
        self.0.names.skip_numbers(stem, below);
    }

    pub fn has_borrows(self) -> bool {
        self.0.borrows.any_at_all()
    }

    /// An error that names a borrowed object, if there is one.
    pub fn check_no_borrows(self) -> Result<()> {
        let first = self.has_borrows().then(|| self.0.borrows.list()).and_then(|all| all.first().copied());
        first.map_or_else(|| self.0.check_no_unlisted_borrows(), |(index, _)| Err(self.0.slot(index).borrow_conflict()))
    }

    /// An error that names a mutably borrowed object, if there is one.
    pub fn check_no_writers(self) -> Result<()> {
        self.0.check_no_writers()
    }

    /// Whether a destructor is running, or `begin_destroy`.
    pub fn is_ending(self) -> bool {
        self.0.is_ending()
    }

    pub fn is_off_game_thread(self) -> bool {
        self.0.is_off_game_thread()
    }

    pub fn realm_id(self) -> u64 {
        self.0.realm_id()
    }

    /// Keeps an object from being collected while `f` runs.
    pub fn pin<R>(self, object: Obj<Object>, f: impl FnOnce() -> R) -> R {
        self.0.barrier.pin(&[object], f)
    }

    /// Borrows the objects of a list mutably, one after another, and passes over any that cannot be borrowed.
    /// `entry` may be asked twice for a position, and gives the object there, if any, with an argument for `f`.
    #[inline]
    #[track_caller]
    #[cfg(feature = "frame")]
    pub fn visit_list<T: crate::class::ObjectType + ?Sized, A>(
        self,
        length: usize,
        entry: impl Fn(usize) -> Option<(Obj<T>, A)>,
        f: impl FnMut(&mut T, A),
    ) {
        self.0.visit_list(length, std::panic::Location::caller(), entry, f);
    }
}

impl<const CLAIM: u32> Borrow<CLAIM> {
    #[inline]
    pub fn view(&self) -> View<'_> {
        View(self.slot())
    }
}

impl<'r> View<'r> {
    #[inline]
    pub fn handle(self) -> Obj<Object> {
        self.0.handle()
    }

    #[inline]
    pub fn class(self) -> &'static Class {
        self.0.class()
    }

    #[inline]
    pub fn links(self) -> &'static crate::class::Links {
        self.0.links()
    }

    #[inline]
    pub fn name(self) -> HeldName {
        self.0.held_name()
    }

    pub fn append_name(self, text: &mut String) {
        self.0.present_name().append_to(text);
    }

    pub fn path(self) -> String {
        self.0.path()
    }

    #[inline]
    pub fn flags(self) -> ObjectFlags {
        self.0.flags()
    }

    #[inline]
    pub fn has_flag(self, any_of: ObjectFlags) -> bool {
        self.0.has_flag(any_of)
    }

    #[inline]
    pub fn is(self, any_of: Status) -> bool {
        self.0.is(any_of)
    }

    pub fn is_built_in(self) -> bool {
        self.0.is_built_in()
    }

    /// Whether it may have a link to a template, overrides or attachments.
    #[inline]
    pub fn has_extras(self) -> bool {
        self.0.hints(Hints::EXTRAS)
    }

    pub fn ref_count(self) -> u32 {
        self.0.record().count.get()
    }

    pub fn check_unborrowed(self) -> Result<()> {
        self.0.check_unborrowed()
    }

    pub fn is_borrowed(self) -> bool {
        self.0.is_borrowed()
    }

    #[inline]
    pub fn outer(self) -> Option<Self> {
        self.0.outer().map(View)
    }

    /// The object, its outer, and so on up to its package.
    pub fn ancestry(self) -> impl Iterator<Item = View<'r>> {
        self.0.ancestry().map(View)
    }

    #[inline]
    pub fn has_inner_objects(self) -> bool {
        self.0.has_inner_objects()
    }

    #[inline]
    pub fn inner(self) -> impl Iterator<Item = View<'r>> {
        self.0.inner().map(View)
    }

    #[cfg(feature = "package")]
    pub fn sibling_after(self) -> Option<Obj<Object>> {
        self.0.sibling_after()
    }

    /// This and all inside it, each before its inner objects.
    pub fn live_tree(self) -> impl Iterator<Item = View<'r>> {
        self.0.live_tree().map(View)
    }

    /// The same, without what `enter` refuses and all inside that.
    pub fn live_tree_where(self, enter: impl Fn(View<'r>) -> bool) -> impl Iterator<Item = View<'r>> {
        self.0.outer_first(move |slot| slot.is_alive() && enter(View(slot))).map(View)
    }
}
