//! Async tasks in realms, and what they wait for.

use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::task::{Context, Poll, Wake, Waker};

use tokio::runtime::{Builder, Runtime};
use tokio::task::{LocalSet, yield_now};
use uobject::frame::{Director, Scheduler};
use uobject::package::load_package_in_background;
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::support::{kind_of, log, take_log};

#[uclass]
struct Bell {
    rings: Vec<String>,
    on_ring: Delegate<String>,
}

fn bell(name: &str) -> Obj<Bell> {
    new_object(None, name, None).unwrap()
}

fn next_ring(bell: Obj<Bell>) -> Polled<impl Future<Output = Result<String>>> {
    Polled::new(bell.next_broadcast(|bell| &mut bell.on_ring))
}

fn workers() -> Runtime {
    Builder::new_multi_thread().worker_threads(3).build().unwrap()
}

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

/// A future that is polled once, and again only if it has been woken, as by an executor.
struct Polled<F: Future> {
    future: Pin<Box<F>>,
    wakes: Arc<Wakes>,
    outcome: Option<F::Output>,
}

impl<T, F: Future<Output = Result<T>>> Polled<F> {
    fn new(future: F) -> Self {
        let mut polled = Polled { future: Box::pin(future), wakes: Arc::new(Wakes(1.into())), outcome: None };
        polled.is_ready();
        polled
    }

    fn is_ready(&mut self) -> bool {
        while self.outcome.is_none() && self.wakes.0.swap(0, SeqCst) > 0 {
            let waker = Waker::from(self.wakes.clone());
            if let Poll::Ready(outcome) = self.future.as_mut().poll(&mut Context::from_waker(&waker)) {
                self.outcome = Some(outcome);
            }
        }
        self.outcome.is_some()
    }

    #[track_caller]
    fn end(mut self) -> Result<T> {
        assert!(self.is_ready(), "it would hang");
        self.outcome.unwrap()
    }
}

#[test]
fn the_example_plays_its_matches() -> Result<()> {
    crate::matches::main()
}

#[test]
fn a_task_has_the_game_threads_rights_on_any_thread_and_leaves_them_where_they_were() -> Result<()> {
    let realm = Realm::new();
    let mut task = Polled::new(realm.run(async {
        let (kept, loose) = (bell("Kept").retain(), bell("Loose"));
        Director::next_frame().await?;
        assert_eq!(bell("Later").flags(), ObjectFlags::empty());
        collect_garbage()?;
        Ok((kept.path(), loose.try_borrow().unwrap_err().to_string()))
    }));
    std::thread::scope(|scope| {
        // The task's first poll did not make this test's thread the game thread.
        scope.spawn(|| realm.enter(|| Director::step(0.0).unwrap())).join().unwrap();
        assert!(scope.spawn(|| task.is_ready()).join().unwrap());
    });
    let (kept, loose) = task.end()?;
    assert_eq!(kept, "/Engine/Transient.Kept");
    assert!(loose.contains("Loose (Bell), is dead: it was collected"), "{loose}");
    assert_eq!(realm.enter(|| kind_of(collect_garbage())), Some(ErrorKind::WrongThread));
    assert_eq!(find_object::<Bell>(None, "Kept"), None);
    Ok(())
}

#[test]
fn tasks_that_visit_each_others_realms_lose_no_update_and_do_not_deadlock() {
    let (runtime, realms) = (workers(), [Realm::new(), Realm::new()]);
    let bells = realms.each_ref().map(|realm| realm.enter(|| bell("Bell").retain()));
    let visit = |home: usize| {
        let (abroad, own, other) = (realms[1 - home].clone(), *bells[home], *bells[1 - home]);
        runtime.spawn(realms[home].run(async move {
            for _ in 0..50 {
                abroad.run(async { other.try_borrow_mut().map(|mut bell| bell.rings.push("guest".into())) }).await?;
                own.borrow_mut().rings.push("host".into());
                yield_now().await;
            }
            Ok(())
        }))
    };
    [0, 1, 0, 1].map(visit).into_iter().for_each(|task| runtime.block_on(task).unwrap().unwrap());
    realms.iter().zip(&bells).for_each(|(realm, bell)| assert_eq!(realm.enter(|| bell.borrow().rings.len()), 200));
}

#[test]
fn a_task_yields_while_another_thread_has_its_realm() -> Result<()> {
    let (realm, meeting) = (Realm::new(), Barrier::new(2));
    let runtime = Builder::new_current_thread().build()?;
    std::thread::scope(|scope| {
        scope.spawn(|| realm.enter(|| [meeting.wait(), meeting.wait()]));
        meeting.wait();
        let task = runtime.spawn(realm.run(async { Ok(bell("Late").path()) }));
        runtime.block_on(async {
            yield_now().await;
            assert!(!task.is_finished());
            meeting.wait();
            task.await.unwrap().map(|path| assert_eq!(path, "/Engine/Transient.Late"))
        })
    })
}

#[test]
fn a_guard_across_an_await_is_an_error_that_says_where_it_was_taken() -> Result<()> {
    let (realm, runtime) = (Realm::new(), Builder::new_current_thread().build()?);
    let bell = realm.enter(|| bell("Bell"));
    let careless = move || async move {
        let _guard = bell.borrow_mut();
        pending::<Result<()>>().await
    };
    let local = LocalSet::new();
    let spawned = local.spawn_local(realm.run(careless()));
    let outside_any_task = || {
        let (_guard, frame) = realm.enter(|| (bell.borrow(), Director::next_frame()));
        runtime.block_on(frame)
    };
    for outcome in
        [runtime.block_on(realm.run(careless())), local.block_on(&runtime, spawned).unwrap(), outside_any_task()]
    {
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Borrowed);
        assert!(["`.await`", "Transient.Bell", file!()].iter().all(|part| error.message().contains(part)), "{error}");
    }
    let abroad = runtime.block_on(Realm::new().run(async {
        let _guard = realm.enter(|| bell.borrow());
        pending::<Result<()>>().await
    }));
    assert_eq!(kind_of(abroad), Some(ErrorKind::Borrowed));
    std::thread::spawn(move || realm.enter(|| bell.try_borrow_mut().map(drop))).join().unwrap()
}

#[uobject::test]
fn a_wait_gives_the_first_broadcast_since_it_was_made_even_the_senders_last() -> Result<()> {
    let bell = bell("Bell");
    let unpolled = bell.next_broadcast(|bell| &mut bell.on_ring);
    ["ding", "dong"].into_iter().for_each(|sound| bell.borrow().on_ring.broadcast(sound.into()));
    assert_eq!(Polled::new(unpolled).end()?, "ding");
    assert!(!bell.borrow().on_ring.has_listeners());

    let last = next_ring(bell);
    let guard = bell.borrow();
    guard.on_ring.broadcast("crack".into());
    bell.destroy()?;
    drop(guard);
    assert_eq!(last.end()?, "crack");
    Ok(())
}

#[uobject::test]
fn a_wait_on_an_object_fails_however_that_ends() -> Result<()> {
    let mut history = History::new();
    type Way<'a> = &'a mut dyn FnMut(Obj<Bell>) -> Result<()>;
    let mut ways: [(_, Way<'_>); _] = [
        (ErrorKind::Dead, &mut |bell| bell.destroy()),
        (ErrorKind::Dead, &mut |_| collect_garbage().map(drop)),
        (ErrorKind::Dead, &mut |bell| history.transact("Remove", || bell.destroy())),
        (ErrorKind::Cancelled, &mut |bell| new_object::<Bell>(None, bell.name(), None).map(drop)),
        (ErrorKind::Cancelled, &mut |bell| {
            Scheduler::unschedule_all(bell);
            bell.try_borrow_mut().map(|mut bell| bell.on_ring.clear())
        }),
    ];
    for (kind, end) in &mut ways {
        let bell = bell("Bell");
        let (mut ring, mut timer) = (next_ring(bell), Polled::new(Scheduler::sleep(bell, 1.0)));
        assert!(!ring.is_ready() && !timer.is_ready());
        end(bell)?;
        for error in [ring.end().unwrap_err(), timer.end().unwrap_err()] {
            assert!(error.kind() == *kind && error.message().contains("Transient.Bell"), "{kind:?}: {error}");
        }
    }
    assert_eq!(kind_of(next_ring(Obj::default()).end()), Some(ErrorKind::Dead));
    assert_eq!(kind_of(Polled::new(Scheduler::sleep(None, -1.0)).end()), Some(ErrorKind::OutOfRange));
    Ok(())
}

#[test]
fn the_end_of_a_realm_ends_its_waits_and_its_tasks() {
    let realm = Realm::new();
    let (ring, frame, timer) = realm.enter(|| {
        (next_ring(bell("Bell")), Polled::new(Director::next_frame()), Polled::new(Scheduler::sleep(None, 1.0)))
    });
    let (idle, unstarted) = (Polled::new(realm.run(pending::<Result<()>>())), realm.run(async { Ok(()) }));
    drop(realm);
    let ends = [ring.end().map(drop), frame.end(), timer.end(), idle.end(), Polled::new(unstarted).end()];
    assert_eq!(ends.map(kind_of), [Some(ErrorKind::Dead); 5]);
}

#[test]
fn busy_tasks_do_not_keep_their_realm_alive() {
    let (runtime, realm) = (workers(), Realm::new());
    let spin = || async {
        loop {
            // The others queue for the lock meanwhile.
            std::thread::sleep(std::time::Duration::from_micros(200));
            Director::step(0.0)?;
            yield_now().await;
        }
    };
    let tasks = [(); 3].map(|()| runtime.spawn(realm.run::<(), _>(spin())));
    runtime.block_on(realm.run(async { Director::next_frame().await })).unwrap();
    drop(realm);
    assert_eq!(tasks.map(|task| kind_of(runtime.block_on(task).unwrap())), [Some(ErrorKind::Dead); 3]);
}

#[uobject::test]
fn a_sleep_counts_the_time_of_its_target_and_no_undo_takes_it_away() -> Result<()> {
    let (bell, mut history) = (bell("Bell"), History::new());
    let mut sleeps = history.transact("Wait", || {
        bell.borrow_mut().rings.push("edit".into());
        Result::<_>::Ok([Scheduler::sleep(None, 2.0), Scheduler::sleep(bell, 2.0)].map(Polled::new))
    })?;
    history.undo()?;
    let mut frame = |delta| Director::step(delta).map(|_| sleeps.each_mut().map(Polled::is_ready));
    assert_eq!([frame(0.0)?, frame(1.0)?], [[false; 2]; 2]);
    Scheduler::pause(bell);
    assert_eq!(frame(1.0)?, [true, false]);
    Scheduler::resume(bell);
    assert_eq!(frame(1.0)?, [true, true]);
    sleeps.into_iter().try_for_each(Polled::end)
}

#[uobject::test]
fn a_restore_cancels_the_waits_that_were_made_since_and_no_others() -> Result<()> {
    let bell = bell("Bell");
    let waits = || (next_ring(bell), Polled::new(Scheduler::sleep(bell, 0.0)));
    let (early_ring, early_timer) = waits();
    let checkpoint = uobject::Checkpoint::take()?;
    let (late_ring, late_timer) = waits();
    checkpoint.restore()?;
    assert_eq!([kind_of(late_ring.end()), kind_of(late_timer.end())], [Some(ErrorKind::Cancelled); 2]);

    let (last_ring, _) = waits();
    drop(checkpoint);
    bell.borrow().on_ring.broadcast("ding".into());
    (0..2).try_for_each(|_| Director::step(0.1).map(drop))?;
    assert_eq!([early_ring.end()?, last_ring.end()?], ["ding"; 2]);
    early_timer.end()
}

#[uobject::test]
fn the_next_frame_comes_while_paused_but_not_after_the_directors_end() -> Result<()> {
    Director::pause();
    let (mut frame, timer) = (Polled::new(Director::next_frame()), Polled::new(Scheduler::sleep(None, 0.0)));
    assert!(!frame.is_ready());
    Director::step(1.0)?;
    frame.end()?;
    let frame = Polled::new(Director::next_frame());
    Director::end();
    Director::step(1.0)?;
    assert_eq!([frame.end(), timer.end()].map(kind_of), [Some(ErrorKind::Cancelled); 2]);
    Ok(())
}

#[test]
fn a_dropped_task_cleans_up_inside_its_realm() {
    struct Farewell(Obj<Bell>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            log(self.0.path());
        }
    }
    let realm = Realm::new();
    let bell = realm.enter(|| bell("Bell"));
    let task = Polled::new(realm.run(async {
        let _held = (Farewell(bell), bell.retain(), Scheduler::sleep(bell, 1.0));
        bell.next_broadcast(|bell| &mut bell.on_ring).await
    }));
    let traces =
        || (bell.ref_count(), bell.borrow().on_ring.has_listeners(), Scheduler::is_scheduled(bell, "(sleep 0)"));
    assert_eq!(realm.enter(traces), (1, true, true));
    drop(task);
    assert_eq!(realm.enter(traces), (0, false, false));
    assert_eq!(take_log(), ["/Engine/Transient.Bell"]);
}

#[test]
fn a_task_awaits_a_load_and_a_dropped_one_leaves_nothing() -> Result<()> {
    let (folder, runtime, realm) = (tempfile::tempdir()?, workers(), Realm::new());
    let file = folder.path().join("Tower.upkg");
    Realm::new().enter(|| {
        let tower = create_package("/Game/Tower")?;
        for number in 0..2000 {
            new_object::<Bell>(tower, format!("Bell{number}"), None)?.borrow_mut().rings.push(format!("ring {number}"));
        }
        save_package(tower, &file)
    })?;

    let mut abandoned = realm.enter(|| load_package_in_background(&file))?.into_future();
    runtime.block_on(poll_fn(|context| {
        assert!(abandoned.as_mut().poll(context).is_pending());
        if realm.enter(|| find_by_path::<Package>("/Game/Tower")).is_some() { Poll::Ready(()) } else { Poll::Pending }
    }));
    drop(abandoned);
    assert_eq!(realm.enter(|| find_by_path::<Package>("/Game/Tower")), None);

    let task = runtime.spawn(realm.run(async move {
        let missing = load_package_in_background(file.with_extension("gone"))?.await.unwrap_err();
        assert!(missing.to_string().contains("Tower.gone"), "{missing}");
        let loaded = load_package_in_background(file)?.await?;
        collect_garbage()?;
        find_object::<Bell>(loaded.package(), "Bell1999").unwrap().get::<String>("rings[0]")
    }));
    assert_eq!(runtime.block_on(task).unwrap()?, "ring 1999");
    Ok(())
}
