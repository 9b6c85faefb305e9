//! What other threads can do to a call or a guard.

use std::sync::atomic::{AtomicBool, Ordering};

use uobject::Result;
use uobject::inspect::Console;
use uobject::prelude::*;

#[uclass]
struct Mayfly(u8);

/// In the global realm, which is locked call by call.
#[test]
fn a_command_sees_no_object_die_under_it() -> Result<()> {
    let is_done = AtomicBool::new(false);
    let type_commands = || {
        let mut console = Console::new();
        for _ in 0..200 {
            assert!(!console.run("list Mayfly fly").unwrap().contains("None"));
            assert_eq!(console.complete("call Fly_0 x"), [""; 0]);
        }
    };
    let swarm = || {
        while !is_done.load(Ordering::Relaxed) {
            let hatch = |number| new_object::<Mayfly>(None, format!("Fly_{number}"), None);
            (0..20).map(hatch).collect::<Result<Vec<_>>>()?.iter().try_for_each(Obj::destroy)?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let swarm = scope.spawn(swarm);
        let typed = scope.spawn(type_commands).join();
        is_done.store(true, Ordering::Relaxed);
        typed.unwrap();
        swarm.join().unwrap()
    })
}

#[test]
fn no_guard_may_leave_its_thread() {
    /// An inherent constant wins over the trait's, where its bound holds.
    struct Probe<T>(std::marker::PhantomData<T>);
    trait Otherwise {
        const IS_SEND: bool = false;
    }
    impl<T> Otherwise for Probe<T> {}
    impl<T: Send> Probe<T> {
        const IS_SEND: bool = true;
    }

    let owned = [Probe::<Obj<Mayfly>>::IS_SEND, Probe::<Ref<Mayfly>>::IS_SEND, Probe::<RefMut<Mayfly>>::IS_SEND];
    assert_eq!(owned, [true, false, false]);
    assert_eq!([Probe::<&Ref<Mayfly>>::IS_SEND, Probe::<&RefMut<Mayfly>>::IS_SEND], [false; 2]);
}
