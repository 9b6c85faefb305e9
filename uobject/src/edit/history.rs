//! The list of steps that can be undone and redone.

use std::collections::VecDeque;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use super::prefab::LateInstances;
use super::undo::{self, Changes, Direction, Owner, RealmMark, Step};
use crate::class::ChangeCause;
use crate::error::{Result, error};
use crate::object::{Heap, ignoring_panic, with_heap};

/// Records transactions as steps, and undoes and redoes them.
///
/// It belongs to the realm in which its first transaction runs. What its steps need is not
/// collected. Dropping it makes its steps final and keeps the changes of an open transaction.
#[doc(alias = "UTransBuffer", alias = "UndoStack")]
pub struct History {
    owner: Owner,
    realm: Option<RealmMark>,
    /// The oldest first.
    done: VecDeque<Entry>,
    /// The last is the next to be redone.
    undone: VecDeque<Entry>,
    /// The state before the oldest step.
    base: State,
    newest: State,
    saved: Option<State>,
    bytes: usize,
    max_steps: usize,
    max_bytes: usize,
}

/// Numbers the states that steps lead to.
type State = u64;

struct Entry {
    step: Step,
    late: LateInstances,
    leads_to: State,
    /// Its share of the history's bytes.
    counted: usize,
}

impl Entry {
    fn recount(&mut self, total: &mut usize) {
        *total -= self.counted;
        self.counted = self.step.bytes() + self.late.bytes();
        *total += self.counted;
    }
}

impl History {
    /// An empty history without limits, which is not dirty.
    pub fn new() -> History {
        History {
            owner: Owner::default(),
            realm: None,
            done: VecDeque::new(),
            undone: VecDeque::new(),
            base: 0,
            newest: 0,
            saved: Some(0),
            bytes: 0,
            max_steps: usize::MAX,
            max_bytes: usize::MAX,
        }
    }

    /// Runs `f` and records all that it does to the objects of this realm as one step.
    ///
    /// If `f` changes nothing there is no step. Otherwise the steps that could be redone are
    /// dropped. Between [`begin`](Self::begin) and [`end`](Self::end) it becomes part of that
    /// transaction. The realm stays locked while `f` runs.
    ///
    /// # Errors
    /// What `f` returns, after all that it did has been rolled back, as it is after a panic. Or as
    /// for [`begin`](Self::begin), without calling `f`.
    #[doc(alias = "FScopedTransaction", alias = "Modify")]
    pub fn transact<R>(&mut self, label: &str, f: impl FnOnce() -> Result<R>) -> Result<R> {
        with_heap(|heap| {
            self.settle_in(heap)?;
            let (result, step) = undo::run_scoped(heap, Some(&self.owner), label, f)?;
            self.add(heap, step);
            Ok(result)
        })
    }

    /// Opens a transaction that lasts until [`end`](Self::end) or [`cancel`](Self::cancel), over any
    /// number of frames. Calls nest, and the outermost gives the step its label.
    ///
    /// # Errors
    /// If a transaction that is not this history's is open, this history is of another realm, or an
    /// object is mutably borrowed already, since writes through that guard could not be recorded.
    #[doc(alias = "BeginTransaction")]
    pub fn begin(&mut self, label: &str) -> Result<()> {
        with_heap(|heap| {
            self.settle_in(heap)?;
            undo::begin(heap, &self.owner, label)
        })
    }

    /// Ends the transaction that was begun last, and keeps its changes.
    ///
    /// # Errors
    /// If none is open in the current realm.
    #[doc(alias = "EndTransaction")]
    pub fn end(&mut self) -> Result<()> {
        with_heap(|heap| {
            self.check_realm(heap)?;
            let step = undo::end(heap, &self.owner)?;
            self.add(heap, step);
            Ok(())
        })
    }

    /// Ends the transaction that was begun last, and rolls its changes back.
    ///
    /// # Errors
    /// If none is open in the current realm.
    #[doc(alias = "CancelTransaction")]
    pub fn cancel(&mut self) -> Result<()> {
        with_heap(|heap| {
            self.check_realm(heap)?;
            undo::cancel(heap, &self.owner)
        })
    }

    /// Whether a transaction has been begun and not yet ended.
    #[doc(alias = "IsActive")]
    pub fn is_open(&self) -> bool {
        Arc::weak_count(&self.owner) > 0
    }

    /// Takes back the latest step. Gives `false` if there is none.
    ///
    /// # Errors
    /// If one of the step's objects is borrowed, a name that it needs has been taken, or a
    /// transaction is open. Nothing changes then, and you can try again.
    pub fn undo(&mut self) -> Result<bool> {
        self.replay(Direction::Back)
    }

    /// Makes the step that was undone last again. Gives `false` if there is none.
    ///
    /// # Errors
    /// As for [`undo`](Self::undo).
    pub fn redo(&mut self) -> Result<bool> {
        self.replay(Direction::Forth)
    }

    /// The steps that [`undo`](Self::undo) would take back, in that order.
    pub fn undo_steps(&self) -> impl DoubleEndedIterator<Item = &Step> + ExactSizeIterator {
        self.done.iter().rev().map(|entry| &entry.step)
    }

    /// The steps that [`redo`](Self::redo) would make again, in that order.
    pub fn redo_steps(&self) -> impl DoubleEndedIterator<Item = &Step> + ExactSizeIterator {
        self.undone.iter().rev().map(|entry| &entry.step)
    }

    /// An estimate of the memory that all steps hold.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Keeps at most this many steps, now and after each transaction. The oldest go first.
    pub fn set_max_steps(&mut self, steps: usize) {
        self.max_steps = steps;
        self.trim();
    }

    /// Drops steps while [`bytes`](Self::bytes) is above this, now and after each transaction. The
    /// oldest go first, and one step stays whatever its size.
    pub fn set_max_bytes(&mut self, bytes: usize) {
        self.max_bytes = bytes;
        self.trim();
    }

    /// Drops all steps. The objects stay as they are, and so does [`is_dirty`](Self::is_dirty).
    #[doc(alias = "Reset")]
    pub fn clear(&mut self) {
        while self.drop_one() {}
    }

    /// Notes that the objects have been saved as they are now. In an open transaction, no step will
    /// lead to that state, so the history is dirty until the next mark.
    pub fn mark_saved(&mut self) {
        self.saved = (!self.is_open()).then(|| self.state());
    }

    /// Whether a transaction is open, or steps lie between now and [`mark_saved`](Self::mark_saved).
    /// Undoing or redoing to the mark makes it false again.
    pub fn is_dirty(&self) -> bool {
        self.is_open() || self.saved != Some(self.state())
    }

    fn state(&self) -> State {
        self.done.back().map_or(self.base, |entry| entry.leads_to)
    }

    fn settle_in(&mut self, heap: &Heap) -> Result<()> {
        self.realm.get_or_insert_with(|| RealmMark::of(heap));
        self.check_realm(heap)
    }

    fn check_realm(&self, heap: &Heap) -> Result<()> {
        match &self.realm {
            Some(realm) if *realm != RealmMark::of(heap) => Err(error!(
                WrongRealm,
                "the history belongs to another realm, or to a dropped one; use it inside its own `Realm::enter`"
            )),
            _ => Ok(()),
        }
    }

    fn add(&mut self, heap: &Heap, step: Option<Step>) {
        let Some(mut step) = step else { return };
        let changes = step.changes(heap);
        self.newest += 1;
        let mut entry = Entry { late: LateInstances::watch(heap, &mut step), step, leads_to: self.newest, counted: 0 };
        entry.recount(&mut self.bytes);
        let overtaken = std::mem::take(&mut self.undone);
        self.bytes -= overtaken.iter().map(|entry| entry.counted).sum::<usize>();
        self.done.push_back(entry);
        drop(overtaken);
        self.trim();
        changes.announce(ChangeCause::Edit);
    }

    fn replay(&mut self, direction: Direction) -> Result<bool> {
        let (verb, cause) = match direction {
            Direction::Back => ("undo", ChangeCause::Undo),
            Direction::Forth => ("redo", ChangeCause::Redo),
        };
        with_heap(|heap| {
            self.check_realm(heap)?;
            undo::check_idle(heap).map_err(|error| error.context(format_args!("cannot {verb}")))?;
            let (from, to) = match direction {
                Direction::Back => (&mut self.done, &mut self.undone),
                Direction::Forth => (&mut self.undone, &mut self.done),
            };
            let mut changes = Changes::default();
            let play = || {
                let Some(entry) = from.back_mut() else { return Ok(false) };
                let outcome = entry.late.replay(heap, &mut entry.step, direction);
                entry.recount(&mut self.bytes);
                changes =
                    outcome.map_err(|error| error.context(format_args!("cannot {verb} {:?}", entry.step.label())))?;
                to.extend(from.pop_back());
                Ok(true)
            };
            // The step has been played even if a listener has panicked, so hooks must hear of it.
            let outcome = catch_unwind(AssertUnwindSafe(|| undo::replaying(heap, play)));
            changes.announce(cause);
            outcome.unwrap_or_else(|panic| resume_unwind(panic))
        })
    }

    fn trim(&mut self) {
        let is_over = |history: &History| {
            let steps = history.done.len() + history.undone.len();
            steps > history.max_steps || (steps > 1 && history.bytes > history.max_bytes)
        };
        while is_over(self) && self.drop_one() {}
    }

    /// Drops the oldest step, or else the one that would be redone last.
    fn drop_one(&mut self) -> bool {
        let oldest = self.done.pop_front().inspect(|entry| self.base = entry.leads_to);
        oldest.or_else(|| self.undone.pop_front()).inspect(|entry| self.bytes -= entry.counted).is_some()
    }
}

impl Default for History {
    fn default() -> History {
        History::new()
    }
}

impl Drop for History {
    fn drop(&mut self) {
        if self.is_open() {
            // From outside its realm this does nothing, and the realm notices at its next change.
            self.owner = Owner::default();
            ignoring_panic(|| with_heap(undo::close_if_abandoned));
        }
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History")
            .field("undo_steps", &Vec::from_iter(self.undo_steps()))
            .field("redo_steps", &Vec::from_iter(self.redo_steps()))
            .field("is_open", &self.is_open())
            .field("is_dirty", &self.is_dirty())
            .finish_non_exhaustive()
    }
}
