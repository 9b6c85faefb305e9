//! The list of steps, its limits, and the saved mark.

use uobject::Result;
use uobject::edit::Step;
use uobject::prelude::*;

use crate::classes::*;

fn labels(history: &History) -> (Vec<&str>, Vec<&str>) {
    (history.undo_steps().map(Step::label).collect(), history.redo_steps().map(Step::label).collect())
}

#[uobject::test]
fn a_limit_by_count_drops_the_oldest_then_the_farthest_redo() -> Result<()> {
    let (a, mut history) = (animal("A"), History::new());
    history.set_max_steps(4);
    (3..=7).try_for_each(|speed| set_speed(&mut history, a, speed))?;
    history.undo()?;
    history.undo()?;
    assert_eq!(labels(&history), (vec!["Speed 5", "Speed 4"], vec!["Speed 6", "Speed 7"]));
    history.set_max_steps(1);
    assert_eq!(labels(&history), (vec![], vec!["Speed 6"]));
    history.clear();
    assert_eq!((history.redo()?, history.bytes(), speeds([a])), (false, 0, [5]));
    Ok(())
}

#[uobject::test]
fn a_step_holds_only_what_changed_and_bytes_are_limited() -> Result<()> {
    let (a, mut history) = (animal("A"), History::new());
    let fill = |letter: &str| a.set("tags", vec![letter.repeat(100_000)]);
    fill("a")?;
    set_speed(&mut history, a, 3)?;
    assert!(history.bytes() < 1000, "{history:?}");

    history.set_max_bytes(250_000);
    ["b", "c", "d"].into_iter().try_for_each(|letter| history.transact(letter, || fill(letter)))?;
    assert_eq!(labels(&history).0, ["d", "c"]);
    history.transact("Delete", || a.destroy())?;
    history.set_max_bytes(10);
    assert_eq!(labels(&history).0, ["Delete"]);
    assert!((100_000..102_000).contains(&history.bytes()));
    history.undo()?;
    assert!(history.bytes() < 1000);
    Ok(())
}

#[uobject::test]
fn a_history_that_is_given_no_limit_still_drops_its_oldest_steps() -> Result<()> {
    let mut history = History::new();
    for name in ["A", "B"] {
        let large = animal(name);
        large.borrow_mut().tags.push("x".repeat(130 << 20));
        history.transact(name, || large.destroy())?;
    }
    assert_eq!(labels(&history).0, ["B"]);
    Ok(())
}

#[uobject::test]
fn the_saved_mark_drives_the_dirty_flag() -> Result<()> {
    let (a, mut history) = (animal("A"), History::new());
    assert!(!history.is_dirty());
    set_speed(&mut history, a, 3)?;
    assert!(history.is_dirty());
    history.mark_saved();
    set_speed(&mut history, a, 4)?;
    let moves = [History::undo, History::undo, History::redo, History::undo];
    assert_eq!(moves.map(|step| step(&mut history).unwrap() && history.is_dirty()), [false, true, false, true]);

    // As many steps as at the mark, but on another branch.
    set_speed(&mut history, a, 5)?;
    assert!(history.is_dirty());
    history.mark_saved();
    history.clear();
    assert!(!history.is_dirty());

    history.begin("Drag")?;
    a.set("speed", 6)?;
    history.mark_saved();
    history.cancel()?;
    assert!(history.is_dirty());
    Ok(())
}

#[uobject::test]
fn an_undo_dirties_a_saved_package() -> Result<()> {
    let (a, mut history) = (animal("A"), History::new());
    set_speed(&mut history, a, 3)?;
    uobject::package::write_package(level(), Vec::new(), uobject::package::Format::Binary)?;
    assert!(!level().is_dirty());
    history.undo()?;
    assert!(level().is_dirty());
    Ok(())
}
