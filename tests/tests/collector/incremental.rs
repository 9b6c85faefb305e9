//! Collections that are spread over steps, with the program running in between.

use std::time::Duration;

use uobject::Result;
use uobject::gc::{Anchor, collect_paced, set_gc_pacing};
use uobject::prelude::*;

use crate::{Item, chain, finish_in_tiny_steps, item, rooted, tiny_step};

/// Begins a collection that has scanned `root` but not the end of the chain behind it, and cuts
/// that end off. Only the result leads to it then.
fn unscanned(root: Obj<Item>) -> Obj<Item> {
    let links = chain(root, 5000);
    assert_eq!([tiny_step(), tiny_step(), tiny_step()], [None; 3]);
    links[4998].borrow_mut().next.take().unwrap()
}

#[uobject::test]
fn an_object_that_is_cut_off_before_it_is_scanned_dies() {
    let cut = unscanned(rooted());
    assert_eq!((finish_in_tiny_steps().freed, cut.is_alive()), (1, false));
}

#[test]
#[expect(clippy::unit_arg, reason = "each way gives what must be held meanwhile, if only a unit")]
fn every_way_of_making_an_object_reachable_is_a_barrier() {
    type Keep = fn(Obj<Item>, Obj<Item>, &mut Anchor<Vec<Obj<Item>>>) -> Result<Box<dyn std::any::Any>>;
    let ways: [Keep; 11] = [
        |root, cut, _| Ok(Box::new(root.borrow_mut().others.push(cut))),
        |root, cut, _| {
            Ok(Box::new(for_each_mut::<Item>(|item, value| value.others.extend((item == root).then_some(cut)))))
        },
        |root, cut, _| Ok(Box::new(root.reflect_mut()?.field_mut("others").unwrap().insert(0, Box::new(cut))?)),
        |_, cut, _| Ok(Box::new(cut.add_to_root())),
        |_, cut, _| Ok(Box::new(cut.retain())),
        |_, cut, _| Ok(Box::new(cut.borrow())),
        |_, cut, list| Ok(Box::new(list.with(|list| list.push(cut)))),
        |root, cut, _| Ok(Box::new(root.rename(cut, "Inside")?)),
        |_, cut, _| Ok(Box::new(new_object::<Item>(cut, "Inside", None)?.retain())),
        |root, cut, _| {
            cut.set_flags(ObjectFlags::ARCHETYPE, true)?;
            Ok(Box::new(new_object(None, root.name(), Some(cut))?))
        },
        |_, cut, _| {
            let holder = item();
            holder.borrow_mut().next = Some(cut);
            Ok(Box::new(holder.bury("a test")?))
        },
    ];
    for (number, keep) in ways.into_iter().enumerate() {
        Realm::new().enter(|| {
            let (root, mut list) = (rooted(), Anchor::new("a list", Vec::new()));
            let cut = unscanned(root);
            let _kept = keep(root, cut, &mut list).unwrap();
            finish_in_tiny_steps();
            assert!(cut.is_alive(), "way {number}");
        });
    }
}

#[uobject::test]
fn what_is_condemned_reads_as_dead_at_once_and_never_comes_back() -> Result<()> {
    let garbage: Vec<_> = (0..5000).map(|_| item()).collect();
    let last = new_object::<Item>(None, "Last", None)?;
    let (weak, soft) = (last.downgrade(), Soft::from(last));
    while garbage[0].is_alive() {
        assert_eq!(tiny_step(), None);
    }
    assert!(Item::static_class().object_count() > 0, "the sweep has not reached all of them");
    assert_eq!((weak.upgrade(), soft.get(), objects::<Item>().count()), (None, None, 0));
    assert!(last.try_retain().is_err() && last.try_borrow().is_err() && last.try_add_to_root().is_err());

    let successor = new_object::<Item>(None, "Last", None)?;
    assert_ne!(successor, last);
    assert_eq!(finish_in_tiny_steps().freed, 5001);
    assert_eq!(find_object(None, "Last"), Some(successor));
    ObjectArray::verify()
}

#[uobject::test]
fn a_step_does_a_bounded_amount_of_work() {
    chain(rooted(), 50_000);
    chain(item(), 50_000);
    let mut live = ObjectArray::count();
    let stats = loop {
        let ended = tiny_step();
        assert!(std::mem::replace(&mut live, ObjectArray::count()) - live <= 512);
        if let Some(stats) = ended {
            break stats;
        }
    };
    assert!(stats.steps > 2 * 50_000 / 512, "{stats:?}");
}

#[uobject::test]
fn marking_ends_although_the_program_writes_to_everything_between_steps() {
    chain(rooted(), 1000);
    let garbage = item();
    for _ in 0..200 {
        for_each_mut::<Item>(|_, _| {});
        (0..20).for_each(|_| _ = item());
        if tiny_step().is_some() {
            break;
        }
    }
    assert!(!garbage.is_alive());
}

#[uobject::test]
fn a_full_collection_finishes_one_that_was_begun_in_steps() -> Result<()> {
    let root = rooted();
    unscanned(root);
    root.remove_from_root();
    assert_eq!(collect_garbage()?.freed, 5001);
    assert!(collect_step(Duration::MAX)?.is_some());
    Ok(())
}

#[uobject::test]
fn pacing_waits_for_growth_and_then_keeps_the_heap_level() -> Result<()> {
    let root = rooted();
    root.borrow_mut().others = (0..500).map(|_| item()).collect();
    let garbage = item();
    assert_eq!((collect_paced()?, garbage.is_alive()), (None, true));
    set_gc_pacing(|pacing| pacing.budget = Duration::ZERO);
    let mut peaks = [0; 2];
    for frame in 0..2000 {
        (0..20).for_each(|index| root.borrow_mut().others[(frame * 20 + index) % 500] = item());
        collect_paced()?;
        peaks[frame / 1000] = ObjectArray::capacity();
    }
    assert!(peaks[1] <= peaks[0] + 256 && peaks[1] < 6000, "{peaks:?}");
    Ok(())
}

#[uobject::test]
fn pacing_collects_an_idle_heap_in_the_end() -> Result<()> {
    set_gc_pacing(|pacing| (pacing.max_idle_calls, pacing.budget) = (3, Duration::MAX));
    item();
    assert_eq!(
        [collect_paced()?, collect_paced()?, collect_paced()?].map(|stats| stats.map(|stats| stats.freed)),
        [None, None, Some(1)]
    );
    Ok(())
}

#[uobject::test]
fn under_stress_every_chance_is_a_full_collection() -> Result<()> {
    set_gc_pacing(|pacing| pacing.stress = true);
    chain(item(), 2000);
    assert_eq!(tiny_step().map(|stats| stats.freed), Some(2001));
    let forgotten = item();
    collect_paced()?;
    assert!(!forgotten.is_alive());
    Ok(())
}
