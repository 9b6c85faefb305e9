//! Two branches of a level whose instance has followed its prefab on one of them, or on both.

use uobject::Result;
use uobject::package::{Format, merge_files, read_package, unload_package};
use uobject::prelude::*;

use crate::classes::saved;
use crate::structure_cases::{add, at, prefab_and_instance};
use crate::structure_model::{Limb, Tree, shape, tree};

#[uclass]
struct Fan {
    idol: Obj<Limb>,
}

type Change = fn(Obj<Limb>) -> Result<()>;

fn placed() -> Obj<Limb> {
    find_by_path("/Game/Level.Root").unwrap()
}

fn close() -> Result<Vec<u8>> {
    let level = placed().package().unwrap();
    let file = saved(level, Format::Json);
    unload_package(level).map(|_| file)
}

fn copy_of(original: Obj<Limb>) -> Obj<Limb> {
    tree(placed()).into_iter().find(|part| part.archetype() == Some(original.erase())).unwrap()
}

fn resize(arm: Obj<Limb>) -> Result<()> {
    tree(copy_of(arm)).into_iter().try_for_each(|part| part.edit("size", 2_u32))
}

fn remove(arm: Obj<Limb>) -> Result<()> {
    Limb::take_out(copy_of(arm))
}

/// Our branch is open while the prefab changes if `is_open`. Theirs is saved before that change, unless it `has_followed`.
fn merge(change: Change, their_edit: Change, is_open: bool, has_followed: bool) -> Result<()> {
    let [prefab, _] = prefab_and_instance::<Limb>(&["Arm", "Bag", "Leg"])?;
    add(at(prefab, "Arm"), "Hand")?;
    let [arm, leg] = ["Arm", "Leg"].map(|path| at(prefab, path));
    let base = close()?;
    let open = || read_package(&base[..]);
    let their_branch = || open().and_then(|_loaded| their_edit(arm).and_then(|()| close()));

    let early = their_branch()?;
    let loaded = is_open.then(open).transpose()?;
    change(prefab)?;
    let _loaded = loaded.map_or_else(open, Ok)?;
    let ours = copy_of(leg).edit("size", 1_u32).and_then(|()| close())?;
    let theirs = if has_followed { their_branch()? } else { early };
    let expected = read_package(&ours[..]).and_then(|_loaded| their_edit(arm).map(|()| shape(placed())))?;
    close()?;

    let folder = tempfile::tempdir().unwrap();
    for sides in [[&ours, &theirs], [&theirs, &ours]] {
        let files = [("base", &base), ("ours", sides[0]), ("theirs", sides[1])]
            .map(|(name, text)| (folder.path().join(name), text))
            .map(|(file, text)| std::fs::write(&file, text).map(|()| file).unwrap());
        let conflicts = merge_files(&files[0], &files[1], &files[2])?.conflicts;
        assert_eq!(conflicts, [], "open: {is_open}, followed: {has_followed}");
        let merged = read_package(&std::fs::read(&files[1]).unwrap()[..])?;
        assert!(merged.warnings().is_empty(), "{:?}", merged.warnings());
        assert_eq!(shape(placed()), expected, "open: {is_open}, followed: {has_followed}");
        close()?;
    }
    Ok(())
}

fn merge_in_each_way(change: Change) -> Result<()> {
    let ways = [[true, true], [true, false], [false, true], [false, false]];
    for [is_open, has_followed] in ways {
        Realm::new().enter(|| merge(change, resize, is_open, has_followed))?;
        Realm::new().enter(|| merge(change, remove, is_open, has_followed))?;
    }
    Ok(())
}

#[test]
fn a_part_that_the_prefab_has_moved_is_no_conflict() -> Result<()> {
    merge_in_each_way(|prefab| Limb::put(at(prefab, "Arm"), at(prefab, "Bag")))
}

#[test]
fn a_part_that_the_prefab_has_renamed_is_no_conflict() -> Result<()> {
    merge_in_each_way(|prefab| at(prefab, "Arm").rename(prefab, "Wing"))
}

#[test]
fn a_part_that_the_prefab_has_moved_into_a_new_one_is_no_conflict() -> Result<()> {
    merge_in_each_way(|prefab| Limb::put(at(prefab, "Arm"), add(prefab, "Shoulder")?))
}

#[uobject::test]
fn another_file_finds_a_part_that_was_away_while_the_prefab_moved_it() -> Result<()> {
    let [prefab, _] = prefab_and_instance::<Limb>(&["Arm", "Bag"])?;
    let _level = read_package(&close()?[..])?;
    let fan = new_object::<Fan>(create_package("/Game/Fans")?, "Fan", None)?;
    fan.edit("idol", at(placed(), "Arm"))?;
    let fans = saved(fan.package().unwrap(), Format::Json);
    unload_package(fan.package().unwrap())?;

    Limb::put(at(prefab, "Arm"), at(prefab, "Bag"))?;
    let _both = [read_package(&close()?[..])?, read_package(&fans[..])?];
    assert_eq!(find_by_path::<Fan>("/Game/Fans.Fan").unwrap().borrow().idol, at(placed(), "Bag.Arm"));
    Ok(())
}
