//! Properties and functions, with no binding code.

use uobject::ErrorKind::*;
use uobject::prelude::*;
use uobject::{ChangeCursor, Result};

use crate::fixtures::*;

#[uobject::test]
fn leaves_are_read_and_written() {
    let (scripts, enemy) = stage();
    run(
        &scripts,
        r#"assert(enemy.health == 10 and enemy.visible and enemy.mood == "Calm" and enemy.target == nil)
        enemy.health += 5
        enemy.visible, enemy.title, enemy.mood, enemy.cooldown = false, "Grauer Wölf", Mood.Angry, 1.5
        enemy.immunity, enemy.target, enemy.rival, enemy.summons = { "FROST" }, enemy, enemy, Boss
        assert(enemy.target == enemy and enemy.rival == enemy and enemy.summons == Boss and enemy.cooldown == 1.5)
        assert(enemy.immunity.FROST and not enemy.immunity.FIRE)"#,
    );
    let wolf = enemy.borrow();
    assert_eq!((wolf.health, wolf.visible, &*wolf.title, &wolf.mood), (15, false, "Grauer Wölf", &Mood::Angry));
    assert_eq!((wolf.immunity, wolf.target, wolf.cooldown.as_millis()), (Immunity::FROST, Some(enemy), 1500));
    assert_eq!(wolf.summons.get(), Some(Boss::static_class()));
}

#[uobject::test]
fn nested_values_write_through() {
    let (scripts, enemy) = stage();
    run(
        &scripts,
        r#"enemy.loot = { "Bone", "Fur" }
        enemy.loot[2] = "Key"
        enemy.loot[3] = "Gem"
        enemy.position.x += 1
        enemy.goal = { y = 2 }
        enemy.goal.x = 3
        enemy.bag = { { count = 1 } }
        table.insert(enemy.bag[1].tags, "Old")
        enemy.storage.chest = { count = 2 }
        enemy.storage.chest.count += 1
        enemy.seen[7], enemy.pair[2], enemy.resist[3] = true, "b", 0.5
        enemy.mood = { variant = "Chasing", speed = 1 }
        enemy.mood.speed *= 4
        assert(enemy.mood.variant == "Chasing" and enemy.seen[7] and not enemy.seen[8] and enemy.loot[9] == nil)"#,
    );
    let wolf = enemy.borrow();
    assert_eq!(wolf.loot, ["Bone", "Key", "Gem"]);
    assert_eq!((wolf.position.x, wolf.goal), (1.0, Some(Point { x: 3.0, y: 2.0 })));
    assert_eq!((&*wolf.bag[0].tags[0], wolf.storage["chest"].count, &*wolf.pair.1), ("Old", 3, "b"));
    assert_eq!((wolf.resist, &wolf.mood), ([0.0, 0.0, 0.5], &Mood::Chasing { speed: 4.0 }));
}

#[uobject::test]
fn the_table_library_and_loops_take_views() {
    let (scripts, enemy) = stage();
    run(
        &scripts,
        r#"local loot = enemy.loot
        table.insert(loot, "c") table.insert(loot, 1, "b") table.insert(loot, "a") table.insert(loot, "x")
        assert(table.remove(loot) == "x" and table.remove(loot, 9) == nil)
        table.sort(loot)
        assert(#loot == 3 and table.concat(loot) == "abc" and table.find(loot, "b") == 2 and select(3, unpack(loot)) == "c")
        local text = ""
        for i, item in loot do text ..= i .. item end
        for i, item in ipairs(loot) do text ..= item end
        enemy.storage = { z = {}, a = {}, m = {} }
        for key in pairs(enemy.storage) do text ..= key enemy.storage.m = nil end
        for key, value in enemy.position do text ..= key .. value end
        assert(text == "1a2b3cabcazx0y0", text)

        assert(tostring(loot) == '{"a", "b", "c"}', tostring(loot))
        local copy = table.clone(loot)
        table.clear(loot)
        assert(#copy == 3 and #loot == 0)
        enemy.bag = { { serial = 1, count = 5 }, { serial = 2, count = 3 } }
        table.sort(enemy.bag, function(a, b) return a.count < b.count end)"#,
    );
    assert_eq!(enemy.borrow().bag.iter().map(|slot| slot.serial).collect::<Vec<_>>(), [2, 1]);
}

#[uobject::test]
fn assigning_a_view_copies_all_of_it() {
    let (scripts, enemy) = stage();
    enemy.borrow_mut().hand.note = Some("Stale".into());
    run(
        &scripts,
        "local other = Enemy.new({ hand = { count = 4 }, friends = { [2] = enemy, n = 3 } })
        enemy.hand, enemy.friends = other.hand, other.friends
        other.hand.count = 5",
    );
    assert_eq!((enemy.borrow().hand.count, enemy.borrow().hand.note.clone()), (4, None));
    assert_eq!(enemy.borrow().friends, [None, Some(enemy), None]);
}

#[uobject::test]
fn an_integer_above_2_to_the_53_is_read_and_written_back_unchanged() {
    let (scripts, enemy) = stage();
    for seed in [u64::MAX, (1 << 53) + 1, 1 << 53, (1 << 53) - 1] {
        (enemy.borrow_mut().seed, enemy.borrow_mut().debt) = (seed, i64::MIN + 1);
        let source = "local seed, debt = enemy.seed, enemy.debt
            enemy.seed, enemy.debt = 0, 0
            enemy.seed, enemy.debt = seed, debt
            assert(seed == enemy.seed and ({ [seed] = true })[enemy.seed])
            return tostring(seed)";
        assert_eq!(scripts.eval::<String>(source).unwrap(), seed.to_string());
        assert_eq!((enemy.borrow().seed, enemy.borrow().debt), (seed, i64::MIN + 1));
    }
    run(&scripts, r#"enemy.seed = "18446744073709551614" assert(enemy.debt < enemy.seed)"#);
    assert_eq!(enemy.borrow().seed, u64::MAX - 1);
    refused(&scripts, "enemy.seed = 2 ^ 60", OutOfRange, "may have been rounded");
}

#[uobject::test]
fn functions_convert_their_arguments_and_results() {
    let (scripts, _) = stage();
    assert_eq!(scripts.eval::<u32>("return enemy:hurt(4)").unwrap(), 7);
    assert_eq!(scripts.eval::<f32>("return enemy:toward({ x = 4 }, 0.5)[2].x").unwrap(), 2.0);
    assert_eq!(scripts.eval::<Vec<Point>>("return enemy:toward(enemy.position)").unwrap().len(), 2);
    refused(&scripts, "enemy:hurt(-1)", OutOfRange, "argument `damage`");
    refused(&scripts, "enemy:hurt()", WrongType, "expected u32, found nil");
    refused(&scripts, "enemy:hurt(1, 2)", WrongType, "too many arguments");
    refused(&scripts, "enemy.hurt(1)", WrongType, "write `object:hurt(…)`");
    refused(&scripts, "enemy.hurt(Node.new(), 1)", WrongType, "is a function of Enemy");
    refused(&scripts, "enemy:refuse()", Other, "not today");
}

#[uobject::test]
fn objects_are_created_found_and_destroyed() {
    let (scripts, enemy) = stage();
    run(
        &scripts,
        r#"enemy.title = "Alpha"
        local cub = Enemy.new({ health = 3 }, { name = "Cub", template = enemy })
        enemy:add_child(cub)
        assert(cub.title == "Alpha" and cub:get_name() == "Cub" and cub:get_class() == Enemy and cub:is_a(Node))
        assert(enemy:find_child("Cub") == cub and cub:get_parent() == enemy and enemy:get_children()[1] == cub)
        assert(find(tostring(cub)) == cub and #Enemy.all() == 2 and not cub:is_a(Boss))
        cub:destroy()
        assert(not cub:is_alive() and #Enemy.all() == 1)"#,
    );
    refused(&scripts, r#"Enemy.new(nil, { name = "Wolf" })"#, NameTaken, "Wolf");
    refused(&scripts, "Enemy.new({ helth = 1 })", NotFound, "did you mean `health`?");
    assert_eq!(objects::<Enemy>().collect::<Vec<_>>(), [enemy]);
}

#[uobject::test]
fn writes_are_undone_and_seen_by_cursors_and_refused_ones_are_no_change() -> Result<()> {
    let (scripts, enemy) = stage();
    enemy.borrow_mut().loot = vec!["Bone".into(), "Fur".into()];
    let (mut history, mut cursor) = (History::new(), ChangeCursor::of::<Enemy>());
    cursor.read()?;
    for wrong in ["enemy.health = 1.5", "enemy.health = -1", "enemy.loot = { 'a', {} }", "enemy.loot[4] = 'a'"] {
        assert!(scripts.eval::<()>(wrong).is_err());
    }
    run(&scripts, "local _ = enemy.loot[1], enemy.position.x, enemy.health");
    assert!(cursor.read()?.is_empty());

    for write in ["enemy.health = 1", "enemy.position.x += 1", "enemy.loot[2] = 'Key'", "table.remove(enemy.loot, 1)"] {
        let before = enemy.get_text("")?;
        history.transact("Script", || Ok(scripts.eval::<()>(write)?))?;
        assert_eq!(cursor.read()?.len(), 1, "{write}");
        assert_ne!(enemy.get_text("")?, before);
        history.undo()?;
        assert_eq!(enemy.get_text("")?, before);
        cursor.read()?;
    }
    Ok(())
}

#[test]
fn scripts_enter_their_realm_from_any_thread() {
    let realm = Realm::new();
    let (scripts, enemy) = realm.enter(stage);
    std::thread::spawn(move || run(&scripts, "enemy.health = 2")).join().unwrap();
    assert_eq!(realm.enter(|| enemy.borrow().health), 2);
}
