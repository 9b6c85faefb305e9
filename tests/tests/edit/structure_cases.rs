//! Short cases in which an instance's parts once depended on where it was while its template changed.

use uobject::Result;
use uobject::package::{Format, read_package, unload_package};
use uobject::prelude::*;

use crate::classes::{failure, saved};
use crate::structure_model::{Limb, Tree, Twig, shape, tree};

pub fn add<T: Tree>(holder: Obj<T>, name: &str) -> Result<Obj<T>> {
    new_object::<T>(holder, name, None).and_then(|new| T::put(new, holder).map(|()| new))
}

/// The part at a path such as `Arm.Hand`.
pub fn at<T: Tree>(root: Obj<T>, path: &str) -> Obj<T> {
    path.split_terminator('.').fold(root, |outer, name| find_object(outer, name).unwrap())
}

/// A prefab with parts at these paths, and an instance of it.
pub fn prefab_and_instance<T: Tree>(paths: &[&str]) -> Result<[Obj<T>; 2]> {
    let prefab = new_object::<T>(create_package("/Game/Kit")?, "Root", None)?;
    prefab.set_flags(ObjectFlags::ARCHETYPE, true)?;
    for path in paths {
        let (holder, name) = path.rsplit_once('.').unwrap_or(("", path));
        add(at(prefab, holder), name)?;
    }
    let both = [prefab, new_object(create_package("/Game/Level")?, "Root", Some(prefab))?];
    both.iter().for_each(Obj::add_to_root);
    Ok(both)
}

pub fn paths<T: Tree>(root: Obj<T>) -> Vec<String> {
    tree(root).into_iter().skip(1).map(|part| part.path()[root.path().len() + 1..].to_owned()).collect()
}

/// Closes the level of `placed`, and gives what has become of that once `change` has run.
pub fn closed_during<T: Tree>(placed: Obj<T>, change: impl FnOnce() -> Result<()>) -> Result<Obj<T>> {
    let file = saved(placed.package().unwrap(), Format::Json);
    unload_package(placed.package().unwrap()).and_then(|()| change())?;
    read_package(&file[..]).map(|_| find_by_path("/Game/Level.Root").unwrap())
}

/// What becomes of `placed` while `change` runs, if it is duplicated, if it is deleted and if its level is closed. All
/// must be as `placed` itself, whose paths it gives.
pub fn everywhere_during<T: Tree>(placed: Obj<T>, change: impl FnOnce() -> Result<()>) -> Result<Vec<String>> {
    let [copy, deleted, closed] = ["Copy", "Deleted", "Closed"]
        .map(|level| duplicate_object(placed, create_package(&format!("/Game/{level}")).unwrap(), "Root").unwrap());
    let (file, mut history) = (saved(closed.package().unwrap(), Format::Json), History::new());
    unload_package(closed.package().unwrap())?;
    history.transact("Delete", || deleted.destroy()).and_then(|()| change()).and_then(|()| history.undo())?;
    drop(read_package(&file[..])?);
    for other in [copy, deleted, find_by_path("/Game/Closed.Root").unwrap()] {
        assert_eq!(paths(other), paths(placed), "{other}");
        unload_package(other.package().unwrap())?;
    }
    Ok(paths(placed))
}

/// Reloads the prefab from a file in which `change` has been made.
fn change_elsewhere(prefab: Obj<Limb>, change: fn(Obj<Limb>) -> Result<()>) -> Result<()> {
    let file = saved(prefab.package().unwrap(), Format::Binary);
    let file = Realm::new().enter(|| {
        let loaded = read_package(&file[..])?;
        change(find_by_path("/Game/Kit.Root").unwrap()).map(|()| saved(loaded.package(), Format::Binary))
    })?;
    read_package(&file[..]).map(drop)
}

pub fn for_parts_and_nodes(cases: [fn() -> Result<()>; 2]) -> Result<()> {
    cases.into_iter().try_for_each(|case| Realm::new().enter(case))
}

#[test]
fn an_undo_takes_an_object_out_of_a_part_that_the_prefab_has_lost_for_good() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Leg"])?, History::new());
        let (ring, leg) = (add(placed, "Ring")?, at(placed, "Leg"));
        history.transact("Move", || [ring, leg].into_iter().try_for_each(|part| T::put(part, at(placed, "Arm"))))?;
        at(prefab, "Arm").destroy().and(collect_garbage())?;
        for _ in 0..2 {
            assert_eq!(tree(placed), [placed]);
            history.undo()?;
            assert_eq!(tree(placed), [placed, leg, ring]);
            history.redo()?;
        }
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn an_undo_puts_a_part_back_into_one_that_the_prefab_has_lost_for_good() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Arm.Hand"])?, History::new());
        let (arm, mut of_prefab) = (at(prefab, "Arm"), History::new());
        history.transact("Remove", || T::take_out(at(placed, "Arm.Hand")))?;
        of_prefab.transact("Delete", || T::take_out(arm).and(arm.destroy()))?;
        drop(of_prefab);
        assert!(history.undo()? && history.redo()? && history.undo()?);
        assert_eq!(tree(placed), [placed]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[uobject::test]
fn a_lost_part_ends_with_the_last_step_that_may_need_it() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&["Arm"])?, History::new());
    let (arm, witness) = (at(placed, "Arm"), std::sync::Arc::new(()));
    struct Witness(#[expect(dead_code)] std::sync::Arc<()>);
    impl uobject::Attachment for Witness {}
    arm.attach(Witness(witness.clone()))?;
    history.transact("Add", || add(arm, "Ring"))?;
    at(prefab, "Arm").destroy()?;
    assert_eq!((arm.is_alive(), std::sync::Arc::strong_count(&witness)), (false, 2));
    history.clear();
    assert_eq!(std::sync::Arc::strong_count(&witness), 1);
    Ok(())
}

#[uobject::test]
fn a_part_comes_out_of_one_that_the_instance_has_put_into_a_lost_one() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Arm.Hand", "Bag"])?;
    Limb::put(at(placed, "Arm"), at(placed, "Bag"))?;
    Limb::take_out(at(prefab, "Bag"))?;
    Limb::put(at(prefab, "Arm.Hand"), prefab)?;
    assert_eq!(paths(placed), ["Hand"]);
    Ok(())
}

#[uobject::test]
fn an_undo_does_not_bring_back_a_part_that_was_removed_before_the_step() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&["Arm", "Arm.Hand", "Leg"])?, History::new());
    Limb::take_out(at(placed, "Arm.Hand"))?;
    history.transact("Remove", || Limb::take_out(at(placed, "Leg")))?;
    Limb::put(at(prefab, "Arm.Hand"), prefab)?;
    history.undo()?;
    assert_eq!(paths(placed), ["Arm", "Leg"]);
    Ok(())
}

#[uobject::test]
fn a_removed_part_stays_away_from_a_closed_instance_though_its_holder_has_gone() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Arm.Hand"])?;
    Limb::take_out(at(placed, "Arm.Hand"))?;
    let placed = closed_during(placed, || Limb::put(at(prefab, "Arm.Hand"), prefab).and(at(prefab, "Arm").destroy()))?;
    assert_eq!(tree(placed), [placed]);
    Ok(())
}

#[uobject::test]
fn a_moved_part_returns_each_time_that_its_end_is_undone() -> Result<()> {
    let ([_, placed], mut history) = (prefab_and_instance::<Limb>(&["Arm"])?, History::new());
    let (arm, bag) = (at(placed, "Arm"), add(placed, "Bag")?);
    Limb::put(arm, bag)?;
    history.transact("Replace", || add(bag, "Coin").and(arm.destroy()).and(add(placed, "Hat")))?;
    history.undo().and(history.redo()).and(history.undo())?;
    assert_eq!(paths(placed), ["Bag", "Bag.Arm"]);
    Ok(())
}

#[uobject::test]
fn dead_handles_in_a_file_do_not_pass_for_an_order_of_the_instance() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Leg"])?;
    at(prefab, "Arm").destroy()?;
    add(placed, "Tail")?.destroy()?;
    add(placed, "Ring")?;
    placed.edit_with(|placed| _ = placed.limbs.remove(0))?;
    assert_eq!(paths(closed_during(placed, || add(prefab, "Head").map(drop))?), ["Leg", "Head", "Ring"]);
    Ok(())
}

#[uobject::test]
fn a_reload_may_give_the_name_of_a_renamed_part_to_a_new_one() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm"])?;
    let arm = at(placed, "Arm");
    // The level's file knows the part by its address.
    saved(placed.package().unwrap(), Format::Json);
    change_elsewhere(prefab, |prefab| at(prefab, "Arm").rename(prefab, "Wing").and(add(prefab, "Arm").map(drop)))?;
    assert_eq!((paths(placed), at(placed, "Wing")), (vec!["Wing".to_owned(), "Arm".to_owned()], arm));
    Ok(())
}

#[uobject::test]
fn a_reloaded_part_does_not_get_the_overrides_of_an_earlier_namesake() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm"])?;
    add(at(placed, "Arm"), "Ring")?;
    saved(placed.package().unwrap(), Format::Json);
    change_elsewhere(prefab, |prefab| at(prefab, "Arm").destroy().and(add(prefab, "Arm").map(drop)))?;
    assert_eq!(paths(placed), ["Arm"]);
    Ok(())
}

#[uobject::test]
fn a_reloaded_part_is_not_taken_for_an_added_namesake() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&[])?;
    add(placed, "Arm")?;
    change_elsewhere(prefab, |prefab| add(prefab, "Arm").map(drop))?;
    assert_eq!(paths(placed), ["Arm_0", "Arm"]);
    Ok(())
}

#[uobject::test]
fn a_deleted_instance_keeps_two_parts_that_each_side_has_put_inside_the_other() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&["Arm", "Bag"])?, History::new());
    Limb::put(at(placed, "Arm"), at(placed, "Bag"))?;
    history.transact("Delete", || placed.destroy())?;
    Limb::put(at(prefab, "Bag"), at(prefab, "Arm"))?;
    history.undo()?;
    assert_eq!(paths(placed), ["Arm", "Arm.Bag"]);
    Ok(())
}

#[uobject::test]
fn undoing_a_rename_leaves_a_part_where_the_prefab_has_moved_it() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Twig>(&["Arm", "Arm.Hand"])?, History::new());
    history.transact("Rename", || at(placed, "Arm.Hand").rename(at(placed, "Arm"), "Paw"))?;
    at(prefab, "Arm.Hand").move_to(prefab)?;
    at(prefab, "Arm").move_to(at(prefab, "Hand"))?;
    history.undo()?;
    assert_eq!(paths(placed), ["Hand", "Hand.Arm"]);
    Ok(())
}

#[uobject::test]
fn a_part_stays_away_that_the_prefab_moves_out_of_a_removed_one() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Arm.Hand", "Arm.Hand.Ring"])?;
    Limb::take_out(at(placed, "Arm.Hand"))?;
    Limb::put(at(prefab, "Arm.Hand.Ring"), prefab)?;
    assert_eq!(paths(placed), ["Arm"]);
    Ok(())
}

#[uobject::test]
fn a_closed_instance_keeps_a_child_where_the_prefab_has_had_it_too() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Twig>(&["Arm", "Bag"])?;
    [placed, prefab].into_iter().try_for_each(|root| at(root, "Arm").move_to(at(root, "Bag")))?;
    assert_eq!(paths(closed_during(placed, || at(prefab, "Bag.Arm").move_to(prefab))?), ["Bag", "Bag.Arm"]);
    Ok(())
}

#[uobject::test]
fn a_numbered_part_takes_its_name_once_that_is_free() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&[])?, History::new());
    let own = add(placed, "Arm")?;
    add(prefab, "Arm")?;
    history.transact("Delete", || own.destroy())?;
    assert_eq!(paths(placed), ["Arm"]);
    history.undo()?;
    assert_eq!((paths(placed), own.name()), (vec!["Arm_0".to_owned(), "Arm".to_owned()], Name::new("Arm")?));
    own.rename(placed, "Hook")?;
    assert_eq!(paths(placed), ["Arm", "Hook"]);
    Ok(())
}

#[uobject::test]
fn applying_leaves_the_instance_the_names_that_it_has() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&[])?;
    add(placed, "Arm").and(add(prefab, "Arm"))?;
    placed.apply_to_archetype("")?;
    assert_eq!([paths(prefab), paths(placed)], [["Arm_0", "Arm"]; 2]);
    Ok(())
}

#[test]
fn undoing_an_apply_keeps_the_added_parts_beside_one_whose_name_clashes() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm"])?, History::new());
        let other = new_object(create_package("/Game/Other")?, "Root", Some(prefab))?;
        add(at(placed, "Arm"), "Ring").and(add(at(placed, "Arm"), "Hand")).and(add(at(prefab, "Arm"), "Hand"))?;
        let own = tree(placed);
        history.transact("Apply", || placed.apply_to_archetype(""))?;
        for _ in 0..2 {
            assert_eq!([prefab, placed, other].map(paths), [["Arm", "Arm.Hand_0", "Arm.Ring", "Arm.Hand"]; 3]);
            assert_eq!(tree(placed), own);
            history.undo()?;
            assert_eq!([prefab, other].map(paths), [["Arm", "Arm.Hand"]; 2]);
            assert_eq!(tree(placed), own);
            history.redo()?;
        }
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn undoing_an_apply_keeps_the_added_parts_beside_one_that_the_prefab_has_lost_for_good() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm"])?, History::new());
        let [ring, hat, bag] = ["Ring", "Hat", "Bag"].map(|name| add(placed, name).unwrap());
        history.transact("Apply", || placed.apply_to_archetype(""))?;
        at(prefab, "Hat").destroy()?;
        let own = [placed, at(placed, "Arm"), ring, bag];
        for _ in 0..2 {
            history.undo()?;
            assert_eq!(paths(prefab), ["Arm"]);
            assert_eq!(Vec::from_iter(tree(placed).into_iter().filter(|&part| part != hat)), own);
            history.redo()?;
            assert_eq!(paths(prefab), ["Arm", "Ring", "Bag"]);
            assert_eq!(tree(placed), own);
        }
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[uobject::test]
fn a_closed_instance_follows_its_children_into_a_new_node() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Twig>(&["Child"])?;
    let placed = closed_during(placed, || at(prefab, "Child").move_to(add(prefab, "Group")?))?;
    assert_eq!(shape(placed), shape(prefab));
    Ok(())
}

#[uobject::test]
fn a_redo_moves_a_child_into_a_node_that_the_same_step_has_made() -> Result<()> {
    let (root, mut history) = (new_object::<Twig>(create_package("/Game/Level")?, "Root", None)?, History::new());
    let child = add(root, "Child")?;
    history.transact("Group", || child.move_to(add(root, "Group")?))?;
    let grouped = shape(root);
    history.undo().and(history.redo())?;
    assert_eq!(shape(root), grouped);
    Ok(())
}

#[uobject::test]
fn a_step_that_removes_a_child_plays_though_the_template_has_removed_its_own() -> Result<()> {
    for (name, is_undone_first) in [("One", true), ("Two", false)] {
        let template = new_object::<Twig>(create_package("/Game/Kit")?, name, None)?;
        template.set_flags(ObjectFlags::ARCHETYPE, true)?;
        let child = new_object::<Twig>(template, name, None)?;
        child.move_to(template)?;
        let (placed, mut history) = (new_object(create_package("/Game/Level")?, name, Some(template))?, History::new());
        let own = Twig::parts(placed)[0];
        history.transact("Delete", || Twig::take_out(own).and(own.destroy()))?;
        is_undone_first.then(|| history.undo()).transpose()?;
        Twig::take_out(child)?;
        assert!(if is_undone_first { history.redo()? } else { history.undo()? });
        child.move_to(template)?;
        assert_eq!(Twig::parts(placed), if is_undone_first { vec![] } else { vec![own] });
    }
    Ok(())
}

#[test]
fn a_part_that_the_instance_has_destroyed_counts_as_taken_out_for_the_order() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm"])?, History::new());
        add(placed, "Ring").and(T::put(at(placed, "Arm"), placed))?;
        history.transact("Delete", || at(placed, "Arm").destroy())?;
        assert_eq!(everywhere_during(placed, || add(prefab, "Leg").map(drop))?, ["Leg", "Ring"]);
        history.undo()?;
        assert_eq!(paths(placed), ["Ring", "Arm", "Leg"]);
        history.redo()?;
        assert_eq!(paths(placed), ["Leg", "Ring"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn an_added_part_does_not_keep_to_one_that_the_prefab_has_destroyed() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Leg"])?, History::new());
        add(placed, "Ring").and(T::put(at(placed, "Leg"), placed))?;
        let change = || {
            add(prefab, "Head")
                .and(["Arm", "Leg"].into_iter().try_for_each(|name| T::put(at(prefab, name), prefab)))?;
            history.transact("Delete", || at(prefab, "Arm").destroy())
        };
        assert_eq!(everywhere_during(placed, change)?, ["Ring", "Head", "Leg"]);
        history.undo()?;
        assert_eq!(paths(placed), ["Head", "Arm", "Ring", "Leg"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[uobject::test]
fn undoing_the_end_of_a_child_keeps_the_order_that_the_prefab_has_given_it() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Twig>(&["Arm", "Leg"])?, History::new());
    history.transact("Delete", || at(placed, "Arm").destroy()).and(history.undo())?;
    at(prefab, "Arm").move_to(prefab)?;
    history.redo().and(history.undo())?;
    assert_eq!(paths(placed), ["Leg", "Arm"]);
    Ok(())
}

#[uobject::test]
fn the_removal_of_a_child_plays_though_a_namesake_has_been_removed_since() -> Result<()> {
    let ([_, placed], mut history) = (prefab_and_instance::<Twig>(&[])?, History::new());
    let [hat, ring] = ["Hat", "Ring"].map(|name| add(placed, name).unwrap());
    history.transact("Delete", || Twig::take_out(hat).and(hat.destroy()))?;
    history.transact("Remove", || Twig::take_out(ring)).and(history.undo())?;
    let namesakes = ["Hat", "Ring"].map(|name| new_object::<Twig>(None, name, None).unwrap());
    history.redo().and(history.undo()).and(history.undo())?;
    assert_eq!((tree(placed), paths(placed)), (vec![placed, hat, ring], vec!["Hat".to_owned(), "Ring".to_owned()]));
    history.redo().and(history.redo())?;
    assert_eq!(
        (tree(placed), namesakes.map(|it| it.name().to_string())),
        (vec![placed], ["Hat", "Ring"].map(String::from))
    );
    Ok(())
}

#[test]
fn a_redo_removes_a_part_that_the_prefab_has_moved_out_of_the_removed_one() -> Result<()> {
    fn case<T: Tree, const DESTROYS: bool>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Arm.Hand"])?, History::new());
        let (arm, hand) = (at(placed, "Arm"), at(placed, "Arm.Hand"));
        history.transact("Remove", || if DESTROYS { arm.destroy() } else { T::take_out(arm) }).and(history.undo())?;
        T::put(at(prefab, "Arm.Hand"), prefab)?;
        for _ in 0..2 {
            history.redo().and(collect_garbage())?;
            assert_eq!(everywhere_during(placed, || Ok(()))?, [""; 0]);
            history.undo()?;
            assert_eq!(tree(placed), [placed, arm, hand]);
        }
        Ok(())
    }
    for_parts_and_nodes([case::<Limb, true>, case::<Twig, true>])?;
    for_parts_and_nodes([case::<Limb, false>, case::<Twig, false>])
}

#[uobject::test]
fn undoing_a_revert_removes_a_part_that_the_prefab_has_moved_out_of_the_restored_one() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&["Arm", "Arm.Hand"])?, History::new());
    Limb::take_out(at(placed, "Arm"))?;
    history.transact("Revert", || placed.revert(""))?;
    Limb::put(at(prefab, "Arm.Hand"), prefab).and(history.undo())?;
    assert_eq!(tree(placed), [placed]);
    history.redo()?;
    assert_eq!(paths(placed), ["Arm", "Hand"]);
    Ok(())
}

#[test]
fn a_redo_does_not_remove_a_part_that_the_prefab_has_moved_into_the_removed_one() -> Result<()> {
    fn case<T: Tree, const DESTROYS: bool>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Bag"])?, History::new());
        let (arm, bag) = (at(placed, "Arm"), at(placed, "Bag"));
        let remove = || if DESTROYS { arm.destroy() } else { T::take_out(arm) };
        history.transact("Remove", || remove().and(add(bag, "Coin"))).and(history.undo())?;
        T::put(at(prefab, "Bag"), at(prefab, "Arm")).and(history.redo())?;
        assert_eq!(tree(placed), [placed]);
        T::put(at(prefab, "Arm.Bag"), prefab)?;
        assert_eq!(paths(placed), ["Bag", "Bag.Coin"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb, true>, case::<Twig, true>])?;
    for_parts_and_nodes([case::<Limb, false>, case::<Twig, false>])
}

#[uobject::test]
fn a_redo_takes_a_part_out_where_both_sides_have_moved_it() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&["Arm", "Bag"])?, History::new());
    let arm = at(placed, "Arm");
    history.transact("Remove", || Limb::put(arm, at(placed, "Bag")).and(Limb::take_out(arm))).and(history.undo())?;
    Limb::put(at(prefab, "Arm"), at(prefab, "Bag")).and(history.redo())?;
    assert_eq!(paths(placed), ["Bag"]);
    history.undo()?;
    assert_eq!(paths(placed), ["Bag", "Bag.Arm"]);
    Ok(())
}

#[uobject::test]
fn a_moved_part_stays_at_the_end_though_the_prefab_has_had_the_same_list() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Arm.Hand"])?;
    [placed, prefab].into_iter().try_for_each(|root| Limb::put(at(root, "Arm.Hand"), root))?;
    let placed = duplicate_object(placed, create_package("/Game/Other")?, "Root")?;
    let change = || {
        let (leg, hand) = (add(prefab, "Leg")?, at(prefab, "Hand"));
        Limb::put(hand, prefab).and(Limb::put(hand, leg))?;
        let mut history = History::new();
        history.transact("Clear", || tree(prefab)[1..].iter().copied().try_for_each(Limb::take_out))?;
        history.undo().map(drop)
    };
    assert_eq!(everywhere_during(placed, change)?, ["Arm", "Leg", "Hand"]);
    Ok(())
}

#[uobject::test]
fn an_undo_brings_back_a_part_that_the_prefab_has_put_its_former_holder_into() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&["Arm", "Arm.Hand", "Bag"])?, History::new());
    let hand = at(placed, "Arm.Hand");
    history.transact("Edit", || add(at(placed, "Bag"), "Coin").and(Limb::take_out(hand)).and(hand.destroy()))?;
    Limb::put(at(prefab, "Arm.Hand"), prefab)?;
    ["Arm", "Bag"].into_iter().try_for_each(|name| Limb::put(at(prefab, name), at(prefab, "Hand")))?;
    history.undo()?;
    assert_eq!(paths(placed), ["Hand", "Hand.Arm", "Hand.Bag"]);
    Ok(())
}

#[uobject::test]
fn an_order_of_its_own_stays_an_override_while_the_prefab_has_the_same() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Bag"])?;
    placed.borrow_mut().limbs.reverse();
    prefab.borrow_mut().limbs.reverse();
    assert_eq!(placed.overrides()?, ["limbs"]);
    prefab.borrow_mut().limbs.reverse();
    assert_eq!((paths(placed), placed.overrides()?), (vec!["Bag".into(), "Arm".into()], vec!["limbs".into()]));
    Ok(())
}

#[uobject::test]
fn an_order_that_is_applied_or_reverted_follows_the_prefab_again() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Bag"])?;
    for give_up in [Obj::<Limb>::apply_to_archetype, Obj::<Limb>::revert] {
        placed.borrow_mut().limbs.reverse();
        prefab.borrow_mut().limbs.reverse();
        give_up(&placed, "")?;
        prefab.borrow_mut().limbs.reverse();
        assert_eq!((paths(placed), placed.is_overridden("")?), (paths(prefab), false));
    }
    Ok(())
}

#[test]
fn an_undo_revives_a_part_in_front_of_the_added_ones_in_the_list_that_the_prefab_has_moved_it_to() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Bag"])?, History::new());
        add(at(placed, "Bag"), "Coin")?;
        history.transact("Destroy", || at(placed, "Arm").destroy())?;
        T::put(at(prefab, "Arm"), at(prefab, "Bag"))?;
        for _ in 0..2 {
            assert_eq!(paths(placed), ["Bag", "Bag.Coin"]);
            history.undo()?;
            assert_eq!(paths(placed), ["Bag", "Bag.Arm", "Bag.Coin"]);
            history.redo()?;
        }
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

/// The instance has moved `Arm` into an added `Bag` and `remove`d that, while the prefab did without `Arm`.
fn with_arm_in_removed_bag(remove: impl FnOnce(Obj<Limb>) -> Result<()>) -> Result<[Obj<Limb>; 2]> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Arm.Hand"])?;
    let (arm, bag) = (at(prefab, "Arm"), add(placed, "Bag")?);
    Limb::put(at(placed, "Arm"), bag)?;
    Limb::take_out(arm).and(remove(bag)).and(Limb::put(arm, prefab)).and(collect_garbage())?;
    Ok([prefab, placed])
}

#[uobject::test]
fn a_part_that_went_with_an_added_holder_stays_away_after_a_revert_and_an_apply_are_undone() -> Result<()> {
    let ([prefab, placed], mut history) = (with_arm_in_removed_bag(Limb::take_out)?, History::new());
    history.transact("Revert", || placed.revert("")).and(history.undo()).and(history.redo())?;
    assert_eq!(paths(placed), ["Arm", "Arm.Hand"]);
    history.undo()?;
    assert_eq!(tree(placed), [placed]);
    history.transact("Apply", || placed.apply_to_archetype("")).and(history.undo())?;
    assert_eq!(paths(prefab), ["Arm", "Arm.Hand"]);
    assert_eq!(tree(placed), [placed]);
    Ok(())
}

#[uobject::test]
fn a_part_returns_with_its_destroyed_holder_after_a_revert_is_undone() -> Result<()> {
    let mut history = History::new();
    let [_, placed] = with_arm_in_removed_bag(|bag| history.transact("Destroy", || bag.destroy()))?;
    history.transact("Revert", || placed.revert(""))?;
    assert_eq!(paths(placed), ["Arm", "Arm.Hand"]);
    history.undo().and(history.undo())?;
    assert_eq!(paths(placed), ["Bag", "Bag.Arm", "Bag.Arm.Hand"]);
    history.redo().and(history.redo())?;
    assert_eq!(paths(placed), ["Arm", "Arm.Hand"]);
    Ok(())
}

#[uobject::test]
fn a_part_that_a_revert_has_taken_from_a_lost_holder_can_be_removed() -> Result<()> {
    let [prefab, placed] = with_arm_in_removed_bag(Limb::take_out)?;
    placed.revert("").and_then(|()| Limb::take_out(at(placed, "Arm"))).and(add(prefab, "Leg"))?;
    assert_eq!(paths(placed), ["Leg"]);
    Ok(())
}

#[uobject::test]
fn an_undone_revert_removes_a_part_that_the_prefab_has_moved_into_one_that_lay_inside_it() -> Result<()> {
    let [prefab, placed] =
        prefab_and_instance::<Limb>(&["Arm", "Arm.Hand", "Arm.Hand.Nail", "Arm.Ring", "Bag", "Bag.Box"])?;
    let mut history = History::new();
    Limb::put(at(placed, "Bag.Box"), at(placed, "Arm.Ring"))?;
    Limb::put(at(placed, "Arm.Ring"), at(placed, "Arm.Hand.Nail"))?;
    Limb::take_out(at(placed, "Arm.Hand"))?;
    history.transact("Move", || Limb::put(at(prefab, "Arm.Hand"), at(prefab, "Bag.Box")))?;
    history.transact("Revert", || placed.revert(""))?;
    for _ in 0..2 {
        assert_eq!(paths(placed), paths(prefab));
        history.undo()?;
        assert_eq!(paths(placed), ["Arm", "Bag"]);
        history.redo()?;
    }
    Ok(())
}

#[uobject::test]
fn a_redo_moves_a_withheld_part_into_a_holder_that_the_step_has_changed_first() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Arm.Hand", "Bag", "Box"])?;
    let (hand, bag, mut history) = (at(placed, "Arm.Hand"), at(placed, "Bag"), History::new());
    at(placed, "Box").destroy()?;
    history.transact("Move", || bag.edit("size", 1).and(Limb::put(hand, bag))).and(history.undo())?;
    Limb::put(at(prefab, "Arm"), at(prefab, "Box")).and(history.redo())?;
    assert_eq!(paths(placed), ["Bag", "Bag.Hand"]);
    history.undo()?;
    assert_eq!(paths(placed), ["Bag"]);
    Ok(())
}

#[test]
fn an_undo_brings_back_a_part_and_the_one_inside_it_after_the_prefab_has_exchanged_them() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Leg", "Arm.Hand"])?, History::new());
        history.transact("Edit", || T::take_out(at(placed, "Arm")).and(T::put(at(placed, "Leg"), placed)))?;
        T::put(at(prefab, "Arm.Hand"), prefab).and(T::put(at(prefab, "Arm"), at(prefab, "Hand")))?;
        for _ in 0..2 {
            assert_eq!(paths(placed), ["Leg"]);
            history.undo()?;
            assert_eq!(paths(placed), ["Leg", "Hand", "Hand.Arm"]);
            history.redo()?;
        }
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn a_redo_brings_back_a_part_that_was_put_into_its_holder_by_other_means() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Arm.Hand"])?, History::new());
        let bag = history.transact("Add", || add(placed, "Bag"))?;
        T::put(at(placed, "Arm"), bag).and(add(prefab, "Leg")).and(history.undo())?;
        assert_eq!(paths(placed), ["Leg"]);
        history.redo()?;
        assert_eq!(paths(placed), ["Leg", "Bag", "Bag.Arm", "Bag.Arm.Hand"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn a_renamed_part_keeps_its_name_where_the_prefab_moves_it_beside_a_namesake() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let [prefab, placed] = prefab_and_instance::<T>(&["Arm", "Bag", "Bag.Key"])?;
        at(placed, "Arm").rename(placed, "Key")?;
        let into_bag = || T::put(at(prefab, "Arm"), at(prefab, "Bag"));
        assert_eq!(everywhere_during(placed, into_bag)?, ["Bag", "Bag.Key_0", "Bag.Key"]);
        assert_eq!(everywhere_during(placed, || T::put(at(prefab, "Bag.Arm"), prefab))?, ["Bag", "Bag.Key", "Key"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[uobject::test]
fn a_part_that_has_been_taken_out_leaves_its_name_to_the_prefabs_until_it_is_back() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&[])?, History::new());
    let own = add(placed, "Arm")?;
    history.transact("Remove", || Limb::take_out(own))?;
    assert_eq!(everywhere_during(placed, || add(prefab, "Arm").map(drop))?, ["Arm"]);
    history.undo()?;
    assert_eq!((paths(placed), at(placed, "Arm")), (vec!["Arm_0".to_owned(), "Arm".to_owned()], own));
    Limb::take_out(own)?;
    assert_eq!(paths(placed), ["Arm"]);
    Ok(())
}

#[uobject::test]
fn an_apply_frees_the_name_of_a_child_whose_removal_the_prefab_has_undone() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Twig>(&["Arm"])?, History::new());
    Twig::take_out(at(placed, "Arm")).and(add(placed, "Arm"))?;
    history.transact("Remove", || Twig::take_out(at(prefab, "Arm"))).and(history.undo())?;
    placed.apply_to_archetype("")?;
    assert_eq!([paths(prefab), paths(placed)], [["Arm"]; 2]);
    Ok(())
}

#[uobject::test]
fn an_undo_puts_a_part_that_the_prefab_has_lost_and_regained_in_its_place() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&["Arm"])?, History::new());
    history.transact("Remove", || Limb::take_out(at(placed, "Arm")))?;
    Limb::put(at(prefab, "Arm"), prefab).and(add(prefab, "Leg")).and(history.undo())?;
    assert_eq!(paths(placed), ["Arm", "Leg"]);
    Ok(())
}

#[uobject::test]
fn undoing_the_move_of_an_added_part_gives_it_back_the_name_that_the_prefabs_has_taken() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&["Bag"])?, History::new());
    let own = add(placed, "Arm")?;
    add(prefab, "Arm")?;
    history.transact("Move", || Limb::put(own, at(placed, "Bag")))?;
    for _ in 0..2 {
        assert_eq!(paths(placed), ["Bag", "Bag.Arm", "Arm"]);
        history.undo()?;
        assert_eq!((paths(placed), at(placed, "Arm")), (["Bag", "Arm_0", "Arm"].map(String::from).to_vec(), own));
        history.redo()?;
    }
    Ok(())
}

#[uobject::test]
fn a_loaded_level_does_not_make_another_list_the_prefabs_own_part() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Arm.Hand", "Bag"])?;
    let (other, mut history) = (duplicate_object(placed, create_package("/Game/Other")?, "Root")?, History::new());
    history.transact("Delete", || at(other, "Bag").destroy())?;
    closed_during(placed, || {
        Limb::put(at(prefab, "Arm"), at(prefab, "Bag"))?;
        add(at(prefab, "Bag.Arm"), "Ring").map(drop)
    })?;
    history.undo()?;
    assert_eq!(shape(other), shape(prefab));
    Ok(())
}

#[uobject::test]
fn a_part_has_its_name_again_after_a_namesake_has_passed_through_a_step() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&[])?, History::new());
    add(placed, "Hat")?;
    history.transact("Try", || {
        let own = new_object::<Limb>(None, Name::NONE, None)?;
        own.rename(placed, "Arm").and_then(|()| own.destroy())
    })?;
    add(prefab, "Arm").and(history.undo())?;
    assert_eq!(paths(placed), ["Arm", "Hat"]);
    Ok(())
}

#[uobject::test]
fn a_duplicate_does_without_a_moved_part_that_is_away_with_its_holder() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Arm.Hand", "Bag", "Box"])?;
    Limb::put(at(placed, "Arm.Hand"), at(placed, "Bag")).and(Limb::take_out(at(placed, "Box")))?;
    Limb::put(at(prefab, "Bag"), at(prefab, "Box"))?;
    assert_eq!(everywhere_during(placed, || Limb::put(at(prefab, "Arm.Hand"), prefab))?, ["Arm"]);
    Ok(())
}

#[uobject::test]
fn a_moved_part_stays_away_with_its_removed_holder_after_the_prefab_has_lost_and_regained_it() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&["Arm", "Bag", "Box"])?, History::new());
    Limb::put(at(placed, "Arm"), at(placed, "Bag")).and(Limb::take_out(at(placed, "Bag")))?;
    history.transact("Delete", || ["Arm", "Bag"].into_iter().try_for_each(|name| at(prefab, name).destroy()))?;
    history.undo()?;
    let change = || change_elsewhere(prefab, |prefab| Limb::put(at(prefab, "Arm"), at(prefab, "Box")));
    assert_eq!(everywhere_during(placed, change)?, ["Box"]);
    Ok(())
}

#[uobject::test]
fn an_undone_revert_does_not_remove_a_part_that_the_instance_had_yet_to_get() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&["Bag"])?, History::new());
    Limb::take_out(at(placed, "Bag")).and(add(at(prefab, "Bag"), "Coin"))?;
    history.transact("Revert", || placed.revert("")).and_then(|()| history.undo())?;
    assert_eq!(everywhere_during(placed, || Limb::put(at(prefab, "Bag.Coin"), prefab))?, ["Coin"]);
    history.redo()?;
    assert_eq!(paths(placed), ["Bag", "Coin"]);
    Ok(())
}

#[uobject::test]
fn a_file_keeps_a_moved_child_though_the_instance_has_come_to_have_the_prefabs_list() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Twig>(&["Arm", "Arm.Hand"])?;
    Twig::put(at(placed, "Arm.Hand"), placed).and(Twig::put(at(prefab, "Arm.Hand"), prefab))?;
    Twig::put(at(placed, "Arm"), placed)?;
    History::new().transact("Revert", || placed.revert("").and(failure::<()>())).unwrap_err();
    Twig::put(at(placed, "Hand"), placed)?;
    assert_eq!(paths(placed), paths(prefab));
    assert_eq!(everywhere_during(placed, || Twig::put(at(prefab, "Hand"), at(prefab, "Arm")))?, ["Arm", "Hand"]);
    Ok(())
}

#[uobject::test]
fn a_deleted_instance_keeps_a_part_whose_holder_the_prefab_has_destroyed_inside_it() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Arm.Hand"])?;
    let change = || {
        Limb::put(at(prefab, "Arm.Hand"), prefab)?;
        Limb::put(at(prefab, "Arm"), at(prefab, "Hand")).and(at(prefab, "Hand.Arm").destroy())?;
        add(prefab, "Bag").and_then(|bag| Limb::put(at(prefab, "Hand"), bag))
    };
    assert_eq!(everywhere_during(placed, change)?, ["Bag", "Bag.Hand"]);
    Ok(())
}

#[test]
fn an_undo_revives_a_part_that_the_prefab_has_meanwhile_had_in_a_new_one() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], [mut ours, mut theirs]) =
            (prefab_and_instance::<T>(&["Arm"])?, [(); 2].map(|()| History::new()));
        ours.transact("Delete", || at(placed, "Arm").destroy())?;
        theirs.transact("Move", || add(prefab, "Bag").and_then(|bag| T::put(at(prefab, "Arm"), bag)))?;
        theirs.undo().and(ours.undo())?;
        assert_eq!(paths(placed), ["Arm"], "{}", T::static_class());
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn an_undo_gives_back_a_part_that_the_prefab_has_moved_out_of_a_lost_one() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) =
            (prefab_and_instance::<T>(&["Arm", "Arm.Hand", "Bag", "Box"])?, History::new());
        T::put(at(placed, "Arm"), at(placed, "Bag"))?;
        let pack = || T::put(at(placed, "Bag"), at(placed, "Box")).and(T::take_out(at(placed, "Box")));
        history.transact("Pack", pack).and_then(|()| history.undo())?;
        T::take_out(at(prefab, "Bag")).and(T::put(at(prefab, "Arm.Hand"), prefab))?;
        assert_eq!(paths(placed), ["Box", "Hand"]);
        history.redo().and(history.undo())?;
        assert_eq!(paths(placed), ["Box", "Hand"], "{}", T::static_class());
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn a_clashing_part_takes_the_first_number_that_no_held_part_has() -> Result<()> {
    let ways_to_vacate: [fn(Obj<Limb>) -> Result<()>; 4] =
        [Limb::take_out, |part| part.destroy(), |part| part.rename(part.outer(), "Tail"), |_| Ok(())];
    for (way, vacate) in ways_to_vacate.into_iter().enumerate() {
        for (is_inherited, is_before_clash) in [(true, true), (true, false), (false, true), (false, false)] {
            Realm::new().enter(|| {
                let [prefab, placed] = prefab_and_instance::<Limb>(&[])?;
                add(if is_inherited { prefab } else { placed }, "Leg_0").and(add(placed, "Leg_1"))?;
                let first = at(placed, "Leg_0");
                is_before_clash.then(|| vacate(first)).transpose()?;
                let theirs = add(prefab, "Leg_1")?;
                (!is_before_clash).then(|| vacate(first)).transpose()?;

                let copy = tree(placed).into_iter().find(|part| part.archetype() == Some(theirs.erase())).unwrap();
                assert_eq!(
                    copy.name(),
                    if way == 3 { "Leg_2" } else { "Leg_0" },
                    "{way} {is_inherited} {is_before_clash}"
                );
                everywhere_during(placed, || Ok(())).map(drop)
            })?;
        }
    }
    Ok(())
}

#[uobject::test]
fn a_removed_part_has_its_name_again_when_it_is_put_back_beside_a_clash() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&["Leg_0"])?, History::new());
    let first = at(placed, "Leg_0");
    add(placed, "Leg_1").and(history.transact("Remove", || Limb::take_out(first)))?;
    add(prefab, "Leg_1").and(history.undo())?;
    assert_eq!(first.name(), "Leg_0");
    assert_eq!(paths(placed), ["Leg_0", "Leg_2", "Leg_1"]);
    Ok(())
}

#[test]
fn an_undo_takes_a_part_out_of_an_added_holder_that_has_been_removed() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm"])?, History::new());
        let (arm, bag) = (at(placed, "Arm"), add(placed, "Bag")?);
        add(bag, "Coin").and(add(bag, "Key"))?;
        history.transact("Pack", || T::put(arm, bag).and(T::take_out(bag)))?;
        History::new().transact("Move", || T::put(at(prefab, "Arm"), prefab))?;
        for _ in 0..2 {
            history.undo()?;
            assert_eq!(paths(placed), ["Arm", "Bag", "Bag.Coin", "Bag.Key"], "{}", T::static_class());
            history.redo()?;
            assert_eq!(tree(placed), [placed]);
        }
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn an_undo_gives_back_a_part_whose_removed_holder_the_prefab_has_destroyed() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Arm.Hand"])?, History::new());
        history.transact("Replace", || T::take_out(at(placed, "Arm")).and(add(placed, "Hand")))?;
        History::new().transact("Move", || T::put(at(prefab, "Arm.Hand"), prefab).and(at(prefab, "Arm").destroy()))?;
        history.undo()?;
        assert_eq!(paths(placed), ["Hand"], "{}", T::static_class());
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn an_undo_gives_back_a_part_that_the_prefab_has_moved_within_a_removed_one() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) =
            (prefab_and_instance::<T>(&["Bag", "Bag.Box", "Bag.Jar", "Bag.Box.Coin"])?, History::new());
        history.transact("Remove", || T::take_out(at(placed, "Bag")))?;
        let rearrange =
            || T::put(at(prefab, "Bag"), prefab).and(T::put(at(prefab, "Bag.Box.Coin"), at(prefab, "Bag.Jar")));
        History::new().transact("Move", rearrange)?;
        T::take_out(at(prefab, "Bag.Box")).and(collect_garbage()).and(history.undo())?;
        assert_eq!(paths(placed), ["Bag", "Bag.Jar", "Bag.Jar.Coin"], "{}", T::static_class());
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn a_moved_part_goes_when_the_prefab_loses_it_inside_one_that_the_instance_has_destroyed() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let [prefab, placed] = prefab_and_instance::<T>(&["Arm", "Arm.Hand", "Bag", "Ring"])?;
        at(placed, "Arm").destroy().and(T::put(at(placed, "Ring"), at(placed, "Bag")))?;
        T::put(at(prefab, "Ring"), at(prefab, "Arm.Hand"))?;
        assert_eq!(everywhere_during(placed, || T::take_out(at(prefab, "Arm.Hand")))?, ["Bag"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn a_removed_holder_takes_along_what_a_moved_part_has_gained_while_its_level_was_closed() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let [prefab, placed] = prefab_and_instance::<T>(&["Arm", "Box", "Arm.Hand", "Arm.Hand.Finger"])?;
        add(placed, "Bag").and_then(|bag| T::put(at(placed, "Arm"), bag))?;
        let change =
            || T::put(at(prefab, "Arm"), at(prefab, "Box")).and(add(at(prefab, "Box.Arm.Hand.Finger"), "Ring"));
        let placed = closed_during(placed, || change().map(drop))?;
        let copy = duplicate_object(placed, create_package("/Game/Other")?, "Root")?;
        let (redone, mut history) = (duplicate_object(copy, create_package("/Game/Redone")?, "Root")?, History::new());
        T::take_out(at(placed, "Bag")).and(T::take_out(at(copy, "Bag")))?;
        history.transact("Remove", || T::take_out(at(redone, "Bag"))).and_then(|()| history.undo())?;
        T::put(at(prefab, "Box.Arm.Hand.Finger.Ring"), prefab).and(history.redo())?;
        assert_eq!([placed, copy, redone].map(paths), [["Box"]; 3], "{}", T::static_class());
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}
