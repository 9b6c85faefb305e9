//! Files and duplicates that are made between two changes of a prefab's list have all that decides its order.

use serde_json::json;
use uobject::Result;
use uobject::package::{Format, merge_files, read_package, unload_package};
use uobject::prelude::*;

use crate::classes::saved;
use crate::structure_cases::{
    add, at, closed_during, everywhere_during, for_parts_and_nodes, paths, prefab_and_instance,
};
use crate::structure_model::{Limb, Tree, Twig};

/// The instance has put `Ring` behind `Arm`, and the prefab has then moved `Arm` into `Bag`.
fn with_neighbour_away<T: Tree>() -> Result<[Obj<T>; 2]> {
    let [prefab, placed] = prefab_and_instance::<T>(&["Arm", "Bag"])?;
    add(placed, "Ring").and(T::put(at(placed, "Bag"), placed))?;
    T::put(at(prefab, "Arm"), at(prefab, "Bag"))?;
    assert_eq!(paths(placed), ["Ring", "Bag", "Bag.Arm"]);
    Ok([prefab, placed])
}

fn json_of<T: Tree>(placed: Obj<T>) -> serde_json::Value {
    serde_json::from_slice(&saved(placed.package().unwrap(), Format::Json)).unwrap()
}

#[test]
fn an_added_part_joins_its_neighbour_again() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let [prefab, placed] = with_neighbour_away::<T>()?;
        assert_eq!(everywhere_during(placed, || T::put(at(prefab, "Bag.Arm"), prefab))?, ["Bag", "Arm", "Ring"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn an_added_part_does_not_come_to_stay_at_the_end() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let [prefab, placed] = prefab_and_instance::<T>(&["Arm", "Leg"])?;
        add(placed, "Ring").and(T::put(at(placed, "Leg"), placed)).and(T::take_out(at(prefab, "Leg")))?;
        assert_eq!(everywhere_during(placed, || add(prefab, "Head").map(drop))?, ["Arm", "Ring", "Head"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[test]
fn an_order_of_its_own_outlasts_a_time_in_which_the_prefab_has_the_same() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let [prefab, placed] = prefab_and_instance::<T>(&["Arm", "Bag"])?;
        [placed, prefab].into_iter().try_for_each(|root| T::put(at(root, "Arm"), root))?;
        assert_eq!(everywhere_during(placed, || T::put(at(prefab, "Bag"), prefab))?, ["Bag", "Arm"]);
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}

#[uobject::test]
fn taking_a_neighbour_out_leaves_the_other_parts_where_they_are() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Bag", "Leg"])?;
    add(placed, "Ring").and(Limb::put(at(placed, "Leg"), placed)).and(Limb::put(at(prefab, "Bag"), prefab))?;
    assert_eq!(paths(placed), ["Arm", "Leg", "Bag", "Ring"]);
    Limb::take_out(at(placed, "Bag"))?;
    assert_eq!(everywhere_during(placed, || add(prefab, "Head").map(drop))?, ["Arm", "Leg", "Head", "Ring"]);
    Ok(())
}

#[uobject::test]
fn a_file_has_the_order_only_where_the_lists_do_not_show_it() -> Result<()> {
    let [prefab, placed] = with_neighbour_away::<Limb>()?;
    let order =
        json!({"type": "PartOrder", "value": {"reordered": false, "parts": ["Root:Bag.Arm", "Root:Ring"], "last": []}});
    assert_eq!(json_of(placed)["objects"]["Root"]["kept"], json!({"limbs@order": order}));
    let file = saved(placed.package().unwrap(), Format::Binary);
    unload_package(placed.package().unwrap())?;
    let loaded = read_package(&file[..])?;
    assert!(loaded.warnings().is_empty() && saved(loaded.package(), Format::Binary) == file);

    let placed = find_by_path::<Limb>("/Game/Level.Root").unwrap();
    Limb::put(at(placed, "Ring"), placed).and(add(prefab, "Leg"))?;
    assert_eq!(json_of(placed)["objects"]["Root"].get("kept"), None);
    assert_eq!(paths(closed_during(placed, || add(prefab, "Head").map(drop))?)[2..], ["Leg", "Head", "Ring"]);
    Ok(())
}

#[uobject::test]
fn a_list_that_is_edited_by_hand_goes_before_the_stored_order() -> Result<()> {
    let [_, placed] = with_neighbour_away::<Limb>()?;
    let mut file = json_of(placed);
    file["objects"]["Root"]["properties"]["limbs"] = json!(["Root:Bag", "Root:Ring"]);
    unload_package(placed.package().unwrap())?;
    let _loaded = read_package(file.to_string().as_bytes())?;
    assert_eq!(paths::<Limb>(find_by_path("/Game/Level.Root").unwrap()), ["Bag", "Bag.Arm", "Ring"]);
    Ok(())
}

#[uobject::test]
fn two_orders_merge_without_a_conflict() -> Result<()> {
    let [prefab, placed] = prefab_and_instance::<Limb>(&["Arm", "Bag"])?;
    add(placed, "Ring").and(Limb::put(at(placed, "Bag"), placed))?;
    let (folder, base) = (tempfile::tempdir().unwrap(), saved(placed.package().unwrap(), Format::Json));
    add(placed, "Hat").and(Limb::put(at(placed, "Bag"), placed)).and(Limb::take_out(at(prefab, "Bag")))?;
    let ours = saved(placed.package().unwrap(), Format::Json);
    unload_package(placed.package().unwrap())?;
    let theirs = read_package(&base[..])?;
    let files =
        [("base", base), ("ours", ours), ("theirs", saved(theirs.package(), Format::Json))].map(|(name, text)| {
            let file = folder.path().join(name).with_extension("json");
            assert_eq!(String::from_utf8_lossy(&text).contains("limbs@order"), name != "base");
            std::fs::write(&file, text).map(|()| file).unwrap()
        });
    unload_package(theirs.package())?;

    assert_eq!(merge_files(&files[0], &files[1], &files[2])?.conflicts, []);
    let _merged = read_package(&std::fs::read(&files[1]).unwrap()[..])?;
    add(prefab, "Head")?;
    assert_eq!(paths::<Limb>(find_by_path("/Game/Level.Root").unwrap()), ["Arm", "Ring", "Hat", "Head"]);
    Ok(())
}

#[test]
fn adding_a_part_and_destroying_it_leaves_the_same_order_in_a_step_as_outside_one() -> Result<()> {
    fn case<T: Tree>() -> Result<()> {
        let ([prefab, plain], mut history) = (prefab_and_instance::<T>(&["Arm", "Bag"])?, History::new());
        T::put(at(plain, "Arm"), plain).and(add(prefab, "Leg")).and(add(prefab, "Head"))?;
        let redone = duplicate_object(plain, create_package("/Game/Redone")?, "Root")?;
        add(plain, "Ring")?.destroy()?;
        history.transact("Try", || add(redone, "Ring")?.destroy()).and_then(|()| history.undo())?;
        T::put(at(prefab, "Leg"), prefab).and(history.redo())?;
        assert_eq!(paths(redone), paths(plain), "{}", T::static_class());
        Ok(())
    }
    for_parts_and_nodes([case::<Limb>, case::<Twig>])
}
