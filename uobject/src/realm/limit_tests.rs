//! Counters at their limits, which the public API would take hours to reach.

use super::with_heap;
use crate::error::{ErrorKind, Result};
use crate::name::MAX_NUMBER;
use crate::prelude::*;

#[uclass]
struct Lamp {}

#[crate::test]
fn a_slot_whose_generation_would_wrap_is_retired() -> Result<()> {
    let first = new_object::<Lamp>(None, Name::NONE, None)?;
    first.destroy()?;
    with_heap(|heap| heap.slot(first.index()).skip_to_generation(u32::MAX - 1));
    let last = new_object::<Lamp>(None, Name::NONE, None)?;
    assert_eq!((last.index(), last.generation().get()), (first.index(), u32::MAX));
    last.destroy()?;
    for _ in 0..600 {
        assert_ne!(new_object::<Lamp>(None, Name::NONE, None)?.index(), first.index());
    }
    assert!(!first.is_alive() && !last.is_alive());
    ObjectArray::verify()
}

#[crate::test]
fn generated_numbers_wrap_around_the_names_in_use() -> Result<()> {
    let generate = || new_object::<Lamp>(None, Name::NONE, None).map(|lamp| lamp.name().number());
    assert_eq!(generate()?, Some(0));
    with_heap(|heap| heap.storage(Lamp::static_class()).map(|storage| heap.names.skip_to_number(storage, MAX_NUMBER)))?;
    assert_eq!([generate()?, generate()?, generate()?], [Some(MAX_NUMBER), Some(1), Some(2)]);
    ObjectArray::verify()
}

#[crate::test]
fn a_count_at_its_limit_stays_there() -> Result<()> {
    let lamp = create::<Lamp>()?;
    with_heap(|heap| heap.slot(lamp.index()).record().count.set(u32::MAX - 1));
    drop([lamp.retain(), lamp.retain(), lamp.retain()]);
    assert_eq!(lamp.ref_count(), u32::MAX);
    Ok(())
}

#[crate::test]
fn too_many_shared_borrows_are_refused() -> Result<()> {
    let lamp = new_object::<Lamp>(None, Name::NONE, None)?;
    let guards: Vec<_> = std::iter::from_fn(|| lamp.try_borrow().ok()).collect();
    assert_eq!(guards.len(), 1 << 19);
    assert_eq!(lamp.try_borrow_mut().err().map(|error| error.kind()), Some(ErrorKind::Borrowed));
    drop(guards);
    lamp.try_borrow_mut().map(drop)
}

#[crate::test]
fn the_number_of_a_collection_wraps() -> Result<()> {
    with_heap(|heap| heap.cycle.set(u32::MAX - 1));
    let kept = new_object::<Lamp>(None, Name::NONE, None)?.retain();
    for _ in 0..4 {
        new_object::<Lamp>(None, Name::NONE, None)?;
        assert_eq!(collect_garbage()?.freed, 1);
    }
    assert!(kept.is_alive());
    Ok(())
}
