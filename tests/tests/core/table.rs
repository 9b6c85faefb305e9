//! Finding, listing, renaming and destroying.

use uobject::prelude::*;
use uobject::{Error, ErrorKind::*};

use crate::support::*;

#[uclass]
struct Chandelier {
    #[uproperty(subobject)]
    bulb: Obj<Lamp>,
}

#[uobject::test]
fn paths_lead_back_to_their_objects() {
    let boss = make::<Rock>(level(), "Boss");
    let socket = make::<Spotlight>(make::<Rock>(boss, "Mesh"), "Socket");
    assert_eq!(socket.path(), "/Game/Level.Boss:Mesh.Socket");
    for path in ["/Game/Level.Boss:Mesh.Socket", "/game/level.boss.mesh:socket"] {
        assert_eq!(find_by_path::<Lamp>(path), Some(socket.upcast()));
    }
    for path in [
        "",
        "None",
        ".",
        "Boss",
        "/Game",
        "/Game/Level.",
        "/Game/Level..Boss",
        "/Game/Level.Mesh",
        "/Game/Level.Boss_0",
    ] {
        assert_eq!(find_by_path::<Object>(path), None, "{path}");
    }
    assert_eq!((find_by_path::<Lamp>("/Game/Level.Boss"), find_object::<Lamp>(level(), "Boss")), (None, None));
    assert_eq!((find_object::<Rock>(None, "Boss"), find_object::<Rock>(level(), Name::NONE)), (None, None));
    assert_eq!((socket.package(), boss.outer(), level().outer()), (Some(level()), Some(level().upcast()), None));
}

#[uobject::test]
fn loops_include_subclasses_and_leave_out_default_objects_and_their_parts() {
    make::<Lamp>(None, "Lamp");
    make::<Spotlight>(None, "Spot");
    make::<Chandelier>(None, "Chandelier");
    let expected = ["Lamp", "bulb", "Spot"];
    assert_eq!(names(objects::<Lamp>()), expected);
    assert_eq!(names(Lamp::static_class().objects()), expected);
    for_each_mut::<Lamp>(|_, lamp| lamp.watts += 1);
    let mut seen = Vec::new();
    for_each::<Lamp>(|lamp, value| seen.push(format!("{} {}", lamp.name(), value.watts)));
    assert_eq!(seen, ["Lamp 61", "bulb 61", "Spot 501"]);
    assert_eq!(default_object::<Lamp>().borrow().watts, 60);
    assert_eq!(
        [Lamp::static_class(), Spotlight::static_class(), Rock::static_class()].map(Class::object_count),
        [2, 1, 0]
    );
}

#[uobject::test]
fn loops_visit_what_existed_and_is_still_alive() {
    type Loop = fn(&mut dyn FnMut(Obj<Rock>));
    let loops: [Loop; 3] = [
        |visit| objects::<Rock>().for_each(visit),
        |visit| for_each::<Rock>(|rock, _| visit(rock)),
        |visit| for_each_mut::<Rock>(|rock, _| visit(rock)),
    ];
    for run in loops {
        Realm::new().enter(|| {
            let rocks: Vec<_> = (0..600).map(|_| make::<Rock>(None, Name::NONE)).collect();
            let mut seen = Vec::new();
            run(&mut |rock| {
                // The newcomers take the slots of the next rock and, one turn later, of this one.
                rocks[seen.len() * 2 + 1].destroy().unwrap();
                rock.destroy().unwrap();
                make::<Rock>(None, Name::NONE);
                make::<Rock>(None, Name::NONE);
                seen.push(rock);
            });
            assert_eq!(seen, rocks.iter().step_by(2).copied().collect::<Vec<_>>());
            assert_eq!(objects::<Rock>().count(), 600);
        });
    }
}

#[uobject::test]
fn a_loop_visits_what_comes_back_before_its_turn() {
    let [first, _, last] = ["A", "B", "C"].map(|name| make::<Rock>(None, name));
    let mut older = make::<Rock>(None, "D").bury("before").unwrap();
    let (mut seen, mut seen_inside) = (Vec::new(), Vec::new());
    for_each::<Rock>(|rock, _| {
        seen.push(rock);
        if rock == first {
            older.revive().unwrap();
            make::<Rock>(None, "E").bury("new").unwrap().revive().unwrap();
            let mut tombstone = last.bury("meanwhile").unwrap();
            for_each::<Rock>(|rock, _| {
                seen_inside.push(rock);
                if rock == first {
                    tombstone.revive().unwrap();
                    last.bury("again").unwrap().revive().unwrap();
                }
            });
        }
    });
    assert_eq!(names(seen.into_iter()), ["A", "B", "C"]);
    assert_eq!(names(seen_inside.into_iter()), ["A", "B", "D", "E"]);
}

#[uobject::test]
fn a_loop_visits_what_a_failed_transaction_destroyed() {
    let rocks = ["A", "B", "C"].map(|name| make::<Rock>(None, name));
    let (mut history, mut seen) = (History::new(), Vec::new());
    for_each::<Rock>(|rock, _| {
        seen.push(rock);
        let failure = history.transact("Crush", || rocks[2].destroy().and(Err::<(), _>(Error::other("too hard"))));
        assert_error(failure, Other, "too hard");
    });
    assert_eq!(seen, rocks);
}

#[uobject::test]
fn a_try_loop_stops_at_a_conflict_or_an_error() {
    let [_, second, _] = ["A", "B", "C"].map(|name| make::<Rock>(None, name));
    let mut visits = 0;
    let open = second.borrow();
    assert_error(try_for_each_mut::<Rock>(|_, _| visits += 1), Borrowed, "/Engine/Transient.B");
    drop(open);
    let stop = try_for_each::<Rock>(|rock, _| {
        visits += 10;
        if rock == second { Err(Error::other("enough")) } else { Ok(()) }
    });
    assert_error(stop, Other, "enough");
    assert_eq!(visits, 21);
}

#[uobject::test]
fn inner_objects_are_listed_oldest_first() {
    let [a, b, _] = ["A", "B", "C"].map(|name| make::<Rock>(level(), name));
    make::<Lamp>(a, "A1");
    b.destroy().unwrap();
    make::<Rock>(level(), "D");
    assert_eq!(names(level().inner_objects()), ["A", "C", "D"]);
    assert_eq!(names(level().nested_objects()), ["A", "A1", "C", "D"]);
}

#[uobject::test]
fn the_array_shows_every_item_and_filters_by_flags() {
    let (chandelier, rooted) = (make::<Chandelier>(level(), "Chandelier"), make::<Rock>(level(), "Rooted"));
    rooted.add_to_root();
    chandelier.set_flags(ObjectFlags::TRANSIENT, true).unwrap();
    assert_error(
        chandelier.set_flags(ObjectFlags::ROOTED, true),
        NotAllowed,
        "only ARCHETYPE, TRANSIENT and STANDALONE",
    );
    let with = |required, excluded| names(ObjectArray::items_with(required, excluded).map(|item| item.object));
    assert_eq!(with(ObjectFlags::ROOTED, ObjectFlags::empty()), ["Rooted"]);
    assert_eq!(with(ObjectFlags::TRANSIENT, ObjectFlags::ROOTED), ["Chandelier"]);
    assert_eq!(with(ObjectFlags::DEFAULT_SUBOBJECT, ObjectFlags::empty()), ["bulb", "bulb"]);
    assert_eq!(with(ObjectFlags::ROOTED, ObjectFlags::ROOTED), [""; 0]);
    assert_eq!(ObjectArray::items().count(), ObjectArray::count());

    let _open = rooted.borrow();
    let item: ObjectItem = ObjectArray::item(rooted).unwrap();
    assert_eq!(
        (item.class, item.outer, item.name, item.is_borrowed),
        (Rock::static_class(), rooted.outer(), rooted.name(), true)
    );
}

#[uobject::test]
fn renaming_keeps_handles_and_moves_inner_paths() {
    let (rock, cave) = (make::<Rock>(level(), "Rock"), create_package("/Game/Cave").unwrap());
    let inner = make::<Lamp>(rock, "Inner");
    let _open = rock.borrow_mut();
    rock.rename(cave, "Boulder").unwrap();
    assert_eq!((find_by_path("/Game/Cave.Boulder:Inner"), find_object::<Rock>(level(), "Rock")), (Some(inner), None));
    rock.rename(cave, "BOULDER").unwrap();
    cave.rename(None, "/Game/Grotto").unwrap();
    assert_eq!(inner.path(), "/Game/Grotto.BOULDER:Inner");
    rock.rename(None, Name::NONE).unwrap();
    assert_eq!(find_by_path("/Engine/Transient.Rock_0"), Some(rock));
}

#[uobject::test]
fn a_bad_rename_changes_nothing() {
    let (level, rock) = (level(), make::<Rock>(level(), "Rock"));
    let (deep, dead) = (make::<Rock>(make::<Rock>(rock, "Inner"), "Deep"), make::<Rock>(level, "Dead"));
    let bulb = make::<Chandelier>(level, "Chandelier").borrow().bulb;
    dead.destroy().unwrap();
    assert_refused(|| rock.rename(rock, "A"), Cycle, "lies inside it");
    assert_refused(|| rock.rename(deep, "A"), Cycle, "lies inside it");
    assert_refused(|| rock.rename(dead, "A"), Dead, "the outer");
    assert_refused(|| dead.rename(level, "A"), Dead, "dead");
    assert_refused(|| rock.rename(level, "a.b"), InvalidName, "'.'");
    assert_refused(|| bulb.rename(level, "bulb"), NotAllowed, "default subobject");
    assert_refused(|| level.rename(rock, "A"), NotAllowed, "cannot have an outer");
    assert_refused(|| level.rename(None, "A"), InvalidName, "no package path");
    assert_refused(|| rock.rename(default_object::<Rock>(), "A"), NotAllowed, "class default object");
}

#[uobject::test]
fn destroying_takes_all_inner_objects_along() {
    let (outer, keeper) = (candle(level(), "Outer"), make::<Lamp>(level(), "Keeper"));
    let inner = make::<Lamp>(candle(outer, "First"), "Inner");
    candle(outer, "Second");
    inner.add_to_root();
    keeper.borrow_mut().next = Some(inner);
    assert_eq!(logged(|| outer.destroy().unwrap()), ["drop Second", "drop First", "drop Outer"]);
    assert_eq!(table(), ["/Game/Level Package", "/Game/Level.Keeper Lamp"]);
    assert_error(outer.destroy(), Dead, "dead");
    assert_eq!((keeper.borrow().next, keeper.get_text("next").unwrap().as_str()), (Some(inner), "None"));
}

#[uobject::test]
fn a_dead_handle_answers_quietly() {
    let dead = make::<Rock>(None, "Rock");
    dead.destroy().unwrap();
    for handle in [dead, Obj::default()] {
        assert_eq!(
            (handle.path().as_str(), handle.to_string().as_str(), format!("{handle:?}").as_str()),
            ("None", "None", "Obj(None)")
        );
        assert!(handle.name().is_none() && handle.outer().is_none() && handle.flags().is_empty());
        assert!(
            !handle.is_a::<Rock>() && handle.inner_objects().next().is_none() && ObjectArray::item(handle).is_none()
        );
        assert_error(handle.try_class(), Dead, "the handle");
    }
}
