//! Each kind of change, undone and redone.

use uobject::prelude::*;
use uobject::{Delegate, Result};

use crate::classes::*;
use crate::support::{log, on_small_stack, panics, take_log};

#[uobject::test]
fn every_way_to_write_is_recorded() -> Result<()> {
    let (a, b, mut history) = (animal("A"), animal("B"), History::new());
    history.transact("All", || {
        a.borrow_mut().tags.push("tame".into());
        for_each_mut::<Animal>(|_, animal| animal.speed += 1);
        b.set("stats.armor", 7)?;
        b.set_flags(ObjectFlags::TRANSIENT, true)
    })?;
    let state = || (speeds([a, b]), a.borrow().tags.len(), b.borrow().stats.armor, b.flags());
    assert!(history.undo()?);
    assert_eq!(state(), ([2, 2], 0, 0, ObjectFlags::empty()));
    assert!(!history.undo()?);
    assert!(history.redo()?);
    assert_eq!(state(), ([3, 3], 1, 7, ObjectFlags::TRANSIENT));
    assert!(!history.redo()?);
    Ok(())
}

#[uobject::test]
fn an_undo_leaves_other_properties_alone() -> Result<()> {
    let (a, mut history) = (animal("A"), History::new());
    set_speed(&mut history, a, 9)?;
    a.borrow_mut().stats.wits = 4;
    history.undo()?;
    assert_eq!((a.borrow().speed, a.borrow().stats.wits), (2, 4));
    Ok(())
}

#[uobject::test]
fn creating_and_duplicating_come_back_with_the_same_handles() -> Result<()> {
    let mut history = History::new();
    let (made, copy) = history.transact("Make", || {
        let made = animal("Made");
        made.borrow_mut().speed = 5;
        Ok((made, duplicate_object(made, level(), "Copy")?))
    })?;
    let body = copy.borrow().body;
    history.undo()?;
    assert!(!made.is_alive() && !body.is_alive());
    assert_eq!(find_by_path::<Package>("/Game/Level"), None);
    collect_garbage()?;
    history.redo()?;
    assert_eq!(speeds([made, copy]), [5, 5]);
    assert_eq!(find_by_path("/Game/Level.Copy:body"), Some(body));
    Ok(())
}

#[uobject::test]
fn a_destroyed_object_returns_whole_after_collections() -> Result<()> {
    let (holder, victim, _, mut history) =
        (animal("Holder"), animal("Victim"), animal("Last").retain(), History::new());
    let (inner, only_friend) = (new_object::<Body>(victim, "Inner", None)?, new_object::<Animal>(None, "F", None)?);
    holder.add_to_root();
    holder.borrow_mut().friend = Some(victim);
    victim.borrow_mut().friend = Some(only_friend);
    victim.borrow_mut().cache = vec![1, 2, 3];
    history.transact("Delete", || victim.destroy())?;

    collect_garbage()?;
    assert!(!victim.is_alive() && !inner.is_alive());
    assert_eq!(find_object::<Animal>(level(), "Victim"), None);
    assert!(!String::from_utf8_lossy(&saved(level(), uobject::package::Format::Json)).contains("Victim"));
    assert!(why_alive(only_friend)?.unwrap().to_string().contains("the undo step \"Delete\""));

    history.undo()?;
    assert_eq!(holder.get_text("friend")?, "/Game/Level.Victim");
    assert_eq!((victim.borrow().cache.clone(), inner.path()), (vec![1, 2, 3], "/Game/Level.Victim:Inner".into()));
    assert!(only_friend.is_alive());
    Ok(())
}

#[uobject::test]
fn siblings_get_their_order_back() -> Result<()> {
    let ([a, b, c, d], mut history) = (["A", "B", "C", "D"].map(animal), History::new());
    history.transact("Shuffle", || {
        a.destroy()?;
        c.rename(d, "Moved")?;
        b.rename(level(), "Renamed")
    })?;
    history.undo()?;
    assert_eq!(names_in(level()), ["A", "B", "C", "D"]);
    history.redo()?;
    assert_eq!((names_in(level()), c.path()), (vec!["Renamed".into(), "D".into()], "/Game/Level.D:Moved".into()));
    Ok(())
}

#[uobject::test]
fn names_can_be_swapped_and_reused_in_one_step() -> Result<()> {
    let ([a, b, c], mut history) = (["A", "B", "C"].map(animal), History::new());
    let new_c = history.transact("Swap", || {
        a.rename(level(), "Spare")?;
        b.rename(level(), "A")?;
        a.rename(level(), "B")?;
        c.destroy()?;
        Ok(animal("C"))
    })?;
    let found = || ["A", "B", "C"].map(|name| find_object::<Animal>(level(), name).unwrap());
    history.undo()?;
    assert_eq!(found(), [a, b, c]);
    history.redo()?;
    assert_eq!(found(), [b, a, new_c]);
    Ok(())
}

#[uobject::test]
fn recycling_gives_back_the_value_parts_spelling_and_template() -> Result<()> {
    let (template, mut history) = (as_archetype(animal("Template")), History::new());
    let boss = instance("Boss", template);
    boss.edit("stats.armor", 0)?;
    boss.borrow_mut().cache = vec![9];
    let old_body = boss.borrow().body;
    history.transact("Reset", || {
        // Changed before the recycling, and by it changed back.
        boss.borrow_mut().speed = 8;
        animal("BOSS").borrow_mut().stats.wits = 3;
        Ok(())
    })?;
    let new_body = boss.borrow().body;
    let state = || (boss.path(), boss.borrow().speed, boss.borrow().cache.len(), boss.borrow().body);

    history.undo()?;
    assert_eq!(state(), ("/Game/Level.Boss".into(), 2, 1, old_body));
    assert_eq!((boss.archetype(), boss.overrides()?), (Some(template.erase()), vec!["stats.armor".into()]));
    assert!(old_body.is_alive() && !new_body.is_alive());
    history.redo()?;
    assert_eq!(state(), ("/Game/Level.BOSS".into(), 2, 0, new_body));
    assert_eq!(boss.overrides()?, ["stats.wits"]);
    Ok(())
}

#[uobject::test]
fn an_inner_object_that_a_recycling_takes_for_a_part_is_restored() -> Result<()> {
    let (template, boss, mut history) = (as_archetype(animal("Template")), animal("Boss"), History::new());
    let [part, namesake] = [template, boss].map(|outer| new_object::<Body>(outer, "Hat", None).unwrap());
    template.set("extras", vec![part])?;
    namesake.set("scale", 7)?;
    history.transact("Replace", || Ok(instance("Boss", template)))?;
    history.undo()?;
    assert_eq!((namesake.borrow().scale, namesake.archetype()), (7, Some(default_object::<Body>().erase())));
    Ok(())
}

#[uclass(hooks)]
struct Nest {
    egg: Obj<Body>,
    is_ready: bool,
}

impl Hooks for Nest {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        self.egg = new_object(init.object(), "Laid", None).unwrap();
        self.egg.rename(init.object(), "Egg").unwrap();
        self.egg.borrow_mut().scale = 4;
    }

    fn post_init(this: Obj<Self>) {
        this.borrow_mut().is_ready = true;
    }
}

#[uobject::test]
fn what_the_realm_builds_on_first_use_is_not_recorded() -> Result<()> {
    let mut history = History::new();
    let nest = history.transact("First of all", || new_object::<Nest>(None, "Nest", None))?;
    let egg = nest.borrow().egg;
    history.undo()?;
    assert!(!nest.is_alive() && !egg.is_alive());
    let default = default_object::<Nest>();
    assert!(default.borrow().is_ready);
    assert_eq!(default.borrow().egg.borrow().scale, 4);
    history.redo()?;
    assert_eq!((egg.path(), egg.borrow().scale), ("/Engine/Transient.Nest:Egg".into(), 4));

    history.transact("Only defaults", || Ok(default_object::<Animal>()))?;
    assert_eq!(history.undo_steps().len(), 1);
    Ok(())
}

#[uclass(hooks)]
struct Brittle {
    value: i32,
}

impl Hooks for Brittle {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        new_object::<Body>(init.object(), "Part", None).unwrap();
        assert!(init.template().is_none(), "on purpose");
    }
}

#[uobject::test]
fn failed_builds_leave_nothing_but_a_failed_recycling_can_be_undone() -> Result<()> {
    let [kept, template] = ["Kept", "Template"].map(|name| new_object::<Brittle>(level(), name, None).unwrap());
    kept.borrow_mut().value = 6;
    let mut history = History::new();
    assert!(history.transact("Fail", || Ok(panics(|| new_object(level(), "New", Some(template)))))?);
    assert_eq!(history.undo_steps().len(), 0);

    assert!(history.transact("Fail", || Ok(panics(|| new_object(level(), "Kept", Some(template)))))?);
    assert!(!kept.is_alive());
    history.undo()?;
    assert_eq!(kept.borrow().value, 6);
    Ok(())
}

#[ustruct]
#[derive(Clone)]
struct Alarm {
    volume: i32,
    on_ring: Delegate,
}

#[uclass]
struct Clock {
    alarm: Alarm,
}

#[uobject::test]
fn closures_of_a_delegate_in_a_struct_outlast_an_undo() -> Result<()> {
    let (clock, mut history) = (new_object::<Clock>(None, "Clock", None)?, History::new());
    clock.borrow_mut().alarm.on_ring.subscribe(|()| log("ring"));
    history.transact("Louder", || clock.set("alarm.volume", 3))?;
    history.undo()?;
    clock.borrow().alarm.on_ring.broadcast(());
    assert_eq!((take_log(), clock.borrow().alarm.volume), (vec!["ring".into()], 0));
    Ok(())
}

#[test]
fn a_deep_tree_needs_no_stack() -> Result<()> {
    on_small_stack(|| {
        let (mut history, top) = (History::new(), level().erase());
        let nest = |outer, _| new_object::<Body>(outer, "Deeper", None).map(|inner| inner.erase());
        let innermost = history.transact("Dig", || (0..20_000).try_fold(top, nest))?;
        history.transact("Delete", || top.destroy())?;
        history.undo()?;
        assert!(innermost.is_alive());
        history.undo()?;
        assert!(!innermost.is_alive());
        history.redo()?;
        assert!(innermost.is_alive());
        Ok(())
    })
}
