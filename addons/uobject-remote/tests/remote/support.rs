//! A level, and clients with and without a socket.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use uobject::prelude::*;
use uobject_remote::{Endpoint, Inspector, Options};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct Elements: u8 {
        const FIRE = 1;
        const ICE = 2;
    }
}
uobject::uflags!(Elements);

#[uenum]
#[derive(Clone)]
pub enum Mood {
    #[default]
    Calm,
    Angry(u8),
}

#[uclass]
pub struct Gear {
    pub teeth: u32,
}

/// A thing in a level.
#[uclass]
pub struct Actor {
    /// It dies at 0.
    #[uproperty(default = 10.0, meta(range = 0..=100))]
    pub health: f32,
    pub seed: u64,
    #[uproperty(meta(read_only))]
    pub serial: u32,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub loot: BTreeMap<String, u32>,
    pub mood: Mood,
    pub resists: Elements,
    pub target: Option<Obj<Actor>>,
    #[uproperty(instanced)]
    pub gear: Option<Obj<Gear>>,
}

#[ufunctions]
impl Actor {
    #[ufunction]
    fn heal(&mut self, amount: f32) -> f32 {
        self.health += amount;
        self.health
    }

    #[ufunction]
    fn explode(&mut self) {
        self.health = 0.0;
        panic!("boom");
    }
}

#[uclass]
pub struct Boss {
    #[base]
    pub actor: Actor,
}

pub const HERO: &str = "/Game/Level.Hero";

/// `Hero` follows the prefab `/Game/Prefabs.Knight`, and is a root.
pub fn level() -> (Obj<Package>, Obj<Actor>) {
    let [level, prefabs] = ["/Game/Level", "/Game/Prefabs"].map(|path| create_package(path).unwrap());
    let knight = ObjectBuilder::<Actor>::new().outer(prefabs).name("Knight").flags(ObjectFlags::ARCHETYPE).build();
    let hero = new_object(level, "Hero", Some(knight.unwrap())).unwrap();
    hero.add_to_root();
    (level, hero)
}

pub fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

pub struct Client(pub Endpoint);

impl Client {
    pub fn new() -> Client {
        Client(Endpoint::new(&Options::new()))
    }

    pub fn raw(&mut self, request: &str) -> Option<Value> {
        self.0.answer(request.as_bytes()).map(|answer| serde_json::from_str(&answer).unwrap())
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let mut answer = self.raw(&request(method, params).to_string()).unwrap();
        assert!(answer.get("error").is_none(), "{answer}");
        answer["result"].take()
    }

    /// The error's kind, or else its code, and its message.
    #[track_caller]
    pub fn refusal(&mut self, method: &str, params: Value) -> String {
        let answer = self.raw(&request(method, params).to_string()).unwrap();
        let error = answer.get("error").unwrap_or_else(|| panic!("it was taken: {answer}"));
        let kind = error["data"]["kind"].as_str().map_or_else(|| error["code"].to_string(), String::from);
        format!("{kind}: {}", error["message"].as_str().unwrap())
    }
}

pub fn names(listing: &Value) -> Vec<&str> {
    listing["objects"].as_array().unwrap().iter().map(|object| object["name"].as_str().unwrap_or("(gone)")).collect()
}

pub fn options() -> Options {
    Options::new().port(0).quiet()
}

/// The parts of an inspector's address.
#[derive(Clone)]
pub struct Address {
    pub host: String,
    pub token: String,
}

impl Address {
    pub fn of(inspector: &Inspector) -> Address {
        let (host, token) = inspector.address().strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Address { host: host.into(), token: token.into() }
    }

    pub fn open(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        // The server may refuse a request before all of it is sent.
        _ = stream.write_all(bytes.as_bytes());
        stream
    }

    /// Gives the status, and all of the response.
    pub fn send(&self, bytes: &str) -> (u16, String) {
        let mut response = Vec::new();
        _ = self.open(bytes).read_to_end(&mut response);
        let response = String::from_utf8(response).unwrap();
        (response.split(' ').nth(1).map_or(0, |status| status.parse().unwrap()), response)
    }

    pub fn post(&self, body: &Value) -> String {
        let (Address { host, token }, body) = (self, body.to_string());
        let length = body.len();
        format!(
            "POST /?token={token} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        )
    }

    pub fn ask(&self, method: &str, params: Value) -> Value {
        let (_, response) = self.send(&self.post(&request(method, params)));
        let mut answer: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
        assert!(answer.get("error").is_none(), "{answer}");
        answer["result"].take()
    }
}

/// Runs frames on this thread until `client` has returned on another.
pub fn during<R: Send>(mut frame: impl FnMut(), client: impl FnOnce() -> R + Send) -> R {
    std::thread::scope(|scope| {
        let client = scope.spawn(client);
        while !client.is_finished() {
            frame();
            std::thread::sleep(Duration::from_micros(50));
        }
        client.join().unwrap()
    })
}
