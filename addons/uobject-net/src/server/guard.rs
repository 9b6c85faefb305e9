//! What a client's call has to pass before any code of the game runs.

use std::time::Duration;

use ahash::AHashSet;
use uobject::reflect::Value;
use uobject::{Function, Obj, Object};

use super::sight::Sight;
use super::world::World;
use crate::calls::{build_arguments, check_size, read_arguments};
use crate::data::{Check, Shape, Store};
use crate::error::{Error, Result, malformed, printable};
use crate::options::Options;
use crate::ownership::owner;
use crate::schema::Receiver;
use crate::wire::Reader;

/// After a stall, the calls of this many seconds may come at once.
const BURST_SECONDS: f64 = 5.0;
/// The text of a `Name` is never freed, so one connection may bring only so much.
const MAX_NAME_BYTES: usize = 64 << 10;

pub struct Admitted {
    pub object: Obj<Object>,
    pub function: &'static Function,
    pub arguments: Vec<Box<dyn Value>>,
}

#[derive(Default)]
pub struct Guard {
    /// The messages that time has not made up for yet.
    recent: f64,
    names: AHashSet<Box<[u8]>>,
    name_bytes: usize,
}

impl Guard {
    pub fn advance(&mut self, delta: Duration, options: &Options) {
        self.recent = (self.recent - delta.as_secs_f64() * f64::from(options.max_calls_per_second)).max(0.0);
    }

    pub fn count_message(&mut self, options: &Options) -> Result<()> {
        self.recent += 1.0;
        match options.max_calls_per_second {
            rate if self.recent <= BURST_SECONDS * f64::from(rate) => Ok(()),
            rate => Err(Error::Limit(format!("the client has made more than {rate} calls a second"))),
        }
    }

    /// `Refused` is what an honest client can get, since it acts on old news. Any other error ends the connection.
    pub fn admit(
        &mut self,
        reader: &mut Reader<'_>,
        world: &World,
        sight: &Sight,
        options: &Options,
    ) -> Result<Admitted> {
        check_size(reader.0.len(), options)?;
        let known =
            |id| world.by_id.get(&id).copied().filter(|&it| sight.knows(it) && world.entries[it].object.is_alive());
        let Some(slot) = known(reader.number()?) else {
            return Err(Error::Refused("its object is gone, or out of the client's view".to_owned()));
        };
        let (object, functions) = (world.entries[slot].object, &world.layout(slot).functions);
        let remote = functions[reader.below(functions.len()).map_err(|_| malformed("it calls an unknown function"))?];
        let function = remote.function;
        if remote.receiver != Receiver::Server {
            return Err(Error::Malformed(format!("`{}` is not marked `remote(server)`", function.name())));
        }
        let arguments = read_arguments(reader, function)?;
        reader.finish()?;

        let about = |error: Error| error.about(format_args!("`{}` of {object}", function.name()));
        if owner(object) != Some(sight.client) {
            return Err(about(Error::Refused(format!("{} does not own it", sight.client))));
        }
        let mut check = Check { knows: &|id| known(id).is_some(), name: &mut |name| self.count_name(name) };
        for (parameter, data) in function.parameters().iter().zip(&arguments) {
            let checked = check.data(data, Shape::of(parameter.ty()), function.meta().get(parameter.name()));
            checked.map_err(|error| about(error.about(format_args!("the argument `{}`", parameter.name()))))?;
        }
        match build_arguments(&Store(&|id| known(id).map(|slot| world.entries[slot].object)), function, &arguments) {
            Ok(arguments) => Ok(Admitted { object, function, arguments }),
            Err(error) => Err(about(Error::Refused(printable(&error.to_string())))),
        }
    }

    fn count_name(&mut self, name: &[u8]) -> Result<()> {
        if self.names.insert(name.into()) {
            self.name_bytes += name.len();
        }
        match self.name_bytes {
            ..=MAX_NAME_BYTES => Ok(()),
            _ => Err(Error::Limit("the client has sent more than 64 KiB of different names".to_owned())),
        }
    }
}
