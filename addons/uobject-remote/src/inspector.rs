//! The program's side of a running server.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use uobject::edit::History;
use uobject::frame::Director;
use uobject::{Realm, Result};

use crate::Options;
use crate::queue::{self, Worker};
use crate::server::Server;
use crate::session::Session;

/// Serves the current realm on the loopback address, and prints that address to standard error.
///
/// Requests are answered at the end of each of the [`Director`]'s frames, or in [`Inspector::poll`]. Whoever has the
/// address can change any object, call any `#[ufunction]` and write any file that the program can.
///
/// # Errors
/// If the system gives no socket, thread or random numbers.
pub fn serve() -> Result<Inspector> {
    Options::new().serve()
}

/// A handle to a server. That runs until [`stop`](Self::stop) or the end of its realm, whether or not you keep this.
#[derive(Clone)]
pub struct Inspector {
    realm: Realm,
    service: Arc<Service>,
}

/// The realm owns this, so it must not own the realm.
struct Service {
    address: String,
    session: Arc<Session>,
    worker: Mutex<Worker>,
    server: Mutex<Option<Server>>,
}

impl Service {
    /// Gives whether the next frame is to run.
    fn turn(&self) -> bool {
        // It is locked already if a function that a request has called polls.
        if let Some(mut worker) = self.worker.try_lock() {
            worker.work(&self.session);
        }
        self.session.playback.lock().next_frame()
    }

    fn is_running(&self) -> bool {
        self.server.lock().is_some()
    }
}

impl Inspector {
    pub(crate) fn start(options: &Options) -> Result<Inspector> {
        let (session, (queue, worker)) = (Session::new(options), queue::new());
        let (server, address) = Server::start(options, session.clone(), queue)?;
        if !options.is_quiet {
            eprintln!("Inspect this program at {address}");
        }
        let service = Arc::new(Service { address, session, worker: worker.into(), server: Some(server).into() });
        let inspector = Inspector { realm: Realm::current(), service: service.clone() };
        Director::after_each_frame(move || {
            if service.is_running() && !service.turn() && service.is_running() {
                Director::hold_next_frame();
            }
            service.is_running()
        });
        Ok(inspector)
    }

    /// The address of the page and of the protocol, with the token in it.
    pub fn address(&self) -> &str {
        &self.service.address
    }

    /// Answers requests, for a program that has its own loop. Call it once in each frame, while no object is borrowed.
    ///
    /// It gives false if the page has paused the program. Skip the frame's simulation then, and keep calling this.
    pub fn poll(&self) -> bool {
        !self.service.is_running() || self.realm.enter(|| self.service.turn())
    }

    /// Runs `f` with the page's undo history, so that your own editor can share it.
    ///
    /// # Errors
    /// `Borrowed` inside `f`, or inside a function that the page has called.
    pub fn with_history<R>(&self, f: impl FnOnce(&mut History) -> R) -> Result<R> {
        self.realm.enter(|| self.service.session.with_history(|history| Ok(f(history))))
    }

    /// Closes the port, resumes the program if the page has paused it, and drops the undo history.
    pub fn stop(&self) {
        let server = self.service.server.lock().take();
        drop(server);
        _ = self.with_history(History::clear);
    }
}

impl fmt::Debug for Inspector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inspector").field("is_running", &self.service.is_running()).finish_non_exhaustive()
    }
}
