//! The two heaps together.

use std::time::Duration;

use uobject::Result;
use uobject::prelude::*;

use crate::fixtures::*;

#[uobject::test]
fn a_scripts_reference_keeps_its_object_and_why_alive_says_so() -> Result<()> {
    let (scripts, _) = stage();
    for kept in ["cub", "cub.loot", "cub.position"] {
        let source = format!("local cub = Enemy.new(nil, {{ name = 'Cub' }}) script.state.kept = {kept} return cub");
        let cub = scripts.eval::<Obj<Enemy>>(&source)?;
        collect_garbage()?;
        assert_eq!(why_alive(cub)?.unwrap().to_string(), "/Engine/Transient.Cub is held by a script");
        run(&scripts, "script.state.kept = nil");
        collect_garbage()?;
        assert!(!cub.is_alive());
    }
    Ok(())
}

#[uobject::test]
fn a_cycle_through_both_heaps_is_freed() -> Result<()> {
    let (scripts, _) = stage();
    for cycle in [
        "a.script_state.me = a",
        "a.script_state.loot = a.loot",
        "a.on_hit:connect(function() a.debt = 1 end)",
        "task.spawn(a, function() a.on_hit:wait() a.debt = 1 end)",
        "task.spawn(a, function() task.wait(5) a.debt = 1 end)",
        "local b = Enemy.new() a.target = b b.script_state.back = a",
    ] {
        let source = format!("local a = Enemy.new() a.script_state.big = buffer.create(1e6) {cycle}");
        run(&scripts, &source);
        assert!(scripts.memory_used() > 1_000_000);
        collect_garbage()?;
        assert_eq!((objects::<Enemy>().count(), scripts.memory_used() < 1_000_000), (1, true), "{cycle}");
    }
    Ok(())
}

#[uobject::test]
fn state_stays_while_either_heap_leads_to_its_object() -> Result<()> {
    let (scripts, wolf) = stage();
    // From a script to `a`, through an object that scripts have never seen to `b`, and from its state to `c`.
    let source = "local a, b, c = Enemy.new(), Enemy.new(), Enemy.new({ title = 'c' })
        script.state.a, b.script_state.c, enemy.script_state.word = a, c, 'kept'
        return { a, b }";
    let ([a, b], between) = (scripts.eval::<[Obj<Enemy>; 2]>(source)?, enemy("Between"));
    (a.borrow_mut().target, between.borrow_mut().target) = (Some(between), Some(b));
    scripts.set_global("enemy", ())?;
    for _ in 0..2 {
        while collect_step(Duration::ZERO)?.is_none() {}
    }
    scripts.set_global("enemy", wolf)?;
    run(&scripts, "assert(script.state.a.target.target.script_state.c.title == 'c' and enemy.script_state.word)");

    a.borrow_mut().target = None;
    assert_eq!(collect_garbage()?.freed, 3);
    Ok(())
}

#[uobject::test]
fn state_comes_back_with_an_undone_deletion() -> Result<()> {
    let (scripts, wolf) = stage();
    run(&scripts, "enemy.target = Enemy.new() enemy.target.script_state.word = 'kept'");
    let (mut history, cub) = (History::new(), wolf.borrow().target.unwrap());
    history.transact("Delete", || cub.destroy())?;
    run(&scripts, "Enemy.new()");
    collect_garbage()?;
    history.undo()?;
    assert_eq!(scripts.eval::<String>("return enemy.target.script_state.word")?, "kept");
    Ok(())
}

#[uobject::test]
fn a_collection_inside_a_script_keeps_its_locals() {
    let (scripts, _) = stage();
    run(&scripts, "local cub = Enemy.new() cub.script_state.a = 1 Enemy.new() enemy:tidy() assert(cub.script_state.a)");
    assert_eq!(objects::<Enemy>().count(), 2);
}

#[uobject::test]
fn churn_leaves_nothing_behind() -> Result<()> {
    let (scripts, wolf) = stage();
    let round = || {
        run(
            &scripts,
            "for i = 1, 300 do
                local cub = Enemy.new({ debt = i })
                cub.script_state.me = cub
                enemy.on_hit:connect(cub, function() cub.debt += 1 end)
                assert(cub.debt == i)
                if i % 2 == 0 then cub:destroy() end
            end",
        );
        collect_garbage().map(|_| scripts.memory_used())
    };
    let sizes = (0..5).map(|_| round()).collect::<Result<Vec<_>>>()?;
    assert!(sizes[4] < sizes[1] + sizes[1] / 5, "{sizes:?}");
    assert_eq!(objects::<Enemy>().collect::<Vec<_>>(), [wolf]);
    wolf.remove_from_root();
    drop(scripts);
    collect_garbage()?;
    assert_no_leaks();
    Ok(())
}
