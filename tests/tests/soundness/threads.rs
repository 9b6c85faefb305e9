//! What other threads can do to a call or a guard.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use uobject::inspect::Console;
use uobject::package::{load_package_in_background, save_package};
use uobject::prelude::*;
use uobject::{Checkpoint, Result, par_for_each, par_for_each_mut};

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

/// A game thread that is alone for long enough locks the global realm without its mutex, until another thread comes.
#[test]
fn the_global_realm_excludes_other_threads_after_its_game_thread_has_had_it_alone() -> Result<()> {
    #[uclass]
    struct Tally(u64, Vec<u64>);

    let tally = new_object::<Tally>(None, Name::NONE, None)?.retain();
    let add = |way: usize| match way % 3 {
        0 => tally.borrow_mut().0 += 1,
        1 => Realm::global().enter(|| tally.borrow_mut().0 += 1),
        _ => for_each_mut::<Tally>(|_, tally| (tally.0, tally.1) = (tally.0 + 1, vec![tally.0])),
    };
    // Each round has a new game thread, while the one before may still have a seat.
    for _ in 0..3 {
        let (calls, is_done) = (AtomicUsize::new(0), AtomicBool::new(false));
        let before = tally.borrow().0;
        std::thread::scope(|scope| {
            scope.spawn(|| {
                Realm::global().claim();
                while !is_done.load(Ordering::Relaxed) {
                    add(calls.fetch_add(1, Ordering::Relaxed));
                }
            });
            for visit in 0..30 {
                let start = calls.load(Ordering::Relaxed);
                while calls.load(Ordering::Relaxed) < start + 1500 {
                    std::thread::yield_now();
                }
                add(visit);
            }
            is_done.store(true, Ordering::Relaxed);
        });
        assert_eq!(tally.borrow().0 - before, 30 + calls.into_inner() as u64);
    }

    Realm::global().claim();
    (0..3000).for_each(add);
    let mut guard = tally.borrow_mut();
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| tally.borrow().0);
        std::thread::sleep(Duration::from_millis(20));
        // The holder goes on using the realm while the other waits.
        assert!(tally.is_alive() && tally.try_borrow().is_err());
        guard.0 = 7;
        drop(guard);
        assert_eq!(reader.join().unwrap(), 7);
    });
    Ok(())
}

#[uclass]
struct Diary {
    lines: Vec<String>,
    held: Option<Strong<Diary>>,
    on_line: Delegate<String>,
}

fn diary(outer: impl uobject::IntoOuter) -> Result<Strong<Diary>> {
    new_object::<Diary>(outer, Name::NONE, None).map(|diary| diary.retain())
}

#[test]
fn a_parallel_loop_excludes_a_thread_that_waits_for_its_realm() -> Result<()> {
    let realm = Realm::new();
    let all = realm.enter(|| (0..600).map(|_| diary(None)).collect::<Result<Vec<_>>>())?;
    let loops = || {
        let _checkpoint = Checkpoint::take()?;
        par_for_each_mut::<Diary>(|_, diary| {
            diary.lines.push("loop".into());
            diary.held = Some(all[0].clone());
        })?;
        par_for_each::<Diary>(|_, diary| assert_eq!(diary.lines.last().unwrap(), "loop"))
    };
    let visit = |diary: &Strong<Diary>| realm.enter(|| diary.borrow_mut().lines.push("guest".into()));
    std::thread::scope(|scope| {
        scope.spawn(|| all.iter().for_each(visit));
        (0..10).try_for_each(|_| realm.enter(loops))
    })?;
    realm.enter(|| {
        assert!(all.iter().all(|diary| diary.borrow().lines.len() == 11));
        ObjectArray::verify()
    })
}

#[test]
fn tasks_carry_their_realm_from_thread_to_thread() -> Result<()> {
    let (runtime, realm) = (tokio::runtime::Builder::new_multi_thread().worker_threads(3).build()?, Realm::new());
    let shared = realm.enter(|| diary(None))?;
    let write = |_| {
        let shared = shared.clone();
        runtime.spawn(realm.run(async move {
            for _ in 0..50 {
                let next = shared.next_broadcast(|diary| &mut diary.on_line);
                tokio::task::yield_now().await;
                shared.borrow().on_line.broadcast("line".into());
                let line = next.await?;
                shared.borrow_mut().lines.push(line);
            }
            Ok(())
        }))
    };
    [0; 4].map(write).into_iter().try_for_each(|task| runtime.block_on(task).unwrap())?;
    assert_eq!(realm.enter(|| shared.borrow().lines.len()), 200);
    Ok(())
}

#[uobject::test]
fn a_load_in_the_background_shares_nothing_with_the_game_thread() -> Result<()> {
    let (folder, package) = (tempfile::tempdir()?, create_package("/Game/Diaries")?);
    let (file, all) = (folder.path().join("Diaries.upkg"), (0..50).map(|_| diary(package)));
    let all = all.collect::<Result<Vec<_>>>()?;
    all.iter().for_each(|diary| diary.borrow_mut().lines.push(diary.path()));
    save_package(package, &file)?;
    Realm::new().enter(|| {
        let mut loading = load_package_in_background(&file)?;
        while loading.poll(Duration::ZERO)?.is_none() {
            new_object::<Diary>(None, Name::NONE, None)?.destroy()?;
        }
        assert_eq!(objects::<Diary>().filter(|diary| diary.borrow().lines == [diary.path()]).count(), 50);
        Ok(())
    })
}
