//! The collector of a program that asks once a frame: the same on every run, and mindful of bytes and long lists.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use fastrand::Rng;
use uobject::Result;
use uobject::gc::{Anchor, collect_paced, set_gc_pacing};
use uobject::prelude::*;

use crate::{Item, finish_in_tiny_steps, item, rooted, tiny_step};

#[uclass]
struct Room {
    doors: HashMap<u32, Obj<Room>>,
    keys: HashMap<u32, Strong<Room>>,
    shelves: Vec<(String, Vec<Obj<Item>>)>,
    pixels: Vec<u8>,
}

fn room() -> Obj<Room> {
    new_object(None, Name::NONE, None).unwrap()
}

/// The rooms in their order after each frame.
fn play() -> Vec<Vec<Name>> {
    set_gc_pacing(|pacing| (pacing.budget, pacing.min_growth) = (Duration::from_micros(20), 50));
    let (mut rng, hall) = (Rng::with_seed(7), room().retain());
    let mut frame = || {
        let all: Vec<_> = objects::<Room>().collect();
        for _ in 0..12 {
            let [a, b] = [(); 2].map(|()| *rng.choice(&all).unwrap());
            hall.borrow_mut().doors.insert(rng.u32(..150), room());
            a.borrow_mut().doors.insert(rng.u32(..2), b);
            b.borrow_mut().keys.insert(rng.u32(..2), rng.choice(&all).unwrap().retain());
            rng.choice(&all).unwrap().borrow_mut().doors.retain(|&door, _| door > 1);
        }
        collect_paced().unwrap();
        objects::<Room>().map(|room| room.name()).collect()
    };
    (0..150).map(|_| frame()).collect()
}

#[test]
fn two_runs_free_the_same_objects_in_the_same_frames_whatever_the_hash_seeds() {
    let first = Realm::new().enter(play);
    assert!(first.windows(2).filter(|frames| frames[1].len() < frames[0].len()).count() > 5, "it has collected");
    // Another realm changes which slots this one gets.
    let other = Realm::new();
    other.enter(room);
    assert!(first == Realm::new().enter(play));
}

#[uobject::test]
fn a_few_large_dead_objects_begin_a_collection() -> Result<()> {
    for _ in 0..100 {
        room().borrow_mut().pixels = vec![0; 4 << 20];
        collect_paced()?;
        assert!(objects::<Room>().count() <= 5);
    }
    Ok(())
}

#[uobject::test]
fn objects_that_grow_later_begin_one_collection_and_then_no_more() -> Result<()> {
    let (kept, dropped) = (room().retain(), room());
    assert_eq!(collect_paced()?, None);
    [*kept, dropped].iter().for_each(|room| room.borrow_mut().pixels = vec![0; 20 << 20]);
    let freed: Vec<_> = (0..500).filter_map(|_| collect_paced().unwrap()).map(|stats| stats.freed).collect();
    assert_eq!(freed, [1]);
    Ok(())
}

#[test]
fn a_long_list_takes_many_steps_wherever_it_is() {
    type Hold = fn(Vec<Obj<Item>>) -> Box<dyn std::any::Any>;
    fn shelved(shelves: impl Iterator<Item = Vec<Obj<Item>>>) -> Box<dyn std::any::Any> {
        let room = room();
        room.borrow_mut().shelves = shelves.map(|items| (String::new(), items)).collect();
        Box::new(room.retain())
    }
    let ways: [Hold; 3] = [
        |items| shelved([items].into_iter()),
        |items| shelved(items.chunks(500).map(Vec::from)),
        |items| Box::new(Anchor::new("a list", items)),
    ];
    for hold in ways {
        Realm::new().enter(|| {
            // Marked handles cost nothing but the scan.
            let (common, last) = (rooted(), item());
            let _holder = hold(std::iter::repeat_n(common, 100_000).chain([last]).collect());
            let stats = finish_in_tiny_steps();
            assert!(last.is_alive() && (30..100).contains(&stats.steps), "{stats:?}");
        });
    }
}

#[uobject::test]
fn a_long_list_that_changes_between_all_steps_loses_nothing() {
    let (root, garbage) = (rooted(), item());
    let items: Vec<_> = (0..10_000).map(|_| item()).collect();
    root.borrow_mut().others.clone_from(&items);
    // This carries elements that the scan has not seen into the part that it has passed.
    let ended = (0..2000).find_map(|_| {
        root.borrow_mut().others.rotate_left(3001);
        tiny_step()
    });
    assert_eq!((ended.map(|stats| stats.freed), garbage.is_alive()), (Some(1), false));
}

#[uclass]
struct Link {
    held: Vec<Strong<Link>>,
}

fn link() -> Obj<Link> {
    new_object(None, Name::NONE, None).unwrap()
}

#[uobject::test]
fn steps_free_cycles_of_counts_though_they_are_long_or_written_to() {
    let hub = link();
    for spoke in (0..5000).map(|_| link()) {
        spoke.borrow_mut().held.push(hub.retain());
        hub.borrow_mut().held.push(spoke.retain());
    }
    assert_eq!(finish_in_tiny_steps().freed, 5001);

    (0..2000).map(|_| link()).for_each(|link| link.borrow_mut().held.push(link.retain()));
    let ended = (0..1000).find_map(|_| {
        for_each_mut::<Link>(|_, link| link.held[0] = link.held[0].clone());
        tiny_step()
    });
    assert_eq!(ended.map(|stats| stats.freed), Some(2000));
}

fn reachable(outside: &[Strong<Link>], edges: &HashMap<Obj<Link>, Vec<Obj<Link>>>) -> HashSet<Obj<Link>> {
    let (mut pending, mut seen) = (Vec::from_iter(outside.iter().map(|count| **count)), HashSet::new());
    while let Some(link) = pending.pop() {
        pending.extend(edges.get(&link).filter(|_| seen.insert(link)).into_iter().flatten());
    }
    seen
}

/// A count can leave a property without changing, so each way of getting one out is tried between steps.
#[test]
fn no_object_dies_while_a_count_outside_leads_to_it() {
    let mut freed = 0;
    for seed in 0..6 {
        Realm::new().enter(|| {
            let (mut rng, mut outside, mut edges) = (Rng::with_seed(seed), Vec::new(), HashMap::new());
            for _ in 0..120 {
                let mut all: Vec<_> = objects::<Link>().collect();
                while all.len() < 500 {
                    let (a, b) = (link(), link());
                    for (from, to) in [(a, b), (b, a)] {
                        from.borrow_mut().held.push(to.retain());
                        edges.insert(from, vec![to]);
                    }
                    all.extend([a, b]);
                }
                for _ in 0..10 {
                    let link = all.swap_remove(rng.usize(..all.len()));
                    let targets: &mut Vec<_> = edges.get_mut(&link).unwrap();
                    match rng.u8(..6) {
                        0 => outside.extend(targets.pop().and(link.borrow_mut().held.pop())),
                        1 => outside.extend(link.borrow().held.first().cloned()),
                        2 => outside.push(link.retain()),
                        3 => {
                            outside.extend(link.borrow().held.first().cloned());
                            edges.remove(&link);
                            link.destroy().unwrap();
                        }
                        4 if !outside.is_empty() => {
                            let count = outside.swap_remove(rng.usize(..outside.len()));
                            targets.push(*count);
                            link.borrow_mut().held.push(count);
                        }
                        _ => outside.truncate(20),
                    }
                }
                freed += tiny_step().map_or(0, |stats| stats.freed);
                assert!(reachable(&outside, &edges).iter().all(Obj::is_alive), "seed {seed}");
            }
            finish_in_tiny_steps();
            finish_in_tiny_steps();
            assert_eq!(objects::<Link>().collect::<HashSet<_>>(), reachable(&outside, &edges), "seed {seed}");
        });
    }
    assert!(freed > 2000, "{freed}");
}
