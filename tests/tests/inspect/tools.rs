//! What a live inspector needs of the core.

use uobject::frame::{Director, FrameEvent};
use uobject::gc::recent_pauses;
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

#[uclass]
struct Tally {
    updates: u32,
    turns: u32,
    words: Vec<String>,
}

#[uobject::test]
fn a_service_has_a_turn_after_each_frame_and_can_hold_the_next() -> Result<()> {
    let tally = new_object::<Tally>(None, "Tally", None)?;
    tally.add_to_root();
    Director::add_observer(move |event| tally.borrow_mut().updates += u32::from(event == FrameEvent::AfterUpdate));
    Director::after_each_frame(move || {
        tally.borrow_mut().turns += 1;
        Director::hold_next_frame();
        tally.borrow().turns < 3
    });
    for _ in 0..6 {
        Director::step(0.1)?;
        assert!(!Director::is_paused());
    }
    assert_eq!((tally.borrow().turns, tally.borrow().updates), (3, 3));
    Ok(())
}

#[uobject::test]
fn the_latest_pauses_are_kept() -> Result<()> {
    assert!(recent_pauses().is_empty());
    (0..130).try_for_each(|_| collect_garbage().map(drop))?;
    assert!(recent_pauses().iter().map(|pause| pause.number).eq(3..=130));
    Ok(())
}

#[uobject::test]
fn bytes_are_exact_or_sampled() -> Result<()> {
    let tally = new_object::<Tally>(None, "Tally", None)?;
    tally.borrow_mut().words = (0..1000).map(|length| "x".repeat(length)).collect();
    let fixed = size_of::<Tally>() + 1000 * size_of::<String>();
    assert_eq!((tally.bytes(usize::MAX)?, tally.bytes(100)?), (fixed + 499_500, fixed + 495_000));
    let _guard = tally.borrow_mut();
    assert_eq!(tally.bytes(1).unwrap_err().kind(), ErrorKind::Borrowed);
    Ok(())
}

#[uobject::test]
fn generated_names_are_indexed_a_chunk_at_a_time() -> Result<()> {
    let level = create_package("/Game/Level")?;
    let all = (0..1000).map(|_| new_object::<Tally>(level, Name::NONE, None)).collect::<Result<Vec<_>>>()?;
    assert_eq!(ObjectArray::prepare_look_up("/Game/Level.Tally"), 0);
    assert_eq!([(); 2].map(|()| ObjectArray::prepare_look_up("/Game/Level.Tally_7")), [3, 2]);
    let newest = new_object::<Tally>(level, Name::NONE, None)?;
    assert!(all.iter().chain([&newest]).all(|&tally| find_by_path(&tally.path()) == Some(tally)));
    assert_eq!(ObjectArray::prepare_look_up("/Game/Level.Tally_7"), 0);
    ObjectArray::verify()
}
