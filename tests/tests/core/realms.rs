//! Realms and threads.

use std::sync::Barrier;
use std::thread;

use uobject::ErrorKind::*;
use uobject::prelude::*;

use crate::support::*;

/// Logs what it finds in the current realm as it ends.
#[uclass]
struct Witness {
    realm: String,
}

impl Drop for Witness {
    fn drop(&mut self) {
        if !self.realm.is_empty() {
            log(format!("in its own realm: {}", self.realm == format!("{:?}", Realm::current())));
        }
    }
}

fn witness() -> Obj<Witness> {
    let witness = make::<Witness>(None, "Witness");
    witness.borrow_mut().realm = format!("{:?}", Realm::current());
    witness
}

fn on_another_thread<R: Send>(realm: &Realm, work: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| scope.spawn(|| realm.enter(work)).join().unwrap())
}

#[uobject::test]
fn a_test_starts_in_an_empty_realm_of_its_own() -> uobject::Result<()> {
    assert_ne!(&Realm::current(), Realm::global());
    assert_eq!(ObjectArray::count(), 0);
    create_package("/Game/Level").map(drop)
}

#[uobject::test]
#[should_panic = "never set"]
fn a_test_may_expect_a_panic() {
    Obj::<Rock>::default().borrow();
}

#[test]
fn entering_nests_and_a_panic_leaves_again() {
    let (a, b) = (Realm::new(), Realm::new());
    a.enter(|| {
        let rock = make::<Rock>(level(), "Rock");
        b.enter(|| {
            assert_eq!(find_by_path::<Rock>("/Game/Level.Rock"), None);
            a.enter(|| assert!(rock.is_alive()));
            assert_eq!(Realm::current(), b);
        });
        assert_eq!(panic_message(|| b.enter(|| -> u8 { panic!("inside") })), "inside");
        assert_eq!(Realm::current(), a);
    });
    on_another_thread(&b, || make::<Rock>(None, "Unlocked"));
}

#[uobject::test]
fn a_handle_from_another_realm_is_rejected() {
    let other = Realm::new();
    let (foreign, local) = (other.enter(|| make::<Lamp>(level(), "Lamp")), make::<Lamp>(level(), "Lamp"));
    assert!(foreign != local && !foreign.is_alive() && find_object::<Object>(foreign, "A").is_none());
    assert!(panic_message(|| foreign.borrow()).contains("another realm"));
    assert_refused(|| foreign.destroy(), WrongRealm, "`Realm::enter`");
    assert_refused(|| foreign.rename(None, "A"), WrongRealm, "another realm");
    assert_refused(|| local.rename(foreign, "A"), WrongRealm, "the outer");
    assert_refused(|| duplicate_object(foreign, None, "A"), WrongRealm, "another realm");
    assert_refused(|| local.set("next", foreign.upcast::<Object>()), WrongRealm, "another realm");
    local.borrow_mut().next = Some(foreign);
    local.add_to_root();
    collect_garbage().unwrap();
    assert_eq!(other.enter(|| foreign.path()), "/Game/Level.Lamp");
}

#[test]
fn dropping_a_realm_destroys_all_it_holds_once_its_last_guard_ends() {
    let realm = Realm::new();
    let guard = realm.enter(|| {
        witness().add_to_root();
        candle(None, "Wax").borrow()
    });
    assert_eq!(logged(|| drop(realm)), [""; 0]);
    assert_eq!(guard.label, "Wax");
    assert_eq!(logged(|| drop(guard)), ["in its own realm: true", "drop Wax"]);
}

#[test]
fn a_value_is_dropped_in_its_own_realm_wherever_its_guard_ends() {
    let realm = Realm::new();
    let guard = realm.enter(|| {
        let (witness, guard) = (witness(), find_object::<Witness>(None, "Witness").unwrap().borrow());
        witness.destroy().unwrap();
        guard
    });
    assert_eq!(logged(|| Realm::new().enter(|| drop(guard))), ["in its own realm: true"]);
}

#[test]
fn a_handle_from_a_dropped_realm_stays_dead_when_its_chunk_is_reused() {
    let fill = || (0..600).map(|_| make::<Rock>(None, Name::NONE)).collect::<Vec<_>>();
    let mut stale = Vec::new();
    for _ in 0..10 {
        Realm::new().enter(|| {
            let fresh = fill();
            assert!(stale.iter().all(|old: &Obj<Rock>| !old.is_alive() && old.try_borrow().is_err()));
            stale.extend(fresh);
        });
    }
}

#[test]
fn objects_made_off_the_game_thread_are_roots_until_cleared() {
    let realm = Realm::new();
    let recycled = realm.enter(|| make::<Lamp>(None, "Recycled"));
    let made = on_another_thread(&realm, || {
        assert_error(collect_garbage(), WrongThread, "claim");
        let new = make::<Lamp>(None, "New");
        [new, duplicate_object(new, None, "Duplicate").unwrap(), make::<Lamp>(None, recycled.name())]
    });
    realm.enter(|| {
        assert_eq!(collect_garbage().unwrap().freed, 0);
        assert_eq!(made.map(|lamp| lamp.flags()), [ObjectFlags::ASYNC; 3]);
        made.iter().for_each(Obj::clear_async);
        assert_eq!(collect_garbage().unwrap().freed, 3);
    });
}

#[test]
fn another_thread_can_claim_a_realm() {
    let realm = Realm::new();
    realm.enter(|| make::<Rock>(None, "First"));
    on_another_thread(&realm, || {
        realm.claim();
        assert!(make::<Rock>(None, "Second").flags().is_empty());
        assert_eq!(collect_garbage().unwrap().freed, 2);
    });
    realm.enter(|| assert_error(collect_garbage(), WrongThread, "claim"));
}

#[test]
fn threads_that_share_a_realm_lose_no_update() {
    let realm = Realm::new();
    let counter = realm.enter(|| make::<Rock>(None, "Counter"));
    let work = || {
        for _ in 0..500 {
            // The guard alone keeps the other threads out.
            let mut open = realm.enter(|| (make::<Lamp>(counter, Name::NONE), counter.borrow_mut()).1);
            open.mass += 1;
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
    realm.enter(|| {
        assert_eq!(counter.borrow().mass, 2000);
        assert!((0..2000).all(|number| find_object::<Lamp>(counter, format!("Lamp_{number}")).is_some()));
    });
}

/// What one of many tests in a suite might do. Number 13 panics.
fn play(number: u32, meet: impl Fn()) {
    Realm::new().enter(|| {
        let mut classes =
            [Lamp::static_class(), Spotlight::static_class(), Rock::static_class(), Candle::static_class()];
        fastrand::Rng::with_seed(number.into()).shuffle(&mut classes);
        classes.iter().for_each(|class| _ = class.default_object().unwrap());
        default_object::<Lamp>().borrow_mut().watts = number;
        let mut config = Config::new();
        config.add_text("Game.ini", format!("[/Script/core.Rock]\nmass={number}")).unwrap();
        set_config(config).unwrap();
        meet();
        let player = make::<Lamp>(level(), "Player");
        player.add_to_root();
        let _open = (number == 13).then(|| player.borrow_mut());
        assert_eq!(make::<Lamp>(level(), Name::NONE).name(), "Lamp_0");
        assert_eq!(collect_garbage().unwrap().freed, 1);
        assert_eq!((names(objects::<Lamp>()), player.borrow().watts), (vec!["Player".to_owned()], number));
        assert_eq!(make::<Rock>(None, "Rock").borrow().mass, number);
    });
}

#[test]
fn tests_see_nothing_of_each_other_in_parallel_or_on_one_thread() {
    let all_inside = Barrier::new(32);
    let in_parallel: Vec<_> = thread::scope(|scope| {
        let all_inside = &all_inside;
        let threads: Vec<_> =
            (0..32).map(|number| scope.spawn(move || play(number, || _ = all_inside.wait()))).collect();
        threads.into_iter().map(|thread| thread.join().is_ok()).collect()
    });
    let in_turn: Vec<_> = (0..32).map(|number| std::panic::catch_unwind(|| play(number, || ())).is_ok()).collect();
    let expected: Vec<_> = (0..32).map(|number| number != 13).collect();
    assert_eq!((&in_parallel, &in_turn), (&expected, &expected));
}

#[test]
fn order_and_generated_names_do_not_depend_on_other_realms() {
    let run = || {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let object = if rng.bool() {
                make::<Rock>(None, Name::NONE).upcast::<Object>()
            } else {
                make::<Lamp>(None, Name::NONE).upcast()
            };
            if rng.u8(..3) == 0 {
                object.destroy().unwrap();
            }
        }
        names(objects::<Object>())
    };
    let (first, second) = (Realm::new(), Realm::new());
    let expected = first.enter(run);
    assert_eq!(second.enter(run), expected);
    drop((first, second));
    assert_eq!(Realm::new().enter(run), expected);
}
