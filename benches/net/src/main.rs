//! `uobject-net` beside `bevy_replicon`: a tick in which a tenth of the objects change one of ten fields, and one in
//! which nothing changes.
//!
//! The sides take turns tick by tick in one process. Each figure is the median of the thread's CPU time.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use uobject::prelude::*;
use uobject_net::{Client, ClientId, Options, Server};
use uobject_net_bench_peer::{Replicon, Side};

const TICK: Duration = Duration::from_millis(16);

#[uclass]
struct Thing {
    #[uproperty(replicated)]
    a: f32,
    #[uproperty(replicated, default = 1.0)]
    b: f32,
    #[uproperty(replicated, default = 2.0)]
    c: f32,
    #[uproperty(replicated, default = 3.0)]
    d: f32,
    #[uproperty(replicated, default = 4.0)]
    e: f32,
    #[uproperty(replicated, default = 5.0)]
    f: f32,
    #[uproperty(replicated, default = 6.0)]
    g: f32,
    #[uproperty(replicated, default = 7.0)]
    h: f32,
    #[uproperty(replicated, default = 8.0)]
    i: f32,
    #[uproperty(replicated, default = 9.0)]
    j: f32,
}

/// Unlike the peer's, these figures include the reliability layer: packets, their headers and their acknowledgements.
struct Ours {
    server: Server,
    client: Client,
    realms: [Realm; 2],
    clients: Vec<ClientId>,
    objects: Vec<Obj<Thing>>,
    to_client: Vec<Vec<u8>>,
    to_server: Vec<Vec<u8>>,
    bytes: usize,
}

impl Ours {
    fn new(objects: usize, clients: usize) -> Ours {
        // The peer has no budget.
        let mut options = Options::default();
        options.bytes_per_tick = 1 << 20;
        let realms = [Realm::new(), Realm::new()];
        let mut server = realms[0].enter(|| Server::new(options.clone())).expect("the realm is new");
        let client = realms[1].enter(|| Client::new(options)).expect("the realm is new");
        let clients = Vec::from_iter((0..clients as u64).map(ClientId));
        clients.iter().for_each(|&client| server.connect(client));
        let create = |_| new_object(None, Name::NONE, None).expect("it has no constructor");
        let objects = realms[0].enter(|| (0..objects).map(create).collect());
        Ours { server, client, realms, clients, objects, to_client: Vec::new(), to_server: Vec::new(), bytes: 0 }
    }
}

impl Side for Ours {
    fn change(&mut self, first: usize, value: f32) {
        self.realms[0].enter(|| self.objects[first..].iter().step_by(10).for_each(|it| it.borrow_mut().a = value));
    }

    fn server_tick(&mut self) {
        for packet in self.to_server.drain(..) {
            self.clients.iter().for_each(|&client| self.server.receive(client, &packet));
        }
        self.server.tick(TICK).expect("nothing is borrowed");
        self.to_client = self.server.packets(self.clients[0]).to_vec();
        self.bytes = self.to_client.iter().map(Vec::len).sum();
        for &client in &self.clients[1..] {
            self.bytes += self.server.packets(client).iter().map(Vec::len).sum::<usize>();
        }
    }

    fn deliver(&mut self) -> usize {
        assert!(
            self.bytes == 0 || self.bytes == self.clients.len() * self.to_client.iter().map(Vec::len).sum::<usize>()
        );
        self.bytes
    }

    fn client_tick(&mut self) {
        self.to_client.drain(..).for_each(|packet| self.client.receive(&packet));
        self.client.tick(TICK).expect("the connection lasts");
        self.to_server = self.client.packets().to_vec();
    }

    fn answer(&mut self) {}

    fn seen(&mut self) -> (usize, f64) {
        self.realms[1]
            .enter(|| objects::<Thing>().fold((0, 0.0), |(count, sum), it| (count + 1, sum + f64::from(it.borrow().a))))
    }
}

fn micros(work: impl FnOnce()) -> f64 {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).expect("it is not negative");
    let start = now();
    work();
    (now() - start).as_secs_f64() * 1e6
}

/// The server's time with the game's writes, the bytes for one client, and the client's time.
fn tick(side: &mut dyn Side, change: Option<usize>, clients: usize) -> [f64; 3] {
    let server = micros(|| {
        if let Some(round) = change {
            side.change(round % 10, round as f32 + 0.5);
        }
        side.server_tick();
    });
    let bytes = side.deliver() as f64 / clients as f64;
    let client = micros(|| side.client_tick());
    side.answer();
    [server, bytes, client]
}

/// For each side, the medians of what `tick` gives.
fn measure(sides: &mut [Box<dyn Side>; 3], rounds: usize, changes: bool, clients: usize) -> [[f64; 3]; 3] {
    let round = |round| sides.each_mut().map(|side| tick(&mut **side, changes.then_some(round), clients));
    let samples = Vec::from_iter((0..rounds).map(round));
    let median = |side: usize, figure: usize| {
        let mut all = Vec::from_iter(samples.iter().map(|sample| sample[side][figure]));
        all.sort_by(f64::total_cmp);
        all[rounds / 2]
    };
    [0, 1, 2].map(|side| [0, 1, 2].map(|figure| median(side, figure)))
}

fn main() {
    let most: usize =
        std::env::args().nth(1).map_or(usize::MAX, |it| it.parse().expect("usage: [MAX_OBJECTS_TIMES_CLIENTS]"));
    println!("| measure | objects | clients | uobject-net | one component | ratio | ten components | ratio |");
    println!("|---|---:|---:|---:|---:|---:|---:|---:|");
    let sizes = [1_000, 100_000].into_iter().flat_map(|objects| [1, 20, 100].map(|clients| (objects, clients)));
    for (objects, clients) in sizes.filter(|(objects, clients)| objects * clients <= most) {
        let peer = |is_split| Box::new(Replicon::new(objects, clients, is_split));
        let mut sides: [Box<dyn Side>; 3] = [Box::new(Ours::new(objects, clients)), peer(false), peer(true)];
        for side in &mut sides {
            let has_all = (0..100).any(|_| (tick(&mut **side, None, clients), side.seen().0 == objects).1);
            assert!(has_all, "the client has not got all objects");
        }
        let rounds = (5_000_000 / (objects * clients)).clamp(5, 501);
        let busy = measure(&mut sides, rounds, true, clients);
        let idle = measure(&mut sides, rounds, false, clients);
        let seen = sides.each_mut().map(|side| side.seen());
        assert!(seen[0].1 > 0.0 && seen.iter().all(|&it| it == seen[0]), "the clients differ: {seen:?}");

        let rows = [
            ("server, µs", busy, 0),
            ("bytes to a client", busy, 1),
            ("client, µs", busy, 2),
            ("idle server, µs", idle, 0),
        ];
        for (name, figures, column) in rows {
            let [ours, whole, split] = figures.map(|side| side[column]);
            let (to_whole, to_split) = (ours / whole, ours / split);
            println!(
                "| {name} | {objects} | {clients} | {ours:.1} | {whole:.1} | {to_whole:.3} | {split:.1} | {to_split:.3} |"
            );
        }
    }
}
