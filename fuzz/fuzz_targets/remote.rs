//! Each line is a request to the live inspector. None may panic, each answer is JSON-RPC, undo takes all edits back,
//! and a read-only inspector changes nothing.
#![no_main]

use std::collections::BTreeMap;

use serde_json::Value;
use uobject::prelude::*;
use uobject_remote::{Endpoint, Options};

#[uenum]
#[derive(Clone)]
enum Mood {
    #[default]
    Calm,
    Angry(Option<u8>),
}

#[uclass(path = "/Script/fuzz.Actor")]
struct Actor {
    #[uproperty(meta(range = 0..=100))]
    health: f32,
    #[uproperty(meta(read_only))]
    serial: u64,
    mood: Mood,
    tags: Vec<String>,
    loot: BTreeMap<String, u32>,
    target: Option<Obj<Actor>>,
    #[uproperty(instanced)]
    parts: Vec<Obj<Actor>>,
}

#[ufunctions]
impl Actor {
    #[ufunction]
    fn heal(&mut self, amount: f32) -> f32 {
        self.health += amount;
        self.health
    }
}

fn hero() -> uobject::Result<Obj<Actor>> {
    let level = create_package("/L")?;
    let knight = ObjectBuilder::<Actor>::new().outer(level).name("Knight").flags(ObjectFlags::ARCHETYPE).build()?;
    let hero = new_object(level, "Hero", Some(knight))?;
    hero.add_to_root();
    Ok(hero)
}

/// The fuzzer must not write files. JSON can also spell a word with `\u` escapes.
fn may_write(line: &str) -> bool {
    ["save", "html", "\\u"].iter().any(|word| line.to_lowercase().contains(word))
}

fn ask(endpoint: &mut Endpoint, line: &str) -> Value {
    let answer = endpoint.answer(line.as_bytes()).map_or(Value::Array(Vec::new()), |text| text.parse().unwrap());
    for one in answer.as_array().map_or(std::slice::from_ref(&answer), Vec::as_slice) {
        assert!(one["jsonrpc"] == "2.0" && one.get("result").is_some() != one.get("error").is_some(), "{one}");
        assert_ne!(one["error"]["code"], -32603, "{one}");
    }
    answer
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    Realm::new().enter(|| {
        let hero = hero().unwrap();
        let state = || (hero.path(), hero.reflect().unwrap().get_text().unwrap());
        let before = state();
        let (mut looker, mut editor) = (Endpoint::new(&Options::new().read_only()), Endpoint::new(&Options::new()));
        for line in text.lines().filter(|line| !may_write(line)) {
            ask(&mut looker, line);
        }
        assert_eq!(state(), before);
        for line in text.lines().filter(|line| !may_write(line)) {
            ask(&mut editor, line);
        }
        while ask(&mut editor, r#"{"jsonrpc":"2.0","id":0,"method":"undo"}"#)["result"] == true {}
        assert_eq!(state(), before);
        ObjectArray::verify().unwrap();
    });
});
