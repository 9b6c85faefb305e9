//! A client that speaks the documented format by hand, to send what `Client` never would.

use std::time::Duration;

use renet2::{ChannelConfig, ConnectionConfig, RenetClient, SendType};
use uobject::prelude::*;
use uobject_net::{Client, ClientId, Options, Server};

use crate::rig::{Rig, TICK};

pub struct Raw {
    pub id: ClientId,
    connection: RenetClient,
    pub received: Vec<Vec<u8>>,
}

pub fn connection() -> RenetClient {
    let kinds = [
        SendType::Unreliable { ordered_reliable_substrate: false },
        SendType::ReliableOrdered { resend_time: Duration::from_millis(100) },
    ];
    let channel = |(channel_id, send_type)| ChannelConfig { channel_id, send_type, max_memory_usage_bytes: 8 << 20 };
    let mut connection =
        RenetClient::new(ConnectionConfig::from_shared_channels((0..).zip(kinds).map(channel).collect()), false);
    connection.set_connected();
    connection
}

/// The first message of a real client.
pub fn hello(options: Options) -> Vec<u8> {
    let (mut client, mut listener) = (Realm::new().enter(|| Client::new(options)).unwrap(), connection());
    client.packets().iter().for_each(|packet| listener.process_packet(packet));
    listener.receive_message(1).unwrap().into()
}

impl Raw {
    pub fn connect(server: &mut Server, id: u64) -> Raw {
        server.connect(ClientId(id));
        Raw { id: ClientId(id), connection: connection(), received: Vec::new() }
    }

    pub fn join(rig: &mut Rig, id: u64) -> Raw {
        let mut raw = Raw::connect(&mut rig.server, id);
        raw.send(rig, &[&hello(Options::default())]);
        raw
    }

    /// Sends reliable messages, and lets a few ticks pass.
    pub fn send(&mut self, rig: &mut Rig, messages: &[&[u8]]) {
        messages.iter().for_each(|message| self.connection.send_message(1, message.to_vec()));
        for _ in 0..4 {
            self.connection.update(TICK);
            self.connection.get_packets_to_send().iter().for_each(|packet| rig.server.receive(self.id, packet));
            rig.step();
            rig.server.packets(self.id).iter().for_each(|packet| self.connection.process_packet(packet));
            self.received.extend(std::iter::from_fn(|| self.connection.receive_message(1)).map(Vec::from));
        }
    }

    pub fn has_seen(&self, text: &str) -> bool {
        self.received.iter().any(|message| message.windows(text.len()).any(|window| window == text.as_bytes()))
    }
}

#[uclass]
struct Hero {
    #[uproperty(replicated)]
    health: i32,
    #[uproperty(replicated)]
    bag: Vec<String>,
}

#[uobject::test]
fn the_bytes_are_those_that_the_format_specifies() {
    let hero = crate::rig::spawn::<Hero>("Ada");
    hero.set_text("bag", "(a, b, c)").unwrap();
    let mut options = Options::default();
    options.classes = Some(vec![Hero::static_class()]);
    let (mut rig, hello) = (Rig::new(options.clone()), hello(options));
    let lines =
        b"\x03\x10/Script/net.Hero\x05class\x14/Script/net.Hero.bag\x0alist<text>\x17/Script/net.Hero.health\x03i32";
    assert_eq!(hello, [&[1, 1], &lines[..]].concat());
    let mut raw = Raw::connect(&mut rig.server, 0);
    raw.send(&mut rig, &[&hello]);
    let creation =
        b"\x01\x00\x10/Script/net.Hero\x01\x07\x02\x00\x01\x00\x03Ada\x00\x00\x00\x08\x03\x00\x03\x01a\x01b\x01c\x00";
    assert!(raw.received[0].ends_with(creation), "{:x?}", raw.received);

    *hero.borrow_mut() = Hero { health: 90, bag: vec!["a".into(), "c".into()] };
    raw.send(&mut rig, &[]);
    assert_eq!(raw.received[1], [3, 60, 0, 0x08, 0x03, 1, 1, 0, 1, 0, 0xb4, 0x01]);
}
