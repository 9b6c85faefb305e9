//! A steady frame does not allocate. This is a binary of its own, since it replaces the allocator.
#![allow(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use uobject::frame::{Canvas, Director, Draw, Node, Scheduler, Timer, Update};
use uobject::prelude::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every request goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[uclass(implements(Update, Draw))]
struct Mote {
    #[base]
    node: Node,
    updates: u32,
    alarms: u32,
}

impl Update for Mote {
    fn update(&mut self, this: Obj<Node>, _: f32) -> uobject::Result<()> {
        self.updates += 1;
        self.z_order = -self.z_order;
        assert!(this.parent().is_some());
        Ok(())
    }
}

impl Draw for Mote {
    fn draw(&self, _: Obj<Node>, _: &mut Canvas<'_>) {}
}

#[uobject::test]
fn a_steady_frame_does_not_allocate() -> uobject::Result<()> {
    let scene = create::<Node>()?;
    for number in 0..300 {
        let mote = create::<Mote>()?;
        mote.set_z_order(number % 7);
        scene.add_child(mote)?;
        let timer = Timer::every([0.0, 0.05, 1000.0][number as usize % 3]);
        Scheduler::schedule(mote, "alarm", timer, |mote, _| mote.borrow_mut().alarms += 1)?;
    }
    Director::run_scene(scene)?;
    Director::set_overlay(Some(create::<Node>()?))?;
    Director::add_observer(|_| {});
    let run = |frames| (0..frames).try_for_each(|_| Director::step(0.025).map(drop));
    run(12)?;

    let before = ALLOCATIONS.get();
    run(100)?;
    assert!(before > 0);
    assert_eq!(ALLOCATIONS.get() - before, 0);
    let work = |mote: Obj<Mote>| (mote.borrow().updates, mote.borrow().alarms);
    assert_eq!(objects().take(3).map(work).collect::<Vec<_>>(), [(111, 110), (111, 55), (111, 0)]);
    Ok(())
}
