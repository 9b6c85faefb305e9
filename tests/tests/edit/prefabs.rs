//! Templates, their instances, and overrides.

use uobject::package::Format;
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::classes::*;
use crate::support::{kind_of, on_small_stack};

/// A template, a template that follows it, and an instance of that.
fn chain() -> [Obj<Animal>; 3] {
    let top = as_archetype(animal("Top"));
    let middle = as_archetype(instance("Middle", top));
    [top, middle, instance("Leaf", middle)]
}

#[uobject::test]
fn an_edit_reaches_every_level_in_one_step() -> Result<()> {
    let ([top, middle, leaf], mut history) = (chain(), History::new());
    let independent = instance("Copy", leaf);
    history.transact("Faster", || top.edit("speed", 5))?;
    assert_eq!(speeds([top, middle, leaf, independent]), [5, 5, 5, 2]);
    assert_eq!([top.overrides()?, middle.overrides()?, leaf.overrides()?], [vec!["speed"], vec![], vec![]]);
    history.undo()?;
    assert_eq!((speeds([top, middle, leaf]), top.overrides()?), ([2, 2, 2], vec![]));
    Ok(())
}

#[uobject::test]
fn an_override_stays_when_the_template_takes_the_same_value() -> Result<()> {
    let [top, middle, leaf] = chain();
    let [edited, written, pinned] = ["Edited", "Written", "Pinned"].map(|name| instance(name, top));
    edited.edit("speed", 6)?;
    written.borrow_mut().speed = 6;
    pinned.edit_text("Speed", "2")?;
    middle.edit("speed", 7)?;
    assert_eq!(written.overrides()?, ["speed"]);
    [6, 7, 9].into_iter().try_for_each(|speed| top.edit("speed", speed))?;
    assert_eq!(speeds([edited, written, pinned, middle, leaf]), [6, 6, 2, 7, 7]);

    middle.revert("speed")?;
    top.edit("speed", 10)?;
    assert_eq!(speeds([middle, leaf]), [10, 10]);
    Ok(())
}

#[uobject::test]
fn is_overridden_answers_for_one_path() -> Result<()> {
    let [top, middle, _] = chain();
    top.edit("speed", 5)?;
    assert!(top.is_overridden("Speed")? && top.is_overridden("")?);
    assert!(!middle.is_overridden("speed")? && !middle.is_overridden("")?);
    assert_eq!(kind_of(top.is_overridden("sped")), Some(ErrorKind::NotFound));
    Ok(())
}

#[uobject::test]
fn a_plain_write_to_a_template_reaches_its_instances() -> Result<()> {
    let [top, middle, _] = chain();
    top.borrow_mut().speed = 3;
    assert_eq!((speeds([middle]), middle.overrides()?), ([3], vec![]));
    Ok(())
}

#[uobject::test]
fn struct_members_are_overridden_one_by_one_and_containers_whole() -> Result<()> {
    let [top, _, leaf] = chain();
    top.edit("tags", vec!["wild"])?;
    leaf.edit_text("stats", "(armor=3, wits=0)")?;
    leaf.edit("tags[0]", "tame")?;
    leaf.edit("stock[\"a.b\"]", 1)?;
    leaf.edit("mood", 4)?;
    assert_eq!(leaf.overrides()?, ["stats.armor", "tags", "stock"]);
    top.edit_with(|top| {
        top.stats = Stats { armor: 8, wits: 9 };
        top.tags.push("grey".into());
    })?;
    assert_eq!((leaf.get::<Stats>("stats")?, leaf.borrow().tags.len()), (Stats { armor: 3, wits: 9 }, 1));

    leaf.revert("stats")?;
    assert_eq!((leaf.borrow().stats.armor, leaf.overrides()?), (8, vec!["tags".into(), "stock".into()]));
    leaf.revert("")?;
    assert_eq!((leaf.borrow().tags.len(), leaf.borrow().mood, leaf.overrides()?), (2, 4, vec![]));
    Ok(())
}

#[uobject::test]
fn applying_makes_an_override_the_templates() -> Result<()> {
    let ([top, middle, leaf], mut history) = (chain(), History::new());
    let sibling = instance("Sibling", middle);
    leaf.edit("speed", 4)?;
    leaf.edit("stats.wits", 1)?;
    history.transact("Apply", || leaf.apply_to_archetype("speed"))?;
    assert_eq!(speeds([top, middle, leaf, sibling]), [2, 4, 4, 4]);
    assert_eq!([middle.overrides()?, leaf.overrides()?], [["speed"], ["stats.wits"]]);
    history.undo()?;
    assert_eq!((speeds([middle, leaf, sibling]), leaf.overrides()?.len()), ([2, 4, 2], 2));
    Ok(())
}

#[uobject::test]
fn subobjects_follow_and_references_lead_to_each_ones_own() -> Result<()> {
    let [top, middle, leaf] = chain();
    let outsider = animal("Outsider");
    top.edit("body.scale", 3)?;
    top.edit("body.owner", top)?;
    top.edit("friend", outsider)?;
    assert_eq!((leaf.get::<i32>("body.scale")?, leaf.get_text("body.owner")?), (3, leaf.path()));
    assert_eq!((leaf.borrow().friend, leaf.borrow().body.overrides()?), (Some(outsider), vec![]));

    leaf.edit("body.scale", 5)?;
    leaf.edit("friend", leaf)?;
    assert_eq!([leaf.overrides()?, leaf.borrow().body.overrides()?], [["friend"], ["scale"]]);
    leaf.apply_to_archetype("body.scale")?;
    leaf.apply_to_archetype("friend")?;
    assert_eq!((middle.get::<i32>("body.scale")?, middle.borrow().friend), (5, Some(middle)));
    Ok(())
}

fn add_extra(owner: Obj<Animal>, name: &str) -> Result<Obj<Body>> {
    let extra = new_object::<Body>(owner, name, None)?;
    extra.borrow_mut().owner = owner.downgrade();
    owner.edit_with(|owner| owner.extras.push(extra)).map(|()| extra)
}

#[uobject::test]
fn a_part_added_to_a_template_is_copied_into_each_instance() -> Result<()> {
    let ([top, _, leaf], mut history) = (chain(), History::new());
    let hat = history.transact("Add a hat", || add_extra(top, "Hat"))?;
    history.transact("Scale it", || hat.edit("scale", 4))?;
    let own = leaf.borrow().extras[0];
    assert_eq!((own.path(), own.borrow().scale), ("/Game/Level.Leaf:Hat".into(), 4));
    assert_eq!((own.get_text("owner")?, own.overrides()?, leaf.overrides()?), (leaf.path(), vec![], vec![]));
    while history.undo()? {}
    assert_eq!(names_in(leaf), ["body"]);
    Ok(())
}

#[uobject::test]
fn a_part_is_taken_out_of_instances_whether_it_is_destroyed_first_or_last() -> Result<()> {
    let ([top, _, leaf], mut history) = (chain(), History::new());
    let [hat, scarf, _] = ["Hat", "Scarf", "Boots"].map(|name| add_extra(top, name).unwrap());
    let take_out = |part| top.edit_with(|top| top.extras.retain(|&extra| extra != part));
    history.transact("Hat off", || take_out(hat).and(hat.destroy()))?;
    history.transact("Scarf off", || scarf.destroy().and(take_out(scarf)))?;
    assert_eq!(leaf.get::<Vec<Obj<Body>>>("extras")?, [find_object(leaf, "Boots").unwrap()]);
    Ok(())
}

#[uobject::test]
fn a_part_that_is_applied_becomes_the_templates() -> Result<()> {
    let [_, middle, leaf] = chain();
    let (sibling, hat) = (instance("Sibling", middle), add_extra(leaf, "Hat")?);
    hat.edit("scale", 2)?;
    leaf.apply_to_archetype("extras")?;
    middle.edit("extras[0].scale", 6)?;
    assert_eq!((hat.borrow().scale, sibling.get::<i32>("extras[0].scale")?), (6, 6));
    assert_eq!([sibling.get_text("extras[0].owner")?, hat.get_text("owner")?], [sibling.path(), leaf.path()]);
    Ok(())
}

#[uobject::test]
fn destroying_a_template_leaves_its_instances_whole() -> Result<()> {
    let ([top, middle, leaf], mut history) = (chain(), History::new());
    top.edit("speed", 5)?;
    top.edit("body.scale", 3)?;
    history.transact("Delete", || middle.destroy())?;
    assert_eq!((leaf.get::<i32>("body.scale")?, speeds([leaf]), leaf.overrides()?), (3, [5], vec!["speed".into()]));
    history.undo()?;
    top.edit("speed", 6)?;
    assert_eq!(speeds([leaf]), [6]);
    Ok(())
}

#[uobject::test]
fn an_instance_follows_its_defaults_while_its_template_lies_in_history() -> Result<()> {
    let ([top, _, _], mut history) = (chain(), History::new());
    top.edit("stats.armor", 0).and(top.edit("stats.wits", 4))?;
    let [open, deleted] = ["Open", "Deleted"].map(|name| instance(name, top));
    let values = |animal: Obj<Animal>| {
        ["speed", "body.scale", "stats.armor", "stats.wits"].map(|path| animal.get::<i32>(path).unwrap())
    };
    history.transact("Template", || top.destroy())?;
    history.transact("Instance", || deleted.destroy())?;
    for path in ["speed", "body.scale", "stats.armor", "stats.wits"] {
        default_object::<Animal>().edit(path, 4)?;
    }
    history.undo()?;
    assert_eq!([open, deleted].map(values), [[4; 4]; 2]);

    // The template overrides the armor, and the instances are its again in all members.
    history.undo()?;
    assert_eq!([open, deleted].map(values), [[4, 4, 0, 4]; 2]);
    assert!(!open.is_overridden("")? && !deleted.is_overridden("")?);
    Ok(())
}

#[uobject::test]
fn an_instance_that_returns_before_its_template_still_takes_what_it_has_missed() -> Result<()> {
    let ([top, middle, _], mut of_level, mut of_template) = (chain(), History::new(), History::new());
    of_level.transact("Instance", || middle.destroy())?;
    top.edit("speed", 5)?;
    of_template.transact("Template", || top.destroy())?;
    of_level.undo().and(of_template.undo())?;
    assert_eq!((speeds([middle]), middle.overrides()?), ([5], vec![]));
    Ok(())
}

#[uobject::test]
fn undoing_a_write_after_deleting_the_template_leaves_no_override() -> Result<()> {
    let ([top, middle, _], mut history) = (chain(), History::new());
    top.edit("speed", 5).and(top.edit("friend", top))?;
    history.transact("Both", || {
        top.destroy().and(middle.set("speed", 6)).and(middle.set("friend", None::<Obj<Animal>>))
    })?;
    history.undo()?;
    assert_eq!((speeds([middle]), middle.borrow().friend, middle.overrides()?), ([5], Some(middle), vec![]));
    Ok(())
}

#[uobject::test]
fn a_list_of_parts_that_comes_to_equal_the_defaults_is_saved_alike_after_a_redo() -> Result<()> {
    let (original, mut history) = (animal("Original"), History::new());
    history.transact("Copy and apply", || {
        add_extra(original, "Hat")?;
        instance("Copy", original);
        original.apply_to_archetype("extras")
    })?;
    let file = saved(level(), Format::Json);
    history.undo().and(history.redo())?;
    assert_eq!(saved(level(), Format::Json), file);
    Ok(())
}

#[uobject::test]
fn subobjects_follow_those_of_a_template_that_is_made_anew() -> Result<()> {
    let ([top, _, leaf], mut history) = (chain(), History::new());
    top.edit("body.scale", 3)?;
    history.transact("Anew", || Ok(as_archetype(animal("Top"))))?;
    assert_eq!((leaf.get::<i32>("body.scale")?, leaf.is_overridden("")?), (1, false));
    history.undo()?;
    assert_eq!((leaf.get::<i32>("body.scale")?, leaf.is_overridden("")?), (3, false));
    Ok(())
}

#[uobject::test]
fn a_bad_edit_changes_nothing() -> Result<()> {
    let [top, middle, leaf] = chain();
    top.edit("tags", vec!["wild"])?;
    let guard = leaf.borrow();
    assert_eq!(kind_of(top.edit("speed", 5)), Some(ErrorKind::Borrowed));
    drop(guard);
    assert_eq!(kind_of(top.edit_text("stats", "(armor=1, wits=x)")), Some(ErrorKind::Syntax));
    assert_eq!(kind_of(top.edit("speed", 1e30)), Some(ErrorKind::OutOfRange));
    for path in ["sped", "stats.", "body.scal", "friend.speed", "tags[9]", "..", "[", "stock[\"a."] {
        assert!(top.edit(path, 1).is_err() && leaf.revert(path).is_err(), "{path}");
    }
    assert!(leaf.revert("sped").unwrap_err().message().contains("speed"));
    assert_eq!(kind_of(leaf.revert("tags[0]")), Some(ErrorKind::NotAllowed));
    assert_eq!((speeds([top, middle, leaf]), top.overrides()?), ([2, 2, 2], vec!["tags".into()]));
    Ok(())
}

#[uobject::test]
fn an_instance_made_after_an_edit_follows_its_undo() -> Result<()> {
    let ([top, middle, _], mut history) = (chain(), History::new());
    history.transact("Faster", || top.edit("speed", 5).and(top.edit("body.scale", 3)))?;
    let [late, own] = ["Late", "Own"].map(|name| instance(name, middle));
    own.edit("speed", 5)?;
    let guard = late.borrow();
    assert_eq!(kind_of(history.undo()), Some(ErrorKind::Borrowed));
    drop(guard);
    history.undo()?;
    assert_eq!((speeds([late, own]), late.get::<i32>("body.scale")?, late.overrides()?), ([2, 5], 1, vec![]));
    history.redo()?;
    assert_eq!((speeds([late, own]), late.get::<i32>("body.scale")?), ([5, 5], 3));
    Ok(())
}

#[test]
fn a_long_chain_of_templates_needs_no_stack() -> Result<()> {
    on_small_stack(|| {
        let link = |template| {
            let made = new_object::<Body>(level(), Name::NONE, template)?;
            made.set_flags(ObjectFlags::ARCHETYPE, true).map(|()| made)
        };
        let (first, mut history) = (link(None)?, History::new());
        let last = (0..10_000).try_fold(first, |template, _| link(Some(template)))?;
        history.transact("Scale", || first.edit("scale", 2))?;
        assert_eq!(last.borrow().scale, 2);
        history.undo()?;
        assert_eq!(last.borrow().scale, 1);
        Ok(())
    })
}

#[uobject::test]
fn a_recycled_subobject_follows_its_namesake_in_the_prefab() -> Result<()> {
    let prefab = as_archetype(animal("Prefab"));
    let placed = instance("Placed", prefab);
    let body = new_object::<Body>(placed, "body", None)?;
    prefab.edit("body.scale", 4)?;
    assert_eq!((body.borrow().scale, body.overrides()?), (4, vec![]));
    Ok(())
}

#[uobject::test]
fn an_undo_restores_an_override_that_has_begun_to_follow_within_the_step() -> Result<()> {
    let (prefab, mut history) = (as_archetype(animal("Prefab")), History::new());
    let (placed, tags) = (instance("Placed", prefab), |text: &str| Vec::from_iter(text.split(' ').map(String::from)));
    prefab.set("tags", tags("a b c"))?;
    placed.set("tags[1]", "mine".to_owned())?;
    let give_ups: [&dyn Fn() -> Result<()>; 2] = [&|| placed.revert("tags"), &|| placed.set("tags[1]", "b".to_owned())];
    for give_up in give_ups {
        history.transact("Both", || give_up().and(prefab.edit("tags", tags("z"))))?;
        assert_eq!(placed.borrow().tags, ["z"]);
        history.undo()?;
        assert_eq!([prefab, placed].map(|it| it.borrow().tags.clone()), [tags("a b c"), tags("a mine c")]);
    }
    Ok(())
}

#[uobject::test]
fn an_instance_follows_again_once_it_has_been_written_away_from_its_prefabs_value_and_back() -> Result<()> {
    let prefab = as_archetype(animal("Prefab"));
    let placed = instance("Placed", prefab);
    placed.borrow_mut().speed = 5;
    prefab.borrow_mut().speed = 5;
    assert!(placed.is_overridden("speed")?);
    [6, 5].into_iter().for_each(|speed| placed.borrow_mut().speed = speed);
    prefab.borrow_mut().speed = 7;
    assert_eq!(speeds([placed]), [7]);
    Ok(())
}
