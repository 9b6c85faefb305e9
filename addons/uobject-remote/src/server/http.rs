//! The one address: `GET` gives the page, and `POST` takes a request of the protocol.

use std::sync::Arc;

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};

use super::READ_TIMEOUT;
use super::guard::Guard;
use crate::page::page;
use crate::queue::{Queue, Stalled};
use crate::rpc::{self, Code, Fault, MAX_REQUEST_BYTES};
use crate::session::Session;

const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";
const TOO_LARGE: Refusal = Refusal(StatusCode::PAYLOAD_TOO_LARGE, "a request has at most 1 MiB");

pub(super) struct Site {
    pub guard: Guard,
    pub session: Arc<Session>,
    pub queue: Queue,
}

pub(super) struct Refusal(pub StatusCode, pub &'static str);

type Reply = Response<Full<Bytes>>;

impl Site {
    pub async fn respond(&self, request: Request<Incoming>) -> Reply {
        let is_call = request.method() == Method::POST;
        self.route(request).await.unwrap_or_else(|Refusal(status, message)| match is_call {
            true => reply(status, JSON, format!("{}\n", Fault::new(Code::Transport, message).answer(().into()))),
            false => reply(status, TEXT, format!("uobject inspector: {message}\n")),
        })
    }

    async fn route(&self, request: Request<Incoming>) -> Result<Reply, Refusal> {
        self.guard.check(&request)?;
        match (request.uri().path(), request.method()) {
            ("/", &Method::GET | &Method::HEAD) => Ok(reply(StatusCode::OK, "text/html; charset=utf-8", page())),
            ("/", &Method::POST) => self.call(request.into_body()).await,
            ("/", _) => Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, "use GET for the page, and POST for a request")),
            _ => Err(Refusal(StatusCode::NOT_FOUND, "the page and the protocol are both at `/`")),
        }
    }

    async fn call(&self, body: Incoming) -> Result<Reply, Refusal> {
        if body.size_hint().lower() > MAX_REQUEST_BYTES as u64 {
            return Err(TOO_LARGE);
        }
        let request = match tokio::time::timeout(READ_TIMEOUT, Limited::new(body, MAX_REQUEST_BYTES).collect()).await {
            Ok(Ok(body)) => body.to_bytes(),
            Ok(Err(cause)) if cause.is::<LengthLimitError>() => return Err(TOO_LARGE),
            Ok(Err(_)) => return Err(Refusal(StatusCode::BAD_REQUEST, "the request's body is damaged")),
            Err(_) => return Err(Refusal(StatusCode::REQUEST_TIMEOUT, "the request's body did not come in 10 s")),
        };
        match self.queue.run(rpc::read(&request, &self.session)).await {
            Ok(Some(answer)) => Ok(reply(StatusCode::OK, JSON, format!("{answer}\n"))),
            Ok(None) => Ok(reply(StatusCode::NO_CONTENT, JSON, String::new())),
            Err(Stalled) => Err(Refusal(
                StatusCode::SERVICE_UNAVAILABLE,
                "the program runs no frames and does not call `Inspector::poll`, so the request was dropped",
            )),
        }
    }
}

fn reply(status: StatusCode, content_type: &'static str, body: String) -> Reply {
    let mut reply = Response::new(Full::from(body));
    *reply.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
    ];
    let demanded = match status {
        StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
        StatusCode::METHOD_NOT_ALLOWED => Some((header::ALLOW, "GET, HEAD, POST")),
        _ => None,
    };
    let all = headers.into_iter().chain(demanded);
    reply.headers_mut().extend(all.map(|(name, value)| (name, HeaderValue::from_static(value))));
    reply
}
