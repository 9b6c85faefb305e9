//! Which client an object belongs to.

use std::fmt;

use uobject::{Attachment, Obj, Object};

use crate::error::Result;
use crate::mailbox::Mailbox;

/// Tells a server's clients apart. Over UDP it is the number in the client's token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(pub u64);

impl fmt::Display for ClientId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "client {}", self.0)
    }
}

struct Owner(ClientId);

impl Attachment for Owner {
    fn moved(&self, object: Obj<Object>, _: bool) {
        if let Some(mailbox) = object.is_alive().then(Mailbox::of_current_realm).flatten().filter(|it| it.is_server) {
            mailbox.handed_over.lock().push(object);
        }
    }
}

/// On the server, gives an object and all inside it to a client, or takes it back.
///
/// Undo and checkpoints restore the owner. It outlasts the connection, so a client that returns has its objects again.
///
/// # Errors
/// If the object is dead.
pub fn set_owner<T: ?Sized>(object: Obj<T>, client: impl Into<Option<ClientId>>) -> Result<()> {
    match client.into() {
        Some(client) => Ok(object.attach(Owner(client))?),
        None => Ok(object.try_class().map(|_| _ = object.detach::<Owner>())?),
    }
}

/// On the server, the client that owns this object or else its nearest outer that has an owner.
pub fn owner<T: ?Sized>(object: Obj<T>) -> Option<ClientId> {
    std::iter::successors(Some(object.erase()), Obj::outer).find_map(own_owner)
}

pub(crate) fn own_owner(object: Obj<Object>) -> Option<ClientId> {
    object.attachment::<Owner>().map(|owner| owner.0)
}
