//! Remote calls as game code sees them, and their arguments as bytes.

use std::cell::Cell;

use uobject::reflect::Value;
use uobject::{Arguments, Function, Obj, Object};

use crate::data::{Capture, Codec, Data, Shape, Store};
use crate::error::{Error, Result};
use crate::mailbox::{Call, Mailbox};
use crate::options::Options;
use crate::ownership::ClientId;
use crate::protocol::MAX_UNRELIABLE_BYTES;
use crate::schema::{Receiver, Remote};
use crate::wire::Reader;

/// Why the function that is running on this thread was called.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    Local,
    From(ClientId),
    Prediction,
    Replay,
}

thread_local!(static OCCASION: Cell<Occasion> = const { Cell::new(Occasion::Local) });

impl Occasion {
    pub fn during<R>(self, run: impl FnOnce() -> R) -> R {
        struct Restore(Occasion);
        impl Drop for Restore {
            fn drop(&mut self) {
                OCCASION.set(self.0);
            }
        }
        let _restore = Restore(OCCASION.replace(self));
        run()
    }
}

/// Calls a function that is marked `remote(…)` on the other side, with the next tick of this realm's server or client.
///
/// The function does not run here. Any code may make this call, also while `object` is borrowed.
///
/// # Errors
/// If the realm has no server or client, the function is not marked for the other side, or an argument does not fit.
pub fn call_remote<T: ?Sized>(object: Obj<T>, function: &str, arguments: impl Arguments) -> Result<()> {
    // The server will run the predicted function too, and make its calls.
    if matches!(OCCASION.get(), Occasion::Prediction | Occasion::Replay) {
        return Ok(());
    }
    let why = || Error::Misuse(format!("`{function}` cannot be called remotely: this realm has no server or client"));
    let mailbox = Mailbox::of_current_realm().ok_or_else(why)?;
    let call = Call::new(object.erase(), function, arguments, mailbox.is_server)?;
    mailbox.calls.lock().push(call);
    Ok(())
}

/// Whether the current realm has a [`Client`](crate::Client). Code that both sides run, such as a node's update, should
/// then leave replicated properties to the server. It is false in a game that has no network.
#[doc(alias = "HasAuthority")]
pub fn is_client() -> bool {
    Mailbox::of_current_realm().is_some_and(|mailbox| !mailbox.is_server)
}

/// On the server, the client whose call is running.
pub fn caller() -> Option<ClientId> {
    if let Occasion::From(client) = OCCASION.get() { Some(client) } else { None }
}

/// On a client, whether a predicted call is running again after a correction. It should play no sound then.
pub fn is_replaying() -> bool {
    OCCASION.get() == Occasion::Replay
}

impl Call {
    pub(crate) fn new(object: Obj<Object>, name: &str, arguments: impl Arguments, is_server: bool) -> Result<Call> {
        let class = object.try_class()?;
        let fits = |remote: &Remote| (remote.receiver == Receiver::Server) != is_server;
        let Some(remote) = class.function(name).and_then(Remote::of).filter(fits) else {
            let marks = if is_server { "`remote(owner)` or `remote(all)`" } else { "`remote(server)`" };
            return Err(Error::Misuse(format!("{} has no function `{name}` that is marked {marks}", class.name())));
        };
        Ok(Call { object, remote, arguments: remote.function.fit_arguments(arguments)? })
    }

    pub(crate) fn put_arguments(&self, out: &mut Vec<u8>, id_of: &mut dyn FnMut(Obj<Object>) -> u64) -> Result<()> {
        for argument in &self.arguments {
            let data = Capture { precision: None, id_of }.whole(&**argument)?;
            Codec::default().put(out, &data, Shape::of(argument.ty()));
        }
        Ok(())
    }

    pub(crate) fn check_packet_size(&self, bytes: usize) -> Result<()> {
        match self.remote.is_reliable || bytes <= MAX_UNRELIABLE_BYTES {
            true => Ok(()),
            false => {
                Err(Error::Limit(format!("an unreliable call has {bytes} bytes, and may have {MAX_UNRELIABLE_BYTES}")))
            }
        }
    }

    pub(crate) fn not_replicated(&self) -> Error {
        Error::Misuse(format!("`{}` was not called: {} is not replicated", self.remote.function.name(), self.object))
    }
}

pub(crate) fn read_arguments(reader: &mut Reader<'_>, function: &Function) -> Result<Vec<Data>> {
    function.parameters().iter().map(|parameter| Codec::default().read(reader, Shape::of(parameter.ty()))).collect()
}

pub(crate) fn build_arguments(store: &Store<'_>, function: &Function, all: &[Data]) -> Result<Vec<Box<dyn Value>>> {
    function.parameters().iter().zip(all).map(|(parameter, data)| store.new_value(data, parameter.ty())).collect()
}

/// For a call to the server.
pub(crate) fn check_size(bytes: usize, options: &Options) -> Result<()> {
    match options.max_call_bytes {
        limit if bytes <= limit => Ok(()),
        limit => Err(Error::Limit(format!("a call has {bytes} bytes, and `max_call_bytes` is {limit}"))),
    }
}
