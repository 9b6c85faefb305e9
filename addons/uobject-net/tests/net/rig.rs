//! A server with its clients, and the classes that many tests use.

use std::collections::BTreeMap;
use std::time::Duration;

use uobject::frame::Node;
use uobject::prelude::*;
use uobject_net::{Client, ClientEvent, ClientId, Conditions, Error, Link, Options, Server, ServerEvent, View};

pub const TICK: Duration = Duration::from_millis(20);

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
pub struct Stats {
    pub strength: u32,
    pub resist: [f32; 3],
    pub title: String,
}

#[uclass]
pub struct Actor {
    #[uproperty(replicated)]
    pub health: i32,
    #[uproperty(replicated)]
    pub stats: Stats,
    #[uproperty(replicated)]
    pub items: Vec<String>,
    #[uproperty(replicated)]
    pub target: Option<Obj<Actor>>,
    #[uproperty(replicated)]
    pub friends: Vec<Obj<Actor>>,
    #[uproperty(replicated)]
    pub grudges: BTreeMap<u8, Weak<Actor>>,
    #[uproperty(replicated)]
    pub home: Soft<Actor>,
    #[uproperty(replicated, meta(position))]
    pub position: [f32; 2],
    pub is_hidden: bool,
    pub secret: String,
}

#[uclass]
pub struct Engine {
    #[uproperty(replicated)]
    pub power: u32,
}

#[uclass]
pub struct Ship {
    #[base]
    pub node: Node,
    #[uproperty(replicated)]
    pub hull: u32,
    #[uproperty(replicated)]
    pub motto: String,
    #[uproperty(subobject)]
    pub engine: Obj<Engine>,
    #[uproperty(replicated, instanced)]
    pub cargo: Vec<Obj<Object>>,
    /// Comes from the prefab or the level, and not from the server.
    pub paint: u32,
}

/// Has no marks.
#[uclass]
pub struct Crate {
    pub weight: u32,
}

pub fn spawn<T: uobject::Creatable>(name: &str) -> Obj<T> {
    let object = new_object::<T>(None, name, None).unwrap();
    object.add_to_root();
    object
}

pub fn named<T: UClass>(name: &str) -> Obj<T> {
    find_object(None, name).unwrap_or_else(|| panic!("there is no {name}"))
}

pub fn unhidden() -> View {
    View::default().filter(|object| object.cast::<Actor>().is_none_or(|actor| !actor.borrow().is_hidden))
}

pub fn bad_link(seed: u64) -> Conditions {
    Conditions::default().seed(seed).loss(0.2).duplication(0.1).delay(2 * TICK).jitter(3 * TICK)
}

pub struct Player {
    pub id: ClientId,
    pub realm: Realm,
    pub client: Client,
    pub link: Link,
    pub failures: Vec<Error>,
    pub ending: Option<Error>,
    /// Given to the server as the client joins.
    pub view: Option<View>,
}

pub struct Rig {
    pub server: Server,
    pub players: Vec<Player>,
    /// All but `Joined`.
    pub events: Vec<ServerEvent>,
}

impl Rig {
    pub fn new(options: Options) -> Rig {
        Rig { server: Server::new(options).unwrap(), players: Vec::new(), events: Vec::new() }
    }

    /// With so many clients that have joined over perfect links.
    pub fn of(clients: usize) -> Rig {
        let mut rig = Rig::new(Options::default());
        (0..clients).for_each(|_| _ = rig.join(Conditions::default(), View::default()));
        rig.run(5);
        rig
    }

    pub fn join(&mut self, conditions: Conditions, view: View) -> ClientId {
        self.join_with(conditions, view, Options::default)
    }

    /// `prepare` runs in the client's new realm.
    pub fn join_with(&mut self, conditions: Conditions, view: View, prepare: impl FnOnce() -> Options) -> ClientId {
        let (id, realm) = (ClientId(self.players.len() as u64), Realm::new());
        let (client, link) = (realm.enter(|| Client::new(prepare())).unwrap(), Link::new(id, conditions));
        self.players.push(Player { id, realm, client, link, failures: Vec::new(), ending: None, view: Some(view) });
        id
    }

    /// Leaves events and failures to the caller.
    pub fn step(&mut self) {
        for event in self.server.tick(TICK).unwrap() {
            match event {
                ServerEvent::Joined(id) => {
                    let view = self.players.get_mut(id.0 as usize).and_then(|player| player.view.take());
                    view.into_iter().for_each(|view| self.server.set_view(id, view).unwrap());
                }
                other => self.events.push(other),
            }
        }
        for player in &mut self.players {
            player.link.carry(&mut self.server, &mut player.client, TICK);
            match player.client.tick(TICK) {
                Ok(events) => player.failures.extend(events.into_iter().filter_map(|event| match event {
                    ClientEvent::Failed(error) => Some(error),
                    _ => None,
                })),
                Err(reason) => player.ending = Some(reason),
            }
        }
    }

    /// Nothing may go wrong meanwhile.
    #[track_caller]
    pub fn run(&mut self, ticks: usize) {
        let problems = |rig: &Rig| {
            let players = rig.players.iter().map(|it| it.failures.len() + usize::from(it.ending.is_some()));
            rig.events.len() + players.sum::<usize>()
        };
        let before = problems(self);
        (0..ticks).for_each(|_| self.step());
        let players = Vec::from_iter(self.players.iter().map(|player| (&player.failures, &player.ending)));
        assert_eq!(problems(self), before, "{:?} {players:?}", self.events);
    }

    pub fn on<R>(&self, player: usize, look: impl FnOnce() -> R) -> R {
        self.players[player].realm.enter(look)
    }

    /// The bytes that the updates of so many ticks have for objects.
    #[track_caller]
    pub fn bytes_in(&mut self, ticks: usize) -> u64 {
        let total = |rig: &Rig| rig.server.statistics().usage.iter().map(|usage| usage.bytes).sum::<u64>();
        let before = total(self);
        self.run(ticks);
        total(self) - before
    }
}

/// The paths of all `T`s, sorted.
pub fn paths<T: UClass>() -> Vec<String> {
    let mut paths = Vec::from_iter(objects::<T>().map(|it| it.path().replace("/Engine/Transient.", "")));
    paths.sort();
    paths
}
