//! Whatever one side of a connection sends, the other does not panic, and a server goes on serving its other clients.
//!
//! The input is a list of steps: a byte that says who gets it and how, a byte of length, and that many bytes. They go
//! as a packet, or as a message inside a sound one, to a server or a client that has joined.
#![no_main]

use std::collections::BTreeMap;
use std::time::Duration;

use renet2::{ChannelConfig, ConnectionConfig, RenetClient, SendType};
use uobject::frame::Node;
use uobject::prelude::*;
use uobject_net::{Client, ClientId, Conditions, Link, Options, Server, caller, set_owner};

const TICK: Duration = Duration::from_millis(20);
const STRANGER: ClientId = ClientId(1);

#[uenum]
#[derive(Clone, Default)]
enum Plan {
    #[default]
    Wait,
    Go([f32; 2], i128, Duration),
    All(Vec<Plan>),
}

type Links = (Option<Obj<Pawn>>, Vec<Strong<Node>>, Soft<Pawn>, SubclassOf<Node>);

#[uclass]
struct Pawn {
    #[base]
    node: Node,
    #[uproperty(replicated(precision = 0.1), meta(interpolate))]
    at: (f32, f64),
    #[uproperty(replicated(notify = "noticed"))]
    bag: BTreeMap<char, Vec<String>>,
    #[uproperty(replicated)]
    links: Links,
    #[uproperty(replicated)]
    plan: Plan,
    #[uproperty(subobject)]
    arm: Obj<Arm>,
}

#[uclass]
struct Arm {
    #[uproperty(replicated)]
    cells: Vec<Option<bool>>,
}

#[ufunctions]
impl Pawn {
    #[ufunction(remote(server), meta(speed = 0..=10))]
    fn act(this: Obj<Self>, speed: f32, target: Obj<Pawn>, plan: Plan) {
        assert!((0.0..=10.0).contains(&speed) && target.is_alive());
        assert_eq!((caller(), this.path().as_str()), (Some(STRANGER), "/Engine/Transient.Own"));
        this.borrow_mut().plan = plan;
    }

    #[ufunction(remote(all))]
    fn greet(&self, _whom: Option<Obj<Pawn>>, _words: Vec<String>) {}

    #[ufunction]
    fn noticed(&self) {}
}

fn connection() -> RenetClient {
    let kinds =
        [SendType::Unreliable { ordered_reliable_substrate: false }, SendType::ReliableOrdered { resend_time: TICK }];
    let channel = |(channel_id, send_type)| ChannelConfig { channel_id, send_type, max_memory_usage_bytes: 1 << 20 };
    let channels = (0..).zip(kinds).map(channel).collect();
    let mut connection = RenetClient::new(ConnectionConfig::from_shared_channels(channels), false);
    connection.set_connected();
    connection
}

fn new_client() -> (Realm, Client) {
    let realm = Realm::new();
    (realm.clone(), realm.enter(|| Client::new(Options::default())).unwrap())
}

fn play(mut input: &[u8]) -> uobject::Result<()> {
    let mut server = Server::new(Options::default())?;
    let (own, other) = (new_object::<Pawn>(None, "Own", None)?, new_object::<Pawn>(None, "Other", None)?);
    set_owner(own, STRANGER)?;
    own.set_text("bag", "((a, (x, y, z)), (b, ()))").and(own.set("links.0", other))?;
    let ((realm, mut honest), mut link) = (new_client(), Link::new(ClientId(0), Conditions::default()));

    // These two stand between the server and the victim, and pass on the messages of a real handshake.
    let ((_, mut victim), mut as_client, mut as_server) = (new_client(), connection(), connection());
    server.connect(STRANGER);
    let mut tick =
        |server: &mut Server, victim: &mut Client, as_client: &mut RenetClient, as_server: &mut RenetClient| {
            as_client.get_packets_to_send().iter().for_each(|packet| server.receive(STRANGER, packet));
            server.tick(TICK).unwrap();
            link.carry(server, &mut honest, TICK);
            honest.tick(TICK).unwrap();
            server.packets(STRANGER).iter().for_each(|packet| as_client.process_packet(packet));
            as_server.get_packets_to_send().iter().for_each(|packet| victim.receive(packet));
            _ = victim.tick(TICK);
            victim.packets().iter().for_each(|packet| as_server.process_packet(packet));
        };
    for _ in 0..4 {
        tick(&mut server, &mut victim, &mut as_client, &mut as_server);
        as_server.receive_message(1).into_iter().for_each(|message| as_client.send_message(1, message));
        as_client.receive_message(1).into_iter().for_each(|message| as_server.send_message(1, message));
    }
    assert!(victim.is_connected());

    while let [how, length, rest @ ..] = input {
        let bytes;
        (bytes, input) = rest.split_at(rest.len().min(usize::from(*length)));
        // A slice that is not the last of its message fills its packet.
        let packet = [bytes, &[0; 1200][..usize::from(how / 128) * 1200]].concat();
        match how % 128 % 6 {
            0 => server.receive(STRANGER, &packet),
            1 => victim.receive(&packet),
            channel @ (2 | 3) => as_client.send_message(channel % 2, bytes.to_vec()),
            channel => as_server.send_message(channel % 2, bytes.to_vec()),
        }
        tick(&mut server, &mut victim, &mut as_client, &mut as_server);
    }
    other.borrow_mut().at.1 = 5.0;
    tick(&mut server, &mut victim, &mut as_client, &mut as_server);
    assert_eq!(realm.enter(|| find_object::<Pawn>(None, "Other").unwrap().get::<f64>("at.1"))?, 5.0);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| Realm::new().enter(|| play(bytes)).unwrap());
