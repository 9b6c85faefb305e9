//! The protocol without a server.

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crate::session::Session;
use crate::{Options, rpc};

/// Answers JSON-RPC requests that you bring to it, as from a test or a transport of your own. It checks no token.
///
/// ```
/// let mut endpoint = uobject_remote::Endpoint::new(&Default::default());
/// let answer = endpoint.answer(br#"{"jsonrpc": "2.0", "id": 1, "method": "undo"}"#);
/// assert_eq!(answer.unwrap(), r#"{"id":1,"jsonrpc":"2.0","result":false}"#);
/// ```
pub struct Endpoint(Arc<Session>);

impl Endpoint {
    /// An endpoint with an undo history of its own. Of the options, only `read_only` concerns it.
    pub fn new(options: &Options) -> Endpoint {
        Endpoint(Session::new(options))
    }

    /// Runs a request or a batch in the current realm, to its end. A notification has no answer, and no frame is paused.
    pub fn answer(&mut self, request: &[u8]) -> Option<String> {
        let mut job = rpc::read(request, &self.0);
        loop {
            self.0.begin_turn();
            if let Poll::Ready(answer) = job.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                return answer.map(|answer| answer.to_string());
            }
        }
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").finish_non_exhaustive()
    }
}
