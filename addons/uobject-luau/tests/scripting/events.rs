//! Listeners and tasks.

use uobject::ErrorKind::*;
use uobject::frame::Director;
use uobject::prelude::*;

use crate::fixtures::*;

fn hit(enemy: Obj<Enemy>) {
    enemy.borrow().on_hit.broadcast(1);
}

#[uobject::test]
fn scripts_listen_and_broadcast() {
    let (scripts, wolf) = stage();
    wolf.borrow_mut().on_hit.subscribe(move |&damage| wolf.borrow_mut().debt += i64::from(damage));
    run(
        &scripts,
        "enemy.on_talk:connect(function(text, at) enemy.title = text .. at.y end)
        enemy.on_talk:broadcast('Hi', { y = 2 })
        enemy.on_hit:broadcast(3)",
    );
    assert_eq!((&*wolf.borrow().title, wolf.borrow().debt), ("Hi2", 3));
    refused(&scripts, "enemy.on_hit:broadcast('a')", WrongType, "argument 1");
}

#[uobject::test]
fn a_listener_that_no_script_holds_still_fires_and_ends_with_its_owner() {
    let (scripts, wolf) = stage();
    let owner = enemy("Owner");
    wolf.borrow_mut().target = Some(owner);
    run(
        &scripts,
        "local witness = Enemy.new(nil, { name = 'Witness' })
        enemy.on_hit:connect(enemy.target, function() enemy.debt += 1 witness.debt += 1 end)",
    );
    // The garbage makes sure that Luau's collector runs too.
    run(&scripts, "Enemy.new()");
    assert_eq!(collect_garbage().unwrap().freed, 1);
    hit(wolf);
    let witness = find_object::<Enemy>(None, "Witness").unwrap();
    assert_eq!((wolf.borrow().debt, witness.borrow().debt), (1, 1));

    wolf.borrow_mut().target = None;
    collect_garbage().unwrap();
    hit(wolf);
    assert_eq!((owner.is_alive(), witness.is_alive(), wolf.borrow().debt), (false, false, 1));
    assert!(!wolf.borrow().on_hit.has_listeners());
}

#[uobject::test]
fn a_listener_that_rust_clears_lets_go_of_what_it_holds() {
    let (scripts, wolf) = stage();
    let held =
        scripts.eval::<Obj<Enemy>>("local e = Enemy.new() enemy.on_hit:connect(function() e.debt = 1 end) return e");
    wolf.borrow_mut().on_hit.clear();
    collect_garbage().unwrap();
    assert!(!held.unwrap().is_alive());
}

#[uobject::test]
fn a_listener_may_remove_itself_or_destroy_its_sender() {
    for deed in ["connection:disconnect()", "sender:destroy()", "sender:destroy() enemy:tidy()"] {
        Realm::new().enter(|| {
            let (mut scripts, wolf) = stage();
            let source = format!(
                "local sender, connection = Enemy.new(), nil
                sender.on_hit:connect(function() enemy.title ..= 'a' end)
                connection = sender.on_hit:connect(function() enemy.title ..= 'b' {deed} end)
                sender.on_hit:connect(function() enemy.title ..= 'c' end)
                sender.on_hit:connect(enemy, function() enemy.title ..= 'd' end)
                return sender"
            );
            let sender = scripts.eval::<Obj<Enemy>>(&source).unwrap();
            hit(sender);
            assert_eq!(wolf.borrow().title, "abcd", "{deed}");
            if sender.is_alive() {
                hit(sender);
                assert_eq!(wolf.borrow().title, "abcdacd");
            }
            assert_eq!(failures(&mut scripts), []);
        });
    }
}

#[uobject::test]
fn a_listener_that_fails_is_reported_once_and_the_others_run() {
    let (mut scripts, wolf) = stage();
    let source =
        "enemy.on_hit:connect(function()\n error('oops') end) enemy.on_hit:connect(function() enemy.debt += 1 end)";
    scripts.load("a.luau", source).unwrap();
    (0..3).for_each(|_| hit(wolf));
    assert_eq!(wolf.borrow().debt, 3);
    assert_eq!(failures(&mut scripts).iter().map(ToString::to_string).collect::<Vec<_>>(), ["a.luau:2: oops"]);
}

#[uobject::test]
fn a_task_waits_for_time_and_for_a_delegate() {
    let (scripts, wolf) = stage();
    scene().add_child(wolf).unwrap();
    run(
        &scripts,
        "task.spawn(enemy, function(word)
            enemy.title = word
            task.wait(1)
            enemy.title = 'rested'
            enemy.title = 'hit for ' .. select(2, pcall(function() return enemy.on_hit:wait() end))
        end, 'resting')",
    );
    play(3, 0.4);
    assert_eq!(wolf.borrow().title, "resting");
    play(1, 0.4);
    assert_eq!(wolf.borrow().title, "rested");
    collect_garbage().unwrap();
    wolf.hurt(2);
    assert_eq!(wolf.borrow().title, "hit for 2");
    assert!(!wolf.borrow().on_hit.has_listeners());
    refused(&scripts, "task.wait(1)", Other, "only a task can wait");
}

#[uobject::test]
fn a_task_ends_with_its_owner_or_when_it_is_cancelled() {
    let (mut scripts, wolf) = stage();
    scene();
    run(
        &scripts,
        "local function count() while true do task.wait() enemy.debt += 1 end end
        local owner = Object.new()
        script.state.owner, script.state.free = owner, task.spawn(count)
        task.spawn(owner, count)
        task.spawn(owner, function() enemy.on_hit:wait() enemy.debt = -1000 end)
        local doomed = Object.new()
        task.spawn(doomed, function() doomed:destroy() task.wait() enemy.debt = -1000 end)",
    );
    play(6, 0.1);
    let counted = wolf.borrow().debt;
    assert!(counted >= 4, "{counted}");
    run(&scripts, "script.state.owner:destroy() script.state.free:cancel()");
    hit(wolf);
    play(6, 0.1);
    assert_eq!((wolf.borrow().debt, failures(&mut scripts)), (counted, vec![]));
}

#[uobject::test]
fn a_task_that_fails_leaves_the_game_running() {
    let (mut scripts, _) = stage();
    scene();
    for mistake in ["enemy.helth = 1", "local _ = {} + 1"] {
        scripts.load("a.luau", &format!("task.spawn(function()\n task.wait()\n {mistake}\n end)")).unwrap();
        (0..3).for_each(|_| assert!(Director::step(0.1).unwrap()));
        let failures = failures(&mut scripts);
        assert_eq!(failures.iter().map(|it| (it.line(), it.traceback().len())).collect::<Vec<_>>(), [(Some(3), 1)]);
    }
}
