//! A server in the realm being visited, and its client. Whatever has happened, the client must end with its view.

use std::collections::BTreeMap;
use std::time::Duration;

use uobject::ErrorKind;
use uobject::frame::Node;
use uobject::prelude::*;
use uobject::reflect::{Field, FieldFlags, Kind, Scalar, Value};
use uobject_net::{Client, ClientEvent, ClientId, Conditions, Error, Link, Options, Server, ServerEvent, View};
use uobject_net::{call_remote, set_owner};

use super::picks::*;
use super::runtime::{adopt, recipes};
use super::{Action, Done, succeed};
use crate::chaos::{calmly, meddle, number, one_in, watched};
use crate::classes::*;
use crate::worker::lend;

pub const ACTIONS: &[Action] = &[
    ("ask for a server", 1, || lend(|tools| &mut tools.session, |session| session.is_wanted = true)),
    ("tick the network", 8, || with_game(Game::tick)),
    ("hand over", 2, || set_owner(any::<Simple>()?, (!one_in(4)).then_some(PLAYER)).ok()),
    ("call the clients", 1, || call_remote(any::<Simple>()?, "announce", (any::<Object>(),)).ok()),
    ("predict", 2, || with_game(Game::predict)),
];

pub const CHECK: &str = "a client had its view of the server";

const PLAYER: ClientId = ClientId(1);
const TICK: Duration = Duration::from_millis(100);
/// The view leaves out the objects of this level.
const HIDDEN: u32 = 2;

#[derive(Default)]
pub struct Session {
    is_wanted: bool,
    game: Option<Game>,
}

struct Game {
    server: Server,
    home: Realm,
    link: Link,
    client: Client,
    away: Realm,
    /// The client's code meddles too, so its objects may be anything.
    is_wild: bool,
    /// Updates that were under way may not fit the client's classes.
    is_redefined: bool,
    has_ended: bool,
}

fn with_game(f: impl FnOnce(&mut Game) -> Done) -> Done {
    lend(|tools| &mut tools.session, |session| f(session.game.as_mut()?))?
}

/// Starts, checks or ends the game of the current realm, which is at rest.
pub fn tend() {
    lend(
        |tools| &mut tools.session,
        |session| match &mut session.game {
            None if session.is_wanted => session.game = Game::start(),
            Some(game) if game.has_ended => session.game = None,
            Some(game) if !game.is_wild && one_in(3) => game.check(),
            _ => {}
        },
    );
}

fn bad_link() -> Conditions {
    Conditions::default().seed(number(..1000) as u64).loss(0.15).duplication(0.1).jitter(TICK)
}

fn is_shown(object: Obj<Object>) -> bool {
    let is_hidden = object.cast::<Plain>().is_some_and(|it| it.try_borrow().is_ok_and(|it| it.level == HIDDEN));
    // No view decides about a part, and a client cannot make a creator's object.
    let may_be_part = object.outer().is_some_and(|outer| outer.outer().is_some());
    (!is_hidden || may_be_part) && !object.is_a::<Owned>()
}

impl Game {
    /// `None` if another thread has a server in this realm, or the process has no room for more versions of classes.
    fn start() -> Option<Game> {
        let (server, away, wanted) = (Server::new(Options::default()).ok()?, Realm::new(), recipes());
        away.enter(|| adopt(wanted)).inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Limit, "{error}")).ok()?;
        let client = away.enter(|| Client::new(Options::default())).unwrap();
        let (home, link, is_wild) = (Realm::current(), Link::new(PLAYER, Conditions::default()), one_in(4));
        let mut game = Game { server, home, link, client, away, is_wild, is_redefined: false, has_ended: false };
        (0..2).for_each(|_| _ = game.tick());
        game.link.set_conditions(bad_link());
        Some(game)
    }

    fn on_client<R>(&mut self, f: impl FnOnce(&mut Client) -> R) -> R {
        let Game { away, client, is_wild, .. } = self;
        away.enter(|| if *is_wild { f(client) } else { calmly(|| f(client)) })
    }

    fn tick(&mut self) -> Done {
        let events = self.server.tick(TICK).map_err(|error| self.refuse(error)).ok()?;
        let wanted = self.home.enter(recipes);
        // This fails only where a wild client has kept a guard.
        self.is_redefined |= self.on_client(|_| adopt(wanted)).unwrap_or(true);
        for event in events {
            match event {
                ServerEvent::Joined(_) => {
                    self.server.set_view(PLAYER, View::default().filter(|it| (meddle(), is_shown(it)).1)).unwrap();
                }
                ServerEvent::Left(_, reason) => self.end(reason),
                // An injected panic has kept an object out of view.
                ServerEvent::Failed(error) if error.to_string().contains("injected") => {
                    _ = self.server.refresh_view(PLAYER)
                }
                ServerEvent::Failed(error) => self.refuse(error),
                _ => {}
            }
        }
        self.link.carry(&mut self.server, &mut self.client, TICK);
        match self.on_client(|client| client.tick(TICK)) {
            Ok(events) => events.into_iter().for_each(|event| match event {
                ClientEvent::Failed(error) if !self.is_wild => crate::trace::note(format_args!("the client: {error}")),
                _ => {}
            }),
            Err(error @ Error::Objects(_)) => self.refuse(error),
            Err(reason) => self.end(reason),
        }
        Some(())
    }

    fn refuse(&self, error: Error) {
        match error {
            Error::Objects(error) => _ = expect::<()>(Err(error)),
            // A call on an object that does not replicate.
            Error::Misuse(_) => {}
            other => panic!("an unexpected error: {other}"),
        }
    }

    fn end(&mut self, reason: Error) {
        let is_expected = matches!(reason, Error::Mismatch(_)) && (self.is_redefined || self.is_wild);
        assert!(is_expected || self.has_ended, "the connection has ended: {reason}");
        self.has_ended = true;
    }

    fn predict(&mut self) -> Done {
        self.on_client(|client| {
            let own = objects::<Simple>().find(|&object| client.owns(object))?;
            client.predict(own, "ping", (number(..9),)).ok()
        })
    }

    fn check(&mut self) {
        crate::trace::note(format_args!("check the client"));
        _ = any::<Simple>().map(|object| set_owner(object, PLAYER));
        // The server hears of an object that a collection has condemned only when that is swept.
        self.home.claim();
        collect_garbage().unwrap();
        self.link.set_conditions(Conditions::default());
        let is_template =
            |it: Obj<Object>| it.flags().intersects(ObjectFlags::ARCHETYPE | ObjectFlags::CLASS_DEFAULT_OBJECT);
        let is_sent = |object: Obj<Object>, is_shown: &dyn Fn(Obj<Object>) -> bool| {
            object.is_alive()
                && std::iter::successors(Some(object), Obj::outer).all(|it| !is_template(it) && is_shown(it))
        };
        let on_server = || content(&|object| is_sent(object, &is_shown));
        // Both ways, a lost packet is sent again after two ticks. A call that arrives changes the server once more, and
        // so does another thread that drops an object's last count, for which it needs no lock.
        let mut expected = on_server();
        loop {
            let is_undisturbed = watched(|| (0..6).for_each(|_| self.tick().unwrap())).1;
            if std::mem::replace(&mut expected, on_server()) == expected && is_undisturbed {
                break;
            }
        }
        self.link.set_conditions(bad_link());
        if self.has_ended {
            return;
        }
        let found = self.away.enter(|| content(&|object| is_sent(object, &|_| true)));
        crate::trace::note(format_args!("server: {expected:#?}\nclient: {found:#?}"));
        for path in expected.keys().chain(found.keys()) {
            assert_eq!(found.get(path), expected.get(path), "the client and the server differ in {path}");
        }
        succeed(CHECK);
    }
}

fn has_marks(object: Obj<Object>) -> bool {
    object.is_a::<Plain>() || object.is_a::<Sprite>()
}

/// Each object's class, parent and replicated values, by its path.
fn content(is_sent: &dyn Fn(Obj<Object>) -> bool) -> BTreeMap<String, String> {
    let is_compared = |object| is_sent(object) && has_marks(object);
    let entry = |object: Obj<Object>| {
        let whole = object.reflect().unwrap();
        let travels = |field: &Field| field.flags().contains(FieldFlags::REPLICATED) || field.name() == "visible";
        let sent = whole.fields().iter().zip(whole.children()).filter(|it| travels(it.0));
        let values =
            Vec::from_iter(sent.map(|(field, value)| format!("{}={}", field.name(), describe(value, &is_compared))));
        let parent = object.cast::<Node>().and_then(|node| node.parent()).filter(|parent| is_compared(parent.erase()));
        (object.path(), format!("{} {parent:?} {}", object.class().name(), values.join(" ")))
    };
    objects::<Object>().filter(|&object| is_compared(object)).map(entry).collect()
}

/// A reference to an object that is not compared reads as none.
fn describe(value: &dyn Value, is_compared: &dyn Fn(Obj<Object>) -> bool) -> String {
    let children = || Vec::from_iter(value.children().map(|child| describe(child, is_compared))).join(",");
    match (value.kind(), value.scalar()) {
        (_, Ok(Scalar::Object(object))) => {
            if is_compared(object) {
                object.path()
            } else {
                String::new()
            }
        }
        (_, Ok(scalar)) => format!("{scalar:?}"),
        (Kind::Option(_), _) => children(),
        (Kind::Map(..), _) => {
            let entries =
                value.entries().map(|(key, value)| (describe(key, is_compared), describe(value, is_compared)));
            format!("{:?}", BTreeMap::from_iter(entries))
        }
        _ => format!("[{}]", children()),
    }
}
