//! Real UDP through `renet2_netcode`. Every packet is encrypted, and a client needs a token to connect.
//!
//! A token holds the keys of its connection, so hand it to its player over a private channel such as HTTPS.

use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fmt, io};

use parking_lot::Mutex;
use renet2_netcode::{
    ClientAuthentication, ClientSocket, ConnectToken, NativeSocket, NetcodeClientTransport, NetcodeTransportError,
    ServerAuthentication, ServerConfig, ServerSocketConfig, generate_random_bytes,
};
use renetcode2::{NETCODE_MAX_PACKET_BYTES, NetcodeServer, ServerResult};

use crate::link::Pipe;
use crate::{Client, ClientEvent, ClientId, Conditions, Error, Result, Server, ServerEvent, Traffic};

const PROTOCOL_ID: u64 = u64::from_le_bytes(*b"uobject1");
const TOKEN_SECONDS: u16 = 60;
const TIMEOUT_SECONDS: i32 = 15;
/// How far a game that ticks faster than real time may take the clock by which tokens expire.
const MAX_LEAD: Duration = Duration::from_secs(30);
/// A flood must not keep a tick from ending.
const MAX_DATAGRAMS_PER_TICK: usize = 1 << 14;

fn failed(cause: impl fmt::Display) -> Error {
    Error::Transport(cause.to_string())
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Lets one client connect to one server, within half a minute of its making.
#[derive(Clone)]
pub struct Token(ConnectToken);

impl Token {
    /// A token for the server at `address` that has `key`, for a service that admits players to it.
    ///
    /// # Errors
    /// If the token cannot be encrypted.
    pub fn new(key: &[u8; 32], address: SocketAddr, client: ClientId) -> Result<Token> {
        let (lifetime, addresses) = (TOKEN_SECONDS.into(), vec![address]);
        ConnectToken::generate(now(), PROTOCOL_ID, lifetime, client.0, TIMEOUT_SECONDS, 0, addresses, None, key)
            .map(Token)
            .map_err(failed)
    }

    /// The token, to hand to its client.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.0.write(&mut bytes).expect("writing to memory does not fail");
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    ///
    /// # Errors
    /// If those bytes are no token.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Token> {
        ConnectToken::read(&mut bytes).map(Token).map_err(|cause| failed(format_args!("this is no token: {cause}")))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("client", &self.0.client_id).finish_non_exhaustive()
    }
}

/// The settings of a [`UdpServer`].
#[derive(Clone)]
#[non_exhaustive]
pub struct UdpOptions {
    /// The secret with which tokens are made. A random one by default.
    pub key: [u8; 32],
    /// Where clients reach the server, if that is not the address of its socket.
    pub public_address: Option<SocketAddr>,
    /// From 1 to 1,024. 128 by default.
    pub max_clients: usize,
}

impl Default for UdpOptions {
    fn default() -> UdpOptions {
        UdpOptions { key: generate_random_bytes(), public_address: None, max_clients: 128 }
    }
}

impl fmt::Debug for UdpOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut options = f.debug_struct("UdpOptions");
        options
            .field("public_address", &self.public_address)
            .field("max_clients", &self.max_clients)
            .finish_non_exhaustive()
    }
}

/// Carries the packets of a [`Server`] over a socket.
pub struct UdpServer {
    /// The transport around this would pass what clients send to `renet2` unscreened.
    netcode: NetcodeServer,
    socket: UdpSocket,
    key: [u8; 32],
    address: SocketAddr,
}

impl UdpServer {
    /// Serves on a socket that you have bound.
    ///
    /// # Errors
    /// If the socket cannot be made non-blocking, or an option is wrong.
    pub fn new(socket: UdpSocket, options: UdpOptions) -> Result<UdpServer> {
        let UdpOptions { key, public_address, max_clients } = options;
        let address = public_address.map_or_else(|| socket.local_addr(), Ok).map_err(failed)?;
        if address.ip().is_unspecified() {
            return Err(Error::Misuse(format!("clients cannot connect to {address}; set `public_address`")));
        } else if !(1..=1024).contains(&max_clients) {
            return Err(Error::Misuse("`max_clients` must be from 1 to 1,024".to_owned()));
        }
        socket.set_nonblocking(true).map_err(failed)?;
        let config = ServerConfig {
            current_time: now(),
            max_token_lifetime: TOKEN_SECONDS,
            max_clients,
            protocol_id: PROTOCOL_ID,
            sockets: vec![ServerSocketConfig::new(vec![address])],
            authentication: ServerAuthentication::Secure { private_key: key },
        };
        Ok(UdpServer { netcode: NetcodeServer::new(config), socket, key, address })
    }

    /// A token with which a client connects under this id.
    ///
    /// # Errors
    /// As for [`Token::new`].
    pub fn token(&self, client: ClientId) -> Result<Token> {
        Token::new(&self.key, self.address, client)
    }

    /// Receives, calls [`Server::tick`], and sends.
    ///
    /// # Errors
    /// As for [`Server::tick`]. A fault of the socket is a [`ServerEvent::Failed`].
    pub fn tick(&mut self, server: &mut Server, delta: Duration) -> Result<Vec<ServerEvent>> {
        let (before, now) = (self.netcode.current_time(), now());
        self.netcode.update((before + delta).clamp(now, now + MAX_LEAD).saturating_sub(before));
        let fault = self.receive(server).err();
        for (slot, client) in self.netcode.clients_id_with_slots() {
            act_on(self.netcode.update_client(slot, client), &self.socket, server);
        }
        let mut events = server.tick(delta)?;
        events.extend(fault.map(|fault| ServerEvent::Failed(failed(fault))));

        let open = server.connections();
        for (slot, client) in self.netcode.clients_id_with_slots() {
            for packet in server.packets(ClientId(client)) {
                if let Ok((_, address, datagram)) = self.netcode.generate_payload_packet(slot, client, packet) {
                    send(&self.socket, Some(datagram), address);
                }
            }
            match open.binary_search(&ClientId(client)) {
                Ok(_) => act_on(self.netcode.generate_client_ping(slot, client), &self.socket, server),
                Err(_) => act_on(self.netcode.disconnect(client), &self.socket, server),
            }
        }
        Ok(events)
    }

    fn receive(&mut self, server: &mut Server) -> io::Result<()> {
        let mut buffer = [0; NETCODE_MAX_PACKET_BYTES];
        for _ in 0..MAX_DATAGRAMS_PER_TICK {
            match self.socket.recv_from(&mut buffer) {
                Ok((length, sender)) => {
                    act_on(self.netcode.process_packet(0, sender, &mut buffer[..length]), &self.socket, server)
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                // Windows reports in this way that an earlier datagram has met a closed port.
                Err(error) if error.kind() == io::ErrorKind::ConnectionReset => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

fn act_on(result: ServerResult<'_, '_>, socket: &UdpSocket, server: &mut Server) {
    match result {
        ServerResult::None | ServerResult::Error { .. } => {}
        ServerResult::Payload { client_id, payload } => server.receive(ClientId(client_id), payload),
        ServerResult::ConnectionDenied { addr, payload, .. } => send(socket, payload, addr),
        ServerResult::ConnectionAccepted { addr, payload, .. } | ServerResult::PacketToSend { addr, payload, .. } => {
            send(socket, Some(payload), addr);
        }
        ServerResult::ClientConnected { client_id, addr, payload, .. } => {
            server.connect(ClientId(client_id));
            send(socket, Some(payload), addr);
        }
        ServerResult::ClientDisconnected { client_id, addr, payload, .. } => {
            server.forget(ClientId(client_id));
            send(socket, payload, addr);
        }
    }
}

/// A datagram that cannot be sent is lost like any other.
fn send(socket: &UdpSocket, datagram: Option<&mut [u8]>, address: SocketAddr) {
    _ = datagram.map(|datagram| socket.send_to(datagram, address));
}

impl fmt::Debug for UdpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UdpServer").field("address", &self.address).finish_non_exhaustive()
    }
}

/// From the server, and to it.
type Pipes = Arc<Mutex<[Pipe; 2]>>;

/// A client's socket, whose datagrams are counted and meet the conditions that it was given.
#[derive(Debug)]
struct Socket {
    native: NativeSocket,
    server: SocketAddr,
    pipes: Pipes,
}

impl Socket {
    fn flush(&mut self) -> Result<(), NetcodeTransportError> {
        let [_, up] = &mut *self.pipes.lock();
        std::iter::from_fn(|| up.arrival()).try_for_each(|datagram| match self.native.send(self.server, &datagram) {
            // To a full buffer a datagram is lost like any other.
            Err(NetcodeTransportError::IO(error)) if error.kind() == io::ErrorKind::WouldBlock => Ok(()),
            outcome => outcome,
        })
    }
}

impl ClientSocket for Socket {
    fn is_encrypted(&self) -> bool {
        false
    }

    fn is_reliable(&self) -> bool {
        false
    }

    fn addr(&self) -> io::Result<SocketAddr> {
        self.native.addr()
    }

    fn is_closed(&mut self) -> bool {
        false
    }

    fn close(&mut self) {}

    fn preupdate(&mut self) {}

    fn postupdate(&mut self) {
        // The next `send` reports a fault that lasts.
        _ = self.flush();
    }

    fn try_recv(&mut self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        let [down, _] = &mut *self.pipes.lock();
        loop {
            if let Some(datagram) = down.arrival() {
                buffer[..datagram.len()].copy_from_slice(&datagram);
                return Ok((datagram.len(), self.server));
            }
            let (length, sender) = self.native.try_recv(buffer)?;
            if sender == self.server {
                down.send(&buffer[..length]);
            }
        }
    }

    fn send(&mut self, _: SocketAddr, datagram: &[u8]) -> Result<(), NetcodeTransportError> {
        self.pipes.lock()[1].send(datagram);
        self.flush()
    }
}

/// Carries the packets of a [`Client`] over a socket.
pub struct UdpClient {
    transport: NetcodeClientTransport,
    pipes: Pipes,
}

impl UdpClient {
    /// Connects from a socket that you have bound to the server that the token names.
    ///
    /// # Errors
    /// If the socket cannot be made non-blocking, or the token names no server.
    pub fn new(socket: UdpSocket, token: Token) -> Result<UdpClient> {
        UdpClient::with_conditions(socket, token, Conditions::default())
    }

    /// The same over a link that is worse than the real one, to see how the game fares.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_conditions(socket: UdpSocket, Token(token): Token, conditions: Conditions) -> Result<UdpClient> {
        let server = token.server_addresses[0].ok_or_else(|| failed("the token names no server"))?;
        let pipes = Arc::new(Mutex::new(Pipe::pair(conditions)));
        let socket = Socket { native: NativeSocket::new(socket).map_err(failed)?, server, pipes: Arc::clone(&pipes) };
        let authentication = ClientAuthentication::Secure { connect_token: token };
        Ok(UdpClient { transport: NetcodeClientTransport::new(now(), authentication, socket).map_err(failed)?, pipes })
    }

    /// Receives, calls [`Client::tick`], and sends.
    ///
    /// # Errors
    /// As for [`Client::tick`].
    pub fn tick(&mut self, client: &mut Client, delta: Duration) -> Result<Vec<ClientEvent>> {
        self.pipes.lock().iter_mut().for_each(|pipe| pipe.now += delta);
        if let Err(fault) = self.transport.update(delta, &mut client.connection) {
            client.end(failed(fault));
        }
        let events = client.tick(delta);
        if let Err(fault) = self.transport.send_packets(&mut client.connection) {
            client.end(failed(fault));
        }
        events
    }

    /// The datagrams that have come from the server.
    pub fn to_client(&self) -> Traffic {
        self.pipes.lock()[0].traffic
    }

    /// The datagrams that the client has sent.
    pub fn to_server(&self) -> Traffic {
        self.pipes.lock()[1].traffic
    }
}

impl fmt::Debug for UdpClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UdpClient").field("client", &self.transport.client_id()).finish_non_exhaustive()
    }
}
