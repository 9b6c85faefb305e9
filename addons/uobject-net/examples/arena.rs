//! A server and its clients in one process, over UDP on the loopback address.
//!
//! Bots steer their fighters with predicted calls, shoot, and collect loot. Each sees what is near it. At the end every
//! client must equal its view of the server.
//!
//! ```sh
//! cargo run -p uobject-net --example arena -- --clients 4 --loss 20 --ticks 600
//! ```

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, UdpSocket};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use uobject::prelude::*;
use uobject_net::udp::{UdpClient, UdpOptions, UdpServer};
use uobject_net::{Client, ClientEvent, ClientId, Conditions, Options, Server, ServerEvent, View};
use uobject_net::{call_remote, owner, set_owner};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const TICK: Duration = Duration::from_micros(16_667);
const SIZE: f32 = 256.0;
/// A whole number of the grid's cells.
const SIGHT: f32 = 64.0;
/// How long the clients get to catch up at the end.
const MAX_CALM_TICKS: u32 = 1800;

#[derive(Parser)]
#[command(about = "Runs a server and its clients over UDP, and checks that they agree")]
struct Arguments {
    /// How many clients play
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u64).range(1..=100))]
    clients: u64,
    /// The percentage of datagrams that is lost in each direction
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u8).range(0..=100))]
    loss: u8,
    /// How long they play, at 60 ticks to the simulated second
    #[arg(long, default_value_t = 600)]
    ticks: u32,
    /// Decides the bots' moves and the losses
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[uclass]
struct Body {
    #[uproperty(replicated, meta(position, interpolate))]
    position: [f32; 2],
}

#[uclass]
struct Loot {
    #[base]
    body: Body,
    #[uproperty(replicated(initial_only))]
    kind: String,
}

#[uclass]
struct Fighter {
    #[base]
    body: Body,
    #[uproperty(replicated, default = 100)]
    health: i32,
    #[uproperty(replicated)]
    last_attacker: Option<Obj<Fighter>>,
    #[uproperty(replicated(owner_only))]
    bag: Vec<String>,
    /// What this machine has heard of.
    cheers: u32,
}

#[ufunctions]
impl Fighter {
    #[ufunction(remote(server), meta(step = -2.0..=2.0))]
    fn walk(&mut self, step: [f32; 2]) {
        self.position = [0, 1].map(|axis| (self.position[axis] + step[axis]).clamp(0.0, SIZE));
    }

    #[ufunction(remote(server))]
    fn shoot(this: Obj<Self>, target: Obj<Fighter>) -> uobject::Result<()> {
        let mut victim = target.borrow_mut();
        (victim.health, victim.last_attacker) = (victim.health - 20, Some(this));
        if victim.health <= 0 {
            (victim.health, victim.bag) = (100, Vec::new());
            call_remote(this, "cheer", ())?;
        }
        Ok(())
    }

    #[ufunction(remote(all, unreliable))]
    fn cheer(&mut self) {
        self.cheers += 1;
    }
}

fn somewhere(random: &mut fastrand::Rng) -> [f32; 2] {
    [random.f32() * SIZE, random.f32() * SIZE]
}

struct Host {
    server: Server,
    udp: UdpServer,
    random: fastrand::Rng,
    fighters: BTreeMap<ClientId, Obj<Fighter>>,
}

impl Host {
    /// Fighters take the loot that they touch, and more appears.
    fn play(&mut self) -> Result<()> {
        for loot in objects::<Loot>() {
            let at = loot.borrow().position;
            let touches =
                |fighter: &&Obj<Fighter>| (0..2).all(|axis| (fighter.borrow().position[axis] - at[axis]).abs() < 8.0);
            if let Some(fighter) = self.fighters.values().find(touches) {
                fighter.borrow_mut().bag.push(loot.borrow().kind.clone());
                loot.destroy()?;
            }
        }
        for _ in Loot::static_class().object_count()..100 {
            let mut loot = new_object::<Loot>(None, Name::NONE, None)?.borrow_mut();
            loot.position = somewhere(&mut self.random);
            loot.kind = ["gold", "potion", "arrows"][self.random.usize(..3)].to_owned();
        }
        Ok(())
    }

    fn tick(&mut self) -> Result<()> {
        for event in self.udp.tick(&mut self.server, TICK)? {
            match event {
                ServerEvent::Joined(client) => {
                    let fighter = new_object::<Fighter>(None, format!("Player{}", client.0), None)?;
                    fighter.borrow_mut().position = somewhere(&mut self.random);
                    set_owner(fighter, client)?;
                    self.server.set_view(client, View::default().around(fighter, SIGHT))?;
                    self.fighters.insert(client, fighter);
                }
                ServerEvent::Left(client, reason) => return Err(format!("{client} has left: {reason}").into()),
                ServerEvent::Failed(error) => return Err(error.into()),
                // A shot at a fighter that has just gone out of view is refused.
                _ => {}
            }
        }
        Ok(())
    }

    /// What a client should have, worked out from the server's objects alone.
    fn view_of(&self, client: ClientId) -> Option<BTreeMap<String, String>> {
        let cell = |body: Obj<Body>| body.borrow().position.map(|along| (along / Options::default().cell_size).floor());
        let (center, reach) = (cell(self.fighters.get(&client)?.upcast()), SIGHT / Options::default().cell_size);
        let is_near = |body: Obj<Body>| (0..2).all(|axis| (cell(body)[axis] - center[axis]).abs() <= reach);
        Some(describe(is_near, |fighter| owner(fighter) == Some(client)))
    }
}

/// The replicated state of the current realm's objects, by name.
fn describe(is_seen: impl Fn(Obj<Body>) -> bool, is_own: impl Fn(Obj<Fighter>) -> bool) -> BTreeMap<String, String> {
    let state = |body: Obj<Body>| match body.cast::<Fighter>() {
        Some(handle) => {
            let fighter = handle.borrow();
            let attacker = fighter.last_attacker.filter(|attacker| is_seen(attacker.upcast()));
            format!("{} {attacker:?} {:?}", fighter.health, is_own(handle).then_some(&fighter.bag))
        }
        None => body.get_text("kind").unwrap_or_default(),
    };
    let seen = objects::<Body>().filter(|&body| is_seen(body));
    seen.map(|body| (body.path(), format!("{:?} {}", body.borrow().position, state(body)))).collect()
}

struct Bot {
    id: ClientId,
    realm: Realm,
    client: Client,
    udp: UdpClient,
    random: fastrand::Rng,
    goal: [f32; 2],
}

impl Bot {
    fn play(&mut self) -> Result<()> {
        self.realm.clone().enter(|| {
            let (own, others): (Vec<_>, Vec<_>) = objects::<Fighter>().partition(|&it| self.client.owns(it));
            let Some(&fighter) = own.first() else { return Ok(()) };
            let at = fighter.borrow().position;
            let step = [0, 1].map(|axis| (self.goal[axis] - at[axis]).clamp(-2.0, 2.0));
            if step.iter().all(|along| along.abs() < 1.0) {
                self.goal = somewhere(&mut self.random);
            }
            self.client.predict(fighter, "walk", (step,))?;
            if let Some(target) = self.random.choice(others).filter(|_| self.random.u8(..20) == 0) {
                call_remote(fighter, "shoot", (target,))?;
            }
            Ok(())
        })
    }

    fn tick(&mut self) -> Result<()> {
        let events = self.udp.tick(&mut self.client, TICK).map_err(|reason| format!("{}: {reason}", self.id))?;
        events
            .into_iter()
            .try_for_each(|event| if let ClientEvent::Failed(error) = event { Err(error.into()) } else { Ok(()) })
    }

    fn agrees_with(&self, host: &Host) -> bool {
        host.view_of(self.id) == Some(self.realm.enter(|| describe(|_| true, |fighter| self.client.owns(fighter))))
    }
}

/// Says whether every client has ended equal to its view of the server.
fn run(arguments: &Arguments) -> Result<bool> {
    let socket = || UdpSocket::bind((Ipv4Addr::LOCALHOST, 0));
    let (server, udp) = (Server::new(Options::default())?, UdpServer::new(socket()?, UdpOptions::default())?);
    let mut host = Host { server, udp, random: fastrand::Rng::with_seed(arguments.seed), fighters: BTreeMap::new() };
    let mut bots = Vec::new();
    for id in (1..=arguments.clients).map(ClientId) {
        let (realm, mut random) = (Realm::new(), host.random.fork());
        let conditions =
            Conditions::default().seed(random.u64(..)).loss(f64::from(arguments.loss) / 100.0).delay(2 * TICK);
        let udp = UdpClient::with_conditions(socket()?, host.udp.token(id)?, conditions)?;
        let client = realm.enter(|| Client::new(Options::default()))?;
        bots.push(Bot { id, realm, client, udp, goal: somewhere(&mut random), random });
    }

    for _ in 0..arguments.ticks {
        host.play().and_then(|()| host.tick())?;
        bots.iter_mut().try_for_each(|bot| bot.play().and_then(|()| bot.tick()))?;
    }
    // Nobody acts any more, and what is on its way arrives, with the same loss.
    let mut calm_ticks = 0;
    while calm_ticks < MAX_CALM_TICKS && !bots.iter().all(|bot| bot.agrees_with(&host)) {
        host.tick().and_then(|()| bots.iter_mut().try_for_each(Bot::tick))?;
        calm_ticks += 1;
    }

    println!("{} ticks of play and {calm_ticks} to catch up, with {}% loss\n", arguments.ticks, arguments.loss);
    println!("client  objects  bytes down  packets  lost  bytes up  packets  lost  state");
    for bot in &bots {
        let (down, up, objects) =
            (bot.udp.to_client(), bot.udp.to_server(), bot.realm.enter(|| objects::<Body>().count()));
        let state = if bot.agrees_with(&host) { "equal" } else { "DIFFERENT" };
        print!("{:6} {objects:8} {:11} {:8} {:5}", bot.id.0, down.bytes, down.packets, down.lost);
        println!(" {:9} {:8} {:5}  {state}", up.bytes, up.packets, up.lost);
    }
    print!("\n     bytes  sent for\n{}", host.server.statistics());
    Ok(bots.iter().all(|bot| bot.agrees_with(&host)))
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => eprintln!("error: not every client has ended equal to its view of the server"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}

#[uobject::test]
fn the_clients_end_equal_under_loss() {
    assert!(run(&Arguments { clients: 4, loss: 20, ticks: 600, seed: 1 }).unwrap());
}

#[uobject::test]
fn a_dead_link_is_a_failure() {
    assert!(run(&Arguments { clients: 1, loss: 100, ticks: 10, seed: 1 }).is_err());
}
