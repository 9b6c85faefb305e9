//! Broadcasts that wait for the end of a borrow. A rollback, a restore or the recycling of the sender calls one off.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::ReentrantMutex;

use super::{Reversible, record_in_step};
use crate::realm::{Gate, Heap, Slot, defer, with_heap};
use crate::reflect::Value;

struct Broadcast<F: ?Sized = dyn Fn() + Send> {
    /// The address of the delegate, which does not know what object it is in.
    sender: usize,
    is_wanted: AtomicBool,
    /// The mutex only makes it `Sync`.
    deliver: ReentrantMutex<F>,
}

/// Oldest first, each with a deferred job of its own. One that a restore has dropped leaves a gap.
#[derive(Default)]
struct Queue(RefCell<VecDeque<Option<Arc<Broadcast>>>>);

/// It is wanted on one side of a step only.
struct Toggle(Weak<Broadcast>);

impl Reversible for Toggle {
    fn exchange(&mut self) {
        self.0.upgrade().inspect(|broadcast| _ = broadcast.is_wanted.fetch_not(Relaxed));
    }

    fn is_moot(&self) -> bool {
        self.0.strong_count() == 0
    }
}

/// Like `defer`, for a broadcast of the delegate at the address `sender`. After a restore it may run again.
pub(crate) fn defer_revocably(sender: usize, deliver: impl Fn() + Send + 'static) {
    with_heap(|heap| {
        if !heap.borrows.any_at_all() && !heap.gate_has(Gate::DEFERRED) {
            return defer(deliver);
        }
        let broadcast: Arc<Broadcast> =
            Arc::new(Broadcast { sender, is_wanted: AtomicBool::new(true), deliver: ReentrantMutex::new(deliver) });
        record_in_step(|| Toggle(Arc::downgrade(&broadcast)));
        enqueue(heap, broadcast);
    });
}

fn enqueue(heap: &Heap, broadcast: Arc<Broadcast>) {
    heap.local(|Queue(queue): &Queue| queue.borrow_mut().push_back(Some(broadcast)));
    defer(|| {
        let next = with_heap(|heap| heap.local(|Queue(queue): &Queue| queue.borrow_mut().pop_front()));
        next.flatten().filter(|next| next.is_wanted.load(Relaxed)).inspect(|next| next.deliver.lock()());
    });
}

/// Calls off the broadcasts of the delegates in an object that is not borrowed.
pub(crate) fn cancel_broadcasts(heap: &Heap, slot: Slot<'_>) {
    let Broadcasts(mut waiting) = Broadcasts::waiting(heap);
    if waiting.is_empty() {
        return;
    }
    let address = |value: &dyn Value| std::ptr::from_ref(value).addr();
    slot.peek(|whole| {
        let (mut nested, mut pending) = (ahash::AHashSet::new(), vec![whole]);
        while let Some(value) = pending.pop() {
            // A box shows as what it holds.
            nested.extend(value.raw_content().map(|content| std::ptr::from_ref(content).addr()));
            nested.insert(address(value));
            let inner = value.children().chain(value.entries().map(|(_, value)| value));
            pending.extend(inner.filter(|inner| !inner.ty().is_plain()));
        }
        let own = address(whole)..address(whole) + slot.class().size();
        waiting.retain(|broadcast| own.contains(&broadcast.sender) || nested.contains(&broadcast.sender));
    });
    for broadcast in waiting {
        broadcast.is_wanted.store(false, Relaxed);
        record_in_step(|| Toggle(Arc::downgrade(&broadcast)));
    }
}

/// Those that were waiting at one moment.
#[derive(Clone)]
pub(crate) struct Broadcasts(Vec<Arc<Broadcast>>);

impl Broadcasts {
    pub fn waiting(heap: &Heap) -> Broadcasts {
        let wanted = |Queue(queue): &Queue| {
            queue.borrow().iter().flatten().filter(|broadcast| broadcast.is_wanted.load(Relaxed)).cloned().collect()
        };
        Broadcasts(if heap.gate_has(Gate::DEFERRED) { heap.local(wanted) } else { Vec::new() })
    }

    /// Takes all that wait now out of the queue.
    pub fn withdraw(heap: &Heap) -> Broadcasts {
        Broadcasts(heap.local(|Queue(queue): &Queue| queue.borrow_mut().iter_mut().filter_map(Option::take).collect()))
    }

    pub fn send_again(self) {
        // One job, so that all are queued before the first is heard.
        defer(move || {
            for broadcast in self.0 {
                broadcast.is_wanted.store(true, Relaxed);
                with_heap(|heap| enqueue(heap, broadcast));
            }
        });
    }
}
