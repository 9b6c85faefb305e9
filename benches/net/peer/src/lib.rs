//! The replication benchmark's workload, and `bevy_replicon`'s side of it.

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy::time::TimePlugin;
use bevy_replicon::prelude::*;
use serde::{Deserialize, Serialize};

/// A server with its clients. One client is real. The others are sent the same, and answer as it does.
pub trait Side {
    /// Sets the first of the ten fields of every tenth object, starting from `first`.
    fn change(&mut self, first: usize, value: f32);
    /// Reads the clients' packets, finds what has changed, and makes packets for all.
    fn server_tick(&mut self);
    /// Hands the real client its packets, and gives the bytes for all clients.
    fn deliver(&mut self) -> usize;
    /// Applies the packets, and answers them.
    fn client_tick(&mut self);
    /// Hands the server that answer from each client.
    fn answer(&mut self);
    /// How many objects the client has, and the sum of their first fields.
    fn seen(&mut self) -> (usize, f64);
}

#[derive(Component, Serialize, Deserialize)]
struct Whole(f32, f32, f32, f32, f32, f32, f32, f32, f32, f32);

#[derive(Component, Serialize, Deserialize)]
struct Field<const N: usize>(f32);

/// `bevy_replicon`, with one component for the struct or one for each field.
pub struct Replicon {
    server: App,
    client: App,
    clients: Vec<Entity>,
    objects: Vec<Entity>,
    is_split: bool,
}

macro_rules! fields {
    ($($n:literal)*) => {
        fn replicate_fields(app: &mut App) {
            app$(.replicate::<Field<$n>>())*;
        }

        fn fields() -> impl Bundle {
            ($(Field::<$n>($n as f32),)*)
        }
    };
}
fields!(0 1 2 3 4 5 6 7 8 9);

fn app(is_split: bool) -> App {
    let mut app = App::new();
    let auth_method = AuthMethod::None;
    let plugins = RepliconPlugins.set(ServerPlugin::new(PostUpdate)).set(RepliconSharedPlugin { auth_method });
    app.add_plugins((TimePlugin, StatesPlugin, plugins));
    if is_split {
        replicate_fields(&mut app);
    } else {
        app.replicate::<Whole>();
    }
    app.finish();
    app
}

impl Replicon {
    pub fn new(objects: usize, clients: usize, is_split: bool) -> Replicon {
        let (mut server, mut client) = (app(is_split), app(is_split));
        server.world_mut().resource_mut::<NextState<ServerState>>().set(ServerState::Running);
        client.world_mut().resource_mut::<NextState<ClientState>>().set(ClientState::Connected);
        server.update();
        client.update();
        let world = server.world_mut();
        let clients = (0..clients).map(|_| world.spawn(ConnectedClient { max_size: 1200 }).id()).collect();
        let spawn = |_| match is_split {
            true => world.spawn((Replicated, fields())).id(),
            false => world.spawn((Replicated, Whole(0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0))).id(),
        };
        let objects = (0..objects).map(spawn).collect();
        Replicon { server, client, clients, objects, is_split }
    }
}

impl Side for Replicon {
    fn change(&mut self, first: usize, value: f32) {
        let (world, changed) = (self.server.world_mut(), self.objects[first..].iter().step_by(10));
        if self.is_split {
            changed.for_each(|&entity| world.get_mut::<Field<0>>(entity).expect("it lives").0 = value);
        } else {
            changed.for_each(|&entity| world.get_mut::<Whole>(entity).expect("it lives").0 = value);
        }
    }

    fn server_tick(&mut self) {
        self.server.update();
    }

    fn deliver(&mut self) -> usize {
        let mut inbox = self.client.world_mut().resource_mut::<ClientMessages>();
        let mut bytes = 0;
        for (client, channel, message) in self.server.world_mut().resource_mut::<ServerMessages>().drain_sent() {
            bytes += message.len();
            if client == self.clients[0] {
                inbox.insert_received(channel, message);
            }
        }
        bytes
    }

    fn client_tick(&mut self) {
        self.client.update();
    }

    fn answer(&mut self) {
        let mut inbox = self.server.world_mut().resource_mut::<ServerMessages>();
        for (channel, message) in self.client.world_mut().resource_mut::<ClientMessages>().drain_sent() {
            self.clients.iter().for_each(|&client| inbox.insert_received(client, channel, message.clone()));
        }
    }

    fn seen(&mut self) -> (usize, f64) {
        let world = self.client.world_mut();
        let values: Vec<f32> = match self.is_split {
            true => world.query::<&Field<0>>().iter(world).map(|field| field.0).collect(),
            false => world.query::<&Whole>().iter(world).map(|whole| whole.0).collect(),
        };
        (values.len(), values.into_iter().map(f64::from).sum())
    }
}
