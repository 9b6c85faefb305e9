//! The server's side of one connection.

use std::time::Duration;

use renet2::RenetServer;

use super::ServerEvent;
use super::guard::{Admitted, Guard};
use super::news::News;
use super::outgoing::Outgoing;
use super::sight::Sight;
use super::tally::{Member, Tally};
use super::update::Update;
use super::world::World;
use crate::calls::Occasion;
use crate::error::{Error, Result, catching, malformed};
use crate::options::Options;
use crate::ownership::ClientId;
use crate::protocol::{self, Pulse, RELIABLE, SERVER_MEMORY, Sequence, UNRELIABLE, message, record};
use crate::schema::Description;
use crate::screen::Screen;
use crate::wire::{Put, Reader};

/// A client that has not acknowledged this many ticks' budgets gets no more changes until it has.
const WINDOW_TICKS: usize = 32;
const MIN_WINDOW: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    AwaitingHello,
    /// The game has one tick to give it a view, before anything is sent.
    Greeted,
    Starting,
    Running,
    /// Its goodbye has been on the way for this long.
    Leaving(Duration),
}

/// What the work for all clients has in common.
pub struct Context<'a> {
    pub options: &'a Options,
    pub shared: &'a Description,
    pub world: &'a World,
    pub connections: &'a mut RenetServer,
    pub events: &'a mut Vec<ServerEvent>,
    pub tally: &'a mut Tally,
    pub delta: Duration,
    pub clock: Duration,
}

pub struct Peer {
    pub phase: Phase,
    pub sight: Sight,
    pub screen: Screen,
    /// Whether any packet has come from it.
    pub has_spoken: bool,
    pulse: Pulse,
    guard: Guard,
    sequence: Sequence,
    announced: Vec<bool>,
    /// The predicted calls that have been run or refused since the last update.
    predictions_done: u64,
    /// The server's clock in the last update, in milliseconds.
    told_time: u64,
    /// What is left of the budget. An object is never split, so this can be a debt.
    credit: i64,
    unacknowledged: usize,
    /// For how long it has been waiting for the client to acknowledge anything.
    waiting: Duration,
}

impl Peer {
    pub fn new(client: ClientId) -> Peer {
        Peer {
            phase: Phase::AwaitingHello,
            sight: Sight::new(client),
            screen: Screen::default(),
            has_spoken: false,
            pulse: Pulse::default(),
            guard: Guard::default(),
            sequence: Sequence::default(),
            announced: Vec::new(),
            predictions_done: 0,
            told_time: 0,
            credit: 0,
            unacknowledged: 0,
            waiting: Duration::ZERO,
        }
    }

    /// Reads the client's messages, and runs its calls.
    pub fn receive(&mut self, context: &mut Context<'_>) -> Result<()> {
        let client = self.sight.client.0;
        if self.phase == Phase::Greeted {
            self.phase = Phase::Starting;
        }
        if self.pulse.advance(context.delta) {
            context.connections.send_message(client, UNRELIABLE, vec![message::KEEP_ALIVE]);
        }
        self.guard.advance(context.delta, context.options);
        for channel in [RELIABLE, UNRELIABLE] {
            while let Some(bytes) = context.connections.receive_message(client, channel) {
                if channel == RELIABLE {
                    self.screen.note_read();
                }
                self.guard.count_message(context.options)?;
                self.read(&mut Reader(&bytes), context)?;
                if self.phase != Phase::AwaitingHello {
                    self.pulse.heard();
                }
            }
        }
        self.pulse.check(context.options)
    }

    fn read(&mut self, reader: &mut Reader<'_>, context: &mut Context<'_>) -> Result<()> {
        match (reader.byte()?, self.phase) {
            (message::KEEP_ALIVE, _) => reader.finish(),
            (message::GOODBYE, _) => Err(protocol::read_goodbye(reader)?),
            (message::HELLO, Phase::AwaitingHello) => {
                let theirs = reader.number()?;
                if theirs != protocol::VERSION {
                    let ours = protocol::VERSION;
                    return Err(Error::Mismatch(format!(
                        "the protocol is {ours} on the server and {theirs} on the client"
                    )));
                }
                Description::compare(&context.world.schema.description(context.shared)?, &Description::read(reader)?)?;
                reader.finish()?;
                self.phase = Phase::Greeted;
                context.events.push(ServerEvent::Joined(self.sight.client));
                Ok(())
            }
            (message::CALL, Phase::Running) => self.run_call(reader, context),
            (message::PREDICTED_CALL, Phase::Running) => {
                self.predictions_done += 1;
                self.run_call(reader, context)
            }
            (message::UNRELIABLE_CALL, Phase::Running) => match self.sequence.admits(reader)? {
                true => self.run_call(reader, context),
                false => Ok(()),
            },
            _ => Err(malformed("it is of an unknown kind, or comes at the wrong time")),
        }
    }

    fn run_call(&mut self, reader: &mut Reader<'_>, context: &mut Context<'_>) -> Result<()> {
        let client = self.sight.client;
        match self.guard.admit(reader, context.world, &self.sight, context.options) {
            Ok(Admitted { object, function, arguments }) => {
                // The client chooses the arguments, so it must not be able to end the server with them.
                let call = || Occasion::From(client).during(|| object.call(function.name(), arguments));
                let outcome = catching(call).unwrap_or_else(|text| {
                    Err(uobject::Error::other(format!(
                        "`{}` panicked when {client} called it: {text}",
                        function.name()
                    )))
                });
                context.events.extend(outcome.err().map(|error| ServerEvent::Failed(error.into())));
            }
            Err(refusal @ Error::Refused(_)) => context.events.push(ServerEvent::Refused(client, refusal)),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Sends the update for this tick, if there is anything to tell.
    pub fn send(&mut self, news: &mut News, calls: &[Outgoing], context: &mut Context<'_>) -> Result<()> {
        let (world, client) = (context.world, self.sight.client);
        let is_first = match self.phase {
            Phase::Starting => true,
            Phase::Running => false,
            _ => return Ok(()),
        };
        self.phase = Phase::Running;
        // The tick's changes are part of what a new client starts from.
        let no_news = &mut News::default();
        let news = if is_first { no_news } else { news };
        if is_first {
            self.sight.begin(world);
        }
        let room = self.room(context)?;
        let has_backlog = self.sight.has_queue();
        self.sight.follow(world, news);
        let calls = Vec::from_iter(calls.iter().filter(|call| {
            let standing = self.sight.standings[call.slot];
            call.is_for(world, client)
                && standing.is_visible
                && (standing.is_known || world.entries[call.slot].is_alive)
        }));
        let room = room.saturating_sub(self.send_unreliable(&calls, room.div_ceil(2), context));
        news.removed.iter().for_each(|&slot| self.sight.take_away(world, slot, record::DESTROY));

        let (time, mut out) =
            (context.clock.as_millis() as u64, Vec::with_capacity(64 + room.min(2 * news.bytes.len())));
        out.push(message::UPDATE);
        out.number(time - self.told_time);
        out.number(self.predictions_done);
        let header = out.len();
        let (sight, announced, tally) = (&mut self.sight, &mut self.announced, &mut *context.tally);
        let mut update = Update { world, sight, announced, tally, out: &mut out, last_id: 0 };
        update.put_changes(news, if has_backlog { 0 } else { room });
        update.put_removals_and_moves();
        if self.predictions_done > 0 {
            // The client replays its other calls from these values.
            let is_owned = |slot: &usize| world.entries[*slot].owner == Some(client);
            let mut owned = Vec::from_iter(update.sight.behind.keys().copied().filter(is_owned));
            owned.sort_unstable();
            owned.into_iter().for_each(|slot| update.put_object(slot));
        }
        for call in calls.iter().filter(|call| call.remote.is_reliable) {
            call.mentions.iter().chain([&call.slot]).for_each(|&slot| update.put_object(slot));
            update.out.number(record::CALL);
            update.out.extend_from_slice(&call.bytes);
            update.tally.add(world.entries[call.slot].layout, Member::Function(call.function), call.bytes.len() + 1);
        }
        while update.out.len() - header < room
            && let Some(slot) = update.sight.next_in_queue()
        {
            update.put_object(slot);
        }

        if out.len() > header || is_first || self.predictions_done > 0 {
            if !context.connections.can_send_message(client.0, RELIABLE, out.len()) {
                return Err(Error::Limit("more than 64 MiB are on the way to the client".to_owned()));
            }
            (self.told_time, self.predictions_done) = (time, 0);
            self.credit -= out.len() as i64;
            self.unacknowledged += out.len();
            context.connections.send_message(client.0, RELIABLE, out);
        }
        Ok(())
    }

    /// How many bytes of changes this tick may bring.
    fn room(&mut self, context: &Context<'_>) -> Result<usize> {
        let most = context.options.bytes_per_tick;
        let budget = self.sight.view.bytes_per_tick.map_or(most, |own| own.min(most));
        self.credit = self.credit.min(0) + budget as i64;

        let unacknowledged =
            SERVER_MEMORY - context.connections.channel_available_memory(self.sight.client.0, RELIABLE);
        let is_waiting = unacknowledged > 0 && unacknowledged >= self.unacknowledged;
        self.waiting = if is_waiting { self.waiting + context.delta.min(Pulse::INTERVAL) } else { Duration::ZERO };
        self.unacknowledged = unacknowledged;
        // A large update counts only once all of it has arrived.
        let needed = context.delta.min(Pulse::INTERVAL) * (unacknowledged / most).min(1 << 16) as u32;
        if self.waiting > context.options.timeout + needed {
            return Err(Error::TimedOut);
        }
        Ok(if unacknowledged > (WINDOW_TICKS * budget).max(MIN_WINDOW) { 0 } else { self.credit.max(0) as usize })
    }

    /// Sends the unreliable ones until `room` is used up, and says how many bytes they took.
    fn send_unreliable(&mut self, calls: &[&Outgoing], room: usize, context: &mut Context<'_>) -> usize {
        let mut sent = 0;
        for call in calls.iter().filter(|call| !call.remote.is_reliable) {
            if sent < room && self.sight.knows(call.slot) {
                let mut bytes = self.sequence.begin_message();
                bytes.extend_from_slice(&call.bytes);
                sent += bytes.len();
                context.tally.add(
                    context.world.entries[call.slot].layout,
                    Member::Function(call.function),
                    bytes.len(),
                );
                context.connections.send_message(self.sight.client.0, UNRELIABLE, bytes);
            }
        }
        self.credit -= sent as i64;
        sent
    }

    /// Tells the client why, and frees what was kept for it.
    pub fn end(&mut self, reason: Error, connections: &mut RenetServer, events: &mut Vec<ServerEvent>) {
        let client = self.sight.client;
        if !matches!(self.phase, Phase::Leaving(_)) {
            *self = Peer {
                phase: Phase::Leaving(Duration::ZERO),
                screen: std::mem::take(&mut self.screen),
                has_spoken: self.has_spoken,
                ..Peer::new(client)
            };
            if connections.is_connected(client.0) {
                connections.send_message(client.0, RELIABLE, protocol::goodbye(&reason));
            }
            events.push(ServerEvent::Left(client, reason));
        }
    }
}
