//! Changing a script while its objects live.

use uobject::ErrorKind::*;
use uobject::Result;
use uobject::prelude::*;

use crate::fixtures::*;

const FIRST: &str = r#"local Imp = Enemy.extend("Imp", { properties = { speed = 1, mana = 5, motto = "" } })
    function Imp:armor() return 1 end"#;

const SECOND: &str = r#"local Imp = Enemy.extend("Imp", { properties = { speed = 2, motto = "", spells = { type = "{string}" } } })
    function Imp:armor() return 2 end
    function Imp:learn(spell) table.insert(self.spells, spell) end"#;

#[uobject::test]
fn a_reload_adds_changes_and_drops_members_and_keeps_the_rest() -> Result<()> {
    let (folder, scripts) = (tempfile::tempdir()?, stage().0);
    let (file, level) = (folder.path().join("level.json"), create_package("/Game/Level")?);
    scripts.load("imp.luau", FIRST)?;
    scripts.set_global("level", level)?;
    let source = "local a = Imp.new({ mana = 77, motto = 'Hi', health = 3 }, { name = 'A', outer = level })
        local b = Imp.new({ speed = 9 }, { name = 'B', outer = level })
        a.script_state.word, script.state.a, script.state.b = 'kept', a, b
        assert(a.mana == 77 and a.speed == 1 and a:armor() == 1)
        return { a, b }";
    let [a, b] = scripts.eval::<[Obj<Enemy>; 2]>(source)?;

    scripts.load("imp.luau", SECOND)?;
    run(&scripts, "local a = script.state.a a:learn('Zap') assert(a.script_state.word == 'kept' and a:armor() == 2)");
    assert_eq!((a.borrow().health, &*a.get::<String>("motto")?, a.armor()), (3, "Hi", 2));
    assert_eq!((a.get::<Vec<String>>("spells")?, b.get::<Vec<String>>("spells")?), (vec!["Zap".into()], vec![]));
    assert_eq!(scripts.eval::<[u8; 2]>("return { script.state.a.speed, script.state.b.speed }")?, [2, 9]);

    refused(&scripts, "return script.state.a.mana", NotFound, "no property");
    save_package(level, &file)?;
    let saved = std::fs::read_to_string(&file)?;
    assert!(
        saved.split_once("\"kept\"").is_some_and(|(_, kept)| kept.contains("mana") && kept.contains("77")),
        "{saved}"
    );
    scripts.load("imp.luau", FIRST)?;
    assert_eq!(scripts.eval::<u8>("return script.state.a.mana")?, 77);
    Ok(())
}

#[uobject::test]
fn a_version_with_a_mistake_is_named_and_the_old_one_runs_on() -> Result<()> {
    let (scripts, wolf) = stage();
    scripts.load("imp.luau", &format!("{FIRST} enemy.on_hit:connect(function() enemy.title ..= 'old' end)"))?;
    let imp = scripts.eval::<Obj<Enemy>>("return Imp.new()")?;
    let listener = "enemy.on_hit:connect(function() enemy.title ..= 'new' end)";
    for (mistake, kind) in [("if then", Syntax), ("error('no')", Other), ("Enemy.extend('B', { a = 1 })", NotFound)] {
        let error = scripts.load("imp.luau", &format!("{SECOND} {listener}\n{mistake}")).unwrap_err();
        assert_eq!((error.kind(), error.file(), error.line()), (kind, Some("imp.luau"), Some(4)), "{error:?}");
        wolf.borrow_mut().title.clear();
        wolf.hurt(0);
        assert_eq!((imp.armor(), imp.get("mana")?, &*wolf.borrow().title), (1, 5, "old"));
    }
    assert_eq!(scripts.load("imp.luau", "Node.extend('Imp')").unwrap_err().kind(), NotAllowed);
    Ok(())
}

#[uobject::test]
fn what_a_version_starts_as_it_loads_ends_with_it() -> Result<()> {
    let (mut scripts, wolf) = stage();
    scene();
    let source = "script.state.loads = (script.state.loads or 0) + 1
        enemy.on_hit:connect(function() enemy.title ..= script.state.loads end)
        script.on_load(function() while true do task.wait(1) table.insert(enemy.loot, 'tick') end end)";
    (0..3).try_for_each(|_| scripts.load("a.luau", source))?;
    wolf.hurt(0);
    play(2, 1.0);
    assert_eq!((&*wolf.borrow().title, wolf.borrow().loot.len()), ("3", 1));
    scripts.load("a.luau", "")?;
    play(4, 1.0);
    assert_eq!((wolf.borrow().on_hit.has_listeners(), wolf.borrow().loot.len()), (false, 1));
    assert_eq!(failures(&mut scripts), []);
    Ok(())
}

#[uobject::test]
fn an_old_version_holds_no_objects() -> Result<()> {
    let (scripts, _) = stage();
    let source = format!("local pet = Enemy.new() {FIRST} function Imp:taunt() return pet.title end");
    (0..3).try_for_each(|_| scripts.load("imp.luau", &source))?;
    collect_garbage()?;
    assert_eq!(objects::<Enemy>().count(), 2);
    Ok(())
}

#[uobject::test]
fn a_running_node_gains_an_update() -> Result<()> {
    let (scripts, _) = stage();
    scripts.load("imp.luau", FIRST)?;
    let imp = scripts.eval::<Obj<Enemy>>("return Imp.new()")?;
    scene().add_child(imp)?;
    play(2, 0.1);
    scripts.load("imp.luau", &format!("{FIRST} function Imp:update_frame() self.debt += 1 end"))?;
    play(2, 0.1);
    assert_eq!(imp.borrow().debt, 2);
    Ok(())
}

#[uobject::test]
fn what_an_object_starts_as_it_enters_outlives_the_version_that_spawned_it() -> Result<()> {
    let (scripts, wolf) = stage();
    scripts.set_global("scene", scene())?;
    let class = "local Imp = Enemy.extend('Imp')
        function Imp:enter_tree() enemy.on_hit:connect(self, function() enemy.debt += 1 end) end";
    scripts.load("imp.luau", &format!("{class} script.on_load(function() scene:add_child(Imp.new()) end)"))?;
    scripts.load("spawn.luau", "scene:add_child(Imp.new())")?;
    scripts.load("imp.luau", class)?;
    scripts.load("spawn.luau", "")?;
    wolf.hurt(0);
    assert_eq!(wolf.borrow().debt, 2);
    Ok(())
}
