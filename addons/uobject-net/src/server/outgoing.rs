//! The server's calls to its clients, encoded once for all of them.

use super::news::News;
use super::world::{Slot, World};
use crate::mailbox::Call;
use crate::ownership::ClientId;
use crate::schema::{Receiver, Remote};
use crate::wire::Put;

pub struct Outgoing {
    pub slot: Slot,
    pub function: usize,
    pub remote: Remote,
    /// The entries that the arguments refer to.
    pub mentions: Vec<Slot>,
    /// The object's id, the function's number and the arguments.
    pub bytes: Vec<u8>,
}

impl Outgoing {
    pub fn is_for(&self, world: &World, client: ClientId) -> bool {
        self.remote.receiver == Receiver::All || world.entries[self.slot].owner == Some(client)
    }
}

pub fn encode(calls: Vec<Call>, world: &World, news: &mut News) -> Vec<Outgoing> {
    if calls.is_empty() {
        return Vec::new();
    }
    // An object's last call, such as its explosion, still reaches the clients that have it.
    let removed = ahash::AHashMap::from_iter(news.removed.iter().map(|&slot| (world.entries[slot].object, slot)));
    let encode = |call: Call| {
        let slot = world.by_object.get(&call.object).or_else(|| removed.get(&call.object)).copied();
        let function = slot.and_then(|slot| world.layout(slot).function_number(call.remote.function));
        let (Some(slot), Some(function)) = (slot, function) else {
            return if call.object.is_alive() { Err(call.not_replicated()) } else { Ok(None) };
        };
        let (mut bytes, mut mentions) = (Vec::new(), Vec::new());
        bytes.number(world.entries[slot].id);
        bytes.count(function);
        let id_of = &mut |target| {
            mentions.extend(world.by_object.get(&target));
            world.id_of(target)
        };
        call.put_arguments(&mut bytes, id_of)
            .and_then(|()| call.check_packet_size(bytes.len()))
            .map_err(|error| error.about(format_args!("`{}` was not called", call.remote.function.name())))?;
        Ok(Some(Outgoing { slot, function, remote: call.remote, mentions, bytes }))
    };
    calls.into_iter().map(encode).filter_map(|call| call.map_err(|error| news.errors.push(error)).ok()?).collect()
}
