//! Envelopes, errors, and the methods that only look.

use serde_json::{Value, json};
use uobject::prelude::*;
use uobject_remote::{Endpoint, Options};

use crate::support::{Actor, Client, HERO, level, request};

fn looks() -> Vec<(&'static str, Value)> {
    let hero = || json!({"object": HERO});
    vec![
        ("status", json!({})),
        ("classes", json!({"measure": true})),
        ("class", json!({"class": "Boss"})),
        ("list", json!({"state": "overridden", "locate": [HERO]})),
        ("object", hero()),
        ("references", hero()),
        ("rows", hero()),
        ("get", json!({"object": HERO, "property": "tags"})),
        ("console", json!({"line": "dump Hero"})),
        ("complete", json!({"line": "set Hero "})),
    ]
}

fn changes() -> Vec<(&'static str, Value)> {
    let hero = || json!({"object": HERO});
    let mut all = vec![
        ("set", json!({"object": HERO, "property": "seed", "value": "1"})),
        ("edit", json!({"object": HERO, "property": "tags", "action": "append"})),
        ("edit", json!({"object": HERO, "property": "gear", "action": {"new_part": "Gear"}})),
        ("create", json!({"outer": HERO, "class": "Gear", "name": "Cog"})),
        ("duplicate", hero()),
        ("rename", json!({"object": HERO, "name": "Other"})),
        ("destroy", hero()),
        ("call", json!({"object": HERO, "function": "heal", "arguments": ["1"]})),
    ];
    all.extend(["undo", "redo", "pause", "resume", "step"].map(|method| (method, json!({}))));
    all.extend(
        ["set Hero seed 1", "call Hero heal 1", "collect", "undo"].map(|line| ("console", json!({"line": line}))),
    );
    all
}

#[uobject::test]
fn envelopes_follow_json_rpc() {
    let mut client = Client::new();
    for (request, code, id) in [
        ("", -32700, json!(null)),
        (r#"{"jsonrpc": "2.0", "#, -32700, json!(null)),
        (&"[".repeat(100_000), -32700, json!(null)),
        (&" ".repeat((1 << 20) + 1), -32600, json!(null)),
        ("[]", -32600, json!(null)),
        (&json!(vec![request("status", json!({})); 129]).to_string(), -32600, json!(null)),
        ("7", -32600, json!(null)),
        (r#"{"id": 3, "method": "status"}"#, -32600, json!(3)),
        (r#"{"jsonrpc": "2.0", "id": {}, "method": "status"}"#, -32600, json!(null)),
        (r#"{"jsonrpc": "2.0", "method": 1}"#, -32600, json!(null)),
        (r#"{"jsonrpc": "2.0", "id": "a", "method": "fly"}"#, -32601, json!("a")),
        (r#"{"jsonrpc": "2.0", "id": 4, "method": "get", "params": ["a", "b"]}"#, -32602, json!(4)),
    ] {
        let answer = client.raw(request).unwrap();
        assert_eq!((&answer["error"]["code"], &answer["id"]), (&json!(code), &id), "{request:.80}");
    }
    assert!(client.refusal("rows", json!({})).contains("in `rows`: missing field `object`"));
    assert!(client.refusal("list", json!({"serach": "a"})).contains("unknown field `serach`"));
    assert_eq!(
        client.raw("\u{feff}{\"jsonrpc\": \"2.0\",\r\n\"id\": null, \"method\": \"undo\"}").unwrap()["result"],
        false
    );
}

#[uobject::test]
fn a_batch_runs_in_order_and_a_notification_has_no_answer() {
    let (mut client, (_, hero)) = (Client::new(), level());
    let set = |value| json!({"jsonrpc": "2.0", "method": "set", "params": {"object": HERO, "property": "seed", "value": value}});
    assert_eq!(client.raw(&json!([set("1"), set("x")]).to_string()), None);
    assert_eq!(hero.borrow().seed, 1);

    let batch = json!([set("2"), 7, request("get", json!({"object": HERO, "property": "seed"}))]);
    let answers = client.raw(&batch.to_string()).unwrap();
    assert_eq!((&answers[0]["error"]["code"], &answers[1]["result"]), (&json!(-32600), &json!("2")));
}

#[uobject::test]
fn looking_dirties_no_package_and_leaves_no_step() -> uobject::Result<()> {
    let (mut client, (level, _), folder) = (Client::new(), level(), tempfile::tempdir()?);
    save_package(level, folder.path().join("level.json"))?;
    let before = uobject::checksum()?;
    for (method, params) in looks() {
        client.ask(method, params);
    }
    assert_eq!(client.ask("status", json!({}))["undo"], json!([]));
    assert_eq!((level.is_dirty(), uobject::checksum()?), (false, before));
    Ok(())
}

#[uobject::test]
fn a_read_only_inspector_looks_and_changes_nothing() -> uobject::Result<()> {
    let (mut client, _, folder) = (Client(Endpoint::new(&Options::new().read_only())), level(), tempfile::tempdir()?);
    let (before, file) = (uobject::checksum()?, folder.path().join("out"));
    let mut writes = vec![("save", json!({"object": HERO, "file": file}))];
    writes.extend(
        ["html", "save /Game/Level"].map(|line| ("console", json!({"line": format!("{line} {}", file.display())}))),
    );
    for (method, params) in changes().into_iter().chain(writes) {
        let refusal = client.refusal(method, params);
        assert!(refusal.starts_with("NotAllowed") && refusal.contains("read-only"), "{refusal}");
    }
    for (method, params) in looks() {
        client.ask(method, params);
    }
    assert_eq!((file.exists(), uobject::checksum()?), (false, before));
    Ok(())
}

#[uobject::test]
fn rows_say_how_to_edit_each_value() {
    let (mut client, (_, hero)) = (Client::new(), level());
    hero.borrow_mut().tags = (0..5000).map(|number| format!("tag {number}")).collect();
    let rows = client.ask("rows", json!({"object": HERO}))["rows"].take();
    let kinds = Vec::from_iter(rows.as_array().unwrap().iter().map(|row| row["control"]["kind"].as_str().unwrap()));
    assert_eq!(kinds, ["float", "integer", "integer", "text", "list", "map", "choice", "flags", "reference", "part"]);
    assert_eq!((&rows[0]["control"]["range"], &rows[0]["docs"]), (&json!([0.0, 100.0]), &json!("It dies at 0.")));
    assert_eq!([&rows[2]["read_only"], &rows[3]["present"], &rows[4]["overridden"]], [true, false, true]);

    let page = client.ask("rows", json!({"object": HERO, "property": "tags", "from": 4990, "limit": 20}));
    assert_eq!((&page["total"], page["rows"].as_array().unwrap().len()), (&json!(5000), 10));
    assert_eq!([&page["rows"][9]["property"], &page["rows"][9]["text"]], ["tags[4999]", "tag 4999"]);
    assert!(client.refusal("rows", json!({"object": HERO, "limit": 1001})).starts_with("Limit"));
    assert_eq!(client.ask("rows", json!({"object": HERO, "from": u64::MAX}))["rows"], json!([]));
}

#[uobject::test]
fn bytes_count_what_values_own() {
    let (mut client, (_, hero)) = (Client::new(), level());
    hero.borrow_mut().tags = vec!["x".repeat(8); 100_000];
    let expected = size_of::<Actor>() + 100_000 * (size_of::<String>() + 8);
    assert_eq!(client.ask("object", json!({"object": HERO}))["bytes"], expected);
    let classes = client.ask("classes", json!({"measure": true}));
    let actors = classes.as_array().unwrap().iter().find(|class| class["name"] == "Actor").unwrap();
    assert_eq!([&actors["count"], &actors["bytes"]], [2, expected + size_of::<Actor>()]);
}

#[uobject::test]
fn references_say_why_an_object_is_alive() -> uobject::Result<()> {
    let (mut client, (level, hero)) = (Client::new(), level());
    let (foe, asked) = (new_object::<Actor>(level, "Foe", None)?, json!({"object": "/Game/Level.Foe"}));
    assert_eq!(client.ask("references", asked.clone())["kept_by"], Value::Null);
    hero.borrow_mut().target = Some(foe);
    let found = client.ask("references", asked);
    assert_eq!([&found["kept_by"]["root"]["path"], &found["kept_by"]["chain"]["first"][0]["via"]], [HERO, "target"]);
    assert_eq!([&found["in"]["first"][0]["object"]["name"], &found["out"]["first"][0]["via"]], ["Hero", "(outer)"]);
    Ok(())
}

#[uobject::test]
fn an_object_that_takes_a_path_has_another_id() -> uobject::Result<()> {
    let (mut client, (level, hero)) = (Client::new(), level());
    let first = client.ask("object", json!({"object": "/game/level:hero"}));
    assert_eq!(
        [&first["path"], &first["archetype"]["name"], &first["outers"][0]["name"]],
        [HERO, "Knight", "/Game/Level"]
    );
    hero.destroy()?;
    assert_eq!(client.refusal("object", json!({"object": HERO})), "NotFound: there is no object `/Game/Level.Hero`");
    new_object::<Actor>(level, "Hero", None)?;
    assert_ne!(client.ask("object", json!({"object": HERO}))["id"], first["id"]);
    Ok(())
}

#[uobject::test]
fn any_mix_of_requests_is_answered_and_can_be_undone() -> uobject::Result<()> {
    let odd = json!([null, true, -1, 0, 1e300, u64::MAX, "", "None", "é\u{0}", "tags[0]", "gear.teeth", "loot[\"", "/Game/Level",
        "/Game/Prefabs.Knight", "/Game/Level.Hero:Cog", "Boss", "remove", "revert", "apply", {"move_to": 9}, {"pick": HERO}, [], [""]]);
    let all = Vec::from_iter(looks().into_iter().chain(changes()).filter(|(_, params)| params["line"] != "collect"));
    for seed in 0..40 {
        Realm::new().enter(|| {
            let (mut client, (_, hero), mut random) = (Client::new(), level(), fastrand::Rng::with_seed(seed));
            let before = hero.reflect()?.get_text()?;
            for _ in 0..60 {
                let (method, mut params) = random.choice(&all).unwrap().clone();
                for value in params.as_object_mut().unwrap().values_mut() {
                    if random.u8(..3) == 0 {
                        *value = random.choice(odd.as_array().unwrap()).unwrap().clone();
                    }
                }
                let request = request(method, params).to_string();
                let answer = client.raw(&request).unwrap();
                assert_ne!(answer["error"]["code"], -32603, "seed {seed}: {request} gave {answer}");
            }
            while client.ask("undo", json!({})) == true {}
            assert_eq!((hero.path(), hero.reflect()?.get_text()?), (HERO.to_owned(), before), "seed {seed}");
            ObjectArray::verify()
        })?;
    }
    Ok(())
}
