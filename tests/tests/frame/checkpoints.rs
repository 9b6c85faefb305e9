//! What a checkpoint brings back, and how it gets on with histories, packages and observers.

use std::cell::Cell;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use uobject::edit::{History, atomically};
use uobject::frame::{Scheduler, Timer};
use uobject::package::{load_package, save_package, unload_package};
use uobject::prelude::*;
use uobject::{
    Attachment, ChangeCause, ChangeCursor, Checkpoint, Delegate, ErrorKind, Event, Events, ObjectArray, Result,
    Reversible, add_listener, checksum, record,
};

#[uclass]
struct Hero {
    health: u32,
    bag: Vec<String>,
    #[uproperty(transient)]
    heat: u8,
    pet: Option<Strong<Hero>>,
    on_hit: Delegate<u32>,
    alarms: Vec<Delegate<u32>>,
    #[uproperty(skip)]
    texture: Arc<()>,
}

fn hero(name: &str) -> Result<Obj<Hero>> {
    new_object(create_package("/Game/Inn")?, name, None)
}

fn adder(total: &Arc<AtomicU32>) -> impl Fn(&u32) + Send + Sync + 'static {
    let total = total.clone();
    move |amount| _ = total.fetch_add(*amount, Relaxed)
}

#[uobject::test]
fn values_names_handles_and_roots_come_back_again_and_again() -> Result<()> {
    let (ann, bob) = (hero("Ann")?, hero("Bob")?);
    ann.add_to_root();
    bob.borrow_mut().bag.push("rope".into());
    let (sum, checkpoint, mut dead) = (checksum()?, Checkpoint::take()?, Vec::new());
    for _ in 0..3 {
        ann.borrow_mut().heat = 9;
        ann.remove_from_root();
        bob.rename(ann, "Page")?;
        collect_garbage()?;
        let new = new_object::<Hero>(None, Name::NONE, None)?;
        assert!(new.name() == "Hero_0" && !bob.is_alive() && !dead.iter().any(Obj::is_alive));
        dead.push(new);
        checkpoint.restore()?;
        ObjectArray::verify()?;
        assert_eq!((checksum()?, find_by_path("/Game/Inn.Bob"), new.is_alive()), (sum, Some(bob), false));
    }
    collect_garbage()?;
    assert!(ann.is_alive() && !bob.is_alive());
    Ok(())
}

#[uobject::test]
fn restoring_ends_later_checkpoints_and_dropping_one_spares_the_others() -> Result<()> {
    let ann = hero("Ann")?;
    let take = |health| {
        ann.borrow_mut().health = health;
        Checkpoint::take().unwrap()
    };
    let [first, second, third, fourth] = [1, 2, 3, 4].map(take);
    drop(second);
    third.restore()?;
    assert_eq!(fourth.restore().unwrap_err().kind(), ErrorKind::Dead);
    assert_eq!(ann.borrow().health, 3);
    first.restore()?;
    assert_eq!(ann.borrow().health, 1);
    assert_eq!(Realm::new().enter(|| first.restore()).unwrap_err().kind(), ErrorKind::WrongRealm);
    Ok(())
}

#[uobject::test]
fn it_is_refused_while_the_realm_is_not_whole() -> Result<()> {
    let (ann, checkpoint, mut history) = (hero("Ann")?, Checkpoint::take()?, History::new());
    let kinds = || [Checkpoint::take().err(), checkpoint.restore().err()].map(|error| error.map(|error| error.kind()));
    ann.borrow_mut().health = 5;
    assert_eq!((ann.borrow(), kinds()).1, [None, Some(ErrorKind::Borrowed)]);
    assert_eq!((ann.borrow_mut(), kinds()).1, [Some(ErrorKind::Borrowed); 2]);
    history.begin("Drag")?;
    assert_eq!(kinds(), [Some(ErrorKind::NotAllowed); 2]);
    assert_eq!(ann.borrow().health, 5);
    Ok(())
}

#[uobject::test]
fn counts_in_properties_come_back_and_those_outside_stay_as_they_are() -> Result<()> {
    let (ann, pet) = (hero("Ann")?, create::<Hero>()?);
    ann.borrow_mut().pet = Some(pet.retain());
    uobject::drain_autorelease_pool();
    let (early, checkpoint) = (pet.retain(), Checkpoint::take()?);
    ann.borrow_mut().health = 1;
    assert_eq!(pet.ref_count(), 2);
    drop(early);
    ann.destroy()?;
    assert!(!pet.is_alive(), "a checkpoint holds no count");
    checkpoint.restore()?;
    assert_eq!(pet.ref_count(), 1);

    let late = pet.retain();
    pet.destroy()?;
    let later = late.clone();
    checkpoint.restore()?;
    assert_eq!(pet.ref_count(), 3);
    drop((late, later, checkpoint));
    ann.borrow_mut().pet = None;
    assert!(!pet.is_alive());
    Ok(())
}

#[test]
fn an_ended_value_is_kept_whole_until_no_checkpoint_needs_it() -> Result<()> {
    let (realm, texture) = (Realm::new(), Arc::new(()));
    let spawn = || hero("Ann").inspect(|ann| ann.borrow_mut().texture = texture.clone());
    let checkpoint = realm.enter(|| {
        let (ann, checkpoint) = (spawn()?, Checkpoint::take()?);
        ann.destroy()?;
        checkpoint.restore()?;
        assert!(Arc::ptr_eq(&ann.borrow().texture, &texture));
        ann.destroy()?;
        for _ in 0..3 {
            let (_passing, _later) = (spawn()?, Checkpoint::take()?);
            _passing.destroy()?;
        }
        Result::<_>::Ok(checkpoint)
    })?;
    assert_eq!(Arc::strong_count(&texture), 2);
    drop(checkpoint);
    assert_eq!(realm.enter(|| Arc::strong_count(&texture)), 1);

    let _outlives_it =
        realm.enter(|| spawn().and_then(|ann| Checkpoint::take().inspect(|_| ann.destroy().unwrap())))?;
    drop(realm);
    assert_eq!(Arc::strong_count(&texture), 1);
    Ok(())
}

#[uobject::test]
fn closures_and_queued_broadcasts_come_back() -> Result<()> {
    let (ann, total) = (hero("Ann")?, Arc::default());
    let subscription = ann.borrow_mut().on_hit.subscribe(adder(&total));
    let guard = ann.borrow();
    guard.on_hit.broadcast(1);
    let checkpoint = Checkpoint::take()?;
    drop(guard);
    ann.borrow_mut().on_hit.unsubscribe(subscription);
    ann.borrow_mut().on_hit.subscribe(|_| panic!("it was subscribed after the checkpoint"));
    checkpoint.restore()?;
    ann.borrow().on_hit.broadcast(10);
    assert_eq!(total.load(Relaxed), 12);
    Ok(())
}

#[uobject::test]
fn recycling_calls_off_the_broadcasts_of_its_object_unless_that_is_rolled_back() -> Result<()> {
    let (bystander, total) = (hero("Bob")?, Arc::default());
    bystander.borrow_mut().on_hit.subscribe(adder(&total));
    for (is_rolled_back, expected) in [(false, 100), (true, 211)] {
        let (ann, guard) = (hero("Ann")?, bystander.borrow());
        let mut value = ann.borrow_mut();
        value.alarms.push(Delegate::default());
        value.on_hit.subscribe(adder(&total));
        value.alarms[0].subscribe(adder(&total));
        value.on_hit.broadcast(1);
        value.alarms[0].broadcast(10);
        guard.on_hit.broadcast(100);
        drop(value);
        let recycle = || hero("Ann").and_then(|_| if is_rolled_back { hero("no name!") } else { Ok(ann) });
        assert_eq!(atomically(recycle).is_err(), is_rolled_back);
        drop(guard);
        assert_eq!(total.load(Relaxed), expected);
    }
    Ok(())
}

#[uobject::test]
fn cursors_and_listeners_hear_what_differs() -> Result<()> {
    let [ann, bob, cat, dan] = ["Ann", "Bob", "Cat", "Dan"].map(|name| hero(name).unwrap());
    let (mut cursor, checkpoint) = (ChangeCursor::of::<Hero>(), Checkpoint::take()?);
    ann.borrow_mut().bag.push("rope".into());
    bob.rename(bob.outer(), "Robert")?;
    cat.destroy()?;
    let (eve, heard) = (hero("Eve")?, Arc::new(Mutex::new(Vec::new())));
    hero("Fay")?.destroy()?;
    cursor.read()?;
    let log = heard.clone();
    add_listener(Events::all() - Events::ABOUT_TO_CHANGE, move |event| {
        log.lock().unwrap().push(match event {
            Event::Changed(change) => format!("{} {}", change.property.name(), change.cause == ChangeCause::Restore),
            Event::Renamed { old_name, .. } => format!("was {old_name}"),
            Event::Destroyed { name, .. } => format!("lost {name}"),
            other => format!("got {}", other.object().name()),
        });
    });
    checkpoint.restore()?;
    assert_eq!(*heard.lock().unwrap(), ["lost Eve", "was Robert", "got Cat", "bag true"]);
    let touched = cursor.read()?;
    let of =
        |hero: Obj<Hero>| touched.iter().find(|touched| touched.object == hero.erase()).map(|touched| touched.events);
    let expected = [Events::CHANGED, Events::RENAMED, Events::CREATED, Events::DESTROYED].map(Some);
    assert_eq!(([ann, bob, cat, eve].map(of), of(dan)), (expected, None));
    cat.borrow_mut().health = 1;
    assert_eq!(cursor.read()?.len(), 1);
    Ok(())
}

#[uobject::test]
fn attachments_and_recorded_state_come_back_also_across_an_undo() -> Result<()> {
    struct Light(Arc<AtomicU32>);
    impl Attachment for Light {
        fn moved(&self, _: Obj<Object>, is_attached: bool) {
            self.0.store(is_attached.into(), Relaxed);
        }
    }
    struct Score(Arc<AtomicU32>, u32);
    impl Reversible for Score {
        fn exchange(&mut self) {
            self.1 = self.0.swap(self.1, Relaxed);
        }
    }
    let ([old, new, score], mut history) = ([(); 3].map(|()| Arc::<AtomicU32>::default()), History::new());
    let add = |points| -> Result<()> {
        let before = score.fetch_add(points, Relaxed);
        record(|| Score(score.clone(), before));
        Ok(())
    };
    let (ann, bob) = (hero("Ann")?, hero("Bob")?);
    ann.attach(Light(old.clone()))?;
    history.transact("Score", || add(1))?;
    let checkpoint = Checkpoint::take()?;
    history.undo()?;
    add(10)?;
    ann.destroy()?;
    bob.attach(Light(new.clone()))?;
    checkpoint.restore()?;
    assert_eq!([&old, &new, &score].map(|number| number.load(Relaxed)), [1, 0, 1]);
    assert!(ann.attachment::<Light>().is_some() && bob.attachment::<Light>().is_none());
    Ok(())
}

#[uobject::test]
fn a_history_keeps_the_steps_from_before_and_loses_those_since() -> Result<()> {
    let (ann, bob, mut history) = (hero("Ann")?, hero("Bob")?, History::new());
    history.transact("Pack", || ann.edit_text("bag", "(rope)"))?;
    history.transact("Dismiss", || bob.destroy())?;
    history.mark_saved();
    let checkpoint = Checkpoint::take()?;
    history.transact("Leave", || ann.destroy())?;
    checkpoint.restore()?;
    assert_eq!((history.undo_steps().len(), history.is_dirty(), ann.is_alive()), (2, false, true));
    assert!(history.undo()? && bob.is_alive());

    checkpoint.restore()?;
    assert_eq!((history.undo_steps().len(), history.redo_steps().len(), history.is_dirty()), (1, 0, false));
    assert!(history.undo()? && ann.borrow().bag.is_empty() && !bob.is_alive() && history.is_dirty());
    ObjectArray::verify()
}

#[uobject::test]
fn a_tombstone_from_after_the_checkpoint_holds_nothing() -> Result<()> {
    let (ann, checkpoint) = (hero("Ann")?, Checkpoint::take()?);
    let mut stale = ann.bury("first")?;
    checkpoint.restore()?;
    let mut fresh = ann.bury("second")?;
    assert_eq!(stale.revive().unwrap_err().kind(), ErrorKind::Dead);
    drop(stale);
    fresh.revive()
}

#[uobject::test]
fn a_package_is_dirty_just_when_its_file_differs() -> Result<()> {
    let (folder, ann) = (tempfile::tempdir()?, hero("Ann")?);
    let (file, inn) = (folder.path().join("inn.json"), ann.package().unwrap());
    save_package(inn, &file)?;
    let checkpoint = Checkpoint::take()?;
    ann.edit("health", 7)?;
    unload_package(inn)?;
    let reloaded = load_package(&file)?.package();
    checkpoint.restore()?;
    assert_eq!((reloaded.is_alive(), ann.borrow().health, inn.is_dirty()), (false, 0, false));
    let saved = std::fs::read(&file)?;
    save_package(inn, &file)?;
    assert_eq!(std::fs::read(&file)?, saved, "its objects are still those that the file has");

    ann.borrow_mut().health = 8;
    save_package(inn, &file)?;
    for _ in 0..2 {
        checkpoint.restore()?;
        assert!(inn.is_dirty());
    }
    save_package(inn, &file)?;
    assert!(!inn.is_dirty() && inn.file().is_some());
    Ok(())
}

#[uobject::test]
fn a_dead_handle_that_may_return_takes_no_other_class() -> Result<()> {
    use uobject::reflect::{Scalar, Value};
    let (ann, checkpoint) = (hero("Ann")?, Checkpoint::take()?);
    ann.destroy()?;
    let (mut node, mut hero) = (Obj::<uobject::frame::Node>::default(), Obj::<Hero>::default());
    drop(<dyn Value>::set_scalar(&mut node, Scalar::Object(ann.erase())));
    <dyn Value>::set_scalar(&mut hero, Scalar::Object(ann.erase()))?;
    checkpoint.restore()?;
    assert!(!node.is_alive() && hero.is_alive());
    Ok(())
}

/// Its `Clone` runs `ON_CLONE`, once.
#[ustruct]
struct Trap(u8);

thread_local!(static ON_CLONE: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) });

impl Clone for Trap {
    fn clone(&self) -> Trap {
        ON_CLONE.take().into_iter().for_each(|act| act());
        Trap(self.0)
    }
}

#[uclass]
struct Vault {
    traps: Vec<Trap>,
    key: Option<Obj<Hero>>,
}

fn vault() -> Result<Obj<Vault>> {
    let vault = new_object::<Vault>(None, "Vault", None)?;
    vault.borrow_mut().traps.push(Trap(1));
    Ok(vault)
}

#[uobject::test]
fn a_clone_that_panics_as_an_object_is_recycled_leaves_it_whole() -> Result<()> {
    let (vault, _checkpoint) = (vault()?, Checkpoint::take()?);
    ON_CLONE.set(Some(Box::new(|| panic!("no copies"))));
    assert!(catch_unwind(|| new_object::<Vault>(None, "Vault", None)).is_err());
    assert_eq!((objects::<Vault>().count(), vault.borrow().traps.len()), (1, 1));
    ObjectArray::verify()
}

#[test]
fn the_collector_hears_of_what_a_clone_does_while_a_checkpoint_copies() -> Result<()> {
    for steps in 0..12 {
        Realm::new().enter(|| {
            let (vault, holder) = (vault()?, new_object::<Vault>(None, "Holder", None)?);
            [vault, holder].iter().for_each(Obj::add_to_root);
            // So that marking takes several steps.
            let kept = (0..2000).map(|_| new_object::<Vault>(None, Name::NONE, None).map(|it| it.retain()));
            let _kept = kept.collect::<Result<Vec<_>>>()?;
            let _checkpoint = Checkpoint::take()?;
            (0..steps).try_for_each(|_| collect_step(Duration::ZERO).map(drop))?;
            ON_CLONE.set(Some(Box::new(move || holder.borrow_mut().key = hero("Ann").ok())));
            vault.borrow_mut().traps.clear();
            collect_garbage()?;
            assert_eq!(holder.borrow().key.map(|key| key.path()).as_deref(), Some("/Game/Inn.Ann"));
            ObjectArray::verify()
        })?;
    }
    Ok(())
}

#[uclass]
struct Signpost {
    to: Obj<Object>,
}

#[uobject::test]
fn a_reference_to_what_is_buried_again_forgets_that_its_target_was_unloaded() -> uobject::Result<()> {
    let level = create_package("/Game/Level")?;
    let (sign, inn) = (new_object::<Signpost>(None, "Sign", None)?, new_object::<Signpost>(level, "Inn", None)?);
    let mut tombstone = sign.set("to", inn).and(inn.bury("test"))?;
    let checkpoint = uobject::Checkpoint::take()?;
    tombstone.revive().and(uobject::package::unload_package(level))?;
    checkpoint.restore()?;
    assert_eq!(sign.get_text("to")?, "None");
    Ok(())
}

#[uobject::test]
fn what_only_a_buried_object_counted_comes_back_though_the_tombstone_is_gone() -> Result<()> {
    let (ann, pet) = (hero("Ann")?, create::<Hero>()?);
    ann.borrow_mut().pet = Some(pet.retain());
    uobject::drain_autorelease_pool();
    let tombstone = ann.bury("test")?;
    let (sum, checkpoint) = (checksum()?, Checkpoint::take()?);
    drop(tombstone);
    for _ in 0..2 {
        assert!(!pet.is_alive());
        checkpoint.restore()?;
        assert_eq!((checksum()?, pet.ref_count()), (sum, 0));
        collect_garbage()?;
    }
    ObjectArray::verify()
}

#[uobject::test]
fn a_counted_object_stays_though_its_last_count_is_in_a_timer_that_the_restore_ends() -> Result<()> {
    let (ann, pet) = (hero("Ann")?, create::<Hero>()?);
    let count = pet.retain();
    uobject::drain_autorelease_pool();
    let checkpoint = Checkpoint::take()?;
    Scheduler::schedule(ann, "feed", Timer::every(1.0), move |_, _| count.borrow_mut().health += 1)?;
    checkpoint.restore()?;
    assert_eq!((pet.is_alive(), pet.ref_count()), (true, 0));
    Ok(())
}

#[uobject::test]
fn a_cursor_has_all_of_a_restore_before_the_first_listener_runs() -> Result<()> {
    let both = [hero("Ann")?, hero("Bob")?];
    let checkpoint = Checkpoint::take()?;
    both.iter().try_for_each(Obj::destroy)?;
    let reads = std::sync::Arc::new(std::sync::Mutex::new((uobject::ChangeCursor::of::<Hero>(), Vec::new())));
    let in_listener = reads.clone();
    uobject::add_listener(uobject::Events::CREATED, move |_| {
        let (cursor, counts) = &mut *in_listener.lock().unwrap();
        counts.push(cursor.read().unwrap().len());
    });
    checkpoint.restore()?;
    assert_eq!(reads.lock().unwrap().1, [2, 0]);
    Ok(())
}

#[uobject::test]
fn an_object_that_was_condemned_during_a_load_comes_back_with_its_reference_to_an_unloaded_one() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (level, file) = (create_package("/Game/Level")?, folder.path().join("level.uobj"));
    save_package(level, &file)?;
    // The sweep is busy with these for a while.
    (0..2000).try_for_each(|number| hero(&format!("Guest_{number}")).map(drop))?;
    let holder = new_object::<Signpost>(None, "Holder", None)?;
    holder.set("to", new_object::<Signpost>(level, "Inn", None)?)?;
    unload_package(level)?;

    let checkpoint = Checkpoint::take()?;
    while holder.is_alive() {
        collect_step(Duration::ZERO)?;
    }
    drop(load_package(&file)?);
    checkpoint.restore()?;
    assert_eq!(holder.get_text("to")?, "/Game/Level.Inn");
    Ok(())
}

#[uobject::test]
fn an_object_is_found_by_its_name_after_a_restore_into_a_sweep_and_one_to_before_it() -> Result<()> {
    let heroes = Vec::from_iter((0..600).map(|number| hero(&format!("Guest_{number}")).unwrap()));
    let before = Checkpoint::take()?;
    while heroes[0].is_alive() {
        collect_step(Duration::ZERO)?;
    }
    let within = Checkpoint::take()?;
    collect_garbage()?;
    within.restore().and(before.restore())?;
    assert!(heroes.iter().all(|&hero| find_by_path(&hero.path()) == Some(hero)));
    Ok(())
}

#[uobject::test]
fn no_checkpoint_is_taken_halfway_through_a_change_that_a_borrow_holds_up() -> Result<()> {
    #[uclass]
    struct Map {
        marks: u32,
        soft: uobject::Soft<Hero>,
        hard: Obj<Hero>,
    }
    let (folder, ann) = (tempfile::tempdir().unwrap(), hero("Ann")?);
    let (file, map) = (folder.path().join("Inn.json"), new_object::<Map>(None, "Map", None)?);
    map.set_text("soft", "/Game/Inn.Ann").and(map.set("hard", ann))?;
    let refuses_until_the_end_of = |guard| {
        assert_eq!(Checkpoint::take().unwrap_err().kind(), ErrorKind::Borrowed);
        drop(guard);
        Checkpoint::take().map(drop)
    };

    let guard = map.borrow();
    ann.rename(ann.outer(), "Anna")?;
    refuses_until_the_end_of(Some(guard))?;
    assert_eq!(map.get_text("soft")?, "/Game/Inn.Anna");

    save_package(ann.package().unwrap(), &file)?;
    unload_package(ann.package().unwrap())?;
    let (guard, _loaded) = (map.borrow(), load_package(&file)?);
    refuses_until_the_end_of(Some(guard))?;
    assert!(map.borrow().hard.is_alive());

    let mut guard = None;
    atomically(|| map.set("marks", 1u32).map(|()| guard = Some(map.borrow())).and(map.set("marks", 2u32))).unwrap_err();
    refuses_until_the_end_of(guard)?;
    assert_eq!(map.borrow().marks, 0);
    Ok(())
}
