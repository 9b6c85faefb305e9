//! Listing and searching, also while the objects change.

use serde_json::{Value, json};
use uobject::prelude::*;

use crate::support::{Actor, Boss, Client, Gear, level, names};

#[uobject::test]
fn searches_find_by_name_class_path_and_state() -> uobject::Result<()> {
    let (mut client, (level, hero)) = (Client::new(), level());
    for name in ["Heroine", "OldHero", "Ärger"] {
        new_object::<Boss>(level, name, None)?.borrow_mut().seed = u64::from(name == "OldHero");
    }
    new_object::<Gear>(hero, "Cog", None)?;
    for (query, expected) in [
        (json!({"search": " HERO "}), &["Hero", "Heroine", "OldHero"][..]),
        (json!({"search": "boss hero"}), &["Heroine", "OldHero"]),
        (json!({"search": "äRG"}), &["Ärger"]),
        (json!({"search": "Hero:Cog"}), &["Cog"]),
        (json!({"search": "/game/level.hero"}), &["Hero", "Cog", "Heroine"]),
        (json!({"search": "/Game/Pre"}), &["Knight", "/Game/Prefabs"]),
        (json!({"search": "nothing"}), &[]),
        (json!({"search": "hero", "only": "Actor"}), &["Hero"]),
        (json!({"search": "/Game/Level.Hero", "class": "Boss"}), &["Heroine"]),
        (json!({"state": "root"}), &["Hero"]),
        (json!({"state": "prefab"}), &["Knight"]),
        (json!({"state": "overridden", "class": "Actor"}), &["OldHero"]),
        (json!({"outer": "/Game/Level", "from": 1, "limit": 2}), &["Heroine", "OldHero"]),
        (json!({"limit": 2}), &["/Game/Level", "/Game/Prefabs"]),
    ] {
        assert_eq!(names(&client.ask("list", query.clone())), expected, "{query}");
    }
    assert!(client.refusal("list", json!({"class": "Bos"})).contains("did you mean `Boss`"));
    Ok(())
}

fn gears(count: usize) -> Vec<Obj<Gear>> {
    let (level, _) = level();
    (0..count).map(|_| new_object(level, Name::NONE, None).unwrap()).collect()
}

fn until_complete(client: &mut Client, query: &Value, mut between: impl FnMut(u64)) -> Value {
    loop {
        let listing = client.ask("list", query.clone());
        if listing["complete"] == true {
            return listing;
        }
        between(listing["total"].as_u64().unwrap());
    }
}

#[uobject::test]
fn an_impatient_client_gets_a_long_list_in_pieces() {
    let (mut client, _, mut totals) = (Client::new(), gears(6000), Vec::new());
    let query = json!({"search": "gear_1", "limit": 1, "patience_ms": 0, "locate": ["/Game/Level.Gear_1", "/Game/Level.Gear_2"]});
    let listing = until_complete(&mut client, &query, |total| totals.push(total));
    assert!(totals.len() > 10 && totals.is_sorted(), "{totals:?}");
    assert_eq!([&listing["total"], &listing["exact"]], [1111, 1]);
    assert_eq!((names(&listing), &listing["positions"]), (vec!["Gear_1"], &json!([0, null])));
}

#[uobject::test]
fn a_walk_keeps_its_place_when_objects_end_or_leave() -> uobject::Result<()> {
    let (mut client, gears) = (Client::new(), gears(20_000));
    let query = json!({"outer": "/Game/Level", "limit": 0, "patience_ms": 0, "locate": ["/Game/Level.Gear_19999"]});
    // The hero comes first, and a first answer has only the start of the list.
    let last_seen = client.ask("list", query.clone())["total"].as_u64().unwrap() as usize - 2;
    gears[last_seen - 99..last_seen].iter().try_for_each(Obj::destroy)?;
    gears[last_seen].rename(None, "Left")?;
    let listing = until_complete(&mut client, &query, drop);
    assert_eq!((&listing["total"], &listing["positions"]), (&json!(19_901), &json!([19_900])));

    // A patient client never gets an old list, and an impatient one can tell what has ended.
    gears[0].destroy()?;
    let window = json!({"outer": "/Game/Level", "limit": 2});
    assert_eq!(names(&client.ask("list", window)), ["Hero", "Gear_1"]);
    let window = json!({"outer": "/Game/Level", "limit": 2, "patience_ms": 0});
    assert_eq!(names(&client.ask("list", window)), ["Hero", "(gone)"]);
    Ok(())
}

#[uobject::test]
fn a_short_list_is_always_fresh_and_keeps_nothing_alive() -> uobject::Result<()> {
    let (mut client, (level, _)) = (Client::new(), level());
    let query = json!({"outer": "/Game/Level", "patience_ms": 0});
    new_object::<Actor>(level, "Litter", None)?;
    assert_eq!(names(&client.ask("list", query.clone())), ["Hero", "Litter"]);
    collect_garbage()?;
    assert_eq!(names(&client.ask("list", query)), ["Hero"]);
    Ok(())
}
