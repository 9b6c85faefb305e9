//! The thread that listens. It never enters a realm.

mod guard;
mod http;

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::{Semaphore, oneshot};
use uobject::Result;

use crate::Options;
use crate::queue::Queue;
use crate::session::Session;
use guard::Guard;
use http::Site;

/// A fixed port lets an open page find the program again after a restart.
const DEFAULT_PORT: u16 = 15703;
const MAX_CONNECTIONS: usize = 64;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a client may take over the head of a request, and again over its body.
const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// Dropping it closes the port and all connections.
pub(crate) struct Server(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Server {
    /// Also gives the address.
    pub fn start(options: &Options, session: Arc<Session>, queue: Queue) -> Result<(Server, String)> {
        let guard = Guard::new(options.token.clone())?;
        let listener = bind(options.port)?;
        let address = format!("http://{}/?token={}", listener.local_addr()?, guard.token());
        let site = Arc::new(Site { guard, session, queue });
        listener.set_nonblocking(true)?;

        // The runtime stays on its own thread, since the caller may be inside another.
        let ((stop, stopped), (report, outcome)) = (oneshot::channel(), std::sync::mpsc::channel());
        let thread = std::thread::Builder::new().name("uobject-remote".into()).spawn(move || {
            let run = || {
                tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
                    tokio::spawn(accept(tokio::net::TcpListener::from_std(listener)?, site));
                    _ = report.send(None);
                    _ = stopped.await;
                    io::Result::Ok(())
                })
            };
            _ = report.send(run().err());
        })?;
        let server = Server(Some((stop, thread)));
        outcome.recv().ok().flatten().map_or(Ok((server, address)), |cause| Err(cause.into()))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

fn bind(port: Option<u16>) -> Result<TcpListener> {
    let on = |port| {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        listener.map_err(|cause| error!(Io, "the inspector cannot listen on 127.0.0.1:{port}: {cause}"))
    };
    port.map_or_else(|| on(DEFAULT_PORT).or_else(|_| on(0)), on)
}

async fn accept(listener: tokio::net::TcpListener, site: Arc<Site>) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // The process may be out of file descriptors for now.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        _ = stream.set_nodelay(true);
        let site = site.clone();
        tokio::spawn(async move {
            let service = service_fn(|request| async { Ok::<_, Infallible>(site.respond(request).await) });
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
            _ = http.serve_connection(TokioIo::new(stream), service).await;
            drop(place);
        });
    }
}
