//! The three kinds of loop over objects. What holds for all of them is tested on each.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use uobject::prelude::*;
use uobject::{
    ChangeCursor, ErrorKind, Events, Result, add_listener, for_each_slice, for_each_slice_mut, par_for_each,
    par_for_each_mut,
};

use crate::support::*;

type Body<'a> = &'a (dyn Fn(Obj<Lamp>, &mut Lamp) + Sync);
type Loop = fn(Body<'_>) -> Result<()>;

const ONE_BY_ONE: Loop = |body| try_for_each_mut::<Lamp>(body);
const IN_SLICES: Loop =
    |body| for_each_slice_mut::<Lamp>(|handles, lamps| handles.zip(lamps).for_each(|(this, lamp)| body(this, lamp)));
const IN_PARALLEL: Loop = |body| par_for_each_mut::<Lamp>(body);

fn in_each(loops: &[Loop], test: impl Fn(Loop) -> Result<()>) -> Result<()> {
    loops.iter().try_for_each(|&each| Realm::new().enter(|| test(each).and_then(|()| ObjectArray::verify())))
}

fn in_all(test: impl Fn(Loop) -> Result<()>) -> Result<()> {
    in_each(&[ONE_BY_ONE, IN_SLICES, IN_PARALLEL], test)
}

/// Enough for three chunks.
fn lamps() -> Vec<Obj<Lamp>> {
    (0..600).map(|_| make(level(), Name::NONE)).collect()
}

fn brighten(_: Obj<Lamp>, lamp: &mut Lamp) {
    lamp.watts += 1;
    lamp.label.push('+');
}

fn have_watts(lamps: &[Obj<Lamp>], watts: u32) -> bool {
    lamps.iter().all(|lamp| lamp.borrow().watts == watts)
}

#[test]
fn each_visible_object_comes_once_with_its_own_handle() -> Result<()> {
    in_all(|each| {
        let (mut lamps, mut random) = (lamps(), fastrand::Rng::with_seed(1));
        lamps.extend((0..10).map(|_| make::<Spotlight>(level(), Name::NONE).upcast::<Lamp>()));
        let mut graves = Vec::new();
        for round in 1..=4 {
            lamps.iter().for_each(|lamp| lamp.borrow_mut().watts = 0);
            each(&|this, lamp| (lamp.watts, lamp.next) = (lamp.watts + round, Some(this)))?;
            assert!(have_watts(&lamps, round) && lamps.iter().all(|&lamp| lamp.borrow().next == Some(lamp)));
            let seen = AtomicU32::new(0);
            each(&|_, _| _ = seen.fetch_add(1, Ordering::Relaxed))?;
            assert_eq!(seen.into_inner() as usize, lamps.len());
            for _ in 0..40 {
                lamps.swap_remove(random.usize(..lamps.len())).destroy()?;
                graves.push(lamps.swap_remove(random.usize(..lamps.len())).bury("a test")?);
            }
            lamps.extend((0..20).map(|_| make::<Lamp>(level(), Name::NONE)));
        }
        assert_eq!(default_object::<Lamp>().borrow().watts, 60);
        Ok(())
    })
}

#[uobject::test]
fn slices_are_as_long_as_the_objects_lie_side_by_side() -> Result<()> {
    let lamps = lamps();
    make::<Spotlight>(level(), "Spot");
    lamps[300].destroy()?;
    let (mut lengths, mut all) = (Vec::new(), Vec::new());
    for_each_slice::<Lamp>(|handles, values| {
        assert_eq!((handles.len(), handles.clone().nth(values.len())), (values.len(), None));
        lengths.push(values.len());
        all.extend(handles);
    })?;
    assert_eq!(lengths, [255, 45, 210, 89, 1]);
    assert_eq!(all, objects::<Lamp>().collect::<Vec<_>>());
    Ok(())
}

#[test]
fn undo_takes_a_loop_back() -> Result<()> {
    in_all(|each| {
        let (lamps, mut history) = (lamps(), History::new());
        each(&brighten)?;
        history.transact("Brighten", || each(&brighten))?;
        assert!(have_watts(&lamps, 62));
        history.undo()?;
        assert!(have_watts(&lamps, 61) && lamps.iter().all(|lamp| lamp.borrow().label == "+"));
        Ok(())
    })
}

#[test]
fn a_loop_dirties_the_package_after_each_save() -> Result<()> {
    in_all(|each| {
        let (folder, _) = (tempfile::tempdir().unwrap(), lamps());
        for _ in 0..2 {
            each(&brighten)?;
            save_package(level(), folder.path().join("Level.uasset"))?;
            for_each_slice::<Lamp>(|_, _| {})?;
            par_for_each::<Lamp>(|_, _| {})?;
            assert!(!level().is_dirty());
            each(&brighten)?;
            assert!(level().is_dirty());
        }
        Ok(())
    })
}

#[test]
fn a_cursor_hears_of_each_round() -> Result<()> {
    in_all(|each| {
        let lamps = lamps();
        each(&brighten)?;
        let mut cursor = ChangeCursor::of::<Lamp>();
        cursor.read()?;
        for _ in 0..2 {
            each(&brighten)?;
            each(&brighten)?;
            let changed: Vec<_> = cursor.read()?.iter().map(|touched| touched.object).collect();
            assert_eq!(changed, lamps.iter().map(Obj::erase).collect::<Vec<_>>());
        }
        Ok(())
    })
}

#[test]
fn a_listener_sees_the_writes_before_its_object_and_no_others() -> Result<()> {
    in_all(|each| {
        let lamps: Vec<_> = (0..20).map(|_| make::<Lamp>(level(), Name::NONE)).collect();
        let (heard, all) = (Arc::new(Mutex::new(Vec::new())), lamps.clone());
        let notes = heard.clone();
        add_listener(Events::ABOUT_TO_CHANGE, move |_| {
            notes.lock().unwrap().push(all.iter().filter(|lamp| lamp.borrow().watts == 61).count());
        });
        each(&brighten)?;
        assert!(heard.lock().unwrap().iter().copied().eq(0..lamps.len()));
        Ok(())
    })
}

#[test]
fn instances_follow_their_template_as_in_a_serial_loop() -> Result<()> {
    in_all(|each| {
        let early = lamps();
        let prefab = ObjectBuilder::<Lamp>::new().outer(level()).flags(ObjectFlags::ARCHETYPE).build()?;
        let instance = new_object(level(), Name::NONE, Some(prefab))?;
        each(&brighten)?;
        assert!(have_watts(&early, 61));
        assert_eq!([prefab, instance].map(|lamp| lamp.borrow().watts), [61, 62]);
        Ok(())
    })
}

#[test]
fn the_collector_sees_references_that_a_loop_stores_while_it_marks() -> Result<()> {
    in_all(|each| {
        for steps in [1, 2, 4, 8, 16] {
            let lamps = lamps();
            lamps.iter().for_each(Obj::add_to_root);
            let spares: Vec<_> = lamps.iter().map(|_| make::<Lamp>(level(), Name::NONE)).collect();
            // Each spare hangs on the one before, so marking comes to most of them late.
            lamps[0].borrow_mut().next = Some(spares[0]);
            spares.windows(2).for_each(|pair| pair[0].borrow_mut().next = Some(pair[1]));
            for _ in 0..steps {
                collect_step(Duration::ZERO)?;
            }
            let moved: ahash::AHashMap<_, _> = lamps.iter().copied().zip(spares.iter().copied()).collect();
            each(&|this, lamp| lamp.next = moved.get(&this).copied())?;
            while collect_step(Duration::ZERO)?.is_none() {}
            assert!(spares.iter().all(Obj::is_alive));
            lamps.iter().chain(&spares).try_for_each(Obj::destroy)?;
        }
        Ok(())
    })
}

#[test]
fn a_borrowed_object_ends_the_loop_at_its_turn() -> Result<()> {
    in_all(|each| {
        let lamps = lamps();
        each(&brighten)?;
        let guard = lamps[300].borrow();
        for_each_slice::<Lamp>(|_, _| {})?;
        let error = each(&brighten).unwrap_err();
        assert!(error.kind() == ErrorKind::Borrowed && error.to_string().contains("Lamp_300"), "{error}");
        drop(guard);
        assert!(have_watts(&lamps[..300], 62) && have_watts(&lamps[300..], 61));
        let _guard = lamps[300].borrow_mut();
        assert!(for_each_slice::<Lamp>(|_, _| {}).is_err() && par_for_each::<Lamp>(|_, _| {}).is_err());
        Ok(())
    })
}

#[test]
fn a_panic_in_the_body_leaves_nothing_borrowed() -> Result<()> {
    in_all(|each| {
        let lamps = lamps();
        let failing = lamps[400];
        assert_eq!(panic_message(|| _ = each(&|this, _| assert!(this != failing, "burnt out"))), "burnt out");
        each(&brighten)?;
        assert!(have_watts(&lamps, 61));
        Ok(())
    })
}

#[test]
fn the_body_of_a_serial_loop_finds_its_object_borrowed_whichever_way_it_asks() -> Result<()> {
    let ways: [fn(Obj<Lamp>) -> bool; 5] = [
        |lamp| lamp.try_borrow().is_err_and(|error| error.to_string().contains(file!())),
        |lamp| lamp.get::<u32>("watts").is_err(),
        |lamp| new_object(None, Name::NONE, Some(lamp)).is_err(),
        |_| collect_garbage().is_err(),
        |lamp| {
            let realm = Realm::current();
            Realm::new().enter(|| realm.enter(|| lamp.try_borrow_mut().is_err_and(|e| e.kind() == ErrorKind::Borrowed)))
        },
    ];
    in_each(&[ONE_BY_ONE, IN_SLICES], |each| {
        let (lamps, rock) = (lamps(), make::<Rock>(level(), "Rock"));
        for (way, target) in ways.into_iter().zip([0, 17, 255, 400, 599]) {
            each(&|this, _| {
                rock.borrow_mut().mass += 1;
                assert!(this != lamps[target] || way(this));
            })?;
        }
        assert_eq!(rock.borrow().mass, 3000);
        Ok(())
    })
}

#[test]
fn the_body_of_a_serial_loop_may_create_destroy_and_defer() -> Result<()> {
    in_each(&[ONE_BY_ONE, IN_SLICES], |each| {
        let (lamps, turns) = (lamps(), AtomicU32::new(0));
        each(&|this, lamp| {
            turns.fetch_add(1, Ordering::Relaxed);
            if this == lamps[10] {
                [lamps[10], lamps[500]].iter().for_each(|lamp| lamp.destroy().unwrap());
                make::<Lamp>(level(), "Late");
            } else if this == lamps[300] {
                defer(move || this.borrow_mut().watts *= 2);
            }
            brighten(this, lamp);
        })?;
        assert_eq!((turns.into_inner(), lamps[300].borrow().watts), (599, 122));
        assert_eq!(find_object::<Lamp>(level(), "Late").unwrap().borrow().watts, 60);
        Ok(())
    })
}

#[uobject::test]
fn a_guard_that_the_body_keeps_stops_the_loop_in_a_later_chunk() {
    let (lamps, mut kept) = (lamps(), None);
    for_each::<Lamp>(|_, _| {});
    let outcome = try_for_each_mut::<Lamp>(|_, _| _ = kept.get_or_insert_with(|| lamps[400].borrow()));
    assert!(outcome.is_err_and(|error| error.to_string().contains("Lamp_400")));
}

#[uobject::test]
fn the_body_of_a_parallel_loop_cannot_reach_the_realm() -> Result<()> {
    let (rock, realm) = (make::<Rock>(level(), "Rock"), Realm::current());
    let calls: [&(dyn Fn() + Sync); 3] =
        [&|| drop(rock.borrow()), &|| _ = make::<Rock>(None, Name::NONE), &|| realm.enter(|| drop(rock.borrow()))];
    // The caller's own thread takes a single object, and the pool takes more.
    for count in [1, 600] {
        (Lamp::static_class().object_count()..count).for_each(|_| _ = make::<Lamp>(level(), Name::NONE));
        for call in calls {
            let message = panic_message(|| _ = par_for_each_mut::<Lamp>(|_, _| call()));
            assert!(message.contains("parallel loop"), "{message}");
        }
    }
    par_for_each::<Lamp>(|this, _| assert!(!format!("{this:?}").is_empty()))?;
    ObjectArray::verify()
}

#[uobject::test]
fn counts_that_a_parallel_loop_drops_are_released_when_it_returns() -> Result<()> {
    #[uclass]
    struct Holder(Option<Strong<Rock>>);

    let rock = autorelease_pool(|| {
        let rock = create::<Rock>().unwrap();
        (0..600).for_each(|_| make::<Holder>(level(), Name::NONE).borrow_mut().0 = Some(rock.retain()));
        rock
    });
    par_for_each_mut::<Holder>(|_, holder| holder.0 = holder.0.clone())?;
    assert_eq!(rock.ref_count(), 600);
    par_for_each_mut::<Holder>(|_, holder| holder.0 = None)?;
    assert!(!rock.is_alive());
    Ok(())
}

#[uobject::test]
fn a_parallel_loop_can_read_nodes() -> Result<()> {
    use uobject::frame::Node;

    make::<Node>(level(), "Scene").set_z_order(7);
    let sum = AtomicU32::new(0);
    par_for_each::<Node>(|_, node| _ = sum.fetch_add(node.z_order as u32, Ordering::Relaxed))?;
    assert_eq!(sum.into_inner(), 7);
    Ok(())
}
