//! The side that has copies.

mod apply;
mod decode;
mod defaults;
mod id_map;
mod interpolation;
mod prediction;
mod replicas;
mod strays;
mod structure;

use std::fmt;
use std::mem::take;
use std::time::Duration;

use ahash::AHashMap;
use renet2::RenetClient;
use uobject::reflect::Reflect;
use uobject::{Arguments, Obj};

use self::decode::{Announced, Decoder, Update, read_call};
use self::interpolation::Clock;
use self::prediction::Predictions;
use self::replicas::Replicas;
use crate::calls::check_size;
use crate::data::Store;
use crate::error::{Error, Result, malformed};
use crate::mailbox::{Call, Seat, check_at_rest};
use crate::options::Options;
use crate::protocol::{self, Pulse, RELIABLE, SERVER_MEMORY, Sequence, UNRELIABLE, connection_config, message};
use crate::schema::Schema;
use crate::screen::Screen;
use crate::shared::survey;
use crate::wire::{Put, Reader};

/// What a [`Client`] has to report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ClientEvent {
    /// The first update has been applied.
    Joined,
    /// A hook or a function has returned an error, an object could not be made, or a call could not be sent.
    Failed(Error),
}

/// Keeps copies of a server's objects in its realm.
///
/// Once a tick, [`receive`](Self::receive) the packets that have come, call [`tick`](Self::tick), and send the
/// [`packets`](Self::packets). The copies are safe from collection for as long as the client lives.
///
/// ```
/// # use std::time::Duration;
/// use uobject_net::{Client, Options};
///
/// let mut client = Client::new(Options::default())?;
/// # let (arrived, mut outbox) = (Vec::<Vec<u8>>::new(), Vec::new());
///
/// for packet in arrived {
///     client.receive(&packet);
/// }
/// client.tick(Duration::from_millis(16))?;
/// outbox.extend_from_slice(client.packets());
/// assert!(!outbox.is_empty()); // It asks to join.
/// # uobject::Result::<()>::Ok(())
/// ```
pub struct Client {
    options: Options,
    pub(crate) connection: RenetClient,
    replicas: Replicas,
    classes: AHashMap<u64, Announced>,
    /// Empty between updates, and kept for its memory.
    update: Update,
    /// That has been read and not applied, since the game's code has kept a guard.
    is_held_up: bool,
    predictions: Predictions,
    clock: Clock,
    screen: Screen,
    pulse: Pulse,
    sequence: Sequence,
    errors: Vec<Error>,
    has_joined: bool,
    ending: Option<Error>,
    seat: Seat,
}

impl Client {
    /// A client for the current realm, which its methods enter by themselves. Its first packets begin the handshake.
    ///
    /// # Errors
    /// If the realm has a server or a client already, or an option or a class's marks are wrong.
    pub fn new(options: Options) -> Result<Client> {
        options.check()?;
        let seat = Seat::take(false)?;
        let mut schema = Schema::new(options.classes.as_deref())?;
        let (originals, shared) = survey(&options.shared, &mut schema)?;
        let description = schema.description(&shared)?;
        let mut client = Client {
            connection: RenetClient::new(connection_config(&options), false),
            options,
            replicas: Replicas::new(schema, originals),
            classes: AHashMap::new(),
            update: Update::default(),
            predictions: Predictions::default(),
            clock: Clock::default(),
            screen: Screen::default(),
            pulse: Pulse::default(),
            sequence: Sequence::default(),
            errors: Vec::new(),
            has_joined: false,
            is_held_up: false,
            ending: None,
            seat,
        };
        let mut hello = vec![message::HELLO];
        hello.number(protocol::VERSION);
        description.put(&mut hello);
        client.connection.set_connected();
        client.check_room(RELIABLE, &hello)?;
        client.connection.send_message(RELIABLE, hello);
        Ok(client)
    }

    /// Takes a packet from the server. Any bytes are safe: bad ones end the connection.
    pub fn receive(&mut self, packet: &[u8]) {
        match self.screen.check(packet, SERVER_MEMORY) {
            Ok(()) => self.connection.process_packet(packet),
            Err(reason) => self.end(reason),
        }
    }

    /// The packets to send to the server now. None is longer than 1,300 bytes.
    pub fn packets(&mut self) -> &[Vec<u8>] {
        self.connection.get_packets_to_send()
    }

    /// Applies the updates that have come, each as a whole, and prepares the calls that the game has made.
    ///
    /// # Errors
    /// If an object is borrowed, and nothing has happened then. Any other error is the reason why the connection has
    /// ended, and every later tick gives it again.
    pub fn tick(&mut self, delta: Duration) -> Result<Vec<ClientEvent>> {
        self.seat.realm.clone().enter(|| {
            check_at_rest()?;
            self.connection.update(delta);
            let had_joined = self.has_joined;
            if self.ending.is_none()
                && let Err(reason) = self.exchange(delta)
            {
                self.end(reason);
            }
            if let Some(reason) = &self.ending {
                self.seat.mailbox.calls.lock().clear();
                return Err(reason.clone());
            }
            let joined = (self.has_joined != had_joined).then_some(ClientEvent::Joined);
            Ok(joined.into_iter().chain(self.errors.drain(..).map(ClientEvent::Failed)).collect())
        })
    }

    fn exchange(&mut self, delta: Duration) -> Result<()> {
        if self.pulse.advance(delta) {
            self.connection.send_message(UNRELIABLE, vec![message::KEEP_ALIVE]);
        }
        self.follow_redefinitions();
        // Before an update can take away the objects that they are about.
        self.send_calls();
        let mut has_news = self.is_held_up;
        if self.is_held_up {
            self.apply_update();
        }
        self.keep_servers_values();
        for channel in [RELIABLE, UNRELIABLE] {
            while !self.is_held_up
                && let Some(bytes) = self.connection.receive_message(channel)
            {
                self.pulse.heard();
                if channel == RELIABLE {
                    self.screen.note_read();
                }
                has_news |= self.read(&mut Reader(&bytes))?;
            }
        }
        if has_news && !self.is_held_up {
            self.errors.extend(self.predictions.replay(&self.replicas).err());
            self.send_calls();
        }
        self.clock.advance(delta, has_news);
        match self.connection.disconnect_reason() {
            Some(reason) => Err(Error::Transport(reason.to_string())),
            None => self.pulse.check(&self.options),
        }
    }

    /// Says whether it was an update.
    fn read(&mut self, reader: &mut Reader<'_>) -> Result<bool> {
        match reader.byte()? {
            message::KEEP_ALIVE => reader.finish().map(|()| false),
            message::GOODBYE => Err(protocol::read_goodbye(reader)?),
            message::UPDATE => self.read_update(reader).map(|()| true),
            message::UNRELIABLE_CALL => {
                let (is_newest, id) = (self.sequence.admits(reader)?, reader.number()?);
                // It may have overtaken the creation of its object.
                if let Some(replica) = self.replicas.by_id.get(&id).filter(|_| is_newest) {
                    let call = read_call(reader, id, replica, self.replicas.layout(replica))?;
                    reader.finish()?;
                    self.errors.extend(self.replicas.run(&call).err());
                }
                Ok(false)
            }
            _ => Err(malformed("it is of an unknown kind")),
        }
    }

    fn read_update(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        self.clock.told += Duration::from_millis(reader.number()?.min(1 << 40));
        self.predictions.confirm(reader.number()?)?;
        self.errors.extend(self.predictions.take_back(&self.replicas).err());
        let Client { replicas, classes, update, .. } = self;
        let (time, interpolation_delay) = (self.clock.told, self.options.interpolation_delay);
        Decoder { replicas, classes, update, time, interpolation_delay }.read(reader)?;
        self.has_joined = true;
        self.apply_update();
        Ok(())
    }

    fn apply_update(&mut self) {
        self.is_held_up = self.replicas.apply(&mut self.update, &mut self.errors).is_err();
        self.follow_redefinitions();
    }

    /// The objects of an outdated layout stay until the server, with the same redefinition, replaces them.
    fn follow_redefinitions(&mut self) {
        self.replicas.schema.follow_redefinitions(&mut self.errors);
    }

    fn keep_servers_values(&mut self) {
        if self.is_held_up {
            return;
        }
        self.replicas.add_writes_for_defaults(&mut self.update.writes);
        if !self.update.writes.is_empty() {
            self.apply_update();
            self.errors.extend(self.predictions.replay(&self.replicas).err());
        }
    }

    fn send_calls(&mut self) {
        for call in take(&mut *self.seat.mailbox.calls.lock()).into_iter().filter(|call| call.object.is_alive()) {
            let (channel, start) = match call.remote.is_reliable {
                true => (RELIABLE, vec![message::CALL]),
                false => (UNRELIABLE, self.sequence.begin_message()),
            };
            match self.encode(&call, channel, start) {
                Ok(bytes) => self.connection.send_message(channel, bytes),
                Err(error) => self.errors.push(error),
            }
        }
    }

    fn encode(&self, call: &Call, channel: u8, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let (id, name, start) = (self.replicas.id_of(call.object), call.remote.function.name(), bytes.len());
        let replica = self.replicas.by_id.get(&id).filter(|_| self.has_joined);
        let function = replica.and_then(|replica| self.replicas.layout(replica).function_number(call.remote.function));
        bytes.number(id);
        bytes.count(function.ok_or_else(|| call.not_replicated())?);
        call.put_arguments(&mut bytes, &mut |target| self.replicas.id_of(target))
            .and_then(|()| check_size(bytes.len() - start, &self.options))
            .and_then(|()| call.check_packet_size(bytes.len() - start))
            .and_then(|()| self.check_room(channel, &bytes))
            .map_err(|error| error.about(format_args!("`{name}` was not called")))?;
        Ok(bytes)
    }

    fn check_room(&self, channel: u8, bytes: &[u8]) -> Result<()> {
        match self.connection.can_send_message(channel, bytes.len()) {
            true => Ok(()),
            false => Err(Error::Limit("more than 1 MiB would be on the way to the server".to_owned())),
        }
    }

    /// Calls a `remote(server)` function of an object that this client owns, and shows its effect at once.
    ///
    /// When an update comes, the client's objects take the server's values, and the calls that the server has not run
    /// yet run again. Only their effect on the replicated properties of this client's own objects is kept.
    ///
    /// # Errors
    /// As for [`call_remote`](crate::call_remote); if the client does not own the object or the function is
    /// unreliable; and while an object is borrowed or a transaction is open. Nothing is sent then.
    pub fn predict<T: ?Sized>(&mut self, object: Obj<T>, function: &str, arguments: impl Arguments) -> Result<()> {
        self.seat.realm.clone().enter(|| {
            self.ending.clone().map_or_else(check_at_rest, Err)?;
            let call = Call::new(object.erase(), function, arguments, false)?;
            if !self.owns(object) {
                return Err(Error::Refused(format!("`{function}` of {object}: this client does not own it")));
            } else if !call.remote.is_reliable {
                return Err(Error::Misuse(format!("`{function}` is unreliable, so it cannot be predicted")));
            }
            self.follow_redefinitions();
            self.send_calls();
            let bytes = self.encode(&call, RELIABLE, vec![message::PREDICTED_CALL])?;
            self.errors.extend(self.predictions.add(call, &self.replicas)?);
            self.connection.send_message(RELIABLE, bytes);
            Ok(())
        })
    }

    /// The value that a property marked `meta(interpolate)` had a moment ago, with its floats between two updates.
    ///
    /// The object itself always has the newest value. For an object that this client owns, that is the answer.
    ///
    /// # Errors
    /// If the object is dead or mutably borrowed, or has no such replicated property of the type `V`.
    pub fn interpolated<V: Reflect>(&self, object: Obj<impl ?Sized>, property: &str) -> Result<V> {
        self.seat.realm.enter(|| {
            let (mut value, class) = (object.get::<V>(property)?, object.try_class()?);
            let Some(replica) = self.replicas.by_id.get(&self.replicas.id_of(object.erase())) else { return Ok(value) };
            let name = class
                .property(property)
                .filter(|it| *it.ty() == *uobject::reflect::Type::of::<V>())
                .map(|it| it.name());
            let properties = &self.replicas.layout(replica).properties;
            let Some(number) = properties.iter().position(|it| it.is_interpolated && Some(it.name) == name) else {
                let class = class.name();
                return Err(Error::Misuse(format!(
                    "{class}.{property} is not of this type, or lacks `replicated, meta(interpolate)`"
                )));
            };
            if let Some(trail) = replica.trails.iter().find(|trail| trail.property == number && !self.owns(object)) {
                let time = self.clock.now.saturating_sub(self.options.interpolation_delay);
                Store(&|id| self.replicas.object(id)).write(&trail.at(time, properties[number].shape()), &mut value)?;
            }
            Ok(value)
        })
    }

    /// Whether the server has given this object to this client.
    pub fn owns<T: ?Sized>(&self, object: Obj<T>) -> bool {
        self.replicas.owned.contains(&self.replicas.id_of(object.erase()))
    }

    /// Whether the first update has been applied, and the connection has not ended.
    pub fn is_connected(&self) -> bool {
        self.has_joined && self.ending.is_none()
    }

    /// Ends the connection. The next packets tell the server why. The objects stay as they are.
    pub fn disconnect(&mut self, reason: &str) {
        self.end(Error::Closed(reason.to_owned()));
    }

    pub(crate) fn end(&mut self, reason: Error) {
        if self.ending.is_none() {
            self.connection.send_message(RELIABLE, protocol::goodbye(&reason));
            self.ending = Some(reason);
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut client = f.debug_struct("Client");
        client
            .field("is_connected", &self.is_connected())
            .field("objects", &self.replicas.ids.len())
            .finish_non_exhaustive()
    }
}
