//! The parallel loop. Its body cannot reach the realm, so the objects that it is given need no record of a borrow.

use std::ptr::{self, NonNull};

use super::bitmap::{Bitmap, Runs};
use super::seat::NO_SEAT;
use super::sweep::{Access, INVISIBLE, Run};
use super::thread::thread;
use super::visit::Chunks;
use super::{CHUNK_SLOTS, Chunk, Hints, Slot, Store, Visit, Writer};
use crate::class::{Class, ObjectType};
use crate::error::Result;
use crate::handle::Obj;

/// Several for each thread, so that one that is done early can take over from another.
const PIECES_FOR_EACH_THREAD: usize = 8;

struct Piece<'h>(Run<'h>);

// SAFETY: other threads read only a chunk's slab, stride, index and generations. Nothing writes those while the realm
// is sealed.
unsafe impl Sync for Piece<'_> {}

type Body<'a> = &'a (dyn Fn(&Piece<'_>) + Sync);

/// The objects whose turn has come, and that wait for the others so as to be worked on together.
struct Batch<'a, 'h> {
    store: &'h Store,
    access: Access,
    includes: fn(&'static Class) -> bool,
    body: Body<'a>,
    waiting: Vec<(&'h Chunk, Bitmap)>,
}

impl Store {
    /// Like `visit`, on the threads of rayon's pool.
    pub(crate) fn visit_in_parallel<T: ObjectType + Sync + ?Sized>(
        &self,
        chunks: Chunks<'_>,
        visit: Visit,
        f: impl Fn(Obj<T>, &T) + Sync,
    ) -> Result<()> {
        // SAFETY: nothing writes to the value during the call, and threads may share it.
        self.spread(chunks, visit, false, |object, value: NonNull<T>| f(object, unsafe { value.as_ref() }))
    }

    /// Like `visit_mut`, on the threads of rayon's pool.
    pub(crate) fn visit_mut_in_parallel<T: ObjectType + ?Sized>(
        &self,
        chunks: Chunks<'_>,
        visit: Visit,
        f: impl Fn(Obj<T>, &mut T) + Sync,
    ) -> Result<()> {
        // SAFETY: nothing else reaches the value during the call, and every class is `Send`.
        self.spread(chunks, visit, true, |object, mut value: NonNull<T>| f(object, unsafe { value.as_mut() }))
    }

    fn spread<T: ObjectType + ?Sized>(
        &self,
        chunks: Chunks<'_>,
        visit: Visit,
        is_mutable: bool,
        f: impl Fn(Obj<T>, NonNull<T>) + Sync,
    ) -> Result<()> {
        let body = |Piece(run): &Piece<'_>| {
            let each = |_, object, value| {
                f(object, value);
                Ok(true)
            };
            // SAFETY: a batch makes pieces only of objects that `T` includes.
            _ = unsafe { run.each(each) };
        };
        let (access, waiting) = (Access::new(is_mutable), Vec::new());
        let mut batch = Batch { store: self, access, includes: T::includes, body: &body, waiting };
        let gathered = batch.gather(chunks, visit, is_mutable);
        batch.flush();
        gathered
    }
}

impl<'h> Batch<'_, 'h> {
    fn gather(&mut self, chunks: Chunks<'_>, visit: Visit, is_mutable: bool) -> Result<()> {
        let store = self.store;
        for chunk in chunks.filter_map(|first_index| store.chunk(first_index)) {
            let usual = self.access.usual_in(store, chunk);
            if usual.words() == chunk.used() {
                self.waiting.push((chunk, usual));
                continue;
            }
            for slot in chunk.used_slots().filter(|slot| !slot.has_any(INVISIBLE)) {
                if self.access.is_usual(slot) || self.prepare(slot, visit, is_mutable)? {
                    if self.waiting.last().is_none_or(|&(last, _)| !ptr::eq(last, chunk)) {
                        self.waiting.push((chunk, Bitmap::default()));
                    }
                    self.waiting.last().inspect(|(_, members)| members.set(slot.index()));
                }
            }
        }
        Ok(())
    }

    /// Says whether an unusual object joins the batch. One of whose write others hear at once, as listeners and the
    /// instances of a template do, has its turn alone, so that they see what they would in a serial loop.
    fn prepare(&mut self, slot: Slot<'h>, visit: Visit, is_mutable: bool) -> Result<bool> {
        let has_other_class = |(chunk, _): &(&Chunk, _)| chunk.storage.get() != slot.chunk().storage.get();
        if is_mutable && (slot.hints(Hints::EXTRAS) || self.waiting.first().is_some_and(has_other_class)) {
            self.flush();
        }
        let is_visited = self.access.prepare(slot, visit)?;
        if !(is_visited && is_mutable) {
            return Ok(is_visited);
        }
        slot.set_hint(Hints::SELFLESS, false);
        if !slot.hints(Hints::ARMED | Hints::AWAITED | Hints::EXTRAS) {
            return Ok(true);
        }
        self.flush();
        if let Some(_writer) =
            Writer::new(self.store, slot.handle(), visit.at).filter(|_| (self.includes)(slot.class()))
        {
            let offset = slot.index() as usize % CHUNK_SLOTS;
            self.run(&[Piece(Run { chunk: slot.chunk(), class: slot.class(), offsets: offset..offset + 1 })]);
        }
        Ok(false)
    }

    /// Users' code may have run since an object joined, so all are checked again.
    fn flush(&mut self) {
        let (mut runs, mut seen) = (Vec::new(), ahash::AHashSet::new());
        for (chunk, members) in self.waiting.drain(..) {
            let Some(class) = chunk.links().map(|links| links.class).filter(|&class| (self.includes)(class)) else {
                continue;
            };
            assert!(seen.insert(chunk.first_index()), "a loop comes to each chunk once");
            let (members, free) = (members.words(), chunk.used_without(self.store, self.access.blocked_by).words());
            let members = Runs::new(std::array::from_fn(|word| members[word] & free[word]));
            runs.extend(members.map(|offsets| Run { chunk, class, offsets }));
        }
        let objects: usize = runs.iter().map(|run| run.offsets.len()).sum();
        if objects == 0 {
            return;
        }
        let longest = objects.div_ceil(PIECES_FOR_EACH_THREAD * rayon_core::current_num_threads());
        let mut pieces = Vec::with_capacity(runs.len());
        for Run { chunk, class, offsets } in runs {
            let cut = |start: usize| Piece(Run { chunk, class, offsets: start..offsets.end.min(start + longest) });
            pieces.extend(offsets.clone().step_by(longest).map(cut));
        }
        self.run(&pieces);
    }

    fn run(&self, pieces: &[Piece<'_>]) {
        let (store, body) = (ptr::from_ref(self.store).addr(), self.body);
        let longest = pieces.len().div_ceil(PIECES_FOR_EACH_THREAD * rayon_core::current_num_threads());
        let work = |pieces: &[Piece<'_>]| thread().with(None, &NO_SEAT, store, || pieces.iter().for_each(body));
        // This thread may take up any job of the pool while it waits.
        self.store.sealed(|| thread().with(None, &NO_SEAT, store, || halve(pieces, longest, &work)));
    }
}

fn halve(pieces: &[Piece<'_>], longest: usize, work: &(dyn Fn(&[Piece<'_>]) + Sync)) {
    if pieces.len() <= longest {
        return work(pieces);
    }
    let (left, right) = pieces.split_at(pieces.len() / 2);
    rayon_core::join(|| halve(left, longest, work), || halve(right, longest, work));
}
