//! A prefab and its instance each put one of two parts inside the other.

use std::collections::BTreeMap;

use uobject::Result;
use uobject::package::{Format, read_package, unload_package};
use uobject::prelude::*;

use crate::classes::saved;
use crate::structure_cases::{add, at, everywhere_during, for_parts_and_nodes, paths, prefab_and_instance};
use crate::structure_model::{Limb, Tree, Twig};

/// The instance has put `Arm` into `Bag`, and the step of the history has put `Bag` into `Arm` in the prefab.
fn in_conflict<T: Tree>() -> Result<([Obj<T>; 2], History)> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Bag"])?, History::new());
    T::put(at(placed, "Arm"), at(placed, "Bag"))?;
    history.transact("Move", || T::put(at(prefab, "Bag"), at(prefab, "Arm")))?;
    Ok(([prefab, placed], history))
}

#[test]
fn the_instance_has_its_move_again_when_the_prefabs_is_undone() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Bag"])?, History::new());
        let bag = at(placed, "Bag");
        add(bag, "Coin").and(T::put(at(placed, "Arm"), bag)).and(add(bag, "Key"))?;
        let conflict = || history.transact("Move", || T::put(at(prefab, "Bag"), at(prefab, "Arm")));
        assert_eq!(everywhere_during(placed, conflict)?, ["Arm", "Arm.Bag", "Arm.Bag.Coin", "Arm.Bag.Key"]);
        let undo = || history.undo().map(drop);
        assert_eq!(everywhere_during(placed, undo)?, ["Bag", "Bag.Coin", "Bag.Arm", "Bag.Key"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[uobject::test]
fn a_file_keeps_the_move_through_any_number_of_saves() -> Result<()> {
    let ([_, placed], mut history) = in_conflict::<Limb>()?;
    assert!(placed.is_overridden("")?);
    let file = saved(placed.package().unwrap(), Format::Binary);
    unload_package(placed.package().unwrap())?;
    let loaded = read_package(&file[..])?;
    assert!(loaded.warnings().is_empty() && saved(loaded.package(), Format::Binary) == file);
    history.undo()?;
    assert_eq!(paths::<Limb>(find_by_path("/Game/Level.Root").unwrap()), ["Bag", "Bag.Arm"]);
    Ok(())
}

#[test]
fn two_moves_on_each_side_can_make_one_cycle() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["A", "B", "C", "D"])?, History::new());
        let put = |root, [part, holder]: [&str; 2]| T::put(at::<T>(root, part), at(root, holder));
        put(placed, ["A", "B"]).and(put(placed, ["C", "D"]))?;
        let conflict = || history.transact("Move", || put(prefab, ["B", "C"]).and(put(prefab, ["D", "A"])));
        assert_eq!(everywhere_during(placed, conflict)?, ["A", "A.D", "C", "C.B"]);
        assert_eq!(everywhere_during(placed, || history.undo().map(drop))?, ["B", "B.A", "D", "D.C"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn the_step_that_has_made_the_move_plays_during_the_conflict() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Bag", "Hat"])?, History::new());
        history
            .transact("Move", || T::put(at(placed, "Arm"), at(placed, "Bag")).and(at(placed, "Hat").edit("size", 1)))?;
        at(prefab, "Hat").destroy()?;
        T::put(at(prefab, "Bag"), at(prefab, "Arm")).and(history.undo())?;
        assert_eq!((paths(placed), placed.is_overridden("")?), (paths(prefab), false));
        history.redo()?;
        assert_eq!(paths(placed), ["Arm", "Arm.Bag"]);
        T::put(at(prefab, "Arm.Bag"), prefab)?;
        assert_eq!(paths(placed), ["Bag", "Bag.Arm"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn moving_or_reverting_either_part_gives_up_the_move_until_that_is_undone() -> Result<()> {
    fn case<T: Tree, const HOW: usize>() -> Result<()> {
        let (([_, placed], mut of_prefab), mut history) = (in_conflict::<T>()?, History::new());
        let hook = add(placed, "Hook")?;
        history.transact("Settle", || match HOW {
            0 => T::put(at(placed, "Arm"), hook),
            1 => T::put(at(placed, "Arm.Bag"), hook),
            _ => placed.revert(""),
        })?;
        let settled = [&["Bag", "Hook", "Hook.Arm"][..], &["Arm", "Hook", "Hook.Bag"], &["Arm", "Bag"]][HOW];
        assert_eq!(everywhere_during(placed, || of_prefab.undo().map(drop))?, settled);
        history.undo()?;
        assert_eq!(paths(placed), ["Bag", "Bag.Arm", "Hook"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb, 0>, case::<Twig, 0>])?;
    for_parts_and_nodes([case::<Limb, 1>, case::<Twig, 1>])?;
    for_parts_and_nodes([case::<Limb, 2>, case::<Twig, 2>])
}

#[uobject::test]
fn a_child_returns_into_a_node_that_an_undo_has_just_taken_out_of_it() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Twig>(&["Arm", "Bag"])?, History::new());
    history.transact("Delete", || at(placed, "Arm").move_to(at(placed, "Bag")).and(at(placed, "Bag").destroy()))?;
    history.undo()?;
    at(prefab, "Bag").move_to(at(prefab, "Arm"))?;
    history.redo().and(history.undo())?;
    assert_eq!(paths(placed), ["Arm", "Arm.Bag"]);
    Ok(())
}

#[uclass]
struct Socket {
    #[uproperty(instanced)]
    one: Option<Obj<Socket>>,
    #[uproperty(instanced)]
    named: BTreeMap<String, Obj<Socket>>,
}

#[uobject::test]
fn an_option_and_a_map_get_the_part_back_too() -> Result<()> {
    let prefab = new_object::<Socket>(create_package("/Game/Kit")?, "Root", None)?;
    let [arm, bag] = ["Arm", "Bag"].map(|name| new_object::<Socket>(prefab, name, None).unwrap());
    prefab.set_flags(ObjectFlags::ARCHETYPE, true)?;
    prefab.edit_with(|it| (it.one, it.named) = (Some(arm), [("bag".into(), bag)].into()))?;
    let placed = new_object(create_package("/Game/Level")?, "Root", Some(prefab))?;
    let [own_arm, own_bag] = ["Arm", "Bag"].map(|name| find_object::<Socket>(placed, name).unwrap());
    placed.edit_with(|it| it.one = None).and(own_arm.rename(own_bag, "Arm"))?;
    own_bag.edit_with(|it| it.named.insert("arm".into(), own_arm))?;

    let mut history = History::new();
    history.transact("Move", || {
        prefab.edit_with(|it| it.named.clear()).and(bag.rename(arm, "Bag"))?;
        arm.edit_with(|it| it.one = Some(bag))
    })?;
    let held =
        || [placed, own_arm, own_bag].map(|it| (it.borrow().one, Vec::from_iter(it.borrow().named.values().copied())));
    assert_eq!(held(), [(Some(own_arm), vec![]), (Some(own_bag), vec![]), (None, vec![])]);
    history.undo()?;
    assert_eq!(held(), [(None, vec![own_bag]), (None, vec![]), (None, vec![own_arm])]);
    assert_eq!(own_arm.path(), "/Game/Level.Root:Bag.Arm");
    Ok(())
}

#[uobject::test]
fn a_step_from_the_time_of_the_conflict_adds_a_part_behind_the_one_that_was_away() -> Result<()> {
    let (([_, placed], mut of_prefab), mut history) = (in_conflict::<Limb>()?, History::new());
    history.transact("Add", || add(at(placed, "Arm.Bag"), "Coin")).and(history.undo())?;
    of_prefab.undo().and(history.redo())?;
    assert_eq!(paths(placed), ["Bag", "Bag.Arm", "Bag.Coin"]);
    Ok(())
}

#[test]
fn a_step_from_the_time_of_the_conflict_is_redone_as_it_was_meant() -> Result<()> {
    fn case<T: Tree, const DESTROYS: bool>() -> Result<()> {
        let (([_, placed], mut of_prefab), mut history) = (in_conflict::<T>()?, History::new());
        let (bag, hook) = (at(placed, "Arm.Bag"), add(at(placed, "Arm"), "Hook")?);
        history.transact("Edit", || if DESTROYS { bag.destroy() } else { T::put(bag, hook) }).and(history.undo())?;
        of_prefab.undo().and(history.redo())?;
        assert_eq!(paths(placed), ["Arm", "Arm.Hook", "Arm.Hook.Bag"][..if DESTROYS { 2 } else { 3 }]);
        history.undo()?;
        assert_eq!(paths(placed), ["Bag", "Bag.Arm", "Bag.Arm.Hook"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb, true>, case::<Twig, true>])?;
    for_parts_and_nodes([case::<Limb, false>, case::<Twig, false>])
}

#[uobject::test]
fn an_undo_returns_a_part_to_where_the_prefab_has_put_it_inside_a_moved_one() -> Result<()> {
    let ([prefab, placed], mut history) = (prefab_and_instance::<Limb>(&["Arm", "Box", "Box.Bag"])?, History::new());
    Limb::put(at(placed, "Arm"), at(placed, "Box.Bag"))?;
    history.transact("Move", || Limb::put(at(placed, "Box.Bag"), placed)).and(history.undo())?;
    Limb::put(at(prefab, "Box.Bag"), at(prefab, "Arm")).and(history.redo())?;
    assert_eq!(paths(placed), ["Box", "Bag", "Bag.Arm"]);
    history.undo()?;
    assert_eq!(paths(placed), ["Arm", "Arm.Bag", "Box"]);
    Ok(())
}

#[uobject::test]
fn a_part_goes_with_the_holder_that_the_prefab_destroys_though_it_was_away() -> Result<()> {
    let (([prefab, placed], mut of_prefab), mut history) = (in_conflict::<Limb>()?, History::new());
    add(at(placed, "Arm"), "Ring")?;
    history.transact("Move", || Limb::put(at(placed, "Arm"), add(placed, "Hook")?))?;
    of_prefab.transact("Delete", || at(prefab, "Arm.Bag").destroy()).and(history.undo())?;
    assert_eq!(paths(placed), [""; 0]);
    of_prefab.undo()?;
    assert_eq!(paths(placed), ["Arm", "Arm.Bag", "Arm.Ring"]);
    Ok(())
}

#[test]
fn a_move_out_of_a_conflict_can_be_redone_and_undone_once_that_has_ended() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["A", "B", "C"])?, History::new());
        let put = |root, [part, holder]: [&str; 2]| T::put(at::<T>(root, part), at(root, holder));
        put(placed, ["C", "A"]).and(put(placed, ["A", "B"])).and(put(prefab, ["B", "C"]))?;
        history.transact("Move", || put(placed, ["A", "C"]))?;
        history.undo()?;
        T::put(at(prefab, "C.B"), prefab)?;
        assert_eq!(paths(placed), ["B", "B.A", "B.A.C"]);
        history.redo()?;
        assert_eq!(paths(placed), ["C", "C.A", "B"]);
        history.undo()?;
        assert_eq!(paths(placed), ["B", "B.A", "B.A.C"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn removing_a_part_between_the_two_gives_up_the_move_until_that_is_undone() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let [prefab, placed] = prefab_and_instance::<T>(&["A", "B", "C", "D"])?;
        let (mut of_prefab, mut history) = (History::new(), History::new());
        let put = |root, [part, holder]: [&str; 2]| T::put(at::<T>(root, part), at(root, holder));
        put(placed, ["A", "B"]).and(put(placed, ["C", "D"]))?;
        of_prefab.transact("Move", || put(prefab, ["B", "C"]).and(put(prefab, ["D", "A"])))?;
        history.transact("Remove", || T::take_out(at(placed, "A.D")))?;
        assert_eq!(everywhere_during(placed, || of_prefab.undo().map(drop))?, ["A", "B", "C"]);
        for _ in 0..2 {
            history.undo()?;
            assert_eq!(paths(placed), ["B", "B.A", "D", "D.C"]);
            history.redo()?;
            assert_eq!(paths(placed), ["A", "B", "C"]);
        }
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn an_undo_leaves_a_part_in_the_holder_that_it_has_returned_to_since_the_step() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Bag", "Hat"])?, History::new());
        let purse = add(at(placed, "Bag"), "Purse")?;
        T::put(at(placed, "Arm"), purse).and(T::put(at(prefab, "Bag"), at(prefab, "Arm")))?;
        history.transact("Move", || T::put(at(placed, "Hat"), at(placed, "Arm.Bag.Purse")))?;
        T::put(at(prefab, "Arm.Bag"), prefab).and(history.undo())?;
        assert_eq!(paths(placed), ["Hat", "Bag", "Bag.Purse", "Bag.Purse.Arm"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn a_copy_that_is_moved_into_its_original_gets_no_copies_of_itself() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let [prefab, placed] = prefab_and_instance::<T>(&["Arm"])?;
        prefab.rename(placed, "Kit")?;
        let copy = at(placed, "Arm");
        let outcome = T::put(copy, at(prefab, "Arm"));
        assert!(outcome.err().is_none_or(|error| error.kind() == uobject::ErrorKind::Cycle));
        assert_eq!(T::parts(copy), []);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn a_file_keeps_a_move_on_a_cycle_while_the_prefab_has_that_part_in_the_same_holder() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let [prefab, placed] = prefab_and_instance::<T>(&["A", "B", "C"])?;
        let put = |root, [part, holder]: [&str; 2]| T::put(at::<T>(root, part), at(root, holder));
        put(placed, ["A", "B"]).and(put(placed, ["B", "C"]))?;
        put(prefab, ["C", "A"]).and(put(prefab, ["B", "A.C"]))?;
        assert_eq!(everywhere_during(placed, || put(prefab, ["A.C.B", ""]))?, ["A", "A.C", "B"]);
        assert_eq!(everywhere_during(placed, || put(prefab, ["A.C", ""]))?, ["C", "C.B", "C.B.A"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn a_file_keeps_a_move_on_a_cycle_while_the_prefab_has_that_part_deeper_in_the_holder() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let [prefab, placed] = prefab_and_instance::<T>(&["A", "B", "C", "C.D"])?;
        let put = |root, [part, holder]: [&str; 2]| T::put(at::<T>(root, part), at(root, holder));
        put(placed, ["A", "B"]).and(put(placed, ["B", "C"]))?;
        put(prefab, ["C", "A"]).and(put(prefab, ["B", "A.C.D"]))?;
        assert_eq!(everywhere_during(placed, || Ok(()))?, ["A", "A.C", "A.C.D", "A.C.D.B"]);
        assert_eq!(everywhere_during(placed, || put(prefab, ["A.C", ""]))?, ["C", "C.D", "C.B", "C.B.A"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn an_undo_gives_back_a_part_on_a_cycle_through_one_that_the_instance_has_yet_to_get() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, placed], mut history) = (prefab_and_instance::<T>(&["Arm", "Bag"])?, History::new());
        T::put(at(placed, "Arm"), at(placed, "Bag"))?;
        history.transact("Remove", || T::take_out(at(placed, "Bag.Arm")))?;
        add(at(prefab, "Arm"), "Hand").and_then(|hand| T::put(at(prefab, "Bag"), hand))?;
        history.undo()?;
        assert_eq!(paths(placed), ["Arm", "Arm.Hand", "Arm.Hand.Bag"], "{}", T::static_class());
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}
