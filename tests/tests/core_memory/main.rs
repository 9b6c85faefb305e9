//! What objects ask of the allocator. This program never mentions the crate `uobject_tests`.

mod allocator;
mod limits;
mod names;

use allocator::measure;
use uobject::prelude::*;

/// 40 bytes.
#[uclass]
struct Particle {
    position: [f64; 3],
    target: Option<Obj<Particle>>,
    age: u64,
}

const COUNT: usize = 100_000;
const CHUNK: usize = 256;

fn spawn(template: Option<Obj<Particle>>) -> Obj<Particle> {
    new_object(None, Name::NONE, template).unwrap()
}

/// One test, since it must be the first to take this many chunks from the process-wide pool.
#[test]
fn an_anonymous_object_costs_little_and_allocates_only_when_a_chunk_is_added() {
    assert_eq!(size_of::<Particle>(), 40);
    let realm = Realm::new();
    let filled = realm.enter(|| {
        let template = spawn(None);
        spawn(Some(template));
        let (mut bytes, mut growths) = (0, 0);
        for number in 0..COUNT {
            let capacity = ObjectArray::capacity();
            let usage = measure(|| spawn((number % 2 == 0).then_some(template)));
            assert!(usage.calls == 0 || ObjectArray::capacity() > capacity, "object {number}: {usage:?}");
            (bytes, growths) = (bytes + usage.bytes, growths + usize::from(usage.calls > 0));
        }
        assert_eq!(growths, COUNT / CHUNK);
        bytes
    });
    let overhead = filled as f64 / COUNT as f64 - 40.0;
    println!("{overhead:.1} bytes beyond the value");
    // A debug build also keeps where each was created, and slots are reserved in blocks of 2 MiB.
    let limit = if cfg!(debug_assertions) { 64.0 } else { 48.0 };
    assert!((32.0..=limit).contains(&overhead), "{overhead}");

    let freed = -measure(|| drop(realm)).bytes;
    assert!(freed >= (COUNT * 40).cast_signed(), "a dropped realm frees its slabs, but only {freed} bytes came back");
    let again = measure(|| Realm::new().enter(|| (0..COUNT).for_each(|_| _ = spawn(None))));
    assert!(again.bytes < 64 << 10, "the next realm reuses the slots: {again:?}");
}

#[uobject::test]
fn a_freed_slot_a_borrow_and_a_look_up_allocate_nothing() {
    let named = new_object::<Particle>(None, "Named", None).unwrap();
    let work = || {
        spawn(None).destroy().unwrap();
        named.borrow_mut().age += 1;
        for_each::<Particle>(|_, particle| assert!(particle.age > 0));
        assert_eq!(find_object(None, "named"), Some(named));
        assert_eq!(find_by_path("/Engine/Transient.Named"), Some(named));
    };
    work();
    assert_eq!(measure(|| (0..1000).for_each(|_| work())).calls, 0);
}

#[uobject::test]
fn a_miss_and_a_refused_name_intern_nothing() {
    let outer = spawn(None);
    let usage = measure(|| {
        for number in 0..1000 {
            assert!(find_object::<Object>(outer, format!("Missing{number}")).is_none());
            assert!(find_by_path::<Object>(&format!("/Missing{number}.A")).is_none());
            assert!(new_object::<Particle>(outer, format!("Bad {number}"), None).is_err());
        }
    });
    assert_eq!(usage.bytes, 0);
}

#[test]
fn numbered_names_share_one_string() {
    Name::new("Brick_0").unwrap();
    assert_eq!(measure(|| (1..COUNT).for_each(|number| _ = Name::new(&format!("Brick_{number}")))).bytes, 0);
}

#[test]
fn a_class_in_a_dependency_that_is_never_mentioned_is_found_or_the_fix_is_named() {
    match uobject::try_find_class("/Script/uobject_tests.Hermit") {
        Ok(class) => assert_eq!(class.name(), "Hermit"),
        Err(error) => assert!(
            error.message().contains("Hermit") && error.message().contains("`use uobject_tests as _;`"),
            "{error}"
        ),
    }
}

#[uobject::test]
fn a_step_that_adds_a_child_does_not_copy_its_siblings() {
    use uobject::frame::Node;
    let (parent, mut history) = (create::<Node>().unwrap(), History::new());
    let add = || parent.add_child(create::<Node>()?);
    (0..3000).for_each(|_| add().unwrap());
    history.transact("Add", || Ok(measure(add).bytes)).map(|bytes| assert!(bytes < 3000 * 4, "{bytes}")).unwrap();
}
