//! Each line is a request to the live inspector. None may panic, each answer is JSON-RPC, undo takes all edits back,
//! and a read-only inspector changes nothing.
#![no_main]

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::Value;
use uobject::prelude::*;
use uobject_fuzz::{mutate, mutator};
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

/// A few neighbouring requests of the seeds, since a short input runs many times as often as a whole seed.
fn requests(random: &mut Rng) -> Vec<u8> {
    let seeds = [
        include_str!("../seeds/remote/looks"),
        include_str!("../seeds/remote/objects"),
        include_str!("../seeds/remote/values"),
    ];
    let lines = Vec::from_iter(seeds.iter().flat_map(|seed| seed.split_inclusive('\n')));
    lines[random.usize(..lines.len())..].iter().take(random.usize(1..4)).flat_map(|line| line.bytes()).collect()
}

mutator!(
    |text, random| match random.u8(..8) {
        0 => Some([text, &requests(random)].concat()),
        _ => mutate::json(text, random),
    },
    requests
);

libfuzzer_sys::fuzz_target!(|text: &str| {
    Realm::new().enter(|| {
        let hero = hero().unwrap();
        let state = || (hero.path(), hero.reflect().unwrap().get_text().unwrap());
        let before = state();
        let (mut looker, mut editor) = (Endpoint::new(&Options::new().read_only()), Endpoint::new(&Options::new()));
        let lines = Vec::from_iter(text.lines().filter(|line| !may_write(line)));
        lines.last().inspect(|line| _ = ask(&mut looker, line));
        assert_eq!(state(), before);
        lines.iter().for_each(|line| _ = ask(&mut editor, line));
        while ask(&mut editor, r#"{"jsonrpc":"2.0","id":0,"method":"undo"}"#)["result"] == true {}
        assert_eq!(state(), before);
        ObjectArray::verify().unwrap();
    });
});
