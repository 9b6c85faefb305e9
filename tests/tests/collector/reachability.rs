//! What a full collection keeps.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use uobject::gc::{Anchor, memory_by_class};
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::support::{kind_of, on_small_stack};
use crate::{Item, chain, item, rooted};

#[ustruct]
#[derive(Clone)]
struct Pocket {
    inner: Option<Box<Pocket>>,
    item: Obj<Item>,
}

#[uenum]
#[derive(Clone)]
enum Hand {
    #[default]
    Empty,
    Holding(u8, Obj<Item>),
}

#[uclass]
struct Bag {
    field: Obj<Item>,
    array: [Option<Obj<Item>>; 2],
    queue: VecDeque<(u8, Obj<Item>)>,
    keys: HashMap<Obj<Item>, u8>,
    values: BTreeMap<String, Vec<Obj<Item>>>,
    set: HashSet<Obj<Item>>,
    pocket: Pocket,
    hand: Hand,
    #[uproperty(transient)]
    transient: Obj<Item>,
    #[uproperty(skip)]
    skipped: Obj<Item>,
    label: String,
}

#[uclass]
struct Backpack {
    #[base]
    bag: Bag,
}

#[uobject::test]
fn a_reference_at_any_depth_of_any_container_keeps_its_target() -> Result<()> {
    let places: [fn(&mut Bag, Obj<Item>); 9] = [
        |bag, item| bag.field = item,
        |bag, item| bag.array[1] = Some(item),
        |bag, item| bag.queue.push_back((1, item)),
        |bag, item| _ = bag.keys.insert(item, 1),
        |bag, item| _ = bag.values.insert("a".into(), vec![item]),
        |bag, item| _ = bag.set.insert(item),
        |bag, item| bag.pocket.inner = Some(Box::new(Pocket { inner: None, item })),
        |bag, item| bag.hand = Hand::Holding(1, item),
        |bag, item| bag.transient = item,
    ];
    for put in places {
        let (bag, held) = (new_object::<Backpack>(None, Name::NONE, None)?.retain(), item());
        put(&mut bag.borrow_mut(), held);
        assert_eq!((collect_garbage()?.freed, held.is_alive()), (0, true));
        drop(bag);
        assert_eq!((collect_garbage()?.freed, held.is_alive()), (2, false));
    }
    Ok(())
}

#[uobject::test]
fn only_fields_that_can_hold_references_are_visited() -> Result<()> {
    let visited: Vec<_> = Backpack::static_class().reference_link().map(|field| field.name()).collect();
    assert_eq!(visited, ["field", "array", "queue", "keys", "values", "set", "pocket", "hand", "transient"]);
    let bag = new_object::<Bag>(None, Name::NONE, None)?.retain();
    bag.borrow_mut().skipped = item();
    assert_eq!(collect_garbage()?.freed, 1);
    Ok(())
}

#[uobject::test]
fn cycles_go() -> Result<()> {
    let head = item();
    chain(head, 3)[2].borrow_mut().next = Some(head);
    let stats = collect_garbage()?;
    assert_eq!((stats.freed, stats.live, stats.steps), (4, ObjectArray::count(), 1));
    ObjectArray::verify()
}

#[uobject::test]
fn each_kind_of_root_keeps_its_object_until_it_is_lifted() -> Result<()> {
    let (flagged, retained, borrowed, listed, of_default) = (rooted(), item().retain(), item(), item(), item());
    let (guard, mut list) = (borrowed.borrow(), Anchor::new("a list", vec![listed]));
    default_object::<Item>().borrow_mut().next = Some(of_default);
    assert_eq!(collect_garbage()?.freed, 0);
    let lifts: [Box<dyn FnOnce() + '_>; 5] = [
        Box::new(|| flagged.remove_from_root()),
        Box::new(|| retained.release()),
        Box::new(|| drop(guard)),
        Box::new(|| list.with(Vec::clear)),
        Box::new(|| default_object::<Item>().borrow_mut().next = None),
    ];
    for lift in lifts {
        lift();
        assert_eq!(collect_garbage()?.freed, 1);
    }
    Ok(())
}

#[test]
fn an_object_from_another_thread_is_a_root_until_cleared_and_that_thread_cannot_collect() -> Result<()> {
    let realm = Realm::new();
    realm.claim();
    let off_thread =
        || realm.enter(|| (item(), collect_garbage().unwrap_err(), kind_of(collect_step(Default::default()))));
    let (made, error, step) = std::thread::scope(|scope| scope.spawn(off_thread).join().unwrap());
    assert_eq!((error.kind(), step), (ErrorKind::WrongThread, Some(ErrorKind::WrongThread)));
    assert!(error.to_string().contains("Realm::claim"), "{error}");
    realm.enter(|| {
        assert_eq!(collect_garbage()?.freed, 0);
        made.clear_async();
        assert_eq!(collect_garbage()?.freed, 1);
        Ok(())
    })
}

#[uobject::test]
fn an_object_keeps_its_outer_and_its_archetype_but_not_its_inner_objects() -> Result<()> {
    let level = create_package("/Game/Level")?;
    let prefab = ObjectBuilder::<Item>::new().flags(ObjectFlags::ARCHETYPE).build()?;
    let kept = new_object(level, "Kept", Some(prefab))?.retain();
    let inner = new_object::<Item>(&kept, "Inner", None)?;
    assert_eq!(collect_garbage()?.freed, 1);
    assert!(level.is_alive() && prefab.is_alive() && !inner.is_alive());
    assert_eq!(find_object::<Item>(&kept, "Inner"), None);
    Ok(())
}

#[uobject::test]
fn weak_and_soft_references_keep_nothing() -> Result<()> {
    let (root, target) = (rooted(), new_object::<Item>(None, "Target", None)?);
    root.borrow_mut().weak = target.downgrade();
    root.borrow_mut().soft = target.into();
    assert_eq!(root.borrow().soft.get(), Some(target));
    collect_garbage()?;
    assert_eq!((root.borrow().weak.upgrade(), root.borrow().soft.get()), (None, None));
    let successor = new_object::<Item>(None, "Target", None)?;
    assert_eq!((root.borrow().weak.upgrade(), root.borrow().soft.get()), (None, Some(successor)));
    Ok(())
}

#[uobject::test]
fn a_stale_handle_in_a_property_does_not_keep_its_slots_next_object() -> Result<()> {
    let root = rooted();
    chain(root, 1)[0].destroy()?;
    item();
    assert_eq!(collect_garbage()?.freed, 1);
    Ok(())
}

#[uobject::test]
fn collecting_while_an_object_is_mutably_borrowed_names_it_and_changes_nothing() -> Result<()> {
    let (door, garbage) = (new_object::<Item>(None, "Door", None)?, item());
    let guard = door.borrow_mut();
    let error = collect_garbage().unwrap_err();
    assert!(error.to_string().contains("Transient.Door") && error.to_string().contains(file!()), "{error}");
    assert_eq!(kind_of(collect_step(Default::default())), Some(ErrorKind::Borrowed));
    assert!(garbage.is_alive());
    drop(guard);
    assert_eq!(kind_of(Anchor::new("a list", 0u8).with(|_| collect_garbage())), Some(ErrorKind::Borrowed));
    assert_eq!(collect_garbage()?.freed, 2);
    Ok(())
}

#[uobject::test]
fn empty_slabs_go_back_and_their_chunks_serve_another_class() -> Result<()> {
    let slab_bytes =
        || memory_by_class().iter().find(|memory| memory.class == Item::static_class()).unwrap().slab_bytes;
    chain(item(), 10_000);
    let (before, capacity) = (slab_bytes(), ObjectArray::capacity());
    assert_eq!(memory_by_class()[0].value_bytes, 10_002 * size_of::<Item>());
    assert_eq!(collect_garbage()?.released_bytes, before - slab_bytes());
    assert_eq!(slab_bytes(), 256 * size_of::<Item>(), "only the class default object's is left");
    (0..9000).try_for_each(|_| new_object::<Bag>(None, Name::NONE, None).map(drop))?;
    assert_eq!(ObjectArray::capacity(), capacity);
    ObjectArray::verify()
}

#[uobject::test]
fn a_loop_goes_on_after_a_collection_inside_it() -> Result<()> {
    let kept: Vec<_> = (0..1500).map(|_| item()).step_by(700).map(|item| item.retain()).collect();
    let mut visited = Vec::new();
    try_for_each::<Item>(|item, _| {
        visited.push(item);
        collect_garbage().map(drop)
    })?;
    assert_eq!(visited, kept.iter().map(|item| **item).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn a_million_links_need_no_stack() -> Result<()> {
    on_small_stack(|| {
        let head = rooted();
        let tail = chain(head, 1_000_000)[999_999];
        assert_eq!(collect_garbage()?.freed, 0);
        assert_eq!(why_alive(tail)?.unwrap().chain.len(), 1_000_000);
        head.remove_from_root();
        assert_eq!(collect_garbage()?.freed, 1_000_001);
        Ok(())
    })
}

#[test]
fn deep_outers_need_no_stack() -> Result<()> {
    on_small_stack(|| {
        let top = item();
        let deepest = (0..100_000).try_fold(top, |outer, _| new_object::<Item>(outer, "Inner", None))?.retain();
        assert_eq!(collect_garbage()?.freed, 0);
        assert_eq!(why_alive(top)?.unwrap().chain.len(), 100_000);
        drop(deepest);
        assert_eq!(collect_garbage()?.freed, 100_001);
        Ok(())
    })
}

#[uclass]
struct Pebble {}

/// Garbage of this kind leaves its outer in stretches, which may hold the eldest, or all that is there.
#[uobject::test]
fn survivors_keep_their_order_whichever_siblings_go() {
    let mut rng = fastrand::Rng::with_seed(1);
    let outers = [rooted(), rooted()];
    let mut expected: [Vec<Obj<Object>>; 2] = Default::default();
    for _ in 0..60 {
        let (mut outer, kept_in_ten) = (0, [0, 1, 5][rng.usize(..3)]);
        for _ in 0..rng.usize(..400) {
            outer ^= usize::from(rng.u8(..20) == 0);
            expected[outer].push(new_object::<Pebble>(outers[outer], Name::NONE, None).unwrap().erase());
        }
        for siblings in &mut expected {
            siblings.iter().for_each(Obj::remove_from_root);
            siblings.retain(|_| rng.u8(..10) < kept_in_ten);
            siblings.iter().for_each(Obj::add_to_root);
        }
        collect_garbage().unwrap();
        ObjectArray::verify().unwrap();
        assert_eq!(outers.map(|outer| outer.inner_objects().collect::<Vec<_>>()), expected);
    }
}
