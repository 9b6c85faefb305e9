//! How game code reaches the server or the client of its realm without holding it.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use uobject::reflect::Value;
use uobject::{Obj, Object, Realm};

use crate::error::{Error, Result, run_overdue_jobs};
use crate::schema::Remote;

static OPEN: RwLock<Vec<(Realm, Arc<Mailbox>)>> = RwLock::new(Vec::new());

/// A remote call that has not left yet.
pub struct Call {
    pub object: Obj<Object>,
    pub remote: Remote,
    pub arguments: Vec<Box<dyn Value>>,
}

#[derive(Default)]
pub struct Mailbox {
    pub is_server: bool,
    pub calls: Mutex<Vec<Call>>,
    /// The objects that have gained or lost an owner.
    pub handed_over: Mutex<Vec<Obj<Object>>>,
}

impl Mailbox {
    pub fn of_current_realm() -> Option<Arc<Mailbox>> {
        let current = Realm::current();
        OPEN.read().iter().find(|(realm, _)| *realm == current).map(|(_, mailbox)| Arc::clone(mailbox))
    }
}

/// A realm's one place for a server or a client, until this is dropped.
pub struct Seat {
    pub realm: Realm,
    pub mailbox: Arc<Mailbox>,
}

impl Seat {
    pub fn take(is_server: bool) -> Result<Seat> {
        let (realm, mut open) = (Realm::current(), OPEN.write());
        if open.iter().any(|(other, _)| *other == realm) {
            let why = "this realm has a server or a client already; make the other inside `Realm::new().enter(…)`";
            return Err(Error::Misuse(why.to_owned()));
        }
        let mailbox = Arc::new(Mailbox { is_server, ..Mailbox::default() });
        open.push((realm.clone(), Arc::clone(&mailbox)));
        Ok(Seat { realm, mailbox })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        OPEN.write().retain(|(realm, _)| *realm != self.realm);
    }
}

/// An error if an object is borrowed, since a tick may read or write any. The panic of an overdue job passes through.
pub fn check_at_rest() -> Result<()> {
    run_overdue_jobs();
    Ok(uobject::Batch::run(uobject::ChangeCause::Network, |_| ())?)
}
