//! Changes to the structure of a template, and how they meet those of an instance.

use uobject::Result;
use uobject::package::{Format, read_package, unload_package};
use uobject::prelude::*;

use crate::classes::{Body, animal, as_archetype, level, names_in, saved};

#[uclass]
struct Rig {
    size: i32,
    aim: Option<Obj<Rig>>,
    #[uproperty(instanced)]
    parts: Vec<Obj<Rig>>,
    #[uproperty(instanced)]
    spares: Vec<Obj<Rig>>,
}

/// A template with these parts, and an instance of it.
fn rigs(parts: &[&str]) -> Result<[Obj<Rig>; 2]> {
    let template = new_object::<Rig>(create_package("/Game/Kit")?, "Rig", None)?;
    template.set_flags(ObjectFlags::ARCHETYPE, true)?;
    parts.iter().try_for_each(|name| add(template, name).map(drop))?;
    let placed = new_object(level(), "Placed", Some(template))?;
    placed.add_to_root();
    Ok([template, placed])
}

fn part(outer: Obj<Rig>, name: &str) -> Obj<Rig> {
    find_object(outer, name).unwrap()
}

fn add(holder: Obj<Rig>, name: &str) -> Result<Obj<Rig>> {
    let part = new_object(holder, name, None)?;
    holder.edit_with(|holder| holder.parts.push(part)).map(|()| part)
}

fn unlist(part: Obj<Rig>) -> Result<()> {
    part.outer().unwrap().cast::<Rig>().unwrap().edit_with(|holder| holder.parts.retain(|&other| other != part))
}

fn delete(part: Obj<Rig>) -> Result<()> {
    unlist(part).and_then(|()| part.destroy())
}

fn put(part: Obj<Rig>, holder: Obj<Rig>) -> Result<()> {
    unlist(part)?;
    part.rename(holder, part.name())?;
    holder.edit_with(|holder| holder.parts.push(part))
}

/// Such as `A(B=7) C`.
fn shape(holder: Obj<Rig>) -> String {
    let describe = |&part: &Obj<Rig>| {
        assert_eq!(part.outer(), Some(holder.erase()));
        let size = Some(part.borrow().size).filter(|&size| size != 0).map(|size| format!("={size}"));
        let inner = Some(shape(part)).filter(|inner| !inner.is_empty()).map(|inner| format!("({inner})"));
        format!("{}{}{}", part.name(), size.unwrap_or_default(), inner.unwrap_or_default())
    };
    Vec::from_iter(holder.borrow().parts.iter().map(describe)).join(" ")
}

/// Checks what `change` makes of an instance, and that an undo and a redo go back and forth.
fn check(placed: Obj<Rig>, change: impl FnOnce() -> Result<()>, expected: &str) -> Result<()> {
    let (before, mut history) = (shape(placed), History::new());
    history.transact("Change", change)?;
    assert_eq!(shape(placed), expected);
    collect_garbage()?;
    history.undo()?;
    assert_eq!(shape(placed), before);
    history.redo().map(|_| assert_eq!(shape(placed), expected))
}

#[uobject::test]
fn an_added_part_keeps_its_place_when_its_neighbour_goes_and_returns() -> Result<()> {
    let [template, placed] = rigs(&["A", "B"])?;
    add(placed, "Mine")?;
    placed.edit_with(|placed| placed.parts.swap(1, 2))?;
    check(placed, || delete(part(template, "A")), "Mine B")?;
    check(placed, || add(template, "C").map(drop), "Mine B C")
}

#[uobject::test]
fn an_instance_follows_a_new_order_unless_it_has_its_own() -> Result<()> {
    let [template, placed] = rigs(&["A", "B", "C"])?;
    add(placed, "Mine").and(delete(part(placed, "B")))?;
    check(placed, || template.edit_with(|template| template.parts.reverse()), "C A Mine")?;
    placed.edit_with(|placed| placed.parts.swap(0, 1))?;
    check(placed, || template.edit_with(|template| template.parts.reverse()), "A C Mine")?;
    check(placed, || template.edit_with(|template| template.parts.reverse()), "A C Mine")
}

#[uobject::test]
fn a_part_that_is_moved_into_a_new_one_keeps_its_overrides() -> Result<()> {
    let ([template, placed], mut history) = (rigs(&["A"])?, History::new());
    part(placed, "A").edit("size", 7)?;
    let deleted = duplicate_object(placed, level(), "Deleted")?;
    history.transact("Delete", || deleted.destroy())?;
    check(placed, || put(part(template, "A"), add(template, "Group")?), "Group(A=7)")?;
    history.undo()?;
    assert_eq!(shape(deleted), "Group(A=7)");
    Ok(())
}

#[uobject::test]
fn a_part_outlives_the_one_that_it_is_taken_out_of() -> Result<()> {
    let [template, placed] = rigs(&["Group"])?;
    let group = part(template, "Group");
    let inner = add(group, "A")?;
    part(part(placed, "Group"), "A").edit("size", 7)?;
    check(placed, || unlist(group).and(put(inner, template)).and(group.destroy()), "A=7")
}

#[uobject::test]
fn a_part_follows_into_another_property_unless_the_instance_has_removed_it() -> Result<()> {
    let [template, placed] = rigs(&["A", "B"])?;
    let own = part(placed, "A");
    unlist(part(placed, "B"))?;
    template.edit_with(|template| template.spares = std::mem::take(&mut template.parts))?;
    assert_eq!((shape(placed).as_str(), &placed.borrow().spares[..]), ("", &[own][..]));
    Ok(())
}

#[uobject::test]
fn two_parts_exchange_their_names_in_an_instance_that_was_deleted_meanwhile() -> Result<()> {
    let ([template, placed], mut history) = (rigs(&["A", "B"])?, History::new());
    part(placed, "A").edit("size", 7)?;
    history.transact("Delete", || placed.destroy())?;
    [("A", "C"), ("B", "A"), ("C", "B")]
        .into_iter()
        .try_for_each(|(old, new)| part(template, old).rename(template, new))?;
    history.undo()?;
    assert_eq!(shape(placed), "B=7 A");
    Ok(())
}

#[uobject::test]
fn an_added_part_keeps_a_name_that_the_template_comes_to_use() -> Result<()> {
    let [template, placed] = rigs(&[])?;
    add(placed, "Lamp")?.edit("size", 7)?;
    check(placed, || add(template, "Lamp").map(drop), "Lamp_0 Lamp=7")?;
    check(placed, || part(template, "Lamp").rename(template, "Light"), "Light Lamp=7")?;
    check(placed, || part(template, "Light").rename(template, "Lamp"), "Lamp_0 Lamp=7")?;
    check(placed, || placed.revert(""), "Lamp")
}

#[uobject::test]
fn a_name_and_an_outer_of_its_own_are_overrides_of_a_part() -> Result<()> {
    let [template, placed] = rigs(&["A", "B", "C"])?;
    part(placed, "A").rename(placed, "Mine").and(put(part(placed, "B"), part(placed, "C")))?;
    check(placed, || put(part(template, "B"), part(template, "A")), "Mine C(B)")?;
    let theirs = part(template, "A");
    check(placed, || theirs.rename(template, "Mine").and(theirs.rename(template, "D")), "Mine C(B)")?;
    check(placed, || part(theirs, "B").rename(theirs, "E"), "Mine C(E)")?;
    let mut history = History::new();
    history.transact("Delete", || delete(part(theirs, "E")))?;
    assert_eq!(shape(placed), "Mine C");
    history.undo()?;
    assert!(shape(placed) == "Mine C(E)" && placed.is_overridden("parts")?);
    check(placed, || placed.revert(""), "D(E) C")?;
    assert!(!placed.is_overridden("")?);
    Ok(())
}

#[uobject::test]
fn applying_gives_the_template_the_names_and_outers_too() -> Result<()> {
    let [template, placed] = rigs(&["A", "B"])?;
    let other = new_object(level(), "Other", Some(template))?;
    other.add_to_root();
    part(other, "A").edit("size", 7)?;
    put(part(placed, "A"), add(placed, "Group")?).and(part(placed, "B").rename(placed, "C"))?;
    check(other, || placed.apply_to_archetype(""), "C Group(A=7)")?;
    assert_eq!(
        ([template, placed].map(shape), placed.is_overridden("")?),
        (["C Group(A)"; 2].map(String::from), false)
    );
    Ok(())
}

#[uobject::test]
fn an_added_part_that_refers_into_the_level_is_applied_without_that() -> Result<()> {
    let [template, placed] = rigs(&[])?;
    let (door, mine) = (new_object::<Rig>(level(), "Door", None)?, add(placed, "Mine")?);
    mine.edit("aim", door).and(placed.apply_to_archetype(""))?;
    assert_eq!([part(template, "Mine"), mine].map(|part| part.borrow().aim.filter(Obj::is_alive)), [None, Some(door)]);
    assert_eq!(mine.overrides()?, ["aim"]);
    Ok(())
}

#[uobject::test]
fn the_template_decides_where_two_moves_would_put_parts_inside_each_other() -> Result<()> {
    let [template, placed] = rigs(&["A", "B"])?;
    put(part(placed, "B"), part(placed, "A")).and(put(part(template, "A"), part(template, "B")))?;
    assert_eq!(shape(placed), "B(A)");
    Ok(())
}

#[uobject::test]
fn a_reference_to_a_new_part_leads_to_the_instances_own() -> Result<()> {
    let [template, placed] = rigs(&[])?;
    let new = new_object(template, "New", None)?;
    template.edit_with(|template| (template.aim, template.parts) = (Some(new), vec![new]))?;
    assert_eq!((placed.borrow().aim, shape(placed).as_str()), (Some(part(placed, "New")), "New"));
    Ok(())
}

#[uobject::test]
fn an_instance_that_was_made_while_a_part_was_deleted_gets_its_own() -> Result<()> {
    let ([template, _], mut history) = (rigs(&["A"])?, History::new());
    history.transact("Delete", || part(template, "A").destroy())?;
    let late = new_object(level(), "Late", Some(template))?;
    history.undo()?;
    assert_eq!(shape(late), "A");
    Ok(())
}

#[uobject::test]
fn a_level_and_its_prefab_undo_their_parts_independently() -> Result<()> {
    let ([template, placed], mut of_level) = (rigs(&["A", "B"])?, History::new());
    of_level.transact("Remove", || unlist(part(placed, "A")))?;
    of_level.undo()?;
    add(template, "C").and(put(part(template, "A"), part(template, "B")))?;
    of_level.redo()?;
    assert_eq!(shape(placed), "B C");
    of_level.undo()?;
    assert_eq!((shape(placed).as_str(), placed.is_overridden("")?), ("B(A) C", false));
    Ok(())
}

#[uobject::test]
fn a_part_that_one_step_gives_the_template_and_removes_from_the_instance_stays_removed() -> Result<()> {
    let [template, placed] = rigs(&["A"])?;
    check(placed, || add(template, "B").and_then(|_| unlist(part(placed, "B"))), "A")
}

#[uobject::test]
fn a_borrowed_instance_takes_the_new_structure_when_it_is_free() -> Result<()> {
    let [template, placed] = rigs(&["A"])?;
    let guard = part(placed, "A").borrow_mut();
    part(template, "A").rename(template, "B")?;
    drop(guard);
    assert_eq!(shape(placed), "B");
    Ok(())
}

#[uobject::test]
fn a_checkpoint_restores_what_an_instance_has_done_to_its_parts() -> Result<()> {
    let [template, placed] = rigs(&["A"])?;
    let checkpoint = uobject::Checkpoint::take()?;
    part(placed, "A").rename(placed, "Mine").and(checkpoint.restore())?;
    check(placed, || part(template, "A").rename(template, "B"), "B")
}

#[uobject::test]
fn parts_that_return_together_are_siblings_in_their_old_order() -> Result<()> {
    let ([template, _], mut history) = (rigs(&["A", "B", "C"])?, History::new());
    template.edit_with(|template| template.parts.reverse())?;
    let placed = new_object(level(), "Late", Some(template))?;
    history.transact("Clear", || template.edit_with(|template| template.parts.clear()))?;
    history.undo().map(|_| assert_eq!(names_in(placed), ["C", "B", "A"]))
}

#[uobject::test]
fn a_closed_instance_keeps_what_it_has_renamed_moved_and_removed() -> Result<()> {
    let [template, placed] = rigs(&["A", "B", "C", "Group"])?;
    let inner = add(part(template, "Group"), "Inner")?;
    part(placed, "A").rename(placed, "Mine").and(put(part(placed, "B"), part(placed, "C")))?;
    delete(part(placed, "Group"))?;
    let files = [Format::Binary, Format::Json].map(|format| saved(level(), format));
    part(template, "A").rename(template, "D").and(part(template, "B").rename(template, "E"))?;
    put(inner, template).and(put(part(template, "C"), add(template, "New")?))?;
    assert_eq!(shape(placed), "Mine New(C(E))");
    for file in files {
        unload_package(level())?;
        let _loaded = read_package(&file[..])?;
        assert_eq!(shape(find_by_path("/Game/Level.Placed").unwrap()), "Mine New(C(E))");
    }
    Ok(())
}

#[uobject::test]
fn an_added_part_whose_template_is_in_the_level_is_applied_without_that() -> Result<()> {
    let [template, placed] = rigs(&[])?;
    let local = new_object::<Rig>(level(), "Local", None)?;
    local.set_flags(ObjectFlags::ARCHETYPE, true).and(local.edit("size", 7))?;
    let mine = new_object(placed, "Mine", Some(local))?;
    placed.edit("parts", vec![mine]).and(placed.apply_to_archetype(""))?;
    assert_eq!((shape(template).as_str(), part(template, "Mine").archetype()), ("Mine=7", local.archetype()));
    Ok(())
}

#[uobject::test]
fn a_levels_undo_takes_a_name_back_from_a_part_that_the_template_has_added_since() -> Result<()> {
    let ([template, placed], mut of_level) = (rigs(&[])?, History::new());
    let mine = add(placed, "Lamp")?;
    of_level.transact("Rename", || mine.rename(placed, "Mine"))?;
    add(template, "Lamp").and(of_level.undo())?;
    assert_eq!((shape(placed).as_str(), mine.name().to_string().as_str()), ("Lamp_0 Lamp", "Lamp"));
    Ok(())
}

#[uobject::test]
fn a_deleted_object_of_the_level_is_not_applied_since_it_may_return() -> Result<()> {
    let ([template, placed], mut history) = (rigs(&[])?, History::new());
    let (door, mine) = (new_object::<Rig>(level(), "Door", None)?, add(placed, "Mine")?);
    placed.edit("aim", door)?;
    history.transact("Delete", || door.destroy().and(mine.destroy()))?;
    placed.apply_to_archetype("").and(history.undo())?;
    assert_eq!((template.borrow().aim.filter(Obj::is_alive), template.borrow().parts.len()), (None, 0));
    Ok(())
}

#[uobject::test]
fn copied_parts_and_added_ones_get_their_order_back_whichever_went_first() -> Result<()> {
    let [template, placed] = rigs(&["A", "B"])?;
    let (own, mut history) = (add(placed, "Own")?, History::new());
    own.move_before(Some(part(placed, "B").erase()))?;
    let [a, b] = ["A", "B"].map(|name| part(template, name));
    for going in [[a, own, b], [a, b, own], [own, a, b], [own, b, a], [b, own, a], [b, a, own]] {
        history.transact("Delete", || going.into_iter().try_for_each(delete))?;
        history.undo()?;
        assert_eq!(names_in(placed), ["A", "Own", "B"]);
    }
    history.transact("Move", || put(a, b))?;
    history.undo()?;
    assert_eq!(names_in(placed), ["A", "Own", "B"]);
    Ok(())
}

#[uobject::test]
fn a_level_undoes_a_move_out_of_or_into_a_part_that_the_template_has_lost_since() -> Result<()> {
    for (lost, expected) in [("A", "B"), ("B", "A(Inner)")] {
        let [template, placed] = rigs(&["A", "B"])?;
        add(part(template, "A"), "Inner")?;
        let (mut of_level, mut of_template) = (History::new(), History::new());
        of_level.transact("Move", || put(part(part(placed, "A"), "Inner"), part(placed, "B")))?;
        of_template.transact("Delete", || delete(part(template, lost)))?;
        of_level.undo()?;
        assert_eq!(shape(placed), expected);
        of_template.undo()?;
        assert_eq!(shape(placed), "A(Inner) B");
        of_level.redo()?;
        assert_eq!(shape(placed), "A B(Inner)");
        placed.destroy().and(template.destroy())?;
    }
    Ok(())
}

#[uobject::test]
fn a_part_that_a_level_puts_back_stands_where_the_template_has_it_by_then() -> Result<()> {
    let [template, placed] = rigs(&["A", "B", "C"])?;
    let mut history = History::new();
    add(placed, "Own")?;
    history.transact("Delete", || delete(part(placed, "B")))?;
    add(template, "D")?;
    template.edit_with(|template| template.parts.reverse())?;
    add(placed, "Unrecorded")?;
    history.undo()?;
    assert_eq!(shape(placed), "D C B A Own Unrecorded");
    history.redo()?;
    assert_eq!(shape(placed), "D C A Own Unrecorded");
    Ok(())
}

#[uobject::test]
fn a_closed_instance_follows_a_part_into_a_list_that_it_has_added_to() -> Result<()> {
    let [template, placed] = rigs(&["A", "B"])?;
    add(part(placed, "A"), "Own")?;
    part(placed, "B").edit("size", 7)?;
    let file = saved(level(), Format::Json);
    unload_package(level())?;
    put(part(template, "B"), part(template, "A"))?;
    let _loaded = read_package(&file[..])?;
    assert_eq!(shape(find_by_path("/Game/Level.Placed").unwrap()), "A(B=7 Own)");
    Ok(())
}

#[uobject::test]
fn applying_reaches_a_part_that_lies_inside_an_added_one() -> Result<()> {
    let [template, placed] = rigs(&["A"])?;
    let moved = part(placed, "A");
    put(moved, add(placed, "Own")?).and(moved.edit("size", 7))?;
    placed.apply_to_archetype("")?;
    assert_eq!((shape(template), placed.is_overridden("")?), ("Own(A=7)".into(), false));
    Ok(())
}

#[uobject::test]
fn reverting_reaches_a_removed_part_that_the_template_has_lost_and_regained() -> Result<()> {
    let [template, placed] = rigs(&["A"])?;
    let removed = part(placed, "A");
    put(removed, add(placed, "Own")?).and(removed.edit("size", 7)).and(unlist(removed))?;
    put(part(template, "A"), template)?;
    placed.revert("")?;
    assert_eq!((shape(placed), placed.is_overridden("")?), ("A".into(), false));
    Ok(())
}

#[uobject::test]
fn a_moved_part_stays_when_the_template_puts_it_into_a_removed_one() -> Result<()> {
    for remove in [unlist, delete] {
        let [template, placed] = rigs(&["A", "B"])?;
        remove(part(placed, "A"))?;
        put(part(placed, "B"), add(placed, "Own")?)?;
        check(placed, || put(part(template, "B"), part(template, "A")), "Own(B)")?;
        check(placed, || unlist(part(part(template, "A"), "B")), "Own")?;
        placed.destroy().and(template.destroy())?;
    }
    Ok(())
}

#[uobject::test]
fn a_redo_removes_a_part_that_the_template_moved_before_the_undo() -> Result<()> {
    let ([template, placed], mut history) = (rigs(&["A", "B"])?, History::new());
    history.transact("Take out", || unlist(part(placed, "A")))?;
    put(part(template, "A"), part(template, "B"))?;
    for _ in 0..2 {
        history.undo().map(|_| assert_eq!(shape(placed), "B(A)"))?;
        history.redo().map(|_| assert_eq!(shape(placed), "B"))?;
    }
    Ok(())
}

#[uobject::test]
fn a_redo_moves_a_part_that_the_template_moved_before_the_undo() -> Result<()> {
    let ([template, placed], mut history) = (rigs(&["A", "B", "C"])?, History::new());
    history.transact("Move", || put(part(placed, "A"), part(placed, "C")))?;
    put(part(template, "A"), part(template, "B"))?;
    for _ in 0..2 {
        history.undo().map(|_| assert_eq!(shape(placed), "B(A) C"))?;
        history.redo().map(|_| assert_eq!(shape(placed), "B C(A)"))?;
    }
    Ok(())
}

#[uobject::test]
fn other_instances_keep_a_part_that_is_applied_out_of_a_removed_one() -> Result<()> {
    let [template, placed] = rigs(&["A"])?;
    add(part(template, "A"), "Inner")?;
    let other = new_object(level(), "Other", Some(template))?;
    other.add_to_root();
    put(part(part(placed, "A"), "Inner"), add(placed, "Own")?).and(delete(part(placed, "A")))?;
    check(other, || placed.apply_to_archetype(""), "Own(Inner)")
}

#[uobject::test]
fn a_part_that_was_moved_out_of_a_removed_one_still_gains_parts() -> Result<()> {
    let [template, placed] = rigs(&["A"])?;
    let inner = add(part(template, "A"), "Inner")?;
    put(part(part(placed, "A"), "Inner"), placed).and(delete(part(placed, "A")))?;
    check(placed, || add(inner, "New").map(drop), "Inner(New)")
}

#[uobject::test]
fn an_instance_inside_its_own_prefab_gets_a_part_back() -> Result<()> {
    let (prefab, mut history) = (as_archetype(animal("Wolf")), History::new());
    prefab.edit("extras", vec![new_object::<Body>(prefab, "Tail", None)?])?;
    let cub = new_object(prefab, "Cub", Some(prefab))?;
    let tail = cub.borrow().extras[0];
    history.transact("Dock", || prefab.edit_with(|prefab| prefab.extras.clear()))?;
    assert_eq!(cub.borrow().extras, []);
    history.undo()?;
    assert_eq!(cub.borrow().extras, [tail]);
    assert!(tail.is_alive() && cub.overrides()?.is_empty());
    Ok(())
}
