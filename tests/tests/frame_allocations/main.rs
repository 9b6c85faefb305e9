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

#[uobject::test]
fn a_run_time_class_is_updated_called_read_and_written_without_allocating() -> uobject::Result<()> {
    use uobject::reflect::{Scalar, Value};
    use uobject::runtime::{ClassBuilder, NewProperty};

    struct Delta;
    impl uobject::Caller for Delta {
        fn argument(&mut self, _: usize, value: &mut dyn Value) -> uobject::Result<()> {
            value.set_scalar(Scalar::F64(0.5))
        }

        fn result(&mut self, _: &mut dyn Value) -> uobject::Result<()> {
            Ok(())
        }
    }

    let sprite = || ClassBuilder::new("Sprite", Node::static_class()).property(NewProperty::new("age", 0.0_f32));
    let age = uobject::PropertyPath::new(sprite().define()?, "age")?;
    let class = sprite().override_function("update_frame", move |call| {
        let older = age.read(call.this(), <dyn Value>::get::<f64>)?? + call.argument::<f64>(0)?;
        age.set_scalar(call.this(), Scalar::F64(older)).and_then(|()| call.call_parent())
    });
    let node: Obj<Node> = ObjectBuilder::new().class(class.define()?).build()?;
    let (update, base) = (node.class().function("update_frame").unwrap(), Node::static_class());
    Director::run_scene(node)?;
    let run = |_| Director::step(0.25).and_then(|_| update.call_as(base, node.erase(), &mut Delta));
    (0..5).try_for_each(run)?;

    let before = ALLOCATIONS.get();
    (0..100).try_for_each(run)?;
    assert_eq!((ALLOCATIONS.get() - before, node.get::<f32>("age")?), (0, 26.0));
    Ok(())
}
