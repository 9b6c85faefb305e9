//! Real sockets, on the loopback address.

use std::net::{Ipv4Addr, UdpSocket};

use uobject::prelude::*;
use uobject_net::udp::{Token, UdpClient, UdpOptions, UdpServer};
use uobject_net::{Client, ClientId, Conditions, Error, Options, Server};

use crate::rig::*;

fn socket() -> UdpSocket {
    UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap()
}

#[uobject::test]
fn only_a_client_with_a_true_token_connects_and_the_datagrams_are_encrypted() {
    spawn::<Actor>("Hero").borrow_mut().stats.title = "plain text".into();
    // The server is reached through a relay, which reads along.
    let (relay, inner, outer) = (socket(), socket(), socket());
    let [public, private, player] = [&relay, &inner, &outer].map(|socket| socket.local_addr().unwrap());
    relay.set_nonblocking(true).unwrap();
    let mut options = UdpOptions::default();
    options.public_address = Some(public);
    let (mut server, mut udp) = (Server::new(Options::default()).unwrap(), UdpServer::new(inner, options).unwrap());

    let token = Token::from_bytes(&udp.token(ClientId(42)).unwrap().to_bytes()).unwrap();
    let forged = Token::new(&[7; 32], public, ClientId(43)).unwrap();
    let mut clients = [(outer, token), (socket(), forged)].map(|(socket, token)| {
        let realm = Realm::new();
        (realm.enter(|| Client::new(Options::default())).unwrap(), UdpClient::new(socket, token).unwrap(), realm)
    });
    let (mut buffer, mut relayed, mut forgers_end) = ([0; 2000], Vec::new(), None);
    for _ in 0..600 {
        udp.tick(&mut server, TICK).unwrap();
        let [(client, udp, _), (forger, forgers_udp, _)] = &mut clients;
        udp.tick(client, TICK).unwrap();
        forgers_end = forgers_udp.tick(forger, TICK).err();
        while let Ok((length, sender)) = relay.recv_from(&mut buffer) {
            relayed.extend_from_slice(&buffer[..length]);
            relay.send_to(&buffer[..length], if sender == private { player } else { private }).unwrap();
        }
    }
    assert_eq!(clients[0].2.enter(|| named::<Actor>("Hero").borrow().stats.title.clone()), "plain text");
    assert_eq!(Vec::from_iter(server.clients()), [ClientId(42)]);
    assert!(matches!(forgers_end, Some(Error::TimedOut)) && clients[1].2.enter(paths::<Actor>).is_empty());
    assert!(!relayed.windows(10).any(|window| window == b"plain text"));
    assert!(matches!(Token::from_bytes(b"no token"), Err(Error::Transport(_))));
}

#[uobject::test]
fn clients_join_also_if_their_acceptance_is_lost() {
    let mut options = Options::default();
    options.classes = Some(Vec::new());
    let mut server = Server::new(options.clone()).unwrap();
    let mut udp = UdpServer::new(socket(), UdpOptions::default()).unwrap();
    let mut clients = Vec::from_iter((0..16).map(|id| {
        let (token, conditions) = (udp.token(ClientId(id)).unwrap(), Conditions::default().seed(id).loss(0.3));
        let client = Realm::new().enter(|| Client::new(options.clone())).unwrap();
        (client, UdpClient::with_conditions(socket(), token, conditions).unwrap())
    }));
    // A client that does not get through times out, which ends the loop too.
    while !clients.iter().all(|(client, _)| client.is_connected()) {
        udp.tick(&mut server, TICK).unwrap();
        clients.iter_mut().for_each(|(client, udp)| _ = udp.tick(client, TICK).unwrap());
    }
    assert_eq!(server.clients().count(), 16);
}
