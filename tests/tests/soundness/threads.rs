//! Calls in the global realm, which is locked call by call, while another thread ends their objects.

use std::sync::atomic::{AtomicBool, Ordering};

use uobject::Result;
use uobject::inspect::Console;
use uobject::prelude::*;

#[uclass]
struct Mayfly(u8);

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
